"""The world: it takes the commands and packets that drivers would, and gives back what they would report."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from covey_sim.ingredients import STEP_S, WorldSetup
from covey_sim.objects import Objects
from covey_sim.obstacles import ObstacleCourse
from covey_sim.radio import Channel
from covey_sim.streams import stream
from covey_sim.vehicle import Vehicle
from uav_core import topics
from uav_core.component import Topic, to_ns
from uav_core.identity import GROUND_ID
from uav_core.messages import Packets, Restart, Truth
from uav_geo.geodesy import LocalFrame
from uav_geo.terrain import Terrain

if TYPE_CHECKING:
    from covey_sim.filming import Studio
    from covey_sim.seeing import Eye

STEP_NS = to_ns(STEP_S)
Delivery = tuple[int, Topic[Any], Any]  # to which machine, on which topic, what


class World:
    def __init__(self, setup: WorldSetup) -> None:
        self.now_ns = -STEP_NS
        self._raster, self._terrain = setup.terrain, Terrain(setup.terrain)
        frame = LocalFrame(setup.origin.latitude_deg, setup.origin.longitude_deg)
        self.vehicles = {
            aircraft: Vehicle(aircraft, home_m, setup, self._terrain, frame)
            for aircraft, home_m in zip(setup.aircraft, setup.homes_m, strict=True)
        }
        self._objects = Objects(setup.paths, setup.area)
        self.obstacles, self._scanning = ObstacleCourse(setup.obstacles), bool(setup.obstacles)
        self._stations = [*setup.aircraft, GROUND_ID]
        self._ground_m = setup.homes_m.mean(axis=0).tolist()
        self._channel = Channel(setup.radio, len(self._stations), STEP_S, stream(setup.seed, "radio"))
        self._boots = dict.fromkeys(self._stations, 0)
        self._restarting: list[int] = []
        self._restarted: list[int] = []
        self.crashed: set[int] = set()
        self.other_cpu_s = 0.0  # of any processes that the world runs
        self.eyes: dict[int, Eye] = {}  # of the aircraft whose cameras give real frames
        self._studio = self._open_studio(setup) if setup.scenery.rendered else None

    def _open_studio(self, setup: WorldSetup) -> "Studio | None":
        from covey_sim.filming import Studio
        from covey_sim.seeing import Eye

        studio = Studio(setup, self._terrain)
        for aircraft, vehicle in self.vehicles.items():
            eye = self.eyes[aircraft] = Eye(aircraft, setup.vision)
            vehicle.camera.film = partial(studio.film, eye, stream(setup.seed, "camera", aircraft))
        return studio

    @property
    def fleet_is_back(self) -> bool:
        fleet = [each.aircraft for each in self.vehicles.values()]
        busy = (
            v.aircraft.airborne or v.swapping for name, v in self.vehicles.items() if name not in self.crashed
        )
        return any(each.has_flown for each in fleet) and not any(busy)

    def upset(self, fault: str, machines: Sequence[int]) -> None:
        """A scenario's event that is no operator's doing. With no machines named, it befalls all."""
        sides, rows = self._channel.sides, [self._stations.index(each) for each in machines or self._stations]
        if fault == "reboot":
            self._restarting += machines
        elif fault == "crash":
            self.crashed.update(machines)
            for each in machines:
                self.vehicles[each].aircraft.airborne = False
        elif fault == "gimbal_stuck":
            for each in machines:
                self.vehicles[each].gimbal.stuck = True
        elif fault == "partition":
            sides[rows] = sides.max() + 1
        else:
            sides[rows] = 0 if fault == "radio_on" else -1 - np.array(rows)

    def impair(self, machines: Sequence[int], strength: float, load: float) -> None:
        for each in machines:
            aircraft = self.vehicles[each].aircraft
            aircraft.strength, aircraft.load = strength, load

    def advance(self) -> tuple[Truth, list[Delivery]]:
        self.now_ns = now_ns = self.now_ns + STEP_NS
        present, objects_m = self._objects.at(now_ns * 1e-9)
        draped_m = self._terrain.drape(objects_m)
        if self._studio:
            self._studio.arrange(present, draped_m)
        deliveries: list[Delivery] = []
        restarting, self._restarting = self._restarting, []
        for machine in restarting:
            self._boots[machine] += 1
            deliveries.append((machine, topics.RESTART, Restart(self._boots[machine])))
            if machine in self.eyes:
                self.eyes[machine].restart(self._boots[machine])
        working = {name: vehicle for name, vehicle in self.vehicles.items() if name not in self.crashed}
        for aircraft, vehicle in working.items():
            if now_ns == 0 or aircraft in self._restarted:
                deliveries.append((aircraft, topics.TERRAIN, self._raster))
            deliveries.append((aircraft, topics.TELEMETRY, vehicle.advance(now_ns, draped_m)))
            deliveries += [
                (aircraft, topics.DETECTIONS, each) for each in vehicle.camera.finished_frames(now_ns)
            ]
            if eye := self.eyes.get(aircraft):
                if now_ns == 0 or aircraft in self._restarted:
                    eye.hear(topics.TERRAIN, self._raster, now_ns)
                deliveries += [(aircraft, *each) for each in eye.results(now_ns)]
        self._restarted = restarting
        fleet = [vehicle.aircraft for vehicle in self.vehicles.values()]
        stations_m = np.array([*(each.position_m for each in fleet), self._ground_m])
        launched = np.array([*(each.has_flown for each in fleet), False])
        for station, packets in self._channel.advance(now_ns, stations_m, launched).items():
            deliveries.append((self._stations[station], topics.RADIO_IN, Packets.of(packets)))
        flying = [row for row, each in enumerate(fleet) if each.airborne]
        flying_ids = np.array([self._stations[row] for row in flying], np.int64)
        if self._scanning:
            self.obstacles.advance(now_ns * 1e-9, stations_m[flying])
            for aircraft, vehicle in working.items():
                scan = vehicle.scanner.sweep(now_ns, vehicle.aircraft.position_m, self.obstacles.circles)
                deliveries.append((aircraft, topics.RANGE_SCAN, scan))
        return Truth(now_ns, flying_ids, stations_m[flying], present, objects_m), deliveries

    def accept(self, machine: int, topic: Topic[Any], message: Any) -> None:
        """Act on a message meant for a driver; ignore any other."""
        if machine in self.crashed:
            return
        if machine in self.eyes:
            self.eyes[machine].hear(topic, message, self.now_ns)
        if topic is topics.COMMAND:
            self.vehicles[machine].aircraft.command = message
        elif topic is topics.GIMBAL_COMMAND:
            self.vehicles[machine].gimbal.command = message
        elif topic is topics.ATTENTION:
            self.vehicles[machine].camera.attention = message
        elif topic is topics.RADIO_OUT:
            for packet in message.split():
                self._channel.send(self._stations.index(machine), packet, self.now_ns)
