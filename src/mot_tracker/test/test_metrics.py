from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from mot_tracker.metrics import Gospa, gospa, match, ospa, score_run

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


def test_a_switch_counts_only_when_the_old_track_is_out_of_range():
    truth = ["car"], [[0, 0]]
    tracks = [([1], [[1, 0]]), ([1, 2], [[9, 0], [0, 0]]), ([], []), ([1, 2], [[11, 0], [0, 0]])]
    assert score_run([(truth, frame) for frame in tracks[:3]], 10).switches == 0
    result = score_run([(truth, frame) for frame in tracks], 10)
    assert (result.switches, result.times, result.gospa) == (1, 4, (1 + 5 + 5 + 5) / 4)
