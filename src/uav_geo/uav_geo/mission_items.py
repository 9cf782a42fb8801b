"""MAVLink mission items, as QGroundControl's and Mission Planner's files list them."""

import math
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyproj

from uav_core.errors import InputError
from uav_geo.drawing import Role, Shape

WAYPOINT, RETURN, LAND, TAKE_OFF = 16, 20, 21, 22
_FLOWN_THROUGH = (WAYPOINT, 82)  # plain, and on a spline
_LOITERS = (17, 18, 19, 31)
_GLOBAL_FRAMES = (0, 3, 5, 6, 10, 11)
_VERTICES, _CIRCLES = {5001: Role.FENCE, 5002: Role.KEEP_OUT}, {5003: Role.FENCE, 5004: Role.KEEP_OUT}
_RALLIES = (5000, 5100)  # a fence's return point, and a rally point
_NAMES = {
    RETURN: "return", LAND: "landing", TAKE_OFF: "take-off", 84: "take-off", 85: "landing", 112: "delay",
    177: "jump", 178: "change of speed", 183: "servo", 189: "landing", 205: "gimbal", 206: "camera",
    530: "camera", 2000: "camera", 2001: "camera",
}  # fmt: skip
CIRCLE_SIDES = 48
MOST_NUMBERS_SHOWN = 8


class Item(NamedTuple):
    number: int  # as its file counts
    frame: int
    command: int
    first: float  # of its parameters
    latitude_deg: float
    longitude_deg: float

    @property
    def position(self) -> list[float]:
        return [self.longitude_deg, self.latitude_deg]

    @property
    def has_position(self) -> bool:
        """Zeros stand for wherever the aircraft is."""
        return self.frame in _GLOBAL_FRAMES and math.isfinite(sum(self.position)) and any(self.position)


def item_shapes(items: Iterable[Item | Shape], path: Path, notes: list[str]) -> Iterator[Shape]:
    """Each run of waypoints is a route. Whatever else the autopilot would have done is named in a note."""
    run: list[Item] = []
    left_out: dict[str, list[int]] = {}
    for item in (rest := iter(items)):
        if isinstance(item, Shape):
            yield from (*_route(run, path), item)
            run = []
            continue
        place = f"{path}: item {item.number}"
        if item.command in _VERTICES:
            corners = [item, *islice(rest, int(item.first) - 1 if 3 <= item.first < 1e6 else 0)]
            ring = [c.position for c in corners if isinstance(c, Item) and c[2:4] == item[2:4]]
            if len(ring) != item.first:
                raise InputError(
                    f"{place}: a fence of {item.first:g} corners lists {len(ring)}. Save it again."
                )
            yield Shape("polygon", [[*ring, ring[0]]], place, role=_VERTICES[item.command])
        elif item.command in _CIRCLES:
            yield circle(item.position, item.first, _CIRCLES[item.command], place)
        elif item.command in _RALLIES:
            yield Shape("marker", item.position, place, None, {"name": f"rally {item.number}"}, Role.RALLY)
        elif item.command in _FLOWN_THROUGH + _LOITERS and item.has_position:
            run.append(item)
            if item.command in _LOITERS:
                left_out.setdefault("the circling of a loiter", []).append(item.number)
        else:
            placeless = item.command in _FLOWN_THROUGH + _LOITERS
            name = (
                "a waypoint with no position"
                if placeless
                else _NAMES.get(item.command, f"command {item.command}")
            )
            left_out.setdefault(name, []).append(item.number)
    yield from _route(run, path)
    if left_out:
        listed = "; ".join(f"{name} ({_numbers(numbers)})" for name, numbers in left_out.items())
        notes.append(f"{path}: left out {listed}.")


def circle(centre: list[float], radius_m: float, role: Role, place: str) -> Shape:
    """A keep-out's sides lie outside the true circle, and a fence's inside it."""
    if not (0 < radius_m <= 500_000 and abs(centre[0]) <= 180 and abs(centre[1]) <= 90):
        raise InputError(f"{place}: a circle needs a centre on the Earth, and a radius of up to 500 km.")
    reach_m = radius_m / math.cos(math.pi / CIRCLE_SIDES) if role == Role.KEEP_OUT else radius_m
    bearings_deg, each = (
        np.arange(CIRCLE_SIDES + 1) % CIRCLE_SIDES * 360 / CIRCLE_SIDES,
        np.ones(CIRCLE_SIDES + 1),
    )
    ring = pyproj.Geod(ellps="WGS84").fwd(centre[0] * each, centre[1] * each, bearings_deg, reach_m * each)[
        :2
    ]
    return Shape("polygon", [np.column_stack(ring).tolist()], place, role=role)


def _route(run: list[Item], path: Path) -> Iterator[Shape]:
    if run:
        name = f"items {run[0].number} to {run[-1].number}" if len(run) > 1 else f"item {run[0].number}"
        yield Shape(
            "line", [each.position for each in run], f"{path}: {name}", None, {"name": name}, Role.ROUTE
        )


def _numbers(numbers: list[int]) -> str:
    more = f" and {len(numbers) - MOST_NUMBERS_SHOWN} more" * (len(numbers) > MOST_NUMBERS_SHOWN)
    return f"item{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers[:MOST_NUMBERS_SHOWN]))}{more}"
