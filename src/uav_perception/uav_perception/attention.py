"""Predicted tracks guide the detector: inside their windows it reports fainter spots too.

Those are marked, so that the tracker takes them for weaker evidence and starts no track from one.
"""

import math

import numpy as np

from uav_core.camera import Optics
from uav_core.columns import Array
from uav_core.component import to_ns
from uav_core.messages import Attention
from uav_geo.terrain import Terrain

MAX_AGE_NS = to_ns(3.0)


def windows_px(
    attention: Attention | None,
    stamp_ns: int,
    optics: Optics,
    terrain: Terrain,
    view: tuple[Array, Array, float],
) -> Array:
    """Circles (n, 3) of x, y and radius in a frame, for a view of position, rotation and zoom."""
    if attention is None or not len(attention.radius_m) or abs(stamp_ns - attention.stamp_ns) > MAX_AGE_NS:
        return np.empty((0, 3))
    camera_m, r_map_camera, zoom = view
    age_s = (stamp_ns - attention.stamp_ns) * 1e-9
    places_m = terrain.drape(attention.mean[:, :2] + age_s * attention.mean[:, 2:])
    framed = optics.detection_probability(camera_m, r_map_camera, places_m, zoom).nonzero()[0]
    windows = np.empty((len(framed), 3))
    if len(framed):
        places_m = places_m.take(framed, 0)
        ranges_m = [math.dist(place_m, camera_m.tolist()) for place_m in places_m.tolist()]
        windows[:, :2] = optics.project(camera_m, r_map_camera, places_m, zoom)
        windows[:, 2] = zoom * optics.focal_px * attention.radius_m[framed] / ranges_m
    return windows


def attended(pixels: Array, windows: Array) -> Array:
    """Which of the pixels (n, 2) lie in a window."""
    across, down = pixels[:, :1] - windows[:, 0], pixels[:, 1:] - windows[:, 1]
    return np.asarray((np.hypot(across, down) <= windows[:, 2]).any(axis=1))
