import random

import pytest

from uav_links.gossip import Gossip, Urgency
from uav_links.ledger import Ledger
from uav_links.packet import Drop, Lane, Packet, Record, Seal, air_bytes

STEP_NS, KEY = 400_000_000, b"a key for the tests"
URGENT, BULK = 0, 1


def station(author, boot=0, budget=900):
    return Gossip(author, boot, budget, {URGENT: Urgency(Lane.URGENT), BULK: Urgency(Lane.BULK, 10)})


def held(gossip, author, boot=0):
    ledger = gossip.ledger(author, boot, Lane.URGENT)
    return {
        key: record.payload for key in range(20) if (record := ledger.get(URGENT, key)) and record.payload
    }


@pytest.mark.parametrize("seed", range(12))
def test_a_chain_converges_through_loss_repeats_reordering_and_a_reboot(seed):
    rng, fleet, in_flight = random.Random(seed), [station(author) for author in range(4)], []
    written = {}
    for step in range(700):
        now_ns = step * STEP_NS
        if step == 100:
            del written[3, 0]  # what it had not yet sent went with it
            fleet[3] = station(3, boot=1)
        for each in fleet:
            if step < 200 and rng.random() < 0.3:
                key, payload = rng.randrange(20), rng.randbytes(rng.choice([0, 30]))
                each.write(URGENT, key, payload, now_ns)
                written.setdefault((each.author, each.boot), {})[key] = payload
            if packet := each.speak(b"", b"", now_ns):
                for receiver in {each.author - 1, each.author + 1} & {0, 1, 2, 3}:
                    copies = rng.choice([0, 0, 1, 1, 2])
                    in_flight += [
                        (step + rng.randrange(8), receiver, Seal(KEY).close(packet, now_ns))
                        for _ in range(copies)
                    ]
        for _, receiver, data in [each for each in in_flight if each[0] == step]:
            fleet[receiver].hear(Seal(KEY).open(data, now_ns), now_ns)
    for stream, state in written.items():
        for each in fleet:
            assert held(each, *stream) == {key: payload for key, payload in state.items() if payload}
    assert held(fleet[0], 3, 0) == held(fleet[3], 3, 0) != {}  # records outlive their author


@pytest.mark.parametrize("budget", [400, 900, 5000])
def test_a_flooded_sender_fills_but_never_exceeds_its_budget_and_keeps_its_beacon(budget):
    sender, sent = station(1, budget=budget), []
    for step in range(200):
        for key in range(40 * (step > 50)):
            sender.write(BULK, key, step.to_bytes(70), step * STEP_NS)
        packet = sender.speak(bytes(38), bytes(38), step * STEP_NS)
        assert packet.beacons
        sent.append(air_bytes(packet))
    worst = max(sum(sent[start : start + 26]) for start in range(200)) / 10
    assert 0.75 * min(budget, 3000) < worst <= budget


def test_an_urgent_record_overtakes_a_backlog_and_only_its_newest_state_goes():
    sender = station(1)
    for key in range(100):
        sender.write(BULK, key, bytes(70), 0)
    for payload in (b"old", b"new"):
        sender.write(URGENT, 0, payload, STEP_NS)
    first, *rest = sender.speak(b"", b"", STEP_NS).records
    assert first.payload == b"new" and {record.kind for record in rest} == {BULK}


def test_a_relay_repairs_what_the_author_keeps_sending_over_a_link_that_is_down_one_way():
    author, relay, deaf = station(1), station(2), station(3)
    hearers = {author: [relay], relay: [author, deaf], deaf: [author, relay]}
    author.write(URGENT, 0, b"news", 0)
    for step in range(12):
        for sender, receivers in hearers.items():
            packet = sender.speak(b"", b"", step * STEP_NS)
            for receiver in receivers:
                receiver.hear(packet, step * STEP_NS)
    assert held(deaf, 1) == {0: b"news"}


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("kind", [URGENT, BULK])
def test_all_that_anyone_heard_of_a_dead_aircraft_spreads_whatever_gaps_it_left(seed, kind):
    rng, pair, anyone = random.Random(seed), [station(0), station(1)], set()
    for version in range(1, 80):
        for each in pair:
            if rng.random() < 0.3:
                each.hear(Packet(2, 0, 0, b"", [], None, [Record(2, 0, version, 0, kind, version, b"x")]), 0)
                anyone.add(version)
    for step in range(200):
        for speaker, listener in (pair, pair[::-1]):
            listener.hear(speaker.speak(b"", b"", step * STEP_NS), step * STEP_NS)
    for each in pair:
        assert {record.key for record in each.contents()[1]} == anyone
        assert not each.speak(b"", b"", 200 * STEP_NS).records


def test_an_older_or_repeated_record_is_no_news():
    ledger = Ledger(1, 0, Lane.URGENT)
    old, new = (Record(1, 0, v, 0, URGENT, 5, bytes([v])) for v in (1, 2))
    assert [ledger.add(record) for record in (new, old, new)] == [True, False, False]
    assert ledger.payloads(URGENT) == [b"\x02"]
    assert list(ledger.missing_from(ledger.holding)) == []


def test_foreign_forged_replayed_and_expired_packets_are_dropped_and_counted():
    packet, seal = Packet(1, 0, 1, b"beacon", [], None, [Record(1, 0, 1, 0, URGENT, 5, b"state")]), Seal(KEY)
    data, now_ns = Seal(KEY).close(packet, 10**18), 10**18 + 10**9
    for i in range(len(data)):
        assert seal.open(data[:i] + bytes([data[i] ^ 1]) + data[i + 1 :], now_ns) is None
    assert seal.dropped == {Drop.FOREIGN: 3, Drop.FORGED: len(data) - 3}  # the first byte is the protocol
    assert not any(seal.open(data[:i], now_ns) for i in range(len(data)))
    seal.dropped.clear()
    assert seal.open(Seal(b"another fleet's key").close(packet, now_ns), now_ns) is None
    assert [seal.open(data, now_ns + wait_s * 10**9) for wait_s in (0, 1, 8, 10)] == [packet, *[None] * 3]
    assert seal.dropped == {Drop.FOREIGN: 1, Drop.REPLAYED: 2, Drop.EXPIRED: 1}


@pytest.mark.parametrize("seed", range(20))
def test_a_repair_is_every_held_record_that_the_peer_lacks_and_settles_it(seed):
    rng, author, peer = random.Random(seed), Ledger(1, 0, Lane.BULK), Ledger(1, 0, Lane.BULK)
    for version in range(1, 61):
        author.add(record := Record(1, 0, version, 0, BULK, rng.randrange(25), bytes([version])))
        if rng.random() < 0.95:
            peer.add(record)
    lacked = [each for each in author.contents[1] if not peer.holds(each.version)]
    missing = list(author.missing_from(peer.contents[0]))
    assert set(lacked) <= set(missing) and len(missing) <= 2 * len(peer.contents[0].ranges) + len(lacked)
    for record in missing:
        peer.add(author.outgoing(record.kind, record.key))
    assert (peer.settled_to, peer.payloads(BULK)) == (60, author.payloads(BULK))
