"""The ids of fused tracks, kept while their members come and go.

A label belongs to the object, not to a track. Each member track claims its last label, by how long it has
held it and how sharp it now is, and a label goes to the group with the strongest claim. So it passes from one
aircraft to the next, a stale track cannot take it away, and a wrong pairing for a second or two is undone
with the pairing.
"""

from collections.abc import Iterator

import numpy as np

from mot_tracker.arrays import Floats, Ints
from uav_core.kernels import kernel

NO_LABEL = -1
TENURE_MEMORY = 0.9  # kept from one picture to the next
_NO_TRACK = np.iinfo(np.int64).max


class Labels:
    def __init__(self, spare: Iterator[int]) -> None:
        """`spare` gives ids that no track has."""
        self._spare = spare
        self.remember(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))

    def held(self, tracks: Ints) -> tuple[Ints, Floats]:
        """Each track's last label, or NO_LABEL, and its tenure: about how many pictures it has had that."""
        rows = self._tracks.searchsorted(tracks)
        rows[self._tracks[rows] != tracks] = -1
        return self._labels[rows], self._tenures[rows]

    def remember(self, tracks: Ints, labels: Ints, tenures: Floats) -> None:
        """`tenures` are those before this picture. Other tracks are forgotten."""
        order = tracks.argsort()
        self._tracks = np.concatenate([tracks[order], [_NO_TRACK]])
        self._labels = np.concatenate([labels[order], [NO_LABEL]])
        self._tenures = np.concatenate([1.0 + TENURE_MEMORY * tenures[order], [0.0]])

    def complete(self, labels: Ints, oldest: Ints) -> None:
        """Give each group that has no label its oldest member's id, if that is free."""
        if unnamed := (labels == NO_LABEL).nonzero()[0].tolist():
            taken = set(labels.tolist())
            for row, track in zip(unnamed, oldest[unnamed].tolist(), strict=True):
                labels[row] = label = next(self._spare) if track in taken else track
                taken.add(label)


def inherit(group: Ints, held: Ints, claim: Floats, groups: int) -> Ints:
    """The label that each group gets from its members, or NO_LABEL."""
    pooled, number = _pool(np.lexsort((group, held)), group, held, claim)
    return _award(np.argsort(-pooled, kind="stable"), group, held, pooled, number, groups)


@kernel
def _pool(order: Ints, group: Ints, held: Ints, claim: Floats) -> tuple[Floats, Ints]:
    """Each group's claims to one label, summed on one of its members; and each label's number below n."""
    pooled, number, first = np.zeros(len(order)), np.empty(len(order), np.int64), -1
    for i in order:
        number[i] = number[first] if first >= 0 and held[i] == held[first] else i
        if number[i] == i or group[i] != group[first]:
            first = i
        pooled[first] += claim[i]
    return pooled, number


@kernel
def _award(strongest: Ints, group: Ints, held: Ints, pooled: Floats, number: Ints, groups: int) -> Ints:
    labels, taken = np.full(groups, NO_LABEL), np.zeros(len(group), np.bool_)
    for i in strongest:
        if pooled[i] > 0.0 and labels[group[i]] == NO_LABEL and not taken[number[i]]:
            labels[group[i]], taken[number[i]] = held[i], True
    return labels
