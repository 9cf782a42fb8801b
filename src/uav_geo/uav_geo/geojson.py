"""GeoJSON, read and written.

Places in messages are features, counted from 1, because most programs write the whole file on one line.
"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec
import pyproj

from uav_core.errors import InputError
from uav_geo.drawing import MAX_NESTING, Role, Shape, ToWrite
from uav_geo.geodesy import LocalFrame

KINDS = {"Point": "marker", "LineString": "line", "Polygon": "polygon"}


def write_features(path: Path, frame: LocalFrame, shapes: ToWrite) -> None:
    features = [
        {"type": "Feature", "geometry": shape.__geo_interface__, "properties": values}
        for shape, (_, values) in zip(frame.on_earth([each for each, _ in shapes]), shapes, strict=True)
    ]
    # Unlike the json module, msgspec writes NaN as null, which every reader accepts.
    content = msgspec.json.encode({"type": "FeatureCollection", "features": features}, enc_hook=_from_numpy)
    path.write_bytes(msgspec.json.format(content) + b"\n")


def _from_numpy(value: Any) -> Any:
    return value.tolist()


def geojson_shapes(item: Any, place: str, to_wgs84: pyproj.Transformer | None, depth: int) -> Iterator[Shape]:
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
            yield from geojson_shapes(
                feature, f"{place}: feature {number}{_title(feature)}", to_wgs84, depth + 1
            )
    elif kind == "GeometryCollection":
        for geometry in _list(item, "geometries", place):
            yield from geojson_shapes(geometry, place, to_wgs84, depth + 1)
    elif kind == "Feature" and item.get("geometry"):
        for shape in geojson_shapes(item["geometry"], place, to_wgs84, depth + 1):
            yield replace(shape, properties=item.get("properties"), role=_role(shape, item.get("properties")))
    elif kind != "Feature" and kind.removeprefix("Multi") not in KINDS:
        found = f"type {kind[:40]!r}" if "type" in item else "no 'type'"
        raise InputError(
            f"{place}: not GeoJSON: it has {found}, where 'FeatureCollection', 'Feature' or a geometry "
            "such as 'Polygon' belongs. Export or convert it to GeoJSON."
        )
    elif kind == "Feature" or not _list(item, "coordinates", place):
        yield Shape("empty feature", None, place, None)
    elif kind in KINDS:
        yield Shape(KINDS[kind], item["coordinates"], place, to_wgs84)
    else:
        for number, part in enumerate(item["coordinates"], start=1):
            single = {"type": kind.removeprefix("Multi"), "coordinates": part}
            yield from geojson_shapes(single, f"{place}, part {number}", to_wgs84, depth + 1)


def _role(shape: Shape, properties: Any) -> Role:
    """CalTopo tells a line that is to be searched from any other."""
    assigned = isinstance(properties, dict) and properties.get("class") == "Assignment"
    return Role.ROUTE if assigned and shape.kind == "line" else Role.DRAWN


def _list(item: dict[str, Any], member: str, place: str) -> list[Any]:
    if not isinstance(item.get(member), list):
        raise InputError(f"{place}: a {item['type']} needs a list of '{member}'. Add it, or export it again.")
    return item[member]


def _title(feature: Any) -> str:
    properties = feature.get("properties") if isinstance(feature, dict) else None
    title = name_of(properties) if isinstance(properties, dict) else ""
    return f" ({title[:40]!r})" if title else ""


def name_of(properties: Mapping[str, Any]) -> str:
    by_key = {key.casefold(): value for key, value in properties.items()}
    name = by_key.get("title") or by_key.get("name") or ""
    return f"{name:.15g}" if isinstance(name, float) else str(name).strip()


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
