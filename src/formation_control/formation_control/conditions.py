"""What the airframe and the airspace allow a formation."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from uav_core.columns import Array
from uav_core.equipment import Airframe
from uav_core.messages import Mission
from uav_guidance.airspace import Spacing, working_space
from uav_guidance.safety.traffic import DOUBT_SHARE, FRESH_S

STEP_S = 0.2  # between poses, for which the loops are certified
# Shares of an airframe's limits that a plan may use. The rest is for gusts and errors.
SPEED_SHARE, ACCELERATION_SHARE, AIRSPEED_SHARE = 0.87, 0.35, 0.7
PASSING = 1.45  # slots this many berths apart can change places safely: a little over √2


@dataclass(frozen=True, slots=True, eq=False)
class Conditions:
    airframe: Airframe
    count: int
    separation_m: float
    shares_levels: bool
    lane_spacing_m: float
    space: Any | None = None  # shapely; None is anywhere

    @staticmethod
    def of(mission: Mission, airframe: Airframe, members: Array) -> "Conditions":
        levels_m = mission.levels_m[np.isin(mission.aircraft, members)]
        shared, space = len(np.unique(levels_m)) < len(levels_m), working_space(mission, airframe)
        return Conditions(airframe, len(members), mission.separation_m, shared, mission.lane_spacing_m, space)

    @property
    def berth_m(self) -> float:
        """Between two slots, seen from above. On one level, the safety filter must have no cause to act."""
        if not self.shares_levels:
            return self.separation_m
        cruise_mps = self.airframe.cruise_speed_mps
        braking_m = (SPEED_SHARE * cruise_mps) ** 2 / self.airframe.acceleration_mps2 / 2
        return Spacing.of(self.airframe, self.separation_m).across_m + (
            DOUBT_SHARE * cruise_mps * FRESH_S + braking_m
        )

    @property
    def spacing_m(self) -> float:
        """The default."""
        return math.ceil(self.berth_m * (1.5 if self.shares_levels else 2.0))

    def airspeed_spread_mps(self, slots: Array, radius_m: float) -> float:
        """How far from their cruise fixed-wings must fly, in a turn in the strongest wind.

        A slot b to the side moves b / R faster than the centre. One a ahead meets the wind a / R sooner.
        """
        cruise_mps, wind_mps = self.airframe.cruise_speed_mps, self.airframe.max_wind_mps
        return (
            float(((cruise_mps + wind_mps) * abs(slots.imag) + wind_mps * abs(slots.real)).max()) / radius_m
        )
