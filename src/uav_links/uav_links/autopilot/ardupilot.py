"""ArduCopter and ArduPlane."""

import math
from contextlib import suppress
from functools import partial
from typing import ClassVar

from uav_core.component import to_ns
from uav_core.messages import FlightCommand
from uav_links.autopilot.flavour import FAILSAFE_S, LIFT_OFF_M, Flavour, Heights, is_value_of
from uav_links.autopilot.vehicle import SILENCE_NS
from uav_links.autopilot.wire import LONG_AGO_NS, RefusalError, Steps, mavlink

ROLL_ONLY = 254  # a type mask
FENCE_CEILING_AND_POLYGONS, SERVO_MOUNT = 5, 1
# ArduPilot's new names, and the factors to their new units.
SINCE_4_7 = {
    "SYSID_MYGCS": ("MAV_GCS_SYSID", 1), "RTL_ALT": ("RTL_ALT_M", 0.01), "WPNAV_SPEED": ("WP_SPD", 0.01),
    "WPNAV_SPEED_UP": ("WP_SPD_UP", 0.01), "WPNAV_SPEED_DN": ("WP_SPD_DN", 0.01),
    "WPNAV_ACCEL": ("WP_ACC", 0.01),
}  # fmt: skip


def watchdog_system(system: int) -> int:
    """The id under which ArduPilot's failsafe listens for us. A gimbal's heartbeat has the vehicle's own."""
    return 253 if system == 254 else 254


class ArduPilot(Flavour):
    streams_s: ClassVar = {"EKF_STATUS_REPORT": 0.5, "WIND": 1.0}

    def inspect_gimbal(self) -> Steps[None]:
        """A mount of plain servos reports their angles, and no flag says so."""
        question = mavlink.MAVLink_param_request_read_message(*self._wire.target, b"MNT1_TYPE", -1)
        with suppress(RefusalError):  # firmware without it has no gimbal, which shows
            answer = yield from self._wire.ask(question, partial(is_value_of, "MNT1_TYPE"), "for its gimbal")
            self._locator.has_servos = answer.param_value == SERVO_MOUNT

    def parameters(self, heights: Heights) -> dict[str, float]:
        fence = {"FENCE_TYPE": FENCE_CEILING_AND_POLYGONS, "FENCE_ALT_MAX": heights.ceiling_m}
        watchdog = {"SYSID_MYGCS": watchdog_system(self._wire.target[0])} | self._failsafe()
        return fence | watchdog if self._settings.set_failsafe else fence

    def set_parameters(self, heights: Heights) -> Steps[None]:
        request = self._wire.long_command(
            mavlink.MAV_CMD_REQUEST_MESSAGE, mavlink.MAVLINK_MSG_ID_AUTOPILOT_VERSION
        )
        answer = yield from self._wire.ask(
            request, lambda m: m.get_type() == "AUTOPILOT_VERSION", "for its version"
        )
        renamed = SINCE_4_7 if divmod(answer.flight_sw_version >> 16, 256) >= (4, 7) else {}
        for old_name, value in self.parameters(heights).items():
            name, scale = renamed.get(old_name, (old_name, 1))
            yield from self._set_parameter(name, value * scale)

    def enable_fence(self) -> Steps[None]:
        yield from self._wire.command("to enable the fence", mavlink.MAV_CMD_DO_FENCE_ENABLE, 1)

    @property
    def fence_is_on(self) -> bool:
        return self._vehicle.fence_is_on

    def _failsafe(self) -> dict[str, float]:
        raise NotImplementedError


class ArduCopter(ArduPilot):
    name = "ArduCopter"
    mode_names: ClassVar = {
        number: entry.name.removeprefix("COPTER_MODE_")
        for number, entry in mavlink.enums["COPTER_MODE"].items()
    }
    guided = launching = mavlink.COPTER_MODE_GUIDED
    returning, landing = mavlink.COPTER_MODE_RTL, mavlink.COPTER_MODE_LAND

    def parameters(self, heights: Heights) -> dict[str, float]:
        """The safety filter counts on the airframe's limits, and on a command's life of a second."""
        airframe = self._airframe
        return super().parameters(heights) | {
            "RTL_ALT": round(100 * heights.return_m),
            "RTL_CONE_SLOPE": 0.0,
            "GUID_TIMEOUT": 1.0,
            "WPNAV_SPEED": 100 * airframe.cruise_speed_mps,
            "WPNAV_SPEED_UP": 100 * airframe.climb_mps,
            "WPNAV_SPEED_DN": 100 * airframe.climb_mps,
            "WPNAV_ACCEL": 100 * airframe.acceleration_mps2,
        }

    def take_off(self) -> Steps[None]:
        try:
            yield from self._wire.command("to take off", mavlink.MAV_CMD_NAV_TAKEOFF, *[0.0] * 6, LIFT_OFF_M)
        except RefusalError:  # which is also the answer to a repeat, if the first acknowledgement was lost
            if not (yield from self._wire.wait(lambda _: self._vehicle.airborne, SILENCE_NS)):
                raise

    def _failsafe(self) -> dict[str, float]:
        return {"FS_GCS_TIMEOUT": FAILSAFE_S, "FS_GCS_ENABLE": 1}


class ArduPlane(ArduPilot):
    """It gets a circle, and a bank that lapses after 3 s. A commanded heading would be held without end.

    By itself it would head for a circle's centre, where the safety filter expects it to take the tangent.
    """

    name, fixed_wing = "ArduPlane", True
    mode_names: ClassVar = {
        number: entry.name.removeprefix("PLANE_MODE_")
        for number, entry in mavlink.enums["PLANE_MODE"].items()
    }
    guided, launching = mavlink.PLANE_MODE_GUIDED, mavlink.PLANE_MODE_TAKEOFF
    returning, landing = mavlink.PLANE_MODE_RTL, mavlink.PLANE_MODE_AUTO
    # Each new circle restarts a glide slope, so a longer way down would never be begun.
    STEP_DOWN_M = 12.0
    REFRESH_NS = to_ns(2.0)

    _sent: tuple[int, tuple[float, ...]] = (LONG_AGO_NS, ())
    _airspeed_mps = math.nan

    def parameters(self, heights: Heights) -> dict[str, float]:
        return super().parameters(heights) | {"RTL_ALTITUDE": heights.return_m}

    def begin_guiding(self) -> Steps[None]:
        self._sent, self._airspeed_mps, self.trouble = (LONG_AGO_NS, ()), math.nan, ""
        yield from ()

    def guide(self, command: FlightCommand | None) -> None:
        wire = self._wire
        airspeed_mps = self._airframe.flyable_airspeed_mps(command.airspeed_mps if command else 0.0)
        if not (abs(airspeed_mps - self._airspeed_mps) < 0.2 or wire.is_running("airspeed")):
            wire.start("airspeed", self._set_airspeed(airspeed_mps))
        if command is None:
            return
        roll = math.cos(command.bank_rad / 2), -math.sin(command.bank_rad / 2), 0.0, 0.0
        wire.send(mavlink.MAVLink_set_attitude_target_message(0, *wire.target, ROLL_ONLY, roll, 0, 0, 0, 0))
        amsl_m = max(self._circle_height_m(command), self._vehicle.amsl_m - self.STEP_DOWN_M)
        circle = (*command.centre_m[:2].tolist(), amsl_m, command.radius_m)
        if wire.now_ns - self._sent[0] < self.REFRESH_NS and math.dist(circle, self._sent[1]) < 0.5:
            return
        self._sent = wire.now_ns, circle
        # It widens a circle as the air thins, so the radius is narrowed by the standard atmosphere's density.
        radius_m = abs(command.radius_m) * (1 - 2.2558e-5 * amsl_m) ** 4.2559
        how = -1.0, 0.0, radius_m, float(command.radius_m > 0)  # the 0 leaves the mode alone
        wire.send(
            mavlink.MAVLink_command_int_message(
                *wire.target,
                mavlink.MAV_FRAME_GLOBAL,
                mavlink.MAV_CMD_DO_REPOSITION,
                0,
                0,
                *how,
                *self._place_e7(complex(*circle[:2])),
                amsl_m,
            )
        )

    def request_landing(self, mode: int) -> Steps[None]:
        if mode == self.landing:
            what = "to land, as it does when its own mission has no DO_LAND_START"
            yield from self._wire.command(what, mavlink.MAV_CMD_DO_LAND_START)
        else:
            yield from self.request_mode(mode)

    def _set_airspeed(self, airspeed_mps: float) -> Steps[None]:
        what = f"an airspeed of {airspeed_mps:.0f} m/s"
        try:
            yield from self._wire.command(what, mavlink.MAV_CMD_DO_CHANGE_SPEED, 0, airspeed_mps, -1)
            self._airspeed_mps, self.trouble = airspeed_mps, ""
        except RefusalError:
            self.trouble = f"the autopilot did not take {what}. Check AIRSPEED_MIN and AIRSPEED_MAX."
            yield from self._wire.pause(5.0)

    def _failsafe(self) -> dict[str, float]:
        return {"FS_LONG_TIMEOUT": FAILSAFE_S, "FS_LONG_ACTN": 1, "FS_GCS_ENABL": 1}
