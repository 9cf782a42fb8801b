"""Real processes, Zenoh and MAVLink, with each machine in a network namespace of its own."""

import json
import os
import signal
import socket
import time
from contextlib import suppress
from ipaddress import IPv4Address

import numpy as np
import pytest

from covey.field.testbed import AUTOPILOT, INTERFACE, Testbed, children_of, what_it_lacks
from covey.results.log_reading import LogReader
from covey.results.outcome import read_outcome
from covey.runners.supervisor import missing_ros
from uav_core import topics
from uav_core.errors import InputError
from uav_geo.geodesy import LocalFrame
from uav_links.keepsake import unpacked

pytestmark = [
    pytest.mark.skipif(bool(lack := what_it_lacks()), reason=lack),
    pytest.mark.skipif(bool(missing_ros()), reason="ROS 2 is not installed; `make setup` installs it"),
]
FRAME = LocalFrame(54.45, -3.2)
HOMES_M = {2: (-40, -70), 7: (0, -70), 42: (40, -70)}
FLEET = {
    "origin": {"latitude_deg": 54.45, "longitude_deg": -3.2, "height_m": 350},
    "fleet": {
        "airframe": {"like": "quad", "climb_mps": 5},
        "aircraft": [{"id": name, "home_m": home_m} for name, home_m in HOMES_M.items()],
    },
    "mission": {"size_m": [240, 100], "height_m": 20, "ceiling_m": 70},
    "search": {"pattern": "lawnmower", "lane_spacing_m": 34, "ground_tracks": ["team.gpx"]},
    "field": {"interface": INTERFACE, "port": f"udp:{AUTOPILOT}", "video": {"source": "none"}},
}


def at(east_m, north_m):
    return FRAME.to_geodetic(float(east_m), float(north_m))


def heights_m(state):
    return [each["height_m"] for each in state["fleet"] or []]


def ages_s(state):
    return {each["id"]: state["session"]["now_s"] - each["stamp_s"] for each in state["fleet"] or []}


@pytest.fixture
def bed(tmp_path):
    (tmp_path / "fleet.yaml").write_text(json.dumps(FLEET))
    (tmp_path / "fleet.key").write_text("a key for this test alone")
    point = '<trkpt lat="{}" lon="{}"><time>2026-06-01T10:0{}:00Z</time></trkpt>'
    points = "".join(point.format(*at(40 * minute - 100, 30), minute) for minute in range(3))
    (tmp_path / "team.gpx").write_text(f"<gpx><trk><trkseg>{points}</trkseg></trk></gpx>")
    yield (bed := Testbed([0, *HOMES_M], tmp_path))
    bed.close()
    for path in sorted(tmp_path.glob("**/*.txt")):
        print(path.name, path.read_text())


def test_three_aircraft_finish_through_loss_a_partition_and_killed_processes(bed, tmp_path):
    def start_console():
        return bed.start(0, "console", "-m", "covey", "console", "fleet.yaml")

    flying = {}
    for name, home_m in HOMES_M.items():
        flying[name] = bed.start(name, f"uav{name}", "-m", "covey", "fly", "fleet.yaml", f"--aircraft={name}")
        bed.start_autopilot(name, "{},{},350".format(*at(*home_m)))
    console = start_console()
    bed.until(lambda state: state["session"]["phase"] == "planning")
    bed.ask("choose", choices={"level_ground": True})
    bed.ask("send")
    state = bed.until(lambda state: state["checks"] and state["checks"]["go"])
    assert heights_m(state) == [0, 0, 0]

    bed.ask("launch")
    bed.impair(loss=0.2)
    bed.until(lambda state: min(heights_m(state)) > 10 and state["reports"])
    os.kill(children_of(flying[7])["covey-flight"], signal.SIGKILL)
    bed.impair(loss=0.2, cut_off=[2])
    bed.until(lambda state: ages_s(state)[2] > 12 and max(ages_s(state)[7], ages_s(state)[42]) < 3)
    bed.impair(loss=0.2)
    bed.until(lambda state: max(ages_s(state).values()) < 3)

    # Zenoh gives up on an interface that has been down, and the ground dies.
    bed.run(42, f"ip link set {INTERFACE} down")
    console.kill()
    console.wait()
    time.sleep(1)
    bed.run(42, f"ip link set {INTERFACE} up")
    start_console()
    bed.until(lambda state: state["session"]["phase"] == "launched" and len(state["reports"]) == 1)
    state = bed.until(lambda state: [each["mode"] for each in state["fleet"]] == ["landed"] * 3, 400)
    bed.until(lambda state: all(state["progress"]["done"]))
    for each in state["fleet"]:
        assert np.allclose(FRAME.to_map(*each["at"][::-1]), HOMES_M[each["id"]], atol=5)
    bed.ask("end")

    for machine, sent in bed.sent.items():
        mean = sum(len(packet) for _, packet in sent) / (sent[-1][0] - sent[0][0])
        print(
            f"Machine {machine}: {mean:.0f} bytes a second, and at most {bed.worst_bytes_per_s(machine):.0f}"
        )
    for machine, sent in bed.sent.items():
        assert 100 < bed.worst_bytes_per_s(machine) <= 900
        # Nothing but the group's packets and IGMP: no DDS, and nothing sent to each peer in turn.
        assert {str(IPv4Address(packet[16:20])) for _, packet in sent} == {"239.255.67.86", "224.0.0.22"}
    assert "The flight process stopped" in bed.said("uav7") and "Traceback" not in bed.said("uav7")
    before, after = (
        read_outcome(tmp_path / f"runs/field/run-1/{name}.mcap") for name in ("earlier-1", "flight")
    )
    assert after.is_whole and after.mission.id == before.mission.id
    assert {name for name, _ in before.flights + after.flights} == {"uav2", "uav7", "uav42"}
    # The second boot took the site, and the third followed the kill.
    commanded = [
        path.name[:5]
        for path in sorted(tmp_path.glob("covey/uav7/logs/*-flight-*.mcap"))
        if any(entry.topic == topics.COMMAND.name for entry in LogReader(path).entries())
    ]
    assert commanded[-2:] == ["00002", "00003"]
    for folder in ("covey/uav7", "runs/field/run-1"):
        assert unpacked((tmp_path / folder / "link.kept").read_bytes()).mission == after.mission.id


CAMERA = """
import numpy as np, rclpy, time
from sensor_msgs.msg import Image
from covey.field.ros_edge import lone_node
node, _ = lone_node(2, "camera")
images, (rows, columns) = node.create_publisher(Image, "/thermal/image_raw", 1), np.indices((512, 640))
heat = 8000 + 900 * np.exp(-(((columns - 200) / 3) ** 2) - ((rows - 100) / 6) ** 2)
data = np.random.default_rng(0).normal(heat, 5).astype("<u2").tobytes()
while True:
    image = Image(width=640, height=512, step=1280, encoding="mono16", data=data)
    image.header.stamp = node.get_clock().now().to_msg()
    images.publish(image)
    time.sleep(0.3)
"""


def test_on_the_bench_the_doctor_names_what_is_wrong_and_then_frames_become_detections(bed, tmp_path):
    def covey(command, name):
        return bed.start(2, name, "-m", "covey", command, "fleet.yaml", "--aircraft=2")

    def detections():
        for path in tmp_path.glob("covey/uav2/logs/*-planning-*.mcap"):
            with suppress(InputError):  # it has only just been opened
                yield from (
                    each for each in LogReader(path).entries() if each.topic == topics.DETECTIONS.name
                )

    video = {"source": "/thermal/image_raw"}
    (tmp_path / "fleet.yaml").write_text(json.dumps(FLEET | {"field": FLEET["field"] | {"video": video}}))
    bed.start(2, "camera", "-c", CAMERA)
    with bed.inside(2), socket.socket(type=socket.SOCK_DGRAM) as squatter:
        squatter.bind(("127.0.0.1", int(AUTOPILOT.split(":")[1])))
        refused = covey("fly", "refused")
        assert refused.wait(240) == 2 and "is in use. Stop the program" in bed.said("refused")
    assert covey("doctor", "doctor").wait(240) == 1
    assert "FAIL autopilot The autopilot is silent" in bed.said("doctor")
    assert "camera    640 by 512, and the detector takes" in bed.said("doctor")

    flying, deadline_s = covey("fly", "uav2"), time.monotonic() + 240
    while not (entry := next(detections(), None)):
        assert flying.poll() is None and time.monotonic() < deadline_s
        time.sleep(0.5)
    frame = entry.read(topics.DETECTIONS)
    np.testing.assert_allclose(frame.pixels, [[200.5, 100.5]], atol=1)
    assert 0 < entry.time_ns - frame.stamp_ns < 60e9
