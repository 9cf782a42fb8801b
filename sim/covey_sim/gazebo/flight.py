"""Aircraft whose bodies are in Gazebo.

The embedded point mass stays as the autopilot's outer loop. From where the body really is, it takes off, steers,
runs its battery down, fails safe and lands; and the motion that it would have made is the body's setpoint.
"""

import math

import numpy as np

from covey_sim.airframes import Aircraft, FixedWing, Multirotor
from covey_sim.gazebo.bridge.protocol import Placing, Setpoint, State
from uav_core.columns import Array

CALM = np.zeros(3)


class Embodied(Aircraft):
    _shaped_mps = (0.0, 0.0, 0.0)
    _met: tuple[Array, Array, Array] = CALM, CALM, CALM  # wind, gust and error of position
    state: State | None = None  # the body's, when it last flew

    @property
    def placing(self) -> Placing:
        east_m, north_m, up_m = self.position_m
        return east_m, north_m, up_m, 0.0, 0.0, self.heading_rad

    def setpoint(self, now_ns: int, step_s: float) -> Setpoint:
        """For the step that ends at `now_ns`."""
        wind_mps, gust_mps, gps_error_m = self._met
        self.velocity_mps = list(self._shaped_mps)
        super().advance(now_ns, step_s, wind_mps, CALM, gps_error_m)
        east, north, up = self.velocity_mps
        self._shaped_mps = east, north, up
        if not self.airborne:
            return Setpoint(self.placing)
        bank_rad = self.bank_rad if isinstance(self, FixedWing) else 0.0
        return Setpoint(None, self._shaped_mps, self.heading_rad, bank_rad, tuple(gust_mps.tolist()))

    def follow(self, state: State) -> None:
        self.state = state
        if self.airborne:
            self.position_m, self.velocity_mps = list(state.position_m), list(state.velocity_mps)
            if isinstance(self, FixedWing):
                east, north, _ = state.velocity_mps - self._met[0]
                self.heading_rad = math.atan2(north, east)

    def advance(
        self, now_ns: int, step_s: float, wind_mps: Array, gust_mps: Array, gps_error_m: Array
    ) -> None:
        """Gazebo has moved it already; the air and the error are for the next step."""
        self._met = wind_mps, gust_mps, gps_error_m


class GazeboMultirotor(Embodied, Multirotor):
    pass


class GazeboFixedWing(Embodied, FixedWing):
    pass
