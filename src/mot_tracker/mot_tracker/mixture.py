"""Tracks as Gaussian mixtures, in flat arrays.

Track i owns rows start[i]..start[i+1]-1, and their weights sum to its existence probability.
The rows come in banks of k, one per motion mode. Each bank is one hypothesis about which detection
was the track's latest. Keeping hypotheses apart, where a PDA filter would merge them, is what lets
a track recover from a false alarm.
"""

import math

import numpy as np

from mot_tracker import acceleration, component
from mot_tracker import gaussian as gauss
from mot_tracker.arrays import Floats, Ints
from uav_core.kernels import inlined, kernel

Mixtures = tuple[Ints, Floats, Floats]  # start (n + 1,), weight (c,) and components (c, width)


@kernel
def weigh_misses(tracks: Mixtures, detection_probability: Floats) -> tuple[Floats, Floats]:
    """Each component's weight if undetected, and each track's chance of making no detection.

    `detection_probability` has one value for each component, or one for all.
    """
    start, weight, _ = tracks
    undetected, unseen = np.empty_like(weight), np.ones(len(start) - 1)
    for i in range(len(unseen)):
        for c in range(start[i], start[i + 1]):
            detected = detection_probability[min(c, len(detection_probability) - 1)]
            undetected[c] = weight[c] * (1.0 - detected)
            unseen[i] -= weight[c] * detected
    return undetected, unseen


@kernel
def positions(rows: Floats) -> tuple[Floats, Floats]:
    mean, covariance = np.empty((len(rows), 2)), np.empty((len(rows), 2, 2))
    for c in range(len(rows)):
        g = gauss.load(rows, c)
        mean[c, 0], mean[c, 1] = g.position
        covariance[c, 0, 0], covariance[c, 0, 1], covariance[c, 1, 0], covariance[c, 1, 1] = g.pp
    return mean, covariance


@kernel
def moments(rows: Floats) -> tuple[Floats, Floats]:
    mean, covariance = np.empty((len(rows), 4)), np.empty((len(rows), 4, 4))
    for c in range(len(rows)):
        gauss.to_moments(mean, covariance, c, gauss.load(rows, c))
    return mean, covariance


@kernel
def set_moments(rows: Floats, mean: Floats, covariance: Floats) -> None:
    for c in range(len(rows)):
        gauss.store(rows, c, gauss.from_moments(mean, covariance, c))


@inlined
def share_between(low: float, high: float, mean: float, variance: float) -> float:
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
        weight[c] *= survival * share_between(region[0], region[1], g.position[0], g.pp[0])
        weight[c] *= share_between(region[2], region[3], g.position[1], g.pp[3])


@kernel
def summarise(tracks: Mixtures, k: int) -> tuple[Floats, Floats, Floats, Floats, Floats, Floats]:
    """Weight, mean, covariance, mode probabilities, acceleration and class probabilities of each track."""
    start, weight, rows = tracks
    n, overall = len(start) - 1, np.empty((1, rows.shape[1]))
    total, mean, covariance, modes = np.empty(n), np.empty((n, 4)), np.empty((n, 4, 4)), np.zeros((n, k))
    accelerations, classes = np.zeros((n, 2)), np.empty((n, max(rows.shape[1] - component.CLASSES, 0)))
    for i in range(n):
        total[i] = component.collapse(weight, rows, start[i], start[i + 1], 1, overall, 0)
        gauss.to_moments(mean, covariance, i, gauss.load(overall, 0))
        for first in range(start[i], start[i + 1], k):
            for mode in range(k):
                modes[i, mode] += weight[first + mode] / total[i]
        if component.is_wide(rows):
            accelerations[i, 0], accelerations[i, 1] = acceleration.load(overall, 0).mean
            for label in range(classes.shape[1]):
                classes[i, label] = overall[0, component.CLASSES + label]
    return total, mean, covariance, modes, accelerations, classes


@kernel
def merge_banks(tracks: Mixtures, k: int) -> Mixtures:
    """One bank a track, with the moments of each mode's mixture."""
    start, weight, rows = tracks
    size = (len(start) - 1) * k
    new_weight, new_rows = np.empty(size), np.empty((size, rows.shape[1]))
    for at in range(size):
        i = at // k
        new_weight[at] = component.collapse(weight, rows, start[i] + at % k, start[i + 1], k, new_rows, at)
    return np.arange(0, size + 1, k), new_weight, new_rows


def one_bank_each(weight: Floats, rows: Floats, k: int) -> Mixtures:
    return np.arange(0, len(weight) + 1, k), weight, rows


@kernel
def take(tracks: Mixtures, order: Ints) -> Mixtures:
    (start, weight, rows), new_start = tracks, np.zeros(len(order) + 1, np.int64)
    for place, i in enumerate(order):
        new_start[place + 1] = new_start[place] + start[i + 1] - start[i]
    new_weight, new_rows = np.empty(new_start[-1]), np.empty((new_start[-1], rows.shape[1]))
    for place, i in enumerate(order):
        for c in range(start[i], start[i + 1]):
            at = new_start[place] + c - start[i]
            new_weight[at] = weight[c]
            component.copy(rows, c, new_rows, at)
    return new_start, new_weight, new_rows
