"""The link: shares this machine's state over the radio, and publishes what it hears of the others."""

import secrets
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic import Field

from uav_core import topics
from uav_core.component import Component, on, to_ns
from uav_core.config import Settings
from uav_core.identity import Identity
from uav_core.messages import (
    NO_TASK,
    Alarm,
    FlightMode,
    Goal,
    LinkStatus,
    Packets,
    Pose,
    Response,
    SafetyStatus,
)
from uav_links.gossip import Gossip
from uav_links.kinds import SHARED
from uav_links.packet import Drop, Packet, Record, Seal
from uav_links.payloads import BEACON, Kind, pack_beacon, unpack_beacons, unwrapped_ns

RELAY_MAX_AGE_NS = to_ns(10.0)
GOAL_LIFE_NS = to_ns(10.0)
STATUS_PERIOD_NS = to_ns(5.0)
MIN_BUDGET_BYTES_PER_S = 400


class LinkParams(Settings):
    identity: Identity = Identity()
    budget_bytes_per_s: float = Field(
        900.0, ge=MIN_BUDGET_BYTES_PER_S, le=1e6, description="Over any 10 s, relays and headers included."
    )
    key: str = Field(
        default_factory=secrets.token_hex,
        min_length=16,
        description="The fleet's secret. The default is random, so that a link without it hears nobody.",
    )


class Link(Component[LinkParams]):
    name = "link"
    Params = LinkParams
    outputs = (topics.RADIO_OUT, topics.NEIGHBOURS, topics.LINK_STATUS, *(s.heard for s in SHARED.values()))
    period_s = 0.4

    def __init__(self, params: LinkParams) -> None:
        super().__init__(params)
        self._id, self._seal = params.identity.id, Seal(params.key.encode())
        urgencies = {int(kind): shared.urgency for kind, shared in SHARED.items()}
        self._gossip = Gossip(self._id, params.identity.boot, params.budget_bytes_per_s, urgencies)
        self._forms = {int(kind): shared.form(kind, shared.heard) for kind, shared in SHARED.items()}
        self._pose: Pose | None = None
        self._goal: Goal | None = None
        self._safety = SafetyStatus(0, Response.NONE, 0)
        self._beacons: dict[int, tuple[int, bytes]] = {}  # by aircraft: its stamp and its bytes
        self._sent = self._received = self._status_due_ns = 0

    @on(topics.POSE)
    def on_pose(self, pose: Pose, now_ns: int) -> None:
        self._pose = pose

    @on(topics.GOAL)
    def on_goal(self, goal: Goal, now_ns: int) -> None:
        self._goal = goal

    @on(topics.SAFETY_STATUS)
    def on_safety_status(self, status: SafetyStatus, now_ns: int) -> None:
        self._safety = status

    def share(self, message: Any, now_ns: int, kind: Kind) -> None:
        for key, payload in self._forms[kind].changes(message):
            self._gossip.write(kind, key, payload, now_ns)
        if SHARED[kind].echo:
            self.publish(SHARED[kind].heard, message)

    @on(topics.RADIO_IN)
    def on_packets(self, packets: Packets, now_ns: int) -> None:
        news: dict[tuple[int, int, int], list[Record]] = {}
        moved = False
        for data in packets.split():
            if (packet := self._seal.open(data, now_ns)) is None:
                continue
            if not self._well_formed(packet):
                self._seal.dropped[Drop.MALFORMED] += 1
                continue
            self._received += 1
            moved |= self._hear_beacons(packet.beacons, now_ns)
            for record in self._gossip.hear(packet, now_ns):
                news.setdefault((record.author, record.boot, record.kind), []).append(record)
        if moved:
            beacons = [beacon for _, (_, beacon) in sorted(self._beacons.items())]
            self.publish(topics.NEIGHBOURS, unpack_beacons(beacons, now_ns))
        for (author, boot, kind), records in news.items():
            shared = SHARED[Kind(kind)]
            ledger = self._gossip.ledger(author, boot, shared.urgency.lane)
            for message in self._forms[kind].read(ledger, records, now_ns):
                self.publish(shared.heard, message)

    def tick(self, now_ns: int) -> None:
        own = self._own_beacon(now_ns)
        if packet := self._gossip.speak(own, self._beacon_to_relay(now_ns), now_ns):
            self._sent += 1
            self.publish(topics.RADIO_OUT, Packets.of([self._seal.close(packet, now_ns)]))
        if now_ns >= self._status_due_ns:
            self._status_due_ns = now_ns + STATUS_PERIOD_NS
            dropped = {drop.value: self._seal.dropped[drop] for drop in Drop}
            self.publish(topics.LINK_STATUS, LinkStatus(self._sent, self._received, **dropped))

    def _own_beacon(self, now_ns: int) -> bytes:
        pose, goal, safety = self._pose, self._goal, self._safety
        if not (pose and goal):
            return b""
        if not pose.airborne and now_ns - goal.stamp_ns > GOAL_LIFE_NS:
            # Its planner has stopped, and cannot say that it is down and has given up its work.
            goal = replace(goal, mode=FlightMode.LANDED, task=NO_TASK)
            safety = replace(safety, alarms=safety.alarms | Alarm.STALLED)
        return pack_beacon(self._id, pose, goal, safety)

    def _well_formed(self, packet: Packet) -> bool:
        for record in packet.records:
            if record.kind not in self._forms or not self._forms[record.kind].fits(record.payload):
                return False
        return len(packet.beacons) % BEACON.itemsize == 0

    def _hear_beacons(self, beacons: bytes, now_ns: int) -> bool:
        news = False
        for start in range(0, len(beacons), BEACON.itemsize):
            beacon = beacons[start : start + BEACON.itemsize]
            aircraft, stamp_ns = beacon[0], unwrapped_ns(int.from_bytes(beacon[1:5], "little"), now_ns)
            if aircraft != self._id and (
                aircraft not in self._beacons or stamp_ns > self._beacons[aircraft][0]
            ):
                self._beacons[aircraft], news = (stamp_ns, beacon), True
        return news

    def _beacon_to_relay(self, now_ns: int) -> bytes:
        """Another aircraft's beacon in every second packet, taking them in turn."""
        turn, resting = divmod(now_ns // to_ns(self.period_s) + self._id, 2)
        heard = [] if resting else sorted(self._beacons.items())
        fresh = [beacon for _, (stamp_ns, beacon) in heard if now_ns - stamp_ns < RELAY_MAX_AGE_NS]
        # Offset by id, so that the fleet relays all of its beacons at once.
        return fresh[(turn + self._id // 2) % len(fresh)] if fresh else b""


Link.inputs |= {shared.own: partial(Link.share, kind=kind) for kind, shared in SHARED.items()}
