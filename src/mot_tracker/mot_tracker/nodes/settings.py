"""The scenario's choice of tracker."""

from typing import Literal

from pydantic import Field

from uav_core.config import Settings


class Tracking(Settings):
    method: Literal["pmb", "gnn", "pdaf", "jpda", "mht", "pmbm", "phd", "cphd", "particle"] = Field(
        "pmb", description="How each aircraft associates detections with tracks."
    )
    motion: Literal["imm", "single"] = Field(
        "imm", description="imm: objects either stand or move. single: one model, of objects that move."
    )
