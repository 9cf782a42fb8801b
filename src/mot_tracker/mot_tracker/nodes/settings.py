"""The scenario's choice of tracker."""

from typing import Literal

from pydantic import Field

from uav_core.config import Settings


class Tracking(Settings):
    method: Literal["pmb"] = Field("pmb", description="How each aircraft associates detections with tracks.")
