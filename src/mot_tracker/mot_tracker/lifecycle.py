"""When tracks begin and end, and the facts kept about each beside its density.

Each track has its own least existence. In dense clutter a real object's first detection is itself
improbable, so one fixed limit would either lose those objects or carry every false alarm elsewhere
for several scans. A new track's limit is therefore a share of what a fresh detection there is worth.
"""

import numpy as np

from mot_tracker import scan
from mot_tracker.arrays import Floats, Ints, Mask
from uav_core.kernels import kernel

# Integer rows (2, n) and float rows (3, n), one column per track.
Records = tuple[Ints, Floats]
ID, HITS = range(2)
FIRST_SEEN_S, LAST_SEEN_S, LEAST_EXISTENCE = range(3)

_TENTATIVE_SHARE = 0.25
_TENTATIVE_LIMITS = 1e-9, 0.01
_CONFIRMED_HITS = 3
_CONFIRMED_LEAST_EXISTENCE = 1e-4


def no_records() -> Records:
    return np.empty((2, 0), np.int64), np.empty((3, 0))


@kernel
def weigh_births(detections: Floats, unclaimed: Floats) -> tuple[Ints, Floats, Floats]:
    """The detections that start tracks; and for all, a new track's existence and least existence."""
    m, count = len(detections), 0
    born, existence, least = np.empty(m, np.int64), np.empty(m), np.empty(m)
    for j in range(m):
        fresh = detections[j, scan.BIRTH] / scan.unexplained_density(detections, j)
        existence[j] = unclaimed[j] * fresh
        least[j] = min(max(_TENTATIVE_SHARE * fresh, _TENTATIVE_LIMITS[0]), _TENTATIVE_LIMITS[1])
        born[count] = j
        count += existence[j] >= least[j]
    return born[:count], existence, least


@kernel
def carry_records(
    records: Records, origin: Ints, hit: Mask, born: Ints, least: Floats, next_id: int, time_s: float
) -> Records:
    """The records of the survivors, which were at `origin`, followed by those of the newborn."""
    old_counts, old_values = records
    n = len(origin) + len(born)
    counts, values = np.ones((2, n), np.int64), np.full((3, n), time_s)
    for i, old in enumerate(origin):
        counts[ID, i], counts[HITS, i] = old_counts[ID, old], old_counts[HITS, old] + hit[i]
        values[FIRST_SEEN_S, i] = old_values[FIRST_SEEN_S, old]
        values[LAST_SEEN_S, i] = time_s if hit[i] else old_values[LAST_SEEN_S, old]
        limit = old_values[LEAST_EXISTENCE, old]
        confirmed = counts[HITS, i] >= _CONFIRMED_HITS
        values[LEAST_EXISTENCE, i] = min(limit, _CONFIRMED_LEAST_EXISTENCE) if confirmed else limit
    for birth, j in enumerate(born):
        counts[ID, len(origin) + birth] = next_id + birth
        values[LEAST_EXISTENCE, len(origin) + birth] = least[j]
    return counts, values
