"""Guidance laws in the horizontal plane. A course is the direction of ground velocity, from east."""

import math

from numba import njit

ORBIT_GAIN = 2.5  # course turns 45° inwards at 0.4 of a radius off the circle
COURSE_GAIN_PER_S = 0.7


@njit("f8(f8, f8, f8)", cache=True)
def orbit_course(east_m: float, north_m: float, radius_m: float) -> float:
    """The course that leads onto a circle, from a place relative to its centre.

    χ = φ ± (π/2 + atan(k (d - R) / R)), anticlockwise for a positive radius. The vector field of Nelson,
    Barber, McLain & Beard, "Vector field path following for miniature air vehicles", 2007.
    """
    off_circle = math.hypot(east_m, north_m) / abs(radius_m) - 1
    return math.atan2(north_m, east_m) + math.copysign(
        math.pi / 2 + math.atan(ORBIT_GAIN * off_circle), radius_m
    )


@njit("f8(f8, f8, f8, f8, f8)", cache=True)
def orbit_turn_rate(
    east_m: float, north_m: float, course_rad: float, speed_mps: float, radius_m: float
) -> float:
    """The unlimited turn rate with which a fixed-wing joins and holds a loiter."""
    wanted = orbit_course(east_m, north_m, radius_m)
    step_m = 0.01 * abs(radius_m)
    ahead = orbit_course(east_m + step_m * math.cos(wanted), north_m + step_m * math.sin(wanted), radius_m)
    curvature = math.sin(ahead - wanted) / step_m
    error = (wanted - course_rad + math.pi) % (2 * math.pi) - math.pi
    return speed_mps * curvature + COURSE_GAIN_PER_S * error


def loiter_along(course_rad: float, distance_m: float, radius_m: float) -> tuple[float, float]:
    """The offset of a loiter's centre, `distance_m` away, that a fixed-wing approaches on `course_rad`."""
    bearing = course_rad - orbit_course(-distance_m, 0.0, radius_m)
    return distance_m * math.cos(bearing), distance_m * math.sin(bearing)


def line_aim(
    position_m: list[float], start_m: list[float], end_m: list[float], lookahead_m: float
) -> tuple[float, float]:
    """The offset to the point of a segment that lies `lookahead_m` beyond the nearest one."""
    along_x, along_y = end_m[0] - start_m[0], end_m[1] - start_m[1]
    from_x, from_y = position_m[0] - start_m[0], position_m[1] - start_m[1]
    length_m = max(math.hypot(along_x, along_y), 1e-9)
    flown_m = (from_x * along_x + from_y * along_y) / length_m
    share = min(max(flown_m + lookahead_m, 0.0) / length_m, 1.0)
    return share * along_x - from_x, share * along_y - from_y
