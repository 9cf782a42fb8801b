"""The whole of fusion at one time: check, group, remove the biases, intersect."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mot_tracker.arrays import Floats, Ints, Mask, as_rows, one_each
from mot_tracker.detections import MAX_COORDINATE_M
from mot_tracker.fusion.biases import solve_biases
from mot_tracker.fusion.grouping import associate, estimates
from mot_tracker.fusion.intersection import intersect
from mot_tracker.grid import build_grid, find_in_box
from uav_core.kernels import kernel

MAX_SOURCES = 2000  # ordering them takes time as their square
CROWD_M = 20.0  # half the side of the square in which a track's neighbours are counted
UNMATCHED_SHARE = 0.01  # of a crowd: that each of two senders lacks a track which the other holds
ROUNDED_ONE = 1.0 + 1e-6


@dataclass(frozen=True, slots=True, eq=False)
class Fused:
    """One row per object, oldest first.

    `group` (n,) is the row that each input went to, and `bias` (n, 2) what was taken from its position.
    """

    id: Ints
    existence: Floats
    mean: Floats
    covariance: Floats
    group: Ints
    bias: Floats


def fuse(
    source: ArrayLike,
    id: ArrayLike,
    born_s: ArrayLike,
    existence: ArrayLike,
    mean: ArrayLike,
    covariance: ArrayLike,
    bias_sigma_m: float,
    object_density: float,
) -> Fused:
    """Fuse n tracks, all predicted to one time; a group holds at most one from each source.

    All of a source's positions are off by one bias, of `bias_sigma_m` on each axis, which `covariance` leaves
    out. Tracks are one object if that is likelier than another object being there, at `object_density` per m²
    or more in a crowd. A group has its oldest member's id, its largest existence, and the covariance
    intersection of its members. That too leaves out the bias: add bias_sigma_m² for the error on the map.
    """
    x = as_rows("mean", mean, 4)
    n = len(x)
    P, r = one_each("covariance", covariance, n, 4, 4), one_each("existence", existence, n)
    sources, ids, born = np.array(source, np.int64), np.array(id, np.int64), one_each("born_s", born_s, n)
    if sources.shape != (n,) or ids.shape != (n,):
        raise ValueError(f"source and id must have shape ({n},), like the rows of mean.")
    if not (0 <= bias_sigma_m < math.inf and 0 < object_density < math.inf):
        raise ValueError("bias_sigma_m must be finite and not negative, and object_density positive.")
    if (row := first_unusable(r, x, P)) >= 0:
        raise ValueError(f"Track {row} needs {USABLE}.")
    names, sender = np.unique(sources, return_inverse=True)
    if len(names) > MAX_SOURCES:
        raise ValueError(f"There are {len(names)} sources; the limit is {MAX_SOURCES}.")
    order = np.lexsort((ids, sender))
    group, bias = np.empty(n, np.int64), np.empty((n, 2))
    group[order], bias[order], _ = match(
        sender[order], r[order], x[order], P[order], P[order], np.ones(n), bias_sigma_m, object_density
    )
    group, oldest = number_groups(group, np.lexsort((sender, ids, born)))
    x[:, :2] -= bias
    return Fused(ids[oldest], *intersect(group, oldest, r, x, P), group, bias)


def match(
    sender: Ints,
    existence: Floats,
    mean: Floats,
    covariance: Floats,
    fallback_covariance: Floats,
    bias_share: Floats,
    bias_sigma_m: float,
    object_density: float,
) -> tuple[Ints, Floats, Mask]:
    """Each track's group, its bias, and whether it was left alone at first and tried its fallback.

    Tracks must be usable, and in order of `sender`, which counts from 0. Each holds `bias_share` of its
    sender's present bias.
    """
    first, density = _crowding(sender, existence, mean, float(object_density))
    tracks, fallbacks = (estimates(mean, P, density, bias_share) for P in (covariance, fallback_covariance))
    variance = float(bias_sigma_m) ** 2
    group, fell_back = associate(first, tracks, fallbacks, variance)
    return group, solve_biases(sender, group, tracks, variance), fell_back


USABLE = "a finite mean, an existence from 0 to 1 and a finite, positive definite covariance"


@kernel
def first_unusable(existence: Floats, mean: Floats, P: Floats) -> int:
    """The first row that is not `USABLE`, or -1. Velocity alone may be known exactly."""
    root = np.zeros((4, 4))
    for i in range(len(mean)):
        good = 0.0 <= existence[i] <= ROUNDED_ONE
        for a in range(4):  # Cholesky
            good &= abs(mean[i, a]) < MAX_COORDINATE_M
            for b in range(a + 1):
                left = P[i, a, b] + (1e-9 if a == b and a >= 2 else 0.0)
                good &= abs(left) < MAX_COORDINATE_M**2
                good &= abs(P[i, a, b] - P[i, b, a]) <= 1e-6 * (P[i, a, a] + P[i, b, b])
                for k in range(b):
                    left -= root[a, k] * root[b, k]
                if a == b:
                    good &= left > 1e-13 * P[i, a, a] + 1e-12
                root[a, b] = math.sqrt(abs(left)) if a == b else left / root[b, b]
        if not good:
            return i
    return -1


@kernel
def number_groups(group: Ints, by_age: Ints) -> tuple[Ints, Ints]:
    """The groups renumbered from 0, oldest first, and each one's oldest member."""
    n, count = len(group), 0
    row, renumbered, oldest = np.full(n, -1), np.empty(n, np.int64), np.empty(n, np.int64)
    for i in by_age:
        if row[group[i]] < 0:
            row[group[i]], oldest[count] = count, i
            count += 1
        renumbered[i] = row[group[i]]
    return renumbered, oldest[:count]


@kernel
def _crowding(sender: Ints, existence: Floats, mean: Floats, object_density: float) -> tuple[Ints, Floats]:
    """Where each sender's rows begin, and the density of other objects that each track competes with.

    A doubtful track is given a greater one, so that it does not take a sure track's partner.
    """
    n, senders = len(sender), 0
    first, density, found = np.zeros(n + 1, np.int64), np.empty(n), np.empty(n + 1, np.int64)
    for stop in range(1, n + 1):
        if stop < n and sender[stop] == sender[stop - 1]:
            continue
        start, senders = first[senders], senders + 1
        first[senders], own = stop, mean[start:stop]
        grid = build_grid(own, 2.0 * CROWD_M)
        for i in range(start, stop):
            x, y, crowd = mean[i, 0], mean[i, 1], -existence[i]
            for k in range(
                find_in_box(grid, own, (x - CROWD_M, x + CROWD_M, y - CROWD_M, y + CROWD_M), found)
            ):
                crowd += existence[start + found[k]]
            others = max(object_density, UNMATCHED_SHARE * crowd / (2.0 * CROWD_M) ** 2)
            density[i] = others / max(existence[i], 0.01)
    return first[: senders + 1], density
