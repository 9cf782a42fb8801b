import pytest

from uav_core.component import Component, Schedule, Topic, on
from uav_core.config import Settings
from uav_core.identity import track_author, track_id, track_label

LEFT, RIGHT, DOUBLED = Topic("left", int), Topic("right", int), Topic("doubled", int)


class Doubler(Component[Settings]):
    name, Params, outputs, period_s = "doubler", Settings, (DOUBLED,), 0.4

    @on(LEFT)
    @on(RIGHT)
    def on_number(self, number, now_ns):
        self.publish(DOUBLED, 2 * number)


def test_stacked_marks_give_one_handler_two_topics(drive):
    doubler = Doubler(Settings())
    assert drive(doubler, 0, (LEFT, 1)) == {DOUBLED: 2}
    assert drive(doubler, 0, (RIGHT, 4)) == {DOUBLED: 8}
    assert drive(doubler, 0) == {}


def test_an_undeclared_output_is_refused():
    with pytest.raises(TypeError, match="does not list it"):
        Doubler(Settings()).publish(LEFT, 1)


def test_ticks_fall_on_multiples_of_the_period_and_missed_ones_are_not_made_up():
    schedule = Schedule([Doubler(Settings())])
    times_ms = [0, 200, 400, 410, 2100, 2200, 2400]
    assert [t for t in times_ms for _ in schedule.due(t * 10**6)] == [0, 400, 2100, 2400]
    assert schedule.wait_ns(2500 * 10**6) == 300 * 10**6


def test_the_largest_track_id_keeps_its_parts_and_fits_a_json_number():
    largest = track_id(254, 65_535, 2**28 - 1)
    assert (track_author(largest), track_label(largest)) == (254, "254-65535-268435455")
    assert largest < 2**53
