"""A mission's tasks. Every machine derives the same ones from the mission, so only their ids travel."""

import math
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np
import shapely

from uav_core.columns import Array
from uav_core.equipment import Airframe
from uav_core.messages import Finds, Mission
from uav_geo.rings import from_rings
from uav_guidance.airspace import Spacing
from uav_guidance.coverage import sweep_legs


class TaskKind(StrEnum):
    SEARCH = "search"
    VISIT = "visit"
    ORBIT = "orbit"


@dataclass(frozen=True, slots=True, eq=False)
class Task:
    id: int  # a count from 0, or the id of the find to be orbited
    kind: TaskKind
    ends_m: Array  # (2, 2): a leg, flown either way; or one place twice
    orbit_s: float = 0.0


def reach_m(airframe: Airframe) -> float:
    """How near to a task's place counts as being there."""
    return max(1.5 * airframe.cruise_speed_mps, airframe.loiter_radius_m)


def orbit_radius_m(mission: Mission, airframe: Airframe) -> float:
    return max(mission.orbit_radius_m, airframe.loiter_radius_m)


def working_space(mission: Mission, airframe: Airframe) -> Any:
    """Where a task may lie: well inside the fence, and clear of the columns above the homes."""
    spacing = Spacing.of(airframe, mission.separation_m)
    base = shapely.MultiPoint(mission.homes_m[:, :2]).convex_hull.buffer(
        spacing.keep_out_m + spacing.margin_m
    )
    return from_rings(mission.fence_m, mission.fence_ring_ends).buffer(-spacing.fence_room_m) - base


def mission_tasks(mission: Mission, airframe: Airframe) -> list[Task]:
    area = from_rings(mission.area_m, mission.area_ring_ends)
    legs = sweep_legs(area, mission.lane_spacing_m, mission.leg_length_m)
    flyable = shapely.intersection(shapely.linestrings(legs), working_space(mission, airframe))
    tasks: list[Task] = []
    for (start_m, end_m), part in zip(legs, flyable, strict=True):
        if not part.is_empty:
            points_m = shapely.get_coordinates(part)
            along = points_m @ (end_m - start_m)
            tasks.append(Task(len(tasks), TaskKind.SEARCH, points_m[[along.argmin(), along.argmax()]]))
    for place_m in mission.visits_m:
        tasks.append(Task(len(tasks), TaskKind.VISIT, np.array([place_m, place_m])))
    for place_m in mission.orbits_m:
        tasks.append(Task(len(tasks), TaskKind.ORBIT, np.array([place_m, place_m]), mission.orbit_s))
    return tasks


def find_tasks(mission: Mission, finds: Finds) -> list[Task]:
    """One orbit of each find, if the mission asks for that."""
    places = zip(finds.id.tolist(), finds.position_m, strict=True) if mission.orbit_finds else ()
    return [Task(find, TaskKind.ORBIT, np.array([at_m, at_m]), mission.orbit_s) for find, at_m in places]


def work_s(task: Task, airframe: Airframe) -> float:
    """Time on the task itself, in still air."""
    return math.dist(*task.ends_m) / airframe.cruise_speed_mps + task.orbit_s


def homeward_s(airframe: Airframe, distance_m: float, height_m: float) -> float:
    """The longest that it can take to fly home against the airframe's strongest wind, and land."""
    # A multirotor's cruise speed is over the ground.
    speed_mps = airframe.cruise_speed_mps - airframe.max_wind_mps * airframe.fixed_wing
    return (distance_m + math.pi * airframe.loiter_radius_m) / speed_mps + height_m / airframe.climb_mps
