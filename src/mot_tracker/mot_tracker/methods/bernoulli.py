"""Methods that settle each scan's association before the next: PMB, JPDA, PDAF and GNN.

All keep one Bernoulli density per track, whose existence starts and ends it, and differ in how they
share out detections. The caller owns the Poisson part and passes it in as each scan's birth density.
"""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from mot_tracker import detections, lifecycle, mixture
from mot_tracker.abreast import keep_order
from mot_tracker.arrays import Floats, Ints
from mot_tracker.association.beliefs import Marginals, associate
from mot_tracker.association.exact import joint_marginals
from mot_tracker.association.simple import independent_marginals, nearest_neighbours
from mot_tracker.gating import MAX_PAIRS
from mot_tracker.lifecycle import Records
from mot_tracker.methods.base import Evidence, GaussianFilter, Look
from mot_tracker.mixture import Mixtures
from mot_tracker.tracks import Tracks
from mot_tracker.update import rows_needed, update_tracks


class State(NamedTuple):
    mixtures: Mixtures
    records: Records
    mean: Floats  # as reported


class BernoulliFilter(GaussianFilter):
    hypotheses = MAX_PAIRS + 1, 1e-6  # the most that a track takes from one scan, and their least share
    merges = True  # into one Gaussian per mode
    keeps_order = False  # see `abreast`

    @abstractmethod
    def associate(self, evidence: Evidence, m: int) -> Marginals: ...

    def start(self) -> State:
        return State(self.no_mixtures(), lifecycle.no_records(), np.empty((0, 4)))

    def step(self, state: State, dt_s: float, look: Look) -> tuple[State, Tracks]:
        mixtures, records, origin = self._update(state, dt_s, look)
        tracks = self.report(mixtures, records)
        # Classes and appearance say more about who is who than the order does.
        if self.keeps_order and not look.affinity and look.table.shape[1] <= detections.CLASSES:
            rows = keep_order(tracks.existence, tracks.mean, tracks.covariance, origin, state.mean)
            if len(rows):
                mixtures, records = mixture.take(mixtures, rows), lifecycle.hand_over(records, rows)
                tracks = self.report(mixtures, records)
        if len(tracks) > self.max_tracks:
            rows = self.likeliest(tracks.existence)
            mixtures, records = mixture.take(mixtures, rows), lifecycle.take(records, rows)
            tracks = tracks.take(rows)
        return State(mixtures, records, tracks.mean.copy()), tracks

    def _update(self, state: State, dt_s: float, look: Look) -> tuple[Mixtures, Records, Ints]:
        (mixtures, records, _), k, table = state, self.k, look.table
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
        return (mixture.merge_banks(mixtures, k) if self.merges else mixtures), records, origin


class Pmb(BernoulliFilter):
    """Poisson multi-Bernoulli filter with belief propagation, in its track-oriented form.

    Williams, "Marginal multi-Bernoulli filters: RFS derivation of MHT, JIPDA and association-based
    MeMBer", IEEE Trans. Aerospace and Electronic Systems, 2015.
    """

    hypotheses, merges, keeps_order = (6, 0.02), False, True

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
    """One probabilistic data association filter per track; with several modes, the IMM-PDAF."""

    def associate(self, evidence: Evidence, m: int) -> Marginals:
        return independent_marginals(evidence.pairs, evidence.ratio, evidence.unseen, m)
