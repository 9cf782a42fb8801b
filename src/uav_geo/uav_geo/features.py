"""Areas and named features from any of the geographic files that Covey reads."""

import gc
import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from uav_core.errors import InputError
from uav_core.textfile import MEGABYTE, read_bytes, read_text, stated_format
from uav_geo.drawing import Role, Shape, counted
from uav_geo.geodesy import LocalFrame
from uav_geo.geojson import geojson_shapes, name_of
from uav_geo.gpx import gpx_shapes
from uav_geo.kml import kml_shapes, unzipped
from uav_geo.outlines import in_degrees, outline_polygon, polygons_in, positions_of
from uav_geo.position_lists import text_shapes
from uav_geo.qgc_plan import plan_shapes
from uav_geo.xmlfile import parse_xml

MAX_BYTES = 32 * MEGABYTE
MAX_VERTICES = 500_000
MAX_SPAN_M = 1_000_000  # at its edge, a flat map this wide stretches lengths by 0.1%
MAX_PROBLEMS_SHOWN = 10
MAX_EDGE_DEG = 0.05  # an edge this long, straight in degrees, bends by about a metre on the map
OTHER_FORMATS = (".dxf", ".gpkg", ".shp", ".xls", ".xlsx", ".zip")


@dataclass(frozen=True, slots=True)
class GeoArea:
    geometry: shapely.Polygon | shapely.MultiPolygon  # valid, in WGS84 (longitude, latitude)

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
    role: Role = Role.DRAWN

    def to_map(self, frame: LocalFrame) -> Any:
        return _to_map(self.geometry, frame)


@contextmanager
def _uncollected() -> Iterator[None]:
    """A parsed file is a tree with no cycles, which the collector would walk again and again as it grew."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_uncollected()
def read_shapes(path: Path, notes: list[str]) -> list[Shape]:
    """What is left out or repaired is added to `notes`, here and below."""
    if (stated := stated_format(path)) in OTHER_FORMATS:
        raise InputError(f"{path}: {stated} files are not read. Export it as GeoJSON, KML or GPX.")
    if stated in (".kml", ".kmz", ".gpx", ".xml"):
        content = read_bytes(path, MAX_BYTES)
        root = parse_xml(unzipped(content, path, MAX_BYTES) if stated == ".kmz" else content, str(path))
        return list(gpx_shapes(root) if root.tag == "gpx" else kml_shapes(root, path, notes))
    text = read_text(path, MAX_BYTES)
    if not text.lstrip().startswith(("{", "[")):
        if stated in (".geojson", ".json", ".plan"):
            raise InputError(f"{path}:1: not JSON; it starts with {text.lstrip()[:20]!r}. Check its name.")
        if text.count("\n") > MAX_VERTICES:
            raise InputError(f"{path}: over the limit of {MAX_VERTICES:,} lines. Simplify it.")
        return text_shapes(text, path, notes)
    document = _json(text, path)
    if isinstance(document, dict) and (stated == ".plan" or "fileType" in document):
        return plan_shapes(document, path, notes)
    return list(geojson_shapes(document, str(path), None, depth=0))


def read_features(path: Path, notes: list[str]) -> list[Feature]:
    """Each point, line and polygon."""
    return features_of(read_shapes(path, notes), path, notes)


def has_area(shapes: Sequence[Shape]) -> bool:
    return any(shape.kind == "polygon" or _is_closed_line(shape) for shape in shapes)


def area_of(shapes: Sequence[Shape], path: Path, notes: list[str]) -> GeoArea:
    """The union of the polygons or, if there are none, of the closed lines."""
    outlines = [(shape, shape.coordinates) for shape in shapes if shape.kind == "polygon"]
    if not outlines:
        outlines = [(shape, [shape.coordinates]) for shape in shapes if _is_closed_line(shape)]
        notes.append(
            f"{path}: no polygon, so the area is the inside of {counted(len(outlines), 'closed line')}."
        )
    unused = Counter(shape.kind for shape in shapes) - Counter(shape.kind for shape, _ in outlines)
    left_out = ", ".join(counted(count, kind) for kind, count in unused.items())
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
    area = GeoArea(polygons_in(shapely.union_all(polygons)))
    _check_size(area, path)
    return area


def features_of(shapes: Sequence[Shape], path: Path, notes: list[str]) -> list[Feature]:
    features, vertices = [], 0
    for shape in shapes:
        if shape.kind == "polygon":
            geometry = outline_polygon(
                shape.coordinates, shape.to_wgs84, shape.place, notes, shape.role == Role.FENCE
            )
        elif shape.kind in ("marker", "line"):
            positions = [shape.coordinates] if shape.kind == "marker" else shape.coordinates
            degrees = in_degrees(positions_of(positions, shape.place), shape.to_wgs84, shape.place)
            geometry = (
                shapely.linestrings(degrees) if np.ptp(degrees, axis=0).any() else shapely.points(degrees[0])
            )
        else:
            continue
        if (vertices := vertices + shapely.get_num_coordinates(geometry)) > MAX_VERTICES:
            raise InputError(f"{path}: over the limit of {MAX_VERTICES:,} vertices. Simplify it.")
        properties = shape.properties if isinstance(shape.properties, dict) else {}
        features.append(Feature(name_of(properties), geometry, properties, shape.role))
    return features


def _to_map(geometry: Any, frame: LocalFrame) -> Any:
    return shapely.transform(
        shapely.segmentize(geometry, MAX_EDGE_DEG),
        lambda points: np.column_stack(frame.to_map(points[:, 1], points[:, 0])),
    )


def _json(text: str, path: Path) -> Any:
    try:
        return json.loads(text, parse_int=float)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}:{error.lineno}: not valid JSON at column {error.colno} ({error.msg}). "
            "Correct it there, or export the file again."
        ) from None
    except RecursionError:
        raise InputError(f"{path}: nested too deeply. Export it again.") from None


def _is_closed_line(shape: Shape) -> bool:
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
