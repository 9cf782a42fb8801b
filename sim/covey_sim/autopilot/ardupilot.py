"""ArduCopter and ArduPlane 4.6, as far as a companion computer can tell."""

import cmath
import math
from typing import Any, ClassVar

import numpy as np

from covey_sim.autopilot.body import STILL
from covey_sim.autopilot.plans import FENCE
from covey_sim.autopilot.stand_in import ACCEPTED, DENIED, FAILED, STEP_S, StandIn, velocity_of
from uav_core.columns import Array
from uav_links.autopilot.wire import mavlink

COMMON = {
    "SYSID_MYGCS": 255.0,
    "FENCE_TYPE": 7.0,
    "FENCE_ALT_MAX": 100.0,
    "FENCE_ACTION": 1.0,
    "MNT1_TYPE": 7.0,
}
INT_ONLY = 8
GLIDE_SLOPE_MIN_M = 15.0


class ArduPilot(StandIn):
    autopilot, fence_request = 3, mavlink.MAVLink_mission_request_message
    version = 4, 6, 2
    guided: ClassVar[int]
    failsafe: ClassVar[tuple[str, str]]  # its switch and its timeout
    _station_s: float | None = None  # when the watched system was last heard

    def _hear(self, message: Any, kind: str) -> None:
        if kind == "HEARTBEAT" and message.get_srcSystem() == self.parameters.get("SYSID_MYGCS"):
            self._station_s = self.time_s
        super()._hear(message, kind)

    def _obey(self, message: Any, command: str, params: list[float]) -> int:
        if command == "DO_SET_MODE":
            self.set_mode(int(params[1]))
        elif command == "REQUEST_MESSAGE" and params[0] == 148:
            number = int.from_bytes([*self.version, 255])
            self._framer.send(
                mavlink.MAVLink_autopilot_version_message(0, number, 0, 0, 0, *[[0] * 8] * 3, 0, 0, 0)
            )
        elif command == "DO_FENCE_ENABLE":
            if not self.plans.items[FENCE]:
                return FAILED
            self.fence_is_on = bool(params[0] and self.parameters["FENCE_ACTION"])
        elif command != "DO_GIMBAL_MANAGER_CONFIGURE":
            return super()._obey(message, command, params)
        return ACCEPTED

    def _watch_failsafes(self) -> None:
        is_on, timeout_s = (self.parameters[name] for name in self.failsafe)
        if is_on and self._station_s is not None and self.time_s - self._station_s > timeout_s:
            self._station_s = None
            self.say("GCS Failsafe")
            self.set_mode(self.returning)

    def _report_gimbal(self, boot_ms: int) -> None:
        """The flags say locked, yet the yaw is from the nose."""
        self._framer.send(self.body.gimbal_report(boot_ms, 60, from_north=False))


class ArduCopter(ArduPilot):
    first_mode, guided, returning, landing = 0, 4, 6, 9
    failsafe = "FS_GCS_ENABLE", "FS_GCS_TIMEOUT"
    defaults: ClassVar = COMMON | {
        "RTL_ALT": 1500, "RTL_CONE_SLOPE": 3, "GUID_TIMEOUT": 3, "FS_GCS_ENABLE": 0, "FS_GCS_TIMEOUT": 5,
        "WPNAV_SPEED": 1000, "WPNAV_SPEED_UP": 250, "WPNAV_SPEED_DN": 150, "WPNAV_ACCEL": 250,
    }  # fmt: skip

    def _hear(self, message: Any, kind: str) -> None:
        if kind == "SET_POSITION_TARGET_LOCAL_NED" and self.mode == self.guided:
            # It cancels a take-off, and on the ground it does nothing else.
            self._velocity_mps, self._setpoint_s, self._take_off_m = velocity_of(message), self.time_s, None
        super()._hear(message, kind)

    def _obey(self, message: Any, command: str, params: list[float]) -> int:
        if command != "NAV_TAKEOFF":
            return super()._obey(message, command, params)
        if not self.armed or self.is_flying or self.mode != self.guided:
            return FAILED
        self._take_off_m = params[6]
        return ACCEPTED

    def _watch_failsafes(self) -> None:
        super()._watch_failsafes()
        if self.time_s - self._setpoint_s > self.parameters["GUID_TIMEOUT"]:
            self._velocity_mps = STILL
        if not self.has_position and self.mode in (self.guided, self.returning):
            self.say("EKF Failsafe: changed to LAND Mode")
            self.set_mode(self.landing)

    @property
    def _return_height_m(self) -> float:
        return self.parameters["RTL_ALT"] / 100


class ArduPlane(ArduPilot):
    first_mode, landing, returning, taking_off, guided = 0, 10, 11, 13, 15
    failsafe = "FS_GCS_ENABL", "FS_LONG_TIMEOUT"
    defaults: ClassVar = COMMON | {
        "RTL_ALTITUDE": 100, "TKOFF_ALT": 50, "FS_GCS_ENABL": 0, "FS_LONG_ACTN": 0, "FS_LONG_TIMEOUT": 5,
        "AIRSPEED_MIN": 10, "AIRSPEED_MAX": 30,
    }  # fmt: skip
    _course_rad: float | None = None  # a commanded heading, which outlasts any later reposition
    _glide_from_m: Array | None = None
    _roll_rad = 0.0

    def set_mode(self, mode: int) -> None:
        if mode != self.mode:
            super().set_mode(mode)
            self._course_rad = self._glide_from_m = None
            self._take_off_m = self.parameters["TKOFF_ALT"] if mode == self.taking_off else None

    def _hear(self, message: Any, kind: str) -> None:
        if kind == "SET_ATTITUDE_TARGET" and message.type_mask == 254 and self.mode == self.guided:
            self._roll_rad, self._setpoint_s = 2 * math.atan2(message.q[1], message.q[0]), self.time_s
        super()._hear(message, kind)

    def _fly(self) -> None:
        """A commanded roll is flown as the circle that it gives."""
        if self.mode != self.guided or not self.is_flying or self.time_s - self._setpoint_s > 3:
            super()._fly()
            return
        velocity = complex(*self.body.aircraft.velocity_mps[:2])
        radius_m = abs(velocity) ** 2 / (9.81 * math.tan(-self._roll_rad) or 1e-3)
        centre_m = complex(*self.body.position_m[:2]) + 1j * radius_m * velocity / abs(velocity)
        target = np.array([centre_m.real, centre_m.imag, self._steer()[2]])
        self.body.fly(target, radius_m, self._airspeed_mps, False, STEP_S)

    def _obey(self, message: Any, command: str, params: list[float]) -> int:
        if command == "DO_REPOSITION":
            return self._reposition(message, params) if message.get_type() == "COMMAND_INT" else INT_ONLY
        if command == "NAV_TAKEOFF" or (command == "DO_LAND_START" and not self._has_landing):
            return FAILED
        if command == "DO_LAND_START":
            self.set_mode(self.landing)
        elif command == "DO_CHANGE_SPEED":
            is_flyable = self.parameters["AIRSPEED_MIN"] <= params[1] <= self.parameters["AIRSPEED_MAX"]
            if not is_flyable or self.mode != self.guided:
                return FAILED
            self._airspeed_mps = params[1]
        elif command == "GUIDED_CHANGE_HEADING" and self.mode == self.guided:
            self._course_rad = math.radians(90 - params[1])
        else:
            return super()._obey(message, command, params)
        return ACCEPTED

    def _reposition(self, message: Any, params: list[float]) -> int:
        if self.fence_is_on and not self.plans.allows(message.x, message.y):
            return DENIED
        if int(params[1]) & 1:
            self.set_mode(self.guided)
        if self.mode != self.guided:
            return FAILED
        amsl_m = message.z + self.body.home_amsl_m * (message.frame in (3, 6))
        self._centre_m, here_m = self.body.to_local_m(message.x, message.y, amsl_m), self.body.position_m
        self._glide_from_m = here_m if here_m[2] - self._centre_m[2] > GLIDE_SLOPE_MIN_M else None
        thinness = math.exp(amsl_m / 10_200)
        self._radius_m = (params[2] or 80.0) * thinness * (1 if params[3] else -1)
        return ACCEPTED

    def _steer(self) -> Array:
        centre_m, here_m = super()._steer().copy(), self.body.position_m
        if self._course_rad is not None:
            ahead_m = cmath.rect(1e4, self._course_rad)
            return here_m + np.array([ahead_m.real, ahead_m.imag, 0.0])
        if (start_m := self._glide_from_m) is not None:
            left_m, whole_m = (math.dist(each[:2], centre_m[:2]) for each in (here_m, start_m))
            if left_m > 1.2 * abs(self._radius_m):
                centre_m[2] += (start_m[2] - centre_m[2]) * left_m / max(whole_m, left_m)
        return centre_m

    @property
    def _return_height_m(self) -> float:
        return self.parameters["RTL_ALTITUDE"]
