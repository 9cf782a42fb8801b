"""How much a look is expected to reduce the multi-object miss distance, with unfound objects counted.

The belief is Poisson multi-Bernoulli. Objects are taken to be far apart compared with their errors, errors
to be circular Gaussians, and the look to be free of false alarms. Each objective gives the gains (k,) of k
looks from their detection probabilities for the tracks (k, n) and for the map's cells (k, m).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from uav_core.columns import Array

OSPA_SAMPLES = 128
HAUSDORFF_LEVELS = 24


@dataclass(frozen=True, slots=True, eq=False)
class Belief:
    cutoff_m: float
    existence: Array  # (n,)
    position_m: Array  # (n, 2)
    sigma_m: Array  # (n,) on each axis, if the track is not detected
    detected_sigma_m: Array  # (n,) if it is
    cells_m: Array  # (m, 2)
    unfound: Array  # (m,) expected objects in each cell within reach
    unfound_elsewhere: float
    found_sigma_m: float  # of a newly found object
    span_m: float  # the distance from an object to no estimate at all


@dataclass(frozen=True, slots=True, eq=False)
class Costs:
    """What one more object adds to a miss distance. Numbers, or one for each track."""

    missed: Array | float
    false: Array | float
    matched: Array | float  # plus...
    per_metre: Array | float  # ...this for each metre of its error


def expected_error_m(sigma_m: Array, cutoff_m: float) -> Array:
    """E[min(d, c)] for a circular Gaussian error: σ √(π/2) erf(c / (σ √2))."""
    inside = np.array([math.erf(x) for x in (cutoff_m / math.sqrt(2) / sigma_m).tolist()])
    return sigma_m * math.sqrt(math.pi / 2) * inside


def worth_reporting(existence: Array, sigma_m: Array, cutoff_m: float) -> Array:
    """Whether showing a track lowers the expected GOSPA."""
    return existence * (cutoff_m - expected_error_m(sigma_m, cutoff_m)) > cutoff_m / 2


def gospa_gain(belief: Belief, track_pd: Array, cell_pd: Array) -> Array:
    """GOSPA with p = 1 and α = 2 is a sum over objects, so this is exact under the module's assumptions."""
    costs = Costs(belief.cutoff_m / 2, belief.cutoff_m / 2, 0.0, 1.0)
    return _additive_gain(belief, track_pd, cell_pd, costs, costs)


def ospa_gain(belief: Belief, track_pd: Array, cell_pd: Array) -> Array:
    """OSPA with p = 1 couples the objects through their number.

    To first order in what one look changes it is still a sum, of costs averaged over the other objects.
    """
    c, rng = belief.cutoff_m, np.random.default_rng(0)  # the same samples each time keep the camera steady
    exists = rng.random((OSPA_SAMPLES, len(belief.existence))) < belief.existence
    shown = worth_reporting(belief.existence, belief.sigma_m, c)
    error_m = expected_error_m(belief.sigma_m, c)
    own = np.array([exists & shown, exists & ~shown, ~exists & shown, (exists & shown) * error_m], float)
    everything = own.sum(axis=2, keepdims=True)
    everything[1, :, 0] += rng.poisson(belief.unfound.sum() + belief.unfound_elsewhere, OSPA_SAMPLES)

    def ospa(matched: Array, missed: Array, false: Array, errors_m: Array) -> Array:
        unmatched = np.maximum(missed, false)
        return ((errors_m + c * unmatched) / np.maximum(matched + unmatched, 1)).mean(axis=0)

    def costs_beside(others: Array) -> Costs:
        additions = np.array([[0, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [1, 0, 0, 0], [1, 0, 0, 1]])
        alone, missed, false, matched, a_metre_off = (ospa(*(others + a[:, None, None])) for a in additions)
        return Costs(missed - alone, false - alone, matched - alone, a_metre_off - matched)

    return _additive_gain(belief, track_pd, cell_pd, costs_beside(everything - own), costs_beside(everything))


def _additive_gain(belief: Belief, track_pd: Array, cell_pd: Array, of_tracks: Costs, of_new: Costs) -> Array:
    def cost(exists: Array, absent: Array, sigma_m: Array, each: Costs) -> Array:
        """Of the better choice, to show it or not. The two chances need not sum to 1."""
        matched = each.matched + each.per_metre * expected_error_m(sigma_m, belief.cutoff_m)
        return np.minimum(exists * each.missed, exists * matched + absent * each.false)

    r, zero, one = belief.existence, np.zeros(1), np.ones(1)
    before = cost(r, 1 - r, belief.sigma_m, of_tracks)
    detected = cost(r * track_pd, zero, belief.detected_sigma_m, of_tracks)
    undetected = cost(r * (1 - track_pd), 1 - r, belief.sigma_m, of_tracks)
    per_find = of_new.missed - cost(one, zero, one * belief.found_sigma_m, of_new)
    return (before - detected - undetected).sum(axis=1) + per_find * (cell_pd @ belief.unfound)


def hausdorff_gain(belief: Belief, track_pd: Array, cell_pd: Array) -> Array:
    """The Hausdorff distance H is the worst object's, so P(H ≤ t) is a product over objects.

    E[H] = ∫ (1 - P(H ≤ t)) dt. A missed or false object counts its distance to the nearest track that is
    shown now; a look is not credited for bringing an estimate nearer to other objects.
    """
    step_m = belief.span_m / HAUSDORFF_LEVELS**2
    edges_m = step_m * np.arange(HAUSDORFF_LEVELS + 1) ** 2  # finer where localisation errors lie
    t = ((edges_m[:-1] + edges_m[1:]) / 2)[:, None]
    r, shown = belief.existence, belief.existence > 0.5

    def nearest_shown_m(points_m: Array, are_tracks: bool) -> Array:
        apart_m = np.linalg.norm(points_m[:, None] - belief.position_m[shown], axis=2)
        if are_tracks:
            apart_m[shown, np.arange(shown.sum())] = np.inf
        return apart_m.min(axis=1, initial=belief.span_m)

    def within(sigma_m: Array | float) -> Array:
        return -np.expm1(-0.5 * (t / sigma_m) ** 2)

    covered = nearest_shown_m(belief.position_m, True) <= t  # (levels, n)

    def undetected_within(exists: Array) -> Array:
        kept = exists > 1 - r
        return np.where(kept, exists * within(belief.sigma_m) + (1 - r) * covered, exists * covered + 1 - r)

    pd = np.vstack([np.zeros(len(r)), track_pd])[:, None]  # the first look sees nothing
    tracks_within = r * pd * within(belief.detected_sigma_m) + undetected_within(r * (1 - pd))
    uncovered = belief.unfound * (nearest_shown_m(belief.cells_m, False) > t)  # (levels, m)
    found = np.vstack([np.zeros(len(belief.unfound)), cell_pd]) @ (uncovered * within(belief.found_sigma_m)).T
    # Unfound objects out of reach scale every look's P(H ≤ t) alike, and would only make it underflow.
    log_within = np.log(np.maximum(tracks_within, 1e-300)).sum(axis=2) - uncovered.sum(axis=1) + found
    closeness_m = np.exp(log_within) @ np.diff(edges_m)
    return closeness_m[1:] - closeness_m[0]


OBJECTIVES: dict[str, Callable[[Belief, Array, Array], Array]] = {
    "gospa": gospa_gain,
    "ospa": ospa_gain,
    "hausdorff": hausdorff_gain,
}
