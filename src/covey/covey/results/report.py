"""report.html: one self-contained page with a map on a time slider, and plots of the scores."""

import base64
import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from covey.results.explanations import activity_counts, look_at, reason_shares, report_rows
from covey.results.formation import rms_by_step
from covey.results.history import SECOND_NS, History
from covey.results.pages import PAGE, fill_page
from covey.results.scores import Scores, Summary
from covey.results.survey import count_rows, is_survey_alone, traffic_rows, unsurveyed_events
from covey.scenario.relief import NO_CREDIT
from covey_sim.world import STEP_NS
from mission_control.orders import Kind
from uav_core.camera import Optics
from uav_core.columns import Array
from uav_core.ellipses import ellipses_95
from uav_core.identity import track_author, track_label
from uav_core.messages import Figure, Raster, Tracks, Unfound
from uav_core.places import places_of
from uav_geo.rings import split_rings
from uav_geo.terrain import Terrain

SCRIPTS = ("map.js", "plots.js", "report.js")
# These bound the page's size, however long or crowded the run.
MAX_FRAMES, MAX_MARKS, MAX_IMAGE_SIDE = 1200, 200_000, 128
STEPS_PER_SECOND = SECOND_NS // STEP_NS


def write_report(scores: Scores, summary: Summary, path: Path) -> None:
    title = f"{summary.scenario}, seed {summary.seed}"
    path.write_text(fill_page(PAGE / "report.html", SCRIPTS, title, _data(scores, summary)), "utf-8")


def _data(scores: Scores, summary: Summary) -> dict[str, Any]:
    history, plan = scores.history, scores.history.plan
    mission, seconds = history.mission, history.each_second()
    marks = len(seconds) * (2 * summary.objects + 10 * len(mission.aircraft))
    stride = max(math.ceil(len(seconds) / MAX_FRAMES), math.ceil(marks / MAX_MARKS), 1)
    optics, terrain = Optics(plan.world.camera, plan.world.objects.size_m), Terrain(plan.world.terrain)
    densest = max((float(each.values.max()) for each in history.maps), default=0.0) or 1.0
    frames = [
        {
            "time": second,
            "aircraft": _rounded(scores.flown_m[second * STEPS_PER_SECOND]),
            "footprints": [
                _footprint(history, second, each, optics, terrain) for each in plan.world.aircraft
            ],
            "looks": [look_at(history, second, each) for each in plan.world.aircraft],
            "slots": _slots(scores, second),
            "objects": _rounded(truth.objects_m),
            "obstacles": _rounded(history.obstacles.get(second, [])),
            "tracks": _ellipses(picture) if picture else [],
        }
        for second, truth, picture in seconds[::stride]
    ]
    relief_m = max(terrain.highest_m - terrain.lowest_m, 1e-9)
    has_area = mission.area_order >= 0 or summary.objects > 0  # otherwise it is only a default
    events = unsurveyed_events(mission, history.zone_events)
    return {
        "summary": asdict(summary),
        "budget": plan.scenario.radio.budget_bytes_per_s,
        "aircraft": plan.world.aircraft,
        "homes": _rounded(mission.homes_m),
        "area": [_rounded(ring) for ring in split_rings(mission.area_m, mission.area_ring_ends) if has_area],
        "fence": [_rounded(ring) for ring in split_rings(mission.fence_m, mission.fence_ring_ends)],
        "terrain": _image(plan.world.terrain, (plan.world.terrain.values - terrain.lowest_m) / relief_m),
        # The root keeps less likely ground visible.
        "maps": [_image(each, np.sqrt(each.values / densest)) for each in history.maps if has_area],
        "places": [
            {
                "name": each.name,
                "parts": list(map(_rounded, each.parts)),
                "closed": each.kind.figure == Figure.AREA,
            }
            for each in places_of(mission)
        ],
        "strips": [
            {"kind": strip.kind, "width": strip.width_m, "points": _rounded(line.coords)}
            for strip in plan.world.scenery.strips
            for line in strip.seen
        ],
        "reasons": reason_shares(history),
        "reports": report_rows(history),
        "activity": activity_counts(history, stride),
        "traffic": traffic_rows(mission, history.flows),
        "counts": count_rows(mission, history.flows),
        "caveat": NO_CREDIT if plan.low_ground else "",
        "isSurvey": is_survey_alone(mission),
        "events": [[*key, count] for key, count in events.items()],
        "frames": frames,
        "tasks": {str(task.id): task.order.kind.name.lower() for task in scores.tasks},
        "work": [
            _rounded(task.points_m)
            for task in scores.tasks
            if task.order.kind != Kind.SEARCH and task.id < mission.next_task
        ],
        "goals": [
            [[g.stamp_ns / 1e9, g.mode.name.lower(), str(g.task), g.cause] for g in history.goals[aircraft]]
            for aircraft in plan.world.aircraft
        ],
        "finds": _finds(scores),
        "series": _series(scores, stride),
        "searched": [[each.stamp_ns / 1e9, _rounded(100 * each.detected_share)] for each in history.maps],
    }


def _rounded(values: Any) -> Any:
    """Nested lists to a tenth, with None for what is not finite."""
    values = np.asarray(values, float)
    return np.where(np.isfinite(values), values.round(1), np.array(None)).tolist()


def _slots(scores: Scores, second: int) -> Any:
    slots_m = scores.formation.slots_m[second * STEPS_PER_SECOND]
    return _rounded(slots_m[np.isfinite(slots_m)].view(float).reshape(-1, 2))


def _footprint(history: History, second: int, aircraft: int, optics: Optics, terrain: Terrain) -> Any:
    scan = history.scans.get((second, aircraft))
    if scan is None:
        return None
    ground_m = terrain.height_m(*scan.camera_m[:2])
    return _rounded(optics.footprint_m(scan.camera_m, scan.r_map_camera, ground_m, scan.zoom))


def _ellipses(tracks: Tracks) -> list[Any]:
    """Rows of x, y, the two semi-axes, and the first one's angle in degrees."""
    *axes_m, angle_rad = ellipses_95(tracks.covariance)
    return list(_rounded(np.column_stack([tracks.mean[:, :2], *axes_m, np.degrees(angle_rad)])))


def _image(raster: Raster | Unfound, shares: Array) -> dict[str, Any]:
    pixels = shares.reshape(-1, raster.columns)
    step = math.ceil(max(pixels.shape) / MAX_IMAGE_SIDE)
    pixels = (255 * pixels[step // 2 :: step, step // 2 :: step].clip(0, 1)).astype(np.uint8)
    return {
        "time": raster.stamp_ns / 1e9,
        "corner": _rounded(raster.corner_m),
        "cell": raster.cell_m * step,
        "columns": pixels.shape[1],
        "pixels": base64.b64encode(pixels.tobytes()).decode(),
    }


def _finds(scores: Scores) -> list[dict[str, Any]]:
    finds = scores.history.finds
    if finds is None:
        return []
    return [
        {
            "id": track_label(find),
            "by": track_author(find),
            "task": str(find),
            "time": finds.found_ns[row] / 1e9,
            "seen": finds.seen_ns[row] / 1e9,
            "at": _rounded(finds.position_m[row]),
            "trail": _rounded(scores.history.find_trails[find]),
            "real": row in scores.found_objects,
        }
        for row, find in enumerate(finds.id.tolist())
    ]


def _series(scores: Scores, stride: int) -> dict[str, Any]:
    """One value for each frame. Errors and limits give their worst since then, so that none is hidden."""
    starts = np.arange(0, len(scores.separation_m), stride * STEPS_PER_SECOND)
    busiest = np.max([np.zeros(len(scores.flown_m)), *scores.radio_bytes_per_s.values()], axis=0)
    gospa, formation = scores.gospa[::stride], scores.formation
    errors_m = {
        "slot": rms_by_step(formation.error_m),
        "worstSlot": np.fmax.reduce(formation.error_m, axis=1),
        "consensus": rms_by_step(formation.consensus_m),
    }
    return {
        "gospa": _rounded([each.total for each in gospa]),
        "missed": _rounded([each.missed for each in gospa]),
        "false": _rounded([each.false for each in gospa]),
        "localisation": _rounded([each.localisation for each in gospa]),
        "separation": _rounded(np.minimum.reduceat(scores.separation_m, starts)),
        "radio": _rounded(np.maximum.reduceat(busiest, starts)),
        **{name: _rounded(100 * np.fmax.reduceat(each, starts)) for name, each in errors_m.items()},
    }
