"""Gives the autopilot what it needs to be safe alone: the fence, the return height and the failsafe."""

from uav_core.component import to_ns
from uav_core.messages import Mission
from uav_core.messages.mission import checksums
from uav_geo.geodesy import LocalFrame
from uav_links.autopilot import fence
from uav_links.autopilot.flavour import Flavour, Heights
from uav_links.autopilot.vehicle import Vehicle
from uav_links.autopilot.wire import RefusalError, Steps, Wire

RETRY_S = 5.0
FENCE_PATIENCE_NS = to_ns(3.0)


class Briefing:
    def __init__(self, wire: Wire, vehicle: Vehicle, frame: LocalFrame) -> None:
        self._wire, self._vehicle, self._frame = wire, vehicle, frame
        self.mission: Mission | None = None
        self._wanted: tuple[int, int] | None = None  # the mission's id, and its fence's checksum
        self._begun: object = None
        self._is_done, self.trouble = False, ""

    def take(self, mission: Mission) -> None:
        self.mission, self._wanted = mission, (mission.id, checksums(mission)[1])

    @property
    def is_read_back(self) -> bool:
        return self._is_done and self._begun == (self._wanted, self._vehicle.boots)

    def keep_up(self, flavour: Flavour) -> None:
        """In flight, a fence that someone has turned off stays off."""
        if self._is_done and not (flavour.fence_is_on or self._vehicle.armed):
            self._begun = None
        if self.mission and self._begun != (wanted := (self._wanted, self._vehicle.boots)):
            self._begun, self._is_done = wanted, False
            self._wire.start("briefing", self._brief(flavour, self.mission))

    def interrupt(self) -> None:
        if self._wire.is_running("briefing"):
            self._wire.cancel("briefing")
            self._begun = None

    def _brief(self, flavour: Flavour, mission: Mission) -> Steps[None]:
        row = mission.aircraft.tolist().index(self._wire.target[0])
        home_m = mission.homes_m[row]
        heights = Heights(
            float(mission.return_levels_m[row] - home_m[2]), float(mission.ceiling_m - home_m[2])
        )
        vertices = fence.vertices_of(mission, home_m, self._frame)
        while not self._is_done:
            try:
                yield from flavour.set_parameters(heights)
                yield from fence.install(self._wire, vertices)
                yield from flavour.enable_fence()
                if not (yield from self._wire.wait(lambda _: flavour.fence_is_on, FENCE_PATIENCE_NS)):
                    raise RefusalError("does not act on its fence, as when FENCE_ACTION is 0")
                self._is_done, self.trouble = True, ""
            except RefusalError as error:
                self.trouble = f"the autopilot {error}. Check it with its own ground station."
                yield from self._wire.pause(RETRY_S)
