"""The feeds of `nodes`, through topics, to nodes in another process on a ROS 2 domain of our own.

The figures are of that process, which is this module run with the nodes' names.
"""

import os
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

import rclpy
from builtin_interfaces.msg import Time
from rclpy.duration import Duration
from rosgraph_msgs.msg import Clock

from covey.runners.ros_world import REPEAT_S, START_PATIENCE_S, STEP_PATIENCE_S
from covey.runners.supervisor import private_network
from covey.speed.meters import Trial, Work, Works, serving
from covey.speed.nodes import FEEDS, Messages, kinds_named
from uav_core import topics
from uav_core.errors import RunError
from uav_core.ros import ports
from uav_core.ros.host import run_components


def as_nodes(trial: Trial, name: str) -> Works:
    feed, acks, answers = FEEDS[name](trial), [-1], list[Any]()
    with ExitStack() as stack:
        os.environ.update(stack.enter_context(private_network()))
        arguments = ",".join(feed.names), "--ros-args", "-p", "use_sim_time:=true"
        host = stack.enter_context(serving(sys.executable, "-m", __name__, *arguments))
        rclpy.init(args=[])
        stack.callback(rclpy.shutdown)
        node = rclpy.create_node("bench")
        stack.callback(node.destroy_node)
        kinds, clock = kinds_named(*feed.names), node.create_publisher(Clock, "/clock", 1)
        inputs = {topic: ports.publisher(node, topic) for kind in kinds for topic in kind.inputs}
        readers = [ports.subscription(node, feed.answer, answers.append)]
        readers.append(ports.subscription(node, topics.STEP_ACK, lambda ack: acks.append(ack.stamp_ns)))
        executor = rclpy.executors.SingleThreadedExecutor()
        executor.add_node(node)

        def wait(done: Callable[[], object], now_ns: int) -> None:
            deadline_s, repeat_s = time.monotonic() + (STEP_PATIENCE_S if now_ns else START_PATIENCE_S), 0.0
            while not done():
                if host.poll() is not None or time.monotonic() > deadline_s:
                    raise RunError(f"The node {feed.names[-1]} did not answer.")
                if time.monotonic() > repeat_s:  # /clock is best-effort
                    clock.publish(Clock(clock=Time(sec=now_ns // 10**9, nanosec=now_ns % 10**9)))
                    repeat_s = time.monotonic() + REPEAT_S
                executor.spin_once(0.1)

        def run(now_ns: int, messages: Messages, is_answered: bool = True) -> None:
            answers.clear()
            for topic, message in messages:
                if topic in inputs:
                    inputs[topic].publish(ports.to_ros(message))
            wait(lambda: acks[-1] >= now_ns and (answers or not is_answered), now_ns)

        wait(lambda: acks[-1] >= 0 and all(each.get_publisher_count() for each in readers), 0)
        wait(lambda: all(each.get_subscription_count() for each in inputs.values()), 0)
        run(1, feed.first, False)
        for each in inputs.values():  # a large map takes longer than the clock
            each.wait_for_all_acked(Duration(seconds=STEP_PATIENCE_S))
        run(2, [], False)
        for step in feed.steps:
            yield Work(partial(run, *step), server=host.pid)


if __name__ == "__main__":
    run_components("bench", kinds_named(*sys.argv[1].split(",")))
