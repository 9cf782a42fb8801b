"""CPU time and quality of one pointing decision.

    python benchmarks/decisions.py

Stone Soup's greedy manager is timed in the same run if `stonesoup` is installed and COVEY_SHARED names the
folder that holds bench/time_stonesoup.py.
"""

import math
import os
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from covey.scenario.loading import load_plan
from mot_tracker.map_grid import Grid
from mot_tracker.search_map import SearchMap
from sensor_mgmt.look_ahead import Options, Stakes, choose_jointly, plan_looks
from sensor_mgmt.looks import moves, rotations_of
from sensor_mgmt.objectives import CHANCES, OBJECTIVES, Belief, gospa
from sensor_mgmt.scout import Scout
from sensor_mgmt.sensor_manager import SensorManager
from sensor_mgmt.settings import Pointing, PointingParams, ScoutParams
from uav_core.camera import Optics
from uav_core.equipment import Camera, ObjectKind
from uav_core.frames import camera_quaternion
from uav_core.messages import Controller, FlightMode, Goal, Pose, Raster, Tracks
from uav_geo.sight import SAMPLES, Sight
from uav_geo.terrain import Terrain

LEVEL = Raster(0, np.full(2, -1e4), 1e4, 2, np.zeros(4, np.float32))
CAMERA = Camera(field_of_view_deg=30, half_detection_px=2, min_depression_deg=5, slew_deg_per_s=500)
SIGHT = Sight(Optics(CAMERA, 1.0), Terrain(LEVEL))
POINTINGS = np.column_stack(
    [np.full(36, math.radians(18)), np.radians(np.arange(-180, 180, 10)), np.zeros(36)]
)


def cpu_ms(call: Callable[[], object], repeats: int) -> float:
    call()
    spent = []
    for _ in range(repeats):
        start = time.process_time()
        call()
        spent.append(time.process_time() - start)
    return 1e3 * float(np.median(spent))


def small_case(seed: int) -> Callable[[], tuple[list[Options], Stakes]]:
    """Three cameras and 15 tracks in a 500 m square, as in Stone Soup's case. The call does all the sums."""
    rng = np.random.default_rng(seed)
    cameras_m, places_m = (
        np.column_stack([rng.uniform(0, 500, (3, 2)), np.full(3, 60.0)]),
        rng.uniform(0, 500, (15, 2)),
    )
    existence, sigma_m, none = rng.uniform(0.3, 1, 15), rng.uniform(3, 12, 15), np.empty((0, 2))

    def set_out() -> tuple[list[Options], Stakes]:
        worth = gospa(
            Belief(
                25.0, existence, places_m, sigma_m, np.full(15, 2.0), none, 1.0, none[:, 0], 0.0, 2.0, 700.0
            )
        )
        points_m, rotations, cameras = (
            SIGHT.samples_m(places_m, np.eye(2) * sigma_m[:, None, None] ** 2),
            rotations_of(POINTINGS),
            [],
        )
        for camera_m in cameras_m:
            pd = SIGHT.detection_probability(camera_m, rotations, points_m).reshape(36, 15, SAMPLES)
            frames, effort = moves(CAMERA, POINTINGS[0], POINTINGS)
            cameras.append(Options(np.empty((36, 0)), pd, frames, 1e-3 * effort))
        return cameras, Stakes(none[:, 0].copy(), worth.tracks, np.ones((15, SAMPLES)))

    return set_out


def against_exhaustive_search(cases: int) -> None:
    shares = []
    for seed in range(cases):
        cameras, stakes = small_case(seed)()
        a, b, c = (1 - each.track_pd for each in cameras)
        chance = 1 - np.einsum("ins,jns,kns->nijk", a, b, c, optimize=True) / SAMPLES
        gains = sum(
            np.interp(each, CHANCES, curve) for each, curve in zip(chance, stakes.tracks, strict=True)
        )
        apart = tuple(plan_looks(each, stakes, 1)[0].look for each in cameras)
        shares.append(
            [gains[looks] / gains.max() for looks in (tuple(choose_jointly(cameras, stakes)), apart)]
        )
    for name, each in zip(("sharing intentions", "deciding apart"), 100 * np.transpose(shares), strict=True):
        print(f"Of the best joint gain in {cases} cases, {name}:", end=" ")
        print(f"mean {each.mean():.1f}%, least {each.min():.1f}%, {(each >= 95).mean():.0%} of cases at 95%")


def against_stone_soup() -> None:
    cases = map(small_case, range(20))
    ours_ms = np.median([cpu_ms(lambda case=case: choose_jointly(*case()), 50) for case in cases])
    print(f"3 sensors x 36 pointings x 15 tracks: {ours_ms:.3f} ms")
    if not (find_spec("stonesoup") and "COVEY_SHARED" in os.environ):
        return
    sys.path.append(str(Path(os.environ["COVEY_SHARED"], "bench")))
    import time_stonesoup as peer

    reward = peer.UncertaintyRewardFunction(
        peer.KalmanPredictor(peer.MOTION), peer.ExtendedKalmanUpdater(None)
    )
    states = (
        peer.GaussianState([x, 1, y, 1], np.diag([25.0, 1, 25, 1]), peer.START)
        for x, y in peer.rng.uniform(0, 500, (15, 2))
    )
    manager = peer.GreedySensorManager({peer.radar() for _ in range(3)}, reward_function=reward)
    theirs_ms = cpu_ms(
        partial(manager.choose_actions, {peer.Track([each]) for each in states}, peer.START + peer.SECOND), 9
    )
    print(f"  Stone Soup's greedy manager: {theirs_ms:.0f} ms, or {theirs_ms / ours_ms:.0f} times as long")


def on_board(count: int, side: int, cell_m: float, policy: str = "gospa") -> None:
    """Through the components' own handlers, with every track and cell within a square about the aircraft."""
    rng, half_m, objects = np.random.default_rng(0), side * cell_m / 2, ObjectKind()
    search_map = SearchMap(
        Grid(np.full(2, -half_m), cell_m, (side, side)),
        np.full((side, side), 10 / side**2),
        objects,
        0.3,
        0.0,
        1,
    )
    zeros, mean = (
        np.zeros(count, int),
        np.hstack([rng.uniform(-half_m, half_m, (count, 2)), np.zeros((count, 2))]),
    )
    covariance = np.eye(4) * rng.uniform(4, 60, (count, 1, 1))
    tracks = Tracks(
        0,
        1,
        0,
        np.arange(count),
        zeros,
        zeros,
        rng.integers(1, 30, count),
        *rng.random((2, count)),
        mean,
        covariance,
    )
    manager, scout = SensorManager(PointingParams(pointing=Pointing(policy=policy))), Scout(ScoutParams())
    scout.on_mission(load_plan("search", 0, [f"mission.size_m=[{min(2 * half_m, 4000)}, 700]"]).mission, 0)
    scout.on_goal(
        Goal(0, FlightMode.WORK, "", -1, 0.0, Controller.IDLE, np.zeros(2), np.zeros(3), 0.0, False), 0
    )
    pose = Pose(0, np.array([0, 0, 60.0]), np.array([10.0, 0, 0]), camera_quaternion(0, 1, 0), 1.0, True)
    times_ms = []
    for node in (manager, scout):
        node.on_terrain(LEVEL, 0)
        node.on_pose(pose, 0)
        node.on_map(search_map.unfound(), 0)
        times_ms.append(cpu_ms(partial(node.on_tracks, tracks, 0), 15))
        assert node.take_outbox()
    times_ms.append(cpu_ms(search_map.unfound, 5))
    print(
        f"{policy}, {count} tracks, {side**2:,} cells of {cell_m:g} m: "
        + "look {:.2f} ms, way {:.2f} ms, map {:.2f} ms".format(*times_ms)
    )


if __name__ == "__main__":
    against_exhaustive_search(300)
    against_stone_soup()
    on_board(15, 96, 10.0)
    on_board(1000, 1000, 0.3)
    for each in OBJECTIVES:
        on_board(1000, 1000, 10.0, each)
