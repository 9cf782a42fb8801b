import numpy as np
import pytest

from mission_control.alerts import Annunciator, Trouble, aircraft_troubles, stranded_troubles, work_troubles
from mission_control.board import Board, GivenUp
from mission_control.orders import Kind, Order
from uav_core.equipment import Airframe
from uav_core.messages import Alarm, FlightMode, Progress, Response, Urgency


@pytest.mark.parametrize(
    ("mode", "count", "first_told_s"),
    [(FlightMode.WORK, 1, 0), (FlightMode.WAITING, 1, None), (FlightMode.WAITING, 2, 5)],
)
def test_a_lost_link_is_no_news_while_the_fleet_is_getting_its_first_fixes(
    make_neighbours, mode, count, first_told_s
):
    annunciator, at = Annunciator(), dict.fromkeys(range(1, count + 1), (0, 0, 0))

    def is_told(time_s):
        fleet = make_neighbours(time_s, at, mode=mode, alarms=Alarm.LINK_LOST)
        return annunciator.update(list(aircraft_troubles(fleet, time_s * 10**9)), 99, time_s * 10**9)

    assert next(filter(is_told, range(20)), None) == first_told_s


def test_troubles_that_read_the_same_are_told_once():
    annunciator = Annunciator()
    alerts = annunciator.update([Trouble(way, "The road is open.", Urgency.CAUTION) for way in (0, 1)], 99, 0)
    assert [each.text for each in alerts] == [annunciator.alarms().texts] == ["The road is open."]


def test_the_operator_is_told_where_an_aircraft_is_down_away_from_home(make_neighbours, make_mission):
    fleet = make_neighbours(
        0, {1: (-20, -195, 0), 2: (70, 5, 0)}, mode=FlightMode.LANDED, response=Response.HOLD
    )
    [trouble] = stranded_troubles(fleet, make_mission(), 12.0)
    assert trouble.text.startswith("Aircraft 2 is down at [70, 5].")


def test_work_that_one_gave_up_and_no_other_takes_is_told_with_its_reason(make_mission):
    board = Board(Airframe())
    board.start(mission := make_mission([Order(Kind.VISIT, [np.array([[5.0, 7.0]])])]))
    board.note_progress(Progress(1, 0, *np.array([[mission.id, 0, 0, 0, 0, GivenUp.NO_WAY]]).T), 0)
    assert not list(work_troubles(board, np.empty(0, int), 0))
    first = next(work_troubles(board, np.array([0]), 0))
    assert first.text.endswith("has been given up at [5, 7]: there is no way to it.")
