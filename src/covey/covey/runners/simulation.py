"""One simulated mission, apart from the fleet's software: the world, the operator and the records.

Both runners drive this, so they differ only in how messages reach the components.
"""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from covey.results.flight_log import FlightLog
from covey.results.history import History
from covey.results.outputs import write_outputs
from covey.results.scores import Scores, Summary
from covey.runners.operator import Operator
from covey.scenario.loading import Plan
from covey.scenario.work import FAULTS
from covey.wiring import namespace_of
from covey_sim.world import Delivery, World
from uav_core import topics
from uav_core.component import Topic, to_ns

SUBMIT_PATIENCE_NS = to_ns(120.0)
SETTLE_NS = to_ns(10.0)  # after the last landing, for the last news to reach the ground
PROGRESS_PERIOD_NS = to_ns(2.0)

OnProgress = Callable[[float, History], None]


class Simulation:
    def __init__(self, plan: Plan, out: Path | None, on_progress: OnProgress | None = None) -> None:
        """With no `out`, nothing is logged or written."""
        self.plan, self._out, self._on_progress = plan, out, on_progress
        self.world = World(plan.world)
        self.history = History(plan)
        self.failure: str | None = None
        self._log = FlightLog(out / "flight.mcap", plan) if out else None
        self._end_ns = to_ns(plan.scenario.duration_s)
        self.operator = Operator(plan)
        self._faults = [each for each in plan.scenario.events if each.do in FAULTS]
        self._faults.sort(key=lambda event: event.at_s)
        # The fleet may yet be wanted until then.
        windows_s = [each.order_earliest_s.max() for each in (plan.mission, *plan.changes.values())]
        self._last_news_ns = to_ns(max(*windows_s, 0, *(event.at_s for event in plan.scenario.events)))
        self._began_cpu_s = time.process_time()

    @property
    def now_ns(self) -> int:
        return self.world.now_ns

    @property
    def running(self) -> bool:
        return self.failure is None and self.now_ns < self._end_ns

    def advance(self) -> list[Delivery]:
        """Step the world, and return what the drivers report."""
        while self._faults and to_ns(self._faults[0].at_s) <= self.now_ns:
            fault = self._faults.pop(0)
            if fault.do == "impair":
                self.world.impair(fault.aircraft, fault.strength, fault.load)
            else:
                self.world.upset(fault.do, fault.aircraft)
        truth, deliveries = self.world.advance()
        self.history.note_truth(truth, self.world.obstacles.circles)
        if self._log:
            self._log.write("world", topics.TRUTH, truth, self.now_ns)
            for machine, topic, message in deliveries:
                self._log.write(namespace_of(machine), topic, message, self.now_ns)
        if not self.world.fleet_is_back:
            self._last_news_ns = max(self._last_news_ns, self.now_ns)
        refused = not self.operator.verdict.accepted and self.now_ns > SUBMIT_PATIENCE_NS
        if refused or self.now_ns >= self._last_news_ns + SETTLE_NS:
            self._end_ns = self.now_ns
        if self._on_progress and self.now_ns % PROGRESS_PERIOD_NS == 0:
            self._on_progress(self.now_ns * 1e-9, self.history)
        return deliveries

    def hear(self, machine: int, topic: Topic[Any], message: Any) -> None:
        """Take a message that a component published."""
        if topic.logged:
            if self._log:
                self._log.write(namespace_of(machine), topic, message, self.now_ns)
            self.history.note(machine, topic, message, self.now_ns)
            self.world.accept(machine, topic, message)

    @contextmanager
    def recording(self) -> Iterator[None]:
        """Ctrl-C ends the run between steps, and the log is closed whatever happens."""

        def interrupt(*_: object) -> None:
            self.failure = "The run was interrupted."

        stops = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        previous = [signal.signal(stop, interrupt) for stop in stops]
        try:
            yield
        finally:
            if self._log:
                self._log.close()
            for stop, handler in zip(stops, previous, strict=True):
                signal.signal(stop, handler)

    def finish(self, other_cpu_s: float = 0.0) -> Summary:
        """Score the run and write its outputs, even if it failed."""
        if self._log:
            self._log.close()
        self.history.crashed, self.history.refusals = self.world.crashed, self.operator.refusals
        cpu_s = time.process_time() - self._began_cpu_s + other_cpu_s
        struck = [str(i) for i, vehicle in self.world.vehicles.items() if vehicle.aircraft.ground_strikes]
        if not self.operator.verdict.accepted:
            self.failure = (
                self.failure
                or f"Mission control never accepted the mission:\n{self.operator.verdict.problems}"
            )
        elif struck:
            self.failure = (
                self.failure or f"Aircraft {', '.join(struck)} hit the ground or ran out of battery."
            )
        elif self.world.obstacles.least_clearance_m <= 0:
            self.failure = self.failure or "An aircraft hit an obstacle."
        if self._out is None:
            return Scores(self.history).summary(cpu_s, self.failure)
        return write_outputs(self.history, cpu_s, self.failure, self._out)
