"""Chooses a camera's next few looks together, by beam search, given what others will see.

Each look gains only what earlier ones have left. A track stands as several samples, so that a look at part of
a wide one counts for that part. Cameras that take turns to answer each other's choices raise one joint gain,
and so settle.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from uav_core.columns import Array
from uav_core.kernels import inlined, kernel, typed

BEAM = 4
DISCOUNT = 0.9  # for each frame: the end of a plan is made again before it is flown
MOST_ROUNDS = 4


class Stakes(NamedTuple):
    """What is to be gained."""

    cells: Array  # (m,): by detecting all that is in each
    tracks: Array  # (n, chances): by each track's chance of detection, in equal steps from 0 to 1
    missed: Array  # (n, samples): what other looks leave of each sample; a mean of 1 if there are none


class Options(NamedTuple):
    """One camera's k looks."""

    cell_pd: Array  # (k, m)
    track_pd: Array  # (k, n, samples)
    frames: Array  # (k + 1, k): from each look, and last from where it points now, to a frame of each
    penalty: Array  # (k + 1, k): for that move


class Step(NamedTuple):
    look: int
    frames: int  # since the step before
    search_gain: float
    track_gain: float
    track: int  # that gains most, or -1
    penalty: float


def plan_looks(options: Options, stakes: Stakes, horizon: int) -> list[Step]:
    """The best looks for the next `horizon` frames. The last may lie beyond them."""
    # Any other layout would be compiled afresh, in flight.
    cell_pd, track_pd, frames, penalty, cells, curves, missed = map(np.ascontiguousarray, (*options, *stakes))
    rows = _search(cell_pd, track_pd, frames, penalty, cells, curves, missed, horizon).tolist()
    return [
        Step(int(k), int(frames), cells, tracks, int(n), cost) for k, frames, cells, tracks, n, cost in rows
    ]


def after_looks(stakes: Stakes, cell_pd: Array, track_pd: Array) -> Stakes:
    """What is left by looks (k, m) and (k, n, samples) that are taken anyway."""
    missed = _left_by(stakes.missed.ravel(), track_pd.reshape(len(track_pd), stakes.missed.size))
    return Stakes(_left_by(stakes.cells, cell_pd), stakes.tracks, missed.reshape(stakes.missed.shape))


@typed("f8[::1](f8[:], f8[:, :])")
def _left_by(values: Array, pd: Array) -> Array:
    left = values.copy()
    for look in range(len(pd)):
        for i in range(len(left)):
            left[i] *= 1 - pd[look, i]
    return left


def choose_jointly(cameras: Sequence[Options], stakes: Stakes) -> list[int]:
    """One look for each camera, as a fleet settles on them when each hears the others' intentions."""
    chosen: dict[int, int] = {}
    unchanged = 0
    for turn in range(MOST_ROUNDS * len(cameras)):
        me, (cells, curves, missed) = turn % len(cameras), stakes
        for other, look in chosen.items():
            if other != me:
                cells, missed = (
                    cells * (1 - cameras[other].cell_pd[look]),
                    missed * (1 - cameras[other].track_pd[look]),
                )
        look = plan_looks(cameras[me], Stakes(cells, curves, missed), 1)[0].look
        unchanged = unchanged + 1 if chosen.get(me) == look else 1
        chosen[me] = look
        if unchanged >= len(cameras):
            break
    return list(chosen.values())


@inlined
def _track_gain(curves: Array, missed: Array, track_pd: Array, look: int, track: int) -> float:
    before = after = 0.0
    for sample in range(missed.shape[1]):
        before += missed[track, sample]
        after += missed[track, sample] * (1 - track_pd[look, track, sample])
    return _on_curve(curves, track, 1 - after / missed.shape[1]) - _on_curve(
        curves, track, 1 - before / missed.shape[1]
    )


@inlined
def _on_curve(curves: Array, track: int, chance: float) -> float:
    steps = curves.shape[1] - 1
    i = min(max(int(chance * steps), 0), steps - 1)
    return curves[track, i] + (chance * steps - i) * (curves[track, i + 1] - curves[track, i])


@kernel
def _in_view(pd: Array) -> tuple[Array, Array]:
    """For rows (k, n, samples): where each one's list starts, and the lists of what it sees."""
    start, seen = np.zeros(len(pd) + 1, np.int64), np.empty(pd.shape[0] * pd.shape[1], np.int32)
    for look in range(len(pd)):
        end = start[look]
        for i in range(pd.shape[1]):
            most = 0.0
            for sample in range(pd.shape[2]):
                most = max(most, pd[look, i, sample])
            seen[end] = i
            end += most > 0
        start[look + 1] = end
    return start, seen


@kernel
def _search(
    cell_pd: Array,
    track_pd: Array,
    frames: Array,
    penalty: Array,
    cells: Array,
    curves: Array,
    missed: Array,
    horizon: int,
) -> Array:
    """Rows of a `Step`'s fields. Nodes are numbered BEAM to a frame, and node 0 is the present."""
    count, nodes = len(cell_pd), (horizon + 1) * BEAM
    cell_start, cell_list = _in_view(cell_pd.reshape(count, len(cells), 1))
    track_start, track_list = _in_view(track_pd)
    score, parent, steps = np.full(nodes, -np.inf), np.zeros(nodes, np.int64), np.zeros((nodes, 6))
    cells_left, missed_left = np.empty((nodes, len(cells))), np.empty((nodes, *missed.shape))
    score[0], steps[0, 0], cells_left[0], missed_left[0] = 0.0, count, cells, missed
    for node in range(horizon * BEAM):
        if score[node] == -np.inf:
            continue
        last, left, unseen = int(steps[node, 0]), cells_left[node], missed_left[node]
        if node:
            for i in range(len(cells)):
                left[i] = cells_left[parent[node], i] * (1 - cell_pd[last, i])
            unseen[:] = missed_left[parent[node]] * (1 - track_pd[last])
        for look in range(count):
            of_cells, of_tracks, most, best_track = 0.0, 0.0, 0.0, -1
            for at in range(cell_start[look], cell_start[look + 1]):
                of_cells += left[cell_list[at]] * cell_pd[look, cell_list[at]]
            for at in range(track_start[look], track_start[look + 1]):
                gain = _track_gain(curves, unseen, track_pd, look, track_list[at])
                of_tracks += gain
                if gain > most:
                    most, best_track = gain, track_list[at]
            frame = node // BEAM + frames[last, look]
            total = score[node] + DISCOUNT ** (frame - 1) * (of_cells + of_tracks) - penalty[last, look]
            worst = first = min(frame, horizon) * BEAM
            for other in range(first + 1, first + BEAM):
                worst = other if score[other] < score[worst] else worst
            if total > score[worst]:
                score[worst], parent[worst], row = total, node, steps[worst]
                row[0], row[1], row[2], row[3] = look, frames[last, look], of_cells, of_tracks
                row[4], row[5] = best_track, penalty[last, look]
    node, order = horizon * BEAM + int(score[horizon * BEAM :].argmax()), np.empty(horizon, np.int64)
    length = 0
    while node:
        order[length], node, length = node, parent[node], length + 1
    return steps[order[:length][::-1]]
