"""A scenario's keep-outs, typed or read from files."""

import math
from typing import Any, Self

import shapely
from pydantic import Field, model_validator

from covey.scenario.positions import MAX_DISTANCE_M, Position
from uav_core.config import Settings


class KeepOut(Settings):
    points: tuple[Position, ...] = Field((), max_length=2000)
    file: str | None = None
    radius_m: float = Field(0.0, ge=0, le=MAX_DISTANCE_M)

    @model_validator(mode="after")
    def _has_an_area(self) -> Self:
        if bool(self.points) == (self.file is not None):
            raise ValueError("needs either points or a file")
        if 0 < len(self.points) < 3 and not self.radius_m:
            raise ValueError("has no area. Give a radius_m, or three or more points")
        if len(self.points) >= 3 and not shapely.Polygon(self.points).is_valid:
            raise ValueError("has sides that cross. List its corners in order")
        return self

    def around(self, core: Any) -> Any:
        """A little larger than asked for, since chords cut a circle."""
        return (
            core.buffer(self.radius_m / math.cos(math.pi / 24) + 0.1, quad_segs=6) if self.radius_m else core
        )

    @property
    def shape(self) -> Any:
        """Of its points."""
        is_polygon = len(self.points) >= 3
        return self.around(
            shapely.Polygon(self.points) if is_polygon else shapely.MultiPoint(self.points).convex_hull
        )
