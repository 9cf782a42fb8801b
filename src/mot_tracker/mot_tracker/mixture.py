"""Tracks as Gaussian mixtures, in flat arrays.

Track i owns rows start[i]..start[i+1]-1, and their weights sum to its existence probability.
The rows come in banks of k, one per motion mode. Each bank is one hypothesis about which detection
was the track's latest. Keeping hypotheses apart, where a PDA filter would merge them, is what lets
a track recover from a false alarm.
"""

import math

import numpy as np

from mot_tracker import gaussian as gauss
from mot_tracker.arrays import Floats, Ints, Mask
from uav_core.kernels import inlined, kernel

Mixtures = tuple[Ints, Floats, Floats]  # start (n + 1,), weight (c,) and rows (c, gaussian.WIDTH)


@kernel
def weigh_misses(tracks: Mixtures, detection_probability: Floats) -> tuple[Floats, Floats]:
    """Each Gaussian's weight if undetected, and each track's chance of making no detection."""
    start, weight, _ = tracks
    undetected, unseen = np.empty_like(weight), np.ones(len(start) - 1)
    for i in range(len(unseen)):
        for c in range(start[i], start[i + 1]):
            undetected[c] = weight[c] * (1.0 - detection_probability[c])
            unseen[i] -= weight[c] * detection_probability[c]
    return undetected, unseen


@kernel
def positions(rows: Floats) -> tuple[Floats, Floats]:
    mean, covariance = np.empty((len(rows), 2)), np.empty((len(rows), 2, 2))
    for c in range(len(rows)):
        g = gauss.load(rows, c)
        mean[c, 0], mean[c, 1] = g.position
        covariance[c, 0, 0], covariance[c, 0, 1], covariance[c, 1, 0], covariance[c, 1, 1] = g.pp
    return mean, covariance


@inlined
def _share_between(low: float, high: float, mean: float, variance: float) -> float:
    margin = min(mean - low, high - mean)
    if margin > 0.0 and margin * margin > 16.0 * variance:
        return 1.0
    width = math.sqrt(2.0 * variance)
    return (math.erf((high - mean) / width) - math.erf((low - mean) / width)) / 2.0


@kernel
def survive(weight: Floats, rows: Floats, survival: float, region: Floats) -> None:
    """Scale weights in place by the chance of living on inside [west, east, south, north]."""
    for c in range(len(weight)):
        g = gauss.load(rows, c)
        weight[c] *= survival * _share_between(region[0], region[1], g.position[0], g.pp[0])
        weight[c] *= _share_between(region[2], region[3], g.position[1], g.pp[3])


@kernel
def summarise(tracks: Mixtures, k: int) -> tuple[Floats, Floats, Floats, Floats]:
    """Existence, mean, covariance and mode probabilities of each track."""
    start, weight, rows = tracks
    n = len(start) - 1
    existence, mode_probability = np.empty(n), np.zeros((n, k))
    mean, covariance = np.empty((n, 4)), np.empty((n, 4, 4))
    for i in range(n):
        existence[i], overall = gauss.collapse(weight, rows, start[i], start[i + 1])
        gauss.to_moments(mean, covariance, i, overall)
        for first in range(start[i], start[i + 1], k):
            for mode in range(k):
                mode_probability[i, mode] += weight[first + mode] / existence[i]
    return existence, mean, covariance, mode_probability


def select(tracks: Mixtures, keep: Mask) -> Mixtures:
    start, weight, rows = tracks
    sizes = np.diff(start)
    kept_rows = np.repeat(keep, sizes)
    return np.concatenate([[0], np.cumsum(sizes[keep])]), weight[kept_rows], rows[kept_rows]
