"""What the stand-in's flavours share: streams, commands, parameters, arming, and returning and landing."""

import cmath
import math
from typing import Any, ClassVar

import numpy as np

from covey_sim.autopilot.body import STILL, Body
from covey_sim.autopilot.plans import MISSION, TRANSFERS, Plans
from uav_core.columns import Array
from uav_core.equipment import Airframe, Origin
from uav_links.autopilot.wire import Framer, mavlink

STEP_S = 0.1
READY_S = 3.0  # from boot to a position; a real one takes most of a minute
IDLE_S = 10.0  # armed on the ground; then a multirotor disarms
ACCEPTED, DENIED, UNSUPPORTED, FAILED = 0, 2, 3, 4
FORCE = 21196
FENCE_BIT, PREARM_BIT = 1 << 20, 1 << 28


class StandIn:
    """Give it bytes with `receive`, move it on with `step`, and take its bytes with `take`."""

    autopilot: ClassVar[int]
    fence_request: ClassVar[type]
    defaults: ClassVar[dict[str, float]]
    first_mode: ClassVar[int]
    returning: ClassVar[int]
    landing: ClassVar[int]

    def __init__(self, system: int, home: Origin, airframe: Airframe, utc_s: float = 0.0) -> None:
        self.system, self.airframe, self.body = system, airframe, Body(airframe, home)
        self.parameters, self.plans = dict(self.defaults), Plans(self.fence_request)
        self._framer, self._gimbal_framer = Framer(system, 1), Framer(system, 154)
        self.utc_s, self.time_s = utc_s, 0.0
        self.has_gps = self.has_gimbal = True
        self.failing_check = ""
        self.zoom_percent = 0.0
        self.reboot()

    def reboot(self) -> None:
        self._steps, self.mode, self.armed, self.fence_is_on = 0, self.first_mode, False, False
        self._periods: dict[int, int] = {0: round(1 / STEP_S)}  # in steps, by message id
        self._armed_s = self._setpoint_s = -math.inf
        self._velocity_mps, self._airspeed_mps = STILL, 0.0
        self._centre_m, self._radius_m = STILL, self.airframe.loiter_radius_m
        self._take_off_m: float | None = None
        self._is_descending = self._was_outside = False

    @property
    def boot_s(self) -> float:
        return self._steps * STEP_S

    @property
    def position_m(self) -> Array:
        return self.body.position_m

    @property
    def is_flying(self) -> bool:
        return self.body.aircraft.airborne

    @property
    def has_position(self) -> bool:
        return self.has_gps and self.boot_s >= READY_S

    def receive(self, data: bytes, since_step_s: float = 0.0) -> None:
        for message in self._framer.parse(data):
            if message.get_type() == "TIMESYNC" and not message.tc1:
                boot_ns = round((self.boot_s + since_step_s) * 1e9)
                self._framer.send(mavlink.MAVLink_timesync_message(boot_ns or 1, message.ts1))
            elif getattr(message, "target_system", 0) in (0, self.system):
                self._hear(message, message.get_type())

    def take(self) -> bytes:
        return b"".join(self._framer.take_frames() + self._gimbal_framer.take_frames())

    def step(self) -> None:
        self._steps, self.time_s, was_flying = self._steps + 1, self.time_s + STEP_S, self.is_flying
        if self.armed:
            self._watch_fence()
            self._watch_failsafes()
            self._fly()
            is_idle = not self.airframe.fixed_wing and self.time_s - self._armed_s > IDLE_S
            if not self.is_flying and (was_flying or is_idle):
                self.armed, self._take_off_m = False, None
        self.body.slew(STEP_S)
        for number, period in self._periods.items():
            if self._steps % period == 0:
                self._report(mavlink.mavlink_map[number].msgname)

    def set_mode(self, mode: int) -> None:
        """As a pilot's switch does. A fixed-wing circles where it is."""
        if mode != self.mode:
            self.mode, self._is_descending, self._take_off_m = mode, False, None
            radius_m = self.airframe.loiter_radius_m
            self._centre_m, self._radius_m = self.body.position_m, math.copysign(radius_m, self._radius_m)
            self._velocity_mps, self._airspeed_mps = STILL, 0.0
            self._report("HEARTBEAT")

    def say(self, text: str) -> None:
        """A long text goes in pieces."""
        for piece, start in enumerate(range(0, len(text), 50)):
            chunk = text[start : start + 50].encode()
            self._framer.send(mavlink.MAVLink_statustext_message(2, chunk, int(len(text) > 50), piece))

    @property
    def _may_lift_off(self) -> bool:
        return self._take_off_m is not None

    @property
    def _has_landing(self) -> bool:
        return any(item.command == mavlink.MAV_CMD_DO_LAND_START for item in self.plans.items[MISSION])

    def _hear(self, message: Any, kind: str) -> None:
        send = self._framer.send
        if kind in ("COMMAND_LONG", "COMMAND_INT"):
            last = ("param5", "param6", "param7") if kind == "COMMAND_LONG" else ("x", "y", "z")
            params = [getattr(message, name) for name in ("param1", "param2", "param3", "param4", *last)]
            asker = message.get_srcSystem(), message.get_srcComponent()
            known = mavlink.enums["MAV_CMD"].get(message.command)
            result = self._obey(message, known.name[8:], params) if known else UNSUPPORTED
            send(mavlink.MAVLink_command_ack_message(message.command, result, 0, 0, *asker))
        elif kind in ("PARAM_SET", "PARAM_REQUEST_READ") and (name := message.param_id) in self.parameters:
            held = self._store(name, message.param_value) if kind == "PARAM_SET" else self.parameters[name]
            send(mavlink.MAVLink_param_value_message(name.encode(), held, 9, 0, 65_535))
        elif kind in TRANSFERS:
            for answer in self.plans.answer(message):
                send(answer)
        elif kind == "GIMBAL_MANAGER_SET_PITCHYAW" and self._may_point(message):
            self.body.look = message.pitch, message.yaw, bool(message.flags & 16)

    def _obey(self, message: Any, command: str, params: list[float]) -> int:
        if command == "SET_MESSAGE_INTERVAL":
            if params[0] not in mavlink.mavlink_map or params[2]:
                return DENIED
            self._periods[int(params[0])] = max(round(params[1] * 1e-6 / STEP_S), 1)
            if params[1] < 0:
                del self._periods[int(params[0])]
            return ACCEPTED
        if command == "COMPONENT_ARM_DISARM":
            return self._arm(bool(params[0]), params[1] == FORCE)
        if command == "SET_CAMERA_ZOOM" and params[0] == 2:
            self.zoom_percent = params[1]
            return ACCEPTED
        return UNSUPPORTED

    def _arm(self, arms: bool, is_forced: bool) -> int:
        check = self.failing_check or ("" if self.has_position else "Need Position Estimate")
        if not is_forced and (check if arms else self.is_flying):
            self.say(f"Arm: {check}" if arms else "Disarm: in flight")
            return FAILED
        self._armed_s = self._armed_s if self.armed else self.time_s
        self.armed = arms
        return ACCEPTED

    def _fly(self) -> None:
        self.body.fly(self._steer(), self._radius_m, self._airspeed_mps, self._may_lift_off, STEP_S)

    def _steer(self) -> Array:
        """A multirotor's velocity, or a fixed-wing's centre."""
        here_m, fixed_wing = self.body.position_m, self.airframe.fixed_wing
        if self._take_off_m is not None:
            ahead_m = np.array([0.0, 200.0, self._take_off_m])
            return ahead_m if fixed_wing else np.array([0.0, 0.0, self._take_off_m - here_m[2]])
        if self.mode not in (self.returning, self.landing):
            return self._centre_m if fixed_wing else self._velocity_mps
        height_m, away_m = self._return_height_m, math.hypot(*here_m[:2])
        if fixed_wing:
            self._is_descending |= self._has_landing and away_m < 1.5 * abs(self._radius_m)
            return np.array([0.0, 0.0, -10.0 if self._is_descending else height_m])
        self._is_descending |= self.mode == self.landing or away_m < 1
        if self._is_descending or here_m[2] < height_m - 1:
            return np.array([0.0, 0.0, -1.5 if self._is_descending else 2.5])
        return np.array([-0.4 * here_m[0], -0.4 * here_m[1], 0.0])

    def _watch_fence(self) -> None:
        here = self.body.position_report(0)
        is_outside = self.fence_is_on and not self.plans.allows(here.lat, here.lon)
        if is_outside and not self._was_outside:
            self.say("Fence Breached")
            self.set_mode(self.returning)
        self._was_outside = is_outside

    def _report(self, kind: str) -> None:
        body, boot_ms, message = self.body, round(self.boot_s * 1e3), None
        flags, wind = 831 if self.has_position else 167, complex(body.wind_mps[1], body.wind_mps[0])
        match kind:
            case "HEARTBEAT":
                frame = 1 if self.airframe.fixed_wing else 2
                base_mode = 1 + 128 * self.armed
                message = mavlink.MAVLink_heartbeat_message(frame, self.autopilot, base_mode, self.mode, 3, 3)
            case "GLOBAL_POSITION_INT":  # plausible even with no estimate
                message = body.position_report(boot_ms)
            case "ATTITUDE":
                message = mavlink.MAVLink_attitude_message(boot_ms, *body.lean_rad, body.yaw_rad, 0, 0, 0)
            case "EXTENDED_SYS_STATE":
                message = mavlink.MAVLink_extended_sys_state_message(0, 2 if self.is_flying else 1)
            case "SYS_STATUS":
                enabled = PREARM_BIT | FENCE_BIT * self.fence_is_on
                healthy = enabled - PREARM_BIT * bool(self.failing_check or not self.has_position)
                charge = round(100 * body.aircraft.battery)
                message = mavlink.MAVLink_sys_status_message(
                    enabled, enabled, healthy, 0, 12_600, -1, charge, *[0] * 6
                )
                if self.failing_check:
                    self.say(f"PreArm: {self.failing_check}")
            case "GPS_RAW_INT":
                message = mavlink.MAVLink_gps_raw_int_message(0, 3 if self.has_gps else 1, *[0] * 7, 10)
            case "HOME_POSITION" if self.boot_s >= READY_S:
                message = body.home_report()
            case "SYSTEM_TIME":
                utc_us = round((self.utc_s + self.time_s) * 1e6) if self.utc_s and self.has_position else 0
                message = mavlink.MAVLink_system_time_message(utc_us, boot_ms)
            case "EKF_STATUS_REPORT" if self.autopilot == 3:
                message = mavlink.MAVLink_ekf_status_report_message(flags, *[0] * 5)
            case "ESTIMATOR_STATUS" if self.autopilot == 12:
                message = mavlink.MAVLink_estimator_status_message(0, flags, *[0] * 8)
            case "WIND" if self.airframe.fixed_wing:
                message = mavlink.MAVLink_wind_message(math.degrees(cmath.phase(-wind)), abs(wind), 0)
            case "WIND_COV" if self.airframe.fixed_wing:
                message = mavlink.MAVLink_wind_cov_message(0, wind.real, wind.imag, *[0] * 6)
            case "CAMERA_SETTINGS":
                level = math.nan if self.autopilot == 3 else self.zoom_percent
                message = mavlink.MAVLink_camera_settings_message(boot_ms, 0, level, math.nan)
            case "GIMBAL_DEVICE_ATTITUDE_STATUS" if self.has_gimbal:
                self._report_gimbal(boot_ms)
        if message:
            self._framer.send(message)

    def _store(self, name: str, value: float) -> float:
        self.parameters[name] = value
        return value

    def _may_point(self, message: Any) -> bool:
        return True

    def _report_gimbal(self, boot_ms: int) -> None:
        raise NotImplementedError

    def _watch_failsafes(self) -> None:
        raise NotImplementedError

    @property
    def _return_height_m(self) -> float:
        raise NotImplementedError


def velocity_of(setpoint: Any) -> Array:
    """East, north and up. Ignoring one axis ignores all three, and stops the vehicle."""
    velocity_mps = np.array([setpoint.vy, setpoint.vx, -setpoint.vz])
    is_whole = not setpoint.type_mask & 56 and setpoint.coordinate_frame == 1
    return velocity_mps if is_whole and np.isfinite(velocity_mps).all() else STILL
