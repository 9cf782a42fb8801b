"""Flies one task: chooses its controller, and says when it is done or hopeless."""

import math
from typing import NamedTuple

import numpy as np

from mission_control.tasks import Task, TaskKind, homeward_s, reach_m, work_s
from uav_core.columns import Array
from uav_core.component import to_ns
from uav_core.equipment import Airframe
from uav_core.messages import Controller

PATIENCE_S = 60.0  # beyond twice the slowest flight, before a task is given up as blocked


class Manoeuvre(NamedTuple):
    controller: Controller
    start_m: Array
    end_m: Array  # (2,)
    radius_m: float = 0.0
    watch: bool = False


class Execution:
    def __init__(
        self,
        task: Task,
        bid: float,
        passes: int,
        position_m: Array,
        airframe: Airframe,
        radius_m: float,
        now_ns: int,
    ) -> None:
        self.task, self.bid, self.passes = task, bid, passes
        self.done = False
        self._reach_m, self._radius_m = reach_m(airframe), radius_m
        ends_m = sorted(task.ends_m, key=lambda end_m: math.dist(end_m, position_m[:2]))
        self._from_m, self._waypoints_m = (
            position_m[:2],
            ends_m if task.kind == TaskKind.SEARCH else ends_m[:1],
        )
        self._orbit_ends_ns: int | None = None
        flight_m = math.dist(ends_m[0], position_m[:2]) + math.dist(*ends_m)
        allowed_s = 2 * (homeward_s(airframe, flight_m, 0.0) + work_s(task, airframe)) + PATIENCE_S
        self.deadline_ns = now_ns + to_ns(allowed_s)

    def advance(self, position_m: Array, now_ns: int) -> Manoeuvre:
        here_m = position_m[:2]
        if self.task.kind == TaskKind.ORBIT:
            centre_m = self.task.ends_m[0]
            if (
                self._orbit_ends_ns is None
                and math.dist(here_m, centre_m) < self._radius_m + self._reach_m / 2
            ):
                self._orbit_ends_ns, self.bid = now_ns + to_ns(self.task.orbit_s), 0.0
            self.done = self._orbit_ends_ns is not None and now_ns >= self._orbit_ends_ns
            return Manoeuvre(
                Controller.ORBIT, here_m, centre_m, self._radius_m, self._orbit_ends_ns is not None
            )
        if self._has_reached(here_m, self._waypoints_m[0]):
            self.bid, self.done = 0.0, len(self._waypoints_m) == 1
            if not self.done:
                self._from_m = self._waypoints_m.pop(0)
        watch = (
            self.task.kind == TaskKind.VISIT and math.dist(here_m, self._waypoints_m[0]) < 4 * self._reach_m
        )
        return Manoeuvre(Controller.WAYPOINT, self._from_m, self._waypoints_m[0], watch=watch)

    def _has_reached(self, here_m: Array, waypoint_m: Array) -> bool:
        """A fixed-wing may be unable to turn onto the point, so passing abeam of it counts too."""
        distance_m = math.dist(here_m, waypoint_m)
        if distance_m >= self._reach_m:
            return False
        return (
            distance_m < self._reach_m / 2
            or float(np.dot(here_m - waypoint_m, waypoint_m - self._from_m)) > 0
        )
