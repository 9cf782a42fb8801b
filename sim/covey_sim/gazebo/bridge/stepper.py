"""Holds a Gazebo server in this process, and lets it run one step for each request.

The server calls `before_physics` on its own loop, which waits there. A message published from Python reaches
this process's subscribers before the call returns, so nothing races and a run repeats.
"""

import os
import queue
import signal
import sys
import threading
import time
from multiprocessing.connection import Connection
from typing import Any

from gz.math import Pose3d
from gz.msgs.boolean_pb2 import Boolean
from gz.msgs.image_pb2 import Image
from gz.msgs.navsat_pb2 import NavSat
from gz.sim import Model, TestFixture, World, world_entity
from gz.transport import Node

from covey_sim.gazebo.bridge.pilots import FixedWingPilot, MultirotorPilot, Pilot
from covey_sim.gazebo.bridge.protocol import PHYSICS_STEP_S, Opening, Outcome, State, Step

WARMING_POLL_S = 0.05


class Stepper:
    def __init__(self, opening: Opening, requests: "queue.Queue[Step]", replies: Connection) -> None:
        self._opening, self._requests, self._replies = opening, requests, replies
        self._ticks = round(opening.step_s / PHYSICS_STEP_S)
        self._node = Node()
        self._triggers = {name: self._node.advertise(f"/{name}/trigger", Boolean) for name in opening.cameras}
        self._images = {name: self._inbox(Image, f"/{name}/image") for name in opening.cameras}
        self._fixes = {name: self._inbox(NavSat, f"/{name}/gps") for name in opening.homes}
        self._models: dict[str, Any] = {}
        self._pilots: dict[str, Pilot] = {}
        self._warming = True
        self._exposing: list[str] = []
        self._exposed: dict[str, bytes] = {}

    def before_physics(self, info: Any, ecm: Any) -> None:
        if not self._pilots:
            self._meet_models(ecm)
        steps, tick = divmod(info.iterations - 1, self._ticks)
        if tick == 0 and steps and not self._still_warming():
            self._replies.send(self._outcome(ecm, steps * self._opening.step_s))
            self._begin(ecm, self._requests.get())
        elif tick == 1:
            self._exposed = {name: self._images[name].get().data for name in self._exposing}
        for pilot in self._pilots.values():
            pilot.fly(ecm, tick)

    def _inbox(self, kind: Any, topic: str) -> "queue.Queue[Any]":
        inbox: queue.Queue[Any] = queue.Queue()
        self._node.subscribe(kind, topic, inbox.put)
        return inbox

    def _meet_models(self, ecm: Any) -> None:
        models = map(Model, World(world_entity(ecm)).models(ecm))
        self._models = {model.name(ecm): model for model in models}
        kind = FixedWingPilot if self._opening.wing else MultirotorPilot
        for name in self._opening.homes:
            self._pilots[name] = kind(name, self._models[name], ecm, self._node, self._opening)

    def _still_warming(self) -> bool:
        """Physics runs ahead while rendering starts. It has started once every camera gives an image."""
        if not self._warming:
            return False
        if self._exposing:
            self._warming, self._exposing, self._exposed = False, [], {}
        elif all(trigger.has_connections() for trigger in self._triggers.values()):
            self._expose(self._opening.cameras)
        else:
            time.sleep(WARMING_POLL_S)
        return self._warming

    def _begin(self, ecm: Any, step: Step) -> None:
        for name, placing in step.placings.items():
            self._models[name].set_world_pose_cmd(ecm, Pose3d(*placing))
        for name, setpoint in step.setpoints.items():
            self._pilots[name].aim(ecm, setpoint)
        self._expose(step.exposures)

    def _expose(self, cameras: list[str]) -> None:
        self._exposing = cameras
        for name in cameras:
            self._triggers[name].publish(Boolean(data=True))

    def _outcome(self, ecm: Any, time_s: float) -> Outcome:
        states = {}
        for name, pilot in self._pilots.items():
            fix = self._fixes[name].get()
            while fix.header.stamp.sec + fix.header.stamp.nsec * 1e-9 < time_s - PHYSICS_STEP_S / 2:
                fix = self._fixes[name].get()
            pose, velocity = pilot.body.world_pose(ecm), pilot.body.world_linear_velocity(ecm)
            states[name] = State(
                (pose.x(), pose.y(), pose.z()), (velocity.x(), velocity.y(), velocity.z()),
                pose.rot().yaw(), fix.latitude_deg, fix.longitude_deg,
            )  # fmt: skip
        return Outcome(states, self._exposed, time.process_time())


def main() -> None:
    """The last argument is a socket's descriptor. This process leads a group, which ends when that closes."""
    connection = Connection(int(sys.argv[-1]))
    opening: Opening = connection.recv()
    requests: queue.Queue[Step] = queue.Queue()

    def listen() -> None:
        try:
            while True:
                requests.put(connection.recv())
        finally:
            os.killpg(0, signal.SIGKILL)

    threading.Thread(target=listen, daemon=True).start()
    fixture = TestFixture(opening.world_file)
    fixture.on_pre_update(Stepper(opening, requests, connection).before_physics)
    fixture.finalize()
    fixture.server().run(True, 0, False)
