"""The range sensor, as the simulator and the detector both know it."""

from pydantic import Field

from uav_core.config import Settings


class RangeSensor(Settings):
    reach_m: float = Field(300.0, ge=20, le=5000, description="Of the all-round range sensor.")
    range_noise_m: float = Field(0.5, gt=0, le=10, description="Standard deviation.")
    bearing_noise_deg: float = Field(0.7, gt=0, le=5, description="Standard deviation.")
    detection_probability: float = Field(0.85, ge=0.5, le=0.99, description="In one sweep, if in view.")
    false_returns: float = Field(0.5, ge=0, le=10, description="Mean in one sweep.")
