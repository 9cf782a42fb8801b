"""The files that a run writes beside its log."""

import csv
import json
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from covey.results.history import History
from covey.results.report import write_report
from covey.results.scores import Scores, Summary
from covey.results.survey import EVENT_COLUMNS, TRAFFIC_COLUMNS, event_rows, traffic_rows, write_rows
from uav_core.columns import Array
from uav_core.identity import track_author, track_label
from uav_geo.geodesy import LocalFrame
from uav_geo.geojson import write_features, write_points


def write_outputs(history: History, cpu_s: float, failure: str | None, out: Path) -> Summary:
    scores = Scores(history)
    summary = scores.summary(cpu_s, failure)
    (out / "summary.json").write_text(json.dumps(asdict(summary), indent=2) + "\n", "utf-8")
    seconds = history.each_second()
    # Objects are numbered: a recording's own names could be read as formulas by a spreadsheet.
    _write_table(
        out / "aircraft.csv", "xyz", ((t.stamp_ns / 1e9, t.aircraft, t.aircraft_m) for t in history.truths)
    )
    _write_table(
        out / "truth.csv", "xy", ((float(s), truth.objects + 1, truth.objects_m) for s, truth, _ in seconds)
    )
    _write_table(out / "tracks.csv", "xy", ((float(s), p.id, p.mean[:, :2]) for s, _, p in seconds if p))
    _write_finds(history, out / "finds.geojson")
    _write_search(scores, out / "search.geojson")
    write_rows(out / "traffic.csv", TRAFFIC_COLUMNS, traffic_rows(history))
    write_rows(out / "events.csv", EVENT_COLUMNS, event_rows(history))
    write_report(scores, summary, out / "report.html")
    return summary


def _write_table(path: Path, axes: str, frames: Iterable[tuple[float, Array, Array]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["time", "id", *axes])
        for time_s, ids, points_m in frames:
            writer.writerows(
                [time_s, i, *p] for i, p in zip(ids.tolist(), points_m.round(3).tolist(), strict=True)
            )


def _write_finds(history: History, path: Path) -> None:
    finds = history.finds
    properties: list[dict[str, Any]] = []
    if finds:
        for row, find in enumerate(finds.id.tolist()):
            east_m, north_m = finds.position_m[row].round(2).tolist()
            properties.append({
                "title": f"Find {row + 1}",
                "id": track_label(find),
                "aircraft": track_author(find),
                "found_s": finds.found_ns[row] / 1e9,
                "time": finds.seen_ns[row] / 1e9,
                "x": east_m,
                "y": north_m,
                "sigma_m": round(finds.sigma_m[row], 1),
            })  # fmt: skip
    write_points(path, _frame(history), finds.position_m if finds else np.empty((0, 2)), properties)


def _write_search(scores: Scores, path: Path) -> None:
    searched, gaps = scores.searched, scores.searched.unsearched.geoms
    properties: list[dict[str, Any]] = [
        {"title": s.name, "pod": s.pod, "unfound": s.unfound} for s in searched.segments
    ]
    properties += [{"title": "not searched", "area_m2": round(gap.area)} for gap in gaps]
    write_features(path, _frame(scores.history), [*searched.shapes, *gaps], properties)


def _frame(history: History) -> LocalFrame:
    origin = history.plan.world.origin
    return LocalFrame(origin.latitude_deg, origin.longitude_deg)
