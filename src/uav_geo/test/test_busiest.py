import numpy as np
import pytest
import shapely
from numpy.testing import assert_allclose

from uav_geo.busiest import busiest_square
from uav_geo.recordings import ObjectPath, read_recording


def path(*reports):
    """From (time_s, east_m, north_m) triples."""
    rows = np.array(reports, dtype=float)
    return ObjectPath("object", rows[:, 0], rows[:, 1:])


def moored(east_m, north_m, from_s=0, to_s=100):
    return path((from_s, east_m, north_m), (to_s, east_m, north_m))


def visitors(paths, centres_m, side_m):
    lines = [shapely.LineString([*p.points_m, p.points_m[-1] + 1e-9]) for p in paths]
    squares = shapely.box(*(centres_m - side_m / 2).T, *(centres_m + side_m / 2).T)
    return np.bincount(shapely.STRtree(lines).query(squares, "intersects")[0], minlength=len(squares))


def grid(low_m, high_m, count):
    return np.stack(np.meshgrid(*np.linspace(low_m, high_m, count).T), axis=-1).reshape(-1, 2)


@pytest.mark.parametrize("seed", range(8))
def test_no_slightly_smaller_square_has_more_visitors(seed):
    rng = np.random.default_rng(seed)
    walks_m = rng.uniform(0, 1000, (40, 1, 2)) + rng.normal(0, 60, (40, 4, 2)).cumsum(axis=1)
    paths = [ObjectPath("object", np.arange(4.0), walk_m) for walk_m in walks_m]
    centre_m, count = busiest_square(paths, 200, until_s=3)
    assert count == visitors(paths, centre_m[None], 200)[0]
    assert count >= visitors(paths, grid((0, 0), (1000, 1000), 70), 200 * 29 / 32).max()


def test_objects_count_between_their_reports():
    crossing = [path((0, -5e3, 70), (9, 5e3, 70)), path((0, 30, -5e3), (9, 30, 5e3))]
    centre_m, count = busiest_square([*crossing, moored(2e3, 2e3)], 100, 9)
    assert count == 2 and np.abs(centre_m - (30, 70)).max() <= 50


def test_only_the_time_until_the_end_counts():
    late = [moored(5e3, 0, from_s=60), moored(5e3, 10, from_s=60), path((0, 0, 0), (100, 6e3, 0))]
    paths = [*late, moored(1e3, 0)]
    assert busiest_square(paths, 100, 100)[1] == 3
    centre_m, count = busiest_square(paths, 100, 50)
    assert count == 2 and abs(centre_m[0] - 1e3) < 10


def test_the_longer_stay_wins_a_tie_across_a_continent_and_is_centred():
    brief = [moored(0, 0, to_s=10), moored(20, 0, to_s=10)]
    centre_m, count = busiest_square([*brief, moored(4e6, -3e6), moored(4e6 + 20, -3e6 + 40)], 100, 100)
    assert count == 2
    assert_allclose(centre_m, (4e6 + 10, -3e6 + 20), rtol=0, atol=1e-6)


def test_a_crowd_is_counted_in_full_and_nobody_is_none():
    assert busiest_square([path((0, n / 10, 0)) for n in range(600)], 100, 0)[1] == 600
    assert busiest_square([moored(0, 0, from_s=50)], 100, 10)[1] == 0


def test_the_busiest_4_km_of_the_solent_is_portsmouth_harbour(shared):
    recording = read_recording(shared / "data/trajectories/gps/SolentAIS_20160112_130211.csv.gz")
    frame = recording.frame()
    paths = recording.paths(frame)
    centre_m, count = busiest_square(paths, 4000, recording.duration_s)
    assert frame.to_geodetic(*centre_m) == pytest.approx((50.80, -1.11), abs=0.01)
    assert count == visitors(paths, centre_m[None], 4000)[0]
    assert count >= visitors(paths, grid((-2e4, -2e4), (2e4, 2e4), 41), 4000).max() >= 47
