"""All that an aircraft does with a camera's frames. Whoever holds the camera hands each one to `look`.

Detections go out at once. The frame is then kept until it comes back as a scan, with the pose that the
geolocator has corrected, for the line finder and the album.
"""

from collections import deque

import numpy as np

from uav_core import topics
from uav_core.camera import Optics
from uav_core.columns import Array
from uav_core.component import Component, on
from uav_core.messages import Attention, Detections, Goal, Mission, Pose, Raster, Scan, Sightings, Tracks
from uav_core.messages.sensing import CLASSES
from uav_geo.terrain import Terrain
from uav_perception.album import SAME_M, Album
from uav_perception.attention import attended, windows_px
from uav_perception.detectors.choice import ScaledDetector
from uav_perception.detectors.classes import class_likelihood, doubted
from uav_perception.lines.finder import LineFinder
from uav_perception.recognition.frames import chip_at, class_chances, warm_up
from uav_perception.settings import VisionParams
from uav_perception.views import View, Views

FRAMES_KEPT = 4
LEAST_HITS, MOST_LOOKS, CHIPS_TRIED = 2, 6, 3  # of a track that is recognised
LENGTH_SIZES = 1.5  # an object's length, in its typical widths
FAINT_THRESHOLD = 0.7  # of the usual one, inside a window of attention


class Vision(Component[VisionParams]):
    name = "detector"
    Params = VisionParams
    outputs = (topics.DETECTIONS, topics.THUMBNAIL, topics.SEEN_LINE)

    def __init__(self, params: VisionParams) -> None:
        super().__init__(params)
        self._optics, self._views = Optics(params.camera, params.objects.size_m), Views()
        self._detector = ScaledDetector(params.detector, FAINT_THRESHOLD)
        self._album = Album(params.identity.id, self._optics, params.objects)
        self._lines = LineFinder(self._optics, params.airframe) if params.vision.follow_lines else None
        self._terrain: Terrain | None = None
        self._attention: Attention | None = None
        self._frames: deque[tuple[int, Array]] = deque(maxlen=FRAMES_KEPT)
        self._scanned: tuple[Array, Scan] | None = None
        self._rng = np.random.default_rng(params.identity.id)
        self._recognition_due_ns = 0.0 if params.vision.recognitions_per_s else np.inf
        if params.vision.recognitions_per_s:
            warm_up()

    def look(self, pixels: Array, stamp_ns: int) -> None:
        """Take a rectified frame, grey or blue-green-red, that was exposed at `stamp_ns`. It is kept."""
        view, terrain = self._views.near(stamp_ns), self._terrain
        size_px = self._size_px(view, terrain) if view and terrain and self.params.vision.scaled else None
        # A frame that was not searched must not count as empty ground.
        if (spots := self._detector(pixels, stamp_ns * 1e-9, size_px)) is None:
            return
        windows = np.empty((0, 3))
        if view and terrain:
            windows = windows_px(self._attention, stamp_ns, self._optics, terrain, view)
        threshold = self.params.detector.threshold
        spots = spots.take((spots.score >= threshold) | attended(spots.centre_px, windows))
        classes = class_likelihood(spots.label)
        if view and terrain and not len(classes) and stamp_ns >= self._recognition_due_ns:
            classes = self._recognised(pixels, stamp_ns, spots.centre_px, view, terrain)
        self._frames.append((stamp_ns, pixels))
        faint = np.flatnonzero(spots.score < threshold)
        self.publish(topics.DETECTIONS, Detections(stamp_ns, spots.centre_px, classes, faint))

    @on(topics.TERRAIN)
    def on_terrain(self, raster: Raster, now_ns: int) -> None:
        self._terrain = Terrain(raster)

    @on(topics.POSE)
    def on_pose(self, pose: Pose, now_ns: int) -> None:
        self._views.add(pose)

    @on(topics.ATTENTION)
    def on_attention(self, attention: Attention, now_ns: int) -> None:
        self._attention = attention

    @on(topics.MISSION)
    def on_mission(self, mission: Mission, now_ns: int) -> None:
        if self._lines:
            self._lines.take_mission(mission)

    @on(topics.GOAL)
    def on_goal(self, goal: Goal, now_ns: int) -> None:
        if self._lines:
            self._lines.take_goal(goal)

    @on(topics.SCAN)
    def on_scan(self, scan: Scan, now_ns: int) -> None:
        pixels = next((pixels for stamp_ns, pixels in self._frames if stamp_ns == scan.frame_ns), None)
        if pixels is None or self._terrain is None:
            return
        view = View(scan.camera_m, scan.r_map_camera, scan.zoom)
        if self._lines and (line := self._lines.look(pixels, scan.stamp_ns, view, self._terrain)):
            self.publish(topics.SEEN_LINE, line)
        self._scanned = pixels, scan
        self._fill_album()

    @on(topics.LOCAL_TRACKS)
    def on_tracks(self, tracks: Tracks, now_ns: int) -> None:
        self._album.take_tracks(tracks)
        self._fill_album()

    @on(topics.SIGHTINGS)
    def on_sightings(self, sightings: Sightings, now_ns: int) -> None:
        for thumbnail in self._album.thumbnails(sightings) if self.params.vision.thumbnails else ():
            self.publish(topics.THUMBNAIL, thumbnail)

    def _fill_album(self) -> None:
        """Once a scan and its tracks are both here; between processes either can come first."""
        scanned, tracks = self._scanned, self._album.tracks
        if scanned and tracks and self._terrain and tracks.stamp_ns >= scanned[1].stamp_ns:
            self._album.take_frame(*scanned, self._terrain)
            self._scanned = None

    def _recognised(
        self, pixels: Array, stamp_ns: int, spots_px: Array, view: View, terrain: Terrain
    ) -> Array:
        """Class likelihoods, from the chip of the one track in view that has been recognised least."""
        tracks, classes = self._album.tracks, np.ones((len(spots_px), len(CLASSES)))
        if tracks is None or not len(spots_px):
            return classes[:0]
        places_m = terrain.drape(
            tracks.mean[:, :2] + tracks.mean[:, 2:] * 1e-9 * (stamp_ns - tracks.seen_ns[:, None])
        )
        framed = self._optics.detection_probability(*view[:2], places_m, view.zoom) > 0
        looks = np.array([self._album.looks(track) for track in tracks.id.tolist()])
        rows = np.flatnonzero(framed & (tracks.hits >= LEAST_HITS) & (looks < MOST_LOOKS))
        for row in rows[np.lexsort((self._rng.random(len(rows)), looks[rows]))][:CHIPS_TRIED]:
            away_px = np.hypot(
                *(spots_px - self._optics.project(*view[:2], places_m[row, None], view.zoom)).T
            )
            spot, size_m = away_px.argmin(), self.params.objects.size_m
            px_per_m = view.zoom * self._optics.focal_px / np.linalg.norm(places_m[row] - view.camera_m)
            if away_px[spot] < px_per_m * (size_m + SAME_M) and (
                chip := chip_at(pixels, spots_px[spot], view, self._optics, terrain, size_m)
            ):
                self._recognition_due_ns = stamp_ns + 1e9 / self.params.vision.recognitions_per_s
                classes[spot] = doubted(class_chances(chip, self.params.objects.label, self._rng))
                return classes
        return classes[:0]

    def _size_px(self, view: View, terrain: Terrain) -> float | None:
        """Of an object in the middle of the frame."""
        range_m = float(terrain.ranges_m(view.camera_m, view.r_map_camera[None, :, 2])[0])
        length_m = LENGTH_SIZES * self.params.objects.size_m
        return length_m * view.zoom * self._optics.focal_px / range_m if 1 < range_m < np.inf else None
