"""Own-state gossip: each machine writes only its own records, and repairs what its neighbours lack.

Every record has a due time, from the patience of its kind, and the earliest due goes first. So urgent records
overtake the rest and none starves. A token bucket keeps any ten seconds within the byte budget.
"""

from collections.abc import Mapping
from itertools import islice
from typing import NamedTuple

from uav_core.component import to_ns
from uav_core.identity import MAX_AIRCRAFT_ID
from uav_links.ledger import Ledger
from uav_links.packet import MAX_PACKET_BYTES, Digest, Packet, Record, air_bytes, encoded_bytes

DIGEST_PERIOD_NS = to_ns(1.2)
AUTHORS_PER_DIGEST = 8
REPAIRS_PER_DIGEST = 24  # for each author
IN_FLIGHT_NS = to_ns(1.0)  # a digest may have crossed a record sent this recently
RELAY_WAIT_NS = to_ns(1.2)  # gives the author, or another relay, the first chance to repair
# A full bucket, one second's worth, plus this share of the budget stays within any ten-second window.
REFILL_SHARE = 0.86

Address = tuple[int, int, int, int]  # author, boot, kind, key


class Queued(NamedTuple):
    due_ns: int
    not_before_ns: int
    payload: bytes | None  # None repeats the record held


class Gossip:
    def __init__(self, author: int, boot: int, budget_bytes_per_s: float, patience_ns: Mapping[int, int]):
        self.author, self.boot = author, boot
        self._budget, self._patience_ns = budget_bytes_per_s, patience_ns
        self.ledgers = {(author, boot): Ledger(author, boot)}
        self._queue: dict[Address, Queued] = {}
        self._aired_ns: dict[Address, int] = {}
        self._tokens = budget_bytes_per_s
        self._refilled_ns: int | None = None
        self._digest_due_ns = 0
        self._digest_from = 0

    def write(self, kind: int, key: int, payload: bytes, now_ns: int, gather_ns: int = 0) -> None:
        """Change our own state. Further changes within `gather_ns` travel as one record."""
        address = (self.author, self.boot, kind, key)
        queued, held = self._queue.get(address), self.ledgers[self.author, self.boot].get(kind, key)
        if queued:
            self._queue[address] = queued._replace(payload=payload)
        elif payload != (held.payload if held else b""):
            self._queue[address] = Queued(now_ns + self._patience_ns[kind], now_ns + gather_ns, payload)

    def hear(self, packet: Packet, now_ns: int) -> list[Record]:
        """Take in a packet, and return the records that were news."""
        news = []
        for record in packet.records:
            stream = record.author, record.boot
            address = (*stream, record.kind, record.key)
            if stream != (self.author, self.boot):
                ledger = self.ledgers.get(stream) or self.ledgers.setdefault(stream, Ledger(*stream))
                if ledger.add(record):
                    news.append(record)
                self._queue.pop(address, None)
                self._aired_ns[address] = now_ns
        if packet.digest:
            self._queue_repairs(packet.digest, now_ns)
        return news

    def speak(self, beacons: bytes, relayed_beacons: bytes, now_ns: int) -> Packet | None:
        """The next packet. Our own beacon has first call on the budget."""
        elapsed_s = (now_ns - (now_ns if self._refilled_ns is None else self._refilled_ns)) * 1e-9
        self._tokens = min(self._tokens + REFILL_SHARE * self._budget * elapsed_s, self._budget)
        self._refilled_ns = now_ns
        room = min(self._tokens, MAX_PACKET_BYTES) - 2  # a long list of records takes 2 bytes more to count
        packet = Packet(self.author, beacons, None, [])
        if air_bytes(packet) > room:
            return None
        if air_bytes(packet) + len(relayed_beacons) < room:
            packet.beacons += relayed_beacons
        if now_ns < self._digest_due_ns or self._add_digest(packet, room, now_ns):
            self._add_records(packet, room - air_bytes(packet), now_ns)
        if not (packet.beacons or packet.digest or packet.records):
            return None
        self._tokens -= air_bytes(packet)
        return packet

    def _add_digest(self, packet: Packet, room: float, now_ns: int) -> bool:
        """Tell what we hold of the next few authors. If none fits, the bucket must be left to fill."""
        later = sorted({author for author, _ in self.ledgers if author >= self._digest_from})
        for count in range(min(len(later), AUTHORS_PER_DIGEST), -1 if not later else 0, -1):
            first, last = self._digest_from, later[count] - 1 if count < len(later) else MAX_AIRCRAFT_ID
            holdings = [each.holding() for each in self.ledgers.values() if first <= each.author <= last]
            packet.digest = Digest(first, last, holdings)
            if air_bytes(packet) <= room:
                self._digest_from = (last + 1) % (MAX_AIRCRAFT_ID + 1)
                self._digest_due_ns = now_ns + DIGEST_PERIOD_NS
                self._aired_ns = {a: t for a, t in self._aired_ns.items() if now_ns - t < IN_FLIGHT_NS}
                return True
        packet.digest = None
        return False

    def _add_records(self, packet: Packet, room: float, now_ns: int) -> None:
        ready = [(entry.due_ns, a) for a, entry in self._queue.items() if entry.not_before_ns <= now_ns]
        for _, address in sorted(ready):
            author, boot, kind, key = address
            ledger, payload = self.ledgers[author, boot], self._queue[address].payload
            if payload is None:
                held = ledger.get(kind, key)
                assert held is not None
                record = ledger.outgoing(held)
            else:
                record = Record(author, boot, ledger.newest_version + 1, 0, kind, key, payload)
            room -= encoded_bytes(record)
            if room < 0:
                return
            ledger.add(record)
            packet.records.append(record)
            del self._queue[address]
            self._aired_ns[address] = now_ns

    def _queue_repairs(self, digest: Digest, now_ns: int) -> None:
        holdings = {(holding.author, holding.boot): holding for holding in digest.holdings}
        for stream, ledger in self.ledgers.items():
            if not digest.first <= ledger.author <= digest.last:
                continue
            ours = stream == (self.author, self.boot)
            # Relays wait different times, so that the first to speak silences the others.
            start_ns = now_ns if ours else now_ns + RELAY_WAIT_NS + RELAY_WAIT_NS * (self.author % 4) // 3
            for record in islice(ledger.missing_from(holdings.get(stream)), REPAIRS_PER_DIGEST):
                address = (*stream, record.kind, record.key)
                just_aired = address in self._aired_ns and now_ns - self._aired_ns[address] < IN_FLIGHT_NS
                if not just_aired and address not in self._queue:
                    due_ns = start_ns + self._patience_ns.get(record.kind, 0)
                    self._queue[address] = Queued(due_ns, start_ns, None)
