"""MOTA, IDF1 and HOTA, by the public benchmarks' rules. Only pairs that overlap are held.

Bernardin & Stiefelhagen, "The CLEAR MOT metrics", 2008; Ristani et al., "Performance measures and a data set
for multi-target, multi-camera tracking", 2016; Luiten et al., "HOTA", IJCV 2021.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from mot_tracker.arrays import Floats, Ints, as_rows
from mot_tracker.fusion.assignment import best_listed
from mot_tracker.metrics.matching import DENSE_PAIRS, near_pairs
from mot_tracker.metrics.run import Frame

MAX_PAIRS = 20_000_000  # in all, which holds one call to about 2 GB
_ROUNDING = float(np.finfo(float).eps)
_MAY_MATCH = 0.5 - _ROUNDING
_HOTA_THRESHOLDS = np.arange(0.05, 0.99, 0.05) - _ROUNDING
_FOR_STAYING = 1000.0  # a track keeps its object while it may


class Comparison(NamedTuple):
    """One time's ids, and its pairs of rows (i, j) with a similarity above 0; 0.5 or more may match."""

    object_id: NDArray[Any]
    track_id: NDArray[Any]
    i: Ints
    j: Ints
    similarity: Floats

    @staticmethod
    def of(object_id: NDArray[Any], track_id: NDArray[Any], similarities: Floats) -> "Comparison":
        i, j = np.nonzero(similarities > 0)
        return Comparison(object_id, track_id, i, j, similarities[i, j])


@dataclass(frozen=True, slots=True)
class IdentityScore:
    """Percentages, then counts over all frames."""

    mota: float
    motp: float
    idf1: float
    hota: float
    deta: float
    assa: float
    matches: int
    false_positives: int
    false_negatives: int
    id_switches: int
    fragmentations: int


def compare_points(truth: Frame, tracks: Frame, cutoff: float) -> Comparison:
    """Similarity falls from 1 to 0 over twice the cutoff, so points within the cutoff may match."""
    a, b = as_rows("truth", truth[1], 2), as_rows("tracks", tracks[1], 2)
    ids = np.asarray(truth[0]), np.asarray(tracks[0])
    if len(a) * len(b) <= DENSE_PAIRS:
        return Comparison.of(*ids, 1.0 - cdist(a, b) / (2.0 * cutoff))
    i, j, distance = near_pairs(a, b, 2.0 * cutoff)
    return Comparison(*ids, i, j, 1.0 - distance / (2.0 * cutoff))


def score_identities(*sequences: Iterable[Comparison]) -> IdentityScore:
    """Score one sequence of comparisons, or several pooled as the public benchmarks pool them."""
    frames = _numbered(sequences)
    objects, tracks, i, j, similarity = (np.concatenate(column) for column in zip(*frames, strict=True))
    # A link is an object and a track that ever overlap.
    stride = tracks.max(initial=0) + 1
    keys, link = np.unique(objects[i] * stride + tracks[j], return_inverse=True)
    linked_object, linked_track = np.divmod(keys, stride)
    lengths = np.bincount(objects)[linked_object] + np.bincount(tracks)[linked_track]
    size = len(objects) + len(tracks)

    together = np.bincount(link, similarity >= _MAY_MATCH)
    idf1 = 2 * together[best_listed(linked_object, linked_track, together)].sum() / max(size, 1)

    rivalry = np.bincount(i, similarity)[i] + np.bincount(j, similarity)[j] - similarity
    alignment = np.bincount(link, similarity / rivalry)
    chosen = best_listed(i, j, (alignment / (lengths - alignment))[link] * similarity)
    detection, association = np.zeros((2, len(_HOTA_THRESHOLDS)))
    for level, threshold in enumerate(_HOTA_THRESHOLDS):
        hits = np.bincount(link[chosen][similarity[chosen] >= threshold], minlength=len(keys))
        total = int(hits.sum())
        detection[level] = total / max(size - total, 1)
        association[level] = (hits * hits / (lengths - hits)).sum() / max(total, 1)

    matches, overlap, switches, fragmentations = _clear(frames, objects, tracks)
    mota = (2 * matches - len(tracks) - switches) / max(len(objects), 1)
    shares = mota, overlap / max(matches, 1), idf1, np.sqrt(detection * association), detection, association
    percentages: list[Any] = [100.0 * float(np.mean(share)) for share in shares]
    counts = [matches, len(tracks) - matches, len(objects) - matches, switches, fragmentations]
    return IdentityScore(*percentages, *counts)


def _numbered(sequences: Sequence[Iterable[Comparison]]) -> list[Comparison]:
    """With ids counted from 0, none in two sequences, and rows counted on through all times."""
    none = np.empty(0, np.int64)
    frames, rows, pairs = [Comparison(none, none, none, none, np.empty(0))], [0, 0], 0
    numbers: tuple[dict[Any, int], ...] = {}, {}
    for place, sequence in enumerate(sequences):
        for *both_ids, i, j, similarity in sequence:
            objects, tracks = (
                np.array([number.setdefault((place, name), len(number)) for name in ids.tolist()], np.int64)
                for number, ids in zip(numbers, both_ids, strict=True)
            )
            frames.append(Comparison(objects, tracks, i + rows[0], j + rows[1], similarity))
            rows, pairs = [rows[0] + len(objects), rows[1] + len(tracks)], pairs + len(i)
            if pairs > MAX_PAIRS:
                raise ValueError(f"over {MAX_PAIRS:,} pairs overlap, too many for HOTA. Score a part")
    return frames


def _clear(frames: list[Comparison], objects: Ints, tracks: Ints) -> tuple[int, float, int, int]:
    """Matches, their total similarity, switches and fragmentations. A one-sided time ends nothing."""
    follower, matched_at = np.full((2, objects.max(initial=0) + 1), -1)
    matches, overlap, switches, fragmentations = 0, 0.0, 0, 0
    for time, frame in enumerate(each for each in frames if len(each.object_id) and len(each.track_id)):
        near = frame.similarity >= _MAY_MATCH
        i, j, similarity = frame.i[near], frame.j[near], frame.similarity[near]
        before, unbroken = follower[objects[i]], matched_at[objects[i]] == time - 1
        stays = before == tracks[j]
        chosen = best_listed(i, j, similarity + _FOR_STAYING * (stays & unbroken))
        known = chosen[before[chosen] >= 0]
        switches += int((~stays[known]).sum())
        fragmentations += int((~unbroken[known]).sum())
        matches, overlap = matches + len(chosen), overlap + similarity[chosen].sum()
        follower[objects[i[chosen]]], matched_at[objects[i[chosen]]] = tracks[j[chosen]], time
    return matches, overlap, switches, fragmentations
