"""A pinhole camera, and its chance of detecting an object.

With n pixels across the object, pD = peak / (1 + (n_half / n)⁴): a logistic curve in log n, like Johnson's
criteria. It is zero outside the image and for rays flatter than the camera's least depression. The simulator,
the tracker, the search map and the sensor manager all use this one model. Zoom multiplies the focal length.
"""

import math

import numpy as np

from uav_core.columns import Array
from uav_core.equipment import Camera
from uav_core.kernels import typed

SIDES = 4  # cover hides an object from each of these independently, and for as long as it stays put
COVER_SIZES = 10.0  # an object that moves this many times its size is under other cover
# Inside a window of attention, a detector finds this share of what it would miss, for this many more
# false alarms on the same pixels.
FAINT_SHARE, FAINT_FALSE_ALARMS = 0.5, 6.5


def sides_of(camera_m: Array, points_m: Array) -> Array:
    """The side from which each of the points (..., 2 or more) is seen."""
    return (camera_m[0] > points_m[..., 0]) + 2 * (camera_m[1] > points_m[..., 1])


class Optics:
    """A camera looking for objects of one size."""

    def __init__(self, camera: Camera, object_size_m: float) -> None:
        self.camera = camera
        self.focal_px = camera.focal_px
        self.centre_px = np.array([camera.width_px, camera.height_px]) / 2
        self.half_range_m = object_size_m * self.focal_px / camera.half_detection_px
        self.min_depression_rad = math.radians(camera.min_depression_deg)
        self._half_tangents = self.centre_px / self.focal_px
        self._constants = np.array([
            *self._half_tangents, self.half_range_m, camera.detection_probability,
            math.sin(self.min_depression_rad),
        ])  # fmt: skip

    def reach_m(self, height_m: float, zoom: float = 1.0) -> float:
        """Ground distance at which pD has halved or the rays become too flat."""
        by_pixels = math.sqrt(max((zoom * self.half_range_m) ** 2 - height_m**2, 0.0))
        return min(by_pixels, height_m / math.tan(self.min_depression_rad))

    def project(self, camera_m: Array, r_map_camera: Array, points_m: Array, zoom: float = 1.0) -> Array:
        """Pixels (n, 2) of points (n, 3) in front of the camera."""
        in_camera = (points_m - camera_m) @ r_map_camera
        return self.centre_px + zoom * self.focal_px * in_camera[:, :2] / in_camera[:, 2:]

    def rays(self, r_map_camera: Array, pixels: Array, zoom: float = 1.0) -> Array:
        """Unit vectors (n, 3) in the map through pixels (n, 2)."""
        rays = (pixels - self.centre_px) / (zoom * self.focal_px) @ r_map_camera[:, :2].T + r_map_camera[:, 2]
        return rays / np.sqrt((rays * rays).sum(axis=1, keepdims=True))

    def detection_probability(
        self, camera_m: Array, r_map_camera: Array, points_m: Array, zoom: float | Array = 1.0
    ) -> Array:
        """pD in one frame of objects at points (n, 3): (n,) for one rotation, (k, n) for k of them."""
        rotations = np.ascontiguousarray(r_map_camera).reshape(-1, 3, 3)
        points_m = np.ascontiguousarray(points_m, np.float64).reshape(-1, 3)
        result = _detection_probability(
            self._constants, camera_m, rotations, np.full(len(rotations), zoom, np.float64), points_m
        )
        return result if r_map_camera.ndim == 3 else result[0]

    def footprint_m(
        self, camera_m: Array, r_map_camera: Array, ground_z_m: float, zoom: float = 1.0
    ) -> Array:
        """The image's corners (4, 2) on level ground, drawn in to where the camera can still detect."""
        corners = np.array([[0, 0], [2, 0], [2, 2], [0, 2]]) * self.centre_px
        rays = self.rays(r_map_camera, corners, zoom)
        # The image's edges cross the least depression further out than a corner clipped to it would.
        fall = np.maximum(-rays[:, 2:], 0.7 * math.sin(self.min_depression_rad))
        return camera_m[:2] + rays[:, :2] * max(camera_m[2] - ground_z_m, 0.0) / fall


@typed("f8[:, ::1](f8[::1], f8[:], f8[:, :, ::1], f8[::1], f8[:, ::1])")
def _detection_probability(
    constants: Array, camera_m: Array, rotations: Array, zooms: Array, points_m: Array
) -> Array:
    half_range_m, peak, min_fall = constants[2:]
    x, y, z = points_m[:, 0] - camera_m[0], points_m[:, 1] - camera_m[1], points_m[:, 2] - camera_m[2]
    in_view, result = np.zeros(len(x)), np.empty((len(rotations), len(x)))
    for k in range(len(rotations)):
        if k == 0 or zooms[k] != zooms[k - 1]:
            per_range2 = 1 / (zooms[k] * half_range_m) ** 2
            for i in range(len(x)):
                range2 = x[i] * x[i] + y[i] * y[i] + z[i] * z[i]
                steep = (z[i] < 0) & (z[i] * z[i] >= min_fall * min_fall * range2)
                in_view[i] = steep * peak / (1 + (range2 * per_range2) ** 2)
        tan_right, tan_down, row = constants[0] / zooms[k], constants[1] / zooms[k], result[k]
        xx, xy, xz, yx, yy, yz, zx, zy, zz = rotations[k].ravel()
        for i in range(len(x)):  # with no branch, this loop is vectorised
            depth = x[i] * xz + y[i] * yz + z[i] * zz
            right, down = x[i] * xx + y[i] * yx + z[i] * zx, x[i] * xy + y[i] * yy + z[i] * zy
            row[i] = in_view[i] * ((abs(right) <= tan_right * depth) & (abs(down) <= tan_down * depth))
    return result
