"""The console's state in parts. Each is encoded once for all viewers, and sent only when it has changed."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import count
from typing import Any, NamedTuple

import msgspec
from pydantic import BaseModel

from covey.console import views
from covey.console.draft import ROLES
from covey.console.station import Station
from covey.console.tiles import RASTERS
from uav_core import topics
from uav_core.component import Topic

# Each view of the picture, with the topics that it reads.
VIEWS: dict[Callable[..., Any], list[Topic[Any]]] = {
    views.mission: [topics.MISSION],
    views.progress: [topics.MISSION_STATUS],
    views.fleet: [topics.FLEET, topics.MISSION],
    views.commands: [topics.COMMAND_STATUS],
    views.footprints: [topics.PEER_GAZE],
    views.tracks: [topics.PICTURE],
    views.search: [topics.PICTURE_MAP],
    views.traffic: [topics.FLOWS, topics.MISSION],
    views.relief: [],
    views.thumbnails: [topics.PEER_THUMBNAIL],
    views.alarms: [topics.ALARMS],
    views.alerts: [topics.ALERT],
    views.reports: [topics.REPORT, topics.CREDENCES],
    views.processes: [topics.PEER_HEALTH, topics.PEER_BULLETIN],
    views.adjustments: [topics.CONTROLS],
}
encode = msgspec.json.Encoder(
    enc_hook=lambda value: value.model_dump() if isinstance(value, BaseModel) else value.tolist()
).encode


class Part(NamedTuple):
    sources: Sequence[object]
    version: int
    content: msgspec.Raw


class State:
    def __init__(self, station: Station, online_tiles: str) -> None:
        self._station, self._online_tiles = station, online_tiles
        self._parts: dict[str, Part] = {}
        self._versions = count(time.time_ns() // 1000)  # so that they rise across a restart
        self._lock = threading.Lock()

    def since(self, version: int, may_command: bool) -> bytes:
        """The session, and each part that is newer than `version`."""
        with self._lock:
            for name, sources, render in self._makers():
                held = self._parts.get(name)
                if held is None or list(map(id, held.sources)) != list(map(id, sources)):
                    self._parts[name] = Part(sources, next(self._versions), msgspec.Raw(encode(render())))
            latest = max(part.version for part in self._parts.values())
            news = {
                n: part.content for n, part in self._parts.items() if not part.version <= version <= latest
            }
        station, uplink = self._station, self._station.uplink
        session = {
            "phase": station.phase,
            "name": station.picture.briefing.name if station.picture.briefing else "",
            "now_s": station.picture.now_ns / 1e9,
            "is_real": station.playback.is_real if station.playback else bool(station.real),
            "start_s": station.playback.start_ns / 1e9 if station.playback else None,
            "end_s": station.playback.end_ns / 1e9 if station.playback else None,
            "cut_off": bool(station.playback and not station.playback.is_whole),
            "speed": (uplink.speed if math.isfinite(uplink.speed) else "fastest") if uplink else None,
            "quiet_s": round(time.monotonic() - uplink.heard_s, 1) if uplink else 0,
            "is_planned": station.is_planned,
            "trouble": station.trouble,
            "may_command": may_command,
        }
        return encode({"version": latest, "session": session, "checks": station.checks(), **news})

    def _makers(self) -> Iterator[tuple[str, Sequence[object], Callable[[], Any]]]:
        station = self._station
        picture, draft, preview, verdicts = station.picture, station.draft, station.preview, station.verdicts
        yield "setup", (), self._setup
        yield "draft", [draft], lambda: draft
        yield "preview", [preview], lambda: preview and preview.shown
        briefing, tables = picture.briefing, picture.tables
        for view, read in VIEWS.items():
            render = partial(view, picture, briefing) if briefing else type(None)
            yield view.__name__, [briefing, *(tables.get(topic.name) for topic in read)], render
        made = [each for each in verdicts.decisions if station.is_at_latest or each.made_ns <= picture.now_ns]
        sources = [briefing, tables.get(topics.FINDS.name), tables.get(topics.RULINGS.name), *made]
        yield (
            "finds",
            sources,
            partial(views.finds, picture, briefing, made, verdicts) if briefing else type(None),
        )

    def _setup(self) -> dict[str, Any]:
        return {
            "roles": ROLES,
            "uses": RASTERS,
            "tunable": views.tunable(),
            "online_tiles": self._online_tiles,
            "fleet": self._station.fleet_defaults,
        }
