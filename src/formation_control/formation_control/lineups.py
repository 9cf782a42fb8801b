"""Writes the next lineup when members come, go or are ready to set off."""

import math
import zlib
from dataclasses import replace

import numpy as np

from formation_control.conditions import AIRSPEED_SHARE
from formation_control.graph import PACKET_S
from formation_control.programme import Programme
from formation_control.roster import View
from formation_control.shapes import assign
from uav_core.columns import Array
from uav_core.component import to_ns
from uav_core.messages import Brief, Lineup

NEWS_S = 0.02  # for each member: a large formation has more links that may be down
HEARD_S = 4.0
SET_OFF_NEWS = 3.5  # there is no hurry, so those that miss the word have time to ask for it
PEAK_SPEED, PEAK_ACCELERATION = 15 / 8, 10 / math.sqrt(3)  # of a unit move in unit time
CLOSING_ACCELERATION_SHARE = 0.7
CLOSING_WAIT = 0.3
NEAR_S = 8.0  # of cruise: a newcomer this near to a slot is given one
WORTH_REASSIGNING = 0.7  # of the squared distances still to fly


def lineup_id(key: int, author: int, now_ns: int) -> int:
    return zlib.crc32(np.array([key, author, now_ns]).tobytes()) or 1


class Scribe:
    """The formation as one member has it, at one moment."""

    def __init__(
        self, me: int, programme: Programme, along_m: float, shift_m: complex, view: View, now_ns: int
    ):
        self._me, self._programme, self._view, self._now_ns = me, programme, view, now_ns
        self._along_m, self._shift_m, self._airframe = along_m, shift_m, programme.conditions.airframe

    def first(self, brief: Brief) -> Lineup:
        view, nobody = self._view, np.empty(0, int)
        wanted = brief.members[((view.here | view.coming) & (view.silent_s < HEARD_S))[brief.members]]
        return self._recast(
            Lineup(brief.key, 0, 0, brief.from_share, math.inf, 0, 0.0, 0.0, False, nobody), wanted
        )

    def next(
        self, brief: Brief, lineup: Lineup, lost: Array, in_step: Array, progress_s: float
    ) -> Lineup | None:
        """None if this one will do."""
        view, members, gathering = self._view, lineup.aircraft, math.isinf(lineup.start_s)
        moving = self._now_ns < lineup.begin_ns + to_ns(lineup.move_s)
        wanted = brief.members[((view.here | view.coming & gathering) & ~lost)[brief.members]]
        if not gathering:
            wanted = self._within_reach(lineup, wanted, in_step & (not moving))
        if len(wanted) and not np.array_equal(np.sort(wanted), np.sort(members)):
            return self._recast(lineup, wanted)
        if not gathering or moving:
            return None
        if not (view.placed & in_step)[members].all():
            return None if self._airframe.fixed_wing else self._nearer(lineup)
        if self._now_ns < brief.earliest_ns:
            return None
        lap_s, soonest_s = self._programme.lap_s, progress_s + SET_OFF_NEWS * self._news_s(len(members))
        return replace(self._after(lineup), start_s=math.ceil(soonest_s / lap_s) * lap_s)

    def restored(self, lineup: Lineup, mistake: Lineup) -> Lineup:
        begin_ns = self._now_ns + to_ns(self._news_s(len(lineup.aircraft)))
        return replace(self._after(lineup), begin_ns=begin_ns, move_s=mistake.move_s, wait=0.0)

    def _within_reach(self, lineup: Lineup, aircraft: Array, may_join: Array) -> Array:
        """No slot is kept for one that is far off. It must come much nearer to get one than to keep it."""
        is_member = np.isin(aircraft, lineup.aircraft)
        kept = is_member & self._view.placed[aircraft]
        away_m = np.abs(self._view.position_m[aircraft[~kept], None] - self._slots_m(lineup)).min(axis=1)
        near_m = NEAR_S * self._airframe.cruise_speed_mps + self._programme.stages[0].form.spacing_m
        kept[~kept] = away_m < near_m * np.where(is_member, 3, may_join[aircraft])[~kept]
        return np.asarray(aircraft[kept])

    def _nearer(self, lineup: Lineup) -> Lineup | None:
        """Members that had other work may now come from another side."""
        other = self._recast(lineup, lineup.aircraft)
        ours, theirs = (self._cost_m2(each, self._view.position_m) for each in (lineup, other))
        return other if theirs < WORTH_REASSIGNING * ours - self._programme.conditions.berth_m**2 else None

    def _recast(self, lineup: Lineup, wanted: Array) -> Lineup:
        """Those in their slots start from the slots, so that the moves keep their distance."""
        view, places_m = self._view, self._view.position_m.copy()
        placed = view.placed & np.isin(np.arange(len(places_m)), lineup.aircraft)
        if placed.any():
            rows = placed[lineup.aircraft]
            places_m[lineup.aircraft[rows]] = self._slots_m(lineup)[rows]
        options = [replace(self._after(lineup), mirrored=each, aircraft=wanted) for each in (False, True)]
        options = [replace(o, aircraft=wanted[assign(self._slots_m(o), places_m[wanted])]) for o in options]
        best = min(options, key=lambda option: round(self._cost_m2(option, places_m)))
        moves_m = (self._slots_m(best) - places_m[best.aircraft]) * placed[best.aircraft]
        moves_m /= self._programme.line.heading(self._along_m)
        # Slowing takes some of the acceleration, so it must save a second.
        wait = CLOSING_WAIT * (self._move_s(moves_m, CLOSING_WAIT) < self._move_s(moves_m, 0.0) - 1.0)
        begin_ns = self._now_ns + to_ns(self._news_s(len(wanted)))
        return replace(best, begin_ns=begin_ns, move_s=self._move_s(moves_m, wait), wait=wait)

    def _move_s(self, moves_m: Array, wait: float) -> float:
        """With the least jerk, for moves that are forward + i left."""
        airframe, lengths_m = self._airframe, abs(moves_m)
        if airframe.fixed_wing:
            lengths_m = abs(moves_m.real) + abs(moves_m.imag) / 3
            spare_mps = np.array(AIRSPEED_SHARE * airframe.spare_airspeed_mps + 0.1)
        else:
            flown_mps = (1 - wait) * self._programme.speed_mps * np.exp(1j * np.angle(moves_m))
            spare_mps = np.sqrt(airframe.cruise_speed_mps**2 - flown_mps.imag**2) - flown_mps.real
        most_mps2 = CLOSING_ACCELERATION_SHARE * airframe.acceleration_mps2
        by_speed_s = PEAK_SPEED * float((lengths_m / spare_mps).max())
        return max(by_speed_s, math.sqrt(PEAK_ACCELERATION * abs(moves_m).max() / most_mps2))

    def _after(self, lineup: Lineup) -> Lineup:
        return replace(lineup, id=lineup_id(lineup.key, self._me, self._now_ns), follows=lineup.id)

    def _cost_m2(self, lineup: Lineup, places_m: Array) -> float:
        return float((abs(places_m[lineup.aircraft] - self._slots_m(lineup)) ** 2).sum())

    def _slots_m(self, lineup: Lineup) -> Array:
        programme = self._programme
        offsets = programme.blend(self._along_m, programme.cast(len(lineup.aircraft), lineup.mirrored))
        return programme.line.place(self._along_m, offsets) + self._shift_m

    def _news_s(self, count: int) -> float:
        return self._programme.settings.radio_delay_s + 2 * PACKET_S + NEWS_S * count
