"""The fleet's search map, rebuilt from the prior and everyone's coverage."""

import numpy as np

from mot_tracker.nodes.models import search_map_of
from mot_tracker.search_map import EFFORT_STEP, TILE, SearchMap, epoch_at
from uav_core import topics
from uav_core.columns import Array
from uav_core.component import Component, on
from uav_core.config import Settings
from uav_core.equipment import ObjectKind
from uav_core.messages import Coverage, Mission, Raster

_NO_EFFORT = np.zeros((TILE, TILE), np.uint8)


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
        self._map_id: int | None = None
        self._totals: dict[tuple[int, ...], Array] = {}  # by sender, boot, mission, epoch, tile

    @on(topics.MISSION)
    def on_mission(self, mission: Mission, now_ns: int) -> None:
        if mission.map_id == self._map_id:
            return
        self._map, self._map_id = search_map_of(mission, self.params.objects), mission.map_id
        self._map.advance(epoch_at(now_ns * 1e-9))
        for (_, _, map_id, epoch, tile), total in self._totals.items():
            self._revise(map_id, epoch, tile, _NO_EFFORT, total)

    @on(topics.COVERAGE)
    @on(topics.PEER_COVERAGE)
    def on_coverage(self, coverage: Coverage, now_ns: int) -> None:
        if self._map:
            self._map.advance(epoch_at(now_ns * 1e-9))
        places = zip(coverage.mission.tolist(), coverage.epoch.tolist(), coverage.tile.tolist(), strict=True)
        for place, total in zip(places, coverage.effort, strict=True):
            key = (coverage.sender, coverage.boot, *place)
            self._revise(*place, self._totals.get(key, _NO_EFFORT), total)
            self._totals[key] = total

    def tick(self, now_ns: int) -> None:
        if self._map:
            self._map.advance(epoch_at(now_ns * 1e-9))
            grid, unfound = self._map.grid, self._map.unfound().astype("float32").ravel()
            self.publish(
                topics.SEARCH_MAP, Raster(now_ns, grid.corner_m, grid.cell_m, grid.shape[1], unfound)
            )

    def _revise(self, map_id: int, epoch: int, tile: int, before: Array, after: Array) -> None:
        if self._map and map_id == self._map_id and tile < self._map.effort.size // TILE**2:
            self._map.revise_tile(tile, epoch, before * EFFORT_STEP, after * EFFORT_STEP)
