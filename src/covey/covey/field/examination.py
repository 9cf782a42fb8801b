"""The checks of `covey doctor`. Each passes, fails, or gives a note, and says what to do."""

import math
import os
import re
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from covey.console.checks import LEAST_DISK_MB, Cell
from covey.field.fleet import RealFleet
from covey.field.host import Host
from covey.field.memory import Memory
from covey.field.roll_call import LISTEN_S, RollCall, name_of
from covey.field.upkeep import MOST_CLOCK_ERROR_S
from covey.runners.parameters import params_for
from covey.runners.supervisor import missing_ros, require_ros
from covey.scenario.schema import Scenario
from uav_core import topics
from uav_core.clock import Clock
from uav_core.columns import Array
from uav_core.component import Component, Topic, to_ns
from uav_core.errors import InputError, MessageError
from uav_core.identity import GROUND_ID
from uav_core.messages import AutopilotStatus
from uav_core.textfile import MEGABYTE

AUTOPILOT_S, CAMERA_S, FRAMES = 8.0, 10.0, 6
REHEARSAL_S, ADAPTER_FACTOR = 100.0, 4.0  # `covey fly` has cost that many times a rehearsal, with 50 tracks
LEAST_SPARE_CORES, LEAST_MEMORY_MB = 0.25, 400


def examine(fleet: RealFleet | None, machine: int, state: Path) -> Iterator[tuple[str, Cell]]:
    doctor = Doctor(fleet, machine)
    checks: dict[str, Callable[[], Cell]] = {"ros": doctor.ros}
    if fleet:
        fleet.computer(machine)
        doctor.memory = Memory(state, machine)  # which refuses while the machine is running
        checks |= {"key": partial(_key, fleet), "radio": partial(doctor.radio, fleet)}
        if machine != GROUND_ID:
            checks |= {"autopilot": partial(doctor.autopilot, fleet), "camera": partial(doctor.camera, fleet)}
        checks["clock"] = doctor.clock
    checks |= {"disk": partial(_disk, state), "memory": _memory}
    if machine != GROUND_ID or not fleet:
        checks["cpu"] = doctor.cpu
    for name, check in checks.items():
        try:
            yield name, check()
        except (InputError, MessageError) as error:
            yield name, (False, str(error))


class Doctor:
    def __init__(self, fleet: RealFleet | None, machine: int) -> None:
        self._scenario, self._id, self._clock = fleet.scenario if fleet else Scenario(), machine, Clock()
        self._is_ground = bool(fleet) and machine == GROUND_ID
        self.memory: Memory | None = None
        self._roll_call: RollCall | None = None
        self._status = AutopilotStatus(0, False)
        self._detector_cores = 0.0

    def ros(self) -> Cell:
        if self._is_ground and missing_ros():
            return None, "ROS 2 is not installed. The console works without it, but shows nothing to RViz."
        require_ros("covey fly")
        import rclpy  # noqa: F401

        import uav_interfaces.msg

        every_type = {each.type.__name__ for each in vars(topics).values() if isinstance(each, Topic)}
        if stale := sorted(every_type - set(dir(uav_interfaces.msg))):
            return False, f"uav_interfaces has no {stale[0]}. Build it again, with `make setup`."
        return True, "rclpy and uav_interfaces load."

    def radio(self, fleet: RealFleet) -> Cell:
        self._roll_call = roll_call = RollCall(fleet.key(), self._clock)
        carrier = fleet.carrier(self._id, roll_call.hear)
        carrier.keep_up()
        if carrier.trouble:
            return False, carrier.trouble
        time.sleep(LISTEN_S)
        carrier.close()
        if self._id in (heard := roll_call.voices()):
            return False, f"Another machine is {name_of(self._id)}. Give each its own id."
        if heard:
            return True, f"It hears {', '.join(map(name_of, heard))}."
        if roll_call.strangers:
            return (
                False,
                "It hears only packets with another key or version. Copy the fleet's key here again.",
            )
        return None, "It is up, and hears nobody. Start another machine; the radios must pass multicast."

    def autopilot(self, fleet: RealFleet) -> Cell:
        """With no mission, the component sends only heartbeats and requests."""
        from uav_links.autopilot.node import Autopilot
        from uav_links.autopilot.port import open_port

        port = open_port(fleet.computer(self._id).port)
        host = Host([self._component(Autopilot, fleet)], self._clock)
        until_ns = self._clock() + to_ns(AUTOPILOT_S)

        def hear(topic: Topic[Any], message: Any) -> None:
            if topic is topics.MAVLINK_OUT:
                for data in message.split():
                    port.write(data)
            elif topic is topics.AUTOPILOT_STATUS:
                self._status, host.stopping = message, self._clock() > until_ns

        host.ports[port], host.on_output = topics.MAVLINK_IN, [hear]
        host.run()
        port.close()
        if (status := self._status).trouble:
            return False, status.trouble[:1].upper() + status.trouble[1:]
        return True, f"{status.vehicle}, in {status.mode}, {'armed' if status.armed else 'disarmed'}."

    def camera(self, fleet: RealFleet) -> Cell:
        if (video := fleet.computer(self._id).video).source == "none":
            return None, "There is none. A detector of your own must publish `detections`."
        from covey.field.camera import Rectifier, Shutter, no_frames, watch_capture
        from uav_perception.vision import Vision

        camera, frames = fleet.scenario.fleet.camera, list[tuple[Array, int, int]]()
        rectified, shutter = Rectifier(camera, video.calibration), Shutter(camera.period_s, self._clock)
        vision: Any = self._component(Vision, fleet)

        def keep(pixels: Array, stamp_ns: int) -> None:
            frames.append((pixels, stamp_ns, self._clock()))
            shutter.is_busy = len(frames) >= FRAMES

        done = threading.Event()
        wait: Callable[[float], None] = time.sleep
        if video.is_topic:
            require_ros("A camera's topic")
            from covey.field.ros_camera import watch_topic
            from covey.field.ros_edge import lone_node

            node, wait = lone_node(self._id, "doctor")
            watch_topic(node, video.source, self._clock, keep, shutter.opens)
        else:
            reader = watch_capture(video, rectified.size_px, shutter, self._clock, keep, done)
        until_s = time.monotonic() + CAMERA_S + FRAMES * camera.period_s
        while not shutter.is_busy and time.monotonic() < until_s:
            wait(0.1)
        done.set()
        if not video.is_topic:
            reader.join(CAMERA_S)  # Python must not end while it is inside OpenCV
        if not shutter.is_busy:
            return False, f"Only {len(frames)} frames came. Raise its rate." if frames else no_frames(video)
        spent_s = [
            _cpu_s(partial(vision.look, rectified(pixels), stamp_ns)) for pixels, stamp_ns, _ in frames
        ]
        self._detector_cores = (frame_s := float(np.median(spent_s))) / camera.period_s
        pixels, stamp_ns, came_ns = frames[-1]
        if not -0.1 < (age_s := (came_ns - stamp_ns) * 1e-9) < 3:
            return False, f"Its frames are {age_s:.1f} s old by their stamps. Stamp them with the wall clock."
        found = (
            f"{pixels.shape[1]} by {pixels.shape[0]}, and the detector takes {1000 * frame_s:.0f} ms a frame."
        )
        if not np.ptp(pixels):
            return False, f"{found} The picture is blank. Take the cap off."
        return (True, found) if self._detector_cores < 1 else (None, f"{found} It will skip some.")

    def clock(self) -> Cell:
        skews = list(self._roll_call.skews().values()) if self._roll_call else []
        if abs(error_s := self._status.clock_error_s) > MOST_CLOCK_ERROR_S:
            return None, f"It is {abs(error_s):.0f} s from GPS time. `covey fly` takes the autopilot's."
        if skews:
            return False, f"From here, {'; '.join(skews)}. Set the one that is wrong."
        if not math.isnan(error_s):
            return True, f"Within {abs(error_s):.1f} s of the autopilot's GPS time."
        if self._roll_call and self._roll_call.voices():
            return True, "It agrees with the machines that it hears."
        return None, "There is no GPS time and no other machine to compare it with."

    def cpu(self) -> Cell:
        """A simulated flight of one aircraft loads every kernel, and shows this core's speed."""
        from covey.runners.lockstep import Lockstep
        from covey.scenario.loading import load_plan

        scenario, spent_s = self._scenario, []
        settings = {
            "fleet.airframe": scenario.fleet.airframe,
            "fleet.camera": scenario.fleet.camera,
            "objects.kind": scenario.objects.kind,
            "tracking": scenario.tracking,
            "pointing": scenario.pointing,
        }
        overrides = [f"{key}={value.model_dump_json()}" for key, value in settings.items()]
        run = Lockstep(load_plan("search", 0, [*overrides, "fleet.count=1", "wind.speed_mps=0"]))
        while run.simulation.now_ns < to_ns(REHEARSAL_S) and run.simulation.running:
            spent_s.append(_cpu_s(run.step))
        needed = ADAPTER_FACTOR * sum(spent_s[len(spent_s) // 2 :]) / (REHEARSAL_S / 2) + self._detector_cores
        idle = _idle_cores()
        found = (
            f"Covey needs about {needed:.2f} of a core, and {idle:.2f} are idle. Its kernels are compiled."
        )
        if idle - needed < LEAST_SPARE_CORES:
            return False, f"{found} Stop other programs, or raise fleet.camera.period_s."
        return True, found

    def _component(self, kind: type[Component[Any]], fleet: RealFleet) -> Component[Any]:
        return kind(
            params_for(kind, fleet.scenario, fleet.scenario.origin, fleet.own_parameters(self._id, 0))
        )


def _key(fleet: RealFleet) -> Cell:
    fleet.key()
    if fleet.key_file.stat().st_mode & 0o077:
        return None, f"Other users can read {fleet.key_file}. Run `chmod 600` on it."
    return True, str(fleet.key_file)


def _disk(state: Path) -> Cell:
    folder = next(each for each in (state.absolute(), *state.absolute().parents) if each.exists())
    free_mb = shutil.disk_usage(folder).free / MEGABYTE
    found = f"{free_mb / 1000:.1f} GB are free in {folder}."
    return (
        (True, found) if free_mb >= LEAST_DISK_MB else (False, f"{found} A launch needs {LEAST_DISK_MB} MB.")
    )


def _memory() -> Cell:
    sizes_kb = dict(re.findall(r"(\w+): +(\d+)", Path("/proc/meminfo").read_text("ascii")))
    ours_kb = int(Path("/proc/self/statm").read_text("ascii").split()[1]) * os.sysconf("SC_PAGESIZE") // 1024
    free_mb = (int(sizes_kb["MemAvailable"]) + ours_kb) // 1000
    found = f"{free_mb} MB are available."
    return (True, found) if free_mb >= LEAST_MEMORY_MB else (False, f"{found} Covey needs {LEAST_MEMORY_MB}.")


def _cpu_s(work: Callable[[], object]) -> float:
    began_s = time.process_time()
    work()
    return time.process_time() - began_s


def _idle_cores() -> float:
    def idle_s() -> float:
        return int(Path("/proc/stat").read_text("ascii").split()[4]) / os.sysconf("SC_CLK_TCK")

    began_s = idle_s()
    time.sleep(1.0)
    return idle_s() - began_s
