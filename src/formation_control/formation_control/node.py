"""The formation node: flies this aircraft's part in the formation that the switchboard has joined."""

import math

import numpy as np

from formation_control import consensus
from formation_control.conditions import Conditions
from formation_control.consensus import COPY_LIFE_S, Copy
from formation_control.lineups import Scribe
from formation_control.member import Member, Slot
from formation_control.planning import plan, warm_up
from formation_control.programme import Programme
from formation_control.roster import LONE_SILENCE_S, Roster, View
from formation_control.settings import Formation, FormationError, read
from uav_core import topics
from uav_core.columns import pair
from uav_core.component import Component, on, to_ns
from uav_core.config import Settings
from uav_core.equipment import Airframe
from uav_core.errors import MessageError
from uav_core.identity import MAX_AIRCRAFT_ID, Identity
from uav_core.messages import Brief, Copies, FormationState, Lineup, Mission, Neighbours, Pose, Station
from uav_guidance.controllers import Motion

REVIEW_NS = to_ns(0.4)
SETTLE_S = 1.5  # to hear who else has just come to the task
REPEATERS = 4
EVERYONE = np.ones(MAX_AIRCRAFT_ID + 1, int)


class FormationParams(Settings):
    identity: Identity = Identity()
    airframe: Airframe = Airframe()


class FormationNode(Component[FormationParams]):
    name = "formation"
    Params = FormationParams
    outputs = (topics.FORMATION_STATE, topics.LINEUP, topics.STATION)

    def __init__(self, params: FormationParams) -> None:
        super().__init__(params)
        self._me, self._roster = params.identity.id, Roster(params.identity.id)
        self._mission: Mission | None = None
        self._brief: Brief | None = None
        self._programmes: dict[float, Programme] = {}  # by the share from which each starts
        self._member: Member | None = None
        self._briefed_ns = self._review_ns = self._missing = 0
        warm_up()
        consensus.hear(self._roster.copies, 0, 0.0, EVERYONE, 0)  # compiles the kernel

    @on(topics.MISSION)
    def on_mission(self, mission: Mission, now_ns: int) -> None:
        self._mission = mission

    @on(topics.BRIEF)
    def on_brief(self, brief: Brief, now_ns: int) -> None:
        self._brief, self._briefed_ns = brief if brief.key else None, now_ns
        self._member, self._programmes = None, {}
        self._roster.leave()

    @on(topics.NEIGHBOURS)
    def on_neighbours(self, neighbours: Neighbours, now_ns: int) -> None:
        self._roster.neighbours = neighbours

    @on(topics.PEER_COPIES)
    def on_copies(self, copies: Copies, now_ns: int) -> None:
        self._roster.hear_copies(copies, now_ns)

    @on(topics.PEER_LINEUP)
    def on_lineup(self, lineup: Lineup, now_ns: int) -> None:
        ids = lineup.aircraft.tolist()
        listed = ids and len(set(ids)) == len(ids) and 1 <= min(ids) <= max(ids) <= MAX_AIRCRAFT_ID
        shares = 0 <= lineup.from_share <= 1 and 0 <= lineup.wait <= 1
        if not (listed and shares and lineup.start_s >= 0 and 0 <= lineup.move_s < math.inf):
            raise MessageError("a lineup needs different aircraft, shares from 0 to 1 and times of 0 or more")
        self._roster.hear(lineup)
        self._review_ns = 0

    @on(topics.POSE)
    def on_pose(self, pose: Pose, now_ns: int) -> None:
        if self._brief is None or self._mission is None:
            return
        brief, motion = self._brief, Motion.of(pose)
        if self._member:
            slot = self._member.advance(motion, self._roster.copies, pose.stamp_ns)
            self._report(brief, self._member, slot, pose)
        if now_ns >= self._review_ns:
            self._review_ns = now_ns + REVIEW_NS
            self._review(brief, motion, pose.stamp_ns)

    def _review(self, brief: Brief, motion: Motion, now_ns: int) -> None:
        roster, member, now_s = self._roster, self._member, now_ns * 1e-9
        view = roster.view(brief, motion.position_m, bool(member and member.placed), now_ns)
        if lineup := roster.successor(brief.key) or roster.favourite(brief.key, view, now_ns):
            self._take(lineup, motion, now_ns)
            if self._me in lineup.aircraft[:REPEATERS]:  # it is no use late, and one link is often down
                self.publish(topics.LINEUP, lineup)
        elif member is None:
            self._gather(brief, motion, view, now_ns)
        else:
            self._missing, lost = roster.missing(view), roster.lost(view, now_s)
            if roster.writer(view, lost) == self._me:
                scribe = Scribe(self._me, member.programme, member.along_m, member.copy.shift_m, view, now_ns)
                if before := roster.mistaken(view, now_ns):
                    lineup = scribe.restored(before, member.lineup)
                else:
                    lineup = scribe.next(
                        brief, member.lineup, lost, roster.in_step(view), member.copy.progress_s
                    )
                if lineup:
                    self._write(lineup, motion, now_ns)

    def _gather(self, brief: Brief, motion: Motion, view: View, now_ns: int) -> None:
        """Begin a lineup, unless another member has or should."""
        here = view.here & (view.silent_s < COPY_LIFE_S)
        is_ours = here.argmax() == self._me and not (here & (view.copy_age_s < COPY_LIFE_S)).any()
        if now_ns - self._briefed_ns > to_ns(SETTLE_S if is_ours else LONE_SILENCE_S):
            programme = self._programme(brief.from_share)
            along_m = float(programme.along_m(0.0, math.inf))
            scribe = Scribe(self._me, programme, along_m, 0j, view, now_ns)
            self._write(scribe.first(brief), motion, now_ns)

    def _write(self, lineup: Lineup, motion: Motion, now_ns: int) -> None:
        self._roster.hear(lineup)
        self._take(lineup, motion, now_ns)
        self.publish(topics.LINEUP, lineup)

    def _take(self, lineup: Lineup, motion: Motion, now_ns: int) -> None:
        member, now_s = self._member, now_ns * 1e-9
        heard = consensus.hear(self._roster.copies, lineup.id, math.nan, EVERYONE, now_ns)
        if member and member.is_kin(lineup, heard):
            member.join(lineup, now_s)
        else:
            copy = Copy(heard.progress_s, heard.shift_m, motion.wind_mps, heard.wait, heard.wait)
            self._member = Member(self._me, self._programme(lineup.from_share), lineup, copy, now_s)
        self._roster.take(lineup, now_s)
        self._missing = 0

    def _programme(self, from_share: float) -> Programme:
        brief, mission, known = self._brief, self._mission, self._programmes
        assert brief and mission
        try:
            if not known:
                conditions = Conditions.of(mission, self.params.airframe, brief.members)
                known[0.0] = plan(read(Formation, brief.settings), brief.points_m, conditions)
            if from_share not in known:
                known[from_share] = known[0.0].resumed(from_share)
        except FormationError as error:  # with no news from here, the switchboard gives the task up
            self._brief = None
            raise MessageError(f"the formation {error}") from error
        return known[from_share]

    def _report(self, brief: Brief, member: Member, slot: Slot, pose: Pose) -> None:
        copy, programme = member.copy, member.programme
        state = FormationState(
            pose.stamp_ns,
            member.lineup.id,
            copy.progress_s,
            member.pace,
            copy.wait,
            pair(copy.shift_m),
            pair(copy.wind_mps),
            self._missing,
            member.placed,
            programme.conditions.shares_levels,
            brief.key,
            member.role,
            pair(slot.planned_m + copy.shift_m),
            pair(slot.per_progress_mps),
            pair(member.meeting_m(slot, complex(*pose.position_m[:2]))),
            programme.scale(member.along_m),
            member.underway,
            programme.line.share(member.along_m),
            member.left_s,
        )
        self.publish(topics.FORMATION_STATE, state)
        place_m, velocity_mps = pair(member.station_m(slot)), pair(slot.velocity_mps)
        station = Station(pose.stamp_ns, brief.task, place_m, velocity_mps, pair(slot.acceleration_mps2), 1.0)
        self.publish(topics.STATION, station)
