import numpy as np
import pytest

from uav_core import topics
from uav_core.errors import MessageError
from uav_core.messages import RangeScan
from uav_perception.obstacle_detector import ObstacleDetector, ObstacleParams


@pytest.mark.parametrize("seed", range(3))
def test_static_moving_and_pop_up_obstacles_are_found_among_false_returns(drive, make_pose, seed):
    rng, detector, believed = np.random.default_rng(seed), ObstacleDetector(ObstacleParams()), {}
    for step in range(150):
        time_s = step / 5
        real = [100 + 80j, -90j + 3 * time_s] + [150 - 20j] * (10 <= time_s < 20)
        offsets = np.array([at - 2 * time_s for at in real if rng.random() < 0.85])
        offsets = np.append(offsets, 300 * np.sqrt(rng.random()) * np.exp(7j * rng.random(rng.poisson(0.5))))
        count = len(offsets)
        returns = abs(offsets) + rng.normal(0, 0.5, count), np.angle(offsets) + rng.normal(0, 0.012, count)
        scan = RangeScan(round(time_s * 1e9), 300.0, *returns, np.full(count, 12.0))
        pose = topics.POSE, make_pose(time_s, (2 * time_s, 0, 50), (2, 0, 0))
        seen = drive(detector, time_s, pose, (topics.RANGE_SCAN, scan))[topics.OBSTACLES]
        believed[time_s] = np.array(sorted(seen.mean[seen.presence > 0.9].tolist()))
    assert [len(believed[time_s]) for time_s in (9.8, 11.4, 19.8, 23)] == [2, 3, 3, 2]
    np.testing.assert_allclose(believed[15], [[45, -90, 3, 0], [100, 80, 0, 0], [150, -20, 0, 0]], atol=1.5)
    np.testing.assert_allclose(seen.radius_m[seen.presence > 0.9], 6)


def test_a_sweep_that_is_not_numbers_is_a_bad_message(drive, make_pose):
    scan = topics.RANGE_SCAN, RangeScan(0, 300.0, np.array([np.nan]), np.zeros(1), np.ones(1))
    with pytest.raises(MessageError):
        drive(ObstacleDetector(ObstacleParams()), 0, (topics.POSE, make_pose(0, (0, 0, 50))), scan)
