"""An aircraft's record of its own looks: its tracker's Poisson part, and the coverage that it shares."""

import numpy as np

from mot_tracker.search_map import EFFORT_STEP, MAX_EFFORT_STEPS, SearchMap, epoch_at
from uav_core.camera import Optics
from uav_core.columns import Array
from uav_core.messages import Scan
from uav_geo.terrain import Terrain


class OwnLooks:
    def __init__(self, search_map: SearchMap, optics: Optics, terrain: Terrain) -> None:
        self.map, self._optics, self._terrain = search_map, optics, terrain
        grid = search_map.grid
        self._cells_m = terrain.drape(grid.centres_m().reshape(-1, 2)).reshape(*grid.shape, 3)
        self._this_epoch = np.zeros(grid.shape)
        self._shared = grid.tiles(np.zeros(grid.shape, np.uint8))

    def starts_an_epoch(self, scan: Scan) -> bool:
        """If so, take the changed tiles before adding it."""
        return epoch_at(scan.stamp_ns * 1e-9) > self.map.epoch

    def add(self, scan: Scan) -> None:
        if self.starts_an_epoch(scan):
            self.map.advance(epoch_at(scan.stamp_ns * 1e-9))
            self._this_epoch[:], self._shared[:] = 0, 0
        corners_m = self._optics.footprint_m(scan.camera_m, scan.r_map_camera, self._terrain.lowest_m)
        # Higher ground is met sooner, somewhere between a corner and the aircraft.
        outline_m = np.vstack([corners_m, scan.camera_m[:2]])
        window = self.map.grid.window(outline_m.min(axis=0), outline_m.max(axis=0))
        cells_m = self._cells_m[window]
        seen = self._optics.detection_probability(scan.camera_m, scan.r_map_camera, cells_m)
        effort = -np.log1p(-seen).reshape(cells_m.shape[:2])
        self.map.effort[window] += effort
        self._this_epoch[window] += effort

    def take_changed_tiles(self) -> tuple[Array, Array]:
        """The numbers (n,) and totals (n, 8, 8) for this epoch of tiles changed since the last call."""
        totals = self.map.grid.tiles(
            np.minimum(self._this_epoch / EFFORT_STEP + 0.5, MAX_EFFORT_STEPS).astype(np.uint8)
        )
        changed = (totals != self._shared).any(axis=(2, 3))
        self._shared = totals
        return np.flatnonzero(changed), totals[changed]
