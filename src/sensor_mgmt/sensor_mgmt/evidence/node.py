"""Applies the reports that stand to the fused tracks and the fleet's map, afresh each time."""

import math

import numpy as np

from sensor_mgmt.evidence.bayes import Belief, Statement
from sensor_mgmt.evidence.checks import fault_of
from uav_core import topics
from uav_core.component import Component, on
from uav_core.config import Settings
from uav_core.equipment import ObjectKind
from uav_core.errors import MessageError
from uav_core.identity import GROUND_ID, Identity
from uav_core.messages import Claim, Credences, Mission, Report, Tracks, Unfound

BEACON_LIFE_S = 1800.0


class EvidenceParams(Settings):
    identity: Identity = Identity()
    objects: ObjectKind = ObjectKind()


class Weigher(Component[EvidenceParams]):
    name = "evidence"
    Params = EvidenceParams
    outputs = (topics.BELIEVED_MAP, topics.BELIEVED_TRACKS, topics.CREDENCES)

    def __init__(self, params: EvidenceParams) -> None:
        super().__init__(params)
        self._mission: Mission | None = None
        self._map: Unfound | None = None
        self._told_ns: dict[int, int] = {}  # of each report's newest form
        self._standing: dict[int, Statement] = {}

    @on(topics.MISSION)
    def on_mission(self, mission: Mission, now_ns: int) -> None:
        self._mission = mission

    @on(topics.SEARCH_MAP)
    def on_search_map(self, unfound: Unfound, now_ns: int) -> None:
        self._map = unfound

    @on(topics.REPORT)
    def on_report(self, report: Report, now_ns: int) -> None:
        fault = fault_of(report) or (
            None if 0 < report.expected < math.inf else "it has not passed the desk."
        )
        if fault and not report.withdrawn:
            raise MessageError(fault)
        if report.told_ns > self._told_ns.get(report.id, -1):
            self._told_ns[report.id] = report.told_ns
            self._standing.pop(report.id, None)
            if not report.withdrawn:
                self._standing[report.id] = Statement(report, self.params.objects)

    @on(topics.FUSED_TRACKS)
    def on_tracks(self, tracks: Tracks, now_ns: int) -> None:
        unfound, mission = self._map, self._mission
        statements = [
            each
            for _, each in sorted(self._standing.items())
            if mission
            and each.report.told_ns >= mission.start_ns
            and (each.report.claim != Claim.BEACON or each.age_s(now_ns) < BEACON_LIFE_S)
        ]
        if unfound and mission and statements:
            belief = Belief(tracks, unfound, mission.expected_objects)
            credences, about = zip(*(each.apply(belief) for each in statements), strict=True)
            tracks, unfound = belief.tracks, belief.unfound
            if self.params.identity.id == GROUND_ID:
                ids = np.array([each.report.id for each in statements])
                self.publish(topics.CREDENCES, Credences(now_ns, ids, np.array(credences), np.array(about)))
        if unfound:
            self.publish(topics.BELIEVED_MAP, unfound)
        self.publish(topics.BELIEVED_TRACKS, tracks)
