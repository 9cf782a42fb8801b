"""Branching, in place of resampling.

A particle whose weight is near the average is left alone. Any other leaves a whole number of copies of
average weight, as many as its weight is worth in expectation. So a step that tells little loses nothing.
"""

from mot_tracker.arrays import Floats, Ints
from uav_core.kernels import inlined

TOLERANCE = 2.0  # a weight may stray from the average by this factor
MOST_OFFSPRING = 3  # per particle asked for: none that stays weighs under half the average


@inlined
def branch(weight: Floats, count: int, uniform: float, parent: Ints, new_weight: Floats) -> int:
    """Write the parents and weights of about `count` offspring, and return how many there are.

    One random number serves all, carried from each remainder to the next, so the total stays close.
    """
    total, size, owed = weight.sum(), 0, uniform
    average = total / count
    for i, w in enumerate(weight):
        share = w / total * count
        if 1.0 / TOLERANCE < share < TOLERANCE:
            parent[size], new_weight[size], size = i, w, size + 1
            continue
        owed += share
        while owed >= 1.0:
            parent[size], new_weight[size], size, owed = i, average, size + 1, owed - 1.0
    return size
