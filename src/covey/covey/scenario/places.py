"""A scenario's named places, typed or read from files."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import shapely
from pydantic import Field, model_validator

from covey.scenario.positions import Position
from covey.scenario.work import plain
from uav_core.config import Places, Settings
from uav_core.errors import InputError
from uav_core.messages import Figure
from uav_core.places import Place, PlaceKind
from uav_geo.features import Feature, read_features
from uav_geo.geodesy import LocalFrame
from uav_geo.rings import split_rings, to_rings

TOLERANCE_M = 1.0  # finer detail would only cost radio time
WEIGHT_KEYS = ("weight", "poa")
LEAST_POINTS = {Figure.POINT: 1, Figure.LINE: 2, Figure.AREA: 3}
_FIGURES = {"Point": Figure.POINT, "LineString": Figure.LINE, "Polygon": Figure.AREA}


class PlaceSettings(Settings):
    name: str = Field("", max_length=100)
    kind: Literal["point", "line", "area", "segment", "zone", "count_line", "road"] | None = None
    points: tuple[Position, ...] = Field((), max_length=2000)
    file: str | None = None
    weight: float | None = Field(None, ge=0)
    width_m: float = Field(10.0, gt=0, le=500)
    section_m: float = Field(500.0, ge=20)

    @property
    def stated_kind(self) -> PlaceKind | None:
        return (
            PlaceKind[self.kind.upper()]
            if self.kind
            else PlaceKind.SEGMENT
            if self.weight is not None
            else None
        )

    @model_validator(mode="after")
    def _is_one_place_or_a_file(self) -> Self:
        kind, count = self.stated_kind, len(self.points)
        if self.file is not None:
            if count:
                raise ValueError("has both points and a file. Remove one")
        elif not (self.name.strip() and count):
            raise ValueError("needs a name and points, or a file")
        elif kind is not None and (
            count < LEAST_POINTS[kind.figure] or (kind == PlaceKind.POINT and count > 1)
        ):
            raise ValueError(
                f"has {count} points. A point takes one, a line two or more and an area three or more"
            )
        elif (
            count > 2
            and (kind is None or kind.figure == Figure.AREA)
            and not shapely.Polygon(self.points).is_valid
        ):
            raise ValueError("has sides that cross. List its corners in order, or give it `kind: line`")
        if self.weight is not None and kind != PlaceKind.SEGMENT:
            raise ValueError("has a weight, which only a segment can have")
        return self


class Gazetteer(NamedTuple):
    places: list[Place]
    weights: dict[str, float]  # of the segments that have one, by name
    notes: list[str]
    files: list[Path]


def read_places(
    settings: Sequence[PlaceSettings], places: Places, frame: LocalFrame, may_move: bool
) -> tuple[Gazetteer, LocalFrame]:
    """If the frame `may_move`, it goes to the middle of the first file."""
    found = Gazetteer([], {}, [], [])
    for row, each in enumerate(settings):
        key = f"mission.places.{row}"
        with places.blamed(key):
            if each.file is None:
                kind = (
                    each.stated_kind
                    if each.stated_kind is not None
                    else PlaceKind(min(len(each.points), 3) - 1)
                )
                _add(found, each, each.name, kind, [np.array(each.points)], each.weight)
            else:
                path = places.path(f"{key}.file", each.file)
                groups = _named_features(found, each, path)
                if may_move and not found.files:
                    corners = shapely.get_coordinates(
                        [feature.geometry for group in groups for feature in group]
                    )
                    frame = LocalFrame.around(corners[:, 1], corners[:, 0])
                found.files.append(path)
                for group in groups:
                    _add_group(found, each, path, group, frame)
    return found, frame


def plain_name(name: str) -> str:
    """One short line, with nothing that a terminal would act on."""
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", name).split())[:100]


def _add(
    found: Gazetteer,
    settings: PlaceSettings,
    name: str,
    kind: PlaceKind,
    parts: list[Any],
    weight: float | None,
) -> None:
    name = plain_name(name)
    if any(plain(place.name) == plain(name) for place in found.places):
        raise InputError(f"two places are called {name!r}. Rename one.")
    if kind == PlaceKind.ROAD and len(parts) > 1:
        raise InputError(f"the road {name!r} is in {len(parts)} pieces. Join them, or name each.")
    sizes = (settings.width_m, settings.section_m) if kind == PlaceKind.ROAD else ()
    found.places.append(Place(name, kind, parts, *sizes))
    if weight is not None and kind == PlaceKind.SEGMENT:
        found.weights[name] = weight


def _named_features(found: Gazetteer, settings: PlaceSettings, path: Path) -> list[list[Feature]]:
    """Every feature, or those of the kind's figure. Features that share a name are one place."""
    groups: dict[tuple[str, Figure], list[Feature]] = {}
    features, stated, left_out = read_features(path, found.notes), settings.stated_kind, 0
    for feature in features:
        name, figure = feature.name or settings.name, _figure_of(feature)
        if name and (stated is None or stated.figure == figure):
            groups.setdefault((plain(name), figure), []).append(feature)
        else:
            left_out += 1
    if not groups:
        wanted = "feature" if stated is None else stated.figure.name.lower()
        raise InputError(
            f"{path}: no {wanted} with a title or name. Name the features, or give the place a `name`."
        )
    if left_out:
        found.notes.append(
            f"{path}: left out {left_out} features that have no name, or are not of the kind asked for."
        )
    return list(groups.values())


def _figure_of(feature: Feature) -> Figure:
    return _FIGURES[feature.geometry.geom_type.removeprefix("Multi")]


def _add_group(
    found: Gazetteer, settings: PlaceSettings, path: Path, group: list[Feature], frame: LocalFrame
) -> None:
    figure, stated = _figure_of(group[0]), settings.stated_kind
    name, shape = group[0].name or settings.name, shapely.union_all([each.to_map(frame) for each in group])
    shape = (shapely.line_merge(shape) if figure == Figure.LINE else shape).simplify(TOLERANCE_M)
    if shape.geom_type == "MultiPoint":
        raise InputError(f"{path}: {len(group)} markers are called {name!r}. Rename all but one.")
    if figure == Figure.LINE and len(group) == 1:
        shape = group[0].to_map(frame).simplify(TOLERANCE_M)  # in the direction drawn
    lines = [shapely.get_coordinates(part) for part in shapely.get_parts(shape)]
    weight = _weight_of(group[0], path, settings.weight)
    usual = PlaceKind.SEGMENT if weight is not None and figure == Figure.AREA else PlaceKind(figure)
    parts = split_rings(*to_rings(shape)) if figure == Figure.AREA else lines
    _add(found, settings, name, usual if stated is None else stated, parts, weight)


def _weight_of(feature: Feature, path: Path, otherwise: float | None) -> float | None:
    given = [
        value
        for key, value in feature.properties.items()
        if key.casefold() in WEIGHT_KEYS and value not in (None, "")
    ]
    try:
        weight = float(str(given[0]).replace(",", ".").rstrip("% ")) if given else otherwise
    except ValueError:
        weight = -1.0
    if weight is not None and not 0 <= weight < np.inf:
        raise InputError(
            f"{path}: the weight of {feature.name!r} is {str(given[0])[:20]!r}. Give a number of 0 or more."
        )
    return weight
