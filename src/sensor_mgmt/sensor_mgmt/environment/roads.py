"""A mission's roads, and which tracks keep to them."""

import math
import zlib
from typing import Any, NamedTuple

import numpy as np
import shapely
from scipy.spatial import KDTree

from sensor_mgmt.environment.layer import NominalLayer
from uav_core.columns import Array
from uav_core.equipment import ObjectKind
from uav_core.identity import Identity
from uav_core.messages import Mission
from uav_core.places import PlaceKind, places_of

SPACING_M = 5.0  # of the points that stand for a road
BEND_POINTS = 4  # on each side, over which direction and curvature are taken
OFF_ROAD_M = 100.0  # the width of ground over which an object that ignores the road might be
ACROSS_MPS = 0.5  # of a change of lane


class Section(NamedTuple):
    road: str
    start_m: float
    end_m: float


class RoadMap:
    """Points along every road. Arrays have a row for each."""

    def __init__(self, mission: Mission) -> None:
        self.sections: list[Section] = []
        rows = [np.empty((0, 7))]
        for road in (place for place in places_of(mission) if place.kind == PlaceKind.ROAD):
            line = shapely.linestrings(road.parts[0])
            count = max(round(line.length / road.section_m), 1)
            each = max(math.ceil(line.length / count / SPACING_M), 2)
            step_m, number = line.length / count / each, np.arange(count * each)
            at = shapely.get_coordinates(line.interpolate((number + 0.5) * step_m)) @ (1, 1j)
            ahead, behind = np.minimum(number + BEND_POINTS, number[-1]), np.maximum(number - BEND_POINTS, 0)
            course_rad = np.unwrap(np.angle(at[ahead] - at[behind]))
            curvature = (course_rad[ahead] - course_rad[behind]) / ((ahead - behind) * step_m)
            constants = np.full(len(at), road.width_m / 2), np.full(len(at), 1 / each)
            rows.append(
                np.column_stack(
                    [at.real, at.imag, course_rad, curvature, *constants, len(self.sections) + number // each]
                )
            )
            self.sections += [
                Section(road.name, line.length * i / count, line.length * (i + 1) / count)
                for i in range(count)
            ]
        table = np.vstack(rows)
        self.points_m, self.section = table[:, :2], table[:, 6].astype(int)
        self.course_rad, self.curvature, self.half_width_m = table[:, 2:5].T
        self.share = table[:, 5]  # of its section
        self.survey = zlib.crc32(table.round(1).tobytes() + mission.id.to_bytes(8, "little", signed=True))
        self._tree = KDTree(self.points_m)

    def nearest(self, points_m: Array) -> tuple[Array, Array]:
        """The row nearest to each of the points (n, 2), and how far each is beyond the road's edge."""
        away_m, rows = self._tree.query(points_m)
        return rows, np.maximum(
            np.sqrt(np.maximum(away_m**2 - SPACING_M**2 / 4, 0.0)) - self.half_width_m[rows], 0.0
        )


class OnRoad(NominalLayer):
    name, sources = "roads", ("road map", "tracks")
    states = ("on", "off")
    on_the_ground, sojourn_s = False, 20.0

    def __init__(self, objects: ObjectKind, identity: Identity) -> None:
        super().__init__(objects, identity)
        self._map: RoadMap | None = None
        self.course_rad, self.turn_rate_radps = np.empty(0), np.empty(0)  # of the road, for each as it is now

    def update(self, source: str, data: Any, now_ns: int) -> None:
        if source == "road map":
            self._map = data
            return
        roads = self._map
        self.keep(list(data.rows) if roads else [])
        if not (roads and self.rows):
            return
        at, beyond_m = roads.nearest(data.mean[:, :2])
        velocity = data.mean[:, 2:] @ (1, 1j) * np.exp(-1j * roads.course_rad[at])
        P, rows = data.covariance[data.fresh], data.fresh
        across = ACROSS_MPS**2 + (P[:, 2, 2] + P[:, 3, 3]) / 2 + (0.1 * velocity.real[rows]) ** 2
        on = np.exp(
            -(beyond_m[rows] ** 2) / (P[:, 0, 0] + P[:, 1, 1]) - velocity.imag[rows] ** 2 / across / 2
        )
        self.weigh(
            rows,
            np.column_stack([on / (2 * roads.half_width_m[at[rows]]), np.full(len(rows), 1 / OFF_ROAD_M)]),
        )
        at = roads.nearest(data.predicted(now_ns)[0][:, :2])[0]
        self.course_rad, self.turn_rate_radps = roads.course_rad[at], roads.curvature[at] * velocity.real
