"""A flight computer's processes: their ticks, their memory, their start and their restarts."""

import gc
import json
import os
import socket
import subprocess
import sys
import types

import numpy as np

from covey.field.host import Host
from covey.runners.lockstep import Lockstep
from covey.scenario.loading import load_plan
from uav_core import topics
from uav_core.component import Component, on
from uav_core.config import Settings
from uav_core.messages import Packets


def test_a_backlog_of_messages_costs_no_tick():
    class Busy(Component[Settings]):
        name, period_s = "busy", 0.2

        @on(topics.RADIO_IN)
        def work(self, packets, now_ns):
            time_ns[0] += 50_000_000

        def tick(self, now_ns):
            ticks_ms.append(now_ns // 10**6)

    time_ns, ticks_ms = [0], []
    host = Host([Busy(Settings())], lambda: time_ns[0])
    for _ in range(400):
        host.feed(topics.RADIO_IN, Packets.of([b"x"]))
    host.post(lambda: setattr(host, "stopping", True))
    host.run()
    assert ticks_ms == list(range(0, 20_001, 200))


def held_bytes(root):
    seen, waiting, total = set(), [root], 0
    while waiting:
        each = waiting.pop()
        if id(each) not in seen and not (callable(each) or isinstance(each, types.ModuleType)):
            seen.add(id(each))
            total += sys.getsizeof(each)
            waiting += gc.get_referents(each) + ([each.base] if isinstance(each, np.ndarray) else [])
    return total


def test_an_aircraft_s_memory_grows_by_under_five_megabytes_an_hour():
    """It keeps the ground that it has seen, for each epoch. benchmarks/flight_computer.py watches it all."""
    settings = "fleet.count=1 search.repeat=true"
    run = Lockstep(load_plan("search", 0, [*settings.split(), "mission.size_m=[400,300]"]))
    sizes = []
    for minutes in (3, 9):
        while run.simulation.now_ns < minutes * 60e9:
            run.step()
        sizes.append(held_bytes(run.machines[1].components))
    assert run.simulation.world.vehicles[1].aircraft.airborne and 1e5 < sizes[1] < sizes[0] + 500_000


OVERSEEN = """
import itertools, os, sys, time
from covey.field import overseer

overseer.DETECTOR_REST_S, overseer.SILENCE_S["planning"] = 0.1, 1.0
boots = itertools.count(1)

class Boot:
    processes = ["flight", "planning", "detector"]

    def __init__(self):
        self.boot = next(boots)

    def run(self, process, pulse):
        os.write(1, f"{process} {self.boot}\\n".encode())
        pulse()
        time.sleep(0.5)
        if process == "planning" and self.boot == 1:
            time.sleep(600)
        assert process == "flight"
        while True:
            pulse()
            time.sleep(0.1)

sys.exit(overseer.Overseer("It", Boot).run())
"""


def test_a_planner_that_hangs_or_keeps_failing_cannot_keep_the_flight_process_down(tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0{tmp_path}"[:100])
        systemd.settimeout(120)
        environment = os.environ | {"NOTIFY_SOCKET": f"@{tmp_path}"[:100]}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        with subprocess.Popen([sys.executable, "-c", OVERSEEN], env=environment, **pipes) as running:
            told = set()
            while told != {b"READY=1", b"WATCHDOG=1"}:
                told.add(systemd.recv(100))
            systemd.close()
            said = ""
            while "given up" not in said or said.count("detector 3") < 2:
                said += next(running.stdout)
            running.terminate()
            said += running.communicate()[0]
    assert "The planning process has hung." in said and running.returncode == 0
    assert [line for line in said.splitlines() if line.startswith("flight")] == [
        f"flight {n}" for n in (1, 2, 3)
    ]


LOADED = """
import gc, json, sys
from numba.core.dispatcher import Dispatcher
from covey.runners.parameters import params_for
from covey.runners.lockstep import Lockstep
from covey.scenario.loading import load_plan
from covey.scenario.positions import Typing
from covey.scenario.schema import CONFIG, Scenario
from covey.wiring import real_components_in
from uav_core.config import load_config

def kernels():
    every = [each for each in gc.get_objects() if isinstance(each, Dispatcher)]
    return {f"{each.py_func.__qualname__}{types}" for each in every for types in each.signatures}

for name in ("search", "harbour", "obstacles", "formation"):
    scenario = load_config(CONFIG / f"scenarios/{name}.yaml", Scenario, (), Typing())[0]
    for kind in (*real_components_in("flight"), *real_components_in("planning")):
        kind(params_for(kind, scenario, scenario.origin, {}))
    before, run = kernels(), Lockstep(load_plan(name, 0, ["fleet.count=2", "duration_s=110"]))
    while run.simulation.running:
        run.step()
    print(json.dumps(sorted(kernels() - before)))
"""


def test_no_kernel_is_left_to_compile_once_the_components_are_built():
    said = subprocess.run(
        [sys.executable, "-c", LOADED], stdout=subprocess.PIPE, text=True, check=True
    ).stdout
    assert list(map(json.loads, said.splitlines())) == [[]] * 4
