"""What lies on the ground for a camera to see, apart from the objects."""

from typing import Any, Literal

import shapely
from pydantic import Field
from shapely.ops import substring

from uav_core.config import Settings


class Strip(Settings):
    kind: Literal["road", "canal", "runway"] = "road"
    points: tuple[tuple[float, float], ...] = Field(min_length=2, max_length=5000)
    width_m: float = Field(10.0, ge=1, le=100)
    gaps: tuple[tuple[float, float], ...] = ()  # from and to, in metres along it, where trees hide it

    @property
    def seen(self) -> list[Any]:
        """The lines between its gaps, which may overlap."""
        line, start_m, pieces = shapely.LineString(self.points), 0.0, []
        for from_m, to_m in (*sorted(map(sorted, self.gaps)), (line.length, line.length)):
            if start_m < (end_m := min(from_m, line.length)):
                pieces.append(substring(line, start_m, end_m))
            start_m = max(start_m, to_m)
        return pieces


class Scenery(Settings):
    rendered: bool = Field(False, description="Draw each frame, and run the real detector on it.")
    strips: tuple[Strip, ...] = Field(
        (),
        max_length=100,
        description="A list of `{kind, points, width_m, gaps}`. By default, the mission's roads.",
    )
