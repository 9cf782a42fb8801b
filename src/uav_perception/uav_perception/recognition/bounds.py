"""How well a recogniser could do, if objects are as the shapes say and noise is as the sensor says.

The Cramér-Rao bound is the inverse Fisher information of place and heading, with size and heat unknown.

The Hilbert-Schmidt bound is the least mean ‖Ô - O‖² = 4 (1 - cos error) of any estimate of orientation. It
allows for taking the back for the front (Grenander, Miller & Srivastava 1998).

For Poisson images with means a and b, the error in choosing between them is at most exp(-C) / 2, with
Chernoff's C = max Σ s a + (1 - s) b - aˢ b¹⁻ˢ. With one error held fixed, the other falls as exp(-D), with
Stein's D = Σ a log(a / b) - a + b. The rival is posed, sized and warmed to look as alike as it plausibly can
(Grenander, Srivastava & Miller 2000).
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar

from uav_core.columns import Array
from uav_core.frames import camera_rotation
from uav_perception.recognition.chip import MAX_SIDE_PX, NO_RANGES, Chip, Sensor, make_chip
from uav_perception.recognition.energy import settle, slope
from uav_perception.recognition.rendering import COLUMNS, HEADING, LENGTH, SHAPE, X, Y
from uav_perception.recognition.scenes import mean_images
from uav_perception.recognition.shapes import SHAPES, library_of

HEADINGS_RAD = (np.arange(8) + 0.25) * math.tau / 8
GRID_HEADINGS, TRIALS = 180, 240
FINEST_PX = 64  # along an object: more would only be slower


class PoseBound(NamedTuple):
    place_m: float  # root mean square over headings, on each axis
    heading_rad: float


class Confusion(NamedTuple):
    chernoff: float  # the least over headings
    stein: float
    error: float  # the bound on the chance of the wrong choice, as a mean over headings


def chernoff(a: Array, b: Array, apart: float = 0.0) -> float:
    """`apart` is the squared distance between two range images, in sigmas."""

    def exponent(s: float) -> float:
        return float((a**s * b ** (1 - s) - s * a - (1 - s) * b).sum()) - s * (1 - s) * apart / 2

    return max(-float(minimize_scalar(exponent, bounds=(0, 1)).fun), 0.0)


def divergence(a: Array, b: Array, apart: float = 0.0) -> float:
    return float((a * np.log(a / b) - a + b).sum()) + apart / 2


def orientation_error(images: Array, rng: np.random.Generator, ranges: Array | None = None) -> float:
    """The Hilbert-Schmidt bound, from 0 to 4, given mean images (k, pixels) at k evenly spaced headings.

    Any `ranges` are like images, in sigmas.
    """
    turns = np.exp(1j * math.tau * np.arange(len(images)) / len(images))
    truths = np.arange(TRIALS) * len(images) // TRIALS
    log_chances = rng.poisson(images[truths]) @ np.log(images).T - images.sum(axis=1)
    if ranges is not None:
        log_chances += rng.normal(ranges[truths]) @ ranges.T - (ranges**2).sum(axis=1) / 2
    chances = np.exp(log_chances - log_chances.max(axis=1, keepdims=True))
    return max(float(4 * (1 - np.abs(chances @ turns) / chances.sum(axis=1)).mean()), 0.0)


class Viewing:
    """Some labels' objects, in the middle of a camera's frame."""

    def __init__(
        self,
        labels: list[str],
        range_m: float,
        tilt_rad: float,
        focal_px: float,
        sensor: Sensor,
        range_sigma_m: float | None = None,
    ):
        """With `range_sigma_m`, there is also a range image with the same pixels."""
        self._library = library_of()
        self._shapes = {
            label: [i for i, shape in enumerate(SHAPES) if shape.label == label] for label in labels
        }
        lengths_m = [
            2 * np.linalg.norm(self._library.half_m[each], axis=1).max() for each in self._shapes.values()
        ]
        # Pixels are binned as far as need be, which keeps their photons.
        binning = max(max(lengths_m) * focal_px / range_m / FINEST_PX, 1.0)
        sensor = Sensor(sensor.ground * binning**2, sensor.contrast * binning**2, sensor.blur_px / binning)
        if range_sigma_m:
            sensor = sensor._replace(range_sigma_m=range_sigma_m / binning)
        side_px = min(math.ceil(1.6 * max(lengths_m) * focal_px / binning / range_m) + 8, MAX_SIDE_PX)
        rotation = camera_rotation(0.0, tilt_rad, 0.0)
        photons = np.zeros((side_px, side_px))
        self._chip = make_chip(
            photons,
            -range_m * rotation[:, 2],
            rotation,
            focal_px / binning,
            sensor,
            photons if range_sigma_m else NO_RANGES,
        )

    def pose(self, label: str) -> PoseBound:
        variances = []
        for row in self._rows(label, HEADINGS_RAD):
            information = slope(self._showing(row), self._library, row[None], 0)[1]
            variances.append(np.diag(np.linalg.inv(information))[:3])
        east_m2, north_m2, heading_rad2 = np.mean(variances, axis=0)
        return PoseBound(math.sqrt((east_m2 + north_m2) / 2), math.sqrt(heading_rad2))

    def orientation(self, label: str, rng: np.random.Generator) -> float:
        """With place, size and heat known."""
        rows = self._rows(label, math.tau * np.arange(GRID_HEADINGS) / GRID_HEADINGS)[:GRID_HEADINGS]
        chips = list(map(self._showing, rows))
        images = np.array([chip.photons.ravel() for chip in chips])
        ranges = np.array([chip.depth_m.ravel() for chip in chips]) / self._chip.sensor.range_sigma_m
        return orientation_error(
            images[:, np.ptp(images, axis=0) > 0], rng, ranges - ranges[0] if ranges.size else None
        )

    def confusion(self, label: str, rival: str) -> Confusion:
        exponents = []
        for row in self._rows(label, HEADINGS_RAD):
            chip = self._showing(row)
            turns_rad = row[HEADING] + np.arange(4) * math.pi / 2
            starts = [self._aligned(each, row) for each in self._rows(rival, turns_rad)]
            scene = min(starts, key=lambda scene: settle(chip, self._library, scene, 0, 15)[0])
            other = self._showing(scene[0])
            apart = float((((chip.depth_m - other.depth_m) / chip.sensor.range_sigma_m) ** 2).sum())
            pair = chip.photons, other.photons, apart
            # A rival that must be of odd size or warmth is that much less likely.
            oddness = float(scene[0, LENGTH:] @ scene[0, LENGTH:]) / 2
            exponents.append((chernoff(*pair) + oddness / 2, divergence(*pair) + oddness))
        chernoffs, steins = np.transpose(exponents)
        return Confusion(float(chernoffs.min()), float(steins.min()), float(np.exp(-chernoffs).mean() / 2))

    def _rows(self, label: str, headings_rad: Array) -> Array:
        rows = np.zeros((len(self._shapes[label]), len(headings_rad), COLUMNS))
        rows[..., SHAPE], rows[..., HEADING] = np.c_[self._shapes[label]], headings_rad
        return rows.reshape(-1, COLUMNS)

    def _aligned(self, row: Array, other: Array) -> Array:
        """A scene of the row, moved so that its middle covers the other's."""
        rise_m = (self._library.half_m[int(row[SHAPE]), 2] - self._library.half_m[int(other[SHAPE]), 2]) / 2
        scene, camera_m = row[None].copy(), self._chip.camera_m
        scene[0, X : Y + 1] = camera_m[:2] * rise_m / camera_m[2]
        return scene

    def _showing(self, row: Array) -> Chip:
        photons, *depths_m = mean_images(self._chip, row[None])
        return self._chip._replace(photons=photons, depth_m=depths_m[0] if depths_m else NO_RANGES)
