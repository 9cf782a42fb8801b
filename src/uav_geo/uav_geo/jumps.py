"""Finds the reports in a recorded track that its object cannot have made.

The reports kept are the largest set in which each can be reached from the one before, found by dynamic
programming. No report is trusted for coming first, so a corrupt start or end is found like any other.
"""

import numpy as np
from numpy.typing import NDArray

SLACK_M = 100.0  # position noise, and times that were rounded or stamped on arrival
MIN_SPEED_LIMIT_MPS = 100.0  # nothing on land or water is faster
MAX_SPEED_LIMIT_MPS = 500.0  # nor an airliner with the wind behind it
SPEED_MARGIN = 3.0  # between those, the limit is this many times the object's own high speed
SUSPECTS_PER_SIDE = 3  # reports next to a jump that are judged one by one
LOOK_BACK = 64


def step_speeds_mps(time_s: NDArray[np.float64], points_m: NDArray[np.float64]) -> NDArray[np.float64]:
    """The least speed (k - 1,) that explains each step of a track, given the slack."""
    excess_m = np.maximum(np.linalg.norm(np.diff(points_m, axis=0), axis=1) - SLACK_M, 0)
    return excess_m / np.maximum(np.diff(time_s), 1e-9)


def reachable(
    time_s: NDArray[np.float64], points_m: NDArray[np.float64], usual_m: NDArray[np.float64]
) -> NDArray[np.bool_]:
    """Mask (k,) of the reports to keep, for ordered time_s (k,) and points_m (k, d).

    Between sets of equal size, the one nearer to usual_m (d,) is kept.
    """
    speeds_mps = step_speeds_mps(time_s, points_m)
    possible_mps = speeds_mps[speeds_mps <= MAX_SPEED_LIMIT_MPS]
    high_mps = np.quantile(possible_mps, 0.9, method="lower") if len(possible_mps) else 0.0
    limit_mps = np.clip(SPEED_MARGIN * high_mps, MIN_SPEED_LIMIT_MPS, MAX_SPEED_LIMIT_MPS)
    after_jump = np.flatnonzero(speeds_mps > limit_mps) + 1
    if not len(after_jump):
        return np.ones(len(time_s), dtype=bool)

    # Stretches between jumps stand or fall whole, so the search costs only as much as there are jumps.
    cuts = after_jump[:, None] + np.arange(-SUSPECTS_PER_SIDE, SUSPECTS_PER_SIDE + 1)
    firsts = np.union1d(0, np.clip(cuts, 0, len(time_s) - 1))
    sizes = np.diff(firsts, append=len(time_s))
    lasts = firsts + sizes - 1
    remoteness = np.linalg.norm(points_m[firsts] - usual_m, axis=1)
    score = sizes - 0.5 * remoteness / (remoteness.sum() + 1)
    previous = np.full(len(firsts), -1)
    best = 0
    for stretch in range(1, len(firsts)):
        earlier = np.append(np.arange(max(stretch - LOOK_BACK, 0), stretch), best)
        start, ends = firsts[stretch], lasts[earlier]
        reach_m = SLACK_M + limit_mps * (time_s[start] - time_s[ends])
        earlier = earlier[np.linalg.norm(points_m[ends] - points_m[start], axis=1) <= reach_m]
        if len(earlier):
            previous[stretch] = earlier[np.argmax(score[earlier])]
            score[stretch] += score[previous[stretch]]
        if score[stretch] > score[best]:
            best = stretch
    kept = np.zeros(len(firsts), dtype=bool)
    while best >= 0:
        kept[best], best = True, previous[best]
    return np.repeat(kept, sizes)
