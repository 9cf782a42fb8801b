"""Boxes as columns: detections, tracks or truth, for one frame or a whole file."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mot_tracker.arrays import Floats, Ints, Mask, as_rows, one_each

# Columns of `solid`: KITTI's 3-D box in the camera's frame (x right, y down, z ahead), in m and rad.
HEIGHT, WIDTH, LENGTH, X, Y, Z, YAW = range(7)
NO_SOLID = (-1.0, -1.0, -1.0, -1000.0, -1000.0, -1000.0, -10.0)


@dataclass(frozen=True, slots=True, eq=False)
class Boxes:
    id: Ints  # -1 for a detection
    corners: Floats  # (n, 4): left, top, right, bottom in pixels
    score: Floats
    kind: NDArray[np.str_]  # the class; empty if there is none
    solid: Floats  # (n, 7)
    ignored: Mask  # truth that a tracker need not find, and is not blamed for finding

    @staticmethod
    def detected(
        corners: ArrayLike, score: ArrayLike = 1.0, kind: ArrayLike = "", solid: ArrayLike = NO_SOLID
    ) -> "Boxes":
        """Detections, from corners (n, 4) and one value for each or for all."""
        rows = as_rows("corners", corners, 4)
        n = len(rows)
        scores, solids = one_each("score", score, n), one_each("solid", solid, n, 7)
        kinds = np.broadcast_to(np.asarray(kind, np.str_), n)
        return Boxes(np.full(n, -1), rows, scores, kinds, solids, np.zeros(n, np.bool_))

    def __len__(self) -> int:
        return len(self.id)

    def select(self, rows: Mask | Ints) -> "Boxes":
        return Boxes(*[getattr(self, column)[rows] for column in self.__slots__])


NO_BOXES = Boxes.detected([])


def areas(corners: Floats) -> Floats:
    return (corners[:, 2] - corners[:, 0]) * (corners[:, 3] - corners[:, 1])


def intersections(a: Floats, b: Floats) -> Floats:
    """The area (n, m) that each of corners a (n, 4) shares with each of b (m, 4)."""
    sides = np.minimum(a[:, None, 2:], b[:, 2:]) - np.maximum(a[:, None, :2], b[:, :2])
    return np.maximum(sides[..., 0], 0.0) * np.maximum(sides[..., 1], 0.0)


def intersection_over_union(a: Floats, b: Floats) -> Floats:
    shared = intersections(a, b)
    return shared / np.maximum(areas(a)[:, None] + areas(b) - shared, 1e-12)
