"""An aircraft's record of its own looks: its tracker's Poisson part, and the coverage that it shares."""

import numpy as np

from mot_tracker.map_grid import TILE
from mot_tracker.search_map import EFFORT_STEP, MAX_EFFORT_STEPS, SearchMap
from uav_core.camera import SIDES, sides_of
from uav_core.columns import Array
from uav_core.messages import Scan
from uav_geo.sight import Sight


class OwnLooks:
    def __init__(self, search_map: SearchMap, sight: Sight) -> None:
        self.map, self._sight = search_map, sight
        grid = search_map.grid
        self._cells_m = sight.terrain.drape(grid.centres_m().reshape(-1, 2)).reshape(*grid.shape, 3)
        self._this_epoch = np.zeros((SIDES, *grid.shape), np.float32)
        self._shared = grid.tiles(np.zeros((SIDES, *grid.shape), np.uint8))
        self._touched = np.zeros(self._shared.shape[:3], np.bool_)

    def starts_an_epoch(self, scan: Scan) -> bool:
        """If so, take the changed tiles before adding it."""
        return self.map.epoch_at(scan.stamp_ns * 1e-9) > self.map.epoch

    def add(self, scan: Scan) -> None:
        if self.starts_an_epoch(scan):
            self.map.advance(scan.stamp_ns * 1e-9)
            self._this_epoch[:], self._shared[:] = 0, 0
        sight, view = self._sight, (scan.camera_m, scan.r_map_camera)
        corners_m = sight.optics.footprint_m(*view, sight.terrain.lowest_m, scan.zoom)
        # Higher ground is met sooner, somewhere between a corner and the aircraft.
        outline_m = np.vstack([corners_m, scan.camera_m[:2]])
        window = self.map.grid.window(outline_m.min(axis=0), outline_m.max(axis=0))
        cells_m = self._cells_m[window]
        seen = sight.detection_probability(*view, cells_m, scan.zoom).reshape(cells_m.shape[:2])
        row, column = cells = seen.nonzero()
        side, misses = sides_of(scan.camera_m, cells_m[cells]), 1 - seen[cells]
        row, column = row + window[0].start, column + window[1].start
        self.map.note_misses(self.map.epoch, (side, row, column), misses)
        self._this_epoch[side, row, column] -= np.log(misses)
        self._touched[side, row // TILE, column // TILE] = True

    def take_changed_tiles(self) -> tuple[Array, Array, Array]:
        """The sides (n,), numbers (n,) and totals (n, 8, 8) for this epoch of tiles that have changed."""
        side, row, column = touched = self._touched.nonzero()
        steps = self.map.grid.tiles(self._this_epoch)[touched] / EFFORT_STEP
        totals = np.minimum(steps + 0.5, MAX_EFFORT_STEPS).astype(np.uint8)
        changed = (totals != self._shared[touched]).any(axis=(1, 2))
        self._shared[touched], self._touched[:] = totals, False
        return side[changed], (row * self._touched.shape[2] + column)[changed], totals[changed]
