"""Runs components in one process, each as its own ROS 2 node.

With `use_sim_time`, work is done in steps: when /clock moves, the host handles all that has arrived, runs the
ticks that are due, and acknowledges the step. The simulator waits for that, so a busy machine slows the run
instead of firing timeouts.
"""

import signal
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions

from uav_core import topics
from uav_core.clock import Clock
from uav_core.component import Component, Handler, Schedule, Service, Topic, restarted
from uav_core.errors import InputError, MessageError
from uav_core.messages import Restart, StepAck
from uav_core.ros import ports
from uav_core.ros.parameters import declare_parameters
from uav_core.steward import attend

IDLE_S = 0.2  # the longest wait before looking for a signal, or repeating an acknowledgement
Kinds = Sequence[type[Component[Any]]]
MakeNode = Callable[[Callable[[], int]], Any]  # from the host's clock, a node that is no component


class ComponentNode(Node):
    def __init__(self, kind: type[Component[Any]], now_ns: Callable[[], int]) -> None:
        # The host hands out the time; a subscription to /clock for every node would only cost CPU.
        super().__init__(kind.name, parameter_overrides=[Parameter("use_sim_time", value=False)])
        self.component, self._now_ns = kind(declare_parameters(self, kind.Params)), now_ns
        self._outputs = {topic: ports.publisher(self, topic) for topic in kind.outputs}
        for topic in kind.inputs:
            ports.subscription(self, topic, partial(self._handle, topic))
        for service, server in kind.services.items():
            self.create_service(
                ports.service_type(service), service.name, partial(self._serve, service, server)
            )

    def tick(self, now_ns: int) -> None:
        self.component.run_tick(now_ns)
        self._publish_outbox()

    def _handle(self, topic: Topic[Any], message: Any) -> None:
        try:
            self.component.run_handler(topic, message, self._now_ns())
        except MessageError as error:
            ports.warn_of_drop(self, type(message), error)
            self.component.debug(f"dropped a message on {topic.name}: {error}")
        self._publish_outbox()

    def _serve(self, service: Service[Any, Any], server: Handler[Any, Any], call: Any, response: Any) -> Any:
        if (request := ports.from_ros(self, service.request, call.request)) is not None:
            response.reply = ports.to_ros(server(self.component, request, self._now_ns()))
            self._publish_outbox()
        return response

    def _publish_outbox(self) -> None:
        for topic, message in self.component.take_outbox():
            self._outputs[topic].publish(ports.to_ros(message))


class Host:
    def __init__(
        self, name: str, kinds: Kinds, others: Sequence[MakeNode], node_type: type[ComponentNode]
    ) -> None:
        self.stopping = False
        # A local rule outranks `-r __node:=`, which is meant for a lone component.
        own_name = ["--ros-args", "-r", f"__node:={name}_host"]
        self._node = Node(f"{name}_host", cli_args=own_name, start_parameter_services=False)
        self._stepped = bool(self._node.get_parameter("use_sim_time").value)
        self._step_ns = 0
        self._now_ns: Callable[[], int] = (lambda: self._step_ns) if self._stepped else Clock()
        self._executor = SingleThreadedExecutor()
        self._nodes = {node.component: node for node in (node_type(kind, self._now_ns) for kind in kinds)}
        self._others = [make(self._now_ns) for make in others]
        for node in (*self._nodes.values(), *self._others):
            self._executor.add_node(node)
        self._schedule = Schedule(self._nodes)
        attend(list(self._nodes))
        if self._stepped:
            ports.subscription(next(iter(self._nodes.values())), topics.RESTART, self._restart)

    def run(self) -> None:
        if self._stepped:
            self._follow_clock()
        while not self.stopping:
            wait_ns = self._schedule.wait_ns(self._now_ns())
            self._executor.spin_once(IDLE_S if wait_ns is None else min(wait_ns * 1e-9, IDLE_S))
            self._tick()

    def _restart(self, restart: Restart) -> None:
        for node in self._nodes.values():
            node.component = restarted(node.component, restart.boot)
        self._nodes = {node.component: node for node in self._nodes.values()}
        self._schedule = Schedule(self._nodes)
        attend(list(self._nodes))

    def _tick(self) -> None:
        """Each tick sees what the one before it published, as in lockstep."""
        now_ns, nodes = self._now_ns(), self._nodes
        for node in [nodes[component] for component in self._schedule.due(now_ns)]:
            node.tick(now_ns)
            ports.handle_waiting(self._executor)

    def _follow_clock(self) -> None:
        clock_executor, acks = SingleThreadedExecutor(), ports.publisher(self._node, topics.STEP_ACK)
        clock_executor.add_node(self._node)
        name, began_cpu_s = self._node.get_fully_qualified_name(), time.process_time()
        while not self.stopping:
            clock_executor.spin_once(IDLE_S)
            self._step_ns = self._node.get_clock().now().nanoseconds
            ports.handle_waiting(self._executor)
            self._tick()
            acks.publish(ports.to_ros(StepAck(name, self._step_ns, time.process_time() - began_cpu_s)))


def run_components(
    name: str, kinds: Kinds, others: Sequence[MakeNode] = (), node_type: type[ComponentNode] = ComponentNode
) -> None:
    """Run until a signal asks us to stop. ROS arguments come from the command line."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # until the nodes are up, there is nothing to wind down
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        host = Host(name, kinds, others, node_type)
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, lambda *_: setattr(host, "stopping", True))
        host.run()
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
    finally:
        rclpy.shutdown()


def run_alone() -> None:
    """Every `ros2 run` executable: it runs the component that is registered under its own name."""
    name = Path(sys.argv[0]).name
    run_components(name, [entry_points(group="covey.components")[name].load()])
