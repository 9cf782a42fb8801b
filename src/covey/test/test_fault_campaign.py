"""The campaign's judge sees each kind of failure, and the seeds that once failed stay mended."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from covey.faults.missions import FAULTS, KINDS, Draw, draw
from covey.faults.trial import Trial
from uav_core import topics
from uav_core.identity import GROUND_ID
from uav_core.messages import Ruling
from uav_links.link import Link

# Draws as they were, since a change to the campaign changes what a seed means.
LINES = Path(__file__).with_name("once_failed.jsonl").read_text("utf-8").splitlines()
FROZEN = {each["name"]: each for each in map(json.loads, LINES)}


def frozen(name):
    kept = FROZEN[name]
    return kept["seed"], Draw(kept["kind"], kept["settings"], kept["faults"], kept["clocks"])


def untroubled(**settings):
    """Two multirotors on their own levels, with no fault but what a test adds."""
    seed, drawn = frozen("base")
    settings = drawn.settings | {"events": [], "gps_outages": []} | settings
    return Trial(seed, replace(drawn, settings=settings, faults=[], clocks=[]))


def fly_until(trial, done):
    while not done():
        assert trial.run.simulation.running
        trial.step()


def test_seeds_repeat_and_draw_every_kind_of_fleet_and_fault():
    drawn = list(map(draw, range(100)))
    assert draw(99) == drawn[99] and {each.kind for each in drawn} == set(KINDS)
    assert {fault for each in drawn for fault in each.faults} == {*FAULTS, "clock skew"}
    assert any(each.settings["obstacles"] and each.settings["mission"]["keep_outs"] for each in drawn)


def test_the_judge_sees_aircraft_that_meet_leave_the_fence_hit_the_ground_and_do_no_work():
    trial = untroubled(duration_s=45)
    world = trial.run.simulation.world
    accept = world.accept

    def misled(machine, topic, message):
        """Both fly south, and together, and then the first dives."""
        if topic is topics.COMMAND and world.now_ns > 10e9:
            east_m, _, up_m = world.vehicles[machine].aircraft.position_m
            climb_mps = -3 if machine == 1 and world.now_ns > 30e9 else 25 - up_m
            message = replace(message, velocity_mps=np.array([-east_m / 3, -9, climb_mps]), may_launch=False)
        accept(machine, topic, message)

    world.accept = misled
    assert set(trial.fly().failures) == {
        "separation",
        "fence",
        "strike",
        "never landed",
        "lost task",
        "false alert",
    }


def test_the_judge_sees_a_confirmed_find_that_is_forgotten():
    trial = untroubled()
    fly_until(trial, lambda: trial.confirmed and not trial.lost_finds())
    finds = trial.history.finds
    for forgetful in (
        replace(finds, ruling=finds.ruling * Ruling.NONE),
        replace(finds, position_m=finds.position_m + 999),
    ):
        trial.run.machines[GROUND_ID].tap(topics.FINDS, forgetful)
        assert set(trial.lost_finds()) >= trial.confirmed


def test_the_judge_sees_a_crash():
    trial = untroubled()
    trial.run.machines[2].components[-2].tick = lambda now_ns: 1 / 0
    assert "ZeroDivisionError" in trial.fly().failures["crash"]


@pytest.mark.parametrize("name", [name for name in FROZEN if name not in ("base", "about turn")])
def test_a_mission_that_once_failed(name):
    assert Trial(*frozen(name)).fly().failures == {}


def test_a_mission_and_its_finds_outlive_a_restart_of_every_machine_and_not_the_loss_of_their_disks(
    monkeypatch,
):
    events = [{"at_s": 35, "do": "reboot", "aircraft": [0, 1, 2]}]
    outcome = untroubled(events=events).fly()
    assert outcome.confirmed and not outcome.failures
    monkeypatch.setattr(Link, "keepsake", lambda link: b"")
    assert set(untroubled(events=events).fly().failures) == {"lost task", "lost find"}


def test_a_fixed_wing_that_turns_about_the_other_way_is_not_blamed():
    trial = Trial(*frozen("about turn"))
    fly_until(trial, lambda: trial.run.simulation.now_ns > 20e9)
    assert not trial.history.alerts
