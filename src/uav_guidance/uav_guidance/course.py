"""A way to fly: points joined by legs, with the corners rounded, and how far along it the aircraft is."""

import math
from typing import NamedTuple

import numpy as np

from uav_core.columns import Array
from uav_core.equipment import Airframe
from uav_core.kernels import kernel
from uav_core.messages import Controller, Goal
from uav_guidance.laws import turn_between

X, Y, ALONG, HEADING, SPEED = range(5)
LOOKAHEAD_S = 3.0
ACCELERATION_SHARE = 0.5  # of a multirotor's, for turning and braking; the rest is for corrections
CORNER_S = 0.8  # of cruise: the furthest from a point that a multirotor starts to turn
ARC_STEP_RAD = 0.2
SMOOTHING_S = 0.7  # heading and curvature are means over this much flight each way
ASTRAY_LOOKAHEADS = 3.0  # further off than this, passing a point does not count


class Place(NamedTuple):
    """The nearest point of a course."""

    point_m: complex
    offset_m: float  # of the aircraft, to the left
    outside_m: float  # how far it is short of the leg's start (negative) or past its end
    heading_rad: float
    curvature: float  # where the aircraft will be once it has responded
    speed_mps: float  # the fastest that a multirotor may fly, for the turns ahead


class Course:
    def __init__(self, points_m: Array, airframe: Airframe, closed: bool = False) -> None:
        """Through points (n, 2), n ≥ 1. It starts at the first; a closed one has no end."""
        self.points_m, self._airframe, self.closed = points_m, airframe, closed
        cruise_mps, turn_m = airframe.cruise_speed_mps, airframe.loiter_radius_m
        self.lookahead_m = LOOKAHEAD_S * cruise_mps
        self._acceleration = ACCELERATION_SHARE * airframe.acceleration_mps2
        corners_m = points_m[:, 0] + 1j * points_m[:, 1]
        if closed:
            # Two laps from the middle of the longest leg, so that a lap's end can be seen past.
            corners_m = np.roll(corners_m, -int(np.abs(corners_m - np.roll(corners_m, 1)).argmax()))
            middle_m = [(corners_m[0] + corners_m[-1]) / 2]
            corners_m = np.concatenate([middle_m, corners_m, middle_m, corners_m, middle_m])
        corners_m = corners_m[np.append(True, np.abs(np.diff(corners_m)) > 1e-3)]
        if len(corners_m) == 1:
            corners_m = corners_m + np.array([-1e-3, 0])
        rounding_m = turn_m or cruise_mps**2 / self._acceleration, turn_m or CORNER_S * cruise_mps
        self._rows = _rounded(corners_m, *rounding_m, cruise_mps, self._acceleration)
        self.length_m = float(self._rows[-1, ALONG]) / (2 if closed else 1)
        self.end_m = complex(corners_m[-1])
        self.along_m, self._leg = 0.0, 0

    @staticmethod
    def of(goal: Goal, airframe: Airframe, known: "Course | None") -> "Course | None":
        """The goal's way, which is `known` if that has the same points; None for a circle or a stand-off."""
        closed = goal.controller == Controller.ORBIT and len(goal.path_m) > 1
        if not closed and goal.controller not in (Controller.WAYPOINT, Controller.LINE):
            return None
        points_m = goal.path_m if closed else np.concatenate([[goal.start_m], goal.path_m, [goal.end_m[:2]]])
        if known and known.closed == closed and known.has(points_m):
            return known
        return Course(points_m, airframe, closed)

    def has(self, points_m: Array) -> bool:
        return self.points_m.tobytes() == points_m.tobytes()

    @property
    def left_m(self) -> float:
        return math.inf if self.closed else self.length_m - self.along_m

    def skip_to(self, along_m: float) -> None:
        self.along_m = along_m % self.length_m if self.closed else along_m
        self._leg = int(np.searchsorted(self._rows[1:-1, ALONG], self.along_m, side="right"))

    def join(self, here_m: complex) -> None:
        """Go on from the nearest point."""
        corners_m = self._rows[:, X] + 1j * self._rows[:, Y]
        legs_m = np.diff(corners_m) + 1e-9
        shares = ((here_m - corners_m[:-1]) / legs_m).real.clip(0, 1)
        leg = np.abs(corners_m[:-1] + shares * legs_m - here_m).argmin()
        self.skip_to(float(self._rows[leg, ALONG] + shares[leg] * abs(legs_m[leg])))

    def advance(self, here_m: complex, speed_mps: float, slack_m: float = 0.0) -> Place:
        """A leg is passed once the aircraft is within `slack_m` of being level with its end."""
        if self.closed and self.along_m > self.length_m:
            self.skip_to(self.along_m)
        near_m = self.lookahead_m * (ASTRAY_LOOKAHEADS if self._leg else 1.0)
        lead_m, smoothing_m = speed_mps * self._airframe.lag_s, max(SMOOTHING_S * speed_mps, 1.0)
        self._leg, self.along_m, point_m, *place = _locate(
            self._rows, self._leg, here_m, near_m, slack_m, lead_m, smoothing_m, self._acceleration
        )
        return Place(point_m, *place)


@kernel
def _rounded(corners: Array, radius: float, reach: float, cruise: float, acceleration: float) -> Array:
    """Rows of X to SPEED. Each corner is an arc of at most `radius`, that starts within `reach` of it."""
    rows = np.zeros((len(corners) * (2 + int(math.pi / ARC_STEP_RAD)), 5))
    first = corners[1] - corners[0]
    heading, count = math.atan2(first.imag, first.real), 0
    for i in range(len(corners)):
        turn, cut, size = 0.0, 0.0, 0.0
        if 0 < i < len(corners) - 1:
            before, after = corners[i] - corners[i - 1], corners[i + 1] - corners[i]
            turn = turn_between(heading, math.atan2(after.imag, after.real))
            slope = max(math.tan(abs(turn) / 2), 1e-9)
            cut = min(radius * slope, reach, abs(before) / 2, abs(after) / 2)
            size = cut / slope
        steps = math.ceil(abs(turn) / ARC_STEP_RAD - 1e-6)
        start = corners[i] - cut * complex(math.cos(heading), math.sin(heading))
        for step in range(steps + 1):
            turned = turn * step / max(steps, 1)
            chord, bearing = 2 * size * math.sin(abs(turned) / 2), heading + turned / 2
            x, y = start.real + chord * math.cos(bearing), start.imag + chord * math.sin(bearing)
            rows[count, X], rows[count, Y], rows[count, HEADING] = x, y, heading + turned
            rows[count, SPEED] = min(cruise, max(math.sqrt(acceleration * size), 1.0)) if steps else cruise
            if count:
                run = math.hypot(x - rows[count - 1, X], y - rows[count - 1, Y])
                rows[count, ALONG] = rows[count - 1, ALONG] + run
            count += 1
        heading += turn
    for i in range(count - 2, -1, -1):
        braking = 2 * acceleration * (rows[i + 1, ALONG] - rows[i, ALONG])
        rows[i, SPEED] = min(rows[i, SPEED], math.sqrt(rows[i + 1, SPEED] ** 2 + braking))
    return rows[:count].copy()


@kernel
def _heading_at(rows: Array, leg: int, along: float) -> float:
    while leg > 0 and rows[leg, ALONG] > along:
        leg -= 1
    while leg < len(rows) - 2 and rows[leg + 1, ALONG] < along:
        leg += 1
    share = (along - rows[leg, ALONG]) / max(rows[leg + 1, ALONG] - rows[leg, ALONG], 1e-9)
    return rows[leg, HEADING] + min(max(share, 0.0), 1.0) * (rows[leg + 1, HEADING] - rows[leg, HEADING])


@kernel
def _locate(
    rows: Array,
    leg: int,
    here: complex,
    near: float,
    slack: float,
    lead: float,
    smoothing: float,
    acceleration: float,
) -> tuple[int, float, complex, float, float, float, float, float]:
    """The leg that the aircraft has reached, its distance along the course, and the fields of a Place."""
    while True:
        start, length = complex(rows[leg, X], rows[leg, Y]), rows[leg + 1, ALONG] - rows[leg, ALONG]
        bearing = (rows[leg, HEADING] + rows[leg + 1, HEADING]) / 2
        forward = complex(math.cos(bearing), math.sin(bearing))
        seen = (here - start) * forward.conjugate()
        passed = seen.real >= length - slack or length < 0.1
        if leg == len(rows) - 2 or not passed or abs(seen - length) > near:
            break
        leg += 1
    flown = min(max(seen.real, 0.0), length)
    along = rows[leg, ALONG] + flown
    heading = (
        _heading_at(rows, leg, along - smoothing / 2) + _heading_at(rows, leg, along + smoothing / 2)
    ) / 2
    turn = _heading_at(rows, leg, along + lead + smoothing) - _heading_at(rows, leg, along + lead - smoothing)
    speed = math.sqrt(rows[leg + 1, SPEED] ** 2 + 2 * acceleration * max(length - flown - lead, 0.0))
    return (
        leg,
        along,
        start + flown * forward,
        seen.imag,
        seen.real - flown,
        heading,
        turn / (2 * smoothing),
        speed,
    )
