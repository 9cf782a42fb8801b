"""Aircraft whose bodies are in Gazebo.

The embedded point mass stays as the autopilot's outer loop. From where the body really is, it takes off,
steers, runs its battery down, fails safe and lands. The motion that it would have made is the setpoint.
"""

import math

import numpy as np

from covey_sim.airframes import Aircraft, FixedWing, Multirotor
from covey_sim.gazebo.bridge.protocol import Placing, Setpoint, State, Vector
from uav_core.columns import Array

CALM = np.zeros(3)


def vector_of(values: Array | list[float]) -> Vector:
    """In plain floats, since Gazebo's Python may have another NumPy."""
    east, north, up = map(float, values)
    return east, north, up


class Embodied(Aircraft):
    _shaped_mps = (0.0, 0.0, 0.0)
    _met: tuple[Array, Array, Array] = CALM, CALM, CALM  # wind, gust and error of position

    @property
    def placing(self) -> Placing:
        return *vector_of(self.position_m), 0.0, 0.0, self.heading_rad

    def setpoint(self, now_ns: int, step_s: float, crashed: bool) -> Setpoint:
        """For the step that ends at `now_ns`."""
        if crashed:
            east_m, north_m, _ = vector_of(self.position_m)
            return Setpoint((east_m, north_m, self._terrain.height_m(east_m, north_m), 0.0, 0.0, 0.0))
        wind_mps, gust_mps, gps_error_m = self._met
        self.velocity_mps = list(self._shaped_mps)
        super().advance(now_ns, step_s, wind_mps, CALM, gps_error_m)
        self._shaped_mps = vector_of(self.velocity_mps)
        if not self.airborne:
            return Setpoint(self.placing)
        bank_rad = self.bank_rad if isinstance(self, FixedWing) else 0.0
        return Setpoint(None, self._shaped_mps, self.heading_rad, bank_rad, vector_of(gust_mps))

    def follow(self, state: State) -> None:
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
