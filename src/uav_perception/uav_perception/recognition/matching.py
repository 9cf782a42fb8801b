"""Suggests where objects may stand, by matching each shape at a few headings against what is unexplained.

Matches are judged mostly on edges. By area alone, one truck would always beat the two cars that it covers.
"""

import math

import cv2
import numpy as np
from scipy import fft

from uav_core.columns import Array
from uav_perception.recognition.chip import Chip, ground_under
from uav_perception.recognition.energy import expected
from uav_perception.recognition.rendering import COLUMNS, Box, X, Y, box_of
from uav_perception.recognition.shapes import Library

HEADINGS = 8  # over half a turn; the other half is tried once an object has settled
VARIED_SIGMA, VAGUE_SIGMA = 0.2, 0.3  # of size: such shapes are tried small and large, and then cold too
EDGE_PX, AREA_SHARE = 2.5, 0.04  # what is smoother than this counts this much
WARMTH = 0.8  # of its shape's mean, so that a cool object still matches
BARE, HIDDEN_LOSS = 0.1, 0.15
TALLEST_SIGMAS = 8.0  # no template is exact enough for more
PAD_PX = 16


def _kinds(size_sigma: float) -> list[tuple[float, float, float, float]]:
    """Heading, length, girth and warmth, in groups of HEADINGS."""
    if size_sigma > VAGUE_SIGMA:
        return [(0.0, size, size, heat) for size in (-2, -1, 0, 1) for heat in (-1.3, 1.3)]
    sizes = (-1.2, 0, 1.2) if size_sigma > VARIED_SIGMA else (0,)
    return [(math.pi * k / HEADINGS, size, size, 0) for size in sizes for k in range(HEADINGS)]


class Matcher:
    def __init__(self, chip: Chip, library: Library) -> None:
        self._chip, self._library = chip, library
        rows, columns = chip.photons.shape
        self.whole = 0, 0, columns, rows
        self._size = [fft.next_fast_len(side + PAD_PX, real=True) for side in (rows, columns)]
        self._rows = np.array(
            [
                (shape, 0, 0, *kind, 0, 0)
                for shape, sigma in enumerate(library.size_sigma)
                for kind in _kinds(sigma)
            ]
        )
        self._bare = expected(chip, library, np.empty((0, COLUMNS)), self.whole)
        measured = [chip.photons]
        if chip.depth_m.size:  # without its wild returns
            depth_m = np.where(np.isnan(chip.depth_m), self._bare[1], chip.depth_m)
            measured.append(cv2.medianBlur(depth_m.astype(np.float32), 3))
        self._measured = self._cue(np.array(measured), self.whole)
        images = np.zeros((len(self._rows), *self._size), np.float32)
        for image, row in zip(images, self._rows, strict=True):
            left, top, right, bottom = box = box_of(library, chip.matrix, row, 2, self.whole)
            image[top:bottom, left:right] = self._cue(expected(chip, library, row[None], box), box)
        down, across = fft.fftfreq(self._size[0])[:, None], fft.rfftfreq(self._size[1])
        smooth = np.exp(-2 * (math.pi * EDGE_PX) ** 2 * (down**2 + across**2))
        self._edges = (1 - (1 - AREA_SHARE) * smooth).astype(np.float32)
        spectra = fft.rfft2(images)
        powers = images * fft.irfft2(spectra * self._edges, self._size)
        to_origin = np.exp(-2j * math.pi * (down * (rows // 2) + across * (columns // 2))).astype(
            np.complex64
        )
        self._filters = spectra.conj() * (WARMTH * self._edges * to_origin)
        self._losses = fft.rfft2(powers).conj() * (WARMTH**2 / 2 * to_origin)

    def _cue(self, images: Array, box: Box) -> Array:
        """Brightness and, with a range image, height above the ground, as one image in sigmas of noise."""
        sensor = self._chip.sensor
        cue = (np.minimum(images[0], sensor.full) - sensor.ground) / math.sqrt(sensor.ground)
        if len(images) > 1:
            nearer_m = self._bare[1, box[1] : box[3], box[0] : box[2]] - images[1]
            cue = (
                cue + TALLEST_SIGMAS * np.tanh(nearer_m / sensor.range_sigma_m / TALLEST_SIGMAS)
            ) / math.sqrt(2)
        return cue.astype(np.float32)

    def _shown(self, scene: Array) -> Array:
        return self._cue(expected(self._chip, self._library, scene, self.whole), self.whole)

    def unexplained(self, scene: Array) -> Array:
        """In sigmas of the ground's noise."""
        return self._left_by(self._shown(scene))

    def _left_by(self, shown: Array) -> Array:
        left = self._measured - shown
        left[np.isnan(left)] = 0.0
        return left

    def misfit(self, scene: Array) -> float:
        """In log-likelihood, of the edges that a scene leaves unexplained."""
        return float(self._power(fft.rfft2(self.unexplained(scene), self._size))) / 2

    def matches(self, scene: Array, within: Box) -> list[tuple[float, Array]]:
        """For each shape and size, the log-likelihood that its best match adds, and the row; best first."""
        left, top, right, bottom = within
        if left >= right or top >= bottom:
            return []
        is_bare, shown = np.zeros(self._size, np.float32), self._shown(scene)
        # What would lie behind another object, or outside the chip, costs a template next to nothing.
        is_bare[: len(shown), : shown.shape[1]] = np.abs(shown) <= BARE * np.abs(shown).max()
        spectra = self._filters * fft.rfft2(self._left_by(shown), self._size)
        spectra -= self._losses * fft.rfft2(HIDDEN_LOSS + (1 - HIDDEN_LOSS) * is_bare)
        stripes = fft.ifft(spectra, axis=1, overwrite_x=True)[:, top:bottom]
        maps = fft.irfft(stripes, self._size[1])[..., left:right].reshape(len(self._rows), -1)
        places, gains = maps.argmax(axis=1), maps.max(axis=1).reshape(-1, HEADINGS)
        best = gains.argmax(axis=1) + HEADINGS * np.arange(len(gains))
        pixels = np.column_stack(np.divmod(places[best], right - left)[::-1]) + np.array([left, top])
        rows = self._rows[best]
        rows[:, X : Y + 1] = ground_under(self._chip, pixels + np.array(self.whole[2:]) % 2 / 2 + 0.01)
        return sorted(zip(gains.max(axis=1).tolist(), rows, strict=True), key=lambda each: -each[0])

    def _power(self, spectra: Array) -> Array:
        squares = (spectra.real**2 + spectra.imag**2) * self._edges
        return (2 * squares.sum(axis=(-2, -1)) - squares[..., 0].sum(axis=-1)) / math.prod(self._size)
