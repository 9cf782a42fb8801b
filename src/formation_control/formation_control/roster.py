"""Which lineup a member flies, and who should be in it.

The member with the lowest id writes each new lineup, so any can. A member takes a lineup that follows on from
its own and includes it. Otherwise it takes the one that most are flying, so the parts of a formation that was
cut in two come together when they hear each other again.
"""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from formation_control.consensus import COPY_LIFE_S
from uav_core.columns import Array, empty
from uav_core.component import to_ns
from uav_core.identity import MAX_AIRCRAFT_ID
from uav_core.messages import Brief, Copies, FlightMode, Lineup, Neighbours, Response

SUSPECT_S = 1.4  # of silence, before a member tells the others
LEAST_SILENCE_S = 2.0
LONE_SILENCE_S = 11.0  # that one listener needs to be sure; several that agree need far less
USUAL_AGE_S = 0.9  # of a beacon, up to which those times hold; on a worse radio they stretch
LONGEST_AGE_S = 5.0
AGE_MEMORY = 0.02  # of each review
REPRIEVE_NS = to_ns(1.0)  # into a move, which has then hardly begun
MOST_LINEUPS = 256
LONGEST_DELAY_NS = to_ns(1.0)


class View(NamedTuple):
    """The fleet as last heard, by id."""

    silent_s: Array
    position_m: Array  # complex, brought up to date
    here: Array  # it says that it is at this task
    coming: Array  # or that it is climbing, or flying a formation that goes first
    flying: Array  # the lineup of its last copy
    copy_age_s: Array
    placed: Array
    missing: Array


def replaces(new: Lineup, old: Lineup) -> bool:
    """It follows on from the old one, or takes it back."""
    return new.follows == old.id or (new.follows == old.follows != 0 and new.begin_ns > old.begin_ns)


class Roster:
    def __init__(self, me: int) -> None:
        self._me, self.neighbours, self.copies = me, empty(Neighbours), empty(Copies)
        self._known: dict[int, Lineup] = {}
        self._mean_age_s = USUAL_AGE_S
        self._stamps_ns, self._made_ns = np.zeros((2, MAX_AIRCRAFT_ID + 1), int)  # of each last copy
        self.leave()

    def leave(self) -> None:
        self.lineup: Lineup | None = None
        self._outgrown: dict[int, float] = {}  # by lineup, when
        self._in_step_s = np.full(MAX_AIRCRAFT_ID + 1, -math.inf)  # when each last flew our lineup

    def hear(self, lineup: Lineup) -> None:
        self._known[lineup.id] = lineup
        if len(self._known) > MOST_LINEUPS:
            del self._known[next(iter(self._known))]

    def hear_copies(self, copies: Copies, now_ns: int) -> None:
        """They are never relayed, so one that seems old as it comes is from a slower clock."""
        self.copies, ids = copies, copies.aircraft % len(self._made_ns)
        is_news = copies.stamp_ns != self._stamps_ns[ids]
        self._stamps_ns[ids] = copies.stamp_ns
        self._made_ns[ids[is_news]] = np.maximum(copies.stamp_ns[is_news], now_ns - LONGEST_DELAY_NS)

    def take(self, lineup: Lineup, now_s: float) -> None:
        before, self.lineup = self.lineup, lineup
        if before and replaces(lineup, before):
            self._outgrown[before.id] = now_s
        if self._outgrown.pop(lineup.id, None) is not None:  # the others never took what followed it
            self._known = {name: each for name, each in self._known.items() if not replaces(each, lineup)}
        self._in_step_s[np.setdiff1d(lineup.aircraft, before.aircraft if before else ()).astype(int)] = now_s

    def successor(self, key: int) -> Lineup | None:
        ours = self.lineup
        heirs = (each for each in self._known.values() if ours and each.key == key and replaces(each, ours))
        return next((each for each in heirs if self._me in each.aircraft), None)

    def mistaken(self, view: View, now_ns: int) -> Lineup | None:
        """The lineup before ours, if those that we have only just dropped from it are still flying it."""
        assert self.lineup
        before = self._known.get(self.lineup.follows)
        if before is None or now_ns > self.lineup.begin_ns + REPRIEVE_NS:
            return None
        dropped = np.setdiff1d(before.aircraft, self.lineup.aircraft)
        heard = view.here & (view.silent_s < SUSPECT_S) & (view.flying == before.id)
        return before if len(dropped) and heard[dropped].all() else None

    def favourite(self, key: int, view: View, now_ns: int) -> Lineup | None:
        """The lineup that more are flying than fly ours, if there is one."""
        votes = Counter(view.flying[view.copy_age_s < COPY_LIFE_S].tolist())
        ours = self.lineup.id if self.lineup else 0
        # Those that have yet to hear of ours are still on its side. Any that missed a step never will.
        lately = [each for each, at_s in self._outgrown.items() if now_ns * 1e-9 - at_s < LONE_SILENCE_S]
        votes[ours] += bool(ours) + sum(votes.pop(each, 0) for each in lately)
        rivals = [
            (count, each)
            for each, count in votes.items()
            if each in self._known and self._known[each].key == key
        ]
        best = max([(votes[ours], ours), *rivals])[1]
        if best == ours:
            return None
        # It has just dropped us, and may be taken back now that we can be heard.
        lineup = self._known[best]
        return (
            None if ours and lineup.follows == ours and now_ns < lineup.begin_ns + 2 * REPRIEVE_NS else lineup
        )

    def view(self, brief: Brief, position_m: complex, placed: bool, now_ns: int) -> View:
        heard, copies, me, size = self.neighbours, self.copies, self._me, MAX_AIRCRAFT_ID + 1
        ages_s, (here, coming, is_placed) = np.full((2, size), math.inf), np.zeros((3, size), np.bool_)
        places_m, (flying, missing) = np.zeros(size, complex), np.zeros((2, size), int)
        ids = heard.aircraft % size
        ages_s[0, ids] = age_s = (now_ns - heard.stamp_ns) * 1e-9
        places_m[ids] = (heard.position_m + heard.velocity_mps * age_s.clip(0, 2)[:, None])[:, :2] @ (1, 1j)
        working = (heard.mode == FlightMode.WORK) & (heard.response <= Response.HOLD)
        here[ids] = working & (heard.task == brief.task)
        earlier = (heard.task[:, None] == brief.earlier).any(axis=1)
        coming[ids] = (heard.mode == FlightMode.CLIMB) | working & earlier
        ids = copies.aircraft % size
        ages_s[1, ids], flying[ids] = (now_ns - self._made_ns[ids]) * 1e-9, copies.lineup
        is_placed[ids], missing[ids] = copies.placed, copies.missing
        ages_s[0, me], places_m[me], here[me], is_placed[me] = 0.0, position_m, True, placed
        return View(ages_s[0], places_m, here, coming, flying, ages_s[1], is_placed, missing)

    def missing(self, view: View) -> int:
        assert self.lineup
        quietest = self.lineup.aircraft[view.silent_s[self.lineup.aircraft].argmax()]
        return int(quietest) if view.silent_s[quietest] > SUSPECT_S else 0

    def lost(self, view: View, now_s: float) -> Array:
        """By id. One link often fails for seconds, but several to one aircraft seldom do at once."""
        assert self.lineup
        members, gathering = self.lineup.aircraft, math.isinf(self.lineup.start_s)
        voters = members[view.copy_age_s[members] < SUSPECT_S]
        votes = np.bincount(view.missing[voters], minlength=len(view.here))[: len(view.here)]
        if votes[0]:  # a member that misses nobody can still hear it
            votes[:] = 0
        patience_s = (LONE_SILENCE_S / (1 + votes * (2 * votes >= len(voters))) ** 1.2).clip(LEAST_SILENCE_S)
        stretch = self._stretch(view.silent_s[members[members != self._me]])
        self._in_step_s[self.in_step(view) & (view.copy_age_s < COPY_LIFE_S) | gathering] = now_s
        self._in_step_s[self._me] = now_s
        # One that cannot hear us is heard, and yet flies some other lineup. One beyond our range is not.
        astray = (now_s - self._in_step_s > stretch * LONE_SILENCE_S) & (view.copy_age_s < COPY_LIFE_S)
        return np.asarray((view.silent_s > stretch * patience_s) | astray)

    def writer(self, view: View, lost: Array) -> int:
        """Who writes the next lineup. If no member is left, one that was on its way to join does."""
        assert self.lineup
        alive, members = view.here & ~lost, self.lineup.aircraft
        return int(min(members[alive[members]], default=alive.argmax()))

    def in_step(self, view: View) -> Array:
        """By id: whether its last copy was of our lineup."""
        assert self.lineup
        return np.asarray((view.flying == self.lineup.id) | (np.arange(len(view.here)) == self._me))

    def _stretch(self, ages_s: Array) -> float:
        """By the ages of the beacons that are still coming, so that a real silence is not excused."""
        if len(ages_s := ages_s[ages_s < LONGEST_AGE_S]):
            self._mean_age_s += AGE_MEMORY * (float(ages_s.mean()) - self._mean_age_s)
        return max(self._mean_age_s / USUAL_AGE_S, 1.0) ** 3
