"""What lies on the ground for a camera to see, apart from the objects."""

from typing import Literal

from pydantic import Field

from uav_core.config import Settings


class Strip(Settings):
    kind: Literal["road", "canal", "runway"] = "road"
    points: tuple[tuple[float, float], ...] = Field(min_length=2, max_length=5000)
    width_m: float = Field(10.0, ge=1, le=100)
    gaps: tuple[tuple[float, float], ...] = ()  # from and to, in metres along it, where trees hide it


class Scenery(Settings):
    rendered: bool = Field(
        False, description="Draw each frame, and run the real [detector](vision.md) on it."
    )
    strips: tuple[Strip, ...] = Field(
        (),
        max_length=100,
        description="A list of `{kind, points, width_m, gaps}`. By default, the mission's roads.",
    )
