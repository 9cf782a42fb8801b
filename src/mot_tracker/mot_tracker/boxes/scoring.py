"""Which boxes count, by the rules of MOTChallenge and KITTI, ready for `score_identities`."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mot_tracker.arrays import Mask
from mot_tracker.boxes.files import REGION, Frames
from mot_tracker.boxes.rows import NO_BOXES, Boxes, areas, intersection_over_union, intersections
from mot_tracker.metrics.identity import Comparison
from mot_tracker.metrics.matching import best_pairs

MAX_PAIRS_AT_ONCE = 9_000_000
_LEAST_OVERLAP = 0.5 - 1e-15
_KITTI_LEAST_HEIGHT_PX = 25.0
_KITTI_LOOKALIKES = {"Car": ("Van",), "Pedestrian": ("Person", "Person_sitting")}


def compare_mot(truth: Frames, tracks: Frames) -> Iterator[Comparison]:
    for real, found in _frame_pairs(truth, tracks):
        yield _compare(real, found, np.zeros(len(found), np.bool_))


def compare_kitti(truth: Frames, tracks: Frames, kind: str) -> Iterator[Comparison]:
    """One class, such as "Car". An unmatched track is excused if small or mostly in a DontCare region."""
    for labels, found in _frame_pairs(truth, tracks):
        real = labels.select(np.isin(labels.kind, (kind, *_KITTI_LOOKALIKES.get(kind, ()))))
        found = found.select(found.kind == kind)
        inside = intersections(found.corners, labels.corners[labels.kind == REGION])
        excused = (inside > areas(found.corners)[:, None] / 2).any(axis=1)
        excused |= found.corners[:, 3] - found.corners[:, 1] <= _KITTI_LEAST_HEIGHT_PX
        yield _compare(replace(real, ignored=real.ignored | (real.kind != kind)), found, excused)


def _frame_pairs(truth: Frames, tracks: Frames) -> Iterator[tuple[Boxes, Boxes]]:
    for frame in sorted({*truth, *tracks}):
        real, found = truth.get(frame, NO_BOXES), tracks.get(frame, NO_BOXES)
        if (n := len(real)) * (m := len(found)) > MAX_PAIRS_AT_ONCE:
            raise ValueError(f"{n:,} objects and {m:,} tracks at once are too many for HOTA. Score a part")
        yield real, found


def _compare(real: Boxes, found: Boxes, excused: Mask) -> Comparison:
    """Leave out ignored truth, the tracks that match it, and the `excused` tracks that match nothing."""
    overlap = intersection_over_union(real.corners, found.corners)
    i, j = best_pairs(np.where(overlap >= _LEAST_OVERLAP, -overlap, 0.0))
    excused[j] = real.ignored[i]
    return Comparison.of(real.id[~real.ignored], found.id[~excused], overlap[~real.ignored][:, ~excused])
