"""Speed and flow on each section of road, by Edie's definitions over the road and time that were really seen.

Flow is the distance that vehicles travel in a region of road and time, over its area; speed is that distance
over the time that they spend there. A frame adds its detection probability to the area, and each detection
adds one frame's time, so misses cancel; the false alarms expected on the road are taken off. Frames count
only while the camera follows the road: one that follows vehicles would see too many.
Edie, "Discussion of traffic stream measurements and definitions", 1963.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sensor_mgmt.environment.layer import Layer
from sensor_mgmt.environment.roads import SPACING_M, RoadMap
from uav_core import topics
from uav_core.component import Topic, to_ns
from uav_core.equipment import ObjectKind
from uav_core.identity import Identity
from uav_core.messages import Controller, Flows, Scan, Tallies, Tracks
from uav_geo.sight import Sight

LEAST_HITS, SETTLED_HITS = 3, 8  # of a vehicle; and by when its speed is known
GONE_NS = to_ns(3.0)
BESIDE_M = 6.0  # beyond a road's edge, for errors of position
MATCH_M = 15.0  # between a track and its detection
LEAST_OBSERVED_S = 0.5  # a glimpse of a section's end says nothing of it


@dataclass(slots=True)
class _Vehicle:
    seen_ns: int = 0
    hits: int = 0
    along_mps: float = 0.0
    waiting: list[int] = field(default_factory=list)  # the sections of detections not yet counted
    counted_in: set[int] = field(default_factory=set)


class Tallying(Layer):
    name, sources, on_the_ground = "tallies", ("road map", "sight", "goals", "tracker", "detections"), False

    def __init__(self, objects: ObjectKind, identity: Identity) -> None:
        super().__init__(objects, identity)
        self._roads: RoadMap | None = None
        self._sight: Sight | None = None
        self._following = self._changed = False
        self._after_scans: dict[int, Tracks] = {}
        self._vehicles: dict[int, _Vehicle] = {}

    def update(self, source: str, data: Any, now_ns: int) -> None:
        if source == "road map":
            if not self._roads or self._roads.survey != data.survey:
                self._observed_s, self._totals = (
                    np.zeros(len(data.sections)),
                    np.zeros((3, len(data.sections), 2)),
                )
                self._detected_s, self._vehicles = np.zeros(len(data.sections)), {}
            self._roads = data
        elif source == "sight":
            self._sight = data
        elif source == "goals":
            self._following = data[-1].controller == Controller.LINE
        elif source == "tracker":
            self._after_scans = {tracks.stamp_ns: tracks for tracks in data}
        elif self._roads and self._sight:
            for scan in data.scans:
                if self._following and scan.stamp_ns in self._after_scans:
                    self._note_frame(scan, self._after_scans[scan.stamp_ns], self._roads, self._sight)
            self._count(self._sight.optics.camera.period_s, now_ns)

    def messages(self, now_ns: int) -> Iterator[tuple[Topic[Any], Any]]:
        if self._changed and self._roads:
            self._changed, me, sections = False, self.identity, np.arange(len(self._observed_s))
            vehicles, present_s, travelled_m = self._totals
            # Detections that no vehicle has claimed are taken to be like those that one has.
            scale = np.maximum(self._detected_s, 0)[:, None] / np.maximum(
                present_s.sum(axis=1, keepdims=True), 1e-9
            )
            totals = self._observed_s.copy(), vehicles.copy(), scale * present_s, scale * travelled_m
            yield (
                topics.TALLIES,
                Tallies(me.id, me.boot, np.full(len(sections), self._roads.survey), sections, *totals),
            )

    def _note_frame(self, scan: Scan, tracks: Tracks, roads: RoadMap, sight: Sight) -> None:
        camera, road_m = sight.optics.camera, sight.terrain.drape(roads.points_m)
        seen = sight.detection_probability(scan.camera_m, scan.r_map_camera, road_m, scan.zoom)
        if not len(shown := seen.nonzero()[0]):
            return
        seen_s = seen * roads.share * camera.period_s * (1 - self.objects.hidden_share)
        self._observed_s += np.bincount(roads.section, seen_s)
        offsets_m, self._changed = road_m[shown] - scan.camera_m, True
        pixels_per_m2 = (
            (scan.zoom * camera.focal_px) ** 2 * -offsets_m[:, 2] / (offsets_m @ scan.r_map_camera[:, 2]) ** 3
        )
        strip_px = pixels_per_m2 * SPACING_M * 2 * (roads.half_width_m[shown] + BESIDE_M)
        false_alarms = camera.false_alarms_per_frame * strip_px / (camera.width_px * camera.height_px)
        np.subtract.at(self._detected_s, roads.section[shown], camera.period_s * false_alarms)

        points_m = np.delete(scan.points_m, scan.faint, axis=0)
        at, beyond_m = roads.nearest(points_m)
        points_m, at = points_m[beyond_m < BESIDE_M], at[beyond_m < BESIDE_M]
        np.add.at(self._detected_s, roads.section[at], camera.period_s)
        rows = np.flatnonzero(scan.stamp_ns - tracks.seen_ns < 10**6)
        apart_m = np.linalg.norm(points_m[:, None] - tracks.mean[rows, :2], axis=2)
        for point in np.flatnonzero(apart_m.min(axis=1, initial=np.inf) < MATCH_M).tolist():
            row = rows[apart_m[point].argmin()]
            vehicle = self._vehicles.setdefault(int(tracks.id[row]), _Vehicle())
            vehicle.seen_ns, vehicle.hits = scan.stamp_ns, int(tracks.hits[row])
            vehicle.along_mps = (
                complex(*tracks.mean[row, 2:]) * np.exp(-1j * roads.course_rad[at[point]])
            ).real
            vehicle.waiting.append(int(roads.section[at[point]]))

    def _count(self, period_s: float, now_ns: int) -> None:
        for track, vehicle in list(self._vehicles.items()):
            gone = now_ns - vehicle.seen_ns > GONE_NS
            if vehicle.hits >= (LEAST_HITS if gone else SETTLED_HITS):
                for section in vehicle.waiting:
                    new, travelled_m = section not in vehicle.counted_in, period_s * abs(vehicle.along_mps)
                    self._totals[:, section, int(vehicle.along_mps < 0)] += new, period_s, travelled_m
                    vehicle.counted_in.add(section)
                    self._changed = True
                vehicle.waiting = []
            if gone:
                del self._vehicles[track]


class Survey(Layer):
    """The sum of every aircraft's tallies."""

    name, sources, in_the_air = "flows", ("road map", "peer tallies"), False

    def __init__(self, objects: ObjectKind, identity: Identity) -> None:
        super().__init__(objects, identity)
        self._roads: RoadMap | None = None
        self._heard: dict[tuple[int, int], Tallies] = {}
        self._changed = False

    def update(self, source: str, data: Any, now_ns: int) -> None:
        self._changed |= data is not self._roads
        if source == "road map":
            self._roads = data
        else:
            self._heard |= {(each.sender, each.boot): each for each in data}

    def messages(self, now_ns: int) -> Iterator[tuple[Topic[Any], Any]]:
        if not (self._changed and (roads := self._roads)):
            return
        self._changed, totals = False, np.zeros((len(roads.sections), 7))
        for each in self._heard.values():
            ours = (each.survey == roads.survey) & (each.section < len(totals))
            totals[each.section[ours]] += np.column_stack(
                [each.observed_s, each.vehicles, each.present_s, each.travelled_m]
            )[ours]
        observed_s, vehicles, present_s, travelled_m = np.split(totals, [1, 3, 5], axis=1)
        known = np.where(observed_s >= LEAST_OBSERVED_S, 1.0, np.nan)
        lengths_m = np.array([[each.end_m - each.start_m] for each in roads.sections])
        speed_mps = travelled_m / np.where(present_s > 0, present_s, np.nan)
        flow_per_s = travelled_m / (known * observed_s * lengths_m)
        yield topics.FLOWS, Flows(now_ns, observed_s[:, 0], known * vehicles, known * speed_mps, flow_per_s)
