"""Real processes: one mission in lockstep and as ROS 2 nodes, and how both runners stop."""

import json
import os
import signal
import subprocess

import pytest
from mcap.reader import make_reader


def logged_topics(out):
    with (out / "flight.mcap").open("rb") as file:
        return {channel.topic for _, channel, _ in make_reader(file, validate_crcs=True).iter_messages()}


@pytest.fixture(scope="module")
def search(covey, small_search, tmp_path_factory):
    def search(*options, hash_seed="1"):
        out, sets = tmp_path_factory.mktemp("search"), [f"--set={each}" for each in small_search]
        command = [*covey, "sim", "search", f"--out={out}", *sets, *options]
        subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": hash_seed}, check=True, timeout=900)
        return out

    return search


@pytest.fixture(scope="module")
def in_lockstep(search):
    return search()


def summary_in(out):
    return json.loads((out / "summary.json").read_text())


def test_one_seed_gives_the_same_files_in_any_process_and_another_seed_does_not(search, in_lockstep):
    def contents(out):
        names = "aircraft.csv", "truth.csv", "tracks.csv", "finds.geojson", "flight.mcap"
        return [summary_in(out) | {"cpu_s": None}, *((out / name).read_bytes() for name in names)]

    first = contents(in_lockstep)
    assert first == contents(search(hash_seed="2"))
    assert all(one != other for one, other in zip(first, contents(search("--seed=4")), strict=True))


def test_a_mission_over_ros_matches_lockstep(search, in_lockstep, ros_network, processes_naming):
    ros, lockstep = summary_in(out := search("--ros")), summary_in(in_lockstep)
    assert (ros["found"], ros["landed"], ros["fence_breaches"]) == (lockstep["found"], 2, 0) == (3, 2, 0)
    assert ros["tasks_done"] == ros["tasks_total"] and ros["min_separation_m"] >= 10
    assert ros["sim_s"] == pytest.approx(lockstep["sim_s"], rel=0.3)
    assert logged_topics(out) == logged_topics(in_lockstep)
    assert not processes_naming(out)


@pytest.fixture
def in_flight(covey, tmp_path):
    """Starts a long run as a terminal would, and returns once it is under way."""
    runs = []

    def start(*options):
        command = [*covey, "sim", "harbour", "--set=fleet.count=1", f"--out={tmp_path}", *options]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        runs.append(run := subprocess.Popen(command, start_new_session=True, **pipes))
        assert any("1 flying" in line for line in run.stdout), run.stderr.read()
        return run

    yield start
    for run in runs:
        run.kill()
        run.communicate()


@pytest.mark.parametrize("ros", [False, True])
def test_ctrl_c_leaves_no_process_and_a_log_that_opens(in_flight, processes_naming, tmp_path, request, ros):
    if ros:
        request.getfixturevalue("ros_network")
    run = in_flight(*["--ros"] * ros)
    os.killpg(run.pid, signal.SIGINT)
    assert (run.communicate(timeout=120)[1], run.returncode) == ("The run was interrupted.\n", 1)
    assert not processes_naming(tmp_path)
    assert "/uav1/pose" in logged_topics(tmp_path)
    assert 60 <= summary_in(tmp_path)["sim_s"] < 1800


def test_a_node_that_dies_ends_the_run_and_is_named(in_flight, ros_network, processes_naming, tmp_path):
    run = in_flight("--ros")
    [planner] = set(processes_naming(tmp_path)) & set(processes_naming("ros_nodes\0planning"))
    os.kill(planner, signal.SIGKILL)
    assert "uav1_planning stopped" in run.communicate(timeout=120)[1] and run.returncode == 1
    assert not processes_naming(tmp_path) and logged_topics(tmp_path)


def test_the_nodes_stop_even_if_the_command_is_killed(
    in_flight, ros_network, processes_naming, tmp_path, until
):
    in_flight("--ros").kill()
    until(lambda: not processes_naming(tmp_path))
    assert logged_topics(tmp_path)
