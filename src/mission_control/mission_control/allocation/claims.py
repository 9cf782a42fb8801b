"""Who holds each task, from every aircraft's newest bids.

Of the claims for an aircraft that is still heard, the highest level stands, then the lowest cost, then the
lowest id. That is the same on every machine that has the same bids, in whatever order they came.
"""

from typing import NamedTuple

import numpy as np

from mission_control.allocation.bidders import Bidders
from mission_control.board import Board
from uav_core.columns import Array
from uav_core.errors import MessageError
from uav_core.identity import MAX_AIRCRAFT_ID
from uav_core.kernels import inlined, typed
from uav_core.messages import Bids, Mission

TASK, LAP, HOLDER, LEVEL, COST, BACKWARDS, SENDER = range(7)


class Holdings(NamedTuple):
    """A row for each of the board's."""

    claim: Array  # (n, 7), with a HOLDER of 0 if there is none
    rank: Array  # in its holder's bundle
    top_level: Array  # of any claim, standing or not


class Claims:
    def __init__(self) -> None:
        self._newest: dict[int, tuple[Bids, Array]] = {}
        self._table: tuple[int, Array] | None = None  # of all claims in one mission

    def hear(self, bids: Bids) -> None:
        columns = bids.task, bids.lap, bids.holder, bids.level, bids.cost_s, bids.backwards
        if len({len(column) for column in columns}) > 1:
            raise MessageError(f"aircraft {bids.sender}'s bids have columns of different lengths")
        holders, ways = bids.holder.tolist(), set(bids.backwards.tolist())
        if not (ways <= {0, 1} and 0 < min(holders, default=1) <= max(holders, default=1) <= MAX_AIRCRAFT_ID):
            raise MessageError(f"aircraft {bids.sender}'s bids each need a holder, and a direction of 0 or 1")
        if bids.sender not in self._newest or bids.boot >= self._newest[bids.sender][0].boot:
            self._newest[bids.sender] = bids, np.array([*columns, [bids.sender] * len(bids.task)], int).T
            self._table = None

    def bidding(self, mission: Mission) -> list[int]:
        return [
            sender
            for sender, (bids, _) in self._newest.items()
            if bids.mission == mission.id and bids.bidding
        ]

    def holdings(self, board: Board, bidders: Bidders) -> Holdings:
        """An aircraft that has begun a task holds it, whatever is claimed."""
        assert board.mission
        if self._table is None or self._table[0] != board.mission.id:
            tables = [table for bids, table in self._newest.values() if bids.mission == board.mission.id]
            self._table = board.mission.id, np.concatenate([np.empty((0, 7), int), *tables])
        table, fleet = self._table[1], (bidders.id, bidders.member, bidders.task, bidders.bid)
        return Holdings(*_settle(table, board.find_rows(table[:, TASK]), board.lap, board.able, *fleet))


@typed("b1[::1](i8[:], i8[:])")
def among(values: Array, others: Array) -> Array:
    """`np.isin`, without its cost on the short arrays of every decision."""
    found = np.zeros(len(values), np.bool_)
    for other in others:
        for i in range(len(values)):
            found[i] |= values[i] == other
    return found


@inlined
def _standing(table: Array, i: int) -> tuple[int, int, int, bool]:
    return table[i, LEVEL], -table[i, COST], -table[i, HOLDER], table[i, HOLDER] == table[i, SENDER]


@typed("Tuple((i8[:, ::1], i8[::1], i8[::1]))(i8[:, :], i8[:], i8[:], b1[:, :], i8[:], i8[:], i8[:], f8[:])")
def _settle(
    table: Array, rows: Array, lap: Array, able: Array, ids: Array, members: Array, tasks: Array, bids: Array
) -> tuple[Array, Array, Array]:
    """`rows` are each claim's on the board, or -1."""
    claim, rank = np.zeros((len(lap), 7), np.int64), np.zeros(len(lap), np.int64)
    top_level, member = np.zeros(len(lap), np.int64), np.zeros(256, np.int64)
    for k, aircraft in enumerate(ids):
        member[aircraft & 255] = members[k] + 1
    for i, row in enumerate(rows):
        if row >= 0 and lap[row] == table[i, LAP]:
            top_level[row], holder = max(top_level[row], table[i, LEVEL]), member[table[i, HOLDER] & 255] - 1
            is_live = holder >= 0 and able[holder, row]
            if is_live and (not claim[row, HOLDER] or _standing(table, i) >= _standing(claim, row)):
                rank[row] = i
                for column in range(7):
                    claim[row, column] = table[i, column]
    for k in range(len(ids) - 1, -1, -1):
        if bids[k] < 0:
            claim[tasks[k], HOLDER] = ids[k]
    return claim, rank, top_level
