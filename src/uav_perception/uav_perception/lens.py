"""A real lens: from pixels to rays, with distortion."""

import math
from dataclasses import dataclass, field

import cv2
import numpy as np

from uav_core.columns import Array

_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-6)
ROUND_TRIP_PX = 1.0


@dataclass(frozen=True, slots=True, eq=False)
class Lens:
    size_px: tuple[int, int]  # width and height
    matrix: Array  # as OpenCV and ROS have it, with the middle of the first pixel at 0, 0
    distortion: Array = field(default_factory=lambda: np.zeros(4))
    is_fisheye: bool = False
    error_rad: float = 0.0  # of a ray, from not knowing the lens well

    @staticmethod
    def ideal(size_px: tuple[int, int], focal_px: float, error_rad: float) -> "Lens":
        x, y = (np.array(size_px) - 1) / 2
        return Lens(size_px, np.array([[focal_px, 0, x], [0, focal_px, y], [0, 0, 1]]), error_rad=error_rad)

    @staticmethod
    def of_view(size_px: tuple[int, int], across_deg: float, error_rad: float) -> "Lens":
        return Lens.ideal(size_px, size_px[0] / 2 / math.tan(math.radians(across_deg) / 2), error_rad)

    def rays(self, pixels: Array) -> Array:
        """Unit vectors (n, 3), with z forward, x right and y down. NaN where the calibration does not hold.

        Pixels (n, 2) count from the image's corner.
        """
        if not len(pixels):
            return np.empty((0, 3))
        seen, model = np.array(pixels, float)[:, None] - 0.5, (self.matrix, self.distortion)
        if self.is_fisheye:
            ideal = cv2.fisheye.undistortPoints(seen, *model, criteria=_STOP)
            again = cv2.fisheye.distortPoints(ideal, *model)
        else:
            # OpenCV 5 folds the first into the second.
            undistort = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)
            ideal = undistort(seen, *model, R=np.eye(3), P=np.eye(3), criteria=_STOP)
            again = cv2.projectPoints(
                cv2.convertPointsToHomogeneous(ideal), np.zeros(3), np.zeros(3), *model
            )[0]
        rays = np.column_stack([ideal[:, 0], np.ones(len(seen))])
        rays[~(np.abs(again - seen).max(axis=(1, 2)) < ROUND_TRIP_PX)] = np.nan
        return np.asarray(rays / np.linalg.norm(rays, axis=1, keepdims=True))
