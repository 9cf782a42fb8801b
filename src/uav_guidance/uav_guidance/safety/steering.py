"""The command nearest to a wish that keeps clear of everything, or failing that the one that intrudes least.

Right turns are preferred, so that two aircraft meeting head-on agree.
"""

import cmath
import math
from typing import NamedTuple

import numpy as np

from uav_core.columns import Array
from uav_core.equipment import GRAVITY_MPS2, Airframe
from uav_core.messages import Pose
from uav_guidance.controllers import Motion, limited
from uav_guidance.laws import COURSE_GAIN_PER_S, loiter_towards, orbit_turn_rate
from uav_guidance.safety.rollout import HAZARD, STEP_S, Model, State, intrusions

INTRUSION_COST = 10.0  # against a deviation of the whole speed, or of a quarter turn
LEFT_TURN_COST = 0.3
TURNS_RAD = np.radians([0, *(side * a for a in (10, 20, 35, 50, 70, 90, 120, 150) for side in (-1, 1)), 180])
SPEED_SHARES = (1.0, 0.6, 0.3)
# Loiters that give one turn rate: how many radii ahead each lies, and which way round it goes.
LOITERS = [(ahead, side) for ahead in (2.5, 1.5, 1.0) for side in (1, -1)]
HABIT_MEMORY_S = 4.0
DISOBEDIENT = 0.6  # of the cruise speed, or radians of course, that the commands do not explain
ABOUT_TURN_RADPS = COURSE_GAIN_PER_S * (math.pi - 0.6)  # asked for more, an autopilot may turn either way


class Wish(NamedTuple):
    velocity_mps: complex  # a fixed-wing turns towards it...
    climb_mps: float
    centre_m: complex = 0j
    radius_m: float = 0.0  # ...unless there is a circle to fly


class Steering:
    def __init__(self, airframe: Airframe) -> None:
        self._airframe = airframe
        self._radius_m = airframe.loiter_radius_m
        speed_mps = airframe.cruise_speed_mps
        # A fixed-wing cannot stop, so its path must reach the loiter and go well round it.
        horizon_s = (
            6 * self._radius_m / speed_mps or speed_mps / airframe.acceleration_mps2 + 2 * airframe.lag_s + 1
        )
        self._model = Model(
            airframe.fixed_wing,
            speed_mps,
            airframe.acceleration_mps2,
            airframe.lag_s,
            math.ceil(horizon_s / STEP_S),
        )
        self._last: tuple[int, Motion, list[float]] | None = None
        self._turning_mps2, self._unexplained = 0.0, 0j
        # Compiled before take-off.
        intrusions(
            np.ones((1, 4)), State(0j, 0.0, 1j, 0j, 0.0), self._model, np.eye(4), 0.0, np.empty((0, HAZARD))
        )
        orbit_turn_rate(loiter_towards(0.0, 1.0, 1.0, 1.0), 0.0, 1.0, 1.0)

    @property
    def ignored(self) -> bool:
        """Whether the aircraft has lately moved otherwise than it was told to."""
        return abs(self._unexplained) > DISOBEDIENT

    @property
    def bank_rad(self) -> float:
        """That the model takes for the last command. An autopilot's own way into a loiter may differ."""
        return math.atan(self._wanted_turn_mps2() / GRAVITY_MPS2) if self._model.fixed_wing else 0.0

    def forget(self) -> None:
        """The last command is not the one being flown."""
        self._last = None

    def choose(self, wish: Wish, pose: Pose, fence: Array, margin_m: float, hazards: Array) -> list[float]:
        """An option, as `intrusions` takes them."""
        motion = Motion.of(pose)
        self._follow(pose, motion)
        state = State(motion.position_m, float(pose.position_m[2]), *motion[1:], self._turning_mps2)
        wish = wish._replace(velocity_mps=limited(wish.velocity_mps, self._model.speed_mps))
        options = np.array([self._as_wished(wish, motion)])
        if pose.airborne and intrusions(options, state, self._model, fence, margin_m, hazards)[0] > 0:
            others, deviations = (self._loiters if self._model.fixed_wing else self._velocities)(wish, motion)
            options = np.vstack([options, others])
            costs = INTRUSION_COST * intrusions(options, state, self._model, fence, margin_m, hazards)
            options = options[None, (costs + np.append(0.0, deviations)).argmin()]
        self._last = pose.stamp_ns, motion, options[0].tolist()
        return self._last[2]

    def _as_wished(self, wish: Wish, motion: Motion) -> tuple[float, ...]:
        if not self._model.fixed_wing:
            return wish.velocity_mps.real, wish.velocity_mps.imag, wish.climb_mps, 0.0
        if not wish.radius_m:
            return self._loiter(cmath.phase(wish.velocity_mps), *LOITERS[0], wish, motion)
        radius_m = math.copysign(max(abs(wish.radius_m), self._radius_m), wish.radius_m)
        return wish.centre_m.real, wish.centre_m.imag, wish.climb_mps, radius_m

    def _loiter(
        self, course_rad: float, ahead: float, side: int, wish: Wish, motion: Motion
    ) -> tuple[float, ...]:
        radius_m, speed_mps = side * self._radius_m, abs(motion.velocity_mps)
        centre_m = motion.position_m + loiter_towards(course_rad, speed_mps, ahead * self._radius_m, radius_m)
        return centre_m.real, centre_m.imag, wish.climb_mps, radius_m

    def _loiters(self, wish: Wish, motion: Motion) -> tuple[Array, Array]:
        courses_rad = (cmath.phase(wish.velocity_mps) + TURNS_RAD).tolist()
        options = [
            self._loiter(course, *loiter, wish, motion) for course in courses_rad for loiter in LOITERS
        ]
        deviations = np.repeat(
            (TURNS_RAD / (math.pi / 2)) ** 2 * (1 + LEFT_TURN_COST * (TURNS_RAD > 0)), len(LOITERS)
        )
        if self._last:  # it was safe to the end, so there is always a way out
            east_m, north_m, _, radius_m = self._last[2]
            options.append((east_m, north_m, wish.climb_mps, radius_m))
        return np.array(options), 1e-3 + np.append(deviations, 1.0)[: len(options)]

    def _velocities(self, wish: Wish, motion: Motion) -> tuple[Array, Array]:
        cruise_mps, wanted = self._model.speed_mps, wish.velocity_mps
        speeds_mps = [cruise_mps * share for share in SPEED_SHARES] + [abs(wanted), 1.0]
        across = np.append(np.outer(speeds_mps, np.exp(1j * (cmath.phase(wanted) + TURNS_RAD))), 0j)
        seen = across * wanted.conjugate()
        # Slowing is dearer than turning by the same amount: two aircraft that both stop never pass.
        deviations = abs(across - wanted) ** 2 + 2 * np.maximum(abs(wanted) ** 2 - seen.real, 0.0)
        deviations *= (1 + LEFT_TURN_COST * (seen.imag > 1e-6)) / cruise_mps**2
        options = np.column_stack(
            [across.real, across.imag, np.full(len(across), wish.climb_mps), 0 * deviations]
        )
        if abs(wish.climb_mps) < 0.5:
            return options, deviations
        level = options * (1, 1, 0, 1)
        return np.vstack([options, level]), np.append(deviations, deviations + 0.05)

    def _wanted_turn_radps(self) -> float:
        assert self._last
        _, motion, (east_m, north_m, _, radius_m) = self._last
        speed_mps, course_rad = cmath.polar(motion.velocity_mps)
        if speed_mps <= 1:
            return 0.0
        return orbit_turn_rate(motion.position_m - complex(east_m, north_m), course_rad, speed_mps, radius_m)

    def _wanted_turn_mps2(self) -> float:
        assert self._last
        turn_mps2 = self._wanted_turn_radps() * abs(self._last[1].velocity_mps)
        return limited(turn_mps2, self._model.acceleration_mps2).real

    def _follow(self, pose: Pose, motion: Motion) -> None:
        """Run the model on the last command, to know a fixed-wing's bank and to notice disobedience."""
        step_s = (pose.stamp_ns - self._last[0]) * 1e-9 if self._last else 0.0
        if not (self._last and pose.airborne and step_s < 1):
            self._turning_mps2, self._unexplained = 0.0, 0j
            return
        (_, before, (east, north, _, _)), model = self._last, self._model
        response = -math.expm1(-step_s / model.lag_s)
        if model.fixed_wing and abs(before.velocity_mps) > 1:
            self._turning_mps2 += (self._wanted_turn_mps2() - self._turning_mps2) * response
            turned = cmath.phase(
                (motion.velocity_mps - motion.wind_mps) / (before.velocity_mps - before.wind_mps or 1)
            )
            if abs(self._wanted_turn_radps()) < ABOUT_TURN_RADPS:
                self._unexplained += self._turning_mps2 / model.speed_mps * step_s - turned
        elif not model.fixed_wing:
            change = limited(
                (complex(east, north) - before.velocity_mps) * response, model.acceleration_mps2 * step_s
            )
            self._unexplained += (before.velocity_mps + change - motion.velocity_mps) / model.speed_mps
        self._unexplained *= math.exp(-step_s / HABIT_MEMORY_S)
