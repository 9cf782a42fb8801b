"""Runs the launch_testing tests in launch/test. Its own pytest plugin fails under recent pytest."""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

TESTS = sorted((Path(__file__).parents[3] / "launch" / "test").glob("*.py"))


@pytest.mark.skipif(
    not find_spec("launch_testing"), reason="launch has no pip wheels: source a ROS 2 install"
)
@pytest.mark.parametrize("path", TESTS, ids=lambda path: path.stem)
def test_a_launch_file(path, ros_network, tmp_path, request):
    if path.stem == "gazebo":
        request.getfixturevalue("gazebo")
    command = [sys.executable, "-m", "launch_testing.launch_test", path]
    assert subprocess.run(command, cwd=tmp_path, timeout=900).returncode == 0
