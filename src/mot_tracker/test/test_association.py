from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from mot_tracker.association.beliefs import associate, propagate_beliefs
from mot_tracker.grid import build_grid, find_in_box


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
