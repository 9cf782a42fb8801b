"""Ground heights from a GeoTIFF or an SRTM tile, on a grid in the map frame."""

import math
import re
from pathlib import Path

import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio.enums import Resampling
from rasterio.warp import reproject

from uav_core.errors import InputError
from uav_core.textfile import read_bytes, stated_format
from uav_geo.geotiff import north_up, warped

HGT_SIDES, HGT_VOID = (1201, 3601), -32768
LOWEST_M, HIGHEST_M = -500, 9000  # beyond these, a value stands for no data


def read_heights(
    path: Path,
    crs: str,
    corner_m: NDArray[np.float64],
    cell_m: float,
    shape: tuple[int, int],
    resampling: Resampling = Resampling.bilinear,
) -> NDArray[np.float64]:
    """Metres at the middle of each cell [row north, column east]; NaN where the file has none."""
    if stated_format(path) != ".hgt":
        heights_m = warped(path, crs, corner_m, cell_m, shape, resampling)
        return np.where((heights_m >= LOWEST_M) & (heights_m <= HIGHEST_M), heights_m, np.nan)
    content = read_bytes(path, 2 * max(HGT_SIDES) ** 2)
    side = math.isqrt(len(content) // 2)
    if side not in HGT_SIDES or len(content) != 2 * side**2:
        raise InputError(f"{path}: not a whole SRTM tile of 1201 or 3601 heights a side. Copy it again.")
    south, west = hgt_corner(path)
    step, heights_m = 1 / (side - 1), np.full(shape, np.nan)
    reproject(
        np.frombuffer(content, ">i2").reshape(side, side).astype(np.int16),
        heights_m,
        src_transform=rasterio.Affine(step, 0, west - step / 2, 0, -step, south + 1 + step / 2),
        src_crs="EPSG:4326",
        src_nodata=HGT_VOID,
        dst_transform=north_up(corner_m, cell_m, shape),
        dst_crs=crs,
        dst_nodata=np.nan,
        resampling=resampling,
    )
    return heights_m[::-1]


def hgt_corner(path: Path) -> tuple[int, int]:
    """South and west."""
    if not (corner := re.search(r"([NS])(\d\d)([EW])(\d\d\d)", path.name.upper())):
        raise InputError(f"{path}: only its name says where a tile is. Name it like N44W072.hgt.")
    south, west = (int(corner[i + 1]) * (-1 if corner[i] in "SW" else 1) for i in (1, 3))
    return south, west
