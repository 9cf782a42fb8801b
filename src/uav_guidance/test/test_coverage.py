import json

import numpy as np
import pytest
import shapely

from uav_core.messages import Raster
from uav_geo.geodesy import LocalFrame
from uav_geo.rings import ring_edges, to_rings
from uav_geo.terrain import Terrain
from uav_guidance.coverage import Swath, corridor_lanes, edge_passes, sweep_legs
from uav_guidance.safety.rollout import depth_inside


def blobs(seed):
    """Concave, often in pieces, sometimes with holes."""
    rng = np.random.default_rng(seed)
    discs = shapely.buffer(shapely.points(rng.uniform(0, 900, (9, 2))), rng.uniform(20, 220, 9), quad_segs=2)
    return shapely.union_all(discs[:7]) - shapely.union_all(discs[7:])


def test_a_rectangle_is_swept_along_its_longer_side():
    legs = sweep_legs(shapely.box(0, 0, 100, 600), 50, 300)
    assert {tuple(sorted(map(tuple, leg))) for leg in legs.round(6).tolist()} == {
        ((x, y), (x, y + 300)) for x in (25, 75) for y in (0, 300)
    }


@pytest.mark.parametrize("seed", range(10))
def test_legs_pass_within_half_a_spacing_of_all_the_ground(seed):
    legs = sweep_legs(blobs(seed), 60, 250)
    assert np.linalg.norm(legs[:, 1] - legs[:, 0], axis=1).max() <= 250.001
    assert (blobs(seed) - shapely.multilinestrings(legs).buffer(30.001, cap_style="square")).area < 1e-6
    assert (blobs(seed) - shapely.multilinestrings(legs).buffer(30.1)).area < 1e-6


@pytest.mark.parametrize("seed", range(4))
def test_depth_inside_a_fence_agrees_with_shapely(seed):
    fence = blobs(seed)
    edges = ring_edges(*to_rings(fence))
    for x, y in np.random.default_rng(seed).uniform(-100, 1000, (100, 2)):
        distance_m = fence.boundary.distance(shapely.Point(x, y))
        assert depth_inside(edges, complex(x, y)) == pytest.approx(
            distance_m * (2 * shapely.contains_xy(fence, x, y) - 1)
        )


def unseen(area, lines, spacing_m):
    seen = shapely.buffer([shapely.LineString(line) for line in lines], 0.503 * spacing_m, quad_segs=16)
    return (area - shapely.union_all(seen)).area / area.area


def on_the_map(longitudes_and_latitudes):
    longitudes, latitudes = np.array(longitudes_and_latitudes)[:, :2].T
    return np.column_stack(LocalFrame.around(latitudes, longitudes).to_map(latitudes, longitudes))


def test_a_comb_is_swept_along_its_teeth_though_it_is_wider_than_they_are_long():
    comb = shapely.union_all([shapely.box(x, 0, x + 40, 500) for x in range(0, 1000, 160)])
    legs = sweep_legs(comb | shapely.box(0, 0, 1000, 40), 20)
    assert np.ptp(legs[..., 0], axis=1).max() < 1e-6


def test_published_sites_are_all_seen_without_flying_through_their_obstacles(shared):
    files = sorted((shared / "data/planning/coverage").glob("*.json"))
    assert len(files) == 10
    for file in files:
        drawn = {f["id"]: f["geometry"] for f in json.loads(file.read_text())["features"]}
        area = shapely.geometry.shape(drawn["boundary"])
        if drawn["obstacles"]:
            area -= shapely.union_all(shapely.get_parts(shapely.geometry.shape(drawn["obstacles"])))
        legs = sweep_legs(area, 3, within=area)
        lines = [*legs, *edge_passes(area, legs, 3, area)]
        assert unseen(area, lines, 3) < 1e-9
        assert area.buffer(1e-6).contains(shapely.MultiLineString(lines))
        assert shapely.length(shapely.linestrings(legs)).sum() < 1.1 * area.area / 3


def test_a_real_search_area_is_all_seen(shared):
    area = shapely.Polygon(on_the_map(np.loadtxt(shared / "data/operator/ardupilot/OBC_search.txt")[:, ::-1]))
    assert unseen(area, sweep_legs(area, 70, 900), 70) < 1e-9


def hills(relief_m):
    x, y = np.meshgrid(np.arange(-100, 1200, 10.0), np.arange(-100, 1200, 10.0))
    heights = relief_m * (np.sin(x / 170 + y / 110) + np.sin(y / 70) + 2) / 4
    return Terrain(Raster(0, np.array([-105.0, -105.0]), 10.0, len(x), heights.ravel().astype(np.float32)))


@pytest.mark.parametrize("height", [{"altitude_m": 100}, {"above_ground_m": 100}])
def test_lanes_close_up_until_the_camera_sees_all_of_the_hills(height):
    terrain, area = hills(60), blobs(1)
    points = np.random.default_rng(0).uniform(0, 1000, (20_000, 2))
    ground = terrain.drape(points[shapely.contains_xy(area, *points.T)])

    def seen(legs):
        along = legs[:, 1] - legs[:, 0]
        share = ((ground[:, None, :2] - legs[:, 0]) * along).sum(axis=2) / (along**2).sum(axis=1)
        abeam = legs[:, 0] + share.clip(0, 1)[..., None] * along
        below = terrain.drape(abeam.reshape(-1, 2))[:, 2].reshape(share.shape)
        heights = 100 + below * ("above_ground_m" in height) - ground[:, 2:]
        return (np.linalg.norm(abeam - ground[:, None, :2], axis=2) <= 0.5 * heights + 0.1).any(axis=1).mean()

    assert seen(sweep_legs(area, 100, swath=Swath(terrain, 1.0, **height))) == 1
    assert seen(sweep_legs(area, 100)) < 1


def test_level_ground_needs_no_more_lanes_and_ground_above_the_aircraft_is_refused():
    area = shapely.box(0, 0, 1000, 500)
    assert np.allclose(sweep_legs(area, 100, swath=Swath(hills(0), 1.0, 100)), sweep_legs(area, 100))
    with pytest.raises(ValueError, match="ground rises"):
        sweep_legs(area, 100, swath=Swath(hills(150), 1.0, 100))


def test_corridor_lanes_go_to_and_fro():
    lanes = corridor_lanes(np.array([[0, 0], [600, 0]]), 90, 30)
    assert np.allclose(lanes, [[[0, -30], [600, -30]], [[600, 0], [0, 0]], [[0, 30], [600, 30]]])


@pytest.mark.parametrize("name", ["circuit_mc-1929", "circuit_be-1925"])
@pytest.mark.parametrize("width_m", [30, 80, 200])
def test_a_corridor_along_a_real_road_with_hairpins_is_swept(shared, name, width_m):
    (road,) = json.loads((shared / f"data/operator/geojson/{name}.geojson").read_text())["features"]
    centreline = on_the_map(road["geometry"]["coordinates"])
    lanes = corridor_lanes(centreline, width_m, 40, 500)
    assert max(shapely.LineString(lane).length for lane in lanes) <= 500.001
    assert unseen(shapely.LineString(centreline).buffer(width_m / 2), lanes, 40) < 0.003
