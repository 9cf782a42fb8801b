import numpy as np
import pytest
import shapely

from uav_geo.rings import ring_edges, to_rings
from uav_guidance.coverage import sweep_legs
from uav_guidance.rollout import depth_inside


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
        assert depth_inside(edges, x, y) == pytest.approx(
            distance_m * (2 * shapely.contains_xy(fence, x, y) - 1)
        )
