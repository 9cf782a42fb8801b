import math
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sensor_mgmt.objectives import OBJECTIVES
from sensor_mgmt.sensor_manager import SensorManager
from sensor_mgmt.settings import Pointing, PointingParams
from uav_core import topics
from uav_core.camera import Optics, level_rotations
from uav_core.equipment import Camera
from uav_core.errors import MessageError
from uav_core.frames import look_angles
from uav_core.messages import Controller, FlightMode, Goal, Looks, Raster, Reason

CAMERA_M, PATCH_M, OTHER_PATCH_M, TRACK_M = (
    np.array([0.0, 0.0, 60.0]),
    (55.0, 5.0),
    (-55.0, -45.0),
    (-50.0, 30.0),
)


def sees(command, place_m):
    rotation = level_rotations(*look_angles(command.point_m[None] - CAMERA_M))[0]
    return (
        Optics(Camera(), 1.0).detection_probability(
            CAMERA_M, rotation, np.array([[*place_m, 0]]), command.zoom
        )[0]
        > 0
    )


@pytest.fixture
def patches(make_unfound):
    def patches(*unfound, at_m=(PATCH_M, OTHER_PATCH_M)):
        values = np.zeros((80, 80))
        for (east_m, north_m), objects in zip(at_m, unfound, strict=False):
            values[int(north_m // 10) + 40, int(east_m // 10) + 40] = objects
        return topics.BELIEVED_MAP, make_unfound(values)

    return patches


@pytest.fixture
def tracks(make_tracks):
    return lambda *existence, **fields: (
        topics.BELIEVED_TRACKS,
        make_tracks([TRACK_M] * len(existence), existence=existence, **fields),
    )


@pytest.fixture
def decider(drive, level_ground, make_pose):
    def decider(policy="gospa", ground=level_ground, camera=None, look=(np.pi / 2, 0), **pointing):
        manager = SensorManager(
            PointingParams(
                pointing=Pointing(policy=policy, **pointing), camera=camera or Camera(slew_deg_per_s=500)
            )
        )
        drive(manager, 0, (topics.TERRAIN, ground), (topics.POSE, make_pose(0, CAMERA_M, look=look)))
        return lambda *inputs, time_s=2, topic=topics.GIMBAL_COMMAND: drive(manager, time_s, *inputs).get(
            topic
        )

    return decider


@pytest.mark.parametrize("policy", OBJECTIVES)
def test_the_camera_searches_or_checks_a_track_whichever_has_more_at_stake(decider, patches, tracks, policy):
    assert sees(decider(policy)(patches(0.9), tracks(0.999)), PATCH_M)
    assert sees(decider(policy)(patches(0.001), tracks(0.5)), TRACK_M)


def test_it_says_why(decider, patches, tracks):
    def why(*inputs):
        return decider()(*inputs, topic=topics.LOOK_REASON)

    search = why(patches(0.5), tracks())
    assert search.reason == Reason.SEARCH and 0.4 < search.unfound <= 0.5
    assert search.search_gain == pytest.approx(search.unfound * (12.5 - 2.5), rel=0.1)
    doubt, new = why(patches(0.001), tracks(0.5)), why(patches(0.01), tracks(0.99, hits=2))
    assert (doubt.reason, doubt.track, new.reason) == (Reason.TRACK, 1, Reason.CONFIRM)


@pytest.mark.parametrize("policy", OBJECTIVES)
def test_with_no_tracks_and_an_empty_map_the_camera_idles_on_ground_in_reach(
    decider, patches, tracks, policy
):
    assert math.hypot(*decider(policy)(patches(), tracks()).point_m[:2]) < 170
    assert decider(policy)(patches(), tracks(), topic=topics.LOOK_REASON).reason == Reason.IDLE


def test_the_camera_stops_staring_at_a_track_that_it_never_sees(decider, patches, tracks):
    decide = decider()
    looks = [decide(patches(0.02), tracks(0.5), time_s=2 + 2 * i) for i in range(12)]
    assert sees(looks[0], TRACK_M) and not sees(looks[-1], TRACK_M)


def test_it_leaves_to_a_neighbour_what_that_means_to_look_at(decider, patches, tracks):
    theirs = Looks(2, 2 * 10**9, np.array([60.0, 40.0, 60.0]), np.array([PATCH_M] * 2), np.ones(2), False)
    assert sees(decider()(patches(0.9, 0.5), tracks()), PATCH_M)
    assert sees(decider()((topics.PEER_LOOKS, theirs), patches(0.9, 0.5), tracks()), OTHER_PATCH_M)
    assert sees(decider()((topics.PEER_LOOKS, theirs), patches(0.9, 0.5), tracks(), time_s=20), PATCH_M)
    with pytest.raises(MessageError):
        decider()((topics.PEER_LOOKS, replace(theirs, zoom=np.ones(3))))


def test_it_tells_its_looks_only_to_a_neighbour_that_is_near(decider, patches, tracks, make_neighbours):
    def told(neighbour_m):
        near = topics.NEIGHBOURS, make_neighbours(2, {2: neighbour_m})
        return decider()(near, patches(0.9), tracks(), topic=topics.LOOKS)

    assert math.dist(told((100, 0, 60)).aim_m[0], PATCH_M) < 25 and told((1000, 0, 60)) is None


def test_it_does_not_look_at_ground_behind_a_ridge(decider, patches, tracks):
    heights_m = np.zeros((40, 40), np.float32)
    heights_m[:, 23] = 40  # at 35 m east, where the ray to the patch is 22 m up
    ridge = Raster(0, np.array([-200.0, -200.0]), 10.0, 40, heights_m.ravel())
    assert sees(decider(ground=ridge)(patches(0.9, 0.1), tracks()), OTHER_PATCH_M)


def test_it_does_not_look_again_from_a_side_where_only_hidden_objects_are_left(decider, patches, tracks):
    topic, unfound = patches(0.9, 0.1)
    unfound.in_sight.reshape(4, 80, 80)[:2, :, 40:] = 0  # from the south
    assert sees(decider()((topic, unfound), tracks()), OTHER_PATCH_M)


def test_it_zooms_in_only_on_what_is_too_far_to_see_well(decider, patches, tracks):
    def look(at_m):
        camera = Camera(slew_deg_per_s=500, max_zoom=4, zoom_per_s=50, half_detection_px=12)
        return decider(camera=camera)(
            patches(), (topics.BELIEVED_TRACKS, replace(tracks(0.5)[1], mean=np.array([[*at_m, 0, 0]])))
        )

    assert look((140.0, 0.0)).zoom > 2.5 > look((10.0, 0.0)).zoom


def test_a_price_on_effort_keeps_the_camera_on_nearly_as_good_a_patch(decider, patches, tracks):
    def look(effort):
        facing_the_other = np.radians([40, -140])
        return decider(look=facing_the_other, effort=effort, look_ahead=1)(patches(0.6, 0.5), tracks())

    assert sees(look(0.0), PATCH_M) and sees(look(0.1), OTHER_PATCH_M)


def test_a_gimbal_that_never_moves_is_reported_and_promises_no_looks(decider, patches, tracks, make_pose):
    decide, told = decider(), []
    for step in range(1, 60):
        picture = [patches(0.9, 0.5), tracks()] * (step % 5 == 0)
        told.append(
            decide(
                (topics.POSE, make_pose(step / 5, CAMERA_M)), *picture, time_s=step / 5, topic=topics.LOOKS
            )
        )
    assert not any(told[:10]) and told[54].stuck and not len(told[54].aim_m)


def test_an_orbit_holds_the_camera_on_its_centre_and_a_line_on_the_way_ahead(decider, patches, tracks):
    orbit = Goal(
        0, FlightMode.WORK, "", 1, 0.0, Controller.ORBIT, np.zeros(2), np.array([9, 8, 60.0]), 30, True
    )
    assert_allclose(decider()((topics.GOAL, orbit), patches(0.9), tracks()).point_m, (9, 8, 0))
    line = replace(
        orbit,
        controller=Controller.LINE,
        watch=False,
        start_m=np.array([9.0, -99]),
        end_m=np.array([9, 999, 60.0]),
    )
    ahead_m = 60 / math.tan(math.radians(35))
    assert_allclose(decider()((topics.GOAL, line), patches(0.9), tracks()).point_m, (9, ahead_m, 0))


def test_the_orbit_of_a_find_lets_the_camera_go_once_nothing_is_there(decider, patches, tracks):
    centre_m, find = np.array([*TRACK_M, 60.0]), 1 << 44
    orbit = Goal(0, FlightMode.WORK, "", find, 0.0, Controller.ORBIT, np.zeros(2), centre_m, 30, True)
    decide = decider()
    seen = tracks(0.9999, seen_ns=2 * 10**9)
    reasons = [
        decide((topics.GOAL, orbit), patches(0.9), seen, time_s=t, topic=topics.LOOK_REASON).reason
        for t in (2, 4, 6)
    ]
    assert reasons == [Reason.TASK, Reason.TASK, Reason.SEARCH]


def test_the_baselines_ignore_the_belief(decider, patches, tracks):
    def pans_deg(policy):
        deciders = (decider(policy, sweep_deg=80, sweep_s=10) for _ in range(3))
        commands = [
            decide(patches(0.9), tracks(0.5), time_s=t)
            for decide, t in zip(deciders, (5, 2.5, 7.5), strict=True)
        ]
        assert not any(command.follow_point for command in commands)
        return np.degrees([command.pan_rad for command in commands])

    assert_allclose(pans_deg("fixed"), 0)
    assert_allclose(pans_deg("sweep"), (0, 80, -80), atol=1e-6)
