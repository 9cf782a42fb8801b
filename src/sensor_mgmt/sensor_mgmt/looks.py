"""The looks from which a camera chooses, and how many frames each would get."""

import math

import numpy as np

from uav_core.camera import Optics
from uav_core.columns import Array
from uav_core.frames import wrap

OVERLAP = 0.8  # neighbouring looks are this share of the image apart
MAX_RINGS, MAX_LOOKS_PER_RING = 6, 24


def look_pattern(optics: Optics) -> tuple[Array, Array]:
    """Tilts and azimuths that tile what the camera can usefully see, from straight down outwards."""
    half_width_rad, half_height_rad = np.arctan(optics.centre_px / optics.focal_px)
    span_rad = max(math.pi / 2 - optics.min_depression_rad - half_height_rad, 0.0)
    rings = min(math.ceil(span_rad / (2 * OVERLAP * half_height_rad)), MAX_RINGS)
    tilts, azimuths = [], []
    for tilt_rad in math.pi / 2 - np.linspace(0, span_rad, rings + 1):
        count = math.ceil(math.pi * math.cos(tilt_rad) / (OVERLAP * half_width_rad))
        count = min(max(count, 1), MAX_LOOKS_PER_RING)
        tilts += [tilt_rad] * count
        azimuths += [math.tau * i / count for i in range(count)]
    return np.array(tilts), np.array(azimuths)


def frames_after_slewing(
    optics: Optics, r_map_camera: Array, tilt_rad: Array, azimuth_rad: Array, dwell_s: float
) -> Array:
    """Frames left in a dwell once the gimbal has turned from its present rotation: the price of effort."""
    # The image's x axis gives the azimuth even when the camera looks straight down.
    now_tilt_rad = math.asin(min(max(-r_map_camera[2, 2], -1.0), 1.0))
    now_azimuth_rad = math.atan2(r_map_camera[0, 0], -r_map_camera[1, 0])
    turn_rad = np.maximum(np.abs(tilt_rad - now_tilt_rad), np.abs(wrap(azimuth_rad - now_azimuth_rad)))
    slew_s = turn_rad / math.radians(optics.camera.slew_deg_per_s)
    # A look further off than one dwell is reached in a later one, so it keeps some worth.
    return (
        dwell_s
        / optics.camera.period_s
        * np.maximum(1 - slew_s / dwell_s, 0.25 * dwell_s / (dwell_s + slew_s))
    )
