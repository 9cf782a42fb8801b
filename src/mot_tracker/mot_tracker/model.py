"""The model file: a rectangle, the sensors that watch it, and how its objects come, go and move."""

import math
from collections.abc import Iterable
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from mot_tracker.arrays import Floats
from mot_tracker.grid import Box
from mot_tracker.motion import Mode, Motion
from mot_tracker.sensors import Limits, RecordedScan, Sensor
from uav_core.config import Settings

MAX_MODES, MAX_CLASSES = 16, 100


class Region(Settings):
    x: Limits
    y: Limits

    @property
    def box(self) -> Box:
        return *self.x, *self.y

    @property
    def area_m2(self) -> float:
        return (self.x[1] - self.x[0]) * (self.y[1] - self.y[0])

    def furthest_m(self, x: float, y: float) -> float:
        return math.hypot(max(x - self.x[0], self.x[1] - x), max(y - self.y[0], self.y[1] - y))


class ModeSettings(Settings):
    kind: Literal["constant_velocity", "constant_acceleration", "coordinated_turn", "stopped"]
    noise: float | None = Field(default=None, ge=0, le=1e9)
    turn_rate_dps: float | None = Field(default=None, ge=-1e3, le=1e3)  # clockwise

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.kind == "coordinated_turn") != (self.turn_rate_dps is not None):
            raise ValueError("must have a turn_rate_dps if its kind is coordinated_turn, and not otherwise")
        return self

    def mode(self, motion_noise: float) -> Mode:
        if self.kind == "stopped":
            return Mode.stopped() if self.noise is None else Mode.stopped(self.noise)
        noise = motion_noise if self.noise is None else self.noise
        if self.kind == "constant_acceleration":
            return Mode.constant_acceleration(noise)
        return Mode.coordinated_turn(-math.radians(self.turn_rate_dps or 0.0), noise)


class Model(Settings):
    region: Region
    sensors: dict[str, Sensor] = Field(min_length=1)
    motion_noise: float = Field(ge=0, le=1e9)  # m²/s³
    max_speed: float = Field(ge=0, le=1e6)  # m/s
    survival_probability: float = Field(gt=0, le=1)  # over the typical gap between scan times
    births_per_scan: float = Field(ge=0, le=1e9)
    initial_count: float = Field(ge=0, le=1e9)
    modes: dict[str, ModeSettings] | None = Field(default=None, min_length=1, max_length=MAX_MODES)
    mode_time_s: float = Field(default=8.0, gt=0)
    classes: tuple[str, ...] = Field(default=(), max_length=MAX_CLASSES)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not any(
            "x" in sensor.measures or "bearing" in sensor.measures for sensor in self.sensors.values()
        ):
            raise ValueError("has no sensor that can start a track. Add one of positions or bearings")
        if len({name.casefold() for name in self.classes}) < len(self.classes):
            raise ValueError("names one of its classes twice. Remove the repeat")
        return self

    @property
    def plain(self) -> bool:
        """Whether every sensor sees the whole region, and gives one position for an object."""
        return all(
            each.sigma and each.sees_everything and not each.extent_sigma for each in self.sensors.values()
        )

    def named_modes(self) -> dict[str, Mode]:
        """By default, a steady mode and a manoeuvring one around the stated noise."""
        if self.modes is None:
            return {"steady": Mode(self.motion_noise / 10), "manoeuvring": Mode(2 * self.motion_noise)}
        return {name: settings.mode(self.motion_noise) for name, settings in self.modes.items()}

    def motion(self, step_s: float) -> Motion:
        """For scan times that are typically `step_s` apart."""
        survival = self.survival_probability
        return Motion(
            modes=tuple(self.named_modes().values()),
            sojourn_s=self.mode_time_s,
            birth_speed_sigma_mps=0.36 * self.max_speed,  # per axis, for speeds of about half the top
            lifetime_s=-step_s / math.log(survival) if survival < 1 else math.inf,
        )

    def worst_first(self, scans: Iterable[RecordedScan]) -> list[RecordedScan]:
        """By time, and then by falling noise, which is the order in which a tracker applies them."""
        return sorted(scans, key=lambda scan: (scan.time_s, -self.sensors[scan.sensor].noise_m))

    def positions(self, scan: RecordedScan) -> Floats:
        return self.sensors[scan.sensor].positions(scan)

    def count_outside(self, scan: RecordedScan) -> int:
        """How many detected positions lie further outside the region than the sensor's noise explains."""
        sigma_m, (low, high) = self.sensors[scan.sensor].sigma, np.transpose([self.region.x, self.region.y])
        if sigma_m is None:
            return 0
        return int((np.maximum(low - scan.points, scan.points - high) > 5.0 * sigma_m).any(axis=1).sum())
