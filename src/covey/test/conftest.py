import csv
import gc
import math
import os
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import rasterio

from covey.cli import main
from covey.runners.lockstep import FLYING_NODES, Lockstep
from covey.runners.supervisor import private_network
from covey.scenario.loading import as_overrides, load_plan
from covey_sim.gazebo.installation import find_gazebo
from uav_core.errors import InputError

PATIENCE_S = 240  # a first run compiles kernels


@pytest.fixture(scope="session")
def covey():
    return [sys.executable, "-m", "covey"]


@pytest.fixture
def run_covey(monkeypatch, capfd, tmp_path):
    """The command line, in this process and in `tmp_path`: starting another takes a second or two."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(gc, "freeze", lambda: None)  # it is for a process that is about to end

    def run_covey(*arguments):
        monkeypatch.setattr(sys, "argv", ["covey", *map(str, arguments)])
        capfd.readouterr()
        with pytest.raises(SystemExit) as ending:
            main()
        return subprocess.CompletedProcess(sys.argv, ending.value.code, *capfd.readouterr())

    return run_covey


@pytest.fixture(scope="session")
def until():
    """Waits for a condition, and gives its value."""

    def until(condition):
        deadline_s = time.monotonic() + PATIENCE_S
        while not (result := condition()):
            assert time.monotonic() < deadline_s
            time.sleep(0.2)
        return result

    return until


@pytest.fixture(scope="session")
def table():
    return lambda path: list(csv.DictReader(path.read_text().splitlines()))


@pytest.fixture
def geotiff(tmp_path):
    """Writes values [band, row, column], or one band's, from a north-west corner, and gives the path."""

    def geotiff(name, values, corner, cell, crs="EPSG:4326", nodata=None):
        bands, (east, north) = np.reshape(values, (-1, *values.shape[-2:])), np.broadcast_to(cell, 2)
        layout = dict(zip(("count", "height", "width"), bands.shape, strict=True))
        layout |= {"transform": rasterio.Affine(east, 0, corner[0], 0, -north, corner[1]), "crs": crs}
        with rasterio.open(tmp_path / name, "w", "GTiff", dtype=bands.dtype, nodata=nodata, **layout) as file:
            file.write(bands)
        return tmp_path / name

    return geotiff


@pytest.fixture(scope="session")
def small_search():
    """Overrides that make `search` a four-minute mission for two aircraft."""
    return ["fleet.count=2", "objects.count=3", "mission.size_m=[300, 200]"]


@pytest.fixture
def page():
    """A page in a real browser. An error in its scripts fails the test."""
    from playwright.sync_api import expect, sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program:
        pytest.skip("no Chromium on PATH")
    errors = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program).new_page()
        page.set_default_timeout(1000 * PATIENCE_S)
        expect.set_options(timeout=1000 * PATIENCE_S)
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert errors == []


@pytest.fixture
def open_page(page):
    """Opens a file, with no network."""
    page.context.set_offline(True)
    return lambda path: page.goto(path.absolute().as_uri()) and page


@pytest.fixture
def start_console(covey, tmp_path, processes_naming, until):
    """start_console("console", ...) runs a command until the test ends, and gives its process and its URL."""
    started = []

    def start_console(*arguments):
        started.append(
            subprocess.Popen([*covey, *map(str, arguments)], stdout=subprocess.PIPE, text=True, cwd=tmp_path)
        )
        url = next(line for line in started[-1].stdout if line.startswith("Console: ")).split()[1]
        return started[-1], url

    yield start_console
    for each in started:
        each.terminate()
        each.communicate(timeout=200)
    until(lambda: not processes_naming(tmp_path))  # a simulator that has said goodbye takes a moment to go


@pytest.fixture
def ros_network(monkeypatch):
    """A domain of the test's own, on this machine, where a field of the wrong type is an error."""
    if not find_spec("rclpy"):
        pytest.skip("ROS 2 is not installed; `make setup` installs it")
    with private_network() as network:
        for name, value in (network | {"ROS_PYTHON_CHECK_FIELDS": "1"}).items():
            monkeypatch.setenv(name, value)
        yield


@pytest.fixture
def gazebo():
    try:
        find_gazebo()
    except InputError:
        pytest.skip("Gazebo is not installed; `make install-gazebo` installs it")


@pytest.fixture
def processes_naming():
    def processes_naming(text):
        found = []
        for path in Path("/proc").glob("[0-9]*/cmdline"):
            try:
                found += [int(path.parent.name)] if os.fsencode(text) in path.read_bytes() else []
            except OSError:  # it has just ended
                continue
        return found

    return processes_naming


def _kept_limits(summary):
    assert (summary.failure, summary.fence_breaches) == (None, 0)
    assert summary.min_separation_m is None or summary.min_separation_m >= summary.separation_limit_m
    assert summary.radio_bytes_per_s <= 900
    return summary


@pytest.fixture(scope="session")
def assert_safe():
    """For a fleet of several."""

    def assert_safe(summary):
        assert _kept_limits(summary).min_separation_m is not None

    return assert_safe


class Flight:
    """The flying stack over the simulated radio, with all that it publishes kept in `said`."""

    def __init__(self, seed=0, nodes=FLYING_NODES, **settings):
        settings = {"objects.count": 0, "fleet.count": 3, "mission.size_m": [400, 300]} | {
            key.replace("__", "."): value for key, value in settings.items()
        }
        overrides = as_overrides(settings)
        self.run, self.said = Lockstep(load_plan("search", seed, overrides), nodes=nodes), defaultdict(list)
        self.history, self.world = self.run.simulation.history, self.run.simulation.world
        for name, machine in self.run.machines.items():
            machine.tap = partial(self._note, name, machine.tap)

    def _note(self, name, hear, topic, message):
        hear(topic, message)
        self.said[name, topic].append((self.time_s, message))

    @property
    def time_s(self):
        return self.world.now_ns * 1e-9

    def until(self, time_s):
        while self.run.simulation.running and self.time_s < time_s:
            self.run.step()
        return self

    def finish(self):
        """The summary of a flight that kept every limit."""
        return _kept_limits(self.run.run())

    def last(self, machine, topic):
        return self.said[machine, topic][-1][1]

    def path(self, aircraft, start_s=0.0, end_s=math.inf):
        """Rows of time, east, north and up, by the simulator's truth."""
        truths = [each for each in self.history.truths if start_s <= each.stamp_ns * 1e-9 <= end_s]
        rows = [(t.stamp_ns * 1e-9, *at) for t in truths for at in t.aircraft_m[t.aircraft == aircraft]]
        return np.reshape(rows, (-1, 4))

    def modes(self, aircraft):
        """When it first came to each."""
        return {goal.mode.name: goal.stamp_ns * 1e-9 for goal in reversed(self.history.goals[aircraft])}


@pytest.fixture
def flight():
    """flight(seed, mission__tasks=...) takes a scenario's keys, with two underscores for a dot."""
    return Flight
