"""Covey's particle filter and MHT beside Stone Soup's, in one process. Needs Stone Soup and OR-Tools.

    python benchmarks/hypotheses.py

Stone Soup's MHT is its multi-frame assignment, which starts no tracks, so it is told where the objects begin.
"""

import time
from collections.abc import Iterator
from datetime import datetime, timedelta

import numpy as np
from stonesoup.dataassociator.mfa import MFADataAssociator
from stonesoup.hypothesiser.mfa import MFAHypothesiser
from stonesoup.hypothesiser.probability import PDAHypothesiser
from stonesoup.models.measurement.linear import LinearGaussian
from stonesoup.models.transition.linear import CombinedLinearGaussianTransitionModel, ConstantVelocity
from stonesoup.predictor.kalman import KalmanPredictor
from stonesoup.predictor.particle import ParticlePredictor
from stonesoup.resampler.particle import SystematicResampler
from stonesoup.types.array import StateVectors
from stonesoup.types.detection import Detection
from stonesoup.types.hypothesis import SingleHypothesis
from stonesoup.types.mixture import GaussianMixture
from stonesoup.types.numeric import Probability
from stonesoup.types.state import ParticleState, TaggedWeightedGaussianState
from stonesoup.types.track import Track
from stonesoup.types.update import GaussianMixtureUpdate
from stonesoup.updater.kalman import KalmanUpdater
from stonesoup.updater.particle import ParticleUpdater

from mot_tracker import Mode, Motion, Scan, Tracker
from mot_tracker.arrays import Floats
from mot_tracker.metrics import gospa
from mot_tracker.particles import ParticleFilter

NOISE, SIGMA, STEPS, PARTICLES, CLUTTER_DENSITY = 0.1, 2.0, 60, 10_000, 10 / 400**2
START = datetime(2000, 1, 1)
MOTION = CombinedLinearGaussianTransitionModel([ConstantVelocity(NOISE)] * 2)
SENSOR = LinearGaussian(4, (0, 2), SIGMA**2 * np.eye(2))
F, Q = (np.array(each(time_interval=timedelta(seconds=1))) for each in (MOTION.matrix, MOTION.covar))


def scene(seed: int, objects: int, cluttered: bool) -> tuple[Floats, list[Floats]]:
    """States (steps + 1, objects, [x, vx, y, vy]), and the scans after the first."""
    rng = np.random.default_rng(seed)
    states = [rng.normal(0, (30, 1, 30, 1), (objects, 4))]
    for _ in range(STEPS):
        states.append(states[-1] @ F.T + rng.multivariate_normal(np.zeros(4), Q, objects))
    scans = [rng.normal(each[:, ::2], SIGMA) for each in states[1:]]
    if cluttered:
        scans = [
            np.vstack([z[rng.random(objects) < 0.9], rng.uniform(-200, 200, (rng.poisson(10), 2))])
            for z in scans
        ]
    return np.array(states), scans


def covey_particles(first: Floats, scans: list[Floats]) -> Iterator[Floats]:
    rng, root = np.random.default_rng(0), np.linalg.cholesky(Q).T.copy()
    particles, transition = ParticleFilter(rng.normal(first, 1, (PARTICLES, 4)), rng), F.T.copy()
    for [(x, y)] in scans:
        states = particles.states = (
            particles.states @ transition + rng.standard_normal(particles.states.shape) @ root
        )
        particles.update(((states[:, 0] - x) ** 2 + (states[:, 2] - y) ** 2) * (-0.5 / SIGMA**2))
        yield particles.mean[None, ::2]


def stone_soup_particles(first: Floats, scans: list[Floats]) -> Iterator[Floats]:
    predictor, updater = ParticlePredictor(MOTION), ParticleUpdater(SENSOR, SystematicResampler())
    cloud = StateVectors(np.random.default_rng(0).normal(first, 1, (PARTICLES, 4)).T)
    state = ParticleState(cloud, log_weight=np.full(PARTICLES, -np.log(PARTICLES)), timestamp=START)
    for step, (point,) in enumerate(scans, 1):
        now = START + timedelta(seconds=step)
        detection = Detection(point, timestamp=now, measurement_model=SENSOR)
        state = updater.update(SingleHypothesis(predictor.predict(state, timestamp=now), detection))
        yield np.array(state.mean[::2].T, float)


def covey_mht(first: Floats, scans: list[Floats]) -> Iterator[Floats]:
    tracker = Tracker(Motion((Mode(NOISE),), 1.0, 1.0), "mht", late_s=0)
    tracker.update(Scan(0, first[:, ::2], np.eye(2), 1.0, 0.0, 1.0))
    for step, points in enumerate(scans, 1):
        yield (
            tracker.update(Scan(step, points, SIGMA**2 * np.eye(2), 0.9, CLUTTER_DENSITY, 1e-9))
            .reported()
            .mean[:, :2]
        )


def stone_soup_mht(first: Floats, scans: list[Floats]) -> Iterator[Floats]:
    updater = KalmanUpdater(SENSOR)
    gate = PDAHypothesiser(
        KalmanPredictor(MOTION), updater, CLUTTER_DENSITY, prob_detect=0.9, prob_gate=0.9999
    )
    associator = MFADataAssociator(MFAHypothesiser(gate), slide_window=3)
    begun = (
        TaggedWeightedGaussianState(x * (1, 0, 1, 0), np.eye(4), START, Probability(1), []) for x in first
    )
    tracks = [Track([GaussianMixture([state])]) for state in begun]
    for step, points in enumerate(scans, 1):
        now = START + timedelta(seconds=step)
        found = {Detection(z, timestamp=now, measurement_model=SENSOR) for z in points}
        for track, hypotheses in associator.associate(set(tracks), found, now).items():
            parts = [updater.update(each) if each else each.prediction for each in hypotheses]
            track.append(GaussianMixtureUpdate(components=parts, hypothesis=hypotheses))
        yield np.array([np.ravel(track.state_vector)[::2] for track in tracks], float)


def main() -> None:
    print("| Tracker | Objects | GOSPA | CPU ms a scan |\n|---|---|---|---|")
    for trackers, objects in (((covey_particles, stone_soup_particles), 1), ((covey_mht, stone_soup_mht), 8)):
        for tracker in trackers:
            results = []
            for seed in range(11):
                (truth, scans), began_s = scene(seed, objects, objects > 1), time.process_time()
                found = list(tracker(truth[0], scans))
                spent_ms = 1e3 * (time.process_time() - began_s) / STEPS
                misses = [gospa(x[:, ::2], y, 10).total for x, y in zip(truth[1:], found, strict=True)]
                results.append((np.mean(misses), spent_ms))
            miss, ms = np.mean(results[1:], axis=0)  # the first run compiles
            print(f"| {tracker.__name__} | {objects} | {miss:.3f} | {ms:.3g} |", flush=True)


if __name__ == "__main__":
    main()
