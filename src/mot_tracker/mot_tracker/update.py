"""The measurement update of mixtures, given association probabilities from any method."""

import math

import numpy as np

from mot_tracker import component
from mot_tracker.arrays import Floats, Ints, Mask
from mot_tracker.gating import MAX_PAIRS, Pairs
from mot_tracker.lifecycle import MAX_EXISTENCE
from mot_tracker.mixture import Mixtures
from uav_core.kernels import inlined, kernel

Sigmas = tuple[float, float]  # of a new object's velocity and acceleration
_NEGLIGIBLE = 1e-4  # of a component's weight so far, for another to be worth merging in
FIRM = 0.75  # a track that was detected with this probability, if it exists, scores a hit


@inlined
def _correct_bank(
    tracks: Mixtures, i: int, k: int, table: Floats, j: int, mass: float, out: Mixtures, at: int
) -> None:
    """Write track i given detection j, merged by mode, to k rows of `out`, whose last row is spare."""
    (start, weight, rows), (_, out_weight, out_rows) = tracks, out
    spare, bank_total = len(out_rows) - 1, 0.0
    for mode in range(k):
        total = 0.0
        for c in range(start[i] + mode, start[i + 1], k):
            fit = weight[c] * component.likelihood(rows, c, table, j, math.inf)
            if total == 0.0 or fit > _NEGLIGIBLE * total:
                component.correct(rows, c, table, j, out_rows, spare if total else at + mode)
                if total:
                    component.blend(
                        out_rows, at + mode, out_rows, spare, fit / (total + fit), out_rows, at + mode
                    )
                total += fit
        out_weight[at + mode] = total
        bank_total += total
    for mode in range(k):
        out_weight[at + mode] *= mass / bank_total


@inlined
def _miss_bank(
    rows: Floats, undetected: Floats, first: int, k: int, mass: float, out: Mixtures, at: int
) -> None:
    total = 0.0
    for mode in range(k):
        total += undetected[first + mode]
    for mode in range(k):
        out[1][at + mode] = undetected[first + mode] * mass / total if total > 0.0 else mass / k
        component.copy(rows, first + mode, out[2], at + mode)


@inlined
def _birth_bank(table: Floats, j: int, k: int, sigmas: Sigmas, mass: float, out: Mixtures, at: int) -> None:
    for c in range(at, at + k):
        out[1][c] = mass / k
        component.begin(table, j, sigmas, out[2], c)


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
        spread = max(spread, component.spread_m2(rows, c))
    return spread


@kernel
def update_tracks(
    tracks: Mixtures,
    k: int,
    table: Floats,
    pairs: Pairs,
    probability: Floats,
    undetected: Floats,
    miss_scale: Floats,
    least_existence: Floats,
    limits: tuple[int, float],
    births: tuple[Ints, Floats, Sigmas],
    out: Mixtures,
) -> tuple[Mixtures, Ints, Ints, Mask]:
    """Write the tracks that stay above their least existence, and then the newborn, to `out`.

    A track's options are one new bank per pair, of weight `probability`, and its old banks with
    weights undetected * miss_scale. `limits` are the most that it keeps, and their least share.
    Returns `out` trimmed, and each track's old index, its likeliest detection and whether it scored a hit.
    """
    (start, _, rows), (out_start, out_weight, out_rows), (pair_start, detection) = tracks, out, pairs
    (most, least_share), (born, newborn_existence, sigmas) = limits, births
    room = len(miss_scale) + len(born)
    origin, likeliest, hit = np.full(room, -1), np.full(room, -1), np.ones(room, np.bool_)
    mass, merit = np.empty(MAX_PAIRS + most), np.empty(MAX_PAIRS + most)
    out_start[0] = count = at = 0
    for i in range(len(miss_scale)):
        first, new, old = pair_start[i], pair_start[i + 1] - pair_start[i], (start[i + 1] - start[i]) // k
        detected = missed = kept = 0.0
        for option in range(new):
            mass[option] = merit[option] = probability[first + option]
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
        for rank in range(most):
            option = _largest(merit, new + old)
            if rank and merit[option] <= least_share * existence:
                break
            merit[option] = 0.0
            if option < new:
                _correct_bank(tracks, i, k, table, detection[first + option], mass[option], out, at)
            else:
                _miss_bank(rows, undetected, start[i] + (option - new) * k, k, mass[option], out, at)
            if rank == 0:
                # A wide bank is the way back if the best one followed a false alarm, so it counts for more.
                tight = _spread(out_rows, at, k)
                for bank in range(old):
                    merit[new + bank] *= max(1.0, _spread(rows, start[i] + bank * k, k) / tight)
            kept += mass[option]
            at += k
        for c in range(out_start[count], at):
            out_weight[c] *= min(existence, MAX_EXISTENCE) / kept
        origin[count], hit[count] = i, detected > FIRM * existence
        if detected > missed:
            likeliest[count] = detection[first + _largest(mass, new)]
        count += 1
        out_start[count] = at
    for birth, j in enumerate(born):
        _birth_bank(table, j, k, sigmas, newborn_existence[birth], out, at)
        likeliest[count], count, at = j, count + 1, at + k
        out_start[count] = at
    trimmed = out_start[: count + 1], out_weight[:at], out_rows[:at]
    return trimmed, origin[:count], likeliest[:count], hit[:count]


@kernel
def spawn_banks(
    banks: Mixtures,
    k: int,
    table: Floats,
    undetected: Floats,
    sigmas: Sigmas,
    parent: Ints,
    detection: Ints,
    mass: Floats,
) -> tuple[Floats, Floats]:
    """Weights and rows of one bank per child: of its parent (-1 if newborn) and detection (-1 if missed)."""
    size = len(parent) * k
    out = parent, np.empty(size), np.empty((size + 1, banks[2].shape[1]))
    for child, i in enumerate(parent):
        if i < 0:
            _birth_bank(table, detection[child], k, sigmas, mass[child], out, child * k)
        elif detection[child] < 0:
            _miss_bank(banks[2], undetected, i * k, k, mass[child], out, child * k)
        else:
            _correct_bank(banks, i, k, table, detection[child], mass[child], out, child * k)
    return out[1], out[2][:size]
