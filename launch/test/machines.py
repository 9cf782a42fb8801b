"""launch_test launch/test/machines.py"""

import time
import unittest
from pathlib import Path

import launch_testing
import rclpy
from launch import LaunchDescription
from launch.actions import IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource

from uav_core import topics
from uav_core.ros import ports


@launch_testing.parametrize(
    "machine, namespace, expected",
    [
        ("aircraft", "uav42", {"tracker", "switchboard", "sensor_manager", "safety", "link", "detector"}),
        ("ground", "base", {"mission_control", "fusion", "link"}),
    ],
)
def generate_test_description(machine, namespace, expected):
    source = PythonLaunchDescriptionSource(str(Path(__file__).parent.parent / f"{machine}.launch.py"))
    nodes = IncludeLaunchDescription(source, launch_arguments=[("namespace", namespace)])
    return LaunchDescription([nodes, launch_testing.actions.ReadyToTest()])


class TestRunning(unittest.TestCase):
    def test_its_nodes_appear_and_tick(self, namespace, expected):
        rclpy.init(args=[])
        self.addCleanup(rclpy.shutdown)
        probe, pictures, deadline_s = rclpy.create_node("probe"), [], time.monotonic() + 300
        self.addCleanup(probe.destroy_node)
        ports.subscription(probe, topics.FUSED_TRACKS, pictures.append, namespace)
        while len(pictures) < 3 and time.monotonic() < deadline_s:
            rclpy.spin_once(probe, timeout_sec=0.5)
        self.assertAlmostEqual((pictures[2].stamp_ns - pictures[1].stamp_ns) * 1e-9, 1.0, delta=0.9)
        names = {name for name, space in probe.get_node_names_and_namespaces() if space == f"/{namespace}"}
        self.assertLessEqual(expected, names)


@launch_testing.post_shutdown_test()
class TestAfterShutdown(unittest.TestCase):
    def test_every_process_ends_cleanly(self, proc_info):
        launch_testing.asserts.assertExitCodes(proc_info)
