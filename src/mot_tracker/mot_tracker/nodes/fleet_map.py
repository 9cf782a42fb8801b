"""The fleet's search map, rebuilt from the prior and everyone's coverage."""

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
from uav_core.messages import Coverage, Mission

EPOCHS_KEPT = 6
_NO_EFFORT = np.zeros((TILE, TILE), np.uint8)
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
        self._totals: dict[tuple[int, ...], Array] = {}  # by mission, epoch, side, tile, sender and boot

    @on(topics.MISSION)
    def on_mission(self, mission: Mission, now_ns: int) -> None:
        if map_key(mission) == self._key:
            return
        self._map, self._key = search_map_of(mission, self.params.objects, EPOCHS_KEPT), map_key(mission)
        for (map_id, epoch, side, tile, _, _), total in sorted(self._totals.items()):
            if map_id == mission.map_id:
                self._map.advance(min(epoch * self._map.epoch_s + 1, now_ns * 1e-9))
                self._add(map_id, epoch, side, tile, total)

    @on(topics.COVERAGE)
    @on(topics.PEER_COVERAGE)
    def on_coverage(self, coverage: Coverage, now_ns: int) -> None:
        if self._map:
            self._map.advance(now_ns * 1e-9)
        columns = coverage.mission, coverage.epoch, coverage.side, coverage.tile
        for map_id, epoch, side, tile, total in zip(
            *(c.tolist() for c in columns), coverage.effort, strict=True
        ):
            key = map_id, epoch, side, tile, coverage.sender, coverage.boot
            before = self._totals.get(key, _NO_EFFORT)
            self._totals[key] = after = np.maximum(before, total)
            self._add(map_id, epoch, side, tile, after - before)

    def tick(self, now_ns: int) -> None:
        if self._map:
            self._map.advance(now_ns * 1e-9)
            self.publish(topics.SEARCH_MAP, self._map.unfound(now_ns))

    def _add(self, map_id: int, epoch: int, side: int, tile: int, steps: Array) -> None:
        if self._map and map_id == self._key[0] and 0 <= side < SIDES:
            row, column = (TILE * each for each in divmod(tile, self._map.grid.shape[1] // TILE))
            if 0 <= row < self._map.grid.shape[0]:
                where = side, slice(row, row + TILE), slice(column, column + TILE)
                self._map.note_misses(epoch, where, _MISSES[steps])
