"""A bank of sliding controllers, mixed by a probability.

For an error e from the station, s = ė + λe is the sliding surface, and the acceleration a_station + λė + K s
drives it to 0. The airframe's limit on acceleration is the saturation outside the boundary layer. Each
controller has its own λ and K, and the bank's output is Σ pᵢ uᵢ.
"""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy.linalg import expm

from formation_control.certificates import Certificate, certify
from formation_control.conditions import STEP_S
from formation_control.settings import Follow, Formation, Gains
from uav_core.columns import Array
from uav_core.equipment import Airframe

RESPONSES = (0.8, 1.2)  # the acceleration achieved, over that which the learnt model expects
LATENESS_S = 0.2  # of a command, beyond the airframe's own lag
# The smooth one matches speed but makes up distance slowly, so it does not overshoot at each start and stop.
SMOOTH, TIGHT = Gains(surface_per_s=0.05, reach_per_s=1.8), Gains(surface_per_s=1.0, reach_per_s=2.4)


def follow_gains(follow: Follow) -> tuple[Gains, ...]:
    return follow.bank or (SMOOTH, TIGHT)


def formation_gains(formation: Formation, airframe: Airframe) -> tuple[Gains, ...]:
    late_s = response_s(airframe)
    return (formation.gains or Gains(surface_per_s=0.9 / (1 + late_s), reach_per_s=2.1 / (1 + 2 * late_s)),)


def response_s(airframe: Airframe) -> float:
    """The lag of acceleration. A multirotor's own lag is cancelled, and a fixed-wing's of bank is not."""
    return LATENESS_S + airframe.lag_s * airframe.fixed_wing


def closed_loop(gains: Gains, airframe: Airframe, response: float = 1.0) -> Array:
    """One step of (position, velocity, acceleration) on one axis, from a still station."""
    rate = 1 / response_s(airframe)
    held = expm(STEP_S * np.array([[0, 1, 0, 0], [0, 0, 1, 0], [0, 0, -rate, rate * response], [0, 0, 0, 0]]))
    surface, reach = gains.surface_per_s, gains.reach_per_s
    return np.asarray(held[:3, :3] - np.outer(held[:3, 3], (surface * reach, surface + reach, 0)))


@cache
def certificate(gains: tuple[Gains, ...], airframe: Airframe, must_blend: bool = False) -> Certificate:
    """Raises UnstableError."""
    loops = [[closed_loop(each, airframe, response) for response in RESPONSES] for each in gains]
    return certify(loops, STEP_S, must_blend)


class Bank:
    def __init__(self, gains: Sequence[Gains], blends: bool = True, dwell_s: float = 0.0) -> None:
        """With a dwell time it never blends."""
        self.gains, self._blends, self._dwell_s = gains, blends and not dwell_s, dwell_s
        self._active, self._switched_s = len(gains) - 1, -math.inf

    def weights(self, agitation: float, now_s: float) -> list[float]:
        """An agitation of 0 wants the first controller, and 1 the last."""
        place = min(max(agitation, 0.0), 1.0) * (len(self.gains) - 1)
        if not self._blends:
            if round(place) != self._active and now_s - self._switched_s >= self._dwell_s - 1e-6:
                self._active, self._switched_s = round(place), now_s
            place = self._active
        return [max(1.0 - abs(place - row), 0.0) for row in range(len(self.gains))]
