"""MOTA, IDF1 and HOTA, computed by TrackEval (Luiten et al., IJCV 2021)."""

import io
from collections.abc import Iterable
from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.distance import cdist

from mot_tracker.arrays import Floats, as_rows
from mot_tracker.metrics.run import Frame
from uav_core.errors import RunError

# One time's object ids (n,), track ids (m,) and similarities (n, m) from 0 to 1; 0.5 or more may match.
Comparison = tuple[NDArray[Any], NDArray[Any], Floats]
# TrackEval holds dense tables; these keep it within about 2 GB.
MAX_IDS, MAX_PAIRS, MAX_PAIRS_AT_ONCE = 6_000, 200_000_000, 9_000_000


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
    check_size(a, b)
    return np.asarray(truth[0]), np.asarray(tracks[0]), np.maximum(1.0 - cdist(a, b) / (2.0 * cutoff), 0.0)


def check_size(truth: ArrayLike, tracks: ArrayLike) -> None:
    """Refuse one time's rows before they are compared, if the table would be too large."""
    n, m = np.shape(truth)[0], np.shape(tracks)[0]
    if n * m > MAX_PAIRS_AT_ONCE:
        raise ValueError(f"{n:,} objects and {m:,} tracks at once are too many for HOTA. Score a part")


def score_identities(*sequences: Iterable[Comparison]) -> IdentityScore:
    """Score one sequence of comparisons, or several pooled as the public benchmarks pool them."""
    metrics, results = _trackeval_metrics(), []
    for sequence in sequences:
        data = _tabulate(sequence)
        results.append([metric.eval_sequence(data) for metric in metrics])
    clear, identity, hota = (
        metric.combine_sequences(dict(enumerate(each)))
        for metric, each in zip(metrics, zip(*results, strict=True), strict=True)
    )
    shares = clear["MOTA"], clear["MOTP"], identity["IDF1"], hota["HOTA"], hota["DetA"], hota["AssA"]
    percentages: list[Any] = [100.0 * float(np.mean(share)) for share in shares]
    counts = [int(clear[name]) for name in ("CLR_TP", "CLR_FP", "CLR_FN", "IDSW", "Frag")]
    return IdentityScore(*percentages, *counts)


def _trackeval_metrics() -> list[Any]:
    try:
        with redirect_stdout(io.StringIO()):  # it lists the data sets whose libraries are absent
            from trackeval.metrics import CLEAR, HOTA, Identity
    except ImportError:
        raise RunError(
            "MOTA, IDF1 and HOTA need TrackEval. Run `make setup`, or: pip install --no-deps trackeval==1.3.0"
        ) from None
    return [CLEAR({"PRINT_CONFIG": False}), Identity({"PRINT_CONFIG": False}), HOTA()]


def _tabulate(sequence: Iterable[Comparison]) -> dict[str, Any]:
    """A sequence as TrackEval's metrics read it, with ids counted from 0."""
    data: dict[str, Any] = {"gt_ids": [], "tracker_ids": [], "similarity_scores": []}
    numbers: dict[str, dict[Any, int]] = {"gt": {}, "tracker": {}}
    pairs = 0
    for *both_ids, similarity in sequence:
        for (side, number), ids in zip(numbers.items(), both_ids, strict=True):
            row = [number.setdefault(name, len(number)) for name in ids.tolist()]
            data[f"{side}_ids"].append(np.array(row, np.int64))
        data["similarity_scores"].append(similarity)
        pairs += similarity.size
        if pairs > MAX_PAIRS or sum(map(len, numbers.values())) > MAX_IDS:
            raise ValueError(
                f"over {MAX_IDS:,} ids or {MAX_PAIRS:,} pairs are too many for HOTA. Score a part"
            )
    for side, number in numbers.items():
        data[f"num_{side}_ids"], data[f"num_{side}_dets"] = len(number), sum(map(len, data[f"{side}_ids"]))
    return data | {"num_timesteps": len(data["gt_ids"])}
