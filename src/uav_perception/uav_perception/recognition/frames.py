"""Recognises the object at a pixel of a real frame.

A camera's gain is not known, so the chip is scaled until its object has a typical contrast. Ground has
texture and no real object matches its shape, so the noise is taken to be large and the likelihood lenient.
"""

import cv2
import numpy as np

from uav_core.camera import Optics
from uav_core.columns import Array
from uav_core.messages.sensing import CLASSES
from uav_geo.terrain import Terrain
from uav_perception.detectors.spots import patch_at
from uav_perception.recognition.chip import Chip, Sensor, make_chip
from uav_perception.recognition.rendering import box_of
from uav_perception.recognition.scenes import recognise
from uav_perception.recognition.shapes import SHAPES, library_of
from uav_perception.views import View

SIDE_PX = 48
SPAN_SIZES, LEAST_SPAN_M = 3.5, 5.0
LEAST_PX = 6.0  # across an object of the usual size
FULL_LEVEL, DEAD_SIGMAS = 254.5, 5.0  # a black pixel is dead on ground that is so much brighter
PEAK = 1.1  # of a typical contrast
MOST_CONTRAST_TO_NOISE, TEXTURE_FACTOR, LENIENCE = 4.0, 1.5, 0.2
STEPS, ATTEMPTS, MOST_OBJECTS = 50, 1, 3  # the budget of one chip
AFLOAT = tuple(each for each in SHAPES if each.label not in ("car", "van", "truck"))
ASHORE = tuple(each for each in SHAPES if each.label != "boat")


def chip_at(
    pixels: Array, place_px: Array, view: View, optics: Optics, terrain: Terrain, size_m: float
) -> Chip | None:
    """None if the object is too small, or the view too flat."""
    ray = optics.rays(view.r_map_camera, place_px[None], view.zoom)
    if -ray[0, 2] < np.sin(optics.min_depression_rad):
        return None
    range_m, focal_px = float(terrain.ranges_m(view.camera_m, ray)[0]), view.zoom * optics.focal_px
    span_m = max(SPAN_SIZES * size_m, LEAST_SPAN_M)
    if size_m * focal_px < LEAST_PX * range_m or range_m < 3 * span_m / -ray[0, 2]:
        return None
    span_px = max(round(span_m * focal_px / range_m), 16)
    side_px = min(span_px, SIDE_PX)
    patch = patch_at(pixels, place_px, span_px)
    patch = cv2.resize(patch, (side_px, side_px), interpolation=cv2.INTER_AREA).reshape(side_px, side_px, -1)
    ground = np.median(patch, axis=(0, 1))
    levels = patch - ground
    if patch.shape[2] > 1 and np.ptp(patch, axis=2).mean() > 1:
        levels = np.linalg.norm(levels, axis=2, keepdims=True)  # by colour, whatever is unlike the ground
        levels -= np.median(levels)
    levels, middle = levels[..., 0], slice(side_px // 3, side_px - side_px // 3)
    around = cv2.blur(levels, (3, 3))[middle, middle]
    contrast = float(around.flat[np.abs(around).argmax()]) / PEAK
    noise = TEXTURE_FACTOR * 1.48 * float(np.median(np.abs(levels)))
    if abs(contrast) <= noise or not contrast:
        return None
    sensor = Sensor.of(abs(contrast) / max(noise, abs(contrast) / MOST_CONTRAST_TO_NOISE))
    photons = np.maximum(sensor.ground + sensor.contrast * levels / contrast, 0)
    if pixels.dtype == np.uint8 and pixels.ndim == 2 and contrast > 0:
        # Only a warm object's grey levels are its photons, with the same ends.
        sensor = sensor._replace(full=sensor.ground + sensor.contrast * (FULL_LEVEL - ground[0]) / contrast)
        photons[(patch[..., 0] == 0) & (ground[0] > DEAD_SIGMAS * max(noise, 1.0))] = np.nan
    chip = make_chip(photons, -range_m * ray[0], view.r_map_camera, focal_px * side_px / span_px, sensor)
    return chip._replace(lenience=LENIENCE)


def class_chances(chip: Chip, sought: str, rng: np.random.Generator) -> Array:
    """Of each of CLASSES, for the object in the middle. Clutter and nothing favour no class."""
    shapes, side_px = AFLOAT if sought == "boat" else ASHORE, len(chip.photons)
    found = recognise(chip, rng, STEPS, ATTEMPTS, MOST_OBJECTS, shapes)
    chances = np.zeros(len(CLASSES))
    if len(found.scene):
        boxes = np.array(
            [box_of(library_of(shapes), chip.matrix, row, 0, (0, 0, side_px, side_px)) for row in found.scene]
        )
        away_px = np.hypot(*(boxes[:, :2] + boxes[:, 2:] - side_px).T) / 2
        if away_px.min() < side_px / 4:
            chances = np.array([found.chances[away_px.argmin()].get(name, 0.0) for name in CLASSES])
    return chances + (1 - chances.sum()) / len(CLASSES)


def warm_up() -> None:
    """Compiles the kernels, before take-off."""
    sensor, looking_down = Sensor.of(MOST_CONTRAST_TO_NOISE), np.diag([1.0, -1.0, -1.0])
    photons = sensor.ground + sensor.contrast * np.pad(np.ones((6, 3)), ((5, 5), (6, 7)))
    class_chances(
        make_chip(photons, np.array([0.0, 0.0, 50.0]), looking_down, 200.0, sensor),
        "person",
        np.random.default_rng(0),
    )
