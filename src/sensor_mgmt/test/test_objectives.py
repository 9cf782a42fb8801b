"""Each expected gain is held against worlds drawn from the belief and scored by the real metric."""

from dataclasses import replace

import numpy as np
import ot
import pytest
from scipy.spatial.distance import cdist

from mot_tracker.metrics import gospa, ospa
from sensor_mgmt.objectives import OBJECTIVES, Belief, expected_error_m, expected_gain, worth_reporting

CUTOFF_M = 25.0
BELIEF = Belief(
    CUTOFF_M,
    existence=np.array([0.99, 0.8, 0.2]),
    position_m=np.array([[0.0, 0.0], [300.0, 0.0], [0.0, 400.0]]),
    sigma_m=np.array([7.0, 3.0, 3.0]),
    detected_sigma_m=np.array([1.5, 1.5, 1.5]),
    cells_m=np.array([[500.0, 500.0]]),
    cell_m=300.0,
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


def sampled_miss(metric, look, samples=2500, belief=BELIEF, cutoff_m=CUTOFF_M):
    rng, total = np.random.default_rng(0), 0.0  # the same worlds for every look
    r, pd = belief.existence, look[:3]
    shown_if_undetected = worth_reporting(r * (1 - pd) / (1 - r * pd), belief.sigma_m, cutoff_m)
    for _ in range(samples):
        exists, error = rng.random(3) < r, rng.normal(size=(3, 2))
        detected = exists & (rng.random(3) < pd)
        sigma_m = np.where(detected, belief.detected_sigma_m, belief.sigma_m)
        # Unfound objects stand further apart than the cutoff, as the model takes them to.
        unfound_m = belief.cells_m + np.arange(rng.poisson(belief.unfound[0]))[:, None] * [60.0, 0.0]
        found_m = rng.normal(unfound_m, 2.0)[rng.random(len(unfound_m)) < look[3]]
        truth_m = np.vstack([(belief.position_m + sigma_m[:, None] * error)[exists], unfound_m])
        total += metric(truth_m, np.vstack([belief.position_m[detected | shown_if_undetected], found_m]))
    return total / samples


# Hausdorff's gain ignores that a false track can cover for a missed object.
@pytest.mark.parametrize(("name", "tolerance"), [("gospa", 0.04), ("ospa", 0.05), ("hausdorff", 0.15)])
def test_expected_gains_agree_with_sampled_worlds(name, tolerance):
    unseen = sampled_miss(METRICS[name], np.zeros(4))
    sampled = np.array([unseen - sampled_miss(METRICS[name], look) for look in LOOKS])
    expected = expected_gain(OBJECTIVES[name], BELIEF, LOOKS[:, :3], LOOKS[:, 3:])
    assert expected == pytest.approx(sampled, abs=tolerance * sampled.max())


def test_the_wasserstein_gain_agrees_with_sampled_worlds_in_which_few_objects_are_unmatched():
    def wasserstein(truth_m, estimates_m):
        return ot.emd2([], [], cdist(truth_m, estimates_m)) if len(truth_m) else belief.span_m

    belief = replace(BELIEF, existence=np.array([0.999, 0.92, 0.08]), unfound=np.array([0.08]))
    unseen, *after = (sampled_miss(wasserstein, look, 4000, belief, 1000.0) for look in [np.zeros(4), *LOOKS])
    sampled = unseen - np.array(after)
    expected = expected_gain(OBJECTIVES["wasserstein"], belief, LOOKS[:, :3], LOOKS[:, 3:])
    assert expected == pytest.approx(sampled, abs=0.2 * sampled.max())


def test_the_information_gain_is_the_mean_log_ratio_of_posterior_to_prior_in_sampled_worlds():
    def log_normal(offsets, sigma):
        return -(offsets**2).sum(axis=1) / (2 * sigma**2) - np.log(2 * np.pi * sigma**2)

    rng, count, pd, sampled = np.random.default_rng(0), 200_000, 0.9, []
    for r, sigma, after in zip(BELIEF.existence, BELIEF.sigma_m, BELIEF.detected_sigma_m, strict=True):
        noise = (after**-2 - sigma**-2) ** -0.5
        exists, x = rng.random(count) < r, sigma * rng.normal(size=(count, 2))
        seen, z = exists & (rng.random(count) < pd), x + noise * rng.normal(size=(count, 2))
        if_seen = log_normal(z - x, noise) - log_normal(z, np.hypot(sigma, noise)) - np.log(r)
        sampled.append(np.where(seen, if_seen, np.log((1 - pd * exists) / (1 - pd * r))).mean())
    there = rng.poisson(0.4, count)
    found = rng.binomial(there, pd)
    each_found = log_normal(2.0 * rng.normal(size=(count, 2)), 2.0) - np.log(0.4 / 300**2)
    sampled.append((found * each_found + (there - found) * np.log(1 - pd) + 0.4 * pd).mean())
    expected = expected_gain(OBJECTIVES["information"], BELIEF, LOOKS[:, :3], LOOKS[:, 3:])
    assert expected == pytest.approx(sampled, rel=0.03)


@pytest.mark.parametrize("sigma_m", [0.5, 10.0, 200.0])
def test_expected_error_agrees_with_sampling(sigma_m):
    errors_m = np.random.default_rng(0).rayleigh(sigma_m, 200_000).clip(max=CUTOFF_M)
    assert expected_error_m(np.array([sigma_m]), CUTOFF_M) == pytest.approx(errors_m.mean(), rel=0.005)


@pytest.mark.parametrize("name", OBJECTIVES)
def test_a_look_that_sees_nothing_gains_nothing(name):
    assert expected_gain(OBJECTIVES[name], BELIEF, np.zeros((1, 3)), np.zeros((1, 1))) == pytest.approx(
        0, abs=1e-9
    )
