from dataclasses import replace

import numpy as np
import pytest
import shapely

from mission_control.board import Board, GivenUp
from mission_control.execution import Execution
from mission_control.journey import Surroundings
from mission_control.orders import Kind, Order
from uav_core.equipment import Airframe
from uav_core.messages import SeenLine
from uav_guidance.wayfinding import Wayfinder


@pytest.fixture
def begin(make_mission, make_pose):
    """Gives the work on an order, and a function that flies it through places, one a second."""

    def begin(order, has_silent=False, obstacles=()):
        board, times_s = Board(Airframe()), iter(range(1, 1000))
        board.start(mission := make_mission([order]))
        around = Surroundings(Wayfinder(mission, Airframe(), 0, list(obstacles)), has_silent=has_silent)
        work = Execution(board, 0, False, Airframe())

        def fly(*places_m):
            for place_m, time_s in zip(places_m, times_s, strict=False):
                pose = make_pose(time_s, (*place_m, 50), (5, 0, 0))
                manoeuvre = work.advance(pose, around, None, 0.0, False, pose.stamp_ns)
            return manoeuvre

        return work, fly

    return begin


@pytest.mark.parametrize(("off_m", "counts"), [(18, True), (27, False)])
def test_a_stretch_of_line_that_was_passed_too_far_off_is_flown_again(begin, off_m, counts):
    work, fly = begin(Order(Kind.PATROL, [np.array([[0.0, 0.0], [100.0, 0.0]])]))
    manoeuvre = fly(
        *[(east_m, 0) for east_m in (0, 10, 20)], *[(east_m, off_m) for east_m in range(25, 75, 5)]
    )
    assert (work.standing.head > 6000) == counts
    assert counts or manoeuvre.path_m[0] == pytest.approx((25, 0), abs=5)


@pytest.mark.parametrize(("north_m", "counts"), [(10, True), (26, False)])
def test_a_line_is_not_joined_by_a_dodge_wide_of_its_start(begin, north_m, counts):
    work, fly = begin(Order(Kind.PATROL, [np.array([[0.0, 0.0], [0.0, 100.0]])]))
    manoeuvre = fly((60, 0), *[(east_m, north_m) for east_m in (40, 30, 20, 10, 5, 0)])
    assert (work.standing.head > 0) == counts
    assert counts or manoeuvre.path_m[0] == pytest.approx((0, 0))


@pytest.mark.parametrize("is_seen", [True, False])
@pytest.mark.parametrize("north_m", [25, 45])
def test_a_line_may_be_flown_far_off_only_while_the_camera_sees_it_there(begin, north_m, is_seen):
    work, fly = begin(Order(Kind.LINE, [np.array([[0.0, 0.0], [100.0, 0.0]])]))
    work.note(SeenLine(0, work.task.id, np.array([[0.0, north_m], [100.0, north_m]])[: 2 * is_seen]), 0)
    fly(*[(east_m, north_m) for east_m in (-40, -20, -10, 0, 15, 30, 45, 60)])
    assert work.standing.head == pytest.approx(6000 * is_seen, abs=500)


def test_a_visit_to_a_mast_circles_it_with_the_camera_on_it(begin):
    work, fly = begin(Order(Kind.VISIT, [np.zeros((1, 2))]), obstacles=[shapely.Point(0, 0).buffer(6)])
    manoeuvre = fly((90, 0), (60, 0), (30, 0), (24, 0))
    assert manoeuvre.watch and manoeuvre.end_m.tolist() == [0, 0] and 15 < manoeuvre.radius_m < 25
    assert work.standing.lap == 0
    fly((18, 8), (13, 13), (8, 18))
    assert work.standing.lap == 1 and not work.given_up


def test_a_visit_that_cannot_be_seen_from_outside_an_obstacle_is_given_up(begin):
    work, fly = begin(Order(Kind.VISIT, [np.zeros((1, 2))]), obstacles=[shapely.Point(0, 0).buffer(50)])
    fly((120, 0))
    assert work.given_up == GivenUp.NO_WAY


def test_the_orbit_of_a_find_starts_again_when_the_walker_turns_up_elsewhere(begin):
    work, fly = begin(Order(Kind.ORBIT, [np.zeros((1, 2))], duration_s=20, radius_m=30))
    fly(*[(30, 0)] * 16)
    work.task = replace(work.task, points_m=np.array([[0.0, 55.0]]))
    fly(*[(30, 0)] * 3, *[(30, 55)] * 18)
    assert work.standing.lap == 0
    assert fly(*[(30, 55)] * 3).end_m.tolist() == [0, 55] and work.standing.lap == 1


def test_a_hairpin_onto_a_line_that_falls_between_two_poses_is_not_missed(begin):
    work, fly = begin(Order(Kind.LINE, [np.array([[0.0, 0.0], [100.0, 0.0]])]))
    fly(*[(east_m, 0.5) for east_m in (60, 40, 20, 8.5, 20, 40, 60)])  # the turn starts 8 m short
    assert work.standing.head == pytest.approx(6000, abs=500)


@pytest.mark.parametrize("has_silent", [False, True])
def test_a_blocked_task_is_not_given_up_while_the_berth_of_a_silent_aircraft_may_yet_lapse(begin, has_silent):
    work, fly = begin(Order(Kind.VISIT, [np.array([[100.0, 0.0]])]), has_silent)
    fly(*[(0, 0)] * 120)
    assert bool(work.given_up) != has_silent
