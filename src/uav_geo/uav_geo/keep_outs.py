"""No-fly zones from a file, which may hold a whole country's."""

from pathlib import Path
from typing import Any

import numpy as np
import shapely

from uav_core.errors import InputError
from uav_geo.drawing import Role, Shape, counted
from uav_geo.features import Feature, features_of, has_area, read_shapes
from uav_geo.geodesy import LocalFrame
from uav_geo.outlines import in_degrees, outline_polygon, positions_of


def read_keep_outs(path: Path, frame: LocalFrame, near: Any, thin: bool, notes: list[str]) -> list[Any]:
    """Shapely geometries on the map that may touch `near`. Markers and open lines count if `thin` ones do."""
    shapes = [
        each
        for each in read_shapes(path, notes)
        if each.role in (Role.DRAWN, Role.KEEP_OUT) and each.coordinates
    ]
    if not (has_area(shapes) or (shapes and thin)):
        raise InputError(
            f"{path}: no polygon or closed line to keep out of. For markers and lines, give a radius_m."
        )
    kept, left_out = [], 0
    for shape in shapes:
        if not (hull := _hull(shape, frame)).intersects(near):
            continue
        if has_area([shape]):
            rings = shape.coordinates if shape.kind == "polygon" else [shape.coordinates]
            try:
                kept.append(
                    Feature("", outline_polygon(rings, shape.to_wgs84, shape.place, notes), {}).to_map(frame)
                )
            except InputError:
                notes.append(
                    f"{shape.place}: it is not a simple polygon, so all that it spans is kept out of."
                )
                kept.append(hull)
        elif thin:
            kept += [each.to_map(frame) for each in features_of([shape], path, notes)]
        else:
            left_out += 1
    if left_out:
        notes.append(
            f"{path}: left out {counted(left_out, 'marker or open line')}. To avoid them, give a radius_m."
        )
    if not kept:
        notes.append(f"{path}: none of its zones is near the mission.")
    return kept


def _hull(shape: Shape, frame: LocalFrame) -> Any:
    lines = {"marker": [[shape.coordinates]], "line": [shape.coordinates]}.get(shape.kind, shape.coordinates)
    positions = np.vstack([positions_of(line, shape.place) for line in lines])
    degrees = in_degrees(positions, shape.to_wgs84, shape.place)
    # The hull of a zone across the antimeridian would go the long way round.
    degrees[:, 0] = degrees[0, 0] + (degrees[:, 0] - degrees[0, 0] + 180) % 360 - 180
    return Feature("", shapely.multipoints(degrees).convex_hull, {}).to_map(frame).convex_hull
