"""Distances between a set of true positions and a set of tracks, for one time or a whole run.

GOSPA: Rahmathullah, García-Fernández & Svensson, FUSION 2017, with p = 1 and alpha = 2.
OSPA: Schuhmacher, Vo & Vo, IEEE Trans. Signal Processing, 2008, with p = 1.
"""

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import linear_sum_assignment
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from mot_tracker.arrays import Floats, Ints, as_rows

Frame = tuple[Sequence[Hashable] | NDArray[Any], ArrayLike]  # ids (n,) and positions (n, 2)
_DENSE_PAIRS = 40_000  # up to here one assignment problem is quicker than splitting it
MAX_NEAR_PAIRS = 20_000_000  # these two hold one call to about a gigabyte
MAX_CLUSTER_PAIRS = 120_000_000


@dataclass(frozen=True, slots=True)
class Gospa:
    """In metres, summed over objects; `total` is the sum of the other three."""

    total: float
    localisation: float
    missed: float
    false: float


@dataclass(frozen=True, slots=True)
class RunScore:
    """Means over time, then the run's identity switches and its number of times."""

    gospa: float
    localisation: float
    missed: float
    false: float
    ospa: float
    objects: float
    switches: int
    times: int


def match(a: ArrayLike, b: ArrayLike, cutoff: float) -> tuple[Ints, Ints]:
    """Rows (i, j) of the one-to-one pairs that minimise Σ (distance - cutoff); each is below the cutoff."""
    if not 0 < cutoff < math.inf:
        raise ValueError(f"cutoff is {cutoff}; it must be positive and finite.")
    a, b = as_rows("a", a, 2), as_rows("b", b, 2)
    if len(a) * len(b) <= _DENSE_PAIRS:
        return _match_dense(a, b, cutoff)
    # Points that no chain of near pairs connects cannot compete, so each cluster is solved alone.
    tree_a, tree_b = KDTree(a), KDTree(b)
    if len(a) * len(b) > MAX_NEAR_PAIRS and tree_a.count_neighbors(tree_b, cutoff) > MAX_NEAR_PAIRS:
        raise ValueError(f"over {MAX_NEAR_PAIRS:,} pairs of points lie within the cutoff")
    near = tree_a.sparse_distance_matrix(tree_b, cutoff, output_type="ndarray")
    nodes = len(a) + len(b)
    links = coo_array((np.ones(len(near), np.bool_), (near["i"], near["j"] + len(a))), shape=(nodes, nodes))
    count, cluster = connected_components(links, directed=False)
    sizes = np.bincount(cluster, minlength=count)
    partner = np.full(len(a), -1)
    couples = near[(sizes[cluster[near["i"]]] == 2) & (near["v"] < cutoff)]
    partner[couples["i"]] = couples["j"]
    by_cluster, ends = np.argsort(cluster, kind="stable"), np.cumsum(sizes)
    for contested in np.flatnonzero(sizes > 2):
        members = by_cluster[ends[contested] - sizes[contested] : ends[contested]]
        in_a, in_b = members[members < len(a)], members[members >= len(a)] - len(a)
        i, j = _match_dense(a[in_a], b[in_b], cutoff)
        partner[in_a[i]] = in_b[j]
    matched = np.flatnonzero(partner >= 0)
    return matched, partner[matched]


def _match_dense(a: Floats, b: Floats, cutoff: float) -> tuple[Ints, Ints]:
    if len(a) * len(b) > MAX_CLUSTER_PAIRS:
        raise ValueError(
            f"the cutoff joins {len(a):,} and {len(b):,} points into one cluster, too many to match"
        )
    distance = cdist(a, b)
    np.minimum(distance, cutoff, out=distance)
    i, j = linear_sum_assignment(distance)
    close = distance[i, j] < cutoff
    return i[close], j[close]


def gospa(truth: ArrayLike, tracks: ArrayLike, cutoff: float) -> Gospa:
    """Matched pairs cost their distance; each missed object or false track costs cutoff / 2."""
    a, b = as_rows("truth", truth, 2), as_rows("tracks", tracks, 2)
    i, j = match(a, b, cutoff)
    localisation = float(np.hypot(*(a[i] - b[j]).T).sum())
    missed, false = (len(a) - len(i)) * cutoff / 2, (len(b) - len(j)) * cutoff / 2
    return Gospa(localisation + missed + false, localisation, missed, false)


def ospa(truth: ArrayLike, tracks: ArrayLike, cutoff: float) -> float:
    """Mean cost per member of the larger set, where an unmatched member costs the cutoff."""
    return _ospa_from(gospa(truth, tracks, cutoff), len(np.asarray(truth)), len(np.asarray(tracks)))


def _ospa_from(parts: Gospa, objects: int, tracks: int) -> float:
    return (parts.localisation + 2 * max(parts.missed, parts.false)) / max(objects, tracks, 1)


def score_run(steps: Iterable[tuple[Frame, Frame]], cutoff: float) -> RunScore:
    """Score (truth, tracks) at each time, in order. Ids are unique within a frame."""
    sums, switches, times = np.zeros(6), 0, 0
    follower: dict[Hashable, Hashable] = {}
    for (object_ids, truth), (track_ids, tracks) in steps:
        a, b = as_rows("truth", truth, 2), as_rows("tracks", tracks, 2)
        if (len(object_ids), len(track_ids)) != (len(a), len(b)):
            raise ValueError(f"Step {times} does not have one id for each position.")
        parts = gospa(a, b, cutoff)
        per_object = _ospa_from(parts, len(a), len(b))
        sums += parts.total, parts.localisation, parts.missed, parts.false, per_object, len(a)
        switches += _follow(follower, _as_list(object_ids), a, _as_list(track_ids), b, cutoff)
        times += 1
    total, localisation, missed, false, per_object, objects = (sums / max(times, 1)).tolist()
    return RunScore(total, localisation, missed, false, per_object, objects, switches, times)


def _as_list(ids: Sequence[Hashable] | NDArray[Any]) -> list[Hashable]:
    return ids.tolist() if isinstance(ids, np.ndarray) else list(ids)


def _follow(
    follower: dict[Hashable, Hashable],
    object_ids: list[Hashable],
    truth: Floats,
    track_ids: list[Hashable],
    tracks: Floats,
    cutoff: float,
) -> int:
    """Update which track follows each object, and count the changes, as CLEAR MOT does.

    A track stays with its object while it is within the cutoff, even if another comes nearer.
    """
    unclaimed = dict(zip(track_ids, tracks.tolist(), strict=True))
    orphans = []
    for row, (name, position) in enumerate(zip(object_ids, truth.tolist(), strict=True)):
        held = unclaimed.get(follower.get(name))
        if held is not None and math.dist(position, held) < cutoff:
            del unclaimed[follower[name]]
        else:
            orphans.append(row)
    if not (orphans and unclaimed):
        return 0
    candidates, changes = list(unclaimed), 0
    for i, j in zip(*match(truth[orphans], list(unclaimed.values()), cutoff), strict=True):
        name = object_ids[orphans[i]]
        changes += name in follower and follower[name] != candidates[j]
        follower[name] = candidates[j]
    return changes
