"""Shortest paths between poses (x, y, heading) for a bounded turn radius.

Dubins, "On curves of minimal length with a constraint on average curvature", 1957: the shortest is one of
six words of three pieces. Each word is found here from the centres of its first and last circles.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from uav_core.columns import Array
from uav_core.kernels import inlined, kernel
from uav_guidance.paths.flight_path import FlightPath

WORDS = ("LSL", "LSR", "RSL", "RSR", "RLR", "LRL")
TURNS = np.array([["RSL".index(letter) - 1.0 for letter in word] for word in WORDS])
ROUNDING = 1e-7  # in radii or radians: keeps a turn of nothing from becoming a full circle

Pose = tuple[float, float, float]


def dubins_path(start: ArrayLike, goal: ArrayLike, radius_m: float, word: str | None = None) -> FlightPath:
    """The shortest path between two poses, or that of one of WORDS. ValueError if the word has none."""
    a, b = map(tuple, _poses(np.array([start, goal]), radius_m))
    index = WORDS.index(word) if word else shortest(a, b, float(radius_m))[1]
    pieces = np.empty((3, 5))
    lay_out(a, b, float(radius_m), index, pieces)
    if not np.isfinite(pieces).all():
        raise ValueError(f"no {word} path joins these poses")
    return FlightPath.joining([pieces])


def dubins_lengths(starts: ArrayLike, goals: ArrayLike, radius_m: float) -> Array:
    """The shortest lengths between poses (..., 3), which broadcast against each other."""
    a, b = np.broadcast_arrays(_poses(starts, radius_m), _poses(goals, radius_m))
    return _lengths(a.reshape(-1, 3).copy(), b.reshape(-1, 3).copy(), float(radius_m)).reshape(a.shape[:-1])


def dubins_chain(poses: Array, radius_m: float) -> FlightPath:
    """The shortest path through poses (n, 3) in order, for n ≥ 2."""
    return FlightPath.joining([_chain(_poses(poses, radius_m), float(radius_m))])


def _poses(values: ArrayLike, radius_m: float) -> Array:
    poses = np.ascontiguousarray(values, np.float64)
    if poses.shape[-1] != 3 or not np.isfinite(poses).all() or not 0 < radius_m < math.inf:
        raise ValueError("a Dubins path needs finite poses (x, y, heading) and a radius above 0")
    return poses


@inlined
def pose_at(poses: Array, row: int) -> Pose:
    return poses[row, 0], poses[row, 1], poses[row, 2]


@inlined
def turn_angle(angle_rad: float) -> float:
    """The same direction, from 0 up to a full turn."""
    return max(angle_rad - math.tau * np.floor((angle_rad + ROUNDING) / math.tau), 0.0)


@inlined
def _frame(a: Pose, b: Pose, radius_m: float) -> tuple[float, ...]:
    """What all six words share: the offset in radii, and each heading with its cosine and sine."""
    east, north = (b[0] - a[0]) / radius_m, (b[1] - a[1]) / radius_m
    return east, north, a[2], math.cos(a[2]), math.sin(a[2]), b[2], math.cos(b[2]), math.sin(b[2])


@kernel
def _word(frame: tuple[float, ...], word: int, bound: float) -> tuple[float, float, float]:
    """The three lengths in radii: infinite if there is no such path, or its middle is over `bound`."""
    east, north, heading_a, cos_a, sin_a, heading_b, cos_b, sin_b = frame
    first, middle, last = TURNS[word, 0], TURNS[word, 1], TURNS[word, 2]
    east, north = east - last * sin_b + first * sin_a, north + last * cos_b - first * cos_a
    apart = math.sqrt(east * east + north * north)
    none = math.inf, math.inf, math.inf
    if middle != 0:
        if apart > 4 or bound < math.pi:
            return none
        between = math.pi + 2 * math.acos(apart / 4)
        leaving = math.atan2(north, east) + first * between / 2
    elif first == last:
        between = apart
        if between > bound:
            return none
        leaving = math.atan2(north, east) if apart > ROUNDING else heading_a
    else:
        between = math.sqrt(max(apart * apart - 4, 0.0))
        if apart < 2 - ROUNDING**2 or between > bound:
            return none
        leaving = math.atan2(north * between + 2 * first * east, east * between - 2 * first * north)
    arriving = leaving + middle * between
    return turn_angle(first * (leaving - heading_a)), between, turn_angle(last * (heading_b - arriving))


@kernel
def word_lengths(a: Pose, b: Pose, radius_m: float, bound_m: float, lengths_m: Array) -> None:
    """Fill in each word's length (6,). One that is over `bound_m` may be given as infinite."""
    frame = _frame(a, b, radius_m)
    for word in range(6):
        first, middle, last = _word(frame, word, bound_m / radius_m)
        lengths_m[word] = (first + middle + last) * radius_m


@kernel
def shortest(a: Pose, b: Pose, radius_m: float) -> tuple[float, int]:
    """The least length, and its word."""
    frame, least, best = _frame(a, b, radius_m), math.inf, 0
    for word in range(6):
        first, middle, last = _word(frame, word, least)
        if first + middle + last < least:
            least, best = first + middle + last, word
    return least * radius_m, best


@kernel
def lay_out(a: Pose, b: Pose, radius_m: float, word: int, pieces: Array) -> None:
    """Fill in a word's pieces (3, 5), as FlightPath holds them."""
    lengths = _word(_frame(a, b, radius_m), word, math.inf)
    x, y, heading = a
    for i in range(3):
        turn, length = TURNS[word, i], lengths[i]
        pieces[i, 0], pieces[i, 1], pieces[i, 2] = x, y, heading
        pieces[i, 3], pieces[i, 4] = turn / radius_m, length * radius_m
        chord_m = radius_m * (2 * math.sin(length / 2) if turn else length)
        bearing = heading + turn * length / 2
        x, y = x + chord_m * math.cos(bearing), y + chord_m * math.sin(bearing)
        heading += turn * length


@kernel
def _lengths(starts: Array, goals: Array, radius_m: float) -> Array:
    lengths_m = np.empty(len(starts))
    for i in range(len(starts)):
        lengths_m[i] = shortest(pose_at(starts, i), pose_at(goals, i), radius_m)[0]
    return lengths_m


@kernel
def _chain(poses: Array, radius_m: float) -> Array:
    pieces = np.empty((3 * len(poses) - 3, 5))
    for i in range(len(poses) - 1):
        a, b = pose_at(poses, i), pose_at(poses, i + 1)
        lay_out(a, b, radius_m, shortest(a, b, radius_m)[1], pieces[3 * i : 3 * i + 3])
    return pieces
