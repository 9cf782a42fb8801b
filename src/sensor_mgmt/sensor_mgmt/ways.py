"""The way along which an aircraft would detect most, soonest, given the ways that the others intend.

The fleet's aim is the sum over objects of a discount at the time of their first detection. An aircraft
maximises what it adds to that sum, so taking turns to plan again settles. The search is dynamic programming
over places: after each step, only the best way into each square goes on.

There are two layers of worth. The first is gone once seen. The second, of moving objects under watch, grows
back by a share at every step.
"""

import cmath
import math
from typing import NamedTuple

import numpy as np

from uav_core.columns import Array
from uav_core.kernels import inlined, kernel

SQUARE_STEPS = 1.3  # the side of a square
FIRST_HEADINGS = 12  # from a hover
BLOCKED = 0.3  # what is left of a way's gain for each step before it is in the working space
LEAST_PACE = BLOCKED**3.5  # ways that stay outside for longer are dropped


class Ground(NamedTuple):
    """Cells, in whose widths all lengths are measured. A place is east + i north, from the first's centre."""

    worth: Array  # (steps, layers, rows, columns): of detecting all that is there at that step
    in_sight: Array  # (sides, rows, columns)
    free: Array  # (rows, columns): whether it may be flown over
    beyond: Array  # (k, 3): east, north and worth of ground that is out of reach of these steps


class Flyer(NamedTuple):
    step: float
    profile: Array  # detection probability in one step, at 0, 1/4, 1/2... from the middle of the view
    offset: complex  # of that middle, forwards and to the left
    turns_rad: Array
    turn_discounts: Array  # for the time that each costs
    discount: float  # for each step
    regrowth: float


@inlined
def _chance(profile: Array, view: complex, row: int, column: int) -> float:
    at = int(4 * math.sqrt((column - view.real) ** 2 + (row - view.imag) ** 2) + 0.5)
    return profile[at] if at < len(profile) else 0.0


@inlined
def _span(middle: float, profile: Array, size: int) -> range:
    return range(max(math.ceil(middle - len(profile) / 4), 0), min(int(middle + len(profile) / 4) + 1, size))


@inlined
def _is_free(free: Array, place: complex) -> bool:
    row, column = math.floor(place.imag + 0.5), math.floor(place.real + 0.5)
    return 0 <= row < free.shape[0] and 0 <= column < free.shape[1] and bool(free[row, column])


@kernel
def leave_to_others(worth: Array, views: Array, profiles: Array, discount: float, regrowth: float) -> None:
    """Turn worth into what a detection adds, in place, given others' views (k, steps), or NaN."""
    steps, layers, rows, columns = worth.shape
    missed = np.ones((steps, rows, columns))
    for other in range(len(views)):
        for step in range(steps):
            view, profile = views[other, step], profiles[other]
            if not cmath.isnan(view):
                for row in _span(view.imag, profile, rows):
                    for column in _span(view.real, profile, columns):
                        missed[step, row, column] *= 1 - _chance(profile, view, row, column)
    for layer in range(layers):
        kept = 1 - regrowth * layer
        for row in range(rows):
            for column in range(columns):
                left, later = 1.0, 0.0
                for step in range(steps):
                    left = 1 - kept * (1 - left * missed[step, row, column])
                    worth[step, layer, row, column] *= left
                for step in range(steps - 1, -1, -1):
                    now, miss = discount**step, missed[step, row, column]
                    worth[step, layer, row, column] *= now - later
                    later = kept * ((1 - miss) * now + miss * later)


@kernel
def _gain(worth: Array, left: Array, in_sight: Array, profile: Array, place: complex, view: complex) -> float:
    gain = 0.0
    for row in _span(view.imag, profile, worth.shape[1]):
        for column in _span(view.real, profile, worth.shape[2]):
            there = 0.0
            for layer in range(len(worth)):
                there += worth[layer, row, column] * left[layer, row, column]
            side = (place.real > column) + 2 * (place.imag > row)
            gain += there * in_sight[side, row, column] * _chance(profile, view, row, column)
    return gain


@kernel
def _use_up(left: Array, profile: Array, view: complex, regrowth: float) -> None:
    layers, rows, columns = left.shape
    for layer in range(layers):
        for row in _span(view.imag, profile, rows):
            for column in _span(view.real, profile, columns):
                left[layer, row, column] *= 1 - _chance(profile, view, row, column)
        for row in range(rows * layer):
            for column in range(columns):
                left[layer, row, column] += regrowth * (1 - left[layer, row, column])


@kernel
def best_way(ground: Ground, flyer: Flyer, start: complex, heading_rad: float) -> tuple[Array, float]:
    """The places after each step, and their gain. The heading is NaN if it is free."""
    steps, layers, rows, columns = ground.worth.shape
    middle = int(steps / SQUARE_STEPS) + 1
    room = (2 * middle + 1) ** 2
    places, parents = np.zeros((steps + 1, room), np.complex128), np.zeros((steps + 1, room), np.int64)
    scores, paces, headings = (
        np.zeros((steps + 1, room)),
        np.ones((steps + 1, room)),
        np.empty((steps + 1, room)),
    )
    places[0, 0], headings[0, 0] = start, heading_rad
    ways, left = np.zeros(1, np.int64), np.ones((1, layers, rows, columns), np.float32)
    for step in range(steps):
        after, worth, lefts = step + 1, ground.worth[step], np.zeros(room, np.int64)
        scores[after] = -1.0
        for number, way in enumerate(ways):
            hovering = math.isnan(headings[step, way])
            inside = step > 0 and _is_free(ground.free, places[step, way])
            for turn in range(FIRST_HEADINGS if hovering else len(flyer.turns_rad)):
                course = (
                    math.tau * turn / FIRST_HEADINGS
                    if hovering
                    else headings[step, way] + flyer.turns_rad[turn]
                )
                ahead = cmath.rect(1.0, course)
                place = places[step, way] + flyer.step * ahead
                pace = paces[step, way] * (1.0 if hovering else flyer.turn_discounts[turn])
                if not _is_free(ground.free, place):
                    if inside:
                        continue
                    pace *= BLOCKED
                elif inside and not _is_free(ground.free, place - flyer.step / 2 * ahead):
                    continue
                gain = _gain(
                    worth, left[number], ground.in_sight, flyer.profile, place, place + flyer.offset * ahead
                )
                # The last term keeps a way that has gained nothing yet straight and in the open.
                score = scores[step, way] + pace * (gain + 1e-12)
                square = (place - start) / (SQUARE_STEPS * flyer.step) + (middle + 0.5) * (1 + 1j)
                at = int(square.imag) * (2 * middle + 1) + int(square.real)
                if score > scores[after, at] and pace > LEAST_PACE:
                    scores[after, at], paces[after, at], headings[after, at] = score, pace, course
                    places[after, at], parents[after, at], lefts[at] = place, way, number
        ways = np.flatnonzero(scores[after] >= 0)
        if not len(ways):
            return np.empty(0, np.complex128), 0.0
        left = left[lefts[ways]]
        for number, way in enumerate(ways):
            view = places[after, way] + flyer.offset * cmath.rect(1.0, headings[after, way])
            _use_up(left[number], flyer.profile, view, flyer.regrowth)
    for way in ways:
        later = 0.0
        for patch in ground.beyond:
            away = abs(complex(patch[0], patch[1]) - places[steps, way])
            later = max(later, patch[2] * flyer.discount ** (steps + away / flyer.step))
        scores[steps, way] += paces[steps, way] * later
    last, best = scores[steps].argmax(), np.empty(steps, np.complex128)
    for step in range(steps, 0, -1):
        best[step - 1], last = places[step, last], parents[step, last]
    return best, scores[steps].max()
