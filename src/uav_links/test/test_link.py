import random
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from uav_core import topics
from uav_core.columns import flatten
from uav_core.identity import Identity, track_id
from uav_core.messages import (
    Controller,
    Coverage,
    FlightMode,
    Goal,
    Looks,
    Mission,
    Packets,
    Receipt,
    Report,
    Sightings,
    Tracks,
)
from uav_links.kinds import SHARED
from uav_links.link import Link, LinkParams
from uav_links.packet import Packet, Record, Seal
from uav_links.parts import join_message, split_message
from uav_links.payloads import Kind, unpack_rows, unwrapped_ns, wrapped_ms

KEY = "a key for the tests"


def link(machine, **params):
    return Link(LinkParams(identity=Identity(id=machine), **({"key": KEY} | params)))


@pytest.fixture
def talk(drive):
    """Runs links that all hear each other, and gives the last message on each topic at the last link."""

    def talk(links, start_s, end_s, loss=0.0):
        rng, heard = random.Random(0), {}
        for time_s in np.arange(start_s, end_s, 0.4).tolist():
            for sender in links:
                outputs = {sender: drive(sender, time_s, tick=True)}
                if packets := outputs[sender].get(topics.RADIO_OUT):
                    for receiver in links:
                        if receiver is not sender and rng.random() >= loss:
                            outputs[receiver] = drive(receiver, time_s, (topics.RADIO_IN, packets))
                heard |= outputs.get(links[-1], {})
        return heard

    return talk


def tracks(time_s, hits):
    count, stamp_ns = len(hits), round(time_s * 1e9)
    root = np.random.default_rng(0).normal(size=(count, 4, 4))
    return Tracks(
        stamp_ns, 1, 0, track_id(1, 0, np.arange(count) + 1), np.zeros(count, int), np.full(count, stamp_ns),
        np.array(hits), np.full(count, 0.9), np.full(count, 0.5),
        np.tile([4321.5, -20.25, 1.5, 0], (count, 1)), root @ root.transpose(0, 2, 1),
    )  # fmt: skip


def test_a_neighbour_hears_an_aircrafts_place_and_claim(drive, talk, make_pose):
    sender = link(42)
    goal = Goal(0, FlightMode.WORK, "", 2**50, 17.0, Controller.IDLE, np.zeros(2), np.zeros(3), 0.0, False)
    drive(sender, 1, (topics.POSE, make_pose(1, (1234.5, -6, 70), (3, 4, 0), 0.5)), (topics.GOAL, goal))
    heard = talk([sender, link(7)], 1, 2)[topics.NEIGHBOURS]
    assert {name: value.tolist() for name, value in flatten(heard).items()} == {
        "aircraft": [42], "stamp_ns": [10**9], "position_m": [1234.5, -6, 70], "velocity_mps": [3, 4, 0],
        "battery": [0.5], "mode": [FlightMode.WORK], "task": [2**50], "bid": [17],
        "response": [0], "alarms": [0], "drift_m": [0],
    }  # fmt: skip


def test_tracks_with_two_hits_cross_the_radio_and_vanish_when_deleted(drive, talk):
    links, sent = [link(1), link(2)], tracks(1, [5, 1])
    drive(links[0], 1, (topics.LOCAL_TRACKS, sent))
    heard = talk(links, 1, 3)[topics.PEER_TRACKS]
    assert_array_equal(heard.id, sent.id[:1])
    assert_allclose(heard.mean, sent.mean[:1])
    assert_allclose(heard.covariance, sent.covariance[:1], atol=0.01)
    drive(links[0], 3, (topics.LOCAL_TRACKS, tracks(3, [])))
    assert len(talk(links, 3, 5)[topics.PEER_TRACKS].id) == 0


def test_a_find_that_was_heard_stays_whichever_part_of_a_merge_is_lost():
    def sightings(*finds):
        find, same_as = np.array(finds).T
        times, pairs, ones = 0 * find, np.zeros((len(find), 2)), np.ones(len(find))
        return Sightings(1, 0, find, times, times, pairs, ones, pairs, ones, ones, same_as)

    form = SHARED[Kind.SIGHTING].form(Kind.SIGHTING, topics.PEER_SIGHTINGS)
    before = dict(form.changes(sightings((1, 0), (2, 0), (3, 0))))
    after = list(form.changes(sightings((1, 0), (3, 0), (2, 1))))
    for count in range(len(after) + 1):
        for heard in combinations(after, count):
            held = unpack_rows(Kind.SIGHTING, 1, 0, b"".join((before | dict(heard)).values()), 0)
            assert {1, 3} <= set(held.find.tolist())
    assert sorted(zip(held.find, held.same_as, strict=True)) == [(1, 0), (2, 1), (3, 0)]


def test_a_mission_arrives_exactly_through_heavy_loss_on_the_least_budget(drive, talk, make_mission):
    mission = make_mission(fence_m=np.random.default_rng(0).uniform(-99, 99, (60, 2)))
    ground = link(0, budget_bytes_per_s=400)
    drive(ground, 0, (topics.ORDERED_MISSION, mission))
    heard = talk([ground, link(1)], 0, 120, loss=0.6)[topics.MISSION]
    np.testing.assert_equal(flatten(heard), flatten(mission))


def test_a_mix_of_two_missions_parts_is_no_mission(make_mission):
    old = make_mission(fence_m=np.random.default_rng(0).uniform(-99, 99, (30, 2)))
    old_parts, new_parts = split_message(old), split_message(replace(old, id=8, fence_m=-old.fence_m))
    assert len(new_parts) > 2 and join_message(Mission, new_parts).id == 8
    for count in range(1, len(new_parts)):
        assert join_message(Mission, new_parts[:count] + old_parts[count:]) is None
        assert join_message(Mission, new_parts[:count]) is None


def test_after_each_of_fifty_outages_news_crosses_within_three_seconds(drive, talk):
    links, rng, time_s = [link(1), link(2)], random.Random(0), 0.0
    for outage in range(1, 51):
        drive(links[0], time_s, (topics.RECEIPT, Receipt(1, 0, 7, outage, 0, "")))
        talk(links, time_s, time_s := time_s + 0.4 * rng.randrange(2, 100), loss=1)
        heard = talk(links, time_s, time_s := time_s + 2.8)
        assert heard[topics.PEER_RECEIPT].revision == outage


def test_after_a_silence_only_the_newest_state_is_sent(drive, talk):
    links = [link(1), link(2)]
    for time_s in range(10):
        drive(links[0], time_s, (topics.RECEIPT, Receipt(1, 0, 7, time_s, 0, "")))
        talk(links, time_s, time_s + 0.8, loss=1)
    assert talk(links, 10, 10.8)[topics.PEER_RECEIPT].revision == 9
    assert topics.PEER_RECEIPT not in talk(links, 10.8, 30)


def test_links_left_with_the_default_key_hear_nothing_of_each_other(talk):
    status = talk([Link(LinkParams()), Link(LinkParams())], 0, 6)[topics.LINK_STATUS]
    assert status.received == 0 and status.foreign > 0


@pytest.mark.parametrize(
    "packet",
    [
        Packet(1, 0, 0, b"short", [], None, []),
        Packet(1, 0, 0, b"", [], None, [Record(1, 0, 1, 0, Kind.TRACK, 0, b"short")]),
        Packet(1, 0, 0, b"", [], None, [Record(1, 0, 1, 0, 99, 0, b"")]),
    ],
)
def test_a_signed_but_malformed_packet_is_dropped_and_counted(drive, packet):
    outputs = drive(
        link(2), 0, (topics.RADIO_IN, Packets.of([Seal(KEY.encode()).close(packet, 0)])), tick=True
    )
    assert (outputs[topics.LINK_STATUS].received, outputs[topics.LINK_STATUS].malformed) == (0, 1)


@pytest.mark.parametrize("offset_s", [-86_400, -1, 0, 1])
def test_times_survive_the_wrap_of_their_32_bits(offset_s):
    now_ns = 345 * 2**32 * 10**6
    assert unwrapped_ns(wrapped_ms(now_ns + offset_s * 10**9), now_ns) == now_ns + offset_s * 10**9


def test_coverage_crosses_at_two_cells_a_byte_with_each_side_apart(drive, talk):
    one, other = link(1), link(2)
    effort = np.random.default_rng(0).integers(0, 16, (2, 8, 8), np.uint8)
    drive(one, 0, (topics.COVERAGE, Coverage(1, 0, *np.array([[7, 7], [5, 5], [0, 3], [9, 9]]), effort)))
    heard = talk([one, other], 0, 8)[topics.PEER_COVERAGE]
    assert heard.side.tolist() == [0, 3]
    assert_array_equal(heard.effort, effort, strict=True)


def test_a_long_report_crosses_a_lossy_link_whole_and_a_shorter_form_replaces_it(drive, talk):
    ground, aircraft = link(0), link(1)
    points_m = np.random.default_rng(0).uniform(-900, 900, (300, 2)).round(1)
    drive(ground, 0, (topics.TOLD_REPORT, Report(points_m=points_m, id=5)))
    assert_array_equal(talk([ground, aircraft], 0, 20, loss=0.3)[topics.REPORT].points_m, points_m)
    drive(ground, 20, (topics.TOLD_REPORT, Report(withdrawn=True, id=5)))
    assert talk([ground, aircraft], 20, 30, loss=0.3)[topics.REPORT].withdrawn


@pytest.mark.parametrize("listener, heeded", [(20, range(5, 13)), (0, range(1, 13))])
def test_an_aircraft_heeds_the_looks_of_the_eight_nearest_and_the_ground_all(
    drive, make_pose, listener, heeded
):
    goal = Goal(0, FlightMode.WORK, "", 0, 0.0, Controller.IDLE, np.zeros(2), np.zeros(3), 0.0, False)
    packets, hearer = [], link(listener)
    for sender in range(1, 13):
        pose = make_pose(1, (100 * sender, 0, 50))
        looks = Looks(sender, 10**9, pose.position_m, np.zeros((1, 2)), np.ones(1), False)
        inputs = (topics.POSE, pose), (topics.GOAL, goal), (topics.LOOKS, looks)
        packets += drive(link(sender), 1, *inputs, tick=True)[topics.RADIO_OUT].split()
    drive(hearer, 1, *[(topics.POSE, make_pose(1, (1190, 0, 50)))] * bool(listener))
    hearer.on_packets(Packets.of(packets), 10**9)
    senders = [message.sender for topic, message in hearer.take_outbox() if topic is topics.PEER_LOOKS]
    assert senders == list(heeded)
