"""The PMB filter with a cloud of branching particles for each track.

A cloud can hold what a Gaussian cannot: a hole where a sensor has looked, or the arc of a range with no
bearing. Gates are those of each cloud's moments, and association is the same belief propagation.
"""

import math
from typing import NamedTuple

import numpy as np

from mot_tracker import acceleration, component, detections, lifecycle, mixture, polar
from mot_tracker import gaussian as gauss
from mot_tracker.arrays import Floats, Ints
from mot_tracker.association.beliefs import associate
from mot_tracker.gating import Pairs, gate, owners
from mot_tracker.lifecycle import MAX_EXISTENCE, Records
from mot_tracker.methods.base import Filter, Look, detection_probability_of, pair_affinity
from mot_tracker.particles import clouds
from mot_tracker.particles.clouds import VX, VY, Clouds, X, Y
from mot_tracker.tracks import Tracks
from mot_tracker.update import FIRM
from uav_core.kernels import inlined, kernel

_BLUR = 0.03  # of a cloud's covariance, given to each particle so that a sharp detection falls on some


class State(NamedTuple):
    clouds: Clouds
    records: Records
    classes: Floats


class ParticlePmb(Filter):
    def start(self) -> State:
        return State(clouds.no_clouds(), lifecycle.no_records(), np.empty((0, self.class_count)))

    def step(self, state: State, dt_s: float, look: Look) -> tuple[State, Tracks]:
        # Seeded by the scan, so that a run repeats.
        rng = np.random.default_rng([look.first_id, len(state.clouds[1])])
        motion = self.motion
        table = look.table
        (start, weight, particles), (counts, values), modes = state.clouds, state.records, motion.table()
        if dt_s > 0:
            particles = clouds.move(particles, modes, motion.mode_memory(dt_s), dt_s, rng)
            weight = clouds.survivors(weight, particles, math.exp(-dt_s / motion.lifetime_s), self.region)
        predicted, least = (start, weight, particles), values[lifecycle.LEAST_EXISTENCE]
        existence, mean, covariance, _ = clouds.moments(predicted, len(modes))
        rows = clouds.as_gaussians(mean, covariance)
        plain = np.ascontiguousarray(table[:, : detections.CLASSES])
        pairs = gate(mixture.one_bank_each(existence, rows, 1), plain, least)[0]
        track, fit = owners(pairs), _fits(predicted, rows, pairs, table)
        class_fit = _class_fit(table, self.class_count)
        joint = state.classes[track] * class_fit[pairs[1]]
        ratio = fit * (joint.sum(axis=1) if self.class_count else 1.0)
        if look.affinity and len(ratio):
            ratio *= pair_affinity(look, counts[lifecycle.ID][track], pairs[1])
        chance = detection_probability_of(
            look,
            len(weight),
            lambda: (particles[:, :2], _BLUR * covariance[:, :2, :2].repeat(np.diff(start), 0)),
        )
        undetected, unseen = mixture.weigh_misses(predicted, chance)
        probability, missed, unclaimed = associate(pairs, np.maximum(ratio, 1e-100), unseen, len(table))
        weight, detection, detected = _reweigh(
            predicted, rows, pairs, table, probability, fit, undetected, missed / unseen
        )
        existence, mean, covariance, mode_probability = clouds.moments((start, weight, particles), len(modes))
        covariance += _BLUR * _kalman_covariances(rows, detection, plain)
        classes = state.classes * (existence - detected)[:, None]
        np.add.at(classes, track, probability[:, None] * _shares(joint))

        kept, (born, newborn) = (existence >= least).nonzero()[0], lifecycle.weigh_births(table, unclaimed)
        if len(kept) + len(born) > self.max_tracks:
            stay = self.likeliest(np.append(existence[kept], newborn))
            young = stay[stay >= len(kept)] - len(kept)
            kept, born, newborn = kept[stay[stay < len(kept)]], born[young], newborn[young]
        births = _births(plain, born, float(motion.birth_speed_sigma_mps))
        records = lifecycle.carry_records(
            state.records,
            np.append(kept, np.full(len(born), -1)),
            np.append(detection[kept], born),
            (detected > FIRM * existence)[kept],
            table,
            look.first_id,
            look.time_s,
        )
        existence = np.minimum(existence[kept], MAX_EXISTENCE)
        count = clouds.particles_each(len(kept) + len(born))
        grown = clouds.regrow(
            (start, weight, particles),
            kept,
            existence,
            (mean, covariance),
            (newborn, *births),
            modes,
            count,
            rng,
        )
        classes = _shares(np.vstack([classes[kept], class_fit[born]]))
        tracks = Tracks.of(
            records,
            np.append(existence, newborn),
            np.vstack([mean[kept, :4], births[0]]),
            np.vstack([covariance[kept], births[1]]),
            np.vstack([mode_probability[kept], np.full((len(born), len(modes)), 1 / len(modes))]),
            np.vstack([mean[kept, 4:], np.zeros((len(born), 2))]),
            classes.copy(),
        )
        return State(grown, records, classes), tracks


def _class_fit(table: Floats, class_count: int) -> Floats:
    labelled = table.shape[1] > detections.CLASSES
    return table[:, detections.CLASSES :] if labelled else np.ones((len(table), class_count))


def _shares(weights: Floats) -> Floats:
    weights = (
        np.maximum(weights, 1e-3 * weights.mean(axis=1, keepdims=True) + 1e-300) if weights.size else weights
    )
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


@inlined
def _likelihood(particles: Floats, c: int, blur: gauss.Block, table: Floats, j: int) -> float:
    position = particles[c, X], particles[c, Y]
    if detections.is_polar(table, j):
        none = gauss.diagonal(0.0)
        point = gauss.Gaussian(position, (particles[c, VX], particles[c, VY]), blur, none, none)
        return polar.correct(point, acceleration.unknown(0.0), table, j, 0)[3]
    innovation = gauss.shift(detections.point_at(table, j), -1.0, position)
    return gauss.density(innovation, gauss.add(blur, detections.noise_at(table, j)))


@kernel
def _fits(predicted: Clouds, rows: Floats, pairs: Pairs, table: Floats) -> Floats:
    """Each pair's ratio, as in `gate`."""
    (start, weight, particles), (pair_start, detection) = predicted, pairs
    fit = np.zeros(len(detection))
    for i in range(len(rows)):
        blur = gauss.scale(_BLUR, gauss.load(rows, i).pp)
        for pair in range(pair_start[i], pair_start[i + 1]):
            j = detection[pair]
            for c in range(start[i], start[i + 1]):
                fit[pair] += weight[c] * _likelihood(particles, c, blur, table, j)
            fit[pair] *= table[j, detections.DETECTION_PROBABILITY] / detections.unexplained_density(table, j)
    return fit


@kernel
def _reweigh(
    predicted: Clouds,
    rows: Floats,
    pairs: Pairs,
    table: Floats,
    probability: Floats,
    fit: Floats,
    undetected: Floats,
    miss_scale: Floats,
) -> tuple[Floats, Ints, Floats]:
    """The particles' new weights, and each track's likeliest detection and chance of having made any."""
    (start, weight, particles), (pair_start, detection) = predicted, pairs
    new_weight, likeliest, detected = np.empty_like(weight), np.full(len(rows), -1), np.zeros(len(rows))
    for i in range(len(rows)):
        blur, own = gauss.scale(_BLUR, gauss.load(rows, i).pp), slice(start[i], start[i + 1])
        new_weight[own] = undetected[own] * miss_scale[i]
        missed, best = new_weight[own].sum(), 0.0
        for pair in range(pair_start[i], pair_start[i + 1]):
            j = detection[pair]
            if not fit[pair] > 1e-100:
                continue
            scale = table[j, detections.DETECTION_PROBABILITY] / detections.unexplained_density(table, j)
            scale *= probability[pair] / fit[pair]
            for c in range(start[i], start[i + 1]):
                new_weight[c] += scale * weight[c] * _likelihood(particles, c, blur, table, j)
            detected[i] += probability[pair]
            if probability[pair] > best:
                likeliest[i], best = j, probability[pair]
        if detected[i] <= missed:
            likeliest[i] = -1
    return new_weight, likeliest, detected


@kernel
def _kalman_covariances(rows: Floats, detection: Ints, table: Floats) -> Floats:
    """Each cloud's covariance if it were Gaussian. A share of it keeps a cloud from collapsing."""
    mean, covariance, out = np.empty((len(rows), 4)), np.empty((len(rows), 4, 4)), rows.copy()
    for i, j in enumerate(detection):
        if j >= 0:
            component.correct(rows, i, table, j, out, i)
        gauss.to_moments(mean, covariance, i, gauss.load(out, i))
    return covariance


@kernel
def _births(table: Floats, born: Ints, speed_sigma_mps: float) -> tuple[Floats, Floats]:
    mean, covariance, row = np.empty((len(born), 4)), np.empty((len(born), 4, 4)), np.empty((1, gauss.WIDTH))
    for birth, j in enumerate(born):
        component.begin(table, j, (speed_sigma_mps, 0.0), row, 0)
        gauss.to_moments(mean, covariance, birth, gauss.load(row, 0))
    return mean, covariance
