"""From a scenario file to a checked plan: a world to simulate and a mission to fly in it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from covey.scenario.schema import CONFIG, Fleet, Scenario
from covey.scenario.site import Site, locate_site
from covey_sim.environment import make_terrain
from covey_sim.ingredients import WorldSetup
from covey_sim.objects import generate_paths
from covey_sim.obstacles import scatter
from mission_control import planning
from mission_control.checks import Problem, check_mission, least_separation_m
from uav_core.camera import Optics
from uav_core.columns import Array
from uav_core.config import Places, load_config
from uav_core.config_problems import did_you_mean
from uav_core.errors import InputError
from uav_core.messages import Mission
from uav_geo.rings import to_rings
from uav_geo.terrain import Terrain
from uav_guidance.airspace import Spacing, stack_levels
from uav_guidance.timetable import airspace_problems

DEFAULT_FLEET_SIZE = 4


@dataclass(frozen=True, slots=True, eq=False)
class Plan:
    name: str
    scenario: Scenario
    world: WorldSetup
    mission: Mission
    notes: list[str]  # what was left out or assumed
    input_files: list[Path]


def scenario_path(scenario: str) -> Path:
    shipped = {path.stem: path for path in sorted((CONFIG / "scenarios").glob("*.yaml"))}
    if scenario in shipped:
        return shipped[scenario]
    if not Path(scenario).exists():
        fix = did_you_mean(scenario, shipped) or f"Give a YAML file, or one of: {', '.join(shipped)}."
        raise InputError(f"{scenario}: no such file or shipped scenario. {fix}")
    return Path(scenario)


def load_plan(scenario_name: str, seed: int = 0, overrides: Sequence[str] = ()) -> Plan:
    """Raises InputError, naming each place and fix, unless the fleet can fly the scenario."""
    path = scenario_path(scenario_name)
    scenario, places = load_config(path, Scenario, overrides)
    _check_settings(scenario, places)
    fleet, wanted, objects = scenario.fleet, scenario.mission, scenario.objects
    ids = [each.id for each in fleet.aircraft] or list(range(1, (fleet.count or DEFAULT_FLEET_SIZE) + 1))
    optics = Optics(fleet.camera, objects.kind.size_m)
    steered = scenario.pointing.policy != "fixed"
    lane_m = scenario.search.lane_spacing_m or planning.lane_spacing_m(optics, wanted.height_m, steered)
    swept_m2 = len(ids) * fleet.airframe.cruise_speed_mps * lane_m * scenario.search.revisit_s
    site = locate_site(scenario, places, math.sqrt(swept_m2))

    separation_m = wanted.separation_m or least_separation_m(fleet.airframe)
    spacing = Spacing.of(fleet.airframe, separation_m)
    homes_m = _homes_m(fleet, len(ids), site, spacing)
    visits_m, orbits_m = (np.array(each).reshape(-1, 2) for each in (wanted.visits, wanted.orbits))
    room_m = spacing.fence_room_m + max(lane_m / 2, wanted.orbit_radius_m)
    fence = site.fence or planning.fence_around(site.area, np.vstack([homes_m, visits_m, orbits_m]), room_m)
    raster = make_terrain(scenario.terrain, (fence | site.area).buffer(optics.half_range_m).bounds, seed)
    terrain = Terrain(raster)
    lowest_m, floor_m = terrain.highest_m + wanted.height_m, terrain.highest_m + wanted.clearance_m
    levels_m, return_levels_m = stack_levels(len(ids), lowest_m, floor_m, wanted.ceiling_m, spacing)
    mission = Mission(
        0,
        *to_rings(site.area),
        expected_objects=wanted.expected_objects or max(objects.count, 1),
        cell_m=planning.cell_m(optics, wanted.height_m, site.area),
        lane_spacing_m=lane_m,
        leg_length_m=planning.leg_length_m(fleet.airframe),
        adaptive=scenario.search.pattern == "adaptive",
        repeat=scenario.search.repeat,
        visits_m=visits_m,
        orbits_m=orbits_m,
        orbit_radius_m=wanted.orbit_radius_m,
        orbit_s=wanted.orbit_s,
        orbit_finds=wanted.orbit_finds,
        fence_m=to_rings(fence)[0],
        fence_ring_ends=to_rings(fence)[1],
        ceiling_m=wanted.ceiling_m,
        separation_m=separation_m,
        aircraft=np.array(ids),
        homes_m=terrain.drape(homes_m),
        levels_m=levels_m,
        return_levels_m=return_levels_m,
        clearance_m=wanted.clearance_m,
    )
    problems = check_mission(mission, fleet.airframe)
    if problems := problems or [
        Problem(*p) for p in airspace_problems(mission, fleet.airframe, terrain.highest_m)
    ]:
        keys = [f"{'fleet' if part == 'aircraft' else 'mission'}.{part}" for part, _ in problems]
        raise InputError(*(f"{places.of(k)}: {k}: {p.text}" for k, p in zip(keys, problems, strict=True)))

    paths = site.paths or generate_paths(
        objects.kind, objects.count, objects.moving_share, site.area, scenario.duration_s, seed
    )
    obstacles = scatter(scenario.obstacles, site.area, homes_m, fleet.airframe, spacing.lane_gap_m, seed)
    world = WorldSetup(
        seed, site.origin, raster, scenario.wind, scenario.radio, ids, mission.homes_m,
        fleet.airframe, fleet.camera, fleet.navigation, objects.kind.size_m, paths, site.area,
        obstacles, fleet.range_sensor, scenario.gps_outages,
    )  # fmt: skip
    return Plan(path.stem, scenario, world, mission, site.notes, [path, *site.files])


def _homes_m(fleet: Fleet, count: int, site: Site, spacing: Spacing) -> Array:
    given = [each.home_m for each in fleet.aircraft if each.home_m]
    return np.array(given) if given else planning.place_homes(count, site.area, site.fence, spacing)


def _check_settings(scenario: Scenario, places: Places) -> None:
    """What is wrong between keys that are each good alone."""
    fleet, problems = scenario.fleet, []
    first_rows: dict[int, int] = {}
    for row, member in enumerate(fleet.aircraft):
        place = places.of(f"fleet.aircraft.{row}.id")
        if (first := first_rows.setdefault(member.id, row)) != row:
            problems.append(
                f"{place}: aircraft id {member.id} is already used by item {first + 1} of fleet.aircraft "
                f"({places.of(f'fleet.aircraft.{first}.id')}). Give each aircraft its own id."
            )
        if (member.home_m is None) != (fleet.aircraft[0].home_m is None):
            problems.append(
                f"{place}: only some aircraft have a home_m. Give one to all of them, or to none."
            )
    count_stands = places.overridden("fleet.count") or not places.overridden("fleet.aircraft")
    if fleet.aircraft and count_stands and fleet.count not in (None, len(fleet.aircraft)):
        problems.append(
            f"{places.of('fleet.count')}: fleet.count is {fleet.count}, but fleet.aircraft lists "
            f"{len(fleet.aircraft)}. Remove one of the two keys."
        )
    if scenario.wind.speed_mps > fleet.airframe.max_wind_mps:
        problems.append(
            f"{places.of('wind.speed_mps')}: wind.speed_mps is {scenario.wind.speed_mps:g}, above the "
            f"airframe's max_wind_mps ({fleet.airframe.max_wind_mps:g}). Lower it, or change the airframe."
        )
    if problems:
        raise InputError(*problems)
