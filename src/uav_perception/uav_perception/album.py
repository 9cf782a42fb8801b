"""The best picture of each of this aircraft's tracks, and what it is taken for: the finds' thumbnails."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from uav_core.camera import Optics
from uav_core.columns import Array
from uav_core.equipment import ObjectKind
from uav_core.messages import Scan, Sightings, Thumbnail, Tracks
from uav_core.messages.sensing import CLASSES
from uav_geo.terrain import Terrain
from uav_perception.detectors.spots import eight_bit, patch_at

SIDE_PX, QUALITY = 64, 40  # a few hundred bytes
SPAN_SIZES, LEAST_SPAN_PX = 5.0, 24  # a picture shows the object's surroundings too
SHARPER = 1.5  # times the pixels on the object, for a picture to be sent again
SAME_SIGMAS, SAME_M = 3.0, 3.0  # between a track and its detection or sighting
SOUGHT_ODDS = 4.0  # of the class that the mission looks for, against each other one
MAX_THUMBNAILS = 2000


@dataclass(slots=True)
class Page:
    picture: Array
    stamp_ns: int
    span_m: float
    px_per_m: float
    looks: int = 0  # that said something of its class
    likelihood: Array = field(default_factory=lambda: np.zeros(len(CLASSES)))  # their sum


class Album:
    def __init__(self, sender: int, optics: Optics, objects: ObjectKind) -> None:
        self._sender, self._optics, self._size_m = sender, optics, objects.size_m
        self._prior = np.where(np.array(CLASSES) == objects.label, SOUGHT_ODDS, 1.0)
        self.tracks: Tracks | None = None
        self._pages: dict[int, Page] = {}  # by track
        self._sent: dict[int, tuple[float, int]] = {}  # by find: pixels a metre, and the likeliest class

    def looks(self, track: int) -> int:
        return page.looks if (page := self._pages.get(track)) else 0

    def take_tracks(self, tracks: Tracks) -> None:
        self.tracks, living = tracks, set(tracks.id.tolist())
        self._pages = {track: page for track, page in self._pages.items() if track in living}

    def take_frame(self, pixels: Array, scan: Scan, terrain: Terrain) -> None:
        """The frame that has just updated the tracks."""
        tracks = self.tracks
        if tracks is None or not len(scan.points_m):
            return
        points_m, view = terrain.drape(scan.points_m), (scan.camera_m, scan.r_map_camera)
        places_px = self._optics.project(*view, points_m, scan.zoom)
        px_per_m = scan.zoom * self._optics.focal_px / np.linalg.norm(points_m - scan.camera_m, axis=1)
        within_m = SAME_M + SAME_SIGMAS * np.sqrt(np.trace(scan.covariance_m2, axis1=1, axis2=2))
        for row in np.flatnonzero(np.abs(tracks.seen_ns - scan.stamp_ns) <= 1_000_000).tolist():
            away_m = np.hypot(*(scan.points_m - tracks.mean[row, :2]).T)
            spot, track = int(away_m.argmin()), int(tracks.id[row])
            if away_m[spot] > within_m[spot]:
                continue
            page, scale = self._pages.get(track), float(px_per_m[spot])
            if page is None or scale > page.px_per_m:
                side_px = max(round(SPAN_SIZES * self._size_m * scale), LEAST_SPAN_PX)
                shot = _picture(pixels, places_px[spot], side_px), scan.stamp_ns, side_px / scale, scale
                page = self._pages[track] = Page(*shot, page.looks, page.likelihood) if page else Page(*shot)
            if len(scan.class_likelihood) and np.ptp(likelihood := scan.class_likelihood[spot]):
                # Looks err alike, so they are averaged and not multiplied.
                page.looks, page.likelihood = page.looks + 1, page.likelihood + likelihood / likelihood.sum()

    def thumbnails(self, sightings: Sightings) -> list[Thumbnail]:
        """Of the finds that have none yet, or that are now seen much better or taken for something else."""
        tracks, made = self.tracks, []
        if tracks is None or not len(tracks.id):
            return []
        fresh = (sightings.same_as == 0) & (tracks.stamp_ns - sightings.seen_ns < 2 * 10**9)
        for row in np.flatnonzero(fresh).tolist():
            find, back_s = int(sightings.find[row]), (sightings.seen_ns[row] - tracks.seen_ns[:, None]) * 1e-9
            away_m = np.hypot(
                *(tracks.mean[:, :2] + back_s * tracks.mean[:, 2:] - sightings.position_m[row]).T
            )
            away_m[tracks.seen_ns < sightings.seen_ns[row]] = np.inf
            page = self._pages.get(int(tracks.id[away_m.argmin()]))
            if page is None or away_m.min() > SAME_M + SAME_SIGMAS * sightings.sigma_m[row]:
                continue
            classes = (
                np.round(self._prior * page.likelihood / (self._prior @ page.likelihood), 2)
                if page.looks
                else np.empty(0)
            )
            likeliest = int(classes.argmax()) if page.looks else -1
            sent_px_per_m, sent_class = self._sent.get(find, (0.0, -1))
            is_news = page.px_per_m > SHARPER * sent_px_per_m or likeliest not in (sent_class, -1)
            if is_news and (find in self._sent or len(self._sent) < MAX_THUMBNAILS):
                self._sent[find] = max(page.px_per_m, sent_px_per_m), likeliest
                webp = cv2.imencode(".webp", page.picture, (cv2.IMWRITE_WEBP_QUALITY, QUALITY))[1]
                made.append(
                    Thumbnail(self._sender, find, page.stamp_ns, round(page.span_m, 1), classes, webp)
                )
        return made


def _picture(pixels: Array, centre_px: Array, side_px: int) -> Array:
    patch = patch_at(pixels, centre_px, side_px)
    picture = patch.round().astype(np.uint8) if pixels.dtype == np.uint8 else eight_bit(patch)
    return (
        picture if side_px <= SIDE_PX else cv2.resize(picture, (SIDE_PX,) * 2, interpolation=cv2.INTER_AREA)
    )
