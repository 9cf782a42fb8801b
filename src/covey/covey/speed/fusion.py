"""Made-up tracks of a busy road, from aircraft with biased GPS, and two ways to fuse them."""

from typing import Any

import numpy as np

from covey.speed.meters import Trial, Works, again
from mot_tracker import fuse
from uav_core.columns import Array

BIAS_M, NOISE_M, NOISE_MPS = 3.0, 0.7, 0.5
OWN = np.diag([NOISE_M**2, NOISE_M**2, NOISE_MPS**2, NOISE_MPS**2])
WITH_BIAS = OWN + np.diag([BIAS_M**2, BIAS_M**2, 0, 0])
LANE_M, HEADWAY_M, HELD = 3.5, 20.0, 0.9  # an aircraft holds this share of the vehicles in its view


def traffic(rng: np.random.Generator, count: int) -> Array:
    """States (count, 4) on two lanes each way."""
    place, lane = np.divmod(np.arange(count), 4)
    east_m = HEADWAY_M * (place + rng.uniform(-0.35, 0.35, count))
    return np.column_stack([east_m, LANE_M * lane, np.array([11, 12, -12, -11])[lane], np.zeros(count)])


def noisy(rng: np.random.Generator, states: Array, bias_m: Array) -> Array:
    return rng.normal(states + np.append(bias_m, (0, 0)), np.sqrt(OWN.diagonal()))


def covey(source: Array, mean: Array, estimate_bias: bool = True) -> tuple[Array, Array]:
    P, bias_m = (OWN, BIAS_M) if estimate_bias else (WITH_BIAS, 0.0)
    fused = fuse(source, np.arange(len(source)), 0.0, 1.0, mean, P, bias_m, 1e-4)
    return fused.group, fused.mean[:, :2]


def stone_soup(source: Array, mean: Array) -> tuple[Array, Array]:
    """As in its track-fusion example: each aircraft's tracks are measurements of the picture so far."""
    from datetime import datetime

    from stonesoup.dataassociator.general import OneToOneAssociator
    from stonesoup.measures import Mahalanobis
    from stonesoup.models.measurement.linear import LinearGaussian
    from stonesoup.types.detection import GaussianDetection
    from stonesoup.types.hypothesis import SingleHypothesis
    from stonesoup.types.prediction import GaussianStatePrediction
    from stonesoup.types.state import GaussianState
    from stonesoup.updater.chernoff import ChernoffUpdater

    P, now = WITH_BIAS, datetime(2000, 1, 1)
    model = LinearGaussian(4, (0, 1, 2, 3), P)
    # The measure takes one covariance, half that of a difference, so this is a gate of 24.
    associator = OneToOneAssociator(Mahalanobis(), association_threshold=48**0.5)
    picture, group = list[Any](), np.empty(len(source), int)
    for rank, sender in enumerate(np.unique(source)):
        rows = {GaussianState(mean[row], P, now): row for row in np.flatnonzero(source == sender)}
        places = {state: place for place, state in enumerate(picture)}
        pairs = associator.association_dict(list(rows), picture) if picture else {}
        for state, row in rows.items():
            if (old := pairs.get(state)) is None:
                group[row] = len(picture)
                picture.append(state)
                continue
            heard = GaussianDetection(state.state_vector, P, timestamp=now, measurement_model=model)
            hypothesis = SingleHypothesis(GaussianStatePrediction(old.state_vector, old.covar, now), heard)
            group[row] = places[old]
            picture[places[old]] = ChernoffUpdater(model, omega=1 / (rank + 1)).update(hypothesis)
    return group, np.array([state.state_vector[:2, 0] for state in picture], float)


def heard_tracks(rng: np.random.Generator, aircraft: int, vehicles: int) -> tuple[Array, ...]:
    """The true states, and each track's source, vehicle and mean."""
    truth = traffic(rng, vehicles)
    source, vehicle = np.nonzero(rng.random((aircraft, vehicles)) < HELD)
    biases_m = rng.normal(0, BIAS_M, (aircraft, 2))
    mean = np.vstack([noisy(rng, truth[vehicle[source == each]], biases_m[each]) for each in range(aircraft)])
    return truth, source, vehicle, mean


def picture(trial: Trial, method: str) -> Works:
    _, source, vehicle, mean = heard_tracks(trial.rng(), 3, trial.size)
    return again(
        lambda: {"covey": covey, "stone_soup": stone_soup}[method](source, mean),
        lambda fused: f"{len(fused[1])} tracks of {len(set(vehicle))}",
    )
