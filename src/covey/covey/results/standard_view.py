"""The ground's picture as standard ROS 2 messages, which RViz and Foxglove draw with no plug-in."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

import numpy as np
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from uav_core import topics
from uav_core.columns import Array
from uav_core.component import Topic
from uav_core.messages import Finds, Mission, Neighbours, Ruling, Tracks, Unfound
from uav_geo.rings import ring_edges

MARKERS, GRID = "visualization_msgs/msg/MarkerArray", "nav_msgs/msg/OccupancyGrid"
VIEWS: dict[Topic[Any], tuple[str, str]] = {
    topics.FLEET: ("view/fleet", MARKERS),
    topics.PICTURE: ("view/tracks", MARKERS),
    topics.FINDS: ("view/finds", MARKERS),
    topics.MISSION: ("view/fence", MARKERS),
    topics.PICTURE_MAP: ("view/seen", GRID),
}
LINE_LIST, CUBE_LIST, SPHERE_LIST, TEXT = 5, 6, 7, 9
BLUE, PINK, GREY, RED = (0.1, 0.45, 0.9), (0.9, 0.1, 0.45), (0.6, 0.6, 0.6), (0.9, 0.15, 0.1)


@cache
def standard_types() -> Typestore:
    return get_typestore(Stores.ROS2_JAZZY)


def viewed(topic: Topic[Any], message: Any, now_ns: int) -> bytes:
    """As CDR, in the frame `map`."""
    header = {"stamp": {"sec": now_ns // 10**9, "nanosec": now_ns % 10**9}, "frame_id": "map"}
    if isinstance(message, Unfound):
        size = {"width": message.columns, "height": len(message.seen) // message.columns}
        info = size | {"resolution": message.cell_m, "origin": _pose([*message.corner_m.tolist(), 0.0])}
        fields = {"header": header, "info": info, "data": np.rint(message.seen / 2.55).astype(np.int8)}
    else:
        fields = {"markers": [each | {"header": header, "id": i} for i, each in enumerate(_markers(message))]}
    name = VIEWS[topic][1]
    return bytes(standard_types().serialize_cdr(_built(name, fields), name))


def _markers(message: Neighbours | Tracks | Finds | Mission) -> Iterator[dict[str, Any]]:
    if isinstance(message, Neighbours):
        yield _marker(SPHERE_LIST, BLUE, 10.0, message.position_m)
        for aircraft, at_m in zip(message.aircraft.tolist(), message.position_m, strict=True):
            yield _marker(TEXT, BLUE, 15.0, ()) | {"text": str(aircraft), "pose": _pose(at_m + (0, 0, 15))}  # noqa: RUF005
    elif isinstance(message, Tracks):
        yield _marker(SPHERE_LIST, PINK, 5.0, message.mean[:, :2])
    elif isinstance(message, Finds):
        rejected = message.ruling == Ruling.REJECTED
        yield _marker(CUBE_LIST, PINK, 10.0, message.position_m[~rejected])
        yield _marker(CUBE_LIST, GREY, 10.0, message.position_m[rejected])
    else:
        yield _marker(
            LINE_LIST, RED, 3.0, ring_edges(message.fence_m, message.fence_ring_ends).reshape(-1, 2)
        )


def _marker(kind: int, rgb: tuple[float, ...], size_m: float, points_m: Iterable[Array]) -> dict[str, Any]:
    return {
        "type": kind,
        "pose": _pose([0.0, 0.0, 0.0]),
        "scale": dict.fromkeys("xyz", size_m),
        "color": dict(zip("rgba", (*rgb, 1.0), strict=True)),
        "points": [dict(zip("xyz", each.tolist(), strict=False)) for each in points_m],
    }


def _pose(at_m: Iterable[float]) -> dict[str, Any]:
    return {"position": dict(zip("xyz", at_m, strict=True)), "orientation": {"w": 1.0}}


def _built(name: str, given: dict[str, Any]) -> Any:
    """A message of that type, with zeros for the fields not given."""
    values = {}
    for field, (kind, detail) in standard_types().fielddefs[name][1]:
        described: Any = detail
        if kind.name == "NAME":
            values[field] = _built(described, given.get(field, {}))
        elif kind.name == "BASE":
            values[field] = given.get(field, "" if described[0] == "string" else 0)
        elif described[0][0].name == "NAME":
            values[field] = [_built(described[0][1], each) for each in given.get(field, ())]
        else:
            values[field] = given.get(field, np.empty(0, np.uint8))
    return standard_types().types[name](**values)
