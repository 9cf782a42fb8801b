"""Standby, rulings, alarms and process control, over the simulated radio."""

import json
from dataclasses import replace

import numpy as np
import pytest

from covey.runners.lockstep import FLYING_NODES
from mission_control.rulings import Decision, newest, ruled
from uav_core import topics
from uav_core.controls import OPTIONAL_NODES
from uav_core.messages import Action, Adjustment, Controls, Finds, Judgement, OperatorCommand, Ruling, Urgency
from uav_core.messages.mission import checksums
from uav_core.steward import State

CONTROLLED = (*FLYING_NODES, "flight_steward", "planning_steward", "process_desk")
STILL = {"objects__count": 2, "objects__moving_share": 0, "fleet__count": 2, "search__repeat": True}


def call(flown, service, request):
    return flown.run.machines[0].call(service, request, flown.world.now_ns)


def adjust(flown, key, value, *aircraft):
    return call(flown, topics.ADJUST, Adjustment(np.array(aircraft, int), key, json.dumps(value)))


def judge(flown, find, ruling):
    assert call(flown, topics.JUDGE_FIND, Judgement(find, ruling, 0, np.zeros(2))).accepted


def count(flown, machine, topic, start_s, end_s):
    return sum(start_s < time_s <= end_s for time_s, _ in flown.said[machine, topic])


def test_a_fleet_on_standby_reads_the_plan_back_and_stays_down_even_if_told_to_resume(flight):
    flown = flight(nodes=CONTROLLED)
    flown.run.simulation.operator.act = lambda *_: None
    mission = flown.until(1).run.simulation.plan.mission
    assert call(flown, topics.SUBMIT_MISSION, replace(mission, standby=True)).accepted
    call(flown.until(10), topics.SEND_COMMAND, OperatorCommand(Action.RESUME, np.empty(0, int), 0.0))
    assert not any(len(each.aircraft) for each in flown.until(40).history.truths)
    answers = {each.sender: each for _, each in flown.said[0, topics.PEER_READINESS]}
    assert [answers[i].return_height_m for i in (1, 2, 3)] == mission.return_levels_m.tolist()
    assert {(each.plan, each.fence) for each in answers.values()} == {checksums(mission)}
    plan, fence = checksums(replace(mission, orbit_s=21.0))
    assert plan != answers[1].plan and fence == answers[1].fence
    assert checksums(replace(mission, fence_m=mission.fence_m + 0.1))[1] != fence
    assert call(flown, topics.SUBMIT_MISSION, mission).accepted
    assert len(flown.until(55).history.truths[-1].aircraft) == 3


def test_two_aircraft_with_one_id_say_so(flight):
    flown = flight(nodes=CONTROLLED)
    flown.run.simulation.operator.act = lambda *_: None
    machines = flown.run.machines
    machines[3].start([type(each)(each.params) for each in machines[2].components])
    call(flown.until(1), topics.SUBMIT_MISSION, replace(flown.run.simulation.plan.mission, standby=True))
    flown.until(15)
    assert [flown.last(each, topics.READINESS).twin for each in (1, 2, 3)] == [False, True, True]
    assert {each.sender: each.twin for _, each in flown.said[0, topics.PEER_READINESS]} == {1: False, 2: True}


def test_rulings_reach_the_fleet_outlive_the_ground_and_send_an_aircraft_to_look_again(flight):
    flown = flight(nodes=(), mission__orbit_finds=False, **STILL).until(110)
    rejected, doubted = flown.last(0, topics.FINDS).id.tolist()

    def orbited():
        return {goal.task for goals in flown.history.goals.values() for goal in goals} & {rejected, doubted}

    assert orbited() == set()
    judge(flown, rejected, Ruling.LOOK_AGAIN)
    judge(flown, rejected, Ruling.REJECTED)
    judge(flown, doubted, Ruling.LOOK_AGAIN)
    flown.until(115).world.upset("reboot", [0])
    flown.until(200)
    for machine in (0, 1, 2):
        finds = flown.last(machine, topics.FINDS)
        assert dict(zip(finds.id, finds.ruling, strict=True)) == {rejected: 2, doubted: 3}
    status = flown.last(0, topics.MISSION_STATUS)
    assert orbited() == {doubted} and status.done[status.task == doubted].tolist() == [1]
    judge(flown, doubted, Ruling.LOOK_AGAIN)
    status = flown.until(280).last(0, topics.MISSION_STATUS)
    assert status.laps[status.task == doubted].tolist() == [2]
    assert not call(flown, topics.JUDGE_FIND, Judgement(5, Ruling.CONFIRMED, 0, np.zeros(2))).accepted


def test_a_rejection_lapses_if_the_find_moves_and_follows_a_find_that_turns_out_to_be_another():
    none, places_m = np.zeros(3, int), np.array([[0.0, 20.0], [0.0, 22.0], [0.0, 500.0]])
    finds = Finds(np.array([1, 2, 3]), none, none, places_m, np.full(3, 2.0), none, none)
    made = [Decision(0, find, ruling, 0, [0.0, 0.0]) for find, ruling in ((9, 2), (2, 2), (3, 1))]
    assert ruled(finds, newest(made, {9: 1})).ruling.tolist() == [
        Ruling.REJECTED,
        Ruling.NONE,
        Ruling.CONFIRMED,
    ]


def test_a_watched_aircraft_reports_its_nodes_and_takes_parameters_and_no_other_changes(flight):
    flown = flight(nodes=(), radio__loss=0.3, **STILL).until(30)
    assert not flown.said[1, topics.HEALTH]
    assert adjust(flown, "watch", True, 1).accepted and adjust(flown, "pointing.policy", "fixed", 1).accepted
    assert adjust(flown, "budget_bytes_per_s", 450, 1).accepted
    flown.until(85)
    health = {each.process: each for _, each in flown.said[0, topics.PEER_HEALTH]}
    assert {each.sender for each in health.values()} == {1}
    told = {each.subject: each.text for _, each in flown.said[0, topics.PEER_BULLETIN]}
    rates = dict(zip(told["flight.nodes"].split(), health["flight"].calls_per_s, strict=True))
    assert rates["pose"] == 5.0 and health["planning"].cpu_percent.sum() > 0
    assert json.loads(told["planning.parameters"])["pointing"]["policy"] == "fixed"
    assert "key" not in json.loads(told["flight.parameters"])
    assert "link: budget_bytes_per_s is now 450" in told["flight.debug"]
    assert [flown.last(each, topics.GIMBAL_COMMAND).follow_point for each in (1, 2)] == [False, True]
    assert sum(size for ns, size in flown.history.sent_bytes[1].items() if ns > 75e9) <= 4500
    flown.world.upset("reboot", [1])
    assert not flown.until(130).last(1, topics.GIMBAL_COMMAND).follow_point
    assert count(flown, 1, topics.HEALTH, 91, 130) == 0


@pytest.mark.parametrize(
    ("key", "value", "why"),
    [
        ("safety.enabled", False, "only these nodes"),
        ("link.enabled", False, "only these nodes"),
        ("tracker.enabled", "no", "true or false"),
        ("pointing.look_ahead", 13, "less than or equal to 12"),
        ("pointing.cutoff_m", float("nan"), "finite"),
        ("pointing.colour", 1, "no such parameter"),
        ("pointing", 1, "no such parameter"),
        ("airframe.cruise_speed_mps", 20, "in flight, only"),
        ("key", "a" * 20, "in flight, only"),
    ],
)
def test_a_bad_adjustment_is_refused_with_its_cause(flight, key, value, why):
    verdict = adjust(flight(nodes=("process_desk",)), key, value)
    assert not verdict.accepted and why in verdict.problems


def test_an_aircraft_keeps_its_safety_on_whatever_the_radio_says(flight):
    flown = flight(nodes=CONTROLLED).until(20)
    controls = Controls(np.zeros(2, int), np.ones(2, int), "safety.enabled=false\nbudget_bytes_per_s=1")
    flown.run.machines[1].deliver(topics.CONTROLS, controls, flown.world.now_ns)
    assert count(flown.until(30), 1, topics.COMMAND, 20, 30) == count(flown, 2, topics.COMMAND, 20, 30) > 0
    assert count(flown, 1, topics.RADIO_OUT, 20, 30) > 20


def test_every_optional_node_can_be_turned_off_and_on_in_flight(flight):
    flown = flight(nodes=(), **STILL, duration_s=190).until(20)
    adjust(flown, "watch", True, 1)
    for node in OPTIONAL_NODES:
        assert adjust(flown, f"{node}.enabled", False, 1).accepted
        flown.until(flown.time_s + 4)
    health = [each for _, each in flown.until(70).said[1, topics.HEALTH] if each.process == "planning"][-1]
    nodes = next(each for _, each in flown.said[1, topics.BULLETIN] if each.subject == "planning.nodes")
    assert set(np.array(nodes.text.split())[health.state == State.DISABLED]) == set(OPTIONAL_NODES)
    assert count(flown, 1, topics.SCAN, 30, 70) == 0 < count(flown, 2, topics.SCAN, 30, 70)
    assert "Aircraft 1 has had its tracker turned off." in flown.last(0, topics.ALARMS).texts
    for node in reversed(OPTIONAL_NODES):
        adjust(flown, f"{node}.enabled", True)
        flown.until(flown.time_s + 4)
    assert flown.finish().found == 2 and count(flown, 1, topics.LOOK_REASON, 120, 190) > 60
    assert flown.last(0, topics.ALARMS).texts == ""


def test_alarms_are_ranked_and_leave_when_their_trouble_does(flight):
    events = [{"at_s": 30, "do": "radio_off", "aircraft": [2]}, {"at_s": 60, "do": "radio_on"}]
    flown = flight(nodes=CONTROLLED, events=events, mission__size_m=[1500, 1000]).until(10)
    adjust(flown, "logging", False, 1)
    alarms = flown.until(59).last(0, topics.ALARMS)
    assert alarms.urgency.tolist() == [Urgency.DANGER, Urgency.ADVICE]
    assert alarms.texts.startswith("Aircraft 2 has fallen silent")
    assert flown.until(75).last(0, topics.ALARMS).texts == "Aircraft 1 has had its logging turned off."


def test_onboard_rates_do_not_change_when_the_ground_link_is_cut(flight):
    """Fault 2."""
    heard, cut = (
        flight(nodes=(), events=events, **STILL).until(80)
        for events in ([], [{"at_s": 20, "do": "radio_off", "aircraft": [0]}])
    )
    for topic in (topics.COMMAND, topics.SCAN, topics.GOAL, topics.LOOK_REASON):
        assert count(cut, 1, topic, 20, 80) == pytest.approx(count(heard, 1, topic, 20, 80), rel=0.05)
    assert count(cut, 1, topics.COMMAND, 20, 80) >= 150 and count(cut, 0, topics.FLEET, 22, 80) == 0
