"""What `covey fly` costs a flight computer. Run it as root: see docs/benchmarks/speed.md.

    python benchmarks/flight_computer.py [--minutes 3] [--quarter]

One aircraft searches and searches again over 50 people, with a stand-in autopilot and a real ground station
in other processes. Detections come from its reported pose, in place of a detector. Times are from its logs.
"""

import argparse
import json
import os
import re
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
from transforms3d.quaternions import quat2mat

from covey.field.testbed import AUTOPILOT, INTERFACE, Testbed, children_of
from covey.results.log_reading import LogReader
from uav_core import topics
from uav_core.equipment import Camera
from uav_core.messages import Detections

OBJECTS, SIZE_M, TICK_S, PLANNER_S, ON_TIME_S = 50, (240, 160), 0.2, 1.0, 0.1
WARM_UP_S, SAMPLE_S = 60, 10
AIRFRAME = {"endurance_s": 14_400, "climb_mps": 5}
FLEET = {
    "origin": {"latitude_deg": 54.45, "longitude_deg": -3.2},
    "fleet": {"airframe": AIRFRAME, "aircraft": [{"id": 1, "home_m": [0, 0]}]},
    "objects": {"count": OBJECTS},
    "mission": {"size_m": SIZE_M, "orbit_finds": False},
    "search": {"repeat": True},
    "field": {"interface": INTERFACE, "port": f"udp:{AUTOPILOT}", "video": {"source": "none"}},
}


def be_the_detector():
    """A third of the people walk in circles."""
    import rclpy

    from covey.field.ros_edge import join_ros
    from uav_core.camera import Optics
    from uav_core.ros import ports

    join_ros(1)
    node, rng, camera = rclpy.create_node("detector"), np.random.default_rng(0), Camera()
    optics, detections = Optics(camera, 1.0), ports.publisher(node, topics.DETECTIONS)
    centres_m, radii_m = (
        (rng.random((OBJECTS, 2)) - 0.5) * SIZE_M * 0.85,
        10.0 * (np.arange(OBJECTS) % 3 == 0),
    )
    turns = iter(range(sys.maxsize))

    def look(pose):
        if next(turns) % round(camera.period_s / TICK_S) or not pose.airborne:
            return
        angles = 0.07e-9 * pose.stamp_ns + np.arange(OBJECTS)
        places_m = centres_m + radii_m[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
        places_m, rotation = np.column_stack([places_m, np.zeros(OBJECTS)]), quat2mat(pose.q_map_camera)
        seen = rng.random(OBJECTS) < optics.detection_probability(pose.position_m, rotation, places_m)
        pixels = rng.normal(optics.project(pose.position_m, rotation, places_m[seen]), camera.noise_px)
        false = rng.random((rng.poisson(camera.false_alarms_per_frame), 2)) * 2 * optics.centre_px
        time.sleep(rng.uniform(0, 0.19))  # so that detections meet the planner at every phase
        detections.publish(ports.to_ros(Detections(pose.stamp_ns, np.vstack([pixels, false]))))

    ports.subscription(node, topics.POSE, look)
    rclpy.spin(node)


@contextmanager
def quarter_core():
    """Control groups, of version 1, that give what is started within a quarter of a core and 512 MB."""
    limits = {
        "cpu": {"cpu.cfs_period_us": 100_000, "cpu.cfs_quota_us": 25_000, "cpu.shares": 65_536},
        "memory": {"memory.limit_in_bytes": 512_000_000, "memory.swappiness": 0},
    }
    ours, groups = Path("/proc/self/cgroup").read_text(), []
    for name, settings in limits.items():
        if not (line := re.search(rf"[:,]{name}[^:s]*:(.*)", ours)):
            sys.exit("--quarter needs control groups of version 1.")
        (group := Path(f"/sys/fs/cgroup/{name}{line[1]}/covey-{os.getpid()}")).mkdir()
        groups.append(group)
        for key, value in settings.items():
            (group / key).write_text(str(value))
    try:
        yield groups
    finally:
        for group in groups:
            group.rmdir()


def cpu_s(pids):
    tasks = [task for pid in pids for task in Path(f"/proc/{pid}/task").glob("*/schedstat")]
    return sum(int(task.read_text().split()[0]) for task in tasks) / 1e9


def memory_mb(pids):
    """All that is resident, with each shared page counted once; and the part that no file backs."""
    own_kb, files_kb = 0, defaultdict(int)
    for pid in pids:
        own_kb += int(re.search(r"Pss_Anon: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())[1])
        mapping = r"^\w+-\w+ \S+ (\w+) \S+ \d+ +(/.*)\n(?:.*\n)*?Rss: +(\d+).*\n(?:.*\n)*?Anonymous: +(\d+)"
        for offset, path, rss, anonymous in re.findall(mapping, Path(f"/proc/{pid}/smaps").read_text(), re.M):
            files_kb[path, offset] = max(files_kb[path, offset], int(rss) - int(anonymous))
    return 1.024e-3 * (own_kb + sum(files_kb.values())), 1.024e-3 * own_kb


def logged(folder, process, since_ns, *wanted):
    """For each topic, its messages with the seconds since `since_ns` at which they were logged."""
    rows = {topic.name: (topic, []) for topic in wanted}
    for path in sorted(folder.glob(f"covey/uav1/logs/*-{process}-*.mcap")):
        for entry in LogReader(path).entries():
            if entry.topic in rows and entry.time_ns > since_ns:
                topic, found = rows[entry.topic]
                found.append(((entry.time_ns - since_ns) / 1e9, entry.read(topic)))
    return [found for _, found in rows.values()]


def spread(seconds):
    return "median {:.0f} ms, 99% {:.0f}, worst {:.0f}".format(*1e3 * np.percentile(seconds, [50, 99, 100]))


def report_times(folder, since_ns):
    telemetry, commands, gimbal = logged(
        folder, "flight", since_ns, topics.TELEMETRY, topics.COMMAND, topics.GIMBAL_COMMAND
    )
    frames, reasons, tracks = logged(
        folder, "planning", since_ns, topics.DETECTIONS, topics.LOOK_REASON, topics.LOCAL_TRACKS
    )
    print(f"Tracks: median {np.median([len(each.id) for _, each in tracks]):.0f}")
    # A control tick runs from the autopilot's sample to the command. One that never came is late.
    commanded_s = np.array([at_s for at_s, _ in commands])
    sampled_s, heard_s = np.array(
        [((each.stamp_ns - since_ns) / 1e9, at_s) for at_s, each in telemetry[:-1]]
    ).T
    delays_s = commanded_s[np.searchsorted(commanded_s, heard_s).clip(max=len(commanded_s) - 1)] - sampled_s
    due = max(round(np.ptp(sampled_s) / TICK_S) + 1, len(delays_s))
    print(f"Control ticks: {(delays_s < ON_TIME_S).sum() / due:.2%} of {due} on time; {spread(delays_s)}")
    # The planner wakes on the second, so a detection that just misses it waits its period and then this.
    arrived_s = {each.stamp_ns: at_s for at_s, each in gimbal}
    beyond_s = [
        arrived_s[each.stamp_ns] - (each.stamp_ns - since_ns) // 10**9 * PLANNER_S
        for _, each in reasons
        if each.stamp_ns in arrived_s
    ]
    print(f"From the planner's turn to its gimbal command, {len(beyond_s)} times: {spread(beyond_s)}")
    decided = [
        ((each.stamp_ns - since_ns) / 1e9, arrived_s.get(each.stamp_ns, at_s)) for at_s, each in reasons
    ]
    began_s, done_s = np.array(decided).T
    seen_s = np.array([at_s for at_s, _ in frames if at_s < began_s[-1]])
    print(f"Detection to gimbal command: {spread(done_s[np.searchsorted(began_s, seen_s)] - seen_s)}")


def measure(bed, minutes, groups, python):
    def start():
        began_s = time.monotonic()
        told = bed.said("uav1").count("is ready")
        started = bed.start(1, "uav1", "-m", "covey", "fly", "fleet.yaml", "--aircraft=1", python=python)
        for group in groups:
            (group / "cgroup.procs").write_text(str(started.pid))
        while bed.said("uav1").count("is ready") == told:
            assert started.poll() is None, bed.said("uav1")
            time.sleep(0.02)
        pids = [started.pid, *children_of(started).values()]
        print(f"Ready after {time.monotonic() - began_s:.1f} s, and {cpu_s(pids):.1f} s of CPU", flush=True)
        return started

    (bed.folder / "uav1.txt").touch()
    (first := start()).terminate()  # it may have had to compile
    first.wait()
    flying = start()
    bed.start_autopilot(1, "54.45,-3.2,0", "--airframe=airframe.yaml")
    bed.start(1, "detector", Path(__file__).absolute(), "--detector")
    bed.start(0, "console", "-m", "covey", "console", "fleet.yaml")
    bed.until(lambda state: state["session"]["phase"] == "planning")
    bed.ask("choose", choices={"level_ground": True})
    bed.ask("send")
    bed.until(lambda state: state["checks"] and state["checks"]["go"])
    bed.ask("launch")
    time.sleep(WARM_UP_S)
    since_ns = int(bed.ask("state")["session"]["now_s"]) * 10**9
    pids = {"overseer": flying.pid} | children_of(flying)
    began_s, spent_s, sizes, loads = time.monotonic(), {n: cpu_s([p]) for n, p in pids.items()}, [], []
    while time.monotonic() - began_s < 60 * minutes:
        time.sleep(SAMPLE_S)
        sizes.append(memory_mb(pids.values()))
        loads.append(os.getloadavg()[0])
    shares = {n: (cpu_s([p]) - spent_s[n]) / (time.monotonic() - began_s) for n, p in pids.items()}
    print(f"CPU: {sum(shares.values()):.1%} of a core:", *(f"{n} {each:.1%}" for n, each in shares.items()))
    print(
        "Memory by sixths, MB:", *(f"{part.max():.1f}" for part in np.array_split(np.array(sizes)[:, 0], 6))
    )
    print(f"Of which no file backs {sizes[-1][1]:.0f} MB. The machine's load was {np.mean(loads):.1f}.")
    assert bed.ask("state")["fleet"][0]["height_m"] > 20, "it is not flying"
    flying.terminate()
    flying.wait()
    written = sum(path.stat().st_size for path in bed.folder.glob("covey/uav1/logs/*"))
    print(f"Logs: {written / 1e6 / (minutes + WARM_UP_S / 60) * 60:.0f} MB an hour")
    print(f"On the wire: at most {bed.worst_bytes_per_s(1):.0f} bytes a second")
    report_times(bed.folder, since_ns)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=3.0, help="At least 1.")
    parser.add_argument("--quarter", action="store_true", help="Hold it to a quarter of a core and 512 MB.")
    parser.add_argument("--python", default=sys.executable, help="An installed bundle's, for the aircraft.")
    parser.add_argument("--out", type=Path, help="A new folder, to keep the logs.")
    parser.add_argument("--detector", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.detector:
        return be_the_detector()
    with ExitStack() as stack:
        folder = (options.out or Path(stack.enter_context(tempfile.TemporaryDirectory()))).absolute()
        folder.mkdir(exist_ok=True)
        for name, content in {"fleet.yaml": FLEET, "airframe.yaml": AIRFRAME, "fleet.key": "k" * 32}.items():
            (folder / name).write_text(json.dumps(content))
        groups = stack.enter_context(quarter_core()) if options.quarter else []
        stack.callback((bed := Testbed([0, 1], folder)).close)
        return measure(bed, options.minutes, groups, options.python)


if __name__ == "__main__":
    main()
