import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from uav_core.camera import Optics, level_rotations
from uav_core.equipment import Airframe, Camera
from uav_core.frames import camera_quaternion, camera_rotation, look_angles

SQUARE = Camera(width_px=600, height_px=600, field_of_view_deg=90, half_detection_px=3)  # focal length 300 px
DOWN = camera_rotation(0, math.pi / 2, math.pi / 2)  # with north at the top of the image
ABOVE_M = np.array([0.0, 0.0, 100.0])


def test_a_level_camera_facing_north_has_east_to_its_right():
    right, down, forward = camera_rotation(0, 0, math.pi / 2).T
    assert_allclose([right, down, forward], [[1, 0, 0], [0, 0, -1], [0, 1, 0]], atol=1e-12)


def test_every_form_of_a_rotation_agrees_and_looks_at_its_point():
    offsets_m = np.random.default_rng(0).normal(size=(20, 3))
    for offset_m, rotation, *angles in zip(
        offsets_m, level_rotations(*look_angles(offsets_m)), *look_angles(offsets_m), strict=True
    ):
        assert_allclose(rotation[:, 2], offset_m / np.linalg.norm(offset_m), atol=1e-12)
        assert_allclose(camera_rotation(0, *angles), rotation, atol=1e-12)
        from_quaternion = Rotation.from_quat(np.roll(camera_quaternion(0.3, *angles), -1)).as_matrix()
        assert_allclose(from_quaternion, camera_rotation(0.3, *angles), atol=1e-12)


def test_a_point_projects_by_similar_triangles_and_its_ray_leads_back():
    optics, point_m = Optics(SQUARE, 1.0), np.array([[50.0, 20.0, 0.0]])
    pixels = optics.project(ABOVE_M, DOWN, point_m)
    assert_allclose(pixels, [[300 + 150, 300 - 60]])
    assert_allclose(optics.rays(DOWN, pixels) * math.dist(ABOVE_M, point_m[0]), point_m - ABOVE_M)
    assert_allclose(
        optics.footprint_m(ABOVE_M, DOWN, 0), [[-100, 100], [100, 100], [100, -100], [-100, -100]]
    )


def test_detection_halves_at_the_stated_pixels_and_ends_at_the_images_edge():
    points_m = np.array([[0, 0, 0], [0, 0, 99], [99, 0, 0], [101, 0, 0], [0, 0, 101]], float)
    below, near, inside, outside, behind = Optics(SQUARE, 1.0).detection_probability(ABOVE_M, DOWN, points_m)
    assert (below, near) == pytest.approx((0.45, 0.9))  # 1 m at 100 m spans 3 pixels
    assert 0 == outside == behind < inside < below


def test_nothing_is_detected_along_a_ray_flatter_than_the_least_depression():
    points_m = np.array([[100 / math.tan(math.radians(angle)), 0, 0] for angle in (21, 19)])
    steep, flat = Optics(SQUARE, 50.0).detection_probability(ABOVE_M, camera_rotation(0, 0.35, 0), points_m)
    assert steep > 0.8 and flat == 0


def test_a_loiter_is_a_tenth_wider_than_the_downwind_turn():
    plane = Airframe(kind="fixed_wing", cruise_speed_mps=20, max_bank_deg=30, max_wind_mps=0)
    assert plane.loiter_radius_m == pytest.approx(1.1 * 70.6, abs=0.1)
    assert Airframe().loiter_radius_m == 0
