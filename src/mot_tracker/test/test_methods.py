"""What every method must do."""

from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import chi2

from mot_tracker import METHODS, Mode, Motion, PolarScan, Scan, Tracker
from mot_tracker.nodes.settings import Tracking

STEADY = Motion((Mode(0.5),), sojourn_s=10, birth_speed_sigma_mps=3)
R = np.array([[2.0, 0.6], [0.6, 1.0]])
F = np.kron([[1, 1], [0, 1]], np.eye(2))
Q = np.kron(0.5 * np.array([[1 / 3, 1 / 2], [1 / 2, 1]]), np.eye(2))
each_method = pytest.mark.parametrize("method", METHODS)


def correct(x, P, innovation, H, noise):
    K = P @ H.T @ np.linalg.inv(H @ P @ H.T + noise)
    return x + K @ innovation, P - K @ H @ P


def crowd(seed, count, steps, side_m=2e4):
    rng = np.random.default_rng(seed)
    x = np.column_stack([rng.uniform(0, side_m, (count, 2)), rng.normal(0, 3, (count, 2))])
    for time_s in range(steps):
        x = x @ F.T + rng.multivariate_normal(np.zeros(4), Q, count)
        seen = (x[:, :2] + rng.multivariate_normal([0, 0], R, count))[rng.random(count) < 0.9]
        points, density = np.vstack([seen, rng.uniform(0, side_m, (count, 2))]), count / side_m**2
        yield x, Scan(time_s, points, R, 0.9, density, density * (0.01 if time_s else 1))


def test_a_scenario_can_name_every_method():
    assert get_args(Tracking.model_fields["method"].annotation) == METHODS


@each_method
def test_one_object_that_is_always_seen_follows_the_kalman_filter(method):
    rng, tracker = np.random.default_rng(0), Tracker(STEADY, method)
    x, P = np.zeros(4), np.diag([0.0, 0, 9, 9]) + np.pad(R, (0, 2))
    tracker.update(Scan(0, [[0, 0]], R, 1.0, 0.0, 1e-12))
    for time_s in range(1, 9):
        x, P = F @ x, F @ P @ F.T + Q
        z = x[:2] + rng.normal(size=2)
        x, P = correct(x, P, z - x[:2], np.eye(2, 4), R)
        tracks = tracker.update(Scan(time_s, [z], R, 1.0, 0.0, 1e-12)).reported()
    assert_allclose(tracks.mean, [x], atol=0.3 if method == "particle" else 1e-5)
    assert_allclose(tracks.covariance, [P], atol=0.3 if method == "particle" else 1e-5)


@each_method
def test_a_crowd_in_clutter_is_counted_and_its_covariances_are_honest(method):
    tracker = Tracker(STEADY, method)
    (*_, (truth, tracks)) = ((x, tracker.update(scan).reported()) for x, scan in crowd(1, 150, 15))
    assert abs(len(tracks) - 150) <= 4
    error = (
        tracks.mean - truth[np.linalg.norm(tracks.mean[:, None, :2] - truth[:, :2], axis=2).argmin(axis=1)]
    )
    nees = np.einsum("na,nab,nb->", error, np.linalg.inv(tracks.covariance), error)
    assert nees < chi2.ppf(0.999, error.size)
    # An intensity keeps a share of weight for a miss even when there was a detection, which widens it.
    assert nees > chi2.ppf(0.001, error.size) * (0.75 if "phd" in method else 1)


@pytest.mark.parametrize("method", sorted(set(METHODS) - {"particle"}))
def test_late_reordered_and_repeated_scans_give_the_same_tracks(method):
    """Fault 25."""
    scans, rng = [scan for _, scan in crowd(2, 6, 20, side_m=600)], np.random.default_rng(0)
    tidy, untidy = Tracker(STEADY, method), Tracker(STEADY, method)
    (*_, expected) = (tidy.update(scan).reported() for scan in scans)
    for index in np.argsort(np.tile(range(20), 2) + rng.uniform(0, 5, 40)) % 20:
        tracks = untidy.update(scans[index]).reported()
        assert (np.linalg.eigvalsh(tracks.covariance) > 0).all()
    assert untidy.repeated_scans == 20 and untidy.late_scans > 2
    order, expected_order = tracks.mean[:, 0].argsort(), expected.mean[:, 0].argsort()
    assert_allclose(tracks.mean[order], expected.mean[expected_order], atol=1e-6)
    assert_allclose(tracks.covariance[order], expected.covariance[expected_order], atol=1e-6)


@each_method
def test_a_burst_in_one_spot_stays_small_and_spares_other_tracks(method):
    rng, tracker = np.random.default_rng(3), Tracker(STEADY, method)
    for time_s in range(7):
        burst = rng.normal(0, 1.5, (100_000 * (time_s >= 4), 2))
        tracks = tracker.update(Scan(time_s, np.vstack([burst, [[500.0, 0.0]]]), R, 0.9, 1e-5, 1e-5))
    assert len(tracks) < 2000 and tracker.dropped_detections > 290_000
    assert (tracks.id[0], tracks.hits[0]) == (0, 7) and np.isfinite(tracks.mean).all()


@each_method
def test_empty_scans_end_every_track(method):
    tracker = Tracker(replace(STEADY, lifetime_s=50), method, class_count=2)
    counts = [len(tracker.update(Scan(t, [[0, 0]] * (2 <= t < 6), R, 0.9, 1e-5, 1e-5))) for t in range(20)]
    assert counts[0] == counts[-1] == 0 and counts[5] >= 1


@each_method
def test_classes_keep_apart_two_objects_that_meet_and_turn_back(method):
    tracker = Tracker(Motion((Mode(4.0),), 10, 3), method, class_count=2)
    for time_s in range(21):
        points = np.outer([-1, 1], [0.3 + abs(time_s - 10), 0])
        scan = Scan(time_s, points, 0.3 * np.eye(2), 0.99, 1e-6, 1e-6, class_likelihood=[[99, 1], [1, 99]])
        tracks = tracker.update(scan).reported()
    assert tracks.id.tolist() == [0, 1] and tracks.mean[0, 0] < -9
    assert_allclose(tracks.class_probability, np.eye(2), atol=0.02)


@each_method
def test_two_sensors_of_bearings_locate_an_object(method):
    rng, tracker, place = np.random.default_rng(0), Tracker(Motion((Mode(0.01),), 10, 1), method), 300 + 400j
    for step in range(30):
        at = 600.0 * (step % 2)
        bearing = rng.normal(np.angle(place - at), 0.01)
        where = {"position_m": (at, 0), "measures": ("bearing",)}
        tracks = tracker.update(
            PolarScan(step / 2, [[bearing]], [1e-4], 0.95, 0.01, 1e-8, **where)
        ).reported()
    assert_allclose(tracks.mean[:, :2], [[300, 400]], atol=12)


def test_range_bearing_and_range_rate_are_the_extended_kalman_filter():
    def measure(x):
        offset, r = x[:2] - (10, -20), np.hypot(*x[:2] - (10, -20))
        return np.array([r, np.arctan2(offset[1], offset[0]), offset @ (x[2:] - (1, 2)) / r])

    tracker, noise = Tracker(STEADY), np.array([1.0, 1e-5, 0.04])
    tracker.update(Scan(0, [[-400, -19]], R, 1.0, 0.0, 1e-12))
    x, P = np.array([-400.0, -19, 0, 0]), np.diag([0.0, 0, 9, 9]) + np.pad(R, (0, 2))
    sensor = {"measures": ("range", "bearing", "range_rate"), "position_m": (10, -20), "velocity_mps": (1, 2)}
    for time_s in range(1, 6):  # the bearing crosses ±π
        x, P, z = F @ x, F @ P @ F.T + Q, measure(np.array([-400 + time_s, -19 - 0.7 * time_s, 1, -0.7]))
        H = np.column_stack([(measure(x + step) - measure(x - step)) / 2e-5 for step in 1e-5 * np.eye(4)])
        innovation = z - measure(x)
        innovation[1] = np.angle(np.exp(1j * innovation[1]))
        x, P = correct(x, P, innovation, H, np.diag(noise))
        tracks = tracker.update(PolarScan(time_s, [z], noise, 1.0, 0.0, 1e-14, **sensor)).reported()
        assert_allclose(tracks.mean, [x], atol=1e-5)
        assert_allclose(tracks.covariance, [P], atol=1e-5)


@pytest.mark.parametrize(("method", "tolerance"), [("pmb", 1e-7), ("particle", 0.4)])
def test_constant_acceleration_is_the_six_state_kalman_filter(method, tolerance):
    A = np.kron([[1, 1, 0.5], [0, 1, 1], [0, 0, 1]], np.eye(2))
    jerk = 0.2 * np.kron([[1 / 20, 1 / 8, 1 / 6], [1 / 8, 1 / 3, 1 / 2], [1 / 6, 1 / 2, 1]], np.eye(2))
    tracker = Tracker(Motion((Mode.constant_acceleration(0.2),), 10, 3), method)
    tracker.update(Scan(0, [[0, 0]], R, 1.0, 0.0, 1e-12))
    x, P = np.zeros(6), np.diag([0.0, 0, 9, 9, 1, 1]) + np.pad(R, (0, 4))
    for time_s in range(1, 10):
        x, P, z = A @ x, A @ P @ A.T + jerk, np.array([0.4 * time_s**2, time_s])
        x, P = correct(x, P, z - x[:2], np.eye(2, 6), R)
        tracks = tracker.update(Scan(time_s, [z], R, 1.0, 0.0, 1e-12)).reported()
    assert_allclose(np.hstack([tracks.mean, tracks.acceleration]), [x], atol=tolerance)
    assert_allclose(tracks.covariance, [P[:4, :4]], atol=tolerance)


@pytest.mark.parametrize("method", ["pmb", "particle"])
def test_mode_probabilities_tell_a_turn_from_a_stop(method):
    modes = Mode.constant_velocity(0.05), Mode.coordinated_turn(0.3, 0.05), Mode.stopped(braking_s=1)
    tracker, place, velocity, likeliest = Tracker(Motion(modes, 15, 3), method), 0j, 3 + 0j, []
    for time_s in range(45):
        velocity *= (1, np.exp(0.3j), 0.4)[time_s // 15]
        place += velocity
        tracks = tracker.update(Scan(time_s, [[place.real, place.imag]], 0.1 * np.eye(2), 0.99, 1e-6, 1e-6))
        likeliest.append(tracks.mode_probability[tracks.existence.argmax()].argmax())
    assert likeliest[14::15] == [0, 1, 2]


def test_a_score_multiplies_the_odds_of_a_new_object():
    scan = Scan(0, [[0, 0], [100, 0], [200, 0]], R, 0.9, 1e-4, 1e-4, score=[0.5, 0.9, 0.2])
    assert_allclose(Tracker(STEADY).update(scan).existence, [0.5, 0.9, 0.2])


def test_simultaneous_scans_go_worst_first_whichever_comes_first():
    rng, results = np.random.default_rng(4), []
    scans = [
        Scan(t, rng.normal(0, 4, (3, 2)), v * R, 0.9, 1e-3, 1e-3, sensor=str(v))
        for t in range(3)
        for v in (9, 1)
    ]
    for order in (range(6), (1, 0, 3, 2, 5, 4)):
        tracker = Tracker(STEADY)
        results.append(np.sort([tracker.update(scans[i]) for i in order][-1].existence))
    assert_allclose(*results)


def test_a_car_that_overtakes_a_group_abreast_keeps_its_id():
    rng, tracker, lanes = np.random.default_rng(5), Tracker(Motion((Mode(0.05),), 10, 8)), 4.0 * np.arange(5)
    for time_s in range(30):
        points = np.column_stack([np.full(5, 5.0 * time_s), lanes])
        points[4] = -60 + 9 * time_s, 25 - time_s
        tracks = tracker.update(Scan(time_s, rng.normal(points, 0.5), 0.25 * np.eye(2), 0.99, 1e-6, 1e-5))
    assert_allclose(tracks.reported().mean[:, :2], points, atol=1.5)
