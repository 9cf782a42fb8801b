"""A rig on which the flying stack meets autopilots: stand-ins, or ArduPilot's own simulator."""

import math
import os
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from covey.console.checks import go_no_go
from covey.console.picture import Picture
from covey.runners.lockstep import FLYING_NODES
from covey.runners.parameters import params_for
from covey.scenario.loading import as_overrides, load_plan
from covey.wiring import components_in
from covey_sim.autopilot import KINDS
from covey_sim.autopilot.sitl import Sitl
from uav_core import topics
from uav_core.equipment import Origin
from uav_core.identity import Identity
from uav_core.machine import Machine
from uav_core.messages import OperatorCommand, Packets
from uav_geo.geodesy import LocalFrame
from uav_links.autopilot.node import Autopilot
from uav_links.autopilot.wire import Framer, mavlink

EPOCH_NS, STEP_NS = 1_400_000_000 * 10**9, 10**8
NODES = (*FLYING_NODES, "flight_steward")
GEOID_M = 48.0  # by which every autopilot's height above the sea is wrong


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

    epoch_ns = EPOCH_NS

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
        self.plan = plan = load_plan("search", 0, as_overrides(settings))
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
