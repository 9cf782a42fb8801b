"""Point-mass aircraft with their autopilots. Each steers by where it believes it is."""

import math
from typing import NamedTuple

import numpy as np

from uav_core.columns import Array
from uav_core.component import to_ns
from uav_core.equipment import AIRSPEED_LAG_S, GRAVITY_MPS2, Airframe
from uav_core.frames import wrap
from uav_core.messages import FlightCommand
from uav_geo.terrain import Terrain
from uav_guidance.controllers import limited
from uav_guidance.laws import orbit_turn_rate

SUBSTEPS = 2
CLIMB_POWER = 0.3  # extra, at the fastest climb
DRAG_PER_S = 0.25  # how quickly a gust would carry off a multirotor that did not resist
YAW_RATE_RADPS = math.radians(60)
TOUCHDOWN_MPS, TOUCHDOWN_HEIGHT_M = 1.0, 3.0
HEIGHT_GAIN_PER_S = 0.4
FAILSAFE_NS = to_ns(30.0)  # without a command; then the autopilot flies straight home and lands


class Upsets(NamedTuple):
    """Each is east, north and up."""

    wind_mps: list[float]
    gust_mps: list[float]
    gps_error_m: list[float]


class Aircraft:
    def __init__(self, airframe: Airframe, home_m: Array, terrain: Terrain) -> None:
        self.airframe, self._terrain = airframe, terrain
        self.position_m: list[float] = home_m.tolist()
        self.velocity_mps = [0.0, 0.0, 0.0]
        self.heading_rad = math.pi / 2
        self.battery = 1.0
        self.airborne = self.has_flown = False
        self.ground_strikes = 0
        self.command: FlightCommand | None = None
        self.velocity_error_mps = 0j  # of its estimate
        self.strength = 1.0  # the share of a commanded speed that its motors give
        self.load = 1.0  # its mass over the airframe's, which slows every response
        self._home_m, self._landing_itself = home_m, False

    def advance(
        self, now_ns: int, step_s: float, wind_mps: Array, gust_mps: Array, gps_error_m: Array
    ) -> None:
        command = self.command
        if command is None:
            return
        if self.airborne and now_ns > command.expires_ns + FAILSAFE_NS:
            command = self._failsafe(command, now_ns, gps_error_m)
        else:
            self._landing_itself = False
        fresh = now_ns <= command.expires_ns
        if not self.airborne:
            if not (fresh and command.may_launch and self.battery > 0):
                return
            self.airborne = self.has_flown = True
        dt, upsets = step_s / SUBSTEPS, Upsets(wind_mps.tolist(), gust_mps.tolist(), gps_error_m.tolist())
        for _ in range(SUBSTEPS):
            climb_mps = self._steer(command, fresh, dt, upsets)
            self._climb(climb_mps if self.battery > 0 else -math.inf, upsets.gust_mps[2], command, dt)
            if not self.airborne:
                return

    def _failsafe(self, last: FlightCommand, now_ns: int, gps_error_m: Array) -> FlightCommand:
        radius_m, believed_m = self.airframe.loiter_radius_m, self.position_m + gps_error_m
        target_m = np.array([*self._home_m[:2], last.return_height_m or believed_m[2]])
        self._landing_itself |= math.dist(target_m[:2], believed_m[:2]) < 1.2 * radius_m + 2
        if self._landing_itself:
            target_m[2] = self._terrain.lowest_m - 2 * TOUCHDOWN_HEIGHT_M
        velocity_mps = HEIGHT_GAIN_PER_S * (target_m - believed_m)
        return FlightCommand(now_ns, now_ns, velocity_mps, target_m, radius_m, False, self._landing_itself)

    def _steer(self, command: FlightCommand, fresh: bool, dt: float, upsets: Upsets) -> float:
        """Update the horizontal velocity and the heading, and return the climb rate wanted."""
        raise NotImplementedError

    def _climb(self, wanted_mps: float, gust_mps: float, command: FlightCommand, dt: float) -> None:
        airframe, position, velocity = self.airframe, self.position_m, self.velocity_mps
        position[0] += velocity[0] * dt
        position[1] += velocity[1] * dt
        ground_m = self._terrain.height_m(position[0], position[1])
        near_ground = command.may_land and position[2] - ground_m < TOUCHDOWN_HEIGHT_M
        wanted_mps = min(
            max(wanted_mps, -TOUCHDOWN_MPS if near_ground else -airframe.climb_mps), airframe.climb_mps
        )
        velocity[2] += (wanted_mps - velocity[2]) * -math.expm1(
            -dt / airframe.lag_s
        ) + DRAG_PER_S * gust_mps * dt
        position[2] += velocity[2] * dt
        power = 1 + CLIMB_POWER * max(velocity[2], 0.0) / airframe.climb_mps
        self.battery = max(self.battery - power * dt / airframe.endurance_s, 0.0)
        if position[2] < ground_m:
            position[2] = ground_m
            if not command.may_launch or self.battery == 0:
                self.airborne, self.velocity_mps, self.command = False, [0.0, 0.0, 0.0], None
                self.ground_strikes += not command.may_land or self.battery == 0


class Multirotor(Aircraft):
    """Follows a ground velocity with a lag, within the acceleration that its bank allows."""

    def _steer(self, command: FlightCommand, fresh: bool, dt: float, upsets: Upsets) -> float:
        airframe, velocity, (wind, gust, _) = self.airframe, self.velocity_mps, upsets
        east, north, up = command.velocity_mps.tolist() if fresh else (0.0, 0.0, 0.0)
        wanted = limited(complex(east, north), airframe.cruise_speed_mps) * self.strength
        wanted -= self.velocity_error_mps
        steady_wind = complex(wind[0], wind[1])
        wanted = steady_wind + limited(
            wanted - steady_wind, airframe.cruise_speed_mps + airframe.max_wind_mps
        )
        now = complex(velocity[0], velocity[1])
        response = -math.expm1(-dt / (airframe.lag_s * self.load))
        now += limited((wanted - now) * response, airframe.acceleration_mps2 * dt / self.load)
        now += DRAG_PER_S * complex(gust[0], gust[1]) * dt
        velocity[0], velocity[1] = now.real, now.imag
        if abs(now) > 2.0:
            turn_rad = wrap(math.atan2(now.imag, now.real) - self.heading_rad)
            self.heading_rad = wrap(self.heading_rad + limited(turn_rad, YAW_RATE_RADPS * dt).real)
        return up


class FixedWing(Aircraft):
    """Banks to turn. It keeps its last loiter, at its cruise, for as long as no other comes."""

    bank_rad = 0.0
    _over_cruise_mps = 0.0

    def _steer(self, command: FlightCommand, fresh: bool, dt: float, upsets: Upsets) -> float:
        airframe, velocity, (wind, gust, error) = self.airframe, self.velocity_mps, upsets
        east_m, north_m, up_m = (np.add(self.position_m, error) - command.centre_m).tolist()
        airspeed_mps = airframe.cruise_speed_mps + self._over_cruise_mps
        wanted_mps = airframe.flyable_airspeed_mps(command.airspeed_mps * fresh) * self.strength
        self._over_cruise_mps += (wanted_mps - airspeed_mps) * -math.expm1(-dt / (AIRSPEED_LAG_S * self.load))
        velocity[0] = airspeed_mps * math.cos(self.heading_rad) + wind[0] + gust[0]
        velocity[1] = airspeed_mps * math.sin(self.heading_rad) + wind[1] + gust[1]
        course_rad, speed_mps = math.atan2(velocity[1], velocity[0]), math.hypot(velocity[0], velocity[1])
        rate_radps = orbit_turn_rate(complex(east_m, north_m), course_rad, speed_mps, command.radius_m)
        wanted_rad = limited(
            math.atan(rate_radps * speed_mps / GRAVITY_MPS2), math.radians(airframe.max_bank_deg)
        )
        self.bank_rad += (wanted_rad.real - self.bank_rad) * -math.expm1(-dt / (airframe.lag_s * self.load))
        turn_rad = GRAVITY_MPS2 * math.tan(self.bank_rad) / airspeed_mps * dt
        self.heading_rad = wrap(self.heading_rad + turn_rad)
        return -HEIGHT_GAIN_PER_S * up_m
