"""The best one-to-one choice among sparse pairs, where any row or column may stay single."""

import math

import numpy as np

from mot_tracker.arrays import Floats, Ints
from uav_core.kernels import kernel


def best_listed(row: Ints, column: Ints, gain: Floats) -> Ints:
    """Which of the pairs (row, column), in any order, give the largest total gain."""
    if not len(row):
        return np.empty(0, np.int64)
    order, column = np.argsort(row, kind="stable"), column - column.min()
    start = np.append(0, np.bincount(row - row[order[0]]).cumsum())
    chosen = assign(start, column[order], gain[order], int(column.max()) + 1)
    return order[chosen[chosen >= 0]]


@kernel
def assign(start: Ints, column: Ints, gain: Floats, columns: int) -> Ints:
    """Each row's pair, or -1, for the largest total gain. Row i has pairs start[i] to start[i + 1].

    Shortest augmenting paths with a price on each column. A search ends at the first free column or at a
    row that is better off single, so it stays near its root.
    """
    chosen, owner = np.full(len(start) - 1, -1), np.full(columns, -1)
    price, distance = np.zeros(columns), np.full(columns, math.inf)
    via_pair, via_row, reached = np.full(columns, -1), np.full(columns, -1), np.full(columns, -1)
    for root in range(len(chosen)):
        row, loss, count, settled = root, 0.0, 0, 0  # reached[:settled] have their final distance
        least, single, free = 0.0, root, -1
        while True:
            for pair in range(start[row], start[row + 1]):
                c = column[pair]
                through = loss - gain[pair] + price[c]
                if gain[pair] > 0.0 and through < distance[c] - 1e-9:
                    if distance[c] == math.inf:
                        reached[count] = c
                        count += 1
                    distance[c], via_pair[c], via_row[c] = through, pair, row
            if settled == count:
                break
            for k in range(settled + 1, count):
                if distance[reached[k]] < distance[reached[settled]]:
                    reached[k], reached[settled] = reached[settled], reached[k]
            c = reached[settled]
            if distance[c] >= least:
                break
            if owner[c] < 0:
                least, free = distance[c], c
                break
            settled, row = settled + 1, owner[c]
            loss = distance[c] + gain[chosen[row]] - price[c]
            if loss < least:
                least, single = loss, row
        for k in range(count):
            price[reached[k]] += max(least - distance[reached[k]], 0.0)
            distance[reached[k]] = math.inf
        if free < 0 and single != root:
            free, chosen[single] = column[chosen[single]], -1
        while free >= 0:
            row = via_row[free]
            given_up = chosen[row]
            owner[free], chosen[row] = row, via_pair[free]
            free = column[given_up] if given_up >= 0 else -1
    return chosen
