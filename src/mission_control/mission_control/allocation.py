"""Allocation with no centre. Each aircraft picks a free task for itself and claims it in its beacon.

Of two claims on one task the lower bid stands, then the lower id. A bid is the flight time to the task, or 0
once work on it has begun. A claim lapses with its beacon, so a silent aircraft's task returns to the pool.
"""

import math
from collections.abc import Collection

import numpy as np

from mission_control.board import Board
from mission_control.tasks import Task, TaskKind
from mot_tracker.nodes.models import read_raster
from uav_core.columns import Array
from uav_core.component import to_ns
from uav_core.messages import FlightMode, Neighbours, Raster

CLAIM_LIFE_NS = to_ns(15.0)
TURN_S = 5.0  # the cost of taking up any task
# Where across and along a leg's strip the search map is sampled.
_ALONG, _ACROSS = (axis.ravel() for axis in np.meshgrid(np.linspace(0.05, 0.95, 7), [-0.33, 0.0, 0.33]))


def open_tasks(board: Board, given_up: Collection[int]) -> list[Task]:
    repeat = board.mission is not None and board.mission.repeat
    return [
        task
        for task in board.tasks.values()
        if task.id not in given_up
        and (board.passes(task.id) == 0 or (repeat and task.kind == TaskKind.SEARCH))
    ]


def working_neighbours(neighbours: Neighbours, now_ns: int) -> Array:
    at_work = (neighbours.mode == FlightMode.WORK) | (neighbours.mode == FlightMode.HOLD)
    return at_work & (now_ns - neighbours.stamp_ns < CLAIM_LIFE_NS)


def outbid(task_id: int, bid: float, aircraft: int, neighbours: Neighbours, now_ns: int) -> bool:
    rivals = neighbours.task == task_id
    if not rivals.any():
        return False
    rivals &= working_neighbours(neighbours, now_ns)
    claims = zip(neighbours.bid[rivals].tolist(), neighbours.aircraft[rivals].tolist(), strict=True)
    return any(claim < (bid, aircraft) for claim in claims)


def choose(
    tasks: list[Task],
    board: Board,
    position_m: Array,
    speed_mps: float,
    neighbours: Neighbours | None,
    search_map: Raster | None,
    now_ns: int,
) -> tuple[Task, float] | None:
    """The unclaimed task to take next, and our bid.

    First comes a visit or orbit to which we are the nearest, then a leg of the search's current pass, then
    anything left. The leg is the nearest or, if adaptive, the one with most unfound objects a second.
    """
    others_m = np.empty((0, 2))
    if neighbours is not None:
        working = working_neighbours(neighbours, now_ns)
        others_m, claimed = neighbours.position_m[working, :2], set(neighbours.task[working].tolist())
        tasks = [task for task in tasks if task.id not in claimed]
    if not tasks or board.mission is None:
        return None
    ends_m = np.array([task.ends_m for task in tasks])
    away_m = np.linalg.norm(ends_m - position_m[:2], axis=2).min(axis=1)
    is_leg = np.array([task.kind == TaskKind.SEARCH for task in tasks])
    others_away_m = np.linalg.norm(ends_m[:, None, 0] - others_m, axis=2).min(axis=1, initial=math.inf)
    rank = np.where(is_leg, 1, np.where(away_m <= others_away_m, 0, 2))
    cost = away_m / speed_mps + TURN_S
    if board.mission.adaptive and search_map is not None:
        length_m = np.linalg.norm(ends_m[:, 1] - ends_m[:, 0], axis=1)
        unfound = _unfound_along(ends_m, length_m, board.mission.lane_spacing_m, search_map)
        cost = np.where(is_leg, (cost + length_m / speed_mps) / (unfound + 1e-9), cost)
    passes = np.array([board.passes(task.id) for task in tasks])
    best = int(np.lexsort((cost, passes, rank))[0])
    # Whole seconds cross the radio exactly, so both rivals compare the same numbers.
    return tasks[best], float(math.floor(away_m[best] / speed_mps) + 1)


def _unfound_along(ends_m: Array, length_m: Array, width_m: float, search_map: Raster) -> Array:
    grid, unfound = read_raster(search_map)
    along_m = (ends_m[:, 1] - ends_m[:, 0])[:, None]
    across_m = along_m[..., ::-1] * (-1, 1) * width_m / np.maximum(length_m, 1e-9)[:, None, None]
    points_m = ends_m[:, :1] + _ALONG[:, None] * along_m + _ACROSS[:, None] * across_m
    return grid.sample(unfound, points_m).mean(axis=1) * length_m * width_m / grid.cell_m**2
