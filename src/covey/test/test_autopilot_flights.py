"""The flying stack against autopilots, over MAVLink. With $COVEY_SITL, against ArduPilot itself too.

The figures that docs/autopilots.md gives are printed: run with -s.
"""

import json
import math
import os
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import shapely

from covey.console.checks import go_no_go, reasons
from covey.console.picture import Picture
from covey.runners.lockstep import FLYING_NODES
from covey.runners.parameters import params_for
from covey.scenario.loading import load_plan
from covey.wiring import PROCESSES, REAL_PROCESSES, components_in
from covey_sim.autopilot import KINDS
from covey_sim.autopilot.sitl import Sitl
from uav_core import topics
from uav_core.equipment import Origin
from uav_core.identity import Identity
from uav_core.machine import Machine
from uav_core.messages import (
    Action,
    Alarm,
    FlightCommand,
    FlightMode,
    GimbalCommand,
    OperatorCommand,
    Packets,
)
from uav_core.messages.autopilot import Stage
from uav_geo.geodesy import LocalFrame
from uav_geo.rings import from_rings
from uav_links.autopilot.node import Autopilot
from uav_links.autopilot.wire import Framer, mavlink

EPOCH_NS, STEP_NS = 1_400_000_000 * 10**9, 10**8
NODES = (*FLYING_NODES, "flight_steward")
GEOID_M = 48.0  # by which every autopilot's height above the sea is wrong
# What the flight computer may still send once a pilot has the aircraft.
HARMLESS = {"HEARTBEAT", "TIMESYNC", "PARAM_REQUEST_READ", mavlink.MAV_CMD_SET_MESSAGE_INTERVAL}
# A pilot's mode, the guided one, and the return.
MODES = {"copter": (17, 4, 6), "plane": (12, 15, 11), "px4": (0x30000, 0x60000, 0x5040000)}
needs_sitl = pytest.mark.skipif(
    "COVEY_SITL" not in os.environ, reason="COVEY_SITL names no ArduPilot binaries"
)
MULTIROTORS = ["copter", "px4", pytest.param("sitl-copter", marks=needs_sitl)]
FIXED_WINGS = ["plane", "px4-wing", pytest.param("sitl-plane", marks=needs_sitl)]
COPTERS = [MULTIROTORS[0], MULTIROTORS[2]]


def square(half_m):
    return [[-half_m, -half_m], [half_m, -half_m], [half_m, half_m], [-half_m, half_m]]


QUADS = {
    "mission.fence": square(300),
    "mission.height_m": 30,
    "mission.keep_outs": [{"points": [[0, 60]], "radius_m": 25}],
    "mission.tasks": [
        {"kind": "patrol", "points": [[-150, 60], [150, 60]]},
        {"kind": "patrol", "points": [[-150, 160], [150, 160]]},
    ],
    "fleet.base": [0, -120],
}
WINGS = {
    "fleet.airframe": "plane",
    "mission.fence": square(1500),
    "mission.height_m": 70,
    "mission.ceiling_m": 160,
    "mission.keep_outs": [{"points": [[0, 350]], "radius_m": 60}],
    "mission.tasks": [
        {"kind": "patrol", "points": [[-700, 350], [700, 350]]},
        {"kind": "patrol", "points": [[-700, 800], [700, 800]]},
    ],
    "fleet.base": [0, -500],
}


class Rig:
    """A ground station and aircraft on a perfect radio, each aircraft with its own autopilot."""

    def __init__(self, name, ids, folder, wind_mps, landing):
        self.name, self.fixed_wing = name, name.endswith(("plane", "wing"))
        self.kind = name.removeprefix("sitl-").removesuffix("-wing")
        settings = (WINGS if self.fixed_wing else QUADS) | {
            "fleet.count": None,
            "fleet.aircraft": [{"id": each} for each in ids],
            "terrain.relief_m": 0,
            "objects.count": 0,
            "mission.size_m": [300, 300],
            "mission.search_area": False,
        }
        self.plan = plan = load_plan("search", 0, [f"{k}={json.dumps(v)}" for k, v in settings.items()])
        self.mission, self.now_ns, origin = plan.mission, EPOCH_NS, plan.world.origin
        self.frame = LocalFrame(origin.latitude_deg, origin.longitude_deg)
        self.homes_m = dict(zip(ids, self.mission.homes_m, strict=True))
        self.said, self.paths, self.sent = defaultdict(list), defaultdict(list), defaultdict(list)
        self.machines, self.autopilots, self._boots, self._packets = {}, {}, defaultdict(int), []
        self.picture, self._reader = Picture(), Framer(0, 0)
        for each, (east_m, north_m, up_m) in self.homes_m.items():
            latitude, longitude = self.frame.to_geodetic(east_m, north_m)
            home = Origin(
                latitude_deg=latitude, longitude_deg=longitude, height_m=origin.height_m + up_m + GEOID_M
            )
            if name.startswith("sitl"):
                own = {"SIM_WIND_SPD": wind_mps, "SIM_WIND_DIR": 0}
                # At its stock lean, ArduPilot's quadrotor cannot cruise into the wind.
                own |= {"RTL_AUTOLAND": int(landing)} if self.fixed_wing else {"ANGLE_MAX": 4500}
                binaries = Path(os.environ["COVEY_SITL"]).resolve()
                self.autopilots[each] = Sitl(binaries, self.kind, each, home, folder / str(each), own)
            else:
                self.autopilots[each] = KINDS[self.kind](each, home, plan.world.airframe)
                self.autopilots[each].body.wind_mps = np.array([0.0, -wind_mps, 0.0])
        self._landing = landing

    def power_up(self):
        for each in self.autopilots:
            if self.fixed_wing and self._landing:
                self._plan_landing(each)
        for each in (0, *self.autopilots):
            self.start(each)
        return self

    def start(self, machine, **own):
        """Starts a computer, or restarts it."""
        self._boots[machine] += 1
        own |= {"identity": Identity(id=machine, boot=self._boots[machine]), "key": "sixteen-or-more-letters"}
        kinds = [Autopilot, *components_in("flight", "planning")] if machine else components_in("station")
        self.machines[machine] = Machine(
            [
                kind(params_for(kind, self.plan.scenario, self.plan.world.origin, own))
                for kind in kinds
                if kind.name in (*NODES, "autopilot")
            ]
        )
        self.machines[machine].tap = partial(self._hear, machine)
        self.machines[machine].deliver(topics.TERRAIN, self.plan.world.terrain, self.now_ns)

    def kill(self, machine):
        del self.machines[machine]

    @property
    def time_s(self):
        return (self.now_ns - EPOCH_NS) * 1e-9

    def step(self):
        self.now_ns += STEP_NS
        packets, self._packets = self._packets, []
        for each, autopilot in self.autopilots.items():
            autopilot.step()
            self.paths[each].append((self.time_s, *self.position_m(each)))
            if (data := autopilot.take()) and each in self.machines:
                self.machines[each].deliver(topics.MAVLINK_IN, Packets.of([data]), self.now_ns)
        for each, machine in self.machines.items():
            if heard := [packet for sender, packet in packets if sender != each]:
                machine.deliver(topics.RADIO_IN, Packets.of(heard), self.now_ns)
            machine.tick(self.now_ns)

    def run(self, seconds):
        for _ in range(round(seconds * 10)):
            self.step()

    def until(self, is_so, patience_s):
        end_s = self.time_s + patience_s
        while not is_so():
            assert self.time_s < end_s, [
                (self.status(each), self.position_m(each), getattr(autopilot, "said", [])[-8:])
                for each, autopilot in self.autopilots.items()
            ]
            self.step()

    def stand_by(self):
        self.run(1)
        assert self.call(topics.SUBMIT_MISSION, replace(self.mission, standby=True)).accepted

    def checks(self):
        self.picture.now_ns = self.now_ns
        return go_no_go(self.picture, self.last(0, topics.MISSION), self.plan.world.airframe, {})

    def launch(self):
        self.stand_by()
        self.until(lambda: self.checks()["go"], 120)
        self.run(3)  # an aircraft's first beacon says that it has yet to hear the others
        assert not any(each.armed for each in self.autopilots.values())
        assert self.call(topics.SUBMIT_MISSION, self.mission).accepted
        self.said[0, topics.ALERT].clear()
        return self

    def at_work(self, machine=1):
        """At its level, and at full speed well away from home."""
        self.launch()
        away_m = 500 if self.fixed_wing else 100
        self.until(lambda: math.dist(self.position_m(machine)[:2], self.homes_m[machine][:2]) > away_m, 200)
        return self

    def call(self, service, request):
        return self.machines[0].call(service, request, self.now_ns)

    def order(self, action, *aircraft):
        assert self.call(topics.SEND_COMMAND, OperatorCommand(action, np.array(aircraft, int), 0.0)).accepted

    def position_m(self, machine):
        return self.autopilots[machine].position_m + self.homes_m[machine]

    def path(self, machine, start_s=0.0):
        """Rows of time, east, north and up, by the truth."""
        rows = np.array(self.paths[machine])
        return rows[rows[:, 0] >= start_s]

    def last(self, machine, topic):
        return self.said[machine, topic][-1] if self.said[machine, topic] else None

    def status(self, machine=1):
        return self.last(machine, topics.AUTOPILOT_STATUS)

    def alerts(self):
        return [each.text for each in self.said[0, topics.ALERT]]

    def sent_since(self, start_s, machine=1):
        """Kinds of message, and numbers of command."""
        return {getattr(m, "command", m.get_type()) for at_s, m in self.sent[machine] if at_s >= start_s}

    def _hear(self, machine, topic, message):
        if topic is topics.RADIO_OUT:
            self._packets += [(machine, each) for each in message.split()]
        elif topic is topics.MAVLINK_OUT:
            self.autopilots[machine].receive(message.data.tobytes())
            self.sent[machine] += [(self.time_s, m) for m in self._reader.parse(message.data.tobytes())]
        else:
            self.said[machine, topic].append(message)
            if machine == 0 and topic in (topics.FLEET, topics.PEER_READINESS):
                self.picture.take([(topic.name, message)], self.now_ns)

    def _plan_landing(self, machine):
        """As its owner would, with a ground station: a straight approach from the south."""
        autopilot, station, (east_m, north_m, _) = (
            self.autopilots[machine],
            Framer(200, 1),
            self.homes_m[machine],
        )
        items = [(16, 0, 0), (189, 0, 0), (16, -600, 30), (16, -350, 25), (21, 0, 0)]
        message = None
        for step in range(600):
            autopilot.step()
            heard = {each.get_type(): each for each in station.parse(autopilot.take())}
            if "MISSION_ACK" in heard and heard["MISSION_ACK"].type == 0:
                return
            if request := heard.get("MISSION_REQUEST") or heard.get("MISSION_REQUEST_INT"):
                command, short_m, height_m = items[request.seq]
                place = (round(1e7 * each) for each in self.frame.to_geodetic(east_m, north_m + short_m))
                message = mavlink.MAVLink_mission_item_int_message(
                    machine, 1, request.seq, 3, command, 0, 1, 0, 0, 0, 0, *place, height_m
                )
                station.send(message)
            elif not message and step % 10 == 0:
                station.send(mavlink.MAVLink_mission_count_message(machine, 1, len(items)))
            autopilot.receive(b"".join(station.take_frames()))
        pytest.fail("the autopilot took no landing")


@pytest.fixture
def rig(tmp_path):
    made = []

    def rig(name, ids=(1,), wind_mps=0.0, landing=True):
        made.append(Rig(name, ids, tmp_path, wind_mps, landing))
        return made[-1].power_up()

    yield rig
    for autopilot in (each for rig in made for each in rig.autopilots.values() if isinstance(each, Sitl)):
        autopilot.close()


@pytest.mark.parametrize("name", MULTIROTORS + FIXED_WINGS)
def test_two_aircraft_fly_a_mission_round_a_keep_out_in_wind_and_land(rig, name):
    fleet = rig(name, ids=(2, 7), wind_mps=8 if name.endswith(("plane", "wing")) else 4).launch()
    began_s, mission = fleet.time_s, fleet.mission
    fleet.until(lambda: all(fleet.autopilots[each].armed for each in (2, 7)), 30)
    fleet.until(lambda: not any(fleet.autopilots[each].armed for each in (2, 7)), 700)
    fleet.run(3)
    paths = {each: fleet.path(each, began_s)[:, 1:] for each in (2, 7)}
    fence = from_rings(mission.fence_m, mission.fence_ring_ends)
    tracks = [shapely.LineString(path[:, :2]) for path in paths.values()]
    apart_m = np.linalg.norm(paths[2] - paths[7], axis=1).min()
    home_m = max(math.dist(paths[each][-1, :2], fleet.homes_m[each][:2]) for each in paths)
    errors_m = np.vstack([pose_errors_m(fleet, each) for each in paths])
    print(
        f"\n{name}: {fleet.time_s - began_s:.0f} s, {apart_m:.0f} m apart, "
        f"{min(fence.boundary.distance(tracks)):.0f} m from the fence, landed {home_m:.1f} m from home, "
        f"pose error {np.sqrt((errors_m**2).sum(axis=1).mean()):.2f} m RMS"
    )
    assert fleet.last(0, topics.MISSION_STATUS).done.all()
    assert fence.contains(tracks).all()
    assert apart_m >= mission.separation_m
    assert max(path[:, 2].max() for path in paths.values()) < mission.ceiling_m
    assert home_m < (200 if fleet.fixed_wing else 3)
    assert np.median(abs(errors_m[:, 2])) < 1  # although the autopilot is out by the geoid
    assert fleet.alerts() == []
    assert [fleet.status(each).stage for each in paths] == [Stage.GROUNDED] * 2
    assert not {43000, 43001, 43002} & fleet.sent_since(0, 2)  # these would outlive their sender


def pose_errors_m(fleet, machine):
    path, poses = fleet.path(machine), [each for each in fleet.said[machine, topics.POSE] if each.airborne]
    times_s = [(each.stamp_ns - EPOCH_NS) * 1e-9 for each in poses]
    truth_m = np.column_stack([np.interp(times_s, path[:, 0], path[:, axis]) for axis in (1, 2, 3)])
    return np.array([each.position_m for each in poses]) - truth_m


@pytest.mark.parametrize("name", MULTIROTORS + FIXED_WINGS)
def test_when_the_flight_computer_dies_the_aircraft_stays_near_and_then_returns_at_its_level(rig, name):
    fleet = rig(name).at_work()
    autopilot, killed_s, killed_m = fleet.autopilots[1], fleet.time_s, fleet.position_m(1)
    fleet.kill(1)
    fleet.until(lambda: autopilot.mode == MODES[fleet.kind][2], 40)
    waited_s, strayed_m = (
        fleet.time_s - killed_s,
        np.linalg.norm(fleet.path(1, killed_s)[:, 1:] - killed_m, axis=1).max(),
    )
    fleet.until(
        lambda: math.dist(fleet.position_m(1)[:2], fleet.homes_m[1][:2]) < 30 + 170 * fleet.fixed_wing, 120
    )
    off_level_m = fleet.position_m(1)[2] - fleet.mission.return_levels_m[0]
    fleet.until(lambda: not autopilot.armed, 300)
    print(
        f"\n{name}: strayed {strayed_m:.0f} m, returned in {waited_s:.0f} s, {off_level_m:+.1f} m off level"
    )
    assert strayed_m < (5 * fleet.plan.world.airframe.loiter_radius_m or 35)
    assert abs(off_level_m) < 3
    assert any("silent" in text for text in fleet.alerts())


@pytest.mark.parametrize("name", MULTIROTORS + FIXED_WINGS)
def test_after_a_takeover_nothing_is_commanded_until_the_operator_enables_it(rig, name):
    fleet = rig(name).at_work()
    autopilot, (pilots, guided, _) = fleet.autopilots[1], MODES[fleet.kind]
    fleet.machines[1].deliver(
        topics.GIMBAL_COMMAND, GimbalCommand(0, False, np.zeros(3), 0.0, 1.0), fleet.now_ns
    )
    taken_s = fleet.time_s
    autopilot.set_mode(pilots)
    fleet.until(lambda: fleet.status().stage == Stage.OVERRIDDEN, 1.5)
    seen_s = fleet.time_s
    print(f"\n{name}: silent {seen_s - taken_s:.1f} s after the takeover")
    fleet.order(Action.RESUME)
    fleet.run(40)  # longer than the failsafe's patience
    fleet.start(1)
    fleet.run(15)
    assert autopilot.mode == pilots
    assert fleet.sent_since(seen_s + 0.05) <= HARMLESS
    assert any("until you send enable" in text for text in fleet.alerts())
    fleet.order(Action.ENABLE, 1)
    fleet.until(lambda: fleet.status().stage == Stage.GUIDING and autopilot.mode == guided, 5)
    fleet.until(lambda: fleet.last(0, topics.MISSION_STATUS).done.all(), 400)
    assert "enable" not in fleet.last(0, topics.ALARMS).texts


def test_an_aircraft_that_is_taken_in_its_descent_gives_up_its_work_and_does_not_descend_elsewhere(rig):
    fleet = rig("copter").at_work()
    fleet.order(Action.RETURN)
    fleet.until(lambda: fleet.last(1, topics.GOAL).mode == FlightMode.DESCEND, 60)
    fleet.autopilots[1].set_mode(MODES["copter"][0])
    fleet.autopilots[1].body.aircraft.position_m[0] += 100
    fleet.run(5)
    assert (fleet.last(1, topics.GOAL).mode, fleet.last(1, topics.GOAL).task) == (FlightMode.HOLD, -1)
    since_s = fleet.time_s
    fleet.order(Action.ENABLE, 1)
    fleet.run(20)
    assert fleet.path(1, since_s)[:, 3].min() > 25


@pytest.mark.parametrize("name", COPTERS)
def test_a_pilot_who_goes_back_to_the_guided_mode_still_has_the_aircraft_after_a_restart(rig, name):
    fleet = rig(name).at_work()
    for mode in MODES["copter"][:2]:
        fleet.autopilots[1].set_mode(mode)
        fleet.run(2)
    since_s = fleet.time_s - 1
    fleet.start(1, overridden=fleet.status().stage == Stage.OVERRIDDEN)
    fleet.run(15)
    assert (fleet.status().stage, fleet.status().mode) == (Stage.OVERRIDDEN, "GUIDED")
    assert fleet.sent_since(since_s) <= HARMLESS


@pytest.mark.parametrize("name", [*COPTERS, FIXED_WINGS[0], FIXED_WINGS[2]])
def test_a_computer_that_restarts_in_flight_carries_on(rig, name):
    fleet = rig(name).at_work()
    fleet.kill(1)
    fleet.run(8)
    restarted_s = fleet.time_s
    fleet.start(1)
    fleet.until(lambda: fleet.last(0, topics.MISSION_STATUS).done.all(), 400)
    assert fleet.status().mission == fleet.last(0, topics.MISSION).id
    assert not {"MISSION_COUNT", mavlink.MAV_CMD_DO_SET_MODE} & fleet.sent_since(restarted_s)


@pytest.mark.parametrize("name", COPTERS)
def test_on_the_ground_only_the_aircraft_that_is_enabled_arms(rig, name):
    ids = (2, 7, 42)
    fleet = rig(name, ids).launch()
    for each in ids:  # they lose power before they hear the launch, and so learn of it as old news
        fleet.kill(each)
    fleet.run(1)
    for each in ids:
        fleet.start(each)
    fleet.order(Action.RESUME)
    fleet.run(25)
    assert all(
        f"Aircraft {each}: it stays on the ground until you send enable." in fleet.alerts() for each in ids
    )
    for count, each in enumerate(ids):
        assert [i for i in ids if fleet.autopilots[i].armed] == list(ids[:count])
        fleet.order(Action.ENABLE, each)
        fleet.until(lambda: fleet.autopilots[each].armed, 10)  # noqa: B023
        fleet.run(3)


@pytest.mark.parametrize("name", COPTERS)
def test_the_camera_is_where_it_was_told_at_eight_headings(rig, name):
    fleet = rig(name).launch()
    fleet.until(lambda: fleet.position_m(1)[2] > 10, 60)
    machine, offset_m, worst_deg = fleet.machines[1], np.array([3000.0, 4000.0, -5000.0]), 0.0
    machine.start([each for each in machine.components if each.name in ("autopilot", "pose")])
    look = GimbalCommand(fleet.now_ns, True, fleet.position_m(1) + offset_m, 0.0, 0.0)
    machine.deliver(topics.GIMBAL_COMMAND, look, fleet.now_ns)
    for heading_deg in range(0, 360, 45):
        # It turns its nose along its velocity.
        velocity_mps = 3 * np.array(
            [math.sin(math.radians(heading_deg)), math.cos(math.radians(heading_deg)), 0]
        )
        command = FlightCommand(
            fleet.now_ns, fleet.now_ns + 10**10, velocity_mps, np.zeros(3), 0.0, False, False
        )
        machine.deliver(topics.COMMAND, command, fleet.now_ns)
        fleet.run(6)
        offset_m = look.point_m - fleet.position_m(1)
        w, x, y, z = fleet.last(1, topics.POSE).q_map_camera
        axis = np.array([2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y)])
        worst_deg = max(
            worst_deg, math.degrees(math.acos(min(axis @ offset_m / np.linalg.norm(offset_m), 1)))
        )
        turned_deg = 90 - math.degrees(fleet.last(1, topics.TELEMETRY).heading_rad) - heading_deg
        assert abs((turned_deg + 180) % 360 - 180) < 15
    print(f"\n{name}: the camera is within {worst_deg:.2f} degrees")
    assert worst_deg < 1


@pytest.mark.parametrize("name", [FIXED_WINGS[0], FIXED_WINGS[2]])
def test_a_fixed_wing_with_no_landing_circles_above_home_and_says_so(rig, name):
    fleet = rig(name, landing=False).at_work()
    fleet.order(Action.RETURN)
    fleet.until(lambda: any("Land it by hand" in text for text in fleet.alerts()), 200)
    since_s = fleet.time_s
    fleet.run(60)
    offsets_m = fleet.path(1, since_s)[:, 1:] - fleet.homes_m[1]
    assert offsets_m[:, 2].min() > 20
    assert np.hypot(*offsets_m[:, :2].T).max() < 200


def test_a_fixed_wing_that_ignores_its_circles_raises_an_alarm(rig):
    fleet, station = rig("plane").at_work(), Framer(255, 190)
    station.send(mavlink.MAVLink_command_int_message(1, 1, 0, 43002, 0, 0, 0, 200, 5, 0, 0, 0, 0))
    fleet.autopilots[1].receive(station.take_frames()[0])
    fleet.autopilots[1].receive = lambda data: None  # the wire to it breaks, with that heading in force
    fleet.until(lambda: fleet.last(1, topics.SAFETY_STATUS).alarms & Alarm.COMMAND_IGNORED, 10)
    fleet.until(lambda: "Aircraft 1 is not following its commands." in fleet.alerts(), 5)


def test_a_launch_that_the_autopilot_holds_up_lapses_and_never_surprises(rig):
    fleet = rig("copter").launch()
    autopilot = fleet.autopilots[1]
    autopilot.failing_check = "Compass not calibrated, and this reason is too long for one message"
    fleet.run(70)
    assert any(autopilot.failing_check in text for text in fleet.alerts())
    autopilot.failing_check = ""
    fleet.run(20)
    assert not autopilot.armed
    fleet.order(Action.ENABLE, 1)
    fleet.until(lambda: autopilot.is_flying, 10)


def test_the_go_no_go_table_shows_what_the_autopilot_has_read_back(rig):
    fleet = rig("copter")
    fleet.autopilots[1].parameters["FENCE_ACTION"] = 0
    fleet.stand_by()
    fleet.run(20)
    [problem] = reasons(fleet.checks())
    assert "fence not read back, return height not read back" in problem
    assert "FENCE_ACTION is 0" in problem
    fleet.autopilots[1].parameters["FENCE_ACTION"] = 1
    fleet.until(lambda: fleet.checks()["go"], 30)
    assert fleet.autopilots[1].parameters["RTL_ALT"] == 3000


def test_two_aircraft_with_one_id_both_stay_on_the_ground(rig):
    fleet = rig("copter", ids=(1, 2))
    fleet.stand_by()
    fleet.until(lambda: fleet.checks()["go"], 60)
    fleet.autopilots[2] = KINDS["copter"](1, fleet.plan.world.origin, fleet.plan.world.airframe)
    first = fleet.machines[1]
    fleet.start(1)  # a computer that has been started once more than the first
    fleet.machines |= {1: first, 2: fleet.machines[1]}
    fleet.machines[2].tap = partial(fleet._hear, 2)
    fleet.run(20)
    assert fleet.checks()["aircraft"][0]["id"] == (False, "used twice")
    fleet.machines[0].deliver(
        topics.ORDERED_MISSION, replace(fleet.mission, id=9, start_ns=fleet.now_ns), fleet.now_ns
    )
    fleet.run(30)
    assert [fleet.status(each).trouble for each in (1, 2)] == [
        "another aircraft has id 1. Give each its own."
    ] * 2
    assert not any(each.armed for each in fleet.autopilots.values())


def test_no_simulation_is_wired_to_an_autopilot():
    assert not any(topics.MAVLINK_OUT in kind.outputs for kind in components_in(*PROCESSES))
    assert "uav_links.autopilot.node:Autopilot" in REAL_PROCESSES["flight"]
