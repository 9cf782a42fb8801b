"""The conditionally Gaussian classifier of radar chips, with a joint estimate of orientation.

Given a kind and a pose, each pixel is a complex Gaussian of variance g v, for a variance image v and a gain
g that the chips do not record. With g at its best, N pixels of power p have the log likelihood
-N (mean log v + log mean(p / v)), less a constant. O'Sullivan and DeVore's model, as told in Lanterman,
"A mathematical theory of automatic target recognition". We depart from it in the windows of pose: there is
one about each training chip, of those most like it, so that no azimuth is needed.
"""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter

from uav_core.columns import Array

SIDE, MAX_SHIFT = 64, 2  # pixels: of the middle that is used, and by which a chip may be off centre
LEAST_SIDE = 16
WINDOW_CHIPS, WINDOW_RAD = 4, np.radians(10)
FLOOR = 0.1  # of a chip's mean power, so that a black pixel is not infinitely telling
SPECKLE_BLUR = 0.7
SHORTLIST = 48  # windows that a look at half the resolution passes on
INDEPENDENT_SHARE = 0.3  # of the pixels: neighbours are correlated, and the model is not the radar
BATCH = 256
SHIFTS = list(product(range(-MAX_SHIFT, MAX_SHIFT + 1), repeat=2))


class Recognised(NamedTuple):
    label: Array
    azimuth_rad: Array  # NaN if the training chips had none


@dataclass(frozen=True, slots=True, eq=False)
class Windows:
    variance: Array  # (n, side, side)
    label: Array
    azimuth_rad: Array


def usable_side(*chips: Array) -> int:
    """The side of the middle that all these sets (n, rows, columns) have."""
    return min(SIDE, *(size - 2 * MAX_SHIFT for each in chips for size in each.shape[1:])) // 2 * 2


def learn(chips: Array, labels: Array, azimuth_rad: Array, side: int) -> Windows:
    """From magnitudes (n, rows, columns). An azimuth may be NaN."""
    variance, angles_rad = np.empty((len(chips), side, side), np.float32), np.empty(len(chips))
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        power = _power(chips[rows], side)
        likeness, shift = _likeness(power, side)
        turns = np.exp(1j * azimuth_rad[rows])
        likeness[(turns[:, None] * turns.conj()).real < np.cos(WINDOW_RAD)] = -np.inf
        for row, members in enumerate(np.argsort(-likeness, axis=1, kind="stable")[:, :WINDOW_CHIPS]):
            members = members[np.isfinite(likeness[row, members])]
            variance[rows[row]] = np.mean([_moved(power[m], shift[row, m], side) for m in members], axis=0)
            angles_rad[rows[row]] = np.angle(turns[members].sum())
    return Windows(gaussian_filter(variance, (0, SPECKLE_BLUR, SPECKLE_BLUR)), labels, angles_rad)


def recognise(windows: Windows, chips: Array) -> Recognised:
    """The azimuth is the Hilbert-Schmidt estimate: the posterior's mean rotation, made a rotation again."""
    side, labels, angles_rad = windows.variance.shape[1], [], []
    fine, coarse = (_Scorer(each) for each in (windows.variance, _halved(windows.variance)))
    known = np.isfinite(windows.azimuth_rad)
    turns = np.exp(1j * np.where(known, windows.azimuth_rad, 0)) * known
    even = [shift for shift, moves in enumerate(SHIFTS) if not np.any(np.mod(moves, 2))]
    for first in range(0, len(chips), BATCH):
        power = _power(chips[first : first + BATCH], side)
        rough: Array = np.max([coarse.scores(_halved(_moved(power, shift, side))) for shift in even], axis=0)
        for chip, rows in zip(power, np.argsort(-rough, axis=1)[:, :SHORTLIST], strict=True):
            scores = fine.scores(np.array([_moved(chip, s, side) for s in range(len(SHIFTS))]), rows).max(
                axis=0
            )
            labels.append(label := windows.label[rows[scores.argmax()]])
            weights = np.exp(INDEPENDENT_SHARE * side**2 * (scores - scores.max()))
            mean = (weights * turns[rows])[windows.label[rows] == label].sum()
            angles_rad.append(np.angle(mean) % (2 * np.pi) if mean else np.nan)
    return Recognised(np.array(labels), np.array(angles_rad))


class _Scorer:
    def __init__(self, variance: Array) -> None:
        flat = variance.reshape(len(variance), -1)
        self._weights, self._mean_logs = 1 / (flat * flat.shape[1]), np.log(flat).mean(axis=1)

    def scores(self, power: Array, rows: Array | slice = slice(None)) -> Array:
        """The log likelihood (chips, windows) for each pixel."""
        return np.asarray(
            -self._mean_logs[rows] - np.log(power.reshape(len(power), -1) @ self._weights[rows].T)
        )


def _power(chips: Array, side: int) -> Array:
    """The middle of each, with room to shift."""
    top, left = ((size - side) // 2 - MAX_SHIFT for size in chips.shape[1:])
    middle = np.abs(chips[:, top : top + side + 2 * MAX_SHIFT, left : left + side + 2 * MAX_SHIFT] * 1.0) ** 2
    means = middle.mean(axis=(1, 2), keepdims=True)
    return np.asarray(middle / np.where(means > 0, means, 1) + FLOOR, np.float32)


def _moved(power: Array, shift: int, side: int) -> Array:
    top, left = (MAX_SHIFT + each for each in SHIFTS[shift])
    return power[..., top : top + side, left : left + side]


def _halved(images: Array) -> Array:
    return np.asarray(
        images[:, ::2, ::2] + images[:, 1::2, ::2] + images[:, ::2, 1::2] + images[:, 1::2, 1::2]
    )


def _likeness(power: Array, side: int) -> tuple[Array, Array]:
    """For each pair, the best correlation of their smoothed log power, and the shift of the second for it."""
    smooth = gaussian_filter(np.log(power), (0, 1, 1))

    def units(shift: int) -> Array:
        flat = _moved(smooth, shift, side)[:, ::2, ::2].reshape(len(smooth), -1)
        flat = flat - flat.mean(axis=1, keepdims=True)
        return np.asarray(flat / (np.linalg.norm(flat, axis=1, keepdims=True) + 1e-9))

    still, size = units(SHIFTS.index((0, 0))), (len(power), len(power))
    best, shifts = np.full(size, -np.inf, np.float32), np.zeros(size, np.int8)
    for shift in range(len(SHIFTS)):
        correlation = still @ units(shift).T
        shifts[correlation > best], best = shift, np.maximum(best, correlation)
    return best, shifts
