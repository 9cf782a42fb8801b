"""The whole fleet in one process, without ROS, as fast as it can and the same to the bit every time."""

from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from covey.results.scores import Summary
from covey.runners.parameters import build_components, machines_of
from covey.runners.simulation import Attendance, OnProgress, Simulation
from covey.scenario.loading import Plan
from covey_sim.world import World
from uav_core.component import Topic
from uav_core.identity import GROUND_ID
from uav_core.machine import Machine

# Enough to fly a mission, without cameras or tracks.
FLYING_NODES = (
    "pose", "keeper", "guidance", "safety", "link", "obstacle_detector", "formation", "switchboard",
    "mission_control",
)  # fmt: skip


class Lockstep:
    """A run that can be taken a step at a time. With `nodes`, only the components of those names run."""

    def __init__(
        self,
        plan: Plan,
        out: Path | None = None,
        on_progress: OnProgress | None = None,
        nodes: Collection[str] = (),
        attendance: Attendance | None = None,
        world: World | None = None,
    ) -> None:
        self.machines = {each: Machine(build_components(plan, each, nodes)) for each in machines_of(plan)}
        self.simulation = Simulation(plan, out, on_progress, attendance, world=world)
        for machine_id, machine in self.machines.items():
            machine.tap = partial(self.simulation.hear, machine_id)

    def step(self) -> None:
        simulation, machines = self.simulation, self.machines
        inboxes: dict[int, list[tuple[Topic[Any], Any]]] = {each: [] for each in machines}
        for machine_id, topic, message in simulation.advance():
            inboxes[machine_id].append((topic, message))
        *aircraft, ground = (each.step(inboxes[name], simulation.now_ns) for name, each in machines.items())
        _abreast(aircraft)
        _abreast([ground])
        simulation.operate(partial(machines[GROUND_ID].call, now_ns=simulation.now_ns))

    def run(self) -> Summary:
        while self.simulation.running:
            self.step()
        return self.simulation.finish()


def _abreast(steps: list[Iterator[int]]) -> None:
    """Machines cannot affect each other within a step, and run faster stage by stage, on warm caches."""
    stages = dict.fromkeys(steps, 0)
    while stages:
        earliest = min(stages.values())
        for step in [step for step, stage in stages.items() if stage == earliest]:
            stages[step] = next(step, -1)
            if stages[step] < 0:
                del stages[step]


def run_lockstep(
    plan: Plan,
    out: Path,
    on_progress: OnProgress | None = None,
    attendance: Attendance | None = None,
    world: World | None = None,
) -> Summary:
    lockstep = Lockstep(plan, out, on_progress, attendance=attendance, world=world)
    with lockstep.simulation.recording():
        return lockstep.run()
