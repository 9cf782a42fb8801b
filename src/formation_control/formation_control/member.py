"""One aircraft's part in a lineup: its copy of the coordination variable, and the slot that this gives."""

from typing import NamedTuple

import numpy as np

from formation_control import consensus, graph
from formation_control.bank import response_s
from formation_control.conditions import AIRSPEED_SHARE, STEP_S
from formation_control.consensus import OUT_OF_STEP_S, Copy
from formation_control.programme import Programme
from formation_control.roster import replaces
from uav_core.columns import Array
from uav_core.identity import MAX_AIRCRAFT_ID
from uav_core.messages import Copies, Lineup
from uav_guidance.controllers import Motion

PEEK_S = 0.3  # of progress, each way, for a slot's velocity and acceleration
LAG_AHEAD_S = 1.0  # a straggler asks for the lag that it will have by then
MEETING_SHARE = 0.85  # of its cruise, that it makes good on the way there
NEWCOMER_WAIT = 0.35  # of the most, for one that has yet to reach its slot


class Tolerances(NamedTuple):
    placed_m: float
    slack_m: float  # of lag, which gusts explain
    full_stop_m: float  # the further lag that would stop the formation...
    most_wait: float  # ...were it not for this
    astray_m: float


class Slot(NamedTuple):
    planned_m: complex  # without the copy's shift
    per_progress_mps: complex
    velocity_mps: complex
    acceleration_mps2: complex


class Move(NamedTuple):
    """From an old slot to a new one, with the least jerk."""

    offset: complex  # of the old from the new
    begin_s: float
    lasts_s: float

    def left(self, time_s: float) -> tuple[complex, complex, complex]:
        """What remains of the offset, and its first two derivatives."""
        done = min(max((time_s - self.begin_s) / self.lasts_s, 0.0), 1.0)
        return (
            self.offset * (1 - done**3 * (10 - 15 * done + 6 * done**2)),
            self.offset * -30 * (done * (1 - done)) ** 2 / self.lasts_s,
            self.offset * -60 * done * (1 - done) * (1 - 2 * done) / self.lasts_s**2,
        )


class Member:
    def __init__(self, me: int, programme: Programme, lineup: Lineup, copy: Copy, now_s: float) -> None:
        self._me, self.programme, self.copy, self._time_s = me, programme, copy, now_s
        self._airframe = airframe = programme.conditions.airframe
        self._tolerances = Tolerances(1.0, 1.2, 6.0, 0.85, 60.0)
        if airframe.fixed_wing:
            self._tolerances = Tolerances(6.0, 8.0, 80.0, AIRSPEED_SHARE * airframe.airspeed_range, 250.0)
        ahead_s = response_s(airframe) + STEP_S / 2
        self._peeks_s = np.add.outer((0.0, ahead_s), (-PEEK_S, 0.0, PEEK_S)).ravel()
        self.placed, self.pace, self.along_m, self.role = False, 1.0, programme.line.start_m, -1
        self._offsets = np.zeros(len(programme.stages), complex)
        self._moves: list[Move] = []  # they add up, so one that is overtaken makes no jump
        self.lineup = lineup
        self.join(lineup, now_s)

    @property
    def underway(self) -> bool:
        return self.copy.progress_s >= self.lineup.start_s

    @property
    def left_s(self) -> float:
        return self.programme.duration_s - max(self.copy.progress_s - self.lineup.start_s, 0.0)

    def is_kin(self, lineup: Lineup, heard: consensus.Heard) -> bool:
        """Whether its copy holds for that lineup too, given the copies of those who fly it."""
        in_step = heard.neighbours and abs(heard.progress_s - self.copy.progress_s) < OUT_OF_STEP_S
        return lineup.from_share == self.lineup.from_share and bool(in_step or replaces(lineup, self.lineup))

    def join(self, lineup: Lineup, now_s: float) -> None:
        same = self.role >= 0 and lineup.begin_ns == self.lineup.begin_ns and lineup.follows == self.lineup.id
        self.lineup, members, programme = lineup, lineup.aircraft.tolist(), self.programme
        if same:
            return
        cast = programme.cast(len(members), lineup.mirrored)
        self.role = members.index(self._me) if self._me in members else -1
        behind = cast.real.min(axis=1) - programme.stages[0].form.spacing_m + 0j
        old, self._offsets = self._offsets, cast[:, self.role] if self.role >= 0 else behind
        self.placed &= self.role >= 0
        left = complex(programme.blend(self.along_m, old - self._offsets))
        late_s = max(now_s - lineup.begin_ns * 1e-9, 0.0)
        lasts_s = max(lineup.move_s - late_s, 0.9 * lineup.move_s, 0.1)
        self._moves = (
            [*self._moves, Move(left, lineup.begin_ns * 1e-9 + late_s, lasts_s)] if self.placed else []
        )
        self._neighbours, self._fallback = np.full((2, MAX_AIRCRAFT_ID + 1), -1)
        self._neighbours[members] = self._fallback[members] = 1
        if self.role >= 0:
            links = graph.linked(programme.settings, members)
            if programme.settings.links and graph.parts_of(links).any():  # a lost member had joined them
                links[:] = True
            self._neighbours[members] = graph.listening(programme.settings, links)[self.role]
            self._fallback[members] = links[self.role]

    def advance(self, motion: Motion, copies: Copies, now_ns: int) -> Slot:
        copy, settings, now_s = self.copy, self.programme.settings, now_ns * 1e-9
        step_s, self._time_s = max(now_s - self._time_s, 0.0), now_s
        copy.progress_s += (self.pace + copy.slip) * step_s
        step_s, leads = min(step_s, 2 * STEP_S), self.leads
        heard = consensus.hear(copies, self.lineup.id, copy.progress_s, self._neighbours, now_ns)
        if not heard.neighbours and not leads:  # a follower that has lost its leader
            heard = consensus.hear(copies, self.lineup.id, copy.progress_s, self._fallback, now_ns)
        if heard.neighbours and not self.placed and abs(heard.progress_s - copy.progress_s) > OUT_OF_STEP_S:
            copy.progress_s, copy.shift_m = heard.progress_s, heard.shift_m
        copy.agree(heard, settings.consensus_per_s, step_s)
        copy.wind_mps += consensus.WIND_PER_S * step_s * (motion.wind_mps - copy.wind_mps)
        closing = 0 <= (now_s - self.lineup.begin_ns * 1e-9) < 0.6 * self.lineup.move_s
        wait = max(heard.wait, self.lineup.wait * closing)
        slowing_per_s = copy.ease(wait, self._airframe, self.programme.speed_mps, step_s)
        slot = self._slot(slowing_per_s, now_s)
        self._feed_back(slot, motion, step_s)
        return slot

    @property
    def leads(self) -> bool:
        """Whether it flies the plan, for the others to follow."""
        return self.role == 0 and self.programme.settings.scheme == "leader_following"

    def station_m(self, slot: Slot) -> complex:
        return slot.planned_m + (0j if self.leads else self.copy.shift_m)

    def meeting_m(self, slot: Slot, here_m: complex) -> complex:
        """A fixed-wing is hardly faster than its slot, so it must cut across to where that will be."""
        if self.placed or not self._airframe.fixed_wing:
            return self.station_m(slot)
        programme, speed_mps = self.programme, self._airframe.cruise_speed_mps
        times_s = np.linspace(0.0, 4 * abs(slot.planned_m - here_m) / speed_mps, 40)
        along_m = programme.along_m(self.copy.progress_s + times_s, self.lineup.start_s)
        places_m = programme.line.place(along_m, programme.blend(along_m, self._offsets))
        return complex(
            places_m[np.maximum(abs(places_m - here_m) - MEETING_SHARE * speed_mps * times_s, 0).argmin()]
        )

    def _slot(self, slowing_per_s: float, now_s: float) -> Slot:
        programme, copy = self.programme, self.copy
        self._moves = moves = [each for each in self._moves if now_s < each.begin_s + each.lasts_s]
        along_m = programme.along_m(copy.progress_s + self._peeks_s, self.lineup.start_s)
        offsets = programme.blend(along_m, self._offsets) + sum(each.left(now_s)[0] for each in moves)
        before, now, after, *ahead = programme.line.place(along_m, offsets).tolist()
        self.along_m = float(along_m[1])
        paces = self._paces(along_m)
        self.pace, pace_ahead = (1 - copy.eased_wait) * paces[1], (1 - copy.eased_wait) * paces[4]
        speeding_per_s = (1 - copy.eased_wait) * (paces[5] - paces[3]) / (2 * PEEK_S) * pace_ahead
        tangent_mps = (after - before) / (2 * PEEK_S)
        velocity_mps = tangent_mps * (self.pace + copy.slip)
        acceleration_mps2 = (ahead[0] - 2 * ahead[1] + ahead[2]) / PEEK_S**2 * pace_ahead**2
        acceleration_mps2 += (
            (ahead[2] - ahead[0]) / (2 * PEEK_S) * (speeding_per_s + slowing_per_s * paces[4])
        )
        for move in moves:
            heading = complex(programme.line.heading(self.along_m + offsets[1].real))
            velocity_mps += heading * move.left(now_s)[1]
            acceleration_mps2 += heading * move.left(now_s + self._peeks_s[4])[2]
        return Slot(now, tangent_mps, velocity_mps, acceleration_mps2)

    def _paces(self, along_m: Array) -> list[float]:
        """Fixed-wings keep their centre's airspeed at the cruise, so the wind sets their pace."""
        if not self._airframe.fixed_wing:
            return [1.0] * len(along_m)
        wind = self.copy.wind_mps / self.programme.speed_mps / self.programme.line.heading(along_m)
        return list((wind.real + np.sqrt(np.maximum(1 - wind.imag**2, 0.01))).clip(0.1).tolist())

    def _feed_back(self, slot: Slot, motion: Motion, step_s: float) -> None:
        copy, settings, limits = self.copy, self.programme.settings, self._tolerances
        error_m = self.station_m(slot) - motion.position_m
        slipping_mps = slot.velocity_mps - motion.velocity_mps
        within_m = limits.astray_m if self.placed else limits.placed_m
        self.placed = self.role >= 0 and abs(error_m) + (not self.placed) * abs(slipping_mps) < within_m
        if self.leads:
            copy.shift_m = (motion.position_m - slot.planned_m) * self.placed
        elif settings.scheme != "leader_following":
            cohesion = settings.cohesion * (settings.scheme == "behavioural" and self.placed)
            copy.draw(cohesion * (motion.position_m - slot.planned_m), step_s)
        if settings.waits and self.role >= 0 and abs(slot.per_progress_mps) > 0.1:
            forward = slot.per_progress_mps / abs(slot.per_progress_mps)
            lag_m = ((error_m + LAG_AHEAD_S * slipping_mps) / forward).real
            most = limits.most_wait * (1.0 if self.placed else NEWCOMER_WAIT)
            copy.wait = max(copy.wait, min((lag_m - limits.slack_m) / limits.full_stop_m, most))
