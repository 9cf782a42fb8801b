"""The autopilot component: MAVLink bytes on one side, and telemetry and commands on the other."""

import math
from operator import attrgetter

from pydantic import Field

from uav_core import topics
from uav_core.component import Component, on, to_ns
from uav_core.config import Settings
from uav_core.equipment import Airframe, Camera, Origin
from uav_core.errors import InputError, MessageError
from uav_core.identity import Identity
from uav_core.messages import (
    Action,
    AutopilotStatus,
    Bulletin,
    Commands,
    FlightCommand,
    GimbalCommand,
    LinkStatus,
    Mission,
    Packets,
    Raster,
)
from uav_core.messages.autopilot import AUTOPILOT_SUBJECT, Stage
from uav_geo.terrain import Terrain
from uav_links.autopilot.ardupilot import ArduPilot, watchdog_system
from uav_links.autopilot.briefing import Briefing
from uav_links.autopilot.flavour import Flavour
from uav_links.autopilot.flavours import flavour_of
from uav_links.autopilot.gimbal import REPORT, Gimbal
from uav_links.autopilot.helm import Helm
from uav_links.autopilot.settings import AutopilotSettings
from uav_links.autopilot.telemetry import PERIOD_S, PERIODS_S, Locator, request_streams
from uav_links.autopilot.vehicle import SILENCE_NS, Vehicle
from uav_links.autopilot.wire import ANSWERS, COMPANION, LONG_AGO_NS, Framer, Steps, Wire, mavlink

SIMULATED_NS = to_ns(365 * 86_400)  # a simulation's clock starts at 0, which in GPS time is 1980
BEAT_NS = to_ns(1.0)
TWIN_MEMORY_NS = to_ns(12.0)
STREAMS_AGAIN_S = 5.0
_news = attrgetter("heard", "stage", "mode", "armed", "mission", "trouble")


class AutopilotParams(Settings):
    identity: Identity = Identity()
    origin: Origin = Origin()
    airframe: Airframe = Airframe()
    camera: Camera = Camera()
    autopilot: AutopilotSettings = AutopilotSettings()
    overridden: bool = Field(False, description="Whether a pilot had the aircraft when this last ran.")


class Autopilot(Component[AutopilotParams]):
    name = "autopilot"
    Params = AutopilotParams
    outputs = (topics.MAVLINK_OUT, topics.TELEMETRY, topics.AUTOPILOT_STATUS, topics.BULLETIN)
    period_s = 0.2

    def __init__(self, params: AutopilotParams) -> None:
        super().__init__(params)
        self._id, self._settings = params.identity.id, params.autopilot
        self._wire, self._watchdog = Wire(self._id), Framer(watchdog_system(self._id), COMPANION)
        self._vehicle = vehicle = Vehicle(self._wire)
        self._locator = Locator(vehicle, params.origin, self._settings.gimbal)
        self._gimbal = Gimbal(self._wire, vehicle, params.camera)
        self._briefing = Briefing(self._wire, vehicle, self._locator.frame)
        self._helm = Helm(self._wire, vehicle, params.overridden)
        self._flavour: Flavour | None = None
        self._look: GimbalCommand | None = None
        self._status = AutopilotStatus(LONG_AGO_NS, False)
        self._told: str | None = None
        self._began_ns = self._ordered_ns = self._beat_ns = self._twin_until_ns = LONG_AGO_NS
        self._streamed_boot = self._flown_boot = 0

    @on(topics.MAVLINK_IN)
    def on_bytes(self, packets: Packets, now_ns: int) -> None:
        self._set_time(now_ns)
        heard = []
        # Heartbeats count first, so that no answer sets off a command after a takeover that came with it.
        for message in self._wire.parse(packets.data.tobytes()):
            if self._vehicle.hear(message):
                heard.append(message)
                if message.get_type() == "HEARTBEAT":
                    self._on_heartbeat()
        for message in heard:
            if message.get_type() in ANSWERS:
                self._wire.resume(message)
        # After a stall only the newest sample is of use.
        for message in reversed(heard):
            if telemetry := self._locator.telemetry(message, self._gimbal.zoom, now_ns):
                self.publish(topics.TELEMETRY, telemetry)
                self._point()
                break
        self._flush()

    @on(topics.COMMAND)
    def on_command(self, command: FlightCommand, now_ns: int) -> None:
        numbers = sum(command.velocity_mps.tolist() + command.centre_m.tolist())
        numbers += command.radius_m + command.airspeed_mps + command.bank_rad
        if not math.isfinite(numbers) or (self.params.airframe.fixed_wing and not command.radius_m):
            raise MessageError("a command needs finite numbers, and a radius for a fixed-wing")
        self._set_time(now_ns)
        self._helm.command = command
        self._wire.resume()
        self._flush()

    @on(topics.GIMBAL_COMMAND)
    def on_gimbal_command(self, command: GimbalCommand, now_ns: int) -> None:
        self._set_time(now_ns)
        self._look = command
        self._point()
        self._flush()

    @on(topics.TERRAIN)
    def on_terrain(self, raster: Raster, now_ns: int) -> None:
        self._locator.terrain = Terrain(raster)

    @on(topics.LINK_STATUS)
    def on_link_status(self, status: LinkStatus, now_ns: int) -> None:
        if status.twin:
            self._twin_until_ns = now_ns + TWIN_MEMORY_NS

    @on(topics.MISSION)
    def on_mission(self, mission: Mission, now_ns: int) -> None:
        self._set_time(now_ns)
        held = self._briefing.mission
        if held and (mission.start_ns, mission.revision) <= (held.start_ns, held.revision):
            return
        is_new = not held or held.id != mission.id
        if is_new and (mission.standby or self._id not in mission.aircraft):
            self._helm.withdraw()
        if self._id not in mission.aircraft or (held and is_new and self._vehicle.airborne):
            return
        self._briefing.take(mission)
        # The fleet repeats an old mission to an aircraft that has just been given a new battery.
        if is_new and not mission.standby and mission.start_ns > self._ordered_ns:
            self._ordered_ns = mission.start_ns
            self._helm.clear(self._window_end_ns(mission.start_ns))
        self._report()

    @on(topics.COMMANDS)
    def on_commands(self, commands: Commands, now_ns: int) -> None:
        self._set_time(now_ns)
        for row in (commands.aircraft == self._id).nonzero()[0].tolist():
            issued_ns, action = int(commands.issued_ns[row]), commands.action[row]
            if issued_ns <= self._ordered_ns or action == Action.RESUME:
                continue
            self._ordered_ns = issued_ns
            if action != Action.ENABLE:
                self._helm.withdraw()
            elif now_ns <= commands.expires_ns[row]:
                self._helm.enable(self._window_end_ns(issued_ns))

    def tick(self, now_ns: int) -> None:
        self._set_time(now_ns)
        vehicle, flavour = self._vehicle, self._flavour
        if now_ns >= self._beat_ns:
            self._beat_ns = now_ns + BEAT_NS
            self._beat()
        if flavour and vehicle.heard:
            if self._streamed_boot != vehicle.boots:
                self._streamed_boot = vehicle.boots
                self._wire.start("streams", self._keep_streams(flavour))
            if not (self._is_pilots or self._identity_trouble()):
                self._briefing.keep_up(flavour)
            if vehicle.airborne:
                self._flown_boot = vehicle.boots
            self._helm.act(flavour, self._briefing.is_read_back and not self._launch_trouble())
        self._wire.resume()
        self._report()
        self._flush()

    @property
    def _is_pilots(self) -> bool:
        return self._helm.stage == Stage.OVERRIDDEN and self._vehicle.armed

    def _set_time(self, now_ns: int) -> None:
        if 0 <= now_ns < SIMULATED_NS:
            raise InputError(
                "The clock is simulated, so no autopilot will be driven. Run without use_sim_time."
            )
        self._wire.now_ns = now_ns
        if self._began_ns == LONG_AGO_NS:
            self._began_ns = self._ordered_ns = now_ns

    def _window_end_ns(self, ordered_ns: int) -> int:
        return min(ordered_ns, self._wire.now_ns) + to_ns(self._settings.launch_window_s)

    def _on_heartbeat(self) -> None:
        kind, params = flavour_of(self._vehicle.last("HEARTBEAT")), self.params
        if kind is None or kind.fixed_wing != params.airframe.fixed_wing:
            self._flavour = None
            return
        if type(self._flavour) is not kind:
            self._flavour = kind(self._wire, self._vehicle, self._locator, params.airframe, self._settings)
        self._helm.watch(self._flavour)
        if self._is_pilots:
            self._briefing.interrupt()
        self._report()

    def _beat(self) -> None:
        """It goes on through a takeover, lest a failsafe take the aircraft from its pilot."""
        kind = mavlink.MAV_TYPE_ONBOARD_CONTROLLER, mavlink.MAV_AUTOPILOT_INVALID
        beat = mavlink.MAVLink_heartbeat_message(*kind, 0, 0, mavlink.MAV_STATE_ACTIVE, 3)
        self._wire.send(beat)
        if self._vehicle.heard:
            self._vehicle.clock.ask()
        if isinstance(self._flavour, ArduPilot) and self._settings.set_failsafe:
            self._watchdog.send(beat)

    def _keep_streams(self, flavour: Flavour) -> Steps[None]:
        """A reboot forgets them, and a ground station on the same link may change them."""
        periods_s = PERIODS_S | flavour.streams_s
        needed = [name for name in periods_s if not name.startswith("WIND")]
        if self._settings.gimbal:
            periods_s[REPORT] = PERIOD_S
        if self.params.camera.max_zoom > 1:
            periods_s["CAMERA_SETTINGS"] = 0.5
        while True:
            if self._settings.gimbal:
                yield from flavour.inspect_gimbal()
            yield from request_streams(self._wire, periods_s)
            yield from self._wire.pause(STREAMS_AGAIN_S)
            yield from self._wire.wait(lambda _: not all(map(self._vehicle.fresh, needed)), math.inf)

    def _point(self) -> None:
        if not (self._look and self._flavour and self._vehicle.heard) or self._helm.stage == Stage.OVERRIDDEN:
            return
        if self._settings.gimbal:
            self._gimbal.point(self._look, self._locator.position_m, self._locator.heading_rad)
        self._gimbal.set_zoom(self._look.zoom)

    def _identity_trouble(self) -> str:
        if trouble := self._vehicle.link_trouble():
            return trouble
        if self._flavour is None:
            kind = self.params.airframe.kind.replace("_", "-")
            return f"the autopilot is not an ArduPilot or PX4 {kind}. Check the fleet's airframe."
        if self._wire.now_ns < self._twin_until_ns:
            return f"another aircraft has id {self._id}. Give each its own."
        return ""

    def _equipment_trouble(self) -> str:
        if self._settings.gimbal and not self._vehicle.fresh(REPORT):
            return "the gimbal is silent. Set it up in the autopilot, or set autopilot.gimbal to false."
        return self._briefing.trouble

    def _launch_trouble(self) -> str:
        return self._identity_trouble() or self._vehicle.launch_trouble() or self._equipment_trouble()

    def _trouble(self) -> str:
        helm, vehicle, mission = self._helm, self._vehicle, self._briefing.mission
        is_under_way = mission and not mission.standby
        if not (vehicle.heard and self._flavour):
            return self._identity_trouble()
        if self._is_pilots:
            return f"{helm.cause}. It takes no commands until you send enable."
        if vehicle.armed:
            ours = helm.refusal or self._flavour.trouble
            return ours or self._identity_trouble() or self._equipment_trouble()
        if not is_under_way:
            return self._launch_trouble()
        if helm.stage == Stage.GROUNDED and self._flown_boot == vehicle.boots:
            return ""  # it is back
        is_waiting = helm.stage in (Stage.GROUNDED, Stage.OVERRIDDEN)
        if trouble := self._launch_trouble() or helm.refusal:
            return trouble
        return "it stays on the ground until you send enable." if is_waiting else ""

    def _report(self) -> None:
        now_ns, vehicle, flavour, mission = (
            self._wire.now_ns,
            self._vehicle,
            self._flavour,
            self._briefing.mission,
        )
        status = AutopilotStatus(
            now_ns,
            vehicle.heard,
            self._helm.stage,
            flavour.name if flavour else "",
            self._helm.mode_name(flavour) if flavour else "",
            vehicle.armed,
            mission.id if mission and self._briefing.is_read_back else 0,
            self._trouble(),
            vehicle.clock_error_s,
        )
        if now_ns - self._status.stamp_ns >= BEAT_NS or _news(status) != _news(self._status):
            self._status = status
            self.publish(topics.AUTOPILOT_STATUS, status)
        # Streams take a moment to start, which is no news.
        if status.trouble != self._told and now_ns - self._began_ns > SILENCE_NS:
            self._told = status.trouble
            self.publish(topics.BULLETIN, Bulletin(self._id, AUTOPILOT_SUBJECT, now_ns, status.trouble))

    def _flush(self) -> None:
        if frames := self._wire.take_frames() + self._watchdog.take_frames():
            self.publish(topics.MAVLINK_OUT, Packets.of(frames))
