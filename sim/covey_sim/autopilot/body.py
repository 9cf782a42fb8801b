"""The stand-in's airframe and gimbal on level ground, and the messages that report them."""

import math
from typing import Any

import numpy as np
from transforms3d.euler import euler2quat

from covey_sim.airframes import FixedWing, Multirotor
from covey_sim.payload import Gimbal
from uav_core.columns import Array
from uav_core.equipment import Airframe, Camera, Origin
from uav_core.frames import wrap
from uav_core.messages import FlightCommand, GimbalCommand, Raster
from uav_geo.geodesy import LocalFrame
from uav_geo.terrain import Terrain
from uav_links.autopilot.wire import mavlink

STILL = np.zeros(3)


class Body:
    """Positions are east, north and up from home."""

    def __init__(self, airframe: Airframe, home: Origin) -> None:
        ground = Terrain(Raster(0, np.zeros(2), 1.0, 2, np.zeros(4, np.float32)))
        self.aircraft = (FixedWing if airframe.fixed_wing else Multirotor)(airframe, np.zeros(3), ground)
        self.gimbal = Gimbal(Camera(), self.aircraft.heading_rad)
        self.frame, self.home_amsl_m = LocalFrame(home.latitude_deg, home.longitude_deg), home.height_m
        self.wind_mps = np.zeros(3)
        self.lean_rad = 0.0, 0.0  # the roll and pitch that it reports; a point mass has none
        self.look: tuple[float, float, bool] | None = None  # pitch, yaw, and whether that is from north

    @property
    def position_m(self) -> Array:
        return np.array(self.aircraft.position_m)

    @property
    def yaw_rad(self) -> float:
        return wrap(math.pi / 2 - self.aircraft.heading_rad)

    def to_local_m(self, latitude_e7: int, longitude_e7: int, amsl_m: float) -> Array:
        return np.array(
            [*self.frame.to_map(latitude_e7 / 1e7, longitude_e7 / 1e7), amsl_m - self.home_amsl_m]
        )

    def fly(self, target: Array, radius_m: float, airspeed_mps: float, climbs: bool, step_s: float) -> None:
        """`target` is a multirotor's velocity, or the centre of a fixed-wing's circle."""
        self.aircraft.command = FlightCommand(0, 0, target, target, radius_m, climbs, True, 0.0, airspeed_mps)
        self.aircraft.advance(0, step_s, self.wind_mps, STILL, STILL)

    def slew(self, step_s: float) -> None:
        if self.look:
            pitch_rad, yaw_rad, from_north = self.look
            self.gimbal.command = GimbalCommand(
                0, False, STILL, self.yaw_rad * from_north - yaw_rad, -pitch_rad
            )
        self.gimbal.advance(step_s, STILL, self.aircraft.heading_rad)

    def position_report(self, boot_ms: int) -> Any:
        (east_m, north_m, up_m), (east, north, up) = self.aircraft.position_m, self.aircraft.velocity_mps
        values = (
            *(1e7 * each for each in self.frame.to_geodetic(east_m, north_m)),
            *(1e3 * (up_m + self.home_amsl_m), 1e3 * up_m),
            *(100 * north, 100 * east, -100 * up),
            100 * math.degrees(self.yaw_rad) % 36_000,
        )
        return mavlink.MAVLink_global_position_int_message(boot_ms, *map(round, values))

    def home_report(self) -> Any:
        place = 1e7 * self.frame.latitude_deg, 1e7 * self.frame.longitude_deg, 1e3 * self.home_amsl_m
        return mavlink.MAVLink_home_position_message(*map(round, place), 0, 0, 0, (1, 0, 0, 0), 0, 0, 0)

    def gimbal_report(self, boot_ms: int, flags: int, from_north: bool) -> Any:
        yaw_rad = math.pi / 2 - self.gimbal.azimuth_rad - (0.0 if from_north else self.yaw_rad)
        turn, unknown = euler2quat(0.0, -self.gimbal.tilt_rad, yaw_rad).tolist(), [math.nan] * 3
        return mavlink.MAVLink_gimbal_device_attitude_status_message(
            0, 0, boot_ms, flags, turn, *unknown, 0, math.nan, math.nan, 1
        )
