"""How each kind of autopilot is set up, launched, guided and landed.

Every guidance message is ignored outside the guided mode, so none can take the aircraft from its pilot. And
each is safe as the last one ever sent: a velocity or a bank that times out, or a circle.
"""

import cmath
import math
import struct
from contextlib import suppress
from functools import partial
from typing import Any, ClassVar, NamedTuple

from uav_core.component import to_ns
from uav_core.equipment import Airframe
from uav_core.messages import FlightCommand
from uav_links.autopilot.settings import AutopilotSettings
from uav_links.autopilot.telemetry import Locator
from uav_links.autopilot.vehicle import SILENCE_NS, Vehicle
from uav_links.autopilot.wire import DEGREES_E7, LONG_AGO_NS, RefusalError, Steps, Wire, mavlink

FAILSAFE_S = 30.0  # without a command, or without this computer; then the autopilot returns
ROLL_ONLY, VELOCITY_ONLY, PATH = (
    254,
    3527,
    3072,
)  # type masks; the last has position, velocity and acceleration
LIFT_OFF_M, TOUCHDOWN_M = 3.0, 8.0  # below these, a multirotor's autopilot flies it
FENCE_CEILING_AND_POLYGONS, SERVO_MOUNT = 5, 1
# ArduPilot's new names, and the factors to their new units.
SINCE_4_7 = {
    "SYSID_MYGCS": ("MAV_GCS_SYSID", 1), "RTL_ALT": ("RTL_ALT_M", 0.01), "WPNAV_SPEED": ("WP_SPD", 0.01),
    "WPNAV_SPEED_UP": ("WP_SPD_UP", 0.01), "WPNAV_SPEED_DN": ("WP_SPD_DN", 0.01),
    "WPNAV_ACCEL": ("WP_ACC", 0.01),
}  # fmt: skip


class Heights(NamedTuple):
    """Above home."""

    return_m: float
    ceiling_m: float


def watchdog_system(system: int) -> int:
    """The id under which ArduPilot's failsafe listens for us. A gimbal's heartbeat has the vehicle's own."""
    return 253 if system == 254 else 254


def _is_value_of(name: str, message: Any) -> bool:
    return bool(message.get_type() == "PARAM_VALUE" and message.param_id == name)


class Flavour:
    name: ClassVar[str]
    mode_names: ClassVar[dict[int, str]]
    guided: ClassVar[int]
    launching: ClassVar[int]  # the mode in which it is armed
    returning: ClassVar[int]
    landing: ClassVar[int]
    after_take_off: ClassVar[tuple[int, ...]] = ()  # modes that it then enters by itself
    streams_s: ClassVar[dict[str, float]]
    fixed_wing: ClassVar[bool] = False

    def __init__(
        self, wire: Wire, vehicle: Vehicle, locator: Locator, airframe: Airframe, settings: AutopilotSettings
    ) -> None:
        self._wire, self._vehicle, self._locator = wire, vehicle, locator
        self._airframe, self._settings = airframe, settings
        self.trouble = ""

    def inspect_gimbal(self) -> Steps[None]:
        yield from ()

    def parameters(self, heights: Heights) -> dict[str, float]:
        """An int is an integer parameter."""
        raise NotImplementedError

    def set_parameters(self, heights: Heights) -> Steps[None]:
        for name, value in self.parameters(heights).items():
            yield from self._set_parameter(name, value)

    def _set_parameter(self, name: str, value: float) -> Steps[None]:
        """The answer is the value that it now holds."""
        number, kind = self._encoded(value)
        answer = yield from self._wire.ask(
            mavlink.MAVLink_param_set_message(*self._wire.target, name.encode(), number, kind),
            partial(_is_value_of, name),
            f"to set {name}, which its firmware may lack",
        )
        if not math.isclose(answer.param_value, number, rel_tol=1e-5):
            raise RefusalError(f"refused to set {name} to {value:g}")

    def enable_fence(self) -> Steps[None]:
        yield from ()

    @property
    def fence_is_on(self) -> bool:
        return True

    def request_mode(self, mode: int) -> Steps[None]:
        what = f"to enter {self.mode_names[mode]}"
        yield from self._wire.command(what, mavlink.MAV_CMD_DO_SET_MODE, 1, *self._mode_numbers(mode))

    def take_off(self) -> Steps[None]:
        """Once it is armed."""
        yield from ()

    @property
    def is_up(self) -> bool:
        height_m = self._settings.hand_over_m if self.fixed_wing else 0.7 * LIFT_OFF_M
        return self._vehicle.airborne and self._vehicle.height_m >= height_m

    def begin_guiding(self) -> Steps[None]:
        """Before the guided mode is asked for."""
        yield from ()

    def guide(self, command: FlightCommand | None) -> None:
        """With None, the last command has expired."""
        east, north, up = command.velocity_mps.tolist() if command else (0.0, 0.0, 0.0)
        frame, unused = mavlink.MAV_FRAME_LOCAL_NED, (0.0, 0.0, 0.0)
        self._wire.send(
            mavlink.MAVLink_set_position_target_local_ned_message(
                0, *self._wire.target, frame, VELOCITY_ONLY, *unused, north, east, -up, *unused, 0.0, 0.0
            )
        )

    def mode_to_land(self, command: FlightCommand) -> int | None:
        """The mode that finishes a descent, once it is time for that."""
        if not self.fixed_wing:
            is_high = self._vehicle.has_position and self._locator.clearance_m > TOUCHDOWN_M
            return None if is_high else self.landing
        home_m = self._locator.home_m
        if home_m is None or math.dist(home_m[:2], self._locator.position_m[:2]) > 4 * abs(command.radius_m):
            return self.returning  # a fixed-wing is not put down in a field that nobody has looked at
        return self.landing if self._vehicle.height_m < self._settings.hand_over_m + 5 else None

    def request_landing(self, mode: int) -> Steps[None]:
        yield from self.request_mode(mode)

    def _circle_height_m(self, command: FlightCommand) -> float:
        """Above the sea. A descent aims underground, but is never flown below the hand-over."""
        floor_m = self._vehicle.amsl_m - self._vehicle.height_m + self._settings.hand_over_m
        height_m = self._locator.amsl_m(command.centre_m[2])
        return max(height_m, floor_m) if command.may_land or command.may_launch else height_m

    def _place_e7(self, place_m: complex) -> list[int]:
        return [
            round(each * DEGREES_E7) for each in self._locator.frame.to_geodetic(place_m.real, place_m.imag)
        ]

    def _encoded(self, value: float) -> tuple[float, int]:
        return float(value), mavlink.MAV_PARAM_TYPE_REAL32

    def _mode_numbers(self, mode: int) -> tuple[int, ...]:
        return (mode,)


class ArduPilot(Flavour):
    streams_s: ClassVar = {"EKF_STATUS_REPORT": 0.5, "WIND": 1.0}

    def inspect_gimbal(self) -> Steps[None]:
        """A mount of plain servos reports their angles, and no flag says so."""
        question = mavlink.MAVLink_param_request_read_message(*self._wire.target, b"MNT1_TYPE", -1)
        with suppress(RefusalError):  # firmware without it has no gimbal, which shows
            answer = yield from self._wire.ask(question, partial(_is_value_of, "MNT1_TYPE"), "for its gimbal")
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


MULTIROTORS = (
    mavlink.MAV_TYPE_QUADROTOR, mavlink.MAV_TYPE_HEXAROTOR, mavlink.MAV_TYPE_OCTOROTOR,
    mavlink.MAV_TYPE_TRICOPTER, mavlink.MAV_TYPE_DODECAROTOR, mavlink.MAV_TYPE_DECAROTOR,
)  # fmt: skip
FLAVOURS: dict[tuple[int, int], type[Flavour]] = {
    **{(mavlink.MAV_AUTOPILOT_ARDUPILOTMEGA, kind): ArduCopter for kind in MULTIROTORS},
    **{(mavlink.MAV_AUTOPILOT_PX4, kind): Px4 for kind in MULTIROTORS},
    (mavlink.MAV_AUTOPILOT_ARDUPILOTMEGA, mavlink.MAV_TYPE_FIXED_WING): ArduPlane,
    (mavlink.MAV_AUTOPILOT_PX4, mavlink.MAV_TYPE_FIXED_WING): Px4FixedWing,
}


def flavour_of(heartbeat: Any) -> type[Flavour] | None:
    return FLAVOURS.get((heartbeat.autopilot, heartbeat.type))
