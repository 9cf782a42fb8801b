"""GOSPA, OSPA and identity switches over a whole run."""

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mot_tracker.arrays import Floats, as_rows
from mot_tracker.metrics.distances import gospa, ospa_from
from mot_tracker.metrics.matching import match

Frame = tuple[Sequence[Hashable] | NDArray[Any], ArrayLike]  # ids (n,) and positions (n, 2)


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


def score_run(steps: Iterable[tuple[Frame, Frame]], cutoff: float) -> RunScore:
    """Score (truth, tracks) at each time, in order. Ids are unique within a frame."""
    sums, switches, times = np.zeros(6), 0, 0
    follower: dict[Hashable, Hashable] = {}
    for (object_ids, truth), (track_ids, tracks) in steps:
        a, b = as_rows("truth", truth, 2), as_rows("tracks", tracks, 2)
        if (len(object_ids), len(track_ids)) != (len(a), len(b)):
            raise ValueError(f"Step {times} does not have one id for each position.")
        parts = gospa(a, b, cutoff)
        per_object = ospa_from(parts, len(a), len(b))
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
