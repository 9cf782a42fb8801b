import csv
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from uav_guidance.paths import FlightPath, dubins_lengths, dubins_path


def test_every_published_word_agrees(shared):
    rows = list(csv.DictReader((shared / "data/planning/dubins/reference.csv").read_text().splitlines()))
    least = {}
    for row in rows:
        ends = (0, 0, float(row["heading0_rad"])), (float(row["d"]), 0, float(row["heading1_rad"]))
        if row["infeasible"] == "1":
            with pytest.raises(ValueError, match="joins"):
                dubins_path(*ends, 1, row["word"])
            continue
        lengths = [float(row[name]) for name in ("seg1", "seg2", "seg3") if float(row[name]) > 1e-9]
        assert_allclose(dubins_path(*ends, 1, row["word"]).pieces[:, 4], lengths, atol=1e-8, err_msg=str(row))
        least[ends] = min(least.get(ends, math.inf), float(row["length"]))
    assert len(rows) == 144
    assert_allclose(dubins_lengths(*np.array(list(least)).transpose(1, 0, 2), 1), list(least.values()))


def test_a_path_ends_at_its_goal_and_never_turns_too_tightly():
    for start, goal in np.random.default_rng(0).uniform(-90, 90, (300, 2, 3)):
        samples = dubins_path(start, goal, 40).sample(1.0)
        assert_allclose(samples[[0, -1], :2], [start[:2], goal[:2]], atol=1e-6)
        assert math.cos(samples[-1, 2] - goal[2]) == pytest.approx(1)
        steps_m = np.hypot(*np.diff(samples[:, :2], axis=0).T)
        assert steps_m.max() <= 1
        assert (np.abs(np.diff(samples[:, 2])) <= steps_m / 39.99 + 1e-9).all()


@pytest.mark.parametrize("heading", np.linspace(-7, 7, 15))
def test_rounding_adds_no_circle_to_a_line_an_arc_or_a_standstill(heading):
    start = np.array([5e5, 4e6, heading])
    for curvature, length_m in ((0, 0), (0, 30), (1 / 50, 70), (-1 / 50, 150)):
        goal = FlightPath(np.array([[*start, curvature, length_m]])).at([length_m])[0, :3]
        assert dubins_lengths(start, goal, 50) == pytest.approx(length_m, abs=1e-3)


def test_a_radius_of_nothing_is_refused():
    with pytest.raises(ValueError, match="radius"):
        dubins_path((0, 0, 0), (1, 1, 1), 0)
