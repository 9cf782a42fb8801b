"""A mission's named places, which it carries as columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import islice
from typing import Any

import numpy as np

from uav_core.columns import Array
from uav_core.messages import Figure, Mission


class PlaceKind(IntEnum):
    POINT = 0
    LINE = 1
    AREA = 2
    SEGMENT = 3  # an area whose probability of detection is reported
    ZONE = 4  # an area whose comings and goings are reported
    COUNT_LINE = 5
    ROAD = 6

    @property
    def figure(self) -> Figure:
        if self in (PlaceKind.AREA, PlaceKind.SEGMENT, PlaceKind.ZONE):
            return Figure.AREA
        return Figure.POINT if self == PlaceKind.POINT else Figure.LINE


@dataclass(frozen=True, slots=True, eq=False)
class Place:
    name: str
    kind: PlaceKind
    parts: Sequence[Array]  # a point (1, 2), lines, or rings under the even-odd rule
    width_m: float = 0.0
    section_m: float = 0.0


def place_columns(places: Sequence[Place]) -> dict[str, Any]:
    """As fields of a `Mission`."""
    parts = [np.round(part, 1) for place in places for part in place.parts]
    return {
        "place_names": "\n".join(" ".join(place.name.split()) for place in places),
        "place_kind": np.array([place.kind for place in places], int),
        "place_width_m": np.array([place.width_m for place in places], float),
        "place_section_m": np.array([place.section_m for place in places], float),
        "place_parts": np.array([len(place.parts) for place in places], int),
        "place_part_ends": np.cumsum([len(part) for part in parts], dtype=int),
        "place_points_m": np.vstack([np.empty((0, 2)), *parts]),
    }


def places_of(mission: Mission) -> list[Place]:
    """Raises ValueError if the columns do not agree."""
    ends, counts = mission.place_part_ends, mission.place_parts
    sizes = np.diff(ends, prepend=0)
    if (
        counts.sum() != len(ends)
        or sizes.sum() != len(mission.place_points_m)
        or min([1, *sizes, *counts]) < 1
    ):
        raise ValueError("the places' parts do not add up")
    parts = iter(np.split(mission.place_points_m, ends[:-1]))
    names = mission.place_names.split("\n") if len(counts) else []
    columns = mission.place_kind, counts, mission.place_width_m, mission.place_section_m
    return [
        Place(name, PlaceKind(kind), list(islice(parts, count)), width_m, section_m)
        for name, kind, count, width_m, section_m in zip(names, *(c.tolist() for c in columns), strict=True)
    ]
