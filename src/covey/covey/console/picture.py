"""The ground station's newest word on everything that the console shows, whether live or from a log."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from covey.scenario.relief import Viewing
from uav_core import topics
from uav_core.component import Topic
from uav_core.equipment import Airframe, Origin
from uav_core.messages import (
    Alert,
    Bulletin,
    Gaze,
    Health,
    Mission,
    Raster,
    Readiness,
    Report,
    Rulings,
    Thumbnail,
)
from uav_geo.geodesy import LocalFrame

SHOWN = frozenset([
    topics.MISSION, topics.FLEET, topics.PICTURE, topics.PICTURE_MAP, topics.FINDS, topics.MISSION_STATUS,
    topics.COMMAND_STATUS, topics.ALARMS, topics.ALERT, topics.RULINGS, topics.CONTROLS, topics.REPORT,
    topics.CREDENCES, topics.PEER_HEALTH, topics.PEER_BULLETIN, topics.PEER_READINESS, topics.PEER_GAZE,
    topics.PEER_THUMBNAIL, topics.FLOWS,
])  # fmt: skip
# Messages of these types stand side by side, under these keys. Any other replaces the one before.
KEYS: dict[type, Callable[[Any], Hashable]] = {
    Alert: lambda each: (each.stamp_ns, each.text),
    Bulletin: lambda each: (each.sender, each.subject),
    Gaze: lambda each: each.sender,
    Health: lambda each: (each.sender, each.process),
    Readiness: lambda each: each.sender,
    Report: lambda each: each.id,
    Rulings: lambda each: each.boot,
    Thumbnail: lambda each: (each.find, each.sender),
}
MOST_KEPT = 1600  # of one topic: six bulletins from each aircraft


def key_of(message: Any) -> Hashable:
    return KEYS[type(message)](message) if type(message) in KEYS else None


@dataclass(frozen=True, eq=False)
class Briefing:
    """What the ground knows before it hears anything."""

    name: str
    origin: Origin
    airframe: Airframe
    viewing: Viewing
    terrain: Raster | None
    mission: Mission | None  # as planned

    @cached_property
    def frame(self) -> LocalFrame:
        return LocalFrame(self.origin.latitude_deg, self.origin.longitude_deg)


class Picture:
    """A topic's table is replaced, never changed, so other threads can read it and tell when it is new."""

    def __init__(self, briefing: Briefing | None = None) -> None:
        self.briefing, self.now_ns = briefing, 0
        self.tables: dict[str, dict[Hashable, Any]] = {}

    def take(self, messages: Iterable[tuple[str, Any]], now_ns: int) -> None:
        changed: dict[str, dict[Hashable, Any]] = {}
        for name, message in messages:
            if name not in changed:
                changed[name] = dict(self.tables.get(name, {}))
            changed[name][key_of(message)] = message
            if len(changed[name]) > MOST_KEPT:
                del changed[name][next(iter(changed[name]))]
        self.tables, self.now_ns = self.tables | changed, now_ns

    def latest[M](self, topic: Topic[M]) -> M | None:
        return self.tables.get(topic.name, {}).get(None)

    def each[M](self, topic: Topic[M]) -> list[M]:
        return list(self.tables.get(topic.name, {}).values())
