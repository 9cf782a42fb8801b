"""The two classic rules that weigh no joint events: the best assignment, and each track by itself."""

import numpy as np

from mot_tracker.arrays import Floats
from mot_tracker.association.beliefs import Marginals, unclaimed
from mot_tracker.fusion.assignment import assign
from mot_tracker.gating import Pairs, owners


def nearest_neighbours(pairs: Pairs, ratio: Floats, unseen: Floats, missed: Floats, m: int) -> Marginals:
    """GNN. `missed` is each track's weight for existing but going undetected.

    A doubtful track may take a detection too, and its existence then follows Bayes' rule.
    """
    track, detection = owners(pairs), pairs[1]
    odds = ratio / unseen[track]
    choice = assign(*pairs, np.log1p(odds) * (ratio > missed[track]), m)
    probability = (choice[track] == np.arange(len(track))) * odds / (1.0 + odds)
    return probability, np.where(choice < 0, 1.0, 0.0), unclaimed(detection, probability, m)


def independent_marginals(pairs: Pairs, ratio: Floats, unseen: Floats, m: int) -> Marginals:
    """PDAF: each track weighs its detections by itself.

    Nothing would keep two such filters off one object, so a detection in several gates goes to the
    track that is surest of it.
    """
    track, detection, n = owners(pairs), pairs[1], len(unseen)
    sureness, surest = ratio / (unseen + np.bincount(track, ratio, n))[track], np.zeros(m)
    np.maximum.at(surest, detection, sureness)
    ratio = ratio * (sureness == surest[detection])
    total = unseen + np.bincount(track, ratio, n)
    probability = ratio / total[track]
    return probability, unseen / total, unclaimed(detection, probability, m)
