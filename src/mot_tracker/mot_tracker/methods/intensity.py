"""Methods that keep only the density of objects: the Gaussian-mixture PHD and CPHD filters.

Vo & Ma, "The Gaussian mixture probability hypothesis density filter", IEEE Trans. Signal Processing, 2006,
with a birth at each detection. The intensity has no tracks, and one miss takes most of a component's
weight. So each component carries a label with an existence of its own. Labels are assigned to detections
as in GNN, and the components that one detection or miss made are merged under their label.
"""

from typing import NamedTuple

import numpy as np

from mot_tracker import lifecycle, mixture
from mot_tracker.arrays import Floats, Ints
from mot_tracker.association.simple import nearest_neighbours
from mot_tracker.gating import owners
from mot_tracker.lifecycle import MAX_EXISTENCE, Records
from mot_tracker.methods import cardinality
from mot_tracker.methods.base import Evidence, GaussianFilter, Look
from mot_tracker.mixture import Mixtures
from mot_tracker.tracks import Tracks
from mot_tracker.update import spawn_banks

_LEAST_WEIGHT = 1e-12  # a label that outlives its weight can then still be detected


class State(NamedTuple):
    banks: Mixtures  # one per label
    records: Records
    weight: Floats  # of each bank
    existence: Floats
    cardinality: Floats


class Phd(GaussianFilter):
    def start(self) -> State:
        return State(self.no_mixtures(), lifecycle.no_records(), np.empty(0), np.empty(0), np.ones(1))

    def factors(self, state: State, evidence: Evidence, support: Floats) -> tuple[Floats, float, Floats]:
        """See `cardinality.update`."""
        return state.cardinality, 1.0, 1.0 / (1.0 + support)

    def recount(self, counted: Floats, tracked: float, newborn: Floats, kept: float) -> Floats:
        """The cardinality after births and pruning."""
        return counted

    def step(self, state: State, dt_s: float, look: Look) -> tuple[State, Tracks]:
        k, table, (counts, values) = self.k, look.table, state.records
        least, scale = values[lifecycle.LEAST_EXISTENCE], state.existence / state.weight
        evidence = self.weigh(state.banks, counts[lifecycle.ID], least / np.maximum(scale, 1.0), dt_s, look)
        predicted, undetected, _, pairs, ratio = evidence
        n, m, track, missed = len(scale), len(table), owners(pairs), undetected.reshape(-1, k).sum(axis=1)
        label_of, taken, existence = self._label(evidence, missed, scale, table)

        support = np.bincount(pairs[1], ratio, m).astype(np.float64)
        counted, miss_factor, factor = self.factors(state, evidence, support)
        born, newborn = lifecycle.weigh_births(table, np.maximum(1.0 - support * factor, 0.0))
        missed, detected = np.maximum(miss_factor * missed, _LEAST_WEIGHT), ratio * factor[pairs[1]]
        parent = np.concatenate([np.arange(n), track, np.full(len(born), -1)])
        detection = np.concatenate([np.full(n, -1), pairs[1], born])
        label = np.concatenate([np.arange(n), label_of[detection[n:]]])
        mass = np.concatenate([missed, detected, newborn])

        count = np.bincount(label, mass, n + m).astype(np.float64)
        alive = (count > 0) & (np.maximum(count, existence) >= np.append(least, np.zeros(m)))
        rows = alive.nonzero()[0]
        if len(rows) > self.max_tracks:
            rows = rows[self.likeliest(existence[rows])]
            alive = np.isin(np.arange(n + m), rows)
        children = (alive[label] & (mass > 0)).nonzero()[0]
        children = children[label[children].argsort(kind="stable")]
        spawned = spawn_banks(
            predicted,
            k,
            table,
            undetected,
            self.sigmas,
            parent[children],
            detection[children],
            mass[children],
        )
        start = k * label[children].searchsorted(np.append(rows, n + m))
        banks, taken, count = mixture.merge_banks((start, *spawned), k), taken[rows], count[rows]
        records = lifecycle.carry_records(
            state.records, np.where(rows < n, rows, -1), taken, taken >= 0, table, look.first_id, look.time_s
        )
        existence = existence[rows].clip(_LEAST_WEIGHT, MAX_EXISTENCE)
        counted = self.recount(counted, missed.sum() + detected.sum(), newborn, count.sum())
        tracks = self.report(banks, records, existence.copy(), count.copy())
        return State(banks, records, count, existence, counted), tracks

    def _label(
        self, evidence: Evidence, missed: Floats, scale: Floats, table: Floats
    ) -> tuple[Ints, Ints, Floats]:
        """Each detection's label, and each label's detection and existence. Label n + j is new at j.

        `scale` turns a bank's weight into its label's existence.
        """
        pairs, track, n, m = evidence.pairs, owners(evidence.pairs), len(scale), len(table)
        detectable = evidence.predicted[1].reshape(-1, self.k).sum(axis=1) - missed
        unseen, missed = 1.0 - scale * detectable, scale * missed
        probability = nearest_neighbours(pairs, evidence.ratio * scale[track], unseen, missed, m)[0]
        existence = np.append(missed / unseen, np.zeros(m))
        fresh, fresh_existence = lifecycle.weigh_births(table, np.ones(m))
        existence[n + fresh] = fresh_existence
        chosen = (probability > existence[n + pairs[1]]).nonzero()[0]
        label_of, taken = np.arange(n, n + m), np.append(np.full(n, -1), np.arange(m))
        track, detection, probability = track[chosen], pairs[1][chosen], probability[chosen]
        label_of[detection], taken[track] = track, detection
        existence[track] += probability * (1.0 - existence[track])
        return label_of, taken, existence


class Cphd(Phd):
    """Also keeps the distribution of the number of objects, which new objects join once seen."""

    def factors(self, state: State, evidence: Evidence, support: Floats) -> tuple[Floats, float, Floats]:
        before, total = state.weight.sum(), evidence.predicted[1].sum()
        if not total > 1e-100:
            return np.ones(1), 1.0, np.ones(len(support))
        predicted = cardinality.thin(state.cardinality, total / before)
        counted, miss_factor, factor = cardinality.update(
            predicted, total, evidence.undetected.sum(), support
        )
        if not len(counted):
            counted = cardinality.add_tosses(np.ones(1), support * factor)
        return counted, miss_factor, factor

    def recount(self, counted: Floats, tracked: float, newborn: Floats, kept: float) -> Floats:
        counted = cardinality.add_tosses(counted, newborn)
        return cardinality.thin(counted, kept / max(tracked + newborn.sum(), 1e-300))
