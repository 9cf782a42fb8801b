"""A scenario's ground, from the user's elevation model."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from uav_core.errors import InputError
from uav_core.messages import Raster
from uav_geo.geodesy import LocalFrame

FINEST_CELL_M, MOST_CELLS_ACROSS = 5.0, 400


def read_terrain(path: Path, frame: LocalFrame, flown: Any, margin_m: float) -> tuple[Raster, float]:
    """Heights above the lowest ground, and that ground's own. The file must cover all that may be `flown`."""
    from scipy.ndimage import distance_transform_edt

    from uav_geo.elevation import read_heights

    west, south, east, north = flown.buffer(margin_m).bounds
    cell_m = max(max(east - west, north - south) / MOST_CELLS_ACROSS, FINEST_CELL_M)
    corner_m, shape = (
        np.array([west, south]),
        (math.ceil((north - south) / cell_m), math.ceil((east - west) / cell_m)),
    )
    heights_m = read_heights(path, frame.crs, corner_m, cell_m, shape)
    x, y = np.meshgrid(
        west + cell_m * (np.arange(shape[1]) + 0.5), south + cell_m * (np.arange(shape[0]) + 0.5)
    )
    needed = shapely.contains_xy(flown.buffer(cell_m), x, y)
    if (lacking := needed & np.isnan(heights_m)).any():
        latitude_deg, longitude_deg = frame.to_geodetic(float(x[lacking][0]), float(y[lacking][0]))
        raise InputError(
            f"{path}: no height for {max(lacking.sum() / needed.sum(), 0.001):.1%} of the ground within the "
            f"fence, as at {latitude_deg:.5f}, {longitude_deg:.5f}. Give a file that covers it all."
        )
    # Beyond the fence only the camera looks, so the nearest height will do.
    heights_m = heights_m[
        *distance_transform_edt(np.isnan(heights_m), return_distances=False, return_indices=True)
    ]
    # A peak that no aircraft can reach or look across must not raise their levels.
    reached = shapely.contains_xy(flown.convex_hull.buffer(2 * cell_m), x, y)
    heights_m = heights_m.clip(heights_m[reached].min(), heights_m[reached].max())
    lowest_m = float(heights_m.min())
    return Raster(0, corner_m, cell_m, shape[1], (heights_m - lowest_m).astype(np.float32).ravel()), lowest_m
