"""Methods that defer association for several scans: track-oriented MHT and PMBM.

Each track is a tree, whose leaves are its histories of detections over the last scans. A leaf holds a
Bernoulli density and a likelihood ratio against its detections being false alarms. A global hypothesis
takes at most one leaf from each tree, with no detection twice, and weighs their product. That is the
posterior of the PMBM filter (Williams, 2015; García-Fernández et al., 2018) without a table of hypotheses.
Improbable leaves go, and so do those that disagree with the best hypothesis about the oldest scan.
"""

from typing import NamedTuple

import numpy as np

from mot_tracker import detections, lifecycle, mixture
from mot_tracker.arrays import Floats, Ints
from mot_tracker.association import multi_scan
from mot_tracker.association.exact import Choices, Solution
from mot_tracker.gating import Pairs
from mot_tracker.lifecycle import MAX_EXISTENCE, Records
from mot_tracker.methods.base import GaussianFilter, Look
from mot_tracker.mixture import Mixtures
from mot_tracker.tracks import Tracks
from mot_tracker.update import spawn_banks
from uav_core.kernels import inlined, kernel

DEPTH = 4  # earlier scans whose association is still open
MAX_LEAVES = 16  # per tree
_LEAST_SHARE = 2e-3  # of its tree's probability, for a leaf to stay
_LEAST_CLUTTER = 1e-6  # of the unexplained density: leaves are weighed against clutter
_LEAST_NONE = 1e-30


class Forest(NamedTuple):
    start: Ints  # (trees + 1,): where each tree's leaves start
    none: Floats  # each tree's weight for never having been an object, beside its leaves'
    weight: Floats  # of each leaf
    history: Ints  # (leaves, DEPTH): its detections, oldest first, numbered from 0 across the scans; or -1
    detection_count: int


class State(NamedTuple):
    forest: Forest
    probability: Floats  # of each leaf
    banks: Mixtures  # one per leaf
    records: Records  # one per leaf


class Pmbm(GaussianFilter):
    """Poisson multi-Bernoulli mixture. Reports each track averaged over the global hypotheses."""

    reports_best = False

    def start(self) -> State:
        forest = Forest(np.zeros(1, np.int64), np.empty(0), np.empty(0), np.empty((0, DEPTH), np.int64), 0)
        return State(forest, np.empty(0), self.no_mixtures(), lifecycle.no_records())

    def step(self, state: State, dt_s: float, look: Look) -> tuple[State, Tracks]:
        k, table, (counts, values) = self.k, look.table, state.records
        least = values[lifecycle.LEAST_EXISTENCE]
        predicted, undetected, unseen, pairs, ratio = self.weigh(
            state.banks, counts[lifecycle.ID], least / np.maximum(state.probability, least), dt_s, look
        )
        choices, parent, detection, existence, least = _grow(
            state.forest, undetected, unseen, pairs, ratio, least, table
        )
        solution = multi_scan.solve(choices)
        tree_existence = np.add.reduceat(solution.probability * existence, choices.start[:-1])
        alive = tree_existence >= least
        if alive.sum() > self.max_tracks:
            alive = np.isin(np.arange(len(alive)), alive.nonzero()[0][self.likeliest(tree_existence[alive])])
        forest, kept, trees = _prune(choices, solution, alive.nonzero()[0])
        parent, detection, probability = parent[kept], detection[kept], solution.probability[kept]
        weight, rows = spawn_banks(
            predicted, k, table, undetected, self.sigmas, parent, detection, existence[kept]
        )
        records = lifecycle.carry_records(
            state.records, parent, detection, detection >= 0, table, look.first_id, look.time_s
        )
        banks, best = mixture.one_bank_each(weight, rows, k), forest.start[:-1]
        shown = (
            mixture.take(banks, best)
            if self.reports_best
            else (k * forest.start, weight * probability.repeat(k), rows)
        )
        existence = np.minimum(tree_existence[trees], MAX_EXISTENCE)
        tracks = self.report(shown, lifecycle.take(records, best), existence)
        return State(forest, probability, banks, records), tracks


class Mht(Pmbm):
    """Track-oriented MHT with N-scan pruning (Kurien, 1990). Reports the best global hypothesis."""

    reports_best = True


@inlined
def _against_clutter(table: Floats, j: int) -> float:
    return 1.0 / max(table[j, detections.CLUTTER] / detections.unexplained_density(table, j), _LEAST_CLUTTER)


@kernel
def _grow(
    forest: Forest,
    undetected: Floats,
    unseen: Floats,
    pairs: Pairs,
    ratio: Floats,
    least: Floats,
    table: Floats,
) -> tuple[Choices, Ints, Ints, Floats, Floats]:
    """Give each leaf a child for a miss and one for each pair, and start a tree at each detection.

    Returns the choices; each child's parent, detection and existence; and each tree's least existence.
    """
    (pair_start, paired), old, m = pairs, len(forest.none), len(table)
    size, k = len(unseen) + len(ratio) + m, len(undetected) // max(len(unseen), 1)
    start, none, tree_least = np.zeros(old + m + 1, np.int64), np.ones(old + m), np.empty(old + m)
    parent, detection, uses = np.full(size, -1), np.full(size, -1), np.full((size, DEPTH + 1), -1)
    weight, existence, child = np.empty(size), np.full(size, MAX_EXISTENCE), 0
    for tree in range(old):
        for leaf in range(forest.start[tree], forest.start[tree + 1]):
            for pair in range(pair_start[leaf], pair_start[leaf + 1]):
                detection[child] = j = paired[pair]
                parent[child] = leaf
                weight[child] = forest.weight[leaf] * ratio[pair] * _against_clutter(table, j)
                child += 1
            parent[child], weight[child], missed = leaf, forest.weight[leaf] * unseen[leaf], 0.0
            for mode in range(k):
                missed += undetected[leaf * k + mode]
            existence[child] = min(max(missed / unseen[leaf], 1e-100), MAX_EXISTENCE)
            child += 1
        start[tree + 1], none[tree], tree_least[tree] = child, forest.none[tree], least[forest.start[tree]]
    for j in range(m):
        detection[child], weight[child] = j, lifecycle.fresh_existence(table, j) * _against_clutter(table, j)
        child += 1
        start[old + j + 1], tree_least[old + j] = child, lifecycle.least_at_birth(table, j)
    for child in range(size):
        for scan in range(DEPTH if parent[child] >= 0 else 0):
            uses[child, scan] = forest.history[parent[child], scan]
        if detection[child] >= 0:
            uses[child, DEPTH] = forest.detection_count + detection[child]
    return (
        Choices(start, uses, weight, none, forest.detection_count + m),
        parent,
        detection,
        existence,
        tree_least,
    )


@kernel
def _prune(choices: Choices, solution: Solution, trees: Ints) -> tuple[Forest, Ints, Ints]:
    """Settle the oldest scan and drop improbable leaves. Each tree's best leaf comes first.

    A tree that the best hypothesis leaves out keeps its likeliest leaf whose oldest detection is free.
    Returns the forest, the leaves that stay and the trees that stay.
    """
    start, uses, weight, none, detection_count = choices
    probability, settled = solution.probability, np.zeros(detection_count + 1, np.bool_)  # the last is for -1
    for tree in trees:
        if solution.best[tree] >= 0:
            settled[uses[solution.best[tree], 0]] = uses[solution.best[tree], 0] >= 0
    kept, stays, count, size = np.empty(len(weight), np.int64), np.empty(len(trees), np.int64), 0, 0
    new_start = np.zeros(len(trees) + 1, np.int64)
    new_none = np.empty(len(trees))
    new_weight = np.empty(len(weight))
    for tree in trees:
        best, first = solution.best[tree], size
        for leaf in range(start[tree], start[tree + 1] if best < 0 else 0):
            if not settled[uses[leaf, 0]] and probability[leaf] > (probability[best] if best >= 0 else 0.0):
                best = leaf
        if best < 0 or not probability[best] > 1e-100:
            continue
        settled[uses[best, 0]] = uses[best, 0] >= 0
        kept[size], size = best, size + 1
        for leaf in range(start[tree], start[tree + 1]):
            likely = probability[leaf] > _LEAST_SHARE * (1.0 - solution.none[tree])
            if likely and leaf != best and uses[leaf, 0] == uses[best, 0]:
                size = _insert(kept, first + 1, size, first + MAX_LEAVES, leaf, probability)
        for place in range(first, size):
            new_weight[place] = weight[kept[place]] / weight[best]
        stays[count], new_none[count], count = tree, max(none[tree] / weight[best], _LEAST_NONE), count + 1
        new_start[count] = size
    history, number, used = np.full((size, DEPTH), -1), np.full(detection_count, -1), 0
    for place in range(size):
        for scan in range(DEPTH):
            j = uses[kept[place], scan + 1]
            if j >= 0:
                if number[j] < 0:
                    number[j], used = used, used + 1
                history[place, scan] = number[j]
    return (
        Forest(new_start[: count + 1], new_none[:count], new_weight[:size], history, used),
        kept[:size],
        stays[:count],
    )


@inlined
def _insert(kept: Ints, first: int, stop: int, limit: int, leaf: int, probability: Floats) -> int:
    """Put a leaf into kept[first:stop], which falls in probability and may not pass `limit`."""
    place = stop
    while place > first and probability[kept[place - 1]] < probability[leaf]:
        if place < limit:
            kept[place] = kept[place - 1]
        place -= 1
    if place < limit:
        kept[place] = leaf
    return min(stop + 1, limit)
