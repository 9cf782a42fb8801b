"""What real machines must agree on: the site, each one's boot, and the time."""

import time
from dataclasses import replace

import numpy as np
import pytest

from covey.field import sites
from covey.field.host import Host
from covey.field.inspection import Inspection
from covey.field.memory import Memory
from covey.field.outfit import SUBJECT, Outfit
from covey.field.roll_call import RollCall
from covey.field.upkeep import Upkeep
from uav_core import topics
from uav_core.clock import Clock
from uav_core.equipment import Origin
from uav_core.errors import InputError
from uav_core.identity import Identity
from uav_core.messages import AutopilotStatus, Bulletin, Raster, Site
from uav_core.messages.autopilot import Stage
from uav_geo.terrain import Terrain
from uav_links.link import Link, LinkParams
from uav_links.parts import join_message, split_message

KEY, HOUR_NS = "a key for the tests", 3600 * 10**9
ORIGIN = Origin(latitude_deg=46.8, longitude_deg=9.8, height_m=1550)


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
