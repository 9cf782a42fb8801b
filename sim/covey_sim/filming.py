"""A world whose cameras give real frames."""

import math

import numpy as np

from covey_sim.cover import Cover
from covey_sim.ingredients import WorldSetup
from covey_sim.painter import Painter, Solid
from covey_sim.seeing import Eye
from covey_sim.streams import stream
from uav_core.camera import Optics
from uav_core.columns import Array
from uav_geo.terrain import Terrain
from uav_perception.recognition.shapes import SHAPES
from uav_perception.views import View

LEAST_STEP_M = 0.02  # for an object to turn to face its way
MARGIN = 1.2  # of the frame, within which objects are drawn


class Studio:
    def __init__(self, setup: WorldSetup, terrain: Terrain) -> None:
        self._terrain, self._seed = terrain, setup.seed
        self._optics, self._is_thermal = (
            Optics(setup.camera, setup.objects.size_m),
            setup.camera.spectrum == "thermal",
        )
        self._painter = Painter(self._optics, terrain, setup.scenery.strips, stream(setup.seed, "scenery"))
        self._cover = Cover(setup.objects, stream(setup.seed, "cover"))
        self._shape = next(shape for shape in SHAPES if shape.label == setup.objects.label)
        self._solids: dict[int, Solid] = {}
        self._headings_rad = stream(setup.seed, "headings").uniform(0, math.tau, len(setup.paths))
        self._last_m = np.full((len(setup.paths), 2), np.nan)
        self._present, self._places_m = np.empty(0, int), np.empty((0, 3))

    def arrange(self, present: Array, places_m: Array) -> None:
        steps_m = places_m[:, :2] - self._last_m[present]
        moved = np.hypot(*steps_m.T) > LEAST_STEP_M
        self._headings_rad[present[moved]] = np.arctan2(steps_m[moved, 1], steps_m[moved, 0])
        self._present, self._places_m, self._last_m[present] = present, places_m, places_m[:, :2]

    def film(self, eye: Eye, rng: np.random.Generator, stamp_ns: int, view: View) -> None:
        eye.take(self.frame(view, rng), stamp_ns)

    def frame(self, view: View, rng: np.random.Generator) -> Array:
        offsets_m = (self._places_m - view.camera_m) @ view.r_map_camera
        reach_m = MARGIN * offsets_m[:, 2:] * self._optics.centre_px / (view.zoom * self._optics.focal_px)
        rows = np.flatnonzero((np.abs(offsets_m[:, :2]) < reach_m).all(axis=1))
        if len(rows):
            places_m = self._places_m[rows]
            rows = rows[
                self._terrain.in_sight(view.camera_m, places_m)
                & self._cover.in_sight(view.camera_m, places_m)
            ]
        solids = []
        for index, place_m in zip(self._present[rows].tolist(), self._places_m[rows], strict=True):
            if index not in self._solids:
                self._solids[index] = Solid(self._shape, self._is_thermal, stream(self._seed, "solid", index))
            solids.append(
                (self._solids[index], self._solids[index].placed_m(place_m, self._headings_rad[index]))
            )
        return self._painter.frame(view, solids, rng)
