"""Who has the aircraft, and a flight from arming to landing while that is us.

Only the operator gives us the aircraft, and any change of mode that we did not ask for takes it away.
"""

import math

from uav_core.component import to_ns
from uav_core.messages import FlightCommand
from uav_core.messages.autopilot import Stage
from uav_links.autopilot.flavour import FAILSAFE_S, Flavour
from uav_links.autopilot.vehicle import Vehicle
from uav_links.autopilot.wire import LONG_AGO_NS, RefusalError, Steps, Wire, mavlink

EXCHANGES = ("flight", "airspeed", "gimbal", "zoom")
OURS = (Stage.LAUNCHING, Stage.GUIDING, Stage.LANDING)
SHOWN_WITHIN_NS = to_ns(5.0)  # from an acknowledgement to a heartbeat that bears it out
REPEAT_NS = to_ns(0.25)  # PX4 needs more than two set-points a second
LAPSE_NS = to_ns(2.0)  # of commands to launch; then it is disarmed
RETRY_S = 3.0


class Helm:
    def __init__(self, wire: Wire, vehicle: Vehicle, overridden: bool) -> None:
        self._wire, self._vehicle = wire, vehicle
        self.stage = Stage.OVERRIDDEN if overridden else Stage.GROUNDED
        self.cause = "a pilot or a failsafe took it before this computer restarted"  # of an override
        self.refusal = ""
        self.command: FlightCommand | None = None
        self._modes: tuple[int, ...] = ()  # that we have asked for
        self._cleared_until_ns = LONG_AGO_NS
        self._is_new = self._was_armed = True
        self._enabled = False

    def clear(self, until_ns: int) -> None:
        """The operator's launch. It is good for one arming, and never takes an aircraft from its pilot."""
        if not self._vehicle.armed and self.stage not in OURS:
            self.stage, self._cleared_until_ns, self.refusal = Stage.CLEARED, until_ns, ""

    def enable(self, until_ns: int) -> None:
        self._enabled = self.stage == Stage.OVERRIDDEN and self._vehicle.airborne and self._vehicle.heard
        self.clear(until_ns)

    def withdraw(self) -> None:
        """The operator has since said to stop."""
        self._cleared_until_ns = LONG_AGO_NS

    def watch(self, flavour: Flavour) -> None:
        """Call it after each heartbeat, before anything more is sent."""
        vehicle, is_new, self._is_new = self._vehicle, self._is_new, False
        disarmed, self._was_armed = self._was_armed and not vehicle.armed, vehicle.armed
        if self.stage in OURS and disarmed:
            self._let_go(Stage.GROUNDED)
        elif self.stage in OURS and vehicle.mode not in self._modes:
            self._override(f"a pilot or a failsafe has set {self.mode_name(flavour)}{vehicle.complaint}")
        elif self.stage in (Stage.GROUNDED, Stage.CLEARED) and vehicle.armed:
            if is_new and vehicle.mode == flavour.guided and self.stage == Stage.GROUNDED:
                self._begin(Stage.GUIDING, self._rejoin(flavour))
            else:
                self._override(f"it is armed in {self.mode_name(flavour)}, and not by this computer")

    def act(self, flavour: Flavour, is_fit: bool) -> None:
        if self._enabled:
            self._enabled = False
            self._begin(Stage.GUIDING, self._fly(flavour))
        elif self.stage == Stage.CLEARED and self._wire.now_ns >= self._cleared_until_ns:
            self.stage = Stage.GROUNDED
        elif self.stage == Stage.CLEARED and is_fit and self._fresh_command and self._wants_to_launch:
            self._begin(Stage.LAUNCHING, self._launch(flavour))

    def mode_name(self, flavour: Flavour) -> str:
        return flavour.mode_names.get(self._vehicle.mode, f"mode {self._vehicle.mode}")

    @property
    def _fresh_command(self) -> FlightCommand | None:
        return self.command if self.command and self._wire.now_ns <= self.command.expires_ns else None

    @property
    def _wants_to_launch(self) -> bool:
        command, now_ns = self.command, self._wire.now_ns
        is_wanted = command and command.may_launch and now_ns < command.expires_ns + LAPSE_NS
        return bool(is_wanted and now_ns < self._cleared_until_ns)

    def _begin(self, stage: Stage, flight: Steps[None]) -> None:
        self.stage, self._modes = stage, (self._vehicle.mode,)
        self._wire.start("flight", self._guarded(flight))

    def _let_go(self, stage: Stage) -> None:
        self.stage, self._cleared_until_ns = stage, LONG_AGO_NS
        self._wire.cancel(*EXCHANGES)

    def _override(self, cause: str) -> None:
        self._let_go(Stage.OVERRIDDEN)
        self.cause, self.refusal = cause, ""

    def _guarded(self, flight: Steps[None]) -> Steps[None]:
        try:
            yield from flight
        except RefusalError as error:
            text = f"the autopilot {error}{self._vehicle.complaint}"
            if self._vehicle.armed:
                self._override(text)
                return
            self.refusal = f"{text}."
            yield from self._wire.pause(RETRY_S)
            self.stage = Stage.CLEARED

    def _enter(self, mode: int, request: Steps[None]) -> Steps[None]:
        """A request is repeated only while the old mode stands, since any other ends this exchange."""
        if self._vehicle.mode != mode:
            self._modes += (mode,)
            yield from request
            if not (yield from self._wire.wait(lambda _: self._vehicle.mode == mode, SHOWN_WITHIN_NS)):
                raise RefusalError("did not stay in the mode that it was asked for")
        self._modes = (mode,)

    def _launch(self, flavour: Flavour) -> Steps[None]:
        wire, vehicle, arm = self._wire, self._vehicle, mavlink.MAV_CMD_COMPONENT_ARM_DISARM
        yield from self._enter(flavour.launching, flavour.request_mode(flavour.launching))
        if self._wants_to_launch:
            yield from wire.command("to arm", arm, 1)
            if not (yield from wire.wait(lambda _: vehicle.armed, SHOWN_WITHIN_NS)):
                raise RefusalError("did not stay armed")
        self._modes += flavour.after_take_off
        if self._wants_to_launch:
            yield from flavour.take_off()
        self.refusal = ""
        # A set-point would cancel the take-off, so none is sent until it is up.
        while not flavour.is_up:
            if not (vehicle.airborne or self._wants_to_launch):
                try:
                    yield from wire.command("to disarm", arm, 0)  # never forced, so it is refused in flight
                    yield from wire.wait(lambda _: not vehicle.armed, SHOWN_WITHIN_NS)
                except RefusalError:
                    yield from wire.pause(1.0)
                if not vehicle.armed:
                    self._let_go(Stage.GROUNDED)
                    return
            yield
        yield from self._fly(flavour)

    def _rejoin(self, flavour: Flavour) -> Steps[None]:
        """This computer has restarted, and the autopilot is as it left it."""
        vehicle = self._vehicle
        yield from self._wire.wait(
            lambda _: vehicle.landed_state and vehicle.last("GLOBAL_POSITION_INT"), math.inf
        )
        if not vehicle.airborne:
            raise RefusalError("was found armed on the ground")
        yield from self._fly(flavour)

    def _fly(self, flavour: Flavour) -> Steps[None]:
        wire = self._wire
        yield from flavour.begin_guiding()
        yield from self._enter(flavour.guided, flavour.request_mode(flavour.guided))
        self.stage, sent, cannot_land = Stage.GUIDING, None, False
        commanded_ns = repeat_ns = wire.now_ns
        while wire.now_ns - commanded_ns < to_ns(FAILSAFE_S):
            if command := self._fresh_command:
                commanded_ns = wire.now_ns
            if command and command.may_land and not cannot_land and (mode := flavour.mode_to_land(command)):
                try:
                    yield from self._land(flavour, mode)
                except RefusalError as error:
                    self._modes, cannot_land = (flavour.guided,), True
                    self.refusal = f"the autopilot {error}. Land it by hand."
            elif self._vehicle.heard and (command is not sent or wire.now_ns >= repeat_ns):
                sent, repeat_ns = command, wire.now_ns + REPEAT_NS
                flavour.guide(command)
            yield
        yield from self._enter(flavour.returning, flavour.request_mode(flavour.returning))
        self._override(f"it had no command for {FAILSAFE_S:.0f} s, and the autopilot is returning")

    def _land(self, flavour: Flavour, mode: int) -> Steps[None]:
        """It ends when the autopilot disarms."""
        self._wire.cancel("airspeed")
        yield from self._enter(mode, flavour.request_landing(mode))
        if mode != flavour.landing:
            self._override("it must land away from home, so the autopilot is returning")
        else:
            self.stage = Stage.LANDING
        yield from self._wire.wait(lambda _: False, math.inf)
