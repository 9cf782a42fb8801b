"""The whole fleet in one process, without ROS, as fast as it can and the same to the bit every time."""

from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from covey.results.scores import Summary
from covey.runners.parameters import build_components, machines_of
from covey.runners.simulation import OnProgress, Simulation
from covey.scenario.loading import Plan
from uav_core import topics
from uav_core.component import Component, Handler, Schedule, Service, Topic
from uav_core.identity import GROUND_ID

Tap = Callable[[Topic[Any], Any], None]


class Machine:
    """One machine's components. Messages are handled in the order of their publishing."""

    def __init__(self, components: list[Component[Any]]) -> None:
        self.components, self._schedule = components, Schedule(components)
        self.tap: Tap = lambda topic, message: None  # sees all that is published
        self._subscribers: dict[Topic[Any], list[tuple[Component[Any], Handler[Any, None]]]] = {}
        for component in components:
            for topic, handler in component.inputs.items():
                self._subscribers.setdefault(topic, []).append((component, handler))
        self._queue: deque[tuple[Topic[Any], Any]] = deque()

    def deliver[M](self, topic: Topic[M], message: M, now_ns: int) -> None:
        self._queue.append((topic, message))
        self._drain(now_ns)

    def tick(self, now_ns: int) -> None:
        for component in self._schedule.due(now_ns):
            component.tick(now_ns)
            self._collect(component)
            self._drain(now_ns)

    def call[M, R](self, service: Service[M, R], request: M, now_ns: int) -> R:
        server = next(component for component in self.components if service in component.services)
        reply: R = server.services[service](server, request, now_ns)
        self._collect(server)
        self._drain(now_ns)
        return reply

    def _drain(self, now_ns: int) -> None:
        while self._queue:
            topic, message = self._queue.popleft()
            for component, handler in self._subscribers.get(topic, ()):
                handler(component, message, now_ns)
                self._collect(component)

    def _collect(self, component: Component[Any]) -> None:
        for published in component.take_outbox():
            self._queue.append(published)
            self.tap(*published)


def run_lockstep(plan: Plan, out: Path, on_progress: OnProgress | None = None) -> Summary:
    machines = {machine: Machine(build_components(plan, machine)) for machine in machines_of(plan)}
    simulation = Simulation(plan, out, on_progress)
    for machine_id, machine in machines.items():
        machine.tap = partial(simulation.hear, machine_id)
    ground = machines[GROUND_ID]
    with simulation.recording():
        while simulation.running:
            for machine_id, topic, message in simulation.advance():
                machines[machine_id].deliver(topic, message, simulation.now_ns)
            for machine in machines.values():
                machine.tick(simulation.now_ns)
            simulation.submit_mission(
                lambda: ground.call(topics.SUBMIT_MISSION, plan.mission, simulation.now_ns)
            )
        return simulation.finish()
