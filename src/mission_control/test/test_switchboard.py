import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from mission_control.board import Board, GivenUp
from mission_control.switchboard import Switchboard, SwitchboardParams
from uav_core import topics
from uav_core.equipment import Airframe
from uav_core.identity import track_id
from uav_core.messages import NO_TASK, Controller, Finds, FlightMode, Pattern, Progress

NEAR_A_LEG_M = (-190, -100, 50)  # 51 m from its end at [-200, -50]


@pytest.fixture
def fly(drive, make_pose):
    """Aircraft 1's goal once it is at a place, has heard the inputs, and has stayed until `then_s`."""
    switchboard = Switchboard(SwitchboardParams())

    def fly(time_s, position_m, *inputs, then_s=0, **pose):
        for now_s in range(time_s, max(time_s, then_s) + 1):
            placed = topics.POSE, make_pose(now_s, position_m, **pose)
            goal, inputs = drive(switchboard, now_s, placed, *inputs, tick=True)[topics.GOAL], ()
        return goal

    return fly


def finished(*tasks):
    return topics.PEER_PROGRESS, Progress(2, 0, *np.array([(7, task, 1, 0, 0, 0) for task in tasks]).T)


def test_an_aircraft_climbs_flies_each_leg_once_and_lands_at_home(fly, make_mission):
    position_m, home_m = np.array([-20.0, -200.0, 0.0]), (-20, -200)
    assert fly(0, position_m, airborne=False).controller == Controller.IDLE
    goals = [fly(0, position_m, (topics.MISSION, make_mission()), airborne=False)]
    task, ahead_m = None, []
    for time_s in range(1, 400):
        if goals[-1].mode != goals[-2 % len(goals)].mode or goals[-1].task != task:
            task, ahead_m = goals[-1].task, [np.append(at_m, 50) for at_m in goals[-1].path_m]
        offset_m = (ahead_m[0] if ahead_m else goals[-1].end_m) - position_m
        ahead_m = ahead_m[math.hypot(*offset_m) <= 8 :]
        position_m = position_m + offset_m * min(8 / max(math.hypot(*offset_m), 1e-9), 1)
        goals.append(fly(time_s, position_m, airborne=position_m[2] > 0))
    steps = list(dict.fromkeys((goal.mode.name, goal.task) for goal in goals))
    modes = [mode for mode, _ in steps if mode != "HOLD"]
    assert modes == ["CLIMB", *["WORK"] * 4, "RETURN", "DESCEND", "LANDED"]
    assert sorted(task for mode, task in steps if mode == "WORK") == [0, 1, 2, 3]
    assert_allclose(position_m[:2], home_m)


def test_an_aircraft_that_a_mission_does_not_list_stays_down(fly, make_mission):
    mission = topics.MISSION, make_mission(aircraft=np.array([2, 3]))
    assert fly(0, (0, 0, 0), mission, airborne=False).mode == FlightMode.WAITING


@pytest.mark.parametrize(("rival_bid", "kept"), [(2.0, False), (90.0, True)])
def test_by_the_nearest_rule_the_nearer_of_two_claims_stands(
    fly, make_mission, make_neighbours, rival_bid, kept
):
    ours = fly(5, NEAR_A_LEG_M, (topics.MISSION, make_mission(auction=False)), then_s=10)
    assert ours.mode == FlightMode.WORK and ours.bid > 0
    rival = make_neighbours(12, {2: (0, 0, 65)}, task=ours.task, bid=rival_bid)
    assert (fly(12, NEAR_A_LEG_M, (topics.NEIGHBOURS, rival)).task == ours.task) == kept


def test_a_silent_aircrafts_task_returns_to_the_pool(fly, make_mission, make_neighbours):
    rival = topics.NEIGHBOURS, make_neighbours(0, {2: (0, 0, 65)}, task=3, bid=-20.0)
    mission = topics.MISSION, make_mission(auction=False)
    waiting = fly(0, NEAR_A_LEG_M, mission, finished(0, 1, 2), rival, then_s=5)
    assert (waiting.mode, waiting.task) == (FlightMode.HOLD, NO_TASK)
    assert [fly(time_s, NEAR_A_LEG_M).task for time_s in (9, 11)] == [NO_TASK, 3]


@pytest.mark.parametrize("north", [1, -1])
def test_lanes_go_to_likely_ground_first(fly, make_mission, make_unfound, north):
    likely = topics.BELIEVED_MAP, make_unfound([[0.01, 0.01], [5, 5]][::north], 200.0)
    goal = fly(0, (-190, 0, 50), (topics.MISSION, make_mission(pattern=Pattern.LIKELIEST)), likely, then_s=12)
    assert goal.end_m[1] == pytest.approx(50 * north)


def test_an_aircraft_turns_home_while_its_battery_can_still_get_it_there(fly, make_mission):
    fly(0, (-20, 100, 50), (topics.MISSION, make_mission()), then_s=10)
    needed = 0.15 + (300 / 10 + 50 / 3) / 1800
    assert fly(11, (-20, 100, 50), battery=needed + 0.001).mode != FlightMode.RETURN
    goal = fly(12, (-20, 100, 50), battery=needed - 0.001)
    assert (goal.mode, goal.cause, goal.task) == (FlightMode.RETURN, "battery at reserve", NO_TASK)


def test_a_task_that_is_never_reached_is_given_up(fly, make_mission):
    first = fly(0, NEAR_A_LEG_M, (topics.MISSION, make_mission(auction=False)), then_s=10)
    assert fly(100, NEAR_A_LEG_M).task == first.task != fly(200, NEAR_A_LEG_M).task


WALKER = track_id(2, 0, 1)


def walker(seen_s, north_m):
    row = WALKER, 0, round(seen_s * 1e9), (0.0, north_m), 2.0, 0, 0
    return topics.FINDS, Finds(*(np.array([value]) for value in row))


@pytest.mark.parametrize(
    ("during", "north_m", "again"), [([], 50, True), ([], 5, False), ([walker(20, 3)], 50, False)]
)
def test_an_orbit_that_never_saw_its_find_is_flown_once_more_if_the_find_had_left(
    fly, make_mission, during, north_m, again
):
    mission = topics.MISSION, make_mission(auction=False)
    assert fly(5, (30, 0, 50), mission, finished(0, 1, 2, 3), walker(0, 0), then_s=19).task == WALKER
    assert fly(20, (30, 0, 50), *during, then_s=40).task == NO_TASK
    goal = fly(41, (30, north_m, 50), walker(41, north_m), then_s=45)
    assert (goal.task == WALKER and goal.end_m[1] == north_m) == again
    assert fly(46, (30, north_m, 50), then_s=80).task == NO_TASK
    assert fly(81, (30, north_m, 50), walker(81, 120), then_s=85).task == NO_TASK


@pytest.mark.parametrize("finds_first", [True, False])
def test_every_machine_reopens_an_orbit_of_empty_ground_and_blames_no_aircraft(make_mission, finds_first):
    board, finds = Board(Airframe()), walker(0, 0)[1]
    board.start(make_mission())
    if finds_first:
        board.note_finds(finds)
    for sender in (1, 2):
        board.note_progress(Progress(sender, 0, *np.array([[7, WALKER, 1, 0, 0, GivenUp.NOT_THERE]]).T), 0)
    if not finds_first:
        board.note_finds(finds)
    assert not board.done[-1] and board.able[:, -1].all()
    board.note_progress(Progress(2, 0, *np.array([[7, WALKER, 2, 0, 0, 0]]).T), 0)
    assert board.done[-1]


def test_no_goal_is_sent_on_a_stale_pose(drive, make_pose):
    assert (
        drive(Switchboard(SwitchboardParams()), 3, (topics.POSE, make_pose(0, (0, 0, 50))), tick=True) == {}
    )
