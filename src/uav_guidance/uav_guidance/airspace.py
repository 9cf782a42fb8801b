"""The room that an aircraft needs, which mission control plans for and the safety filter keeps.

Each aircraft works at its own level, and climbs and descends only in a column above its home. Lower aircraft
keep out of that column. So aircraft on different levels stay apart even when they cannot hear each other.
"""

from dataclasses import dataclass

from uav_core.equipment import Airframe

MARGIN_S = 0.8  # of flight at cruise speed: GPS error and a late command, on top of every limit
LEAST_MARGIN_M = 8.0


@dataclass(frozen=True)
class Spacing:
    margin_m: float  # kept from the fence
    across_m: float  # kept from another aircraft horizontally...
    above_m: float  # ...unless this far above or below it
    level_gap_m: float
    column_radius_m: float
    fence_room_m: float  # needed between a route and the fence

    @staticmethod
    def of(airframe: Airframe, separation_m: float) -> "Spacing":
        turn_m = airframe.loiter_radius_m
        margin_m = max(MARGIN_S * airframe.cruise_speed_mps, LEAST_MARGIN_M, turn_m / 4)
        level_gap_m = separation_m + max(5.0, separation_m / 3)
        return Spacing(
            margin_m,
            separation_m + margin_m,
            (separation_m + level_gap_m) / 2,
            level_gap_m,
            max(1.5 * turn_m, 4.0),
            margin_m + max(3.5 * turn_m, 1.5 * airframe.cruise_speed_mps),
        )

    @property
    def keep_out_m(self) -> float:
        """Kept from the home of an aircraft that passes through our level."""
        return self.column_radius_m + self.across_m

    @property
    def home_gap_m(self) -> float:
        """The least distance between two homes."""
        return self.keep_out_m + self.column_radius_m + self.margin_m
