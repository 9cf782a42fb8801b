"""What has been heard of the vehicle, and whether that is fit to fly on."""

import math
from collections import deque
from typing import Any

from uav_core.clock import UNIX_TO_GPS_NS
from uav_core.component import to_ns
from uav_links.autopilot.clock import Clock
from uav_links.autopilot.wire import AUTOPILOT, DEGREES_E7, Wire, mavlink

SILENCE_NS = to_ns(4.0)  # four heartbeats
TEXT_LIFE_NS = to_ns(40.0)  # ArduPilot repeats a failing pre-arm check every 30 s
TEXT_LENGTH = 50
JUMP_DEG, JUMPS, JUMPS_WITHIN_NS = 1e-4, 4, to_ns(5.0)  # about 10 m
REBOOT_MS = 1000
GOOD_POSITION, CONSTANT_POSITION = 16, 128  # in both autopilots' estimator flags
# A gimbal or a camera may speak for itself.
FROM_PAYLOAD = ("GIMBAL_DEVICE_ATTITUDE_STATUS", "CAMERA_SETTINGS")


class Vehicle:
    def __init__(self, wire: Wire) -> None:
        self._wire, self.clock = wire, Clock(wire)
        self._newest: dict[str, tuple[int, Any]] = {}
        self._stranger: tuple[int, int] | None = None  # when another autopilot was heard, and its id
        self._jumps_ns: deque[int] = deque(maxlen=JUMPS)
        self._text, self._text_ns = "", 0
        self.boots = 0  # rises whenever it may have forgotten what it was told
        self.clock_error_s = math.nan

    def hear(self, message: Any) -> bool:
        """Whether it is from our own vehicle."""
        kind, now_ns = message.get_type(), self._wire.now_ns
        if message.get_srcSystem() != self._wire.target[0]:
            if kind == "HEARTBEAT" and message.autopilot != mavlink.MAV_AUTOPILOT_INVALID:
                self._stranger = now_ns, message.get_srcSystem()
            return False
        if message.get_srcComponent() != AUTOPILOT and kind not in FROM_PAYLOAD:
            return False
        if kind == "HEARTBEAT" and not self.heard:
            self._forget()
        elif kind == "GLOBAL_POSITION_INT":
            self._watch_for_jumps(message)
        elif kind == "TIMESYNC":
            self.clock.hear(message)
        elif kind == "SYSTEM_TIME" and message.time_unix_usec:
            gps_ns = message.time_unix_usec * 1000 + UNIX_TO_GPS_NS
            self.clock_error_s = (gps_ns - self.clock.stamp_ns(message.time_boot_ms)) * 1e-9
        elif kind == "STATUSTEXT" and message.severity <= mavlink.MAV_SEVERITY_WARNING:
            self._text = (self._text if message.chunk_seq else "")[: 3 * TEXT_LENGTH] + message.text
            self._text_ns = now_ns
        self._newest[kind] = now_ns, message
        return True

    def fresh(self, *kinds: str) -> Any:
        """The newest message of the first of these kinds that still comes, or None."""
        for kind in kinds:
            if (newest := self._newest.get(kind)) and self._wire.now_ns - newest[0] < SILENCE_NS:
                return newest[1]
        return None

    def last(self, kind: str) -> Any:
        return self._newest.get(kind, (0, None))[1]

    @property
    def heard(self) -> bool:
        return self.fresh("HEARTBEAT") is not None

    @property
    def mode(self) -> int:
        return int(self.last("HEARTBEAT").custom_mode)

    @property
    def armed(self) -> bool:
        beat = self.last("HEARTBEAT")
        return bool(beat and beat.base_mode & mavlink.MAV_MODE_FLAG_SAFETY_ARMED)

    @property
    def landed_state(self) -> int:
        state = self.last("EXTENDED_SYS_STATE")
        return int(state.landed_state if state else mavlink.MAV_LANDED_STATE_UNDEFINED)

    @property
    def airborne(self) -> bool:
        return self.armed and self.landed_state != mavlink.MAV_LANDED_STATE_ON_GROUND

    @property
    def has_position(self) -> bool:
        """ArduPilot sends a plausible position even without an estimate, so only the flags tell."""
        estimate, gps = self.fresh("EKF_STATUS_REPORT", "ESTIMATOR_STATUS"), self.fresh("GPS_RAW_INT")
        return bool(
            estimate
            and estimate.flags & (GOOD_POSITION | CONSTANT_POSITION) == GOOD_POSITION
            and gps
            and gps.fix_type >= mavlink.GPS_FIX_TYPE_3D_FIX
        )

    @property
    def height_m(self) -> float:
        """Above home."""
        return float(self.last("GLOBAL_POSITION_INT").relative_alt * 1e-3)

    @property
    def amsl_m(self) -> float:
        return float(self.last("GLOBAL_POSITION_INT").alt * 1e-3)

    @property
    def fence_is_on(self) -> bool:
        status = self.fresh("SYS_STATUS")
        return bool(status and status.onboard_control_sensors_enabled & mavlink.MAV_SYS_STATUS_GEOFENCE)

    @property
    def complaint(self) -> str:
        """Its last warning, as a clause. An acknowledgement never gives the reason."""
        is_recent = self._text and self._wire.now_ns - self._text_ns < TEXT_LIFE_NS
        return f' (it said "{self._text.strip()}")' if is_recent else ""

    def link_trouble(self) -> str:
        now_ns, system = self._wire.now_ns, self._wire.target[0]
        if len(self._jumps_ns) == JUMPS and now_ns - self._jumps_ns[0] < JUMPS_WITHIN_NS:
            return f"two autopilots on its link have system id {system}. Give each its own."
        if self.heard:
            return ""
        if self._stranger and now_ns - self._stranger[0] < SILENCE_NS:
            return (
                f"the autopilot has system id {self._stranger[1]}, not {system}. "
                "Set SYSID_THISMAV (MAV_SYSID from 4.7, MAV_SYS_ID on PX4) to the aircraft's id."
            )
        return (
            "the autopilot is silent. Check its power, the cable, the baud rate, and that its port is set to "
            "MAVLink 2."
        )

    def launch_trouble(self) -> str:
        status = self.fresh("SYS_STATUS")
        if not (status and self.fresh("GLOBAL_POSITION_INT") and self.fresh("EXTENDED_SYS_STATE")):
            return "the autopilot sends no telemetry. Check its receive wire, and that signing is off."
        if not self.has_position:
            return "the autopilot has no position yet. Wait, with a clear view of the sky."
        if status.battery_remaining < 0:
            return "the autopilot does not know its battery's charge. Set up its battery monitor."
        failing = status.onboard_control_sensors_enabled & ~status.onboard_control_sensors_health
        if failing & mavlink.MAV_SYS_STATUS_PREARM_CHECK:
            return f"the autopilot's pre-arm checks fail{self.complaint}. Put that right."
        return ""

    def _watch_for_jumps(self, position: Any) -> None:
        """One step back in time is a reboot. Many, or leaps on the ground, are two vehicles taking turns."""
        if last := self.last("GLOBAL_POSITION_INT"):
            back_ms = last.time_boot_ms - position.time_boot_ms
            leap_deg = math.hypot(position.lat - last.lat, position.lon - last.lon) / DEGREES_E7
            if back_ms > 0 or (leap_deg > JUMP_DEG and not self.armed and self.has_position):
                self._jumps_ns.append(self._wire.now_ns)
            if back_ms > REBOOT_MS:
                self._forget()

    def _forget(self) -> None:
        self.boots += 1
        self.clock.forget()
