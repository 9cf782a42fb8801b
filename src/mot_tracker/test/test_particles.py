import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from mot_tracker import Mode, Motion, Scan, Tracker, predict
from mot_tracker.particles import FrameModel, FrameTracker, ParticleFilter, clouds
from mot_tracker.particles.branching import branch


def frames(seed, paths, snr, side=64):
    rng, pixels = np.random.default_rng(seed), np.arange(side)
    for places in paths:
        across, down = (np.exp(-0.5 * (pixels - places[:, axis, None]) ** 2) for axis in (0, 1))
        yield rng.normal(snr * down.T @ across, 1)


def test_branching_is_unbiased_and_leaves_average_particles_alone():
    weight, (parent, new) = np.array([0.01, 0.2, 0.55, 0.04, 0.15, 0.05]), (np.empty(18, int), np.empty(18))
    expected = np.zeros(6)
    for uniform in np.arange(0.5, 1000) / 1000:
        size = branch(weight, 6, uniform, parent, new)
        expected += np.bincount(parent[:size], new[:size], 6) / 1000
        assert new[:size][parent[:size] == 1].tolist() == [0.2]
    assert_allclose(expected, weight, atol=1e-3)


def test_one_objects_filter_agrees_with_the_kalman_filter_and_keeps_its_size():
    rng, mean, variance = np.random.default_rng(0), 0.0, 4.0
    particles = ParticleFilter(rng.normal(0, 2, (20_000, 1)), rng)
    for z in rng.normal(0, 1, 40).cumsum():
        particles.states += rng.normal(0, 1, particles.states.shape)
        particles.update(-0.5 * (particles.states[:, 0] - z) ** 2)
        variance = 1 / (1 / (variance + 1) + 1)
        mean += variance * (z - mean)
        assert (particles.mean[0], particles.covariance[0, 0]) == pytest.approx((mean, variance), abs=0.06)
        assert 15_000 < len(particles.states) < 25_000
    with pytest.raises(ValueError, match="finite"):
        particles.update(-math.inf)


@pytest.mark.parametrize("mode", [Mode(0.5), Mode(0.5, 3.0, 0.4), Mode(0.0)])
def test_particles_move_as_the_gaussian_does(mode):
    start = np.tile([1.0, 2, 3, -1, 0, 0, 0], (50_000, 1))
    moved = clouds.move(start, Motion((mode,), 1, 1).table(), 1.0, 2.0, np.random.default_rng(0))[:, :4]
    mean, covariance = predict(mode, start[:1, :4], np.zeros((4, 4)), 2.0)
    assert_allclose(moved.mean(axis=0), mean[0], atol=0.02)
    assert_allclose(np.cov(moved.T), covariance[0], atol=0.03)


def test_a_cloud_moves_out_of_where_a_sensor_looked_and_saw_nothing():
    tracker = Tracker(Motion((Mode(0.0),), 1, 0), "particle")
    tracker.update(Scan(0, [[0, 0]], 100 * np.eye(2), 0.9, 1e-9, 1e-3))
    for time_s in range(1, 6):
        tracks = tracker.update(Scan(time_s, [], np.eye(2), lambda at, _: 0.9 * (at[:, 0] < 0), 1e-9, 0))
    assert (
        tracks.mean[0, 0] == pytest.approx(10 * math.sqrt(2 / math.pi), abs=1.5)
        and tracks.existence[0] > 0.99
    )


@pytest.mark.parametrize("snr", [1.5, 4, 40])
def test_crossing_objects_faint_or_bright_keep_their_ids(snr):
    paths, tracker = np.linspace([[10, 12], [10, 52]], [[54, 52], [54, 12]], 60), FrameTracker(FrameModel())
    shown = [tracker.update(step, frame).reported() for step, frame in enumerate(frames(0, paths, snr))]
    early, late = (shown[step].take(shown[step].mean[:, 3].argsort()[::-1]) for step in (22, -1))
    assert_allclose(late.mean[:, :2], paths[-1], atol=1.5)
    assert early.id.tolist() == late.id.tolist()


def test_noise_on_a_slope_gives_hardly_a_track_and_bad_frames_are_refused():
    tracker, slope = FrameTracker(FrameModel()), 100 + 0.3 * np.arange(64)
    noise = frames(1, np.empty((100, 0, 2)), 0)
    assert sum(len(tracker.update(step, frame + slope).reported()) for step, frame in enumerate(noise)) < 5
    for step, frame in ((5, np.eye(64)), (100, np.eye(32)), (100, np.full((64, 64), math.nan))):
        with pytest.raises(ValueError, match=r"frame|pixels"):
            tracker.update(step, frame)
