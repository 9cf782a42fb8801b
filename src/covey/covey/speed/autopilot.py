"""The autopilot's component in flight. It is timed on what a stand-in said to it before."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from covey.scenario.loading import load_plan
from covey.speed.meters import Trial, Works, again
from covey_sim.autopilot import KINDS
from uav_core import topics
from uav_core.component import Topic, to_ns
from uav_core.machine import Machine
from uav_core.messages import FlightCommand, GimbalCommand, Packets
from uav_links.autopilot.node import Autopilot, AutopilotParams

EPOCH_NS, STEPS_PER_S = to_ns(1.4e9), 10


def fly(trial: Trial, kind: str) -> Works:
    plan = load_plan("traffic" if kind == "plane" else "search", trial.seed, [])
    world, heard = plan.world, list[bytes]()
    stand_in = KINDS[kind](1, world.origin, world.airframe)

    def live(step: int, sent: bytes) -> bytes:
        stand_in.receive(sent)
        stand_in.step()
        heard.append(stand_in.take())
        return heard[-1]

    def run(answer: Callable[[int, bytes], bytes] = lambda step, sent: heard[step]) -> int:
        machine = Machine([Autopilot(AutopilotParams(origin=world.origin, airframe=world.airframe))])
        outgoing, sent_bytes = bytearray(), 0

        def hear(topic: Topic[Any], message: Any) -> None:
            if topic is topics.MAVLINK_OUT:
                outgoing.extend(message.data.tobytes())

        machine.tap = hear
        machine.tick(EPOCH_NS)
        machine.deliver(topics.TERRAIN, world.terrain, EPOCH_NS)
        machine.deliver(topics.MISSION, replace(plan.mission, id=1, start_ns=EPOCH_NS + 1), EPOCH_NS)
        for step in range(STEPS_PER_S * trial.size):
            now_ns, place_m = EPOCH_NS + to_ns(step / STEPS_PER_S), np.array([step % 50, 0.0, 80.0])
            incoming, sent_bytes = answer(step, bytes(outgoing)), sent_bytes + len(outgoing)
            outgoing.clear()
            machine.deliver(topics.MAVLINK_IN, Packets.of([incoming]), now_ns)
            if step % 2:
                how = np.array([0.0, 0.0, 0.5]), place_m, 120.0, True, False, 0.0, 0.0, 0.4
                machine.deliver(topics.COMMAND, FlightCommand(now_ns, now_ns + to_ns(1), *how), now_ns)
                machine.deliver(
                    topics.GIMBAL_COMMAND, GimbalCommand(now_ns, True, -place_m, 0.0, 0.0), now_ns
                )
            machine.tick(now_ns)
        return sent_bytes

    run(live)
    assert stand_in.is_flying and stand_in.mode != stand_in.returning
    down = sum(map(len, heard)) / trial.size
    return again(run, lambda sent_bytes: f"{down:,.0f} B/s down, {sent_bytes / trial.size:,.0f} up")
