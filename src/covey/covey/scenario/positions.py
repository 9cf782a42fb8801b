"""A scenario's positions: metres from the origin, or a latitude and longitude typed as text."""

import math
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, ValidationInfo

from uav_geo.geodesy import LocalFrame
from uav_geo.positions import parse_position

MAX_DISTANCE_M = 100_000


@dataclass(slots=True)
class Typing:
    """The frame into which typed positions go. Without one, the first of them is its origin."""

    frame: LocalFrame | None = None


def _in_metres(value: Any, info: ValidationInfo) -> Any:
    if not isinstance(value, str):
        return value
    try:
        degrees = parse_position(value)
    except ValueError as error:
        raise ValueError(f"{value[:60]!r} {error}") from None
    typing = info.context or Typing()
    typing.frame = typing.frame or LocalFrame(*degrees)
    if (away_m := math.hypot(*(point_m := typing.frame.to_map(*degrees)))) > MAX_DISTANCE_M:
        raise ValueError(
            f"{value[:60]!r} is {away_m / 1000:,.0f} km from the rest. Check its signs and order"
        )
    return point_m


Coordinate = Annotated[float, Field(ge=-MAX_DISTANCE_M, le=MAX_DISTANCE_M)]
Position = Annotated[tuple[Coordinate, Coordinate], BeforeValidator(_in_metres)]
