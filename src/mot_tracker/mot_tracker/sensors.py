"""Sensors as a person describes them, and their readings. Angles are compass degrees here only."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import AfterValidator, Field, model_validator

from mot_tracker.arrays import Floats
from mot_tracker.detections import MAX_COORDINATE_M
from mot_tracker.field_of_view import Sector
from uav_core.config import Settings


def _rising(limits: tuple[float, float]) -> tuple[float, float]:
    if not limits[1] - limits[0] >= 1e-6:
        raise ValueError("must be [low, high]. Put the smaller number first")
    return limits


Coordinate = Annotated[float, Field(ge=-MAX_COORDINATE_M, le=MAX_COORDINATE_M)]
Limits = Annotated[tuple[Coordinate, Coordinate], AfterValidator(_rising)]
Sigma = Annotated[float, Field(ge=1e-6, le=1e6)]


class Mount(NamedTuple):
    """Where a sensor is, and its heading clockwise from y."""

    x: float
    y: float
    heading_deg: float = 0.0
    vx: float = 0.0
    vy: float = 0.0


@dataclass(frozen=True, slots=True, eq=False)
class RecordedScan:
    time_s: float
    sensor: str
    points: Floats  # (m, d), a column for each of the sensor's `measures`
    covariance: Floats | None = None  # (m, 2, 2), in place of a position sensor's sigma
    score: Floats | None = None  # (m,)
    labels: ArrayLike | None = None  # (m,) class names; "" for none
    mount: Mount | None = None  # of a sensor that moves


class Sensor(Settings):
    """It measures positions, or any of range, bearing and range rate: whichever have a sigma."""

    sigma: Sigma | None = None  # m, per axis
    range_sigma: Sigma | None = None
    bearing_sigma_deg: Sigma | None = None
    range_rate_sigma: Sigma | None = None
    detection_probability: float = Field(gt=0, le=1)
    clutter_per_scan: float | None = Field(default=None, ge=0, le=1e9)  # estimated while running if not given
    detections_per_object: float | None = Field(default=None, ge=1, le=1e6)  # the mean, for extended objects
    extent_sigma: Sigma | None = None  # m: the spread of those detections over a typical object, per axis
    class_accuracy: float = Field(default=0.9, gt=0, le=1)
    position: tuple[Coordinate, Coordinate] = (0.0, 0.0)
    heading_deg: float = Field(default=0.0, ge=-360, le=360)
    range: Limits | None = None  # the field of view
    bearing_deg: Limits | None = None  # clockwise from the heading
    period: float | None = Field(default=None, gt=0)  # s; descriptive, since scans carry their own times
    offset: float | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.sigma is None) == (not self.polar_sigmas):
            raise ValueError(
                "needs either sigma, or some of range_sigma, bearing_sigma_deg and range_rate_sigma"
            )
        if (self.detections_per_object is None) != (self.extent_sigma is None):
            raise ValueError("needs both detections_per_object and extent_sigma, or neither")
        if self.extent_sigma and not self.sigma:
            raise ValueError("has an extent_sigma, which only a sensor of positions can have")
        if self.range and self.range[0] < 0:
            raise ValueError("has a negative range. Give [nearest, furthest] in metres")
        if self.bearing_deg and self.bearing_deg[1] - self.bearing_deg[0] > 360:
            raise ValueError("has a bearing_deg wider than 360. Give [left, right] from the heading")
        return self

    @cached_property
    def polar_sigmas(self) -> dict[str, float]:
        """In metres, radians and seconds."""
        bearing = self.bearing_sigma_deg and math.radians(self.bearing_sigma_deg)
        sigmas = {"range": self.range_sigma, "bearing": bearing, "range_rate": self.range_rate_sigma}
        return {name: sigma for name, sigma in sigmas.items() if sigma}

    @property
    def measures(self) -> tuple[str, ...]:
        return tuple(self.polar_sigmas) or ("x", "y")

    @property
    def noise_m(self) -> float:
        """A rough figure, for ranking sensors."""
        return self.sigma or (self.bearing_sigma_deg and self.range_sigma) or math.inf

    @property
    def sees_everything(self) -> bool:
        return not (self.range or self.bearing_deg)

    def mount(self, scan: RecordedScan) -> Mount:
        return scan.mount or Mount(*self.position, self.heading_deg)

    def sector(self, mount: Mount, reach_m: float) -> Sector:
        """Its field of view, out to `reach_m` if it states no range."""
        (near_m, far_m), (left, right) = self.range or (0.0, reach_m), self.bearing_deg or (-180.0, 180.0)
        middle = float(from_compass(mount.heading_deg + (left + right) / 2))
        return Sector(float(mount.x), float(mount.y), near_m, far_m, middle, math.radians(right - left) / 2)

    def positions(self, scan: RecordedScan) -> Floats:
        """The scan's detections on the map (m, 2); none if the sensor cannot place them."""
        if self.sigma:
            return scan.points
        if self.measures[:2] != ("range", "bearing"):
            return np.empty((0, 2))
        mount = self.mount(scan)
        angle = from_compass(mount.heading_deg + scan.points[:, 1])
        return np.asarray(mount[:2] + scan.points[:, :1] * np.column_stack([np.cos(angle), np.sin(angle)]))


def from_compass(degrees: ArrayLike) -> Floats:
    """Radians anticlockwise from x."""
    return np.asarray(math.pi / 2 - np.radians(degrees))
