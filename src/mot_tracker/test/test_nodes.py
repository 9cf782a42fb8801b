import math
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from mot_tracker import METHODS
from mot_tracker.map_grid import read_raster
from mot_tracker.nodes.fleet_map import FleetMap, FleetMapParams
from mot_tracker.nodes.fusion import Fusion, FusionParams
from mot_tracker.nodes.settings import Tracking
from mot_tracker.nodes.tracker import LocalTracker, TrackerParams
from uav_core import topics
from uav_core.equipment import ObjectKind
from uav_core.errors import MessageError
from uav_core.frames import camera_rotation
from uav_core.identity import Identity, track_author
from uav_core.messages import Scan


def scan(time_s, above_m=(0, 0), seen_m=()):
    points_m = np.array(seen_m, float).reshape(-1, 2)
    view = np.array([*above_m, 60.0]), camera_rotation(0, math.pi / 2, 0)
    noise = np.tile(3.0 * np.eye(2), (len(points_m), 1, 1)), np.full(len(points_m), 2e-4)
    return topics.SCAN, Scan(round(time_s * 1e9), *view, points_m, *noise)


@pytest.fixture
def make_tracker(drive, make_mission, level_ground):
    def make_tracker(aircraft=1, hidden_share=0.0, **tracking):
        kinds = {"objects": ObjectKind(hidden_share=hidden_share), "tracking": Tracking(**tracking)}
        tracker = LocalTracker(TrackerParams(identity=Identity(id=aircraft), **kinds))
        drive(tracker, 0, (topics.MISSION, make_mission()), (topics.TERRAIN, level_ground))
        return tracker

    return make_tracker


@pytest.fixture
def watch(drive):
    def watch(tracker, start_s, end_s, **view):
        scans = [scan(time_s, **view) for time_s in np.arange(start_s, end_s, 0.4).tolist()]
        return drive(tracker, end_s, *scans)[topics.LOCAL_TRACKS]

    return watch


def test_a_miss_counts_only_inside_the_footprint(make_tracker, watch):
    tracker = make_tracker()
    assert watch(tracker, 1, 9, seen_m=[3, 4]).existence > 0.999
    unwatched = watch(tracker, 9, 69, above_m=(150, 0))
    assert unwatched.existence == pytest.approx(math.exp(-60 / 14_400), abs=1e-3)
    assert_allclose(unwatched.mean[:, :2], [[3, 4]], atol=0.01)
    missed = watch(tracker, 69, 79)  # it has surely left its place, and may have left the area
    assert unwatched.moving < 0.1 and missed.moving > 0.99 and missed.existence < 0.96


def test_a_person_lying_still_keeps_their_track_when_cover_may_hide_them_from_a_new_side(make_tracker, watch):
    after = []
    for hidden_share, then_above_m in ((0.2, (-5, -5)), (0.2, (9, 9)), (0.0, (-5, -5))):
        tracker = make_tracker(hidden_share=hidden_share)
        watch(tracker, 1, 9, above_m=(9, 9), seen_m=[3, 4])
        after.append(watch(tracker, 9, 10.5, above_m=then_above_m))
    assert after[0].existence > 0.99 and after[0].moving < 0.5
    assert after[1].moving > 0.7 and after[2].moving > 0.99


def test_a_detection_on_searched_ground_is_less_believed(make_tracker, watch):
    fresh, searched = make_tracker(), make_tracker()
    watch(searched, 1, 5)
    first = [watch(each, 5, 5.1, seen_m=[3, 4]).existence.sum() for each in (fresh, searched)]
    unfound_density = 1.1 * 0.89 * 5 / 80_000
    assert first[0] == pytest.approx(unfound_density / (unfound_density + 2e-4), rel=0.02)
    assert 0 < first[1] < first[0] / 5


def test_a_repeated_scan_changes_nothing_and_an_unusable_one_is_refused(make_tracker, watch, drive):
    tracker = make_tracker()
    watch(tracker, 1, 1.1, seen_m=[3, 4])
    assert drive(tracker, 2, scan(1, seen_m=[3, 4])) == {}
    singular = replace(scan(2, seen_m=[3, 4])[1], covariance_m2=np.zeros((1, 2, 2)))
    short = replace(scan(2, seen_m=[3, 4])[1], points_m=np.ones((2, 2)))
    nowhere = replace(scan(2)[1], camera_m=np.full(3, math.nan))
    unsound = [(topics.SCAN, each) for each in (singular, short, nowhere)]
    for bad in (*unsound, scan(2, seen_m=[math.nan, 4]), scan(-9, seen_m=[3, 4])):
        with pytest.raises(MessageError):
            drive(tracker, 2, bad)
    assert tracker.dropped_scans == 5
    assert watch(tracker, 2, 2.1, seen_m=[3, 4]).hits.tolist() == [2]


def test_one_look_leaves_its_miss_probability_on_the_fleets_map(make_tracker, drive, make_mission):
    coverage = drive(make_tracker(), 1, scan(1), tick=True)[topics.COVERAGE]
    inputs = (topics.MISSION, make_mission()), (topics.COVERAGE, coverage)
    grid, unfound = read_raster(drive(FleetMap(FleetMapParams()), 1, *inputs, tick=True)[topics.SEARCH_MAP])
    below, beside = grid.sample(unfound, np.array([[5.0, 5.0], [5.0, 25.0]])) / (5 / 800)
    assert (below, beside) == pytest.approx((1 - 0.89, 1), abs=0.007)


def test_two_aircraft_with_gps_biases_give_one_track_for_each_object(
    make_tracker, watch, drive, make_mission
):
    objects_m = np.array([[-9.0, 0.0], [9.0, 5.0]])
    heard = [
        (topics.PEER_TRACKS, watch(make_tracker(aircraft), start_s, 9, seen_m=objects_m + bias_m))
        for aircraft, start_s, bias_m in ((1, 3, (1.5, 0)), (2, 1, (-1.5, 1)))
    ]
    fusion = Fusion(FusionParams(identity=Identity(id=0)))
    fused = drive(fusion, 9, (topics.MISSION, make_mission()), *heard, tick=True)[topics.FUSED_TRACKS]
    assert_allclose(np.sort(fused.mean[:, :2], axis=0), objects_m, atol=1.6)
    assert track_author(fused.id).tolist() == [2, 2]  # the older member's
    again = drive(fusion, 9, *heard, *heard, tick=True)[topics.FUSED_TRACKS]
    assert_allclose(again.covariance, fused.covariance)


def test_a_person_lying_still_keeps_a_small_ellipse_for_minutes(make_tracker, watch, drive):
    heard = topics.PEER_TRACKS, watch(make_tracker(), 1, 21, seen_m=[3, 4])
    fused = drive(Fusion(FusionParams(identity=Identity(id=0))), 200, heard, tick=True)[topics.FUSED_TRACKS]
    assert_allclose(fused.mean[:, :2], [[3, 4]], atol=0.1)
    assert fused.existence > 0.95 and fused.covariance[0, 0, 0] < 5**2


def test_a_late_scan_counts_once_and_does_not_turn_time_back(make_tracker, drive):
    scans = [scan(time_s, seen_m=[3, 4]) for time_s in (1, 6, 2, 2)]
    tracks = drive(make_tracker(), 6, *scans)[topics.LOCAL_TRACKS]
    assert (tracks.hits.tolist(), tracks.seen_ns.tolist(), tracks.stamp_ns) == ([3], [6 * 10**9], 6 * 10**9)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("motion", ["imm", "single"])
def test_an_aircraft_tracks_by_any_method(make_tracker, watch, method, motion):
    tracks = watch(make_tracker(method=method, motion=motion), 1, 15, seen_m=[3, 4])
    sure = tracks.existence > 0.9
    assert_allclose(tracks.mean[sure, :2], [[3, 4]], atol=0.7)
    assert tracks.moving[sure] > 0.999 if motion == "single" else tracks.moving[sure] < 0.5
