"""When a formation of multirotors is where, so that no member is asked for more than it has."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter1d, minimum_filter1d

from formation_control.conditions import ACCELERATION_SHARE, SPEED_SHARE
from uav_core.columns import Array
from uav_core.equipment import Airframe

TICK_S = 0.05
SMOOTHING_S = 0.6
REFINEMENT = 5


def timetable(
    along_m: Array, slots_m: Array, speed_mps: float, holds: Sequence[tuple[float, float]], airframe: Airframe
) -> tuple[Array, Array]:
    """Times, and the centre's distance at each, from rest to rest.

    `slots_m` (n, members) are at the even distances `along_m` (n,). Holds are distances, with their seconds.
    """
    step_m, most_mps2 = along_m[1] - along_m[0], ACCELERATION_SHARE * airframe.acceleration_mps2
    moves_m = np.diff(slots_m, axis=0)
    stretch = np.pad(np.abs(moves_m).max(axis=1), (0, 1), "edge").clip(step_m) / step_m
    bending = np.pad(np.abs(np.diff(moves_m, axis=0)).max(axis=1), 1, "edge") / step_m**2
    top_mps = max(SPEED_SHARE * airframe.cruise_speed_mps, speed_mps)
    limits = np.minimum(np.minimum(speed_mps, top_mps / stretch) ** 2, most_mps2 / (bending + 1e-9))
    fine_m = np.linspace(along_m[0], along_m[-1], REFINEMENT * len(along_m))
    squares = np.interp(fine_m, along_m, minimum_filter1d(limits, 3))
    rests_s = np.zeros(len(fine_m))
    for at_m, hold_s in [(fine_m[0], 3 * SMOOTHING_S), *holds, (fine_m[-1], 3 * SMOOTHING_S)]:
        rests_s[min(np.searchsorted(fine_m, at_m), len(fine_m) - 1)] += hold_s
    squares[rests_s > 0] = 0.0
    # Speeding up and braking: v² changes by no more than this does.
    allowed = np.cumsum(2 * most_mps2 * (fine_m[1] - fine_m[0]) / np.interp(fine_m, along_m, stretch))
    squares = np.minimum.accumulate(squares - allowed) + allowed
    squares = np.minimum.accumulate((squares + allowed)[::-1])[::-1] - allowed
    speeds_mps = np.sqrt(squares.clip(0))
    runs_s = np.append(0.0, 2 * np.diff(fine_m) / np.maximum(speeds_mps[1:] + speeds_mps[:-1], 0.1))
    knots_s = np.cumsum(np.column_stack([runs_s, rests_s]).ravel())
    times_s = np.arange(0.0, knots_s[-1] + TICK_S, TICK_S)
    reached_m = np.interp(times_s, knots_s, fine_m.repeat(2))
    return times_s, gaussian_filter1d(reached_m, SMOOTHING_S / TICK_S, mode="nearest")
