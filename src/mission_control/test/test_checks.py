import numpy as np
import pytest

from mission_control.checks import check_mission
from mission_control.ground import MissionControl, MissionControlParams
from mission_control.orders import Kind, Order, order_columns
from uav_core import topics
from uav_core.equipment import Airframe
from uav_core.messages import FlightMode

SQUARE = np.array([[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]])
AT_HOME = {1: (-20, -200, 0), 2: (20, -200, 0)}


def ordering(kind, *points, **how):
    order = Order(kind, [np.array(points, float)] if points else [], **how)
    return order_columns([order]) | {"area_order": -1}


@pytest.mark.parametrize(
    ("changes", "part", "words"),
    [
        ({"cell_m": np.nan}, "mission", "finite"),
        ({"aircraft": np.array([1, 1])}, "aircraft", "once"),
        ({"aircraft": np.array([0, 1])}, "aircraft", "from 1 to 254"),
        ({"area_m": SQUARE[[0, 2, 1, 3]] * 100}, "area", "crossing"),
        ({"area_m": SQUARE * (600, 100)}, "area", "% of the area is outside the fence"),
        ({"area_m": SQUARE * 0.01}, "area", "in metres"),
        ({"cell_m": 0.1}, "area", "too much"),
        ({"separation_m": 3.0}, "separation_m", "Raise it to 10"),
        ({"ceiling_m": 60.0}, "ceiling_m", "Raise the ceiling to 65"),
        ({"homes_m": np.array([[0, -200, 0], [9, -200, 0.0]])}, "aircraft", "9 m apart"),
        ({"homes_m": np.array([[0, -200, 0], [0, -299, 0.0]])}, "aircraft", "aircraft 2's home"),
        (ordering(Kind.VISIT, (295, 0)), "tasks", "visit at [295, 0]"),
        (ordering(Kind.ORBIT, (0, -170), radius_m=30, duration_s=9), "tasks", "too near a home"),
        (ordering(Kind.VISIT, (0, 0), (9, 9)), "tasks", "exactly one point"),
        (ordering(Kind.CORRIDOR, (0, 0), (90, 0)), "tasks", "needs a width_m"),
        (ordering(Kind.PATROL, (0, 0), (900, 0)), "tasks", "leaves the fence"),
        (ordering(Kind.RETURN), "tasks", "nothing to do"),
        (ordering(Kind.VISIT, (0, 0), aircraft=9), "tasks", "aircraft 9, which is not in the fleet"),
        (ordering(Kind.VISIT, (0, 0), needs=2) | {"capability_names": "zoom\nlamp"}, "tasks", "needs lamp"),
        (ordering(Kind.VISIT, (0, 200), latest_s=20), "tasks", "Raise its latest_s"),
        (ordering(Kind.VISIT, (0, 0), earliest_s=9, latest_s=8), "tasks", "ends before it starts"),
        ({"order_rings": np.array([2])}, "tasks", "order columns"),
        (
            ordering(Kind.VISIT, (0, 50))
            | {"fence_m": np.vstack([SQUARE * 300, SQUARE * 140, SQUARE * 120])}
            | {"fence_ring_ends": np.array([4, 8, 12])},
            "tasks",
            "has no way to it",
        ),
    ],
)
def test_a_mission_that_cannot_be_flown_is_refused_with_the_part_at_fault(make_mission, changes, part, words):
    [problem] = check_mission(make_mission(**changes), Airframe())
    assert problem.part == part and words in problem.text


def test_a_mission_beyond_the_battery_is_refused(make_mission):
    assert check_mission(make_mission(), Airframe()) == []
    [problem] = check_mission(make_mission(), Airframe(endurance_s=100))
    assert "s after reserves" in problem.text


@pytest.mark.parametrize(
    ("fleet", "words"),
    [
        ({"at": {1: AT_HOME[1]}}, "aircraft 2 has not been heard"),
        ({"time_s": 0}, "aircraft 1 has not been heard"),
        ({"at": AT_HOME | {2: (20, -150, 0)}}, "aircraft 2 is 50 m from its home"),
        ({"battery": 0.2}, "battery is at 20%"),
        ({"mode": FlightMode.WORK}, "aircraft 1, 2 must land"),
        ({}, None),
    ],
)
def test_mission_control_sends_a_mission_only_to_a_ready_fleet(
    drive, make_mission, make_neighbours, fleet, words
):
    control = MissionControl(MissionControlParams())
    heard = make_neighbours(**{"time_s": 59, "at": AT_HOME, "mode": FlightMode.WAITING} | fleet)
    drive(control, 60, (topics.NEIGHBOURS, heard))
    verdict = control.submit(make_mission(), 60 * 10**9)
    assert verdict.accepted == (topics.ORDERED_MISSION in drive(control, 60)) == (words is None)
    assert words in verdict.problems if words else not verdict.problems
