"""A probabilistic quadtree map, from the means and covariances of obstacles' estimates.

After Caveney, Kang & Hedrick's map for rotorcraft. A square is split only while it may be partly occupied, so
open ground costs nothing.
"""

import math
from typing import Any

import numpy as np
import shapely

from uav_core.columns import Array
from uav_core.kernels import kernel
from uav_core.messages import Obstacles

OCCUPIED = 0.05  # a place this likely to be inside an obstacle is not flown through
FINEST_M = 2.0
MAPPED_PRESENCE = 0.9
STILL_MPS = 1.0  # faster obstacles are not mapped: the safety filter dodges them
MAPPED_SIGMA_M = 3.0
GONE_SWEEPS = 25
X, Y, RADIUS, SIGMA, PRESENCE, MISSES = range(6)


class ObstacleMap:
    """Remembers obstacles that are out of reach, and forgets those that are looked for and not found."""

    def __init__(self) -> None:
        self._discs = np.empty((0, 6))
        _leaves(self._discs, FINEST_M)  # compiles the kernel, before take-off

    def update(self, seen: Obstacles) -> bool:
        """Whether the map has changed."""
        discs, places_m = self._discs, seen.mean[:, :2]
        sigma_m = np.sqrt(np.maximum(seen.covariance[:, 0, 0], seen.covariance[:, 1, 1]))
        apart_m = np.linalg.norm(discs[:, None, :2] - places_m, axis=2)
        same = apart_m < FINEST_M + 2 * (discs[:, SIGMA, None] + sigma_m.clip(max=1.0))
        looked_at = np.linalg.norm(discs[:, :2] - seen.sensor_m, axis=1) < seen.reach_m
        discs[:, MISSES] = (discs[:, MISSES] + looked_at) * ~same.any(axis=1)
        still = (
            np.hypot(*seen.mean[:, 2:].T) + np.sqrt(seen.covariance[:, 2, 2] + seen.covariance[:, 3, 3]) / 2
        )
        new = (
            (seen.presence > MAPPED_PRESENCE)
            & (still < STILL_MPS)
            & (sigma_m < MAPPED_SIGMA_M)
            & ~same.any(axis=0)
        )
        kept = discs[:, MISSES] < GONE_SWEEPS
        if kept.all() and not new.any():
            return False
        rows = np.column_stack([places_m, seen.radius_m, sigma_m, seen.presence, 0 * sigma_m])
        self._discs = np.vstack([discs[kept], rows[new]])
        return True

    def leaves(self) -> Array:
        """Rows of east, north, half the side, and the most that any place in the square is occupied."""
        if not len(self._discs):
            return np.empty((0, 4))
        reach_m = (
            np.abs(self._discs[:, :2]).max(axis=1) + self._discs[:, RADIUS] + 4 * self._discs[:, SIGMA]
        ).max()
        return np.array(_leaves(self._discs, FINEST_M * 2.0 ** math.ceil(math.log2(reach_m))))

    def blocked(self) -> list[Any]:
        """A convex outline of the occupied squares about each obstacle."""
        leaves = self.leaves()
        if not len(leaves := leaves[leaves[:, 3] >= OCCUPIED]):
            return []
        outside_m = np.linalg.norm(leaves[:, None, :2] - self._discs[:, :2], axis=2) - self._discs[:, RADIUS]
        patch = np.unique(outside_m.argmin(axis=1), return_inverse=True)[1]
        leaves = leaves[patch.argsort()]
        corners_m = leaves[:, None, :2] + leaves[:, 2, None, None] * np.array(
            [[-1, -1], [1, -1], [1, 1], [-1, 1]]
        )
        return list(
            shapely.convex_hull(
                shapely.linestrings(corners_m.reshape(-1, 2), indices=np.sort(patch).repeat(4))
            )
        )


@kernel
def _occupancy(discs: Array, x: float, y: float, slack_m: float) -> float:
    """At a place that is `slack_m` nearer to every obstacle than (x, y) is."""
    free = 1.0
    for i in range(len(discs)):
        outside_m = math.sqrt((x - discs[i, X]) ** 2 + (y - discs[i, Y]) ** 2) - slack_m - discs[i, RADIUS]
        if outside_m < 6.0 * discs[i, SIGMA]:
            free *= (
                1.0
                - discs[i, PRESENCE] * math.erfc(outside_m / (math.sqrt(2.0) * discs[i, SIGMA] + 1e-9)) / 2.0
            )
    return 1.0 - free


@kernel
def _leaves(discs: Array, root_half_m: float) -> list[tuple[float, float, float, float]]:
    waiting, leaves = [(0.0, 0.0, root_half_m)], []
    while waiting:
        x, y, half = waiting.pop()
        most, least = _occupancy(discs, x, y, 1.42 * half), _occupancy(discs, x, y, -1.42 * half)
        if least < OCCUPIED <= most and 2 * half > FINEST_M:
            waiting += [(x + i * half / 2, y + j * half / 2, half / 2) for i in (-1, 1) for j in (-1, 1)]
        else:
            leaves.append((x, y, half, most))
    return leaves
