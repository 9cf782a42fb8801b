"""One aircraft's side of allocation, by either rule: from what it hears to the task to fly next."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mission_control.allocation import nearest
from mission_control.allocation.auction import Auction
from mission_control.allocation.bidders import Bidders, Fleet
from mission_control.allocation.claims import BACKWARDS, TASK, Claims, among
from mission_control.allocation.costs import Costs
from mission_control.board import Board
from uav_core.columns import Array, row_fields
from uav_core.component import to_ns
from uav_core.equipment import Airframe
from uav_core.identity import Identity
from uav_core.messages import Bids, Mission, Neighbours, Unfound

NEW_NS = to_ns(60.0)  # a mission heard later than this after its start is being rejoined
CATCH_UP_NS = to_ns(4.0)  # for a rejoining aircraft to hear what has been done
WORTH_WAITING_S = 120.0  # in the air, for a window to open; otherwise it lands until then
Rule = Callable[[Board, Array, Bidders, int], tuple[int, bool] | None]
_COLUMNS = tuple(row_fields(Neighbours))


class Dispatcher:
    def __init__(
        self, identity: Identity, airframe: Airframe, board: Board, rule: Rule | None = None
    ) -> None:
        """The `rule` stands in for the nearest-task one, in a mission with no auction."""
        self._choose = rule or nearest.choose
        self._me, self._airframe, self._board = identity, airframe, board
        self.claims = Claims()
        self.search_map: Unfound | None = None
        self.roamed: set[int] = set()  # tasks that are not being flown in any order
        self.choice: tuple[int, bool] | None = None  # a task's id, and whether to fly it backwards
        self.work_remains = True  # some that we could fly, whoever holds it
        self.unheld = np.empty(0, int)  # the board's rows that we could fly and nobody has taken
        self.bidders: Bidders | None = None
        self._mission_id: int | None = None

    @property
    def bundle(self) -> list[int]:
        """The ids of the tasks that we hold, in the order of flying."""
        return list(self._auction.bundle[:, TASK].tolist()) if self._mission_id is not None else []

    def start(self, mission: Mission, fresh: bool, now_ns: int) -> None:
        """`fresh` if this aircraft has seen the mission begin."""
        self.fleet, self._costs = Fleet(mission, self._airframe), Costs(mission, self._airframe)
        if mission.id != self._mission_id:
            self._mission_id, self._auction = mission.id, Auction(self._me, self._board, self.claims)
            self.ready_ns = now_ns if fresh else now_ns + CATCH_UP_NS
            if fresh and mission.auction:
                me = mission.aircraft.tolist().index(self._me.id)
                self._auction.open(self._costs, self.fleet.at_launch(), me, now_ns)

    def decide(
        self, own: Neighbours, others: Neighbours | None, wind_mps: complex, available: bool, now_ns: int
    ) -> Bids | None:
        """Make our `choice`, given our `own` beacon and the others'. Returns any bids to publish."""
        board, mission = self._board, self._board.mission
        assert mission
        if others is not None:
            own = replace(own, **{n: np.concatenate([getattr(own, n), getattr(others, n)]) for n in _COLUMNS})
        bidders, self.choice = self.fleet.now(own, board, now_ns), None
        if mission.auction:
            bidding = among(bidders.id, np.array([self._me.id, *self.claims.bidding(mission)]))
            bidders = bidders if bidding.all() else bidders.take(bidding)
        self.bidders = bidders
        available = available and now_ns >= self.ready_ns and self._me.id in bidders.id
        if available:
            me, begun = int(np.searchsorted(bidders.id, self._me.id)), bidders.begun
            rows = board.open(now_ns, begun[begun >= 0])
            ours = board.able[bidders.member[me]]
            opens_in_s = board.opens_s - board.elapsed_s(now_ns)
            soon = ~board.done & (opens_in_s > 0) & (opens_in_s < WORTH_WAITING_S)
            self.work_remains = bool(ours[rows].any() or ours[soon].any())
            if mission.auction:
                self._costs.wind_mps, self._costs.search_map = wind_mps, self.search_map
                polish = not self.roamed.issuperset(board.id[rows].tolist())
                self._auction.bid(self._costs, rows, bidders, me, polish, now_ns)
                self.unheld, bundle = self._auction.unheld[ours[self._auction.unheld]], self._auction.bundle
                self.choice = (int(bundle[0, TASK]), bool(bundle[0, BACKWARDS])) if len(bundle) else None
            else:
                self.choice = self._choose(board, rows, bidders, me)
        return self._auction.bids(available) if mission.auction else None
