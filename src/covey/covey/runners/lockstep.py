"""The whole fleet in one process, without ROS, as fast as it can and the same to the bit every time."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from covey.results.scores import Summary
from covey.runners.parameters import build_components, machines_of
from covey.runners.simulation import Attendance, OnProgress, Simulation
from covey.scenario.loading import Plan
from covey_sim.world import World
from uav_core import topics
from uav_core.component import Topic
from uav_core.identity import GROUND_ID
from uav_core.machine import Cause, Machine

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
        kinds = (type(each) for machine in self.machines.values() for each in machine.components)
        causes: dict[Cause, None] = dict.fromkeys([topics.RESTART, *topics.FROM_DRIVERS, *kinds])
        self._stages = {cause: stage for stage, cause in enumerate(causes)}

    def step(self) -> None:
        simulation, machines = self.simulation, self.machines
        inboxes: dict[int, list[tuple[Topic[Any], Any]]] = {each: [] for each in machines}
        for machine_id, topic, message in simulation.advance():
            inboxes[machine_id].append((topic, message))
        self._abreast([each.step(inboxes[name], simulation.now_ns) for name, each in machines.items()])
        simulation.operate(partial(machines[GROUND_ID].call, now_ns=simulation.now_ns))

    def run(self) -> Summary:
        while self.simulation.running:
            self.step()
        return self.simulation.finish()

    def _abreast(self, steps: list[Iterator[Cause]]) -> None:
        """Machines cannot affect each other within a step, and run faster stage by stage, on warm caches."""
        waiting = defaultdict(list, {0: list(range(len(steps)))})
        while waiting:
            for row in sorted(waiting.pop(min(waiting))):
                if cause := next(steps[row], None):
                    waiting[self._stages.get(cause, 0)].append(row)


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
