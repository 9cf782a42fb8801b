"""Flies one drawn mission, with an operator who rules on each find, and says what went wrong."""

import math
import time
import traceback
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from covey.faults.clocks import SkewedMachine
from covey.faults.missions import Draw, draw, past_limits
from covey.results.scores import FIND_RADIUS_M, Summary
from covey.runners.lockstep import Lockstep
from covey.scenario.loading import as_overrides, load_plan
from covey_sim.ingredients import STEP_S
from mission_control.switchboard import LAUNCH_BATTERY
from uav_core import topics
from uav_core.component import Topic, to_ns
from uav_core.identity import GROUND_ID
from uav_core.machine import Tap
from uav_core.messages import Action, Finds, Judgement, OperatorCommand, Ruling
from uav_guidance.airspace import Spacing

GPS_M = 4.0  # by which an aircraft may misjudge its distance from home
LAST_NEWS_NS = to_ns(40.0)  # after a run would have ended, for news to cross a poor radio
RULING_PERIOD_NS = to_ns(3.0)
RESUME_PERIOD_NS = to_ns(8.0)  # once every fault has ended
# An alert is false unless one of these faults was injected.
CAUSES = {
    "gimbal is stuck": {"gimbal_stuck"},
    "has lost GPS": {"gps outage", "gps_jump"},
    "planner that has stopped": set(),
    "not following its commands": set(),
    "low on battery": {"drain"},
}


@dataclass(frozen=True)
class Outcome:
    seed: int
    kind: str
    faults: list[str]
    failures: dict[str, str]  # by kind
    cpu_s: float
    sim_s: float = 0.0
    closest: float | None = None  # approach, over its limit
    tasks: int = 0
    confirmed: int = 0  # finds
    handed_back: int = 0  # tasks that no aircraft was left to fly, as the operator was told
    past_limits: Sequence[str] = ()  # of the guarantee; the mission is judged all the same


class Trial:
    def __init__(self, seed: int, drawn: Draw | None = None, out: Path | None = None) -> None:
        self._began_cpu_s = time.process_time()
        self.seed, self.drawn = seed, drawn or draw(seed)
        self.run = Lockstep(load_plan("search", seed, as_overrides(self.drawn.settings)), out)
        self.history, self._clocks = self.run.simulation.history, list(self.drawn.clocks)
        self._skewed = {name: SkewedMachine(each) for name, each in self.run.machines.items() if self._clocks}
        self.run.machines.update(self._skewed)
        self._held: dict[int, tuple[float, Finds]] = {}  # by machine: its last finds, and when
        for name, machine in self.run.machines.items():
            machine.tap = partial(self._hear, name, machine.tap)
        last_event_s = max((each.at_s for each in self.history.plan.scenario.events), default=0.0)
        self._resume_ns = to_ns(last_event_s + 1) * ("hold" in self.drawn.faults)
        self._ruled: dict[int, Judgement] = {}  # by find, as the console stores them
        self.confirmed: set[int] = set()  # objects
        self.summary: Summary | None = None

    def fly(self) -> Outcome:
        head, simulation = (self.seed, self.drawn.kind, self.drawn.faults), self.run.simulation
        try:
            while simulation.running:
                self.step()
            self._await_news()
            summary = self.summary = simulation.finish()
        except Exception:
            return Outcome(*head, {"crash": traceback.format_exc()}, self._cpu_s())
        closest = summary.min_separation_m and round(summary.min_separation_m / summary.separation_limit_m, 3)
        return Outcome(
            *head,
            self._failures(summary),
            self._cpu_s(),
            summary.sim_s,
            closest,
            summary.tasks_total,
            len(self.confirmed),
            self._handed_back(summary),
            past_limits(self.drawn),
        )

    def step(self) -> None:
        simulation = self.run.simulation
        while self._clocks and to_ns(self._clocks[0][0]) <= max(simulation.now_ns, 0):
            _, machine, ahead_s = self._clocks.pop(0)
            self._skewed[machine].ahead_ns = to_ns(ahead_s)
        self.run.step()
        if simulation.now_ns % RULING_PERIOD_NS == 0 and self.history.finds:
            self._rule(self.history.finds)
        if 0 < self._resume_ns <= simulation.now_ns:  # none of the scenario's may have been heard
            self._resume_ns += RESUME_PERIOD_NS
            resume = OperatorCommand(Action.RESUME, np.empty(0, int), 0.0)
            self.run.machines[GROUND_ID].call(topics.SEND_COMMAND, resume, simulation.now_ns)

    def _remembers(self, machine: int, time_s: float) -> bool:
        """Whether it still has the memory that it had then."""
        now_s = self.run.simulation.now_ns * 1e-9
        return not any(
            machine in each.aircraft
            and each.at_s < now_s
            and (each.do == "crash" or each.at_s > time_s - STEP_S)
            for each in self.history.plan.scenario.events
            if each.do in ("reboot", "crash")
        )

    def _hear(self, machine: int, tap: Tap, topic: Topic[Any], message: Any) -> None:
        tap(topic, message)
        if topic is topics.FINDS:
            self._held[machine] = self.run.simulation.now_ns * 1e-9, message

    def _await_news(self) -> None:
        """Late news can launch an aircraft again, and then its flight is waited for too."""
        simulation, last_ns = self.run.simulation, to_ns(self.history.plan.scenario.duration_s)
        until_ns = simulation.now_ns + LAST_NEWS_NS
        while simulation.now_ns < until_ns:
            status = self.history.status
            if not (simulation.fleet_is_done or simulation.failure) and simulation.now_ns < last_ns:
                until_ns = simulation.now_ns + LAST_NEWS_NS
            elif status and status.done.all() and not self.lost_finds():
                return
            self.step()

    def lost_finds(self) -> list[int]:
        """Objects that the operator confirmed, or an aircraft still knows of, and that the ground lacks."""
        known = {
            thing
            for machine, (time_s, finds) in self._held.items()
            if self._remembers(machine, time_s)
            for row in range(len(finds.id))
            for thing in self._objects_near(finds, row)[:1]
        }
        return sorted((self.confirmed - self._shown(Ruling.CONFIRMED)) | (known - self._shown(*Ruling)))

    def _ground_finds(self) -> Finds | None:
        time_s, finds = self._held.get(GROUND_ID, (0.0, None))
        return finds if self._remembers(GROUND_ID, time_s) else None

    def _shown(self, *rulings: Ruling) -> set[int]:
        if (finds := self._ground_finds()) is None:
            return set()
        rows = np.flatnonzero(np.isin(finds.ruling, rulings)).tolist()
        return {thing for row in rows for thing in self._objects_near(finds, row)}

    def _cpu_s(self) -> float:
        return round(time.process_time() - self._began_cpu_s, 2)

    def _rule(self, finds: Finds) -> None:
        """Confirm what is real and reject the rest. Like the console, tell again what has been forgotten."""
        now_ns, ground = self.run.simulation.now_ns, self.run.machines[GROUND_ID]
        for row in np.flatnonzero(finds.ruling == Ruling.NONE).tolist():
            find, things = int(finds.id[row]), self._objects_near(finds, row)
            ruling = Ruling.CONFIRMED if things else Ruling.REJECTED
            judgement = self._ruled.get(find) or Judgement(find, ruling, now_ns, finds.position_m[row])
            if ground.call(topics.JUDGE_FIND, judgement, now_ns).accepted and find not in self._ruled:
                self._ruled[find] = judgement
                self.confirmed.update(things[:1])

    def _objects_near(self, finds: Finds, row: int) -> list[int]:
        """When it was last seen, nearest first."""
        truths = self.history.truths
        truth = truths[min(int(finds.seen_ns[row] // truths[1].stamp_ns), len(truths) - 1)]
        apart_m = np.hypot(*(truth.objects_m - finds.position_m[row]).T)
        return [int(truth.objects[i]) for i in apart_m.argsort() if apart_m[i] <= FIND_RADIUS_M]

    def _handed_back(self, summary: Summary) -> int:
        """Tasks that the ground shows as open, with an alert, when no aircraft that may launch is left."""
        world, mission, status = self.run.simulation.world, self.history.mission, self.history.status
        launch_m = Spacing.of(self.history.plan.world.airframe, mission.separation_m).launch_m
        is_any_home = any(
            name not in world.crashed
            and vehicle.aircraft.battery >= LAUNCH_BATTERY
            and math.dist(vehicle.aircraft.position_m[:2], home_m[:2]) < launch_m - GPS_M
            for (name, vehicle), home_m in zip(world.vehicles.items(), mission.homes_m, strict=True)
        )
        is_minority = self.drawn.kind == "shared levels" and 2 * len(world.crashed) >= len(world.vehicles)
        is_told = any("No aircraft has taken" in alert for alert in summary.alerts)
        return int((status.done == 0).sum()) if status and is_told and (is_minority or not is_any_home) else 0

    def _failures(self, summary: Summary) -> dict[str, str]:
        world, lost = self.run.simulation.world, self.lost_finds()
        flying = [name for name, vehicle in world.vehicles.items() if vehicle.aircraft.airborne]
        false = [
            alert
            for alert in summary.alerts
            for text, causes in CAUSES.items()
            if text in alert and causes.isdisjoint(self.drawn.faults)
        ]
        checks = (
            (
                "separation",
                (summary.min_separation_m or math.inf) < summary.separation_limit_m,
                f"{summary.min_separation_m} m",
            ),
            ("fence", summary.fence_breaches, f"{summary.fence_breaches} breaches"),
            ("strike", summary.failure, f"{summary.failure}"),
            ("never landed", flying, f"aircraft {flying}"),
            (
                "lost task",
                summary.tasks_done + self._handed_back(summary) < summary.tasks_total,
                f"{summary.tasks_done} of {summary.tasks_total} done",
            ),
            ("lost find", lost, f"objects {lost}"),
            ("false alert", false, " ".join(false)),
        )
        return {kind: detail for kind, failed, detail in checks if failed}
