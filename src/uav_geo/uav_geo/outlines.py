"""From the rings of coordinates in a user's file to a valid polygon in WGS84, or the reason why not."""

import json
import math
import re
from typing import Any

import numpy as np
import pyproj
import shapely
from numpy.typing import NDArray

from uav_core.errors import InputError

MAX_NEEDLE_WIDTH = 0.01  # as a fraction of its length
WIDE_DEG = 10.0  # nobody draws an area this large

# By a word in the reason that GEOS gives.
_FAULTS = {
    "intersection": "the outline crosses or touches itself near {}. Redraw it with its corners in order.",
    "outside": "a hole lies outside the outline near {}. List the outline first, and one outline a polygon.",
    "nested": "one hole lies inside another near {}. Remove it.",
    "disconnected": "holes cut the polygon in two near {}. Draw each piece as its own polygon.",
}


def outline_polygon(
    rings: list[Any],
    to_wgs84: pyproj.Transformer | None,
    place: str,
    notes: list[str],
    even_odd: bool = False,
) -> shapely.Polygon | shapely.MultiPolygon:
    """The polygon of an outline and its holes, cut at the antimeridian. Repairs are added to `notes`.

    With `even_odd`, an outline that crosses itself is read as an autopilot reads its fence.
    """
    rings_deg = [in_degrees(positions_of(ring, place), to_wgs84, place) for ring in rings]
    crosses_antimeridian = np.ptp(rings_deg[0][:, 0]) > 180
    if crosses_antimeridian:
        rings_deg = [np.column_stack([ring[:, 0] % 360, ring[:, 1]]) for ring in rings_deg]
    outline, *holes = (_closed(ring, place, notes) for ring in rings_deg)
    polygon = shapely.Polygon(outline, holes)
    if even_odd and not polygon.is_valid:
        notes.append(f"{place}: the fence crosses itself, so ground that it goes round twice is outside it.")
        polygon = polygons_in(shapely.union_all(shapely.get_parts(shapely.make_valid(polygon))))
    if not polygon.is_valid:
        reason, _, where = shapely.is_valid_reason(polygon).partition("[")
        advice = next(
            (text for word, text in _FAULTS.items() if word in reason), reason + " near {}. Redraw it."
        )
        raise InputError(
            f"{place}: " + advice.format(_shown([float(n) for n in re.findall(r"[^ \]]+", where)]))
        )
    if not crosses_antimeridian:
        return polygon
    west = polygon & shapely.box(0, -90, 180, 90)
    east = shapely.transform(polygon & shapely.box(180, -90, 360, 90), lambda points: points - (360, 0))
    return polygons_in(west | east)


def positions_of(line: Any, place: str) -> NDArray[np.float64]:
    """The first two numbers (n, 2) of each position; a height or a time may follow them."""
    numbers: list[float] = []  # flat, since a pair for each would keep the garbage collector busy
    for position in line if isinstance(line, list) and line else [line]:
        try:
            x, y = map(float, position[:2] if isinstance(position, (list, tuple)) else ())
        except (TypeError, ValueError):
            x = y = math.nan
        if not math.isfinite(x + y):
            raise InputError(
                f"{place}: {json.dumps(position)[:60]} is not a [longitude, latitude] pair. Check the "
                "numbers and the brackets: a polygon is [[[x, y], ...]] and a line is [[x, y], ...]."
            )
        numbers += x, y
    return np.array(numbers).reshape(-1, 2)


def polygons_in(geometry: shapely.Geometry) -> shapely.Polygon | shapely.MultiPolygon:
    """A geometry without the points and lines that cutting or rounding can leave beside its polygons."""
    polygons = [part for part in shapely.get_parts(geometry) if isinstance(part, shapely.Polygon)]
    return polygons[0] if len(polygons) == 1 else shapely.MultiPolygon(polygons)


def in_degrees(
    positions: NDArray[np.float64], to_wgs84: pyproj.Transformer | None, place: str
) -> NDArray[np.float64]:
    degrees = np.column_stack(to_wgs84.transform(*positions.T)) if to_wgs84 else positions
    outside = ~(np.abs(degrees) <= (180, 90)).all(axis=1)
    if not outside.any():
        return degrees
    if to_wgs84:
        fix = "Check it and the file's crs, and that east comes before north."
    elif outside.sum() > 1 and (np.abs(degrees).max() > 360 or np.ptp(degrees, axis=0).min() > WIDE_DEG):
        fix = "These look like metres, but the file names no crs. Export it in WGS84 (EPSG:4326)."
    elif outside.all() and (np.abs(degrees) <= (90, 180)).all():
        fix = "Put longitude first, then latitude."
    else:
        fix = "Longitude runs from -180 to 180 degrees, and latitude from -90 to 90."
    raise InputError(f"{place}: {_shown(positions[outside][0])} is not a longitude and latitude. {fix}")


def _closed(ring: NDArray[np.float64], place: str, notes: list[str]) -> NDArray[np.float64]:
    if len(ring) < 3 or shapely.linestrings(ring).convex_hull.area == 0:
        raise InputError(
            f"{place}: a ring encloses nothing. Give it three or more corners that are not in line."
        )
    if np.array_equal(ring[0], ring[-1]):
        return ring
    # A slip in the position that should repeat the first makes a needle, not a corner.
    tip = ring[[-2, -1, 0]]
    is_needle = np.linalg.norm(tip[0] - tip[2]) < MAX_NEEDLE_WIDTH * np.linalg.norm(tip[1] - tip[2])
    if len(ring) > 3 and is_needle and not shapely.linearrings(ring).is_simple:
        notes.append(
            f"{place}: left out the last position, {_shown(ring[-1])}, as a mistyped copy of the first."
        )
        return ring[:-1]
    notes.append(f"{place}: joined the last position of an unclosed ring to its first.")
    return ring


def _shown(position: NDArray[np.float64] | list[float]) -> str:
    return f"[{position[0]:.10g}, {position[1]:.10g}]"
