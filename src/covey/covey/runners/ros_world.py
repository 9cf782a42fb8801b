"""The simulator as a ROS 2 node. It advances /clock once every process has acknowledged the last step."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import rclpy
from builtin_interfaces.msg import Time
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rosgraph_msgs.msg import Clock

from covey.results.scores import Summary
from covey.runners.parameters import machines_of
from covey.runners.simulation import Attendance, OnProgress, Simulation
from covey.scenario.loading import Plan
from covey.wiring import components_in, namespace_of, processes_of
from covey_sim.world import World
from uav_core import topics
from uav_core.columns import unflatten
from uav_core.component import Service, Topic
from uav_core.identity import GROUND_ID
from uav_core.messages import StepAck
from uav_core.ros import ports

START_PATIENCE_S = 300.0  # allows for compiling kernels on a slow machine
STEP_PATIENCE_S = 60.0
REPEAT_S = 0.5  # /clock is best-effort


class RosWorld:
    def __init__(self, simulation: Simulation) -> None:
        self._simulation, machines = simulation, machines_of(simulation.plan)
        self._node, self._clock_node = Node("world"), Node("world_clock", start_parameter_services=False)
        # Waiting on acknowledgements alone spares us a wake-up for every message.
        self._executor, self._clock_executor = SingleThreadedExecutor(), SingleThreadedExecutor()
        self._executor.add_node(self._node)
        self._clock_executor.add_node(self._clock_node)
        self._clock = self._clock_node.create_publisher(Clock, "/clock", 1)
        names = [f"/{namespace_of(m)}/{process}_host" for m in machines for process in processes_of(m)]
        self._acks = {name: StepAck(name, -1, 0.0) for name in names}
        ports.subscription(self._clock_node, topics.STEP_ACK, self._on_ack)
        self._drivers: dict[tuple[int, Topic[Any]], Any] = {}
        self._taps = []
        for machine in machines:
            kinds, namespace = components_in(*processes_of(machine)), namespace_of(machine)
            made = {topic for kind in kinds for topic in kind.outputs}
            for topic in topics.FROM_DRIVERS:
                if any(topic in kind.inputs for kind in kinds):
                    self._drivers[machine, topic] = ports.publisher(self._node, topic, namespace)
            self._drivers[machine, topics.RESTART] = ports.publisher(self._node, topics.RESTART, namespace)
            for output in sorted(made, key=lambda each: each.name):
                if output.logged:
                    hear = partial(simulation.hear, machine, output)
                    self._taps.append(ports.subscription(self._node, output, hear, namespace))
        self._clients: dict[Service[Any, Any], Any] = {
            service: self._node.create_client(
                ports.service_type(service), f"/{namespace_of(GROUND_ID)}/{service.name}"
            )
            for service in topics.SERVICES
        }

    @property
    def fleet_cpu_s(self) -> float:
        return sum(ack.cpu_s for ack in self._acks.values())

    def run(self) -> None:
        simulation = self._simulation
        self._wait(self._connected, START_PATIENCE_S, lambda: None)
        while simulation.running:
            for machine, topic, message in simulation.advance():
                self._drivers[machine, topic].publish(ports.to_ros(message))
            self._wait(lambda: not self._behind(), STEP_PATIENCE_S, self._announce)
            ports.handle_waiting(self._executor)
            simulation.operate(self._ask)

    def _announce(self) -> None:
        seconds, nanoseconds = divmod(self._simulation.now_ns, 10**9)
        self._clock.publish(Clock(clock=Time(sec=seconds, nanosec=nanoseconds)))

    def _on_ack(self, ack: StepAck) -> None:
        if ack.process in self._acks:
            self._acks[ack.process] = ack

    def _behind(self) -> list[str]:
        return [name for name, ack in self._acks.items() if ack.stamp_ns < max(self._simulation.now_ns, 0)]

    def _connected(self) -> bool:
        return (
            not self._behind()
            and all(driver.get_subscription_count() for driver in self._drivers.values())
            and all(tap.get_publisher_count() for tap in self._taps)
            and all(client.service_is_ready() for client in self._clients.values())
        )

    def _wait(self, done: Callable[[], bool], patience_s: float, announce: Callable[[], None]) -> None:
        began_s = repeat_s = time.monotonic()
        while self._simulation.failure is None:
            if (now_s := time.monotonic()) >= repeat_s:
                announce()
                repeat_s = now_s + REPEAT_S
            if done():
                return
            if now_s - began_s > patience_s:
                silent = ", ".join(self._behind()) or "some topics"
                self._simulation.failure = f"Nothing was heard from {silent} for {patience_s:g} s."
            self._clock_executor.spin_once(REPEAT_S)

    def _ask[R](self, service: Service[Any, R], message: Any) -> R | None:
        request = ports.service_type(service).Request(request=ports.to_ros(message))
        call = self._clients[service].call_async(request)

        def answered() -> bool:
            ports.handle_waiting(self._executor)
            return bool(call.done())

        self._wait(answered, STEP_PATIENCE_S, self._announce)
        return unflatten(service.reply, call.result().reply) if call.done() else None


def run_world(
    plan: Plan,
    out: Path,
    on_progress: OnProgress | None = None,
    attendance: Attendance | None = None,
    world: World | None = None,
) -> Summary:
    """Be the world of a fleet whose processes someone else starts."""
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    try:
        simulation = Simulation(plan, out, on_progress, attendance, "ros", world)
        with simulation.recording():
            node = RosWorld(simulation)
            node.run()
            return simulation.finish(node.fleet_cpu_s)
    finally:
        rclpy.shutdown()
