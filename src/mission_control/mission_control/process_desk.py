"""The process desk: checks the operator's adjustments, and keeps the newest of each before the fleet."""

import json

import numpy as np

from sensor_mgmt.settings import PointingParams
from uav_core import topics
from uav_core.component import Component, on, serves
from uav_core.config import Settings
from uav_core.controls import OPTIONAL_NODES, SWITCHES, TUNABLE, WATCH_NS, adjustments_of, tuned
from uav_core.identity import MAX_AIRCRAFT_ID
from uav_core.messages import Adjustment, Controls, Verdict
from uav_links.link import LinkParams

MODELS: dict[str, type[Settings]] = dict(zip(TUNABLE, (PointingParams, LinkParams), strict=True))
MAX_STANDING, MAX_VALUE_CHARACTERS = 1000, 40


class ProcessDesk(Component[Settings]):
    name = "process_desk"
    Params = Settings
    outputs = (topics.ORDERED_CONTROLS,)

    def __init__(self, params: Settings) -> None:
        super().__init__(params)
        self._standing: dict[tuple[int, str], tuple[int, str]] = {}

    @serves(topics.ADJUST)
    def adjust(self, adjustment: Adjustment, now_ns: int) -> Verdict:
        key, aircraft = adjustment.key, adjustment.aircraft.tolist()
        if not all(0 < each <= MAX_AIRCRAFT_ID for each in aircraft):
            return Verdict(False, f"an aircraft's id is from 1 to {MAX_AIRCRAFT_ID}.")
        try:
            value = _checked(key, adjustment.value)
        except ValueError as error:
            return Verdict(False, f"{key[:60]}: {error}.")
        issued_ns = max([now_ns, *(stamp_ns + 1 for stamp_ns, _ in self._standing.values())])
        standing = {
            (each, name): row
            for (each, name), row in self._standing.items()
            if (aircraft or name != key) and (name != "watch" or now_ns - row[0] < WATCH_NS)
        } | {(each, key): (issued_ns, value) for each in aircraft or [0]}
        if len(standing) > MAX_STANDING:
            return Verdict(False, f"{MAX_STANDING} adjustments stand already. Set keys for all aircraft.")
        self._standing = standing
        self._order()
        return Verdict(True, "")

    @on(topics.CONTROLS)
    def on_controls(self, controls: Controls, now_ns: int) -> None:
        """Those of an earlier boot still stand."""
        before = dict(self._standing)
        for aircraft, issued_ns, key, value in adjustments_of(controls):
            self._standing[aircraft, key] = max(before.get((aircraft, key), (0, "")), (issued_ns, value))
        if before and before != self._standing:
            self._order()

    def _order(self) -> None:
        rows = [(aircraft, issued_ns) for (aircraft, _), (issued_ns, _) in self._standing.items()]
        settings = "\n".join(f"{key}={value}" for (_, key), (_, value) in self._standing.items())
        self.publish(topics.ORDERED_CONTROLS, Controls(*np.array(rows).T, settings))  # type: ignore[call-arg]


def _checked(key: str, text: str) -> str:
    group, _, name = key.partition(".")
    try:
        value = json.loads(text[:MAX_VALUE_CHARACTERS])
    except ValueError:
        value = text[:MAX_VALUE_CHARACTERS]
    if key in SWITCHES:
        if not isinstance(value, bool):
            raise ValueError("it must be true or false")
    elif name == "enabled":
        raise ValueError(f"only these nodes can be disabled: {', '.join(OPTIONAL_NODES)}")
    elif group not in MODELS:
        raise ValueError(f"in flight, only {' and '.join(TUNABLE)} can change")
    elif len(text) > MAX_VALUE_CHARACTERS or isinstance(value, bool):
        raise ValueError("it must be a number or a word")
    else:
        tuned(MODELS[group](), key, value)
    return json.dumps(value)
