"""A CSV file of positions, ranges or bearings."""

import math
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import numpy as np
import yaml

from covey.commands.outputs import as_text, say
from covey.file_tracking.steps import Step, Tally, point_marks
from mot_tracker import Tracks, warm_up
from mot_tracker.arrays import Floats
from mot_tracker.files import read_scans, typical_step_s, with_classes
from mot_tracker.model import Model
from mot_tracker.region_tracker import RegionTracker
from mot_tracker.track_files import FULL_HEADER, TRACKS_HEADER, csv_row, format_tracks
from uav_core.config import load_config


class Points:
    in_image = False

    def __init__(self, file: Path, model_file: Path | None, full: bool) -> None:
        stated = load_config(model_file, Model)[0] if model_file else None
        scans = read_scans(file, stated)
        if stated is None:
            from mot_tracker.estimation import estimate_model

            stated = estimate_model(scans)
        self._model = model = with_classes(stated, scans)
        if model_file is None:
            text = yaml.safe_dump(
                model.model_dump(mode="json", exclude_defaults=True), sort_keys=False, default_flow_style=None
            )
            say(f"No --model, so using this one, estimated from {file}. Save and edit it to do better.")
            say(f"\n{text}")
        self._scans, self._full = model.worst_first(scans), full
        self._extended = [name for name, sensor in model.sensors.items() if sensor.extent_sigma]
        self.length: int | None = len({scan.time_s for scan in scans})
        more = [f"mode_{name}" for name in model.named_modes()]
        more += ["extent_xx", "extent_xy", "extent_yy"] if self._extended else []
        more += ["class_probability", "class"] if model.classes else []
        self.header = csv_row([*FULL_HEADER.strip().split(","), *more]) if full else TRACKS_HEADER

    def steps(self, method: str, tally: Tally) -> Iterator[Step]:
        model, scans = self._model, self._scans
        finest_m = min(sensor.sigma or sensor.range_sigma or 1.0 for sensor in model.sensors.values())
        decimals, step_s = max(3, 2 - math.floor(math.log10(finest_m))), typical_step_s(scans)
        warm_up(method)
        if not model.plain:  # these have kernels of their own
            rehearsal = RegionTracker(model, step_s, method)
            for scan in scans[:10]:
                rehearsal.update(scan)
        tracker = RegionTracker(model, step_s, method, late_s=0)
        for time_s, group in groupby(scans, lambda scan: scan.time_s):
            simultaneous = list(group)
            for scan in simultaneous:
                with tally:
                    shown = tracker.update(scan).reported()
                tally.detections += len(scan.points)
            extent = tracker.extents[self._extended[0]].of(shown.id) if self._extended else None
            text = format_tracks(time_s, shown, decimals, self._more(shown, extent) if self._full else None)
            seen = np.concatenate([model.positions(scan) for scan in simultaneous])
            yield Step(time_s, text, seen, shown.id, point_marks(shown, extent))
        tally.note_limits(tracker.tracker)
        tally.left_out["detections_outside_region"] = sum(map(model.count_outside, scans))

    def _more(self, tracks: Tracks, extent: Floats | None) -> list[list[object]]:
        columns = tracks.mode_probability.T.round(4).tolist()
        if extent is not None:
            columns += extent[:, (0, 0, 1), (0, 1, 1)].T.round(6).tolist()
        if classes := self._model.classes:
            columns.append(tracks.class_probability.max(axis=1).round(4).tolist())
            columns.append([as_text(classes[k]) for k in tracks.class_probability.argmax(axis=1)])
        return list(columns)
