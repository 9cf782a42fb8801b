"""What the safety filter flies by itself: a hold, a return in the aircraft's time slot, or a landing."""

import math

import numpy as np

from uav_core.columns import Array, pair
from uav_core.equipment import Airframe
from uav_core.messages import FlightMode, Mission, Pose, Setpoint
from uav_guidance.airspace import BELOW_GROUND_M, Spacing, is_over_home
from uav_guidance.controllers import Controllers, Motion, limited
from uav_guidance.course import Course
from uav_guidance.timetable import Slot

CATCH_UP_PER_S = 0.5


class Contingency:
    def __init__(self, mission: Mission, airframe: Airframe, row: int, controllers: Controllers) -> None:
        self._airframe, self._controllers, self._slot = airframe, controllers, Slot.of(mission, airframe, row)
        self._home_m, self._spacing = mission.homes_m[row], Spacing.of(airframe, mission.separation_m)
        self._level_m = float(mission.levels_m[row])
        self._return_level_m = float(mission.return_levels_m[row])
        self._corners_m = np.empty((0, 2))
        self.release()

    def release(self) -> None:
        """The set-point is in charge again."""
        self._held: tuple[complex, float] | None = None
        self._course: Course | None = None
        self._arrival_s: float | None = None
        self._descending = False

    def note_way(self, corners_m: Array) -> None:
        self._corners_m, self._course = corners_m, None

    def way_m(self, pose: Pose) -> float:
        points_m = [pose.position_m[:2].tolist(), *self._corners_m.tolist(), self._home_m[:2].tolist()]
        return sum(map(math.dist, points_m, points_m[1:]))

    def hold(self, pose: Pose, now_ns: int) -> Setpoint:
        """Where it can first stop. Off its level, it is in its own column, and keeps its height there."""
        motion = Motion.of(pose)
        if self._held is None:
            stopping_s = (
                abs(motion.velocity_mps) / self._airframe.acceleration_mps2 / 2 + self._airframe.lag_s
            )
            ahead_m = motion.velocity_mps * stopping_s
            if self._airframe.fixed_wing:
                ahead_m = (
                    1j
                    * motion.velocity_mps
                    / max(abs(motion.velocity_mps), 1)
                    * self._airframe.loiter_radius_m
                )
            height_m = float(pose.position_m[2])
            at_level = abs(height_m - self._level_m) < self._spacing.above_m / 2
            home_m = complex(*self._home_m[:2])
            self._held = (motion.position_m + ahead_m, self._level_m) if at_level else (home_m, height_m)
            if not at_level and abs(motion.position_m - home_m) > self._spacing.keep_out_m:
                self._held = motion.position_m + ahead_m, height_m
        return self._circle(FlightMode.HOLD, *self._held, motion, now_ns)

    def land(self, pose: Pose, ground_m: float, now_ns: int) -> Setpoint:
        self.hold(pose, now_ns)
        assert self._held
        return self._circle(
            FlightMode.LAND, self._held[0], ground_m - BELOW_GROUND_M, Motion.of(pose), now_ns
        )

    def go_home(self, pose: Pose, now_ns: int) -> Setpoint:
        motion, slot, now_s = Motion.of(pose), self._slot, now_ns * 1e-9
        self._descending |= is_over_home(pose, self._home_m, self._airframe, self._spacing)
        if self._descending:
            home_m, height_m = complex(*self._home_m[:2]), self._home_m[2] - BELOW_GROUND_M
            return self._circle(FlightMode.DESCEND, home_m, height_m, motion, now_ns)
        speed_mps = self._airframe.cruise_speed_mps
        if slot:
            left_m = self._course.left_m if self._course else self.way_m(pose)
            self._arrival_s = self._arrival_s or slot.next_arrival_s(now_s, left_m)
            early_s = self._arrival_s - now_s - left_m / slot.speed_mps
            joining = abs(pose.position_m[2] - self._return_level_m) > self._spacing.above_m / 4
            if joining:
                waiting = self.hold(pose, now_ns)
                assert self._held
                if early_s <= slot.join_s:
                    self._held = self._held[0], self._return_level_m
                return waiting
            speed_mps = min(max(slot.speed_mps * (1 - CATCH_UP_PER_S * early_s), 0.0), speed_mps)
        if self._course is None:
            points_m = np.vstack([pose.position_m[:2], self._corners_m, self._home_m[:2]])
            self._course = Course(points_m, self._airframe)
        wanted = limited(self._controllers.along(self._course, motion), speed_mps)
        return Setpoint(now_ns, FlightMode.RETURN, pair(wanted), self._return_level_m, np.zeros(2), 0.0)

    def _circle(
        self, mode: FlightMode, centre_m: complex, height_m: float, motion: Motion, now_ns: int
    ) -> Setpoint:
        wanted = self._controllers.orbit(centre_m, 0.0, motion)
        return Setpoint(now_ns, mode, pair(wanted), height_m, pair(centre_m), self._airframe.loiter_radius_m)
