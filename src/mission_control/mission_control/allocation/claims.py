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

    def hear(self, bids: Bids) -> None:
        columns = bids.task, bids.lap, bids.holder, bids.level, bids.cost_s, bids.backwards
        if len({len(column) for column in columns}) > 1:
            raise MessageError(f"aircraft {bids.sender}'s bids have columns of different lengths")
        if bids.sender not in self._newest or bids.boot >= self._newest[bids.sender][0].boot:
            self._newest[bids.sender] = (
                bids,
                np.column_stack([*columns, np.full(len(bids.task), bids.sender)]),
            )

    def bidding(self, mission: Mission) -> list[int]:
        return [
            sender
            for sender, (bids, _) in self._newest.items()
            if bids.mission == mission.id and bids.bidding
        ]

    def holdings(self, board: Board, bidders: Bidders) -> Holdings:
        """An aircraft that has begun a task holds it, whatever is claimed."""
        assert board.mission
        tables = [table for bids, table in self._newest.values() if bids.mission == board.mission.id]
        table, count = np.concatenate([np.empty((0, 7), int), *tables]), len(board.id)
        rows = board.find_rows(table[:, TASK])
        current = np.flatnonzero(rows >= 0)
        current = current[board.lap[rows[current]] == table[current, LAP]]
        claim, rank, top_level = np.zeros((count, 7), int), np.zeros(count, int), np.zeros(count, int)
        np.maximum.at(top_level, rows[current], table[current, LEVEL])
        member = np.full(256, -1)
        member[bidders.id] = bidders.member
        holders = member[table[current, HOLDER] & 255]
        live = current[(holders >= 0) & board.able[holders, rows[current]]]
        claims = table[live]
        own = claims[:, HOLDER] == claims[:, SENDER]
        live = live[np.lexsort((own, -claims[:, HOLDER], -claims[:, COST], claims[:, LEVEL]))]
        claim[rows[live]], rank[rows[live]] = table[live], live  # the last stands
        begun = np.flatnonzero(bidders.bid < 0)[::-1]
        claim[bidders.task[begun], HOLDER] = bidders.id[begun]
        return Holdings(claim, rank, top_level)
