"""What a detector finds, and the steps that detectors share."""

from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from uav_core.columns import Array

MAX_SPOTS = 1000  # in one frame; the weakest are left out
CLIPPED_SHARE = 1e-4  # of a deep frame's pixels at each end, so that a flame does not flatten the rest


@dataclass(frozen=True, slots=True, eq=False)
class Spots:
    """Pixels count right and down from the top left corner, so the first one's centre is (0.5, 0.5)."""

    centre_px: Array  # (n, 2)
    size_px: Array  # (n, 2): width and height
    score: Array  # (n,), from 0 to 1
    label: Array  # (n,) of str; "" where the detector cannot tell

    @classmethod
    def unlabelled(cls, rows: Array) -> Self:
        """From rows of x, y, width, height and score."""
        return cls(rows[:, :2], rows[:, 2:4], rows[:, 4], np.full(len(rows), ""))

    def __len__(self) -> int:
        return len(self.score)

    def take(self, rows: Array) -> Self:
        return type(self)(self.centre_px[rows], self.size_px[rows], self.score[rows], self.label[rows])

    def best(self, threshold: float) -> Self:
        order = np.argsort(-self.score, kind="stable")[:MAX_SPOTS]
        return self.take(order[self.score[order] >= threshold])

    def scaled(self, source: Array, frame: Array) -> Self:
        """From the pixels of `source` to those of `frame`, of which it is a resized copy."""
        factor = np.divide(frame.shape[1::-1], source.shape[1::-1])
        return replace(self, centre_px=self.centre_px * factor, size_px=self.size_px * factor)


def eight_bit(frame: Array) -> Array:
    """A deeper frame is stretched over the range, as a thermal camera's own gain control would."""
    if frame.dtype == np.uint8:
        return frame
    low, high = np.quantile(frame[::2, ::2], [CLIPPED_SHARE, 1 - CLIPPED_SHARE])
    return np.clip((frame - np.float32(low)) * np.float32(240 / max(high - low, 1e-6)), 0, 255).astype(
        np.uint8
    )


def grey(frame: Array) -> Array:
    frame = eight_bit(frame)
    return cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY) if frame.ndim == 3 else frame


def coloured(frame: Array) -> Array:
    frame = eight_bit(frame)
    return frame if frame.ndim == 3 else cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR)


def resized(frame: Array, factor: float) -> Array:
    if factor == 1:
        return frame
    size = [max(round(side * factor), 1) for side in frame.shape[1::-1]]
    return cv2.resize(frame, size, interpolation=cv2.INTER_AREA if factor < 1 else cv2.INTER_LINEAR)


def patch_at(frame: Array, centre_px: Array, side_px: int) -> Array:
    """A float32 square about any point. Beyond the frame, its edges carry on."""
    if frame.dtype != np.uint8:  # OpenCV refuses 16 bits
        first = np.clip(centre_px.astype(int) - side_px, 0, np.subtract(frame.shape[1::-1], 1))
        frame = frame[first[1] :, first[0] :][: 2 * side_px, : 2 * side_px].astype(np.float32)
        centre_px = centre_px - first
    return cv2.getRectSubPix(frame, (side_px, side_px), (centre_px - 0.5).tolist(), patchType=cv2.CV_32F)


def blobs(strength: Array, mask: Array, least_px: float, most_px: float) -> Array:
    """x, y, width, height and greatest strength (n, 5) of the mask's parts whose length is within limits."""
    count, parts, boxes, centres = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    inside, peaks = np.flatnonzero(mask), np.zeros(count, strength.dtype)
    np.maximum.at(peaks, parts.ravel()[inside], strength.ravel()[inside])
    rows = np.column_stack([centres + 0.5, boxes[:, 2:4], peaks])[1:]
    lengths_px = rows[:, 2:4].max(axis=1, initial=0)
    return rows[(least_px <= lengths_px) & (lengths_px <= most_px)]


def score_of(strength: Array, even: float) -> Array:
    """A score that is a half at the strength `even`."""
    return strength**2 / (strength**2 + even**2)
