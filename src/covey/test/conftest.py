import os
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from covey.runners.supervisor import private_network


@pytest.fixture(scope="session")
def covey():
    return [sys.executable, "-m", "covey"]


@pytest.fixture(scope="session")
def small_search():
    """Overrides that make `search` a four-minute mission for two aircraft."""
    return ["fleet.count=2", "objects.count=3", "mission.size_m=[300, 200]"]


@pytest.fixture
def open_page():
    """Opens a file in a browser with no network. An error in its scripts fails the test."""
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program:
        pytest.skip("no Chromium on PATH")
    errors = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program).new_context(offline=True).new_page()
        page.on("pageerror", lambda error: errors.append(error))
        yield lambda path: page.goto(path.absolute().as_uri()) and page
    assert errors == []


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
