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
LEAST_TEXTURE = 9.0  # grey levels: neighbouring fields differ by about this
BEND_COST = 0.08  # of a step aside, in units of a full-strength row
RUN_ROWS = 7  # a ribbon keeps its colour for at least this long
LEAST_STRENGTH, CLEAR_SHARE = 0.2, 0.55  # where it is clear; the second is of its greatest strength
LEAST_CLEAR, LEAST_STEADY = 0.6, 0.75  # shares of its rows
LEAST_LIKELY = 0.3
SURE_LEAD = 1.3  # over the next best path


class Ribbon(NamedTuple):
    column: Array  # (rows,) of its middle
    strength: Array  # (rows,) from 0 to 1; 0 where it is hidden or out of the frame


def find_ribbon(strip: Array, seen: Array, likely: Array) -> Ribbon | None:
    """In a strip (rows, columns, channels), where it is `seen`, weighed by where the ribbon is `likely`.

    None if there is no ribbon, or if another would do nearly as well.
    """
    pixels = strip.astype(np.float32).reshape(*seen.shape, -1) * seen[..., None]
    shares = np.maximum(cv2.blur(seen.astype(np.float32), (1, RUN_ROWS)), 1e-6)
    levels = cv2.blur(pixels, (1, RUN_ROWS)).reshape(pixels.shape) / shares[..., None]
    squares = cv2.blur((pixels * pixels).sum(axis=2), (1, RUN_ROWS)) / shares
    steps = np.linalg.norm(levels[:, 3:] - levels[:, :-3], axis=2)[seen[:, 3:] & seen[:, :-3]]
    if not len(steps):
        return None
    strength, width = _strengths(levels, squares, seen, WIDTHS, max(float(np.median(steps)), LEAST_TEXTURE))
    score, rows = strength * likely, np.arange(len(seen))
    path = _best_path(score)
    found, in_view = strength[rows, path] * (likely[rows, path] > LEAST_LIKELY), width[rows, path] >= 0
    clear = np.flatnonzero(found > max(CLEAR_SHARE * found.max(), LEAST_STRENGTH))
    if len(clear) < max(LEAST_ROWS, LEAST_CLEAR * in_view.sum()):
        return None
    # Roofs and field corners can be strung into a path too, but not into a smooth one of one width.
    smooth = np.polynomial.Polynomial.fit(clear, path[clear], 2 + len(clear) // 60)(rows)
    widths = width[clear, path[clear]]
    usual_width = np.median(widths)
    is_steady = (np.abs(smooth - path)[clear] < 1.5 + usual_width / 10) & (
        np.abs(np.log(widths / usual_width)) < 0.5
    )
    others = score * (np.abs(np.arange(seen.shape[1]) - path[:, None]) > usual_width)
    if (
        is_steady.mean() < LEAST_STEADY
        or score[rows, path].sum() < SURE_LEAD * others[rows, _best_path(others)].sum()
    ):
        return None
    return Ribbon(path.astype(float), found * np.isin(rows, clear[is_steady]))


@kernel
def _strengths(
    levels: Array, powers: Array, seen: Array, widths: Array, texture: float
) -> tuple[Array, Array]:
    """At each place, the strongest ribbon and its width, which is -1 where none would be in view."""
    rows, columns, channels = levels.shape
    strength, best_width = np.zeros((rows, columns)), np.full((rows, columns), -1)
    sums, squares, counts = np.zeros((columns + 1, channels)), np.zeros(columns + 1), np.zeros(columns + 1)
    for row in range(rows):
        for i in range(columns):
            squares[i + 1], counts[i + 1] = squares[i] + powers[row, i], counts[i] + seen[row, i]
            for c in range(channels):
                sums[i + 1, c] = sums[i, c] + levels[row, i, c]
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
                found = contrast2 / (contrast2 + 2 * spread2 + 2 * texture * texture) * width / (width + 1.5)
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
