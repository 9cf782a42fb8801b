"""Flies candidate commands forward in a simple model, and measures how far each path intrudes."""

import math
from typing import NamedTuple

import numpy as np

from uav_core.columns import Array
from uav_core.kernels import inlined, kernel
from uav_guidance.laws import orbit_turn_rate

STEP_S = 0.5
BRAKE_AFTER_S = 1.0  # a multirotor needs room to obey a command for this long, and then to stop
VERTICAL_WEIGHT = 3.0  # a metre of height is this much dearer than a metre across
INTRUSION_MEMORY_S = 4.0  # later intrusions count less: there is time to choose again
MOVER_HORIZON_S = 12.0  # a velocity says little about its owner beyond this
SHARED_MOTION_S = 1.5  # two aircraft's mean velocity carries the line between their halves for this long
# A row of hazards is an upright cylinder. It is to be kept out of or, with a negative radius, kept in.
X, Y, VX, VY, RADIUS, LOW, HIGH, VZ, MOVES, HAZARD = range(10)


class Model(NamedTuple):
    fixed_wing: bool
    speed_mps: float
    acceleration_mps2: float
    lag_s: float
    steps: int


class State(NamedTuple):
    position_m: complex
    height_m: float
    velocity_mps: complex
    wind_mps: complex
    turning_mps2: float  # a fixed-wing's acceleration to the left


@kernel
def depth_inside(edges: Array, at: complex) -> float:
    """Distance to the nearest of a polygon's edges (n, 4); negative outside."""
    x, y, nearest2, inside = at.real, at.imag, math.inf, False
    for i in range(len(edges)):
        x0, y0, dx, dy = edges[i, 0], edges[i, 1], edges[i, 2] - edges[i, 0], edges[i, 3] - edges[i, 1]
        share = min(max(((x - x0) * dx + (y - y0) * dy) / max(dx * dx + dy * dy, 1e-12), 0.0), 1.0)
        nearest2 = min(nearest2, (x - x0 - share * dx) ** 2 + (y - y0 - share * dy) ** 2)
        if (y0 > y) != (edges[i, 3] > y) and x < x0 + (y - y0) * dx / dy:
            inside = not inside
    return math.sqrt(nearest2) if inside else -math.sqrt(nearest2)


@inlined
def _respond(velocity: complex, wanted: complex, model: Model) -> complex:
    change = (wanted - velocity) * -math.expm1(-STEP_S / model.lag_s)
    return velocity + change * min(1.0, model.acceleration_mps2 * STEP_S / max(abs(change), 1e-9))


@inlined
def _fly(option: Array, state: State, model: Model, onward: Array, stopping: Array) -> None:
    """Write the places reached under a command, and those reached if it is the last."""
    at, velocity, wanted = state.position_m, state.velocity_mps, complex(option[0], option[1])
    if not model.fixed_wing:
        braking_at, braking = at, velocity
        for step in range(model.steps):
            # Moving before responding allows for a command that arrives late.
            onward[step] = at = at + velocity * STEP_S
            stopping[step] = braking_at = braking_at + braking * STEP_S
            velocity = _respond(velocity, wanted, model)
            braking = _respond(braking, wanted if step * STEP_S < BRAKE_AFTER_S else 0j, model)
        return
    air, turning, most = velocity - state.wind_mps, state.turning_mps2, model.acceleration_mps2
    heading = math.atan2(air.imag, air.real)
    for step in range(model.steps):
        onward[step] = stopping[step] = at = at + velocity * STEP_S
        speed = abs(velocity)
        rate = orbit_turn_rate(at - wanted, math.atan2(velocity.imag, velocity.real), speed, option[3])
        heading += turning / model.speed_mps * STEP_S
        turning += (min(max(rate * speed, -most), most) - turning) * -math.expm1(-STEP_S / model.lag_s)
        velocity = state.wind_mps + model.speed_mps * complex(math.cos(heading), math.sin(heading))


@inlined
def _past_its_half(stop_m: complex, state: State, h: Array) -> float:
    """By how much a multirotor's stopping place overruns its half of the gap to a mover.

    Two that each dodge where the other is heading can both pick the same side. Halves need no such guess.
    """
    offset_m = complex(h[X], h[Y]) - state.position_m + 1e-9
    ahead = offset_m.conjugate() / abs(offset_m)
    shared_mps = ((state.velocity_mps + complex(h[VX], h[VY])) * ahead).real / 2
    allowed_m = (abs(offset_m) - h[RADIUS]) / 2 + shared_mps * SHARED_MOTION_S
    return ((stop_m - state.position_m) * ahead).real - allowed_m


@inlined
def _is_in_reach(hazards: Array, i: int, place_m: complex, reach_m: float, horizon_s: float) -> bool:
    """Without `hypot`, which is slow for a large fleet's hundreds of rows."""
    apart_m2 = (hazards[i, X] - place_m.real) ** 2 + (hazards[i, Y] - place_m.imag) ** 2
    within_m = reach_m + hazards[i, RADIUS] + math.sqrt(hazards[i, VX] ** 2 + hazards[i, VY] ** 2) * horizon_s
    return bool(hazards[i, RADIUS] < 0 or apart_m2 < within_m**2)


@kernel
def intrusions(
    options: Array, state: State, model: Model, fence: Array, margin_m: float, hazards: Array
) -> Array:
    """Each option's discounted sum of squared intrusions; 0 for a safe one.

    An option is a velocity or a loiter's centre (east, north), a rate of climb, and a loiter's radius.
    """
    horizon_s, totals = model.steps * STEP_S, np.zeros(len(options))
    reach_m = (model.speed_mps + abs(state.wind_mps)) * horizon_s
    near = [i for i in range(len(hazards)) if _is_in_reach(hazards, i, state.position_m, reach_m, horizon_s)]
    onward, stopping = np.empty(model.steps, np.complex128), np.empty(model.steps, np.complex128)
    depth_m = depth_inside(fence, state.position_m)
    for k, option in enumerate(options):
        _fly(option, state, model, onward, stopping)
        clear_m, last = depth_m, state.position_m  # how far the fence surely is, so most steps need not look
        for step in range(model.steps):
            time_s = (step + 1) * STEP_S
            clear_m, last = clear_m - abs(stopping[step] - last), stopping[step]
            if clear_m < margin_m:
                clear_m = depth_inside(fence, last)
            total = max(margin_m - clear_m, 0.0) ** 2
            for i in near:
                h = hazards[i]
                if h[MOVES] and time_s > MOVER_HORIZON_S:
                    continue
                at = onward[step] - complex(h[VX], h[VY]) * time_s if h[MOVES] else last
                across = h[RADIUS] - math.copysign(abs(at - complex(h[X], h[Y])), h[RADIUS])
                if h[MOVES] and not model.fixed_wing:
                    across = max(across, _past_its_half(last, state, h))
                z = state.height_m + (option[2] - h[VZ]) * min(time_s, 2 * BRAKE_AFTER_S + model.lag_s)
                total += max(min(across, VERTICAL_WEIGHT * min(h[HIGH] - z, z - h[LOW])), 0.0) ** 2
            totals[k] += total * STEP_S * math.exp(-time_s / INTRUSION_MEMORY_S)
        if model.fixed_wing:  # if no other command follows, it flies the whole circle
            centre, radius_m = complex(option[0], option[1]), abs(option[3])
            totals[k] += max(radius_m + margin_m - depth_inside(fence, centre), 0.0) ** 2
    return totals
