"""The two classic rules that weigh no joint events: the best assignment, and each track by itself."""

import numpy as np

from mot_tracker.arrays import Floats, Ints, Mask
from mot_tracker.association.beliefs import Marginals, unclaimed
from mot_tracker.gating import Pairs, owners

_DENSE_CELLS = 40_000  # below this the dense solver is the quicker


def best_pairs(track: Ints, detection: Ints, gain: Floats, n: int, m: int) -> Mask:
    """The pairs of most total gain, with no track or detection in two. Gains are 0 or more."""
    from scipy.optimize import linear_sum_assignment
    from scipy.sparse import csr_matrix
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    partner = np.full(n, -1)
    if n * m < _DENSE_CELLS:
        gains = np.zeros((n, m))
        gains[track, detection] = gain
        rows, columns = linear_sum_assignment(gains, maximize=True)
    else:
        # Each track may take a column of its own. Whole numbers keep the solver from cycling on rounding.
        alone = np.arange(n)
        values = np.concatenate([np.rint(1e4 * gain) + 1.0, np.ones(n)])
        graph = csr_matrix((values, (np.append(track, alone), np.append(detection, m + alone))), (n, m + n))
        rows, columns = min_weight_full_bipartite_matching(graph, maximize=True)
    partner[rows] = columns
    return np.asarray((partner[track] == detection) & (gain > 0))


def nearest_neighbours(pairs: Pairs, ratio: Floats, unseen: Floats, missed: Floats, m: int) -> Marginals:
    """GNN. `missed` is each track's weight for existing but going undetected.

    A doubtful track may take a detection too, and its existence then follows Bayes' rule.
    """
    track, detection = owners(pairs), pairs[1]
    odds = ratio / unseen[track]
    chosen = best_pairs(track, detection, np.log1p(odds) * (ratio > missed[track]), len(unseen), m)
    probability = chosen * odds / (1.0 + odds)
    no_detection = np.ones(len(unseen))
    no_detection[track[chosen]] = 0.0
    return probability, no_detection, unclaimed(detection, probability, m)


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
