import math

import numpy as np
import pytest
import shapely
from numpy.testing import assert_allclose

from mot_tracker.nodes.fleet_map import FleetMap, FleetMapParams
from mot_tracker.search_map import Grid, SearchMap, uniform_prior
from uav_core import topics
from uav_core.messages import Coverage


def coverage(sender, steps, epoch=0, mission=7):
    """Over tile 7, which lies wholly in the area: 64 of its 800 cells."""
    columns = np.array([[mission], [epoch], [7]])
    return topics.PEER_COVERAGE, Coverage(sender, 0, *columns, np.full((1, 8, 8), steps, np.uint8))


@pytest.fixture
def unfound(drive, make_mission):
    def unfound(*inputs, time_s=1):
        fleet_map = FleetMap(FleetMapParams())
        mission = topics.MISSION, make_mission()
        inputs = [mission if each == "mission" else each for each in inputs]
        return float(drive(fleet_map, time_s, *inputs, tick=True)[topics.SEARCH_MAP].values.sum())

    return unfound


def left_after(miss_probability):
    return pytest.approx(5 * (1 - 64 / 800 * (1 - miss_probability)))


def test_the_prior_holds_the_expected_objects_and_none_in_a_hole():
    area = shapely.box(0, 0, 300, 200) - shapely.box(100, 50, 200, 150)
    grid = Grid.covering(shapely.get_coordinates(area), 10.0)
    search_map = SearchMap(grid, uniform_prior(grid, area, 5.0), turnover_s=600)
    assert search_map.unfound().sum() == pytest.approx(5)
    places_m = np.array([[50.0, 50.0], [150.0, 100.0], [-999.0, 0.0]])
    assert_allclose(search_map.unfound_density(places_m), [5 / area.area, 0, 0])


def test_two_aircrafts_looks_multiply_and_a_repeated_or_revised_one_counts_once(unfound):
    assert unfound("mission", coverage(1, 32), coverage(2, 32)) == left_after(math.exp(-2))
    assert unfound("mission", coverage(1, 16), coverage(1, 32), coverage(1, 32)) == left_after(math.exp(-1))


def test_coverage_may_come_before_its_mission_and_another_missions_is_ignored(unfound):
    assert unfound(coverage(1, 32), "mission", coverage(2, 32, mission=8)) == left_after(math.exp(-1))


def test_searched_ground_fills_again_with_the_turnover_time(unfound):
    seen_an_hour_ago = (1 - math.exp(-1)) * math.exp(-1)
    assert unfound("mission", coverage(1, 32), time_s=3600) == left_after(1 - seen_an_hour_ago)
