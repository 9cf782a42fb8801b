"""The ground, its roads, its water and its trees, as meshes and textures that are written beside the world.

The ground is cut into land, road and water rather than painted over, so that no pixel is drawn twice.
"""

import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import cv2
import numpy as np
import shapely

from covey_sim.gazebo.palette import Palette
from covey_sim.gazebo.sdf import Colour, prop, visual
from covey_sim.gazebo.shading import ground_shader
from covey_sim.ingredients import WorldSetup
from covey_sim.scenery import Strip
from covey_sim.streams import stream
from uav_core.columns import Array
from uav_core.messages import Figure, Raster
from uav_core.places import Place
from uav_geo.rings import from_parts
from uav_geo.terrain import Terrain

WATERY = re.compile(r"\b(water|river|canal|lake|pond|reservoir|sea|bay)\b", re.IGNORECASE)
SHORE_M = 20.0
HORIZON_M = 10_000.0  # level ground goes on this far beyond the terrain
SAG_M, MOST_CELLS = 0.05, 250  # between the triangles and the true ground; on a side
TILES = 4  # on a side, so that a camera skips those out of its view
TEXTURE_PX, TEXTURE_M, STONES = 1024, 160.0, 250
TREE_RADIUS_M, TREE_HEIGHT_M, TREE_SIDES, MOST_TREES = 2.0, 7.0, 5, 20_000


def landscape(setup: WorldSetup, places: Sequence[Place], palette: Palette, folder: Path) -> Element:
    terrain, rng = Terrain(setup.terrain), stream(setup.seed, "scenery")
    cells = _cells(setup.terrain)
    strips = setup.scenery.strips
    roads = shapely.union_all([_ground_of(each) for each in strips if each.kind != "canal"])
    waters = [from_parts(p.parts) for p in places if p.kind.figure == Figure.AREA and WATERY.search(p.name)]
    if setup.objects.label == "boat" and not waters:
        waters = [setup.area.buffer(SHORE_M)]
    water = shapely.union_all(waters + [_ground_of(each) for each in strips if each.kind == "canal"]) - roads
    land = shapely.box(*shapely.total_bounds(cells)) - roads - water
    covers = {
        "land": (land, _land_texture(palette, rng)),
        "road": (roads, _mottled(palette.road, 0.04, rng)),
        "water": (water, _mottled(palette.water, 0.10, rng)),
    }
    visuals = []
    for name, (ground, texture) in covers.items():
        if not ground.is_empty:
            image = folder / f"{name}.png"
            cv2.imwrite(str(image), (255 * texture.clip(0, 1)[..., ::-1]).astype(np.uint8))
            faces = terrain.drape(_triangles(cells, ground).reshape(-1, 2)).reshape(-1, 3, 3)
            for mesh in _write_tiles(folder / name, faces):
                visuals.append(each := visual("mesh", (1, 1, 1), uri=mesh))
                each.append(ground_shader(image, TEXTURE_M))
    faces = _cones(terrain.drape(_trees_m(setup, land & setup.area, rng)), rng)
    visuals += [visual("mesh", palette.tree, uri=mesh) for mesh in _write_tiles(folder / "trees", faces)]
    return prop("landscape", *visuals)


def _ground_of(strip: Strip) -> Any:
    """Its gaps are left as land. Its own ends are round, so that two strips join."""
    seen, ends = shapely.MultiLineString(strip.seen), shapely.points([strip.points[0], strip.points[-1]])
    caps = shapely.multipoints(ends[shapely.dwithin(seen, ends, 1e-6)]).buffer(strip.width_m / 2, quad_segs=3)
    return seen.buffer(strip.width_m / 2, quad_segs=3, cap_style="flat") | caps


def _cells(raster: Raster) -> Array:
    """Squares that are small enough for the ground's twist, and a border that reaches the horizon."""
    heights_m = raster.values.reshape(-1, raster.columns)
    sag_m = np.abs(np.diff(np.diff(heights_m, axis=0), axis=1)).max() / 4
    cuts = max(math.ceil(math.sqrt(sag_m / SAG_M)), 1)
    edges = []
    for first_m, count in zip(raster.corner_m + raster.cell_m / 2, heights_m.shape[::-1], strict=True):
        last_m = first_m + (count - 1) * raster.cell_m
        inner = np.linspace(first_m, last_m, min((count - 1) * cuts, MOST_CELLS) + 1)
        edges.append(np.concatenate([[first_m - HORIZON_M], inner, [last_m + HORIZON_M]]))
    east_m, north_m = edges[0], edges[1][:, None]
    return shapely.box(east_m[:-1], north_m[:-1], east_m[1:], north_m[1:]).ravel()


def _triangles(cells: Array, ground: Any) -> Array:
    """Corners (n, 3, 2), anticlockwise, that cover the ground and cross no cell's edge."""
    shapely.prepare(ground)
    pieces = cells[shapely.intersects(ground, cells)]
    cut = ~shapely.contains(ground, pieces)
    pieces[cut] = shapely.intersection(pieces[cut], ground)
    pieces = shapely.get_parts(pieces)
    triangles = shapely.get_parts(shapely.constrained_delaunay_triangles(pieces[shapely.area(pieces) > 0]))
    return shapely.get_coordinates(shapely.orient_polygons(triangles)).reshape(-1, 4, 2)[:, :3]


def _write_tiles(stem: Path, faces: Array) -> Iterator[Path]:
    """Triangles (n, 3, 3) as Wavefront files."""
    if not len(faces):
        return
    middles_m = faces[:, :, :2].mean(axis=1).T
    column, row = (np.digitize(m, np.quantile(m, np.arange(1, TILES) / TILES)) for m in middles_m)
    tiles = column * TILES + row
    for tile in np.unique(tiles):
        own = faces[tiles == tile]
        normals = np.cross(own[:, 1] - own[:, 0], own[:, 2] - own[:, 0])
        corners = np.arange(3 * len(own)).reshape(-1, 3)
        with (path := stem.with_name(f"{stem.name}{tile}.obj")).open("w") as file:
            np.savetxt(file, own.reshape(-1, 3), "v %.3f %.3f %.3f")
            np.savetxt(file, normals / np.linalg.norm(normals, axis=1, keepdims=True), "vn %.3f %.3f %.3f")
            np.savetxt(file, np.dstack([corners, corners // 3]).reshape(-1, 6) + 1, "f" + " %d//%d" * 3)
        yield path


def _noise(rng: np.random.Generator, roughness: float) -> Array:
    """Of unit variance, with amplitude falling as a power of frequency. Its edges meet."""
    frequency = np.hypot(np.fft.fftfreq(TEXTURE_PX)[:, None], np.fft.rfftfreq(TEXTURE_PX)) * TEXTURE_PX
    spectrum = (
        np.fft.rfft2(rng.standard_normal((TEXTURE_PX, TEXTURE_PX))) / np.hypot(frequency, 4) ** roughness
    )
    noise = np.fft.irfft2(spectrum)
    return (noise - noise.mean()) / noise.std()


def _mottled(colour: Colour | Array, depth: float, rng: np.random.Generator) -> Array:
    return np.multiply(colour, 1 + depth * _noise(rng, 1.0)[..., None])


def _land_texture(palette: Palette, rng: np.random.Generator) -> Array:
    """Grass and bare earth, with stones the size of a person for the detector to reject."""
    bare = 1 / (1 + np.exp(2 - 3 * _noise(rng, 1.6)[..., None]))
    ground = np.multiply(palette.grass, 1 - bare) + np.multiply(palette.earth, bare)
    for x, y, across, along, turn in rng.integers(
        (8, 8, 1, 1, 0), (*[TEXTURE_PX - 8] * 2, 5, 7, 180), (STONES, 5)
    ):
        cv2.ellipse(ground, (x, y), (across, along), float(turn), 0, 360, palette.stone, cv2.FILLED)
    return _mottled(ground, 0.08, rng)


def _trees_m(setup: WorldSetup, wooded: Any, rng: np.random.Generator) -> Array:
    """As many as hide `hidden_share` of the ground from a camera 45° above it. None is on a still object."""
    if wooded.is_empty:
        return np.empty((0, 2))
    per_m2 = -math.log1p(-setup.objects.hidden_share) / (TREE_RADIUS_M * (TREE_HEIGHT_M + math.pi))
    count = min(round(per_m2 * wooded.envelope.area), MOST_TREES)
    places_m = rng.uniform(wooded.bounds[:2], wooded.bounds[2:], (count, 2))
    taken = shapely.multipoints([*setup.homes_m[:, :2], *(path.points_m[0] for path in setup.paths)])
    free = wooded - taken.buffer(1.3 * TREE_RADIUS_M + setup.objects.size_m / 2, quad_segs=2)
    return places_m[shapely.contains_xy(free, *places_m.T)]


def _cones(feet_m: Array, rng: np.random.Generator) -> Array:
    """The triangles (n, 3, 3) of trees that stand at `feet_m`."""
    sizes = rng.uniform(0.7, 1.3, (len(feet_m), 1, 1))
    turns = math.tau * (rng.random((len(feet_m), 1)) + np.arange(TREE_SIDES) / TREE_SIDES)
    rim = TREE_RADIUS_M * np.stack([np.cos(turns), np.sin(turns), np.zeros_like(turns)], axis=2)
    top = np.broadcast_to((0, 0, TREE_HEIGHT_M), rim.shape)
    corners = [feet_m[:, None] + sizes * each for each in (rim, np.roll(rim, -1, axis=1), top)]
    return np.stack(corners, axis=2).reshape(-1, 3, 3)
