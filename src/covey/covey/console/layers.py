"""Grids as images for the map: shaded terrain, likely ground and ground seen."""

import base64
from io import BytesIO
from typing import Any

import numpy as np
from PIL import Image

from covey.console.geometry import degrees
from mot_tracker.map_grid import Grid
from uav_core.columns import Array
from uav_geo.geodesy import LocalFrame

LIKELY_RGB, SEEN_RGB = (240, 130, 0), (0, 150, 90)


def png(rgba: Array) -> bytes:
    """From rows that run north to south."""
    Image.fromarray(rgba.astype(np.uint8)).save(content := BytesIO(), "png", compress_level=3)
    return content.getvalue()


def shading(heights_m: Array, cell_m: float) -> Array:
    """Shadow alone, to lie over any map, for a sun in the north-west. Rows run north; NaN is clear."""
    north, east = np.gradient(heights_m, cell_m)
    lit = (1 + 1.5 * (east - north) / 2**0.5) / np.sqrt(2 * (1 + 2.25 * (east**2 + north**2)))
    return _tinted((30, 40, 60), np.nan_to_num(0.6 * (0.95 - lit)).clip(0, 0.55))


def relief_layer(grid: Grid, heights_m: Array, frame: LocalFrame) -> dict[str, Any]:
    return _layer(grid, shading(heights_m, grid.cell_m), frame)


def likelihood_layer(grid: Grid, values: Array, frame: LocalFrame, most: float = 0.0) -> dict[str, Any]:
    return _layer(grid, _tinted(LIKELY_RGB, 0.5 * np.sqrt(values / (most or values.max())).clip(0, 1)), frame)


def seen_layer(grid: Grid, seen: Array, frame: LocalFrame) -> dict[str, Any]:
    return _layer(grid, _tinted(SEEN_RGB, 0.35 * seen), frame)


def _tinted(rgb: tuple[int, int, int], opacity: Array) -> Array:
    return np.dstack([np.broadcast_to(rgb, (*opacity.shape, 3)), 255 * opacity[::-1]])


def _layer(grid: Grid, rgba: Array, frame: LocalFrame) -> dict[str, Any]:
    """With its north-west, north-east and south-west corners."""
    corners_m = grid.corner_m + grid.cell_m * np.array([[0, 1], [1, 1], [0, 0]]) * grid.shape[::-1]
    image = f"data:image/png;base64,{base64.b64encode(png(rgba)).decode()}"
    return {"image": image, "corners": degrees(corners_m, frame)}
