"""Whether a fleet can fly a mission. Each problem names the part of the mission at fault, and a fix."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import shapely

from mission_control.switchboard import BATTERY_RESERVE
from mission_control.tasks import TaskKind, homeward_s, mission_tasks, orbit_radius_m, work_s, working_space
from uav_core.columns import flatten
from uav_core.equipment import Airframe
from uav_core.identity import MAX_AIRCRAFT_ID
from uav_core.messages import Mission
from uav_geo.rings import from_rings, split_rings
from uav_guidance.airspace import Spacing

MAX_VERTICES = 2000  # of the area and the fence together: about a minute on the radio
MAX_TASKS = 2000
MAX_CELLS = 300_000


class Problem(NamedTuple):
    part: str  # area, fence, visits, orbits, separation_m, ceiling_m, aircraft or mission
    text: str


def least_separation_m(airframe: Airframe) -> float:
    return 30.0 if airframe.fixed_wing else 10.0


def check_mission(mission: Mission, airframe: Airframe) -> list[Problem]:
    """Later checks rely on what earlier ones establish, so the first stage that fails ends it."""
    for stage in (_form, _airspace, _work):
        if problems := list(stage(mission, airframe)):
            return problems
    return []


def _form(mission: Mission, airframe: Airframe) -> Iterator[Problem]:
    numbers = [value for value in flatten(mission).values() if isinstance(value, float | np.ndarray)]
    sizes = mission.cell_m, mission.lane_spacing_m, mission.leg_length_m, mission.expected_objects
    if not all(np.isfinite(value).all() for value in numbers) or min(sizes) <= 0:
        yield Problem("mission", "every number must be finite, and sizes and expected_objects above 0.")
        return
    ids = mission.aircraft.tolist()
    if not 0 < len(ids) == len(set(ids)) == len(mission.homes_m) == len(mission.levels_m):
        yield Problem("aircraft", "list each aircraft once, with one home and one level.")
    elif not 1 <= min(ids) <= max(ids) <= MAX_AIRCRAFT_ID:
        yield Problem("aircraft", f"give the aircraft ids from 1 to {MAX_AIRCRAFT_ID}.")
    if (vertices := len(mission.area_m) + len(mission.fence_m)) > MAX_VERTICES:
        yield Problem("area", f"the area and fence have {vertices} corners. Simplify them to {MAX_VERTICES}.")
        return
    for part, *rings in (
        ("area", mission.area_m, mission.area_ring_ends),
        ("fence", mission.fence_m, mission.fence_ring_ends),
    ):
        if not all(len(ring) >= 3 and shapely.Polygon(ring).is_valid for ring in split_rings(*rings)):
            yield Problem(
                part, f"the {part} is not a polygon. Give three or more corners, with no crossing sides."
            )


def _airspace(mission: Mission, airframe: Airframe) -> Iterator[Problem]:
    area = from_rings(mission.area_m, mission.area_ring_ends)
    fence = from_rings(mission.fence_m, mission.fence_ring_ends)
    spacing = Spacing.of(airframe, mission.separation_m)
    if mission.separation_m < (least_m := least_separation_m(airframe)):
        yield Problem(
            "separation_m",
            f"{mission.separation_m:g} m is too close for this airframe. Raise it to {least_m:g}.",
        )
    if (top_m := mission.levels_m.max()) > mission.ceiling_m:
        yield Problem(
            "ceiling_m",
            f"aircraft must work at {top_m:.0f} m. Raise the ceiling to {math.ceil(top_m)}, or fly lower.",
        )
    if (outside := area - fence.buffer(0.5)).area > 0:
        east_m, north_m = shapely.get_coordinates(outside.representative_point())[0]
        yield Problem(
            "area",
            f"{outside.area / area.area:.1%} of the area is outside the fence, "
            f"at [{east_m:.0f}, {north_m:.0f}]. Enlarge mission.fence or shrink the area.",
        )
        return
    cells = math.prod(np.ptp(mission.area_m, axis=0)) / mission.cell_m**2
    legs = max(
        area.area / mission.lane_spacing_m / mission.leg_length_m, area.length / 4 / mission.leg_length_m
    )
    if cells > MAX_CELLS or legs + len(mission.visits_m) + len(mission.orbits_m) > MAX_TASKS:
        yield Problem(
            "area",
            f"{area.area / 1e6:.1f} km² is too much for one mission ({MAX_TASKS} tasks). Split the area.",
        )
    elif area.area < mission.cell_m**2:
        yield Problem(
            "area", f"the area is only {area.area:.3g} m². Corners are in metres; for one place, use visits."
        )
    homes_m = mission.homes_m[:, :2]
    for row, aircraft in enumerate(mission.aircraft.tolist()):
        if not fence.contains(shapely.Point(homes_m[row]).buffer(spacing.fence_room_m * 0.99)):
            yield Problem(
                "aircraft",
                f"aircraft {aircraft}'s home is not {spacing.fence_room_m:.0f} m inside the fence. "
                "Move its home_m, or enlarge mission.fence.",
            )
        apart_m = np.linalg.norm(homes_m[:row] - homes_m[row], axis=1)
        if row and apart_m.min() < spacing.home_gap_m * 0.99:
            yield Problem(
                "aircraft",
                f"aircraft {mission.aircraft[apart_m.argmin()]} and {aircraft} have homes "
                f"{apart_m.min():.0f} m apart. Put them {math.ceil(spacing.home_gap_m)} m apart or more.",
            )


def _work(mission: Mission, airframe: Airframe) -> Iterator[Problem]:
    spacing, space = Spacing.of(airframe, mission.separation_m), working_space(mission, airframe)
    circle_m = max(orbit_radius_m(mission, airframe) - airframe.loiter_radius_m, 0.1)
    for part, places_m, radius_m in (
        ("visits", mission.visits_m, 0.1),
        ("orbits", mission.orbits_m, circle_m),
    ):
        for east_m, north_m in places_m:
            if not space.contains(shapely.Point(east_m, north_m).buffer(radius_m)):
                yield Problem(
                    part,
                    f"[{east_m:g}, {north_m:g}] is too near a home, or not "
                    f"{spacing.fence_room_m + radius_m:.0f} m inside the fence. Move it.",
                )
                return
    tasks = mission_tasks(mission, airframe)
    if not any(task.kind == TaskKind.SEARCH for task in tasks):
        yield Problem(
            "fence", f"no ground can be searched {spacing.fence_room_m:.0f} m inside the fence. Enlarge it."
        )
        return
    stops_m = np.vstack([mission.homes_m[:, :2], *(task.ends_m for task in tasks)])
    routes = shapely.MultiPoint(stops_m).convex_hull.buffer(spacing.margin_m + airframe.loiter_radius_m)
    if not from_rings(mission.fence_m, mission.fence_ring_ends).contains(routes):
        yield Problem(
            "fence",
            "a straight flight between two tasks would cross the fence. Use a fence without inlets or holes "
            "between them, or split the mission.",
        )
    climb_m = float((mission.levels_m - mission.homes_m[:, 2]).max())
    usable_s = (1 - BATTERY_RESERVE) * airframe.endurance_s

    def sortie_s(ends_m: np.ndarray) -> float:
        away_m = float(np.linalg.norm(ends_m[:, None] - mission.homes_m[:, :2], axis=2).max(axis=0).min())
        out_s = away_m / airframe.cruise_speed_mps + climb_m / airframe.climb_mps
        return out_s + homeward_s(airframe, away_m, climb_m)

    if (longest_s := max(sortie_s(task.ends_m) + work_s(task, airframe) for task in tasks)) > usable_s:
        yield Problem(
            "area",
            f"the furthest task needs a flight of {longest_s:.0f} s, and the battery gives {usable_s:.0f} s. "
            "Shrink the area, or use an airframe with more endurance_s.",
        )
