"""The consensus bundle auction.

Each aircraft publishes its bundle, and all settle conflicts by the same rule. For tasks that nobody holds, it
plays the auction out for the whole fleet and claims those that it would win, so one round mostly does.
Aircraft also take turns to improve their own and their neighbours' bundles together, and offer the result at
a higher level.
"""

import pickle
from functools import lru_cache

import numpy as np

from mission_control.allocation import schedule
from mission_control.allocation.bidders import Bidders
from mission_control.allocation.claims import (
    BACKWARDS,
    COST,
    HOLDER,
    LAP,
    LEVEL,
    SENDER,
    TASK,
    Claims,
    Holdings,
    among,
)
from mission_control.allocation.costs import Costs
from mission_control.board import Board
from uav_core.columns import Array
from uav_core.component import to_ns
from uav_core.identity import Identity
from uav_core.messages import Bids

OPENING_NS = to_ns(10.0)  # for everyone's first bundle to be heard
NEWS_NS = to_ns(2.0)  # a task that has just been dropped may have been finished
SETTLE_NS = to_ns(8.0)  # after aircraft have come back into hearing, before anything is improved
TURN_NS = to_ns(3.0)
OFFER_LIFE_NS = to_ns(8.0)
REVIEW_NS = to_ns(10.0)  # of our own bundle, when nothing has changed
STAND_OFF_S = 5.0  # a task that its winner has not claimed by then looks ever more like ours...
HANDICAP_PER_S, MOST_HANDICAP_S = 10.0, 120.0
WORTHWHILE = 0.015, 2.0  # of the cost, and seconds: a smaller gain is not worth a change of plan
GROUP_AIRCRAFT, GROUP_TASKS = 20, 250


def first_round(problem: schedule.Problem) -> schedule.Routes:
    """Routes for a fleet that holds nothing yet."""
    routes = schedule.lay_out(problem, [[] for _ in problem.free_s])
    schedule.improve(problem, routes, 400, 2.0)
    return routes


@lru_cache(1)
def _opening(pickled: bytes) -> schedule.Routes:
    """In a simulated fleet every aircraft asks this same question, so the last answer is kept."""
    return first_round(pickle.loads(pickled))


class Auction:
    def __init__(self, identity: Identity, board: Board, claims: Claims) -> None:
        self._me, self._board, self._claims = identity, board, claims
        self.bundle = np.empty((0, 7), int)  # claims, in the order of flying
        self.unheld = np.empty(0, int)  # the board's rows
        self._offers, self._offered_ns = np.empty((0, 7), int), 0
        self._published: Bids | None = None
        self._told: list[list[int]] = []  # its claims
        self._quiet_until_ns = self._review_ns = self._last_turn = 0
        self._bidder_count = self._settled_ns = 0
        self._unheld_ids, self._unheld_ns, self._next_round_ns = b"", 0, 0

    def open(self, costs: Costs, bidders: Bidders, me: int, now_ns: int) -> None:
        """The first round of a mission. With the same inputs every aircraft finds the same bundles."""
        assert self._board.mission
        start_ns = self._board.mission.start_ns
        rows = self._board.open(start_ns, np.empty(0, int))
        problem = costs.problem(self._board, rows, bidders, start_ns, afresh=True)
        routes = _opening(pickle.dumps(problem))
        self.bundle = self._claims_for(routes, me, rows, bidders.id[me], np.zeros(len(self._board.id), int))
        self._quiet_until_ns = self._review_ns = now_ns + OPENING_NS
        self.bids(True)
        self._published = None

    def bid(self, costs: Costs, rows: Array, bidders: Bidders, me: int, polish: bool, now_ns: int) -> None:
        """Bring the bundle up to date, for the open `rows`. Without `polish`, any holder will do."""
        board, held = self._board, self._claims.holdings(self._board, bidders)
        begun, holder = int(bidders.begun[me]), held.claim[:, HOLDER]
        free = rows[~among(rows, bidders.begun)]
        self.unheld, first = free[holder[free] == 0], self._begun_claim(held, begun)
        self._retire_offers(held, now_ns)
        if len(bidders.id) > self._bidder_count:
            self._settled_ns = now_ns + SETTLE_NS
        self._bidder_count = len(bidders.id)
        if self._is_round_due(now_ns):
            group = np.arange(len(bidders.id))
            waited_s = (now_ns - self._unheld_ns) * 1e-9 - STAND_OFF_S
            handicap_s = min(max(HANDICAP_PER_S * waited_s, 0.0), MOST_HANDICAP_S) * (group != me)
            rivals = bidders._replace(free_s=bidders.free_s + handicap_s)
            rest = self._replan(costs, held, free, rivals, group, me, now_ns, 0)
        elif polish and self._is_our_turn(bidders, me, now_ns):
            group = self._group(held, free, bidders)
            rest = self._replan(costs, held, free, bidders, np.union1d(group, me), me, now_ns, 30)
        else:
            rest = held.claim[self._in_order(held, free, self._me.id)]
            adopted = (rest[:, SENDER] != self._me.id).any()
            if len(rest) and (adopted or (polish and now_ns >= self._review_ns)):
                self._review_ns = now_ns + REVIEW_NS
                rest = self._replan(costs, held, free, bidders, np.array([me]), me, now_ns, 30)
        self.bundle = np.concatenate([first, rest])
        self.unheld = self.unheld[~among(board.id[self.unheld], self.bundle[:, TASK])]

    def bids(self, bidding: bool) -> Bids | None:
        """What to publish, unless the others can already tell."""
        mission = self._board.mission
        assert mission
        if not bidding:
            self.bundle = self._offers = self.bundle[:0]
        table, last, board = np.concatenate([self.bundle, self._offers]), self._published, self._board
        if last and (last.mission, last.bidding) == (mission.id, bidding):
            current = [
                each
                for each in self._told
                if (row := board.rows.get(each[TASK])) is not None and board.lap[row] == each[LAP]
            ]
            if current == table[:, :SENDER].tolist():
                return None
        self._published = Bids(self._me.id, self._me.boot, mission.id, bidding, *table[:, :SENDER].T.copy())
        self._told = table[:, :SENDER].tolist()
        self._claims.hear(self._published)
        return self._published

    def _begun_claim(self, held: Holdings, row: int) -> Array:
        """Ours on the task that we have begun, raised above any that has taken it from us meanwhile."""
        if row < 0 or held.claim[row, HOLDER] != self._me.id:
            return self.bundle[:0]
        claim = held.claim[[row]]
        if claim[0, SENDER] != self._me.id:
            ours = self.bundle[self.bundle[:, TASK] == self._board.id[row]]
            claim[0, BACKWARDS], claim[0, LEVEL] = ours[:, BACKWARDS].sum(), held.top_level[row] + 1
        claim[0, TASK], claim[0, LAP] = self._board.id[row], self._board.lap[row]
        return claim

    def _retire_offers(self, held: Holdings, now_ns: int) -> None:
        if len(self._offers) and (
            now_ns > self._offered_ns + OFFER_LIFE_NS
            or self._me.id not in held.claim[self._board.find_rows(self._offers[:, TASK]), SENDER]
        ):
            self._offers = self._offers[:0]

    def _is_round_due(self, now_ns: int) -> bool:
        if now_ns < self._quiet_until_ns:
            return False
        if (ids := self._board.id[self.unheld].tobytes()) != self._unheld_ids:
            self._next_round_ns = max(self._next_round_ns, now_ns) if self._unheld_ids else now_ns + NEWS_NS
            self._next_round_ns = min(self._next_round_ns, now_ns + NEWS_NS)
            self._unheld_ids, self._unheld_ns = ids, now_ns
        if not ids or now_ns < self._next_round_ns:
            return False
        # Tasks that fit nobody are tried ever less often.
        self._next_round_ns = now_ns + min((now_ns - self._unheld_ns) // 4, REVIEW_NS)
        return True

    def _is_our_turn(self, bidders: Bidders, me: int, now_ns: int) -> bool:
        turn = now_ns // TURN_NS
        if (
            turn == self._last_turn
            or turn % len(bidders.id) != me
            or now_ns < max(self._quiet_until_ns, self._settled_ns)
        ):
            return False
        self._last_turn = turn
        return not len(self._offers)

    def _group(self, held: Holdings, free: Array, bidders: Bidders) -> Array:
        """The aircraft with most to do and those that work nearest to it, within bounds on the work."""
        holder, places_m = held.claim[free, HOLDER], self._board.ends_m[free, 0]
        counts = np.bincount(holder, minlength=256)[bidders.id]
        sums_m = np.column_stack([np.bincount(holder, axis, 256)[bidders.id] for axis in places_m.T])
        centres_m = (sums_m + bidders.place_m) / (counts[:, None] + 1)
        order = np.linalg.norm(centres_m - centres_m[counts.argmax()], axis=1).argsort()[:GROUP_AIRCRAFT]
        return order[: max(np.searchsorted(counts[order].cumsum(), GROUP_TASKS), 2)]

    @staticmethod
    def _in_order(held: Holdings, rows: Array, holder: int) -> Array:
        rows = rows[held.claim[rows, HOLDER] == holder]
        return rows[np.lexsort((held.rank[rows], held.claim[rows, SENDER] != holder))]

    def _replan(
        self,
        costs: Costs,
        held: Holdings,
        free: Array,
        bidders: Bidders,
        group: Array,
        me: int,
        now_ns: int,
        rounds: int,
    ) -> Array:
        """Our claims after a search of a `group`'s bundles; with no `rounds`, an auction of unheld tasks."""
        board, members, me = self._board, bidders.take(group), int(np.searchsorted(group, me))
        rows = free[among(held.claim[free, HOLDER], members.id if rounds else np.append(members.id, 0))]
        begun = members.begun >= 0
        ends = 1 - held.claim[members.begun[begun], BACKWARDS]
        members.place_m[begun] = board.ends_m[members.begun[begun], ends]
        members.course_rad[begun] = board.headings_rad[members.begun[begun], ends] + np.pi * (1 - ends)
        problem, claim = costs.problem(board, rows, members, now_ns), held.claim
        bundles = [self._in_order(held, rows, holder) for holder in members.id]
        routes = schedule.lay_out(
            problem, [(2 * rows.searchsorted(b) + claim[b, BACKWARDS]).tolist() for b in bundles]
        )
        schedule.improve(problem, routes, 0, 0.0)
        if rounds:
            before, tried = schedule.cost(problem, routes), schedule.Routes(*(part.copy() for part in routes))
            schedule.improve(problem, tried, rounds, 0.3)
            gain = before - schedule.cost(problem, tried)
            if gain > max(WORTHWHILE[0] * (before % schedule.LEFT_OUT_S), WORTHWHILE[1]):
                routes = tried
        tables = []
        for aircraft in range(len(group)) if rounds else [me]:
            table = self._claims_for(routes, aircraft, rows, members.id[aircraft], held.top_level)
            standing = claim[board.find_rows(table[:, TASK])]
            same = standing[:, HOLDER] == members.id[aircraft]
            table[same, LEVEL:BACKWARDS] = standing[same, LEVEL:BACKWARDS]
            if aircraft == me:
                ours = table
            else:
                tables.append(table[~same])
        if offers := [table for table in tables if len(table)]:
            self._offers, self._offered_ns = np.concatenate(offers), now_ns
        return ours

    def _claims_for(
        self, routes: schedule.Routes, aircraft: int, rows: Array, holder: int, levels: Array
    ) -> Array:
        nodes = np.array(routes.nodes(aircraft), int)
        rows, table = rows[nodes >> 1], np.full((len(nodes), 7), self._me.id)
        table[:, TASK], table[:, LAP], table[:, HOLDER] = self._board.id[rows], self._board.lap[rows], holder
        table[:, LEVEL], table[:, BACKWARDS] = levels[rows] + 1, nodes & 1
        table[:, COST] = routes.finish_s[aircraft, 1 : len(nodes) + 1]
        return table
