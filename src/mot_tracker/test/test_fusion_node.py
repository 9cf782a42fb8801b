"""Real local trackers watch traffic on a ring road, and the ground station fuses what they share."""

import math
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linear_sum_assignment

from mot_tracker.nodes.fusion import Fusion, FusionParams
from mot_tracker.nodes.track_tables import select
from mot_tracker.nodes.tracker import LocalTracker, TrackerParams
from uav_core import topics
from uav_core.equipment import Camera, Navigation, ObjectKind
from uav_core.errors import MessageError
from uav_core.frames import camera_rotation
from uav_core.identity import Identity
from uav_core.messages import Scan

VEHICLE = ObjectKind(size_m=4, speed_mps=8, course_time_s=20, spell_s=300, lifetime_s=600)
CAMERA = Camera(width_px=4000, height_px=4000, field_of_view_deg=90, period_s=0.5)
VEHICLES, BIAS_M, NOISE_M = 30, 3.0, 0.5


class Road:
    """Two lanes 4 m apart, with cars about 25 m apart in each."""

    def __init__(self, drive, mission, ground, seed):
        self.drive, self.mission, self.ground, self.rng = drive, mission, ground, np.random.default_rng(seed)
        lane = np.arange(VEHICLES) % 2
        self.radius_m, self.speed_mps = 60.0 + 4.0 * lane, 6.0 + lane
        self.angle_rad = (np.arange(VEHICLES) + self.rng.uniform(-0.6, 0.6, VEHICLES)) * math.tau / VEHICLES
        self.station = Fusion(
            FusionParams(identity=Identity(id=0), objects=VEHICLE, navigation=Navigation(gps_bias_m=BIAS_M))
        )
        drive(self.station, 0, (topics.MISSION, mission))
        self.fleet, self.time_s, self.heard = {}, 0, {}

    def launch(self, aircraft, boot=0):
        identity = Identity(id=aircraft, boot=boot)
        tracker = LocalTracker(TrackerParams(identity=identity, camera=CAMERA, objects=VEHICLE))
        self.drive(tracker, 0, (topics.MISSION, self.mission), (topics.TERRAIN, self.ground))
        self.fleet[aircraft] = tracker, self.rng.normal(0, BIAS_M, 2)

    def vehicles_m(self, time_s):
        places = self.radius_m * np.exp(1j * (self.angle_rad + self.speed_mps / self.radius_m * time_s))
        return places.view(float).reshape(-1, 2)

    def scan(self, time_s, bias_m):
        points_m = self.vehicles_m(time_s) + bias_m
        points_m = self.rng.normal(points_m[self.rng.random(len(points_m)) < 0.9], NOISE_M)
        covariance = np.tile((BIAS_M**2 + NOISE_M**2) * np.eye(2), (len(points_m), 1, 1))
        view = np.array([0, 0, 100.0]), camera_rotation(0, math.pi / 2, 0)
        return topics.SCAN, Scan(
            round(time_s * 1e9), *view, points_m, covariance, np.full(len(points_m), 1e-5)
        )

    def run(self, seconds):
        """The last picture's sure tracks."""
        for _ in range(seconds):
            self.time_s += 1
            for aircraft, (tracker, bias_m) in self.fleet.items():
                scans = (self.scan(self.time_s - before_s, bias_m) for before_s in (0.5, 0))
                tracks = self.drive(tracker, self.time_s, *scans)[topics.LOCAL_TRACKS]
                self.heard[aircraft] = select(tracks, tracks.hits > 1)
                self.drive(self.station, self.time_s, (topics.PEER_TRACKS, self.heard[aircraft]))
            picture = self.picture()
        return picture

    def picture(self, *heard):
        inputs = ((topics.PEER_TRACKS, each) for each in heard)
        fused = self.drive(self.station, self.time_s, *inputs, tick=True)[topics.FUSED_TRACKS]
        return select(fused, fused.existence > 0.5)

    def names(self, picture):
        """The id on each vehicle. An error that all tracks share is not held against them."""
        gaps_m = picture.mean[:, :2] - self.vehicles_m(self.time_s)[:, None]
        gaps_m -= np.mean([bias_m for _, bias_m in self.fleet.values()], axis=0)
        return picture.id[linear_sum_assignment((gaps_m**2).sum(axis=2))[1]].tolist()


@pytest.fixture
def road(drive, make_mission, level_ground, request):
    road = Road(drive, make_mission(expected_objects=30.0), level_ground, getattr(request, "param", 0))
    for aircraft in (1, 2, 3):
        road.launch(aircraft)
    road.run(8)
    return road


@pytest.mark.parametrize("road", range(3), indirect=True)
def test_three_aircraft_with_3_m_biases_give_30_tracks_with_steady_ids(road):
    names = road.names(road.picture())
    for _ in range(10):
        picture = road.run(1)
        assert len(picture.id) == VEHICLES and road.names(picture) == names


def test_hearing_tracks_again_makes_none_more_certain(road):
    before = road.picture()
    again = road.picture(*road.heard.values(), *road.heard.values())
    assert_allclose(again.covariance, before.covariance)
    road.time_s += 1
    restamped = [replace(each, stamp_ns=road.time_s * 10**9) for each in road.heard.values()]
    later = road.picture(*restamped)
    assert later.id.tolist() == before.id.tolist() and (later.existence <= before.existence).all()
    assert (np.linalg.det(later.covariance) > np.linalg.det(before.covariance)).all()


def test_ids_pass_to_an_aircraft_that_relieves_the_others(road):
    names = road.names(road.picture())
    road.launch(4)
    road.run(8)
    road.fleet = {4: road.fleet[4]}
    for _ in range(4):
        picture = road.run(5)
        assert len(picture.id) == VEHICLES and road.names(picture) == names


def test_ids_survive_the_reboot_of_the_only_aircraft(drive, make_mission, level_ground):
    road = Road(drive, make_mission(), level_ground, seed=0)
    road.radius_m, road.speed_mps = np.full(VEHICLES, 90.0), np.zeros(VEHICLES)
    road.angle_rad = np.arange(VEHICLES) * math.tau / VEHICLES
    road.launch(1)
    names = road.names(road.run(10))
    road.fleet.clear()
    road.run(30)
    road.launch(1, boot=1)
    picture = road.run(10)
    assert len(picture.id) == VEHICLES and road.names(picture) == names


def test_an_object_that_is_dropped_and_tracked_anew_gets_its_id_back(road):
    names, heard = road.names(road.picture()), road.heard.values()
    road.picture(*(select(each, each.id < 0) for each in heard))
    assert road.names(road.picture(*(replace(each, id=each.id + 10**6) for each in heard))) == names


def test_an_older_message_does_not_replace_a_newer_one(road):
    old = list(road.heard.values())
    now = road.run(2)
    assert_allclose(road.picture(*old).mean, now.mean)


@pytest.mark.parametrize(
    "column, spoil",
    [
        ("mean", lambda mean: mean * np.nan),
        ("mean", lambda mean: mean[:-1]),
        ("covariance", np.zeros_like),
        ("covariance", np.negative),
        ("existence", lambda existence: existence + 1),
        ("moving", lambda moving: moving * np.nan),
        ("seen_ns", lambda seen_ns: seen_ns + 3600 * 10**9),
        ("stamp_ns", lambda stamp_ns: stamp_ns + 3600 * 10**9),
    ],
)
def test_a_bad_message_is_dropped_and_counted(road, column, spoil):
    before, good = road.picture(), road.heard[2]
    with pytest.raises(MessageError, match=r"machine 2's .*\(1 so far"):
        road.picture(replace(good, **{column: spoil(getattr(good, column))}))
    assert road.station.dropped == {2: 1}
    assert_allclose(road.picture().mean, before.mean)
