"""launch_test launch/test/gazebo.py"""

import json
import tempfile
import unittest
from pathlib import Path

import launch_testing
from launch import LaunchDescription
from launch.actions import IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource


def generate_test_description():
    out = tempfile.TemporaryDirectory()
    source = PythonLaunchDescriptionSource(str(Path(__file__).parent.parent / "gazebo.launch.py"))
    arguments = {"set": "fleet.count=1 mission.size_m=[300,200] duration_s=20", "out": out.name}
    fleet = IncludeLaunchDescription(source, launch_arguments=arguments.items())
    return LaunchDescription([fleet, launch_testing.actions.ReadyToTest()]), {"out": out}


class TestInFlight(unittest.TestCase):
    def test_it_flies_to_the_end(self, proc_output):
        proc_output.assertWaitFor("20 s simulated", timeout=600, stream="stdout")


@launch_testing.post_shutdown_test()
class TestAfterShutdown(unittest.TestCase):
    def test_the_world_wrote_its_scores_and_gazebo_its_frames(self, out):
        with out:
            self.assertEqual(json.loads(Path(out.name, "summary.json").read_text())["failure"], None)
            self.assertTrue(list(Path(out.name).glob("gazebo/frames/uav1-*.jpg")))
