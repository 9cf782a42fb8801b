"""A real machine's parts, one at a time."""

import gc
import json
import os
import shutil
import socket
import subprocess
import sys
import time
import types
from dataclasses import replace

import numpy as np
import pytest

from covey.console.station import Station
from covey.field import recorder, sites
from covey.field.fleet import read_real_fleet
from covey.field.host import Host
from covey.field.inspection import Inspection
from covey.field.memory import Memory
from covey.field.outfit import SUBJECT, Outfit
from covey.field.roll_call import RollCall
from covey.field.upkeep import Upkeep
from covey.results.log_reading import LogReader
from covey.runners.lockstep import Lockstep
from covey.scenario.loading import load_plan
from covey.scenario.schema import CONFIG
from uav_core import topics
from uav_core.clock import Clock
from uav_core.component import Component, on
from uav_core.config import Settings
from uav_core.equipment import Origin
from uav_core.errors import InputError
from uav_core.identity import Identity
from uav_core.messages import Alert, AutopilotStatus, Bulletin, Logging, Packets, Raster, Site
from uav_core.messages.autopilot import Stage
from uav_geo.terrain import Terrain
from uav_links.link import Link, LinkParams
from uav_links.parts import join_message, split_message

KEY, HOUR_NS = "a key for the tests", 3600 * 10**9
ORIGIN = Origin(latitude_deg=46.8, longitude_deg=9.8, height_m=1550)


def fleet_file(folder, field="", more=""):
    text = f"fleet: {{count: 2}}\n{more}field:\n  interface: wlan0\n  port: udp:127.0.0.1:14550\n{field}"
    (path := folder / "fleet.yaml").write_text(text)
    return path


def test_a_machine_takes_the_common_keys_that_it_does_not_replace():
    fleet = read_real_fleet(CONFIG / "fleets/field.yaml")
    ground, first, third = map(fleet.computer, (0, 1, 3))
    assert (ground.interface, first.interface, third.port) == ("eth0", "wlan0", first.port)
    assert (first.video.source, third.video.source[:7]) == ("/dev/video0", "rtsp://")


@pytest.mark.parametrize(
    ("field", "more", "problem"),
    [
        ("  group: 192.168.1.4\n", "", r"fleet.yaml:5: .*multicast address"),
        ("  video: {source: 'http://camera'}\n", "", r"fleet.yaml:5: .*rtsp://"),
        ("  machines: {9: {log_mb: 50}}\n", "", r"fleet.yaml:5: aircraft 9 is not in the fleet"),
        ("  machines: {2: {port: ''}}\n", "", r"machine 2 has no port"),
        ("  interfac: eth0\n", "", r"fleet.yaml:5: .*Did you mean 'interface'"),
        ("", "terrain: {relief_m: 20}\n", r"fleet.yaml:2: .*made-up hills"),
        ("", "radio: {budget_bytes_per_s: 400}\n", r"fleet.yaml:2: Zenoh takes"),
    ],
)
def test_a_fleet_that_cannot_be_real_is_refused_at_its_line(field, more, problem, tmp_path):
    with pytest.raises(InputError, match=problem):
        read_real_fleet(fleet_file(tmp_path, field, more)).computer(2)


def test_only_the_ground_makes_a_key_and_it_never_replaces_one(tmp_path):
    fleet = read_real_fleet(fleet_file(tmp_path))
    with pytest.raises(InputError, match="Copy it from the ground"):
        fleet.key()
    fleet.make_key()
    key = fleet.key()
    fleet.make_key()
    assert fleet.key() == key and (tmp_path / "fleet.key").stat().st_mode & 0o777 == 0o600


def test_the_console_cannot_change_what_a_real_aircraft_is(tmp_path):
    path = fleet_file(tmp_path)
    station = Station(tmp_path / "out", str(path), real=read_real_fleet(path))
    plane = station.draft.choices.model_copy(update={"airframe": "plane"})
    with pytest.raises(InputError, match="airframe cannot be chosen here"):
        station.edit(station.draft.model_copy(update={"choices": plane}))
    station.close()


def mountains_m(east_m, north_m):
    return 500 + 300 * np.sin(east_m / 700) * np.cos(north_m / 500) + 8 * np.sin((east_m + north_m) / 60)


def test_mountains_cross_the_radio_in_eight_kilobytes_and_keep_their_place():
    east_m, north_m = np.meshgrid(-995 + 10 * np.arange(400), 2005 + 10 * np.arange(300))
    terrain = Raster(
        0, np.array([-1000.0, 2000]), 10.0, 400, mountains_m(east_m, north_m).astype("f4").ravel()
    )
    parts = split_message(sent := sites.site_of(ORIGIN, terrain))
    heard = join_message(Site, parts)
    assert sum(map(len, parts)) < 8500 and sites.origin_of(heard) == ORIGIN
    assert sites.checksum(replace(heard, stamp_ns=5)) == sites.checksum(sent)
    places_m = np.random.default_rng(0).uniform((-950, 2050), (2950, 4950), (500, 2))
    errors_m = Terrain(sites.terrain_of(heard)).drape(places_m)[:, 2] - mountains_m(*places_m.T)
    assert np.abs(errors_m).max() < 1.0


def test_the_boot_rises_past_what_is_stored_or_heard_and_one_process_has_it(tmp_path):
    memory = Memory(tmp_path, 7)
    assert [memory.next_boot().boot, memory.next_boot(above=40).boot] == [1, 41]
    with pytest.raises(InputError, match="running already"):
        Memory(tmp_path, 7)
    del memory
    assert Memory(tmp_path, 7).next_boot(above=3).boot == 42


@pytest.fixture(params=[HOUR_NS, -HOUR_NS], ids=["forward", "back"])
def jump(request, monkeypatch):
    """jump() moves the wall clock by an hour, and says which way."""

    def jump(real_ns=time.time_ns):
        monkeypatch.setattr(time, "time_ns", lambda: real_ns() + request.param)
        return request.param

    return jump


def link(machine, boot=0):
    return Link(LinkParams(identity=Identity(id=machine, boot=boot), key=KEY))


def packet_of(sender, now_ns):
    sender.tick(now_ns)
    return dict(sender.take_outbox())[topics.RADIO_OUT]


def test_a_jump_of_the_wall_clock_is_not_felt_even_after_a_restart(jump, tmp_path):
    memory, ground = Memory(tmp_path, 1), Clock()
    clock = Clock(memory.next_boot().offset_ns)
    jump()
    restarted, hearer = Clock(memory.next_boot().offset_ns), link(1)
    hearer.on_packets(packet_of(link(0), ground()), restarted())
    hearer.tick(restarted())
    status = dict(hearer.take_outbox())[topics.LINK_STATUS]
    assert restarted.offset_ns == clock.offset_ns and (status.received, status.expired) == (1, 0)
    # A camera's driver stamps by the wall clock.
    assert clock.of_unix(time.time_ns()) == pytest.approx(clock(), abs=60e9, rel=0)


@pytest.fixture
def upkeep(tmp_path):
    memory = Memory(tmp_path, 1)
    host = Host([], Clock((known := memory.next_boot()).offset_ns))
    keeper = Upkeep(host, memory, 1, None, known)

    def upkeep(site=None, **status):
        """Whether it stops, how many hours it has moved its clock, and what it remembers."""
        if site:
            keeper.hear(topics.SITE, site)
        keeper.hear(topics.AUTOPILOT_STATUS, AutopilotStatus(0, **{"heard": True} | status))
        keeper.settle()
        return host.stopping, round((memory.recall().offset_ns - known.offset_ns) / HOUR_NS), memory.recall()

    return upkeep


def test_an_aircraft_follows_the_wall_clock_only_while_disarmed(jump, upkeep):
    hours = jump() // HOUR_NS
    assert upkeep(armed=True)[:2] == upkeep(heard=False)[:2] == upkeep(stage=Stage.CLEARED)[:2] == (False, 0)
    assert upkeep()[:2] == (True, hours)


def test_gps_time_outranks_the_wall_clock(jump, upkeep):
    jump()
    assert upkeep(clock_error_s=0.1)[:2] == upkeep()[:2] == (False, 0)
    assert upkeep(clock_error_s=7200.0)[:2] == (True, 2)


def test_a_new_site_waits_for_the_landing_and_a_takeover_is_remembered(upkeep, level_ground):
    stops, _, known = upkeep(sites.site_of(ORIGIN, level_ground), armed=True, stage=Stage.OVERRIDDEN)
    assert (stops, known.site, known.overridden) == (False, None, True)
    stops, _, known = upkeep()
    assert (stops, known.site["origin"], known.overridden) == (True, [46.8, 9.8, 1550], False)


def test_a_peer_whose_clock_is_an_hour_out_is_named(jump):
    roll_call = RollCall(KEY, clock := Clock())
    word = "ahead" if jump() > 0 else "behind"
    for machine, its_clock in ((2, clock), (7, Clock())):
        roll_call.hear(*packet_of(link(machine), its_clock()).split())
    roll_call.hear(b"another fleet's packet, or noise")
    inspection = Inspection([2, 7], 0, 0, roll_call)
    [alert] = inspection.news(checks := inspection.checks(""))
    assert checks["clocks"][0] is False and roll_call.strangers == 1
    assert alert.startswith("Clocks: aircraft 7's clock is 3") and alert.endswith(f" s {word}.")
    assert not list(inspection.news(checks))


def test_the_ground_trusts_only_what_an_aircraft_s_present_boot_says():
    roll_call = RollCall(KEY, clock := Clock())
    inspection = Inspection([2], 11, 22, roll_call)

    def verdicts(**outfit):
        text = Outfit(**{"site": 11, "fleet": 22, "has_frames": True} | outfit).model_dump_json()
        inspection.hear(topics.PEER_BULLETIN, Bulletin(2, SUBJECT, 0, text))
        return [inspection.checks("")[name][0] for name in ("site", "fleet_file", "cameras")]

    roll_call.hear(*packet_of(link(2, boot=5), clock()).split())
    assert verdicts(boot=4) == [None] * 3 and not inspection.is_site_wanted()
    assert verdicts(boot=5, site=None, fleet=23, has_frames=False) == [None, False, False]
    assert inspection.is_site_wanted()
    assert verdicts(boot=6) == verdicts(boot=5, site=None) == [True] * 3


def test_a_restarted_ground_is_not_told_its_old_mission_over_its_new_one(make_mission):
    old, new = link(0, boot=1), link(0, boot=2)
    for ground, name in ((old, 1), (new, 2)):
        ground.run_handler(topics.ORDERED_MISSION, make_mission(id=name), 0)
    for second in range(5):
        new.on_packets(packet_of(old, second * 10**9), second * 10**9)
    assert [message.id for topic, message in new.take_outbox() if topic is topics.MISSION] == [2]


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


def test_logs_keep_to_their_allowance_and_each_file_stands_alone(tmp_path, level_ground):
    (tmp_path / "00001-flight-001.mcap").write_bytes(bytes(300_000))
    (tmp_path / "notes.mcap").write_bytes(b"not ours")
    seconds, rng = iter(range(10**6)), np.random.default_rng(0)
    log = recorder.RollingRecorder(
        tmp_path / "00002-flight", "uav1", {"format_version": "1"}, lambda: next(seconds) * 10**9, 400_000
    )
    log(topics.TERRAIN, level_ground)
    for _ in range(300):
        log(topics.RADIO_IN, Packets.of([rng.bytes(5000)]))
        log.write()
        assert sum(path.stat().st_size for path in tmp_path.iterdir()) < 400_000
    with log:
        log(topics.ALERT, Alert(0, "the last word"))
        log(topics.LOGGING, Logging(False))
        log(topics.ALERT, Alert(0, "off the record"))
    files = sorted(tmp_path.glob("0*.mcap"))
    names = [[entry.topic for entry in LogReader(path).entries()] for path in files]
    assert len(files) > 10 and files[0].name > "00002-flight-020" and (tmp_path / "notes.mcap").exists()
    assert {each[0] for each in names} == {"terrain"} and names[-1][-2:] == ["alert", "logging"]


def test_a_full_disk_stops_the_log_and_nothing_else(tmp_path, monkeypatch, capsys):
    usage = shutil.disk_usage(tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage._replace(free=50_000_000))
    with recorder.RollingRecorder(tmp_path / "00001-flight", "uav1", {}, Clock(), 10**7) as log:
        log(topics.ALERT, Alert(0, "news"))
    assert not list(tmp_path.iterdir()) and "not logging: under 100 MB are free" in capsys.readouterr().err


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
