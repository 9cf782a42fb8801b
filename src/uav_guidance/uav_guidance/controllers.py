"""The controllers. Each gives the ground velocity to ask for; vectors are complex numbers, east + i north.

An aircraft answers an error in course with a turn rate in proportion. So a turn rate is asked for as a
course that leads the present one, and the same laws fly both airframes.
"""

import cmath
import math
from typing import NamedTuple

import numpy as np

from uav_core.equipment import Airframe
from uav_core.messages import Pose
from uav_guidance.course import Course
from uav_guidance.laws import COURSE_GAIN_PER_S, line_turn_rate, orbit_field

POSITION_GAIN = 0.35  # times the lag: well damped with half a second of delay
ORBIT_ACCELERATION_SHARE = 0.4
HOMING_S = 0.5  # of cruise: this near the end of a course, a multirotor heads straight for it
PEEK_S = 0.2


class Motion(NamedTuple):
    position_m: complex
    velocity_mps: complex
    wind_mps: complex

    @staticmethod
    def of(pose: Pose) -> "Motion":
        (x, y, _), (east, north, _) = pose.position_m.tolist(), pose.velocity_mps.tolist()
        return Motion(complex(x, y), complex(east, north), complex(*pose.wind_mps.tolist()))


def limited(value: complex, size: float) -> complex:
    return value if abs(value) <= size else value * size / abs(value)


class Controllers:
    def __init__(self, airframe: Airframe) -> None:
        self._airframe, self._fixed_wing = airframe, airframe.fixed_wing
        self._cruise_mps, self._acceleration = airframe.cruise_speed_mps, airframe.acceleration_mps2
        self.loiter_radius_m = airframe.loiter_radius_m
        self.gain_per_s = POSITION_GAIN / max(airframe.lag_s, 0.7)
        self._turn_gain_per_s = COURSE_GAIN_PER_S if self._fixed_wing else 1 / airframe.lag_s
        still = Motion(0j, 0j, 0j)  # compiles the kernels, before take-off
        self.along(Course(np.eye(2), airframe), still)
        self.orbit(1j, 1.0, still)

    def towards(self, point_m: complex, motion: Motion) -> complex:
        """Straight there. A multirotor stops."""
        distance_m, bearing_rad = cmath.polar(point_m - motion.position_m)
        return cmath.rect(self._stopping_mps(distance_m), bearing_rad)

    def along(self, course: Course, motion: Motion) -> complex:
        speed_mps, course_rad = cmath.polar(motion.velocity_mps)
        place = course.advance(motion.position_m, speed_mps)
        left_m, to_end_m = course.left_m, abs(course.end_m - motion.position_m)
        if left_m < HOMING_S * self._cruise_mps:
            return self.towards(course.end_m, motion)
        if place.outside_m > 0 or place.outside_m < -course.lookahead_m:
            return cmath.rect(self._cruise_mps, cmath.phase(place.point_m - motion.position_m))
        lookahead_m = min(course.lookahead_m, left_m)
        if not self._fixed_wing:
            lookahead_m = min(lookahead_m, course.lookahead_m * max(speed_mps / self._cruise_mps, 0.2))
        slant_rad, gain_per_s = course_rad - place.heading_rad, self._turn_gain_per_s
        rate_radps = line_turn_rate(
            place.offset_m, slant_rad, place.curvature, speed_mps, lookahead_m, gain_per_s
        )
        wanted_mps = self._stopping_mps(max(left_m, to_end_m))
        if not self._fixed_wing:
            wanted_mps = min(wanted_mps, max(place.speed_mps, self.gain_per_s * abs(place.offset_m)))
        return cmath.rect(wanted_mps, course_rad + rate_radps / gain_per_s)

    def orbit(self, centre_m: complex, radius_m: float, motion: Motion) -> complex:
        """Anticlockwise for a positive radius. At 0 a multirotor hovers."""
        radius_m = self.flyable_radius_m(radius_m)
        if not radius_m:
            return self.towards(centre_m, motion)
        distance_m, bearing_rad = cmath.polar(motion.position_m - centre_m)
        from_radial_rad, curvature = orbit_field(distance_m, radius_m)
        lead_rad = abs(motion.velocity_mps) * curvature / self._turn_gain_per_s
        speed_mps = self._cruise_mps
        if not self._fixed_wing:
            on_circle_mps = math.sqrt(ORBIT_ACCELERATION_SHARE * self._acceleration * abs(radius_m))
            speed_mps = min(
                on_circle_mps + self._stopping_mps(max(distance_m - 1.5 * abs(radius_m), 0)), speed_mps
            )
        return cmath.rect(speed_mps, bearing_rad + from_radial_rad + lead_rad)

    def stand_off(self, target_m: complex, target_mps: complex, radius_m: float, motion: Motion) -> complex:
        """A multirotor keeps its distance, and a fixed-wing circles the target as it moves."""
        offset_m = motion.position_m - target_m
        if not self._fixed_wing:
            station_m = target_m + cmath.rect(radius_m, cmath.phase(offset_m))
            return limited(target_mps + self.towards(station_m, motion), self._cruise_mps)
        drift_mps = target_mps - motion.wind_mps  # of the target through the air
        if abs(drift_mps) > 0.95 * self._cruise_mps:
            return self.towards(target_m + cmath.rect(radius_m, cmath.phase(offset_m)), motion)
        radius_m = max(radius_m, 1.1 * (self._cruise_mps + abs(drift_mps)) ** 2 / self._acceleration)
        passing_mps = self._circling_mps(offset_m, drift_mps, radius_m)
        next_mps = self._circling_mps(offset_m + PEEK_S * passing_mps, drift_mps, radius_m)
        course_rad = cmath.phase(target_mps + passing_mps)
        rate_radps = math.remainder(cmath.phase(target_mps + next_mps) - course_rad, math.tau) / PEEK_S
        return cmath.rect(self._cruise_mps, course_rad + rate_radps / COURSE_GAIN_PER_S)

    def flyable_radius_m(self, radius_m: float) -> float:
        return math.copysign(max(abs(radius_m), self.loiter_radius_m), radius_m)

    def _circling_mps(self, offset_m: complex, drift_mps: complex, radius_m: float) -> complex:
        """The velocity past the target along the orbit's field, at which the airspeed is the cruise."""
        direction = cmath.rect(1, cmath.phase(offset_m) + orbit_field(abs(offset_m), radius_m)[0])
        drift = drift_mps / direction
        return (math.sqrt(self._cruise_mps**2 - drift.imag**2) - drift.real) * direction

    def _stopping_mps(self, distance_m: float) -> float:
        if self._fixed_wing:
            return self._cruise_mps
        return min(self.gain_per_s * distance_m, math.sqrt(self._acceleration * distance_m), self._cruise_mps)
