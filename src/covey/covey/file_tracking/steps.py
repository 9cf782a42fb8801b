"""What every kind of recording gives to the output file and to the page."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from mot_tracker import Tracks
from mot_tracker.arrays import Floats, Ints
from mot_tracker.tracker import Tracker


class Step(NamedTuple):
    """The result of one time's scans. A mark is x, y and, for a box, its width and height."""

    time: float
    text: str
    detections: Floats  # marks
    ids: Ints
    tracks: Floats  # marks, or for a point x, y and its covariance's xx, xy and yy


@dataclass
class Tally:
    """Counts for --stats. As a context, it times one scan."""

    scans: int = 0
    detections: int = 0
    cpu_s: float = 0.0
    left_out: dict[str, int] = field(default_factory=dict)

    def __enter__(self) -> None:
        self._started_s = time.process_time()

    def __exit__(self, *_: object) -> None:
        self.cpu_s += time.process_time() - self._started_s
        self.scans += 1

    def note_limits(self, tracker: Tracker) -> None:
        self.left_out |= {
            "dropped_detections": tracker.dropped_detections,
            "dropped_tracks": tracker.dropped_tracks,
        }


class Recording(Protocol):
    header: str
    length: int | None  # in steps
    in_image: bool  # then y runs down, and time is in frames

    def steps(self, method: str, tally: Tally) -> Iterator[Step]: ...


def point_marks(tracks: Tracks, spread: Floats | None = None) -> Floats:
    P = tracks.covariance if spread is None else spread
    return np.column_stack([tracks.mean[:, :2], P[:, (0, 0, 1), (0, 1, 1)]])
