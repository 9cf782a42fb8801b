"""The measurement update of mixture tracks, given association probabilities from any method."""

import numpy as np

from mot_tracker import gaussian as gauss
from mot_tracker import scan
from mot_tracker.arrays import Floats, Ints, Mask
from mot_tracker.gating import MAX_PAIRS, Pairs
from mot_tracker.gaussian import Gaussian, diagonal
from mot_tracker.mixture import Mixtures
from uav_core.kernels import inlined, kernel

MAX_EXISTENCE = 1.0 - 1e-6  # misses could never remove a track that was certain
MAX_HYPOTHESES = 6  # per track
_LEAST_SHARE = 0.02  # of a track's existence, for a hypothesis to be kept
_NEGLIGIBLE = 1e-4  # of a Gaussian's weight so far, for another to be worth merging in
_FIRM = 0.75  # a track that was detected with this probability, if it exists, scores a hit


@inlined
def _correct_bank(
    tracks: Mixtures, i: int, k: int, detections: Floats, j: int, out: Mixtures, at: int
) -> float:
    """Write track i given detection j, merged by mode, to k rows of `out`. Returns their total weight."""
    start, weight, rows = tracks
    z, R, bank_total = scan.point_at(detections, j), scan.noise_at(detections, j), 0.0
    for mode in range(k):
        total, merged = 0.0, gauss.load(rows, start[i] + mode)
        for c in range(start[i] + mode, start[i + 1], k):
            g = gauss.load(rows, c)
            fit = weight[c] * gauss.density(gauss.shift(z, -1.0, g.position), gauss.add(g.pp, R))
            if total == 0.0:
                total, merged = fit, gauss.correct(g, z, R)
            elif fit > _NEGLIGIBLE * total:
                total += fit
                merged = gauss.blend(merged, gauss.correct(g, z, R), fit / total)
        out[1][at + mode] = total
        gauss.store(out[2], at + mode, merged)
        bank_total += total
    return bank_total


@inlined
def _largest(values: Floats, count: int) -> int:
    best = 0
    for i in range(1, count):
        if values[i] > values[best]:
            best = i
    return best


@inlined
def _spread(rows: Floats, first: int, k: int) -> float:
    """Position variance of the widest mode of a bank, m²."""
    spread = 0.0
    for c in range(first, first + k):
        pp = gauss.load(rows, c).pp
        spread = max(spread, pp[0] + pp[3])
    return spread


@kernel
def update_tracks(
    tracks: Mixtures,
    k: int,
    detections: Floats,
    pairs: Pairs,
    probability: Floats,
    undetected: Floats,
    miss_scale: Floats,
    least_existence: Floats,
    out: Mixtures,
) -> tuple[Ints, Mask]:
    """Write the tracks that stay above their least existence to `out`; see `rows_needed`.

    A track's options are one new bank per pair, of weight `probability`, and its old banks with
    weights undetected * miss_scale. Returns each survivor's old index, and whether it scored a hit.
    """
    (start, _, rows), (out_start, out_weight, out_rows), (pair_start, detection) = tracks, out, pairs
    origin, hit = np.empty(len(miss_scale), np.int64), np.empty(len(miss_scale), np.bool_)
    mass, merit = np.empty(MAX_PAIRS + MAX_HYPOTHESES), np.empty(MAX_PAIRS + MAX_HYPOTHESES)
    out_start[0] = count = at = 0
    for i in range(len(miss_scale)):
        new, old = pair_start[i + 1] - pair_start[i], (start[i + 1] - start[i]) // k
        detected = missed = kept = 0.0
        for option in range(new):
            mass[option] = merit[option] = probability[pair_start[i] + option]
            detected += mass[option]
        for bank in range(old):
            total = 0.0
            for mode in range(k):
                total += undetected[start[i] + bank * k + mode] * miss_scale[i]
            mass[new + bank] = merit[new + bank] = total
            missed += total
        existence = detected + missed
        if not existence >= least_existence[i]:
            continue
        for rank in range(MAX_HYPOTHESES):
            option = _largest(merit, new + old)
            if rank and merit[option] <= _LEAST_SHARE * existence:
                break
            merit[option] = 0.0
            if option < new:
                total = _correct_bank(tracks, i, k, detections, detection[pair_start[i] + option], out, at)
                for mode in range(k):
                    out_weight[at + mode] *= mass[option] / total
            else:
                for mode in range(k):
                    c = start[i] + (option - new) * k + mode
                    out_weight[at + mode] = undetected[c] * miss_scale[i]
                    gauss.store(out_rows, at + mode, gauss.load(rows, c))
            if rank == 0:
                # A wide bank is the way back if the best one followed a false alarm, so it counts for more.
                tight = _spread(out_rows, at, k)
                for bank in range(old):
                    merit[new + bank] *= max(1.0, _spread(rows, start[i] + bank * k, k) / tight)
            kept += mass[option]
            at += k
        for c in range(out_start[count], at):
            out_weight[c] *= min(existence, MAX_EXISTENCE) / kept
        origin[count], hit[count] = i, detected > _FIRM * existence
        count += 1
        out_start[count] = at
    return origin[:count], hit[:count]


def rows_needed(tracks: Mixtures, k: int, pairs: Pairs, detection_count: int) -> int:
    """The most rows that update_tracks and then add_births can write."""
    start, weight, _ = tracks
    return min(len(weight) + k * len(pairs[1]), (len(start) - 1) * k * MAX_HYPOTHESES) + k * detection_count


@kernel
def add_births(
    out: Mixtures, count: int, k: int, detections: Floats, born: Ints, existence: Floats, speed_sigma: float
) -> Mixtures:
    """Append a track at each detection in `born` to the `count` in `out`, and trim `out` to its contents."""
    start, weight, rows = out
    for j in born:
        z, R = scan.point_at(detections, j), scan.noise_at(detections, j)
        start[count + 1] = start[count] + k
        for c in range(start[count], start[count + 1]):
            weight[c] = min(existence[j], MAX_EXISTENCE) / k
            gauss.store(rows, c, Gaussian(z, (0.0, 0.0), R, diagonal(0.0), diagonal(speed_sigma**2)))
        count += 1
    return start[: count + 1], weight[: start[count]], rows[: start[count]]
