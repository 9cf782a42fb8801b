import numpy as np
import pytest
import shapely
from scipy.stats import norm

from uav_core.messages import Obstacles
from uav_guidance.obstacles.quadtree import FINEST_M, GONE_SWEEPS, OCCUPIED, ObstacleMap


def seen(*means, sensor_m=(0, 0), sigma_m=2.0, presence=1.0):
    count, covariance = len(means), np.diag([sigma_m**2, sigma_m**2, 0.01, 0.01])
    beliefs = np.full(count, presence), np.reshape(means, (-1, 4)), np.tile(covariance, (count, 1, 1))
    return Obstacles(0, np.array(sensor_m), 300.0, *beliefs, np.full(count, 10.0))


@pytest.mark.parametrize("sigma_m", [0.3, 2.9])
def test_the_blocked_ground_is_the_obstacle_grown_by_its_uncertainty(sigma_m):
    obstacles = ObstacleMap()
    assert obstacles.update(seen((130.0, -70, 0, 0), sigma_m=sigma_m))
    [blocked] = obstacles.blocked()
    centre = shapely.Point(130, -70)
    radius_m = 10 + sigma_m * norm.isf(OCCUPIED)
    assert blocked.covers(centre.buffer(radius_m)) and centre.buffer(radius_m + 2 * FINEST_M).covers(blocked)
    leaves = obstacles.leaves()
    assert len(leaves) < 300 and np.log2((leaves[:, 2] ** 2).sum()) % 2 == 0  # few, and they tile the root


def test_doubtful_and_moving_obstacles_are_not_mapped():
    assert not ObstacleMap().update(seen((50.0, 0, 3, 0)))
    assert not ObstacleMap().update(seen((50.0, 0, 0, 0), presence=0.5))


def test_an_obstacle_is_remembered_out_of_reach_and_forgotten_where_it_is_looked_for():
    obstacles = ObstacleMap()
    obstacles.update(seen((50.0, 0, 0, 0)))
    for sensor_m, count in (((900, 0), 1), ((0, 0), 0)):
        for _ in range(GONE_SWEEPS):
            obstacles.update(seen(sensor_m=sensor_m))
        assert len(obstacles.blocked()) == count
