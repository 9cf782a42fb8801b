from itertools import permutations, product
from math import factorial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from mot_tracker.association.beliefs import associate, propagate_beliefs
from mot_tracker.association.exact import Choices, joint_marginals, solve_small_clusters
from mot_tracker.fusion.assignment import best_listed
from mot_tracker.gating import GATE, MAX_PAIRS, gate, owners
from mot_tracker.grid import build_grid, find_in_box
from mot_tracker.methods import cardinality
from mot_tracker.scan import Scan


def enumerated(ratio, unseen):
    """Marginals (n, m + 1) over every joint event; the last column is "no detection"."""
    n, m = ratio.shape
    weights, marginals = np.column_stack([ratio, unseen]), np.zeros((n, m + 1))
    for choice in product(range(m + 1), repeat=n):
        taken = [j for j in choice if j < m]
        if len(taken) == len(set(taken)):
            marginals[range(n), choice] += weights[range(n), choice].prod()
    return marginals / marginals[0].sum()


def solved(method, ratio, unseen, *options):
    track, detection = np.nonzero(ratio)
    pairs = np.searchsorted(track, np.arange(len(ratio) + 1)), detection.copy()
    probability, missed, unclaimed = method(pairs, ratio[track, detection], unseen, ratio.shape[1], *options)
    marginals = np.column_stack([np.zeros_like(ratio), missed])
    marginals[track, detection] = probability
    return marginals, unclaimed


@pytest.mark.parametrize("scale", [1.0, 1e4, 1e25])
def test_belief_propagation_is_exact_without_loops(scale):
    rng = np.random.default_rng(1)
    tree = np.array([[1, 1, 0, 0, 0], [0, 1, 1, 1, 0], [0, 0, 0, 1, 0], [0, 0, 0, 0, 0]])
    for _ in range(10):
        ratio, unseen = scale * tree * rng.lognormal(size=tree.shape), rng.uniform(0.1, 1, 4)
        marginals, unclaimed = solved(propagate_beliefs, ratio, unseen, 1e-12)
        exact = enumerated(ratio, unseen)
        assert_allclose(marginals, exact, atol=1e-9)
        assert_allclose(unclaimed, 1 - exact[:, :-1].sum(axis=0), atol=1e-9)


def test_belief_propagation_is_close_with_loops():
    rng = np.random.default_rng(2)
    errors = []
    for _ in range(30):
        ratio, unseen = rng.lognormal(0, 1.5, (4, 4)), rng.uniform(0.1, 1, 4)
        errors.append(np.abs(solved(propagate_beliefs, ratio, unseen, 1e-2)[0] - enumerated(ratio, unseen)))
    assert np.mean(errors) < 0.03


def test_sharpening_favours_the_likelier_pairing_and_keeps_the_chance_of_a_miss():
    ratio, unseen = np.array([[6.0, 4.0], [4.0, 6.0]]), np.ones(2)
    plain, sharp = solved(propagate_beliefs, ratio, unseen, 1e-2)[0], solved(associate, ratio, unseen)[0]
    assert sharp[0, 0] > plain[0, 0] + 0.05
    assert_allclose(sharp[:, 2], plain[:, 2])
    assert_allclose(sharp.sum(axis=1), 1.0)


@settings(derandomize=True, deadline=None, database=None)
@given(st.integers(0, 300), st.floats(0.01, 100), st.floats(0, 60), st.floats(0, 60), st.integers(0, 99))
def test_the_grid_finds_exactly_the_points_in_a_box(count, cell_m, width, height, seed):
    rng = np.random.default_rng(seed)
    points = rng.uniform(-50, 50, (count, 2))
    points[: count // 50] *= 1e7
    grid, found = build_grid(points, cell_m), np.empty(count + 1, np.int64)
    for corner in rng.uniform(-60, 50, (20, 2)):
        far = corner + np.array([width, height])
        size = find_in_box(grid, points, (corner[0], far[0], corner[1], far[1]), found)
        assert sorted(found[:size]) == list(
            np.flatnonzero(((points >= corner) & (points <= far)).all(axis=1))
        )


@pytest.mark.parametrize("seed", range(12))
def test_jpda_is_exact_with_loops(seed):
    rng = np.random.default_rng(seed)
    n, m = rng.integers(1, 6, 2)
    ratio, unseen = rng.lognormal(2, 3, (n, m)) * (rng.random((n, m)) < 0.7), rng.uniform(0.01, 1, n)
    assert_allclose(solved(joint_marginals, ratio, unseen)[0], enumerated(ratio, unseen), atol=1e-9)


@pytest.mark.parametrize("seed", range(8))
def test_hypotheses_over_several_scans_agree_with_enumeration(seed):
    rng = np.random.default_rng(seed)
    uses = np.where(rng.random((12, 3)) < 0.7, rng.integers([0, 4, 8], [4, 8, 12], (12, 3)), -1)
    weight, none = rng.lognormal(1, 2, 12), rng.uniform(0.1, 1, 4)
    exact, total, best = np.zeros(12), 0.0, (0.0, ())
    for event in product(*([-1, *range(3 * i, 3 * i + 3)] for i in range(4))):
        options = [option for option in event if option >= 0]
        taken = [j for j in uses[options].ravel() if j >= 0]
        if len(taken) == len(set(taken)):
            value = np.where(np.array(event) < 0, none, weight[list(event)]).prod()
            exact[options] += value
            total, best = total + value, max(best, (value, event))
    solution = solve_small_clusters(Choices(np.arange(0, 13, 3), uses, weight, none, 12))
    assert_allclose(solution.probability, exact / total, atol=1e-9)
    assert tuple(solution.best) == best[1]


def test_the_best_assignment_is_found():
    gain, (track, detection) = np.random.default_rng(0).random((5, 5)), np.divmod(np.arange(25), 5)
    best = max(gain[range(5), order].sum() for order in permutations(range(5)))
    assert gain.ravel()[best_listed(track + 7, detection + 300, gain.ravel())].sum() == pytest.approx(best)


def test_cphd_counts_as_bayes_rule_does():
    prior, support, missed_share = np.array([0.1, 0.2, 0.4, 0.2, 0.1]), np.array([30.0, 0.5, 4.0]), 0.3
    total, posterior, from_objects = prior @ np.arange(5), np.zeros(5), np.zeros(3)
    for n, real in product(range(5), map(np.array, product([False, True], repeat=3))):
        if (t := real.sum()) <= n:
            value = prior[n] * factorial(n) / factorial(n - t) * missed_share ** (n - t)
            value *= (support[real] / total).prod()
            posterior[n] += value
            from_objects += value * real
    counted, _, factor = cardinality.update(prior, total, missed_share * total, support)
    assert_allclose(counted, posterior / posterior.sum())
    assert_allclose(support * factor, from_objects / posterior.sum())


def test_gating_finds_every_pair_that_matters_however_wide_and_light_its_components():
    rng, n, m, k = np.random.default_rng(0), 200, 300, 3
    rows, weight = np.zeros((n * k, 14)), 10 ** rng.uniform(-7, 0, n * k)
    rows[:, :2], variance = rng.uniform(0, 2000, (n * k, 2)), 10 ** rng.uniform(0, 4, n * k)
    rows[:, 4] = rows[:, 6] = variance
    points, clutter = rng.uniform(0, 2000, (m, 2)), rng.uniform(1e-5, 1e-4, m)
    table = Scan(0.0, points, np.eye(2), 0.9, clutter, 0.0).table(1.0)
    pairs, ratio = gate((np.arange(0, n * k + 1, k), weight, rows), table, np.full(n, 1e-3))
    distance2 = ((rows[:, None, :2] - points) ** 2).sum(axis=2) / (variance[:, None] + 1)
    density = np.exp(-distance2 / 2) / (2 * np.pi * (variance[:, None] + 1)) * (distance2 < GATE)
    expected = (weight[:, None] * density).reshape(n, k, m).sum(axis=1) * 0.9 / clutter
    expected *= expected >= np.sort(expected)[:, -MAX_PAIRS, None]
    found = np.zeros((n, m))
    found[owners(pairs), pairs[1]] = ratio
    assert len(ratio) > 100 and np.allclose(found, expected * (expected > 1e-4), atol=0)
