"""Own-state gossip: each machine writes only its own records, and repairs what its neighbours lack.

Every record has a due time, from the patience of its kind, and the earliest due in the urgent lane goes
first, then the earliest in the other. A token bucket keeps any ten seconds within the byte budget. A gap in
an urgent lane shows in its author's next packet, and is asked for at once; digests find all other gaps in
turn.
"""

from collections.abc import Mapping
from itertools import chain, islice
from typing import NamedTuple

from uav_core.component import to_ns
from uav_core.identity import MAX_AIRCRAFT_ID
from uav_links.ledger import Ledger
from uav_links.packet import (
    MAX_PACKET_BYTES,
    Digest,
    Holding,
    Lane,
    Packet,
    Record,
    air_bytes,
    encoded_bytes,
)

DIGEST_PERIOD_NS = to_ns(1.6)
AUTHORS_PER_DIGEST = 8
WANTS_PER_PACKET = 12
WANT_PERIOD_NS = to_ns(0.8)
WANT_LIFE_NS = to_ns(5.0)  # after the last sign that a neighbour has what we lack
REPAIRS_PER_HOLDING = 24
IN_FLIGHT_NS = to_ns(0.8)  # a holding may have crossed a record sent this recently
RELAY_WAIT_NS = to_ns(1.2)  # gives the author, or another relay, the first chance to repair
RELAYS = 4  # about this many neighbours offer to repair a gap, however many hear of it
NEIGHBOUR_LIFE_NS = to_ns(10.0)
# A full bucket, one second's worth, plus this share of the budget stays within any ten-second window.
REFILL_SHARE = 0.86

Stream = tuple[int, int, Lane]  # author, boot, lane
Address = tuple[int, int, int, int]  # author, boot, kind, key


class Urgency(NamedTuple):
    lane: Lane
    patience_s: float = 0.0
    gather_s: float = 0.0  # further changes within this time travel as one record
    repeats: int = 0  # unasked, for news that must cross a link that is down one way


class Queued(NamedTuple):
    rank: tuple[Lane, int]  # its lane, and when it is due
    not_before_ns: int
    payload: bytes | None  # None repeats the record held
    repeats: int = 0


class Gossip:
    def __init__(self, author: int, boot: int, budget_bytes_per_s: float, kinds: Mapping[int, Urgency]):
        self.author, self.boot = author, boot
        self.budget_bytes_per_s, self._kinds = budget_bytes_per_s, kinds
        self._ledgers: dict[Stream, Ledger] = {}
        self._by_author: dict[int, list[Ledger]] = {}
        self._queue: dict[Address, Queued] = {}
        self._aired_ns: dict[Address, int] = {}
        self._left_ns: dict[Address, int] = {}  # repairs that we left to their authors
        self._heard_ns: dict[int, int] = {}  # by neighbour
        self._known: dict[Stream, tuple[int, int]] = {}  # a version that we lack, and when we learnt of it
        self._asked_ns: dict[Stream, int] = {}
        self._tokens = budget_bytes_per_s
        self._refilled_ns: int | None = None
        self._digest_due_ns = self._digest_from = self._digest_round = self._relay_turn = 0

    def ledger(self, author: int, boot: int, lane: Lane) -> Ledger:
        if (ledger := self._ledgers.get((author, boot, lane))) is None:
            ledger = self._ledgers[author, boot, lane] = Ledger(author, boot, lane)
            self._by_author.setdefault(author, []).append(ledger)
        return ledger

    def contents(self) -> tuple[list[Holding], list[Record]]:
        held = [ledger.contents for ledger in self._ledgers.values()]
        return [holding for holding, _ in held], list(chain.from_iterable(records for _, records in held))

    def restore(self, holdings: list[Holding], records: list[Record]) -> list[Record]:
        """Take in the `contents` of an earlier boot, and return the records that were news."""
        ours = self.author, self.boot
        news = [
            record
            for record in records
            if (record.author, record.boot) != ours
            and self.ledger(record.author, record.boot, self._kinds[record.kind].lane).add(record)
        ]
        for holding in holdings:
            if (holding.author, holding.boot) != ours:
                self.ledger(holding.author, holding.boot, holding.lane).vouch(holding)
        return news

    def write(self, kind: int, key: int, payload: bytes, now_ns: int) -> None:
        """Change our own state."""
        address, urgency = (self.author, self.boot, kind, key), self._kinds[kind]
        queued, held = self._queue.get(address), self.ledger(*address[:2], urgency.lane).get(kind, key)
        if queued and queued.payload is not None:
            self._queue[address] = queued._replace(payload=payload)
        elif payload != (held.payload if held else b""):
            rank = urgency.lane, now_ns + to_ns(urgency.patience_s)
            self._queue[address] = Queued(rank, now_ns + to_ns(urgency.gather_s), payload, urgency.repeats)

    def hear(self, packet: Packet, now_ns: int) -> list[Record]:
        """Take in a packet, and return the records that were news."""
        news, sender = [], packet.sender
        self._heard_ns[sender] = now_ns
        for record in packet.records:
            author, boot, kind = record.author, record.boot, record.kind
            if author != self.author or boot != self.boot:
                ledger = self.ledger(author, boot, self._kinds[kind].lane)
                if ledger.add(record):
                    news.append(record)
                elif not ledger.holds(record.version):
                    continue
                self._note_aired((author, boot, kind, record.key), sender == author, now_ns)
        self._learn_of(sender, packet.boot, packet.newest_urgent, now_ns)
        for holding in packet.wants:
            if self._answers_for(holding.author):
                self._queue_repairs(self.ledger(holding.author, holding.boot, holding.lane), holding, now_ns)
        if packet.digest:
            self._hear_digest(packet.digest, now_ns)
        return news

    def speak(self, beacons: bytes, relayed_beacons: bytes, now_ns: int, copy: bytes = b"") -> Packet | None:
        """The next packet. Our own beacon and copy have first call on the budget."""
        elapsed_s = (now_ns - (now_ns if self._refilled_ns is None else self._refilled_ns)) * 1e-9
        budget = self.budget_bytes_per_s
        self._tokens = min(self._tokens + REFILL_SHARE * budget * elapsed_s, budget)
        self._refilled_ns = now_ns
        room = min(self._tokens, MAX_PACKET_BYTES) - 4  # a longer list or version takes more bytes to write
        ours = self.ledger(self.author, self.boot, Lane.URGENT)
        packet = Packet(self.author, self.boot, ours.newest_version, beacons, [], None, [], copy)
        if air_bytes(packet) > room:
            return None
        self._add_wants(packet, room, now_ns)
        ready = sorted((each.rank, a) for a, each in self._queue.items() if each.not_before_ns <= now_ns)
        urgent, bulk = ([address for rank, address in ready if rank[0] == lane] for lane in Lane)
        # Whatever does not fit holds back all that is behind it, so that the bucket fills for it.
        overdue = now_ns >= self._digest_due_ns + 2 * DIGEST_PERIOD_NS
        if (not overdue or self._add_digest(packet, room, now_ns)) and self._add(
            packet, urgent, room, now_ns
        ):
            if air_bytes(packet) + len(relayed_beacons) < room:
                packet.beacons += relayed_beacons
            if now_ns < self._digest_due_ns or self._add_digest(packet, room, now_ns):
                self._add(packet, bulk, room, now_ns)
        packet.newest_urgent = ours.newest_version
        self._tokens -= air_bytes(packet)
        return packet

    def _note_aired(self, address: Address, by_author: bool, now_ns: int) -> None:
        """Another's copy saves ours, but the author's only once: whoever still asks cannot hear it."""
        if by_author and address in self._left_ns:
            return
        self._aired_ns[address] = now_ns
        if (ours := self._queue.pop(address, None)) and by_author and ours.rank[0] == Lane.URGENT:
            self._left_ns[address] = now_ns

    def _learn_of(self, author: int, boot: int, version: int, now_ns: int) -> None:
        stream = author, boot, Lane.URGENT
        if version and version > self.ledger(*stream).settled_to:
            self._known[stream] = version, now_ns

    def _answers_for(self, author: int) -> bool:
        """Our own gaps always, and our share of everyone else's."""
        self._relay_turn += 1
        sharing = len(self._heard_ns) // RELAYS
        return author == self.author or sharing <= 1 or hash((self._relay_turn, self.author)) % sharing == 0

    def _hear_digest(self, digest: Digest, now_ns: int) -> None:
        relaying = self._answers_for(-1)
        if not (relaying or digest.first <= self.author <= digest.last):
            return
        holdings = {(each.author, each.boot, each.lane): each for each in digest.holdings}
        for (author, boot, lane), each in holdings.items():
            if lane == Lane.URGENT and each.ranges and (author, boot) != (self.author, self.boot):
                self._learn_of(author, boot, each.ranges[-1][1], now_ns)
        for author in self._by_author if relaying else self._by_author.keys() & {self.author}:
            if digest.first <= author <= digest.last:
                for ledger in self._by_author[author]:
                    self._queue_repairs(ledger, holdings.get(ledger.stream), now_ns)

    def _queue_repairs(self, ledger: Ledger, holding: Holding | None, now_ns: int) -> None:
        if holding == ledger.holding:
            return
        author, boot, lane = ledger.stream
        ours = (author, boot) == (self.author, self.boot)
        # Relays wait different times, so that the first to speak silences the others.
        start_ns = now_ns if ours else now_ns + RELAY_WAIT_NS + RELAY_WAIT_NS * (self.author % 4) // 3
        for record in islice(ledger.missing_from(holding), REPAIRS_PER_HOLDING):
            address = author, boot, record.kind, record.key
            just_aired = address in self._aired_ns and now_ns - self._aired_ns[address] < IN_FLIGHT_NS
            if not just_aired and address not in self._queue:
                from_ns = now_ns if address in self._left_ns else start_ns
                due_ns = from_ns + to_ns(self._kinds[record.kind].patience_s)
                self._queue[address] = Queued((lane, due_ns), from_ns, None)

    def _add_wants(self, packet: Packet, room: float, now_ns: int) -> None:
        self._known = {
            stream: (version, learnt_ns)
            for stream, (version, learnt_ns) in self._known.items()
            if version > self._ledgers[stream].settled_to and now_ns - learnt_ns < WANT_LIFE_NS
        }
        # Half of the room at most, so that asking never stops us from answering.
        room = (room - air_bytes(packet)) / 2
        waiting = sorted((self._asked_ns.get(stream, -WANT_PERIOD_NS), stream) for stream in self._known)
        for asked_ns, stream in waiting[:WANTS_PER_PACKET]:
            room -= encoded_bytes(holding := self._ledgers[stream].holding)
            if room < 0 or now_ns - asked_ns < WANT_PERIOD_NS:
                return
            packet.wants.append(holding)
            self._asked_ns[stream] = now_ns

    def _add_digest(self, packet: Packet, room: float, now_ns: int) -> bool:
        """Tell what we hold of the next few authors, if any of that fits."""
        later = sorted(author for author in self._by_author if author >= self._digest_from)
        for count in range(min(len(later), AUTHORS_PER_DIGEST), -1 if not later else 0, -1):
            first, last = self._digest_from, later[count] - 1 if count < len(later) else MAX_AIRCRAFT_ID
            ledgers = chain.from_iterable(self._by_author[author] for author in later[:count])
            holdings = [each.holding_in_turn(self._digest_round) for each in ledgers]
            packet.digest = Digest(first, last, [each for each in holdings if each.ranges])
            if air_bytes(packet) <= room:
                self._digest_from = (last + 1) % (MAX_AIRCRAFT_ID + 1)
                self._digest_round += self._digest_from == 0
                self._digest_due_ns = now_ns + DIGEST_PERIOD_NS
                self._aired_ns = {a: t for a, t in self._aired_ns.items() if now_ns - t < IN_FLIGHT_NS}
                self._left_ns = {a: t for a, t in self._left_ns.items() if now_ns - t < WANT_LIFE_NS}
                self._heard_ns = {n: t for n, t in self._heard_ns.items() if now_ns - t < NEIGHBOUR_LIFE_NS}
                return True
        packet.digest = None
        return False

    def _add(self, packet: Packet, addresses: list[Address], room: float, now_ns: int) -> bool:
        """Add queued records in order, and say whether all fitted."""
        room -= air_bytes(packet)
        for address in addresses:
            author, boot, kind, key = address
            (lane, _), _, payload, repeats = self._queue[address]
            ledger = self._ledgers[author, boot, lane]
            if payload is None:
                record = ledger.outgoing(kind, key)
            else:
                record = Record(author, boot, ledger.newest_version + 1, 0, kind, key, payload)
            room -= encoded_bytes(record)
            if room < 0:
                return False
            ledger.add(record)
            packet.records.append(record)
            self._aired_ns[address] = now_ns
            del self._queue[address]
            if repeats:
                again_ns = now_ns + IN_FLIGHT_NS // 2
                self._queue[address] = Queued((lane, again_ns), again_ns, None, repeats - 1)
        return True
