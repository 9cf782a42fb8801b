import csv
import math
from itertools import permutations

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from uav_guidance.paths import dubins_lengths
from uav_guidance.paths.tours import plan_tour


def legs_m(points_m):
    return np.linalg.norm(points_m - np.roll(points_m, 1, axis=0), axis=1)


@pytest.mark.parametrize("count", range(1, 9))
def test_a_small_tour_is_the_shortest_of_all(count):
    points_m = np.random.default_rng(count).uniform(0, 100, (count, 2))
    tour = plan_tour(points_m)
    least_m = min(legs_m(points_m[[0, *rest]]).sum() for rest in permutations(range(1, count)))
    assert sorted(tour.order) == list(range(count)) and tour.order[0] == 0
    assert legs_m(points_m[tour.order]).sum() == pytest.approx(least_m) == tour.path.length_m


def test_tours_are_within_half_a_percent_of_tsplibs_optima(shared):
    folder, excess = shared / "data/planning/tsplib", []
    for name, *_, optimum in list(csv.reader((folder / "optima.csv").read_text().splitlines()))[1:]:
        if "EUC_2D" in (text := (folder / f"{name}.tsp").read_text()):
            numbers = np.array(text.split("NODE_COORD_SECTION")[1].replace("EOF", "").split(), float)
            points = numbers.reshape(-1, 3)[:, 1:]
            excess.append(np.rint(legs_m(points[plan_tour(points).order])).sum() / float(optimum) - 1)
    assert 0 <= min(excess) <= max(excess) <= 0.005


def test_points_on_a_circle_of_the_turn_radius_are_flown_as_that_circle():
    turns = np.random.default_rng(0).permutation(8) * math.tau / 8
    tour = plan_tour(100.01 * np.column_stack([np.cos(turns), np.sin(turns)]), 100)
    assert tour.path.length_m == pytest.approx(100 * math.tau, rel=0.02)


@pytest.mark.parametrize("reach_m", [0, 30])
def test_a_turning_tour_sees_every_point_keeps_its_radius_and_beats_the_alternating_one(reach_m):
    points_m = np.random.default_rng(1).uniform(0, 300, (20, 2))
    tour = plan_tour(points_m, 100, reach_m)
    flown_m = tour.path.sample(0.5)[:, :2]
    steps = np.diff(flown_m, axis=0) @ [1, 1j]
    steps = steps[abs(steps) > 1e-3]
    assert cdist(points_m, flown_m).min(axis=1).max() <= reach_m + 0.3
    assert abs(steps).max() < 0.51 and math.dist(flown_m[0], flown_m[-1]) < 0.51
    assert abs(np.angle(steps[1:] / steps[:-1])).max() <= 0.51 / 100
    assert (tour.passes.max() + 1 < 15) == (reach_m > 0)
    ordered = points_m[plan_tour(points_m).order]
    straight = np.angle((ordered[1::2] - ordered[::2]) @ [1, 1j]).repeat(2)
    poses = np.column_stack([ordered, straight])
    assert tour.path.length_m < 0.75 * dubins_lengths(poses, np.roll(poses, -1, axis=0), 100).sum()


@pytest.mark.parametrize("radius_m", [0, 50])
def test_repeated_and_collinear_points_are_each_listed_once(radius_m):
    points_m = np.array([[0, 0], [0, 0], [10, 0], [20, 0], [10, 0], [30, 0.0]])
    assert sorted(plan_tour(points_m, radius_m).order) == list(range(6))
