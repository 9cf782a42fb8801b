"""What the flight process keeps on disk.

It takes a new site, or the right time, by storing it and stopping, to be started again. It never does so
unless the autopilot says that it is disarmed.
"""

import math
from typing import Any

from covey.field.host import Host
from covey.field.memory import EARLIEST_NS, Memory, Remembered, plain
from covey.field.outfit import SUBJECT, Outfit
from uav_core import topics
from uav_core.clock import wall_ns
from uav_core.component import Topic, to_ns
from uav_core.errors import InputError
from uav_core.messages import AutopilotStatus, Bulletin, Site
from uav_core.messages.autopilot import Stage

MOST_CLOCK_ERROR_S = 1.0
GREETING_NS = to_ns(4.0)  # until then, a silent autopilot is no news


class Upkeep:
    def __init__(
        self, host: Host, memory: Memory, machine: int, site: Site | None, known: Remembered
    ) -> None:
        self._host, self._memory, self._id, self._known = host, memory, machine, known
        self._site = self._newest = site
        self._status: AutopilotStatus | None = None
        self._quiet_until_ns = host.clock() + GREETING_NS
        self._told: Outfit | None = None

    def hear(self, topic: Topic[Any], message: Any) -> None:
        if topic is topics.AUTOPILOT_STATUS:
            self._status = message
            if message.stamp_ns > self._quiet_until_ns:
                self._host.warn_once("autopilot", message.trouble[:1].upper() + message.trouble[1:])
            if (overridden := message.stage == Stage.OVERRIDDEN) != self._known.overridden:
                self._keep(overridden=overridden)
        elif topic is topics.SITE and (not self._newest or message.stamp_ns > self._newest.stamp_ns):
            self._newest = message

    def settle(self) -> None:
        status, clock = self._status, self._host.clock
        if (
            not status
            or not status.heard
            or status.armed
            or status.stage not in (Stage.GROUNDED, Stage.OVERRIDDEN)
        ):
            return
        error_s, source = status.clock_error_s, "the autopilot's GPS"
        if not (math.isnan(error_s) or self._known.offset_is_from_gps):
            self._keep(offset_is_from_gps=True)
        if not self._known.offset_is_from_gps and wall_ns() > EARLIEST_NS:
            error_s, source = (wall_ns() - clock()) * 1e-9, "the wall clock"
        if abs(error_s) > MOST_CLOCK_ERROR_S:
            self._host.warn_once("upkeep", f"Moving the time by {error_s:+.1f} s, to {source}.")
            self._host.stopping = self._keep(offset_ns=clock.offset_ns + to_ns(error_s))
        elif self._newest is not self._site:
            self._host.warn_once("upkeep", "Taking the ground's new site.")
            self._host.stopping = self._keep(site=plain(self._newest))

    def tell(self, outfit: Outfit) -> None:
        if outfit != self._told:
            self._told = outfit
            bulletin = Bulletin(self._id, SUBJECT, self._host.clock(), outfit.model_dump_json())
            self._host.take(topics.BULLETIN, bulletin)

    def _keep(self, **changes: Any) -> bool:
        """A failing disk must not stop a flight."""
        try:
            self._known = self._memory.keep(**changes)
        except InputError as error:
            self._host.warn_once("disk", str(error))
            return False
        return True
