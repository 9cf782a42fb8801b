"""A MOTChallenge or KITTI file of detected boxes."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from covey.file_tracking.steps import Step, Tally
from mot_tracker import warm_up
from mot_tracker.arrays import Floats
from mot_tracker.boxes import Boxes, BoxModel, BoxTracker, rows
from mot_tracker.boxes.files import format_kitti, format_mot, read_kitti, read_mot
from mot_tracker.boxes.model import complete_model
from mot_tracker.boxes.tracker import looks
from uav_core.config import load_config
from uav_core.errors import InputError


class BoxFile:
    header, in_image = "", True

    def __init__(self, file: Path, model_file: Path | None, kitti: bool) -> None:
        stated = load_config(model_file, BoxModel)[0] if model_file else BoxModel()
        frames = (read_kitti if kitti else read_mot)(file)
        solid = bool(frames) and all((each.solid[:, rows.LENGTH] > 0).all() for each in frames.values())
        if stated.space == "ground" and frames and not solid:
            raise InputError(f"{model_file}: space is ground, but not all of {file} is 3-D boxes. Use image.")
        self._model, self._format = complete_model(stated, solid), format_kitti if kitti else format_mot
        self._looks = list(looks(frames))
        self.length: int | None = len(self._looks)

    def steps(self, method: str, tally: Tally) -> Iterator[Step]:
        warm_up(method, with_affinity=True)
        rehearsal, tracker = BoxTracker(self._model, method), BoxTracker(self._model, method)
        for _, time, detections in [look for look in self._looks if len(look[2])][:3]:
            rehearsal.update(time, detections)
        for frame, time, detections in self._looks:
            with tally:
                shown = tracker.update(time, detections)
            tally.detections += len(detections)
            yield Step(frame, self._format(frame, shown), _marks(detections), shown.id, _marks(shown))
        tally.note_limits(tracker.tracker)


def _marks(boxes: Boxes) -> Floats:
    return np.hstack([boxes.corners[:, :2], boxes.corners[:, 2:] - boxes.corners[:, :2]])
