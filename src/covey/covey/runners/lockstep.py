"""The whole fleet in one process, without ROS, as fast as it can and the same to the bit every time."""

from collections import deque
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import Any

from covey.results.scores import Summary
from covey.runners.parameters import build_components, machines_of
from covey.runners.simulation import Attendance, OnProgress, Simulation
from covey.scenario.loading import Plan
from uav_core.component import Component, Schedule, Service, Topic, restarted
from uav_core.identity import GROUND_ID
from uav_core.messages import Restart
from uav_core.steward import attend

# Enough to fly a mission, without cameras or tracks.
FLYING_NODES = (
    "pose", "keeper", "guidance", "safety", "link", "obstacle_detector", "formation", "switchboard",
    "mission_control",
)  # fmt: skip
Tap = Callable[[Topic[Any], Any], None]


class Machine:
    """One machine's components. Messages are handled in the order of their publishing."""

    def __init__(self, components: list[Component[Any]]) -> None:
        self.tap: Tap = lambda topic, message: None  # sees all that is published
        self.start(components)

    def start(self, components: list[Component[Any]]) -> None:
        self.components, self._schedule = components, Schedule(components)
        self._subscribers: dict[Topic[Any], list[Component[Any]]] = {}
        for component in components:
            for topic in component.inputs:
                self._subscribers.setdefault(topic, []).append(component)
        attend(components)
        self._queue: deque[tuple[Topic[Any], Any]] = deque()

    def deliver[M](self, topic: Topic[M], message: M, now_ns: int) -> None:
        if isinstance(message, Restart):
            self.start([restarted(component, message.boot) for component in self.components])
        self._queue.append((topic, message))
        self._drain(now_ns)

    def tick(self, now_ns: int) -> None:
        for component in self._schedule.due(now_ns):
            component.run_tick(now_ns)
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
            for component in self._subscribers.get(topic, ()):
                component.run_handler(topic, message, now_ns)
                self._collect(component)

    def _collect(self, component: Component[Any]) -> None:
        for published in component.take_outbox():
            self._queue.append(published)
            self.tap(*published)


class Lockstep:
    """A run that can be taken a step at a time. With `nodes`, only the components of those names run."""

    def __init__(
        self,
        plan: Plan,
        out: Path | None = None,
        on_progress: OnProgress | None = None,
        nodes: Collection[str] = (),
        attendance: Attendance | None = None,
    ) -> None:
        self.machines = {each: Machine(build_components(plan, each, nodes)) for each in machines_of(plan)}
        self.simulation = Simulation(plan, out, on_progress, attendance)
        for machine_id, machine in self.machines.items():
            machine.tap = partial(self.simulation.hear, machine_id)

    def step(self) -> None:
        simulation, machines = self.simulation, self.machines
        for machine_id, topic, message in simulation.advance():
            machines[machine_id].deliver(topic, message, simulation.now_ns)
        for machine in machines.values():
            machine.tick(simulation.now_ns)
        simulation.operate(partial(machines[GROUND_ID].call, now_ns=simulation.now_ns))

    def run(self) -> Summary:
        while self.simulation.running:
            self.step()
        return self.simulation.finish()


def run_lockstep(
    plan: Plan, out: Path, on_progress: OnProgress | None = None, attendance: Attendance | None = None
) -> Summary:
    lockstep = Lockstep(plan, out, on_progress, attendance=attendance)
    with lockstep.simulation.recording():
        return lockstep.run()
