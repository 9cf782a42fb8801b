"""The mission's fence as the autopilot's own, by the mission protocol."""

from typing import Any, NamedTuple

import numpy as np
import shapely

from uav_core.columns import Array
from uav_core.messages import Mission
from uav_geo.geodesy import LocalFrame
from uav_geo.rings import from_rings
from uav_links.autopilot.wire import DEGREES_E7, RefusalError, Steps, Wire, mavlink

FENCE = mavlink.MAV_MISSION_TYPE_FENCE
MOST_VERTICES = 70  # the smallest ArduPilot boards store 672 bytes of fence
SLACKS_M = (1.0, 2.0, 4.0, 8.0, 16.0, 32.0)


class Vertex(NamedTuple):
    command: int
    count_in_ring: int
    latitude_e7: int
    longitude_e7: int


def vertices_of(mission: Mission, home_m: Array, frame: LocalFrame) -> list[Vertex]:
    """The part that holds this home, since an autopilot keeps inside all of its inclusion fences at once.

    One with too many corners is grown and simplified, so that it never cuts off ground that may be flown.
    """
    parts = shapely.get_parts(from_rings(mission.fence_m, mission.fence_ring_ends))
    shape = exact = min(parts, key=shapely.Point(home_m[:2]).distance)
    for slack_m in SLACKS_M:
        if sum(len(ring.coords) - 1 for ring in shapely.get_rings(shape)) <= MOST_VERTICES:
            break
        shape = exact.buffer(slack_m, join_style="mitre", mitre_limit=2.0).simplify(0.9 * slack_m)
    vertices, command = [], mavlink.MAV_CMD_NAV_FENCE_POLYGON_VERTEX_INCLUSION
    for ring in shapely.get_rings(shape):
        places = np.column_stack(frame.to_geodetic(*shapely.get_coordinates(ring)[:-1].T))
        vertices += [Vertex(command, len(places), *map(round, each)) for each in places * DEGREES_E7]
        command = mavlink.MAV_CMD_NAV_FENCE_POLYGON_VERTEX_EXCLUSION
    return vertices


def install(wire: Wire, vertices: list[Vertex]) -> Steps[None]:
    """It is read first, so that a restart in flight leaves a good fence alone."""
    if (yield from _holds(wire, vertices)):
        return
    yield from _upload(wire, vertices)
    if not (yield from _holds(wire, vertices)):
        raise RefusalError("read back a fence other than the one sent")


def _upload(wire: Wire, vertices: list[Vertex]) -> Steps[None]:
    """ArduPilot asks for items with the older MISSION_REQUEST, and PX4 with the newer."""

    def is_next(message: Any) -> bool:
        asks = _is(message, "MISSION_REQUEST", "MISSION_REQUEST_INT") and message.seq < len(vertices)
        # An item that was sent twice earns a complaint, and the upload goes on.
        return asks or (_is(message, "MISSION_ACK") and message.type != mavlink.MAV_MISSION_INVALID_SEQUENCE)

    sent = mavlink.MAVLink_mission_count_message(*wire.target, len(vertices), FENCE)
    for _ in range(5 * len(vertices)):
        answer = yield from wire.ask(sent, is_next, "to take the fence")
        if answer.get_type() == "MISSION_ACK":
            if answer.type == mavlink.MAV_MISSION_ACCEPTED:
                return
            break
        command, count, *place = vertices[answer.seq]
        sent = mavlink.MAVLink_mission_item_int_message(
            *wire.target,
            answer.seq,
            mavlink.MAV_FRAME_GLOBAL,
            command,
            0,
            0,
            count,
            0,
            0,
            0,
            *place,
            0,
            FENCE,
        )
    raise RefusalError(f"refused a fence of {len(vertices)} corners")


def _holds(wire: Wire, vertices: list[Vertex]) -> Steps[bool]:
    what, request = "for its fence", mavlink.MAVLink_mission_request_list_message(*wire.target, FENCE)
    same = (yield from wire.ask(request, lambda m: _is(m, "MISSION_COUNT"), what)).count == len(vertices)
    for row, vertex in enumerate(vertices):
        if not same:
            break
        item = yield from wire.ask(
            mavlink.MAVLink_mission_request_int_message(*wire.target, row, FENCE),
            lambda m, row=row: _is(m, "MISSION_ITEM_INT") and m.seq == row,  # type: ignore[misc]
            what,
        )
        # PX4 stores degrees, and may round the last digit.
        same = (item.command, item.param1) == vertex[:2] and (
            max(abs(item.x - vertex.latitude_e7), abs(item.y - vertex.longitude_e7)) <= 1
        )
    wire.send(mavlink.MAVLink_mission_ack_message(*wire.target, mavlink.MAV_MISSION_ACCEPTED, FENCE))
    return bool(same)


def _is(message: Any, *kinds: str) -> bool:
    return message.get_type() in kinds and message.mission_type == FENCE
