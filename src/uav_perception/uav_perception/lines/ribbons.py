"""Finds a ribbon of even colour in a strip of ground that has been straightened along the map's line.

At each place and width, a ribbon's strength is its lesser difference from its two banks, so that the mere
edge of a field has none. That is measured against the spread within the ribbon and the strip's own texture.
Dynamic programming then takes the strongest smooth path along the strip.
"""

from typing import NamedTuple

import cv2
import numpy as np

from uav_core.columns import Array
from uav_core.kernels import kernel

ALONG_M, ACROSS_M = 2.0, 1.0  # between a strip's samples
WIDTHS = np.array([3, 5, 7, 9, 13, 17, 23, 31, 45])  # in samples
LEAST_ROWS = 12
LEAST_TEXTURE = 1.0  # grey levels
BEND_COST = 0.08  # of a step aside, in units of a full-strength row
SURE_STRENGTH, SURE_LEAD = 0.4, 1.3  # the mean along the path, and its ratio to the next best path's


class Ribbon(NamedTuple):
    column: Array  # (rows,) of its middle
    strength: Array  # (rows,) from 0 to 1; 0 where it is hidden or out of the frame


def find_ribbon(strip: Array, seen: Array, likely: Array) -> Ribbon | None:
    """In a strip (rows, columns, channels), where it is `seen`, weighed by where the ribbon is `likely`.

    None if there is no ribbon, or if another would do nearly as well.
    """
    levels = cv2.blur(strip.astype(np.float32), (1, 3)).reshape(*seen.shape, -1)
    seen = cv2.erode(seen.view(np.uint8), np.ones((3, 1), np.uint8)).view(bool)
    steps = np.linalg.norm(levels[:, 3:] - levels[:, :-3], axis=2)[seen[:, 3:] & seen[:, :-3]]
    if not len(steps):
        return None
    strength, width = _strengths(levels, seen, WIDTHS, max(float(np.median(steps)), LEAST_TEXTURE))
    score, rows = strength * likely, np.arange(len(seen))
    path = _best_path(score)
    in_view = width[rows, path] >= 0
    if in_view.sum() < LEAST_ROWS or strength[rows, path][in_view].mean() < SURE_STRENGTH:
        return None
    beside = np.abs(np.arange(seen.shape[1]) - path[:, None]) > np.median(width[rows, path][in_view])
    others = score * beside
    if score[rows, path].sum() < SURE_LEAD * others[rows, _best_path(others)].sum():
        return None
    return Ribbon(path.astype(float), strength[rows, path])


@kernel
def _strengths(levels: Array, seen: Array, widths: Array, texture: float) -> tuple[Array, Array]:
    """At each place, the strongest ribbon and its width, which is -1 where none would be in view."""
    rows, columns, channels = levels.shape
    strength, best_width = np.zeros((rows, columns)), np.full((rows, columns), -1)
    sums, squares, counts = np.zeros((columns + 1, channels)), np.zeros(columns + 1), np.zeros(columns + 1)
    for row in range(rows):
        for i in range(columns):
            squares[i + 1], counts[i + 1] = squares[i], counts[i] + seen[row, i]
            for c in range(channels):
                sums[i + 1, c] = sums[i, c] + levels[row, i, c]
                squares[i + 1] += np.float64(levels[row, i, c]) ** 2
        for width in widths:
            half, bank = width // 2, max(width // 3, 3)
            for i in range(half + bank, columns - half - bank):
                start, end = i - half, i + half + 1
                if counts[end + bank] - counts[start - bank] < width + 2 * bank:
                    continue
                left2 = right2 = agreed = mean2 = 0.0
                for c in range(channels):
                    mean = (sums[end, c] - sums[start, c]) / width
                    left = mean - (sums[start, c] - sums[start - bank, c]) / bank
                    right = mean - (sums[end + bank, c] - sums[end, c]) / bank
                    left2, right2 = left2 + left * left, right2 + right * right
                    agreed, mean2 = agreed + left * right, mean2 + mean * mean
                spread2 = max((squares[end] - squares[start]) / width - mean2, 0.0)
                contrast2 = min(left2, right2) * (agreed > 0)
                found = contrast2 / (contrast2 + 2 * spread2 + 4 * texture * texture)
                if found >= strength[row, i]:
                    strength[row, i], best_width[row, i] = found, width
    return strength, best_width


@kernel
def _best_path(score: Array) -> Array:
    rows, columns = score.shape
    total, came_from = score.copy(), np.zeros((rows, columns), np.int64)
    for row in range(1, rows):
        for i in range(columns):
            best = -np.inf
            for j in range(max(i - 2, 0), min(i + 3, columns)):
                value = total[row - 1, j] - BEND_COST * (i - j) ** 2
                if value > best:
                    best, came_from[row, i] = value, j
            total[row, i] += best
    path = np.full(rows, total[-1].argmax())
    for row in range(rows - 1, 0, -1):
        path[row - 1] = came_from[row, path[row]]
    return path
