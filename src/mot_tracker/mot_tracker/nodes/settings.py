"""The scenario's choice of tracker."""

from typing import Literal

from pydantic import Field

from mot_tracker.methods import METHODS
from uav_core.config import Settings


class Tracking(Settings):
    method: Literal[METHODS] = Field(
        "pmb", description="How each aircraft associates detections with tracks."
    )
