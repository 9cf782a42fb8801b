"""QGroundControl's `.plan` files, read and written. Their positions have latitude first."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from uav_core.columns import Array
from uav_core.equipment import Airframe
from uav_core.errors import InputError
from uav_geo.drawing import Role, Shape
from uav_geo.geodesy import LocalFrame
from uav_geo.mission_items import LAND, RETURN, TAKE_OFF, WAYPOINT, Item, circle, item_shapes

ABOVE_HOME, NO_POSITION = 3, 2  # MAVLink's frames
CHANGE_SPEED = 178
GENERIC_AUTOPILOT, FIXED_WING, QUADROTOR = 0, 1, 2


def plan_shapes(plan: dict[str, Any], path: Path, notes: list[str]) -> list[Shape]:
    if plan.get("fileType") != "Plan":
        raise InputError(f"{path}: its fileType is not 'Plan'. Save it from QGroundControl as a plan.")
    if plan.get("version") != 1:
        raise InputError(
            f"{path}: version {_shown(plan.get('version'))} of the plan format; only 1 is known."
        )
    if not isinstance(plan.get("mission"), dict):
        raise InputError(f"{path}: it has no mission. Save it from QGroundControl again.")
    try:
        mission, fence = plan["mission"], plan.get("geoFence") or {}
        items = (_item(each, number, path, notes) for number, each in enumerate(mission["items"], 1))
        shapes = [*item_shapes(filter(None, items), path, notes), *_fences(fence, f"{path}: geoFence")]
        if home := mission.get("plannedHomePosition"):
            shapes.append(Shape("marker", home[1::-1], f"{path}: home", None, {"name": "home"}, Role.HOME))
        for number, point in enumerate((plan.get("rallyPoints") or {}).get("points", ()), 1):
            name = f"rally {number}"
            shapes.append(Shape("marker", point[1::-1], f"{path}: {name}", None, {"name": name}, Role.RALLY))
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        fault = f"{error} is missing" if isinstance(error, KeyError) else "a value is of the wrong kind"
        raise InputError(f"{path}: not a whole plan: {fault}. Save it from QGroundControl again.") from None
    return shapes


def _item(item: dict[str, Any], number: int, path: Path, notes: list[str]) -> Item | Shape | None:
    if item["type"] == "SimpleItem":
        # Early plans keep the position apart from the parameters.
        first, _, _, _, *position = [*item["params"], *item.get("coordinate", ())][:6]
        numbers = (math.nan if each is None else float(each) for each in (first, *position))
        return Item(number, int(item["frame"]), int(item["command"]), *numbers)
    kind, place = str(item["complexItemType"])[:40], f"{path}: item {number}"
    name = {"name": f"{kind} {number}"}
    if "TransectStyleComplexItem" in item and "Items" not in item["TransectStyleComplexItem"]:
        raise InputError(f"{place}: the {kind} has no 'Items', so the plan is not whole. Save it again.")
    if kind == "survey":
        return Shape("polygon", [_closed(item["polygon"])], place, None, name)
    if kind == "CorridorScan":
        width = {"width_m": float(item["CorridorWidth"])}
        return Shape(
            "line", [each[1::-1] for each in item["polyline"]], place, None, name | width, Role.CORRIDOR
        )
    if kind == "StructureScan":
        notes.append(f"{place}: a structure scan cannot be flown, so the structure is a keep-out.")
        return Shape("polygon", [_closed(item["polygon"])], place, None, name, Role.KEEP_OUT)
    notes.append(f"{place}: left out a {kind!r}.")
    return None


def _fences(fence: dict[str, Any], place: str) -> Iterator[Shape]:
    """Version 1 has a single polygon."""
    polygons = [{"inclusion": True, "polygon": fence["polygon"]}] if fence.get("polygon") else []
    for number, each in enumerate([*polygons, *fence.get("polygons", ()), *fence.get("circles", ())], 1):
        role = Role.FENCE if each["inclusion"] else Role.KEEP_OUT
        if ring := each.get("circle"):
            yield circle(ring["center"][1::-1], float(ring["radius"]), role, f"{place} {number}")
        else:
            yield Shape("polygon", [_closed(each["polygon"])], f"{place} {number}", role=role)


def _closed(corners: list[Any]) -> list[Any]:
    return [each[1::-1] for each in (*corners, corners[0])]


def _shown(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else repr(value)[:20]


def is_ours(path: Path) -> bool:
    """Whether it is as `write_plan` left it. A ground station that saves a plan puts its own name there."""
    return b'"groundStation": "Covey"' in path.read_bytes()


def write_plan(
    path: Path,
    frame: LocalFrame,
    route_m: Array,
    home_height_m: float,
    height_m: float,
    fence: Any,
    airframe: Airframe,
) -> None:
    """A flight along route_m (n, 2), which starts and ends at home, at `height_m` above home.

    `fence` is a shapely polygon, whose holes become keep-outs.
    """

    def degrees(points_m: Array) -> list[list[float]]:
        return list(np.column_stack(frame.to_geodetic(points_m[:, 0], points_m[:, 1])).round(7).tolist())

    home, *points = degrees(route_m)
    speed = [
        0 if airframe.fixed_wing else 1,
        airframe.cruise_speed_mps,
        -1,
        0,
        0,
        0,
        0,
    ]  # through the air, or not
    commands = [
        (
            TAKE_OFF,
            ABOVE_HOME,
            [15 * airframe.fixed_wing, 0, 0, None, *(points[0] if airframe.fixed_wing else home), height_m],
        ),
        (CHANGE_SPEED, NO_POSITION, speed),
        *((WAYPOINT, ABOVE_HOME, [0, 0, 0, None, *point, height_m]) for point in points),
        # A return would first go to the autopilot's own height, which may be another aircraft's.
        (RETURN, NO_POSITION, [0] * 7)
        if airframe.fixed_wing
        else (LAND, ABOVE_HOME, [0, 0, 0, None, *home, 0]),
    ]
    items = [
        {
            "type": "SimpleItem",
            "doJumpId": number,
            "autoContinue": True,
            "command": command,
            "frame": kind,
            "params": values,
        }
        for number, (command, kind, values) in enumerate(commands, 1)
    ]
    polygons = [
        {"version": 1, "inclusion": not number, "polygon": degrees(shapely.get_coordinates(ring)[:-1])}
        for number, ring in enumerate(shapely.get_rings(fence))
    ]
    mission = {
        "version": 2,
        "firmwareType": GENERIC_AUTOPILOT,
        "vehicleType": FIXED_WING if airframe.fixed_wing else QUADROTOR,
        "cruiseSpeed": airframe.cruise_speed_mps,
        "hoverSpeed": airframe.cruise_speed_mps,
        "plannedHomePosition": [*home, home_height_m],
        "items": items,
    }
    plan = {
        "fileType": "Plan",
        "version": 1,
        "groundStation": "Covey",
        "mission": mission,
        "geoFence": {"version": 2, "polygons": polygons, "circles": []},
        "rallyPoints": {"version": 2, "points": []},
    }
    path.write_text(json.dumps(plan, indent=2) + "\n", "utf-8")
