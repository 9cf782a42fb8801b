"""An aircraft's record of its own looks: its tracker's Poisson part, and the coverage that it shares."""

import math

import numpy as np

from mot_tracker.map_grid import TILE
from mot_tracker.search_map import EFFORT_STEP, MAX_EFFORT_STEPS, SearchMap
from uav_core.camera import SIDES, side_of
from uav_core.columns import Array
from uav_core.kernels import typed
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
        east_m, north_m = zip(*corners_m.tolist(), scan.camera_m[:2].tolist(), strict=True)
        rows, columns = self.map.grid.window((min(east_m), min(north_m)), (max(east_m), max(north_m)))
        cells_m = self._cells_m[rows, columns]
        seen = sight.detection_probability(*view, cells_m, scan.zoom)
        record = self._this_epoch, self._touched
        self.map.note_misses(
            self.map.epoch, *_note_look(*record, rows.start, columns.start, cells_m, seen, scan.camera_m)
        )

    def take_changed_tiles(self) -> tuple[Array, Array, Array]:
        """The sides (n,), numbers (n,) and totals (n, 8, 8) for this epoch of tiles that have changed."""
        side, row, column = touched = self._touched.nonzero()
        steps = self.map.grid.tiles(self._this_epoch)[touched] / EFFORT_STEP
        totals = np.minimum(steps + 0.5, MAX_EFFORT_STEPS).astype(np.uint8)
        changed = (totals != self._shared[touched]).any(axis=(1, 2))
        self._shared[touched], self._touched[:] = totals, False
        return side[changed], (row * self._touched.shape[2] + column)[changed], totals[changed]


@typed("Tuple((i8[::1], f8[::1]))(f4[:, :, ::1], b1[:, :, ::1], i8, i8, f8[:, :, :], f8[:], f8[:])")
def _note_look(
    effort: Array, touched: Array, south: int, west: int, cells_m: Array, seen: Array, camera_m: Array
) -> tuple[Array, Array]:
    """Add a window's detection probabilities to the record, and give them as `note_misses` takes them."""
    cells, misses, count = np.empty(len(seen), np.int64), np.empty(len(seen)), 0
    for k, chance in enumerate(seen):
        if chance:
            i, j = divmod(k, cells_m.shape[1])
            side, row, column = side_of(camera_m, cells_m[i, j, 0], cells_m[i, j, 1]), south + i, west + j
            effort[side, row, column] -= math.log(1 - chance)
            touched[side, row // TILE, column // TILE] = True
            cells[count], misses[count] = (
                (side * effort.shape[1] + row) * effort.shape[2] + column,
                1 - chance,
            )
            count += 1
    return cells[:count], misses[:count]
