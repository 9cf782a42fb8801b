"""From a scenario file to a checked plan: a world to simulate and a mission to fly in it."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from covey.scenario.checks import check_events, check_flyable, check_settings
from covey.scenario.formations import formation_ground, with_area
from covey.scenario.keep_outs import KeepOut
from covey.scenario.population import Population
from covey.scenario.positions import MAX_DISTANCE_M, Typing
from covey.scenario.relief import LowGround, Viewing, keep_to_band, low_ground
from covey.scenario.reports import report_of
from covey.scenario.schema import CONFIG, Fleet, Scenario
from covey.scenario.site import Site, locate_site
from covey.scenario.surroundings import ground_of, scenery_of, vision_of
from covey.scenario.work import MAX_CAPABILITIES, TaskSettings, bits, plain
from covey_sim.ingredients import WorldSetup
from covey_sim.obstacles import scatter
from mission_control import planning
from mission_control.checks import least_separation_m
from mission_control.orders import Kind, Order, order_columns
from mission_control.tasks import numbered
from mot_tracker.map_grid import Grid
from mot_tracker.prior import prior_columns
from uav_core.camera import Optics
from uav_core.columns import Array
from uav_core.config import Places, load_config
from uav_core.config_problems import did_you_mean
from uav_core.errors import InputError
from uav_core.messages import Mission, Pattern, Report
from uav_core.places import PlaceKind, place_columns
from uav_core.plugins import load_plugin
from uav_geo.geodesy import LocalFrame
from uav_geo.keep_outs import read_keep_outs
from uav_geo.outlines import polygons_in
from uav_geo.rings import outline_of, split_rings, to_rings
from uav_geo.terrain import Terrain
from uav_guidance.airspace import Spacing, stack_levels

DEFAULT_FLEET_SIZE = 4


@dataclass(frozen=True, slots=True, eq=False)
class Plan:
    name: str
    scenario: Scenario
    world: WorldSetup
    mission: Mission
    notes: list[str]  # what was left out or assumed
    input_files: list[Path]
    changes: dict[int, Mission]  # by the index of their event
    reports: dict[int, Report]  # likewise
    team_reports: list[Report]
    low_ground: LowGround | None


def scenario_path(scenario: str) -> Path:
    shipped = {path.stem: path for path in sorted((CONFIG / "scenarios").glob("*.yaml"))}
    if scenario in shipped:
        return shipped[scenario]
    if not Path(scenario).exists():
        fix = did_you_mean(scenario, shipped) or f"Give a YAML file, or one of: {', '.join(shipped)}."
        raise InputError(f"{scenario}: no such file or shipped scenario. {fix}")
    return Path(scenario)


def as_overrides(settings: Mapping[str, Any]) -> list[str]:
    """Values by dotted key, as `--set` takes them."""
    return [f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in settings.items()]


def load_plan(scenario_name: str, seed: int = 0, overrides: Sequence[str] = ()) -> Plan:
    """Raises InputError, naming each place and fix, unless the fleet can fly the scenario."""
    path = scenario_path(scenario_name)
    scenario, places = load_config(path, Scenario, overrides, typing := Typing())
    frame = LocalFrame(scenario.origin.latitude_deg, scenario.origin.longitude_deg)
    if first := typing.frame:
        is_near = math.hypot(*frame.to_map(first.latitude_deg, first.longitude_deg)) < MAX_DISTANCE_M / 2
        frame = frame if is_near else first
        scenario, places = load_config(path, Scenario, overrides, Typing(frame))
    check_settings(scenario, places)
    for key, role, name in plugins_of(scenario):
        with places.blamed(key):
            load_plugin(role, name)
    fleet, wanted, objects = scenario.fleet, scenario.mission, scenario.objects
    ids = [each.id for each in fleet.aircraft] or list(range(1, (fleet.count or DEFAULT_FLEET_SIZE) + 1))
    optics = Optics(fleet.camera, objects.kind.size_m)
    fixed_rad = math.radians(scenario.pointing.tilt_deg) if scenario.pointing.policy == "fixed" else None
    lane_m = scenario.search.lane_spacing_m or planning.lane_spacing_m(optics, wanted.height_m, fixed_rad)
    swept_m2 = len(ids) * fleet.airframe.cruise_speed_mps * lane_m * scenario.search.revisit_s
    check_events(scenario, places, ids)
    site = locate_site(scenario, places, frame, math.sqrt(swept_m2))
    if first and site.frame != frame:  # a file has moved the origin
        scenario, places = load_config(path, Scenario, overrides, Typing(site.frame))
        site = locate_site(scenario, places, site.frame, math.sqrt(swept_m2))
        fleet, wanted = scenario.fleet, scenario.mission
    keep_to_band(site, scenario, places)

    separation_m = wanted.separation_m or least_separation_m(fleet.airframe)
    spacing = Spacing.of(fleet.airframe, separation_m)
    shorthand = [TaskSettings(kind="visit", points=(place,)) for place in wanted.visits]
    shorthand += [TaskSettings(kind="orbit", points=(place,)) for place in wanted.orbits]
    shorthand += _road_tasks(scenario, site, places) + site.routes
    every_task = [*shorthand, *wanted.tasks, *(task for event in scenario.events for task in event.tasks)]
    flown_m = formation_ground(every_task, scenario, site, ids, separation_m, lane_m)
    homes_m = _homes_m(fleet, len(ids), site, flown_m, spacing)
    places_m = np.vstack([homes_m, flown_m, *(np.reshape(task.points, (-1, 2)) for task in every_task)])
    widest_m = max([lane_m / 2, wanted.orbit_radius_m, *(t.radius_m or t.width_m / 2 for t in every_task)])
    fence = site.fence or planning.fence_around(site.area, places_m, spacing.fence_room_m + widest_m)
    raster = ground_of(scenario, places, site, fence | site.area, optics.half_range_m, seed)
    terrain = Terrain(raster)
    lowest_m, floor_m = terrain.highest_m + wanted.height_m, terrain.highest_m + wanted.clearance_m
    levels_m, return_levels_m = stack_levels(len(ids), lowest_m, floor_m, wanted.ceiling_m, spacing)
    capabilities = _capabilities(fleet, every_task, places)

    searches = wanted.search_area and site.searched
    zones = site.keep_outs + _zones(wanted.keep_outs, "mission", places, site, fence)
    # A keep-out that cuts into the fence takes its ground out of the area, as one within it need not.
    if (inlets := fence - outline_of(fence - shapely.union_all(zones))).intersects(site.area):
        site.area = polygons_in(site.area - inlets) or site.area
    search = Order(
        Kind.SEARCH, split_rings(*to_rings(site.area)), "mission.area", laps=int(not scenario.search.repeat)
    )

    def work(tasks: Sequence[TaskSettings], keep_outs: list[Any]) -> dict[str, Any]:
        orders = [
            with_area(task, site.area).order(
                capabilities, wanted.orbit_s, wanted.orbit_radius_m, scenario.radio
            )
            for task in (*shorthand, *tasks)
        ]
        allowed = fence - shapely.union_all(zones + keep_outs)
        if allowed.is_empty:
            raise InputError(
                f"{places.of('mission.keep_outs')}: the keep-outs cover the whole fence. Shrink them."
            )
        corners_m, ring_ends = to_rings(allowed)
        columns = order_columns([search] * searches + orders)
        return columns | {"fence_m": corners_m.round(1), "fence_ring_ends": ring_ends}

    area_m, area_ring_ends = to_rings(site.area)
    cell_m = planning.cell_m(optics, wanted.height_m, site.area)
    population = Population(scenario, places, site, Grid.covering(area_m, cell_m), seed)
    mission = Mission(
        id=0,
        revision=0,
        start_ns=0,
        map_id=0,
        area_m=area_m,
        area_ring_ends=area_ring_ends,
        expected_objects=wanted.expected_objects or population.expected_objects,
        moving_share=1.0 if objects.flow_per_h else objects.moving_share,
        cell_m=cell_m,
        **prior_columns(population.believed),
        lane_spacing_m=lane_m,
        leg_length_m=planning.leg_length_m(fleet.airframe),
        pattern=Pattern[scenario.search.pattern.upper()],
        area_order=0 if searches else -1,
        search_goal=scenario.search.goal,
        auction=wanted.allocation == "auction" and not scenario.plugins.allocator,
        orbit_radius_m=wanted.orbit_radius_m,
        orbit_s=wanted.orbit_s,
        orbit_finds=wanted.orbit_finds,
        ceiling_m=wanted.ceiling_m,
        separation_m=separation_m,
        aircraft=np.array(ids),
        homes_m=terrain.drape(homes_m),
        levels_m=levels_m,
        return_levels_m=return_levels_m,
        clearance_m=wanted.clearance_m,
        capabilities=np.array(
            [bits(each.capabilities, capabilities) for each in fleet.aircraft] or [0] * len(ids)
        ),
        capability_names="\n".join(capabilities),
        **place_columns(site.gazetteer.places),
        layers="\n".join(wanted.layers),
        next_task=0,
        follow=wanted.follow.model_dump_json(exclude_defaults=True),
        **work(wanted.tasks, []),
    )
    check_flyable(mission, scenario, terrain, site.frame, places, None)
    changes = {
        index: replace(
            mission,
            **work(event.tasks, _zones(event.keep_outs, f"events.{index}", places, site, fence)),
            layers="\n".join(wanted.layers if event.layers is None else event.layers),
        )
        for index, event in enumerate(scenario.events)
        if event.do == "change"
    }
    for index, changed in changes.items():
        check_flyable(changed, scenario, terrain, site.frame, places, f"events.{index}")

    obstacles = scatter(scenario.obstacles, site.area, homes_m, fleet.airframe, spacing.lane_gap_m, seed)
    world = WorldSetup(
        seed, site.origin, raster, scenario.wind, scenario.radio, ids, mission.homes_m,
        fleet.airframe, fleet.camera, fleet.navigation, objects.kind, population.paths, site.area,
        obstacles, fleet.range_sensor, scenario.gps_outages, fleet.swap_s, scenery_of(scenario, site),
        vision_of(scenario, places),
    )  # fmt: skip
    reports = {
        index: report_of(event, places.of(f"events.{index}"), mission, objects.kind)
        for index, event in enumerate(scenario.events)
        if event.do == "report"
    }
    files, teams = [path, *site.files, *population.files], population.team_reports
    if low := low_ground(Viewing.of(scenario.model_dump()), mission, raster, site.origin.height_m):
        site.notes.append(f"{low.what} {low.fix}")
    return Plan(
        path.stem, scenario, world, numbered(mission, None), site.notes, files, changes, reports, teams, low
    )


def plugins_of(scenario: Scenario) -> list[tuple[str, Any, str]]:
    """The key, role and name of each."""
    named = [(f"plugins.{role}", role, name) for role, name in scenario.plugins]
    return [
        each
        for each in (*named, ("fleet.detector.plugin", "detector", scenario.fleet.detector.plugin))
        if each[2]
    ]


def _zones(keep_outs: Sequence[KeepOut], owner: str, places: Places, site: Site, fence: Any) -> list[Any]:
    zones = [each.shape for each in keep_outs if each.points]
    for row, each in enumerate(keep_outs):
        if each.file is not None:
            site.files.append(places.path(key := f"{owner}.keep_outs.{row}.file", each.file))
            with places.blamed(key):
                near = fence.buffer(each.radius_m + 1.0)
                zones += map(
                    each.around,
                    read_keep_outs(site.files[-1], site.frame, near, each.radius_m > 0, site.notes),
                )
    return zones


def _road_tasks(scenario: Scenario, site: Site, places: Places) -> list[TaskSettings]:
    if not scenario.mission.survey_roads:
        return []
    roads = [place for place in site.gazetteer.places if place.kind == PlaceKind.ROAD]
    if not roads:
        raise InputError(
            f"{places.of('mission.survey_roads')}: there is no road to survey. Add one to mission.places."
        )
    laps = int(not scenario.search.repeat)
    return [
        TaskSettings(kind="line", name=road.name, points=road.parts[0][::way].tolist(), laps=laps)
        for road in roads
        for way in (1, -1)
    ]


def _capabilities(fleet: Fleet, tasks: Sequence[TaskSettings], places: Places) -> list[str]:
    lists = [each.capabilities for each in fleet.aircraft] + [task.needs for task in tasks]
    names = sorted({plain(name) for each in lists for name in each})
    if len(names) > MAX_CAPABILITIES:
        raise InputError(f"{places.of('fleet.aircraft')}: over {MAX_CAPABILITIES} capabilities. Merge some.")
    return names


def _homes_m(fleet: Fleet, count: int, site: Site, flown_m: Array, spacing: Spacing) -> Array:
    """Beside the area and the ground that its routes and any formations fly over."""
    given = [each.home_m for each in fleet.aircraft if each.home_m]
    if given or fleet.base:
        return np.array(given) if given else planning.homes_about(np.array(fleet.base), count, spacing)
    routes_m = [point for route in site.routes for point in route.points]
    busy = shapely.GeometryCollection([site.area, shapely.MultiPoint([*flown_m, *routes_m])])
    return planning.place_homes(count, busy, site.fence, spacing)
