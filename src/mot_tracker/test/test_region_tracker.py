import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from mot_tracker.field_of_view import Sector, share_inside
from mot_tracker.model import Model
from mot_tracker.region_tracker import RegionTracker
from mot_tracker.sensors import RecordedScan

EXTENDED = {"sigma": 0.2, "extent_sigma": 2, "detections_per_object": 10}


def tracker_of(method="pmb", **sensors):
    model = {
        "region": {"x": (-500, 500), "y": (-500, 500)},
        "sensors": {name: {"detection_probability": 0.9} | sensor for name, sensor in sensors.items()},
    }
    model |= {"motion_noise": 0.05, "max_speed": 5, "survival_probability": 0.999, "births_per_scan": 0.02}
    return RegionTracker(Model.model_validate(model | {"initial_count": 5}), 1.0, method)


def test_the_share_in_a_field_of_view_agrees_with_sampling():
    rng, sector = np.random.default_rng(0), Sector(5.0, 0.0, 20.0, 100.0, math.pi, 0.5)
    means, P = rng.uniform((-120, -60), (10, 60), (60, 2)), np.array([[16.0, 5.0], [5.0, 9.0]])
    offset = (means[:, None] + rng.multivariate_normal([-5, 0], P, 4000)) @ [1, 1j]
    inside = (abs(offset) > 20) & (abs(offset) < 100) & (abs(np.angle(-offset)) < 0.5)
    assert_allclose(share_inside(sector, means, P[None]), inside.mean(axis=1), atol=0.04)


def test_bearings_are_compass_degrees_from_the_sensors_heading():
    tracker = tracker_of(
        radar={"range_sigma": 1, "bearing_sigma_deg": 0.5, "position": (10, 0), "heading_deg": 45}
    )
    for time_s in range(5):
        tracks = tracker.update(RecordedScan(time_s, "radar", np.array([[100.0, 45.0]]))).reported()
    assert_allclose(tracks.mean[:, :2], [[110, 0]], atol=0.1)


def test_a_sensor_ends_only_the_tracks_that_it_could_see_and_one_that_is_off_ends_none():
    tracker = tracker_of(wide={"sigma": 1}, east={"sigma": 1, "bearing_deg": (45, 135), "range": (0, 400)})
    for time_s in range(10):
        tracker.update(RecordedScan(time_s, "wide", np.array([[200.0, 0], [-200, 0]])))
    for time_s in range(10, 20):
        tracks = tracker.update(RecordedScan(time_s, "east", np.empty((0, 2)))).reported()
    assert_allclose(tracks.mean[:, :2], [[-200, 0]], atol=0.1)


@pytest.mark.parametrize("rate", [2, 60])
def test_a_clutter_rate_that_is_not_given_is_learnt(rate):
    rng, tracker = np.random.default_rng(1), tracker_of(mast={"sigma": 1})
    places = rng.uniform(-400, 400, (10, 2))
    for time_s in range(60):
        seen = rng.normal(places, 1)[rng.random(10) < 0.9]
        false = rng.uniform(-500, 500, (rng.poisson(rate), 2))
        tracks = tracker.update(RecordedScan(time_s, "mast", np.vstack([seen, false]))).reported()
    assert tracker.clutter["mast"].per_scan(0, 0) == pytest.approx(rate, abs=0.6 * math.sqrt(rate))
    assert len(tracks) == 10


@pytest.mark.parametrize("sensor", [{"sigma": 1}, EXTENDED, {"range_sigma": 1, "bearing_sigma_deg": 1}])
def test_a_live_sensors_bad_scans_are_dropped_and_counted(sensor):
    tracker, untroubled, point = tracker_of(mast=sensor), tracker_of(mast=sensor), np.ones((4, 2))
    for each in (tracker, untroubled):
        each.update(RecordedScan(10, "mast", point))
    bad = [
        (11, "mast", point * math.nan),
        (11, "other", point),
        (1, "mast", point),
        (math.nan, "mast", point),
    ]
    assert [tracker.offer(RecordedScan(*scan)) for scan in bad] == [None] * 4
    assert tracker.dropped_scans == {"mast": 3, "unknown": 1}
    after = [each.offer(RecordedScan(12, "mast", point)).existence for each in (tracker, untroubled)]
    assert_allclose(*after)


@pytest.mark.parametrize("method", ["pmb", "gnn", "mht"])
def test_extended_objects_side_by_side_keep_a_track_and_a_shape_each(method):
    rng, tracker = np.random.default_rng(2), tracker_of(method, radar=EXTENDED)
    for time_s in range(40):
        places = np.array([[2.0 * time_s, 0], [2.0 * time_s, 9]])
        hits = rng.normal(places.repeat(rng.poisson(10, 2), 0), (3, 1))
        scan = RecordedScan(time_s, "radar", np.vstack([hits, rng.uniform(-500, 500, (40, 2))]))
        tracks = tracker.update(scan).reported()
        assert (tracker.update(scan).reported().covariance == tracks.covariance).all()  # a repeat
    assert_allclose(tracks.mean[tracks.mean[:, 1].argsort(), :2], places, atol=1.5)
    assert_allclose(
        np.sqrt(tracker.extents["radar"].of(tracks.id)[:, (0, 1), (0, 1)]), [[3, 1]] * 2, rtol=0.25
    )


def test_a_burst_from_a_sensor_of_extended_objects_gives_few_tracks():
    rng, tracker = np.random.default_rng(3), tracker_of(radar=EXTENDED)
    for time_s in range(4):
        tracks = tracker.update(RecordedScan(time_s, "radar", rng.normal(0, 3, (100_000, 2))))
    assert len(tracks) < 200 and np.isfinite(tracks.mean).all()
