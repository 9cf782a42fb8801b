"""Objects that give several detections a scan.

Such an object is an ellipse that scatters a Poisson number of detections: the random-matrix model. A scan is
divided into groups, first among the tracks and then by nearness. Each group becomes one detection at its
centre, weighed by how much likelier its size and shape are for an object than for as many false alarms.
So any method can track them.
"""

import math
from typing import NamedTuple

import numpy as np

from mot_tracker import gaussian as gauss
from mot_tracker.arrays import Floats, Ints
from mot_tracker.gaussian import Block, Vector, add, scale, shift
from mot_tracker.grid import build_grid, find_in_box
from mot_tracker.tracks import Tracks
from uav_core.kernels import inlined, kernel

_PRIOR_DETECTIONS = 6.0  # the weight of the stated extent in each object's own
_REMEMBERED_DETECTIONS = 100.0  # so that the ellipse can turn and change
_GROUP_SIGMAS = 3.0
_GATE = 16.0
_MAX_CLAIMS = 32  # tracks that may look at one detection, which bounds the work in a burst


class Groups(NamedTuple):
    centre: Floats  # (g, 2)
    covariance: Floats  # of the centre
    clutter_density: Floats  # which makes the centre as doubtful as the whole group is
    size: Floats
    scatter: Floats  # (g, 2, 2): the sum of squares about the centre


class Extents:
    """The spread of each track's detections, as one sensor sees it: its extent plus the sensor's noise."""

    def __init__(self, sigma_m: float, mean_count: float) -> None:
        self._prior, self._mean_count = sigma_m**2 * np.eye(2), mean_count
        self._ids, self._sums, self._weight = np.empty(0, np.int64), np.empty((0, 2, 2)), np.empty(0)

    def of(self, ids: Ints) -> Floats:
        """Covariances (n, 2, 2)."""
        sums, weight = self._known(ids)
        return (sums + _PRIOR_DETECTIONS * self._prior) / (weight + _PRIOR_DETECTIONS)[:, None, None]

    def group(self, points: Floats, tracks: Tracks | None, ahead_s: float, clutter_density: float) -> Groups:
        """Divide a scan that was taken `ahead_s` after the tracks' time."""
        centre = np.empty((0, 2))
        doubt = np.empty((0, 2, 2))
        ids = np.empty(0, np.int64)
        expected = np.empty(0)
        if tracks is not None:
            likely, F = tracks.select(tracks.existence > 0.5), np.hstack([np.eye(2), ahead_s * np.eye(2)])
            centre, doubt = likely.mean @ F.T, F @ likely.covariance @ F.T
            ids, expected = likely.id, likely.existence * self._mean_count
        spread, density, sigma_m = self.of(ids), max(clutter_density, 1e-30), math.sqrt(self._prior[0, 0])
        group = _divide(points, centre, doubt, spread, expected, density, sigma_m)
        used, group = np.unique(group, return_inverse=True)
        spread = np.concatenate([spread, self._prior[None]])[np.minimum(used, len(ids))]
        return _summarise(points, group, spread, density, self._mean_count)

    def learn(self, groups: Groups, tracks: Tracks) -> None:
        """From the tracks after the scan of these groups."""
        (sums, weight), seen = self._known(tracks.id), tracks.detection >= 0
        sums[seen] += groups.scatter[tracks.detection[seen]]
        weight[seen] += groups.size[tracks.detection[seen]] - 1
        kept = _REMEMBERED_DETECTIONS / np.maximum(weight, _REMEMBERED_DETECTIONS)
        self._ids, self._sums, self._weight = tracks.id, sums * kept[:, None, None], weight * kept

    def _known(self, ids: Ints) -> tuple[Floats, Floats]:
        sums, weight = np.zeros((len(ids), 2, 2)), np.zeros(len(ids))
        _, asked, held = np.intersect1d(ids, self._ids, assume_unique=True, return_indices=True)
        sums[asked], weight[asked] = self._sums[held], self._weight[held]
        return sums, weight


@inlined
def _point(points: Floats, j: int) -> Vector:
    return points[j, 0], points[j, 1]


@inlined
def _block(matrices: Floats, i: int) -> Block:
    return gauss.block_at(matrices, i, 0, 0)


@kernel
def _divide(
    points: Floats,
    centre: Floats,
    doubt: Floats,
    spread: Floats,
    expected: Floats,
    clutter_density: float,
    sigma_m: float,
) -> Ints:
    """Each point's group: its track's index, or a number beyond those. `doubt` is a centre's covariance."""
    n, m = len(centre), len(points)
    grid, found = build_grid(points, _GROUP_SIGMAS * sigma_m), np.empty(m + 1, np.int64)
    group, place, still_doubtful = np.full(m, -1), centre.copy(), np.ones(n)
    for _ in range(3):  # share the points out, move the tracks to their shares, and again
        best, budget = np.full(m, clutter_density), _MAX_CLAIMS * (m + n)
        group[:] = -1
        for i in range(n):
            S, (x, y) = add(_block(spread, i), scale(still_doubtful[i], _block(doubt, i))), _point(place, i)
            dx, dy = math.sqrt(_GATE * S[0]), math.sqrt(_GATE * S[3])
            inside = find_in_box(grid, points, (x - dx, x + dx, y - dy, y + dy), found) if budget > 0 else 0
            budget -= inside
            for j in found[:inside]:
                offset = shift(_point(points, j), -1.0, (x, y))
                fit = expected[i] * gauss.density(offset, S)
                if fit > best[j] and gauss.mahalanobis2(offset, S) < _GATE:
                    best[j], group[j] = fit, i
        count, total = np.zeros(n), np.zeros((n, 2))
        for j, i in enumerate(group):
            if i >= 0:
                count[i] += 1
                total[i] += points[j]
        for i in range(n):
            if count[i] == 0:
                continue
            P, offset = _block(doubt, i), shift(_point(centre, i), -1.0 / count[i], _point(total, i))
            gain = gauss.product(P, gauss.inverse(add(P, scale(1.0 / count[i], _block(spread, i)))))
            place[i, 0], place[i, 1] = shift(_point(centre, i), -1.0, gauss.apply(gain, offset))
            still_doubtful[i] = 1.0 - (gain[0] + gain[3]) / 2.0
    reach = _GROUP_SIGMAS * sigma_m
    for seed in range(m):
        if group[seed] >= 0:
            continue
        (x, y), members = _point(points, seed), 0
        for _ in range(3):  # drift to the middle of the free points nearby
            members, sum_x, sum_y = 0, 0.0, 0.0
            for slot in range(find_in_box(grid, points, (x - reach, x + reach, y - reach, y + reach), found)):
                j = found[slot]
                if group[j] < 0 and math.hypot(points[j, 0] - x, points[j, 1] - y) < reach:
                    found[members], members = j, members + 1
                    sum_x, sum_y = sum_x + points[j, 0], sum_y + points[j, 1]
            x, y = sum_x / members, sum_y / members
        group[seed] = n + seed
        group[found[:members]] = n + seed
    return group


@kernel
def _summarise(
    points: Floats, group: Ints, spread: Floats, clutter_density: float, mean_count: float
) -> Groups:
    g = len(spread)
    count, centre, scatter, density = np.zeros(g), np.zeros((g, 2)), np.zeros((g, 2, 2)), np.empty(g)
    for j, i in enumerate(group):
        count[i] += 1
        for axis in range(2):
            centre[i, axis] += (points[j, axis] - centre[i, axis]) / count[i]
    misfit = np.zeros(g)
    for j, i in enumerate(group):
        offset = shift(_point(points, j), -1.0, _point(centre, i))
        misfit[i] += gauss.mahalanobis2(offset, _block(spread, i))
        for entry, value in enumerate(gauss.outer(offset, offset)):
            scatter[i, entry // 2, entry % 2] += value
    for i, size in enumerate(count):
        peak = gauss.density((0.0, 0.0), _block(spread, i))
        as_object = size * math.log(mean_count) - mean_count + (size - 1) * math.log(peak) - misfit[i] / 2.0
        as_clutter = size * math.log(clutter_density) + math.log(size)
        density[i] = math.exp(min(max(as_clutter - as_object, -200.0), 200.0))
    return Groups(centre, spread / count.reshape(-1, 1, 1), density, count, scatter)
