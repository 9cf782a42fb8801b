"""Guidance laws in the horizontal plane. A course is the direction of ground velocity, from east."""

import math

from uav_core.kernels import kernel

ORBIT_GAIN = 2.5  # course turns 45° inwards at 0.4 of a radius off the circle
COURSE_GAIN_PER_S = 0.7  # a fixed-wing's turn rate for each radian of error in course


@kernel
def turn_between(from_rad: float, to_rad: float) -> float:
    """The shorter way round; left is positive."""
    return (to_rad - from_rad + math.pi) % math.tau - math.pi


@kernel
def orbit_field(distance_m: float, radius_m: float) -> tuple[float, float]:
    """The course that leads onto a circle, from the bearing φ out of its centre; and that path's curvature.

    χ - φ = ±(π/2 + atan(k (d - R) / R)), anticlockwise for a positive radius. The vector field of Nelson,
    Barber, McLain & Beard, "Vector field path following for miniature air vehicles", 2007.
    """
    size_m, side = abs(radius_m), math.copysign(1.0, radius_m)
    off = ORBIT_GAIN * (distance_m / size_m - 1)
    bending = 1 / max(distance_m, 0.1 * size_m) - ORBIT_GAIN * off / (size_m * (1 + off * off))
    return side * (math.pi / 2 + math.atan(off)), side * bending / math.sqrt(1 + off * off)


@kernel
def orbit_turn_rate(offset_m: complex, course_rad: float, speed_mps: float, radius_m: float) -> float:
    """The unlimited turn rate with which a fixed-wing at `offset_m` from a loiter's centre joins it."""
    from_radial_rad, curvature = orbit_field(abs(offset_m), radius_m)
    wanted_rad = math.atan2(offset_m.imag, offset_m.real) + from_radial_rad
    return speed_mps * curvature + COURSE_GAIN_PER_S * turn_between(course_rad, wanted_rad)


@kernel
def loiter_towards(course_rad: float, speed_mps: float, distance_m: float, radius_m: float) -> complex:
    """The offset of a loiter's centre, `distance_m` away, that turns a fixed-wing onto `course_rad`."""
    from_radial_rad, curvature = orbit_field(distance_m, radius_m)
    bearing_rad = course_rad - from_radial_rad - speed_mps * curvature / COURSE_GAIN_PER_S
    return -distance_m * complex(math.cos(bearing_rad), math.sin(bearing_rad))


def line_turn_rate(
    offset_m: float,
    slant_rad: float,
    curvature: float,
    speed_mps: float,
    lookahead_m: float,
    gain_per_s: float,
) -> float:
    """The turn rate that follows a line: ω = v κ - k (ψ + atan(e / L)).

    The aircraft is e to the left of the line, on a course ψ to the left of the line's own.
    """
    error_rad = math.remainder(slant_rad + math.atan2(offset_m, lookahead_m), math.tau)
    return speed_mps * curvature - gain_per_s * error_rad
