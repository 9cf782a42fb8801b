"""A small image of level ground, with all that is known of how it was taken."""

import math
from typing import NamedTuple

import numpy as np

from uav_core.columns import Array

MAX_SIDE_PX = 256
NO_RANGES = np.empty((0, 0))


class Sensor(NamedTuple):
    """Brightness is in photons, so that noise is its square root."""

    ground: float = 400.0
    contrast: float = 120.0  # of a typical object
    blur_px: float = 0.7  # the sigma of the optics
    full: float = math.inf  # a pixel reads no more than this
    range_sigma_m: float = 0.15

    @staticmethod
    def of(contrast_to_noise: float, blur_px: float = 0.7) -> "Sensor":
        """With ground bright enough for the coldest clutter."""
        ground = max(5 * contrast_to_noise, 20.0) ** 2
        return Sensor(ground, contrast_to_noise * math.sqrt(ground), blur_px)


class Chip(NamedTuple):
    """As kernels take it. The scene's origin is the ground at the chip's middle."""

    matrix: Array  # (3, 4), from the scene to pixels and depth
    camera_m: Array
    photons: Array  # NaN where a pixel is dead
    depth_m: Array  # along the optical axis, NaN where there was no return; empty with no range image
    sensor: Sensor
    blur: Array  # the weights of the point spread function, on each axis
    ground_near: Array  # 1 / depth of the ground is its dot product with (u, v, 1)
    area_m2: float
    lenience: float = 0.0  # above 0, a pixel's deviance d counts as log(1 + lenience d) / lenience


def make_chip(
    photons: Array,
    camera_m: Array,
    r_map_camera: Array,
    focal_px: float,
    sensor: Sensor,
    ranges_m: Array = NO_RANGES,
) -> Chip:
    """`camera_m` is measured from the ground at the chip's middle. A range image has the same pixels."""
    if photons.ndim != 2 or not 4 <= min(photons.shape) <= max(photons.shape) <= MAX_SIDE_PX:
        raise ValueError(f"a chip is a grey image with 4 to {MAX_SIDE_PX} pixels a side")
    if ranges_m.size and ranges_m.shape != photons.shape:
        raise ValueError("a range image must have the chip's shape")
    origin = -camera_m @ r_map_camera
    centre_px = np.array(photons.shape[::-1]) / 2 - focal_px * origin[:2] / origin[2]
    lens = np.array([[focal_px, 0, centre_px[0]], [0, focal_px, centre_px[1]], [0, 0, 1]])
    matrix = lens @ np.column_stack([r_map_camera.T, origin])
    to_ground = np.linalg.inv(matrix[:, [0, 1, 3]])
    rows, columns = photons.shape
    x, y, near = to_ground @ [[0, columns, columns, 0], [0, 0, rows, rows], [1, 1, 1, 1]]
    if not (origin[2] > 0 and near.min() > 0):
        raise ValueError("all of a chip must lie below the horizon")
    x, y = x / near, y / near
    depth_m = NO_RANGES
    if ranges_m.size:
        v, u = (np.indices(photons.shape) + 0.5 - centre_px[::-1, None, None]) / focal_px
        depth_m = ranges_m / np.sqrt(1 + u * u + v * v)
    reach = math.ceil(2.5 * sensor.blur_px)
    blur = np.exp(-0.5 * (np.arange(-reach, reach + 1) / max(sensor.blur_px, 1e-3)) ** 2)
    return Chip(
        matrix,
        np.array(camera_m, np.float64),
        np.ascontiguousarray(photons, np.float64),
        np.ascontiguousarray(depth_m, np.float64),
        Sensor(*map(float, sensor)),
        blur / blur.sum(),
        to_ground[2].copy(),
        float(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2),
    )


def ground_under(chip: Chip, pixels: Array) -> Array:
    """Places (n, 2) in the scene of pixels (n, 2)."""
    places = np.column_stack([pixels, np.ones(len(pixels))]) @ np.linalg.inv(chip.matrix[:, [0, 1, 3]]).T
    return places[:, :2] / places[:, 2:]
