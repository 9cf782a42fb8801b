"""The whole fleet in one process, without ROS, as fast as it can and the same to the bit every time."""

from collections.abc import Collection
from functools import partial
from pathlib import Path

from covey.results.scores import Summary
from covey.runners.parameters import build_components, machines_of
from covey.runners.simulation import Attendance, OnProgress, Simulation
from covey.scenario.loading import Plan
from covey_sim.world import World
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
    plan: Plan,
    out: Path,
    on_progress: OnProgress | None = None,
    attendance: Attendance | None = None,
    world: World | None = None,
) -> Summary:
    lockstep = Lockstep(plan, out, on_progress, attendance=attendance, world=world)
    with lockstep.simulation.recording():
        return lockstep.run()
