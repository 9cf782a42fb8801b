"""The manual's own plug-ins, in flight."""

import json
import re
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from covey.runners.lockstep import Lockstep, run_lockstep
from covey.runners.rerun import rerun_log
from covey.scenario.loading import load_plan
from uav_core import topics
from uav_core.errors import InputError
from uav_core.messages import FlightMode

SMALL = ["fleet.count=1", "objects.count=6", "mission.size_m=[300, 200]", "search.prior={}", "duration_s=90"]


@pytest.fixture(autouse=True)
def mine(tmp_path, monkeypatch):
    page = (Path(__file__).parents[3] / "docs/reference/plugins.md").read_text()
    (tmp_path / "mine.py").write_text(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    yield
    sys.modules.pop("mine", None)


def said(*overrides):
    run, messages = Lockstep(load_plan("search", 0, [*SMALL, *overrides])), []
    hear = run.machines[1].tap
    run.machines[1].tap = lambda *each: (messages.append(each), hear(*each))
    run.run()
    return lambda wanted: [message for topic, message in messages if topic is wanted]


def test_a_tracker_a_controller_and_an_allocator_take_effect():
    lanes = "search.pattern=lawnmower", "search.lane_spacing_m=40", "mission.orbit_finds=false"
    usual = said(*lanes)
    ours = said(
        *lanes, "plugins={tracker: mine:one_track, controller: mine:half_speed, allocator: mine:last_first}"
    )
    tracks, speeds, tasks = zip(*(
        (
            max(len(each.id) for each in run(topics.LOCAL_TRACKS)),
            max(np.hypot(*one.velocity_mps) for one in run(topics.SETPOINT) if one.mode == FlightMode.WORK),
            [each.task for each in run(topics.GOAL) if each.task >= 0],
        )
        for run in (usual, ours)
    ), strict=True)  # fmt: skip
    assert tracks[0] > tracks[1] == 1
    assert speeds[1] == pytest.approx(speeds[0] / 2, rel=0.1)
    assert tasks[1][0] == load_plan("search", 0, [*SMALL, *lanes]).mission.next_task - 1 != tasks[0][0]


def test_a_pointing_policy_aims_the_gimbal():
    run = said("plugins.pointing=mine:LikeliestGround", "mission.orbit_finds=false")
    unfound, aims_m = (
        run(topics.SEARCH_MAP)[0],
        np.array([each.point_m[:2] for each in run(topics.GIMBAL_COMMAND)]),
    )
    assert len(np.unique(aims_m, axis=0)) > 10
    assert np.allclose((aims_m - unfound.corner_m) / unfound.cell_m % 1, 0.5)


def test_a_log_is_rerun_with_the_plug_in_that_flew_it(tmp_path):
    plan = load_plan("search", 0, [*SMALL, "plugins.pointing=mine:LikeliestGround", "duration_s=8"])
    run_lockstep(plan, tmp_path)
    assert rerun_log(tmp_path / "flight.mcap", []).difference == ""
    assert rerun_log(tmp_path / "flight.mcap", ['plugins.pointing=""']).difference


def test_ros_nodes_load_the_same_plug_in(covey, tmp_path):
    pytest.importorskip("rclpy", reason="ROS 2 is not installed")
    options = [f"--set={each}" for each in (*SMALL, "duration_s=50", "plugins.controller=mine:half_speed")]
    subprocess.run([*covey, "sim", "search", "--ros", "--out", tmp_path / "run", *options], check=True)
    flown = np.loadtxt(tmp_path / "run" / "aircraft.csv", delimiter=",", skiprows=1)[::5]
    assert json.loads((tmp_path / "run" / "summary.json").read_text())["failure"] is None
    assert 3 < (np.hypot(*np.diff(flown[:, 2:4], axis=0).T) / np.diff(flown[:, 0])).max() < 7


def test_a_detector_runs_on_files(covey, tmp_path):
    cv2.imwrite(
        str(tmp_path / "a.png"), cv2.rectangle(np.zeros((64, 64), np.uint8), (10, 20), (13, 25), 255, -1)
    )
    command = [*covey, "detect", "a.png", "--detector", "mine:brightest", "--out", "found.csv"]
    subprocess.run(command, cwd=tmp_path, check=True)
    _, row = (tmp_path / "found.csv").read_text().splitlines()
    assert list(map(float, row.split(",")[3:7])) == [12, 23, 4, 6]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("nowhere:thing", "set PYTHONPATH"),
        ("mine:half_speed", "not marked"),
        ("os:getcwd", "not marked"),
        ("mine", "plugins.tracker"),
    ],
)
def test_only_what_is_marked_for_the_role_is_taken(name, words):
    with pytest.raises(InputError, match=words):
        load_plan("search", 0, [f"plugins.tracker={name}"])
