import cProfile
import pstats
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist, directed_hausdorff
from scipy.stats import multivariate_normal

from mot_tracker.metrics import (
    Gospa,
    compare_points,
    gospa,
    hausdorff,
    kullback_leibler,
    match,
    nees,
    nees_band,
    ospa,
    score_identities,
    score_run,
    wasserstein,
)

POINTS = st.lists(st.tuples(st.floats(0, 30), st.floats(0, 30)), max_size=5)


def test_a_case_worked_by_hand():
    truth, tracks = [[0, 0], [50, 0], [100, 0]], [[3, 4], [50, 10]]
    assert gospa(truth, tracks, 10) == Gospa(total=20, localisation=5, missed=10, false=5)
    assert ospa(truth, tracks, 10) == pytest.approx(25 / 3)
    assert ospa([], [], 10) == 0


@settings(derandomize=True, deadline=None, database=None)
@given(POINTS, POINTS)
def test_gospa_is_the_least_cost_of_any_assignment(a, b):
    few, many = sorted((a, b), key=len)
    least = min(
        sum(min(np.hypot(*np.subtract(p, q)), 10) for p, q in zip(few, chosen, strict=True))
        for chosen in permutations(many, len(few))
    )
    assert gospa(a, b, 10).total == pytest.approx(least + 5 * (len(many) - len(few)))


def test_splitting_a_crowd_into_clusters_loses_nothing():
    rng = np.random.default_rng(0)
    a, b = rng.uniform(0, 400, (500, 2)), rng.uniform(0, 400, (450, 2))
    cost = np.minimum(cdist(a, b), 10)
    assert gospa(a, b, 10).total == pytest.approx(cost[linear_sum_assignment(cost)].sum() + 5 * 50)


def test_a_heap_too_large_to_match_is_refused():
    heap = np.random.default_rng(0).normal(0, 0.1, (20_000, 2))
    with pytest.raises(ValueError, match="within the cutoff"):
        match(heap, heap, 10)


def test_forty_tracks_over_thirty_thousand_steps_are_scored():
    ids = np.arange(40)
    truth = np.column_stack([30.0 * ids, np.zeros(40)])
    score = score_run([((ids, truth), (ids, truth + np.array([0.6, 0.8])))] * 30_000, cutoff=10)
    assert (score.gospa, score.switches, score.times) == (pytest.approx(40), 0, 30_000)


def test_a_switch_counts_only_when_the_old_track_is_out_of_range():
    truth = ["car"], [[0, 0]]
    tracks = [([1], [[1, 0]]), ([1, 2], [[9, 0], [0, 0]]), ([], []), ([1, 2], [[11, 0], [0, 0]])]
    assert score_run([(truth, frame) for frame in tracks[:3]], 10).switches == 0
    result = score_run([(truth, frame) for frame in tracks], 10)
    assert (result.switches, result.times, result.gospa) == (1, 4, (1 + 5 + 5 + 5) / 4)


def test_hausdorff_and_wasserstein_worked_by_hand():
    truth, tracks = [[0, 0], [10, 0], [20, 0]], [[0, 0], [20, 0]]
    assert hausdorff(truth, tracks) == hausdorff(tracks, truth) == 10
    assert wasserstein(truth, tracks) == pytest.approx(10 / 3)  # the middle third goes 10 m, half each way
    assert (hausdorff([], []), wasserstein([], [])) == (0, 0)
    assert hausdorff(truth, []) == wasserstein([], tracks) == np.inf


def test_hausdorff_and_wasserstein_agree_with_scipy():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(300, 2)), rng.normal(size=(200, 2))
    assert hausdorff(a, b) == pytest.approx(max(directed_hausdorff(a, b)[0], directed_hausdorff(b, a)[0]))
    cost = cdist(a.repeat(2, axis=0), b.repeat(3, axis=0))  # 600 equal masses on each side
    assert wasserstein(a, b) == pytest.approx(cost[linear_sum_assignment(cost)].mean())


def test_honest_covariances_lie_in_the_nees_band_and_overconfident_ones_do_not():
    P = np.array([[4.0, 1.5], [1.5, 1.0]])
    errors, (low, high) = np.random.default_rng(0).multivariate_normal([0, 0], P, 500), nees_band(500)
    assert low < nees(errors, P).mean() < high < nees(errors, P / 1.5).mean()
    assert nees_band(1) == pytest.approx((-2 * np.log(0.975), -2 * np.log(0.025)))


@pytest.mark.parametrize("seed", range(8))
def test_kullback_leibler_is_minus_the_log_density_summed_over_every_assignment(seed):
    rng, area, P = np.random.default_rng(seed), 1e4, np.array([[2.0, 0.7], [0.7, 1.0]])
    truth = np.array([[0.0, 0.0], [2.0, 0.0], [0.0, 4.0 * seed]])
    tracks = np.vstack([rng.normal(truth[:2]), rng.uniform(0, 9, (2, 2))])
    r, terms = rng.uniform(0.1, 0.99, 4), []
    for chosen in set(permutations([0, 1, 2, 3, None, None, None], 3)):
        each = [
            1 / area if j is None else r[j] * multivariate_normal.pdf(x, tracks[j], P)
            for x, j in zip(truth, chosen, strict=True)
        ]
        terms.append(np.exp(-1) * np.prod(each) * np.prod([1 - r[j] for j in range(4) if j not in chosen]))
    assert kullback_leibler(truth, tracks, P, r, area) == pytest.approx(-np.log(sum(terms)))


def test_kullback_leibler_of_a_crowd_is_the_sum_over_its_members():
    truth, P = np.column_stack([np.arange(300) * 50.0, np.zeros(300)]), np.eye(2)
    one = kullback_leibler(truth[:1], truth[:1] + 1, P, 0.9, 1e6) - 1
    assert kullback_leibler(truth, truth + 1, P, 0.9, 1e6) == pytest.approx(300 * one + 1)


def test_a_track_that_changes_its_id_halfway():
    truth = ["car"], [[0, 0]]
    result = score_identities(compare_points(truth, ([step // 5], [[0, 0]]), 10) for step in range(10))
    assert (result.mota, result.idf1, result.hota) == pytest.approx((90, 50, 100 * np.sqrt(0.5)))


def test_a_step_of_forty_tracks_takes_under_two_hundred_calls_however_long_the_run():
    """So 30,000 steps take seconds. A loop over pairs, or over the steps so far, would take thousands."""
    rng, ids, profile = np.random.default_rng(0), np.arange(40), cProfile.Profile()
    truths = rng.uniform(0, 500, (40, 2)) + rng.normal(0, 1, (1000, 40, 2)).cumsum(axis=0)
    steps = [((ids, truth), (ids, truth + rng.normal(0, 2, (40, 2)))) for truth in truths]
    score_run(steps[:2], cutoff=10)  # any kernel is loaded
    assert profile.runcall(score_run, steps, cutoff=10).gospa == pytest.approx(40 * 2 * 1.2533, rel=0.03)
    assert pstats.Stats(profile).total_calls < 200 * len(steps)
