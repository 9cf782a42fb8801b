"""Steep country. Aircraft fly level above the highest ground, so low ground can be too far below to search.

It is named before launch and never shown as searched. A band of heights gives it a mission of its own.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import shapely

from covey.scenario.ground import read_terrain
from covey.scenario.schema import HEIGHTS_M, Scenario
from covey.scenario.site import Site
from mot_tracker.map_grid import read_raster
from mot_tracker.prior import prior_of
from sensor_mgmt.objectives import OBJECTIVES
from uav_core.camera import Optics
from uav_core.columns import Array
from uav_core.config import Places
from uav_core.equipment import Camera, ObjectKind
from uav_core.errors import InputError
from uav_core.messages import Mission, Raster, Unfound
from uav_geo.outlines import polygons_in
from uav_geo.rings import from_cells, from_rings

# Of the range at which detection halves. A frame then detects a sixth as much as it can, and
# further off many objects are glimpsed, which the map counts, but are never seen enough to become finds.
SIGHT_RANGES = 1.5
LEAST_SHARE = 0.01
BAND_KEY = "mission.ground_m"
NO_CREDIT = (
    "Ground too far below the aircraft counts as not searched, whatever was found there. "
    "All the objects that were expected on it count as left."
)


@dataclass(frozen=True, slots=True)
class LowGround:
    shape: Any
    what: str
    fix: str


class Viewing(NamedTuple):
    camera: Camera
    kind: ObjectKind
    policy: str
    band_m: Sequence[float] | None

    @classmethod
    def of(cls, scenario: dict[str, Any]) -> Self:
        """From a scenario as a log holds it."""
        camera, kind = Camera(**scenario["fleet"]["camera"]), ObjectKind(**scenario["objects"]["kind"])
        return cls(camera, kind, scenario["pointing"]["policy"], scenario["mission"]["ground_m"])


def low_ground(viewing: Viewing, mission: Mission, terrain: Raster, origin_m: float) -> LowGround | None:
    """Of the area to be searched. Any lane may go to the highest aircraft, so that one decides."""
    camera, kind, policy, band_m = viewing
    zoom = camera.max_zoom if policy in OBJECTIVES else 1.0
    sight_m = SIGHT_RANGES * zoom * Optics(camera, kind.size_m).half_range_m
    floor_m = math.ceil(origin_m + mission.levels_m.max() - sight_m)
    if mission.area_order < 0 or floor_m <= min(band_m or [origin_m + terrain.values.min()]):
        return None
    area, heights_m = from_rings(mission.area_m, mission.area_ring_ends), _heights_m(terrain, origin_m)
    shape = polygons_in(area & _ground(heights_m < floor_m, terrain))
    if (share := shape.area / area.area) < LEAST_SHARE:
        return None
    which = "All of the area"
    fix = "Keep the fence and the homes off higher ground, fly lower or with fewer, or fit a longer lens."
    if share < 1 - LEAST_SHARE:
        which = f"{share:.0%} of the area, its ground below {floor_m} m,"
        centres_m = read_raster(terrain)[0].centres_m().transpose(2, 0, 1)
        inside_m = heights_m[shapely.contains_xy(area.buffer(terrain.cell_m), *centres_m)]
        inside_m = inside_m.clip(*sorted(band_m or HEIGHTS_M))
        low_m, high_m = math.floor(inside_m.min()), math.ceil(inside_m.max())
        fix = (
            f"Search the ground from {floor_m} to {high_m} m in one mission, "
            f"and from {low_m} to {floor_m} m in the next ({BAND_KEY})."
        )
    what = (
        f"{which} is too far below the aircraft. "
        f"A {kind.label} there is under {camera.half_detection_px / SIGHT_RANGES:.2g} pixels across, "
        "and may be missed, so that ground counts as not searched."
    )
    return LowGround(shape, what, f"They fly level, above the highest ground in the fence. {fix}")


def vouched(unfound: Unfound, mission: Mission, low: LowGround | None) -> Unfound:
    """The search map as the operator is shown it, with no credit for glimpses of low ground."""
    if low is None:
        return unfound
    grid, prior = prior_of(mission)
    if read_raster(unfound)[0].shape != grid.shape:
        return unfound
    is_low, prior = grid.shares_inside(low.shape).ravel() > 0, prior.ravel()
    glimpsed = float(prior[is_low] @ unfound.seen[is_low]) / 255 / mission.expected_objects
    return replace(
        unfound,
        values=np.maximum(unfound.values, prior * is_low, dtype=np.float32),
        seen=unfound.seen * ~is_low,
        detected_share=max(unfound.detected_share - glimpsed, 0.0),
    )


def keep_to_band(site: Site, scenario: Scenario, places: Places) -> None:
    """Cut the site's area down to the ground between two heights."""
    if not scenario.mission.ground_m:
        return
    low_m, high_m = sorted(scenario.mission.ground_m)
    if not scenario.terrain.file:
        raise InputError(f"{places.of(BAND_KEY)}: a band of heights needs an elevation model. Give one.")
    with places.blamed("terrain.file"):
        raster, lowest_m = read_terrain(
            places.path("terrain.file", scenario.terrain.file), site.frame, site.area, 0.0
        )
    heights_m = _heights_m(raster, lowest_m)
    # Neighbouring bands overlap a little, so that no ground falls between them.
    band = _ground((low_m <= heights_m) & (heights_m <= high_m), raster).buffer(raster.cell_m, quad_segs=1)
    if not (kept := polygons_in(site.area & band)).area:
        raise InputError(
            f"{places.of(BAND_KEY)}: no ground of the area is between {low_m:g} and {high_m:g} m. "
            f"Choose from {heights_m.min():.0f} to {heights_m.max():.0f} m."
        )
    if (left_m2 := site.area.area - kept.area) > raster.cell_m**2:
        site.notes.append(
            f"Left out {left_m2 / 1e4:.1f} of {site.area.area / 1e4:.1f} ha, as not between {low_m:g} and "
            f"{high_m:g} m. Search that ground in another mission."
        )
    site.area = kept


def _heights_m(raster: Raster, origin_m: float) -> Array:
    return origin_m + read_raster(raster)[1].astype(float)


def _ground(is_in: Array, raster: Raster) -> Any:
    return from_cells(is_in, raster.corner_m, raster.cell_m).simplify(raster.cell_m)
