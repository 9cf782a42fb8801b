"""Distances between a set of true positions (n, 2) and a set of tracks (m, 2), all of order p = 1.

GOSPA: Rahmathullah, García-Fernández & Svensson, FUSION 2017, with alpha = 2.
OSPA: Schuhmacher, Vo & Vo, IEEE Trans. Signal Processing, 2008.
Hausdorff and Wasserstein: Hoffman & Mahler, IEEE Trans. Systems, Man and Cybernetics A, 2004.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from mot_tracker.arrays import as_rows
from mot_tracker.metrics.matching import DENSE_PAIRS, match

MAX_TRANSPORT_PAIRS = 10_000_000


@dataclass(frozen=True, slots=True)
class Gospa:
    """In metres, summed over objects; `total` is the sum of the other three."""

    total: float
    localisation: float
    missed: float
    false: float


def gospa(truth: ArrayLike, tracks: ArrayLike, cutoff: float) -> Gospa:
    """Matched pairs cost their distance; each missed object or false track costs cutoff / 2."""
    a, b = as_rows("truth", truth, 2), as_rows("tracks", tracks, 2)
    i, j = match(a, b, cutoff)
    localisation = float(np.hypot(*(a[i] - b[j]).T).sum())
    missed, false = (len(a) - len(i)) * cutoff / 2, (len(b) - len(j)) * cutoff / 2
    return Gospa(localisation + missed + false, localisation, missed, false)


def ospa(truth: ArrayLike, tracks: ArrayLike, cutoff: float) -> float:
    """Mean cost per member of the larger set, where an unmatched member costs the cutoff."""
    return ospa_from(gospa(truth, tracks, cutoff), len(np.asarray(truth)), len(np.asarray(tracks)))


def ospa_from(parts: Gospa, objects: int, tracks: int) -> float:
    return (parts.localisation + 2 * max(parts.missed, parts.false)) / max(objects, tracks, 1)


def hausdorff(truth: ArrayLike, tracks: ArrayLike) -> float:
    """The furthest that a member of either set is from the other set; infinite if just one is empty."""
    a, b = as_rows("truth", truth, 2), as_rows("tracks", tracks, 2)
    if not (len(a) and len(b)):
        return math.inf if len(a) or len(b) else 0.0
    if len(a) * len(b) <= DENSE_PAIRS:
        distance = cdist(a, b)
        return float(max(distance.min(axis=0).max(), distance.min(axis=1).max()))
    a, b = np.unique(a, axis=0), np.unique(b, axis=0)  # a tree cannot split a heap of equal points
    return float(max(KDTree(a).query(b)[0].max(), KDTree(b).query(a)[0].max()))


def wasserstein(truth: ArrayLike, tracks: ArrayLike) -> float:
    """The least mean distance to carry one set onto the other, each of mass 1; infinite if one is empty."""
    from ot import emd

    a, b = as_rows("truth", truth, 2), as_rows("tracks", tracks, 2)
    n, m = len(a), len(b)
    if not (n and m):
        return math.inf if n or m else 0.0
    if n * m > MAX_TRANSPORT_PAIRS:
        raise ValueError(f"{n:,} and {m:,} points are too many for the Wasserstein distance. Leave it out")
    distance = cdist(a, b)
    # Whole masses sum exactly, so the solver needs no check of them.
    supply, demand = np.full(n, float(m)), np.full(m, float(n))
    plan = emd(supply, demand, distance, numItermax=10**9, center_dual=False, check_marginals=False)
    return float(np.vdot(plan, distance) / (n * m))
