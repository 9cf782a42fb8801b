"""From the fleet's tracks and search map to what one camera has at stake."""

import math
from typing import NamedTuple

import numpy as np

from mot_tracker.map_grid import read_raster
from mot_tracker.nodes.models import moving_mode
from sensor_mgmt.look_ahead import Stakes
from sensor_mgmt.objectives import CHANCES, OBJECTIVES, Belief
from sensor_mgmt.settings import PointingParams
from uav_core.camera import SIDES, side_of
from uav_core.columns import Array
from uav_core.kernels import typed
from uav_core.messages import Finds, Tracks, Unfound
from uav_core.messages.sensing import CONFIRMED_EXISTENCE, CONFIRMED_HITS
from uav_geo.sight import SAMPLES, Sight

CELLS_ACROSS = 40  # the map is pooled to this within the camera's reach
MAX_TRACKS = 96  # those in reach with most at stake
MIN_SIGMA_M = 0.3  # what a few frames leave beyond the biases
SETTLED_HITS = 4 * CONFIRMED_HITS  # a track with this many has surely become a find
FIND_DELAY_NS = 3 * 10**9
FORGET_MISS_S = 30.0
_NO_FINDS = np.empty((0, 2)), np.empty(0, np.int64)
_NEVER_MISSED = np.ones((1, SAMPLES))


class Outlook(NamedTuple):
    stakes: Stakes
    cells_m: Array  # (m, 3)
    samples_m: Array  # (7n, 3), of the tracks
    finds: Array  # (m,): objects that could be found in each cell, from where the camera is
    per_find: float  # the objective's usual gain from one
    rows: Array  # (n,) of the tracks, most at stake first
    hits_wanted: Array  # (n,) before each is a find; 0 if it is one

    def seen(self, sight: Sight, camera_m: Array, rotations: Array, zooms: Array) -> tuple[Array, Array]:
        """The detection probabilities in k looks of the cells (k, m), and of the tracks (k, n, 7)."""
        track_pd = sight.detection_probability(camera_m, rotations, self.samples_m, zooms)
        cell_pd = sight.detection_probability(camera_m, rotations, self.cells_m, zooms)
        return cell_pd, track_pd.reshape(len(rotations), len(self.rows), SAMPLES)


def hits_wanted(tracks: Tracks, finds: Finds | None, speed_mps: float, cutoff_m: float) -> Array:
    """Detections that each track still needs before the operator hears of it."""
    columns = tracks.hits, tracks.existence, tracks.mean, tracks.born_ns, tracks.seen_ns
    finds_m, finds_seen_ns = (finds.position_m, finds.seen_ns) if finds else _NO_FINDS
    return _hits_wanted(*columns, finds_m, finds_seen_ns, tracks.stamp_ns, speed_mps, cutoff_m)


@typed("i8[::1](i8[:], f8[:], f8[:, :], i8[:], i8[:], f8[:, :], i8[:], i8, f8, f8)")
def _hits_wanted(
    hits: Array, existence: Array, mean: Array, born_ns: Array, seen_ns: Array, finds_m: Array,
    finds_seen_ns: Array, now_ns: int, speed_mps: float, cutoff_m: float,
) -> Array:  # fmt: skip
    wanted = np.zeros(len(hits), np.int64)
    for i in range(len(hits)):
        if hits[i] < CONFIRMED_HITS:
            wanted[i] = CONFIRMED_HITS - hits[i]
        elif now_ns - seen_ns[i] < FIND_DELAY_NS:
            wanted[i] = existence[i] < CONFIRMED_EXISTENCE and hits[i] < 2 * CONFIRMED_HITS
        elif hits[i] < SETTLED_HITS:  # its detections may have been too far apart, or shared between aircraft
            wanted[i] = CONFIRMED_HITS
            for k in range(min(len(finds_m), len(finds_seen_ns))):
                apart_m = math.hypot(mean[i, 0] - finds_m[k, 0], mean[i, 1] - finds_m[k, 1])
                walked_m = speed_mps * (now_ns - finds_seen_ns[k]) * 1e-9
                wanted[i] *= not (apart_m < cutoff_m + walked_m and finds_seen_ns[k] >= born_ns[i])
    return wanted


class Assessor:
    def __init__(self, params: PointingParams) -> None:
        self._params, self._noise = params, moving_mode(params.objects).noise_m2ps3
        # Further ahead than this, a mover is lost whether or not it is seen now.
        useful_s = (3 * (params.pointing.cutoff_m / 8) ** 2 / self._noise) ** (1 / 3)
        self._horizon_s = min(params.pointing.horizon_s, useful_s)
        # Our misses never reach another aircraft's track, so without these we would stare at a stale one.
        self._missed = np.empty((0, SAMPLES))  # at each sample of the last tracks
        self._rows: dict[tuple[int, int], int] = {}  # by track and seen_ns
        self._stamp_ns = 0

    def assess(
        self,
        tracks: Tracks,
        finds: Finds | None,
        unfound: Unfound,
        sight: Sight,
        camera_m: Array,
        reach_m: float,
    ) -> Outlook:
        params, (east_m, north_m, up_m) = self._params, camera_m.tolist()
        height_m = max(up_m - sight.terrain.height_m(east_m, north_m), 1.0)
        cells_m, cell_m, in_cells, findable = _cells_within(unfound, camera_m, reach_m)
        away_m = np.hypot(tracks.mean[:, 0] - east_m, tracks.mean[:, 1] - north_m)
        errors_m = (
            params.navigation.ground_bias_m(height_m, np.concatenate([away_m, [reach_m / 2]])) + MIN_SIGMA_M
        )
        missed, found_m = self._misses(tracks), errors_m[-1]
        columns = tracks.existence, tracks.moving, tracks.covariance, tracks.stamp_ns - tracks.seen_ns
        model = params.objects.spell_s, self._noise, self._horizon_s, params.pointing.cutoff_m
        existence, sigma_m, detected_sigma_m, missed = _prospects(*columns, missed, errors_m, *model)
        within = float(in_cells.sum())
        elsewhere = max(float(unfound.values.sum()) - within, 0.0)
        span_m = unfound.cell_m * math.hypot(unfound.columns, len(unfound.values) / unfound.columns)
        worth = OBJECTIVES[params.pointing.policy](
            Belief(
                params.pointing.cutoff_m,
                existence,
                tracks.mean[:, :2],
                sigma_m,
                detected_sigma_m,
                cells_m,
                cell_m,
                in_cells,
                elsewhere,
                found_m,
                span_m,
            )
        )
        per_find = float(worth.finds @ in_cells) / within if within else 0.0
        per_find = per_find or float(worth.tracks.max(initial=0.0)) or 1.0
        wanted = hits_wanted(tracks, finds, params.objects.speed_mps, params.pointing.cutoff_m)
        curves = worth.tracks + (per_find * existence * (wanted > 0))[:, None] * CHANCES
        rows = ((away_m < reach_m + sigma_m) & (curves[:, -1] > 0)).nonzero()[0]
        rows = rows[(-curves[rows, -1]).argsort(kind="stable")[:MAX_TRACKS]]
        samples_m = sight.samples_m(tracks.mean.take(rows, 0), tracks.covariance.take(rows, 0))
        stakes = Stakes(worth.finds * findable, curves.take(rows, 0), missed.take(rows, 0))
        return Outlook(
            stakes, sight.terrain.drape(cells_m), samples_m, findable, per_find, rows, wanted[rows]
        )

    def note_looks(self, rows: Array, track_pd: Array) -> None:
        """Looks (k, n, samples) at the last tracks that will have been misses, unless a seen_ns changes."""
        self._missed[rows] = np.maximum((1 - track_pd).prod(axis=0) * self._missed[rows], 1e-6)

    def _misses(self, tracks: Tracks) -> Array:
        kept = math.exp(min(self._stamp_ns - tracks.stamp_ns, 0) * 1e-9 / FORGET_MISS_S)
        keys = list(zip(tracks.id.tolist(), tracks.seen_ns.tolist(), strict=True))
        rows = [self._rows.get(key, -1) for key in keys]
        self._missed = np.concatenate([self._missed, _NEVER_MISSED]).take(rows, 0) ** kept
        self._rows, self._stamp_ns = {key: row for row, key in enumerate(keys)}, tracks.stamp_ns
        return self._missed


@typed(
    "Tuple((f8[::1], f8[::1], f8[::1], f8[:, ::1]))"
    "(f8[:], f8[:], f8[:, :, :], i8[:], f8[:, ::1], f8[:], f8, f8, f8, f8)"
)
def _prospects(
    existence: Array, moving: Array, P: Array, unseen_ns: Array, missed: Array, errors_m: Array,
    spell_s: float, noise: float, ahead_s: float, cutoff_m: float,
) -> tuple[Array, Array, Array, Array]:  # fmt: skip
    """Each track's existence after our misses, and what they leave of each sample, scaled to a mean of 1.

    Between the two, its sigma at the horizon: with no detection now, and with one, which sharpens velocity.
    """
    count = len(existence)
    exists, sigma_m, detected_m, left = (
        np.empty(count),
        np.empty(count),
        np.empty(count),
        np.empty(missed.shape),
    )
    for i in range(count):
        fruitless = 0.0
        for k in range(SAMPLES):
            fruitless += missed[i, k] / SAMPLES
        for k in range(SAMPLES):
            left[i, k] = missed[i, k] / fruitless
        # One shown where it was last seen is, to the score, a false track if it has left.
        r = min(existence[i], 0.999) * math.exp(-unseen_ns[i] * 1e-9 * (moving[i] < 0.5) / spell_s)
        exists[i], error_m2 = r * fruitless / (1 - r * (1 - fruitless)), errors_m[i] ** 2
        pp, pv, vv = (
            (P[i, 0, 0] + P[i, 1, 1]) / 2,
            (P[i, 0, 2] + P[i, 1, 3]) / 2,
            (P[i, 2, 2] + P[i, 3, 3]) / 2,
        )
        wander_m2 = ahead_s**2 * vv + noise * ahead_s**3 / 3
        drift_m2 = max(2 * ahead_s * pv + wander_m2, 0.0)
        after_m2 = wander_m2 + ahead_s * pv * (2 * error_m2 - ahead_s * pv) / (pp + error_m2)
        # A track that is found again gets the further looks that it needs.
        after_m2 = min(max(after_m2, 0.0), drift_m2, (cutoff_m / 6) ** 2)
        sigma_m[i] = math.sqrt(pp + moving[i] * drift_m2)
        detected_m[i] = math.sqrt(min(pp, error_m2) + moving[i] * after_m2)
    return exists, sigma_m, detected_m, left


def _cells_within(unfound: Unfound, camera_m: Array, reach_m: float) -> tuple[Array, float, Array, Array]:
    """Pooled cells that hold something: centres (m, 2), their size, their objects, and those not hidden."""
    (grid, values), (x, y, _) = read_raster(unfound), camera_m.tolist()
    rows, columns = grid.window((x - reach_m, y - reach_m), (x + reach_m, y + reach_m))
    in_sight = unfound.in_sight.reshape(SIDES, *grid.shape)[:, rows, columns]
    corner_m = grid.corner_m + grid.cell_m * np.array([columns.start, rows.start])
    step = math.ceil(2 * reach_m / grid.cell_m / CELLS_ACROSS)
    table = _pool(values[rows, columns], in_sight, corner_m, grid.cell_m, step, camera_m, reach_m)
    return table[:2].T, step * grid.cell_m, table[2], table[3]


@typed("f8[:, :](f4[:, :], u1[:, :, :], f8[:], f8, i8, f8[:], f8)")
def _pool(
    values: Array, in_sight: Array, corner_m: Array, cell_m: float, step: int, camera_m: Array, reach_m: float
) -> Array:
    rows, columns = values.shape
    table, count = np.empty((4, (rows // step + 1) * (columns // step + 1))), 0
    for row in range(0, rows, step):
        for column in range(0, columns, step):
            x, y = corner_m[0] + (column + step / 2) * cell_m, corner_m[1] + (row + step / 2) * cell_m
            total = 0.0
            if (x - camera_m[0]) ** 2 + (y - camera_m[1]) ** 2 < reach_m**2:
                for i in range(row, min(row + step, rows)):
                    for j in range(column, min(column + step, columns)):
                        total += values[i, j]
            if total > 0:
                table[0, count], table[1, count], table[2, count] = x, y, total
                table[3, count] = total * in_sight[side_of(camera_m, x, y), row, column] / 255
                count += 1
    return table[:, :count]
