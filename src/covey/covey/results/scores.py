"""A run's scores. They come from the simulator's truth, never from what an aircraft believes."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np
import shapely
from scipy.optimize import linear_sum_assignment

from covey.results.formation import FormationErrors
from covey.results.history import History
from covey.results.search import Segment, searched
from covey.results.work import tasks_done
from covey_sim.ingredients import STEP_S
from covey_sim.world import STEP_NS
from mission_control.tasks import find_tasks, mission_tasks
from mot_tracker.metrics import gospa
from uav_core.columns import Array
from uav_geo.rings import from_rings

FIND_RADIUS_M = 25.0
RADIO_WINDOW_S = 10.0
NEW_FENCE_NS = 30 * 10**9  # for a fence that is changed in flight to be heard and obeyed


@dataclass(frozen=True, slots=True)
class Summary:
    """The keys of summary.json. None is "nothing to measure"."""

    scenario: str
    seed: int
    origin: tuple[float, float, float]
    sim_s: float
    cpu_s: float
    objects: int
    found: int
    false_finds: int
    mean_time_to_find_s: float | None
    gospa: float
    gospa_cutoff_m: float
    tasks_total: int
    tasks_done: int
    fence_breaches: int
    min_separation_m: float | None
    separation_limit_m: float
    radio_bytes_per_s: float
    formation_rms_m: float | None
    consensus_rms_m: float | None
    landed: int
    claimed_pod: float
    segments: list[Segment]
    unsearched_m2: float
    notes: list[str]
    alerts: list[str]
    failure: str | None


class Scores:
    """Series over time, for the report, and their summary."""

    def __init__(self, history: History) -> None:
        self.history, self._plan = history, history.plan
        rows = {aircraft: row for row, aircraft in enumerate(self._plan.world.aircraft)}
        self.flown_m = np.full((len(history.truths), len(rows), 3), np.nan)  # NaN on the ground
        for step, truth in enumerate(history.truths):
            self.flown_m[step, [rows[aircraft] for aircraft in truth.aircraft.tolist()]] = truth.aircraft_m
        self.separation_m = closest_approach_m(self.flown_m)
        self.formation = FormationErrors(history, self.flown_m)
        self.gospa = [
            gospa(truth.objects_m, picture.mean[:, :2] if picture else np.empty((0, 2)), self._cutoff_m)
            for _, truth, picture in history.each_second()
        ]
        self.radio_bytes_per_s = {
            sender: self._rate(sent) for sender, sent in sorted(history.sent_bytes.items())
        }
        self.objects = np.unique(
            np.concatenate([np.empty(0, int), *(truth.objects for truth in history.truths)])
        )
        self.found_objects = self._match_finds()  # by the row of the find
        self.tasks = mission_tasks(history.mission, self._plan.world.airframe)
        self.tasks += find_tasks(history.mission, history.finds) if history.finds else []
        self.searched = searched(history.mission, history.last_map)

    @property
    def _cutoff_m(self) -> float:
        return self._plan.scenario.pointing.cutoff_m

    def summary(self, cpu_s: float, failure: str | None) -> Summary:
        plan, history, finds = self._plan, self.history, self.history.finds
        origin, objects, found = plan.world.origin, len(self.objects), len(self.found_objects)
        found_s = finds.found_ns[list(self.found_objects)].sum() * 1e-9 if finds else 0.0
        unfound_s = (objects - found) * plan.scenario.duration_s
        closest_m = float(self.separation_m.min(initial=math.inf))
        airborne = ~np.isnan(self.flown_m[:, :, 0])
        behind = {int(finds.id[row]): thing for row, thing in self.found_objects.items()} if finds else {}
        alerts = sorted(history.alerts + history.refusals, key=lambda alert: alert.stamp_ns)
        whole = ~np.isin(plan.world.aircraft, list(history.crashed))
        return Summary(
            scenario=plan.name,
            seed=plan.world.seed,
            origin=(origin.latitude_deg, origin.longitude_deg, origin.height_m),
            sim_s=history.truths[-1].stamp_ns / 1e9 if history.truths else 0.0,
            cpu_s=round(cpu_s, 3),
            objects=objects,
            found=found,
            false_finds=(len(finds.id) if finds else 0) - found,
            mean_time_to_find_s=round(float(found_s + unfound_s) / objects, 3) if objects else None,
            gospa=round(sum(each.total for each in self.gospa) / max(len(self.gospa), 1), 4),
            gospa_cutoff_m=self._cutoff_m,
            tasks_total=len(self.tasks),
            tasks_done=tasks_done(history, self.tasks, self.flown_m, behind, self.formation),
            fence_breaches=self._fence_breaches(),
            min_separation_m=round(closest_m, 3) if math.isfinite(closest_m) else None,
            separation_limit_m=plan.mission.separation_m,
            radio_bytes_per_s=max(
                (float(rate.max()) for rate in self.radio_bytes_per_s.values()), default=0.0
            ),
            formation_rms_m=self.formation.rms_m,
            consensus_rms_m=self.formation.consensus_rms_m,
            landed=int((whole & airborne.any(axis=0) & ~airborne[-1:].any(axis=0)).sum()),
            claimed_pod=math.floor(1000 * history.last_map.detected_share) / 1000
            if history.last_map
            else 0.0,
            segments=self.searched.segments,
            unsearched_m2=round(self.searched.unsearched.area),
            notes=plan.notes,
            alerts=[f"{alert.stamp_ns / 1e9:.0f} s: {alert.text}" for alert in alerts],
            failure=failure,
        )

    def _rate(self, sent: Counter[int]) -> Array:
        """Bytes a second over the window that ends at each step."""
        totals = np.cumsum(np.bincount([t // STEP_NS for t in sent], list(sent.values()), len(self.flown_m)))
        window = round(RADIO_WINDOW_S / STEP_S)
        return (totals - np.concatenate([np.zeros(window), totals])[: len(totals)]) / RADIO_WINDOW_S

    def _match_finds(self) -> dict[int, int]:
        """As many one-to-one pairs as can be, each within the radius at the time of the find's position."""
        finds, truths = self.history.finds, self.history.truths
        if finds is None:
            return {}
        apart_m = np.full((len(finds.id), len(self.objects)), np.inf)
        for row, (seen_ns, position_m) in enumerate(zip(finds.seen_ns, finds.position_m, strict=True)):
            truth = truths[min(seen_ns // STEP_NS, len(truths) - 1)]
            apart_m[row, self.objects.searchsorted(truth.objects)] = np.hypot(
                *(truth.objects_m - position_m).T
            )
        rows, columns = linear_sum_assignment(np.where(apart_m <= FIND_RADIUS_M, apart_m - 1e6, 0.0))
        matched = apart_m[rows, columns] <= FIND_RADIUS_M
        return dict(zip(rows[matched].tolist(), self.objects[columns[matched]].tolist(), strict=True))

    def _fence_breaches(self) -> int:
        """How many times an aircraft left the fence or rose above the ceiling."""
        outside = np.zeros(self.flown_m.shape[:2], int)
        for ordered_ns, mission in self.history.fences:
            first = (ordered_ns + NEW_FENCE_NS) // STEP_NS if mission.revision else 0
            fence = from_rings(mission.fence_m, mission.fence_ring_ends)
            shapely.prepare(fence)
            x, y, z = self.flown_m[first:].transpose(2, 0, 1)
            beyond = ~shapely.contains_xy(fence, *np.nan_to_num([x, y])) | (z > mission.ceiling_m)
            outside[first:] = ~np.isnan(x) & beyond
        return int((np.diff(outside, axis=0, prepend=0) > 0).sum())


def closest_approach_m(flown_m: Array) -> Array:
    """The least distance between any two aircraft from each step to the next; infinite if fewer fly.

    flown_m is (steps, aircraft, 3), and NaN on the ground. Paths are straight between steps.
    """
    closest_m = np.full(len(flown_m), np.inf)
    for row in range(1, flown_m.shape[1]):
        apart_m = flown_m[:, :row] - flown_m[:, row, None]
        change_m = np.nan_to_num(np.diff(apart_m, axis=0, append=apart_m[-1:]))
        share = np.clip(
            -(apart_m * change_m).sum(axis=2) / np.maximum((change_m**2).sum(axis=2), 1e-12), 0, 1
        )
        closest_m = np.fmin(
            closest_m, np.fmin.reduce(np.linalg.norm(apart_m + share[..., None] * change_m, axis=2), axis=1)
        )
    return closest_m
