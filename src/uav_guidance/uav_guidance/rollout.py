"""Flies candidate commands forward in a simple model, and measures how far each path intrudes."""

import math

import numpy as np
from numba import njit

from uav_core.columns import Array
from uav_guidance.laws import orbit_turn_rate

VERTICAL_WEIGHT = 3.0  # a metre of height is this much dearer than a metre across
INTRUSION_MEMORY_S = 4.0  # later intrusions count less: there is time to choose again
NEIGHBOUR_HORIZON_S = 12.0  # a neighbour's velocity says little about it beyond this


@njit("f8[:, :, ::1](f8[:], f8[:], f8[:, ::1], f8, f8, f8, i8)", cache=True)
def multirotor_paths(
    position: Array,
    velocity: Array,
    commands: Array,
    lag_s: float,
    acceleration: float,
    step_s: float,
    steps: int,
) -> Array:
    """Positions (k, steps, 3) under velocity commands (k, 3)."""
    paths = np.empty((len(commands), steps, 3))
    response = 1 - math.exp(-step_s / lag_s)
    for k in range(len(commands)):
        x, y, z = position
        vx, vy, vz = velocity
        for step in range(steps):
            dx, dy = response * (commands[k, 0] - vx), response * (commands[k, 1] - vy)
            limit = min(1.0, acceleration * step_s / max(math.hypot(dx, dy), 1e-9))
            # Moving before responding allows for a command that arrives late.
            x, y, z = x + vx * step_s, y + vy * step_s, z + vz * step_s
            vx, vy, vz = vx + limit * dx, vy + limit * dy, vz + response * (commands[k, 2] - vz)
            paths[k, step, 0], paths[k, step, 1], paths[k, step, 2] = x, y, z
    return paths


@njit("f8[:, :, ::1](f8[:], f8[:], f8[:, ::1], f8, f8, f8, f8, i8)", cache=True)
def fixed_wing_paths(
    position: Array,
    velocity: Array,
    centres: Array,
    radius_m: float,
    acceleration: float,
    climb_mps: float,
    step_s: float,
    steps: int,
) -> Array:
    """Positions (k, steps, 3) while joining loiters with centres (k, 3), at today's ground speed."""
    paths = np.empty((len(centres), steps, 3))
    speed = max(math.hypot(velocity[0], velocity[1]), 1.0)
    for k in range(len(centres)):
        x, y, z = position
        course = math.atan2(velocity[1], velocity[0])
        for step in range(steps):
            x, y = x + speed * step_s * math.cos(course), y + speed * step_s * math.sin(course)
            z += min(max(centres[k, 2] - z, -climb_mps * step_s), climb_mps * step_s)
            rate = orbit_turn_rate(x - centres[k, 0], y - centres[k, 1], course, speed, radius_m)
            course += min(max(rate, -acceleration / speed), acceleration / speed) * step_s
            paths[k, step, 0], paths[k, step, 1], paths[k, step, 2] = x, y, z
    return paths


@njit("f8(f8[:, ::1], f8, f8)", cache=True)
def depth_inside(edges: Array, x: float, y: float) -> float:
    """Distance to the nearest of a polygon's edges (n, 4); negative outside."""
    nearest2, inside = math.inf, False
    for i in range(len(edges)):
        x0, y0, x1, y1 = edges[i]
        dx, dy = x1 - x0, y1 - y0
        share = min(max(((x - x0) * dx + (y - y0) * dy) / max(dx * dx + dy * dy, 1e-12), 0.0), 1.0)
        nearest2 = min(nearest2, (x - x0 - share * dx) ** 2 + (y - y0 - share * dy) ** 2)
        if (y0 > y) != (y1 > y) and x < x0 + (y - y0) * dx / dy:
            inside = not inside
    return math.sqrt(nearest2) if inside else -math.sqrt(nearest2)


@njit("f8[::1](f8[:, :, ::1], f8, f8[:, ::1], f8, f8[:, ::1], f8[:, ::1], f8)", cache=True)
def intrusions(
    paths: Array,
    step_s: float,
    fence: Array,
    margin_m: float,
    columns: Array,
    neighbours: Array,
    above_m: float,
) -> Array:
    """Each path's discounted sum of squared intrusions; 0 for a safe one.

    A row of `columns` is x, y, top, radius: keep out below the top or, for a negative radius, keep in.
    A row of `neighbours` is position (3), velocity (3), its level and the distance to keep.
    """
    totals = np.zeros(len(paths))
    for k in range(len(paths)):
        clear_m = -math.inf  # how far the fence surely is, so that most steps need not look at it
        for step in range(paths.shape[1]):
            x, y, z = paths[k, step]
            time_s = (step + 1) * step_s
            if step:
                clear_m -= math.hypot(x - paths[k, step - 1, 0], y - paths[k, step - 1, 1])
            if clear_m < margin_m:
                clear_m = depth_inside(fence, x, y)
            total = max(margin_m - clear_m, 0.0) ** 2
            for column in columns:
                across = column[3] - math.copysign(math.hypot(x - column[0], y - column[1]), column[3])
                total += max(min(across, VERTICAL_WEIGHT * (column[2] - z)), 0.0) ** 2
            if time_s <= NEIGHBOUR_HORIZON_S:
                for other in neighbours:
                    across = other[7] - math.hypot(
                        x - other[0] - other[3] * time_s, y - other[1] - other[4] * time_s
                    )
                    other_z = min(other[2] + other[5] * time_s, max(other[6], other[2]))
                    total += max(min(across, VERTICAL_WEIGHT * (above_m - abs(z - other_z))), 0.0) ** 2
            totals[k] += total * step_s * math.exp(-time_s / INTRUSION_MEMORY_S)
    return totals
