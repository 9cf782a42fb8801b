"""What a log says of a mission: the ground station's last word, and where it heard that each aircraft was."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from covey.results.log_reading import Entry, LogReader
from covey.results.search import Searched, searched
from covey.results.thumbnails import best_thumbnails
from covey.results.verdicts import Verdicts, read_verdicts
from covey.scenario.relief import LowGround, Viewing, low_ground, vouched
from covey.wiring import namespace_of
from mission_control.modes import ON_GROUND
from mission_control.rulings import decisions_in, newest, ruled
from uav_core import topics
from uav_core.columns import Array
from uav_core.component import Topic, to_ns
from uav_core.equipment import Origin
from uav_core.errors import InputError
from uav_core.identity import GROUND_ID
from uav_core.messages import (
    Alert,
    Finds,
    Flows,
    Mission,
    Neighbours,
    Raster,
    Thumbnail,
    Tracks,
    Unfound,
    ZoneEvents,
)

FIX_PERIOD_NS = to_ns(1.0)
LAST_WORDS = {
    topic.name for topic in (topics.MISSION, topics.FINDS, topics.PICTURE_MAP, topics.FLOWS, topics.TERRAIN)
}
KEPT: dict[str, Topic[Any]] = {
    topic.name: topic for topic in (topics.ALERT, topics.PICTURE, topics.PEER_THUMBNAIL, topics.ZONE_EVENTS)
}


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
    terrain: Raster | None
    low_ground: LowGround | None
    flights: list[tuple[str, Array]]  # an aircraft's namespace, and rows of time, east, north and up
    alerts: list[Alert]
    pictures: list[Tracks]
    thumbnails: dict[int, Thumbnail]  # by find
    flows: Flows | None
    zone_events: list[ZoneEvents]
    end_s: float
    is_real: bool
    is_whole: bool
    is_live: bool  # the log is still being written
    log: Path

    @property
    def numbered_thumbnails(self) -> dict[int, Thumbnail]:
        """By the number that the operator knows each find by."""
        numbers, finds = self.verdicts.numbers(self.finds), self.finds.id.tolist() if self.finds else []
        return {numbers[find]: self.thumbnails[find] for find in finds if find in self.thumbnails}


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
    kept: dict[Topic[Any], list[Any]] = {topic: [] for topic in KEPT.values()}
    verdicts = read_verdicts(path.parent)
    flights, decisions, due_ns = Flights(), list(verdicts.decisions), 0
    for entry in log.entries():
        end_ns = entry.time_ns
        if entry.namespace != ground and entry.topic != topics.TERRAIN.name:
            continue
        if entry.topic in LAST_WORDS:
            last[entry.topic] = entry
        elif topic := KEPT.get(entry.topic):
            kept[topic].append(entry.read(topic))
        elif entry.topic == topics.RULINGS.name:
            decisions = [*newest([*decisions, *decisions_in(entry.read(topics.RULINGS))]).values()]
        elif entry.topic == topics.FLEET.name and entry.time_ns >= due_ns:
            due_ns = entry.time_ns + FIX_PERIOD_NS
            flights.note(entry.read(topics.FLEET))

    def last_word[M](topic: Topic[M]) -> M | None:
        return last[topic.name].read(topic) if topic.name in last else None

    mission, finds, unfound = (
        last_word(topics.MISSION),
        last_word(topics.FINDS),
        last_word(topics.PICTURE_MAP),
    )
    if mission is None or mission.standby:
        raise InputError(
            f"{path}: it ends at {end_ns / 1e9:.0f} s, before any mission. There is nothing to export."
        )
    origin, scenario = (
        Origin.model_validate_json(log.metadata["origin"]),
        json.loads(log.metadata["scenario"]),
    )
    terrain = last_word(topics.TERRAIN)
    low = low_ground(Viewing.of(scenario), mission, terrain, origin.height_m) if terrain else None
    unfound = unfound and vouched(unfound, mission, low)
    return Outcome(
        log.metadata["name"],
        origin,
        scenario,
        mission,
        ruled(finds, newest(decisions)) if finds else None,
        verdicts,
        unfound,
        searched(mission, unfound),
        terrain,
        low,
        [(namespace_of(each), np.array(rows)) for each, rows in sorted(flights.flown) if len(rows) > 1],
        kept[topics.ALERT],
        kept[topics.PICTURE],
        best_thumbnails(kept[topics.PEER_THUMBNAIL]),
        last_word(topics.FLOWS),
        kept[topics.ZONE_EVENTS],
        end_ns / 1e9,
        log.metadata.get("runner") == "field",
        log.is_whole,
        is_live,
        path,
    )
