"""Decides which tracks are one object.

Senders are added one at a time, each registered against the objects made of those before it. Then each is
taken out and registered again, against all the others. A track meets objects, never other tracks, so a
hundred senders over one road cost no more for each track than three do.
"""

import math

import numpy as np

from mot_tracker import gaussian as gauss
from mot_tracker.arrays import Floats, Ints, Mask
from mot_tracker.fusion.pairing import (
    BIAS_SHARE,
    LOG_DENSITY,
    POSITION,
    VELOCITY,
    WIDTH,
    find_pairs,
    part,
    put,
    reach_m,
)
from mot_tracker.fusion.registration import register
from mot_tracker.gaussian import add, apply, diagonal, inverse, shift
from uav_core.kernels import kernel

# An object's row has its estimate as in `pairing`, then sums over its members: of their information, laid
# out likewise, of their senders' biases, and of one.
SUMS = WIDTH
BIAS_X, BIAS_Y, MEMBERS, OBJECT_WIDTH = range(2 * WIDTH, 2 * WIDTH + 4)
ADD, REVISE, LAST_CHANCE = range(3)  # the sweeps
POSITION_SLACK_M2 = 1e-4  # so that a member can be subtracted again without losing all digits
VELOCITY_SLACK_M2PS2 = 0.125  # senders saw the object at different times
NO_OFFSET_M2 = 1e-9


@kernel
def estimates(mean: Floats, P: Floats, density: Floats, bias_share: Floats) -> Floats:
    """The table that `associate` reads, with positions taken from the first track's."""
    table = np.empty((len(mean), WIDTH))
    for i in range(len(mean)):
        g = gauss.from_moments(mean, P, i)
        position = shift(g.position, -1.0, (mean[0, 0], mean[0, 1]))
        put(table, i, POSITION, position, add(g.pp, diagonal(POSITION_SLACK_M2)))
        put(table, i, VELOCITY, g.velocity, add(g.vv, diagonal(VELOCITY_SLACK_M2PS2)))
        table[i, LOG_DENSITY], table[i, BIAS_SHARE] = math.log(density[i]), bias_share[i]
    return table


@kernel
def associate(first: Ints, tracks: Floats, fallbacks: Floats, bias_variance: float) -> tuple[Ints, Mask]:
    """A number below n for each track, shared by those of one object; and which tracks fell back.

    Sender s has rows first[s] to first[s + 1]. A track left alone gets a last chance as its row of
    `fallbacks`, which is written over its row of `tracks`. That moves no bias and parts no other tracks.
    """
    n, senders = len(tracks), len(first) - 1
    group, objects, bias = np.full(n, -1), np.zeros((n, OBJECT_WIDTH)), np.zeros((n, 2))
    order, rows, barred = _neighbours_first(first, tracks), np.empty(n, np.int64), np.full(n, -1)
    free, freed, used, fell_back = np.empty(n, np.int64), 0, 0, np.zeros(n, np.bool_)
    for turn in range(3 * senders):
        sweep, sender, count = turn // senders, order[turn % senders], 0
        if sweep == REVISE and senders < 3:
            continue
        if turn == LAST_CHANCE * senders:
            for i in range(n):
                if objects[group[i], MEMBERS] == 1.0:
                    _count_member(objects, group[i], tracks, bias, i, -1.0)
                    for column in range(WIDTH):
                        tracks[i, column], fell_back[i] = fallbacks[i, column], True
                    _count_member(objects, group[i], tracks, bias, i, 1.0)
        for i in range(first[sender], first[sender + 1]):
            if sweep == LAST_CHANCE and objects[group[i], MEMBERS] > 1.0:
                barred[group[i]] = turn
                continue
            if sweep != ADD:
                _count_member(objects, group[i], tracks, bias, i, -1.0)
                if objects[group[i], MEMBERS] == 0.0:
                    free[freed], freed = group[i], freed + 1
            rows[count], count = i, count + 1
        variance = 0.0 if sweep == LAST_CHANCE else bias_variance
        _place(rows[:count], tracks, objects[:used], barred, turn, variance, group, bias)
        for i in rows[:count]:
            if group[i] < 0 and freed:
                group[i], freed = free[freed - 1], freed - 1
            elif group[i] < 0:
                group[i], used = used, used + 1
            _count_member(objects, group[i], tracks, bias, i, 1.0)
    return group, fell_back


@kernel
def _place(
    rows: Ints,
    tracks: Floats,
    objects: Floats,
    barred: Ints,
    turn: int,
    bias_variance: float,
    group: Ints,
    bias: Floats,
) -> None:
    """Write the object, or -1, of one sender's `rows`; and their bias, unless its variance is zero."""
    west, east, south, north = math.inf, -math.inf, math.inf, -math.inf
    for i in rows:
        (x, y), P = part(tracks, i, POSITION)
        reach, group[i] = reach_m(P, 2.0 * bias_variance), -1
        west, east = min(west, x - reach), max(east, x + reach)
        south, north = min(south, y - reach), max(north, y + reach)
    near, count, fullest = np.empty(len(objects), np.int64), 0, -1
    for c in range(len(objects)):
        (x, y), P = part(objects, c, POSITION)
        away_m = max(west - x, x - east, south - y, y - north)
        if objects[c, MEMBERS] and barred[c] != turn and (away_m < 0.0 or away_m < reach_m(P, 0.0)):
            near[count], count = c, count + 1
            if fullest < 0 or objects[c, MEMBERS] > objects[fullest, MEMBERS]:
                fullest = c
    if not count:
        return
    # Objects lie in a frame that is itself biased. Their senders' biases, truly about zero, say how far.
    members = objects[fullest, MEMBERS]
    variance = bias_variance * (1.0 + 1.0 / members) + NO_OFFSET_M2
    table = np.empty((len(rows) + count, WIDTH))
    for k in range(len(table)):
        source, i = (tracks, rows[k]) if k < len(rows) else (objects, near[k - len(rows)])
        for column in range(WIDTH):
            table[k, column] = source[i, column]
    for k, i in enumerate(rows):
        for axis in range(2):
            if bias_variance:
                bias[i, axis] = objects[fullest, BIAS_X + axis] / members
            table[k, POSITION + axis] -= tracks[i, BIAS_SHARE] * bias[i, axis]
    start, other, pairs = find_pairs(table, len(rows), variance)
    if len(pairs):
        chosen, x, y = register(start, other, pairs, count, variance)
        for k, i in enumerate(rows):
            bias[i, 0], bias[i, 1] = bias[i, 0] + x, bias[i, 1] + y
            group[i] = near[other[chosen[k]]] if chosen[k] >= 0 else -1


@kernel
def _count_member(objects: Floats, c: int, tracks: Floats, bias: Floats, i: int, sign: float) -> None:
    """Add track i to object c, or with a sign of -1 take it out."""
    members = objects[c, MEMBERS] + sign
    if members == 0.0:
        for column in range(OBJECT_WIDTH):
            objects[c, column] = 0.0
        return
    for block, share in ((POSITION, tracks[i, BIAS_SHARE]), (VELOCITY, 0.0)):
        (x, P), (pull, information) = part(tracks, i, block), part(objects, c, SUMS + block)
        W = gauss.scale(sign, inverse(P))
        pull = shift(pull, 1.0, apply(W, shift(x, -share, (bias[i, 0], bias[i, 1]))))
        information = add(information, W)
        put(objects, c, SUMS + block, pull, information)
        put(objects, c, block, apply(inverse(information), pull), inverse(information))
    objects[c, SUMS + LOG_DENSITY] += sign * tracks[i, LOG_DENSITY]
    objects[c, LOG_DENSITY], objects[c, MEMBERS] = objects[c, SUMS + LOG_DENSITY] / members, members
    objects[c, BIAS_X] += sign * bias[i, 0]
    objects[c, BIAS_Y] += sign * bias[i, 1]


@kernel
def _neighbours_first(first: Ints, tracks: Floats) -> Ints:
    """The senders, each next to an earlier one, so that a chain of overlapping views shares one frame."""
    senders = len(first) - 1
    centre, weight, sender = np.zeros(senders, np.complex128), np.zeros(senders), 0
    for s in range(senders):
        for i in range(first[s], first[s + 1]):
            (x, y), P = part(tracks, i, POSITION)
            sharpness = (tracks[i, BIAS_SHARE] + 1e-3) / (1.0 + P[0] + P[3])
            weight[s] += sharpness
            centre[s] += sharpness / weight[s] * (complex(x, y) - centre[s])
        sender = s if weight[s] > weight[sender] else sender
    order, away_m = np.empty(senders, np.int64), np.full(senders, math.inf)
    for rank in range(senders):
        order[rank], away_m[sender], last, sender = sender, -1.0, sender, -1
        for s in range(senders):
            if away_m[s] >= 0.0:
                away_m[s] = min(away_m[s], abs(centre[s] - centre[last]))
                sender = s if sender < 0 or away_m[s] < away_m[sender] else sender
    return order
