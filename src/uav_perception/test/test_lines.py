from dataclasses import replace

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose

from mission_control.orders import Kind, Order
from uav_core.camera import Optics
from uav_core.equipment import Airframe, Camera
from uav_core.frames import camera_rotation
from uav_core.messages import Controller, FlightMode, Goal
from uav_geo.terrain import Terrain
from uav_perception.lines.finder import LineFinder
from uav_perception.lines.ribbons import find_ribbon
from uav_perception.views import View

OPTICS = Optics(Camera(field_of_view_deg=50), 3.0)
MAP_LINE = np.array([[-250.0, 0.0], [250.0, 0.0]])


def ground(seed=0):
    return cv2.blur(np.random.default_rng(seed).normal(100, 12, (60, 151)), (3, 3))


def ribbon_in(strip):
    return find_ribbon(strip, np.ones(strip.shape, bool), np.ones(strip.shape))


@pytest.mark.parametrize(("width", "change"), [(4, 40), (12, -30), (30, 25)])
def test_a_bending_ribbon_of_any_width_and_shade_is_found_across_a_bridge(width, change):
    middle = 60 + 0.005 * (np.arange(60) - 20) ** 2
    inside = np.abs(np.arange(151) - middle[:, None]) < width / 2
    inside[30:34] = False
    ribbon = ribbon_in(ground() + change * inside)
    clear = ribbon.strength > 0
    assert clear.mean() > 0.6
    assert_allclose(ribbon.column[clear], middle[clear], atol=2)


def test_bare_ground_an_edge_twin_ribbons_and_a_row_of_roofs_are_not_followed():
    columns, rows = np.arange(151), np.arange(60)[:, None]
    twins = (np.abs(columns - 30) < 5) | (np.abs(columns - 120) < 5)
    roofs = (np.abs(columns - 70 - 5 * (rows // 8 % 2)) < 5) & (rows % 8 < 4)
    for extra in (0, 40 * (columns > 70), 40 * twins, 80 * roofs):
        assert ribbon_in(ground() + extra) is None


def frame_from(east_m, canal_north_m, ends_m=np.inf):
    view = View(np.array([east_m, 0.0, 80.0]), camera_rotation(0, np.radians(40), 0), 1.0)
    rays = OPTICS.rays(view.r_map_camera, np.indices((512, 640))[::-1].reshape(2, -1).T + 0.5)
    east, north = (view.camera_m[:2] - 80 * rays[:, :2] / rays[:, 2:]).T
    wet = (np.abs(north - canal_north_m) < 5) & (east < ends_m)
    return np.random.default_rng(0).normal(120 - 50 * wet, 5).astype(np.uint8).reshape(512, 640), view


@pytest.fixture
def fly(make_mission, level_ground):
    def fly(easts_m, path_m=(), fence_north_m=300.0, **canal):
        finder, mission = LineFinder(OPTICS, Airframe()), make_mission([Order(Kind.LINE, [MAP_LINE])])
        finder.take_mission(replace(mission, fence_m=np.minimum(mission.fence_m, (300, fence_north_m))))
        way = MAP_LINE[0], np.append(MAP_LINE[1], 80), 0.0, False, np.reshape(path_m, (-1, 2))
        finder.take_goal(Goal(0, FlightMode.WORK, "", 0, -1.0, Controller.LINE, *way))
        for east_m in easts_m:
            pixels, view = frame_from(east_m, **canal)
            seen = finder.look(pixels, 0, view, Terrain(level_ground))
        return seen.points_m

    return fly


def test_the_line_is_put_where_the_canal_is(fly):
    points_m = fly(range(-240, -100, 20), canal_north_m=22)
    assert_allclose(points_m[points_m[:, 0] < 0, 1], 22, atol=1)


def test_it_fades_back_to_the_map_once_the_canal_is_lost(fly):
    points_m = fly(range(-240, 80, 20), canal_north_m=22, ends_m=-20)
    assert points_m[0, 1] > 10
    assert (np.diff(points_m[:, 1]) <= 0).all()
    assert points_m[-1, 1] < 0.5


def test_the_map_is_kept_with_no_canal_near_the_fence_and_on_a_detour(fly):
    easts_m = range(-240, -150, 20)
    assert not len(fly(easts_m, canal_north_m=500))
    assert not len(fly(easts_m, canal_north_m=22, fence_north_m=25))
    assert not len(fly(easts_m, [[-120, 0], [-80, -60], [-40, 0]], canal_north_m=22))
