"""Methods that settle each scan's association before the next: PMB, JPDA, PDAF and GNN.

All keep one Bernoulli density per track, whose existence starts and ends it, and differ in how they
share out detections. The caller owns the Poisson part and passes it in as each scan's birth density.
"""

from abc import abstractmethod

import numpy as np
from numba.extending import register_jitable

from mot_tracker import detections, lifecycle, mixture
from mot_tracker.abreast import keep_order
from mot_tracker.arrays import Floats, Ints
from mot_tracker.association.beliefs import Marginals, associate
from mot_tracker.association.exact import joint_marginals
from mot_tracker.association.simple import independent_marginals, nearest_neighbours
from mot_tracker.gating import MAX_PAIRS, Pairs, gate
from mot_tracker.lifecycle import Records
from mot_tracker.methods.base import Evidence, GaussianFilter, Look, Moving, predict_mixtures
from mot_tracker.mixture import Mixtures
from mot_tracker.tracks import Tracks
from mot_tracker.update import Sigmas, update_tracks
from uav_core.kernels import kernel

_Settings = tuple[int, tuple[int, float], Sigmas, int, float]  # k, hypotheses, sigmas, first id and time


State = tuple[Mixtures, Records, Floats]  # the last are the means, as reported


class BernoulliFilter(GaussianFilter):
    hypotheses = MAX_PAIRS + 1, 1e-6  # the most that a track takes from one scan, and their least share
    merges = True  # into one Gaussian per mode

    @abstractmethod
    def associate(self, evidence: Evidence, m: int) -> Marginals: ...

    def start(self) -> State:
        return self.no_mixtures(), lifecycle.no_records(), np.empty((0, 4))

    def step(self, state: State, dt_s: float, look: Look) -> tuple[State, Tracks]:
        mixtures, records, tracks = self._update(state, dt_s, look)
        if len(tracks.id) > self.max_tracks:
            rows = self.likeliest(tracks.existence)
            mixtures, records = mixture.take(mixtures, rows), lifecycle.take(records, rows)
            tracks = tracks.take(rows)
        return (mixtures, records, tracks.mean.copy()), tracks

    def _update(self, state: State, dt_s: float, look: Look) -> tuple[Mixtures, Records, Tracks]:
        mixtures, records, _ = state
        counts, values = records
        evidence = self.weigh(mixtures, counts[lifecycle.ID], values[lifecycle.LEAST_EXISTENCE], dt_s, look)
        marginals = self.associate(evidence, len(look.table))
        settings = self.k, self.hypotheses, self.sigmas, look.first_id, look.time_s
        mixtures, records, _ = _renew(evidence[:4], marginals, records, look.table, settings)
        mixtures = mixture.merge_banks(mixtures, self.k) if self.merges else mixtures
        return mixtures, records, self.report(mixtures, records)


@register_jitable(inline="always")  # Python runs it as it is
def _renew(
    evidence: tuple[Mixtures, Floats, Floats, Pairs],
    marginals: Marginals,
    records: Records,
    table: Floats,
    settings: _Settings,
) -> tuple[Mixtures, Records, Ints]:
    """The tracks after the scan, their records, and where each was before it."""
    predicted, undetected, unseen, pairs = evidence
    probability, missed, unclaimed = marginals
    k, hypotheses, sigmas, first_id, time_s = settings
    born, existence = lifecycle.weigh_births(table, unclaimed)
    # The most rows that it can use.
    room = min(len(undetected) + k * len(probability), len(unseen) * k * hypotheses[0]) + k * len(born) + 1
    out = (
        np.empty(len(unseen) + len(born) + 1, np.int64),
        np.empty(room),
        np.empty((room, predicted[2].shape[1])),
    )
    least, births = records[1][lifecycle.LEAST_EXISTENCE], (born, existence, sigmas)
    mixtures, origin, detection, hit = update_tracks(
        predicted, k, table, pairs, probability, undetected, missed / unseen, least, hypotheses, births, out
    )
    return mixtures, lifecycle.carry_records(records, origin, detection, hit, table, first_id, time_s), origin


@kernel
def _whole_scan(
    mixtures: Mixtures,
    moving: Moving,
    chance: Floats,
    records: Records,
    before: Floats,
    table: Floats,
    settings: _Settings,
) -> tuple[Mixtures, Records, tuple[Floats, ...]]:
    """The default method's steps in one call. With a few tracks, calling each costs more than its sums."""
    predicted = predict_mixtures(mixtures, moving) if moving[0] > 0.0 else mixtures
    undetected, unseen = mixture.weigh_misses(predicted, chance)
    pairs, ratio = gate(predicted, table, records[1][lifecycle.LEAST_EXISTENCE])
    marginals = associate(pairs, ratio, unseen, len(table))
    mixtures, kept, origin = _renew(
        (predicted, undetected, unseen, pairs), marginals, records, table, settings
    )
    summary = mixture.summarise(mixtures, settings[0])
    if table.shape[1] <= detections.CLASSES:  # classes say more about who is who than the order does
        rows = keep_order(summary[0], summary[1], summary[2], origin, before)
        if len(rows):
            mixtures, kept = mixture.take(mixtures, rows), lifecycle.hand_over(kept, rows)
            summary = mixture.summarise(mixtures, settings[0])
    return mixtures, kept, summary


class Pmb(BernoulliFilter):
    """Poisson multi-Bernoulli filter with belief propagation, in its track-oriented form.

    Williams, "Marginal multi-Bernoulli filters: RFS derivation of MHT, JIPDA and association-based
    MeMBer", IEEE Trans. Aerospace and Electronic Systems, 2015.
    """

    hypotheses, merges = (6, 0.02), False

    def _update(self, state: State, dt_s: float, look: Look) -> tuple[Mixtures, Records, Tracks]:
        if look.affinity:
            return super()._update(state, dt_s, look)
        mixtures, records, before = state
        if look.steering or callable(look.detection_probability):  # which need the prediction first
            (mixtures, chance), dt_s = self.look_for(mixtures, records[0][lifecycle.ID], dt_s, look), 0.0
        else:
            chance = np.array([look.detection_probability], np.float64)
        settings = self.k, self.hypotheses, self.sigmas, look.first_id, look.time_s
        mixtures, records, summary = _whole_scan(
            mixtures, self.moving(mixtures, dt_s), chance, records, before, look.table, settings
        )
        return mixtures, records, Tracks.of(records, *summary)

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
