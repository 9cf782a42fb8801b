"""The autopilot's side of the mission protocol, which holds its fence and its own mission."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import shapely

from uav_links.autopilot.wire import mavlink

MISSION, FENCE = 0, 1
ACCEPTED, UNSUPPORTED, NO_SPACE, INVALID_SEQUENCE = 0, 3, 4, 13
INCLUSION, EXCLUSION, MOST_ITEMS = 5001, 5002, 84
TRANSFERS = ("MISSION_REQUEST_LIST", "MISSION_REQUEST_INT", "MISSION_COUNT", "MISSION_ITEM_INT")


class Plans:
    """It has no rally points, and its fences are polygons."""

    def __init__(self, request: type) -> None:
        self._request = request
        self.items: dict[int, list[Any]] = {MISSION: [], FENCE: []}
        self._arriving: list[Any] = []
        self._count = 0
        self._rings: list[tuple[bool, Any]] = []

    def answer(self, message: Any) -> Iterator[Any]:
        kind, plan = message.get_type(), message.mission_type
        asker = message.get_srcSystem(), message.get_srcComponent()
        if plan not in self.items:
            yield mavlink.MAVLink_mission_ack_message(*asker, UNSUPPORTED, plan)
        elif kind == "MISSION_REQUEST_LIST":
            yield mavlink.MAVLink_mission_count_message(*asker, len(self.items[plan]), plan)
        elif kind == "MISSION_REQUEST_INT" and message.seq < len(self.items[plan]):
            item = self.items[plan][message.seq].to_dict() | {
                "target_system": asker[0],
                "target_component": asker[1],
            }
            del item["mavpackettype"]
            yield mavlink.MAVLink_mission_item_int_message(**item)
        elif kind == "MISSION_COUNT" and message.count > MOST_ITEMS:
            yield mavlink.MAVLink_mission_ack_message(*asker, NO_SPACE, plan)
        elif kind == "MISSION_COUNT":
            self._arriving, self._count = [], message.count
            yield self._next(asker, plan)
        elif kind == "MISSION_ITEM_INT":
            if message.seq == len(self._arriving) < self._count:
                self._arriving.append(message)
            else:
                yield mavlink.MAVLink_mission_ack_message(*asker, INVALID_SEQUENCE, plan)
            if self._count:
                yield self._next(asker, plan)

    def allows(self, latitude_e7: float, longitude_e7: float) -> bool:
        """Inside every inclusion, and outside every exclusion."""
        return all(
            shapely.contains_xy(ring, latitude_e7, longitude_e7) == inside for inside, ring in self._rings
        )

    def _next(self, asker: tuple[int, int], plan: int) -> Any:
        if len(self._arriving) < self._count:
            return self._request(*asker, len(self._arriving), plan)
        rings, self._count = _rings_of(self._arriving) if plan == FENCE else self._rings, 0
        if rings is None:
            return mavlink.MAVLink_mission_ack_message(*asker, UNSUPPORTED, plan)
        self.items[plan], self._rings = self._arriving, rings
        return mavlink.MAVLink_mission_ack_message(*asker, ACCEPTED, plan)


def _rings_of(fence: list[Any]) -> list[tuple[bool, Any]] | None:
    """Each polygon, after whether it is an inclusion. None unless the items are all whole polygons."""
    rings, vertices = [], iter(fence)
    for first in vertices:
        if first.command not in (INCLUSION, EXCLUSION) or not 3 <= first.param1 <= MOST_ITEMS:
            return None
        ring = [(each.x, each.y) for each in (first, *islice(vertices, int(first.param1) - 1))]
        if len(ring) < first.param1:
            return None
        rings.append((first.command == INCLUSION, shapely.Polygon(ring)))
    return rings
