"""Reorders a chain of stops for a bounded turn radius, by ruin and recreation under annealing.

A stop is flown in one of STATES ways, and state k + STATES / 2 is state k backwards. An order is always
costed with its best states: each stop holds the least cost of reaching each of its states from either end of
the chain, so the exact cost of an insertion is two small min-plus products. Those costs are kept relative to
their least, which makes the effect of an edit die out within a few stops. They are small integers, so that
they are exact and a whole row fits in a vector register.
"""

import math
from typing import NamedTuple

import numpy as np

from uav_core.columns import Array
from uav_core.kernels import inlined, kernel
from uav_guidance.paths.dubins import shortest
from uav_guidance.paths.min_plus import WIDTH, min_plus, min_plus_backwards

STATES = WIDTH
HALF = STATES // 2
LONGEST_DETOUR = 4000  # in units of cost: the most by which a link can exceed its gap
BARRED = 3 * LONGEST_DETOUR
FORWARD, BACKWARD = 0, 1
MOST_REMOVED, LONGEST_STRING = 10, 5
REVERSAL_SHARE = 0.3  # of rounds
BLINK = 32  # one place in so many is overlooked, which varies the recreation


class Links(NamedTuple):
    """The costs between n stops. Detours are worked out when first needed."""

    enter: Array  # (n, STATES, 3), poses
    leave: Array
    inside_m: Array  # (n, STATES): half of a stop's own length, which each of its two links bears
    radius_m: float
    unit_m: float
    gap: Array  # (n, n): no link is shorter
    near: Array  # (n, n): stops by their gap
    slot: Array  # (n, n): twice each link's row of `detour`, plus 1 if that is of the way back; or -1
    filled: Array  # (1,): how many rows are in use
    detour: Array  # (rows, STATES, STATES), filled from the start, so that the rest takes no memory


def links_between(enter: Array, leave: Array, radius_m: float) -> Links:
    count = len(enter)
    centres_m = enter[..., :2].mean(axis=1)
    reach_m = np.linalg.norm(enter[..., :2] - centres_m[:, None], axis=2).max(axis=1)
    gap_m = np.maximum(np.linalg.norm(centres_m[:, None] - centres_m, axis=2) - reach_m - reach_m[:, None], 0)
    unit_m = float(9 * radius_m + 6 * reach_m.max()) / LONGEST_DETOUR
    gap = (gap_m / unit_m).astype(np.int64)
    detour = np.empty((count * (count + 1) // 2, STATES, STATES), np.int16)
    unknown = np.full((count, count), -1, np.int32), np.zeros(1, np.int64), detour
    inside_m = np.linalg.norm(leave[..., :2] - enter[..., :2], axis=2) / 2
    return Links(
        enter, leave, inside_m, radius_m, unit_m, gap, np.argsort(gap, axis=1, kind="stable"), *unknown
    )


def anneal(
    links: Links, chain: Array, end_states: Array, rounds: int, heat_m: float, rng: np.random.Generator
) -> Array:
    """The best order found for a chain of stops. Its ends, which may be one stop, keep their states."""
    reach = np.zeros((2, len(links.gap), STATES), np.int16)
    for way, stop, state in ((FORWARD, chain[0], end_states[0]), (BACKWARD, chain[-1], end_states[1] + HALF)):
        reach[way, stop] = np.where(np.arange(STATES) == state % STATES, 0, BARRED)
    return _anneal(links, chain.copy(), reach, rounds, heat_m / links.unit_m, rng)


@kernel
def _work_out(links: Links, a: int, b: int) -> None:
    enter, leave, inside_m, radius_m, unit_m, gap, _, slot, filled, detour = links
    row = filled[0]
    for i in range(STATES):
        start = leave[a, i, 0], leave[a, i, 1], leave[a, i, 2]
        for j in range(STATES):
            length_m = shortest(start, (enter[b, j, 0], enter[b, j, 1], enter[b, j, 2]), radius_m)[0]
            length_m += inside_m[a, i] + inside_m[b, j]
            detour[row, i, j] = min(int(length_m / unit_m + 0.5) - gap[a, b], LONGEST_DETOUR)
    slot[b, a], slot[a, b], filled[0] = 2 * row + 1, 2 * row, row + 1


@inlined
def _send(links: Links, reach: Array, way: int, a: int, b: int, out: Array, row: int) -> int:
    """Set out[row] to the cost of each of b's states by way of a, less the gap, and return the least."""
    if links.slot[a, b] < 0:
        _work_out(links, a, b)
    slot, costs = links.slot[a, b], way * len(links.slot) + a
    if slot & 1:
        min_plus_backwards(reach, costs, links.detour, slot >> 1, out, row)
    else:
        min_plus(reach, costs, links.detour, slot >> 1, out, row)
    least = out[row, 0]
    for j in range(STATES):
        least = min(least, out[row, j])
    return int(least)


@inlined
def _meet(one: Array, i: int, other: Array, j: int) -> int:
    """The least cost of a stop, from its costs in opposite directions."""
    least = np.int16(2 * BARRED)
    for k in range(HALF):
        least = min(least, np.int16(one[i, k] + other[j, k + HALF]), np.int16(one[i, k + HALF] + other[j, k]))
    return int(least)


@kernel
def _settle(
    links: Links, chain: Array, count: int, low: int, high: int, reach: Array, costs: Array, spare: Array
) -> None:
    """Update `reach` and `costs` after the links that end at places low to high have changed.

    costs[0, b] is what the link into b adds to the total. costs[1, b] is what cutting it would save.
    """
    last = chain[count - 1]
    first_changed, last_changed = low, high
    for way in (BACKWARD, FORWARD):
        place, step = (low, 1) if way == FORWARD else (high - 1, -1)
        while 0 < place < count - 1:
            a, b = chain[place - step], chain[place]
            least, changed = _send(links, reach, way, a, b, spare, 0), False
            for j in range(STATES):
                changed |= reach[way, b, j] != spare[0, j] - least
                reach[way, b, j] = spare[0, j] - least
            if way == FORWARD:
                costs[0, b] = links.gap[a, b] + least
            first_changed, last_changed = min(first_changed, place), max(last_changed, place)
            if not changed and (place >= high if way == FORWARD else place < low):
                break
            place += step
    backward = reach[BACKWARD]
    if last_changed >= count - 2:
        _send(links, reach, FORWARD, chain[count - 2], last, spare, 0)
        costs[0, last] = costs[1, last] = links.gap[chain[count - 2], last] + _meet(spare, 0, backward, last)
    forward = reach[FORWARD]
    for place in range(first_changed, min(last_changed + 1, count - 1)):
        b = chain[place]
        costs[1, b] = costs[0, b] + _meet(forward, b, backward, b)


@kernel
def _best_place(
    links: Links, chain: Array, count: int, stop: int, reach: Array, costs: Array, spare: Array, blinked: int
) -> int:
    gap = links.gap
    likeliest, least = 1, 1 << 62
    for place in range(1, count):
        bound = gap[stop, chain[place - 1]] + gap[stop, chain[place]] - costs[1, chain[place]]
        if bound < least:
            likeliest, least = place, bound
    best, least = likeliest, 1 << 62
    for offset in range(count - 1):
        place = likeliest + offset - (count - 1) * (likeliest + offset >= count)
        a, b = chain[place - 1], chain[place]
        bound = gap[stop, a] + gap[stop, b] - costs[1, b]
        if (
            bound < least
            and (place + blinked) % BLINK
            and bound + _send(links, reach, FORWARD, a, stop, spare, 0) < least
        ):
            _send(links, reach, BACKWARD, b, stop, spare, 1)
            cost = bound + _meet(spare, 0, spare, 1)
            if cost < least:
                best, least = place, cost
    return best


@kernel
def _best_reversal(
    links: Links, chain: Array, count: int, cut: int, reach: Array, costs: Array, spare: Array
) -> int:
    """The link to cut, besides the one that ends at place `cut`, to best reverse what is between."""
    a, b = chain[cut - 1], chain[cut]
    forward, backward = reach[FORWARD], reach[BACKWARD]
    # The likeliest goes first, so that few far links are ever worked out.
    likeliest, least = cut, 1 << 62
    for place in range(1, count):
        bound = links.gap[a, chain[place - 1]] + links.gap[b, chain[place]] - costs[1, chain[place]]
        if abs(place - cut) > 1 and bound < least:
            likeliest, least = place, bound
    best, least = cut, 1 << 62
    for turn in range(count):
        place = turn or likeliest
        c, d = chain[place - 1], chain[place]
        bound = links.gap[a, c] + links.gap[b, d] - costs[1, d]
        if abs(place - cut) > 1 and turn != likeliest and (bound, place) < (least, best):
            _send(links, reach, FORWARD, a, c, spare, 0)
            _send(links, reach, BACKWARD, b, d, spare, 1)
            cost = bound + _meet(spare, 0, forward, c) + _meet(spare, 1, backward, d)
            if (cost, place) < (least, best):
                best, least = place, cost
    return best


@inlined
def _copy(source: Array, target: Array) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@kernel
def _anneal(
    links: Links, chain: Array, reach: Array, rounds: int, heat: float, rng: np.random.Generator
) -> Array:
    full = len(chain)
    costs, spare = np.zeros((2, full), np.int64), np.empty((2, STATES), np.int16)
    _settle(links, chain, full, 1, full - 1, reach, costs, spare)
    flat_reach, flat_costs = reach.reshape(-1), costs.reshape(-1)
    best = chain.copy()
    kept_chain = chain.copy()
    kept_reach = flat_reach.copy()
    kept_costs = flat_costs.copy()
    removed = np.empty(full, np.int64)
    least = kept = costs[0].sum()
    for turn in range(rounds):
        # Ruin: take out strings of stops near one of them.
        seed, count, out = int(rng.random() * len(links.gap)), full, 0
        wanted, cut = min(1 + int(rng.random() * MOST_REMOVED), full - 2), 1
        for stop in links.near[seed]:
            place = 1
            while place < count - 1 and chain[place] != stop:
                place += 1
            if place == count - 1:
                continue
            length = 1 + int(rng.random() * min(LONGEST_STRING, wanted - out))
            cut = min(max(place - int(rng.random() * length), 1), count - 1 - length)
            for i in range(length):
                removed[out + i] = chain[cut + i]
            out, count = out + length, count - length
            for i in range(cut, count):
                chain[i] = chain[i + length]
            _settle(links, chain, count, cut, cut, reach, costs, spare)
            if out == wanted:
                break
        if rng.random() < REVERSAL_SHARE:
            other = _best_reversal(links, chain, count, cut, reach, costs, spare)
            low, high = min(cut, other), max(cut, other)
            for i in range((high - low) // 2):
                chain[low + i], chain[high - 1 - i] = chain[high - 1 - i], chain[low + i]
            _settle(links, chain, count, low, high, reach, costs, spare)
        # Recreate: put each back, in random order, where it costs least.
        while out:
            pick = int(rng.random() * out)
            stop, out = removed[pick], out - 1
            removed[pick] = removed[out]
            place = _best_place(links, chain, count, stop, reach, costs, spare, int(rng.random() * BLINK))
            for i in range(count, place, -1):
                chain[i] = chain[i - 1]
            chain[place], count = stop, count + 1
            _settle(links, chain, count, place, place + 1, reach, costs, spare)
        total = costs[0].sum()
        if total <= kept - math.log(1 - rng.random()) * heat * (1 - turn / rounds):
            kept = total
            _copy(chain, kept_chain)
            _copy(flat_reach, kept_reach)
            _copy(flat_costs, kept_costs)
            if total < least:
                least = total
                _copy(chain, best)
        else:
            _copy(kept_chain, chain)
            _copy(kept_reach, flat_reach)
            _copy(kept_costs, flat_costs)
    return best
