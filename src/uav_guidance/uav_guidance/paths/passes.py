"""Groups of close targets, each seen from one straight pass of the camera.

The idea of a feasible group is from Caveney & Hedrick, "Path planning for targets in close proximity with a
bounded turn-rate aircraft", AIAA GNC 2005. Here groups merge, nearest first, while they fit in the swath.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from uav_core.columns import Array

BEARINGS_RAD = np.arange(64) * math.pi / 64
NEIGHBOURS = 8


@dataclass(frozen=True, slots=True, eq=False)
class Groups:
    points_m: Array  # (n, 2)
    labels: Array  # (n,): each point's group, from 0 with none empty
    reach_m: float  # how far to each side the camera sees

    def __len__(self) -> int:
        return int(self.labels.max()) + 1

    @property
    def centres_m(self) -> Array:
        totals_m = [np.bincount(self.labels, axis) for axis in self.points_m.T]
        return np.column_stack(totals_m) / np.bincount(self.labels)[:, None]

    def in_order(self, order: Array) -> "Groups":
        return Groups(self.points_m, np.argsort(order)[self.labels], self.reach_m)

    def fits(self, headings_rad: Array) -> Array:
        """Whether a pass on each of headings (groups, k) can see the whole group."""
        right_m, left_m = self._extent_m(headings_rad + math.pi / 2)
        return left_m - right_m <= 2 * self.reach_m + 1e-9

    def passes(self, headings_rad: Array, sides: Array | float = 0.0) -> tuple[Array, Array]:
        """The poses (groups, k, 3) abeam of the first and last target, for headings (groups, k) that fit.

        `sides` move a pass from as far right as still sees the group (-1) to as far left (1).
        """
        right_m, left_m = self._extent_m(headings_rad + math.pi / 2)
        across_m = (left_m + right_m) / 2 + sides * (self.reach_m - (left_m - right_m) / 2)
        cos, sin, (x, y) = np.cos(headings_rad), np.sin(headings_rad), self.centres_m.T[..., None]
        enter, leave = (
            np.stack(
                [x + along_m * cos - across_m * sin, y + along_m * sin + across_m * cos, headings_rad], 2
            )
            for along_m in self._extent_m(headings_rad)
        )
        return enter, leave

    def bearings_rad(self, count: int) -> Array:
        """(groups, count) of BEARINGS_RAD, spread evenly over those that fit."""
        fits = self.fits(np.tile(BEARINGS_RAD, (len(self), 1)))
        ranks = np.arange(count) * fits.sum(axis=1)[:, None] // count
        return BEARINGS_RAD[np.take_along_axis(np.argsort(~fits, axis=1, kind="stable"), ranks, axis=1)]

    def _extent_m(self, directions_rad: Array) -> tuple[Array, Array]:
        """The least and the most that a group's targets lie from its centre, along each direction."""
        order = np.argsort(self.labels, kind="stable")
        labels = self.labels[order]
        east_m, north_m = (self.points_m[order] - self.centres_m[labels]).T[..., None]
        along_m = east_m * np.cos(directions_rad)[labels] + north_m * np.sin(directions_rad)[labels]
        firsts = np.searchsorted(labels, np.arange(len(self)))
        return np.minimum.reduceat(along_m, firsts), np.maximum.reduceat(along_m, firsts)


def group_targets(points_m: Array, reach_m: float, longest_m: float) -> Groups:
    """Groups of points (n, 2) that fit a swath of twice `reach_m`, and are at most `longest_m` across."""
    places_m, place_of = np.unique(points_m, axis=0, return_inverse=True)
    group_of = np.arange(len(places_m))
    if min(reach_m, longest_m) > 0 and len(places_m) > 1:
        low_m = (places_m - places_m[0]) @ np.array([np.cos(BEARINGS_RAD), np.sin(BEARINGS_RAD)])
        high_m, leaders = low_m.copy(), np.arange(len(places_m))
        # Each round links the groups of the last, so that tight clusters of any size find each other.
        while len(leaders) > 1:
            centres_m = Groups(places_m, np.searchsorted(leaders, group_of), reach_m).centres_m
            for a, b in leaders[_near_pairs(centres_m, longest_m)]:
                a, b = group_of[a], group_of[b]
                low, high = np.minimum(low_m[a], low_m[b]), np.maximum(high_m[a], high_m[b])
                if a != b and (high - low).min() <= 2 * reach_m - 1e-6 and (high - low).max() <= longest_m:
                    low_m[a], high_m[a] = low, high
                    group_of[group_of == b] = a
            before, leaders = len(leaders), np.unique(group_of)
            if len(leaders) == before:
                break
    return Groups(points_m, np.unique(group_of, return_inverse=True)[1][place_of.ravel()], reach_m)


def _near_pairs(points_m: Array, within_m: float) -> Array:
    """Pairs (m, 2) of neighbours, nearest first."""
    apart_m, others = KDTree(points_m).query(points_m, NEIGHBOURS + 1, distance_upper_bound=within_m)
    rows, columns = np.nonzero(np.isfinite(apart_m) & (others != np.arange(len(points_m))[:, None]))
    order = np.argsort(apart_m[rows, columns].round(6), kind="stable")
    return np.column_stack([rows, others[rows, columns]])[order]
