"""Nodes on the wall clock, as another ROS 2 program sees them."""

import configparser
import itertools
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from covey.runners.processes import machine_processes
from covey.wiring import PROCESSES, components_in, processes_of
from uav_core import topics
from uav_core.messages import Detections, Raster, Telemetry

ROOT = Path(__file__).parents[3]


def test_every_component_has_a_ros2_run_executable_of_its_own_name():
    registered = {}
    for path in ROOT.glob("src/*/setup.cfg"):
        (setup := configparser.ConfigParser()).read(path)
        scripts, components = (
            dict(
                line.split(" = ")
                for line in setup.get("options.entry_points", group, fallback="").split("\n")[1:]
            )
            for group in ("console_scripts", "covey.components")
        )
        assert all(scripts[name] == "uav_core.ros.host:run_alone" for name in components)
        registered |= components
    assert registered == {
        kind.name: f"{kind.__module__}:{kind.__name__}" for kind in components_in(*PROCESSES)
    }


def test_every_input_of_an_aircraft_has_a_source():
    kinds = components_in(*processes_of(1))
    sources = {topic for kind in kinds for topic in kind.outputs} | set(topics.FROM_DRIVERS)
    assert {topic for kind in kinds for topic in kind.inputs} - sources == {
        topics.ORDERED_MISSION,
        topics.ORDERED_COMMANDS,
        topics.TOLD_REPORT,
        topics.TOLD_RULINGS,
        topics.ORDERED_CONTROLS,
        topics.ORDERED_SITE,
        topics.PICTURE,
        topics.AUTOPILOT_STATUS,  # only `covey fly` has an autopilot
    }


@pytest.fixture
def probe(ros_network):
    import rclpy
    from rclpy.executors import SingleThreadedExecutor

    rclpy.init(args=[], context=(context := rclpy.Context()))
    node, executor = rclpy.create_node("probe", context=context), SingleThreadedExecutor(context=context)
    executor.add_node(node)

    def until(condition, each_time=lambda: None):
        deadline_s = time.monotonic() + 240
        while not condition():
            assert time.monotonic() < deadline_s
            each_time()
            executor.spin_once(0.1)

    yield node, until
    node.destroy_node()
    context.shutdown()


def test_an_aircraft_has_named_nodes_and_parameters_and_outlasts_bad_messages(probe, level_ground, tmp_path):
    from rclpy.parameter_client import AsyncParameterClient

    from uav_core.ros import ports

    (node, until), scans = probe, []
    (params := tmp_path / "params.yaml").write_text("/uav7/tracker: {ros__parameters: {camera.noise_px: 3}}")
    processes = machine_processes("uav7", processes_of(7), str(params), use_sim_time=False)
    running = [subprocess.Popen(each.command, stderr=subprocess.PIPE, text=True) for each in processes]
    try:
        expected = {(kind.name, "/uav7") for kind in components_in(*processes_of(7))}
        until(lambda: expected <= set(node.get_node_names_and_namespaces()))
        client = AsyncParameterClient(node, "/uav7/tracker")
        until(client.services_are_ready)
        value = client.get_parameters(["camera.noise_px"])
        about = client.describe_parameters(["camera.noise_px"])
        until(lambda: value.done() and about.done())
        assert value.result().values[0].integer_value == 3 and about.result().descriptors[0].description

        terrain, telemetry, frames = (ports.publisher(node, each, "uav7") for each in topics.FROM_DRIVERS[:3])
        ports.subscription(node, topics.SCAN, scans.append, "uav7")
        readers = sum(topics.TERRAIN in kind.inputs for kind in components_in(*processes_of(7)))
        until(lambda: terrain.get_subscription_count() == readers and frames.get_subscription_count())
        terrain.publish(ports.to_ros(Raster(0, np.zeros(2), 1.0, 0, np.zeros(3))))
        frames.publish(ports.to_ros(Detections(0, np.zeros(3))))

        def look_down():
            stamp_ns, gimbal_rad = time.monotonic_ns(), np.array([0, np.pi / 2, 0])
            telemetry.publish(
                ports.to_ros(Telemetry(stamp_ns, 0.001, 0, 80, np.zeros(3), 0, gimbal_rad, 1, True))
            )
            frames.publish(ports.to_ros(Detections(stamp_ns, np.array([[320, 256]]))))
            terrain.publish(ports.to_ros(level_ground))

        until(lambda: scans, look_down)
        np.testing.assert_allclose(scans[0].points_m, [[0, 110.574]], atol=0.01)
    finally:
        for each in running:
            each.terminate()
        warnings = "".join(each.communicate(timeout=60)[1] for each in running)
    assert "dropped a" in warnings and [each.returncode for each in running] == [0, 0]


def test_a_parameter_out_of_range_stops_the_node_with_its_name(ros_network):
    [station] = machine_processes("ground", ["station"], "", use_sim_time=False)
    done = subprocess.run(
        [*station.command, "-p", "identity.id:=300"], capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 2 and done.stderr.startswith("/ground/link: parameter identity.id:")


def test_the_ground_shows_the_fleet_in_standard_messages(probe, make_neighbours):
    from visualization_msgs.msg import MarkerArray

    from uav_core.ros import ports

    (node, until), shown = probe, []
    [station] = machine_processes("ground", ["station"], "", use_sim_time=False)
    with subprocess.Popen(station.command) as running:
        try:
            node.create_subscription(MarkerArray, "/ground/view/fleet", shown.append, 1)
            heard = ports.publisher(node, topics.NEIGHBOURS, "ground")
            until(lambda: shown, lambda: heard.publish(ports.to_ros(make_neighbours(0, {7: (10, 20, 30)}))))
        finally:
            running.terminate()
    spheres, name = shown[0].markers
    assert (spheres.header.frame_id, spheres.points[0].y, spheres.points[0].z, name.text) == (
        "map",
        20,
        30,
        "7",
    )


@pytest.mark.parametrize("reliability", ["RELIABLE", "BEST_EFFORT"])
def test_the_detector_finds_a_warm_figure_in_an_image_and_outlasts_bad_ones(probe, reliability):
    from builtin_interfaces.msg import Time
    from rclpy.qos import QoSProfile, ReliabilityPolicy
    from sensor_msgs.msg import Image

    from uav_core.ros import ports

    (node, until), frames, (rows, columns) = probe, [], np.indices((512, 644))
    heat = 8000 + 900 * np.exp(-(((columns - 200) / 3) ** 2) - ((rows - 100) / 6) ** 2)
    data = np.random.default_rng(0).normal(heat, 5).astype(">u2").tobytes()
    good = {
        "width": 640,
        "height": 512,
        "step": 2 * 644,
        "encoding": "mono16",
        "is_bigendian": 1,
        "data": data,
    }
    images = [Image(**good | each) for each in ({"width": 320}, {"encoding": "yuv422"}, {"step": 2}, {})]
    images[-1].header.stamp = Time(sec=315_964_800)  # when GPS time began
    command = [sys.executable, "-m", "covey.runners.ros_detector", "--ros-args", "-r", "__ns:=/uav7"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as running:
        try:
            quality = QoSProfile(depth=1, reliability=ReliabilityPolicy[reliability])
            camera, turn = node.create_publisher(Image, "/uav7/image", quality), itertools.cycle(images)
            ports.subscription(node, topics.DETECTIONS, frames.append, "uav7")
            until(lambda: len(frames) > 2, lambda: camera.publish(next(turn)))
            readers = partial(node.get_subscriptions_info_by_topic, "/uav7/image")
            until(lambda: [each.qos_profile.reliability.name for each in readers()] == [reliability])
        finally:
            running.terminate()
        assert "dropped a" in running.communicate(timeout=60)[1] and running.returncode == 0
    assert {each.stamp_ns for each in frames} == {18 * 10**9}
    np.testing.assert_allclose(frames[0].pixels, [[200.5, 100.5]], atol=1)
