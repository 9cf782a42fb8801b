"""A host's components as ROS 2 nodes, at little cost.

rclpy spends far longer on each message than most components do. So within a process messages bypass it, a
topic from outside is read once for all who want it, and one that nobody outside reads is not serialised.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions

from covey.field.host import Host
from covey.runners.processes import ON_THIS_MACHINE
from covey.wiring import namespace_of
from uav_core import topics
from uav_core.component import Service, Topic
from uav_core.ros import ports
from uav_core.ros.parameters import show_parameters

PRIVATE = (topics.MAVLINK_OUT, topics.RADIO_OUT)  # only their drivers see them


def join_ros(machine: int) -> None:
    """No simulation has this namespace, so none can reach a real machine's nodes."""
    os.environ.update(ON_THIS_MACHINE)
    rclpy.init(
        args=["--ros-args", "-r", f"__ns:=/real/{namespace_of(machine)}"],
        signal_handler_options=SignalHandlerOptions.NO,
    )


def lone_node(machine: int, name: str) -> tuple[Node, Callable[[float], None]]:
    """And a function that runs its callbacks, waiting up to so many seconds."""
    join_ros(machine)
    node = Node(name)
    return node, lambda patience_s: rclpy.spin_once(node, timeout_sec=patience_s)


def _bare_node(name: str) -> Node:
    quiet = [Parameter("start_type_description_service", value=False)]
    return Node(name, start_parameter_services=False, enable_rosout=False, parameter_overrides=quiet)


class RosEdge:
    def __init__(self, host: Host, process: str, wanted: Iterable[Topic[Any]]) -> None:
        self._host, self._publishers = host, dict[Topic[Any], Any]()
        self.reader = _bare_node(f"{process}_host")
        for topic in wanted:
            ports.subscription(self.reader, topic, partial(host.feed, topic))
        # A parameter has one meaning throughout, and services to read them cost each node over a megabyte.
        self._nodes = [Node(f"{process}_parameters", enable_rosout=False)]
        show_parameters(self._nodes[0], [each.params for each in host.components])
        for component in host.components:
            self._nodes.append(node := _bare_node(component.name))
            for topic in component.outputs:
                if topic not in PRIVATE and topic not in self._publishers:
                    self._publishers[topic] = ports.publisher(node, topic)
            for service in component.services:
                node.create_service(ports.service_type(service), service.name, partial(self._serve, service))
        host.on_output.append(self._publish)

    def is_read(self, topic: Topic[Any]) -> bool:
        return bool(self._publishers[topic].get_subscription_count())

    @contextmanager
    def spinning(self, others: Sequence[Node] = ()) -> Iterator[None]:
        """Services wait apart from topics, since each wait costs in proportion to all that it is for."""
        for nodes in ([self.reader, *others], self._nodes):
            executor = SingleThreadedExecutor()
            for node in nodes:
                executor.add_node(node)
            threading.Thread(target=self._spin, args=[executor], daemon=True).start()
        try:
            yield
        finally:
            self._host.stopping = True
            rclpy.shutdown()

    def _spin(self, executor: SingleThreadedExecutor) -> None:
        try:
            executor.spin()
        except Exception:  # rclpy has several ways to say that it was shut down
            if not self._host.stopping:
                raise
        finally:
            self._host.stopping = True

    def _publish(self, topic: Topic[Any], message: Any) -> None:
        if topic not in PRIVATE and (topic.latched or self.is_read(topic)):
            self._publishers[topic].publish(ports.to_ros(message))

    def _serve(self, service: Service[Any, Any], call: Any, response: Any) -> Any:
        if (request := ports.from_ros(self.reader, service.request, call.request)) is not None:
            response.reply = ports.to_ros(self._host.serve(service, request))
        return response
