"""The sensor manager: each time the picture is renewed, it chooses where the camera looks next."""

import math
from typing import Literal

import numpy as np
from pydantic import Field
from transforms3d.quaternions import quat2mat

from mot_tracker.nodes.models import read_raster, sampled_detection_probability
from sensor_mgmt.looks import frames_after_slewing, look_pattern
from sensor_mgmt.miss_distance import OBJECTIVES, Belief
from uav_core import topics
from uav_core.camera import Optics
from uav_core.columns import Array
from uav_core.component import Component, on
from uav_core.config import Settings
from uav_core.equipment import Camera, Navigation, ObjectKind
from uav_core.frames import level_rotations, look_angles
from uav_core.messages import GimbalCommand, Goal, Pose, Raster, Tracks
from uav_geo.terrain import Terrain

DWELL_S = 1.0  # fusion's period
GOLDEN_ANGLE_RAD = math.pi * (3 - math.sqrt(5))  # turns the pattern, so that its seams never repeat
MAX_TRACK_LOOKS = 24
MIN_SIGMA_M = 0.3  # what a few frames leave beyond the biases
FIXED_TILT_RAD = math.radians(50)
SWEEP_PAN_RAD, SWEEP_PERIOD_S = math.radians(80), 10.0


class Pointing(Settings):
    policy: Literal["gospa", "ospa", "hausdorff", "sweep", "fixed"] = Field(
        "gospa", description="The miss distance to minimise, or a baseline that ignores the belief."
    )
    cutoff_m: float = Field(25.0, gt=0, description="An estimate further off than this is no use.")
    horizon_s: float = Field(
        10.0, ge=0, description="Errors are judged this far ahead, so a look's passing benefit counts less."
    )


class SensorManagerParams(Settings):
    pointing: Pointing = Pointing()
    camera: Camera = Camera()
    objects: ObjectKind = ObjectKind()
    navigation: Navigation = Navigation()


class SensorManager(Component[SensorManagerParams]):
    name = "sensor_manager"
    Params = SensorManagerParams
    outputs = (topics.GIMBAL_COMMAND,)

    def __init__(self, params: SensorManagerParams) -> None:
        super().__init__(params)
        self._optics = Optics(params.camera, params.objects.size_m)
        self._pattern = look_pattern(self._optics)
        self._terrain: Terrain | None = None
        self._map: Raster | None = None
        self._pose: Pose | None = None
        self._goal: Goal | None = None
        self._cells_m: Array | None = None
        self._decisions = 0
        self._fruitless: dict[tuple[int, int], float] = {}  # by track and seen_ns: chance of our misses since

    @on(topics.TERRAIN)
    def on_terrain(self, raster: Raster, now_ns: int) -> None:
        self._terrain, self._cells_m = Terrain(raster), None

    @on(topics.SEARCH_MAP)
    def on_search_map(self, raster: Raster, now_ns: int) -> None:
        if self._map and (self._map.cell_m, *self._map.corner_m) != (raster.cell_m, *raster.corner_m):
            self._cells_m = None
        self._map = raster

    @on(topics.POSE)
    def on_pose(self, pose: Pose, now_ns: int) -> None:
        self._pose = pose

    @on(topics.GOAL)
    def on_goal(self, goal: Goal, now_ns: int) -> None:
        self._goal = goal

    @on(topics.FUSED_TRACKS)
    def on_tracks(self, tracks: Tracks, now_ns: int) -> None:
        pose, terrain, policy = self._pose, self._terrain, self.params.pointing.policy
        if pose is None or terrain is None or self._map is None or not pose.airborne:
            return
        if policy not in OBJECTIVES:
            swing = math.sin(math.tau * (now_ns * 1e-9 / SWEEP_PERIOD_S % 1)) if policy == "sweep" else 0.0
            command = GimbalCommand(now_ns, False, np.zeros(3), SWEEP_PAN_RAD * swing, FIXED_TILT_RAD)
        elif self._goal and self._goal.watch:
            command = GimbalCommand(now_ns, True, terrain.drape(self._goal.end_m[None])[0], 0.0, 0.0)
        else:
            command = GimbalCommand(now_ns, True, self._best_look(tracks, self._map, pose, terrain), 0.0, 0.0)
        self.publish(topics.GIMBAL_COMMAND, command)

    def _best_look(self, tracks: Tracks, raster: Raster, pose: Pose, terrain: Terrain) -> Array:
        optics, r_now = self._optics, quat2mat(pose.q_map_camera)
        camera_m = pose.position_m + pose.velocity_mps * (DWELL_S / 2)
        height_m = max(camera_m[2] - terrain.lowest_m, 1.0)
        reach_m = min(height_m / math.tan(optics.min_depression_rad), 1.5 * optics.half_range_m)
        cells_m, unfound = self._cells_within(raster, terrain, camera_m, reach_m)
        # The map has not yet heard of the frame being taken now.
        unfound = unfound * (1 - optics.detection_probability(pose.position_m, r_now, cells_m))

        aims_m = self._aims(tracks, terrain, camera_m, reach_m)
        tilt_rad, azimuth_rad = look_angles(aims_m - camera_m)
        rotations = level_rotations(tilt_rad, azimuth_rad)
        frames = frames_after_slewing(optics, r_now, tilt_rad, azimuth_rad, DWELL_S)[:, None]
        cell_pd = optics.detection_probability(camera_m, rotations, cells_m)
        in_view = cell_pd > 0
        cell_pd[in_view] = 1 - (1 - cell_pd[in_view]) ** np.broadcast_to(frames, cell_pd.shape)[in_view]
        positions = tracks.mean[:, :2], tracks.covariance[:, :2, :2]
        samples = sampled_detection_probability(optics, terrain, camera_m, rotations, *positions)
        track_pd = 1 - ((1 - samples) ** frames[..., None]).mean(axis=2)

        keys = list(zip(tracks.id.tolist(), tracks.seen_ns.tolist(), strict=True))
        fruitless = np.array([self._fruitless.get(key, 1.0) for key in keys])
        belief = self._belief(tracks, fruitless, camera_m[:2], height_m, raster, cells_m, unfound)
        gains = OBJECTIVES[self.params.pointing.policy](belief, track_pd, cell_pd)
        # With nothing to gain, look at as much ground as possible.
        best = int(gains.argmax() if gains.max() > 0 else cell_pd.sum(axis=1).argmax())
        self._fruitless = dict(zip(keys, (fruitless * (1 - track_pd[best])).tolist(), strict=True))
        return aims_m[best]

    def _cells_within(
        self, raster: Raster, terrain: Terrain, camera_m: Array, reach_m: float
    ) -> tuple[Array, Array]:
        grid, unfound = read_raster(raster)
        if self._cells_m is None or self._cells_m.shape[:2] != grid.shape:
            self._cells_m = terrain.drape(grid.centres_m().reshape(-1, 2)).reshape(*grid.shape, 3)
        window = grid.window(camera_m[:2] - reach_m, camera_m[:2] + reach_m)
        return self._cells_m[window].reshape(-1, 3), unfound[window].ravel()

    def _aims(self, tracks: Tracks, terrain: Terrain, camera_m: Array, reach_m: float) -> Array:
        """Ground points (k, 3): the pattern's, then the nearest tracks'."""
        self._decisions += 1
        tilt_rad, azimuth_rad = self._pattern
        rays = level_rotations(tilt_rad, azimuth_rad + self._decisions * GOLDEN_ANGLE_RAD)[:, :, 2]
        around_m = camera_m + rays * np.maximum(terrain.ranges_m(camera_m, rays), 1.0)[:, None]
        away_m = np.hypot(*(tracks.mean[:, :2] - camera_m[:2]).T)
        nearest = away_m.argsort(kind="stable")[:MAX_TRACK_LOOKS]
        return np.vstack([around_m, terrain.drape(tracks.mean[nearest[away_m[nearest] < reach_m]])])

    def _belief(
        self,
        tracks: Tracks,
        fruitless: Array,
        above_m: Array,
        height_m: float,
        raster: Raster,
        cells_m: Array,
        unfound: Array,
    ) -> Belief:
        params, covariance = self.params, tracks.covariance
        # One shown where it was last seen is, to the score, a false track if it has left.
        unseen_s = (tracks.stamp_ns - tracks.seen_ns) * 1e-9
        existence = np.minimum(tracks.existence, 0.999) * np.exp(
            -unseen_s * (tracks.moving < 0.5) / params.objects.spell_s
        )
        # Our misses never reach another aircraft's track, so without this we would stare at a stale one.
        existence = existence * fruitless / (1 - existence * (1 - fruitless))
        variance_m2 = (covariance[:, 0, 0] + covariance[:, 1, 1]) / 2
        away_m = np.append(np.hypot(*(tracks.mean[:, :2] - above_m).T), self._optics.reach_m(height_m) / 2)
        *detected_m, found_m = params.navigation.ground_bias_m(height_m, away_m) + MIN_SIGMA_M
        drift_m2 = tracks.moving * (params.objects.speed_mps * params.pointing.horizon_s) ** 2 / 2
        drift_m2 = np.minimum(drift_m2, (params.pointing.cutoff_m / 4) ** 2)
        return Belief(
            params.pointing.cutoff_m,
            existence,
            tracks.mean[:, :2],
            np.sqrt(variance_m2 + drift_m2),
            np.sqrt(np.minimum(variance_m2, np.square(detected_m)) + drift_m2),
            cells_m[:, :2],
            unfound,
            max(float(raster.values.sum() - unfound.sum()), 0.0),
            found_m,
            raster.cell_m * math.hypot(raster.columns, len(raster.values) / raster.columns),
        )
