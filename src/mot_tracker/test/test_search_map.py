import math

import numpy as np
import pytest
import shapely
from numpy.testing import assert_allclose

from mot_tracker.map_grid import Grid
from mot_tracker.nodes.fleet_map import FleetMap, FleetMapParams
from mot_tracker.prior import prior_columns, prior_of
from mot_tracker.search_map import SearchMap
from uav_core import topics
from uav_core.equipment import ObjectKind
from uav_core.messages import Coverage
from uav_geo.rings import to_rings

NO_NEWCOMERS = {"lifetime_s": 1e15, "turnover_s": 1e15}


def coverage(sender, steps, epoch=0, mission=7, side=0):
    """Over tile 7, which lies wholly in the area: 64 of its 800 cells. Four steps are an effort of 1."""
    columns = np.array([[mission], [epoch], [side], [7]])
    return topics.PEER_COVERAGE, Coverage(sender, 0, *columns, np.full((1, 8, 8), steps, np.uint8))


@pytest.fixture
def fleet_map(drive, make_mission):
    def fleet_map(*inputs, time_s=1, moving_share=0.0, **objects):
        node = FleetMap(FleetMapParams(objects=ObjectKind(**NO_NEWCOMERS | objects)))
        mission = topics.MISSION, make_mission(moving_share=moving_share)
        inputs = [mission if each == "mission" else each for each in inputs]
        return drive(node, time_s, *inputs, tick=True)[topics.SEARCH_MAP]

    return fleet_map


@pytest.fixture
def unfound(fleet_map):
    return lambda *inputs, **settings: float(fleet_map(*inputs, **settings).values.sum())


def left_after(miss_probability):
    return pytest.approx(5 * (1 - 64 / 800 * (1 - miss_probability)), rel=1e-5)


def test_the_prior_holds_the_expected_objects_and_none_in_a_hole(make_mission):
    area = shapely.box(0, 0, 300, 200) - shapely.box(100, 50, 200, 150)
    area_m, ends = to_rings(area)
    search_map = SearchMap(
        *prior_of(make_mission(area_m=area_m, area_ring_ends=ends)), ObjectKind(), 0.3, 0.0, 1
    )
    assert search_map.unfound().values.sum() == pytest.approx(5)
    places_m = np.array([[50.0, 50.0], [150.0, 100.0], [-999.0, 0.0]])
    assert_allclose(search_map.unfound_density(places_m), [5 / area.area, 0, 0], rtol=1e-6)


def test_a_prior_crosses_the_radio_to_within_a_tenth(make_mission):
    grid, even = prior_of(make_mission())
    weights = even * np.exp(grid.centres_m()[..., 0] / 100)
    assert_allclose(
        prior_of(make_mission(**prior_columns(weights)))[1], 5 * weights / weights.sum(), rtol=0.12
    )
    assert len(prior_columns(1.0 * (even > 0))["prior"]) == 0


def test_two_aircrafts_looks_multiply_and_a_repeated_or_revised_one_counts_once(unfound):
    assert unfound("mission", coverage(1, 4), coverage(2, 4)) == left_after(math.exp(-2))
    assert unfound("mission", coverage(1, 2), coverage(1, 4), coverage(1, 4), coverage(1, 2)) == left_after(
        math.exp(-1)
    )


def test_coverage_may_come_before_its_mission_and_another_missions_is_ignored(unfound):
    assert unfound(coverage(1, 4), "mission", coverage(2, 4, mission=8)) == left_after(math.exp(-1))


def test_no_number_of_looks_from_one_side_finds_what_is_hidden_from_it(fleet_map, unfound):
    staring = [coverage(sender, 15, epoch) for sender in (1, 2, 3) for epoch in range(3)]
    assert unfound("mission", *staring, time_s=150, hidden_share=0.2) == left_after(0.2)
    both_sides = *staring, coverage(1, 4, side=3)
    assert unfound("mission", *both_sides, time_s=150, hidden_share=0.2) == left_after(
        0.2 * (0.2 + 0.8 / math.e)
    )
    after = fleet_map("mission", *staring, time_s=150, hidden_share=0.2)
    assert after.seen.max() == 0.8 * 255
    assert after.in_sight.reshape(4, -1)[:, after.seen.argmax()].tolist() == [0, 204, 204, 204]


def test_coverage_that_comes_minutes_late_gives_the_same_map(drive, make_mission, fleet_map):
    looks, punctual = (
        [coverage(1, 9, epoch) for epoch in (0, 2)],
        FleetMap(FleetMapParams(objects=ObjectKind(**NO_NEWCOMERS))),
    )
    drive(punctual, 1, (topics.MISSION, make_mission(moving_share=0.6)), looks[0])
    drive(punctual, 130, looks[1])
    expected = drive(punctual, 250, tick=True)[topics.SEARCH_MAP].values
    assert_allclose(
        fleet_map("mission", *looks[::-1], time_s=250, moving_share=0.6).values, expected, rtol=1e-4
    )


def test_walkers_come_back_into_searched_ground_as_fast_as_simulated_ones_do():
    rng, objects = np.random.default_rng(0), ObjectKind(**NO_NEWCOMERS)
    grid, searched = Grid(np.full(2, -800.0), 10.0, (160, 160)), (slice(70, 90), slice(70, 90))
    search_map = SearchMap(grid, np.ones(grid.shape), objects, 1.0, 0.0, 2)
    search_map.note_misses(0, np.arange(160 * 160).reshape(grid.shape)[searched].ravel(), np.zeros(400))
    places_m = rng.uniform(-400, 400, (100_000, 2))
    places_m, courses_rad = (
        places_m[np.abs(places_m).max(axis=1) > 100] @ (1, 1j),
        rng.uniform(0, math.tau, 100_000),
    )
    for _ in range(150):
        courses_rad += rng.normal(0, math.sqrt(2 * 2 / 30), len(courses_rad))
        places_m += 2 * 0.7 * np.exp(1j * courses_rad[: len(places_m)])
    search_map.advance(300.0)
    values = search_map.unfound().values.reshape(grid.shape)
    back = (np.maximum(abs(places_m.real), abs(places_m.imag)) < 100).sum() / (100_000 / 16)
    assert values[searched].mean() == pytest.approx(back, abs=0.04)
    assert values.sum() == pytest.approx(160**2 - 400, rel=1e-4)
    assert_allclose(values[0], 1, atol=0.02)  # none gather at the edge


def test_newcomers_fill_searched_ground_but_take_nothing_from_the_share_detected(fleet_map):
    later = fleet_map("mission", coverage(1, 4), time_s=600, lifetime_s=6000.0)
    assert later.detected_share == pytest.approx(64 / 800 * (1 - math.exp(-1)), rel=1e-4)
    assert later.values.sum() == pytest.approx(5 * (1 - later.detected_share - math.expm1(-0.1)), rel=5e-3)
