"""Draws camera frames: textured ground, roads and canals, and objects as solids.

It shares only the objects' shapes with the recogniser. Faces are filled on a finer grid and averaged, and
each object has its own proportions and its own temperatures.
"""

import cv2
import numpy as np
import shapely

from covey_sim.scenery import Strip
from uav_core.camera import Optics
from uav_core.columns import Array
from uav_geo.terrain import Terrain
from uav_perception.recognition.shapes import FACES, Shape, radiance_profiles
from uav_perception.views import View

TEXELS, TEXEL_M, FIELDS = 2048, 0.5, 150  # the texture repeats after a kilometre
GRID_PX = 16  # between rays that are followed to the ground
FINER, SHIFT = 4, 4
BLUR_PX, NOISE_LEVELS, SPARE_NOISE_PX = 0.7, 2.0, 64
FURTHEST_M, PIECE_M = 5000.0, 10.0
THERMAL_GROUND, THERMAL_CONTRAST = 90.0, 100.0  # grey levels
GRASS = np.array([60.0, 110.0, 90.0])  # blue, green, red
# By spectrum and kind.
STRIP_COLOURS: dict[str, dict[str, tuple[int, ...]]] = {
    "thermal": {"road": (112,), "runway": (112,), "canal": (66,)},
    "colour": {"road": (112, 112, 116), "runway": (130, 135, 135), "canal": (105, 88, 58)},
}
PAINTS = ((40, 40, 220), (30, 140, 245), (200, 90, 30), (235, 235, 235), (40, 215, 235))


class Solid:
    """One object, made from a shape."""

    def __init__(self, shape: Shape, is_thermal: bool, rng: np.random.Generator) -> None:
        stretch = np.exp(shape.size_sigma * rng.standard_normal(3).clip(-2, 2))
        self.faces_m = (
            np.array([block.corners_m for block in shape.blocks])[:, FACES].reshape(-1, 4, 3) * stretch
        )
        self.storeys = np.repeat([block.storey for block in shape.blocks], len(FACES))
        radiance = radiance_profiles(shape, 1, rng).reshape(-1, 1)
        paint = np.array(PAINTS[rng.integers(len(PAINTS))]) * (0.6 + 0.4 * radiance / radiance.max())
        self.colours = (THERMAL_GROUND + THERMAL_CONTRAST * radiance if is_thermal else paint).clip(0, 255)

    def placed_m(self, place_m: Array, heading_rad: float) -> Array:
        cos, sin = np.cos(heading_rad), np.sin(heading_rad)
        return self.faces_m @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]) + place_m


class Painter:
    def __init__(self, optics: Optics, terrain: Terrain, strips: tuple[Strip, ...], rng: np.random.Generator):
        self._optics, self._terrain, camera = optics, terrain, optics.camera
        self._texture = _texture(camera.spectrum == "thermal", rng)
        self._strips = [(STRIP_COLOURS[camera.spectrum][each.kind], self._quads_m(each)) for each in strips]
        self._size = camera.width_px, camera.height_px
        self._cells = [-(-side // GRID_PX) + 2 for side in self._size]
        self._grid_px = (np.indices(self._cells[::-1])[::-1].reshape(2, -1).T - 0.5) * GRID_PX
        shape = camera.height_px + SPARE_NOISE_PX, camera.width_px + SPARE_NOISE_PX, *self._texture.shape[2:]
        self._noise = np.rint(rng.normal(0, NOISE_LEVELS, shape)).astype(np.int8)

    def frame(self, view: View, solids: list[tuple[Solid, Array]], rng: np.random.Generator) -> Array:
        """Each solid comes with its faces as they are placed."""
        image = self._ground(view)
        for colour, quads_m in self._strips:
            for quad_px in self._in_frame(view, quads_m)[1]:
                corners = np.rint((quad_px - 0.5) * 2**SHIFT).astype(np.int32)
                cv2.fillConvexPoly(image, corners, colour, cv2.LINE_8, SHIFT)
        for solid, faces_m in sorted(solids, key=lambda each: -np.linalg.norm(each[1][0, 0] - view.camera_m)):
            self._draw(image, view, solid, faces_m)
        right, down = rng.integers(SPARE_NOISE_PX, size=2)
        noise = self._noise[down : down + self._size[1], right : right + self._size[0]]
        return cv2.add(cv2.GaussianBlur(image, (3, 3), BLUR_PX), noise, dtype=cv2.CV_8U)

    def _ground(self, view: View) -> Array:
        rays = self._optics.rays(view.r_map_camera, self._grid_px, view.zoom)
        ranges_m = np.minimum(self._terrain.ranges_m(view.camera_m, rays), FURTHEST_M)
        texels = (view.camera_m[:2] % (TEXELS * TEXEL_M) + ranges_m[:, None] * rays[:, :2]) / TEXEL_M
        coarse = texels.reshape(*self._cells[::-1], 2).astype(np.float32)
        # A texel covers several pixels, so half of them are enough.
        fine = cv2.resize(coarse, None, fx=GRID_PX // 2, fy=GRID_PX // 2)[GRID_PX // 2 :, GRID_PX // 2 :]
        half = cv2.remap(self._texture, fine, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
        return cv2.resize(half, None, fx=2, fy=2)[: self._size[1], : self._size[0]].copy()

    def _in_frame(self, view: View, quads_m: Array) -> tuple[Array, Array]:
        """Which of the quadrilaterals (n, 4, 3) touch the frame, and their pixels."""
        ahead = np.flatnonzero(((quads_m - view.camera_m) @ view.r_map_camera[:, 2]).min(axis=1) > 1.0)
        quads_px = self._optics.project(*view[:2], quads_m[ahead].reshape(-1, 3), view.zoom).reshape(-1, 4, 2)
        touch = ((quads_px.max(axis=1) > 0) & (quads_px.min(axis=1) < self._size)).all(axis=1)
        return ahead[touch], quads_px[touch]

    def _draw(self, image: Array, view: View, solid: Solid, faces_m: Array) -> None:
        rows, quads_px = self._in_frame(view, faces_m)
        if not len(rows):
            return
        left, top = np.maximum(np.floor(quads_px.min(axis=(0, 1))), 0).astype(int)
        right, bottom = np.minimum(np.ceil(quads_px.max(axis=(0, 1))), self._size).astype(int)
        patch = cv2.resize(
            image[top:bottom, left:right], None, fx=FINER, fy=FINER, interpolation=cv2.INTER_NEAREST
        )
        middles_m = faces_m[rows].mean(axis=1)
        normals = np.cross(faces_m[rows, 2] - faces_m[rows, 0], faces_m[rows, 3] - faces_m[rows, 1])
        facing = (normals * (view.camera_m - middles_m)).sum(axis=1) > 0
        blocks_m = faces_m.reshape(-1, len(FACES) * 4, 3).mean(axis=1)[rows // len(FACES)]
        order = np.lexsort((-np.hypot(*(blocks_m - view.camera_m)[:, :2].T), solid.storeys[rows]))
        for k in order[facing[order]]:
            corners = np.rint(((quads_px[k] - (left, top)) * FINER - 0.5) * 2**SHIFT).astype(np.int32)
            cv2.fillConvexPoly(patch, corners, solid.colours[rows[k]].tolist(), cv2.LINE_8, SHIFT)
        image[top:bottom, left:right] = cv2.resize(
            patch, (right - left, bottom - top), interpolation=cv2.INTER_AREA
        )

    def _quads_m(self, strip: Strip) -> Array:
        quads_m = [np.empty((0, 4, 3))]
        for line in strip.seen:
            middle_m = shapely.get_coordinates(line.segmentize(PIECE_M))
            forward = np.gradient(middle_m, axis=0)
            aside_m = forward[:, ::-1] * (-1, 1) * strip.width_m / 2 / (np.hypot(*forward.T)[:, None] + 1e-9)
            left_m, right_m = self._terrain.drape(middle_m + aside_m), self._terrain.drape(middle_m - aside_m)
            quads_m.append(np.stack([left_m[:-1], left_m[1:], right_m[1:], right_m[:-1]], axis=1))
        return np.concatenate(quads_m)


def _texture(is_thermal: bool, rng: np.random.Generator) -> Array:
    """Fields of different crops, mottled at every scale."""
    mottle = np.zeros((TEXELS, TEXELS), np.float32)
    for cells in (32, 128, 512, 2048):
        mottle += cv2.resize(rng.standard_normal((cells, cells), np.float32), (TEXELS, TEXELS))
    seeds = np.ones((TEXELS // 2, TEXELS // 2), np.uint8)
    seeds[*rng.integers(TEXELS // 2, size=(2, FIELDS))] = 0
    field = cv2.distanceTransformWithLabels(seeds, cv2.DIST_L2, 5)[1].repeat(2, 0).repeat(2, 1)
    crops = rng.standard_normal((FIELDS + 1, 3), np.float32)
    if is_thermal:
        return (THERMAL_GROUND + 5 * crops[field, 0] + 2.5 * mottle).clip(0, 255).astype(np.uint8)
    colours = (GRASS + 12 * crops[:, :1] + (4, 8, 14) * crops[:, [1, 1, 2]]).astype(np.float32)
    return (colours[field] * (1 + 0.05 * mottle[..., None])).clip(0, 255).astype(np.uint8)
