"""Commands on a bad link, and the fleet's responses to what goes wrong."""

import math
import random

import numpy as np
import pytest

from uav_core import topics
from uav_core.messages import Alarm, Outcome, Packets, Response

POOR = {"radio__loss": 0.3, "radio__delay_s": 0.3}
LONG = {"mission__size_m": [900, 600]}
SHARED_LEVELS = {"fleet__count": 8, "mission__height_m": 50, "mission__ceiling_m": 100}


def event(at_s, do, *aircraft):
    return {"at_s": at_s, "do": do, "aircraft": aircraft}


def outcomes(flown, time_s):
    status = [each for t, each in flown.said[0, topics.COMMAND_STATUS] if t <= time_s][-1]
    return dict(zip(status.aircraft.tolist(), map(Outcome, status.outcome), strict=True))


def responses(flown, aircraft):
    """When each first began."""
    return {each.response: t for t, each in reversed(flown.said[aircraft, topics.SAFETY_STATUS]) if t > 30}


def moved_m(flown, aircraft, start_s, end_s):
    return np.hypot(*np.ptp(flown.path(aircraft, start_s, end_s)[:, 1:3], axis=0))


@pytest.mark.parametrize("seed", range(4))
def test_on_a_poor_link_a_command_runs_once_or_shows_as_unanswered_within_five_seconds(flight, seed):
    flown = flight(seed, events=[event(60, "hold"), event(100, "resume")], **POOR, **LONG).until(130)
    for name in (1, 2, 3):
        obeyed_s = [t for t, receipt in flown.said[name, topics.RECEIPT] if receipt.issued_ns]
        assert len(obeyed_s) == 2 and moved_m(flown, name, obeyed_s[0] + 12, 100) < 6
        for issued_s, acted_s in zip((60, 100), obeyed_s, strict=True):
            shown = outcomes(flown, issued_s + 5)[name]
            assert shown == Outcome.SILENT or (shown == Outcome.DONE and acted_s < issued_s + 5)


def test_return_all_at_half_loss_is_repeated_until_answered_and_names_the_silent(flight):
    events = [event(55, "radio_off", 3), event(60, "return"), event(90, "radio_on")]
    summary = (flown := flight(events=events, radio__loss=0.5, **LONG)).finish()
    assert outcomes(flown, 89) == {1: Outcome.DONE, 2: Outcome.DONE, 3: Outcome.SILENT}
    assert outcomes(flown, math.inf)[3] == Outcome.DONE and summary.landed == 3
    assert any("Aircraft 3 has not answered the command to return" in text for text in summary.alerts)


def test_a_command_that_has_expired_on_its_way_is_refused(flight):
    events = [event(50, "hold"), event(60, "radio_off", 1), event(61, "resume"), event(71, "radio_on")]
    flown = flight(events=events, **LONG).until(100)
    assert outcomes(flown, 80) == {1: Outcome.REFUSED, 2: Outcome.DONE, 3: Outcome.DONE}
    assert moved_m(flown, 1, 62, 100) < 6 < moved_m(flown, 2, 62, 100)


@pytest.mark.parametrize("lost", [False, True])
def test_a_command_to_one_aircraft_moves_no_other(flight, lost):
    events = [event(55, "radio_off", 7)] * lost + [event(60, "return", 7)]
    flown = flight(events=events, fleet__aircraft=[{"id": 2}, {"id": 7}, {"id": 42}], **LONG).until(120)
    assert [name for name in (2, 7, 42) if "RETURN" in flown.modes(name)] == [7] * (not lost)


def test_work_goes_on_with_the_ground_station_off_and_a_restarted_one_learns_of_it(flight):
    events = [event(20, "radio_off", 0), event(300, "reboot", 0), event(301, "radio_on")]
    summary = (flown := flight(events=events, **POOR)).finish()
    assert summary.tasks_done == summary.tasks_total
    assert max(flown.modes(name)["LANDED"] for name in (1, 2, 3)) < 300


@pytest.mark.parametrize("seed", range(6))
def test_the_fleet_converges_though_packets_drop_repeat_and_reorder_and_aircraft_restart(flight, seed):
    rng, late = random.Random(seed), []
    events = [event(rng.uniform(30, 150), "reboot", rng.randint(1, 4)) for _ in range(3)]
    events += [event(start_s := rng.uniform(30, 90), "partition", 1, 3), event(start_s + 25, "radio_on")]
    flown = flight(seed, fleet__count=4, events=events, radio__loss=0.2, **LONG)
    advance = flown.run.simulation.advance

    def jumbled():
        deliveries = []
        for machine, topic, message in advance():
            if topic is not topics.RADIO_IN:
                deliveries.append((machine, topic, message))
                continue
            for packet in message.split():
                delays_s = [rng.expovariate(1.5) for _ in range(rng.choice([0, 1, 1, 1, 2]))]
                late.extend((flown.time_s + delay_s, machine, packet) for delay_s in delays_s)
        due, late[:] = [e for e in late if e[0] < flown.time_s], [e for e in late if e[0] >= flown.time_s]
        return deliveries + [(machine, topics.RADIO_IN, Packets.of([packet])) for _, machine, packet in due]

    flown.run.simulation.advance = jumbled
    summary = flown.finish()
    assert summary.tasks_done == summary.tasks_total and summary.landed == 4
    boards = [
        node.board for m in flown.run.machines.values() for node in m.components if hasattr(node, "board")
    ]
    assert [board.done.all() for board in boards] == [True] * 4
    assert flown.last(0, topics.LINK_STATUS).replayed > 0


def test_a_crashed_aircrafts_work_is_finished_by_the_others(flight):
    summary = flight(events=[event(80, "crash", 2)], **POOR, **LONG).finish()
    assert summary.tasks_done == summary.tasks_total


@pytest.mark.parametrize("last_command", ["hold", "return", "land", None])
def test_aircraft_on_shared_levels_come_down_apart_with_the_radios_dead(flight, last_command):
    events = [event(90, last_command)] * bool(last_command) + [event(91.5, "radio_off")]
    flown = flight(events=events, wind__speed_mps=8, **SHARED_LEVELS, **LONG)
    assert len(set(flown.history.mission.levels_m)) < 8 and flown.finish().landed == 8


def test_aircraft_sent_to_one_point_on_one_level_each_reach_it(flight):
    tasks = [{"kind": "visit", "points": [[0, 50]], "aircraft": name, "earliest_s": 70} for name in (1, 2, 3)]
    flown = flight(mission__ceiling_m=75, mission__search_area=False, mission__tasks=tasks, **POOR)
    assert np.ptp(flown.history.mission.levels_m) == 0 and flown.finish().tasks_done == 3


@pytest.mark.parametrize("lasts_s", [6, 600])
def test_without_gps_an_aircraft_holds_and_after_ten_seconds_lands(flight, lasts_s):
    flown = flight(gps_outages=[{"aircraft": 1, "start_s": 70, "lasts_s": lasts_s}], **LONG)
    summary, began_s = flown.finish(), responses(flown, 1)
    assert began_s[Response.HOLD] == pytest.approx(70, abs=1.5)
    assert began_s.get(Response.LAND, math.inf) == pytest.approx(80 if lasts_s > 10 else math.inf, abs=1.5)
    assert summary.tasks_done == summary.tasks_total and "Aircraft 1 has lost GPS." in summary.alerts[0]


def test_with_a_stalled_switchboard_an_aircraft_holds_and_then_goes_home(flight):
    flown = flight(**LONG).until(70)
    next(node for node in flown.run.machines[1].components if node.name == "switchboard").tick = lambda _: (
        None
    )
    summary, began_s = flown.finish(), responses(flown, 1)
    assert (began_s[Response.HOLD], began_s[Response.RETURN]) == pytest.approx((74, 104), abs=1)
    assert math.dist(flown.path(1)[-1, 1:3], flown.history.mission.homes_m[0, :2]) < 8
    assert summary.tasks_done == summary.tasks_total and "planner that has stopped" in summary.alerts[0]


@pytest.mark.parametrize("airframe", ["quad", "plane"])
def test_an_aircraft_that_ignores_its_commands_raises_an_alarm(flight, airframe):
    flown = flight(fleet__airframe=airframe, fleet__count=1, mission__size_m=[2000, 1500]).until(100)
    accept = flown.world.accept
    flown.world.accept = lambda name, topic, message: topic is topics.COMMAND or accept(name, topic, message)
    alarms_s = [
        t for t, s in flown.until(130).said[1, topics.SAFETY_STATUS] if s.alarms & Alarm.COMMAND_IGNORED
    ]
    assert 100 < alarms_s[0] < 120
    assert "Aircraft 1 is not following its commands." in [alert.text for alert in flown.history.alerts]
