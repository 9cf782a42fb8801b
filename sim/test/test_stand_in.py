"""The autopilot's component alone against the stand-in, and the stand-in's habits."""

import math
import socket
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import shapely
from numpy.testing import assert_allclose

from covey_sim.autopilot import KINDS
from covey_sim.autopilot.__main__ import PLANE
from uav_core import topics
from uav_core.equipment import Airframe, Camera, Origin
from uav_core.errors import InputError, MessageError
from uav_core.frames import camera_rotation
from uav_core.identity import Identity
from uav_core.machine import Machine
from uav_core.messages import Action, Commands, FlightCommand, GimbalCommand, Packets
from uav_core.messages.autopilot import Stage
from uav_geo.geodesy import LocalFrame
from uav_geo.rings import to_rings
from uav_links.autopilot.fence import vertices_of
from uav_links.autopilot.gimbal import NADIR, from_level, reported_angles
from uav_links.autopilot.node import Autopilot, AutopilotParams
from uav_links.autopilot.port import open_port
from uav_links.autopilot.settings import AutopilotSettings
from uav_links.autopilot.wire import Framer, mavlink

EPOCH_NS = 1_400_000_000 * 10**9
HOME = Origin(latitude_deg=54.45, longitude_deg=-3.2, height_m=350)
UP = np.array([0.0, 0.0, 2.0])


class Bench:
    """Computers and stand-ins, all on one link. It can delay, lose commands, and corrupt what comes back."""

    def __init__(self, mission, ground, ids=(1,), kind="copter", stand_ins=None, began_ns=EPOCH_NS, **params):
        airframe = PLANE if kind == "plane" else Airframe()
        self.stand_ins = [KINDS[kind](each, HOME, airframe) for each in stand_ins or ids]
        self.autopilot, self.now_ns, self.said = self.stand_ins[0], began_ns, defaultdict(list)
        params = {"origin": HOME, "airframe": airframe} | params
        self.machines = {
            i: Machine([Autopilot(AutopilotParams(identity=Identity(id=i), **params))]) for i in ids
        }
        heights_m = np.full(len(ids), 50.0)
        self._mission = replace(
            mission, aircraft=np.array(ids), homes_m=np.zeros((len(ids), 3)), return_levels_m=heights_m
        )
        self.velocity_mps, self.loss, self.delay_steps = UP, 0.0, 0
        self._rng, self._on_the_way, self._steps = np.random.default_rng(0), defaultdict(list), 0
        for each, machine in self.machines.items():
            machine.tap = lambda topic, message, each=each: self._hear(each, topic, message)
        self.deliver(topics.TERRAIN, ground)
        self.run(0.2)

    def deliver(self, topic, message):
        for machine in self.machines.values():
            machine.deliver(topic, message, self.now_ns)

    def launch(self, **changes):
        self.deliver(topics.MISSION, replace(self._mission, **{"start_ns": self.now_ns} | changes))
        return self

    def order(self, action, aircraft=1, age_s=0):
        issued_ns = self.now_ns - age_s * 10**9
        row = aircraft, issued_ns, issued_ns + 5 * 10**9, action
        self.deliver(topics.COMMANDS, Commands(*(np.array([each]) for each in row)))

    def run(self, seconds):
        for _ in range(round(10 * seconds)):
            self.now_ns, self._steps = self.now_ns + 10**8, self._steps + 1
            for each in self.stand_ins:
                each.step()
            for data in self._on_the_way.pop((self._steps, "up"), ()):
                for each in self.stand_ins:
                    each.receive(data)
            self._send("down", b"".join(each.take() for each in self.stand_ins), self.delay_steps)
            for data in self._on_the_way.pop((self._steps, "down"), ()):
                self.deliver(topics.MAVLINK_IN, Packets.of([data]))
            if self.velocity_mps is not None:
                how = self.velocity_mps, np.array([0.0, 0.0, 50.0]), 120.0, True, False, 0.0, 0.0, 0.4
                self.deliver(topics.COMMAND, FlightCommand(self.now_ns, self.now_ns + 10**9, *how))
            for machine in self.machines.values():
                machine.tick(self.now_ns)
        return self

    def last(self, topic, machine=1):
        return self.said[machine, topic][-1]

    @property
    def status(self):
        return self.last(topics.AUTOPILOT_STATUS)

    def _hear(self, machine, topic, message):
        self.said[machine, topic].append(message)
        if topic is topics.MAVLINK_OUT:
            self._send("up", message.data.tobytes(), max(self.delay_steps, 1))

    def _send(self, way, data, steps):
        if data and self._rng.random() < self.loss:
            cut = self._rng.integers(len(data))
            data = data[:cut] + self._rng.bytes(3) + data[cut + 9 :] if way == "down" else b""
        self._on_the_way[self._steps + steps, way].append(data)


@pytest.fixture
def bench(make_mission, level_ground):
    return lambda *ids, **how: Bench(make_mission(), level_ground, ids or (1,), **how)


@pytest.mark.parametrize("kind", KINDS)
def test_nothing_arms_on_commands_alone_nor_on_standby_nor_for_an_old_launch(bench, kind):
    rig = bench(kind=kind).run(15)
    rig.launch(id=1, start_ns=EPOCH_NS - 10**9).run(15)
    rig.order(Action.ENABLE, age_s=6)
    rig.run(5).launch(id=2, standby=True).run(15)
    assert (rig.autopilot.armed, rig.status.mission, rig.status.trouble) == (False, 2, "")
    assert rig.launch(id=3).run(15).autopilot.is_flying


@pytest.mark.parametrize("action", [Action.HOLD, Action.RETURN, Action.LAND])
def test_a_command_to_stop_withdraws_a_launch(bench, action):
    rig = bench().launch().run(1)
    rig.order(action)
    assert not rig.run(20).autopilot.armed


def test_a_fixed_wing_that_is_never_thrown_is_disarmed(bench, monkeypatch):
    monkeypatch.setattr(KINDS["plane"], "_may_lift_off", False)
    rig = bench(kind="plane").launch().run(50)
    assert rig.autopilot.armed
    assert (rig.run(15).autopilot.armed, rig.status.stage) == (False, Stage.GROUNDED)


def test_an_aircraft_that_a_pilot_has_armed_is_left_alone_even_by_a_launch(bench):
    rig = bench().run(5)
    tell(rig.autopilot, 0, command(176, 1, 4), command(400, 1))
    rig.run(2).launch().run(6)
    assert (rig.status.stage, rig.autopilot.is_flying) == (Stage.OVERRIDDEN, False)
    assert rig.autopilot.parameters == rig.autopilot.defaults


@pytest.mark.parametrize("chosen", [2, 7, 42])
def test_on_one_link_each_id_arms_alone(bench, chosen):
    rig = bench(2, 7, 42).launch(start_ns=EPOCH_NS - 10**9).run(10)
    rig.order(Action.ENABLE, chosen)
    rig.run(8)
    assert [each.system for each in rig.stand_ins if each.armed] == [chosen]


def test_an_autopilot_with_another_id_is_named_and_never_commanded(bench):
    rig = bench(stand_ins=[3]).launch().run(20)
    assert rig.status.trouble.startswith("the autopilot has system id 3, not 1. Set SYSID_THISMAV")
    assert (rig.autopilot.armed, rig.autopilot.parameters) == (False, rig.autopilot.defaults)


@pytest.mark.parametrize(("later_steps", "apart_m"), [(30, 0), (0, 40)])
def test_two_autopilots_with_one_id_block_the_launch(bench, later_steps, apart_m):
    rig = bench(stand_ins=[1, 1])
    rig.autopilot.body.aircraft.position_m[0] = apart_m
    for _ in range(later_steps):
        rig.autopilot.step()
    rig.launch().run(30)
    assert "two autopilots on its link have system id 1" in rig.status.trouble
    assert not any(each.armed for each in rig.stand_ins)


def test_a_silent_autopilot_is_reported_with_what_to_check(bench):
    rig = bench().run(6)
    assert rig.last(topics.BULLETIN).text == ""
    rig.stand_ins.clear()
    rig.run(5)
    assert not rig.status.heard
    assert rig.last(topics.BULLETIN).text.startswith("the autopilot is silent. Check its power, the cable")


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (lambda autopilot: setattr(autopilot, "has_gps", False), "no position"),
        (lambda autopilot: setattr(autopilot, "has_gimbal", False), "gimbal is silent"),
        (lambda autopilot: autopilot.parameters.pop("RTL_ALT"), "RTL_ALT, which its firmware may lack"),
        (lambda autopilot: setattr(autopilot.body.aircraft, "battery", -0.01), "battery monitor"),
        (lambda autopilot: setattr(autopilot, "airframe", PLANE), "not an ArduPilot or PX4 multirotor"),
    ],
)
def test_a_fault_blocks_the_launch_and_is_named(bench, fault, words):
    rig = bench()
    fault(rig.autopilot)
    assert words in rig.launch().run(30).status.trouble
    assert not rig.autopilot.armed


def test_ardupilot_4_7_is_given_its_own_names_and_units(bench):
    rig = bench()
    wanted = {
        "RTL_ALT_M": 50,
        "WP_SPD": 10,
        "WP_SPD_UP": 3,
        "WP_SPD_DN": 3,
        "WP_ACC": 3.5705,
        "MAV_GCS_SYSID": 254,
    }
    old = {
        k: v
        for k, v in rig.autopilot.parameters.items()
        if k[:5] not in ("WPNAV", "SYSID") and k != "RTL_ALT"
    }
    rig.autopilot.version, rig.autopilot.parameters = (4, 7, 0), old | dict.fromkeys(wanted, 0)
    assert rig.launch(standby=True).run(15).status.mission == 7
    assert {name: rig.autopilot.parameters[name] for name in wanted} == pytest.approx(wanted, abs=1e-3)


def test_a_position_that_the_autopilot_does_not_vouch_for_is_no_fix(bench):
    rig = bench().run(6)
    fixes = [each.latitude_deg for each in rig.said[1, topics.TELEMETRY]]
    assert math.isnan(fixes[0])
    assert fixes[-1] == pytest.approx(54.45)


@pytest.mark.parametrize("kind", KINDS)
def test_it_launches_through_a_link_that_corrupts_and_delays(bench, kind):
    rig = bench(kind=kind)
    rig.loss, rig.delay_steps = 0.2, 2
    rig.launch(fence_m=1000 * np.array([[-1.0, -1], [1, -1], [1, 1], [-1, 1]])).run(60)
    assert (rig.status.trouble, rig.status.stage, rig.autopilot.fence_is_on) == ("", Stage.GUIDING, True)


def test_stamps_are_when_it_was_measured_and_not_when_it_came(bench):
    rig = bench()
    rig.delay_steps = 2
    rig.launch().run(45)
    telemetry = rig.last(topics.TELEMETRY)
    age_s = (rig.now_ns - telemetry.stamp_ns) * 1e-9
    assert 0.2 <= age_s <= 0.4
    assert telemetry.height_m - 350 + 2 * age_s == pytest.approx(rig.autopilot.position_m[2], abs=0.02)


@pytest.mark.parametrize("began_ns", [EPOCH_NS, -315_964_000 * 10**9])
def test_a_clock_that_is_wrong_or_was_never_set_is_measured_against_gps(bench, began_ns):
    rig = bench(began_ns=began_ns)
    rig.autopilot.utc_s = 1_400_000_000 + 315_964_800 - 18 + 7.0
    assert rig.run(8).status.clock_error_s == pytest.approx(7 + (EPOCH_NS - began_ns) / 1e9, abs=0.1)


def test_simulated_time_is_refused_before_a_byte_is_sent():
    component = Autopilot(AutopilotParams())
    with pytest.raises(InputError, match="simulated"):
        component.tick(60 * 10**9)
    assert component.take_outbox() == []


def test_an_autopilot_that_reboots_is_set_up_again(bench):
    rig = bench().launch(standby=True).run(10)
    rig.autopilot.reboot()
    assert not rig.autopilot.fence_is_on
    rig.run(20)
    assert (rig.autopilot.fence_is_on, rig.status.mission, rig.status.trouble) == (True, 7, "")


@pytest.mark.parametrize(("kind", "returning"), [("copter", 6), ("px4", 0x5040000)])
def test_when_commands_stop_it_stops_and_after_half_a_minute_returns(bench, kind, returning):
    rig = bench(kind=kind).launch().run(20)
    rig.velocity_mps = np.array([3.0, -4.0, 0.0])
    assert_allclose(rig.run(10).autopilot.body.aircraft.velocity_mps, [3, -4, 0], atol=0.01)
    assert_allclose(rig.last(topics.TELEMETRY).velocity_mps, [3, -4, 0], atol=0.02)
    rig.velocity_mps = None
    assert_allclose(rig.run(5).autopilot.body.aircraft.velocity_mps, 0, atol=0.05)
    assert rig.run(24).status.stage == Stage.GUIDING
    assert (rig.run(4).autopilot.mode, rig.status.stage) == (returning, Stage.OVERRIDDEN)


def test_a_failsafe_wins_and_its_reason_is_passed_on(bench):
    rig = bench().launch().run(20)
    rig.autopilot.has_gps = False
    assert 'has set LAND (it said "EKF Failsafe' in rig.run(2).status.trouble


def test_a_command_that_is_not_a_number_is_dropped(bench):
    rig = bench()
    rig.velocity_mps = np.array([math.nan, 0.0, 0.0])
    with pytest.raises(MessageError):
        rig.run(0.1)


@pytest.mark.parametrize("kind", ["copter", "px4"])
@pytest.mark.parametrize("heading_deg", range(0, 360, 45))
def test_the_gimbal_counts_the_heading_once_in_either_frame(bench, kind, heading_deg):
    rig = bench(kind=kind, camera=Camera(max_zoom=5)).run(5)
    rig.autopilot.body.aircraft.heading_rad = math.radians(heading_deg)
    rig.deliver(topics.GIMBAL_COMMAND, GimbalCommand(0, True, np.array([-10.0, 10.0, -14.142]), 0, 0, 3.0))
    telemetry, gimbal = rig.run(4).last(topics.TELEMETRY), rig.autopilot.body.gimbal
    assert_allclose(np.degrees([gimbal.tilt_rad, gimbal.azimuth_rad]), [45, 135], atol=0.1)
    _, tilt_deg, pan_deg = np.degrees(telemetry.gimbal_rad)
    assert_allclose([tilt_deg, (math.degrees(telemetry.heading_rad) + pan_deg) % 360], [45, 135], atol=0.1)
    assert (rig.autopilot.zoom_percent, telemetry.zoom) == (50, 3)


@pytest.mark.parametrize(("flags", "yaw_deg"), [(60, -108), (12, -108), (28, 90), (76, 90)])
def test_a_gimbal_that_looks_east_on_a_heading_of_198_degrees(flags, yaw_deg):
    half_rad = math.radians(yaw_deg) / 2
    turn = math.cos(half_rad), 0, 0, math.sin(half_rad)
    report = mavlink.MAVLink_gimbal_device_attitude_status_message(0, 0, 0, flags, turn, 0, 0, 0, 0)
    assert math.degrees(reported_angles(report, math.radians(90 - 198))[2]) == pytest.approx(108)


@pytest.mark.parametrize(
    ("roll", "pitch", "axis"),
    [(0, 0, (0, 0, -1)), (0.5, 0, (0, 0.4794, -0.8776)), (0, 0.5, (0.4794, 0, -0.8776))],
)
def test_a_fixed_camera_on_an_eastbound_aircraft_looks_left_in_a_right_bank(roll, pitch, axis):
    angles = from_level(NADIR, mavlink.MAVLink_attitude_message(0, roll, pitch, 0, 0, 0, 0))
    rotation = camera_rotation(*angles)
    assert_allclose(rotation[:, 2], axis, atol=1e-4)
    assert rotation[0, 1] < -0.8  # the image's top is to the nose


@pytest.mark.parametrize(("mount", "tilt_deg"), [(7, 40), (1, 50)])
def test_a_mount_of_servos_reports_from_the_airframe_and_a_stabilised_one_from_level(bench, mount, tilt_deg):
    rig = bench()
    rig.autopilot.parameters["MNT1_TYPE"], rig.autopilot.body.lean_rad = mount, (0.0, math.radians(-10))
    rig.deliver(topics.GIMBAL_COMMAND, GimbalCommand(0, False, np.zeros(3), 0.0, math.radians(40)))
    assert math.degrees(rig.run(8).last(topics.TELEMETRY).gimbal_rad[1]) == pytest.approx(tilt_deg, abs=0.01)


def test_a_fence_with_too_many_corners_is_grown_to_fit_and_keeps_its_keep_outs(make_mission):
    centres_m = [(0, 0), (200, 100), (-200, 100)]
    exact = shapely.Point(0, 0).buffer(600, 32) - shapely.MultiPoint(centres_m).buffer(50, 32)
    points_m, ends = to_rings(exact | shapely.box(900, 0, 1000, 100))
    frame = LocalFrame(54.45, -3.2)
    vertices = vertices_of(
        make_mission(fence_m=points_m, fence_ring_ends=ends), np.array([0, -300, 0]), frame
    )
    assert len(vertices) <= 70
    rings = []
    while vertices:
        ring, vertices = vertices[: vertices[0].count_in_ring], vertices[vertices[0].count_in_ring :]
        assert ring[0].command == (5002 if rings else 5001)
        rings.append([frame.to_map(each.latitude_e7 / 1e7, each.longitude_e7 / 1e7) for each in ring])
    sent = shapely.Polygon(rings[0], rings[1:])
    assert sent.contains(exact)
    assert exact.buffer(25).contains(sent)


def tell(stand_in, seconds, *messages):
    """The results of any commands."""
    station = Framer(255, 190)
    for each in messages:
        station.send(each)
    stand_in.receive(b"".join(station.take_frames()))
    for _ in range(round(10 * seconds)):
        stand_in.step()
    return [each.result for each in station.parse(stand_in.take()) if each.get_type() == "COMMAND_ACK"]


def command(number, *params):
    return mavlink.MAVLink_command_long_message(1, 1, number, 0, *params, *[0] * (7 - len(params)))


def velocity(north_mps):
    return mavlink.MAVLink_set_position_target_local_ned_message(
        0, 1, 1, 1, 3527, 0, 0, 0, north_mps, *[0] * 7
    )


def test_the_stand_in_copter_has_the_habits_seen_in_ardupilot():
    copter, take_off = KINDS["copter"](1, HOME, Airframe()), command(22, 0, 0, 0, 0, 0, 0, 20)
    assert tell(copter, 4, command(176, 1, 4), command(400, 1)) == [0, 4]
    assert tell(copter, 11, command(400, 1), take_off, velocity(0)) == [0, 0]
    assert not (copter.armed or copter.is_flying)
    tell(copter, 15, command(400, 1), take_off)
    tell(copter, 15, velocity(5))
    assert_allclose(copter.position_m, [0, 15, 20], atol=0.6)


def test_the_stand_in_plane_has_the_habits_seen_in_ardupilot():
    plane = KINDS["plane"](1, HOME, PLANE)
    home = mavlink.MAVLink_command_int_message(
        1, 1, 3, 192, 0, 0, -1, 0, 120, 0, 544_500_000, -32_000_000, 50
    )
    tell(plane, 4)
    assert tell(plane, 30, command(176, 1, 13), command(400, 1), command(22), home) == [0, 0, 4, 4]
    assert tell(plane, 120, command(176, 1, 15), command(43002, 0, 90, 5), command(192), home) == [0, 0, 8, 0]
    assert plane.position_m[0] > 2000
    tell(plane, 200, command(176, 1, 12), command(176, 1, 15), home)
    assert 121 < math.hypot(*plane.position_m[:2]) < 136


def test_the_stand_in_refuses_what_a_ground_station_may_ask_and_it_lacks():
    copter, station = KINDS["copter"](1, HOME, Airframe()), Framer(255, 190)
    circle = mavlink.MAVLink_mission_item_int_message(1, 1, 0, 0, 5003, 0, 0, 300, 0, 0, 0, 0, 0, 0, 1)
    station.send(mavlink.MAVLink_mission_set_current_message(1, 1, 0))
    station.send(mavlink.MAVLink_mission_request_list_message(1, 1, mavlink.MAV_MISSION_TYPE_RALLY))
    station.send(mavlink.MAVLink_mission_count_message(1, 1, 1, mavlink.MAV_MISSION_TYPE_FENCE))
    station.send(circle)
    copter.receive(b"".join(station.take_frames()))
    acks = [each.type for each in station.parse(copter.take()) if each.get_type() == "MISSION_ACK"]
    assert acks == [mavlink.MAV_MISSION_UNSUPPORTED] * 2
    assert tell(copter, 0, command(12_345), command(511, 0, -1)) == [mavlink.MAV_RESULT_UNSUPPORTED, 0]
    for _ in range(20):
        copter.step()
    assert copter.take() == b""  # an interval of -1 has stopped its heartbeat


def test_the_stand_in_runs_as_a_program_and_the_component_hears_it_through_a_port():
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{probe.getsockname()[1]}"
    program = [sys.executable, "-m", "covey_sim.autopilot", f"udpout:{place}", "--id=9", "--home"]
    refused = subprocess.run([*program, "54,-3"], capture_output=True, text=True)
    assert (refused.returncode, "Write it like" in refused.stderr) == (2, True)
    machine, fixes = Machine([Autopilot(AutopilotParams(identity=Identity(id=9), origin=HOME))]), []
    with (
        closing(open_port(f"udp:{place}")) as port,
        subprocess.Popen([*program, "54.46,-3.2,350"]) as process,
    ):

        def hear(topic, message):
            if topic is topics.MAVLINK_OUT:
                port.write(message.data.tobytes())
            elif topic is topics.TELEMETRY and math.isfinite(message.latitude_deg):
                fixes.append(message.latitude_deg)

        machine.tap, deadline_s = hear, time.monotonic() + 120
        while not fixes and time.monotonic() < deadline_s:
            machine.deliver(topics.MAVLINK_IN, Packets.of([port.read()]), time.time_ns())
            machine.tick(time.time_ns())
            time.sleep(0.01)
        process.terminate()
    assert fixes[0] == pytest.approx(54.46)


def test_the_manual_lists_every_setting_with_its_default_and_meaning():
    page = (Path(__file__).parents[2] / "docs/reference/autopilots.md").read_text()
    for name, field in AutopilotSettings.model_fields.items():
        default = str(field.default).lower().removesuffix(".0")
        assert f"| `{name}` | {default} | {field.description} |" in page
