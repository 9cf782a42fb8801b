"""One picture from several senders' tracks: association by likelihood ratio, then covariance intersection."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mot_tracker import gaussian as gauss
from mot_tracker.arrays import Floats, Ints, as_rows, one_each
from mot_tracker.gating import GATE
from mot_tracker.gaussian import Gaussian, add, apply, diagonal, inverse, product, scale, shift, transpose
from mot_tracker.grid import build_grid, find_in_box
from uav_core.kernels import inlined, kernel

_JITTER = 1e-9  # variance added before inverting, since a standing object's velocity may have none
_VELOCITY_SLACK_M2PS2 = 0.25  # senders saw the object at different times


@dataclass(frozen=True, slots=True, eq=False)
class Fused:
    """One row per object, oldest first. `group` (n,) is the row that each input went to."""

    id: Ints
    existence: Floats
    mean: Floats
    covariance: Floats
    group: Ints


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

    Two tracks may be one object if N(Δposition; 0, P_a + P_b + 2 bias² I) exceeds
    `object_density`, per m². Pairs join best first, and agreement in velocity ranks them too.
    A group has its oldest member's id and its largest existence. Its covariance is
    P⁻¹ = Σ w P_i⁻¹ with Σ w = 1 (Julier & Uhlmann, ACC 1997), and does not include the bias.
    The weights go as 1 / det of the position covariance: a tight track dominates, equals are
    averaged, and the result does not jump between senders as the optimal weights would.
    """
    x = as_rows("mean", mean, 4)
    n = len(x)
    P, r = one_each("covariance", covariance, n, 4, 4), one_each("existence", existence, n)
    sources, ids = np.array(source, np.int64), np.array(id, np.int64)
    if sources.shape != (n,) or ids.shape != (n,):
        raise ValueError(f"source and id must have shape ({n},), like the rows of mean.")
    if not (0 <= bias_sigma_m < math.inf and object_density > 0):
        raise ValueError("bias_sigma_m must be finite and not negative, and object_density positive.")
    if not (np.isfinite(x).all() and np.isfinite(P).all()):
        raise ValueError("mean and covariance must be finite.")
    by_age = np.lexsort((sources, ids, one_each("born_s", born_s, n)))
    bias_variance, log_density = 2.0 * bias_sigma_m**2 + _JITTER, math.log(object_density)
    a, b, cost = _candidate_pairs(sources, x, P, bias_variance, log_density)
    best_first = cost.argsort(kind="stable")
    group, oldest = _join(a[best_first], b[best_first], by_age, sources, x, P, bias_variance, log_density)
    return Fused(ids[oldest], *_intersect(group, oldest, r, x, P), group)


@inlined
def _log_density(a: Gaussian, b: Gaussian, bias_variance: float) -> float:
    S = add(add(a.pp, b.pp), diagonal(bias_variance))
    distance2 = gauss.mahalanobis2(shift(a.position, -1.0, b.position), S)
    return -0.5 * (distance2 + math.log(gauss.determinant(S))) - math.log(2.0 * math.pi)


@kernel
def _candidate_pairs(
    source: Ints, mean: Floats, P: Floats, bias_variance: float, log_density: float
) -> tuple[Ints, Ints, Floats]:
    """Each pair is found from its wider track, whose own gate, doubled in variance, covers it."""
    n, sharpness = len(mean), _JITTER
    reach_m, found = np.empty(n), np.empty(n + 1, np.int64)
    for i in range(n):
        reach_m[i] = math.sqrt(GATE * (2.0 * max(P[i, 0, 0], P[i, 1, 1], 0.0) + bias_variance))
        sharpness += 1.0 / reach_m[i]
    grid = build_grid(mean, 2.0 * n / sharpness)
    first, second, costs = [], [], []
    for i in range(n):
        a, reach = gauss.from_moments(mean, P, i), reach_m[i]
        x, y = a.position
        for candidate in range(find_in_box(grid, mean, (x - reach, x + reach, y - reach, y + reach), found)):
            j = found[candidate]
            if source[j] == source[i] or (reach_m[j], j) > (reach, i):
                continue
            b = gauss.from_moments(mean, P, j)
            fit = _log_density(a, b, bias_variance)
            if fit > log_density:
                S = add(add(a.vv, b.vv), diagonal(_VELOCITY_SLACK_M2PS2))
                first.append(i)
                second.append(j)
                costs.append(0.5 * gauss.mahalanobis2(shift(a.velocity, -1.0, b.velocity), S) - fit)
    return np.array(first), np.array(second), np.array(costs)


@kernel
def _join(
    first: Ints,
    second: Ints,
    by_age: Ints,
    source: Ints,
    mean: Floats,
    P: Floats,
    bias_variance: float,
    log_density: float,
) -> tuple[Ints, Ints]:
    """Each track's group, and each group's oldest member.

    Groups join only if their members agree on average, so a wide track cannot chain two objects.
    """
    n = len(source)
    head, following = np.arange(n), np.full(n, -1)  # each group is a linked list
    for pair in range(len(first)):
        left, right = head[first[pair]], head[second[pair]]
        if left == right:
            continue
        evidence, i, tail = 0.0, left, left
        while i >= 0 and evidence > -math.inf:
            a, j = gauss.from_moments(mean, P, i), right
            while j >= 0:
                fit = _log_density(a, gauss.from_moments(mean, P, j), bias_variance)
                evidence += fit - log_density if source[i] != source[j] else -math.inf
                j = following[j]
            tail, i = i, following[i]
        if evidence > 0.0:
            following[tail] = j = right
            while j >= 0:
                head[j], j = left, following[j]
    row, group, oldest, count = np.full(n, -1), np.empty(n, np.int64), np.empty(n, np.int64), 0
    for i in by_age:
        if row[head[i]] < 0:
            row[head[i]], oldest[count] = count, i
            count += 1
        group[i] = row[head[i]]
    return group, oldest[:count]


@inlined
def _invert(g: Gaussian) -> Gaussian:
    """(x, P) to (P⁻¹ x, P⁻¹), which is its own inverse."""
    pp_inverse = inverse(g.pp)
    gain = product(pp_inverse, g.pv)
    vv = inverse(add(g.vv, scale(-1.0, product(transpose(g.pv), gain))))
    pv = scale(-1.0, product(gain, vv))
    pp = add(pp_inverse, scale(-1.0, product(pv, transpose(gain))))
    return Gaussian(
        shift(apply(pp, g.position), 1.0, apply(pv, g.velocity)),
        shift(apply(transpose(pv), g.position), 1.0, apply(vv, g.velocity)),
        pp,
        pv,
        vv,
    )


@kernel
def _intersect(
    group: Ints, oldest: Ints, existence: Floats, mean: Floats, P: Floats
) -> tuple[Floats, Floats, Floats]:
    count = len(oldest)
    largest, total, members = np.zeros(count), np.zeros(count), np.zeros(count, np.int64)
    information, term = np.zeros((count, gauss.WIDTH)), np.empty((1, gauss.WIDTH))
    for i, row in enumerate(group):
        g = gauss.from_moments(mean, P, i)
        pp, vv = add(g.pp, diagonal(_JITTER)), add(g.vv, diagonal(_JITTER))
        offset = shift(g.position, -1.0, (mean[oldest[row], 0], mean[oldest[row], 1]))
        gauss.store(term, 0, _invert(Gaussian(offset, g.velocity, pp, g.pv, vv)))
        w = 1.0 / gauss.determinant(pp)
        total[row] += w
        for column in range(gauss.WIDTH):
            information[row, column] += w / total[row] * (term[0, column] - information[row, column])
        largest[row], members[row] = max(largest[row], existence[i]), members[row] + 1
    fused_mean, fused_P = np.empty((count, 4)), np.empty((count, 4, 4))
    for row, i in enumerate(oldest):
        g = gauss.from_moments(mean, P, i)
        if members[row] > 1:
            f = _invert(gauss.load(information, row))
            g = Gaussian(shift(g.position, 1.0, f.position), f.velocity, f.pp, f.pv, f.vv)
        gauss.to_moments(fused_mean, fused_P, row, g)
    return largest, fused_mean, fused_P
