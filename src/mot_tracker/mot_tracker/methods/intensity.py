"""Methods that keep only the density of objects: the Gaussian-mixture PHD and CPHD filters.

Vo & Ma, "The Gaussian mixture probability hypothesis density filter", IEEE Trans. Signal Processing, 2006,
with a birth at each detection. Components carry labels, and a label is reported as a track. One miss takes
most of a component's weight, so each label also has an existence, which follows Bayes' rule and does not
feed back into the filter.
"""

import math
from typing import NamedTuple

import numpy as np

from mot_tracker import component, lifecycle, mixture
from mot_tracker import gaussian as gauss
from mot_tracker.arrays import Floats, Ints
from mot_tracker.gating import owners
from mot_tracker.grid import build_grid, find_in_box
from mot_tracker.lifecycle import MAX_EXISTENCE, Records
from mot_tracker.methods import cardinality
from mot_tracker.methods.base import Evidence, GaussianFilter, Look
from mot_tracker.mixture import Mixtures
from mot_tracker.tracks import Tracks
from mot_tracker.update import spawn_banks
from uav_core.kernels import kernel

_MERGE_DISTANCE2 = 4.0  # Mahalanobis, over position and velocity
_AN_OBJECT = 0.5  # a component this heavy stands for an object of its own


class State(NamedTuple):
    banks: Mixtures  # one per component, in order of label
    records: Records  # one per component
    existence: Floats  # of each component's label
    cardinality: Floats


class Phd(GaussianFilter):
    def start(self) -> State:
        return State(self.no_mixtures(), lifecycle.no_records(), np.empty(0), np.ones(1))

    def factors(self, state: State, evidence: Evidence, support: Floats) -> tuple[Floats, float, Floats]:
        """See `cardinality.update`."""
        return state.cardinality, 1.0, 1.0 / (1.0 + support)

    def recount(self, counted: Floats, tracked: float, newborn: Floats, kept: float) -> Floats:
        """The cardinality after births and pruning."""
        return counted

    def step(self, state: State, dt_s: float, look: Look) -> tuple[State, Tracks]:
        k, table, (counts, values) = self.k, look.table, state.records
        least = values[lifecycle.LEAST_EXISTENCE]
        evidence = self.weigh(state.banks, counts[lifecycle.ID], least, dt_s, look)
        predicted, undetected, _, pairs, ratio = evidence
        support = np.bincount(pairs[1], ratio, len(table)).astype(np.float64)
        counted, miss_factor, factor = self.factors(state, evidence, support)
        born, newborn = lifecycle.weigh_births(table, np.maximum(1.0 - support * factor, 0.0))
        missed, detected = miss_factor * undetected.reshape(-1, k).sum(axis=1), ratio * factor[pairs[1]]

        n = len(missed)
        parent = np.concatenate([np.arange(n), owners(pairs), np.full(len(born), -1)])
        detection = np.concatenate([np.full(n, -1), pairs[1], born])
        mass = np.concatenate([missed, detected, newborn])
        order = (mass >= np.append(least, 0.0)[parent]).nonzero()[0]
        order = order[(-mass[order]).argsort(kind="stable")]
        if len(order) > self.max_tracks:
            order = order[self.likeliest(mass[order])]
        parent, detection, mass = parent[order], detection[order], mass[order]
        weight, rows = spawn_banks(predicted, k, table, undetected, self.sigmas, parent, detection, mass)
        records = lifecycle.carry_records(
            state.records, parent, detection, detection >= 0, table, look.first_id, look.time_s
        )
        if_missed = _existence_if_missed(state.banks[1], predicted[1], undetected, state.existence)
        if_missed = np.append(if_missed, 0.0)[parent]
        kept, detected_mass = _merge(weight, rows, mass, detection, if_missed, records)
        kept = kept[records[0][lifecycle.ID, kept].argsort(kind="stable")]
        _split_labels(kept, detected_mass, if_missed, records, look.first_id, look.time_s)
        kept = kept[np.lexsort((kept, records[0][lifecycle.ID, kept]))]

        banks, records = (
            mixture.take(mixture.one_bank_each(weight, rows, k), kept),
            lifecycle.take(records, kept),
        )
        label_start, existence, shown = _by_label(
            records[0][lifecycle.ID], kept, detected_mass, if_missed, banks[1]
        )
        first = label_start[:-1]
        count = np.add.reduceat(banks[1], k * first)
        tracks = self.report(
            (k * label_start, shown, banks[2]), lifecycle.take(records, first), existence[first], count
        )
        counted = self.recount(counted, missed.sum() + detected.sum(), newborn, count.sum())
        return State(banks, records, existence, counted), tracks


class Cphd(Phd):
    """Also keeps the distribution of the number of objects, which new objects join once seen."""

    def factors(self, state: State, evidence: Evidence, support: Floats) -> tuple[Floats, float, Floats]:
        before, total = state.banks[1].sum(), evidence.predicted[1].sum()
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


@kernel
def _existence_if_missed(before: Floats, predicted: Floats, undetected: Floats, existence: Floats) -> Floats:
    k, result = len(before) // max(len(existence), 1), np.empty(len(existence))
    for i in range(len(existence)):
        weight = alive = missed = 0.0
        for c in range(i * k, i * k + k):
            weight, alive, missed = weight + before[c], alive + predicted[c], missed + undetected[c]
        result[i] = existence[i] * missed / (weight - existence[i] * (alive - missed))
    return result


@kernel
def _merge(
    weight: Floats, rows: Floats, mass: Floats, detection: Ints, if_missed: Floats, records: Records
) -> tuple[Ints, Floats]:
    """Merge each bank, heaviest first and in place, with the lighter ones near it.

    Two that each stand for an object stay apart. The result takes the label likelier to exist.
    Returns the banks left, and how much of each was detected.
    """
    n = len(mass)
    k, overall, sharpness = len(weight) // max(n, 1), np.empty((n, rows.shape[1])), 0.0
    for i in range(n):
        component.collapse(weight, rows, i * k, i * k + k, 1, overall, i)
        sharpness += 1.0 / math.sqrt(component.spread_m2(overall, i))
    grid, found = build_grid(overall, 6.0 * n / sharpness), np.empty(n + 1, np.int64)
    kept, count, gone, detected = np.empty(n, np.int64), 0, np.zeros(n, np.bool_), mass * (detection >= 0)
    for i in range(n):
        if gone[i]:
            continue
        a, reach = gauss.load(overall, i), math.sqrt(2.0 * _MERGE_DISTANCE2 * component.spread_m2(overall, i))
        (x, y), kept[count], count = a.position, i, count + 1
        for j in found[: find_in_box(grid, overall, (x - reach, x + reach, y - reach, y + reach), found)]:
            position, velocity = gauss.separation2(a, gauss.load(overall, j))
            if j <= i or gone[j] or mass[j] > _AN_OBJECT or position + velocity > _MERGE_DISTANCE2:
                continue
            if detection[j] >= 0 and detection[j] != detection[i] and mass[i] > _AN_OBJECT and mass[j] > 0.1:
                continue
            gone[j], detected[i] = True, detected[i] + detected[j]
            for mode in range(k):
                c, d = i * k + mode, j * k + mode
                weight[c] += weight[d]
                component.blend(rows, c, rows, d, weight[d] / max(weight[c], 1e-300), rows, c)
            if detection[j] == detection[i] and if_missed[j] > if_missed[i]:
                if_missed[i] = if_missed[j]
                for row in range(3):
                    records[0][row, i], records[1][row, i] = records[0][row, j], records[1][row, j]
    return kept[:count], detected


@kernel
def _split_labels(
    kept: Ints, detected: Floats, if_missed: Floats, records: Records, first_id: int, time_s: float
) -> None:
    """Within a label, each further component that stands for an object becomes a new track."""
    (counts, values), label, has_object = records, -1, False
    for i in kept:
        has_object &= counts[lifecycle.ID, i] == label
        label = counts[lifecycle.ID, i]
        if detected[i] > _AN_OBJECT and counts[lifecycle.DETECTION, i] >= 0:
            if has_object:
                counts[lifecycle.ID, i], counts[lifecycle.HITS, i] = (
                    first_id + counts[lifecycle.DETECTION, i],
                    1,
                )
                values[lifecycle.FIRST_SEEN_S, i], if_missed[i] = time_s, 0.0
            has_object = True


@kernel
def _by_label(
    label: Ints, kept: Ints, detected: Floats, if_missed: Floats, weight: Floats
) -> tuple[Ints, Floats, Floats]:
    """Where each label starts; each component's label's existence; and weights for the label's estimate."""
    n = len(label)
    start, count = np.zeros(n + 1, np.int64), 0
    existence, shown = np.empty(n), weight.copy()
    for stop in range(1, n + 1):
        if stop == n or label[stop] != label[stop - 1]:
            seen = prior = 0.0
            for i in range(start[count], stop):
                seen, prior = seen + detected[kept[i]], max(prior, if_missed[kept[i]])
            existence[start[count] : stop] = min(
                max(seen + max(1.0 - seen, 0.0) * prior, 1e-100), MAX_EXISTENCE
            )
            count += 1
            start[count] = stop
    return start[: count + 1], existence, shown
