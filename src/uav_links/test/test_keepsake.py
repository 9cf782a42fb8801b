from dataclasses import replace

import numpy as np
import pytest

from uav_core import topics
from uav_core.component import restarted
from uav_core.errors import MessageError
from uav_core.identity import GROUND_ID, Identity
from uav_core.machine import Machine
from uav_core.messages import Controller, FlightMode, Goal, Progress
from uav_links.link import Link, LinkParams

PROGRESS = Progress(1, 0, *np.array([[7, 3, 1, 0, 0, 0]]).T)


class Radio(Machine):
    """A machine with only a link, and the last message on each of its topics."""

    def __init__(self, link):
        super().__init__([link])
        self.link, self.said = link, {}
        self.tap = self.said.__setitem__

    def restarted(self):
        return Radio(restarted(self.link, self.link.params.identity.boot + 1))


def radio(machine, boot=0):
    return Radio(Link(LinkParams(identity=Identity(id=machine, boot=boot), key="a key for the tests")))


def talk(start_s, *radios):
    for now_ns in range(start_s * 10**9, (start_s + 12) * 10**9, 4 * 10**8):
        for sender in radios:
            sender.tick(now_ns)
            packets = sender.said.pop(topics.RADIO_OUT, None)
            for each in radios if packets else ():
                each.deliver(topics.RADIO_IN, packets, now_ns)


@pytest.fixture
def fleet(make_mission):
    """The ground and an aircraft, which have both just restarted in a mission with one task done."""
    ground, aircraft = radio(GROUND_ID), radio(1)
    ground.deliver(topics.ORDERED_MISSION, make_mission(), 0)
    aircraft.deliver(topics.PROGRESS, PROGRESS, 0)
    talk(0, ground, aircraft)
    return ground.restarted(), aircraft.restarted()


@pytest.mark.parametrize(
    ("airborne", "time_s", "has_mission"), [(True, 60, True), (True, 600, False), (False, 15, False)]
)
def test_a_lone_aircraft_takes_its_mission_back_only_in_the_air_and_soon(
    fleet, make_pose, airborne, time_s, has_mission
):
    aircraft = fleet[1]
    aircraft.deliver(topics.POSE, make_pose(time_s, (0, 0, 0), airborne=airborne), time_s * 10**9)
    talk(time_s, aircraft)
    assert (topics.MISSION in aircraft.said) == (topics.PEER_PROGRESS in aircraft.said) == has_mission


@pytest.mark.parametrize(("time_s", "has_mission"), [(1800, True), (86_400, False)])
def test_the_ground_takes_back_this_hours_mission_and_not_yesterdays(fleet, time_s, has_mission):
    talk(time_s, *fleet)
    assert [topics.MISSION in each.said for each in fleet] == [has_mission] * 2


@pytest.mark.parametrize(("mission_id", "is_told"), [(7, True), (8, False)])
def test_a_landed_aircraft_passes_on_what_it_kept_only_in_the_same_mission(
    fleet, make_mission, mission_id, is_told
):
    aircraft, laptop = fleet[1].restarted(), radio(GROUND_ID, boot=5)
    laptop.deliver(topics.ORDERED_MISSION, replace(make_mission(), id=mission_id), 900 * 10**9)
    talk(900, laptop, aircraft)
    assert aircraft.said[topics.MISSION].id == mission_id
    assert (topics.PEER_PROGRESS in laptop.said) == is_told


@pytest.mark.parametrize("has_disk", [True, False])
def test_a_restarted_aircraft_learns_where_a_silent_one_stopped(make_mission, make_pose, has_disk):
    ground, aircraft, silent, mission = radio(GROUND_ID), radio(1), radio(2), make_mission()
    ground.deliver(topics.ORDERED_MISSION, replace(mission, return_levels_m=mission.levels_m - 15), 0)
    silent.deliver(topics.POSE, make_pose(0, (84, -25, 40)), 0)
    goal = Goal(0, FlightMode.HOLD, "", 0, 0.0, Controller.IDLE, np.zeros(2), np.zeros(3), 0.0, False)
    silent.deliver(topics.GOAL, goal, 0)
    talk(0, ground, aircraft, silent)
    aircraft = aircraft.restarted() if has_disk else radio(1, boot=1)
    aircraft.deliver(topics.POSE, make_pose(60, (0, 0, 40)), 60 * 10**9)
    talk(60, aircraft, *[] if has_disk else [ground])
    assert aircraft.said[topics.NEIGHBOURS].position_m.tolist() == [[84, -25, 40]]


def test_a_keepsake_that_is_cut_or_changed_at_any_byte_is_refused(fleet):
    kept, link = fleet[1].link.keepsake(), radio(1).link
    for end in range(1, len(kept)):
        for damaged in (kept[:end], kept[:end] + bytes([kept[end] ^ 1]) + kept[end + 1 :]):
            with pytest.raises(MessageError, match="damaged"):
                link.recall(damaged)
    assert link.keepsake() == b""
