"""Learns the wind and the aircraft's response in flight, by recursive least squares within bounds.

Each estimate drifts as a random walk, so it goes on learning, and is projected back into its bounds after
each step. So no run of bad data can make the controller that inverts the model divide by zero or turn round.
"""

import math
from typing import NamedTuple

import numpy as np

from formation_control.conditions import STEP_S
from uav_core.columns import Array
from uav_core.equipment import AIRSPEED_LAG_S, Airframe
from uav_core.kernels import kernel
from uav_guidance.controllers import Motion, limited

LEAST_STRENGTH, MOST_STRENGTH = 0.4, 1.3
QUICKEST, SLOWEST = 1.5, 0.4  # rates of response, over the airframe's
MOST_DRIFT_MPS = 3.0  # of a multirotor; and of a fixed-wing's wind from its autopilot's


class Learnt(NamedTuple):
    drift_mps: complex  # a fixed-wing's wind; what a multirotor would do if told to hover
    strength: float  # the speed flown over the speed commanded
    lag_s: float


class BoundedEstimate:
    def __init__(self, mean: list[float], sigma: list[float], time_s: list[float], bounds: Array) -> None:
        """Each parameter may wander by its `sigma` in its `time_s`. `bounds` are (2, n)."""
        self.mean, self._covariance = np.array(mean, float), np.diag(np.square(sigma))
        self._limits = np.vstack([bounds, np.square(sigma), np.square(sigma) / time_s])
        self.learn(np.zeros((0, len(mean) + 1)), 1.0, 0.0)  # compiles the kernel

    def learn(self, rows: Array, variance: float, step_s: float) -> None:
        """Each row is the regressors and then what they explain."""
        _learn(self.mean, self._covariance, self._limits, rows, variance, step_s)


class MultirotorModel:
    """v̇ = (strength · command + drift - v) / lag."""

    def __init__(self, airframe: Airframe) -> None:
        self._most_mps2 = airframe.acceleration_mps2
        self._rate = -math.expm1(-STEP_S / airframe.lag_s) / STEP_S
        # With r its rate over the airframe's: r, r · (strength - 1), and r · drift.
        least = [SLOWEST, QUICKEST * (LEAST_STRENGTH - 1), -MOST_DRIFT_MPS, -MOST_DRIFT_MPS]
        most = [QUICKEST, QUICKEST * (MOST_STRENGTH - 1), MOST_DRIFT_MPS, MOST_DRIFT_MPS]
        self._estimate = BoundedEstimate(
            [1, 0, 0, 0], [0.08, 0.1, 0.3, 0.3], [20, 20, 6, 6], np.array([least, most])
        )

    def learnt(self, motion: Motion) -> Learnt:
        rate, excess, east, north = self._estimate.mean.tolist()
        strength = min(max(1 + excess / rate, LEAST_STRENGTH), MOST_STRENGTH)
        return Learnt(limited(complex(east, north) / rate, MOST_DRIFT_MPS), strength, 1 / (rate * self._rate))

    def learn(
        self, before: Motion, command_mps: complex, airspeed_mps: float, after: Motion, step_s: float
    ) -> None:
        velocity, seen = before.velocity_mps, (after.velocity_mps - before.velocity_mps) / step_s / self._rate
        wanted = command_mps - velocity
        if abs(seen) * self._rate < 0.85 * self._most_mps2:  # at its limit, it shows nothing of its lag
            rows = [
                (wanted.real, command_mps.real, 1, 0, seen.real),
                (wanted.imag, command_mps.imag, 0, 1, seen.imag),
            ]
            self._estimate.learn(np.array(rows), 0.1, step_s)


class FixedWingModel:
    """|v - wind| = strength · the commanded airspeed, lagged. Turns tell the wind from the strength."""

    def __init__(self, airframe: Airframe) -> None:
        self._airspeed_mps = airframe.cruise_speed_mps
        least, most = (
            [LEAST_STRENGTH, -MOST_DRIFT_MPS, -MOST_DRIFT_MPS],
            [MOST_STRENGTH, *[MOST_DRIFT_MPS] * 2],
        )
        self._estimate = BoundedEstimate([1, 0, 0], [0.04, 0.7, 0.7], [60, 200, 200], np.array([least, most]))

    def learnt(self, motion: Motion) -> Learnt:
        strength, east, north = self._estimate.mean.tolist()
        return Learnt(motion.wind_mps + complex(east, north), strength, AIRSPEED_LAG_S)

    def learn(
        self, before: Motion, command_mps: complex, airspeed_mps: float, after: Motion, step_s: float
    ) -> None:
        self._airspeed_mps += (airspeed_mps - self._airspeed_mps) * -math.expm1(-step_s / AIRSPEED_LAG_S)
        air_mps = after.velocity_mps - self.learnt(after).drift_mps
        heading = air_mps / max(abs(air_mps), 1.0)
        seen_mps = ((after.velocity_mps - after.wind_mps) * heading.conjugate()).real
        # A gust lasts many steps, so each counts for little.
        self._estimate.learn(
            np.array([(self._airspeed_mps, heading.real, heading.imag, seen_mps)]), 30.0, step_s
        )


@kernel
def _learn(mean: Array, P: Array, limits: Array, rows: Array, variance: float, step_s: float) -> None:
    """`limits` are the least and the most, and the variance's ceiling and growth, for each parameter."""
    size = len(mean)
    for i in range(size):
        P[i, i] = max(min(P[i, i] + limits[3, i] * step_s, limits[2, i]), P[i, i])
    for row in rows:
        cross = (P * row[:size]).sum(axis=1)
        spread = (cross * row[:size]).sum() + variance
        mean += cross * (row[size] - (mean * row[:size]).sum()) / spread
        P -= np.outer(cross, cross) / spread
    for i in range(size):
        mean[i] = min(max(mean[i], limits[0, i]), limits[1, i])
