"""Methods that settle each scan's association before the next: PMB, JPDA, PDAF and GNN.

All keep one Bernoulli density per track, whose existence starts and ends it, and differ in how they
share out detections. The caller owns the Poisson part and passes it in as each scan's birth density.
"""

from abc import abstractmethod

import numpy as np

from mot_tracker import gaussian as gauss
from mot_tracker import lifecycle, mixture
from mot_tracker.arrays import Floats, Ints, Mask
from mot_tracker.association.beliefs import Marginals, associate
from mot_tracker.association.exact import joint_marginals
from mot_tracker.association.simple import independent_marginals, nearest_neighbours
from mot_tracker.gating import MAX_PAIRS
from mot_tracker.lifecycle import Records
from mot_tracker.methods.base import Evidence, GaussianFilter, Look
from mot_tracker.mixture import Mixtures
from mot_tracker.tracks import REPORTED_EXISTENCE, Tracks
from mot_tracker.update import rows_needed, update_tracks
from uav_core.kernels import kernel

State = tuple[Mixtures, Records]


class BernoulliFilter(GaussianFilter):
    hypotheses = MAX_PAIRS + 1, 1e-6  # the most that a track takes from one scan, and their least share
    merges = True  # into one Gaussian per mode

    @abstractmethod
    def associate(self, evidence: Evidence, m: int) -> Marginals: ...

    def start(self) -> State:
        return self.no_mixtures(), lifecycle.no_records()

    def step(self, state: State, dt_s: float, look: Look) -> tuple[State, Tracks]:
        state = self._update(state, dt_s, look)
        tracks = self.report(*state)
        if len(tracks) > self.max_tracks:
            return _take(state, tracks, self.likeliest(tracks.existence))
        return state, tracks

    def _update(self, state: State, dt_s: float, look: Look) -> State:
        (mixtures, records), k, table = state, self.k, look.table
        least = records[1][lifecycle.LEAST_EXISTENCE]
        evidence = self.weigh(mixtures, records[0][lifecycle.ID], least, dt_s, look)
        predicted, undetected, unseen, pairs, _ = evidence
        probability, missed, unclaimed = self.associate(evidence, len(table))
        born, existence = lifecycle.weigh_births(table, unclaimed)
        room = rows_needed(predicted, k, pairs, self.hypotheses[0], len(born))
        out = np.empty(len(unseen) + len(born) + 1, np.int64), np.empty(room), np.empty((room, self.width))
        births = born, existence, self.sigmas
        mixtures, origin, detection, hit = update_tracks(
            predicted,
            k,
            table,
            pairs,
            probability,
            undetected,
            missed / unseen,
            least,
            self.hypotheses,
            births,
            out,
        )
        records = lifecycle.carry_records(records, origin, detection, hit, table, look.first_id, look.time_s)
        return (mixture.merge_banks(mixtures, k) if self.merges else mixtures), records


def _take(state: State, tracks: Tracks, order: Ints) -> tuple[State, Tracks]:
    return (mixture.take(state[0], order), lifecycle.take(state[1], order)), tracks.take(order)


class Pmb(BernoulliFilter):
    """Poisson multi-Bernoulli filter with belief propagation, in its track-oriented form.

    Williams, "Marginal multi-Bernoulli filters: RFS derivation of MHT, JIPDA and association-based
    MeMBer", IEEE Trans. Aerospace and Electronic Systems, 2015.
    """

    hypotheses, merges = (6, 0.02), False

    def associate(self, evidence: Evidence, m: int) -> Marginals:
        return associate(evidence.pairs, evidence.ratio, evidence.unseen, m)


class Jpda(BernoulliFilter):
    """Joint probabilistic data association, with existence (Mušicki & Evans's JIPDA, 2004)."""

    def associate(self, evidence: Evidence, m: int) -> Marginals:
        return joint_marginals(evidence.pairs, evidence.ratio, evidence.unseen, m)


class Gnn(BernoulliFilter):
    """Global nearest neighbour."""

    hypotheses, merges = (1, 0.0), False

    def associate(self, evidence: Evidence, m: int) -> Marginals:
        missed = evidence.undetected.reshape(-1, self.k).sum(axis=1)
        return nearest_neighbours(evidence.pairs, evidence.ratio, evidence.unseen, missed, m)


class Pdaf(BernoulliFilter):
    """One probabilistic data association filter per track; with several modes, the IMM-PDAF.

    Nothing keeps two such filters off one object, so the younger of two that have met is deleted.
    """

    def associate(self, evidence: Evidence, m: int) -> Marginals:
        established = evidence.predicted[1].reshape(-1, self.k).sum(axis=1) > REPORTED_EXISTENCE
        return independent_marginals(evidence.pairs, evidence.ratio, evidence.unseen, established, m)

    def step(self, state: State, dt_s: float, look: Look) -> tuple[State, Tracks]:
        state, tracks = super().step(state, dt_s, look)
        distinct = _distinct(tracks.detection, tracks.existence, tracks.mean, tracks.covariance)
        return (state, tracks) if distinct.all() else _take(state, tracks, distinct.nonzero()[0])


_SAME_OBJECT = 1.0  # squared Mahalanobis distance


@kernel
def _distinct(detection: Ints, existence: Floats, mean: Floats, covariance: Floats) -> Mask:
    """False for a track that took the same detection as an older, sure one, and agrees with it."""
    distinct, first = (
        np.ones(len(detection), np.bool_),
        np.full(detection.max() + 1 if len(detection) else 0, -1),
    )
    for i, j in enumerate(detection):
        if j >= 0 and first[j] >= 0:
            a, b = gauss.from_moments(mean, covariance, i), gauss.from_moments(mean, covariance, first[j])
            position, velocity = gauss.separation2(a, b)
            distinct[i] = position + velocity > _SAME_OBJECT
        elif j >= 0 and existence[i] > REPORTED_EXISTENCE:
            first[j] = i
    return distinct
