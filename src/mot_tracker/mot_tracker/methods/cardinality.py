"""The CPHD filter's distribution of the number of objects.

Vo, Vo & Cantoni, "Analytic implementations of the cardinalized probability hypothesis density filter",
IEEE Trans. Signal Processing, 2007, with Poisson clutter. Its elementary symmetric functions overflow with
a few hundred detections. Up to a factor they are the distribution of a sum of coin tosses, one per
detection, so that is what is computed here.
"""

import math

import numpy as np

from mot_tracker.arrays import Floats
from uav_core.kernels import inlined, kernel

_NEGLIGIBLE = 1e-40


@inlined
def _log_binomial(log_factorial: Floats, n: int, t: int, log_p: float, log_q: float) -> float:
    return log_factorial[n] - log_factorial[t] - log_factorial[n - t] + t * log_p + (n - t) * log_q


@kernel
def _log_factorials(count: int) -> Floats:
    values = np.zeros(count + 1)
    for n in range(2, count + 1):
        values[n] = values[n - 1] + math.log(n)
    return values


@kernel
def thin(cardinality: Floats, survival: float) -> Floats:
    """The number left if each object stays with this probability."""
    if survival >= 1.0:
        return cardinality
    left, log_factorial = np.zeros(len(cardinality)), _log_factorials(len(cardinality))
    log_p, log_q = math.log(max(survival, 1e-300)), math.log1p(-survival)
    for n, chance in enumerate(cardinality):
        if chance > _NEGLIGIBLE:
            reach = 30.0 + 14.0 * math.sqrt(n * survival * (1.0 - survival))
            for t in range(max(int(n * survival - reach), 0), min(int(n * survival + reach), n) + 1):
                left[t] += chance * math.exp(_log_binomial(log_factorial, n, t, log_p, log_q))
    return left


@kernel
def add_tosses(cardinality: Floats, chances: Floats) -> Floats:
    """The number after adding one object with each of these probabilities, without a negligible tail."""
    total, low, high = np.zeros(len(cardinality) + len(chances)), 0, len(cardinality)
    total[:high] = cardinality
    for chance in chances:
        for n in range(high, low, -1):
            total[n] += chance * (total[n - 1] - total[n])
        total[low] *= 1.0 - chance
        high += 1
        while total[high - 1] < _NEGLIGIBLE:
            total[high - 1], high = 0.0, high - 1
        while total[low] < _NEGLIGIBLE:
            total[low], low = 0.0, low + 1
    return total[:high]


@kernel
def _toss_tree(chances: Floats) -> Floats:
    """Row l holds, at 2^(l+1) b, the distribution of heads among the b-th 2^l tosses."""
    levels = 1
    while 1 << (levels - 1) < len(chances):
        levels += 1
    tree = np.zeros((levels, 1 << levels))
    for j in range(1 << (levels - 1)):
        tree[0, 2 * j + 1] = chances[j] if j < len(chances) else 0.0
        tree[0, 2 * j] = 1.0 - tree[0, 2 * j + 1]
    for level in range(levels - 1):
        half = 2 << level
        for at in range(0, tree.shape[1], 2 * half):
            for a in range(half // 2 + 1):
                for b in range(half // 2 + 1 if tree[level, at + a] > 1e-150 else 0):
                    tree[level + 1, at + a + b] += tree[level, at + a] * tree[level, at + half + b]
    return tree


@kernel
def _expected_without(tree: Floats, value: Floats) -> Floats:
    """For each toss, the expectation of value[heads among the other tosses]."""
    for level in range(len(tree) - 2, -1, -1):
        half, below = 2 << level, np.zeros(len(value))
        for at in range(0, tree.shape[1], 2 * half):
            for side in range(2):
                own, other = at + side * half, at + (1 - side) * half
                for b in range(half // 2 + 1):
                    for a in range(half // 2 if tree[level, other + b] > 1e-150 else 0):
                        below[own + a] += value[at + a + b] * tree[level, other + b]
        value = below
    return value[::2].copy()


@kernel
def update(cardinality: Floats, total: float, missed: float, support: Floats) -> tuple[Floats, float, Floats]:
    """The posterior cardinality, and factors on the intensity's missed part and on each detection's ratios.

    `total` is the intensity's weight and `missed` that of its undetected part. support[j] is the sum of
    the likelihood ratios at detection j. For a Poisson cardinality the factors are 1 and 1 / (1 + support).
    """
    m, size = len(support), len(cardinality)
    tree, log_factorial = _toss_tree(support / (1.0 + support)), _log_factorials(size)
    heads, log_q = tree[-1], math.log(max(missed / total, 1e-12))
    # term(n, t) = p(n) n! / (n - t)! q^(n - t) / total^t, and slope[t] is its sum over n.
    log_terms, peak = np.full(size, -math.inf), -math.inf
    for n in range(size):
        if cardinality[n] > 0.0:
            log_terms[n] = math.log(cardinality[n]) + log_factorial[n] + n * log_q
    step = log_q + math.log(total)
    for t in range(min(m + 1, size)):
        for n in range(t, size if heads[t] > 1e-150 else 0):
            peak = max(peak, log_terms[n] - log_factorial[n - t] - t * step + math.log(heads[t]))
    posterior, slope = np.zeros(size), np.zeros(len(heads) + 1)
    if peak == -math.inf:  # more sure detections than there can be objects
        return np.empty(0), 1.0, 1.0 / (1.0 + support)
    for t in range(min(m + 2, size)):
        for n in range(t, size if max(heads[min(t, m)], heads[max(t - 1, 0)]) > 1e-150 else 0):
            if cardinality[n] > 0.0:
                term = math.exp(min(log_terms[n] - log_factorial[n - t] - t * step - peak, 600.0))
                slope[t] += term
                posterior[n] += term * heads[t] if t <= m else 0.0
    evidence = posterior.sum()
    onward = slope[1:] / evidence
    return posterior / evidence, (onward * heads).sum(), _expected_without(tree, onward)[:m] / (1.0 + support)
