"""The fleet's search map, rebuilt from the prior and everyone's coverage."""

from operator import attrgetter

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
MOST_WAITING = 1000  # messages; a disabled node has no ticks
MAP, EPOCH, SIDE, NUMBER, SENDER, BOOT, LABELS = range(7)  # of a tile
_AS_BYTES = f"V{8 * LABELS}"
_TILE_COLUMNS = attrgetter("mission", "epoch", "side", "tile", "effort")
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
        self._heard: list[Coverage] = []  # since the last tick
        self._rows: dict[bytes, int] = {}  # by a tile's labels
        self._totals = np.zeros((256, TILE, TILE), np.uint8)
        self._settled_ns = 0

    @on(topics.MISSION)
    def on_mission(self, mission: Mission, now_ns: int) -> None:
        if map_key(mission) != self._key:
            self._map, self._key = search_map_of(mission, self.params.objects, EPOCHS_KEPT), map_key(mission)
            labels = np.frombuffer(b"".join(self._rows), np.int64).reshape(-1, LABELS)
            self._add(self._map, labels, self._totals[: len(labels)], now_ns)

    @on(topics.COVERAGE)
    @on(topics.PEER_COVERAGE)
    def on_coverage(self, coverage: Coverage, now_ns: int) -> None:
        if len(set(map(len, _TILE_COLUMNS(coverage)))) > 1:
            raise MessageError(f"machine {coverage.sender}'s coverage has columns of different lengths")
        self._heard.append(coverage)
        if len(self._heard) >= MOST_WAITING:
            self._take_in_heard(now_ns)

    def tick(self, now_ns: int) -> None:
        if self._heard:
            self._take_in_heard(now_ns)
        if self._map:
            self._map.advance(now_ns * 1e-9)
            if settle := (now_ns - self._settled_ns) * SETTLED_CELLS_PER_S >= self._map.prior.size * 10**9:
                self._settled_ns = now_ns
            self.publish(topics.SEARCH_MAP, self._map.unfound(now_ns, settle))

    def _take_in_heard(self, now_ns: int) -> None:
        """As one table, since a large fleet sends hundreds of short ones a second."""
        heard, self._heard, known = self._heard, [], self._rows
        *columns, effort = map(np.concatenate, zip(*map(_TILE_COLUMNS, heard), strict=True))
        labels = np.empty((len(effort), LABELS), np.int64)
        labels[:, :SENDER] = np.transpose(columns)
        labels[:, SENDER:] = np.repeat([(c.sender, c.boot) for c in heard], [len(c.tile) for c in heard], 0)
        rows = [known.setdefault(key, len(known)) for key in labels.view(_AS_BYTES).ravel().tolist()]
        while len(known) > len(self._totals):
            self._totals = np.concatenate([self._totals, np.zeros_like(self._totals)])
        steps = _raise_totals(self._totals, np.array(rows, np.int64), effort)
        if self._map:
            self._add(self._map, labels, steps, now_ns)

    def _add(self, search_map: SearchMap, labels: Array, steps: Array, now_ns: int) -> None:
        on_this_map = labels[:, MAP] == self._key[0]
        for epoch in sorted(set(labels[on_this_map, EPOCH].tolist())):
            some = on_this_map & (labels[:, EPOCH] == epoch)
            search_map.advance(min(epoch * search_map.epoch_s + 1, now_ns * 1e-9))
            search_map.note_misses(epoch, *_misses(labels[some], steps[some], *search_map.grid.shape))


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


@typed("Tuple((i8[::1], f8[::1]))(i8[:, :], u1[:, :, :], i8, i8)")
def _misses(labels: Array, steps: Array, rows: int, columns: int) -> tuple[Array, Array]:
    """As `note_misses` takes them, leaving out tiles that are not on the map."""
    cells, misses, count = np.empty(steps.size, np.int64), np.empty(steps.size), 0
    side, tile = labels[:, SIDE], labels[:, NUMBER]
    for k in range(len(tile)):
        south, west = TILE * (tile[k] // (columns // TILE)), TILE * (tile[k] % (columns // TILE))
        if 0 <= side[k] < SIDES and 0 <= tile[k] < rows * columns // TILE**2:
            for i in range(TILE):
                for j in range(TILE):
                    cells[count] = (side[k] * rows + south + i) * columns + west + j
                    misses[count] = _MISSES[steps[k, i, j]]
                    count += steps[k, i, j] > 0
    return cells[:count], misses[:count]
