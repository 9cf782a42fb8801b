"""Short closed tours with no turn limit: iterated 3-opt.

Each round swaps two short neighbouring stretches of the tour, repairs it by sequential 2- and 3-opt moves
among near points, and is undone if the tour grew by more than a shrinking allowance. Every move is a few
reversals of an array, so undoing is replaying them backwards.
"""

import math
from typing import NamedTuple

import numpy as np

from uav_core.columns import Array
from uav_core.kernels import inlined, kernel

NEAREST, PER_QUADRANT = 6, 2  # the quadrants' own nearest join up clusters
ROUNDS_PER_POINT, LEAST_ROUNDS, MOST_ROUNDS = 60, 2_000, 300_000
LONGEST_STRETCH = 30
ALLOWANCE = 0.4  # at first, in mean legs
MOST_REVERSALS = 4096  # in a round


class _Tour(NamedTuple):
    points: Array  # (n, 2), scaled to a unit square
    near: Array  # (n, k), nearest first
    order: Array
    place: Array  # of each point in the order


def euclidean_order(points_m: Array) -> Array:
    """The indices of points (n, 2) in the order of a short closed tour."""
    places_m, place_of = np.unique(points_m, axis=0, return_inverse=True)
    count = len(places_m)
    if count <= 3:
        return np.argsort(place_of.ravel(), kind="stable")
    points = (places_m - places_m.min(axis=0)) / np.ptp(places_m, axis=0).max()
    order = _nearest_neighbour_order(points)
    tour = _Tour(
        points, _near_points(points, min(NEAREST + 4 * PER_QUADRANT, count - 1)), order, np.argsort(order)
    )
    rounds = min(max(ROUNDS_PER_POINT * count, LEAST_ROUNDS), MOST_ROUNDS)
    best = _improve(tour, np.random.default_rng(0).random((rounds, 4)))
    return np.argsort(np.argsort(best)[place_of.ravel()], kind="stable")


@inlined
def _leg(points: Array, a: int, b: int) -> float:
    return math.sqrt((points[a, 0] - points[b, 0]) ** 2 + (points[a, 1] - points[b, 1]) ** 2)


@kernel
def _nearest_neighbour_order(points: Array) -> Array:
    order = np.arange(len(points))
    for i in range(1, len(points)):
        best, least = i, math.inf
        for j in range(i, len(points)):
            leg = _leg(points, order[i - 1], order[j])
            if leg < least:
                best, least = j, leg
        order[i], order[best] = order[best], order[i]
    return order


def _near_points(points: Array, count: int) -> Array:
    """For each point (n, count) others: its nearest in each quadrant, and then its nearest of all."""
    by_quadrant, legs = _nearest_by_quadrant(points, count)
    wanted = np.where(np.arange(count) < PER_QUADRANT, legs - 10, legs).reshape(len(points), -1)
    chosen = np.argsort(wanted, axis=1, kind="stable")[:, :count]
    near, legs = (np.take_along_axis(a.reshape(len(points), -1), chosen, 1) for a in (by_quadrant, legs))
    return np.take_along_axis(near, np.argsort(legs, axis=1, kind="stable"), 1)


@kernel
def _nearest_by_quadrant(points: Array, count: int) -> tuple[Array, Array]:
    near, legs = np.zeros((len(points), 4, count), np.int64), np.full((len(points), 4, count), math.inf)
    for a in range(len(points)):
        for step in range(1, len(points)):
            b = a - step if step <= a else step  # outwards from a, since points are sorted by x
            quadrant = 2 * (points[b, 0] > points[a, 0]) + (points[b, 1] > points[a, 1])
            leg, rank = _leg(points, a, b), count
            while rank > 0 and leg < legs[a, quadrant, rank - 1]:
                rank -= 1
                if rank + 1 < count:
                    near[a, quadrant, rank + 1] = near[a, quadrant, rank]
                    legs[a, quadrant, rank + 1] = legs[a, quadrant, rank]
                near[a, quadrant, rank], legs[a, quadrant, rank] = b, leg
    return near, legs


@inlined
def _after(order: Array, place: Array, point: int, way: int) -> int:
    index = place[point] + way
    return order[0 if index == len(order) else index]


@inlined
def _between(place: Array, a: int, b: int, c: int, way: int) -> bool:
    """Whether b is met on the way from a to c, both included."""
    i, j, k = way * place[a], way * place[b], way * place[c]
    return i <= j <= k if i <= k else j >= i or j <= k


@kernel
def _exchange(order: Array, place: Array, a: int, b: int, c: int, d: int) -> None:
    """Replace the legs a-b and c-d, which run the same way, by a-c and b-d."""
    count = len(order)
    i, j = (place[b], place[c]) if _after(order, place, a, 1) == b else (place[c], place[b])
    length = (j - i) % count + 1
    if 2 * length > count:
        i, j, length = (j + 1) % count, (i - 1) % count, count - length
    for _ in range(length // 2):
        first, last = order[i], order[j]
        order[i], order[j], place[last], place[first] = last, first, i, j
        i, j = 0 if i + 1 == count else i + 1, j - 1 if j else count - 1


@inlined
def _note(log: Array, row: int, a: int, b: int, c: int, d: int) -> int:
    log[row, 0], log[row, 1], log[row, 2], log[row, 3] = a, b, c, d
    return row + 1


@inlined
def _note_swap(log: Array, row: int, a: int, b: int, c: int, d: int, e: int, f: int) -> int:
    """The exchanges that turn a b…c d…e f into a d…e b…c f."""
    return _note(log, _note(log, _note(log, row, a, b, e, f), a, e, d, c), e, c, b, f)


@inlined
def _find_move(tour: _Tour, t1: int, log: Array, row: int) -> tuple[float, int]:
    """Log the exchanges of the first move found that shortens the tour. Returns its gain and the next row.

    As in Lin & Kernighan (1973), legs t1-t2, t3-t4 and t5-t6 give way to t2-t3, t4-t5 and t6-t1.
    """
    points, near, order, place = tour
    for way in (1, -1):
        t2 = _after(order, place, t1, way)
        first_leg = _leg(points, t1, t2)
        for i in range(near.shape[1]):
            t3 = near[t2, i]
            g1 = first_leg - _leg(points, t2, t3)
            if g1 <= 0:
                break
            if t3 == _after(order, place, t2, way):
                continue
            for closes in (True, False):
                t4 = _after(order, place, t3, -way if closes else way)
                open_gain = g1 + _leg(points, t3, t4)
                gain = open_gain - _leg(points, t4, t1)
                if closes and gain > 1e-12:
                    return gain, _note(log, row, t1, t2, t4, t3)
                for j in range(near.shape[1]):
                    t5 = near[t4, j]
                    g2 = open_gain - _leg(points, t4, t5)
                    if g2 <= 0:
                        break
                    inside = _between(place, t2, t5, t3, way)
                    if t5 in (t3, t1) or not (closes or inside):
                        continue
                    t6 = _after(order, place, t5, way if inside else -way)
                    gain = g2 + _leg(points, t5, t6) - _leg(points, t6, t1)
                    if gain > 1e-12:
                        if closes:
                            return gain, _note(log, _note(log, row, t1, t2, t4, t3), t1, t4, t6, t5)
                        return gain, _note_swap(log, row, t1, t2, t5, t6, t3, t4)
                    if not closes and t5 != t2:
                        t6 = _after(order, place, t5, -way)
                        gain = g2 + _leg(points, t5, t6) - _leg(points, t6, t1)
                        if gain > 1e-12:
                            return gain, _note(log, _note(log, row, t1, t2, t6, t5), t2, t5, t3, t4)
    return 0.0, row


@kernel
def _improve(tour: _Tour, draws: Array) -> Array:
    """The best order met in one round for each row of uniform `draws`."""
    points, _, order, place = tour
    count = len(order)
    log = np.empty((MOST_REVERSALS + 3 * count, 4), np.int64)
    waiting, is_waiting, waiters = np.arange(count), np.ones(count, np.bool_), count
    length = 0.0
    for i in range(count):
        length += _leg(points, order[i - 1], order[i])
    best, least, longest = order.copy(), math.inf, min(LONGEST_STRETCH, (count - 2) // 2)
    for turn in range(len(draws)):
        made, logged, growth = 0, 0, 0.0
        if turn:
            i = int(draws[turn, 0] * count)
            j = i + 1 + int(draws[turn, 1] * longest)
            k = j + 1 + int(draws[turn, 2] * longest)
            a, b, c = order[i], order[(i + 1) % count], order[j % count]
            d, e, f = order[(j + 1) % count], order[k % count], order[(k + 1) % count]
            logged = _note_swap(log, 0, a, b, c, d, e, f)
            growth += _leg(points, a, d) + _leg(points, e, b) + _leg(points, c, f)
            growth -= _leg(points, a, b) + _leg(points, c, d) + _leg(points, e, f)
        while True:
            for row in range(made, logged):
                _exchange(order, place, log[row, 0], log[row, 1], log[row, 2], log[row, 3])
                for end in range(4):
                    if not is_waiting[log[row, end]]:
                        waiting[waiters], is_waiting[log[row, end]] = log[row, end], True
                        waiters += 1
            made = logged
            if not waiters or logged + 3 > len(log):
                break
            waiters -= 1
            is_waiting[waiting[waiters]] = False
            gain, logged = _find_move(tour, waiting[waiters], log, logged)
            growth -= gain
        allowance = -math.log(1 - draws[turn, 3]) * ALLOWANCE * length / count * (1 - turn / len(draws))
        if growth > allowance:
            for row in range(logged - 1, -1, -1):
                _exchange(order, place, log[row, 0], log[row, 2], log[row, 1], log[row, 3])
            continue
        length += growth
        if length < least - 1e-12:
            least = length
            for i in range(count):
                best[i] = order[i]
    return best
