"""A mission's tasks. Every machine derives the same ones from the orders, so only their ids travel."""

import math
from collections.abc import Container
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import shapely

from formation_control.settings import Formation, read
from mission_control.orders import OF_A_FIND, Kind, Order, order_columns, orders_of
from uav_core.columns import Array
from uav_core.equipment import Airframe
from uav_core.kernels import typed
from uav_core.messages import Finds, Mission, Pattern, Ruling
from uav_geo.rings import from_parts
from uav_guidance.airspace import working_space
from uav_guidance.coverage import corridor_lanes, sweep_legs

LINES = (Kind.PATROL, Kind.SEARCH, Kind.CORRIDOR, Kind.LINE)
LOOK_AGAIN_PRIORITY = 3
_ALONG, _ACROSS = (
    axis.ravel() for axis in np.meshgrid(np.linspace(0.04, 0.96, 12), np.linspace(-0.42, 0.42, 6))
)


@dataclass(frozen=True, slots=True, eq=False)
class Task:
    id: int  # a count from 0, or the id of the find to be orbited
    order: Order
    points_m: Array  # a line, a place (1, 2) or an orbit's closed loop
    length_m: float = 0.0  # of a line
    span: tuple[float, float] = (0.0, 1.0)  # the shares of it between which it may be flown

    @property
    def is_line(self) -> bool:
        return self.order.kind in LINES

    def stretch_m(self, start: float, end: float) -> Array:
        """The line between two shares of its length, backwards if they fall."""
        return part_of(self.points_m, start * self.length_m, end * self.length_m)


@typed("f8[::1](f8[:, :])")
def distances_m(line_m: Array) -> Array:
    """From a line's start to each of its points."""
    along_m = np.zeros(len(line_m))
    for i in range(1, len(line_m)):
        step_m = math.hypot(line_m[i, 0] - line_m[i - 1, 0], line_m[i, 1] - line_m[i - 1, 1])
        along_m[i] = along_m[i - 1] + step_m
    return along_m


@typed("f8[:, ::1](f8[:, :], f8, f8)")
def part_of(line_m: Array, start_m: float, end_m: float) -> Array:
    """Between two distances along it, backwards if they fall."""
    along_m, low_m, high_m = distances_m(line_m), min(start_m, end_m), max(start_m, end_m)
    stations_m = [low_m] + [each for each in along_m if low_m + 1e-3 < each < high_m - 1e-3] + [high_m]
    points_m, i, last = np.empty((len(stations_m), 2)), 0, len(line_m) - 1
    for k, station_m in enumerate(stations_m):
        while i < last and along_m[i + 1] <= station_m:
            i += 1
        row, j = k if start_m <= end_m else len(stations_m) - 1 - k, min(i + 1, last)
        share = max(station_m - along_m[i], 0.0) / max(along_m[j] - along_m[i], 1e-300) if i < last else 0.0
        for axis in range(2):
            points_m[row, axis] = line_m[i, axis] + share * (line_m[j, axis] - line_m[i, axis])
    return points_m


def reach_m(airframe: Airframe) -> float:
    """How near to a task's place counts as being there."""
    return max(1.5 * airframe.cruise_speed_mps, airframe.loiter_radius_m)


def strip_points_m(ends_m: Array, width_m: float) -> Array:
    """Points (n, k, 2) spread over the strip about each straight leg (n, 2, 2)."""
    along_m = ends_m[:, 1:] - ends_m[:, :1]
    across_m = (
        along_m[..., ::-1] * (-1, 1) * width_m / (np.linalg.norm(along_m, axis=2, keepdims=True) + 1e-9)
    )
    return np.asarray(ends_m[:, :1] + _ALONG[:, None] * along_m + _ACROSS[:, None] * across_m)


def shapes_of(order: Order, mission: Mission) -> list[Array]:
    """The points of each of an order's tasks. They ignore the fence, so ids outlast a change of it."""
    if order.kind == Kind.SEARCH:
        area = from_parts(order.rings)
        return list(sweep_legs(area, mission.lane_spacing_m, mission.leg_length_m))
    if order.kind == Kind.CORRIDOR:
        return corridor_lanes(order.rings[0], order.width_m, mission.lane_spacing_m, mission.leg_length_m)
    if order.kind == Kind.PATROL:
        length_m = distances_m(order.rings[0])[-1]
        cuts_m = np.linspace(0, length_m, math.ceil(length_m / mission.leg_length_m) + 1)
        return [part_of(order.rings[0], *cuts_m[i : i + 2]) for i in range(len(cuts_m) - 1)]
    return list(order.rings)


def numbered(mission: Mission, before: Mission | None) -> Mission:
    """With ids for its tasks. An order of the mission `before` keeps its own, and so its progress."""
    kept: dict[tuple[Any, ...], list[int]] = {}
    if before and (before.lane_spacing_m, before.leg_length_m) == (
        mission.lane_spacing_m,
        mission.leg_length_m,
    ):
        for order in orders_of(before):
            kept.setdefault(order.work, []).append(order.first_task)
    orders, next_task = [], before.next_task if before else 0
    for order in orders_of(replace(mission, **order_columns(orders_of(mission)))):
        if kept.get(order.work):
            orders.append(replace(order, first_task=kept[order.work].pop(0)))
        else:
            orders.append(replace(order, first_task=next_task))
            next_task += len(shapes_of(order, mission))
    return replace(mission, next_task=next_task, **order_columns(orders))


def mission_tasks(mission: Mission, airframe: Airframe) -> list[Task]:
    """A line is trimmed to the working space, and left out if none of it is there."""
    space, tasks = working_space(mission, airframe), []
    for order in orders_of(mission):
        for number, points_m in enumerate(shapes_of(order, mission), order.first_task):
            if order.kind not in LINES:
                tasks.append(Task(number, order, points_m))
            elif space.covers(line := shapely.linestrings(points_m)):
                tasks.append(Task(number, order, points_m, line.length))
            elif (inside := line & space).length > 1.0:
                shares = shapely.line_locate_point(
                    line, shapely.points(shapely.get_coordinates(inside)), normalized=True
                )
                tasks.append(Task(number, order, points_m, line.length, (shares.min(), shares.max())))
    return tasks


def is_roamed(task: Task, mission: Mission) -> bool:
    """Whether it is a leg of an adaptive search of the whole area."""
    adaptive = (
        mission.pattern == Pattern.ADAPTIVE and mission.area_order >= 0 and task.order.kind == Kind.SEARCH
    )
    return adaptive and task.order.first_task == mission.order_first_task[mission.area_order]


def find_tasks(mission: Mission, finds: Finds, again: Container[int] = ()) -> list[Task]:
    """An orbit of each find if the mission asks for that, and one for each further look. None if rejected.

    Those that are wanted `again` get a further look besides the operator's.
    """
    first = Order(
        Kind.ORBIT, name=OF_A_FIND, priority=1, duration_s=mission.orbit_s, radius_m=mission.orbit_radius_m
    )
    tasks, columns = [], (finds.id.tolist(), finds.position_m, finds.ruling, finds.looks.tolist())
    for find, at_m, ruling, asked in zip(*columns, strict=True):
        looks = asked + (find in again)
        if ruling != Ruling.REJECTED and (laps := mission.orbit_finds + looks):
            order = replace(first, priority=LOOK_AGAIN_PRIORITY, laps=laps) if looks else first
            tasks.append(Task(find, order, at_m[None]))
    return tasks


def work_s(task: Task, airframe: Airframe) -> float:
    """Time on the task itself, in still air."""
    return task.length_m * (task.span[1] - task.span[0]) / airframe.cruise_speed_mps + task.order.duration_s


def able(mission: Mission, needs: Array, only: Array) -> Array:
    """Which of the mission's aircraft may fly which tasks (aircraft, tasks)."""
    named = (only == 0) | (only == mission.aircraft[:, None])
    return np.asarray(named & (needs & ~mission.capabilities[:, None] == 0))


def members_of(order: Order, mission: Mission) -> Array:
    """The ids of the aircraft that a formation is for."""
    named = read(Formation, order.formation).members
    fit = able(mission, np.array([order.needs]), np.array([order.aircraft]))[:, 0]
    return np.asarray(mission.aircraft[fit & np.isin(mission.aircraft, named or mission.aircraft)])
