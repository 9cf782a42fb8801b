"""Each expected gain is held against worlds drawn from the belief and scored by the real metric."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from mot_tracker.metrics import gospa, ospa
from sensor_mgmt.miss_distance import OBJECTIVES, Belief, expected_error_m, worth_reporting

CUTOFF_M = 25.0
BELIEF = Belief(
    CUTOFF_M,
    existence=np.array([0.99, 0.8, 0.2]),
    position_m=np.array([[0.0, 0.0], [300.0, 0.0], [0.0, 400.0]]),
    sigma_m=np.array([7.0, 3.0, 3.0]),
    detected_sigma_m=np.array([1.5, 1.5, 1.5]),
    cells_m=np.array([[500.0, 500.0]]),
    unfound=np.array([0.4]),
    unfound_elsewhere=0.0,
    found_sigma_m=2.0,
    span_m=1000.0,
)
LOOKS = 0.9 * np.eye(4)  # one at each track, and one at the cell


def hausdorff(truth_m, estimates_m):
    if not len(truth_m) or not len(estimates_m):
        return BELIEF.span_m * (len(truth_m) != len(estimates_m))
    apart_m = cdist(truth_m, estimates_m)
    return max(apart_m.min(axis=0).max(), apart_m.min(axis=1).max())


METRICS = {
    "gospa": lambda truth_m, estimates_m: gospa(truth_m, estimates_m, CUTOFF_M).total,
    "ospa": lambda truth_m, estimates_m: ospa(truth_m, estimates_m, CUTOFF_M),
    "hausdorff": hausdorff,
}


def sampled_miss(metric, look, samples=2500):
    rng, total = np.random.default_rng(0), 0.0  # the same worlds for every look
    r, pd = BELIEF.existence, look[:3]
    shown_if_undetected = worth_reporting(r * (1 - pd) / (1 - r * pd), BELIEF.sigma_m, CUTOFF_M)
    for _ in range(samples):
        exists, error = rng.random(3) < r, rng.normal(size=(3, 2))
        detected = exists & (rng.random(3) < pd)
        sigma_m = np.where(detected, BELIEF.detected_sigma_m, BELIEF.sigma_m)
        # Unfound objects stand further apart than the cutoff, as the model takes them to.
        unfound_m = BELIEF.cells_m + np.arange(rng.poisson(0.4))[:, None] * [60.0, 0.0]
        found_m = rng.normal(unfound_m, 2.0)[rng.random(len(unfound_m)) < look[3]]
        truth_m = np.vstack([(BELIEF.position_m + sigma_m[:, None] * error)[exists], unfound_m])
        total += metric(truth_m, np.vstack([BELIEF.position_m[detected | shown_if_undetected], found_m]))
    return total / samples


# Hausdorff's gain ignores that a false track can cover for a missed object.
@pytest.mark.parametrize(("name", "tolerance"), [("gospa", 0.04), ("ospa", 0.05), ("hausdorff", 0.15)])
def test_expected_gains_agree_with_sampled_worlds(name, tolerance):
    unseen = sampled_miss(METRICS[name], np.zeros(4))
    sampled = np.array([unseen - sampled_miss(METRICS[name], look) for look in LOOKS])
    expected = OBJECTIVES[name](BELIEF, LOOKS[:, :3], LOOKS[:, 3:])
    assert expected == pytest.approx(sampled, abs=tolerance * sampled.max())


@pytest.mark.parametrize("sigma_m", [0.5, 10.0, 200.0])
def test_expected_error_agrees_with_sampling(sigma_m):
    errors_m = np.random.default_rng(0).rayleigh(sigma_m, 200_000).clip(max=CUTOFF_M)
    assert expected_error_m(np.array([sigma_m]), CUTOFF_M) == pytest.approx(errors_m.mean(), rel=0.005)


@pytest.mark.parametrize("name", OBJECTIVES)
def test_a_look_that_sees_nothing_gains_nothing(name):
    assert OBJECTIVES[name](BELIEF, np.zeros((1, 3)), np.zeros((1, 1))) == pytest.approx(0, abs=1e-9)
