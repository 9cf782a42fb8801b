"""One-to-one matching of two sets of points, split into clusters when the sets are large."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from mot_tracker.arrays import Floats, Ints, Mask, as_rows

DENSE_PAIRS = 40_000  # up to here one assignment problem is quicker than splitting it
MAX_NEAR_PAIRS = 20_000_000  # these two hold one call to about a gigabyte
MAX_CLUSTER_PAIRS = 120_000_000


def match(a: ArrayLike, b: ArrayLike, cutoff: float) -> tuple[Ints, Ints]:
    """Rows (i, j) of the one-to-one pairs that minimise Σ (distance - cutoff); each is below the cutoff."""
    if not 0 < cutoff < math.inf:
        raise ValueError(f"cutoff is {cutoff}; it must be positive and finite.")
    a, b = as_rows("a", a, 2), as_rows("b", b, 2)
    if len(a) * len(b) <= DENSE_PAIRS:
        return best_pairs(cdist(a, b) - cutoff)
    i, j, distance = near_pairs(a, b, cutoff)
    alone, contested = clusters(i, j, distance - cutoff, unlisted=0.0)
    partner = np.full(len(a), -1)
    partner[i[alone]] = j[alone]
    for rows, columns, cost in contested:
        i, j = best_pairs(cost)
        partner[rows[i]] = columns[j]
    matched = np.flatnonzero(partner >= 0)
    return matched, partner[matched]


def near_pairs(a: Floats, b: Floats, cutoff: float) -> tuple[Ints, Ints, Floats]:
    """Rows (i, j) of all pairs within the cutoff, and their distances."""
    tree_a, tree_b = KDTree(a), KDTree(b)
    if len(a) * len(b) > MAX_NEAR_PAIRS and tree_a.count_neighbors(tree_b, cutoff) > MAX_NEAR_PAIRS:
        raise ValueError(f"over {MAX_NEAR_PAIRS:,} pairs of points lie within the cutoff. Lower it")
    near = tree_a.sparse_distance_matrix(tree_b, cutoff, output_type="ndarray")
    near = near[near["v"] < cutoff]
    return near["i"], near["j"], near["v"]


def best_pairs(cost: Floats) -> tuple[Ints, Ints]:
    """The one-to-one pairs of least total cost (n, m), where staying single costs 0. Overwrites `cost`."""
    i, j = linear_sum_assignment(np.minimum(cost, 0.0, out=cost))
    worthwhile = cost[i, j] < 0
    return i[worthwhile], j[worthwhile]


def clusters(
    i: Ints, j: Ints, cost: Floats, unlisted: float
) -> tuple[Mask, Iterator[tuple[Ints, Ints, Floats]]]:
    """Which listed pairs (i, j) have no rival, and each cluster of the rest as rows, columns and costs."""
    if np.bincount(i).max(initial=0) <= 1 and np.bincount(j).max(initial=0) <= 1:
        return np.ones(len(i), np.bool_), iter(())
    n, nodes = i.max() + 1, i.max() + j.max() + 2
    links = coo_array((np.ones(len(i), np.bool_), (i, j + n)), shape=(nodes, nodes))
    cluster = connected_components(links, directed=False)[1][i]
    sizes = np.bincount(cluster)
    by_cluster, ends = np.argsort(cluster, kind="stable"), np.cumsum(sizes)

    def tabulate(contested: np.intp) -> tuple[Ints, Ints, Floats]:
        pairs = by_cluster[ends[contested] - sizes[contested] : ends[contested]]
        rows, columns = np.unique(i[pairs]), np.unique(j[pairs])
        if len(rows) * len(columns) > MAX_CLUSTER_PAIRS:
            raise ValueError(
                f"{len(rows):,} and {len(columns):,} points form one cluster, too many to match. "
                "Lower the cutoff"
            )
        table = np.full((len(rows), len(columns)), unlisted)
        table[rows.searchsorted(i[pairs]), columns.searchsorted(j[pairs])] = cost[pairs]
        return rows, columns, table

    return sizes[cluster] == 1, map(tabulate, np.flatnonzero(sizes > 1))
