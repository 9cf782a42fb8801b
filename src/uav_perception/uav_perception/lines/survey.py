"""How far the real line lies to the left of the map's, all along it, from each frame that has shown it.

The camera looks well ahead, so the aircraft flies by what it saw several seconds ago. Where nothing has been
seen for a while, the offset fades and the map's line is left.
"""

import math

import cv2
import numpy as np

from uav_core.camera import Optics
from uav_core.columns import Array
from uav_core.messages.vision import MAX_LINE_OFFSET_M
from uav_geo.terrain import Terrain
from uav_perception.detectors.spots import eight_bit, resized
from uav_perception.lines.ribbons import ACROSS_M, ALONG_M, LEAST_ROWS, find_ribbon
from uav_perception.views import View

BANK_M = 25.0  # more of the strip on each side, to hold a ribbon's banks
ROUNDING_M = 20.0  # of the map line's corners
SMOOTHING_M = 10.0  # of the offset
FADE_M = 250.0  # beyond what was seen
FURTHEST_M = 600.0
ROW_STEP = 4  # of rows, between points that are placed exactly
WEAKEST_SHARE, STRENGTH_MEMORY = 0.55, 0.97  # the second is from frame to frame
LOCKED_SIGMA_M, FREE_SIGMA_M = 10.0, 70.0  # about the offset that is expected
_ACROSS_M = np.arange(-MAX_LINE_OFFSET_M - BANK_M, MAX_LINE_OFFSET_M + BANK_M + ACROSS_M / 2, ACROSS_M)


def _smoothed(values: Array, sigma_m: float, border: int = cv2.BORDER_CONSTANT) -> Array:
    weights = cv2.getGaussianKernel(2 * math.ceil(3 * sigma_m / ALONG_M) + 1, sigma_m / ALONG_M)
    return cv2.filter2D(values.reshape(len(values), -1), -1, weights, borderType=border).reshape(values.shape)


class LineSurvey:
    def __init__(self, line_m: Array) -> None:
        """Of a map line (n, 2) with some length. Its rows are ALONG_M apart."""
        corners_m = np.append(0.0, np.hypot(*np.diff(line_m, axis=0).T).cumsum())
        along_m = np.arange(0, corners_m[-1] + ALONG_M, ALONG_M)
        self.map_m = np.column_stack([np.interp(along_m, corners_m, each) for each in line_m.T])
        steps_m = _smoothed(np.diff(self.map_m, axis=0), ROUNDING_M, cv2.BORDER_REPLICATE)
        self._spine_m = self.map_m[0] + np.vstack([[0, 0], steps_m.cumsum(axis=0)])
        forward = np.vstack([steps_m, steps_m[-1:]])
        self.forward = forward / np.maximum(np.hypot(*forward.T), 1e-9)[:, None]
        self._left = self.forward[:, ::-1] * (-1, 1)
        self._weight, self._weighted_m = np.zeros((2, len(along_m)))
        self._usual_strength = 0.0

    def rows_about(self, row: int, behind_m: float, ahead_m: float) -> slice:
        return slice(
            max(row - int(behind_m / ALONG_M), 0), min(row + int(ahead_m / ALONG_M), len(self.map_m))
        )

    def observe(self, pixels: Array, view: View, optics: Optics, terrain: Terrain, row: int) -> bool:
        """Take in a frame of the line ahead of `row`, and say whether it showed the line for sure."""
        rows = np.arange(len(self.map_m))[self.rows_about(row, 100.0, FURTHEST_M)][::ROW_STEP]
        grid_m = self._spine_m[rows, None] + _ACROSS_M[::5, None] * self._left[rows, None]
        grid_m = terrain.drape(grid_m.reshape(-1, 2)).reshape(len(rows), -1, 3)
        framed = optics.detection_probability(view.camera_m, view.r_map_camera, grid_m, view.zoom) > 0
        shown = np.flatnonzero(framed.reshape(len(rows), -1).any(axis=1))
        if len(shown) * ROW_STEP < LEAST_ROWS:
            return False
        stretch = slice(rows[shown[0]], rows[shown[-1]] + 1)
        strip, seen = _straightened(pixels, view, optics, grid_m[shown[0] : shown[-1] + 1])
        expected_m, trust = self._offsets_m(stretch)
        sigma_m = FREE_SIGMA_M + (LOCKED_SIGMA_M - FREE_SIGMA_M) * trust**2
        likely = np.exp(-0.5 * ((_ACROSS_M - expected_m[:, None]) / sigma_m[:, None]) ** 2)
        if (ribbon := find_ribbon(strip, seen, likely * (np.abs(_ACROSS_M) <= MAX_LINE_OFFSET_M))) is None:
            return False
        # Where trees hide the line, the best path wanders off along whatever is next best.
        self._usual_strength = max(float(ribbon.strength.max()), STRENGTH_MEMORY * self._usual_strength)
        weight = ribbon.strength**4 * (ribbon.strength > WEAKEST_SHARE * self._usual_strength)
        self._weight[stretch] += weight
        self._weighted_m[stretch] += weight * (_ACROSS_M[0] + ACROSS_M * ribbon.column)
        return True

    def points_m(self, stretch: slice) -> Array | None:
        """The line as far as it is known; None where that is just the map's."""
        offsets_m, trust = self._offsets_m(stretch)
        return self._spine_m[stretch] + offsets_m[:, None] * self._left[stretch] if trust.any() else None

    def _offsets_m(self, stretch: slice) -> tuple[Array, Array]:
        """With the trust in each, from 1 where it was seen to 0 where it has faded."""
        margin = int(FADE_M / ALONG_M)
        wide = slice(max(stretch.start - margin, 0), stretch.stop + margin)
        weight, rows = self._weight[wide], np.arange(stretch.start, stretch.stop) - wide.start
        known = np.flatnonzero(weight)
        if not len(known):
            return np.zeros(len(rows)), np.zeros(len(rows))
        offsets_m = (
            _smoothed(self._weighted_m[wide], SMOOTHING_M)[known] / _smoothed(weight, SMOOTHING_M)[known]
        )
        gaps_m = ALONG_M * np.abs(rows[:, None] - known).min(axis=1)
        trust = (1 + np.cos(np.pi * np.minimum(gaps_m / FADE_M, 1))) / 2
        return trust * np.interp(rows, known, offsets_m), trust


def _straightened(pixels: Array, view: View, optics: Optics, grid_m: Array) -> tuple[Array, Array]:
    """The ground under a coarse grid (rows, columns, 3) as a strip, and which of it the frame holds."""
    in_camera = ((grid_m - view.camera_m) @ view.r_map_camera).astype(np.float32)
    shape = len(_ACROSS_M), (len(grid_m) - 1) * ROW_STEP + 1
    stretched = np.diag([(shape[0] - 1) / (grid_m.shape[1] - 1), ROW_STEP, 1.0])[:2]
    rays = cv2.warpAffine(in_camera, stretched, shape, borderMode=cv2.BORDER_REPLICATE)
    depth_m, focal_px = np.maximum(rays[..., 2:], 1e-3), view.zoom * optics.focal_px
    places_px = optics.centre_px + focal_px * rays[..., :2] / depth_m
    seen = (np.abs(places_px - optics.centre_px) < optics.centre_px - 1).all(axis=2)
    # Shrunk first, so that a sample is the mean of its patch of ground.
    shrink = max(int(focal_px * ACROSS_M / 2 / np.median(depth_m[seen])), 1) if seen.any() else 1
    small = resized(eight_bit(pixels), 1 / min(shrink, 8))
    places_px = places_px * np.divide(small.shape[1::-1], pixels.shape[1::-1]) - 0.5
    return cv2.remap(small, places_px.clip(-1e4, 1e4).astype(np.float32), None, cv2.INTER_LINEAR), seen
