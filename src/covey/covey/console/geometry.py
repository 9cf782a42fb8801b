"""Places as the API gives them: [longitude, latitude]."""

from typing import Any

import numpy as np

from uav_core.columns import Array
from uav_core.messages import Mission
from uav_core.places import places_of
from uav_geo.geodesy import LocalFrame
from uav_geo.rings import split_rings, to_rings


def degrees(points_m: Array, frame: LocalFrame) -> Array:
    """Of points (..., 2 or 3)."""
    east_m, north_m = (np.array(points_m[..., axis], float) for axis in (0, 1))
    return np.stack(frame.to_geodetic(east_m, north_m)[::-1], axis=-1).round(6)


def rings(shape: Any, frame: LocalFrame) -> list[Array]:
    corners_m, ends = to_rings(shape)
    return split_rings(degrees(corners_m, frame), ends)


def airspace(mission: Mission, frame: LocalFrame) -> dict[str, Any]:
    area = split_rings(degrees(mission.area_m, frame), mission.area_ring_ends)
    return {
        "fence": split_rings(degrees(mission.fence_m, frame), mission.fence_ring_ends),
        "area": area * (mission.area_order >= 0),
        "aircraft": mission.aircraft,
        "homes": degrees(mission.homes_m, frame),
        "places": [
            {"name": each.name, "figure": each.kind.figure, "parts": [degrees(p, frame) for p in each.parts]}
            for each in places_of(mission)
        ],
    }
