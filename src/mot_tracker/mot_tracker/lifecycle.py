"""When tracks begin and end, and the facts kept about each beside its density.

Each track has its own least existence. In dense clutter a real object's first detection is itself
improbable, so one fixed limit would either lose those objects or carry every false alarm elsewhere
for several scans. A new track's limit is therefore a share of what a fresh detection there is worth.
"""

import numpy as np

from mot_tracker import detections
from mot_tracker.arrays import Floats, Ints, Mask
from uav_core.kernels import inlined, kernel

# Integer rows (3, n) and float rows (3, n), one column per track.
Records = tuple[Ints, Floats]
ID, HITS, DETECTION = range(3)
FIRST_SEEN_S, LAST_SEEN_S, LEAST_EXISTENCE = range(3)

MAX_EXISTENCE = 1.0 - 1e-6  # misses could never remove a track that was certain
CONFIRMED_HITS = 3
_TENTATIVE_SHARE = 0.25
_TENTATIVE_LIMITS = 1e-9, 0.01
_CONFIRMED_LEAST_EXISTENCE = 1e-4


def no_records() -> Records:
    return np.empty((3, 0), np.int64), np.empty((3, 0))


def take(records: Records, order: Ints) -> Records:
    return records[0].take(order, 1), records[1].take(order, 1)


@kernel
def hand_over(records: Records, rows: Ints) -> Records:
    """The records of tracks that take the states of these rows, and keep their own ids and ages."""
    counts, values = records[0].copy(), records[1].copy()
    for i, row in enumerate(rows):
        counts[HITS, i], counts[DETECTION, i] = records[0][HITS, row], records[0][DETECTION, row]
        for fact in (LAST_SEEN_S, LEAST_EXISTENCE):
            values[fact, i] = records[1][fact, row]
    return counts, values


@inlined
def fresh_existence(table: Floats, j: int) -> float:
    """Of a new track, if no other explains detection j."""
    return table[j, detections.BIRTH] / detections.unexplained_density(table, j)


@inlined
def least_at_birth(table: Floats, j: int) -> float:
    return min(max(_TENTATIVE_SHARE * fresh_existence(table, j), _TENTATIVE_LIMITS[0]), _TENTATIVE_LIMITS[1])


@kernel
def weigh_births(table: Floats, unclaimed: Floats) -> tuple[Ints, Floats]:
    """The detections that start tracks, and those tracks' existence."""
    born, existence, count = np.empty(len(table), np.int64), np.empty(len(table)), 0
    for j in range(len(table)):
        born[count], existence[count] = j, min(unclaimed[j] * fresh_existence(table, j), MAX_EXISTENCE)
        count += existence[count] >= least_at_birth(table, j)
    return born[:count], existence[:count]


@kernel
def carry_records(
    records: Records, origin: Ints, detection: Ints, hit: Mask, table: Floats, first_id: int, time_s: float
) -> Records:
    """The records of tracks that were at `origin` (-1 for the newborn), given each one's detection (or -1).

    A new track is named after its detection, so that its id survives a replay with a late scan.
    """
    old_counts, old_values = records
    counts, values = np.ones((3, len(origin)), np.int64), np.full((3, len(origin)), time_s)
    for i, old in enumerate(origin):
        j = detection[i]
        counts[DETECTION, i] = table[j, detections.INDEX] if j >= 0 else -1
        if old < 0:
            counts[ID, i] = first_id + counts[DETECTION, i]
            values[LEAST_EXISTENCE, i] = least_at_birth(table, j)
            continue
        counts[ID, i], counts[HITS, i] = old_counts[ID, old], old_counts[HITS, old] + hit[i]
        values[FIRST_SEEN_S, i] = old_values[FIRST_SEEN_S, old]
        values[LAST_SEEN_S, i] = time_s if hit[i] else old_values[LAST_SEEN_S, old]
        limit = old_values[LEAST_EXISTENCE, old]
        confirmed = counts[HITS, i] >= CONFIRMED_HITS
        values[LEAST_EXISTENCE, i] = min(limit, _CONFIRMED_LEAST_EXISTENCE) if confirmed else limit
    return counts, values
