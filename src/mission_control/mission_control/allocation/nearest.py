"""The paper's rule: each aircraft picks the nearest free task, and the nearer of two rivals keeps it."""

import numpy as np

from mission_control.allocation.bidders import Bidders
from mission_control.board import Board
from mission_control.orders import Kind
from uav_core.columns import Array


def outbid(bidders: Bidders, me: int) -> bool:
    """The lower bid stands, and then the lower id. All who have begun bid alike."""
    if bidders.task[me] < 0:
        return False
    rivals = np.flatnonzero(bidders.task == bidders.task[me])
    bids = np.maximum(bidders.bid[rivals], -1.0) if (bidders.bid[rivals] >= 0).any() else 0 * rivals
    return bool(rivals[np.lexsort((bidders.id[rivals], bids))[0]] != me)


def choose(board: Board, rows: Array, bidders: Bidders, me: int) -> tuple[int, bool] | None:
    """Among the open `rows` of the highest priority, a task's id and whether to fly it from its end."""
    if bidders.task[me] in rows and not outbid(bidders, me):
        rows = bidders.task[[me]]
    else:
        rows = rows[board.able[bidders.member[me], rows] & ~np.isin(rows, bidders.task)]
    if not len(rows):
        return None
    away_m = np.linalg.norm(board.ends_m[rows] - bidders.place_m[me], axis=2)
    away_m[board.kind[rows] == Kind.LINE, 1] = np.inf
    best = np.lexsort((away_m.min(axis=1), board.lap[rows], -board.priority[rows]))[0]
    return int(board.id[rows[best]]), bool(away_m[best].argmin())
