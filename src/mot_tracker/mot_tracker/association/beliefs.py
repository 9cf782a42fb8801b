"""Marginal association probabilities by loopy belief propagation.

Williams & Lau, "Approximate evaluation of marginal association probabilities with belief
propagation", IEEE Trans. Aerospace and Electronic Systems, 2014. Exact when the pairs form no loop.
"""

import numpy as np

from mot_tracker.arrays import Floats, Ints
from mot_tracker.gating import Pairs
from uav_core.kernels import kernel

# The probability of each pair, of each track making no detection, and of each detection being no track's.
Marginals = tuple[Floats, Floats, Floats]
_MAX_ROUNDS = 100
_TOLERANCE = 1e-2  # a message that changes by less than this share wakes nobody


def unclaimed(detection: Ints, probability: Floats, detection_count: int) -> Floats:
    """The last of `Marginals`, from the first."""
    return np.maximum(1.0 - np.bincount(detection, probability, detection_count), 0.0, dtype=np.float64)


@kernel
def _by_detection(pairs: Pairs, detection_count: int) -> tuple[Ints, Ints, Ints]:
    """Where each detection's pairs start, and in that order each pair's index and track."""
    pair_start, detection = pairs
    start = np.zeros(detection_count + 2, np.int64)
    for j in detection:
        start[j + 2] += 1
    for j in range(2, len(start)):
        start[j] += start[j - 1]
    index, track = np.empty_like(detection), np.empty_like(detection)
    for i in range(len(pair_start) - 1):
        for pair in range(pair_start[i], pair_start[i + 1]):
            slot = start[detection[pair] + 1]
            start[detection[pair] + 1] += 1
            index[slot], track[slot] = pair, i
    return start[:-1], index, track


@kernel
def propagate_beliefs(
    pairs: Pairs, ratio: Floats, unseen: Floats, detection_count: int, tolerance: float
) -> Marginals:
    """Track i makes no detection, with weight unseen[i] > 0, or that of one pair, with its ratio.

    Only tracks whose messages changed are visited again, so one slow tangle does not hold up a crowd.
    """
    (pair_start, detection), n, m = pairs, len(unseen), detection_count
    start, index, track = _by_detection(pairs, m)
    claim, claims = np.zeros(len(ratio)), np.zeros(m)  # from track to detection, and their sums
    offer = ratio.copy()  # from detection to track: the ratio, discounted by the other tracks' claims
    tracks, track_waits, track_count = np.arange(n + 1), np.ones(n, np.bool_), n
    detections, detection_waits = np.empty(m + 1, np.int64), np.zeros(m, np.bool_)
    for _ in range(_MAX_ROUNDS):
        count = 0
        for waiting in range(track_count):
            i, total = tracks[waiting], 0.0
            track_waits[i] = False
            for pair in range(pair_start[i], pair_start[i + 1]):
                total += offer[pair]
            for pair in range(pair_start[i], pair_start[i + 1]):
                claim[pair] = ratio[pair] / (unseen[i] + (total - offer[pair]))
                detections[count] = j = detection[pair]
                count += not detection_waits[j]
                detection_waits[j] = True
        track_count = 0
        for waiting in range(count):
            j, total = detections[waiting], 0.0
            for slot in range(start[j], start[j + 1]):
                total += claim[index[slot]]
            claims[j], detection_waits[j] = total, False
            for slot in range(start[j], start[j + 1]):
                pair, i = index[slot], track[slot]
                new = ratio[pair] / (1.0 + (total - claim[pair]))
                wakes = (abs(new - offer[pair]) > tolerance * (unseen[i] + new)) & (not track_waits[i])
                offer[pair], tracks[track_count] = new, i
                track_count += wakes
                track_waits[i] |= wakes
        if track_count == 0:
            break
    missed = np.empty(n)
    for i in range(n):
        total = unseen[i]
        for pair in range(pair_start[i], pair_start[i + 1]):
            total += offer[pair]
        missed[i] = unseen[i] / total
        for pair in range(pair_start[i], pair_start[i + 1]):
            offer[pair] /= total
    return offer, missed, 1.0 / (1.0 + claims)


@kernel
def associate(pairs: Pairs, ratio: Floats, unseen: Floats, detection_count: int) -> Marginals:
    """Marginals that resist coalescence.

    Under true marginals, neighbouring tracks share every detection and drift together. Here each
    track's chance of being detected stays true, but is divided among its detections as if all
    weights were raised to the power 1.5, which favours the joint events that keep tracks apart.
    """
    probability, missed, left = propagate_beliefs(pairs, ratio, unseen, detection_count, _TOLERANCE)
    sharp_ratio, sharp_unseen = ratio * np.sqrt(ratio), unseen * np.sqrt(unseen)
    sharper = propagate_beliefs(pairs, sharp_ratio, sharp_unseen, detection_count, _TOLERANCE)[0]
    pair_start = pairs[0]
    for i in range(len(unseen)):
        detected = total = 0.0
        for pair in range(pair_start[i], pair_start[i + 1]):
            detected, total = detected + probability[pair], total + sharper[pair]
        for pair in range(pair_start[i], pair_start[i + 1]):
            probability[pair] = sharper[pair] / total * detected
    return probability, missed, left
