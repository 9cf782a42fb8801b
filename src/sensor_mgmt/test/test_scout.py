from dataclasses import replace

import numpy as np
import pytest
import shapely

from sensor_mgmt.scout import Scout
from sensor_mgmt.settings import ScoutParams
from uav_core import topics
from uav_core.messages import NO_TASK, Controller, FlightMode, Goal, LookRequest, Pattern

WORKING = Goal(
    0, FlightMode.WORK, "", NO_TASK, 0.0, Controller.WAYPOINT, np.zeros(2), np.zeros(3), 0.0, False
)
SQUARE = np.array([[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]])


@pytest.fixture
def ask(drive, make_mission, make_pose, make_unfound, make_tracks, level_ground):
    def ask(patches, *heard, goal=WORKING, fence=SQUARE * 2100):
        """From a hover over the middle of 4 km of ground, with objects at some places."""
        values = np.zeros((200, 200))
        for (east_m, north_m), objects in patches.items():
            values[north_m // 20 + 100, east_m // 20 + 100] = objects
        mission = make_mission(
            pattern=Pattern.ADAPTIVE, fence_m=fence, fence_ring_ends=np.array([len(fence)])
        )
        known = (
            (topics.MISSION, mission),
            (topics.TERRAIN, level_ground),
            (topics.POSE, make_pose(0, (0, 0, 50))),
        )
        belief = (topics.BELIEVED_MAP, make_unfound(values, 20.0)), (topics.BELIEVED_TRACKS, make_tracks([]))
        return drive(Scout(ScoutParams()), 0, *known, (topics.GOAL, goal), *heard, *belief).get(
            topics.LOOK_REQUEST
        )

    return ask


def first_near(request, place_m):
    """The step at which the way first brings a place into view."""
    near = np.hypot(*(request.way_m - place_m).T) < request.reach_m
    return near.argmax() if near.any() else np.inf


def test_it_goes_to_the_likelier_of_two_patches_first(ask):
    for east, west in ((1.0, 0.3), (0.3, 1.0)):
        request = ask({(300, 0): east, (-300, 0): west})
        assert (first_near(request, (300, 0)) < first_near(request, (-300, 0))) == (east > west)


def test_it_leaves_a_patch_to_a_neighbour_that_will_be_there_sooner(ask):
    theirs = LookRequest(2, 0, np.array([[400.0, 0], [300, 100], [200, 0], [300, -100]]), 137.0)
    request = ask({(300, 0): 1.0, (-300, 0): 0.3}, (topics.PEER_LOOK_REQUEST, theirs))
    assert first_near(request, (-300, 0)) <= 3


def test_it_heads_for_ground_that_is_beyond_its_plan(ask):
    way_m = ask({(1500, 1500): 1.0}).way_m
    assert np.hypot(*(way_m[-1] - 1500)) < np.hypot(1500, 1500) - 0.9 * shapely.linestrings(way_m).length


def test_it_stays_inside_the_fence(ask):
    inlet = np.array(
        [[-900, -900], [900, -900], [900, 900], [250, 900], [250, -60], [100, -60], [100, 900], [-900, 900.0]]
    )
    request = ask({(420, 200): 1.0}, fence=inlet)
    assert first_near(request, (420, 200)) < np.inf
    assert shapely.contains_xy(shapely.Polygon(inlet), *request.way_m.T).all()


def test_with_an_empty_map_or_while_going_home_it_asks_for_nothing(ask):
    assert len(ask({}).way_m) == 0
    assert ask({(300, 0): 1.0}, goal=replace(WORKING, mode=FlightMode.RETURN)) is None
