"""launch_test launch/test/sim.py"""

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
    source = PythonLaunchDescriptionSource(str(Path(__file__).parent.parent / "sim.launch.py"))
    arguments = {"set": "fleet.count=2 objects.count=3 mission.size_m=[300,200]", "out": out.name}
    fleet = IncludeLaunchDescription(source, launch_arguments=arguments.items())
    return LaunchDescription([fleet, launch_testing.actions.ReadyToTest()]), {"out": out}


class TestInFlight(unittest.TestCase):
    def test_both_aircraft_take_off(self, proc_output):
        proc_output.assertWaitFor("2 flying", timeout=600, stream="stdout")


@launch_testing.post_shutdown_test()
class TestAfterShutdown(unittest.TestCase):
    def test_every_process_ends_cleanly_and_the_world_writes_its_scores(self, proc_info, out):
        self.assertEqual(len(proc_info.processes()), 6)
        for process in proc_info:  # the end of the test interrupts the world
            self.assertEqual(process.returncode, process.process_name.startswith("world"))
        with out:
            self.assertGreaterEqual(json.loads(Path(out.name, "summary.json").read_text())["sim_s"], 60)
