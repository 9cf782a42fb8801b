"""Obstacles that the fleet is not told of, and the range sensor that finds them.

Each is an upright cylinder that reaches every level, like a mast or a tethered balloon.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import shapely
from pydantic import Field

from covey_sim.streams import stream
from uav_core.columns import Array
from uav_core.config import Settings
from uav_core.equipment import Airframe
from uav_core.messages import RangeScan
from uav_guidance.obstacles.sensor import RangeSensor

LOOP_S = 120.0  # for a moving obstacle to go round its circle
PLACING_TRIES = 100


class ObstacleField(Settings):
    static: int = Field(0, ge=0, le=200, description="Obstacles that stand still.")
    moving: int = Field(0, ge=0, le=50, description="Obstacles that go round a circle every two minutes.")
    pop_up: int = Field(0, ge=0, le=50, description="Obstacles that appear only when an aircraft is near.")
    radius_m: float = Field(8.0, ge=1, le=100, description="Of the widest; the rest are down to half of it.")
    speed_mps: float = Field(3.0, gt=0, le=15, description="Of those that move.")
    warning_s: float = Field(6.0, ge=1, le=60, description="Of flight, left when a pop-up appears.")


class Cylinder(NamedTuple):
    east_m: float
    north_m: float
    radius_m: float
    pop_up_m: float = math.inf  # it appears once an aircraft is this near its side
    loop_m: float = 0.0  # the radius of the circle that it goes round, about (east_m, north_m)
    rate_radps: float = 0.0
    phase_rad: float = 0.0


def scatter(
    field: ObstacleField, area: Any, homes_m: Array, airframe: Airframe, clear_m: float, seed: int
) -> tuple[Cylinder, ...]:
    """Obstacles anywhere in a shapely area that stay `clear_m` from every home; fewer if there is no room."""
    rng, (west, south, east, north) = stream(seed, "obstacles"), area.bounds
    warning_m, loop_m = field.warning_s * airframe.cruise_speed_mps, field.speed_mps * LOOP_S / math.tau
    kinds = [(math.inf, 0.0)] * field.static + [(math.inf, loop_m)] * field.moving
    cylinders = []
    for pop_up_m, own_loop_m in kinds + [(warning_m, 0.0)] * field.pop_up:
        places_m = rng.uniform((west, south), (east, north), (PLACING_TRIES, 2))
        radius_m, phase_rad = field.radius_m * rng.uniform(0.5, 1), rng.uniform(0, math.tau)
        from_homes_m = np.linalg.norm(places_m[:, None] - homes_m[:, :2], axis=2).min(axis=1)
        good = shapely.contains_xy(area, *places_m.T) & (from_homes_m > clear_m + own_loop_m + radius_m)
        for east_m, north_m in places_m[good][:1].tolist():
            motion = own_loop_m, math.tau / LOOP_S, phase_rad
            cylinders.append(Cylinder(east_m, north_m, radius_m, pop_up_m, *motion))
    return tuple(cylinders)


class ObstacleCourse:
    def __init__(self, cylinders: tuple[Cylinder, ...]) -> None:
        self._all = Cylinder(*np.reshape(cylinders, (-1, len(Cylinder._fields))).T)
        self._up = np.isinf(self._all.pop_up_m)
        self.circles = np.empty((0, 3))  # east, north and radius of those that are up
        self.least_clearance_m = math.inf

    def advance(self, time_s: float, flying_m: Array) -> None:
        each = self._all
        angle_rad = each.phase_rad + each.rate_radps * time_s
        east_m = each.east_m + each.loop_m * np.cos(angle_rad)
        north_m = each.north_m + each.loop_m * np.sin(angle_rad)
        apart_m = np.hypot(east_m - flying_m[:, :1], north_m - flying_m[:, 1:2]) - each.radius_m
        nearest_m = apart_m.min(axis=0, initial=math.inf)
        self._up = self._up | (nearest_m < each.pop_up_m)
        self.circles = np.column_stack([east_m, north_m, each.radius_m])[self._up]
        self.least_clearance_m = float(nearest_m[self._up].min(initial=self.least_clearance_m))


class Scanner:
    """Gives a return for each obstacle in reach that no nearer one hides, and false ones anywhere."""

    def __init__(self, sensor: RangeSensor, rng: np.random.Generator) -> None:
        self._sensor, self._rng = sensor, rng
        self._reach_m = sensor.reach_m

    def sweep(self, now_ns: int, position_m: list[float], circles: Array) -> RangeScan:
        sensor, rng = self._sensor, self._rng
        near = sorted(
            (
                math.hypot(x - position_m[0], y - position_m[1]),
                math.atan2(y - position_m[1], x - position_m[0]),
                r,
            )
            for x, y, r in circles.tolist()
        )
        returns, shadows = [], list[tuple[float, float]]()
        for range_m, bearing_rad, radius_m in near:
            if range_m > self._reach_m:
                break
            half_rad = math.asin(radius_m / max(range_m, radius_m))
            hidden = any(
                abs(math.remainder(bearing_rad - middle, math.tau)) + half_rad < half
                for middle, half in shadows
            )
            shadows.append((bearing_rad, half_rad))
            if not hidden and rng.random() < sensor.detection_probability:
                noise = sensor.range_noise_m, math.radians(sensor.bearing_noise_deg), sensor.range_noise_m
                returns.append(rng.standard_normal(3) * noise + (range_m, bearing_rad, 2 * radius_m))
        for share, turn, width in rng.random((rng.poisson(sensor.false_returns), 3)).tolist():
            returns.append(np.array([self._reach_m * math.sqrt(share), math.tau * turn, 1 + 10 * width]))
        return RangeScan(now_ns, self._reach_m, *np.reshape(returns, (-1, 3)).T)
