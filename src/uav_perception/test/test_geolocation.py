import math
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation
from transforms3d.quaternions import quat2mat

from uav_core import topics
from uav_core.camera import Optics
from uav_core.component import restarted
from uav_core.equipment import Camera, Navigation, Origin
from uav_core.frames import camera_rotation
from uav_core.messages import Detections, Raster, Telemetry
from uav_geo.terrain import Terrain
from uav_perception.geolocation import locate
from uav_perception.geolocator import Geolocator, GeolocatorParams
from uav_perception.pose import PoseEstimator, PoseParams

OPTICS, NAVIGATION = Optics(Camera(), 1.0), Navigation()
CAMERA_M, CENTRE = np.array([0.0, 0.0, 80.0]), np.array([[320.0, 256.0]])
SLOPE = Raster(0, np.array([-1000.0, -1000.0]), 1000.0, 2, np.array([-100, 100, -100, 100], np.float32))


def test_the_images_centre_at_45_degrees_lies_one_height_away(level_ground):
    looking_north = camera_rotation(0, math.pi / 4, math.pi / 2)
    scan = locate(0, CENTRE, CAMERA_M, looking_north, OPTICS, NAVIGATION, Terrain(level_ground))
    assert_allclose(scan.points_m, [[0, 80]], atol=1e-2)
    assert scan.covariance_m2[0, 1, 1] > scan.covariance_m2[0, 0, 0]  # stretched along the ray


@pytest.mark.parametrize("tilt_deg", [90, 50, 30])
def test_errors_on_a_slope_match_their_covariance(tilt_deg):
    terrain, rng = Terrain(SLOPE), np.random.default_rng(1)
    rotation = camera_rotation(0, math.radians(tilt_deg), 0.7)
    ray = OPTICS.rays(rotation, CENTRE + 60)
    object_m = CAMERA_M + terrain.ranges_m(CAMERA_M, ray) * ray
    nees = []
    for _ in range(1500):
        believed_m = rng.normal(CAMERA_M, np.hypot([0.3, 0.3, 0.1], [1.5, 1.5, 0.5]))
        twist = Rotation.from_rotvec(rng.normal(0, math.radians(math.hypot(0.2, 0.2)), 3)).as_matrix()
        scan = locate(
            0, rng.normal(CENTRE + 60, 1.5), believed_m, twist @ rotation, OPTICS, NAVIGATION, terrain
        )
        error_m = scan.points_m[0] - object_m[0, :2]
        nees.append(error_m @ np.linalg.solve(scan.covariance_m2[0], error_m))
    assert np.mean(nees) == pytest.approx(2, abs=0.16)  # three standard errors


def test_clutter_density_adds_up_to_the_false_alarms_of_a_frame(level_ground):
    rotation, terrain = camera_rotation(0, math.radians(55), 0), Terrain(level_ground)
    ground_m = terrain.drape(np.mgrid[0:200:0.5, -80:80:0.5].reshape(2, -1).T)
    ground_m = ground_m[OPTICS.detection_probability(CAMERA_M, rotation, ground_m) > 0]
    scan = locate(
        0, OPTICS.project(CAMERA_M, rotation, ground_m), CAMERA_M, rotation, OPTICS, NAVIGATION, terrain
    )
    assert scan.clutter_density.sum() * 0.25 == pytest.approx(0.2, rel=0.02)


def test_flat_rays_and_pixels_that_are_not_numbers_are_left_out(level_ground):
    pixels, rotation = np.array([[320, 0], [np.nan, 5], [320, 511]]), camera_rotation(0, math.radians(25), 0)
    scan = locate(0, pixels, CAMERA_M, rotation, OPTICS, NAVIGATION, Terrain(level_ground))
    assert_allclose(scan.points_m, [[80 / math.tan(math.radians(25) + math.atan(255 / 1116)), 0]], atol=0.05)


@pytest.fixture
def geolocator(drive, level_ground):
    geolocator = Geolocator(GeolocatorParams())
    drive(geolocator, 0, (topics.TERRAIN, level_ground))
    return geolocator


def test_a_frame_waits_for_the_pose_after_it_and_is_placed_from_its_exposure(geolocator, drive, make_pose):
    early = (topics.POSE, make_pose(1.0, (0, 0, 80))), (topics.DETECTIONS, Detections(1_100_000_000, CENTRE))
    assert drive(geolocator, 1.3, *early) == {}
    scan = drive(geolocator, 1.4, (topics.POSE, make_pose(1.4, (8, 0, 80))))[topics.SCAN]
    assert_allclose(scan.points_m, [[2, 0]], atol=1e-3)


def test_a_frame_in_a_long_gap_between_poses_is_dropped(geolocator, drive, make_pose):
    poses = [(topics.POSE, make_pose(time_s, (0, 0, 80))) for time_s in (1, 3)]
    assert drive(geolocator, 3, *poses, (topics.DETECTIONS, Detections(2 * 10**9, CENTRE))) == {}


def telemetry(latitude_deg, heading_rad=0.0):
    return Telemetry(0, latitude_deg, 0.0, 148.0, np.zeros(3), heading_rad, np.array([0, 0, 0.5]), 1.0, True)


@pytest.mark.parametrize("heading_rad", np.arange(8) * math.pi / 4)
def test_a_pose_is_in_the_fleets_frame_and_counts_the_heading_once(drive, heading_rad):
    estimator = PoseEstimator(PoseParams(origin=Origin(height_m=48)))
    pose = drive(estimator, 0, (topics.TELEMETRY, telemetry(0.001, heading_rad)))[topics.POSE]
    assert_allclose(pose.position_m, [0, 110.574, 100], atol=1e-3)
    azimuth_rad = heading_rad + 0.5
    assert_allclose(quat2mat(pose.q_map_camera)[:2, 2], [math.cos(azimuth_rad), math.sin(azimuth_rad)])


def test_no_fix_gives_no_pose(drive):
    assert drive(PoseEstimator(PoseParams()), 0, (topics.TELEMETRY, telemetry(math.nan))) == {}


@pytest.mark.parametrize(("jump_m", "is_followed"), [(2, True), (20, False)])
def test_it_reckons_through_a_jump_of_its_fix_until_that_comes_back(drive, jump_m, is_followed):
    estimator = PoseEstimator(PoseParams())

    def pose_at(step, off_m):
        """It flies north at 5 m/s, a metre a step."""
        told = replace(
            telemetry((step + off_m) / 110_574), stamp_ns=step * 2 * 10**8, velocity_mps=np.array([0, 5.0, 0])
        )
        return drive(estimator, step / 5, (topics.TELEMETRY, told))[topics.POSE]

    poses = [pose_at(step, jump_m * (5 <= step < 25)) for step in range(26)]
    assert poses[24].position_m[1] == pytest.approx(24 + jump_m * is_followed, abs=0.01)
    assert poses[24].drift_m == pytest.approx(0 if is_followed else 2)
    assert (poses[25].position_m[1], poses[25].drift_m) == pytest.approx((25, 0), abs=0.01)


@pytest.mark.parametrize(("down_s", "north_m"), [(5, 0), (600, 22.1)])
def test_a_fix_that_had_jumped_is_not_believed_after_a_brief_restart(drive, down_s, north_m):
    def pose_at(time_s, latitude_deg):
        told = replace(telemetry(latitude_deg), stamp_ns=time_s * 10**9)
        return drive(estimator, time_s, (topics.TELEMETRY, told))[topics.POSE]

    estimator = PoseEstimator(PoseParams())
    pose_at(0, 0.0), pose_at(1, 0.0002)
    estimator = restarted(estimator, 1)
    poses = pose_at(1 + down_s, 0.0002), pose_at(2 + down_s, 0.0002)
    assert [pose.position_m[1] for pose in poses] == pytest.approx([north_m] * 2, abs=0.1)
    assert pose_at(3 + down_s, north_m / 110_574).drift_m == 0


@pytest.mark.parametrize(("meanwhile_deg", "is_believed"), [(math.nan, True), (0.0002, False)])
def test_a_fix_22_m_off_is_believed_after_a_minutes_outage_but_not_for_having_lasted(
    drive, meanwhile_deg, is_believed
):
    estimator = PoseEstimator(PoseParams())
    for time_s, latitude_deg in enumerate([0.0, *[meanwhile_deg] * 60, 0.0002]):
        told = replace(telemetry(latitude_deg), stamp_ns=time_s * 10**9)
        pose = drive(estimator, time_s, (topics.TELEMETRY, told))[topics.POSE]
    assert (pose.drift_m == 0) == is_believed
