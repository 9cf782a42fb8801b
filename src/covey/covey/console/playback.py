"""A log as the console's picture, at any moment."""

import json
import sys
from bisect import bisect_right
from collections import defaultdict
from functools import lru_cache
from pathlib import Path
from typing import Any

from covey.console.picture import KEYS, SHOWN, Briefing, Picture, key_of
from covey.results.log_reading import Entry, LogReader
from covey.scenario.relief import Viewing
from covey.wiring import machine_of, namespace_of
from uav_core import topics
from uav_core.component import Topic, to_ns
from uav_core.equipment import Airframe, Origin
from uav_core.identity import GROUND_ID
from uav_core.messages import Gaze, Raster

POSE_PERIOD_NS = to_ns(1.0)
# These come all the time, so older ones need not be read.
MEMORY_NS = {topics.POSE: to_ns(1.5), topics.PEER_HEALTH: to_ns(10.0)}
_TOPICS = {topic.name: topic for topic in SHOWN - {topics.PEER_GAZE}}


class Playback:
    def __init__(self, path: Path) -> None:
        log, ground, self.end_ns = LogReader(path), namespace_of(GROUND_ID), 0
        self._entries = defaultdict[Topic[Any], list[Entry]](list)
        self.start_ns = sys.maxsize  # a real fleet's log is in GPS time
        terrain: Raster | None = None
        due_ns = defaultdict[str, int](int)
        for entry in log.entries():
            self.start_ns, self.end_ns = min(self.start_ns, entry.time_ns), entry.time_ns
            if entry.namespace == ground and entry.topic in _TOPICS:
                self._entries[_TOPICS[entry.topic]].append(entry)
            elif entry.topic == topics.POSE.name and entry.time_ns >= due_ns[entry.namespace]:
                due_ns[entry.namespace] = entry.time_ns + POSE_PERIOD_NS
                self._entries[topics.POSE].append(entry)
            elif entry.topic == topics.TERRAIN.name and terrain is None:
                terrain = entry.read(topics.TERRAIN)
        scenario, origin = (
            json.loads(log.metadata["scenario"]),
            Origin.model_validate_json(log.metadata["origin"]),
        )
        equipment = Airframe(**scenario["fleet"]["airframe"]), Viewing.of(scenario)
        self.picture = Picture(Briefing(log.metadata["name"], origin, *equipment, terrain, None))
        self.start_ns, self.is_real = min(self.start_ns, self.end_ns), log.metadata.get("runner") == "field"
        self.is_whole = log.is_whole
        self._read = lru_cache(maxsize=4096)(self._decode)
        self._spans: dict[Topic[Any], range] = {}
        self.seek(self.end_ns)

    def seek(self, time_ns: int) -> None:
        time_ns, tables = min(max(time_ns, self.start_ns), self.end_ns), dict(self.picture.tables)
        for topic, entries in self._entries.items():
            since_ns = time_ns - MEMORY_NS.get(topic, time_ns + 1)
            first, end = (bisect_right(entries, ns, key=lambda e: e.time_ns) for ns in (since_ns, time_ns))
            is_keyed = topic.type in KEYS or topic is topics.POSE
            span = range(first if is_keyed else max(end - 1, 0), end)
            if span != self._spans.get(topic):
                read = self._read if topic not in MEMORY_NS and is_keyed else self._decode
                self._spans[topic], messages = span, filter(None, (read(topic, row) for row in span))
                name = (topics.PEER_GAZE if topic is topics.POSE else topic).name
                tables[name] = {key_of(each): each for each in messages}
        self.picture.tables, self.picture.now_ns = tables, time_ns

    def _decode(self, topic: Topic[Any], row: int) -> Any:
        entry = self._entries[topic][row]
        message = entry.read(topic)
        if topic is topics.POSE:  # aircraft send their gaze only while a console asks
            return Gaze.of(machine_of(entry.namespace), 0, message) if message.airborne else None
        return message
