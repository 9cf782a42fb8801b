import math
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from uav_core import topics
from uav_core.equipment import Airframe, Origin
from uav_core.messages import Alarm, FlightMode, Response, Setpoint, Telemetry
from uav_guidance.safety.node import Safety, SafetyParams


def setpoint(time_s, velocity_mps=(0, 0), height_m=50.0, centre_m=(0, 0), radius_m=0.0):
    wanted = np.array(velocity_mps, float), height_m, np.array(centre_m, float), radius_m
    return topics.SETPOINT, Setpoint(round(time_s * 1e9), FlightMode.WORK, *wanted)


@pytest.fixture
def safety(drive, make_mission, make_pose, level_ground):
    safety, known = Safety(SafetyParams()), ((topics.MISSION, make_mission()), (topics.TERRAIN, level_ground))
    drive(safety, 0, *known, setpoint(0), (topics.POSE, make_pose(0, (0, 0, 50))))
    return safety


def test_a_safe_setpoint_passes_unchanged_and_a_wild_one_is_brought_within_the_envelope(safety, drive):
    assert_allclose(drive(safety, 0, setpoint(0, (3, -4), 52.5))[topics.COMMAND].velocity_mps, (3, -4, 1))
    assert_allclose(drive(safety, 0, setpoint(0, (30, -40), -900))[topics.COMMAND].velocity_mps, (6, -8, -3))


def test_an_aircraft_above_the_ceiling_is_sent_down(safety, drive, make_pose):
    outputs = drive(safety, 0, (topics.POSE, make_pose(0, (0, 0, 121))), setpoint(0, height_m=130))
    assert outputs[topics.COMMAND].velocity_mps[2] < 0


def test_nothing_is_commanded_without_a_mission_a_fresh_pose_and_a_sound_setpoint(safety, drive, make_pose):
    assert drive(safety, 0, setpoint(0, (math.nan, 0))) == {}
    assert drive(safety, 0, setpoint(-2, (1, 0))) == {}
    assert drive(safety, 2, setpoint(2, (1, 0))) == {}
    assert drive(Safety(SafetyParams()), 0, (topics.POSE, make_pose(0, (0, 0, 50))), setpoint(0)) == {}


def test_the_aircraft_holds_when_setpoints_stop(safety, drive, make_pose):
    drive(safety, 0, setpoint(0, (5, 0)))
    assert drive(safety, 0.8, (topics.POSE, make_pose(0.8, (4, 0, 50)))) == {}
    held = drive(safety, 1.2, (topics.POSE, make_pose(1.2, (6, 0, 50))))
    assert_allclose(held[topics.COMMAND].velocity_mps, 0, atol=1e-9)
    status = held[topics.SAFETY_STATUS]
    assert status.response == Response.HOLD and status.alarms & Alarm.STALLED


def test_it_climbs_and_slows_for_rising_ground(safety, drive, level_ground):
    high_ground = replace(level_ground, values=level_ground.values + 45)
    command = drive(safety, 0, (topics.TERRAIN, high_ground), setpoint(0, (10, 0)))[topics.COMMAND]
    assert command.velocity_mps[0] < 3 and command.velocity_mps[2] == 3


def test_a_neighbour_ahead_is_passed_on_the_right_unless_it_is_a_level_away(
    safety, drive, make_pose, make_neighbours
):
    def command(neighbour_m):
        neighbours = topics.NEIGHBOURS, make_neighbours(0, {2: neighbour_m}, (-10, 0, 0))
        pose = topics.POSE, make_pose(0, (0, 0, 50), (10, 0, 0))
        return drive(safety, 0, neighbours, pose, setpoint(0, (10, 0)))[topics.COMMAND].velocity_mps

    assert command((70, 0, 50))[1] < -1
    assert_allclose(command((70, 0, 65)), (10, 0, 0))


def test_a_fixed_wing_is_never_left_on_a_loiter_that_crosses_the_fence(
    drive, make_mission, make_pose, level_ground
):
    plane = Airframe(kind="fixed_wing", cruise_speed_mps=22, max_bank_deg=40)
    safety, mission = Safety(SafetyParams(airframe=plane)), make_mission(fence_m=make_mission().fence_m * 5)
    inputs = (topics.MISSION, mission), (topics.POSE, make_pose(0, (1150, 0, 50), (22, 0, 0)))
    wanted = setpoint(0, (22, 0), centre_m=(1450, 0), radius_m=10)
    command = drive(safety, 0, (topics.TERRAIN, level_ground), *inputs, wanted)[topics.COMMAND]
    assert abs(command.radius_m) >= plane.loiter_radius_m - 1e-6
    assert command.centre_m[0] + abs(command.radius_m) < 1500


def test_after_a_restart_it_holds_and_blames_the_planner_only_once_that_has_had_time_to_start(
    drive, make_mission, make_pose, level_ground
):
    safety = Safety(SafetyParams())
    drive(safety, 1, (topics.MISSION, make_mission()), (topics.TERRAIN, level_ground))
    early, late = (
        drive(safety, t, (topics.POSE, make_pose(t, (0, 0, 50))))[topics.SAFETY_STATUS] for t in (1, 12)
    )
    assert (
        early.response == Response.HOLD and not early.alarms & Alarm.STALLED and late.alarms & Alarm.STALLED
    )


@pytest.mark.parametrize(("north_m", "launches"), [(-190, True), (-170, False)])
def test_an_aircraft_launches_only_at_its_home(safety, drive, make_pose, make_neighbours, north_m, launches):
    climb = topics.SETPOINT, replace(setpoint(0)[1], mode=FlightMode.CLIMB)
    heard = topics.NEIGHBOURS, make_neighbours(0, {2: (200, 0, 65)})
    outputs = drive(safety, 0, heard, (topics.POSE, make_pose(0, (-20, north_m, 0), airborne=False)), climb)
    assert (topics.COMMAND in outputs) == launches


@pytest.mark.parametrize(
    ("east_m", "age_s", "launches"), [(20, 20, False), (20, 5, True), (200, 20, True), (20, 900, True)]
)
def test_it_stays_down_while_one_that_fell_silent_on_its_level_may_be_overhead(
    drive, make_mission, make_pose, make_neighbours, level_ground, east_m, age_s, launches
):
    homes_m = np.array([[-20.0, -200.0, 0.0], [20.0, -200.0, 0.0], [60.0, -200.0, 0.0]])
    shared = {"levels_m": np.full(3, 50.0), "return_levels_m": np.full(3, 65.0), "homes_m": homes_m}
    mission = make_mission(aircraft=np.array([1, 2, 3]), capabilities=np.zeros(3, int), **shared)
    heard = make_neighbours(1000, {2: (east_m, -200, 50), 3: (250, 250, 50)})
    heard = replace(heard, stamp_ns=heard.stamp_ns - (age_s * 10**9, 0))
    known = (topics.MISSION, mission), (topics.TERRAIN, level_ground), (topics.NEIGHBOURS, heard)
    pose = topics.POSE, make_pose(1000, homes_m[0], airborne=False)
    outputs = drive(Safety(SafetyParams()), 1000, *known, pose, setpoint(1000))
    assert (topics.COMMAND in outputs) == launches
    assert launches or outputs[topics.SAFETY_STATUS].alarms == Alarm.SHUT_IN


@pytest.mark.parametrize(("is_heard", "lands_s"), [(True, 10), (False, 60)])
def test_with_no_gps_it_waits_longer_to_land_through_the_level_of_one_that_is_silent(
    drive, make_mission, make_pose, make_neighbours, level_ground, is_heard, lands_s
):
    levels_m = np.array([65.0, 50.0])
    safety, mission = Safety(SafetyParams()), make_mission(levels_m=levels_m, return_levels_m=levels_m)
    drive(safety, 0, (topics.MISSION, mission), (topics.TERRAIN, level_ground))

    def lands(time_s):
        below = topics.NEIGHBOURS, make_neighbours(time_s * is_heard, {2: (100, 0, 50)})
        lost = topics.POSE, replace(make_pose(time_s, (0, 0, 65)), drift_m=1.0)
        return drive(safety, time_s, below, lost, setpoint(time_s, height_m=65))[topics.COMMAND].may_land

    assert next(filter(lands, range(99))) == pytest.approx(lands_s, abs=1)


def test_a_fixed_wings_loiter_is_moved_by_the_error_of_the_fix_that_its_autopilot_follows(
    drive, make_mission, make_pose, level_ground
):
    def centre_m(latitude_deg):
        origin = Origin(latitude_deg=0, longitude_deg=0)
        safety = Safety(
            SafetyParams(airframe=Airframe(kind="fixed_wing", cruise_speed_mps=20), origin=origin)
        )
        fix = Telemetry(0, latitude_deg, 0.0, 50.0, np.zeros(3), 0.0, np.zeros(3), 1.0, True)
        pose = replace(make_pose(0, (0, 0, 50), (20, 0, 0)), drift_m=1.0)
        known = (topics.MISSION, make_mission()), (topics.TERRAIN, level_ground), (topics.TELEMETRY, fix)
        return drive(safety, 0, *known, (topics.POSE, pose))[topics.COMMAND].centre_m

    assert_allclose(centre_m(40 / 110_574) - centre_m(math.nan), (0, 40, 0), atol=0.01)
