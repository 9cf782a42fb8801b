"""The fleet's search map, rebuilt from the prior and everyone's coverage."""

from itertools import groupby
from operator import itemgetter

import numpy as np

from mot_tracker.map_grid import TILE
from mot_tracker.nodes.models import map_key, search_map_of
from mot_tracker.search_map import EFFORT_STEP, SearchMap
from uav_core import topics
from uav_core.camera import SIDES
from uav_core.columns import Array
from uav_core.component import Component, on
from uav_core.config import Settings
from uav_core.equipment import ObjectKind
from uav_core.errors import MessageError
from uav_core.kernels import typed
from uav_core.messages import Coverage, Mission

EPOCHS_KEPT = 6
# A late look moves every walker on the map, so a larger map takes them less often.
SETTLED_CELLS_PER_S = 10_000
_MISSES = np.exp(-EFFORT_STEP * np.arange(256, dtype=np.float32))


class FleetMapParams(Settings):
    objects: ObjectKind = ObjectKind()


class FleetMap(Component[FleetMapParams]):
    name = "search_map"
    Params = FleetMapParams
    outputs = (topics.SEARCH_MAP,)
    period_s = 1.0

    def __init__(self, params: FleetMapParams) -> None:
        super().__init__(params)
        self._map: SearchMap | None = None
        self._key: tuple[object, ...] = (None,)
        self._rows: dict[tuple[int, ...], int] = {}  # by mission, epoch, side, tile, sender and boot
        self._totals = np.zeros((256, TILE, TILE), np.uint8)
        self._settled_ns = 0

    @on(topics.MISSION)
    def on_mission(self, mission: Mission, now_ns: int) -> None:
        if map_key(mission) == self._key:
            return
        self._map, self._key = search_map_of(mission, self.params.objects, EPOCHS_KEPT), map_key(mission)
        held = sorted((*key, row) for key, row in self._rows.items() if key[0] == mission.map_id)
        for epoch, tiles in groupby(held, itemgetter(1)):
            _, _, side, tile, _, _, rows = np.transpose(list(tiles))
            self._map.advance(min(epoch * self._map.epoch_s + 1, now_ns * 1e-9))
            self._add(self._map, epoch, side, tile, self._totals[rows])

    @on(topics.COVERAGE)
    @on(topics.PEER_COVERAGE)
    def on_coverage(self, coverage: Coverage, now_ns: int) -> None:
        maps, epochs, known = coverage.mission.tolist(), coverage.epoch.tolist(), self._rows
        if not len(maps) == len(epochs) == len(coverage.side) == len(coverage.tile) == len(coverage.effort):
            raise MessageError(f"machine {coverage.sender}'s coverage has columns of different lengths")
        keys = zip(maps, epochs, coverage.side.tolist(), coverage.tile.tolist(), strict=True)
        rows = [known.setdefault((*key, coverage.sender, coverage.boot), len(known)) for key in keys]
        while len(known) > len(self._totals):
            self._totals = np.concatenate([self._totals, np.zeros_like(self._totals)])
        steps = _raise_totals(self._totals, np.array(rows, np.int64), coverage.effort)
        if self._map:
            self._map.advance(now_ns * 1e-9)
            for map_id, epoch in sorted(periods := set(zip(maps, epochs, strict=True))):
                if map_id == self._key[0]:
                    some = (
                        (coverage.mission == map_id) & (coverage.epoch == epoch) if len(periods) > 1 else ...
                    )
                    self._add(self._map, epoch, coverage.side[some], coverage.tile[some], steps[some])

    def tick(self, now_ns: int) -> None:
        if self._map:
            self._map.advance(now_ns * 1e-9)
            if settle := (now_ns - self._settled_ns) * SETTLED_CELLS_PER_S >= self._map.prior.size * 10**9:
                self._settled_ns = now_ns
            self.publish(topics.SEARCH_MAP, self._map.unfound(now_ns, settle))

    @staticmethod
    def _add(search_map: SearchMap, epoch: int, side: Array, tile: Array, steps: Array) -> None:
        search_map.note_misses(epoch, *_misses(side, tile, steps, *search_map.grid.shape))


@typed("u1[:, :, ::1](u1[:, :, ::1], i8[:], u1[:, :, :])")
def _raise_totals(totals: Array, rows: Array, effort: Array) -> Array:
    """By how many steps each cell's total rose."""
    steps = np.zeros((len(rows), TILE, TILE), np.uint8)
    for k, row in enumerate(rows):
        for i in range(TILE):
            for j in range(TILE):
                if effort[k, i, j] > totals[row, i, j]:
                    steps[k, i, j], totals[row, i, j] = effort[k, i, j] - totals[row, i, j], effort[k, i, j]
    return steps


@typed("Tuple((i8[::1], f8[::1]))(i8[:], i8[:], u1[:, :, :], i8, i8)")
def _misses(side: Array, tile: Array, steps: Array, rows: int, columns: int) -> tuple[Array, Array]:
    """As `note_misses` takes them, leaving out tiles that are not on the map."""
    cells, misses, count = np.empty(steps.size, np.int64), np.empty(steps.size), 0
    for k in range(len(tile)):
        south, west = TILE * (tile[k] // (columns // TILE)), TILE * (tile[k] % (columns // TILE))
        if 0 <= side[k] < SIDES and 0 <= tile[k] < rows * columns // TILE**2:
            for i in range(TILE):
                for j in range(TILE):
                    cells[count] = (side[k] * rows + south + i) * columns + west + j
                    misses[count] = _MISSES[steps[k, i, j]]
                    count += steps[k, i, j] > 0
    return cells[:count], misses[:count]
