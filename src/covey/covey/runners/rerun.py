"""A log fed back through the components, in the order in which they consumed it."""

import json
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby, zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from covey.results.cdr import serialised
from covey.results.log_reading import Entry, LogReader
from covey.runners.lockstep import Machine
from covey.runners.parameters import parameters_of
from covey.scenario.schema import Scenario
from covey.wiring import machine_of
from uav_core import topics
from uav_core.columns import flatten
from uav_core.component import Topic
from uav_core.config import load_config
from uav_core.equipment import Origin
from uav_core.errors import InputError
from uav_core.steward import Steward

TOLERANCE = 1e-9  # processors and libraries round differently
INPUTS = {topic.name: topic for topic in (*topics.FROM_DRIVERS, topics.RESTART)}
CALLS = {service.name: service for service in topics.SERVICES}
MEASURED = (topics.HEALTH, topics.READINESS)  # of the machine that flew, so taken from the log
PARAMETERS = (
    "fleet.airframe", "fleet.camera", "fleet.navigation", "fleet.range_sensor", "objects.kind", "tracking",
    "pointing", "plugins", "radio.budget_bytes_per_s",
)  # fmt: skip


@dataclass(slots=True)
class Rerun:
    same: int = 0
    difference: str = ""
    notes: list[str] = field(default_factory=list)


class Understudy(Machine):
    """Keeps what its components say in a step."""

    def __init__(self, scenario: Scenario, origin: Origin, machine: int) -> None:
        self._measured: dict[str, deque[Entry]] = {}
        self._said: list[tuple[Topic[Any], Any]] = []
        super().__init__([kind(params) for kind, params in parameters_of(scenario, origin, machine).items()])
        self.tap = lambda topic, message: self._said.append((topic, message)) if topic.logged else None

    def start(self, components: list[Any]) -> None:
        super().start(components)
        for each in components:
            if isinstance(each, Steward):
                each.publish = partial(self._as_measured, each.publish)  # type: ignore[method-assign]

    def answer(self, entries: list[Entry], now_ns: int) -> list[tuple[Topic[Any], Any]]:
        self._said = []
        self._measured = {t.name: deque(e for e in entries if e.topic == t.name) for t in MEASURED}
        for entry in entries:
            if topic := INPUTS.get(entry.topic):
                self.deliver(topic, entry.read(topic), now_ns)
        self.tick(now_ns)
        for entry in entries:
            if service := CALLS.get(entry.topic):
                self.call(service, entry.read(topics.CALLS[service]), now_ns)
        return self._said

    def _as_measured(self, publish: Any, topic: Topic[Any], message: Any) -> None:
        logged = self._measured.get(topic.name)
        publish(topic, logged.popleft().read(topic) if logged else message)


def rerun_log(path: Path, overrides: Sequence[str]) -> Rerun:
    """Up to the first difference. Each machine hears what it heard then, whatever the others now say."""
    log, result = LogReader(path), Rerun()
    machines: dict[str, Understudy] = {}
    steps = (list(step) for _, step in groupby(log.entries(), lambda entry: entry.time_ns))
    ahead = next(steps, None)
    if ahead and log.metadata.get("runner") != "lockstep":
        raise InputError(
            f"{path}: ROS 2 nodes take messages in an order that is not logged. Fly it without --ros."
        )
    scenario, origin = _settings(log.metadata, overrides)
    for entry in ahead or ():
        if entry.topic == topics.TERRAIN.name:
            machines[entry.namespace] = Understudy(scenario, origin, machine_of(entry.namespace))
    machines["ground"] = Understudy(scenario, origin, machine_of("ground"))
    while step := ahead:
        if (ahead := next(steps, None)) is None and not log.is_whole:
            result.notes.append("The log was cut off, so its last step is left out.")
            break
        by_machine, now_ns = defaultdict[str, list[Entry]](list), step[0].time_ns
        for entry in step:
            by_machine[entry.namespace].append(entry)
        for name, machine in list(machines.items()):
            entries = by_machine[name]
            if any(each.topic == topics.LOGGING.name for each in entries):
                result.notes.append(
                    f"/{name} stopped logging at {now_ns / 1e9:g} s, and is left out from then."
                )
                del machines[name]
                continue
            logged = [each for each in entries if each.topic not in INPUTS and each.topic not in CALLS]
            for was, now in zip_longest(logged, machine.answer(entries, now_ns)):
                if difference := _difference(was, now):
                    result.difference = (
                        f"The first difference is at {now_ns / 1e9:g} s, on /{name}/{difference}."
                    )
                    return result
                result.same += 1
    return result


def _settings(metadata: dict[str, str], overrides: Sequence[str]) -> tuple[Scenario, Origin]:
    """Only what becomes a component's parameter: the mission and the world are in the log."""
    logged = json.loads(metadata["scenario"])
    kept = {name: logged[name] for name in ("fleet", "objects", "tracking", "pointing", "plugins", "radio")}
    for each in overrides:
        if not each.startswith(PARAMETERS):
            raise InputError(f"--set {each}: no component reads it. Change {', '.join(PARAMETERS)}.")
    with TemporaryDirectory() as folder:
        (path := Path(folder, "logged.yaml")).write_text(json.dumps(kept), "utf-8")
        return load_config(path, Scenario, overrides)[0], Origin.model_validate_json(metadata["origin"])


def _difference(was: Entry | None, now: tuple[Topic[Any], Any] | None) -> str:
    if now is None or was is None or was.topic != now[0].name:
        if now is None:
            return f"{was.topic if was else ''}: it is in the log, and is not published now"
        return f"{now[0].name}: it is published now, where the log has {was.topic if was else 'nothing'}"
    topic, message = now
    if serialised(message) == was.data:
        return ""
    before = flatten(was.read(topic))
    for name, value in flatten(message).items():
        old, new = np.atleast_1d(before[name]), np.atleast_1d(value)
        if old.shape != new.shape:
            return f"{topic.name}: {name} had {old.size} values, and now has {new.size}"
        same = (
            np.isclose(old, new, TOLERANCE, TOLERANCE, equal_nan=True)
            if old.dtype.kind == "f"
            else old == new
        )
        if not same.all():
            row = int(same.argmin())
            place = f"{name}[{row}]" if np.ndim(value) else name
            return f"{topic.name}: {place} was {old[row]}, and is now {new[row]}"
    return ""
