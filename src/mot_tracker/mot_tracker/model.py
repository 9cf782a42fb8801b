"""The model file: fixed sensors that each see all of one rectangle, and the objects in it."""

import math
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike
from pydantic import AfterValidator, Field

from mot_tracker.arrays import Floats
from mot_tracker.detections import MAX_COORDINATE_M
from mot_tracker.motion import Mode, Motion
from mot_tracker.scan import Scan
from mot_tracker.tracker import Tracker
from mot_tracker.tracks import Tracks
from uav_core.config import Settings


def _rising(limits: tuple[float, float]) -> tuple[float, float]:
    if not limits[1] - limits[0] >= 1e-6:
        raise ValueError("must be [low, high]. Put the smaller number first")
    return limits


Coordinate = Annotated[float, Field(ge=-MAX_COORDINATE_M, le=MAX_COORDINATE_M)]
Limits = Annotated[tuple[Coordinate, Coordinate], AfterValidator(_rising)]


class Region(Settings):
    x: Limits
    y: Limits

    @property
    def area_m2(self) -> float:
        return (self.x[1] - self.x[0]) * (self.y[1] - self.y[0])


class Sensor(Settings):
    sigma: float = Field(ge=1e-6, le=1e6)  # m, per axis
    detection_probability: float = Field(gt=0, le=1)
    clutter_per_scan: float = Field(ge=0, le=1e9)
    period: float | None = Field(default=None, gt=0)  # s; descriptive, since scans carry their own times
    offset: float | None = None


class Model(Settings):
    region: Region
    sensors: dict[str, Sensor] = Field(min_length=1)
    motion_noise: float = Field(ge=0, le=1e9)  # m²/s³
    max_speed: float = Field(ge=0, le=1e6)  # m/s
    survival_probability: float = Field(gt=0, le=1)  # per scan time
    births_per_scan: float = Field(ge=0, le=1e9)
    initial_count: float = Field(ge=0, le=1e9)

    def motion(self, step_s: float) -> Motion:
        """A steady mode and a manoeuvring one around the stated noise, for scan times `step_s` apart."""
        q, survival = self.motion_noise, self.survival_probability
        return Motion(
            modes=(Mode(q / 10), Mode(2 * q)),
            sojourn_s=8.0,
            birth_speed_sigma_mps=0.36 * self.max_speed,  # per axis, for speeds of about half the top
            lifetime_s=-step_s / math.log(survival) if survival < 1 else math.inf,
        )

    def count_outside(self, sensor_name: str, points: Floats) -> int:
        """How many points (m, 2) lie further outside the region than the sensor's noise explains."""
        low, high = np.transpose([self.region.x, self.region.y])
        beyond_m = np.maximum(low - points, points - high)
        return int((beyond_m > 5.0 * self.sensors[sensor_name].sigma).any(axis=1).sum())


class RegionTracker:
    """A Tracker for a Model, with a Poisson part that is uniform over the region."""

    def __init__(self, model: Model, step_s: float, method: str = "pmb") -> None:
        self.model = model
        self.tracker = Tracker(
            model.motion(step_s), method, late_s=0, region=(*model.region.x, *model.region.y)
        )
        self._undetected = model.initial_count

    def update(self, time_s: float, sensor_name: str, points: ArrayLike) -> Tracks:
        model, undetected = self.model, self._undetected
        sensor, area_m2 = model.sensors[sensor_name], model.region.area_m2
        if -math.inf < self.tracker.time_s < time_s:
            undetected = undetected * model.survival_probability + model.births_per_scan
        variance, detected = sensor.sigma**2, sensor.detection_probability
        tracks = self.tracker.update(
            Scan(
                time_s,
                points,
                covariance=((variance, 0.0), (0.0, variance)),
                detection_probability=detected,
                clutter_density=sensor.clutter_per_scan / area_m2,
                birth_density=undetected * detected / area_m2,
            )
        )
        self._undetected = undetected * (1.0 - detected)
        return tracks
