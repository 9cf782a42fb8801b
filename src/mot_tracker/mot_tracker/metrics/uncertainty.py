"""Scores of what a tracker says about its own errors: covariances and existence probabilities."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree
from scipy.special import chdtri

from mot_tracker.arrays import Floats, as_rows, one_each
from mot_tracker.metrics.matching import DENSE_PAIRS, best_pairs, clusters

_SUREST = 1.0 - 1e-6  # a false track that claims certainty would cost infinity
_CANDIDATES = 8  # in a crowd, the nearest objects that a track may stand for
_NEGLIGIBLE_NATS = 16.0  # a pair this much less likely than its two members alone is left out of the sum
_MAX_SUMMED = 10  # objects or tracks in a cluster, whichever are fewer


def nees(error: ArrayLike, covariance: ArrayLike) -> Floats:
    """Normalised estimation error squared, eᵀ P⁻¹ e, for errors (n, d) and covariances (n, d, d)."""
    e = np.asarray(error, np.float64)
    return np.sum(e * np.linalg.solve(np.asarray(covariance, np.float64), e[..., None])[..., 0], axis=-1)


def nees_band(count: ArrayLike, dimensions: int = 2, confidence: float = 0.95) -> tuple[Floats, Floats]:
    """Where the mean NEES of `count` independent errors lies, with this chance, if covariances are honest."""
    n, tail = np.asarray(count, np.float64), (1.0 - confidence) / 2.0
    return chdtri(n * dimensions, 1.0 - tail) / n, chdtri(n * dimensions, tail) / n


def kullback_leibler(
    truth: ArrayLike, tracks: ArrayLike, covariance: ArrayLike, existence: ArrayLike, area: float
) -> float:
    """Mahler's multi-object discrimination K(g; f) = ∫ g log(g / f) δX, in nats; lower is better.

    g knows each true position (n, 2) to a unit cell, so K = -log f(truth). f is the tracker's belief:
    a Bernoulli Gaussian for each track (m, 2), and a Poisson part of one object spread over `area`,
    without which a miss would cost infinity. f sums over all assignments of objects to tracks. In a cluster
    of over ten of each only the likeliest is taken, which gives an upper bound.
    """
    a, b = as_rows("truth", truth, 2), as_rows("tracks", tracks, 2)
    P, r = one_each("covariance", covariance, len(b), 2, 2), one_each("existence", existence, len(b))
    xx, xy, yy = P[:, 0, 0], P[:, 0, 1], P[:, 1, 1]
    determinant = xx * yy - xy * xy
    if not (((xx > 0) & (determinant > 0) & (r >= 0) & (r <= 1)).all() and 0 < area < math.inf):
        raise ValueError("Give positive definite covariances, existences from 0 to 1 and a positive area.")
    r = r.clip(1e-300, _SUREST)
    unmatched = 1.0 + len(a) * math.log(area) - np.log1p(-r).sum()
    at_mean = np.log(2 * np.pi * np.sqrt(determinant) * (1 - r) / area) - np.log(r)

    def pair_cost(error: Floats, j: np.ndarray | slice) -> Floats:
        x, y = error[..., 0], error[..., 1]
        return at_mean[j] + (yy[j] * x * x - 2 * xy[j] * x * y + xx[j] * y * y) / (2 * determinant[j])

    if len(a) * len(b) <= DENSE_PAIRS:
        i, j = (pair_cost(a[:, None] - b, slice(None)) < _NEGLIGIBLE_NATS).nonzero()
    else:
        k = min(_CANDIDATES, len(a))
        i, j = KDTree(a).query(b, k)[1].ravel(), np.arange(len(b)).repeat(k)
        i, j = np.array([i, j])[:, pair_cost(a[i] - b[j], j) < _NEGLIGIBLE_NATS]
    cost = pair_cost(a[i] - b[j], j)
    alone, contested = clusters(i, j, cost, unlisted=math.inf)
    gain = np.logaddexp(0.0, -cost[alone]).sum() + sum(_log_sum(table) for *_, table in contested)
    return float(unmatched - gain)


def _log_sum(cost: Floats) -> float:
    """log Σ exp(-total cost) over every one-to-one set of pairs, the empty one included."""
    if cost.shape[1] > cost.shape[0]:
        cost = cost.T
    if cost.shape[1] > _MAX_SUMMED:
        return -float(cost[best_pairs(cost)].sum())
    # By which columns are taken, as the bits of an index; a row takes one more column, or none.
    taken, bits = np.arange(2 ** cost.shape[1])[:, None], 2 ** np.arange(cost.shape[1])
    before, impossible = taken ^ bits, np.where(taken & bits, 0.0, -np.inf)
    total = np.where(taken[:, 0] == 0, 0.0, -np.inf)
    for row in cost:
        total = np.logaddexp(total, np.logaddexp.reduce(total[before] + impossible - row, axis=1))
    return float(np.logaddexp.reduce(total))
