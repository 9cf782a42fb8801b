"""Flights in Gazebo itself."""

import json
import os
import signal
import subprocess
from contextlib import ExitStack, closing
from dataclasses import replace

import cv2
import numpy as np
import pyproj
import pytest

from covey.results.folder import FILES
from covey.scenario.loading import load_plan
from covey_sim.gazebo import world as gazebo_world
from uav_core import topics
from uav_core.errors import RunError
from uav_core.messages import FlightCommand, GimbalCommand
from uav_geo.recordings import ObjectPath

ERRORS = ("gps_noise_m", "gps_bias_m", "height_noise_m", "height_bias_m")
ALONE = ["fleet.count=1", "objects.kind.hidden_share=0", *(f"fleet.navigation.{key}=0" for key in ERRORS)]
SMALL = ["mission.size_m=[200, 120]", "terrain.relief_m=5", "search.prior={}"]
FEW_FRAMES = "fleet.camera.period_s=5"


@pytest.fixture
def open_world(gazebo, tmp_path):
    with ExitStack() as worlds:

        def open_world(plan, **changes):
            world = gazebo_world.GazeboWorld(replace(plan.world, **changes), plan.mission, tmp_path)
            return worlds.enter_context(closing(world))

        yield open_world


@pytest.fixture
def start_run(gazebo, covey, tmp_path, processes_naming, until):
    """Gives `covey sim --gazebo` once its aircraft flies. At the test's end, nothing of it may be left."""
    runs = []

    def start_run():
        options = [f"--set={each}" for each in ALONE + SMALL]
        command = [*covey, "sim", "search", "--gazebo", f"--out={tmp_path}", *options]
        runs.append(run := subprocess.Popen(command, stderr=subprocess.PIPE, text=True, process_group=0))
        until(lambda: run.poll() is not None or list(tmp_path.glob("gazebo/frames/*")))
        assert run.poll() is None
        return run

    yield start_run
    for run in runs:
        run.kill()
        run.communicate()
    until(lambda: not processes_naming(tmp_path))


def fly(world, seconds, velocity_mps=(0, 0, 0), centre_m=(0, 0, 0), radius_m=0.0, land=False):
    """Aircraft 1's true positions and its telemetry at each step, under one standing command."""
    positions_m, telemetry = [], []
    for _ in range(round(5 * seconds)):
        vectors = np.array(velocity_mps, float), np.array(centre_m, float)
        command = FlightCommand(world.now_ns, world.now_ns + 10**9, *vectors, radius_m, not land, land)
        world.accept(1, topics.COMMAND, command)
        telemetry += [message for _, topic, message in world.advance()[1] if topic is topics.TELEMETRY]
        positions_m.append(list(world.vehicles[1].aircraft.position_m))
    return np.array(positions_m), telemetry


def test_a_multirotor_holds_its_velocity_in_wind_and_lands_and_does_the_same_again(open_world):
    plan = load_plan("search", 1, [*ALONE, *SMALL, FEW_FRAMES, "wind.speed_mps=8"])
    flights = []
    for world in (open_world(plan), open_world(plan)):
        fly(world, 8, (0, 0, 3))
        path_m, _ = fly(world, 10, (6, -8, 0))
        assert (path_m[-1] - path_m[-26]) / 5 == pytest.approx((6, -8, 0), abs=0.15)
        path_m, telemetry = fly(world, 20, (0, 0, -3), land=True)
        assert not telemetry[-1].airborne and world.vehicles[1].aircraft.ground_strikes == 0
        flights.append(path_m)
    assert np.array_equal(*flights)


def test_a_fixed_wing_loiters_in_wind_and_its_gps_is_right(open_world):
    plan = load_plan("harbour", 1, [*ALONE, FEW_FRAMES, "objects.count=0"])
    world, centre_m = open_world(plan), plan.world.homes_m[0] + (-150, 0, 60)
    path_m, telemetry = fly(world, 80, centre_m=centre_m, radius_m=150)
    assert np.abs(np.hypot(*(path_m[200:] - centre_m)[:, :2].T) - 150).max() < 8
    assert np.abs(path_m[200:, 2] - 60).max() < 2
    # The wind is 6 m/s from the south-west.
    airspeeds_mps = np.linalg.norm(5 * np.diff(path_m[200:], axis=0) - (4.243, 4.243, 0), axis=1)
    assert airspeeds_mps == pytest.approx(22, abs=0.7)
    fix = telemetry[-1]
    bearing_deg, _, away_m = pyproj.Geod(ellps="WGS84").inv(-1.13, 50.77, fix.longitude_deg, fix.latitude_deg)
    bearing_rad = np.radians(bearing_deg)
    assert away_m * np.array([np.sin(bearing_rad), np.cos(bearing_rad)]) == pytest.approx(
        path_m[-1, :2], abs=0.1
    )


@pytest.mark.parametrize("most_zoom", [1, 3.5])
def test_a_person_is_drawn_where_a_pinhole_camera_would_see_them(open_world, most_zoom):
    plan = load_plan(
        "search", 1, [*ALONE, *SMALL, "terrain.relief_m=0", f"fleet.camera.max_zoom={most_zoom}"]
    )
    walk = ObjectPath("1", np.array([0.0, 100.0]), np.array([[0.0, -30.0], [30.0, 0.0]]))
    world = open_world(plan, paths=[walk], homes_m=np.array([[-20.0, -70.0, 0.0]]))
    frames = []
    world.eyes[1].take = lambda pixels, stamp_ns: frames.append((pixels, stamp_ns))
    aim_m = np.array([7.0, -22.0, 0.0])
    world.accept(1, topics.GIMBAL_COMMAND, GimbalCommand(0, True, aim_m, 0.0, 0.0, zoom=most_zoom))
    path_m, _ = fly(world, 16, (0.5, 0, 3))
    pixels, stamp_ns = frames[-1]
    camera_m = path_m[stamp_ns // 200_000_000]
    ahead = (aim_m - camera_m) / np.linalg.norm(aim_m - camera_m)
    right = np.cross(ahead, (0, 0, 1)) / np.hypot(*ahead[:2])
    offset_m = np.array([0, -30, 0.93]) + np.array([0.3, 0.3, 0]) * stamp_ns * 1e-9 - camera_m  # their middle
    focal_px = most_zoom * 320 / np.tan(np.radians(16))
    expected_px = (320, 256) + focal_px * (np.array([right, np.cross(ahead, right)]) @ offset_m) / (
        ahead @ offset_m
    )
    left, top, width, height = cv2.boundingRect((pixels > 190).astype(np.uint8))
    assert (left + width / 2, top + height / 2) == pytest.approx(expected_px, abs=1.5 * most_zoom)
    assert np.linalg.norm(expected_px - (320, 256)) > 30


def test_the_fleet_finds_people_in_rendered_frames_and_writes_the_usual_outputs(gazebo, covey, tmp_path):
    overrides = [*SMALL, "fleet.count=2", "objects.count=3", "mission.orbit_finds=false"]
    command = [*covey, "sim", "search", "--seed=1", *(f"--set={each}" for each in overrides)]
    subprocess.run([*command, "--gazebo", f"--out={tmp_path / 'g'}"], check=True)
    summary = json.loads((tmp_path / "g" / "summary.json").read_text())
    assert (summary["found"], summary["landed"], summary["fence_breaches"]) == (3, 2, 0)
    assert summary["false_finds"] <= 1  # a warm stone can pass for a person
    assert summary["min_separation_m"] >= summary["separation_limit_m"]
    subprocess.run([*command, "--set=duration_s=5", f"--out={tmp_path / 'e'}"], check=True)
    assert {
        name for name in FILES if (tmp_path / "g" / name).exists() != (tmp_path / "e" / name).exists()
    } == set()


def test_ros_nodes_fly_in_it_too(gazebo, ros_network, covey, tmp_path):
    options = [f"--set={each}" for each in (*ALONE, *SMALL, "duration_s=20")]
    subprocess.run([*covey, "sim", "search", "--gazebo", "--ros", f"--out={tmp_path}", *options], check=True)
    heights_m = np.loadtxt(tmp_path / "aircraft.csv", delimiter=",", skiprows=1)[:, 4]
    assert np.ptp(heights_m) > 30 and list(tmp_path.glob("gazebo/frames/uav1-*"))


def test_ctrl_c_ends_it_with_its_outputs(start_run, tmp_path):
    os.killpg((run := start_run()).pid, signal.SIGINT)
    assert (run.communicate(timeout=120)[1], run.returncode) == ("The run was interrupted.\n", 1)
    assert (tmp_path / "summary.json").exists()


def test_a_killed_run_leaves_no_gazebo(start_run, tmp_path, processes_naming, until):
    run = start_run()
    assert set(processes_naming(str(tmp_path))) > {run.pid}
    run.kill()
    until(lambda: not processes_naming(tmp_path))


def test_a_gazebo_that_dies_is_reported_and_the_flight_so_far_is_kept(start_run, tmp_path, processes_naming):
    run = start_run()
    (bridge,) = set(processes_naming(str(tmp_path))) - {run.pid}
    os.kill(bridge, signal.SIGKILL)
    message = run.communicate(timeout=120)[1]
    assert run.returncode == 1 and message.startswith("Gazebo stopped during the run.")
    assert json.loads((tmp_path / "summary.json").read_text())["sim_s"] > 0


@pytest.mark.parametrize(
    "good, bad", [("<child>rotor0", "<child>absent"), ("gz-sim-sensors-system", "absent")]
)
def test_a_world_that_does_not_load_says_why(open_world, monkeypatch, tmp_path, processes_naming, good, bad):
    def write_badly(path, *rest, write=gazebo_world.write_world):
        write(path, *rest)
        path.write_text(path.read_text().replace(good, bad))

    monkeypatch.setattr(gazebo_world, "write_world", write_badly)
    with pytest.raises(RunError, match=r"could not load the world: .*\[absent\].*\nIts log is .*gazebo.log"):
        open_world(load_plan("search", 1, ALONE + SMALL))
    assert processes_naming(str(tmp_path)) == []


def test_a_missing_gazebo_says_how_to_get_it(covey, tmp_path):
    run = subprocess.run(
        [*covey, "sim", "search", "--gazebo"],
        env=os.environ | {"COVEY_GAZEBO": str(tmp_path)}, cwd=tmp_path, capture_output=True, text=True,
    )  # fmt: skip
    assert run.returncode == 2 and "`make gazebo`" in run.stderr and "Traceback" not in run.stderr
    assert list(tmp_path.iterdir()) == []
