"""How an autopilot is set up, launched, guided and landed: what all kinds share.

Every guidance message is ignored outside the guided mode, so none can take the aircraft from its pilot. And
each is safe as the last one ever sent: a velocity or a bank that times out, or a circle.
"""

import math
from functools import partial
from typing import Any, ClassVar, NamedTuple

from uav_core.equipment import Airframe
from uav_core.messages import FlightCommand
from uav_links.autopilot.settings import AutopilotSettings
from uav_links.autopilot.telemetry import Locator
from uav_links.autopilot.vehicle import Vehicle
from uav_links.autopilot.wire import DEGREES_E7, RefusalError, Steps, Wire, mavlink

FAILSAFE_S = 30.0  # without a command, or without this computer; then the autopilot returns
VELOCITY_ONLY = 3527  # a type mask
LIFT_OFF_M, TOUCHDOWN_M = 3.0, 8.0  # below these, a multirotor's autopilot flies it


class Heights(NamedTuple):
    """Above home."""

    return_m: float
    ceiling_m: float


def is_value_of(name: str, message: Any) -> bool:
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
            partial(is_value_of, name),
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
