"""The files that a run writes beside its log."""

import csv
import json
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from covey.results.features import find_features, search_features
from covey.results.history import History
from covey.results.report import write_report
from covey.results.scores import Scores, Summary
from covey.results.survey import write_survey
from covey.results.verdicts import read_verdicts
from uav_core.columns import Array
from uav_geo.geodesy import LocalFrame
from uav_geo.geojson import write_features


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
    frame = LocalFrame(history.plan.world.origin.latitude_deg, history.plan.world.origin.longitude_deg)
    write_features(out / "finds.geojson", frame, find_features(history.finds, read_verdicts(out)))
    write_features(out / "search.geojson", frame, search_features(scores.searched))
    write_survey(history.mission, history.flows, history.zone_events, out)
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
