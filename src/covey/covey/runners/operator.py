"""The simulated operator, who launches the mission and gives the scenario's commands, changes and reports."""

import heapq
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from covey.scenario.loading import Plan
from covey.scenario.work import COMMANDS
from covey_sim.beacons import beacon_reports
from uav_core import topics
from uav_core.component import Service, to_ns
from uav_core.messages import Action, Alert, Claim, OperatorCommand, Reading, Report, Verdict

SUBMIT_PERIOD_NS = to_ns(1.0)
FIRST_MAP_NS = to_ns(2.5)  # after the mission, by when the report desk has a belief
# Calls the ground station. None means that the run is failing.
Call = Callable[[Service[Any, Any], Any], Any]


class Errand(NamedTuple):
    at_s: float
    what: str  # as an event's `do`
    service: Service[Any, Any]
    request: Any  # for a withdrawal, the number of its report
    number: int = 0  # of a report, among the scenario's events


class Operator:
    def __init__(self, plan: Plan, launches: bool = True) -> None:
        self._plan, self._submit_due_ns = plan, SUBMIT_PERIOD_NS
        self._launches, self._gave_way = launches, False
        self.verdict = Verdict(False, "mission control did not answer.")
        self.refusals: list[Alert] = []
        self._report_ids: dict[int, int] = {}
        teams = (Errand(0.0, "report", topics.SUBMIT_REPORT, report) for report in plan.team_reports)
        beacons = beacon_reports(plan.world, plan.scenario.objects.beacon_share)
        relayed = (Errand(at_s, "report", topics.SUBMIT_REPORT, report) for at_s, report in beacons)
        scripted = sorted(self._scripted(), key=_when)
        self._errands = heapq.merge(teams, scripted, relayed, key=_when)
        self._errand = next(self._errands, None)

    def give_way(self, now_ns: int) -> None:
        """The console has launched or changed the mission. A scripted change would now undo its keep-outs."""
        self._gave_way = self.verdict.accepted
        if not self.verdict.accepted:
            self.verdict, self._submit_due_ns = Verdict(True, ""), now_ns + SUBMIT_PERIOD_NS

    def act(self, call: Call, now_ns: int) -> None:
        """The mission is offered each second, until the whole fleet is heard and ready."""
        if not self.verdict.accepted:
            if self._launches and now_ns >= self._submit_due_ns:
                self._submit_due_ns = now_ns + SUBMIT_PERIOD_NS
                self.verdict = call(topics.SUBMIT_MISSION, self._plan.mission) or self.verdict
            return
        while (errand := self._errand) and now_ns >= to_ns(errand.at_s):
            if errand.service is topics.SUBMIT_REPORT and now_ns < self._submit_due_ns + FIRST_MAP_NS:
                return
            request = errand.request
            if errand.what == "withdraw":
                request = Report(withdrawn=True, id=self._report_ids.get(request, 0))
            if errand.what == "change" and self._gave_way:
                answer = Verdict(False, "the console has changed the mission.")
            elif (answer := call(errand.service, request)) is None:
                return
            self._errand = next(self._errands, None)
            if isinstance(answer, Reading):
                self._report_ids[errand.number] = answer.id
            # A receiver also hears beacons outside the area.
            if not answer.accepted and (errand.number or getattr(request, "claim", None) != Claim.BEACON):
                self.refusals.append(
                    Alert(now_ns, f"Mission control refused to {errand.what}: {answer.problems}")
                )

    def _scripted(self) -> Iterator[Errand]:
        plan, numbers = self._plan, count(1)
        for index, event in enumerate(plan.scenario.events):
            if event.do == "change":
                yield Errand(event.at_s, event.do, topics.SUBMIT_MISSION, plan.changes[index])
            elif event.do == "report":
                yield Errand(event.at_s, event.do, topics.SUBMIT_REPORT, plan.reports[index], next(numbers))
            elif event.do == "withdraw":
                yield Errand(event.at_s, event.do, topics.SUBMIT_REPORT, event.report)
            elif event.do in COMMANDS:
                command = OperatorCommand(Action[event.do.upper()], np.array(event.aircraft, int), 0.0)
                yield Errand(event.at_s, event.do, topics.SEND_COMMAND, command)


def _when(errand: Errand) -> float:
    return errand.at_s
