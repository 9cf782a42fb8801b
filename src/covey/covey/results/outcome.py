"""What a log says of a mission: the ground station's last word, and where it heard that each aircraft was."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from covey.results.log_reading import Entry, LogReader
from covey.results.search import Searched, searched
from covey.results.verdicts import Verdicts, read_verdicts
from covey.wiring import namespace_of
from mission_control.modes import ON_GROUND
from mission_control.rulings import decisions_in, newest, ruled
from uav_core import topics
from uav_core.columns import Array
from uav_core.component import to_ns
from uav_core.equipment import Origin
from uav_core.errors import InputError
from uav_core.identity import GROUND_ID
from uav_core.messages import Alert, Finds, Mission, Neighbours, Unfound

FIX_PERIOD_NS = to_ns(1.0)
LAST_WORDS = {topic.name for topic in (topics.MISSION, topics.FINDS, topics.PICTURE_MAP)}


@dataclass(frozen=True, slots=True, eq=False)
class Outcome:
    name: str
    origin: Origin
    scenario: dict[str, Any]  # as it was set
    mission: Mission
    finds: Finds | None
    verdicts: Verdicts
    unfound: Unfound | None
    searched: Searched
    flights: list[tuple[str, Array]]  # an aircraft's namespace, and rows of time, east, north and up
    alerts: list[Alert]
    end_s: float
    is_whole: bool
    is_live: bool  # the log is still being written
    log: Path


class Flights:
    def __init__(self) -> None:
        self.flown: list[tuple[int, list[list[float]]]] = []
        self._under_way: dict[int, list[list[float]]] = {}

    def note(self, fleet: Neighbours) -> None:
        fixes = np.column_stack([fleet.stamp_ns / 1e9, fleet.position_m]).tolist()
        for aircraft, mode, fix in zip(fleet.aircraft.tolist(), fleet.mode.tolist(), fixes, strict=True):
            if mode in ON_GROUND:
                self._under_way.pop(aircraft, []).append(fix)
            elif aircraft not in self._under_way:
                self.flown.append((aircraft, self._under_way.setdefault(aircraft, [fix])))
            elif fix[0] > self._under_way[aircraft][-1][0]:
                self._under_way[aircraft].append(fix)


def read_outcome(path: Path, is_live: bool = False) -> Outcome:
    log, ground, end_ns = LogReader(path), namespace_of(GROUND_ID), 0
    last: dict[str, Entry] = {}
    alerts: list[Alert] = []
    verdicts = read_verdicts(path.parent)
    flights, decisions, due_ns = Flights(), list(verdicts.decisions), 0
    for entry in log.entries():
        end_ns = entry.time_ns
        if entry.namespace != ground:
            continue
        if entry.topic in LAST_WORDS:
            last[entry.topic] = entry
        elif entry.topic == topics.ALERT.name:
            alerts.append(entry.read(topics.ALERT))
        elif entry.topic == topics.RULINGS.name:
            decisions = [*newest([*decisions, *decisions_in(entry.read(topics.RULINGS))]).values()]
        elif entry.topic == topics.FLEET.name and entry.time_ns >= due_ns:
            due_ns = entry.time_ns + FIX_PERIOD_NS
            flights.note(entry.read(topics.FLEET))
    mission = last[topics.MISSION.name].read(topics.MISSION) if topics.MISSION.name in last else None
    if mission is None or mission.standby:
        raise InputError(
            f"{path}: it ends at {end_ns / 1e9:.0f} s, before any mission. There is nothing to export."
        )
    finds = last[topics.FINDS.name].read(topics.FINDS) if topics.FINDS.name in last else None
    unfound = (
        last[topics.PICTURE_MAP.name].read(topics.PICTURE_MAP) if topics.PICTURE_MAP.name in last else None
    )
    return Outcome(
        log.metadata["name"],
        Origin.model_validate_json(log.metadata["origin"]),
        json.loads(log.metadata["scenario"]),
        mission,
        ruled(finds, newest(decisions)) if finds else None,
        verdicts,
        unfound,
        searched(mission, unfound),
        [(namespace_of(each), np.array(rows)) for each, rows in sorted(flights.flown) if len(rows) > 1],
        alerts,
        end_ns / 1e9,
        log.is_whole,
        is_live,
        path,
    )
