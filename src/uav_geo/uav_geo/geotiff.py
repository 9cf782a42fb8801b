"""A GeoTIFF's values on a grid in the map frame."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio.enums import Resampling
from rasterio.vrt import WarpedVRT

from uav_core.errors import InputError
from uav_geo.geodesy import LocalFrame

MAX_PIXELS = 400_000_000


def read_weights(
    path: Path, frame: LocalFrame, corner_m: NDArray[np.float64], cell_m: float, shape: tuple[int, int]
) -> NDArray[np.float64]:
    """The mean of its one band over each cell [row north, column east]; 0 where it has no data."""
    values = warped(path, frame.crs, corner_m, cell_m, shape, Resampling.average)
    if np.isinf(values).any() or (values < 0).any():
        raise InputError(
            f"{path}: it has negative or infinite values. If they mean no data, set its nodata value."
        )
    return np.asarray(np.nan_to_num(values))


def write_geotiff(
    path: Path, frame: LocalFrame, corner_m: NDArray[np.float64], cell_m: float, values: NDArray[np.float32]
) -> None:
    """Values [row north, column east], in the frame's own projection, so that no cell is resampled."""
    rows, columns = values.shape
    layout = {"width": columns, "height": rows, "count": 1, "dtype": "float32", "compress": "deflate"}
    transform = north_up(corner_m, cell_m, (rows, columns))
    with rasterio.open(path.absolute(), "w", "GTiff", crs=frame.crs, transform=transform, **layout) as file:
        file.write(values[::-1], 1)


def north_up(corner_m: NDArray[np.float64], cell_m: float, shape: tuple[int, int]) -> rasterio.Affine:
    return rasterio.Affine(cell_m, 0, corner_m[0], 0, -cell_m, corner_m[1] + shape[0] * cell_m)


def warped(
    path: Path,
    crs: str,
    corner_m: NDArray[np.float64],
    cell_m: float,
    shape: tuple[int, int],
    resampling: Resampling,
) -> NDArray[np.float64]:
    """Its one band [row north, column east]; NaN where it has no data."""
    with opened(path) as source:
        if source.count != 1:
            raise InputError(f"{path}: it has {source.count} bands. Export one band of values.")
        size = {"height": shape[0], "width": shape[1], "dtype": "float64", "nodata": np.nan}
        transform = north_up(corner_m, cell_m, shape)
        with WarpedVRT(source, crs=crs, transform=transform, resampling=resampling, **size) as grid:
            return np.asarray(grid.read(1)[::-1] * source.scales[0] + source.offsets[0])


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    """A fault in reading it becomes an InputError."""
    if not path.is_file():
        raise InputError(f"{path}: no such file. Check its name.")
    try:
        # Only this driver and this file: other formats can point at further files and at servers.
        with (
            warnings.catch_warnings(action="ignore"),
            rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN="EMPTY_DIR"),
            rasterio.open(path.absolute(), driver="GTiff") as source,
        ):
            if source.crs is None:
                raise InputError(f"{path}: it has no coordinate system. Export it as a GeoTIFF with one.")
            if source.width * source.height > MAX_PIXELS:
                raise InputError(
                    f"{path}: it has {source.width:,} by {source.height:,} pixels. "
                    f"Export at most {MAX_PIXELS:,}."
                )
            yield source
    except (rasterio.errors.RasterioError, rasterio.errors.CRSError):
        raise InputError(f"{path}: not a whole GeoTIFF on the Earth. Export it again.") from None
