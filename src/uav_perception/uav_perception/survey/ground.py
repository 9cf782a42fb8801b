"""The ground under a recorded frame, and the camera's height over it. Every height has its datum stated."""

import math
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import Field
from scipy.ndimage import distance_transform_edt

from uav_core.columns import Array
from uav_core.config import Settings
from uav_core.messages import Raster
from uav_geo.elevation import read_heights
from uav_geo.geodesy import LocalFrame
from uav_geo.terrain import Terrain
from uav_perception.survey.viewpoints import Viewpoint

PATCH_DEG, CELL_M, CELLS = 0.01, 10.0, 500  # so there is ground for at least 1.9 km round any camera
LEAST_HEIGHT_M = 2.0


class Heights(Settings):
    terrain: Path | None = None
    takeoff: tuple[float, float] | None = None  # latitude and longitude
    geoid_m: float | None = Field(None, ge=-500, le=500)  # by which recorded altitudes exceed the terrain's
    ground_m: float | None = Field(None, ge=-1000, le=9000)  # of level ground, on the recorder's datum
    height_m: float | None = Field(None, ge=LEAST_HEIGHT_M, le=20_000)  # over the ground, throughout


class Patch(NamedTuple):
    frame: LocalFrame
    terrain: Terrain
    lacking: Array  # the cells that had no height

    def covers(self, points_m: Array) -> Array:
        cells = np.floor(points_m[:, :2] / CELL_M + CELLS / 2).astype(int)
        column, row = cells.clip(0, CELLS - 1).T
        return np.asarray(~self.lacking[row, column] & ((cells >= 0) & (cells < CELLS)).all(axis=1))


class Ground:
    def __init__(self, heights: Heights) -> None:
        self._heights, self.assumed = heights, set[str]()
        self._patch = lru_cache(maxsize=16)(self._read_patch)

    def under(self, viewpoint: Viewpoint, takeoff: tuple[float, float] | None) -> tuple[Patch, Array]:
        """With the camera's place in that patch's frame. Raises ValueError, with the fix."""
        patch, camera_m, ground_m = self._at(viewpoint.latitude_deg, viewpoint.longitude_deg)
        given, takeoff = self._heights, self._heights.takeoff or takeoff
        has_relative, has_altitude = map(math.isfinite, (viewpoint.above_takeoff_m, viewpoint.altitude_m))
        datum_m = given.geoid_m if given.terrain else given.ground_m
        if given.height_m:
            up_m = ground_m + given.height_m
        elif datum_m is not None and has_altitude:
            up_m = viewpoint.altitude_m - datum_m
        elif has_relative and given.terrain and takeoff:
            up_m = self._at(*takeoff)[2] + viewpoint.above_takeoff_m
        elif has_relative and not given.terrain:
            self.assumed.add(
                "The ground is taken as level with the take-off point. For hills, give --terrain."
            )
            up_m = viewpoint.above_takeoff_m
        else:
            fixes = ["--takeoff"] * has_relative + ["--geoid" if given.terrain else "--ground"] * has_altitude
            raise ValueError(
                f"its height over the ground is not known. Give {' or '.join([*fixes, '--height'])}"
            )
        if up_m - ground_m < LEAST_HEIGHT_M:
            raise ValueError(
                f"it is under {LEAST_HEIGHT_M:g} m over the ground. If it was flying, check the datum"
            )
        return patch, np.array([*camera_m, up_m])

    def _at(self, latitude_deg: float, longitude_deg: float) -> tuple[Patch, tuple[float, float], float]:
        patch = self._patch(round(latitude_deg / PATCH_DEG), round(longitude_deg / PATCH_DEG))
        place_m = patch.frame.to_map(latitude_deg, longitude_deg)
        if not patch.covers(np.array([place_m]))[0]:
            raise ValueError(
                f"{self._heights.terrain} has no height at {latitude_deg:.3f}, {longitude_deg:.3f}"
            )
        return patch, place_m, patch.terrain.height_m(*place_m)

    def _read_patch(self, row: int, column: int) -> Patch:
        frame, corner_m = LocalFrame(row * PATCH_DEG, column * PATCH_DEG), np.full(2, -CELLS * CELL_M / 2)
        heights_m = np.zeros((CELLS, CELLS))
        if self._heights.terrain:
            heights_m = read_heights(self._heights.terrain, frame.crs, corner_m, CELL_M, (CELLS, CELLS))
        if (lacking := np.isnan(heights_m)).any():
            nearest = distance_transform_edt(lacking, return_distances=False, return_indices=True)
            heights_m = np.zeros_like(heights_m) if lacking.all() else heights_m[*nearest]
        return Patch(frame, Terrain(Raster(0, corner_m, CELL_M, CELLS, heights_m.ravel())), lacking)
