"""Routes with a bounded turn radius: A* over sampled poses joined by Dubins paths, then pulled tight.

Every leg and arc is tested exactly, so a route that is found is clear. The poses are a sample, so one that
exists can be missed.
"""

import math

import numpy as np

from uav_core.columns import Array
from uav_core.kernels import kernel
from uav_guidance.paths.dubins import Pose, lay_out, pose_at, word_lengths
from uav_guidance.paths.flight_path import FlightPath
from uav_guidance.paths.walls import leg_is_clear, pieces_are_clear

BLIND_RADII = 3.0  # poses further apart are joined only if each can see the other
TIGHTENING_STEPS = 0.5 ** np.repeat(np.arange(1, 9), 3)  # in radii and in radians
_MOVES = np.vstack([np.eye(3), -np.eye(3)])


def fan(points_m: Array, count: int, first_rad: Array | float = 0.0) -> Array:
    """Poses (n, count, 3) that head evenly all round from each of points (n, 2)."""
    poses = np.empty((len(points_m), count, 3))
    poses[..., :2] = points_m[:, None]
    poses[..., 2] = np.reshape(first_rad, (-1, 1)) + np.arange(count) * math.tau / count
    return poses


def turning_route(
    walls: Array, starts: Array, between: Array, goals: Array, to_go_m: Array, radius_m: float
) -> FlightPath | None:
    """From any pose of `starts` to any of `goals`, by way of some of `between`; each is (n, 3).

    `to_go_m` is a lower bound on the way left from each of `between`. An end with one pose keeps its heading.
    """
    poses = np.vstack([starts, between, goals])
    to_go_m = np.concatenate([np.zeros(len(starts)), to_go_m, np.zeros(len(goals))])
    previous, last = _search(walls, poses, to_go_m, len(starts), len(poses) - len(goals), radius_m)
    if last < 0:
        return None
    chain = [last]
    while previous[chain[-1]] >= 0:
        chain.append(previous[chain[-1]])
    poses = poses[chain[::-1]]
    freedom = np.tile([radius_m, radius_m, 1.0], (len(poses), 1))
    freedom[0], freedom[-1] = (0, 0, len(starts) > 1), (0, 0, len(goals) > 1)
    return FlightPath.joining(_tighten(walls, poses, freedom, radius_m))


@kernel
def _join(
    walls: Array, a: Pose, b: Pose, radius_m: float, bound_m: float, lengths_m: Array, pieces: Array
) -> float:
    """Lay out the shortest clear word and return its length: infinite if none is under `bound_m`."""
    word_lengths(a, b, radius_m, bound_m, lengths_m)
    while True:
        best = 0
        for word in range(1, 6):
            if lengths_m[word] < lengths_m[best]:
                best = word
        if not lengths_m[best] < bound_m:
            return math.inf
        lay_out(a, b, radius_m, best, pieces)
        if pieces_are_clear(walls, pieces):
            return lengths_m[best]
        lengths_m[best] = math.inf


@kernel
def _search(
    walls: Array, poses: Array, to_go_m: Array, starts: int, first_goal: int, radius_m: float
) -> tuple[Array, int]:
    """Each pose's predecessor, and the goal that was reached or -1."""
    count = len(poses)
    flown_m, previous, settled = np.empty(count), np.empty(count, np.int64), np.zeros(count, np.bool_)
    for i in range(count):
        flown_m[i], previous[i] = 0.0 if i < starts else math.inf, -1
    words, pieces, best_m = np.empty(6), np.empty((3, 5)), math.inf
    while True:
        here, least_m = -1, math.inf
        for i in range(count):
            if not settled[i] and flown_m[i] + to_go_m[i] < least_m:
                here, least_m = i, flown_m[i] + to_go_m[i]
        if here < 0 or here >= first_goal:
            return previous, here
        settled[here], a = True, pose_at(poses, here)
        for i in range(count - 1, starts - 1, -1):
            b = pose_at(poses, i)
            bound_m = min(flown_m[i], best_m - to_go_m[i]) - flown_m[here] - 1e-6
            apart_m = math.sqrt((b[0] - a[0]) ** 2 + (b[1] - a[1]) ** 2)
            if settled[i] or not apart_m < bound_m:
                continue
            if apart_m > BLIND_RADII * radius_m and not leg_is_clear(walls, a[0], a[1], b[0], b[1]):
                continue
            length_m = _join(walls, a, b, radius_m, bound_m, words, pieces)
            if length_m < math.inf:
                flown_m[i], previous[i] = flown_m[here] + length_m, here
                if i >= first_goal:
                    best_m = flown_m[i]


@kernel
def _tighten(walls: Array, poses: Array, freedom: Array, radius_m: float) -> Array:
    """Nudge each pose by ever smaller steps while that shortens the route. Returns pieces (n - 1, 3, 5)."""
    last = len(poses) - 1
    words, pieces, links_m = np.empty(6), np.empty((last, 3, 5)), np.zeros(last + 2)  # link i ends at pose i
    for i in range(last):
        links_m[i + 1] = _join(
            walls, pose_at(poses, i), pose_at(poses, i + 1), radius_m, math.inf, words, pieces[i]
        )
    for step in TIGHTENING_STEPS:
        for i in range(last + 1):
            for move in range(len(_MOVES)):
                x, y, heading = pose_at(poses, i)
                ahead, left = step * _MOVES[move, 0] * freedom[i, 0], step * _MOVES[move, 1] * freedom[i, 1]
                cos, sin = math.cos(heading), math.sin(heading)
                turned = heading + step * _MOVES[move, 2] * freedom[i, 2]
                moved = x + ahead * cos - left * sin, y + ahead * sin + left * cos, turned
                bound_m, before_m, after_m = links_m[i] + links_m[i + 1] - 1e-6, 0.0, 0.0
                if i > 0:
                    before_m = _join(walls, pose_at(poses, i - 1), moved, radius_m, bound_m, words, pieces[0])
                if i < last and before_m < bound_m:
                    after_m = _join(
                        walls, moved, pose_at(poses, i + 1), radius_m, bound_m - before_m, words, pieces[0]
                    )
                if before_m + after_m < bound_m:
                    poses[i, 0], poses[i, 1], poses[i, 2] = moved
                    links_m[i], links_m[i + 1] = before_m, after_m
    for i in range(last):
        _join(walls, pose_at(poses, i), pose_at(poses, i + 1), radius_m, math.inf, words, pieces[i])
    return pieces
