"""What the fleet flies, carries and looks for. Scenarios and component parameters share these."""

import math
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from uav_core.columns import Array
from uav_core.config import Settings

GRAVITY_MPS2 = 9.81
AIRSPEED_LAG_S = 2.0  # a fixed-wing gains and loses speed more slowly than it banks


class Origin(Settings):
    latitude_deg: float = Field(0.0, ge=-90, le=90, description="Of the map frame's origin.")
    longitude_deg: float = Field(0.0, ge=-180, le=180, description="Of the map frame's origin.")
    height_m: float = Field(0.0, ge=-500, le=9000, description="Of the map frame's origin.")


class Airframe(Settings):
    kind: Literal["multirotor", "fixed_wing"] = Field("multirotor", description="How it flies.")
    cruise_speed_mps: float = Field(10.0, ge=1, le=60, description="A fixed-wing's is its airspeed.")
    airspeed_range: float = Field(
        0.2, ge=0, le=0.5, description="The share by which a fixed-wing may leave its cruise, in formation."
    )
    climb_mps: float = Field(3.0, ge=0.5, le=15, description="Fastest climb and descent.")
    max_bank_deg: float = Field(20.0, ge=10, le=60, description="Limits turns and acceleration.")
    lag_s: float = Field(0.6, ge=0.1, le=2, description="Time constant of velocity, or of bank.")
    endurance_s: float = Field(1800.0, ge=60, le=172_800, description="On a full battery.")
    max_wind_mps: float = Field(8.0, ge=0, le=30, description="Turns and reserves allow for this wind.")

    @model_validator(mode="after")
    def _outruns_the_wind(self) -> Self:
        if self.max_wind_mps >= self.cruise_speed_mps:
            raise ValueError("max_wind_mps must be below cruise_speed_mps, or the aircraft cannot get home")
        return self

    @property
    def fixed_wing(self) -> bool:
        return self.kind == "fixed_wing"

    @property
    def acceleration_mps2(self) -> float:
        return GRAVITY_MPS2 * math.tan(math.radians(self.max_bank_deg))

    @property
    def spare_airspeed_mps(self) -> float:
        """Either side of a fixed-wing's cruise."""
        return self.airspeed_range * self.cruise_speed_mps

    def flyable_airspeed_mps(self, wanted_mps: float) -> float:
        """The cruise, if 0 is wanted."""
        cruise_mps, spare_mps = self.cruise_speed_mps, self.spare_airspeed_mps
        return min(max(wanted_mps or cruise_mps, cruise_mps - spare_mps), cruise_mps + spare_mps)

    @property
    def loiter_radius_m(self) -> float:
        """The tightest circle that it can hold downwind, with a tenth in hand; 0 if it can hover."""
        fastest_mps = self.cruise_speed_mps + self.max_wind_mps
        return 1.1 * fastest_mps**2 / self.acceleration_mps2 if self.fixed_wing else 0.0


class Camera(Settings):
    spectrum: Literal["thermal", "colour"] = Field("thermal", description="What a simulator draws for it.")
    width_px: int = Field(640, ge=16, le=16_384, description="Of the image.")
    height_px: int = Field(512, ge=16, le=16_384, description="Of the image.")
    field_of_view_deg: float = Field(
        32.0, ge=2, le=120, description="Across the image's width, at its widest."
    )
    period_s: float = Field(0.4, ge=0.2, le=5, description="Between frames.")
    delay_s: float = Field(0.2, ge=0, le=3, description="From exposure to detections.")
    detection_probability: float = Field(0.9, gt=0, le=0.99, description="Of a near object, in one frame.")
    half_detection_px: float = Field(6.0, gt=0, description="Pixels across an object that halve that.")
    false_alarms_per_frame: float = Field(0.2, ge=0, le=100, description="Mean, uniform over the image.")
    noise_px: float = Field(1.5, gt=0, le=100, description="Standard deviation of a detection.")
    min_depression_deg: float = Field(20.0, ge=5, le=60, description="Flatter rays are ignored.")
    slew_deg_per_s: float = Field(120.0, ge=1, le=1000, description="Of the gimbal, on each axis.")
    max_zoom: float = Field(1.0, ge=1, le=40, description="Optical; 1 is a fixed lens.")
    zoom_per_s: float = Field(
        2.0, gt=1, le=100, description="The factor by which zoom can change in a second."
    )

    @property
    def focal_px(self) -> float:
        return self.width_px / 2 / math.tan(math.radians(self.field_of_view_deg) / 2)


class Navigation(Settings):
    """Standard deviations on each axis. Noise is new in every sample; a bias drifts."""

    gps_noise_m: float = Field(0.3, ge=0, le=10, description="Horizontal.")
    gps_bias_m: float = Field(1.5, ge=0, le=10, description="Horizontal.")
    height_noise_m: float = Field(0.1, ge=0, le=10, description="Vertical.")
    height_bias_m: float = Field(0.5, ge=0, le=10, description="Vertical.")
    attitude_noise_deg: float = Field(0.2, ge=0, le=5, description="Of the camera's direction.")
    attitude_bias_deg: float = Field(0.2, ge=0, le=5, description="Of the camera's direction.")
    mount_bias_deg: float = Field(
        0.0, ge=0, le=5, description="Of the camera in its gimbal; learnt in flight."
    )
    stamp_bias_s: float = Field(0.0, ge=0, le=0.3, description="Of a frame's time; learnt in flight.")
    bias_time_s: float = Field(120.0, gt=0, description="Correlation time of the biases.")

    def ground_bias_m(self, height_m: float, away_m: Array) -> Array:
        """The bias of a place on level ground, as a circle. Flat rays stretch an error in tilt."""
        range_m2 = height_m**2 + away_m**2
        from_attitude_m2 = (
            math.radians(self.attitude_bias_deg) ** 2 * range_m2 * (1 + range_m2 / height_m**2) / 2
        )
        return np.sqrt(self.gps_bias_m**2 + from_attitude_m2)


class ObjectKind(Settings):
    label: Literal["person", "car", "van", "truck", "boat", "animal"] = Field(
        "person", description="What reports call it."
    )
    size_m: float = Field(1.0, gt=0, le=500, description="Typical width as the camera sees it.")
    hidden_share: float = Field(
        0.0, ge=0, le=0.9, description="The chance that cover hides it from any one of four sides."
    )
    speed_mps: float = Field(0.7, gt=0, le=50, description="Typical speed when moving.")
    course_time_s: float = Field(30.0, gt=0, description="How long it keeps a course.")
    spell_s: float = Field(900.0, gt=0, description="How long it stays still, or stays moving.")
    lifetime_s: float = Field(14_400.0, gt=0, description="How long it stays in the area.")
    turnover_s: float = Field(
        3600.0, gt=0, description="How long searched ground takes to fill with lost movers."
    )
