import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from mission_control.switchboard import Switchboard, SwitchboardParams
from uav_core import topics
from uav_core.messages import NO_TASK, Controller, Finds, FlightMode, Progress, Raster

NEAR_A_LEG_M = (-190, -100, 50)  # 51 m from its end at [-200, -50]


@pytest.fixture
def fly(drive, make_pose):
    """Aircraft 1's goal once it is at a place and has heard the inputs."""
    switchboard = Switchboard(SwitchboardParams())

    def fly(time_s, position_m, *inputs, **pose):
        pose = topics.POSE, make_pose(time_s, position_m, **pose)
        return drive(switchboard, time_s, pose, *inputs, tick=True)[topics.GOAL]

    return fly


def finished(*tasks):
    return topics.PEER_PROGRESS, Progress(
        2, 0, np.full(len(tasks), 7), np.array(tasks), np.ones(len(tasks), int)
    )


def test_an_aircraft_climbs_flies_each_leg_once_and_lands_at_home(fly, make_mission):
    position_m, home_m = np.array([-20.0, -200.0, 0.0]), (-20, -200)
    assert fly(0, position_m, airborne=False).controller == Controller.IDLE
    goals = [fly(0, position_m, (topics.MISSION, make_mission()), airborne=False)]
    for time_s in range(1, 400):
        offset_m = goals[-1].end_m - position_m
        position_m = position_m + offset_m * min(8 / max(math.hypot(*offset_m), 1e-9), 1)
        goals.append(fly(time_s, position_m, airborne=position_m[2] > 0))
    steps = list(dict.fromkeys((goal.mode.name, goal.task) for goal in goals))
    assert [mode for mode, _ in steps] == ["CLIMB", *["WORK"] * 4, "RETURN", "DESCEND", "LANDED"]
    assert sorted(task for _, task in steps[1:5]) == [0, 1, 2, 3]
    assert_allclose(position_m[:2], home_m)


def test_an_aircraft_that_a_mission_does_not_list_stays_down(fly, make_mission):
    mission = topics.MISSION, make_mission(aircraft=np.array([2, 3]))
    assert fly(0, (0, 0, 0), mission, airborne=False).mode == FlightMode.WAITING


@pytest.mark.parametrize(("rival_bid", "kept"), [(5.0, False), (6.0, True), (7.0, True)])
def test_of_two_claims_the_lower_bid_stands_and_then_the_lower_id(
    fly, make_mission, make_neighbours, rival_bid, kept
):
    ours = fly(0, NEAR_A_LEG_M, (topics.MISSION, make_mission()))
    assert ours.bid == 6 and ours.end_m == pytest.approx((-200, -50, 50))
    rival = make_neighbours(1, {2: (0, 0, 65)}, task=ours.task, bid=rival_bid)
    assert (fly(1, NEAR_A_LEG_M, (topics.NEIGHBOURS, rival)).task == ours.task) == kept


def test_a_silent_aircrafts_task_returns_to_the_pool(fly, make_mission, make_neighbours):
    rival = topics.NEIGHBOURS, make_neighbours(0, {2: (0, 0, 65)}, task=3)
    waiting = fly(0, NEAR_A_LEG_M, (topics.MISSION, make_mission()), finished(0, 1, 2), rival)
    assert (waiting.mode, waiting.task) == (FlightMode.HOLD, NO_TASK)
    assert [fly(time_s, NEAR_A_LEG_M).task for time_s in (14, 16)] == [NO_TASK, 3]


@pytest.mark.parametrize(("neighbour_m", "ours"), [((190, 90, 65), True), ((-100, 10, 65), False)])
def test_the_nearest_aircraft_orbits_a_find(fly, make_mission, make_neighbours, neighbour_m, ours):
    finds = Finds(np.array([2**45]), np.zeros(1), np.zeros(1), np.array([[-100.0, 0.0]]), np.ones(1))
    inputs = (topics.FINDS, finds), (topics.NEIGHBOURS, make_neighbours(0, {2: neighbour_m}))
    goal = fly(0, NEAR_A_LEG_M, (topics.MISSION, make_mission()), *inputs)
    assert (goal.task == 2**45) == (goal.controller == Controller.ORBIT) == ours


@pytest.mark.parametrize(("adaptive", "lane_m"), [(True, 50), (False, -50)])
def test_an_adaptive_search_goes_to_likely_ground_first(fly, make_mission, adaptive, lane_m):
    in_the_north = Raster(0, np.array([-200.0, -200.0]), 200.0, 2, np.array([0.1, 0.1, 2, 2], np.float32))
    inputs = (topics.MISSION, make_mission(adaptive=adaptive)), (topics.SEARCH_MAP, in_the_north)
    assert fly(0, NEAR_A_LEG_M, *inputs).end_m[1] == pytest.approx(lane_m)


def test_an_aircraft_turns_home_while_its_battery_can_still_get_it_there(fly, make_mission):
    fly(0, (-20, 100, 50), (topics.MISSION, make_mission()))
    needed = 0.15 + (300 / 10 + 50 / 3) / 1800
    assert fly(1, (-20, 100, 50), battery=needed + 0.001).mode == FlightMode.WORK
    goal = fly(2, (-20, 100, 50), battery=needed - 0.001)
    assert (goal.mode, goal.cause, goal.task) == (FlightMode.RETURN, "battery at reserve", NO_TASK)


def test_a_task_that_is_never_reached_is_given_up(fly, make_mission):
    first = fly(0, NEAR_A_LEG_M, (topics.MISSION, make_mission()))
    assert fly(100, NEAR_A_LEG_M).task == first.task != fly(200, NEAR_A_LEG_M).task


def test_no_goal_is_sent_on_a_stale_pose(drive, make_pose):
    assert (
        drive(Switchboard(SwitchboardParams()), 3, (topics.POSE, make_pose(0, (0, 0, 50))), tick=True) == {}
    )
