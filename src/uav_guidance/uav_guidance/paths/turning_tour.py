"""Closed tours with a bounded turn radius: the order of the passes, and how each is flown."""

import math

import numpy as np

from uav_core.columns import Array
from uav_core.kernels import kernel
from uav_guidance.paths.annealing import HALF, STATES, anneal, links_between
from uav_guidance.paths.dubins import pose_at, shortest
from uav_guidance.paths.passes import Groups

WINDOW = 200  # stops reordered at once; memory grows with its square
LONG_TOUR_WINDOW = 60
ROUNDS_PER_STOP, MOST_ROUNDS = 70, 100_000  # in each sweep
HEATS = (0.5, 0.3, 0.15)  # of each sweep, in turn radii
RESTART_STOPS = 100  # a smaller tour is begun afresh until it has had this many stops' worth of search
FINE_HEADINGS = 48
REFINEMENTS = 14


def turning_order(groups: Groups, radius_m: float) -> tuple[Array, Array]:
    """A short closed order, starting from that of the groups, and the heading of each in that order."""
    count, rng = len(groups), np.random.default_rng(0)
    headings_rad = _states(groups, radius_m)
    enter, leave = groups.passes(headings_rad)
    rounds = min(ROUNDS_PER_STOP, MOST_ROUNDS / count)
    whole = links_between(enter, leave, radius_m) if count <= WINDOW else None
    tours = []
    for restart in range(max(RESTART_STOPS // max(count, 10), 1)):
        order = np.arange(count)
        states, length_m = _closed_states(enter, leave, int(rng.integers(STATES)) if restart else 0, radius_m)
        tours.append((length_m, order, states))
        for heat in HEATS:
            shift, heat_m = rng.integers(count), heat * (radius_m + groups.reach_m)
            order, states = np.roll(order, shift), np.roll(states, shift)
            for window in np.array_split(np.arange(count), 1 if whole else count // LONG_TOUR_WINDOW):
                places = np.append(window, (window[-1] + 1) % count)
                stops, ends, budget = order[places], states[places[[0, -1]]], round(rounds * len(window))
                if whole:
                    order[places] = anneal(whole, stops, ends, budget, heat_m, rng)
                else:
                    links = links_between(enter[stops], leave[stops], radius_m)
                    order[places] = stops[anneal(links, np.arange(len(stops)), ends, budget, heat_m, rng)]
            states, length_m = _closed_states(enter[order], leave[order], states[0], radius_m)
            tours.append((length_m, order, states))
    _, order, states = min(tours, key=lambda tour: tour[0])
    return order, headings_rad[order, states]


def refined_passes(groups: Groups, radius_m: float, headings_rad: Array) -> tuple[Array, Array]:
    """The poses (n, 3) that begin and end each pass of a closed tour, no longer than with these headings."""
    count, centres_m = len(groups), groups.centres_m
    ahead_m = np.roll(centres_m, -1, axis=0) - centres_m
    ahead_rad = np.arctan2(ahead_m[:, 1], ahead_m[:, 0])
    natural = np.column_stack([ahead_rad, np.roll(ahead_rad, 1), _circles_through(centres_m)[0]])
    headings, sides, rows = headings_rad[:, None], np.zeros((count, 1)), np.arange(count)
    for sweep in range(REFINEMENTS):
        if sweep < (3 if count <= WINDOW else 1):
            choices = np.hstack([headings + np.arange(FINE_HEADINGS) * math.tau / FINE_HEADINGS, natural])
            shifts = np.zeros(choices.shape[1])
        else:
            step = 0.65 ** max(sweep - 3, 0)
            turns, grid = np.meshgrid([0, -1, 1, -2, 2, -3, 3], [0, -step, step] if groups.reach_m else [0])
            shifts = grid.ravel()
            choices = headings + turns.ravel() * step * math.pi / FINE_HEADINGS
        choices = np.where(groups.fits(choices), choices, headings)
        side_choices = np.clip(sides + shifts, -1, 1)
        enter, leave = groups.passes(choices, side_choices)
        # The first pass of a sweep stays as it is, so each sweep starts elsewhere.
        places, chosen = np.roll(rows, sweep * (count // 3 + 1) + sweep // 2), np.empty(count, np.int64)
        chosen[places] = _closed_states(enter[places], leave[places], 0, radius_m)[0]
        headings, sides = choices[rows, chosen, None], side_choices[rows, chosen, None]
    return enter[rows, chosen], leave[rows, chosen]


def _states(groups: Groups, radius_m: float) -> Array:
    """Headings (n, STATES). Where the groups' order makes a gentle curve, the first follows it exactly."""
    tangent_rad, curvature = _circles_through(groups.centres_m)
    gentle = curvature * radius_m < 1
    gentle &= np.roll(gentle, 1) & np.roll(gentle, -1)
    gentle |= np.roll(gentle, 1) | np.roll(gentle, -1)
    bearings_rad = groups.bearings_rad(HALF)
    turned_rad = bearings_rad + tangent_rad[:, None]
    gentle &= groups.fits(turned_rad).all(axis=1)
    bearings_rad[gentle] = turned_rad[gentle]
    return np.hstack([bearings_rad, bearings_rad + math.pi])


def _circles_through(points_m: Array) -> tuple[Array, Array]:
    """The heading and unsigned curvature at each point, of the circle through it and its neighbours."""
    places = points_m[:, 0] + 1j * points_m[:, 1]
    ahead, behind = np.roll(places, -1) - places, places - np.roll(places, 1)
    turn_rad = np.angle(ahead * behind.conj())
    curvature = 2 * np.sin(np.minimum(abs(turn_rad), math.pi / 2)) / np.maximum(abs(ahead + behind), 1e-9)
    return np.angle(ahead * behind * (ahead + behind).conj()), curvature


@kernel
def _closed_states(enter: Array, leave: Array, first_state: int, radius_m: float) -> tuple[Array, float]:
    """The best states for stops in order, given the first one's, and the tour's length (Viterbi)."""
    count, choices = enter.shape[:2]
    flown_m, came_from = np.full((count + 1, choices), math.inf), np.zeros((count + 1, choices), np.int64)
    flown_m[0, first_state] = 0.0
    for a in range(count):
        starts, ends = leave[a], enter[(a + 1) % count]
        for i in range(choices):
            start = pose_at(starts, i)
            so_far_m = flown_m[a, i] + math.hypot(start[0] - enter[a, i, 0], start[1] - enter[a, i, 1])
            for j in range(choices):
                end = pose_at(ends, j)
                if (
                    so_far_m + math.sqrt((end[0] - start[0]) ** 2 + (end[1] - start[1]) ** 2)
                    < flown_m[a + 1, j]
                ):
                    total_m = so_far_m + shortest(start, end, radius_m)[0]
                    if total_m < flown_m[a + 1, j]:
                        flown_m[a + 1, j], came_from[a + 1, j] = total_m, i
    states, state = np.empty(count, np.int64), first_state
    for a in range(count - 1, -1, -1):
        state = states[a] = came_from[a + 1, state]
    return states, flown_m[count, first_state]
