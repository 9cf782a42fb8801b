"""PX4 as its source reads, on a multirotor or a fixed-wing. It has not been compared with a running PX4."""

import struct
from typing import Any, ClassVar

import numpy as np

from covey_sim.autopilot.stand_in import ACCEPTED, DENIED, StandIn, velocity_of
from uav_links.autopilot.wire import mavlink

POSITION, OFFBOARD, TAKEOFF, HOLD, RETURN, LAND = 0x30000, 0x60000, 0x2040000, 0x3040000, 0x5040000, 0x6040000
INTEGERS = ("COM_OBL_RC_ACT", "GF_ACTION")
STREAM_GAP_S, OFFBOARD_LOSS_S = 0.5, 1.0


class Px4(StandIn):
    autopilot, fence_request = 12, mavlink.MAVLink_mission_request_int_message
    first_mode, returning, landing = POSITION, RETURN, LAND
    defaults: ClassVar = {
        "COM_OBL_RC_ACT": 0, "GF_ACTION": 2, "GF_MAX_VER_DIST": 0, "RTL_RETURN_ALT": 30,
        "MIS_TAKEOFF_ALT": 2.5,
    }  # fmt: skip
    _gimbal_owner = (0, 0)

    def set_mode(self, mode: int) -> None:
        super().set_mode(mode)
        self._take_off_m = self.parameters["MIS_TAKEOFF_ALT"] if mode == TAKEOFF else None

    def _hear(self, message: Any, kind: str) -> None:
        if kind == "SET_POSITION_TARGET_LOCAL_NED":
            self._setpoint_s = self.time_s
            if self.mode == OFFBOARD:
                self._velocity_mps = velocity_of(message)
        elif kind == "SET_POSITION_TARGET_GLOBAL_INT" and message.coordinate_frame == 5:
            self._setpoint_s = self.time_s
            if self.mode == OFFBOARD and not message.type_mask & 511:
                self._follow_path(message)
        super()._hear(message, kind)

    def _follow_path(self, setpoint: Any) -> None:
        """The velocity gives only a direction, and the acceleration a curvature."""
        velocity, inward = complex(setpoint.vy, setpoint.vx), complex(setpoint.afy, setpoint.afx)
        self._radius_m = abs(velocity) / (inward / velocity).imag
        across_m = 1j * velocity / abs(velocity) * self._radius_m
        on_path_m = self.body.to_local_m(setpoint.lat_int, setpoint.lon_int, setpoint.alt)
        self._centre_m = on_path_m + np.array([across_m.real, across_m.imag, 0.0])

    def _obey(self, message: Any, command: str, params: list[float]) -> int:
        if command == "DO_SET_MODE":
            mode = int(params[1]) << 16 | int(params[2]) << 24
            if mode == OFFBOARD and self.time_s - self._setpoint_s > STREAM_GAP_S:
                return DENIED
            self.set_mode(mode)
        elif command == "DO_GIMBAL_MANAGER_CONFIGURE":
            self._gimbal_owner = int(params[0]), int(params[1])
        else:
            return super()._obey(message, command, params)
        return ACCEPTED

    def _store(self, name: str, value: float) -> float:
        """An integer is read from the float's bytes."""
        self.parameters[name] = (
            struct.unpack("<i", struct.pack("<f", value))[0] if name in INTEGERS else value
        )
        return value

    def _may_point(self, message: Any) -> bool:
        return (message.get_srcSystem(), message.get_srcComponent()) == self._gimbal_owner

    def _report_gimbal(self, boot_ms: int) -> None:
        """The gimbal speaks for itself, on its own clock, with its yaw from north."""
        self._gimbal_framer.send(self.body.gimbal_report(boot_ms + 7000, 64 + 28, from_north=True))

    def _watch_failsafes(self) -> None:
        self.fence_is_on = self.parameters["GF_ACTION"] == 3
        if self.mode == OFFBOARD and self.time_s - self._setpoint_s > OFFBOARD_LOSS_S:
            self.set_mode(RETURN if self.parameters["COM_OBL_RC_ACT"] == 3 else POSITION)
        elif self._take_off_m and self.body.position_m[2] > self._take_off_m - 0.8:
            self.set_mode(HOLD)

    @property
    def _return_height_m(self) -> float:
        return self.parameters["RTL_RETURN_ALT"]
