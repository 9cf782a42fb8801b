"""What the other aircraft mean for this one, by how old the news of each is.

A fresh report is extrapolated, with a berth that grows with its age. After that, a neighbour on our level
could be anywhere within its reach, and we wait while that includes us; it does the same. One that stays
silent while most of the fleet is heard has stopped, because an aircraft that hears too few stops, and will go
home in its slot.
"""

import math
from dataclasses import fields
from typing import NamedTuple

import numpy as np

from uav_core.columns import Array, empty
from uav_core.equipment import Airframe
from uav_core.identity import MAX_AIRCRAFT_ID
from uav_core.kernels import kernel
from uav_core.messages import FlightMode, Mission, Neighbours, Pose, Response
from uav_core.messages.mission import on_shared_level
from uav_guidance.airspace import Spacing
from uav_guidance.safety.rollout import HAZARD, HIGH, LOW, MOVES, RADIUS, VX, VY, VZ, X, Y
from uav_guidance.timetable import contingency_s

FRESH_S = 2.5
HEARD_S = 4.0  # an aircraft counts towards the majority for this long
PRESUMED_STOPPED_S = 15.0
DOUBT_SHARE = 0.3  # of cruise speed: how fast the berth grows with a report's age
_WAITING, _DESCEND, _LANDED = map(int, (FlightMode.WAITING, FlightMode.DESCEND, FlightMode.LANDED))


class Outlook(NamedTuple):
    hazards: Array
    heard: int  # other aircraft of the mission
    must_wait: bool


def warm_up() -> None:
    """Compile the kernel, or load it from the cache, before any mission."""
    _outlook(*_columns(empty(Neighbours)), np.zeros(1), 0.0, np.zeros(3), (0.0,) * 5, 0)


def _columns(heard: Neighbours) -> tuple[Array, Array, Array, Array, Array, Array]:
    return heard.aircraft, heard.stamp_ns, heard.position_m, heard.velocity_mps, heard.mode, heard.drift_m


class Traffic:
    def __init__(self, mission: Mission, airframe: Airframe, row: int) -> None:
        self._mission, self._row, self._spacing = mission, row, Spacing.of(airframe, mission.separation_m)
        self.shares_level = bool(on_shared_level(mission)[row])
        self._levels_m = np.full(MAX_AIRCRAFT_ID + 1, np.nan)
        self._levels_m[mission.aircraft] = mission.levels_m
        stopping_s = airframe.cruise_speed_mps / (2 * airframe.acceleration_mps2) + airframe.lag_s
        gone_s = 2 * contingency_s(mission, airframe, row)
        self._rules = (
            self._spacing.across_m,
            self._spacing.above_m,
            airframe.cruise_speed_mps,
            stopping_s,
            gone_s,
        )
        self.neighbours = empty(Neighbours)

    def outlook(self, position_m: Array, now_ns: int) -> Outlook:
        return self._outlook_among(self.neighbours, position_m, now_ns)

    def is_shut_in(self, pose: Pose, now_ns: int) -> bool:
        """Whether a launch would end in the berth of one that is presumed stopped, and so in a return."""
        if pose.airborne or not self.shares_level:
            return False
        heard = self.neighbours
        stopped = now_ns - heard.stamp_ns >= PRESUMED_STOPPED_S * 1e9
        aloft_m = np.append(pose.position_m[:2], self._mission.levels_m[self._row])
        silent = Neighbours(*(getattr(heard, each.name)[stopped] for each in fields(heard)))
        return self._outlook_among(silent, aloft_m, now_ns).must_wait

    def _outlook_among(self, heard: Neighbours, position_m: Array, now_ns: int) -> Outlook:
        level_m = self._mission.levels_m[self._row]
        return Outlook(*_outlook(*_columns(heard), self._levels_m, level_m, position_m, self._rules, now_ns))

    def is_cut_off(self, outlook: Outlook) -> bool:
        """On a level of its own it needs nobody, and is cut off only if it hears none."""
        count = len(self._mission.aircraft)
        return 2 * (outlook.heard + 1) <= count if self.shares_level else count > 1 and not outlook.heard

    def hears_below(self, now_ns: int) -> bool:
        """Whether every aircraft of a lower level is heard, or was last heard to be down."""
        mission, heard = self._mission, self.neighbours
        known = (heard.mode == _LANDED) | (now_ns - heard.stamp_ns < HEARD_S * 1e9)
        below = mission.aircraft[mission.levels_m < mission.levels_m[self._row]]
        return bool(np.isin(below, heard.aircraft[known]).all())

    def clear_below(self, pose: Pose, now_ns: int) -> bool:
        """Whether every lower aircraft is down, or is landing clear of us and so will not move again."""
        mission, heard, row = self._mission, self.neighbours, self._row
        order = mission.aircraft[np.lexsort((mission.aircraft, mission.levels_m))].tolist()
        apart_m = np.hypot(*(heard.position_m[:, :2] - pose.position_m[:2]).T) - heard.drift_m
        landing = (heard.response == Response.LAND) & (apart_m > 2 * self._spacing.across_m)
        settled = ((heard.mode == _LANDED) | landing) & (now_ns - heard.stamp_ns < HEARD_S * 1e9)
        return set(order[: order.index(mission.aircraft[row])]) <= set(heard.aircraft[settled].tolist())


@kernel
def _outlook(
    aircraft: Array,
    stamp_ns: Array,
    position: Array,
    velocity: Array,
    mode: Array,
    drift: Array,
    levels: Array,
    level: float,
    here: Array,
    rules: tuple[float, float, float, float, float],
    now_ns: int,
) -> tuple[Array, int, bool]:
    across, above, speed, stopping_s, gone_s = rules
    hazards, count, heard, must_wait = np.zeros((len(aircraft), HAZARD)), 0, 0, False
    for i in range(len(aircraft)):
        age_s, z, h = max((now_ns - stamp_ns[i]) * 1e-9, 0.0), position[i, 2], hazards[count]
        own_level = levels[min(max(aircraft[i], 0), len(levels) - 1)]
        heard += age_s < HEARD_S and not math.isnan(own_level)
        if mode[i] == _WAITING or mode[i] == _LANDED:
            continue
        h[:] = 0.0
        if age_s < FRESH_S or (age_s < PRESUMED_STOPPED_S and not (gone_s and own_level == level)):
            known_s = min(age_s, HEARD_S)
            h[X], h[Y] = position[i, 0] + velocity[i, 0] * known_s, position[i, 1] + velocity[i, 1] * known_s
            if age_s < HEARD_S:
                h[VX], h[VY] = velocity[i, 0], velocity[i, 1]
            # One that climbs to its level stops there; one that is at it only bobs.
            z = min(z + velocity[i, 2] * known_s, max(own_level, z))
            if abs(z - own_level) > 2.0:
                h[VZ] = min(velocity[i, 2], max(own_level - z, 0.0) / 3.0)
            h[RADIUS], h[MOVES] = across + drift[i] + DOUBT_SHARE * speed * known_s, 1.0
        elif own_level == level and age_s < gone_s and mode[i] != _DESCEND:
            moving_s = age_s + stopping_s if age_s < PRESUMED_STOPPED_S else HEARD_S + 1.0
            h[X], h[Y], h[RADIUS] = position[i, 0], position[i, 1], across + speed * (moving_s + stopping_s)
            z = level
            inside_m = h[RADIUS] - math.hypot(here[0] - h[X], here[1] - h[Y])
            must_wait |= (
                inside_m > (0.0 if age_s < PRESUMED_STOPPED_S else across / 2) and abs(here[2] - z) < above
            )
            if inside_m > across / 2 or age_s < PRESUMED_STOPPED_S:
                continue  # fleeing from where it was could lead straight to where it is
        else:
            continue
        h[LOW], h[HIGH], count = z - above, z + above, count + 1
    return hazards[:count], heard, must_wait
