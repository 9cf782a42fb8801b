"""The report desk: reads and checks what the operator or a datalink says, and tells the fleet."""

from dataclasses import replace

from sensor_mgmt.evidence.bayes import Belief, Statement
from sensor_mgmt.evidence.checks import fault_of, in_words
from sensor_mgmt.evidence.english import Unreadable, read_english
from sensor_mgmt.evidence.node import BEACON_LIFE_S, EvidenceParams
from uav_core import topics
from uav_core.component import Component, on, serves
from uav_core.identity import COUNTER_MASK, track_id
from uav_core.messages import Alert, Claim, Mission, Reading, Report, Tracks, Unfound

MAX_STANDING = 200
LEAST_EXPECTED = 1e-12
FIRST_COUNTER = COUNTER_MASK // 2  # a beacon's track takes its report's id, and fused tracks count from 1


def number_of(report_id: int) -> int:
    """As people know it."""
    return (report_id & COUNTER_MASK) - FIRST_COUNTER


class ReportDesk(Component[EvidenceParams]):
    name = "report_desk"
    Params = EvidenceParams
    outputs = (topics.TOLD_REPORT, topics.ALERT)

    def __init__(self, params: EvidenceParams) -> None:
        super().__init__(params)
        self._mission: Mission | None = None
        self._map: Unfound | None = None
        self._tracks: Tracks | None = None
        self._reports: dict[int, Report] = {}

    @on(topics.MISSION)
    def on_mission(self, mission: Mission, now_ns: int) -> None:
        self._mission = mission

    @on(topics.BELIEVED_MAP)
    def on_map(self, unfound: Unfound, now_ns: int) -> None:
        self._map = unfound

    @on(topics.BELIEVED_TRACKS)
    def on_tracks(self, tracks: Tracks, now_ns: int) -> None:
        self._tracks = tracks

    @on(topics.REPORT)
    def on_report(self, report: Report, now_ns: int) -> None:
        """After a restart, the fleet tells us what we told it."""
        if report.told_ns >= self._reports.get(report.id, report).told_ns:
            self._reports[report.id] = report

    @serves(topics.SUBMIT_REPORT)
    def submit(self, report: Report, now_ns: int) -> Reading:
        if not (self._mission and self._map and self._tracks):
            return _refusal("there is no search map yet. Send a mission first.")
        standing = {
            each.id: each
            for each in self._reports.values()
            if not each.withdrawn and each.told_ns >= self._mission.start_ns
        }
        if report.withdrawn:
            if report.id not in standing:
                return _refusal("no report with that id stands.")
            return self._tell(Report(withdrawn=True, id=report.id), "withdrawn", now_ns)
        unread = ""
        if not len(report.points_m):
            try:
                report, unread = read_english(report.text, self._mission, self.params.objects)
            except Unreadable as error:
                return _refusal(str(error))
        if fault := fault_of(report):
            return _refusal(fault)
        beacons = {each.name: each for each in standing.values() if each.claim == Claim.BEACON}
        earlier = beacons.get(report.name) if report.claim == Claim.BEACON else None
        lapsed = sum(now_ns - each.told_ns > BEACON_LIFE_S * 1e9 for each in beacons.values())
        if not earlier and len(standing) - lapsed >= MAX_STANDING:
            return _refusal(f"{MAX_STANDING} reports stand already. Withdraw some.")
        statement = Statement(replace(report, told_ns=self._tracks.stamp_ns), self.params.objects)
        belief = Belief(self._tracks, self._map, self._mission.expected_objects)
        if earlier:  # the track that this beacon has made is no support for it
            belief.tracks = replace(
                belief.tracks, existence=belief.tracks.existence * (belief.tracks.id != earlier.id)
            )
        if (expected := statement.expected(belief)) < LEAST_EXPECTED:
            return _refusal(f"it was read as {in_words(report)}, and none of that is in the search area.")
        me = self.params.identity
        name = earlier.id if earlier else track_id(me.id, me.boot, FIRST_COUNTER + len(self._reports) + 1)
        words = in_words(report) + f". Not read: {unread!r}" * bool(unread)
        return self._tell(replace(report, id=name, expected=expected), words, now_ns)

    def _tell(self, report: Report, words: str, now_ns: int) -> Reading:
        earlier = self._reports.get(report.id)
        self._reports[report.id] = report = replace(
            report, told_ns=max(now_ns, earlier.told_ns + 1 if earlier else 0)
        )
        self.publish(topics.TOLD_REPORT, report)
        if report.claim != Claim.BEACON:
            self.publish(topics.ALERT, Alert(now_ns, f"Report {number_of(report.id)}: {words}."))
        return Reading(True, "", report.id, words)


def _refusal(problem: str) -> Reading:
    return Reading(False, problem, 0, "")
