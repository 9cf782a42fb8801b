"""Lays a mission out for a fleet: homes, fence, and the sizes that follow from the camera."""

import math
from typing import Any

import numpy as np
import shapely

from formation_control.shapes import grid_slots
from sensor_mgmt.looks import sharp_zoom
from uav_core.camera import Optics
from uav_core.columns import Array
from uav_core.equipment import Airframe
from uav_guidance.airspace import Spacing

HOMES_ABREAST = 10
LEG_S = 30.0  # short enough to share out evenly
LEG_TURN_RADII = 12.0  # long enough that a fixed-wing is not always turning
CELLS_ACROSS_FOOTPRINT = 3
TARGET_CELLS = 60_000


def lane_spacing_m(optics: Optics, height_m: float, fixed_tilt_rad: float | None) -> float:
    """A steered camera sees as far as its reach on each side, and half of that is kept as overlap.

    A fixed one sees the width of its image where the middle meets the ground.
    """
    width_m = _footprint_width_m(optics, height_m)
    if fixed_tilt_rad is None:
        return max(optics.reach_m(height_m), width_m)
    return width_m / math.sin(max(fixed_tilt_rad, optics.min_depression_rad))


def leg_length_m(airframe: Airframe) -> float:
    return max(LEG_S * airframe.cruise_speed_mps, LEG_TURN_RADII * airframe.loiter_radius_m)


def cell_m(optics: Optics, height_m: float, area: Any) -> float:
    """A look counts for a whole cell or not at all, so cells are small beside even a zoomed one."""
    finest_m = (
        _footprint_width_m(optics, height_m) / float(sharp_zoom(optics, height_m)) / CELLS_ACROSS_FOOTPRINT
    )
    return max(finest_m, math.sqrt(area.envelope.area / TARGET_CELLS))


def place_homes(count: int, area: Any, fence: Any | None, spacing: Spacing) -> Array:
    """Homes (count, 2) in ranks beside the area, or within it if the fence leaves no room outside."""
    gap_m = spacing.lane_gap_m
    slots_m = grid_slots(count, gap_m, HOMES_ABREAST)
    centre_m = shapely.get_coordinates(area.convex_hull.centroid)[0]
    room = fence.buffer(-spacing.fence_room_m) if fence else None
    for facing in np.array([[0.0, 1.0], [1.0, 0.0], [0.0, -1.0], [-1.0, 0.0]]):
        behind_m = ((centre_m - shapely.get_coordinates(area)) @ facing).max() + gap_m
        homes_m = centre_m - behind_m * facing + slots_m @ np.array([facing, [-facing[1], facing[0]]])
        if room is None or room.contains(shapely.MultiPoint(homes_m)):
            return homes_m
    return homes_about(shapely.get_coordinates(shapely.point_on_surface(room or fence))[0], count, spacing)


def homes_about(middle_m: Array, count: int, spacing: Spacing) -> Array:
    square_m = grid_slots(count, spacing.lane_gap_m, math.ceil(math.sqrt(count)))
    return middle_m + square_m - square_m.mean(axis=0)


def fence_around(area: Any, places_m: Array, room_m: float) -> Any:
    """A convex fence that leaves `room_m` around the area and the places (n, 2)."""
    hull = shapely.MultiPoint(np.vstack([shapely.get_coordinates(area), places_m])).convex_hull
    return hull.buffer(1.1 * room_m, quad_segs=2).simplify(0.01 * room_m)


def _footprint_width_m(optics: Optics, height_m: float) -> float:
    return 2 * height_m * float(optics.centre_px[0]) / optics.focal_px
