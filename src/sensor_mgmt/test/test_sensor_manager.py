import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sensor_mgmt.sensor_manager import Pointing, SensorManager, SensorManagerParams
from uav_core import topics
from uav_core.camera import Optics
from uav_core.equipment import Camera
from uav_core.frames import level_rotations, look_angles
from uav_core.messages import Controller, FlightMode, Goal, Raster, Tracks

CAMERA_M, PATCH_M, TRACK_M = np.array([0.0, 0.0, 60.0]), (55.0, 5.0), (-50.0, 30.0)


def search_map(unfound_in_patch):
    values = np.zeros((40, 40), np.float32)
    values[20, 25] = unfound_in_patch
    return topics.SEARCH_MAP, Raster(0, np.array([-200.0, -200.0]), 10.0, 40, values.ravel())


def tracks(*existences):
    n = len(existences)
    columns = (
        np.arange(n),
        np.zeros(n, int),
        np.zeros(n, int),
        np.ones(n, int),
        np.array(existences),
        np.zeros(n),
    )
    gaussians = np.tile([*TRACK_M, 0, 0], (n, 1)), np.tile(9.0 * np.eye(4), (n, 1, 1))
    return topics.FUSED_TRACKS, Tracks(0, 1, 0, *columns, *gaussians)


def sees(command, place_m):
    rotation = level_rotations(*look_angles(command.point_m[None] - CAMERA_M))[0]
    return Optics(Camera(), 1.0).detection_probability(CAMERA_M, rotation, np.array([[*place_m, 0]]))[0] > 0


@pytest.fixture
def decider(drive, level_ground, make_pose):
    def decider(policy):
        manager = SensorManager(SensorManagerParams(pointing=Pointing(policy=policy)))
        drive(manager, 0, (topics.TERRAIN, level_ground), (topics.POSE, make_pose(0, CAMERA_M)))
        return lambda *inputs, time_s=0: drive(manager, time_s, *inputs)[topics.GIMBAL_COMMAND]

    return decider


@pytest.mark.parametrize("policy", ["gospa", "ospa", "hausdorff"])
def test_the_camera_searches_or_checks_a_track_whichever_has_more_at_stake(decider, policy):
    assert sees(decider(policy)(search_map(0.9), tracks(0.999)), PATCH_M)
    assert sees(decider(policy)(search_map(0.001), tracks(0.5)), TRACK_M)


@pytest.mark.parametrize("policy", ["gospa", "ospa", "hausdorff"])
def test_with_no_tracks_and_an_empty_map_the_camera_still_looks_at_ground_in_reach(decider, policy):
    assert math.hypot(*decider(policy)(search_map(0), tracks()).point_m[:2]) < 170


def test_the_camera_stops_staring_at_a_track_that_it_never_sees(decider):
    decide = decider("gospa")
    looks = [sees(decide(search_map(0.02), tracks(0.5)), TRACK_M) for _ in range(12)]
    assert looks[0] and not looks[-1]


def test_an_orbit_keeps_the_camera_on_its_centre(decider):
    goal = Goal(
        0, FlightMode.WORK, "", 1, 0.0, Controller.ORBIT, np.zeros(2), np.array([9, 8, 60.0]), 30, True
    )
    assert_allclose(decider("gospa")((topics.GOAL, goal), search_map(0.9), tracks()).point_m, (9, 8, 0))


def test_the_baselines_ignore_the_belief(decider):
    def pans_deg(policy):
        commands = [decider(policy)(search_map(0.9), tracks(0.5), time_s=t) for t in (0, 2.5, 7.5)]
        assert not any(command.follow_point for command in commands)
        return np.degrees([command.pan_rad for command in commands])

    assert_allclose(pans_deg("fixed"), 0)
    assert_allclose(pans_deg("sweep"), (0, 80, -80))
