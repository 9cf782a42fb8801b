"""The room that an aircraft needs, which mission control plans for and the safety filter keeps.

Each aircraft works at a level, and climbs and descends only in a column above its home. Lower aircraft keep
out of that column. So aircraft on different levels stay apart even when they cannot hear each other. Those
that share a level have an empty one next to it, on which they go home in turn if they lose the link.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely

from uav_core.columns import Array
from uav_core.equipment import Airframe
from uav_core.messages import Mission, Pose
from uav_geo.rings import from_rings

MARGIN_S = 0.8  # of flight at cruise speed: GPS error and a late command, on top of every limit
LEAST_MARGIN_M = 8.0
BELOW_GROUND_M = 40.0  # a descent aims underground, since only touching down ends it
HEADROOM_M = 3.0  # between the top level and the ceiling, for gusts and errors in height


@dataclass(frozen=True)
class Spacing:
    margin_m: float  # kept from the fence
    across_m: float  # kept from another aircraft horizontally...
    above_m: float  # ...unless this far above or below it
    level_gap_m: float
    column_radius_m: float
    fence_room_m: float  # needed between a home and the fence
    route_margin_m: float  # kept by a route from the fence, keep-outs and obstacles
    task_room_m: float  # needed between a task and the fence, to turn round

    @staticmethod
    def of(airframe: Airframe, separation_m: float) -> "Spacing":
        turn_m = airframe.loiter_radius_m
        margin_m = max(MARGIN_S * airframe.cruise_speed_mps, LEAST_MARGIN_M, turn_m / 4)
        level_gap_m = separation_m + max(5.0, separation_m / 3)
        return Spacing(
            margin_m,
            separation_m + margin_m,
            (separation_m + level_gap_m) / 2,
            level_gap_m,
            max(1.5 * turn_m, 4.0),
            margin_m + max(3.5 * turn_m, 1.5 * airframe.cruise_speed_mps),
            margin_m + max(turn_m, 4.0),
            margin_m + max(2 * turn_m, 1.5 * airframe.cruise_speed_mps),
        )

    @property
    def keep_out_m(self) -> float:
        """Kept from the home of an aircraft that passes through our level."""
        return self.column_radius_m + self.across_m

    @property
    def launch_m(self) -> float:
        """From further off its home, a climb would be outside the room that the others leave."""
        return self.column_radius_m + self.margin_m

    @property
    def home_gap_m(self) -> float:
        """The least distance between two homes."""
        return self.keep_out_m + self.column_radius_m + self.margin_m

    @property
    def lane_gap_m(self) -> float:
        """The distance between two homes that lets a third aircraft pass between their columns."""
        return 2 * (self.keep_out_m + self.margin_m)


def working_space(mission: Mission, airframe: Airframe) -> Any:
    """Where a task may lie: well inside the fence, and clear of the columns above the homes."""
    spacing = Spacing.of(airframe, mission.separation_m)
    base = shapely.MultiPoint(mission.homes_m[:, :2]).convex_hull.buffer(
        spacing.keep_out_m + spacing.margin_m
    )
    space = from_rings(mission.fence_m, mission.fence_ring_ends).buffer(-spacing.task_room_m) - base
    shapely.prepare(space)
    return space


def columns(mission: Mission, spacing: Spacing) -> Array:
    """Rows of east, north, top and the radius to keep out of, for each aircraft."""
    top_m = np.maximum(mission.levels_m, mission.return_levels_m) + spacing.above_m
    return np.column_stack([mission.homes_m[:, :2], top_m, np.full(len(top_m), spacing.keep_out_m)])


def is_over_home(pose: Pose, home_m: Array, airframe: Airframe, spacing: Spacing) -> bool:
    """Whether it may descend."""
    near = (
        math.dist(pose.position_m[:2], home_m[:2]) < (spacing.column_radius_m + airframe.loiter_radius_m) / 2
    )
    return near and (airframe.fixed_wing or math.hypot(*pose.velocity_mps[:2]) < 1.5)


def homeward_s(airframe: Airframe, distance_m: Any, height_m: Any) -> Any:
    """The longest that it can take to fly home against the airframe's strongest wind, and land."""
    # A multirotor's cruise speed is over the ground.
    speed_mps = airframe.cruise_speed_mps - airframe.max_wind_mps * airframe.fixed_wing
    return (distance_m + math.pi * airframe.loiter_radius_m) / speed_mps + height_m / airframe.climb_mps


def stack_levels(
    count: int, lowest_m: float, floor_m: float, ceiling_m: float, spacing: Spacing
) -> tuple[Array, Array]:
    """Each aircraft's working level, from `lowest_m` up, and its return level, from `floor_m` up.

    If each can have its own level, it returns on that. Otherwise every third level is left empty for the
    returns of the levels on either side, and takes an equal run of the fleet.
    """
    gap_m = spacing.level_gap_m
    available = max(math.floor((ceiling_m - lowest_m - HEADROOM_M) / gap_m) + 1, 1)
    lanes = range(-1 if lowest_m - gap_m >= floor_m else 1, available, 3)
    if count <= available or not lanes:
        levels_m = lowest_m + gap_m * (np.arange(count) % available)
        return levels_m, levels_m
    # A top level with no lane beside it can still hold one aircraft.
    alone = [available - 1] * (available - 1 > lanes[-1] + 1)
    working: list[int] = []
    returning: list[int] = []
    for lane, run in zip(lanes, np.array_split(np.arange(count - len(alone)), len(lanes)), strict=True):
        sides = [level for level in (lane - 1, lane + 1) if 0 <= level < available]
        working += [sides[i * len(sides) // len(run)] for i in range(len(run))]
        returning += [lane] * len(run)
    steps = np.array(working + alone)
    shared = np.bincount(steps)[steps] > 1
    return lowest_m + gap_m * steps, lowest_m + gap_m * np.where(shared, returning + alone, steps)
