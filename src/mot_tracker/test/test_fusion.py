import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import linear_sum_assignment

from mot_tracker import fuse
from mot_tracker.fusion.assignment import assign


def fused(source, xy, sigma_m, bias_sigma_m=1.0, velocity=0.0):
    n = len(source)
    mean = np.column_stack([xy, np.zeros((n, 2)) + velocity])
    covariance = np.broadcast_to(sigma_m, n)[:, None, None] ** 2 * np.eye(4)
    return fuse(source, np.arange(n), np.zeros(n), np.ones(n), mean, covariance, bias_sigma_m, 1e-6)


def random_covariances(rng, n):
    root = rng.normal(size=(n, 4, 4))
    return root @ root.transpose(0, 2, 1) + np.eye(4)


def test_a_group_is_the_covariance_intersection_of_its_members():
    rng = np.random.default_rng(0)
    x, P = rng.normal(size=(3, 4)) + np.array([5e6, 4e5, 0, 0]), random_covariances(rng, 3)
    result = fuse([0, 1, 2], [30, 20, 10], [1.0, 1.0, 2.0], [0.5, 0.9, 0.7], x, P, 0.0, 1e-6)
    w = 1 / np.linalg.det(P[:, :2, :2])
    information = (w / w.sum())[:, None, None] * np.linalg.inv(P)
    expected = np.linalg.inv(information.sum(axis=0))
    assert_allclose(result.covariance, [expected], atol=1e-7)
    assert_allclose(result.mean, [expected @ np.einsum("nab,nb->a", information, x)], rtol=0, atol=1e-6)
    assert (result.id.tolist(), result.existence.tolist()) == ([20], [0.9])


@settings(derandomize=True, deadline=None, database=None, max_examples=30)
@given(st.integers(0, 999), st.integers(1, 8))
def test_hearing_a_track_again_adds_no_certainty(seed, copies):
    P = random_covariances(np.random.default_rng(seed), 1)[0]
    result = fuse(range(copies), range(copies), 0.0, 0.8, np.ones((copies, 4)), P, 3.0, 1e-6)
    assert_allclose(result.covariance, [P], atol=1e-7)
    assert result.existence.tolist() == [0.8]


def test_a_fresh_track_dominates_a_stale_one_and_takes_its_id():
    result = fused([0, 1], [[0, 0], [60, 30]], [80.0, 1.0])
    assert result.id.tolist() == [0]
    assert_allclose(result.mean[0, :2], [60, 30], atol=0.01)
    assert_allclose(result.covariance[0], np.eye(4), atol=0.01)


def test_one_source_never_has_two_tracks_in_a_group():
    assert fused([0, 0, 1], [[0, 0], [1, 0], [0.9, 0]], 1.0).group.tolist() == [0, 1, 1]


def test_a_wide_track_does_not_chain_two_objects():
    assert fused([0, 1, 2], [[-30, 0], [10, 0], [30, 0]], [1.0, 80.0, 1.0]).group.tolist() == [0, 1, 1]


def test_velocity_tells_passing_objects_apart():
    velocity = np.array([[5, 0], [-5, 0], [5, 0], [-5, 0]])
    result = fused([0, 0, 1, 1], [[0, 0], [0, 3], [0, 3], [0, 0]], 1.0, 3.0, velocity)
    assert result.group.tolist() == [0, 1, 0, 1]


def test_bias_widens_what_may_be_one_object():
    assert len(fused([0, 1], [[0, 0], [12, 0]], 0.5, bias_sigma_m=0.0).id) == 2
    assert len(fused([0, 1], [[0, 0], [12, 0]], 0.5, bias_sigma_m=3.0).id) == 1


def test_three_biased_senders_give_one_track_an_object_in_any_order():
    rng = np.random.default_rng(1)
    objects = 40.0 * np.indices((20, 20)).reshape(2, -1).T
    xy = np.vstack([objects + rng.normal(0, 3, 2) + rng.normal(size=objects.shape) for _ in range(3)])
    mean, ids, order = np.hstack([xy, 0 * xy]), np.arange(1200), rng.permutation(1200)
    result = fuse(ids[order] // 400, ids[order], 0.0, 1.0, mean[order], np.eye(4), 3.0, 1e-5)
    assert result.id.tolist() == list(range(400))
    assert (result.group == order % 400).all()


def test_no_tracks_fuse_to_none_and_nan_is_refused():
    assert fused([], np.empty((0, 2)), 1.0).covariance.shape == (0, 4, 4)
    with pytest.raises(ValueError, match="finite"):
        fused([0], [[np.nan, 0]], 1.0)


def test_assignment_gains_as_much_as_scipys():
    rng = np.random.default_rng(2)
    for _ in range(300):
        gains = rng.normal(1, 2, rng.integers(1, 9, 2))
        gains *= rng.random(gains.shape) < 0.6
        row, column = gains.nonzero()
        start = np.searchsorted(row, np.arange(len(gains) + 1))
        chosen = assign(start, column.copy(), gains[row, column], gains.shape[1])
        chosen, best = chosen[chosen >= 0], gains.clip(0)[linear_sum_assignment(gains.clip(0), True)].sum()
        assert len(set(column[chosen])) == len(chosen)
        assert gains[row, column][chosen].sum() == pytest.approx(best)


def test_biases_are_those_of_one_joint_least_squares_fit():
    rng = np.random.default_rng(3)
    source, thing = np.array([0, 0, 0, 1, 1, 1, 2, 2]), np.array([0, 1, 2, 1, 2, 3, 3, 4])
    sigma_m = rng.uniform(0.5, 2, 8)
    xy = 100.0 * thing[:, None] + rng.normal(0, 3, (3, 2))[source] + rng.normal(0, 0.5, (8, 2))
    design = np.hstack([np.eye(3)[source], np.eye(5)[thing]]) / sigma_m[:, None]
    seen = np.vstack([xy / sigma_m[:, None], np.zeros((3, 2))])
    expected = np.linalg.lstsq(np.vstack([design, np.eye(3, 8) / 3.0]), seen, rcond=None)[0]
    assert_allclose(fused(source, xy, sigma_m, 3.0).bias, expected[source], atol=1e-3)


def test_a_bias_wider_than_a_lane_pairs_no_car_with_its_neighbour():
    cars = np.array([(east, north) for east in (0, 17, 41, 60) for north in (0, 3.5)])
    result = fused([0] * 8 + [1] * 8, np.vstack([cars, cars + np.array([2, 4])]), 0.5, 3.0)
    assert result.group.tolist() == 2 * list(range(8))
    assert_allclose(result.bias[[0, 8]], [[-1, -2], [1, 2]], atol=0.02)


def test_thousands_of_tracks_in_one_spot_stay_one_to_a_source():
    source = np.arange(3000) % 3
    result = fused(source, np.random.default_rng(4).normal(size=(3000, 2)), 1.0)
    assert len(set(zip(result.group, source, strict=True))) == 3000
