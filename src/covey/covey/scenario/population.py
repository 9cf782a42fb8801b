"""A scenario's objects: where the fleet is told to expect them, and where they really go."""

from pathlib import Path

import numpy as np
import shapely

from covey.scenario.prior import Prior, prior_weights
from covey.scenario.reports import team_reports
from covey.scenario.schema import MAX_OBJECTS, Scenario
from covey.scenario.site import Site
from covey_sim.objects import generate_paths
from covey_sim.traffic import drive
from mot_tracker.map_grid import Grid
from sensor_mgmt.evidence.region import Region
from uav_core.columns import Array
from uav_core.config import Places
from uav_core.errors import InputError
from uav_core.messages import Report
from uav_core.places import PlaceKind
from uav_geo.recordings import ObjectPath


def _is_overridden(places: Places) -> bool:
    return any(places.overridden(f"search.prior.{key}") for key in Prior.model_fields)


class Population:
    def __init__(self, scenario: Scenario, places: Places, site: Site, grid: Grid, seed: int) -> None:
        self._scenario, self._places, self._site, self._grid = scenario, places, site, grid
        objects = scenario.objects
        self.files: list[Path] = []
        prior = scenario.search.prior
        if prior != Prior() and places.overridden("objects.file") and not _is_overridden(places):
            prior = Prior()
            site.notes.append("Left out the scenario's search.prior, which is not of these recorded objects.")
        self.believed = self._weights(prior, "search.prior")
        self.team_reports = self._teams()
        self.expected_objects = float(max(objects.count, 1))
        if site.paths:
            self.paths = site.paths
        elif objects.flow_per_h:
            self.paths = self._traffic(seed)
        else:
            real = self._weights(objects.prior, "objects.prior") if objects.prior else self.believed
            for report in self.team_reports:  # those are the objects that the teams did not find
                real = real * (1 - report.reliability * Region(report).on_grid(grid))
            weights = (grid, real) if np.ptp(real[real > 0]) else None
            self.paths = generate_paths(
                objects.kind,
                objects.count,
                objects.moving_share,
                site.area,
                scenario.duration_s,
                seed,
                weights,
            )

    def _weights(self, prior: Prior, key: str) -> Array:
        site = self._site
        weights, files = prior_weights(
            prior, key, self._places, site.gazetteer, site.frame, self._grid, site.area
        )
        self.files += files
        return weights

    def _teams(self) -> list[Report]:
        search, site, reports = self._scenario.search, self._site, []
        for row, name in enumerate(search.ground_tracks):
            key = f"search.ground_tracks.{row}"
            self.files.append(self._places.path(key, name))
            with self._places.blamed(key):
                reports += team_reports(
                    self.files[-1], site.frame, site.area, search.sweep_width_m, site.notes
                )
        return reports

    def _traffic(self, seed: int) -> list[ObjectPath]:
        objects, duration_s, place = (
            self._scenario.objects,
            self._scenario.duration_s,
            self._places.of("objects.flow_per_h"),
        )
        roads = [each for each in self._site.gazetteer.places if each.kind == PlaceKind.ROAD]
        if not roads:
            raise InputError(f"{place}: there is no road for the traffic. Add one to mission.places.")
        flow_per_s, length_m = (
            objects.flow_per_h / 3600,
            sum(shapely.linestrings(each.parts[0]).length for each in roads),
        )
        self.expected_objects = 2 * flow_per_s * length_m / objects.kind.speed_mps
        if (count := self.expected_objects + 2 * len(roads) * flow_per_s * duration_s) > MAX_OBJECTS:
            raise InputError(
                f"{place}: about {count:.0f} vehicles; the limit is {MAX_OBJECTS}. Lower it, or duration_s."
            )
        return drive(roads, objects.kind, flow_per_s, duration_s, seed)
