"""The looks from which a camera chooses, and what it costs to go from one to another."""

import math
from typing import NamedTuple

import numpy as np

from uav_core.camera import Optics, level_rotations
from uav_core.columns import Array
from uav_core.equipment import Camera
from uav_core.frames import look_angles
from uav_core.kernels import kernel

OVERLAP = 0.8  # neighbouring looks are this share of the image apart
MAX_RINGS, MAX_LOOKS_PER_RING = 6, 24
SHARP_SHARE = 0.55  # of the range that halves pD: nearer than this, zoom adds under a tenth
LEAST_ZOOM = 1.2  # that is worth trying
ZOOM_RAD = 1.0  # the effort of zooming by a factor of e


class Aims(NamedTuple):
    """Looks at points on the ground."""

    point_m: Array  # (k, 3)
    zoom: Array  # (k,)

    def angles(self, camera_m: Array) -> Array:
        """Rows of tilt, azimuth and log zoom."""
        return np.array([*look_angles(self.point_m - camera_m), np.log(self.zoom)]).T


def rotations_of(angles: Array) -> Array:
    return level_rotations(angles[:, 0], angles[:, 1])


def sharp_zoom(optics: Optics, range_m: Array | float) -> Array:
    """The least zoom that shows an object well at a range, as far as the lens goes."""
    zoom = np.minimum(np.divide(range_m, SHARP_SHARE * optics.half_range_m), optics.camera.max_zoom)
    return np.where(zoom < LEAST_ZOOM, 1.0, zoom)


def look_pattern(optics: Optics, height_m: float) -> Array:
    """Rows of tilt, azimuth and zoom that tile what the camera can see, and again its far part zoomed in."""
    half_width_rad, half_height_rad = np.arctan(optics.centre_px / optics.focal_px).tolist()
    span_rad = max(math.pi / 2 - optics.min_depression_rad - half_height_rad, 0.0)
    count = min(math.ceil(span_rad / (2 * OVERLAP * half_height_rad)), MAX_RINGS)
    rings = [(tilt_rad, 1.0) for tilt_rad in (math.pi / 2 - np.linspace(0, span_rad, count + 1)).tolist()]
    for tilt_rad, _ in rings[:]:
        if (zoom := float(sharp_zoom(optics, height_m / math.sin(tilt_rad)))) > 1:
            # Its far edge stays where the wide ring's is.
            rings.append((tilt_rad - half_height_rad * (1 - 1 / zoom), zoom))
    rows = []
    for tilt_rad, zoom in rings:
        around = math.ceil(zoom * math.pi * math.cos(tilt_rad) / (OVERLAP * half_width_rad))
        around = min(max(around, 1), MAX_LOOKS_PER_RING)
        rows += [(tilt_rad, math.tau * i / around, zoom) for i in range(around)]
    return np.array(rows)


def moves(camera: Camera, start: Array, angles: Array) -> tuple[Array, Array]:
    """The frames (k + 1, k) that pass, and the effort in radians, from each look and last from `start`."""
    per_frame = (
        math.radians(camera.slew_deg_per_s) * camera.period_s,
        math.log(camera.zoom_per_s) * camera.period_s,
    )
    return _moves(np.ascontiguousarray(np.concatenate([angles, start[None]])), *per_frame)


@kernel
def _moves(angles: Array, slew_rad: float, zoom_step: float) -> tuple[Array, Array]:
    count = len(angles) - 1
    frames, effort = np.empty((count + 1, count), np.int64), np.empty((count + 1, count))
    for i in range(count + 1):
        for j in range(count):
            pan = abs(angles[i, 1] - angles[j, 1])
            turn = max(abs(angles[i, 0] - angles[j, 0]), min(pan, abs(math.tau - pan)))
            zoom = abs(angles[i, 2] - angles[j, 2])
            frames[i, j] = max(math.ceil(max(turn / slew_rad, zoom / zoom_step) - 0.05), 1)
            effort[i, j] = turn + ZOOM_RAD * zoom
    return frames, effort
