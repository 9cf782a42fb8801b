"""The steward: one in each of an aircraft's processes, to carry out process control on the nodes beside it.

It measures and reports only while the operator watches, so it costs an unwatched aircraft nothing. It reads
the CPU clock and the disk, which makes it a driver: a replay takes those figures from the log.
"""

import json
import math
import shutil
import time
from collections import deque
from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import Any, ClassVar

import numpy as np

from uav_core import topics
from uav_core.component import Component, Topic, on, to_ns
from uav_core.config import Settings
from uav_core.controls import OPTIONAL_NODES, TUNABLE, WATCH_NS, adjustments_of, tuned
from uav_core.errors import MessageError
from uav_core.identity import Identity
from uav_core.messages import (
    AutopilotStatus,
    Bulletin,
    Controls,
    Gaze,
    Health,
    LinkStatus,
    Logging,
    Mission,
    Pose,
    Readiness,
)
from uav_core.messages.autopilot import READY
from uav_core.messages.mission import checksums
from uav_core.textfile import MEGABYTE

HEALTH_PERIOD_NS = to_ns(3.0)
DEBUG_LINES, DEBUG_CHARACTERS = 6, 100
ON_TIME_SHARE = 0.75
# A disabled node misses these and its ticks. It still hears what is said only once, to be right on return.
STREAMS = (
    topics.POSE, topics.DETECTIONS, topics.SCAN, topics.LOCAL_TRACKS, topics.FUSED_TRACKS, topics.SEARCH_MAP,
    topics.BELIEVED_TRACKS, topics.BELIEVED_MAP, None,
)  # fmt: skip


class State(IntEnum):
    RUNNING = 0
    IDLE = 1
    LATE = 2
    DROPPING = 3
    DISABLED = 4


class Meter:
    """A component's gate."""

    def __init__(self) -> None:
        self.enabled = True
        self.reset()

    def reset(self) -> None:
        self.calls = self.ticks = self.drops = self.cpu_ns = 0

    def __call__(self, topic: Topic[Any] | None, work: Callable[[], None]) -> None:
        if not self.enabled and topic in STREAMS:
            return
        began_ns = time.thread_time_ns()
        try:
            work()
        except MessageError:
            self.drops += 1
            raise
        finally:
            self.cpu_ns += time.thread_time_ns() - began_ns
            self.calls, self.ticks = self.calls + 1, self.ticks + (topic is None)

    def state(self, ticks_due: int) -> State:
        if not self.enabled:
            return State.DISABLED
        if self.drops:
            return State.DROPPING
        return State.LATE if self.ticks < ON_TIME_SHARE * ticks_due else State(not self.calls)


class StewardParams(Settings):
    identity: Identity = Identity()


class Steward(Component[StewardParams]):
    process: ClassVar[str]
    Params = StewardParams
    outputs: ClassVar[tuple[Topic[Any], ...]] = (topics.HEALTH, topics.BULLETIN)
    period_s = 1.0

    def __init__(self, params: StewardParams) -> None:
        super().__init__(params)
        self.nodes: Sequence[Component[Any]] = ()
        self._switches = {"logging": True, "footprints": False}
        self._meters: dict[str, Meter] = {}
        self._issued_ns: dict[str, int] = {}
        self._watched_until_ns = 0
        self._metered_ns: int | None = None
        self._lines: deque[str] = deque(maxlen=DEBUG_LINES)
        self._told: dict[str, str] = {}

    @on(topics.CONTROLS)
    def on_controls(self, controls: Controls, now_ns: int) -> None:
        for aircraft, issued_ns, key, text in adjustments_of(controls):
            if aircraft in (0, self.params.identity.id) and issued_ns > self._issued_ns.get(key, -1):
                self._issued_ns[key] = issued_ns
                try:
                    self._adjust(key, json.loads(text), issued_ns)
                except ValueError as error:
                    self.debug(f"refused {key}: {error}")

    def tick(self, now_ns: int) -> None:
        for node in (*self.nodes, self):
            while node.remarks:
                self._lines.append(f"{now_ns} {f'{node.name}: {node.remarks.popleft()}'[:DEBUG_CHARACTERS]}")
        watched = now_ns < self._watched_until_ns
        if watched and self._metered_ns is None:
            self._start_meters(now_ns)
        elif watched and self._metered_ns is not None and now_ns - self._metered_ns >= HEALTH_PERIOD_NS:
            self._report(now_ns - self._metered_ns, now_ns)
            self._start_meters(now_ns)
        elif not watched and self._metered_ns is not None:
            self._metered_ns = None
            for node in self.nodes:
                node.gate = None if self._meter(node).enabled else node.gate
        if watched:
            self._tell("nodes", "\n".join(node.name for node in self.nodes), now_ns)
            self._tell("parameters", json.dumps(self._parameters(), separators=(",", ":")), now_ns)
            self._tell("debug", "\n".join(self._lines), now_ns)

    def _adjust(self, key: str, value: Any, issued_ns: int) -> None:
        group = key.partition(".")[0]
        if key == "watch":
            self._watched_until_ns = issued_ns + WATCH_NS
        elif key in self._switches:
            self._switches[key] = bool(value)
        for node in self.nodes:
            if key == f"{node.name}.enabled" and node.name in OPTIONAL_NODES:
                self._meter(node).enabled, node.gate = bool(value), self._meter(node)
            elif group in TUNABLE and group in type(node.params).model_fields:
                node.retune(tuned(node.params, key, value))
            else:
                continue
            node.debug(f"{key} is now {json.dumps(value)}")

    def _meter(self, node: Component[Any]) -> Meter:
        return self._meters.setdefault(node.name, Meter())

    def _start_meters(self, now_ns: int) -> None:
        self._metered_ns = now_ns
        for node in self.nodes:
            node.gate = self._meter(node)
            self._meter(node).reset()

    def _report(self, span_ns: int, now_ns: int) -> None:
        meters = [self._meter(node) for node in self.nodes]
        due = [span_ns // to_ns(node.period_s) if node.period_s else 0 for node in self.nodes]
        health = Health(
            self.params.identity.id,
            self.process,
            now_ns,
            np.array([meter.state(ticks) for meter, ticks in zip(meters, due, strict=True)], int),
            np.round([1e9 * meter.calls / span_ns for meter in meters], 1),
            np.round([100 * meter.cpu_ns / span_ns for meter in meters], 2),
        )
        self.publish(topics.HEALTH, health)

    def _parameters(self) -> dict[str, Any]:
        """Never the fleet's key."""
        dumps = (node.params.model_dump(exclude={"key"}) for node in self.nodes)
        return {name: value for each in dumps for name, value in each.items()}

    def _tell(self, subject: str, text: str, now_ns: int) -> None:
        if text != self._told.get(subject, ""):
            self._told[subject] = text
            bulletin = Bulletin(self.params.identity.id, f"{self.process}.{subject}", now_ns, text)
            self.publish(topics.BULLETIN, bulletin)


class PlanningSteward(Steward):
    name, process = "planning_steward", "planning"


class FlightSteward(Steward):
    """It also speaks for the aircraft as a whole."""

    name, process = "flight_steward", "flight"
    outputs = (*Steward.outputs, topics.READINESS, topics.GAZE, topics.LOGGING)

    def __init__(self, params: StewardParams) -> None:
        super().__init__(params)
        self._pose: Pose | None = None
        self._standby: Mission | None = None
        self._autopilot: tuple[int, str] | None = None  # the mission that it has read back, and its trouble
        self._twin, self._logging = False, True

    @on(topics.AUTOPILOT_STATUS)
    def on_autopilot_status(self, status: AutopilotStatus, now_ns: int) -> None:
        if (status.mission, status.trouble) != self._autopilot:
            self._autopilot = status.mission, status.trouble
            self._read_back()

    @on(topics.POSE)
    def on_pose(self, pose: Pose, now_ns: int) -> None:
        self._pose = pose

    @on(topics.MISSION)
    def on_mission(self, mission: Mission, now_ns: int) -> None:
        self._standby = mission if mission.standby and self.params.identity.id in mission.aircraft else None
        self._read_back()

    @on(topics.LINK_STATUS)
    def on_link_status(self, status: LinkStatus, now_ns: int) -> None:
        if status.twin != self._twin:
            self._twin = status.twin
            self._read_back()

    def tick(self, now_ns: int) -> None:
        super().tick(now_ns)
        me, pose = self.params.identity, self._pose
        if self._switches["footprints"] and pose and pose.airborne:
            self.publish(topics.GAZE, Gaze.of(me.id, me.boot, pose))
        if self._logging != self._switches["logging"]:
            self._logging = not self._logging
            self.publish(topics.LOGGING, Logging(self._logging))

    def _parameters(self) -> dict[str, Any]:
        return super()._parameters() | self._switches

    def _read_back(self) -> None:
        if mission := self._standby:
            me = self.params.identity.id
            height_m = float(mission.return_levels_m[mission.aircraft == me][0])
            free_mb = shutil.disk_usage(".").free // MEGABYTE
            (plan, fence), verdict = checksums(mission), ""
            if self._autopilot:
                read_back, trouble = self._autopilot
                verdict = trouble or (READY if read_back == mission.id else "taking the fence")
                if read_back != mission.id:
                    fence, height_m = 0, math.nan
            answer = Readiness(me, mission.id, plan, fence, height_m, free_mb, self._twin, verdict)
            self.publish(topics.READINESS, answer)


def attend(components: Sequence[Component[Any]]) -> None:
    """Give each steward the components that come before it, back to the last steward."""
    first = 0
    for row, each in enumerate(components):
        if isinstance(each, Steward):
            each.nodes, first = components[first:row], row + 1
