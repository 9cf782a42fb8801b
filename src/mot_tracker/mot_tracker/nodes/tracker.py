"""The local tracker. It uses only this aircraft's scans and looks, so that nothing is counted twice."""

import math
from functools import partial

import numpy as np

import mot_tracker
from mot_tracker.nodes import steering
from mot_tracker.nodes.fixes import Fixes
from mot_tracker.nodes.models import map_key, motion_of, search_map_of
from mot_tracker.nodes.own_looks import OwnLooks
from mot_tracker.nodes.settings import Tracking
from uav_core import topics
from uav_core.camera import Optics
from uav_core.columns import Array
from uav_core.component import Component, on
from uav_core.config import Settings
from uav_core.equipment import Camera, ObjectKind
from uav_core.errors import MessageError
from uav_core.identity import Identity, track_id
from uav_core.messages import Coverage, Mission, MotionHints, Raster, Scan, Tracks
from uav_core.messages.sensing import CLASSES
from uav_core.plugins import Plugins, load_plugin
from uav_geo.sight import Sight
from uav_geo.terrain import Terrain

# Of the prior's mean density: an object can always turn up on searched ground, or outside the area.
BIRTH_FLOOR_SHARE = 0.1
MIN_PUBLISHED_EXISTENCE = 0.01


class TrackerParams(Settings):
    identity: Identity = Identity()
    camera: Camera = Camera()
    objects: ObjectKind = ObjectKind()
    tracking: Tracking = Tracking()
    plugins: Plugins = Plugins()


class LocalTracker(Component[TrackerParams]):
    name = "tracker"
    Params = TrackerParams
    outputs = (topics.LOCAL_TRACKS, topics.COVERAGE)
    period_s = 1.0

    def __init__(self, params: TrackerParams) -> None:
        super().__init__(params)
        self._optics = Optics(params.camera, params.objects.size_m)
        motion = motion_of(params.objects, params.tracking.motion == "single")
        make = load_plugin("tracker", params.plugins.tracker) or mot_tracker.Tracker
        self._tracker: mot_tracker.Tracker = make(motion, params.tracking.method, class_count=len(CLASSES))
        self._newest_ns = 0
        self.dropped_scans = 0
        self._sight: Sight | None = None
        self._mission: Mission | None = None
        self._looks: OwnLooks | None = None
        self._hints: MotionHints | None = None
        self._birth_floor = 0.0
        self._fixes = Fixes(params.objects)
        mot_tracker.warm_up(params.tracking.method)

    @on(topics.TERRAIN)
    def on_terrain(self, raster: Raster, now_ns: int) -> None:
        self._sight = Sight(self._optics, Terrain(raster))
        self._start_map()

    @on(topics.MISSION)
    def on_mission(self, mission: Mission, now_ns: int) -> None:
        same_map = self._mission and map_key(self._mission) == map_key(mission)
        self._mission = mission
        if not same_map:
            self._start_map()

    @on(topics.MOTION_HINTS)
    def on_hints(self, hints: MotionHints, now_ns: int) -> None:
        same_length = len(hints.track) == len(hints.turn_rate_radps) == len(hints.road_rad)
        if not same_length or not np.isfinite(hints.turn_rate_radps).all() or np.isinf(hints.road_rad).any():
            raise MessageError("each track needs a finite turn rate, and a road's direction or NaN")
        self._hints = hints

    @on(topics.SCAN)
    def on_scan(self, scan: Scan, now_ns: int) -> None:
        time_s, looks, sight = scan.stamp_ns * 1e-9, self._looks, self._sight
        if looks is None or sight is None:
            return
        if not _is_sound(scan):
            raise self._dropped("a scan needs a finite view, and a covariance for each point")
        view = scan.camera_m, scan.r_map_camera
        at_points, births = np.empty(0), np.empty(0)
        if len(scan.points_m) and np.isfinite(scan.points_m).all():  # else the tracker refuses it
            # A detection proves that its place was in view, even if our error puts it just outside.
            at_points = np.maximum(
                self._optics.detection_probability(*view, sight.terrain.drape(scan.points_m), scan.zoom), 0.05
            )
            births = at_points * (looks.map.unfound_density(scan.points_m) + self._birth_floor)
            births[scan.faint[scan.faint < len(births)]] = 0.0
        of_tracks = partial(_weight_of_a_miss, sight, self._fixes, scan)
        densities = scan.clutter_density, births, at_points
        classes = scan.class_likelihood if len(scan.class_likelihood) else None
        hinted = self._hints and abs(time_s - self._hints.stamp_ns * 1e-9) < steering.LIFE_S
        steer = partial(steering.steered, self._hints, time_s) if self._hints and hinted else None
        look = mot_tracker.Scan(
            time_s,
            scan.points_m,
            scan.covariance_m2,
            of_tracks,
            *densities,
            class_likelihood=classes,
            steering=steer,
        )
        repeats = self._tracker.repeated_scans
        try:
            tracks = self._tracker.update(look)
        except ValueError as error:
            raise self._dropped(str(error)) from error
        if self._tracker.repeated_scans > repeats:
            return
        self._newest_ns = max(self._newest_ns, scan.stamp_ns)
        if looks.starts_an_epoch(scan):
            self._share_coverage()
        looks.add(scan)
        if min(tracks.existence.tolist(), default=1.0) < MIN_PUBLISHED_EXISTENCE:
            tracks = tracks.select(tracks.existence >= MIN_PUBLISHED_EXISTENCE)
        fixes = self._fixes
        fixes.update(tracks, self._tracker.time_s, scan)
        fixes.note_look(sight.detection_probability(*view, sight.terrain.drape(fixes.mean), scan.zoom), scan)
        self._publish_tracks(tracks, self._newest_ns)

    def tick(self, now_ns: int) -> None:
        self._share_coverage()

    def _dropped(self, why: str) -> MessageError:
        self.dropped_scans += 1
        return MessageError(f"{why} ({self.dropped_scans} scans dropped so far)")

    def _start_map(self) -> None:
        if self._mission and self._sight:
            search_map = search_map_of(self._mission, self.params.objects, 1)
            self._looks, prior = OwnLooks(search_map, self._sight), search_map.prior
            area_m2 = max(int(np.count_nonzero(prior)), 1) * self._mission.cell_m**2
            self._birth_floor = BIRTH_FLOOR_SHARE * prior.sum() / area_m2

    def _share_coverage(self) -> None:
        if self._looks is None or self._mission is None:
            return
        sides, tiles, effort = self._looks.take_changed_tiles()
        if len(tiles):
            me, each = self.params.identity, partial(np.full, len(tiles))
            coverage = Coverage(
                me.id, me.boot, each(self._mission.map_id), each(self._looks.map.epoch), sides, tiles, effort
            )
            self.publish(topics.COVERAGE, coverage)

    def _publish_tracks(self, tracks: mot_tracker.Tracks, stamp_ns: int) -> None:
        me = self.params.identity
        # Whole milliseconds, as on the radio: float seconds cannot hold GPS time to the nanosecond.
        born_ns, seen_ns = (
            np.rint(1e3 * np.array([tracks.first_seen_s, self._fixes.seen_s])).astype(np.int64) * 10**6
        )
        message = Tracks(
            stamp_ns,
            me.id,
            me.boot,
            track_id(me.id, me.boot, tracks.id),
            born_ns,
            seen_ns,
            tracks.hits,
            tracks.existence,
            self._fixes.moving,
            self._fixes.mean,
            self._fixes.covariance,
        )
        self.publish(topics.LOCAL_TRACKS, message)


def _is_sound(scan: Scan) -> bool:
    """In what the tracker itself does not check."""
    view = sum(scan.camera_m.tolist() + scan.r_map_camera.ravel().tolist()) + scan.zoom
    rows_agree = len(scan.covariance_m2) == len(scan.points_m) and min(scan.faint.tolist(), default=0) >= 0
    return rows_agree and math.isfinite(view) and scan.zoom > 0


def _weight_of_a_miss(sight: Sight, fixes: Fixes, scan: Scan, mean_m: Array, covariance_m2: Array) -> Array:
    points_m = sight.samples_m(mean_m, covariance_m2)
    samples = sight.detection_probability(scan.camera_m, scan.r_map_camera, points_m, scan.zoom)
    return fixes.weights_of_a_miss(scan.camera_m, mean_m, samples)
