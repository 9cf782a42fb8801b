"""Hints from the environment model, as a further step of the motion model.

A turn rotates the velocity. A road also damps the velocity across it, as a driver does. Neither shrinks an
error of position, so a hint that comes again and again adds no confidence that the detections did not give.
"""

import numpy as np

from mot_tracker.arrays import Floats, Ints
from uav_core.identity import COUNTER_MASK
from uav_core.messages import MotionHints

LIFE_S = 2.0
LANE_KEEPING_S = 0.3  # the time in which velocity across a road dies away


def steered(
    hints: MotionHints, time_s: float, ids: Ints, mean: Floats, covariance: Floats, dt_s: float
) -> tuple[Floats, Floats]:
    """A `Scan`'s `steering`, once the first two are bound."""
    component, hint = (ids[:, None] == hints.track & COUNTER_MASK).nonzero()
    turn_rad = hints.turn_rate_radps[hint] * dt_s
    road_rad = hints.road_rad[hint] + hints.turn_rate_radps[hint] * (time_s - hints.stamp_ns * 1e-9)
    across = np.nan_to_num(np.column_stack([-np.sin(road_rad), np.cos(road_rad)]))
    damped = np.eye(2) + np.expm1(-dt_s / LANE_KEEPING_S) * across[:, :, None] * across[:, None]
    F = np.tile(np.eye(4), (len(hint), 1, 1))
    F[:, 2:, 2:] = damped @ np.array(
        [[np.cos(turn_rad), -np.sin(turn_rad)], [np.sin(turn_rad), np.cos(turn_rad)]]
    ).transpose(2, 0, 1)
    F[:, :2, 2:] = (F[:, 2:, 2:] - np.eye(2)) * dt_s / 2  # the change came about halfway through the step
    mean[component] = np.einsum("nij,nj->ni", F, mean[component])
    covariance[component] = F @ covariance[component] @ F.transpose(0, 2, 1)
    return mean, covariance
