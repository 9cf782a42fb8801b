"""A real detector may see an object far more often than the camera's model says."""

import math

import numpy as np
import pytest

from mot_tracker.nodes.tracker import LocalTracker, TrackerParams
from uav_core import topics
from uav_core.camera import Optics
from uav_core.frames import camera_rotation
from uav_core.messages import Scan

PARAMS, PERIOD_S, SIGMA_M = TrackerParams(), 0.4, 2.5


def view_with_pd(wanted):
    optics, down = Optics(PARAMS.camera, PARAMS.objects.size_m), camera_rotation(0, math.pi / 2, 0)
    cameras_m = [np.array([0.0, 0.0, height_m]) for height_m in range(50, 900, 2)]
    off = [abs(optics.detection_probability(each, down, np.zeros(3))[0] - wanted) for each in cameras_m]
    assert min(off) < 0.01
    return cameras_m[np.argmin(off)], down


@pytest.fixture
def watch(drive, make_mission, level_ground):
    def watch(people_m, modelled, real, seed, speed_mps=0.0):
        """The number of sure tracks after each frame of the second minute, and the age of the freshest."""
        tracker, rng, view = LocalTracker(PARAMS), np.random.default_rng(seed), view_with_pd(modelled)
        drive(tracker, 0, (topics.MISSION, make_mission()), (topics.TERRAIN, level_ground))
        counts, ages_s = [], []
        for time_s in np.arange(1, 300) * PERIOD_S:
            places_m = np.add(people_m, (0, speed_mps * (time_s - 60)))
            points_m = rng.normal(places_m[rng.random(len(places_m)) < real], SIGMA_M)
            errors_m2 = np.tile(SIGMA_M**2 * np.eye(2), (len(points_m), 1, 1))
            scan = Scan(round(time_s * 1e9), *view, points_m, errors_m2, np.full(len(points_m), 1e-6))
            tracks = drive(tracker, time_s, (topics.SCAN, scan))[topics.LOCAL_TRACKS]
            if time_s > 60:
                counts.append((tracks.existence > 0.5).sum())
                ages_s.append(time_s - tracks.seen_ns.max(initial=0) * 1e-9)
        return np.array(counts), np.array(ages_s)

    return watch


@pytest.mark.parametrize("speed_mps", [0.0, 0.8])
@pytest.mark.parametrize(("modelled", "real"), [(0.1, 0.5), (0.2, 0.9), (0.35, 1.0)])
def test_one_person_keeps_one_fresh_track(watch, modelled, real, speed_mps):
    runs = [watch([(0.0, 0.0)], modelled, real, seed, speed_mps) for seed in range(5)]
    counts, ages_s = np.concatenate(runs, axis=1)
    assert (counts == 1).mean() > 0.95 and np.quantile(ages_s, 0.95) < 3.0


@pytest.mark.parametrize("pd", [0.3, 0.7])
def test_three_people_together_keep_three_tracks_when_the_model_is_right(watch, pd):
    counts = [watch([(0.0, 0.0), (2.0, 0.0), (0.0, 2.0)], pd, pd, seed)[0] for seed in range(5)]
    assert np.mean(counts) == pytest.approx(3, abs=0.3)
