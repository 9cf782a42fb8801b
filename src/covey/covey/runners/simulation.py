"""One simulated mission, apart from the fleet's software: the world, the operator and the records.

Both runners drive this, so they differ only in how messages reach the components.
"""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from covey.console.picture import Briefing
from covey.results.flight_log import FlightLog
from covey.results.history import History
from covey.results.outputs import write_outputs
from covey.results.scores import Scores, Summary
from covey.runners.gateway import Gateway
from covey.runners.operator import Call, Operator
from covey.scenario.loading import Plan
from covey.scenario.relief import Viewing
from covey.scenario.work import FAULTS
from covey.wiring import namespace_of
from covey_sim.world import Delivery, World
from uav_core import topics
from uav_core.component import Service, Topic, to_ns
from uav_core.errors import RunError
from uav_core.identity import GROUND_ID
from uav_core.messages import Alarm

SUBMIT_PATIENCE_NS = to_ns(120.0)
SETTLE_NS = to_ns(10.0)  # after the last landing, for the last news to reach the ground
PROGRESS_PERIOD_NS = to_ns(2.0)

OnProgress = Callable[[float, History], None]


class Attendance(NamedTuple):
    """A console joins the run."""

    speed: float
    scripted: bool  # otherwise only the console launches the mission and ends the run


class Simulation:
    def __init__(
        self,
        plan: Plan,
        out: Path | None,
        on_progress: OnProgress | None = None,
        attendance: Attendance | None = None,
        runner: str = "lockstep",
        world: World | None = None,
    ) -> None:
        """With no `out`, nothing is logged or written. With no `world`, it is the embedded one."""
        self.plan, self._out, self._on_progress = plan, out, on_progress
        self.world = world or World(plan.world)
        self.history = History(plan)
        self.failure: str | None = None
        self._log = FlightLog(out / "flight.mcap", plan, runner) if out else None
        self._namespaces = {each: namespace_of(each) for each in (*plan.world.aircraft, GROUND_ID)}
        self._end_ns = to_ns(plan.scenario.duration_s)
        self._scripted = not attendance or attendance.scripted
        self.operator = Operator(plan, launches=self._scripted)
        self._interrupted, self._unlogged = threading.Event(), set[int]()
        self._shut_in: set[int] = set()
        self._gateway: Gateway | None = None
        if attendance and out:
            setup = plan.world
            equipment = setup.origin, setup.airframe, Viewing.of(plan.scenario.model_dump())
            briefing = Briefing(plan.name, *equipment, setup.terrain, plan.mission)
            self._gateway = Gateway(briefing, self.world, out, attendance.speed)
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

    @property
    def fleet_is_done(self) -> bool:
        """It is back, and no aircraft is only waiting for the air above it to clear."""
        if not self.world.fleet_is_back:
            return False
        status = self.history.status
        return self._shut_in.issubset(self.world.crashed) or bool(status and status.done.all())

    def advance(self) -> list[Delivery]:
        """Step the world, and return what the drivers report."""
        while self._faults and to_ns(self._faults[0].at_s) <= self.now_ns:
            fault = self._faults.pop(0)
            if fault.do == "impair":
                self.world.impair(fault.aircraft, fault.strength, fault.load)
            elif fault.battery is not None:
                for each in fault.aircraft:
                    aircraft = self.world.vehicles[each].aircraft
                    aircraft.battery = min(aircraft.battery, fault.battery)
            elif fault.by_m:
                for each in fault.aircraft:
                    self.world.vehicles[each].displace_gps(fault.by_m)
            else:
                self.world.upset(fault.do, fault.aircraft)
        try:
            truth, deliveries = self.world.advance()
        except RunError as error:  # what was flown is still scored and written
            if not self.history.truths:
                raise
            self.failure = str(error)
            return []
        self.history.note_truth(truth, self.world.obstacles.circles)
        if self._log:
            self._log.write("world", topics.TRUTH, truth, self.now_ns)
            for delivery in deliveries:
                self._record(*delivery)
        if not self.fleet_is_done:
            self._last_news_ns = max(self._last_news_ns, self.now_ns)
        refused = not self.operator.verdict.accepted and self.now_ns > SUBMIT_PATIENCE_NS
        if self._scripted and (refused or self.now_ns >= self._last_news_ns + SETTLE_NS):
            self._end_ns = self.now_ns
        if self._on_progress and self.now_ns % PROGRESS_PERIOD_NS == 0:
            self._on_progress(self.now_ns * 1e-9, self.history)
        return deliveries

    def hear(self, machine: int, topic: Topic[Any], message: Any) -> None:
        """Take a message that a component published."""
        if topic.logged:
            self._record(machine, topic, message)
            self.history.note(machine, topic, message, self.world.now_ns)
            self.world.accept(machine, topic, message)
            if topic is topics.SAFETY_STATUS:
                (self._shut_in.add if message.alarms & Alarm.SHUT_IN else self._shut_in.discard)(machine)
            if self._gateway and machine == GROUND_ID:
                self._gateway.hear(topic, message)

    def operate(self, call: Call) -> None:
        """After each step, the scripted operator and then the console may call the ground station."""

        def logged(service: Service[Any, Any], request: Any) -> Any:
            self._record(GROUND_ID, topics.CALLS[service], request)
            return call(service, request)

        def from_console(service: Service[Any, Any], request: Any) -> Any:
            reply = logged(service, request)
            if service is topics.SUBMIT_MISSION and reply and reply.accepted and not request.standby:
                self.operator.give_way(self.now_ns)
            return reply

        self.operator.act(logged, self.now_ns)
        if self._gateway:
            self._gateway.attend(from_console, self._interrupted)
            self._end_ns = self.now_ns if self._gateway.ended else self._end_ns

    def _record(self, machine: int, topic: Topic[Any], message: Any) -> None:
        if topic is topics.LOGGING:
            self._unlogged = self._unlogged - {machine} if message.on else self._unlogged | {machine}
        if self._log and (machine not in self._unlogged or topic is topics.LOGGING):
            self._log.write(self._namespaces[machine], topic, message, self.world.now_ns)

    @contextmanager
    def recording(self) -> Iterator[None]:
        """Ctrl-C ends the run between steps, and the log is closed whatever happens."""

        def interrupt(*_: object) -> None:
            self.failure = "The run was interrupted."
            self._interrupted.set()

        stops = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        previous = [signal.signal(stop, interrupt) for stop in stops]
        try:
            yield
        finally:
            if self._log:
                self._log.close()
            if self._gateway:
                self._gateway.close()
            for stop, handler in zip(stops, previous, strict=True):
                signal.signal(stop, handler)

    def finish(self, other_cpu_s: float = 0.0) -> Summary:
        """Score the run and write its outputs, even if it failed."""
        if self._log:
            self._log.close()
        self.history.crashed, self.history.refusals = self.world.crashed, self.operator.refusals
        cpu_s = time.process_time() - self._began_cpu_s + other_cpu_s + self.world.other_cpu_s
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
