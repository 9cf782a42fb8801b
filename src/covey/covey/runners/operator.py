"""The simulated operator, who launches the mission and gives the scenario's commands and changes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from covey.scenario.loading import Plan
from covey.scenario.work import COMMANDS
from uav_core import topics
from uav_core.component import Service, to_ns
from uav_core.messages import Action, Alert, OperatorCommand, Verdict

SUBMIT_PERIOD_NS = to_ns(1.0)
# Calls mission control. None means that the answer has yet to come: ask again.
Call = Callable[[Service[Any, Verdict], Any], Verdict | None]


class Operator:
    def __init__(self, plan: Plan) -> None:
        self._plan, self._submit_due_ns = plan, SUBMIT_PERIOD_NS
        self.verdict = Verdict(False, "mission control did not answer.")
        self.refusals: list[Alert] = []
        events = sorted(enumerate(plan.scenario.events), key=lambda each: each[1].at_s)
        self._events = [(index, event) for index, event in events if event.do in (*COMMANDS, "change")]

    def act(self, call: Call, now_ns: int) -> None:
        """The mission is offered each second, until the whole fleet is heard and ready."""
        if not self.verdict.accepted:
            if now_ns >= self._submit_due_ns:
                self._submit_due_ns = now_ns + SUBMIT_PERIOD_NS
                self.verdict = call(topics.SUBMIT_MISSION, self._plan.mission) or self.verdict
        elif self._events and now_ns >= to_ns(self._events[0][1].at_s):
            index, event = self._events[0]
            if event.do == "change":
                answer = call(topics.SUBMIT_MISSION, self._plan.changes[index])
            else:
                command = OperatorCommand(Action[event.do.upper()], np.array(event.aircraft, int), 0.0)
                answer = call(topics.SEND_COMMAND, command)
            if answer:
                del self._events[0]
                if not answer.accepted:
                    self.refusals.append(
                        Alert(now_ns, f"Mission control refused to {event.do}: {answer.problems}")
                    )
