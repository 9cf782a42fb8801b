import math

import numpy as np
import pytest
import shapely
from numpy.testing import assert_allclose

from covey_sim.cover import Cover
from covey_sim.environment import Air, Hills, Wind, make_terrain
from covey_sim.objects import Objects, generate_paths
from covey_sim.payload import Gimbal, SimulatedCamera
from covey_sim.radio import Channel, Radio
from covey_sim.streams import drifting, stream
from uav_core.camera import Optics
from uav_core.equipment import Camera, ObjectKind
from uav_core.messages import GimbalCommand
from uav_geo.recordings import ObjectPath
from uav_geo.sight import Sight
from uav_geo.terrain import Terrain

STEP_S, STEP_NS = 0.2, 200_000_000


def test_a_stream_depends_on_its_seed_its_name_and_its_aircraft():
    keys = [(1, "wind", 1), (1, "wind", 1), (2, "wind", 1), (1, "camera", 1), (1, "wind", 2)]
    draws = [stream(*key).random() for key in keys]
    assert draws[0] == draws[1] and len(set(draws)) == 4


def test_a_drift_has_its_deviation_and_correlation_time():
    drift = drifting(np.full(20_000, 1.5), 2.0, STEP_S, np.random.default_rng(0))
    values = [next(drift)[0] for _ in range(56)]
    assert values[55].std() == pytest.approx(1.5, rel=0.02)
    assert np.corrcoef(values[45], values[55])[0, 1] == pytest.approx(math.exp(-1), abs=0.02)


def test_a_west_wind_blows_east_and_hills_have_their_relief():
    assert_allclose(
        Air(Wind(speed_mps=5, from_deg=270), STEP_S, stream(0, "")).mean_mps, (5, 0, 0), atol=1e-9
    )
    heights_m = make_terrain(Hills(relief_m=40), (0, 0, 2000, 1000), seed=0).values
    assert (heights_m.min(), heights_m.max()) == (0, 40)


def test_a_gimbal_turns_the_short_way_at_its_rate():
    gimbal = Gimbal(Camera(slew_deg_per_s=100), heading_rad=math.radians(150))
    gimbal.command = GimbalCommand(0, True, np.array([-100.0, -100.0, 0.0]), 0.0, 0.0)
    angles_deg = []
    for _ in range(4):
        gimbal.advance(STEP_S, np.array([0, 0, 100 * math.sqrt(2)]), 0.0)
        angles_deg.append(np.degrees([gimbal.tilt_rad, gimbal.azimuth_rad]))
    assert_allclose(angles_deg, [(70, 170), (50, -170), (45, -150), (45, -135)])


@pytest.mark.parametrize(("pixels_across", "probability"), [(24, 0.896), (6, 0.45), (3, 0.053)])
def test_the_camera_detects_by_pixels_on_the_object_with_false_alarms_and_delay(
    level_ground, pixels_across, probability
):
    camera = SimulatedCamera(
        Sight(Optics(Camera(), 1.0), Terrain(level_ground)),
        Cover(ObjectKind(), stream(0, "")),
        np.random.default_rng(0),
    )
    camera_m, frames = np.array([0, 0, Camera().focal_px / pixels_across]), []
    for step in range(6000):
        camera.expose(step * STEP_NS, camera_m, Gimbal(Camera(), 0.0), np.zeros((1, 3)))
        for frame in camera.finished_frames(step * STEP_NS):
            assert frame.stamp_ns == (step - 1) * STEP_NS
            frames.append(frame.pixels)
    offsets_px = np.vstack(frames) - (320, 256)
    true = np.hypot(*offsets_px.T) < 8
    assert len(frames) == 3000
    assert (true.sum() / 3000, (~true).sum() / 3000) == pytest.approx((probability, 0.2), abs=0.025)
    assert offsets_px[true].std() == pytest.approx(1.5, rel=0.1)


def arrivals(radio, steps, apart_m=100.0, size=4, launched=(True, False)):
    """For each packet that arrives, the steps at which it was sent and heard."""
    channel, heard = Channel(radio, 2, STEP_S, np.random.default_rng(0)), []
    for step in range(steps):
        arrived = channel.advance(step * STEP_NS, np.array([[0, 0, 0], [apart_m, 0, 0]]), np.array(launched))
        heard += [(int.from_bytes(packet), step) for packet in arrived.get(1, [])]
        channel.send(0, step.to_bytes(size), step * STEP_NS)
    return np.array(heard).reshape(-1, 2).T


def test_the_radio_loses_its_share_in_bursts_and_delays_the_rest():
    sent, heard = arrivals(Radio(loss=0.3, burst_s=1.0, delay_s=0.3), 20_000)
    through = np.isin(np.arange(20_000), sent)
    assert through.mean() == pytest.approx(0.7, abs=0.03)
    assert np.corrcoef(through[:-5], through[5:])[0, 1] == pytest.approx(math.exp(-1), abs=0.05)
    assert set(heard - sent) == {2}


def test_the_radio_has_a_range_and_a_bit_rate_and_no_outages_before_launch():
    assert arrivals(Radio(loss=0, range_m=99), 50).size == arrivals(Radio(loss=1), 50).size == 0
    assert len(arrivals(Radio(loss=1), 50, launched=(False, False))[0]) == 49
    sent, _ = arrivals(Radio(loss=0, bits_per_s=8000), 500, size=472)  # half a second each, with headers
    assert len(sent) == pytest.approx(200, abs=1)


def test_generated_objects_stay_in_their_area_and_only_their_share_move():
    area = shapely.box(0, 0, 200, 200) - shapely.box(50, 50, 150, 150)
    points_m = np.array([path.points_m for path in generate_paths(ObjectKind(), 20, 0.25, area, 600, seed=3)])
    assert shapely.contains_xy(area, *points_m.T).all()
    assert np.ptp(points_m, axis=1).any(axis=1).sum() == 5
    assert np.linalg.norm(np.diff(points_m, axis=1), axis=2).max() <= 1.5 * 0.7 * 2


def test_a_recorded_object_is_present_between_its_reports_while_in_the_area():
    paths = [
        ObjectPath("early", np.array([0.0, 10.0]), np.array([[0.0, 0.0], [200.0, 0.0]])),
        ObjectPath("late", np.array([4.0, 8.0]), np.array([[0.0, 0.0], [0.0, 40.0]])),
    ]
    objects = Objects(paths, shapely.box(-100, -100, 100, 100))
    present = {t: dict(zip(*(each.tolist() for each in objects.at(t)), strict=True)) for t in (1, 4.5, 6, 9)}
    assert present == {1: {0: [20, 0]}, 4.5: {0: [90, 0], 1: [0, 5]}, 6: {1: [0, 20]}, 9: {}}


def test_cover_hides_its_share_from_each_side_independently_and_for_good():
    cover = Cover(ObjectKind(hidden_share=0.3), stream(0, "cover"))
    objects_m = np.random.default_rng(0).uniform(-600, 600, (20_000, 3))
    east, again, west = (
        cover.in_sight(np.array([x, 900.0, 50.0]), objects_m) for x in (900.0, 700.0, -900.0)
    )
    assert (east == again).all()
    assert [1 - east.mean(), (~east & ~west).mean()] == pytest.approx([0.3, 0.09], abs=0.015)


def test_a_lens_zooms_at_its_rate_up_to_its_limit():
    gimbal, zooms = Gimbal(Camera(max_zoom=3, zoom_per_s=2), 0.0), []
    gimbal.command = GimbalCommand(0, False, np.zeros(3), 0.0, 1.0, 9.0)
    for _ in range(2):
        gimbal.advance(1.0, np.zeros(3), 0.0)
        zooms.append(gimbal.zoom)
    assert zooms == [2, 3]
