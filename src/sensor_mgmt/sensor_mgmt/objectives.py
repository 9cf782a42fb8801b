"""What a look is worth: the expected fall in a multi-object miss distance, or the information gained.

The belief is Poisson multi-Bernoulli, so objects that nobody has found count too. Objects are taken to be far
apart compared with their errors, errors to be circular Gaussians, and the look to be free of false alarms.
An objective gives each track's gain as a function of its detection probability, and each cell's in proportion
to it. A look gains their sum. That is exact for GOSPA, and right to first order for the others.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import entr, erf

from uav_core.columns import Array

CHANCES = np.linspace(0.0, 1.0, 17)  # of detection, at which a track's gain is given
WORLDS = 128  # sampled, to count the other objects
HAUSDORFF_LEVELS = 24


@dataclass(frozen=True, slots=True, eq=False)
class Belief:
    cutoff_m: float
    existence: Array  # (n,)
    position_m: Array  # (n, 2)
    sigma_m: Array  # (n,) on each axis, if the track is not detected
    detected_sigma_m: Array  # (n,) if it is
    cells_m: Array  # (m, 2)
    cell_m: float
    unfound: Array  # (m,) expected objects in each cell within reach
    unfound_elsewhere: float
    found_sigma_m: float  # of a newly found object
    span_m: float  # the distance from an object to no estimate at all


class Worth(NamedTuple):
    tracks: Array  # (n, chances): each one's gain
    finds: Array  # (m,): the gain from each object that is found in a cell


Objective = Callable[[Belief], Worth]


class Costs(NamedTuple):
    """What one more object adds to a miss distance. Numbers, or one for each track or cell."""

    missed: Array | float
    false: Array | float
    matched: Array | float  # plus...
    per_metre: Array | float  # ...this for each metre of its error


def expected_gain(objective: Objective, belief: Belief, track_pd: Array, cell_pd: Array) -> Array:
    """Of k looks, from their detection probabilities for the tracks (k, n) and for the cells (k, m)."""
    worth = objective(belief)
    of_tracks = (np.interp(pd, CHANCES, curve) for pd, curve in zip(track_pd.T, worth.tracks, strict=True))
    return np.asarray(cell_pd @ (worth.finds * belief.unfound) + sum(of_tracks))


def expected_error_m(sigma_m: Array | float, cutoff_m: float) -> Array:
    """E[min(d, c)] for a circular Gaussian error: σ √(π/2) erf(c / (σ √2))."""
    return np.asarray(sigma_m * math.sqrt(math.pi / 2) * erf(cutoff_m / math.sqrt(2) / sigma_m))


def worth_reporting(existence: Array, sigma_m: Array, cutoff_m: float) -> Array:
    """Whether showing a track lowers the expected GOSPA."""
    return existence * (cutoff_m - expected_error_m(sigma_m, cutoff_m)) > cutoff_m / 2


def gospa(belief: Belief) -> Worth:
    """With p = 1 and α = 2. It is a sum over objects, so distant aircraft can decide apart."""
    costs = Costs(belief.cutoff_m / 2, belief.cutoff_m / 2, 0.0, 1.0)
    return _by_costs(belief, costs, costs, belief.cutoff_m)


def ospa(belief: Belief) -> Worth:
    """With p = 1. It couples the objects through their number, so costs are averaged over the others."""
    cutoff_m = belief.cutoff_m
    return _by_costs(belief, *_shared_costs(belief, cutoff_m, cutoff_m, cutoff_m), cutoff_m)


def wasserstein(belief: Belief) -> Worth:
    """With p = 1, between equal shares of the objects and equal shares of the estimates.

    One object too many or too few trades mass with all the others, so it costs as in OSPA, with its mean
    distance to them for a cutoff. Several partly make up for each other, which this leaves out.
    """
    shown = belief.existence > 0.5

    def mean_distance_m(points_m: Array, count: Array | int) -> Array:
        total_m = _distances_m(points_m, belief.position_m[shown]).sum(axis=1)
        return np.where(count > 0, total_m / np.maximum(count, 1), belief.span_m)

    of_tracks_m = mean_distance_m(belief.position_m, shown.sum() - shown)
    of_cells_m = mean_distance_m(belief.cells_m, int(shown.sum()))
    return _by_costs(belief, *_shared_costs(belief, belief.span_m, of_tracks_m, of_cells_m), belief.span_m)


def hausdorff(belief: Belief) -> Worth:
    """The Hausdorff distance H is the worst object's, so P(H ≤ t) is a product over objects.

    E[H] = ∫ (1 - P(H ≤ t)) dt. A missed or false object counts its distance to the nearest track that is
    shown now; a look is not credited for bringing an estimate nearer to other objects.
    """
    edges_m = belief.span_m * np.linspace(0, 1, HAUSDORFF_LEVELS + 1) ** 2  # finer where errors lie
    t = ((edges_m[:-1] + edges_m[1:]) / 2)[:, None]
    r, shown = belief.existence, belief.existence > 0.5
    among_m = _distances_m(belief.position_m, belief.position_m[shown])
    among_m[shown, np.arange(shown.sum())] = np.inf
    covered = among_m.min(axis=1, initial=belief.span_m) <= t  # (levels, n)
    nearest_m = _distances_m(belief.cells_m, belief.position_m[shown]).min(axis=1, initial=belief.span_m)

    def within(sigma_m: Array | float) -> Array:
        return -np.expm1(-0.5 * (t / sigma_m) ** 2)

    pd = CHANCES[:, None, None]
    missed = r * (1 - pd)
    kept, dropped = missed * within(belief.sigma_m) + (1 - r) * covered, missed * covered + 1 - r
    each = r * pd * within(belief.detected_sigma_m) + np.where(missed > 1 - r, kept, dropped) + 1e-100
    # Unfound objects out of reach scale every look's P(H ≤ t) alike, and would only make it underflow.
    uncovered = belief.unfound * (nearest_m > t)
    weights = np.diff(edges_m) * np.exp(np.log(each[0]).sum(axis=1) - uncovered.sum(axis=1))
    of_cells = weights @ np.expm1(uncovered * within(belief.found_sigma_m))
    return Worth((weights @ (each / each[0] - 1)).T, of_cells / np.maximum(belief.unfound, 1e-30))


def information(belief: Belief) -> Worth:
    """The expected Kullback-Leibler divergence of the posterior from the belief, in nats.

    A track gives H(r pD) - r H(pD) about whether it exists, and 2 log(σ / σ') if it is detected. An object
    found among a density ρ gives -log(2π σ'² ρ), which is exact for a sure look.
    """
    r, pd = belief.existence[:, None], CHANCES
    of_existence = entr(r * pd) + entr(1 - r * pd) - r * (entr(pd) + entr(1 - pd))
    of_position = r * pd * 2 * np.log(belief.sigma_m / belief.detected_sigma_m)[:, None]
    crowding = math.tau * (belief.found_sigma_m / belief.cell_m) ** 2 * belief.unfound
    return Worth(of_existence + of_position, -np.log(crowding.clip(1e-12, 0.5)))


def _distances_m(points_m: Array, others_m: Array) -> Array:
    return np.hypot(points_m[:, :1] - others_m[:, 0], points_m[:, 1:] - others_m[:, 1])


def _by_costs(belief: Belief, of_tracks: Costs, of_cells: Costs, cutoff_m: float) -> Worth:
    def cost(exists: Array | float, absent: Array | float, sigma_m: Array | float, each: Costs) -> Array:
        """Of the better choice, to show it or not. The two chances need not sum to 1."""
        matched = each.matched + each.per_metre * expected_error_m(sigma_m, cutoff_m)
        return np.asarray(np.minimum(exists * each.missed, exists * matched + absent * each.false))

    r, pd = belief.existence, CHANCES[:, None]
    after = pd * cost(r, 0.0, belief.detected_sigma_m, of_tracks)
    after += cost(r * (1 - pd), 1 - r, belief.sigma_m, of_tracks)
    per_find = of_cells.missed - cost(1.0, 0.0, belief.found_sigma_m, of_cells)
    return Worth((after[0] - after).T, per_find + np.zeros(len(belief.unfound)))


def _shared_costs(
    belief: Belief, cutoff_m: float, of_tracks_m: Array | float, of_cells_m: Array | float
) -> tuple[Costs, Costs]:
    """For a distance that is a mean over objects, in which an unmatched one counts the given lengths."""
    rng = np.random.default_rng(0)  # the same worlds each time keep the camera steady
    exists = rng.random((WORLDS, len(belief.existence))) < belief.existence
    shown = worth_reporting(belief.existence, belief.sigma_m, cutoff_m)
    error_m = expected_error_m(belief.sigma_m, cutoff_m)
    own = np.array([exists & shown, exists & ~shown, ~exists & shown, (exists & shown) * error_m], float)
    everything = own.sum(axis=2, keepdims=True)
    everything[1, :, 0] += rng.poisson(belief.unfound.sum() + belief.unfound_elsewhere, WORLDS)

    def parts(matched: Array, missed: Array, false: Array, errors_m: Array) -> Array:
        unmatched = np.maximum(missed, false)
        return np.asarray((np.array([errors_m, unmatched]) / np.maximum(matched + unmatched, 1)).mean(axis=1))

    def beside(others: Array, length_m: Array | float) -> Costs:
        additions = np.array([[0, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [1, 0, 0, 0], [1, 0, 0, 1]])
        with_each = (parts(*(others + each[:, None, None])) for each in additions)
        alone, missed, false, matched, a_metre_off = (error + length_m * count for error, count in with_each)
        return Costs(missed - alone, false - alone, matched - alone, a_metre_off - matched)

    return beside(everything - own, of_tracks_m), beside(everything, of_cells_m)


OBJECTIVES: dict[str, Objective] = {
    each.__name__: each for each in (gospa, ospa, hausdorff, wasserstein, information)
}
