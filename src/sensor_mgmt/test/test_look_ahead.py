"""Plans are held against exhaustive search, scored here from the definition."""

from itertools import product

import numpy as np
import pytest

from sensor_mgmt.look_ahead import DISCOUNT, Options, Stakes, choose_jointly, plan_looks
from sensor_mgmt.objectives import CHANCES, Belief, gospa


def case(seed, cameras, looks=6, tracks=5, cells=12):
    rng = np.random.default_rng(seed)
    places_m, unfound = rng.uniform(0, 500, (tracks + cells, 2)), rng.exponential(0.05, cells)
    sigmas_m = rng.uniform(2, 12, tracks), np.full(tracks, 2.0)
    worth = gospa(
        Belief(
            25.0,
            rng.uniform(0.2, 1, tracks),
            places_m[:tracks],
            *sigmas_m,
            places_m[tracks:],
            50.0,
            unfound,
            0.0,
            2.0,
            700.0,
        )
    )
    options = []
    for _ in range(cameras):
        pd = rng.uniform(0.3, 0.9, (looks, tracks + cells)) * (rng.random((looks, tracks + cells)) < 0.3)
        moves = np.ones((looks + 1, looks), int), np.zeros((looks + 1, looks))
        options.append(Options(pd[:, tracks:].copy(), pd[:, :tracks, None].copy(), *moves))
    return options, Stakes(worth.finds * unfound, worth.tracks, np.ones((tracks, 1)))


def gain(stakes, looks):
    cells, tracks = (1 - np.prod([1 - each[part][k] for each, k in looks], axis=0) for part in (0, 1))
    return cells @ stakes.cells + sum(
        np.interp(p, CHANCES, curve) for p, curve in zip(tracks[:, 0], stakes.tracks, strict=True)
    )


def test_cameras_that_answer_each_other_get_nearly_all_of_the_best_joint_gain():
    shared, alone = [], []
    for seed in range(30):
        cameras, stakes = case(seed, 3)
        best = max(
            gain(stakes, list(zip(cameras, looks, strict=True))) for looks in product(range(6), repeat=3)
        )
        shared.append(gain(stakes, list(zip(cameras, choose_jointly(cameras, stakes), strict=True))) / best)
        alone.append(gain(stakes, [(each, plan_looks(each, stakes, 1)[0].look) for each in cameras]) / best)
    assert np.mean(shared) > 0.98 and min(shared) > 0.9 and np.mean(alone) < np.mean(shared) - 0.02


def test_a_sequence_of_looks_is_nearly_the_best_of_all_and_its_gains_add_up():
    shares = []
    for seed in range(20):
        [camera], stakes = case(seed, 1)

        def discounted(looks, camera=camera, stakes=stakes):
            totals = [gain(stakes, [(camera, k) for k in looks[:n]]) for n in (1, 2, 3)]
            return np.diff(totals, prepend=0) @ DISCOUNT ** np.arange(3)

        steps = plan_looks(camera, stakes, 3)
        assert sum(s.search_gain + s.track_gain for s in steps) == pytest.approx(
            gain(stakes, [(camera, s.look) for s in steps])
        )
        shares.append(discounted([s.look for s in steps]) / max(map(discounted, product(range(6), repeat=3))))
    assert min(shares) > 0.97


def test_looking_ahead_takes_a_poor_look_that_is_on_the_way_to_two_good_ones():
    # In a row, a frame apart: 0 is to the left of the gimbal, and 1, 2 and 3 are to the right.
    places = np.array([-1, 1, 2, 3, 0])
    frames = np.maximum(np.abs(places[:, None] - places[:4]), 1)
    options = Options(np.eye(4), np.zeros((4, 0, 1)), frames, np.zeros((5, 4)))
    stakes = Stakes(np.array([1.0, 0.5, 1.0, 1.0]), np.zeros((0, 2)), np.ones((0, 1)))
    assert [step.look for step in plan_looks(options, stakes, 1)] == [0]
    assert [step.look for step in plan_looks(options, stakes, 3)] == [1, 2, 3]
