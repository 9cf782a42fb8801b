"""Frames with no detections: a NumPy stack, a video or a folder of pictures."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from covey.commands.outputs import say
from covey.file_tracking.steps import Step, Tally, point_marks
from mot_tracker.arrays import Floats
from mot_tracker.particles import FrameModel, FrameTracker
from mot_tracker.track_files import FULL_HEADER, TRACKS_HEADER, format_tracks
from uav_core.config import load_config
from uav_core.errors import InputError


class Intensities:
    in_image = True

    def __init__(self, file: Path, model_file: Path | None, full: bool) -> None:
        self._file, self._full, self.header = file, full, FULL_HEADER if full else TRACKS_HEADER
        self._model = load_config(model_file, FrameModel)[0] if model_file else FrameModel()
        self._stack = _read_stack(file) if file.suffix.lower() == ".npy" else None
        self.length = None if self._stack is None else len(self._stack)

    def steps(self, method: str, tally: Tally) -> Iterator[Step]:
        rehearsal, tracker = FrameTracker(self._model), FrameTracker(self._model)
        for time in range(2):
            rehearsal.update(time, np.eye(16))
        for number, frame in self._frames():
            try:
                with tally:
                    shown = tracker.update(number, frame).reported()
            except ValueError as error:
                raise InputError(f"{self._file}, frame {number}: {error}. Correct or remove it.") from None
            text = format_tracks(number, shown, 3, [] if self._full else None)
            yield Step(number, text, np.empty((0, 2)), shown.id, point_marks(shown))
        if not tally.scans:
            raise InputError(f"{self._file}: no frame could be read. Give a .npy stack, a video or a folder.")

    def _frames(self) -> Iterator[tuple[int, Floats]]:
        if self._stack is not None:
            yield from enumerate(self._stack, 1)
            return
        from uav_perception.files.media import media_files, read_frames

        for frame in read_frames(media_files([self._file]), say):
            yield frame.number, frame.pixels.mean(axis=2) if frame.pixels.ndim == 3 else frame.pixels


def _read_stack(file: Path) -> Floats:
    try:
        stack = np.lib.format.open_memmap(file, "r")
    except OSError as error:
        raise InputError(f"{file}: cannot be read ({error.strerror}). Check the name.") from None
    except ValueError:
        raise InputError(f"{file}: not a NumPy array, or one cut short. Write it with numpy.save.") from None
    if stack.ndim != 3 or stack.dtype.kind not in "fiu":
        raise InputError(f"{file}: holds {stack.dtype} {stack.shape}. Give numbers (frames, rows, columns).")
    return stack
