"""Other libraries on Covey's inputs, through their public interfaces. Making their objects is timed too."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

import numpy as np

from covey.speed.crowd import CUTOFF_M, MAX_SPEED_MPS, MOTION_NOISE, SIGMA_M, Frame, crowd, guesses
from covey.speed.meters import Trial, Works, again
from uav_core.columns import Array

START, SECOND = datetime(2000, 1, 1), timedelta(seconds=1)
SPEED_VARIANCE = (0.4 * MAX_SPEED_MPS) ** 2


def norfair(trial: Trial) -> Works:
    import norfair_rs

    scene, variance = crowd(trial), SIGMA_M**2
    filters = norfair_rs.OptimizedKalmanFilterFactory(
        R=variance, Q=MOTION_NOISE, pos_variance=variance, vel_variance=SPEED_VARIANCE
    )

    def run() -> list[Frame]:
        counts = {"hit_counter_max": 2, "initialization_delay": 1, "past_detections_length": 0}
        tracker = norfair_rs.Tracker("euclidean", 6 * SIGMA_M, filter_factory=filters, **counts)
        found = (tracker.update([norfair_rs.Detection(p) for p in scan[:, None]]) for scan in scene.scans)
        return [([o.id for o in each], np.array([o.estimate[0] for o in each])) for each in found]

    return again(run, scene.judge)


def _predictor() -> Any:
    from stonesoup.models.transition.linear import CombinedLinearGaussianTransitionModel, ConstantVelocity
    from stonesoup.predictor.kalman import KalmanPredictor

    return KalmanPredictor(CombinedLinearGaussianTransitionModel([ConstantVelocity(MOTION_NOISE)] * 2))


def stone_soup_tracker(trial: Trial) -> Works:
    """Global nearest neighbour with a k-d tree, which is its quickest."""
    from stonesoup.dataassociator.tree import DetectionKDTreeGNN2D
    from stonesoup.deleter.time import UpdateTimeStepsDeleter as Deleter
    from stonesoup.hypothesiser.distance import DistanceHypothesiser
    from stonesoup.initiator.simple import MultiMeasurementInitiator
    from stonesoup.measures import Mahalanobis
    from stonesoup.models.measurement.linear import LinearGaussian
    from stonesoup.tracker.simple import MultiTargetTracker
    from stonesoup.types.detection import Detection
    from stonesoup.types.state import GaussianState
    from stonesoup.updater.kalman import KalmanUpdater

    scene, sensor = crowd(trial), LinearGaussian(4, (0, 2), SIGMA_M**2 * np.eye(2))
    filters = {"predictor": _predictor(), "updater": (updater := KalmanUpdater(sensor))}
    gate = DistanceHypothesiser(**filters, measure=Mahalanobis(), missed_distance=4)
    nearest = DetectionKDTreeGNN2D(hypothesiser=gate, **filters, max_distance=2.2 * MAX_SPEED_MPS)
    prior = GaussianState(np.zeros(4), np.diag([0, SPEED_VARIANCE] * 2))

    def run() -> list[Frame]:
        timed = ((START + number * SECOND, scan) for number, scan in enumerate(scene.scans))
        scans = ((t, {Detection(p, t, measurement_model=sensor) for p in scan}) for t, scan in timed)
        starter = MultiMeasurementInitiator(prior, Deleter(1), nearest, updater, min_points=3)
        return [
            ([each.id for each in tracks], np.array([each.state_vector[::2, 0] for each in tracks], float))
            for _, tracks in MultiTargetTracker(starter, Deleter(2), scans, nearest, updater)
        ]

    return again(run, scene.judge)


def stone_soup_score(trial: Trial) -> Works:
    """GOSPA alone: Covey's figure includes OSPA and switches."""
    from stonesoup.metricgenerator.ospametric import GOSPAMetric
    from stonesoup.types.state import State

    pairs, metric = guesses(trial), GOSPAMetric(p=1, c=CUTOFF_M)

    def gospa(truth: Frame, tracks: Frame) -> float:
        states = ([State(each, START) for each in places_m] for _, places_m in (tracks, truth))
        return float(metric.compute_gospa_metric(*states)[0].value["distance"])

    return again(lambda: np.mean([gospa(*pair) for pair in pairs]), "GOSPA {:,.1f}".format)


def stone_soup_manager(trial: Trial) -> Works:
    """Its greedy manager, with its own reward. Each sensor can reach 36 pointings in the second."""
    from stonesoup.sensor.radar.radar import RadarRotatingBearingRange
    from stonesoup.sensormanager import GreedySensorManager
    from stonesoup.sensormanager.reward import UncertaintyRewardFunction
    from stonesoup.types.angle import Angle
    from stonesoup.types.array import StateVector
    from stonesoup.types.state import GaussianState
    from stonesoup.types.track import Track
    from stonesoup.updater.kalman import ExtendedKalmanUpdater

    from covey.speed.pointing import three_cameras

    cameras_m, places_m, _, sigmas_m = three_cameras(trial.rng(), trial.size)
    optics = {"noise_covar": np.diag([1e-4, 4.0]), "fov_angle": np.pi / 6, "resolution": Angle(np.pi / 18)}
    sensors = {
        RadarRotatingBearingRange(
            position=StateVector(each[:2]), position_mapping=(0, 2), ndim_state=4, rpm=29.5,
            dwell_centre=StateVector([0.0]), **optics,
        )
        for each in cameras_m
    }  # fmt: skip
    for sensor in sensors:
        sensor.timestamp = START
    reward = UncertaintyRewardFunction(_predictor(), ExtendedKalmanUpdater(None))
    tracks = {
        Track([GaussianState([x, 0, y, 0], np.diag([sigma_m**2, 1] * 2), START)])
        for (x, y), sigma_m in zip(places_m, sigmas_m, strict=True)
    }
    manager = GreedySensorManager(sensors, reward_function=reward)
    return again(lambda: manager.choose_actions(tracks, START + SECOND))


def track_eval_scores(*sequences: Sequence[tuple[Frame, Frame]]) -> dict[str, Any]:
    """Its CLEAR, Identity and HOTA metrics, of (truth, tracks) at each time."""
    from scipy.spatial.distance import cdist
    from trackeval.metrics import CLEAR, HOTA, Identity

    def tabulate(pairs: Sequence[tuple[Frame, Frame]]) -> dict[str, Any]:
        similar = [np.maximum(1 - cdist(a, b) / (2 * CUTOFF_M), 0) for (_, a), (_, b) in pairs]
        data = {"num_timesteps": len(pairs), "similarity_scores": similar}
        for side, frames in zip(("gt", "tracker"), zip(*pairs, strict=True), strict=True):
            names, counts = np.unique(np.concatenate([ids for ids, _ in frames]), return_counts=True)
            data[f"{side}_ids"] = [names.searchsorted(ids) for ids, _ in frames]
            data |= {f"num_{side}_ids": len(names), f"num_{side}_dets": counts.sum()}
        return data

    tables, scores = list(map(tabulate, sequences)), dict[str, Any]()
    for metric in (CLEAR({"PRINT_CONFIG": False}), Identity({"PRINT_CONFIG": False}), HOTA()):
        scores |= metric.combine_sequences(dict(enumerate(map(metric.eval_sequence, tables))))
    return scores


def track_eval(trial: Trial) -> Works:
    pairs = guesses(trial)
    return again(lambda: track_eval_scores(pairs), lambda scores: f"HOTA {100 * scores['HOTA'].mean():.1f}")


def or_tools_length(points: Array, seconds: int | None = None) -> float:
    """Of a tour in whole units: its first local optimum, or the best that guided search finds in the time."""
    from ortools.constraint_solver import pywrapcp, routing_enums_pb2

    model = pywrapcp.RoutingModel(manager := pywrapcp.RoutingIndexManager(len(points), 1, 0))
    matrix = np.rint(np.linalg.norm(points[:, None] - points, axis=2)).astype(int).tolist()
    model.SetArcCostEvaluatorOfAllVehicles(model.RegisterTransitMatrix(matrix))
    options = pywrapcp.DefaultRoutingSearchParameters()
    if seconds:
        options.local_search_metaheuristic = routing_enums_pb2.LocalSearchMetaheuristic.GUIDED_LOCAL_SEARCH
        options.time_limit.seconds = seconds
    assert manager.GetNumberOfNodes() == len(points)  # the model needs it kept alive
    return float(model.SolveWithParameters(options).ObjectiveValue())


def tour(trial: Trial) -> Works:
    from covey.speed.planning import points_m

    places_m = points_m(trial)
    return again(lambda: or_tools_length(places_m), "{:,.0f} m".format)
