"""The link: shares this machine's state over the radio, and publishes what it hears of the others."""

import secrets
from typing import Any

from pydantic import Field

from uav_core import topics
from uav_core.component import Component, Topic, on, to_ns
from uav_core.config import Settings
from uav_core.identity import GROUND_ID, Identity
from uav_core.messages import (
    Coverage,
    Goal,
    LinkStatus,
    Mission,
    Packets,
    Pose,
    Progress,
    Response,
    SafetyStatus,
    Sightings,
    Tracks,
)
from uav_links.gossip import Gossip
from uav_links.mission_parts import join_mission, split_mission
from uav_links.packet import Packet, seal, unseal
from uav_links.payloads import (
    BEACON,
    ROWS,
    Kind,
    pack_beacon,
    pack_rows,
    unpack_beacons,
    unpack_rows,
    unwrapped_ns,
)
from uav_links.track_sharing import TrackSharing

PATIENCE_S = {Kind.MISSION: 0, Kind.SIGHTING: 1, Kind.PROGRESS: 0, Kind.TRACK: 2, Kind.COVERAGE: 10}
COVERAGE_GATHER_NS = to_ns(6.0)  # a tile changes with every frame while the camera is on it
RELAY_MAX_AGE_NS = to_ns(10.0)
STATUS_PERIOD_NS = to_ns(5.0)
PEER_TOPICS: dict[Kind, Topic[Any]] = {
    Kind.SIGHTING: topics.PEER_SIGHTINGS,
    Kind.PROGRESS: topics.PEER_PROGRESS,
    Kind.TRACK: topics.PEER_TRACKS,
    Kind.COVERAGE: topics.PEER_COVERAGE,
}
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
    outputs = (topics.RADIO_OUT, topics.MISSION, topics.NEIGHBOURS, topics.LINK_STATUS, *PEER_TOPICS.values())
    period_s = 0.4

    def __init__(self, params: LinkParams) -> None:
        super().__init__(params)
        self._id, self._key = params.identity.id, params.key.encode()
        patience_ns = {int(kind): to_ns(seconds) for kind, seconds in PATIENCE_S.items()}
        self._gossip = Gossip(self._id, params.identity.boot, params.budget_bytes_per_s, patience_ns)
        self._track_sharing = TrackSharing()
        self._pose: Pose | None = None
        self._goal: Goal | None = None
        self._safety = SafetyStatus(0, Response.NONE, 0)
        self._beacons: dict[int, tuple[int, bytes]] = {}  # by aircraft: its stamp and its bytes
        self._beacons_changed = False
        self._news: dict[tuple[int, int, Kind], list[bytes]] = {}
        self._list_lengths: dict[Kind, int] = {}
        self._mission_id: int | None = None
        self._sent = self._received = self._rejected = self._status_due_ns = 0

    @on(topics.POSE)
    def on_pose(self, pose: Pose, now_ns: int) -> None:
        self._pose = pose

    @on(topics.GOAL)
    def on_goal(self, goal: Goal, now_ns: int) -> None:
        self._goal = goal

    @on(topics.SAFETY_STATUS)
    def on_safety_status(self, status: SafetyStatus, now_ns: int) -> None:
        self._safety = status

    @on(topics.LOCAL_TRACKS)
    def on_tracks(self, tracks: Tracks, now_ns: int) -> None:
        for slot, payload in self._track_sharing.changes(tracks):
            self._gossip.write(Kind.TRACK, slot, payload, now_ns)

    @on(topics.COVERAGE)
    def on_coverage(self, coverage: Coverage, now_ns: int) -> None:
        keys = (coverage.epoch << 16 | coverage.tile).tolist()
        for key, payload in zip(keys, pack_rows(Kind.COVERAGE, coverage), strict=True):
            self._gossip.write(Kind.COVERAGE, key, payload, now_ns, COVERAGE_GATHER_NS)

    @on(topics.SIGHTINGS)
    def on_sightings(self, sightings: Sightings, now_ns: int) -> None:
        self._write_list(Kind.SIGHTING, pack_rows(Kind.SIGHTING, sightings), now_ns)

    @on(topics.PROGRESS)
    def on_progress(self, progress: Progress, now_ns: int) -> None:
        self._write_list(Kind.PROGRESS, pack_rows(Kind.PROGRESS, progress), now_ns)

    @on(topics.ORDERED_MISSION)
    def on_ordered_mission(self, mission: Mission, now_ns: int) -> None:
        self._write_list(Kind.MISSION, split_mission(mission), now_ns)
        self.publish(topics.MISSION, mission)

    @on(topics.RADIO_IN)
    def on_packets(self, packets: Packets, now_ns: int) -> None:
        for data in packets.split():
            packet = unseal(data, self._key)
            if packet is None or not _well_formed(packet):
                self._rejected += 1
                continue
            self._received += 1
            self._hear_beacons(packet.beacons, now_ns)
            for record in self._gossip.hear(packet, now_ns):
                self._news.setdefault((record.author, record.boot, Kind(record.kind)), []).append(
                    record.payload
                )
        self._publish_news(now_ns)

    def tick(self, now_ns: int) -> None:
        own = (
            pack_beacon(self._id, self._pose, self._goal, self._safety) if self._pose and self._goal else b""
        )
        packet = self._gossip.speak(own, self._beacon_to_relay(now_ns), now_ns)
        if packet:
            self._sent += 1
            self.publish(topics.RADIO_OUT, Packets.of([seal(packet, self._key)]))
        if now_ns >= self._status_due_ns:
            self._status_due_ns = now_ns + STATUS_PERIOD_NS
            self.publish(topics.LINK_STATUS, LinkStatus(self._sent, self._received, self._rejected))

    def _write_list(self, kind: Kind, payloads: list[bytes], now_ns: int) -> None:
        """A record for each item, keyed by its place. Only those that changed are sent."""
        deleted = [b""] * (self._list_lengths.get(kind, 0) - len(payloads))
        self._list_lengths[kind] = len(payloads)
        for key, payload in enumerate(payloads + deleted):
            self._gossip.write(kind, key, payload, now_ns)

    def _hear_beacons(self, beacons: bytes, now_ns: int) -> None:
        for start in range(0, len(beacons), BEACON.itemsize):
            beacon = beacons[start : start + BEACON.itemsize]
            aircraft, stamp_ns = beacon[0], unwrapped_ns(int.from_bytes(beacon[1:5], "little"), now_ns)
            if aircraft != self._id and (
                aircraft not in self._beacons or stamp_ns > self._beacons[aircraft][0]
            ):
                self._beacons[aircraft] = stamp_ns, beacon
                self._beacons_changed = True

    def _beacon_to_relay(self, now_ns: int) -> bytes:
        """Another aircraft's beacon in every second packet, taking them in turn."""
        turn, resting = divmod(now_ns // to_ns(self.period_s) + self._id, 2)
        fresh = [] if resting else [b for t, b in self._beacons.values() if now_ns - t < RELAY_MAX_AGE_NS]
        return fresh[turn % len(fresh)] if fresh else b""

    def _publish_news(self, now_ns: int) -> None:
        if self._beacons_changed:
            beacons = [beacon for _, (_, beacon) in sorted(self._beacons.items())]
            self.publish(topics.NEIGHBOURS, unpack_beacons(beacons, now_ns))
        for (author, boot, kind), changed in self._news.items():
            if kind == Kind.MISSION:
                self._publish_mission()
                continue
            # Coverage grows without end, so only its changes go out; the rest go whole.
            rows = changed if kind == Kind.COVERAGE else self._gossip.ledgers[author, boot].payloads(kind)
            self.publish(PEER_TOPICS[kind], unpack_rows(kind, author, boot, list(filter(None, rows)), now_ns))
        self._beacons_changed, self._news = False, {}

    def _publish_mission(self) -> None:
        ledgers = self._gossip.ledgers
        boots = [
            b for (author, b), each in ledgers.items() if author == GROUND_ID and each.payloads(Kind.MISSION)
        ]
        mission = join_mission(ledgers[GROUND_ID, max(boots)].payloads(Kind.MISSION)) if boots else None
        if mission and mission.id != self._mission_id:
            self._mission_id = mission.id
            self.publish(topics.MISSION, mission)


def _well_formed(packet: Packet) -> bool:
    return len(packet.beacons) % BEACON.itemsize == 0 and all(
        record.kind == Kind.MISSION
        or (record.kind in ROWS and len(record.payload) in (0, ROWS[Kind(record.kind)].itemsize))
        for record in packet.records
    )
