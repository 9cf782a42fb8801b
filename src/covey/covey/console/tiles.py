"""Web Mercator tiles from the operator's own MBTiles, GeoTIFF or elevation model."""

import math
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import lru_cache
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image
from rasterio.enums import ColorInterp, Resampling
from rasterio.vrt import WarpedVRT
from rasterio.warp import transform_bounds

from covey.console.draft import Use
from covey.console.layers import png, shading
from uav_core.errors import InputError
from uav_core.textfile import stated_format
from uav_geo.elevation import hgt_corner, read_heights
from uav_geo.geotiff import north_up, opened

MERCATOR, EARTH_M = "EPSG:3857", 2 * math.pi * 6_378_137
SIDE, MAX_ZOOM = 256, 22
QUERY_S = 5.0
# The uses of each format.
RASTERS: dict[str, tuple[Use, ...]] = {
    ".mbtiles": ("none", "base_map"),
    ".hgt": ("none", "terrain"),
    **dict.fromkeys((".tif", ".tiff"), ("none", "terrain", "base_map", "likelihood")),
}
Bounds = tuple[float, float, float, float]


def inspect(path: Path) -> tuple[Use, Bounds]:
    """What a file of one of the RASTERS seems to be, and where it is. Raises InputError if it is no use."""
    if stated_format(path) == ".hgt":
        read_heights(path, MERCATOR, np.zeros(2), 1.0, (2, 2))
        south, west = hgt_corner(path)
        return "terrain", (west, south, west + 1, south + 1)
    if stated_format(path) != ".mbtiles":
        with opened(path) as source:
            is_image = source.count > 1 or source.dtypes[0] == "uint8"
            if is_image and source.dtypes[0] != "uint8":
                raise InputError(f"{path}: an image must have 8 bits a band, and terrain one band.")
            return "base_map" if is_image else "terrain", transform_bounds(
                source.crs, "EPSG:4326", *source.bounds
            )
    with _mbtiles(path) as tiles:
        zoom, content = tiles.execute(
            "select zoom_level, tile_data from tiles order by 1 desc limit 1"
        ).fetchone()
        spans = "min(tile_column), min(tile_row), max(tile_column) + 1, max(tile_row) + 1"
        edges = tiles.execute(f"select {spans} from tiles where zoom_level = ?", [zoom]).fetchone()
        _decoded(content, path)
        edges_m = (EARTH_M * (each / 2.0**zoom - 0.5) for each in edges)
        return "base_map", transform_bounds(MERCATOR, "EPSG:4326", *edges_m)


@lru_cache(maxsize=256)
def tile(path: Path, use: Use, zoom: int, x: int, y: int) -> bytes:
    """A PNG, or nothing where the file has nothing."""
    if stated_format(path) == ".mbtiles":
        return _stored_tile(path, zoom, x, y)
    cell_m = EARTH_M / 2**zoom / SIDE
    corner_m = EARTH_M * (np.array([x, 2**zoom - 1 - y]) / 2**zoom - 0.5)
    if use == "terrain":
        heights_m = read_heights(
            path, MERCATOR, corner_m - cell_m, cell_m, (SIDE + 2, SIDE + 2), Resampling.cubic_spline
        )
        stretch = math.cosh(2 * math.pi * corner_m[1] / EARTH_M)
        return png(shading(heights_m, cell_m / stretch)[1:-1, 1:-1])
    with opened(path) as source:
        has_palette, has_alpha = (
            each in source.colorinterp for each in (ColorInterp.palette, ColorInterp.alpha)
        )
        grid = {"transform": north_up(corner_m, cell_m, (SIDE, SIDE)), "width": SIDE, "height": SIDE}
        resampling = Resampling.nearest if has_palette else Resampling.bilinear
        with WarpedVRT(
            source, crs=MERCATOR, resampling=resampling, add_alpha=not has_alpha, **grid
        ) as warped:
            rgb = warped.read([1, 2, 3] if source.count > 2 else [1, 1, 1]).transpose(1, 2, 0)
            opacity = warped.read(warped.colorinterp.index(ColorInterp.alpha) + 1)
        if has_palette:
            colours = source.colormap(1)
            rgb = np.array([colours.get(index, (0, 0, 0))[:3] for index in range(256)])[rgb[..., 0]]
    return png(np.dstack([rgb, opacity]))


def _stored_tile(path: Path, zoom: int, x: int, y: int) -> bytes:
    """Enlarged from the nearest coarser one, if need be. MBTiles count rows from the south."""
    query = "select tile_data from tiles where zoom_level = ? and tile_column = ? and tile_row = ?"
    with _mbtiles(path) as tiles:
        for up in range(min(zoom, 8) + 1):
            if row := tiles.execute(query, [zoom - up, x >> up, 2 ** (zoom - up) - 1 - (y >> up)]).fetchone():
                image = _decoded(row[0], path)
                side = image.width / 2**up
                left, top = side * (x % 2**up), side * (y % 2**up)
                box = left, top, left + side, min(top + side, image.height)
                return png(np.array(image.resize((SIDE, SIDE), Image.Resampling.BILINEAR, box)))
    return b""


@contextmanager
def _mbtiles(path: Path) -> Iterator[sqlite3.Connection]:
    deadline_s = time.monotonic() + QUERY_S
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True)) as tiles:
            tiles.set_progress_handler(lambda: time.monotonic() > deadline_s, 10_000)
            yield tiles
    except (sqlite3.Error, TypeError, OverflowError):
        raise InputError(f"{path}: not an MBTiles file with indexed tiles in it. Export it again.") from None


def _decoded(content: bytes, path: Path) -> Image.Image:
    try:
        image = Image.open(BytesIO(content), formats=("PNG", "JPEG", "WEBP"))
        if max(image.size) <= 8 * SIDE:
            return image.convert("RGBA")
    except (OSError, Image.DecompressionBombError):
        pass
    raise InputError(f"{path}: its tiles are not PNG, JPEG or WebP images. Export raster tiles, not vector.")
