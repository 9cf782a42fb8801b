"""Hot spots: small, warm and cut off from everything else that is warm.

Candidates are the peaks of a difference of Gaussians. A peak's prominence is how far the level must fall
before its island reaches the edge of a disc three objects wide. That is low on a kerb, a roof's edge or a
sunlit gap in leaves, yet stays high in a crowd. With grey levels from 0 to 255, the odds of an object are

    (prominence / clutter)² · exp(heat / 25 + 1.6 upright) / spread

where clutter is the frame's mean absolute difference of Gaussians, heat the peak's level, upright (-1 to 1)
how much taller than wide it is, and spread the interquartile range of a ring about it.
"""

import math

import cv2
import numpy as np

from uav_core.columns import Array
from uav_core.kernels import kernel
from uav_perception.detectors.spots import Spots, grey, resized

WORKING_SIZE_PX = 16  # frames are resized until an object is this long
REACH_PX = 24
MIN_CONTRAST = 4.0
EVEN_LOG_ODDS = 11.3  # scores a half: about four false alarms in a frame of a town
# Added to each quantity, in grey levels, so that none counts for much below the noise.
PROMINENCE_FLOOR, SPREAD_FLOOR, CLUTTER_FLOOR = 5.0, 2.0, 1.0
_ANGLES = np.arange(24) * math.tau / 24
_RING_PX = np.rint(np.column_stack([14 * np.cos(_ANGLES), 16 * np.sin(_ANGLES)])).astype(np.int64)


def hot_spots(frame: Array, size_px: float, threshold: float) -> Spots:
    """In a white-hot frame, of objects about `size_px` long."""
    image = resized(grey(frame), min(WORKING_SIZE_PX / size_px, 2.0)).astype(np.float32)
    sharp, soft = cv2.GaussianBlur(image, (5, 5), 0.8), cv2.GaussianBlur(image, (9, 9), 1.5)
    contrast = soft - cv2.GaussianBlur(image, (21, 21), 4.0)
    is_peak = contrast >= cv2.dilate(np.maximum(contrast, MIN_CONTRAST), np.ones((9, 7), np.uint8))
    y, x = np.divmod(np.flatnonzero(is_peak), image.shape[1])

    def around(values: Array, offsets_px: Array) -> Array:
        rows = np.clip(y[:, None] + offsets_px[:, 1], 0, image.shape[0] - 1)
        return values[rows, np.clip(x[:, None] + offsets_px[:, 0], 0, image.shape[1] - 1)]

    heat = around(sharp, np.mgrid[-1:2, -1:2].reshape(2, -1).T).max(axis=1).astype(np.float64)
    ring = np.sort(around(sharp, _RING_PX))
    falls = soft[y, x, None] - around(soft, np.array([[-3, 0], [3, 0], [0, -3], [0, 3]]))
    across, along = falls[:, :2].sum(axis=1), falls[:, 2:].sum(axis=1)
    upright = np.clip((across - along) / (np.abs(across + along) + 2), -1, 1)
    clutter = cv2.norm(contrast, cv2.NORM_L1) / contrast.size + CLUTTER_FLOOR
    spread = ring[:, 17] - ring[:, 5] + SPREAD_FLOOR
    rest = np.exp(heat / 25 + 1.6 * upright - EVEN_LOG_ODDS) / (spread * clutter**2)

    needed = np.sqrt(threshold / (1 - threshold) / rest) - PROMINENCE_FLOOR
    rows = _islands(sharp, x, y, heat, np.maximum(needed, MIN_CONTRAST))
    odds = (rows[:, 4] + PROMINENCE_FLOOR) ** 2 * rest * (rows[:, 4] > 0)
    rows[:, 4] = odds / (1 + odds)
    spots = Spots.unlabelled(rows).best(threshold)
    return spots.take(_distinct(spots.centre_px)).scaled(image, frame)


@kernel
def _islands(image: Array, x: Array, y: Array, heat: Array, needed: Array) -> Array:
    """Centre, width, height and prominence (n, 5) of each peak; zeros if less prominent than needed."""
    rows, side = np.zeros((len(x), 5)), 2 * REACH_PX + 3
    seen, stack, extent = np.zeros((side, side), np.bool_), np.empty((side * side, 2), np.int64), np.zeros(4)
    for i in range(len(x)):
        low, high = 0.0, heat[i] - needed[i]
        if high <= 0 or _escapes(image, x[i], y[i], high, seen, stack, extent):
            continue
        while high - low > 1:
            level = (low + high) / 2
            if _escapes(image, x[i], y[i], level, seen, stack, extent):
                low = level
            else:
                high = level
        prominence = heat[i] - high
        _escapes(image, x[i], y[i], high + prominence / 2, seen, stack, extent)
        width, height = extent[2] - extent[0] + 1, extent[3] - extent[1] + 1
        alone = max(width, height) <= 1.5 * WORKING_SIZE_PX and min(width, height) <= 0.6 * WORKING_SIZE_PX
        rows[i, 0] = x[i] + 0.5 + alone * (extent[0] + extent[2]) / 2
        rows[i, 1] = y[i] + 0.5 + alone * (extent[1] + extent[3]) / 2
        rows[i, 2], rows[i, 3] = min(width, WORKING_SIZE_PX), min(height, 1.5 * WORKING_SIZE_PX)
        rows[i, 4] = prominence
    return rows


@kernel
def _escapes(image: Array, x: int, y: int, level: float, seen: Array, stack: Array, extent: Array) -> bool:
    """Whether pixels above `level` lead from (x, y) out of reach. If not, `extent` is their box about it."""
    seen[:] = False
    extent[:] = 0
    stack[0, 0], stack[0, 1], waiting = 0, 0, 1
    while waiting:
        waiting -= 1
        right, down = stack[waiting, 0], stack[waiting, 1]
        if right * right + down * down >= REACH_PX * REACH_PX:
            return True
        extent[0], extent[1] = min(extent[0], right), min(extent[1], down)
        extent[2], extent[3] = max(extent[2], right), max(extent[3], down)
        for u, v in ((right - 1, down), (right + 1, down), (right, down - 1), (right, down + 1)):
            inside = 0 <= x + u < image.shape[1] and 0 <= y + v < image.shape[0]
            if inside and not seen[v + REACH_PX + 1, u + REACH_PX + 1] and image[y + v, x + u] > level:
                seen[v + REACH_PX + 1, u + REACH_PX + 1] = True
                stack[waiting, 0], stack[waiting, 1] = u, v
                waiting += 1
    return False


@kernel
def _distinct(centres: Array) -> Array:
    """Mask of the spots, best first, that are not a second peak of an earlier one."""
    kept = np.ones(len(centres), np.bool_)
    for i in range(len(centres)):
        for j in range(i):
            right, down = centres[i, 0] - centres[j, 0], centres[i, 1] - centres[j, 1]
            if kept[j] and math.hypot(1.5 * right, down) < 0.5 * WORKING_SIZE_PX:
                kept[i] = False
    return kept
