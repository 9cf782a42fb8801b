"""The autopilot's streams, as one `Telemetry` on the map's datum.

An autopilot's height above the sea can be out by metres, or by the whole geoid. So heights are taken from the
terrain at its home, and its own height above that.
"""

import cmath
import math
from contextlib import suppress
from typing import Any

import numpy as np

from uav_core.columns import Array, pair
from uav_core.component import to_ns
from uav_core.equipment import Origin
from uav_core.messages import Telemetry
from uav_geo.geodesy import LocalFrame
from uav_geo.terrain import Terrain
from uav_links.autopilot.gimbal import NADIR, REPORT, from_level, from_north, reported_angles
from uav_links.autopilot.vehicle import Vehicle
from uav_links.autopilot.wire import AUTOPILOT, DEGREES_E7, LONG_AGO_NS, RefusalError, Steps, Wire, mavlink

PERIOD_S = 0.2  # the controllers are tuned for it
PERIODS_S = {
    "GLOBAL_POSITION_INT": PERIOD_S, "ATTITUDE": PERIOD_S / 2, "EXTENDED_SYS_STATE": 0.5, "SYS_STATUS": 1.0,
    "GPS_RAW_INT": 1.0, "HOME_POSITION": 2.0, "SYSTEM_TIME": 2.0,
}  # fmt: skip
GAP_NS = to_ns(2.5 * PERIOD_S)  # an older sample is not carried forward
UNKNOWN_BATTERY = 0.05  # the safety filter goes home on this, and does not launch


def request_streams(wire: Wire, periods_s: dict[str, float]) -> Steps[None]:
    """A stream that is refused shows later, as what is missing."""
    for name, period_s in periods_s.items():
        with suppress(RefusalError):
            number = getattr(mavlink, f"MAVLINK_MSG_ID_{name}")
            yield from wire.command(
                f"for {name}", mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, number, period_s * 1e6
            )


class Locator:
    def __init__(self, vehicle: Vehicle, origin: Origin, has_gimbal: bool) -> None:
        self._vehicle, self._origin_m, self._has_gimbal = vehicle, origin.height_m, has_gimbal
        self.frame = LocalFrame(origin.latitude_deg, origin.longitude_deg)
        self.terrain: Terrain | None = None
        self.position_m, self.heading_rad = np.full(3, math.nan), 0.0  # on the map; kept through an outage
        self.has_servos = False  # then the gimbal's angles are from the airframe
        self._angles = NADIR
        self._stamp_ns = self._gimbal_ns = LONG_AGO_NS

    @property
    def home_m(self) -> Array | None:
        """The autopilot's own, on the map. Until it is armed, that is where it stands."""
        vehicle, home = self._vehicle, self._vehicle.last("HOME_POSITION")
        if self.terrain is None or (vehicle.armed and not home):
            return None
        at_m = self._to_map(home.latitude, home.longitude) if vehicle.armed else self.position_m[:2].tolist()
        return np.array([*at_m, self.terrain.height_m(*at_m)]) if math.isfinite(sum(at_m)) else None

    @property
    def clearance_m(self) -> float:
        east_m, north_m, up_m = self.position_m.tolist()
        is_known = self.terrain and math.isfinite(east_m + up_m)
        return up_m - self.terrain.height_m(east_m, north_m) if self.terrain and is_known else math.nan

    def amsl_m(self, up_m: float) -> float:
        """A height on the map, as the autopilot counts it."""
        home_m, vehicle = self.home_m, self._vehicle
        if home_m is None:
            return up_m + self._origin_m
        return float(up_m - home_m[2] + vehicle.amsl_m - vehicle.height_m * vehicle.armed)

    def telemetry(self, message: Any, zoom: float, now_ns: int) -> Telemetry | None:
        """It is stamped with the gimbal's report: a position can be carried forward, and a slew cannot."""
        vehicle, kind = self._vehicle, message.get_type()
        from_gimbal = kind == REPORT and self._has_gimbal and abs(math.hypot(*message.q) - 1) < 0.01
        if from_gimbal:
            self._gimbal_ns = now_ns
        elif kind != "GLOBAL_POSITION_INT" or now_ns - self._gimbal_ns < GAP_NS:
            return None
        fix, attitude = vehicle.last("GLOBAL_POSITION_INT"), vehicle.last("ATTITUDE")
        status, stamp_of = vehicle.last("SYS_STATUS"), vehicle.clock.stamp_ns
        if not (fix and attitude and status and vehicle.heard and vehicle.fresh("EXTENDED_SYS_STATE")):
            return None
        stamp_ns = stamp_of(message.time_boot_ms) if message.get_srcComponent() == AUTOPILOT else now_ns
        fix_age_ns, turn_age_ns = (stamp_ns - stamp_of(each.time_boot_ms) for each in (fix, attitude))
        is_due = stamp_ns - self._stamp_ns >= to_ns(0.7 * PERIOD_S)
        if not (is_due and vehicle.fresh("GLOBAL_POSITION_INT")) or max(fix_age_ns, turn_age_ns) > GAP_NS:
            return None
        self._stamp_ns = stamp_ns
        self.heading_rad = from_north(attitude.yaw + attitude.yawspeed * turn_age_ns * 1e-9)
        if from_gimbal:
            angles = reported_angles(message, self.heading_rad)
            self._angles = from_level(angles, attitude) if self.has_servos else angles
        elif not self._has_gimbal:
            self._angles = from_level(NADIR, attitude)
        velocity_mps = np.array([fix.vy, fix.vx, -fix.vz]) / 100
        moved_m, place = velocity_mps * fix_age_ns * 1e-9, (math.nan, math.nan)
        if vehicle.has_position:
            self.position_m[:2] = self._to_map(fix.lat, fix.lon) + moved_m[:2]
            place = self.frame.to_geodetic(*self.position_m[:2].tolist())
        if vehicle.armed and self.terrain and self.home_m is None:
            return None  # the datum is not known yet
        self.position_m[2] = vehicle.amsl_m + moved_m[2] - self.amsl_m(0.0)
        return Telemetry(
            stamp_ns,
            *place,
            float(self.position_m[2] + self._origin_m),
            velocity_mps,
            self.heading_rad,
            np.array(self._angles),
            status.battery_remaining / 100 if status.battery_remaining >= 0 else UNKNOWN_BATTERY,
            vehicle.airborne,
            self._wind_mps(),
            zoom,
        )

    def _to_map(self, latitude_e7: int, longitude_e7: int) -> tuple[float, float]:
        return self.frame.to_map(latitude_e7 / DEGREES_E7, longitude_e7 / DEGREES_E7)

    def _wind_mps(self) -> Array:
        wind, towards = self._vehicle.fresh("WIND", "WIND_COV"), 0j
        if wind and wind.get_type() == "WIND":  # says where it blows from
            towards = -wind.speed * cmath.exp(1j * from_north(math.radians(wind.direction)))
        elif wind:
            towards = complex(wind.wind_y, wind.wind_x)
        return pair(towards if cmath.isfinite(towards) and self._vehicle.airborne else 0j)
