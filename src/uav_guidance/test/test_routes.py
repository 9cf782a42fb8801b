import math

import numpy as np
import pytest
import shapely
from numpy.testing import assert_allclose
from scipy.sparse.csgraph import shortest_path

from uav_guidance.paths import FlightPath, NoRouteError, Router, dubins_path


def airspace(seed):
    """A star-shaped fence, some boxes and some circles."""
    rng = np.random.default_rng(seed)
    angles = np.linspace(0, math.tau, 14, endpoint=False)
    fence = shapely.Polygon(
        rng.uniform(500, 1100, (14, 1)) * np.column_stack([np.cos(angles), np.sin(angles)])
    )
    corners = rng.uniform(-600, 500, (5, 2))
    boxes = shapely.box(*corners.T, *(corners + rng.uniform(10, 300, (5, 2))).T)
    return fence, boxes, np.column_stack([rng.uniform(-600, 600, (3, 2)), rng.uniform(20, 120, 3)])


def free_points(router, count, seed):
    points = np.random.default_rng(seed).uniform(-900, 900, (20 * count, 2))
    return points[router.contains(points)][:count]


def line(path):
    return shapely.LineString(path.sample(0.5)[:, :2])


def test_the_way_round_a_circle_is_two_tangents_and_an_arc():
    exact_m = 2 * math.sqrt(200**2 - 100**2) + 100 * math.pi / 3
    router = Router(None, circles=[(0, 0, 90)], margin_m=10)
    for radius_m in (0, 50):
        assert exact_m <= router.route((-200, 0), (200, 0), radius_m).length_m <= 1.005 * exact_m


@pytest.mark.parametrize("seed", range(4))
def test_lengths_agree_with_a_search_of_every_clear_leg(seed):
    fence, boxes, _ = airspace(seed)
    router = Router(fence, boxes)
    points = free_points(router, 25, seed)
    nodes = np.vstack([points, np.unique(shapely.get_coordinates(router.allowed), axis=0)])
    legs = shapely.linestrings(np.stack(np.broadcast_arrays(nodes[:, None], nodes), axis=2))
    exact_m = shortest_path(shapely.length(legs) * shapely.covers(router.allowed, legs))[:25, :25]
    assert_allclose(router.lengths_m(points), exact_m, atol=0.02)
    assert_allclose(router.lengths_m(points, points[:3]), exact_m[:, :3], atol=0.02)
    assert_allclose([router.route(points[0], goal).length_m for goal in points], exact_m[0], atol=0.02)


@pytest.mark.parametrize("radius_m", [0, 70])
@pytest.mark.parametrize("seed", range(6))
def test_whole_legs_and_turns_keep_the_margin_from_true_circles_boxes_and_the_fence(seed, radius_m):
    fence, boxes, circles = airspace(seed)
    router = Router(fence, boxes, circles, margin_m=15)
    for start, goal in free_points(router, 8, seed).reshape(-1, 2, 2):
        path = router.route(start, goal, radius_m)
        flown = line(path)
        assert_allclose(path.waypoints_m[[0, -1]], [start, goal], atol=1e-4)
        assert shapely.distance(flown, [fence.boundary, *boxes]).min() >= 14.99
        assert (shapely.distance(flown, shapely.points(circles[:, :2])) >= circles[:, 2] + 14.99).all()
        assert router.is_clear(path)
        if radius_m:
            turns = np.diff(np.unwrap(path.sample(0.5)[:, 2]))
            assert np.abs(turns).max() <= 0.5 / radius_m + 1e-6


def test_the_test_of_arcs_agrees_with_shapely():
    router = Router(*airspace(0))
    rng = np.random.default_rng(0)
    starts = np.column_stack([free_points(router, 200, 0), rng.uniform(-4, 4, 200)])
    paths = [dubins_path(start, start + rng.uniform(-150, 150, 3), 60) for start in starts]
    clear = [router.is_clear(path) for path in paths]
    assert clear == [router.free.contains(line(path)) for path in paths]
    assert 40 < sum(clear) < 160


def test_it_flies_on_to_open_ground_when_there_is_no_room_to_turn_back():
    fence = shapely.box(0, -30, 900, 30) | shapely.box(900, -200, 1300, 200)
    path = Router(fence).route((300, 0), (100, 0), 70, start_heading_rad=0)
    assert fence.contains(line(path))
    assert path.pieces[0, 2] == 0
    assert 1400 < path.length_m < 2100


def test_a_new_obstacle_spoils_the_old_route_and_not_the_old_router():
    router = Router(shapely.box(0, 0, 1000, 1000), margin_m=10)
    old = router.route((100, 500), (900, 500))
    updated = router.avoiding([shapely.LineString([(500, 300), (500, 700)])])
    assert router.is_clear(old)
    assert not updated.is_clear(old)
    assert updated.route((100, 500), (900, 500)).length_m > 2 * math.hypot(400, 210)


@pytest.mark.parametrize("radius_m", [0, 30])
def test_a_start_within_the_margin_is_led_out(radius_m):
    box = shapely.box(0, 0, 100, 100)
    path = Router(None, [box], margin_m=20).route((-8, 50), (200, 50), radius_m, math.pi / 2)
    assert_allclose(path.waypoints_m[0], (-8, 50))
    assert line(path).distance(box) >= 4


@pytest.mark.parametrize(
    ("goal", "margin_m", "radius_m", "reason"),
    [
        ((-5, 50), 0, 0, "goal is outside the fence"),
        ((250, 50), 6, 0, "no way from the start to the goal keeps a margin of 6 m"),
        ((150, 50), 6, 0, "no room at the goal"),
        ((250, 50), 60, 0, "no room at the start"),
        ((250, 50), 0, 80, "turns of 80 m"),
    ],
)
def test_no_route_comes_with_its_reason(goal, margin_m, radius_m, reason):
    rooms = shapely.box(0, 0, 100, 100) | shapely.box(0, 45, 300, 55) | shapely.box(200, 0, 300, 100)
    router = Router(rooms, margin_m=margin_m)
    with pytest.raises(NoRouteError, match=reason):
        router.route((50, 50), goal, radius_m, math.pi)
    assert np.isinf(router.lengths_m([(50, 50)], [goal])[0, 0]) == (radius_m == 0)


@pytest.mark.parametrize("seed", range(3))
def test_among_many_keep_outs_a_route_is_as_short_as_the_whole_graph_says(seed):
    corners = np.random.default_rng(seed).uniform(-900, 800, (60, 2))
    router = Router(None, shapely.box(*corners.T, *corners.T + 110), margin_m=5)
    start, *goals = free_points(router, 15, seed)
    lengths_m = [router.route(start, goal).length_m for goal in goals]
    assert_allclose(lengths_m, router.lengths_m([start], goals)[0], rtol=1e-12)


def test_no_points_and_one_place():
    router = Router(None)
    assert router.lengths_m(np.empty((0, 2)), [(1, 2)]).shape == (0, 1)
    assert router.route((3, 4), (3, 4)).length_m == router.route((3, 4), (3, 4), 50).length_m == 0
    assert FlightPath.through([(3, 4), (3, 4)]).sample(1)[:, :2].tolist() == [[3, 4], [3, 4]]
