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
from covey.results.scores import Summary
from covey.scenario.loading import Plan
from covey.wiring import namespace_of
from covey_sim.world import Delivery, World
from uav_core import topics
from uav_core.component import Topic, to_ns
from uav_core.messages import Verdict

SUBMIT_PERIOD_NS = to_ns(1.0)
SUBMIT_PATIENCE_NS = to_ns(120.0)
SETTLE_NS = to_ns(10.0)  # after the last landing, for the last news to reach the ground
PROGRESS_PERIOD_NS = to_ns(2.0)

OnProgress = Callable[[float, History], None]


class Simulation:
    def __init__(self, plan: Plan, out: Path, on_progress: OnProgress | None = None) -> None:
        self.plan, self._out, self._on_progress = plan, out, on_progress
        self.world = World(plan.world)
        self.history = History(plan)
        self.failure: str | None = None
        self._log = FlightLog(out / "flight.mcap", plan)
        self._end_ns = to_ns(plan.scenario.duration_s)
        self._verdict = Verdict(False, "mission control did not answer.")
        self._submit_due_ns = SUBMIT_PERIOD_NS
        self._began_cpu_s = time.process_time()

    @property
    def now_ns(self) -> int:
        return self.world.now_ns

    @property
    def running(self) -> bool:
        return self.failure is None and self.now_ns < self._end_ns

    def advance(self) -> list[Delivery]:
        """Step the world, and return what the drivers report."""
        truth, deliveries = self.world.advance()
        self.history.note_truth(truth)
        self._log.write("world", topics.TRUTH, truth, self.now_ns)
        for machine, topic, message in deliveries:
            self._log.write(namespace_of(machine), topic, message, self.now_ns)
        if self.world.fleet_is_back:
            self._end_ns = min(self._end_ns, self.now_ns + SETTLE_NS)
        if not self._verdict.accepted and self.now_ns > SUBMIT_PATIENCE_NS:
            self._end_ns = self.now_ns
        if self._on_progress and self.now_ns % PROGRESS_PERIOD_NS == 0:
            self._on_progress(self.now_ns * 1e-9, self.history)
        return deliveries

    def hear(self, machine: int, topic: Topic[Any], message: Any) -> None:
        """Take a message that a component published."""
        if topic.logged:
            self._log.write(namespace_of(machine), topic, message, self.now_ns)
            self.history.note(machine, topic, message, self.now_ns)
            self.world.accept(machine, topic, message)

    def submit_mission(self, submit: Callable[[], Verdict | None]) -> None:
        """Be the operator, who offers the mission each second until the whole fleet is heard and ready."""
        if not self._verdict.accepted and self.now_ns >= self._submit_due_ns:
            self._submit_due_ns = self.now_ns + SUBMIT_PERIOD_NS
            self._verdict = submit() or self._verdict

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
            self._log.close()
            for stop, handler in zip(stops, previous, strict=True):
                signal.signal(stop, handler)

    def finish(self, other_cpu_s: float = 0.0) -> Summary:
        """Score the run and write its outputs, even if it failed."""
        self._log.close()
        cpu_s = time.process_time() - self._began_cpu_s + other_cpu_s
        struck = [str(i) for i, vehicle in self.world.vehicles.items() if vehicle.aircraft.ground_strikes]
        if not self._verdict.accepted:
            self.failure = (
                self.failure or f"Mission control never accepted the mission:\n{self._verdict.problems}"
            )
        elif struck:
            self.failure = (
                self.failure or f"Aircraft {', '.join(struck)} hit the ground or ran out of battery."
            )
        elif self.world.obstacles.least_clearance_m <= 0:
            self.failure = self.failure or "An aircraft hit an obstacle."
        return write_outputs(self.history, cpu_s, self.failure, self._out)
