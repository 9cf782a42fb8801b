"""What an aircraft knows of the ways through its airspace, and the way home that it always holds."""

import math

import numpy as np

from mission_control.journey import Surroundings
from mission_control.tasks import distances_m
from uav_core.columns import Array
from uav_core.component import to_ns
from uav_core.equipment import Airframe
from uav_core.messages import Mission, Neighbours, Obstacles, Pose, WayHome
from uav_guidance.obstacles.quadtree import ObstacleMap
from uav_guidance.paths import NoRouteError
from uav_guidance.safety.rollout import HIGH, LOW, MOVES, RADIUS, VX, VY, X, Y
from uav_guidance.safety.traffic import Traffic
from uav_guidance.wayfinding import Wayfinder

REMAP_NS = to_ns(1.0)
HOMEWARD_NS = to_ns(2.0)


class Pilotage:
    def __init__(self, mission: Mission, airframe: Airframe, row: int, obstacles: ObstacleMap) -> None:
        self._mission, self._airframe, self._row, self._obstacles = mission, airframe, row, obstacles
        self._wayfinder = Wayfinder(mission, airframe, row, obstacles.blocked())
        self._traffic = Traffic(mission, airframe, row)
        self._changed, self._remap_ns, self._homeward_ns = False, 0, 0
        self._home_m = mission.homes_m[row, :2]
        self._way_m: Array | None = None  # home, from where it was planned

    def note_obstacles(self, seen: Obstacles, now_ns: int) -> None:
        self._changed |= self._obstacles.update(seen)
        if self._changed and now_ns >= self._remap_ns:
            self._changed, self._remap_ns = False, now_ns + REMAP_NS
            self._wayfinder = Wayfinder(self._mission, self._airframe, self._row, self._obstacles.blocked())

    def surroundings(self, pose: Pose, neighbours: Neighbours | None, now_ns: int) -> Surroundings:
        if neighbours is None or not self._traffic.shares_level:
            return Surroundings(self._wayfinder)
        self._traffic.neighbours = neighbours
        hazards = self._traffic.outlook(pose.position_m, now_ns).hazards
        level = (hazards[:, LOW] < pose.position_m[2]) & (pose.position_m[2] < hazards[:, HIGH])
        still = np.hypot(hazards[:, VX], hazards[:, VY]) < 0.3 * self._airframe.cruise_speed_mps
        has_silent = bool((hazards[level, MOVES] == 0).any())
        return Surroundings(self._wayfinder, hazards[level & still][:, (X, Y, RADIUS)], has_silent)

    def home_m(self, pose: Pose) -> float:
        """The length of the way home."""
        if self._way_m is None or len(self._way_m) == 2:
            return math.dist(pose.position_m[:2], self._home_m)
        return math.dist(pose.position_m[:2], self._way_m[1]) + float(distances_m(self._way_m[1:])[-1])

    def way_home(self, pose: Pose, now_ns: int) -> WayHome | None:
        """The contingency route, when it has changed."""
        if now_ns < self._homeward_ns or not pose.airborne:
            return None
        self._homeward_ns, here_m, old_m = now_ns + HOMEWARD_NS, pose.position_m[:2], self._way_m
        try:
            way_m = None if old_m is None else self._wayfinder.shortened(here_m, old_m[1:])
            self._way_m = self._wayfinder.between(here_m, self._home_m) if way_m is None else way_m
        except NoRouteError:
            return None  # the last one stands
        corners_m = self._way_m[1:-1]
        return (
            None
            if old_m is not None and np.array_equal(corners_m, old_m[1:-1])
            else WayHome(now_ns, corners_m)
        )
