"""What the ground station's last search map claims: each segment's coverage, and the ground not searched."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely

from mot_tracker.map_grid import read_raster
from mot_tracker.prior import prior_of
from uav_core.messages import Mission, Unfound
from uav_core.places import PlaceKind, places_of
from uav_geo.rings import from_cells, from_parts, from_rings

SEARCHED = 0.5  # ground with a lower probability of detection is "not searched"


@dataclass(frozen=True, slots=True)
class Segment:
    name: str
    pod: float | None  # for an object that stayed in it; a part outside the area is unseen; None if all is
    unfound: float  # objects still expected there


@dataclass(frozen=True, slots=True)
class Searched:
    segments: list[Segment]  # the whole area first
    shapes: list[Any]  # of those
    unsearched: Any


def searched(mission: Mission, unfound: Unfound | None) -> Searched:
    grid, prior = prior_of(mission)
    values, seen = prior, np.zeros(grid.shape)
    if unfound and read_raster(unfound)[0].shape == grid.shape:
        values, seen = unfound.values.reshape(grid.shape), unfound.seen.reshape(grid.shape) / 255
    area = from_rings(mission.area_m, mission.area_ring_ends)
    named = [("area", area)] + [
        (p.name, from_parts(p.parts)) for p in places_of(mission) if p.kind == PlaceKind.SEGMENT
    ]
    segments, in_area = [], np.maximum(grid.shares_inside(area), 1e-9)
    for name, shape in named:
        shares = np.minimum(grid.shares_inside(shape) / in_area, 1.0)
        expected = float((shares * prior).sum())
        detected = (shares * prior * seen).sum() * (1 - (shape - area).area / shape.area)
        # Rounded down, so that it never claims certainty.
        pod = min(int(1000 * detected / expected), 999) / 1000 if expected else None
        segments.append(Segment(name, pod, round(float((shares * values).sum()), 3)))
    left = from_cells((seen < SEARCHED) & (prior > 0), grid.corner_m, grid.cell_m) & area
    left = shapely.union_all([left, *(shape - area for _, shape in named)])
    unsearched = shapely.MultiPolygon([part for part in shapely.get_parts(left) if part.area])
    return Searched(segments, [shape for _, shape in named], unsearched)
