"""Events at the mission's zones and count lines. Only a fresh sighting makes one, never a prediction."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import shapely

from sensor_mgmt.environment.activity import Activity
from sensor_mgmt.environment.layer import Layer
from sensor_mgmt.environment.tracks import TrackLayer
from uav_core import topics
from uav_core.component import Topic
from uav_core.equipment import ObjectKind
from uav_core.identity import Identity
from uav_core.messages import Happening, Mission, ZoneEvents
from uav_core.messages.sensing import CONFIRMED_HITS
from uav_core.places import PlaceKind, places_of
from uav_geo.rings import from_parts

CLEAR_SIGMAS = 2.0  # nearer than this to an edge, a track stays on the side where it was
SURE = 0.9
FORGET_NS = 600 * 10**9  # a track that has left the picture may come back under its id until then


class Zones(Layer):
    name, sources, in_the_air = "zones", ("mission", "tracks", "activity"), False

    def __init__(self, objects: ObjectKind, identity: Identity) -> None:
        super().__init__(objects, identity)
        self._mission: Mission | None = None
        self._places: list[tuple[int, str, Any, Any]] = []  # number, name, edge, and area or None
        # By place and track: when, where, and whether inside.
        self._clear: dict[tuple[str, int], tuple[int, Any, bool]] = {}
        self._was_moving: set[int] = set()
        self._events: list[tuple[int, int, Happening]] = []

    def extrapolate(self, step_s: float) -> None:
        self._events = []

    def update(self, source: str, data: Any, now_ns: int) -> None:
        if source == "mission" and data is not self._mission:
            self._mission, self._places = data, []
            for number, place in enumerate(places_of(data)):
                if place.kind == PlaceKind.ZONE:
                    self._places.append(
                        (number, place.name, from_parts(place.parts).boundary, from_parts(place.parts))
                    )
                elif place.kind == PlaceKind.COUNT_LINE:
                    self._places.append(
                        (number, place.name, shapely.MultiLineString(list(place.parts)), None)
                    )
        elif source == "tracks" and self._places:
            self._clear = {key: each for key, each in self._clear.items() if now_ns - each[0] < FORGET_NS}
            self._note_moves(data, now_ns)
        elif source == "activity" and self._places:
            self._note_stops(data)

    def messages(self, now_ns: int) -> Iterator[tuple[Topic[Any], Any]]:
        if self._events:
            yield topics.ZONE_EVENTS, ZoneEvents(now_ns, *np.transpose(self._events))

    def _note_moves(self, tracks: TrackLayer, now_ns: int) -> None:
        rows = tracks.fresh[tracks.hits[tracks.fresh] >= CONFIRMED_HITS]
        points, P = shapely.points(tracks.mean[rows, :2]), tracks.covariance[rows]
        margin_m = CLEAR_SIGMAS * np.sqrt((P[:, 0, 0] + P[:, 1, 1]) / 2)
        for number, name, edge, area in self._places:
            clear = shapely.distance(edge, points) > margin_m
            for track, point in zip(tracks.id[rows[clear]].tolist(), points[clear], strict=True):
                _, before, was_inside = self._clear.get((name, track), (0, None, False))
                inside = bool(area and area.contains(point))
                self._clear[name, track] = now_ns, point, inside
                if inside != was_inside:
                    self._events.append((number, track, Happening.ENTERED if inside else Happening.LEFT))
                elif not area and before and (rightwards := _crossings(edge, before, point)):
                    crossed = Happening.CROSSED_RIGHTWARDS if rightwards > 0 else Happening.CROSSED_LEFTWARDS
                    self._events.append((number, track, crossed))

    def _note_stops(self, activity: Activity) -> None:
        self._was_moving &= activity.rows.keys()
        for track, still in zip(activity.rows, activity.probability[:, Activity.STILL].tolist(), strict=True):
            assert isinstance(track, int)
            if still < 1 - SURE:
                self._was_moving.add(track)
            elif still > SURE and track in self._was_moving:
                self._was_moving.remove(track)
                zones = (
                    number
                    for number, name, _, _ in self._places
                    if self._clear.get((name, track), [False])[-1]
                )
                self._events += [(number, track, Happening.STOPPED) for number in zones]


def _crossings(lines: Any, start: Any, end: Any) -> int:
    """Of a straight move, to the right of the lines less those to the left."""
    p, q, net = complex(start.x, start.y), complex(end.x, end.y), 0
    for line in shapely.get_parts(lines):
        corners = shapely.get_coordinates(line) @ (1, 1j)
        a, along = corners[:-1], np.diff(corners)
        from_left, to_left = (((each - a) * along.conj()).imag > 0 for each in (p, q))
        between = np.diff(((corners - p) * (q - p).conjugate()).imag > 0)
        net += int((between * (from_left.astype(int) - to_left)).sum())
    return net
