"""The search map, and a choice of looks for three cameras."""

import math
from collections.abc import Callable

import numpy as np

from covey.speed.meters import Trial, Works, again
from mot_tracker.map_grid import Grid
from mot_tracker.search_map import SearchMap
from sensor_mgmt.look_ahead import Options, Stakes, choose_jointly
from sensor_mgmt.looks import moves, rotations_of
from sensor_mgmt.objectives import Belief, gospa
from uav_core.camera import Optics
from uav_core.columns import Array
from uav_core.equipment import Camera, ObjectKind
from uav_core.messages import Raster
from uav_geo.sight import SAMPLES, Sight
from uav_geo.terrain import Terrain

LEVEL = Raster(0, np.full(2, -1e4), 1e4, 2, np.zeros(4, np.float32))
CAMERA = Camera(field_of_view_deg=30, half_detection_px=2, min_depression_deg=5, slew_deg_per_s=500)
POINTINGS = np.radians([(18, bearing_deg, 0) for bearing_deg in range(-180, 180, 10)])


def square_map(rng: np.random.Generator, cells: int) -> SearchMap:
    """Of 10 m cells about the origin, with ten objects in it."""
    side = 8 * round(math.sqrt(cells) / 8)
    grid = Grid(np.full(2, -5.0 * side), 10.0, (side, side))
    return SearchMap(grid, rng.uniform(0, 20 / side**2, grid.shape), ObjectKind(), 0.3, 0.0, 1)


def search_map(trial: Trial) -> Works:
    """Two minutes pass, and the map is published."""
    unsearched = square_map(trial.rng(), 1000 * trial.size)
    clock = iter(range(120, 10**6, 120))

    def run() -> None:
        unsearched.advance(next(clock))
        unsearched.unfound()

    return again(run)


def three_cameras(rng: np.random.Generator, tracks: int) -> tuple[Array, Array, Array, Array]:
    """In a 500 m square: the cameras' places, and the tracks' places, existence and sigmas."""
    cameras_m = np.column_stack([rng.uniform(0, 500, (3, 2)), np.full(3, 60.0)])
    return (
        cameras_m,
        rng.uniform(0, 500, (tracks, 2)),
        rng.uniform(0.3, 1, tracks),
        rng.uniform(3, 12, tracks),
    )


def choices(rng: np.random.Generator, tracks: int) -> Callable[[], tuple[list[Options], Stakes]]:
    """The call sets out every camera's options."""
    (cameras_m, places_m, existence, sigma_m), none = three_cameras(rng, tracks), np.empty((0, 2))
    sight = Sight(Optics(CAMERA, 1.0), Terrain(LEVEL))

    def set_out() -> tuple[list[Options], Stakes]:
        detected_m, no_cells = np.full(tracks, 2.0), (none, 1.0, none[:, 0], 0.0, 2.0, 700.0)
        worth = gospa(Belief(25.0, existence, places_m, sigma_m, detected_m, *no_cells))
        points_m = sight.samples_m(places_m, np.eye(2) * sigma_m[:, None, None] ** 2)
        rotations, cameras = rotations_of(POINTINGS), []
        for camera_m in cameras_m:
            pd = sight.detection_probability(camera_m, rotations, points_m).reshape(-1, tracks, SAMPLES)
            frames, effort = moves(CAMERA, POINTINGS[0], POINTINGS)
            cameras.append(Options(np.empty((len(pd), 0)), pd, frames, 1e-3 * effort))
        return cameras, Stakes(none[:, 0].copy(), worth.tracks, np.ones((tracks, SAMPLES)))

    return set_out


def jointly(trial: Trial) -> Works:
    set_out = choices(trial.rng(), trial.size)
    return again(lambda: choose_jointly(*set_out()))
