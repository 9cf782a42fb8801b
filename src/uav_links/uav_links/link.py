"""The link: shares this machine's state over the radio, and publishes what it hears of the others.

All that it holds outlives a restart. An aircraft in the air, or the ground, takes that back at once if it is
recent. Otherwise it waits until the fleet tells of the same mission, so that no aircraft on the ground is
given one by its own disk, and another mission's finds stay out.
"""

import secrets
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from pydantic import Field

from uav_core import topics
from uav_core.component import Component, on, to_ns
from uav_core.config import Settings
from uav_core.errors import MessageError
from uav_core.identity import GROUND_ID, Identity
from uav_core.messages import (
    NO_TASK,
    Alarm,
    FlightMode,
    FormationState,
    Goal,
    LinkStatus,
    Mission,
    Neighbours,
    Packets,
    Pose,
    Response,
    SafetyStatus,
)
from uav_core.messages.mission import on_shared_level
from uav_links.gossip import Gossip
from uav_links.keepsake import Keepsake, packed, unpacked
from uav_links.kinds import SHARED, Audience
from uav_links.newest import Newest
from uav_links.packet import LIFE_NS, Drop, Record, Seal
from uav_links.payloads import (
    BEACON,
    COPY,
    Kind,
    are_well_formed,
    is_well_formed,
    pack_beacon,
    pack_copy,
    unpack_beacons,
    unpack_copies,
)

RELAY_MAX_AGE_NS = to_ns(10.0)
SILENT_MAX_AGE_NS, SILENT_TURNS = to_ns(600.0), 3  # an older beacon is relayed once in this many turns
COPY_LIFE_NS = to_ns(0.5)
NEAR_RELAY_MAX_AGE_NS = to_ns(1.5)
NEAR_RELAYED = 4  # a member of a formation relays the beacons of this many nearest aircraft, in turn
NEAR_HEEDED = 8  # aircraft, of whose records those for a near audience are published
GOAL_LIFE_NS = to_ns(10.0)
STATUS_PERIOD_NS = to_ns(5.0)
MIN_BUDGET_BYTES_PER_S = 400
# What was kept is recent for this long. By then an autopilot with no commands is on its way home.
RECENT_IN_FLIGHT_NS, RECENT_AT_STATION_NS = to_ns(120.0), to_ns(3600.0)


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
    outputs = (
        topics.RADIO_OUT,
        topics.NEIGHBOURS,
        topics.PEER_COPIES,
        topics.LINK_STATUS,
        *(shared.heard for shared in SHARED.values()),
    )
    period_s = 0.4

    def __init__(self, params: LinkParams) -> None:
        super().__init__(params)
        self._id, self._seal = params.identity.id, Seal(params.key.encode(), is_well_formed)
        urgencies = {int(kind): shared.urgency for kind, shared in SHARED.items()}
        self._gossip = Gossip(self._id, params.identity.boot, params.budget_bytes_per_s, urgencies)
        self._forms = {int(kind): shared.form(Kind(kind), shared.heard) for kind, shared in SHARED.items()}
        self._pose: Pose | None = None
        self._goal: Goal | None = None
        self._safety = SafetyStatus(0, Response.NONE, 0)
        self._beacons, self._copies = Newest(self._id, BEACON), Newest(self._id, COPY)
        self._neighbours: Neighbours | None = None
        self._formation: FormationState | None = None
        self._sent = self._received = self._status_due_ns = 0
        self._twin = False
        self._began_ns: int | None = None
        self._mission: Mission | None = None
        self._kept: Keepsake | None = None  # from before a restart, until it is taken back or dropped
        self._ticked_ns = 0

    def keepsake(self) -> bytes:
        if self._mission is None or self._kept:
            return packed(self._kept) if self._kept else b""
        held = *self._gossip.contents(), self._beacons.table()
        return packed(Keepsake(self._mission.id, self._ticked_ns, *held))

    def recall(self, keepsake: bytes) -> None:
        kept = unpacked(keepsake) if keepsake else None
        if kept and not are_well_formed(kept.records):
            raise MessageError("it has records that this version of Covey cannot read")
        self._kept = kept

    def retune(self, params: LinkParams) -> None:
        super().retune(params)
        self._gossip.budget_bytes_per_s = params.budget_bytes_per_s

    @on(topics.POSE)
    def on_pose(self, pose: Pose, now_ns: int) -> None:
        self._pose = pose

    @on(topics.MISSION)
    def on_mission(self, mission: Mission, now_ns: int) -> None:
        if not self._mission or mission.start_ns > self._mission.start_ns:
            self._mission = mission

    @on(topics.GOAL)
    def on_goal(self, goal: Goal, now_ns: int) -> None:
        self._goal = goal

    @on(topics.SAFETY_STATUS)
    def on_safety_status(self, status: SafetyStatus, now_ns: int) -> None:
        self._safety = status

    @on(topics.FORMATION_STATE)
    def on_formation_state(self, state: FormationState, now_ns: int) -> None:
        self._formation = state

    def share(self, message: Any, now_ns: int, kind: int) -> None:
        for key, payload in self._forms[kind].changes(message):
            self._gossip.write(kind, key, payload, now_ns)
        if SHARED[kind].echo:
            self.publish(SHARED[kind].heard, message)

    @on(topics.RADIO_IN)
    def on_packets(self, packets: Packets, now_ns: int) -> None:
        news: list[Record] = []
        beacons, copies, gossip = [], [], self._gossip
        self._began_ns = now_ns if self._began_ns is None else self._began_ns
        is_settled = now_ns - self._began_ns > LIFE_NS  # no packet of our own last boot is still about
        for data in packets.split():
            if (packet := self._seal.open(data, now_ns)) is None:
                continue
            if packet.sender == self._id:
                self._twin |= is_settled or packet.boot >= gossip.boot
            beacons.append(packet.beacons)
            copies.append(packet.copy)
            news += gossip.hear(packet, now_ns)
        self._received += len(beacons)
        self._hear_beacons(beacons, now_ns)
        if self._copies.hear(copies, now_ns) and self._pose:  # the ground has no use for them
            self.publish(topics.PEER_COPIES, unpack_copies(self._copies.table(), now_ns))
        self._tell(news, now_ns)

    def tick(self, now_ns: int) -> None:
        self._ticked_ns = now_ns
        if self._kept:
            self._take_back(self._kept, now_ns)
        own, relayed, copy = self._own_beacon(now_ns), self._beacon_to_relay(now_ns), b""
        if (state := self._formation) and now_ns - state.stamp_ns < COPY_LIFE_NS:
            copy = pack_copy(self._id, state)
            relayed += self._near_beacon(now_ns) if state.shares_levels else b""
        if packet := self._gossip.speak(own, relayed, now_ns, copy):
            self._sent += 1
            self.publish(topics.RADIO_OUT, Packets.of([self._seal.close(packet, now_ns)]))
        if now_ns >= self._status_due_ns:
            self._status_due_ns = now_ns + STATUS_PERIOD_NS
            dropped = {drop.value: self._seal.dropped[drop] for drop in Drop}
            self.publish(
                topics.LINK_STATUS, LinkStatus(self._sent, self._received, twin=self._twin, **dropped)
            )
            self._twin = False

    def _hear_beacons(self, beacons: list[bytes], now_ns: int) -> None:
        if self._beacons.hear(beacons, now_ns):
            self._neighbours = unpack_beacons(self._beacons.table(), now_ns)
            self.publish(topics.NEIGHBOURS, self._neighbours)

    def _tell(self, news: list[Record], now_ns: int) -> None:
        grouped: dict[tuple[int, int, int], list[Record]] = {}
        is_ground = self._id == GROUND_ID
        is_crowded = not is_ground and self._neighbours and len(self._neighbours.aircraft) > NEAR_HEEDED
        must_choose = is_crowded and any(SHARED[each.kind].audience is Audience.NEAR for each in news)
        near = self._nearest(NEAR_HEEDED, now_ns - RELAY_MAX_AGE_NS) if must_choose else None
        for record in news:
            audience = SHARED[record.kind].audience
            is_near = audience is Audience.NEAR and (near is None or record.author in near)
            if audience is Audience.ALL or is_near or is_ground:
                grouped.setdefault((record.kind, record.author, record.boot), []).append(record)
        # By kind, so the mission is first: components make sense of the rest by it.
        for (kind, author, boot), records in sorted(grouped.items()):
            shared = SHARED[kind]
            ledger = self._gossip.ledger(author, boot, shared.urgency.lane)
            for message in self._forms[kind].read(ledger, records, now_ns):
                self.publish(shared.heard, message)

    def _take_back(self, kept: Keepsake, now_ns: int) -> None:
        age_ns = abs(now_ns - kept.stamp_ns)
        if self._mission:
            self._kept, is_wanted = None, self._mission.id == kept.mission
        elif self._id == GROUND_ID:
            is_wanted = age_ns < RECENT_AT_STATION_NS
        else:
            is_wanted = bool(self._pose and self._pose.airborne) and age_ns < RECENT_IN_FLIGHT_NS
        if is_wanted:
            self._kept = None
            if self._id != GROUND_ID:  # a silent aircraft may still hover where it was last heard
                self._hear_beacons([kept.beacons], now_ns)
            self._tell(self._gossip.restore(kept.holdings, kept.records), now_ns)

    def _own_beacon(self, now_ns: int) -> bytes:
        pose, goal, safety = self._pose, self._goal, self._safety
        if not (pose and goal):
            return b""
        if not pose.airborne and now_ns - goal.stamp_ns > GOAL_LIFE_NS:
            # Its planner has stopped, and cannot say that it is down and has given up its work.
            goal = replace(goal, mode=FlightMode.LANDED, task=NO_TASK)
            safety = replace(safety, alarms=safety.alarms | Alarm.STALLED)
        return pack_beacon(self._id, pose, goal, safety)

    def _beacon_to_relay(self, now_ns: int) -> bytes:
        """Another aircraft's beacon in every second packet, taking them in turn."""
        turn, resting = divmod(now_ns // to_ns(self.period_s) + self._id, 2)
        if resting:
            return b"" if turn % SILENT_TURNS else self._silent_beacon(turn // SILENT_TURNS, now_ns)
        fresh = self._beacons.heard_after(now_ns - RELAY_MAX_AGE_NS).tolist()
        # Offset by id, so that the fleet relays all of its beacons at once.
        return self._beacons.row(fresh[(turn + self._id // 2) % len(fresh)]) if fresh else b""

    def _silent_beacon(self, turn: int, now_ns: int) -> bytes:
        """On shared levels, those who never heard it must know where a silent aircraft stopped."""
        mission, heard = self._mission, self._neighbours
        if not (mission and heard and on_shared_level(mission).any()):
            return b""
        age_ns = now_ns - heard.stamp_ns
        silent = heard.aircraft[(age_ns >= RELAY_MAX_AGE_NS) & (age_ns < SILENT_MAX_AGE_NS)].tolist()
        return self._beacons.row(silent[(turn + self._id) % len(silent)]) if silent else b""

    def _near_beacon(self, now_ns: int) -> bytes:
        """Neighbours on one level stop when they lose each other, so their beacons get other ways round."""
        near = self._nearest(NEAR_RELAYED, now_ns - NEAR_RELAY_MAX_AGE_NS)
        return self._beacons.row(near[now_ns // to_ns(self.period_s) % len(near)]) if near else b""

    def _nearest(self, count: int, heard_after_ns: int) -> list[int]:
        heard, pose = self._neighbours, self._pose
        if heard is None or pose is None:
            return []
        offsets_m = heard.position_m - pose.position_m
        order = np.einsum("ij,ij->i", offsets_m, offsets_m).argsort()
        return list(heard.aircraft[order[heard.stamp_ns[order] > heard_after_ns][:count]].tolist())


Link.inputs |= {shared.own: partial(Link.share, kind=kind) for kind, shared in SHARED.items()}
