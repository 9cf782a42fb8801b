"""A mission flown on paper: each aircraft's routes, one for each battery, by the fleet's own allocation."""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from mission_control.allocation.auction import first_round
from mission_control.allocation.bidders import Fleet
from mission_control.allocation.costs import Costs
from mission_control.board import Board
from mission_control.orders import Kind, orders_of
from mission_control.tasks import LINES, distances_m, part_of, shapes_of
from uav_core.columns import Array
from uav_core.equipment import Airframe
from uav_core.messages import Mission
from uav_guidance.paths import NoRouteError
from uav_guidance.wayfinding import Wayfinder

ROUTED = (*LINES, Kind.VISIT)
WHOLE_SHARE = 0.995


class Sortie(NamedTuple):
    member: int  # its aircraft's row in the mission
    number: int  # from 1
    route_m: Array  # (n, 2), from home and back
    duration_s: float  # in still air, with the climb and the descent


def plan_sorties(mission: Mission, airframe: Airframe, notes: list[str]) -> list[Sortie]:
    """Each lap is flown once, at once. Whatever the routes lack is named in `notes`."""
    board, costs, bidders = Board(airframe), Costs(mission, airframe), Fleet(mission, airframe).at_launch()
    board.start(mission)
    board.earliest_s[:], board.latest_s[:] = 0.0, math.inf
    wayfinders = [Wayfinder(mission, airframe, member, []) for member in bidders.member]
    rows = np.flatnonzero(np.isin(board.kind, ROUTED))
    sorties: list[Sortie] = []
    flown_m = defaultdict[int, float](float)  # by each order's first task
    while len(rows):
        problem = costs.problem(board, rows, bidders, mission.start_ns, afresh=True)
        routes = first_round(problem)
        if not routes.size.any():
            break
        for member in np.flatnonzero(routes.size).tolist():
            home_m, nodes = mission.homes_m[member, :2], routes.nodes(member)
            way = [home_m[None]]
            for node in nodes:
                row = rows[node >> 1]
                flown_m[board.tasks[row].order.first_task] += _add_task(
                    way, board, row, node & 1, wayfinders[member]
                )
            back_m = wayfinders[member].between(way[-1][-1], home_m)
            route_m = np.vstack([*way, back_m[1:]])
            back_s = distances_m(back_m)[-1] / airframe.cruise_speed_mps + bidders.free_s[member]
            duration_s = max(
                routes.finish_s[member, len(nodes)] + back_s,
                distances_m(route_m)[-1] / airframe.cruise_speed_mps + 2 * bidders.free_s[member],
            )
            number = 1 + sum(each.member == member for each in sorties)
            sorties.append(
                Sortie(
                    member, number, route_m[np.append(True, np.diff(distances_m(route_m)) > 0.01)], duration_s
                )
            )
        rows = rows[routes.owner < 0]
    notes += _shortfalls(mission, flown_m)
    return sorted(sorties, key=lambda sortie: sortie[:2])


def _add_task(way: list[Array], board: Board, row: int, backwards: int, wayfinder: Wayfinder) -> float:
    """Extends the way. Returns the length of the task that is flown, or 1 for a visit."""
    task, flown_m = board.tasks[row], 0.0
    parts = [task.points_m]
    if task.is_line:
        line_m = task.stretch_m(*task.span[:: 1 - 2 * backwards])
        parts = [part_of(line_m, *span) for span in wayfinder.flyable_parts(line_m)]
    for part_m in parts:
        try:
            way += [wayfinder.between(way[-1][-1], part_m[0])[1:-1], part_m]
        except NoRouteError:
            continue
        flown_m += float(distances_m(part_m)[-1]) if task.is_line else 1.0
    return flown_m


def _shortfalls(mission: Mission, flown_m: defaultdict[int, float]) -> list[str]:
    notes = []
    for order in orders_of(mission):
        if order.kind not in ROUTED:
            notes.append(f"Left out the {order.label}, which needs a flight computer.")
            continue
        wanted_m = sum(distances_m(line_m)[-1] for line_m in shapes_of(order, mission)) or 1.0
        if (share := flown_m[order.first_task] / wanted_m) < WHOLE_SHARE:
            notes.append(
                f"Left out {1 - share:.0%} of the {order.label}: it is too near the fence, a keep-out or a "
                "home, or beyond a battery."
            )
        if order.laps != 1 or order.earliest_s or order.duration_s or math.isfinite(order.latest_s):
            notes.append(f"Left out the laps and times of the {order.label}.")
    return notes
