"""From the fleet's tracks and search map to what one camera has at stake."""

import math
from typing import NamedTuple

import numpy as np

from mot_tracker.map_grid import pooled, read_raster
from mot_tracker.nodes.models import moving_mode
from sensor_mgmt.look_ahead import Stakes
from sensor_mgmt.objectives import CHANCES, OBJECTIVES, Belief
from sensor_mgmt.settings import PointingParams
from uav_core.camera import SIDES, sides_of
from uav_core.columns import Array
from uav_core.messages import Finds, Tracks, Unfound
from uav_core.messages.sensing import CONFIRMED_EXISTENCE, CONFIRMED_HITS
from uav_geo.sight import SAMPLES, Sight

CELLS_ACROSS = 40  # the map is pooled to this within the camera's reach
MAX_TRACKS = 96  # those in reach with most at stake
MIN_SIGMA_M = 0.3  # what a few frames leave beyond the biases
SETTLED_HITS = 4 * CONFIRMED_HITS  # a track with this many has surely become a find
FIND_DELAY_NS = 3 * 10**9
FORGET_MISS_S = 30.0


class Outlook(NamedTuple):
    stakes: Stakes
    points_m: Array  # (m + 7n, 3): the cells, then each track's samples
    finds: Array  # (m,): objects that could be found in each cell, from where the camera is
    per_find: float  # the objective's usual gain from one
    rows: Array  # (n,) of the tracks, most at stake first
    hits_wanted: Array  # (n,) before each is a find; 0 if it is one

    def split(self, pd: Array) -> tuple[Array, Array]:
        """Detection probabilities (k, m + 7n), as those of the cells and of the tracks' samples."""
        cells = len(self.finds)
        return pd[:, :cells], pd[:, cells:].reshape(len(pd), -1, SAMPLES)


def hits_wanted(tracks: Tracks, finds: Finds | None, speed_mps: float, cutoff_m: float) -> Array:
    """Detections that each track still needs before the operator hears of it."""
    wanted = np.maximum(CONFIRMED_HITS - tracks.hits, 0)
    young = (tracks.hits < SETTLED_HITS) & (wanted == 0)
    lately = tracks.stamp_ns - tracks.seen_ns < FIND_DELAY_NS
    wanted[young & lately & (tracks.existence < CONFIRMED_EXISTENCE) & (tracks.hits < 2 * CONFIRMED_HITS)] = 1
    # Its detections may have been too far apart, or shared between aircraft.
    if len(rows := np.flatnonzero(young & ~lately)):
        reported = np.zeros(len(rows), np.bool_)
        if finds:
            apart_m = np.hypot(*(tracks.mean[rows, None, :2] - finds.position_m).transpose(2, 0, 1))
            near = apart_m < cutoff_m + speed_mps * (tracks.stamp_ns - finds.seen_ns) * 1e-9
            reported = (near & (finds.seen_ns >= tracks.born_ns[rows, None])).any(axis=1)
        wanted[rows[~reported]] = CONFIRMED_HITS
    return np.asarray(wanted)


class Assessor:
    def __init__(self, params: PointingParams) -> None:
        self._params, self._noise = params, moving_mode(params.objects).noise_m2ps3
        # Further ahead than this, a mover is lost whether or not it is seen now.
        useful_s = (3 * (params.pointing.cutoff_m / 8) ** 2 / self._noise) ** (1 / 3)
        self._horizon_s = min(params.pointing.horizon_s, useful_s)
        # Our misses never reach another aircraft's track, so without these we would stare at a stale one.
        self._missed: dict[tuple[int, int], Array] = {}  # by track and seen_ns: at each of its samples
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
        params, height_m = self._params, max(camera_m[2] - sight.terrain.height_m(*camera_m[:2]), 1.0)
        cells_m, cell_m, in_cells, findable = _cells_within(unfound, camera_m, reach_m)
        away_m = np.hypot(*(tracks.mean[:, :2] - camera_m[:2]).T)
        *detected_m, found_m = (
            params.navigation.ground_bias_m(height_m, np.append(away_m, reach_m / 2)) + MIN_SIGMA_M
        )
        missed = self._misses(tracks)
        fruitless = missed.mean(axis=1)
        # One shown where it was last seen is, to the score, a false track if it has left.
        unseen_s = (tracks.stamp_ns - tracks.seen_ns) * 1e-9
        existence = np.minimum(tracks.existence, 0.999) * np.exp(
            -unseen_s * (tracks.moving < 0.5) / params.objects.spell_s
        )
        existence *= fruitless / (1 - existence * (1 - fruitless))
        sigma_m, detected_sigma_m = self._sigmas_m(tracks, np.square(detected_m))
        elsewhere = max(float(unfound.values.sum() - in_cells.sum()), 0.0)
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
        per_find = float(worth.finds @ in_cells / in_cells.sum()) if in_cells.any() else 0.0
        per_find = per_find or float(worth.tracks.max(initial=0.0)) or 1.0
        wanted = hits_wanted(tracks, finds, params.objects.speed_mps, params.pointing.cutoff_m)
        curves = worth.tracks + (per_find * existence * (wanted > 0))[:, None] * CHANCES
        rows = np.flatnonzero((away_m < reach_m + sigma_m) & (curves[:, -1] > 0))
        rows = rows[np.argsort(-curves[rows, -1], kind="stable")[:MAX_TRACKS]]
        samples_m = sight.samples_m(tracks.mean[rows, :2], tracks.covariance[rows, :2, :2])
        stakes = Stakes(worth.finds * findable, curves[rows], missed[rows] / fruitless[rows, None])
        points_m = np.vstack([sight.terrain.drape(cells_m), samples_m])
        return Outlook(stakes, points_m, findable, per_find, rows, wanted[rows])

    def note_looks(self, tracks: Tracks, rows: Array, track_pd: Array) -> None:
        """Looks (k, n, samples) that will have been misses, unless a track's seen_ns changes."""
        for row, left in zip(rows.tolist(), (1 - track_pd).prod(axis=0), strict=True):
            if left.min() < 1:
                key = int(tracks.id[row]), int(tracks.seen_ns[row])
                self._missed[key] = np.maximum(left * self._missed.get(key, 1.0), 1e-6)

    def _misses(self, tracks: Tracks) -> Array:
        kept = math.exp(min(self._stamp_ns - tracks.stamp_ns, 0) * 1e-9 / FORGET_MISS_S)
        missed, before = np.ones((len(tracks.id), SAMPLES)), self._missed
        self._missed, self._stamp_ns = {}, tracks.stamp_ns
        for row, key in enumerate(zip(tracks.id.tolist(), tracks.seen_ns.tolist(), strict=True)):
            if key in before:
                missed[row] = self._missed[key] = before[key] ** kept
        return missed

    def _sigmas_m(self, tracks: Tracks, error_m2: Array) -> tuple[Array, Array]:
        """At the horizon: with no detection now, and with one of this variance, which sharpens velocity."""
        P, ahead_s = tracks.covariance, self._horizon_s
        pp, pv, vv = ((P[:, i, j] + P[:, i + 1, j + 1]) / 2 for i, j in ((0, 0), (0, 2), (2, 2)))
        wander_m2 = ahead_s**2 * vv + self._noise * ahead_s**3 / 3
        drift_m2 = np.maximum(2 * ahead_s * pv + wander_m2, 0.0)
        after_m2 = wander_m2 + ahead_s * pv * (2 * error_m2 - ahead_s * pv) / (pp + error_m2)
        # A track that is found again gets the further looks that it needs.
        after_m2 = after_m2.clip(0.0, np.minimum(drift_m2, (self._params.pointing.cutoff_m / 6) ** 2))
        return np.sqrt(pp + tracks.moving * drift_m2), np.sqrt(
            np.minimum(pp, error_m2) + tracks.moving * after_m2
        )


def _cells_within(unfound: Unfound, camera_m: Array, reach_m: float) -> tuple[Array, float, Array, Array]:
    """Pooled cells that hold something: centres (m, 2), their size, their objects, and those not hidden."""
    grid, values = read_raster(unfound)
    window = grid.window(camera_m[:2] - reach_m, camera_m[:2] + reach_m)
    values, step = values[window], math.ceil(2 * reach_m / grid.cell_m / CELLS_ACROSS)
    if not values.size:
        return np.empty((0, 2)), grid.cell_m, np.empty(0), np.empty(0)
    firsts = slice(window[0].start, window[0].stop, step), slice(window[1].start, window[1].stop, step)
    values, centres_m = pooled(values, step), grid.centres_m(firsts) + (step - 1) * grid.cell_m / 2
    row, column = kept = (
        (values > 0) & (((centres_m - camera_m[:2]) ** 2).sum(axis=2) < reach_m**2)
    ).nonzero()
    in_sight = unfound.in_sight.reshape(SIDES, *grid.shape)[:, *firsts][
        sides_of(camera_m, centres_m[kept]), row, column
    ]
    values = values[kept].astype(np.float64)
    return centres_m[kept], step * grid.cell_m, values, values * in_sight / 255
