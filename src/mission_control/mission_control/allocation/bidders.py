"""The aircraft that can take work, as their beacons describe them."""

from typing import NamedTuple

import numpy as np

from mission_control.board import Board
from uav_core.columns import Array
from uav_core.component import to_ns
from uav_core.equipment import Airframe
from uav_core.messages import Alarm, FlightMode, Mission, Neighbours, Response
from uav_guidance.timetable import contingency_s

CLAIM_LIFE_NS = to_ns(10.0)  # a silent aircraft's work then returns to the pool
BATTERY_RESERVE = 0.15  # left on landing


class Bidders(NamedTuple):
    id: Array
    member: Array  # the row in the mission's list
    place_m: Array  # (n, 2)
    course_rad: Array
    free_s: Array  # from now, until it has climbed or finished what it has begun
    battery_s: Array  # from now, by when it must have flown home
    task: Array  # the board's row of the task that it is flying, or -1
    bid: Array

    @property
    def begun(self) -> Array:
        return np.where(self.bid < 0, self.task, -1)

    def take(self, rows: Array) -> "Bidders":
        return Bidders(*(column[rows] for column in self))


class Fleet:
    def __init__(self, mission: Mission, airframe: Airframe) -> None:
        self._mission, self._airframe = mission, airframe
        self._members = np.full(256, -1)
        self._members[mission.aircraft] = np.arange(len(mission.aircraft))
        lanes = list(zip(mission.return_levels_m.tolist(), mission.levels_m.tolist(), strict=True))
        by_lane = {lane: contingency_s(mission, airframe, lanes.index(lane)) for lane in set(lanes)}
        self._climb_s = (mission.levels_m - mission.homes_m[:, 2]) / airframe.climb_mps
        # What a battery must keep in hand beyond the flight home.
        self.kept_s = np.array([by_lane[lane] for lane in lanes]) + BATTERY_RESERVE * airframe.endurance_s

    def at_launch(self) -> Bidders:
        """From the mission alone, so that it is the same on every aircraft."""
        mission, count = self._mission, len(self._mission.aircraft)
        battery_s = self._airframe.endurance_s - self.kept_s - self._climb_s
        places = mission.homes_m[:, :2], np.full(count, np.nan)
        return Bidders(
            mission.aircraft,
            np.arange(count),
            *places,
            self._climb_s,
            battery_s,
            np.full(count, -1),
            np.zeros(count),
        )

    def now(self, beacons: Neighbours, board: Board, now_ns: int) -> Bidders:
        """Those heard lately, in order of id."""
        mission, airframe, member = self._mission, self._airframe, self._members[beacons.aircraft]
        age_s = (now_ns - beacons.stamp_ns) * 1e-9
        live = (member >= 0) & (age_s < CLAIM_LIFE_NS * 1e-9) & (beacons.response <= Response.HOLD)
        live &= (beacons.alarms & Alarm.STALLED == 0) | (beacons.mode != FlightMode.LANDED)
        rows = np.flatnonzero(live)[beacons.aircraft[live].argsort()]
        member, position_m, velocity_mps = member[rows], beacons.position_m[rows], beacons.velocity_mps[rows]
        task = np.where(beacons.mode[rows] == FlightMode.WORK, board.find_rows(beacons.task[rows]), -1)
        bid = np.where(task >= 0, beacons.bid[rows], 0.0)
        climb_s = np.maximum(mission.levels_m[member] - position_m[:, 2], 0.0) / airframe.climb_mps
        return Bidders(
            beacons.aircraft[rows],
            member,
            position_m[:, :2] + velocity_mps[:, :2] * np.minimum(age_s[rows], 2.0)[:, None],
            np.where(climb_s < 1, np.arctan2(velocity_mps[:, 1], velocity_mps[:, 0]), np.nan),
            climb_s + np.maximum(-bid, 0.0),
            beacons.battery[rows] * airframe.endurance_s - self.kept_s[member] - self._climb_s[member],
            task,
            bid,
        )
