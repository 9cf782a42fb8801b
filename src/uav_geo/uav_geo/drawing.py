"""What every reader of a geographic file gives: single markers, lines and polygons, as yet unchecked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import pyproj

MAX_NESTING = 16
ToWrite = Sequence[tuple[Any, Mapping[str, Any]]]  # shapely geometries in metres, each with its properties


class Role(StrEnum):
    """What a shape is for, if its file says."""

    DRAWN = "drawn"
    ROUTE = "route"  # a line to fly, or a lone waypoint
    CORRIDOR = "corridor"  # its width is the property width_m
    FENCE = "fence"
    KEEP_OUT = "keep-out"
    HOME = "home"
    RALLY = "rally"


@dataclass(frozen=True, slots=True)
class Shape:
    kind: str  # "marker", "line", "polygon" or "empty feature"
    coordinates: Any  # nested as in GeoJSON, longitude first
    place: str  # in its file, for messages
    to_wgs84: pyproj.Transformer | None = None
    properties: Any = None
    role: Role = Role.DRAWN


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
