"""The CPU and the bytes that the autopilot's component takes in flight, against the stand-in."""

import time
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from covey.scenario.loading import load_plan
from covey_sim.autopilot import KINDS
from uav_core import topics
from uav_core.component import Topic, to_ns
from uav_core.machine import Machine
from uav_core.messages import FlightCommand, GimbalCommand, Packets
from uav_links.autopilot.node import Autopilot, AutopilotParams

EPOCH_NS, WARM_UP_S, MEASURED_S = to_ns(1.4e9), 30, 120


def measure(kind: str, scenario: str) -> str:
    plan = load_plan(scenario, 0, [])
    world, spent = plan.world, Counter[str]()
    stand_in = KINDS[kind](1, world.origin, world.airframe)
    machine = Machine([Autopilot(AutopilotParams(origin=world.origin, airframe=world.airframe))])
    outgoing: list[bytes] = []

    def hear(topic: Topic[Any], message: Any) -> None:
        if topic is topics.MAVLINK_OUT:
            outgoing.append(message.data.tobytes())

    machine.tap = hear
    machine.tick(EPOCH_NS)
    machine.deliver(topics.TERRAIN, world.terrain, EPOCH_NS)
    machine.deliver(topics.MISSION, replace(plan.mission, id=1, start_ns=EPOCH_NS + 1), EPOCH_NS)
    for step in range(10 * (WARM_UP_S + MEASURED_S)):
        if step == 10 * WARM_UP_S:
            spent.clear()
        now_ns, place_m = EPOCH_NS + to_ns(step / 10), np.array([step % 50, 0.0, 80.0])
        stand_in.receive(sent := b"".join(outgoing))
        outgoing.clear()
        stand_in.step()
        heard, began_ns = stand_in.take(), time.thread_time_ns()
        machine.deliver(topics.MAVLINK_IN, Packets.of([heard]), now_ns)
        if step % 2:
            how = np.array([0.0, 0.0, 0.5]), place_m, 120.0, True, False, 0.0, 0.0, 0.4
            machine.deliver(topics.COMMAND, FlightCommand(now_ns, now_ns + to_ns(1), *how), now_ns)
            machine.deliver(topics.GIMBAL_COMMAND, GimbalCommand(now_ns, True, -place_m, 0.0, 0.0), now_ns)
        machine.tick(now_ns)
        spent.update(cpu_ns=time.thread_time_ns() - began_ns, down=len(heard), up=len(sent))
    assert stand_in.is_flying and stand_in.mode != stand_in.returning
    cpu, down, up = (spent[name] / MEASURED_S for name in ("cpu_ns", "down", "up"))
    return f"{kind}: {cpu / 1e7:.2f}% of a core, {down:.0f} bytes/s from the autopilot and {up:.0f} to it"


if __name__ == "__main__":
    print(measure("copter", "search"), measure("plane", "traffic"), sep="\n")
