import math
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import ndtr
from scipy.stats import chi2, multivariate_normal

from mot_tracker import Mode, Motion, Scan, Tracker

STEADY = Motion((Mode(0.5),), sojourn_s=10, birth_speed_sigma_mps=3)
PERSON = Motion((Mode(0.1, 20), Mode(1e-3, 0.5)), sojourn_s=60, birth_speed_sigma_mps=1)
R = np.array([[2.0, 0.6], [0.6, 1.0]])
NOTHING = np.empty((0, 2))


def constant_velocity(noise, dt_s):
    Q = noise * np.array([[dt_s**3 / 3, dt_s**2 / 2], [dt_s**2 / 2, dt_s]])
    return np.kron([[1, dt_s], [0, 1]], np.eye(2)), np.kron(Q, np.eye(2))


def kalman(x, P, z, noise, dt_s):
    F, Q = constant_velocity(noise, dt_s)
    x, P = F @ x, F @ P @ F.T + Q
    S = P[:2, :2] + R
    K = P[:, :2] @ np.linalg.inv(S)
    return x + K @ (z - x[:2]), P - K @ S @ K.T, multivariate_normal.pdf(z, x[:2], S)


def newborn(z):
    P = np.diag([0.0, 0.0, 9.0, 9.0])
    P[:2, :2] = R
    return np.array([*z, 0.0, 0.0]), P


def certain(time_s, points):
    """Every object is detected, and every detection is an object."""
    return Scan(time_s, points, R, 1.0, 0.0, 1e-12)


def camera(time_s, centre, points=NOTHING, half_width_m=25.0):
    def share_inside(mean, covariance):
        sigma, offset = np.sqrt(np.diagonal(covariance, axis1=1, axis2=2)), np.asarray(centre) - mean
        return 0.9 * (ndtr((offset + half_width_m) / sigma) - ndtr((offset - half_width_m) / sigma)).prod(
            axis=1
        )

    return Scan(time_s, points, R, share_inside, 5e-6, 1e-6)


def coasted_person():
    """Watched at the origin for ten seconds, then out of view until 600 s."""
    tracker = Tracker(PERSON)
    for time_s in range(10):
        tracker.update(camera(time_s, (0, 0), [[0.0, 0.0]]))
    for time_s in range(10, 600, 2):
        tracks = tracker.update(camera(time_s, (1e5, 0)))
    return tracker, tracks


def test_one_mode_and_one_object_is_the_kalman_filter():
    rng, tracker = np.random.default_rng(0), Tracker(STEADY)
    tracker.update(certain(0.0, [[5.0, 7.0]]))
    (x, P), time_s = newborn([5.0, 7.0]), 0.0
    for dt_s in [1.0, 0.3, 0.0, 2.5, 40.0, 1.0]:
        z, time_s = x[:2] + dt_s * x[2:] + rng.normal(size=2), time_s + dt_s
        x, P, _ = kalman(x, P, z, 0.5, dt_s)
        tracks = tracker.update(certain(time_s, [z]))
        assert_allclose(tracks.mean, [x], atol=1e-8)
        assert_allclose(tracks.covariance, [P], atol=1e-8)
    assert (tracks.hits[0], tracks.first_seen_s[0], tracks.last_seen_s[0]) == (7, 0.0, time_s)


def test_three_modes_are_the_textbook_imm():
    noises, rng = [0.05, 1.0, 5.0], np.random.default_rng(1)
    tracker = Tracker(Motion(tuple(map(Mode, noises)), sojourn_s=4, birth_speed_sigma_mps=3))
    rates = (np.ones((3, 3)) - 3 * np.eye(3)) / (2 * 4)
    switch = np.linalg.matrix_power(np.eye(3) + rates / 2**24, 2**24)
    tracker.update(certain(0, [[0.0, 0.0]]))
    x, P = (np.array([part] * 3) for part in newborn([0.0, 0.0]))
    mu = np.full(3, 1 / 3)
    for time_s in range(1, 12):
        z = np.array([2.0 * time_s, 0.3 * max(time_s - 5, 0) ** 2]) + rng.normal(0, 0.5, 2)
        joint, results = mu[:, None] * switch, []
        for w, noise in zip((joint / joint.sum(axis=0)).T, noises, strict=True):
            d = x - w @ x
            results.append(kalman(w @ x, np.tensordot(w, P, 1) + (w * d.T) @ d, z, noise, 1.0))
        x, P, fit = map(np.array, zip(*results, strict=True))
        mu = joint.sum(axis=0) * fit / (joint.sum(axis=0) @ fit)
        tracks = tracker.update(certain(time_s, [z]))
        assert_allclose(tracks.mode_probability, [mu], atol=1e-6)
        assert_allclose(tracks.mean, [mu @ x], atol=1e-6)


def test_existence_follows_bayes_rule_through_a_birth_a_miss_and_a_hit():
    tracker = Tracker(replace(STEADY, lifetime_s=20.0))
    scan, survival = Scan(0.0, [[0.0, 0.0]], R, 0.8, 3e-4, 1e-4), math.exp(-1 / 20)
    assert_allclose(tracker.update(scan).existence, [0.25])
    r = 0.25 * survival * 0.2 / (1 - 0.25 * survival * 0.8)
    assert_allclose(tracker.update(replace(scan, time_s=1.0, points=NOTHING)).existence, [r])
    r *= survival
    hit = r * 0.8 * kalman(*newborn([0, 0]), np.array([1.0, 2.0]), 0.5, 2.0)[2] / 4e-4
    total = hit + 1 - 0.8 * r
    tracks = tracker.update(replace(scan, time_s=2.0, points=[[1.0, 2.0]]))
    assert_allclose(tracks.existence, [(hit + 0.2 * r) / total, 0.25 * (1 - hit / total)])


def test_nees_is_in_its_chi_square_band_despite_misses_and_clutter():
    rng, tracker, count = np.random.default_rng(2), Tracker(STEADY), 400
    F, Q = constant_velocity(0.5, 1.0)
    x = np.column_stack([rng.uniform(0, 2e4, (count, 2)), rng.normal(0, 3, (count, 2))])
    for time_s in range(20):
        x = x @ F.T + rng.multivariate_normal(np.zeros(4), Q, count)
        seen = (x[:, :2] + rng.multivariate_normal([0, 0], R, count))[rng.random(count) < 0.9]
        points = np.vstack([seen, rng.uniform(0, 2e4, (400, 2))])
        tracks = tracker.update(Scan(time_s, points, R, 0.9, 1e-6, 1e-8 if time_s else 1e-6)).reported()
    assert abs(len(tracks) - count) <= 2
    nearest = np.linalg.norm(tracks.mean[:, None, :2] - x[:, :2], axis=2).argmin(axis=1)
    error = tracks.mean - x[nearest]
    nees = np.einsum("na,nab,nb->", error, np.linalg.inv(tracks.covariance), error)
    assert chi2.ppf(0.005, error.size) < nees < chi2.ppf(0.995, error.size)


def test_a_miss_counts_only_inside_the_footprint():
    tracker = Tracker(PERSON)
    for time_s in range(5):
        tracker.update(camera(time_s, (0, 0), [[-20.0, 0.0], [20.0, 0.0]]))
    for time_s in np.arange(5, 9, 0.2):
        tracks = tracker.update(camera(time_s, (30, 0)))
    assert tracks.reported().id.tolist() == [0]
    assert tracks.existence[0] > 0.999


def test_a_track_unseen_for_ten_minutes_is_found_again_under_its_id():
    tracker, tracks = coasted_person()
    assert tracks.existence[0] > 0.999 and math.sqrt(tracks.covariance[0, 0, 0]) > 50
    for time_s in range(600, 605):
        tracks = tracker.update(camera(time_s, (70, -40), [[75.0, -50.0]])).reported()
    assert tracks.id.tolist() == [0]
    assert_allclose(tracks.mean[0, :2], [75, -50], atol=1)


@pytest.mark.parametrize("looks_after", [0, 15])
def test_a_false_alarm_in_a_wide_gate_neither_captures_nor_kills(looks_after):
    tracker, _ = coasted_person()
    tracker.update(camera(600, (-60, 0), [[-60.0, 0.0]]))
    for look in range(looks_after):
        tracks = tracker.update(camera(600.2 + 0.2 * look, (-60, 0)))
        assert tracks.existence[0] > 0.99
    for time_s in range(610, 615):
        tracks = tracker.update(camera(time_s, (70, -40), [[75.0, -50.0]])).reported()
    assert tracks.id.tolist() == [0]
    assert_allclose(tracks.mean[0, :2], [75, -50], atol=1)


def test_a_track_ends_on_leaving_the_region():
    tracker = Tracker(STEADY, region=(0, 100, 0, 100))
    for time_s in range(10):
        tracker.update(certain(time_s, [[10.0 * time_s + 8, 50.0]]))
    assert len(tracker.update(Scan(10, NOTHING, R, 0.0, 0.0, 0.0)).reported()) == 0


def test_over_the_limit_the_least_likely_tracks_go():
    tracker, points = Tracker(STEADY, max_tracks=2), [[0.0, 0.0], [100.0, 0.0], [200.0, 0.0]]
    assert tracker.update(Scan(0, points, R, 0.9, 1e-4, [3e-4, 1e-4, 2e-4])).id.tolist() == [0, 2]
    assert tracker.update(Scan(1, points[2:], R, 0.9, 1e-4, 1e-6)).reported().id.tolist() == [2]


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(
    st.integers(0, 999),
    st.sampled_from([0.0, 0.5, 1.0]),
    st.sampled_from([0.0, 1e-12, 1e-3, 10.0]),
    st.sampled_from([1e-3, 1.0, 1e3]),
    st.lists(st.sampled_from([0.0, 1e-3, 1.0, 5000.0]), min_size=2, max_size=8),
)
def test_tracks_stay_valid_and_ignore_the_order_of_detections(seed, detected, clutter, sigma_m, gaps_s):
    rng, forward, backward = np.random.default_rng(seed), Tracker(PERSON), Tracker(PERSON)
    for time_s in np.cumsum(gaps_s):
        points = 5e6 + rng.normal(0, 3 * sigma_m, (rng.integers(4), 2))
        scan = Scan(time_s, points, sigma_m**2 * R, detected, clutter, 1e-5)
        tracks, other = forward.update(scan), backward.update(replace(scan, points=points[::-1]))
        assert ((tracks.existence > 0) & (tracks.existence < 1)).all()
        assert (np.linalg.eigvalsh(tracks.covariance) > 0).all()
        assert (np.diff(tracks.id) > 0).all()
        assert_allclose(tracks.mode_probability.sum(axis=1), 1.0)
        assert_allclose(tracks.existence.sum(), other.existence.sum(), atol=0.02)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"time_s": -6.0}, "older"),
        ({"time_s": math.nan}, "finite"),
        ({"points": [[0.0, math.nan]]}, "position"),
        ({"points": [[0.0, 0.0, 0.0]]}, "shape"),
        ({"covariance": np.ones((2, 2))}, "positive definite"),
        ({"detection_probability": 1.5}, "between 0 and 1"),
        ({"detection_probability": lambda mean, _: mean[:, 0] + 2, "points": NOTHING}, "between 0 and 1"),
        ({"clutter_density": -1.0}, "densities"),
        ({"birth_density": [1.0, 2.0]}, "shape"),
    ],
)
def test_a_bad_scan_is_refused_and_changes_nothing(change, complaint):
    tracker, untroubled, good = Tracker(STEADY), Tracker(STEADY), certain(1.0, [[1.0, 1.0]])
    for each in (tracker, untroubled):
        each.update(certain(0.0, [[0.0, 0.0]]))
    with pytest.raises(ValueError, match=complaint):
        tracker.update(replace(good, **change))
    assert (tracker.update(good).covariance == untroubled.update(good).covariance).all()


def test_earlier_results_are_not_overwritten():
    tracker = Tracker(STEADY)
    first = tracker.update(certain(0.0, [[0.0, 0.0]]))
    tracker.update(certain(1.0, [[1.0, 1.0]]))
    assert (first.mean == 0).all() and first.hits[0] == 1 and first.last_seen_s[0] == 0


def test_importing_the_tracker_loads_neither_scores_nor_files():
    check = "import sys, mot_tracker; sys.exit(bool({'scipy.optimize', 'pydantic'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


@pytest.mark.parametrize(("count", "order"), [(4, [0, 1, 2, 3]), (2, [1, 0])], ids=["group", "lone pair"])
def test_members_of_a_group_abreast_keep_their_sides_but_a_pair_may_cross(count, order):
    tracker = Tracker(Motion((Mode(0.01),), sojourn_s=10, birth_speed_sigma_mps=10))
    for time_s in range(60):
        inner_m = 2.95 - 0.1 * time_s  # they change sides half way
        north_m = [-inner_m, inner_m] if count == 2 else [-6, -inner_m, inner_m, 6]
        points = np.column_stack([np.full(count, 10.0 * time_s), north_m])
        tracks = tracker.update(Scan(time_s, points, np.eye(2), 0.99, 1e-6, 1e-5)).reported()
    assert tracks.id[tracks.mean[:, 1].argsort()].tolist() == order
    assert (tracks.first_seen_s == 0).all()
