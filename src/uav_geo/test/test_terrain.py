from dataclasses import replace

import numpy as np
import pytest
import shapely
from numpy.testing import assert_allclose

from uav_core.errors import MessageError
from uav_core.messages import Raster
from uav_geo.rings import from_rings, to_rings
from uav_geo.terrain import Terrain


def raster_of(height_m):
    x, y = np.meshgrid(np.arange(-195, 200, 10), np.arange(-195, 200, 10))
    return Raster(0, np.array([-200.0, -200.0]), 10.0, 40, height_m(x, y).astype(np.float32).ravel())


def test_a_plane_has_its_heights_normals_and_ranges():
    terrain, rng = Terrain(raster_of(lambda x, y: x / 4 - y / 8)), np.random.default_rng(0)
    normal, points_m = np.array([-1 / 4, 1 / 8, 1]), rng.uniform(-150, 150, (30, 2))
    assert_allclose(terrain.drape(points_m) @ normal, 0, atol=1e-9)
    assert_allclose(terrain.normals(points_m), np.tile(normal, (30, 1)))
    offsets_m = terrain.drape(points_m) - (origin_m := np.array([5.0, 0.0, 120.0]))
    ranges_m = np.linalg.norm(offsets_m, axis=1)
    assert_allclose(terrain.ranges_m(origin_m, offsets_m / ranges_m[:, None]), ranges_m, atol=1e-3)


def test_a_ray_stops_at_a_ridge_and_one_to_the_sky_never_does():
    terrain = Terrain(raster_of(lambda x, y: 60.0 * (x == 55)))
    rays = np.array([[1, 0, -1], [1, 0, 0.1]]) / np.sqrt([[2], [1.01]])
    to_ridge_m, to_sky_m = terrain.ranges_m(np.array([0.0, 0.0, 80.0]), rays)
    assert to_ridge_m / np.sqrt(2) == pytest.approx(50, abs=1e-3)  # 80 - x = 6 (x - 45)
    assert to_sky_m == np.inf


@pytest.mark.parametrize(
    "fault", [{"columns": 0}, {"columns": 7}, {"cell_m": 0.0}, {"values": np.full(1600, np.nan, np.float32)}]
)
def test_unusable_terrain_is_refused_rather_than_taken_as_zero(fault):
    with pytest.raises(MessageError):
        Terrain(replace(raster_of(lambda x, y: x), **fault))


def test_holes_and_islands_survive_as_rings():
    shape = (shapely.box(0, 0, 9, 9) - shapely.box(2, 2, 7, 7)) | shapely.box(4, 4, 5, 5)
    assert from_rings(*to_rings(shape)).equals(shape)


def test_a_wall_casts_the_shadow_that_similar_triangles_give():
    heights_m = np.zeros((3, 400), np.float32)
    heights_m[:, 100] = 30.0
    wall = Terrain(Raster(0, np.array([-0.5, -1.5]), 1.0, 400, heights_m.ravel()))
    east_m = np.array([50.0, 98.0, 110.0, 170.0, 210.0, 300.0])  # from 60 m up, the shadow ends at 200 m
    in_sight = wall.in_sight(np.array([0.0, 0.0, 60.0]), wall.drape(np.column_stack([east_m, 0 * east_m])))
    assert in_sight.tolist() == [True, True, False, False, True, True]


def test_on_rough_ground_rays_stop_where_a_fine_march_does():
    rng = np.random.default_rng(0)
    terrain = Terrain(raster_of(lambda x, y: 40 * np.sin(x / 30) * np.cos(y / 45) + 0.3 * x))
    origin_m, points_m = np.array([-20.0, 10.0, 130.0]), terrain.drape(rng.uniform(-190, 190, (300, 2)))
    away_m = np.linalg.norm(points_m - origin_m, axis=1)
    rays, along_m = (points_m - origin_m) / away_m[:, None], np.arange(0, 400, 0.05)
    ways_m = origin_m + along_m[:, None] * rays[:, None]
    is_under = ways_m[..., 2] < terrain.drape(ways_m.reshape(-1, 3))[:, 2].reshape(len(rays), -1)
    expected_m = along_m[is_under.argmax(axis=1)]
    is_hidden = expected_m < away_m - 1
    assert 10 < is_hidden.sum() < 200
    # A ray may graze a crest between two steps.
    assert np.mean(abs(terrain.ranges_m(origin_m, rays) - expected_m) < 0.051) > 0.97
    assert np.mean(terrain.in_sight(origin_m, points_m) != is_hidden) > 0.97
