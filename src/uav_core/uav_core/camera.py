"""A pinhole camera, and its chance of detecting an object.

With n pixels across the object, pD = peak / (1 + (n_half / n)⁴): a logistic curve in log n, like Johnson's
criteria. It is zero outside the image and for rays flatter than the camera's least depression. The simulator,
the tracker, the search map and the sensor manager all use this one model. Zoom multiplies the focal length.
"""

import math

import numpy as np

from uav_core.columns import Array
from uav_core.equipment import Camera
from uav_core.kernels import inlined, typed

SIDES = 4  # cover hides an object from each of these independently, and for as long as it stays put
COVER_SIZES = 10.0  # an object that moves this many times its size is under other cover
# Inside a window of attention, a detector finds this share of what it would miss, for this many more
# false alarms on the same pixels.
FAINT_SHARE, FAINT_FALSE_ALARMS = 0.5, 6.5


@inlined
def side_of(camera_m: Array, east_m: float, north_m: float) -> int:
    """From which a place is seen."""
    return int(camera_m[0] > east_m) + 2 * int(camera_m[1] > north_m)


@typed("i8[::1](f8[:], f8[:, :])")
def sides_of(camera_m: Array, points_m: Array) -> Array:
    sides = np.empty(len(points_m), np.int64)
    for i in range(len(points_m)):
        sides[i] = side_of(camera_m, points_m[i, 0], points_m[i, 1])
    return sides


@typed("f8[:, :, ::1](f8[:], f8[:])")
def level_rotations(tilt_rad: Array, azimuth_rad: Array) -> Array:
    """`camera_rotation` (k, 3, 3) for many directions at once, with no roll."""
    rotations = np.empty((len(tilt_rad), 3, 3))
    for k, r in enumerate(rotations):
        cos_t, sin_t = math.cos(tilt_rad[k]), math.sin(tilt_rad[k])
        cos_a, sin_a = math.cos(azimuth_rad[k]), math.sin(azimuth_rad[k])
        r[0, 0], r[0, 1], r[0, 2] = sin_a, -sin_t * cos_a, cos_t * cos_a
        r[1, 0], r[1, 1], r[1, 2] = -cos_a, -sin_t * sin_a, cos_t * sin_a
        r[2, 0], r[2, 1], r[2, 2] = 0.0, -cos_t, -sin_t
    return rotations


class Optics:
    """A camera looking for objects of one size."""

    def __init__(self, camera: Camera, object_size_m: float) -> None:
        self.camera = camera
        self.focal_px = camera.focal_px
        self.centre_px = np.array([camera.width_px, camera.height_px]) / 2
        self.half_range_m = object_size_m * self.focal_px / camera.half_detection_px
        self.min_depression_rad = math.radians(camera.min_depression_deg)
        self._half_tangents = self.centre_px / self.focal_px
        self._corners_px = np.array([[0, 0], [2, 0], [2, 2], [0, 2]]) * self.centre_px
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
        return _rays(np.asarray(r_map_camera, float), pixels - self.centre_px, zoom * self.focal_px)

    def detection_probability(
        self, camera_m: Array, r_map_camera: Array, points_m: Array, zoom: float | Array = 1.0
    ) -> Array:
        """pD in one frame of objects at points (n, 3): (n,) for one rotation, (k, n) for k of them."""
        points_m, is_one = np.asarray(points_m, float).reshape(-1, 3), r_map_camera.ndim == 2
        rotations = r_map_camera[None] if is_one else r_map_camera
        zooms = np.empty(len(rotations))
        zooms[:] = zoom
        result = _detection_probability(self._constants, camera_m, rotations, zooms, points_m)
        return result[0] if is_one else result

    def footprint_m(
        self, camera_m: Array, r_map_camera: Array, ground_z_m: float, zoom: float = 1.0
    ) -> Array:
        """The image's corners (4, 2) on level ground, drawn in to where the camera can still detect."""
        rays = self.rays(r_map_camera, self._corners_px, zoom).tolist()
        # The image's edges cross the least depression further out than a corner clipped to it would.
        (east_m, north_m, up_m), least = camera_m.tolist(), 0.7 * math.sin(self.min_depression_rad)
        ranges_m = [max(up_m - ground_z_m, 0.0) / max(-z, least) for _, _, z in rays]
        return np.array(
            [(east_m + x * m, north_m + y * m) for (x, y, _), m in zip(rays, ranges_m, strict=True)]
        )


@typed("f8[:, ::1](f8[:, :], f8[:, :], f8)")
def _rays(rotation: Array, offsets_px: Array, focal_px: float) -> Array:
    rays = np.empty((len(offsets_px), 3))
    for i, ray in enumerate(rays):
        right, down = offsets_px[i, 0] / focal_px, offsets_px[i, 1] / focal_px
        for axis in range(3):
            ray[axis] = right * rotation[axis, 0] + down * rotation[axis, 1] + rotation[axis, 2]
        length = math.sqrt(ray[0] ** 2 + ray[1] ** 2 + ray[2] ** 2)
        for axis in range(3):
            ray[axis] /= length
    return rays


@typed("f8[:, ::1](f8[::1], f8[:], f8[:, :, :], f8[::1], f8[:, :])")
def _detection_probability(
    constants: Array, camera_m: Array, rotations: Array, zooms: Array, points_m: Array
) -> Array:
    half_range_m, peak, min_fall = constants[2:]
    count = len(points_m)
    x, y, z, in_view = np.empty(count), np.empty(count), np.empty(count), np.empty(count)
    for i in range(count):
        x[i], y[i], z[i] = (
            points_m[i, 0] - camera_m[0],
            points_m[i, 1] - camera_m[1],
            points_m[i, 2] - camera_m[2],
        )
    result = np.empty((len(rotations), count))
    for k in range(len(rotations)):
        if k == 0 or zooms[k] != zooms[k - 1]:
            per_range2 = 1 / (zooms[k] * half_range_m) ** 2
            for i in range(len(x)):
                range2 = x[i] * x[i] + y[i] * y[i] + z[i] * z[i]
                steep = (z[i] < 0) & (z[i] * z[i] >= min_fall * min_fall * range2)
                in_view[i] = steep * peak / (1 + (range2 * per_range2) ** 2)
        tan_right, tan_down, row = constants[0] / zooms[k], constants[1] / zooms[k], result[k]
        xx, xy, xz = rotations[k, 0]
        yx, yy, yz = rotations[k, 1]
        zx, zy, zz = rotations[k, 2]
        for i in range(len(x)):  # with no branch, this loop is vectorised
            depth = x[i] * xz + y[i] * yz + z[i] * zz
            right, down = x[i] * xx + y[i] * yx + z[i] * zx, x[i] * xy + y[i] * yy + z[i] * zy
            row[i] = in_view[i] * ((abs(right) <= tan_right * depth) & (abs(down) <= tan_down * depth))
    return result
