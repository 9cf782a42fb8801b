"""Routes for some aircraft through some tasks: cheapest insertion, then ruin and recreation under annealing.

Ruin takes short strings of tasks out of neighbouring routes, after Christiaens and Vanden Berghe's method.
The cost is a smooth maximum of the aircraft's finishing times, a little of their mean, and each task's weight
times its own. Node 2 i is task i flown forwards and 2 i + 1 backwards; node 2 n + a is aircraft a's start.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from uav_core.columns import Array
from uav_core.kernels import inlined, kernel

MEAN_SHARE = 0.3
SHARPNESS = 4.0  # the weight of the true maximum beside the smooth one, which alone guides insertions
LEFT_OUT_S = 1e4  # the cost of a task that fits no battery or window
LONGEST_STRING, MOST_STRINGS, NEAR = 8, 4, 40
WORK_PER_SEARCH = 2_500_000  # tasks times rounds


class Legs(NamedTuple):
    """Times between nodes. The table grows with a square, so straight legs can do without it."""

    table_s: Array  # (2 n + aircraft, 2 n), or no rows
    exits: Array  # the pose at which each node is left, which is where its reverse begins
    speed_mps: float
    stop_s: float  # lost on each leg


class Problem(NamedTuple):
    legs: Legs
    back_s: Array  # (aircraft, 2 n)
    work_s: Array
    earliest_s: Array  # to start
    latest_s: Array  # to finish
    weight: Array
    able: Array  # (aircraft, n)
    ways: Array  # 2 if it may be flown backwards, or 1
    free_s: Array  # (aircraft,)
    battery_s: Array


class Routes(NamedTuple):
    """Column 0 is each aircraft's start."""

    node: Array
    size: Array  # (aircraft,)
    finish_s: Array
    slack_s: Array  # by how much the route may be delayed from here on
    weight: Array  # of the tasks from here on
    waiting: Array  # (aircraft,): the weighted sum of finishing times
    owner: Array  # (n,), or -1

    def nodes(self, aircraft: int) -> list[int]:
        return list(self.node[aircraft, 1 : self.size[aircraft] + 1].tolist())


def lay_out(problem: Problem, bundles: list[list[int]]) -> Routes:
    """Routes through these nodes, less any that no longer fit."""
    shape, count = (len(bundles), len(problem.work_s) + 2), len(problem.work_s)
    node, size = np.zeros(shape, np.int64), np.array([len(bundle) for bundle in bundles], np.int64)
    for aircraft, bundle in enumerate(bundles):
        node[aircraft, : len(bundle) + 1] = [2 * count + aircraft, *bundle]
    routes = Routes(
        node, size, np.zeros(shape), np.zeros(shape), np.zeros(shape), np.zeros(shape[0]), np.full(count, -1)
    )
    _trim(problem, routes)
    return routes


def improve(
    problem: Problem, routes: Routes, rounds_per_task: int, heat: float, most_work: int = WORK_PER_SEARCH
) -> None:
    """Give out the tasks that have no owner, and then search. `heat` is a share of a typical leg."""
    count = len(problem.work_s)
    if not count:
        return
    fleet, unowned = len(routes.size), np.flatnonzero(routes.owner < 0)
    reach_s = _soonest_s(problem)
    scale_s = max(_smooth_maximum(routes), (reach_s.max() + problem.work_s.sum() / fleet) * fleet**0.125)
    keys = -reach_s - 1e6 * np.floor(problem.weight)  # urgent, and then furthest, first
    _recreate(problem, routes, unowned, keys[unowned], scale_s, np.zeros(fleet, np.bool_))
    if rounds := min(rounds_per_task * count, most_work // count):
        _search(problem, routes, reach_s, rounds, heat, np.random.default_rng(count))


@inlined
def _leg_s(legs: Legs, start: int, goal: int) -> np.float32:
    if len(legs.table_s):
        return legs.table_s[start, goal]
    east, north = (
        legs.exits[goal ^ 1, 0] - legs.exits[start, 0],
        legs.exits[goal ^ 1, 1] - legs.exits[start, 1],
    )
    return np.float32(math.sqrt(east * east + north * north) / legs.speed_mps + legs.stop_s)


@kernel
def _soonest_s(p: Problem) -> Array:
    """When the first aircraft could be at each task."""
    soonest_s = np.full(len(p.work_s), math.inf)
    for a, free_s in enumerate(p.free_s):
        for task in range(len(soonest_s)):
            soonest_s[task] = min(soonest_s[task], _leg_s(p.legs, 2 * len(soonest_s) + a, 2 * task) + free_s)
    return soonest_s


@kernel
def _refresh(p: Problem, r: Routes, a: int) -> None:
    r.finish_s[a, 0], r.waiting[a], size = p.free_s[a], 0.0, r.size[a]
    for k in range(1, size + 1):
        task = r.node[a, k] >> 1
        arrival_s = r.finish_s[a, k - 1] + _leg_s(p.legs, r.node[a, k - 1], r.node[a, k])
        r.finish_s[a, k], r.owner[task] = max(arrival_s, p.earliest_s[task]) + p.work_s[task], a
        r.waiting[a] += p.weight[task] * r.finish_s[a, k]
    r.weight[a, size + 1] = 0.0
    r.slack_s[a, size + 1] = (
        p.battery_s[a] - r.finish_s[a, size] - (p.back_s[a, r.node[a, size]] if size else 0.0)
    )
    for k in range(size, 0, -1):
        task = r.node[a, k] >> 1
        r.weight[a, k] = r.weight[a, k + 1] + p.weight[task]
        r.slack_s[a, k] = min(r.slack_s[a, k + 1], p.latest_s[task] - r.finish_s[a, k])


@inlined
def _remove(r: Routes, a: int, first: int, length: int) -> None:
    for k in range(first, first + length):
        r.owner[r.node[a, k] >> 1] = -1
    r.size[a] -= length
    for k in range(first, r.size[a] + 1):
        r.node[a, k] = r.node[a, k + length]


@kernel
def _trim(p: Problem, r: Routes) -> None:
    for a in range(len(r.size)):
        _refresh(p, r, a)
        while r.size[a] and r.slack_s[a, 1] < 0.0:
            late = 1
            while late < r.size[a] and r.finish_s[a, late] <= p.latest_s[r.node[a, late] >> 1]:
                late += 1
            _remove(r, a, late, 1)
            _refresh(p, r, a)


@inlined
def _eighth(x: float) -> float:
    return ((x * x) ** 2) ** 2


@kernel
def _smooth_maximum(r: Routes) -> float:
    total = 0.0
    for a in range(len(r.size)):
        total += _eighth(r.finish_s[a, r.size[a]])
    return total**0.125


@kernel
def cost(p: Problem, r: Routes) -> float:
    latest_s, total = max([r.finish_s[a, size] for a, size in enumerate(r.size)]), 0.0
    total = (_smooth_maximum(r) + SHARPNESS * latest_s) / (1.0 + SHARPNESS)
    for a in range(len(r.size)):
        total += MEAN_SHARE * r.finish_s[a, r.size[a]] / len(r.size) + r.waiting[a]
    for task, owner in enumerate(r.owner):
        total += LEFT_OUT_S * (1.0 + p.weight[task]) if owner < 0 else 0.0
    return total


@kernel
def _insert(p: Problem, r: Routes, task: int, scale_s: float) -> int:
    """Where it costs least; returns the aircraft, or -1 if it fits nowhere."""
    best, chosen, place, best_node, weight, work_s = math.inf, -1, 0, 0, p.weight[task], p.work_s[task]
    legs = p.legs
    for a in range(len(r.size)):
        size = r.size[a]
        end_s = r.finish_s[a, size]
        before = _eighth(end_s / scale_s)
        for node in range(2 * task, 2 * task + (p.ways[task] if p.able[a, task] else 0)):
            for k in range(size + 1):
                done_s = max(r.finish_s[a, k] + _leg_s(legs, r.node[a, k], node), p.earliest_s[task]) + work_s
                shift_s, room_s = done_s - r.finish_s[a, k], p.battery_s[a] - p.back_s[a, node] - end_s
                if k < size:
                    shift_s += _leg_s(legs, node, r.node[a, k + 1]) - _leg_s(
                        legs, r.node[a, k], r.node[a, k + 1]
                    )
                    room_s = r.slack_s[a, k + 1]
                added = scale_s * (_eighth((end_s + shift_s) / scale_s) - before) / 8.0 + weight * done_s
                added += shift_s * (MEAN_SHARE / len(r.size) + r.weight[a, k + 1])
                if added < best and shift_s <= room_s and done_s <= p.latest_s[task]:
                    best, chosen, place, best_node = added, a, k + 1, node
    if chosen >= 0:
        for k in range(r.size[chosen], place - 1, -1):
            r.node[chosen, k + 1] = r.node[chosen, k]
        r.node[chosen, place] = best_node
        r.size[chosen] += 1
        _refresh(p, r, chosen)
    return chosen


@kernel
def _copy(node: Array, size: Array, to_node: Array, to_size: Array, which: Array) -> None:
    for a in range(len(size)):
        if which[a]:
            to_size[a] = size[a]
            for k in range(size[a] + 1):
                to_node[a, k] = node[a, k]


@kernel
def _restore(p: Problem, r: Routes, node: Array, size: Array, which: Array) -> None:
    for a in range(len(size)):
        if which[a]:
            _remove(r, a, 1, r.size[a])
    _copy(node, size, r.node, r.size, which)
    for a in range(len(size)):
        if which[a]:
            _refresh(p, r, a)


@kernel
def _ruin(p: Problem, r: Routes, near: Array, touched: Array, waiting: Array, rng: Generator) -> int:
    """Take out strings about the `near` tasks, list them in `waiting` with any unowned ones, and count."""
    strings, count = 1 + int(rng.random() * MOST_STRINGS), 0
    for task in near:
        if r.owner[task] < 0 and count < LONGEST_STRING:
            waiting[count], count = task, count + 1
    for task in near:
        a = r.owner[task]
        if a >= 0 and strings and (not touched[a] or len(r.size) == 1):
            length, at = 1 + int(rng.random() * min(r.size[a], LONGEST_STRING)), 1
            while r.node[a, at] >> 1 != task:
                at += 1
            first = min(max(at - int(rng.random() * length), 1), r.size[a] - length + 1)
            for k in range(first, first + length):
                waiting[count], count = r.node[a, k] >> 1, count + 1
            _remove(r, a, first, length)
            _refresh(p, r, a)
            touched[a], strings = True, strings - 1
    return count


@kernel
def _recreate(p: Problem, r: Routes, tasks: Array, keys: Array, scale_s: float, touched: Array) -> None:
    for i in np.argsort(keys):
        a = _insert(p, r, tasks[i], scale_s)
        if a >= 0:
            touched[a] = True


@kernel
def _search(p: Problem, r: Routes, reach_s: Array, rounds: int, heat: float, rng: Generator) -> None:
    n, fleet = len(p.work_s), len(r.size)
    kept_node, kept_size, best_node, best_size = r.node.copy(), r.size.copy(), r.node.copy(), r.size.copy()
    kept_cost = best_cost = cost(p, r)
    near, waiting, keys = np.full((n, min(NEAR, n)), -1), np.empty(n, np.int64), np.empty(n)
    touched, everyone = np.zeros(fleet, np.bool_), np.ones(fleet, np.bool_)
    leg_s = (_smooth_maximum(r) - p.free_s.min()) / max(n, fleet)
    for turn in range(rounds):
        seed, scale_s = int(rng.random() * n), max(_smooth_maximum(r), 1.0)
        if near[seed, 0] < 0:
            for other in range(n):
                keys[other] = _leg_s(p.legs, 2 * seed, 2 * other)
            for rank, other in enumerate(np.argsort(keys)[: near.shape[1]]):
                near[seed, rank] = other
        touched[:] = False
        count, sign = _ruin(p, r, near[seed], touched, waiting, rng), int(rng.random() * 4.0) - 1
        for i in range(count):  # furthest first, nearest first, or in any order
            keys[i] = sign * reach_s[waiting[i]] if abs(sign) == 1 else rng.random()
        _recreate(p, r, waiting, keys[:count], scale_s, touched)
        temperature, new_cost = heat * leg_s * 0.02 ** (turn / rounds), cost(p, r)
        if new_cost < kept_cost - temperature * math.log(1.0 - rng.random()):
            kept_cost = new_cost
            _copy(r.node, r.size, kept_node, kept_size, touched)
            if new_cost < best_cost:
                best_cost = new_cost
                _copy(r.node, r.size, best_node, best_size, everyone)
        else:
            _restore(p, r, kept_node, kept_size, touched)
    _restore(p, r, best_node, best_size, everyone)
