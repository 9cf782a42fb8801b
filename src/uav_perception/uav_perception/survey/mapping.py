"""Detections in many frames, gathered into finds on one map, with the ground that the frames covered."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import shapely

from uav_core.columns import Array
from uav_core.ellipses import CHI2_95, ellipses_95
from uav_geo.geodesy import LocalFrame
from uav_perception.survey.shots import Errors, Shot

MERGE_M = 25.0  # sightings further apart than this are never one find
VIEW_CELLS = 24  # across a frame, in which its footprint is traced


@dataclass(slots=True)
class Find:
    """Errors are mostly shared between frames, so it is as sure as its best sighting and no more."""

    position_m: Array
    covariance_m2: Array
    about: dict[str, Any]  # of its best score
    sightings: int = 1


class Mapping:
    def __init__(self, errors: Errors) -> None:
        self._errors = errors
        self.frame: LocalFrame | None = None
        self.finds: list[Find] = []
        self.shots = self.upside_down = self.unplaced = 0
        self.misfits_m: list[float] = []
        self._near = defaultdict[tuple[int, int], list[int]](list)
        self._footprints: list[Any] = []

    def add(self, shot: Shot) -> None:
        frame, spots, self.frame = shot.frame, shot.spots, self.frame or shot.patch.frame
        self.shots += 1
        self.upside_down += shot.is_upside_down
        self.misfits_m += [] if shot.misfit_m is None else [shot.misfit_m]
        grid = np.stack(
            np.meshgrid(*(np.linspace(0, size, VIEW_CELLS + 1) for size in shot.lens.size_px)), axis=-1
        )
        seen_m = shot.placed(grid.reshape(-1, 2), self._errors, self.frame)[1]
        self._footprints += [shapely.convex_hull(shapely.multipoints(seen_m))] if len(seen_m) else []
        rows, points_m, covariances_m2 = shot.placed(spots.centre_px, self._errors, self.frame)
        self.unplaced += len(spots) - len(rows)
        same = self._matches(points_m, covariances_m2, spots.label[rows])
        for sighting, row in enumerate(rows.tolist()):
            x, y = spots.centre_px[row].round(1).tolist()
            about = {"class": str(spots.label[row]), "score": round(float(spots.score[row]), 3)}
            about |= {
                "file": frame.path.name.encode(errors="replace").decode(),
                "frame": frame.number,
                "x": x,
                "y": y,
            }
            self._note(Find(points_m[sighting], covariances_m2[sighting], about), same.get(sighting))

    def features(self) -> Iterator[tuple[Any, dict[str, Any]]]:
        """The finds, best first, and then the ground seen."""
        for number, find in enumerate(sorted(self.finds, key=lambda each: -each.about["score"]), 1):
            major_m, minor_m, angle_rad = map(float, ellipses_95(find.covariance_m2))
            ellipse = {
                "major_m": round(major_m, 1),
                "minor_m": round(minor_m, 1),
                "bearing_deg": round(90 - math.degrees(angle_rad)) % 180,
            }
            named = {"title": f"Find {number}", "kind": "find", "sightings": find.sightings}
            yield shapely.Point(find.position_m), named | find.about | ellipse
        for part in shapely.get_parts(shapely.union_all(self._footprints).simplify(0.5)):
            if part.area:
                yield part, {"title": "seen", "kind": "ground", "area_m2": round(part.area)}

    def notes(self) -> Iterator[str]:
        if self.upside_down:
            yield f"{self.upside_down:,} frames were upside down for their angles, and were turned."
        if self.misfits_m:
            yield f"Where frames overlap, they agree to {np.median(self.misfits_m):.1f} m at the median."
        if unchecked := self.shots - len(self.misfits_m):
            yield f"{unchecked:,} frames overlap no neighbour, so their recorded angles could not be checked."
        if self.unplaced:
            yield f"Left out {self.unplaced:,} detections near the horizon or beyond the terrain."

    def _matches(self, points_m: Array, covariances_m2: Array, labels: Array) -> dict[int, int]:
        """The earlier find that each sighting is of: nearest first, and no two of one frame alike."""
        pairs = [
            (sighting, find)
            for sighting, (x, y) in enumerate((points_m // MERGE_M).astype(int).tolist())
            for cell in product((x - 1, x, x + 1), (y - 1, y, y + 1))
            for find in self._near.get(cell, ())
            if self.finds[find].about["class"] == labels[sighting]
        ]
        if not pairs:
            return {}
        sightings, finds = np.array(pairs).T
        apart_m = points_m[sightings] - [self.finds[each].position_m for each in finds]
        spreads_m2 = covariances_m2[sightings] + [self.finds[each].covariance_m2 for each in finds]
        chi2 = (apart_m * np.linalg.solve(spreads_m2, apart_m[..., None])[..., 0]).sum(axis=1)
        same: dict[int, int] = {}
        taken: set[int] = set()
        for row in chi2.argsort(kind="stable").tolist():
            sighting, find = pairs[row]
            if (
                chi2[row] < CHI2_95
                and np.hypot(*apart_m[row]) < MERGE_M
                and sighting not in same
                and find not in taken
            ):
                same[sighting] = find
                taken.add(find)
        return same

    def _note(self, new: Find, row: int | None) -> None:
        if row is None:
            self._near[_cell(new.position_m)].append(len(self.finds))
            self.finds.append(new)
            return
        find = self.finds[row]
        find.sightings += 1
        if new.about["score"] > find.about["score"]:
            find.about = new.about
        if new.covariance_m2.trace() < find.covariance_m2.trace():
            self._near[_cell(find.position_m)].remove(row)
            self._near[_cell(new.position_m)].append(row)
            find.position_m, find.covariance_m2 = new.position_m, new.covariance_m2


def _cell(position_m: Array) -> tuple[int, int]:
    return int(position_m[0] // MERGE_M), int(position_m[1] // MERGE_M)
