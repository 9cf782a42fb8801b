"""The three processes of `covey fly`, each as a function that runs until it is stopped.

They are forked from one that has loaded everything, so they start at once and share most of their memory.
"""

import os
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from multiprocessing.sharedctypes import RawValue
from typing import Any

from covey.field import sites
from covey.field.fleet import RealFleet
from covey.field.host import Host
from covey.field.keeping import Keeping
from covey.field.memory import Memory, restored
from covey.field.outfit import Outfit
from covey.field.recorder import RollingRecorder
from covey.field.ros_edge import RosEdge, join_ros
from covey.field.settings import Video
from covey.field.upkeep import Upkeep
from covey.results.flight_log import metadata_of
from covey.runners.parameters import params_for
from covey.wiring import DETECTOR, REAL_PROCESSES, namespace_of, real_components_in
from uav_core import topics
from uav_core.clock import Clock
from uav_core.columns import Array
from uav_core.component import Component, Topic
from uav_core.errors import MessageError
from uav_core.messages import Packets, Site
from uav_core.textfile import MEGABYTE
from uav_links.autopilot.port import open_port

NICENESS = {"flight": 0, "planning": 5, DETECTOR: 10}
FRAME_PATIENCE_S, DISCOVERY_PATIENCE_S = 10.0, 10.0
# Other programs on the machine may publish these.
FROM_ANYONE = {topics.DETECTIONS, topics.RANGE_SCAN}


class Aircraft:
    """One boot of it."""

    def __init__(self, fleet: RealFleet, machine: int, memory: Memory) -> None:
        self._fleet, self._id, self._memory = fleet, machine, memory
        self._computer, key = fleet.computer(machine), fleet.key()
        self._known = known = memory.next_boot()
        self._clock, self._frame_s = Clock(known.offset_ns), RawValue("d", -FRAME_PATIENCE_S)
        self._site = site = restored(Site, known.site) if known.site else None
        self._origin = sites.origin_of(site) if site else fleet.scenario.origin
        self._own = fleet.own_parameters(machine, known.boot) | {"key": key, "overridden": known.overridden}
        self.boot = known.boot
        self.processes = [name for name in REAL_PROCESSES if name != DETECTOR or self._has_camera]
        # A detector's libraries start threads, which a fork would lose.
        self._built = {name: self._build(name) for name in REAL_PROCESSES if name != DETECTOR}

    @property
    def _has_camera(self) -> bool:
        return self._computer.video.source != "none"

    def run(self, process: str, pulse: Callable[[], None]) -> None:
        """`pulse` is called each second, once it is ready."""
        os.nice(NICENESS[process])
        os.chdir(self._memory.folder)  # the steward reports the free space there
        host = Host(self._built.get(process) or self._build(process), self._clock)
        join_ros(self._id)
        edge = RosEdge(host, process, _wanted_by(process))
        host.chores.append(pulse)
        host.stop_at_signals()
        with self._recorder(host, process):
            if self._site:
                host.take(topics.TERRAIN, sites.terrain_of(self._site))
            if process == DETECTOR:
                self._watch(host, edge, self._computer.video)
            with edge.spinning(), ExitStack() as stack:
                if process == "flight":
                    stack.enter_context(Keeping(host, self._memory.folder))
                    self._connect(host, edge)
                host.run()

    def _build(self, process: str) -> list[Component[Any]]:
        scenario = self._fleet.scenario
        return [
            kind(params_for(kind, scenario, self._origin, self._own)) for kind in real_components_in(process)
        ]

    def _recorder(self, host: Host, process: str) -> RollingRecorder:
        recorder = RollingRecorder(
            self._memory.folder / "logs" / f"{self.boot:05}-{process}",
            namespace_of(self._id),
            metadata_of(self._fleet.path.stem, "field", self._origin, self._fleet.scenario),
            self._clock,
            self._computer.log_mb * MEGABYTE,
        )
        # The rest of what it hears is in the files of those that said it.
        heard = {*topics.FROM_DRIVERS, topics.GIMBAL_COMMAND, topics.LOGGING}
        host.on_input.append(lambda topic, message: recorder(topic, message) if topic in heard else None)
        host.on_output.append(recorder)
        return recorder

    def _watch(self, host: Host, edge: RosEdge, video: Video) -> None:
        from covey.field.camera import Rectifier, Shutter, watch_capture
        from covey.field.ros_camera import watch_topic

        vision: Any = host.components[0]
        camera = self._fleet.scenario.fleet.camera
        rectified, shutter = Rectifier(camera, video.calibration), Shutter(camera.period_s, self._clock)

        def search(pixels: Array, stamp_ns: int) -> None:
            try:
                vision.look(rectified(pixels), stamp_ns)
                self._frame_s.value = time.monotonic()
            except MessageError as error:
                host.warn_once("frame", f"detector dropped a frame: {error}")
            host.pass_on(vision)
            shutter.is_busy = False

        def look(pixels: Array, stamp_ns: int) -> None:
            shutter.is_busy = True
            host.post(lambda: search(pixels, stamp_ns))

        if video.is_topic:
            watch_topic(edge.reader, video.source, self._clock, look, shutter.opens)
        else:
            watch_capture(video, rectified.size_px, shutter, self._clock, look, threading.Event())

    def _connect(self, host: Host, edge: RosEdge) -> None:
        """The radio is left open when the process ends: Zenoh can abort if a packet comes as it closes."""
        # The link says each thing once, so the planner must be listening first.
        awaited = _wanted_by("planning") & _made_by("flight")
        deadline_s = time.monotonic() + DISCOVERY_PATIENCE_S
        while not all(map(edge.is_read, awaited)) and time.monotonic() < deadline_s and not host.stopping:
            time.sleep(0.05)
        port = open_port(self._computer.port)
        carrier = self._fleet.carrier(self._id, lambda data: host.feed(topics.RADIO_IN, Packets.of([data])))
        writers = {topics.MAVLINK_OUT: port.write, topics.RADIO_OUT: carrier.send}

        def write(topic: Topic[Any], message: Any) -> None:
            for data in message.split() if topic in writers else ():
                writers[topic](data)

        def keep_radio_up() -> None:
            carrier.keep_up()
            host.warn_once("radio", carrier.trouble)

        upkeep = Upkeep(host, self._memory, self._id, self._site, self._known)
        host.on_output[:0] = [write, upkeep.hear]
        host.chores += [keep_radio_up, upkeep.settle, lambda: upkeep.tell(self._outfit())]
        host.ports[port] = topics.MAVLINK_IN

    def _outfit(self) -> Outfit:
        has_frames = not self._has_camera or time.monotonic() - self._frame_s.value < FRAME_PATIENCE_S
        site = sites.checksum(self._site) if self._site else None
        return Outfit(boot=self.boot, site=site, fleet=self._fleet.checksum, has_frames=has_frames)


def _made_by(*processes: str) -> set[Topic[Any]]:
    return {topic for name in processes for kind in real_components_in(name) for topic in kind.outputs}


def _wanted_by(process: str) -> set[Topic[Any]]:
    """From outside it."""
    others = [name for name in REAL_PROCESSES if name not in (process, DETECTOR)]
    made = _made_by(*others) | FROM_ANYONE | {topics.THUMBNAIL, topics.SEEN_LINE}
    return made & {topics.LOGGING, *(topic for kind in real_components_in(process) for topic in kind.inputs)}
