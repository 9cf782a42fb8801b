"""Where the fleet places a still object, against the simulator's truth."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from uav_core import topics
from uav_geo.geodesy import LocalFrame

SQUARE = [[-100, -100], [100, -100], [100, 100], [-100, 100]]


@pytest.fixture
def watch(flight, tmp_path):
    """A flight about one still object, at [3, -2]."""
    (path := tmp_path / "still.csv").write_text("time,id,x,y\n0,1,3,-2\n1000,1,3,-2\n")
    work = {"area": SQUARE, "search_area": False, "orbit_finds": False}
    return lambda mission, **settings: flight(
        nodes=(), objects__file=str(path), mission=work | mission, **settings
    )


@pytest.mark.parametrize(("prior_deg", "least_m", "most_m"), [(1.5, 0, 1.5), (0, 3, 7)])
def test_one_orbit_takes_out_a_crooked_mount_and_a_late_stamp(watch, prior_deg, least_m, most_m):
    orbit = {"kind": "orbit", "points": [[0, 0]], "radius_m": 60, "duration_s": 40}
    navigation = {"gps_bias_m": 0, "mount_bias_deg": prior_deg, "stamp_bias_s": prior_deg / 15}
    flown = watch(
        {"height_m": 100, "tasks": [orbit]}, fleet__count=1, fleet__navigation=navigation, terrain__relief_m=0
    )
    camera = flown.world.vehicles[1].camera
    camera.r_gimbal_camera = Rotation.from_rotvec([1.2, -1.6, 0], degrees=True).as_matrix()
    camera.stamp_error_ns = 100_000_000
    flown.finish()
    assert least_m < np.hypot(*(flown.history.finds.position_m - (3, -2)).T).min() < most_m


def test_aircraft_from_homes_far_apart_and_at_different_heights_make_one_track(watch, geotiff):
    """Fault 10."""
    slope_m = np.tile(400 + 1.5 * np.arange(200, dtype=np.float32), (200, 1))
    dem = geotiff("dem.tif", slope_m, (-1000, 1000), 10, LocalFrame(54.45, -3.2).crs)
    orbits = [{"kind": "orbit", "points": [[0, 0]], "duration_s": 60, "aircraft": each} for each in (1, 2)]
    homes = [{"id": 1, "home_m": [-100, -130]}, {"id": 2, "home_m": [100, -130]}]
    flown = watch(
        {"tasks": orbits, "ceiling_m": 200},
        fleet__count=2,
        fleet__aircraft=homes,
        terrain__file=str(dem),
    )
    assert np.diff(flown.run.simulation.plan.mission.homes_m[:, 2]) == pytest.approx([30], abs=0.5)
    flown.until(80)
    assert all(flown.last(each, topics.LOCAL_TRACKS).hits.max() > 20 for each in (1, 2))
    [place_m] = flown.last(0, topics.PICTURE).mean[:, :2]
    assert np.hypot(*(place_m - (3, -2))) < 5 and len(flown.history.finds.id) == 1
