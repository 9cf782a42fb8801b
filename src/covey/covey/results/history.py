"""What scores and the report need to remember of a run."""

import math
from collections import Counter, defaultdict
from typing import Any

from covey.scenario.loading import Plan
from covey.scenario.relief import vouched
from uav_core import topics
from uav_core.columns import Array
from uav_core.component import Topic, to_ns
from uav_core.identity import GROUND_ID
from uav_core.messages import (
    Alert,
    Credences,
    Finds,
    Flows,
    FormationState,
    Goal,
    LayerState,
    LookReason,
    Mission,
    MissionStatus,
    Report,
    Scan,
    Tracks,
    Truth,
    Unfound,
    ZoneEvents,
)
from uav_links.packet import CARRIER_BYTES

SECOND_NS = to_ns(1.0)
MAX_MAPS = 120


class History:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.truths: list[Truth] = []
        self.pictures: dict[int, Tracks] = {}  # by second
        self.scans: dict[tuple[int, int], Scan] = {}  # one for each second and aircraft
        self.maps: list[Unfound] = []
        self.last_map: Unfound | None = None
        self.look_reasons: dict[tuple[int, int], LookReason] = {}  # by second and aircraft
        self.reports: dict[int, Report] = {}  # each as last told
        self.withdrawn_ns: dict[int, int] = {}
        self.credences: dict[int, Credences] = {}  # by second
        self.layers: dict[tuple[int, str], LayerState] = {}  # by second and name, on the ground
        self.zone_events: list[ZoneEvents] = []
        self.flows: Flows | None = None
        self.goals: defaultdict[int, list[Goal]] = defaultdict(list)  # changes of mode or task
        self.copies: defaultdict[int, dict[int, FormationState]] = defaultdict(dict)  # by time and aircraft
        self.sent_bytes: defaultdict[int, Counter[int]] = defaultdict(Counter)  # by sender and time
        self.finds: Finds | None = None
        self.find_trails: dict[int, list[tuple[float, ...]]] = {}  # time, east, north, on the ground's map
        self.status: MissionStatus | None = None
        self.mission = plan.mission  # as last ordered
        self.fences: list[tuple[int, Mission]] = [
            (0, plan.mission)
        ]  # each revision, from when it was ordered
        self.alerts: list[Alert] = []
        self.refusals: list[Alert] = []
        self.crashed: set[int] = set()
        self.obstacles: dict[int, Array] = {}  # by second
        self._map_period_ns = to_ns(plan.scenario.duration_s / MAX_MAPS)

    def each_second(self) -> list[tuple[int, Truth, Tracks | None]]:
        """The truth beside the ground station's picture."""
        seconds = [
            (truth.stamp_ns // SECOND_NS, truth) for truth in self.truths if truth.stamp_ns % SECOND_NS == 0
        ]
        return [(second, truth, self.pictures.get(second)) for second, truth in seconds]

    def note_truth(self, truth: Truth, obstacles: Array) -> None:
        self.truths.append(truth)
        if len(obstacles) and truth.stamp_ns % SECOND_NS == 0:
            self.obstacles[truth.stamp_ns // SECOND_NS] = obstacles

    def note(self, machine: int, topic: Topic[Any], message: Any, now_ns: int) -> None:
        if topic is topics.RADIO_OUT:
            self.sent_bytes[machine][now_ns] += len(message.data) + CARRIER_BYTES * len(message.sizes)
        elif topic is topics.SCAN:
            self.scans.setdefault((message.stamp_ns // SECOND_NS, machine), message)
        elif topic is topics.GOAL:
            goals = self.goals[machine]
            if not goals or (goals[-1].mode, goals[-1].task) != (message.mode, message.task):
                goals.append(message)
        elif topic is topics.FORMATION_STATE:
            self.copies[message.stamp_ns][machine] = message
        elif topic is topics.PICTURE:
            self.pictures[message.stamp_ns // SECOND_NS] = message
        elif topic is topics.LOOK_REASON:
            self.look_reasons[message.stamp_ns // SECOND_NS, machine] = message
        elif topic is topics.TOLD_REPORT and message.withdrawn:
            self.withdrawn_ns[message.id] = message.told_ns
        elif topic is topics.TOLD_REPORT:
            self.reports[message.id] = message
        elif topic is topics.CREDENCES:
            self.credences[message.stamp_ns // SECOND_NS] = message
        elif topic is topics.LAYER_STATE and machine == GROUND_ID:
            self.layers[message.stamp_ns // SECOND_NS, message.layer] = message
        elif topic is topics.ZONE_EVENTS:
            self.zone_events.append(message)
        elif topic is topics.FLOWS:
            self.flows = message
        elif topic is topics.PICTURE_MAP:
            self.last_map = message = vouched(message, self.mission, self.plan.low_ground)
            if not self.maps or message.stamp_ns - self.maps[-1].stamp_ns >= self._map_period_ns:
                self.maps.append(message)
        elif topic is topics.FINDS and machine == GROUND_ID:
            self._note_finds(message, now_ns)
        elif topic is topics.MISSION_STATUS:
            self.status = message
        elif topic is topics.ORDERED_MISSION:
            self.mission = message
            self.fences.append((now_ns, message))
        elif topic is topics.ALERT:
            self.alerts.append(message)

    def _note_finds(self, finds: Finds, now_ns: int) -> None:
        self.finds = finds
        for find, position_m in zip(finds.id.tolist(), finds.position_m.tolist(), strict=True):
            trail = self.find_trails.setdefault(find, [])
            if not trail or math.dist(trail[-1][1:], position_m) > self.plan.scenario.pointing.cutoff_m / 10:
                trail.append((now_ns / 1e9, *position_m))
