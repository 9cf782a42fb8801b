"""The scenario's choice of how cameras are pointed."""

from typing import Literal

from pydantic import Field

from uav_core.config import Settings
from uav_core.equipment import Airframe, Camera, Navigation, ObjectKind
from uav_core.identity import Identity
from uav_core.plugins import Plugins


class Pointing(Settings):
    policy: Literal["gospa", "ospa", "hausdorff", "wasserstein", "information", "sweep", "fixed"] = Field(
        "gospa", description="The objective, or a baseline that ignores the belief."
    )
    cutoff_m: float = Field(25.0, gt=0, description="An estimate further off than this is no use.")
    horizon_s: float = Field(10.0, ge=0, description="Errors are judged up to this far ahead.")
    look_ahead: int = Field(5, ge=1, le=12, description="Frames that are planned together.")
    effort: float = Field(1e-4, ge=0, description="Expected finds that a radian of slewing must be worth.")
    tilt_deg: float = Field(32.0, ge=0, le=90, description="Of `sweep` and `fixed`, below the horizon.")
    sweep_deg: float = Field(55.0, ge=0, le=180, description="Of `sweep`, to each side.")
    sweep_s: float = Field(12.0, gt=0, description="Of `sweep`, there and back.")


class PointingParams(Settings):
    identity: Identity = Identity()
    pointing: Pointing = Pointing()
    camera: Camera = Camera()
    objects: ObjectKind = ObjectKind()
    navigation: Navigation = Navigation()
    plugins: Plugins = Plugins()


class ScoutParams(PointingParams):
    airframe: Airframe = Airframe()
