"""PX4, as a multirotor and as a fixed-wing."""

import cmath
import math
import struct
from typing import ClassVar

from uav_core.messages import FlightCommand
from uav_links.autopilot.flavour import LIFT_OFF_M, Flavour, Heights
from uav_links.autopilot.wire import Steps, mavlink

PATH = 3072  # the type mask for position, velocity and acceleration


def px4_mode(main: int, sub: int = 0) -> int:
    return main << 16 | sub << 24


class Px4(Flavour):
    name = "PX4"
    guided, launching, returning = px4_mode(6), px4_mode(4, 2), px4_mode(4, 5)
    landing = px4_mode(4, 6)
    after_take_off = (px4_mode(4, 3),)
    mode_names: ClassVar = {
        px4_mode(1): "MANUAL", px4_mode(2): "ALTITUDE", px4_mode(3): "POSITION", px4_mode(4, 4): "MISSION",
        px4_mode(7): "STABILIZED", guided: "OFFBOARD", launching: "TAKEOFF", px4_mode(4, 3): "HOLD",
        returning: "RETURN", landing: "LAND",
    }  # fmt: skip
    streams_s: ClassVar = {"ESTIMATOR_STATUS": 0.5, "WIND_COV": 1.0}
    GEOFENCE_RETURN = OFFBOARD_LOSS_RETURN = 3

    def parameters(self, heights: Heights) -> dict[str, float]:
        failsafe = {"COM_OBL_RC_ACT": self.OFFBOARD_LOSS_RETURN} if self._settings.set_failsafe else {}
        return failsafe | {
            "RTL_RETURN_ALT": heights.return_m,
            "GF_MAX_VER_DIST": heights.ceiling_m,
            "GF_ACTION": self.GEOFENCE_RETURN,
            "MIS_TAKEOFF_ALT": self._settings.hand_over_m + 10 if self.fixed_wing else LIFT_OFF_M + 1,
        }

    def begin_guiding(self) -> Steps[None]:
        """OFFBOARD is refused unless set-points already come."""
        for _ in range(4):
            self.guide(None)
            yield from self._wire.pause(0.1)

    def _encoded(self, value: float) -> tuple[float, int]:
        """An integer travels as the float that has its bytes."""
        if isinstance(value, int):
            return struct.unpack("<f", struct.pack("<i", value))[0], mavlink.MAV_PARAM_TYPE_INT32
        return super()._encoded(value)

    def _mode_numbers(self, mode: int) -> tuple[int, ...]:
        return mode >> 16 & 0xFF, mode >> 24


class Px4FixedWing(Px4):
    """It follows a path, given as a point with its direction and curvature. It takes no airspeed."""

    fixed_wing, landing = True, Px4.returning  # which ends in its own mission's landing
    _circle: tuple[complex, float, float] | None = None

    def begin_guiding(self) -> Steps[None]:
        radius_m, locator = self._airframe.loiter_radius_m, self._locator
        centre_m = complex(*locator.position_m[:2]) + cmath.rect(radius_m, locator.heading_rad + math.pi / 2)
        self._circle = (centre_m, radius_m, self._vehicle.amsl_m) if cmath.isfinite(centre_m) else None
        yield from super().begin_guiding()

    def guide(self, command: FlightCommand | None) -> None:
        if command:
            self._circle = complex(*command.centre_m[:2]), command.radius_m, self._circle_height_m(command)
        if self._circle is None or not self._vehicle.has_position:
            return
        (centre_m, radius_m, amsl_m), speed_mps = self._circle, self._airframe.cruise_speed_mps
        outward = cmath.rect(1.0, cmath.phase(complex(*self._locator.position_m[:2]) - centre_m))
        velocity, inward = (
            1j * outward * math.copysign(speed_mps, radius_m),
            -outward * speed_mps**2 / abs(radius_m),
        )
        self._wire.send(
            mavlink.MAVLink_set_position_target_global_int_message(
                0,
                *self._wire.target,
                mavlink.MAV_FRAME_GLOBAL_INT,
                PATH,
                *self._place_e7(centre_m + outward * abs(radius_m)),
                amsl_m,
                *(velocity.imag, velocity.real, 0.0),
                *(inward.imag, inward.real, 0.0),
                0.0,
                0.0,
            )
        )
