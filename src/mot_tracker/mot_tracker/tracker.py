"""The default tracker: a Poisson multi-Bernoulli filter with belief-propagation association.

Williams, "Marginal multi-Bernoulli filters: RFS derivation of MHT, JIPDA and association-based
MeMBer", IEEE Trans. Aerospace and Electronic Systems, 2015, in its track-oriented form. The caller
owns the Poisson part and passes it in as each scan's birth density.
"""

import math

import numpy as np

from mot_tracker import gaussian, lifecycle, mixture
from mot_tracker.arrays import Floats, one_each
from mot_tracker.association import associate
from mot_tracker.gating import gate
from mot_tracker.grid import Box, thin
from mot_tracker.mixture import Mixtures
from mot_tracker.motion import Motion, predict_banks
from mot_tracker.scan import XX, YY, Scan
from mot_tracker.tracks import Tracks
from mot_tracker.update import add_births, rows_needed, update_tracks
from uav_core.kernels import kernel

# More detections than this in a square of eight sigmas cannot be told apart, and the rest are dropped.
MAX_DETECTIONS_PER_SPOT = 64
_SPOT_SIGMAS = 8.0
_EVERYWHERE = (-math.inf, math.inf, -math.inf, math.inf)


class Tracker:
    """Call `update` with each scan, in time order.

    region: (west, east, south, north) in metres, if objects cease to exist on leaving it.
    max_tracks: beyond this many, the least likely go.
    """

    def __init__(self, motion: Motion, *, region: Box = _EVERYWHERE, max_tracks: int = 100_000) -> None:
        if max_tracks < 1:
            raise ValueError(f"max_tracks is {max_tracks}; it must be at least 1.")
        if not (region[0] < region[1] and region[2] < region[3]):
            raise ValueError(f"region is {region}; give (west, east, south, north), each pair rising.")
        self.motion = motion
        self.time_s = -math.inf
        self.dropped_detections = 0  # by MAX_DETECTIONS_PER_SPOT, since the start
        self.dropped_tracks = 0  # by max_tracks
        self._region, self._max_tracks = np.array(region, np.float64), max_tracks
        self._noises = np.array([mode.noise_m2ps3 for mode in motion.modes], np.float64)
        self._poles = np.array([mode.pole for mode in motion.modes])
        self._tracks: Mixtures = np.zeros(1, np.int64), np.empty(0), np.empty((0, gaussian.WIDTH))
        self._records = lifecycle.no_records()
        self._next_id = 0
        self._predicted_rows, self._updated_rows = _Rows(), _Rows()

    def update(self, scan: Scan) -> Tracks:
        """Predict to the scan's time and apply it. A bad scan raises ValueError and changes nothing."""
        detections, time_s = scan.table(), float(scan.time_s)
        if time_s < self.time_s:
            raise ValueError(f"The scan at {time_s} s is older than the last one, at {self.time_s} s.")
        predicted = self._predict(time_s - self.time_s if self.time_s > -math.inf else 0.0)
        detection_probability = _detection_probability(scan, predicted[2])
        self.time_s = time_s
        self._correct(predicted, detection_probability, self._without_bursts(detections), scan)
        if len(self._tracks[0]) - 1 > self._max_tracks:
            self._keep_likeliest()
        counts, values = self._records[0].copy(), self._records[1].copy()
        return Tracks(
            counts[lifecycle.ID],
            *mixture.summarise(self._tracks, len(self._noises)),
            counts[lifecycle.HITS],
            values[lifecycle.FIRST_SEEN_S],
            values[lifecycle.LAST_SEEN_S],
            self._detection,
        )

    def _predict(self, dt_s: float) -> Mixtures:
        start, weight, rows = self._tracks
        moved = self._predicted_rows.reserve(len(rows))
        weight = predict_banks(
            weight, rows, self._noises, self._poles, self.motion.mode_memory(dt_s), dt_s, moved
        )
        if dt_s > 0:
            mixture.survive(weight, moved, math.exp(-dt_s / self.motion.lifetime_s), self._region)
        return start, weight, moved

    def _correct(
        self, predicted: Mixtures, detection_probability: Floats, detections: Floats, scan: Scan
    ) -> None:
        k, m, least = len(self._noises), len(detections), self._records[1][lifecycle.LEAST_EXISTENCE]
        undetected, unseen = mixture.weigh_misses(predicted, detection_probability)
        pairs, ratio = gate(predicted, detections, least)
        owner = np.repeat(np.arange(len(unseen)), np.diff(pairs[0]))
        if scan.affinity and len(ratio):
            ratio *= np.maximum(scan.affinity(self._records[0][lifecycle.ID][owner], pairs[1]), 1e-12)
        probability, missed, unclaimed = associate(pairs, ratio, unseen, m)

        room = rows_needed(predicted, k, pairs, m)
        out = np.empty(len(unseen) + m + 1, np.int64), np.empty(room), self._updated_rows.reserve(room)
        origin, hit = update_tracks(
            predicted, k, detections, pairs, probability, undetected, missed / unseen, least, out
        )
        born, existence, least = lifecycle.weigh_births(detections, unclaimed)
        speed_sigma = float(self.motion.birth_speed_sigma_mps)
        self._tracks = add_births(out, len(origin), k, detections, born, existence, speed_sigma)
        self._records = lifecycle.carry_records(
            self._records, origin, hit, born, least, self._next_id, self.time_s
        )
        self._next_id += len(born)
        best, order = np.full(len(unseen), -1), np.argsort(probability)
        best[owner[order]] = pairs[1][order]
        detected = np.bincount(owner, probability, len(unseen))
        best[
            2 * detected
            < detected + np.add.reduceat(np.append(undetected, 0), predicted[0])[:-1] * missed / unseen
        ] = -1
        self._detection = np.concatenate([best[origin], born])

    def _without_bursts(self, detections: Floats) -> Floats:
        if len(detections) <= MAX_DETECTIONS_PER_SPOT:
            return detections
        kept = _thin_spots(detections)
        self.dropped_detections += len(detections) - len(kept)
        return kept

    def _keep_likeliest(self) -> None:
        (start, weight, _), (counts, values) = self._tracks, self._records
        existence = np.add.reduceat(weight, start[:-1])
        keep = np.zeros(len(existence), np.bool_)
        keep[np.argsort(-existence, kind="stable")[: self._max_tracks]] = True
        self._tracks = mixture.select(self._tracks, keep)
        self._records = counts.compress(keep, axis=1), values.compress(keep, axis=1)
        self._detection = self._detection[keep]
        self.dropped_tracks += len(keep) - self._max_tracks


class _Rows:
    """Room for Gaussians, reused from scan to scan: fresh pages would cost more than the arithmetic."""

    def __init__(self) -> None:
        self._rows = np.empty((0, gaussian.WIDTH))

    def reserve(self, count: int) -> Floats:
        if count > len(self._rows):
            self._rows = np.empty((2 * count, gaussian.WIDTH))
        return self._rows[:count]


def _detection_probability(scan: Scan, rows: Floats) -> Floats:
    if not callable(scan.detection_probability):
        return np.full(len(rows), float(scan.detection_probability))
    if len(rows) == 0:
        return np.empty(0)
    values = scan.detection_probability(*mixture.positions(rows))
    probability = one_each("The result of detection_probability", values, len(rows))
    if not _clip_probabilities(probability):
        raise ValueError("detection_probability returned a value that is not between 0 and 1.")
    return probability


@kernel
def _clip_probabilities(values: Floats) -> bool:
    """Forgive rounding, in place; False if a value is plainly no probability."""
    for i in range(len(values)):
        if not -1e-6 <= values[i] <= 1.0 + 1e-6:
            return False
        values[i] = min(max(values[i], 0.0), 1.0)
    return True


@kernel
def _thin_spots(detections: Floats) -> Floats:
    sharpness = 0.0
    for j in range(len(detections)):
        sharpness += math.sqrt(2.0 / (detections[j, XX] + detections[j, YY]))
    keep = thin(detections, _SPOT_SIGMAS * len(detections) / sharpness, MAX_DETECTIONS_PER_SPOT)
    return detections if keep.all() else detections[keep]
