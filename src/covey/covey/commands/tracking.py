"""`covey track` and `covey score`: the aircraft's tracker and the simulator's scorer, on files."""

import json
import math
import time
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated

import typer

from covey.commands.outputs import check_outputs, say, writing
from uav_core.errors import InputError

if TYPE_CHECKING:
    from mot_tracker.model import Model
    from mot_tracker.sensors import RecordedScan

METHODS = ("pmb",)
FORMATS = ("csv",)


def track(
    file: Annotated[Path, typer.Argument(help="Detections: time,sensor,x,y in seconds and metres.")],
    out: Annotated[Path, typer.Option(help="Where to write the tracks, as time,id,x,y.")],
    model: Annotated[
        Path | None, typer.Option(help="YAML file of sensors and motion. Estimated from FILE if not given.")
    ] = None,
    method: Annotated[str, typer.Option(help="pmb: Poisson multi-Bernoulli, belief propagation.")] = "pmb",
    format: Annotated[str, typer.Option(help="Format of FILE and of the output: csv.")] = "csv",
    stats: Annotated[Path | None, typer.Option(help="Where to write timing and counts, as JSON.")] = None,
) -> None:
    """Track the objects in a file of detections."""
    for option, value, choices in (("--method", method, METHODS), ("--format", format, FORMATS)):
        if value.lower() not in choices:
            raise InputError(f"{option} {value}: not available. Use {' or '.join(choices)}.")
    check_outputs({"the detections": file, "--model": model}, {"--out": out, "--stats": stats})
    scans, settings = _read_inputs(file, model)
    with writing(out) as stream:
        figures = _run(scans, settings, stream)
    if stats:
        with writing(stats) as stream:
            print(json.dumps(figures), file=stream)
    say(f"Wrote {out}: {figures['tracks']:,} tracks from {len(scans):,} scans.")
    if figures["dropped_detections"]:
        say(f"Left out {figures['dropped_detections']:,} detections that were too crowded to tell apart.")
    if figures["dropped_tracks"]:
        say(f"Dropped {figures['dropped_tracks']:,} of the least likely tracks, over the limit on tracks.")
    if figures["detections_outside_region"]:
        say(
            f"{figures['detections_outside_region']:,} detections lie well outside the region in {model}, "
            "where tracks end. Widen the region to follow them."
        )


def _read_inputs(file: Path, model_file: Path | None) -> tuple[list["RecordedScan"], "Model"]:
    import yaml

    from mot_tracker.files import read_scans, with_classes
    from mot_tracker.model import Model
    from uav_core.config import load_config

    if model_file:
        model, _ = load_config(model_file, Model)
        scans = read_scans(file, model)
        return scans, with_classes(model, scans)

    from mot_tracker.estimation import estimate_model

    scans = read_scans(file)
    model = with_classes(estimate_model(scans), scans)
    text = yaml.safe_dump(model.model_dump(exclude_defaults=True), sort_keys=False, default_flow_style=None)
    say(f"No --model, so using this one, estimated from {file}. Save and edit it to do better.\n\n{text}")
    return scans, model


def _run(scans: Sequence["RecordedScan"], model: "Model", out: IO[str]) -> dict[str, float]:
    """Write the reported tracks after each time's last scan, and return the figures for --stats."""
    from mot_tracker import warm_up
    from mot_tracker.files import typical_step_s
    from mot_tracker.region_tracker import RegionTracker
    from mot_tracker.track_files import TRACKS_HEADER, format_tracks

    warm_up()
    tracker = RegionTracker(model, typical_step_s(scans), late_s=0)
    finest_m = min(sensor.sigma or sensor.range_sigma or 1.0 for sensor in model.sensors.values())
    decimals = max(3, 2 - math.floor(math.log10(finest_m)))
    cpu_s, ids = 0.0, set()
    out.write(TRACKS_HEADER)
    for time_s, simultaneous in groupby(scans, lambda scan: scan.time_s):
        for scan in simultaneous:
            started_s = time.process_time()
            shown = tracker.update(scan).reported()
            cpu_s += time.process_time() - started_s
        out.write(format_tracks(time_s, shown, decimals))
        ids.update(shown.id.tolist())
    return {
        "ms_per_scan": round(1e3 * cpu_s / len(scans), 4),
        "scans": len(scans),
        "detections": sum(len(scan.points) for scan in scans),
        "tracks": len(ids),
        "dropped_detections": tracker.tracker.dropped_detections,
        "dropped_tracks": tracker.tracker.dropped_tracks,
        "detections_outside_region": sum(model.count_outside(scan) for scan in scans),
    }
