"""What a tracking method is, and the steps that the Gaussian ones share."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mot_tracker import component, detections, mixture
from mot_tracker.arrays import Floats, Ints, one_each
from mot_tracker.gating import Pairs, gate, owners
from mot_tracker.lifecycle import Records
from mot_tracker.mixture import Mixtures
from mot_tracker.motion import Motion, predict_banks
from mot_tracker.scan import Affinity, DetectionProbability, Steering
from mot_tracker.tracks import Tracks
from uav_core.kernels import kernel

# The seconds, `Motion.table()`, the modes' memory, the chance of survival, the region, and room for the rows.
Moving = tuple[float, Floats, float, float, Floats, Floats]


class Look(NamedTuple):
    """A scan that has been checked."""

    time_s: float
    table: Floats  # see `detections`
    detection_probability: float | DetectionProbability
    affinity: Affinity | None
    first_id: int  # a track that starts at the scan's detection j is named first_id + j
    steering: Steering | None = None


class Filter(ABC):
    """A method's states are never changed once made, so a `Tracker` can go back to one for a late scan."""

    def __init__(self, motion: Motion, region: Floats, class_count: int, max_tracks: int) -> None:
        self.motion, self.region, self.class_count, self.max_tracks = motion, region, class_count, max_tracks
        self.dropped_tracks = 0  # by max_tracks

    @abstractmethod
    def start(self) -> Any:
        """The state with no tracks."""

    @abstractmethod
    def step(self, state: Any, dt_s: float, look: Look) -> tuple[Any, Tracks]:
        """Predict by dt_s and apply the look."""

    def likeliest(self, existence: Floats) -> Ints:
        """The indices, in order, of the `max_tracks` that stay."""
        self.dropped_tracks += len(existence) - self.max_tracks
        return np.sort(np.argsort(-existence, kind="stable")[: self.max_tracks])


class Evidence(NamedTuple):
    """Predicted mixtures, and how a look bears on them."""

    predicted: Mixtures
    undetected: Floats  # each component's weight, if missed
    unseen: Floats  # each mixture's chance of making no detection
    pairs: Pairs
    ratio: Floats  # see `gate`


class GaussianFilter(Filter):
    def __init__(self, motion: Motion, region: Floats, class_count: int, max_tracks: int) -> None:
        super().__init__(motion, region, class_count, max_tracks)
        self.k, self._modes = len(motion.modes), motion.table()
        self.sigmas = float(motion.birth_speed_sigma_mps), float(motion.acceleration_sigma_mps2)
        self.width = component.width(motion.accelerates, class_count)
        # Reused from scan to scan: fresh pages would cost more than the arithmetic.
        self._predicted_rows = np.empty((0, self.width))

    def no_mixtures(self) -> Mixtures:
        return np.zeros(1, np.int64), np.empty(0), np.empty((0, self.width))

    def weigh(self, mixtures: Mixtures, ids: Ints, least: Floats, dt_s: float, look: Look) -> Evidence:
        """Predict and gate. `ids` and `least` are each mixture's track and least existence."""
        predicted, chance = self.look_for(mixtures, ids, dt_s, look)
        undetected, unseen = mixture.weigh_misses(predicted, chance)
        pairs, ratio = gate(predicted, look.table, least)
        if look.affinity and len(ratio):
            ratio *= pair_affinity(look, ids[owners(pairs)], pairs[1])
        return Evidence(predicted, undetected, unseen, pairs, ratio)

    def look_for(self, mixtures: Mixtures, ids: Ints, dt_s: float, look: Look) -> tuple[Mixtures, Floats]:
        """The predicted mixtures, and the chance of detecting each component, or all."""
        predicted = predict_mixtures(mixtures, self.moving(mixtures, dt_s)) if dt_s > 0 else mixtures
        if look.steering and dt_s > 0 and len(rows := predicted[2]):
            mean, covariance = look.steering(ids.repeat(np.diff(predicted[0])), *mixture.moments(rows), dt_s)
            shaped = (
                one_each("The steered mean", mean, len(rows), 4),
                one_each("Its covariance", covariance, len(rows), 4, 4),
            )
            mixture.set_moments(rows, *shaped)
        chance = detection_probability_of(look, len(predicted[1]), lambda: mixture.positions(predicted[2]))
        return predicted, chance

    def report(
        self,
        mixtures: Mixtures,
        records: Records,
        existence: Floats | None = None,
        count: Floats | None = None,
    ) -> Tracks:
        """Unless given, the existence is each mixture's weight, and the expected count is the existence."""
        weight, mean, covariance, modes, acceleration, classes = mixture.summarise(mixtures, self.k)
        existence = weight if existence is None else existence
        return Tracks.of(records, existence, mean, covariance, modes, acceleration, classes, count)

    def moving(self, mixtures: Mixtures, dt_s: float) -> Moving:
        if len(mixtures[1]) > len(self._predicted_rows):
            self._predicted_rows = np.empty((2 * len(mixtures[1]), self.width))
        memory, survival = self.motion.mode_memory(dt_s), math.exp(-dt_s / self.motion.lifetime_s)
        return dt_s, self._modes, memory, survival, self.region, self._predicted_rows


@kernel
def predict_mixtures(mixtures: Mixtures, moving: Moving) -> Mixtures:
    (start, weight, rows), (dt_s, modes, memory, survival, region, room) = mixtures, moving
    moved = room[: len(rows)]
    weight = predict_banks(weight, rows, modes, memory, dt_s, moved)
    mixture.survive(weight, moved, survival, region)
    return start, weight, moved


def pair_affinity(look: Look, ids: Ints, rows: Ints) -> Floats:
    """The scan's own likelihood ratios, for tracks paired with rows of its table."""
    assert look.affinity
    values = look.affinity(ids, look.table[rows, detections.INDEX].astype(np.int64))
    factor = one_each("The result of affinity", values, len(ids))
    if not ((factor >= 0) & (factor < math.inf)).all():
        raise ValueError("affinity returned a value that is negative or not finite.")
    return np.maximum(factor, 1e-12)


def detection_probability_of(
    look: Look, count: int, positions: Callable[[], tuple[Floats, Floats]]
) -> Floats:
    """One value for all, or one for each of `count` positions, which are means and covariances."""
    if not callable(look.detection_probability):
        return np.array([look.detection_probability], np.float64)
    if count == 0:
        return np.empty(0)
    values = look.detection_probability(*positions())
    probability = one_each("The result of detection_probability", values, count)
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
