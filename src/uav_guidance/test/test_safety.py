import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from uav_core import topics
from uav_core.equipment import Airframe
from uav_core.messages import FlightCommand
from uav_guidance.safety import Safety, SafetyParams


def setpoint(time_s, velocity_mps=(0, 0, 0), centre_m=(0, 0, 0), radius_m=0.0):
    stamp_ns, vectors = round(time_s * 1e9), (np.array(velocity_mps, float), np.array(centre_m, float))
    return topics.SETPOINT, FlightCommand(stamp_ns, stamp_ns + 10**9, *vectors, radius_m, False, False)


@pytest.fixture
def safety(drive, make_mission, make_pose):
    safety = Safety(SafetyParams())
    drive(safety, 0, (topics.MISSION, make_mission()), (topics.POSE, make_pose(0, (0, 0, 50))))
    return safety


def test_a_safe_setpoint_passes_unchanged_and_a_wild_one_is_brought_within_the_envelope(safety, drive):
    assert_allclose(drive(safety, 0, setpoint(0, (3, -4, 1)))[topics.COMMAND].velocity_mps, (3, -4, 1))
    assert_allclose(drive(safety, 0, setpoint(0, (30, -40, -9)))[topics.COMMAND].velocity_mps, (6, -8, -3))


def test_an_aircraft_above_the_ceiling_is_sent_down(safety, drive, make_pose):
    outputs = drive(safety, 0, (topics.POSE, make_pose(0, (0, 0, 121))), setpoint(0, (0, 0, 3)))
    assert outputs[topics.COMMAND].velocity_mps[2] < 0


def test_nothing_is_commanded_without_a_mission_a_fresh_pose_and_a_sound_setpoint(safety, drive, make_pose):
    assert drive(safety, 0, setpoint(0, (math.nan, 0, 0))) == {}
    assert drive(safety, 0, setpoint(-2, (1, 0, 0))) == {}
    assert drive(safety, 2, setpoint(2, (1, 0, 0))) == {}
    assert drive(Safety(SafetyParams()), 0, (topics.POSE, make_pose(0, (0, 0, 50))), setpoint(0)) == {}


def test_the_aircraft_holds_when_setpoints_stop(safety, drive, make_pose):
    drive(safety, 0, setpoint(0, (5, 0, 0)))
    assert drive(safety, 0.8, (topics.POSE, make_pose(0.8, (4, 0, 50)))) == {}
    held = drive(safety, 1.2, (topics.POSE, make_pose(1.2, (6, 0, 50))))[topics.COMMAND]
    assert_allclose(held.velocity_mps, 0)


def test_a_neighbour_ahead_is_passed_on_the_right_unless_it_is_a_level_away(
    safety, drive, make_pose, make_neighbours
):
    def command(neighbour_m):
        neighbours = topics.NEIGHBOURS, make_neighbours(0, {2: neighbour_m}, (-10, 0, 0))
        pose = topics.POSE, make_pose(0, (0, 0, 50), (10, 0, 0))
        return drive(safety, 0, neighbours, pose, setpoint(0, (10, 0, 0)))[topics.COMMAND].velocity_mps

    assert command((70, 0, 50))[1] < -1
    assert_allclose(command((70, 0, 65)), (10, 0, 0))


def test_a_fixed_wing_is_never_left_on_a_loiter_that_crosses_the_fence(drive, make_mission, make_pose):
    plane = Airframe(kind="fixed_wing", cruise_speed_mps=22, max_bank_deg=40)
    safety, mission = Safety(SafetyParams(airframe=plane)), make_mission(fence_m=make_mission().fence_m * 5)
    inputs = (topics.MISSION, mission), (topics.POSE, make_pose(0, (1150, 0, 50), (22, 0, 0)))
    command = drive(safety, 0, *inputs, setpoint(0, centre_m=(1450, 0, 50), radius_m=10))[topics.COMMAND]
    assert command.radius_m == pytest.approx(plane.loiter_radius_m)
    assert command.centre_m[0] + command.radius_m < 1500
