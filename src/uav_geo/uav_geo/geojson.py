"""Areas and named features read from GeoJSON, and features written to it.

An area is the union of a file's polygons. Places in messages are features, counted from 1, because
most programs write the whole file on one line.
"""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pyproj
import shapely
from numpy.typing import NDArray

from uav_core.errors import InputError
from uav_core.textfile import MEGABYTE, read_text, stated_format
from uav_geo.geodesy import LocalFrame
from uav_geo.outlines import in_degrees, outline_polygon, polygons_in, positions_of

MAX_BYTES = 32 * MEGABYTE
MAX_VERTICES = 500_000
MAX_NESTING = 16
MAX_SPAN_M = 1_000_000  # at its edge, a flat map this wide stretches lengths by 0.1%
MAX_PROBLEMS_SHOWN = 10
MAX_EDGE_DEG = 0.05  # an edge this long, straight in degrees, bends by about a metre on the map
OTHER_FORMATS = (".csv", ".gpkg", ".gpx", ".kml", ".kmz", ".plan", ".poly", ".shp", ".waypoints", ".zip")
KINDS = {"Point": "marker", "LineString": "line", "Polygon": "polygon"}


@dataclass(frozen=True, slots=True)
class GeoArea:
    geometry: shapely.Polygon | shapely.MultiPolygon  # valid, in WGS84 (longitude, latitude)
    notes: tuple[str, ...] = ()  # what was left out or repaired

    def frame(self) -> LocalFrame:
        """A frame centred on the area."""
        longitudes_deg, latitudes_deg = shapely.get_coordinates(self.geometry).T
        return LocalFrame.around(latitudes_deg, longitudes_deg)

    def to_map(self, frame: LocalFrame) -> shapely.Polygon | shapely.MultiPolygon:
        """The area in metres east and north of the frame's origin, to the millimetre."""
        parts = shapely.get_parts(_to_map(self.geometry, frame))
        # Rounding joins the halves of an area that was cut at the antimeridian.
        return polygons_in(shapely.union_all(shapely.make_valid(parts), grid_size=0.001))


@dataclass(frozen=True, slots=True)
class Feature:
    name: str  # empty if it has none
    geometry: Any  # one point, line or polygon, in WGS84 (longitude, latitude)
    properties: Mapping[str, Any]

    def to_map(self, frame: LocalFrame) -> Any:
        return _to_map(self.geometry, frame)


@dataclass(frozen=True, slots=True)
class _Shape:
    kind: str  # "marker", "line", "polygon" or "empty feature"
    coordinates: Any
    place: str
    to_wgs84: pyproj.Transformer | None
    properties: Any = None  # of its feature


def read_area(path: Path) -> GeoArea:
    """The union of a GeoJSON file's polygons or, if it has none, of its closed lines."""
    shapes = list(_shapes(_read_json(path), str(path), None, depth=0))
    notes: list[str] = []
    outlines = [(shape, shape.coordinates) for shape in shapes if shape.kind == "polygon"]
    if not outlines:
        outlines = [(shape, [shape.coordinates]) for shape in shapes if _is_closed_line(shape)]
        notes.append(
            f"{path}: no polygon, so the area is the inside of {_counted(len(outlines), 'closed line')}."
        )
    unused = Counter(shape.kind for shape in shapes) - Counter(shape.kind for shape, _ in outlines)
    left_out = ", ".join(_counted(count, kind) for kind, count in unused.items())
    if not outlines:
        raise InputError(
            f"{path}: no polygon or closed line; it holds {left_out or 'nothing'}. Draw a polygon."
        )
    if left_out:
        notes.append(f"{path}: left out {left_out}.")
    vertices = sum(len(ring) for _, rings in outlines for ring in rings if isinstance(ring, list))
    if vertices > MAX_VERTICES:
        raise InputError(f"{path}: {vertices:,} vertices, over the limit of {MAX_VERTICES:,}. Simplify it.")

    polygons = []
    problems: list[str] = []
    for shape, rings in outlines:
        try:
            polygons.append(outline_polygon(rings, shape.to_wgs84, shape.place, notes))
        except InputError as error:
            problems += error.problems
    if len(problems) > MAX_PROBLEMS_SHOWN:
        problems[MAX_PROBLEMS_SHOWN:] = [f"{path}: and {len(problems) - MAX_PROBLEMS_SHOWN:,} more problems."]
    if problems:
        raise InputError(*problems)
    area = GeoArea(polygons_in(shapely.union_all(polygons)), tuple(notes))
    _check_size(area, path)
    return area


def read_features(path: Path, notes: list[str]) -> list[Feature]:
    """Each point, line and polygon of a GeoJSON file. Repairs are added to `notes`."""
    features, vertices = [], 0
    for shape in _shapes(_read_json(path), str(path), None, depth=0):
        if shape.kind == "polygon":
            geometry = outline_polygon(shape.coordinates, shape.to_wgs84, shape.place, notes)
        elif shape.kind in KINDS.values():
            positions = [shape.coordinates] if shape.kind == "marker" else shape.coordinates
            degrees = in_degrees(positions_of(positions, shape.place), shape.to_wgs84, shape.place)
            geometry = shapely.linestrings(degrees) if len(degrees) > 1 else shapely.points(degrees[0])
        else:
            continue
        if (vertices := vertices + shapely.get_num_coordinates(geometry)) > MAX_VERTICES:
            raise InputError(f"{path}: over the limit of {MAX_VERTICES:,} vertices. Simplify it.")
        properties = shape.properties if isinstance(shape.properties, dict) else {}
        features.append(Feature(_name(properties), geometry, properties))
    return features


def write_points(
    path: Path, frame: LocalFrame, points_m: NDArray[np.float64], properties: Sequence[Mapping[str, Any]]
) -> None:
    """A Point for each of points_m (n, 2)."""
    write_features(path, frame, shapely.points(np.reshape(points_m, (len(properties), 2))), properties)


def write_features(
    path: Path, frame: LocalFrame, shapes: Sequence[Any], properties: Sequence[Mapping[str, Any]]
) -> None:
    """Write a FeatureCollection, to about a centimetre, of shapely geometries in metres."""

    def to_degrees(points_m: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.column_stack(frame.to_geodetic(points_m[:, 0], points_m[:, 1])[::-1]).round(7)

    in_wgs84 = shapely.transform(shapely.orient_polygons(np.array(shapes, object)), to_degrees)
    features = [
        {"type": "Feature", "geometry": shape.__geo_interface__, "properties": values}
        for shape, values in zip(in_wgs84, properties, strict=True)
    ]
    # Unlike the json module, msgspec writes NaN as null, which every reader accepts.
    content = msgspec.json.encode({"type": "FeatureCollection", "features": features}, enc_hook=_from_numpy)
    path.write_bytes(msgspec.json.format(content) + b"\n")


def _to_map(geometry: Any, frame: LocalFrame) -> Any:
    return shapely.transform(
        shapely.segmentize(geometry, MAX_EDGE_DEG),
        lambda points: np.column_stack(frame.to_map(points[:, 1], points[:, 0])),
    )


def _from_numpy(value: Any) -> Any:
    return value.tolist()


def _read_json(path: Path) -> Any:
    convert = "Areas are read only from GeoJSON: export or convert it to that."
    if stated_format(path) in OTHER_FORMATS:
        raise InputError(f"{path}: a {stated_format(path)} file. {convert}")
    text = read_text(path, MAX_BYTES)
    if not text.lstrip().startswith(("{", "[")):
        raise InputError(f"{path}:1: not JSON; it starts with {text.lstrip()[:20]!r}. {convert}")
    try:
        return json.loads(text, parse_int=float)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}:{error.lineno}: not valid JSON at column {error.colno} ({error.msg}). "
            "Correct it there, or export the file again."
        ) from None
    except RecursionError:
        raise InputError(f"{path}: nested too deeply to be GeoJSON. Export it again.") from None


def _shapes(item: Any, place: str, to_wgs84: pyproj.Transformer | None, depth: int) -> Iterator[_Shape]:
    """Every single point, line and polygon in a GeoJSON object."""
    if depth > MAX_NESTING:
        raise InputError(f"{place}: collections are nested more than {MAX_NESTING} deep. Flatten them.")
    if isinstance(item, list) and depth == 0:
        item = {"type": "FeatureCollection", "features": item}
    if not isinstance(item, dict):
        raise InputError(f"{place}: not a GeoJSON feature or geometry. Export the file again as GeoJSON.")
    if item.get("crs"):
        to_wgs84 = _transformer(item["crs"], place)
    kind = str(item.get("type"))
    if kind == "FeatureCollection":
        for number, feature in enumerate(_list(item, "features", place), start=1):
            yield from _shapes(feature, f"{place}: feature {number}{_title(feature)}", to_wgs84, depth + 1)
    elif kind == "GeometryCollection":
        for geometry in _list(item, "geometries", place):
            yield from _shapes(geometry, place, to_wgs84, depth + 1)
    elif kind == "Feature" and item.get("geometry"):
        for shape in _shapes(item["geometry"], place, to_wgs84, depth + 1):
            yield replace(shape, properties=item.get("properties"))
    elif kind != "Feature" and kind.removeprefix("Multi") not in KINDS:
        found = f"type {kind[:40]!r}" if "type" in item else "no 'type'"
        raise InputError(
            f"{place}: not GeoJSON: it has {found}, where 'FeatureCollection', 'Feature' or a geometry "
            "such as 'Polygon' belongs. Export or convert it to GeoJSON."
        )
    elif kind == "Feature" or not _list(item, "coordinates", place):
        yield _Shape("empty feature", None, place, None)
    elif kind in KINDS:
        yield _Shape(KINDS[kind], item["coordinates"], place, to_wgs84)
    else:
        for number, part in enumerate(item["coordinates"], start=1):
            single = {"type": kind.removeprefix("Multi"), "coordinates": part}
            yield from _shapes(single, f"{place}, part {number}", to_wgs84, depth + 1)


def _list(item: dict[str, Any], member: str, place: str) -> list[Any]:
    if not isinstance(item.get(member), list):
        raise InputError(f"{place}: a {item['type']} needs a list of '{member}'. Add it, or export it again.")
    return item[member]


def _title(feature: Any) -> str:
    properties = feature.get("properties") if isinstance(feature, dict) else None
    title = _name(properties) if isinstance(properties, dict) else ""
    return f" ({title[:40]!r})" if title else ""


def _name(properties: Mapping[str, Any]) -> str:
    by_key = {key.casefold(): value for key, value in properties.items()}
    name = by_key.get("title") or by_key.get("name") or ""
    return f"{name:g}" if isinstance(name, float) else str(name).strip()


def _transformer(crs: Any, place: str) -> pyproj.Transformer:
    """From the `crs` member of the 2008 specification, in which x is always east."""
    try:
        properties = {"name": crs} if isinstance(crs, str) else crs["properties"]
        return _transformer_from(str(properties.get("name") or f"EPSG:{int(properties['code'])}"))
    except (pyproj.exceptions.ProjError, LookupError, TypeError, ValueError, AttributeError):
        raise InputError(
            f"{place}: unknown crs {json.dumps(crs)[:120]}. Export the file in WGS84 (EPSG:4326)."
        ) from None


@lru_cache(maxsize=8)  # some programs repeat the crs on every feature
def _transformer_from(name: str) -> pyproj.Transformer:
    return pyproj.Transformer.from_crs(name, "EPSG:4326", always_xy=True)


def _is_closed_line(shape: _Shape) -> bool:
    if shape.kind != "line":
        return False
    positions = positions_of(shape.coordinates, shape.place)
    return len(positions) > 3 and np.array_equal(positions[0], positions[-1])


def _check_size(area: GeoArea, path: Path) -> None:
    frame = area.frame()
    longitudes_deg, latitudes_deg = shapely.get_coordinates(area.geometry).T
    span_m = np.ptp(frame.to_map(latitudes_deg, longitudes_deg), axis=1).max()
    if not span_m <= MAX_SPAN_M:
        raise InputError(
            f"{path}: read as degrees, the area is {span_m / 1000:,.0f} km across; the limit is "
            f"{MAX_SPAN_M / 1000:,.0f} km. If the coordinates are metres, export it in WGS84 (EPSG:4326); "
            "otherwise look for a stray vertex or polygon."
        )
    if area.to_map(frame).area < 1.0:
        raise InputError(f"{path}: the area is under a square metre. Check its coordinates and its crs.")


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
