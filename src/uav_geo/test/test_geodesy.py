import math
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from uav_geo.geodesy import LocalFrame


def test_a_degree_along_the_equator_and_the_meridian_quadrant_have_their_wgs84_lengths():
    east_m, north_m = LocalFrame(0, 0).to_map(np.array([0.0, 90.0]), np.array([1.0, 0.0]))
    assert_allclose(east_m, [6_378_137 * math.pi / 180, 0], atol=1e-3)
    assert_allclose(north_m, [0, 10_001_965.729], atol=1e-3)


def test_flinders_peak_to_buninyong_has_its_surveyed_length_and_bearing():
    frame = LocalFrame(-(37 + 57 / 60 + 3.72030 / 3600), 144 + 25 / 60 + 29.52440 / 3600)
    east_m, north_m = frame.to_map(-(37 + 39 / 60 + 10.15610 / 3600), 143 + 55 / 60 + 35.38390 / 3600)
    assert math.hypot(east_m, north_m) == pytest.approx(54_972.271, abs=2e-3)
    assert math.degrees(math.atan2(east_m, north_m)) % 360 == pytest.approx(
        306 + 52 / 60 + 5.37 / 3600, abs=1e-5
    )


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.floats(-89, 89), st.floats(-180, 180), st.floats(-1e5, 1e5), st.floats(-1e5, 1e5))
def test_map_to_degrees_and_back_changes_nothing(latitude_deg, longitude_deg, east_m, north_m):
    frame = LocalFrame(latitude_deg, longitude_deg)
    assert_allclose(frame.to_map(*frame.to_geodetic(east_m, north_m)), (east_m, north_m), atol=1e-3)


@pytest.mark.parametrize(
    ("longitudes_deg", "middle_deg"), [([10, 11, 14], 12), ([-3, 1], -1), ([179, -177], -179), ([-60], -60)]
)
def test_a_frame_is_centred_on_its_points_even_across_the_antimeridian(longitudes_deg, middle_deg):
    frame = LocalFrame.around(np.linspace(-10, -12, 3), longitudes_deg)
    assert (frame.latitude_deg, frame.longitude_deg) == pytest.approx((-11, middle_deg))


def test_a_frame_that_has_been_used_can_go_to_another_process():
    frame = LocalFrame(50, -1, 12)
    position_m = frame.to_map(50.1, -1.1)
    copy = pickle.loads(pickle.dumps(frame))
    assert copy == frame and copy.to_map(50.1, -1.1) == position_m
