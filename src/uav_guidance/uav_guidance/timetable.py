"""The time slots in which aircraft that share a level go home without a radio.

Aircraft k is given a time of arrival T_k, and flies so that its distance from home is v (T_k - t). Wherever
two aircraft start, the triangle inequality then keeps them v |T_i - T_j| - |home_i - home_j| apart. So the
slots follow from the homes alone, and hold however little is known of where a silent aircraft is. They
repeat on the GPS clock, once for each lap of a tour of the homes that share a return level.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from uav_core.columns import Array
from uav_core.equipment import Airframe
from uav_core.messages import Mission
from uav_core.messages.mission import on_shared_level
from uav_guidance.airspace import HEADROOM_M, Spacing

PATIENCE_S = 30.0  # a hold lasts this long before it becomes a return, in case the trouble passes
SPEED_SHARE = 0.75  # of a multirotor's cruise speed; the rest makes up time lost in going round things


@dataclass(frozen=True)
class Slot:
    arrival_s: float  # within the cycle
    cycle_s: float
    speed_mps: float  # along the route
    join_s: float  # to change to the return level, before setting off

    @staticmethod
    def of(mission: Mission, airframe: Airframe, row: int) -> "Slot | None":
        """The slot of the aircraft in this row of the mission; None if it has a level to itself."""
        if not on_shared_level(mission)[row]:
            return None
        spacing = Spacing.of(airframe, mission.separation_m)
        join_s = spacing.level_gap_m / airframe.climb_mps + 2 * airframe.lag_s
        speed_mps = SPEED_SHARE * airframe.cruise_speed_mps
        guard_s = join_s + (spacing.across_m + spacing.margin_m) / speed_mps
        rows = np.flatnonzero(mission.return_levels_m == mission.return_levels_m[row])
        rows = rows[_tour(mission.homes_m[rows, :2])]
        homes_m = mission.homes_m[rows, :2]
        ends_s = np.cumsum(np.hypot(*(homes_m - np.roll(homes_m, 1, axis=0)).T) / speed_mps + guard_s)
        return Slot(float(ends_s[rows == row][0]), float(ends_s[-1]), speed_mps, join_s)

    def next_arrival_s(self, now_s: float, route_m: float) -> float:
        """The first time of arrival that can still be kept."""
        earliest_s = now_s + self.join_s + route_m / self.speed_mps
        return earliest_s + (self.arrival_s - earliest_s) % self.cycle_s


def contingency_s(mission: Mission, airframe: Airframe, row: int) -> float:
    """The most that a return without a radio can add to a flight home. Batteries keep this in hand."""
    slot = Slot.of(mission, airframe, row)
    if slot is None:
        return 0.0
    slower_s = _span_m(mission) * (1 - SPEED_SHARE) / slot.speed_mps
    return PATIENCE_S + slot.cycle_s + 2 * slot.join_s + slower_s


def airspace_problems(mission: Mission, airframe: Airframe, highest_m: float) -> Iterator[tuple[str, str]]:
    """Why a fleet does not fit its airspace: the part of the mission at fault, and a fix."""
    spacing, count = Spacing.of(airframe, mission.separation_m), len(mission.aircraft)
    levels_m, rows, sharing = np.unique(mission.levels_m, return_inverse=True, return_counts=True)
    shared, returns_m = sharing[rows] > 1, mission.return_levels_m
    own_levels_m = math.ceil(levels_m[0] + spacing.level_gap_m * (count - 1) + HEADROOM_M)
    fix = f"Raise the ceiling ({own_levels_m} gives each its own level), or use fewer aircraft."
    used_m = np.union1d(levels_m, returns_m)
    if used_m[0] < highest_m + mission.clearance_m - 1e-6:
        least = f"the highest ground ({highest_m:.0f} m) and its clearance ({mission.clearance_m:g} m)"
        yield "height_m", f"a level at {used_m[0]:.0f} m is below {least}. Fly higher."
    elif (np.diff(used_m) < 0.99 * spacing.level_gap_m).any() or used_m[-1] > mission.ceiling_m:
        yield "ceiling_m", f"keep levels {spacing.level_gap_m:.0f} m apart, and all under the ceiling."
    elif (
        np.isin(returns_m[shared], levels_m).any()
        or (np.abs(returns_m - mission.levels_m) > 1.01 * spacing.level_gap_m * shared).any()
    ):
        yield "ceiling_m", f"{count} aircraft must share levels, and no level is free for returns. {fix}"
    elif shared.any() and airframe.fixed_wing:
        yield "ceiling_m", f"fixed-wings cannot stop when a radio fails, so they cannot share levels. {fix}"
    elif shared.any():
        homes_m = mission.homes_m[:, :2]
        apart_m = np.linalg.norm(homes_m[:, None] - homes_m, axis=2)[np.triu_indices(count, 1)].min()
        first_rows = np.unique(returns_m, return_index=True)[1].tolist()
        wait_s = max(contingency_s(mission, airframe, row) for row in first_rows)
        if apart_m < 0.99 * spacing.lane_gap_m:
            gap = f"{math.ceil(spacing.lane_gap_m)} m apart, not {apart_m:.0f}"
            yield (
                "aircraft",
                f"aircraft that share levels need homes {gap}. Spread them, or raise the ceiling.",
            )
        elif wait_s > 0.6 * airframe.endurance_s:
            yield (
                "ceiling_m",
                f"without a radio, {count} aircraft would wait up to {wait_s:.0f} s for their turns to go "
                f"home, on a battery of {airframe.endurance_s:.0f} s. {fix}",
            )


def _span_m(mission: Mission) -> float:
    """About the longest way home."""
    return float(np.linalg.norm(mission.fence_m - mission.homes_m[:, :2].mean(axis=0), axis=1).max())


def _tour(points_m: Array) -> list[int]:
    """Each time the nearest point not yet visited. Ties go to the first, so all aircraft agree."""
    apart_m = np.linalg.norm(points_m[:, None] - points_m, axis=2).round(1)
    order = [0]
    while len(order) < len(points_m):
        apart_m[:, order[-1]] = np.inf
        order.append(int(apart_m[order[-1]].argmin()))
    return order
