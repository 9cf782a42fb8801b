"""The origin and terrain of a plan, as a message that the radio can carry in seconds."""

import zlib

import numpy as np
from scipy.ndimage import map_coordinates

from uav_core.columns import flatten
from uav_core.equipment import Origin
from uav_core.messages import Raster, Site

STEP_M = 0.25
MOST_BYTES = 8000  # once compressed
COARSER = 1.25


def site_of(origin: Origin, terrain: Raster) -> Site:
    """With the finest cells that fit."""
    heights_m, stride = terrain.values.reshape(-1, terrain.columns), 1.0
    while True:
        # The first cell's centre stays, and the last is at or beyond the old one's.
        axes = (stride * np.arange(np.ceil((size - 1) / stride) + 1) for size in heights_m.shape)
        coarse_m = map_coordinates(heights_m, np.meshgrid(*axes, indexing="ij"), order=1, mode="nearest")
        # Differences along both axes are small, and their high bytes are nearly all alike.
        twists = np.diff(np.diff(np.rint(coarse_m / STEP_M), axis=0, prepend=0), axis=1, prepend=0)
        packed = (twists.astype(np.int64) + 128).astype("<u2").view(np.uint8).reshape(-1, 2).T.ravel()
        if len(zlib.compress(packed.tobytes(), 9)) <= MOST_BYTES:
            place = np.array([origin.latitude_deg, origin.longitude_deg, origin.height_m])
            corner_m = terrain.corner_m + terrain.cell_m * (1 - stride) / 2
            return Site(0, place, corner_m, terrain.cell_m * stride, coarse_m.shape[1], packed)
        stride *= COARSER


def origin_of(site: Site) -> Origin:
    return Origin(**dict(zip(Origin.model_fields, site.origin.tolist(), strict=True)))


def terrain_of(site: Site) -> Raster:
    twists = site.packed_heights.reshape(2, -1).T.copy().view("<i2").astype(np.int64) - 128
    heights_m = STEP_M * twists.reshape(-1, site.columns).cumsum(axis=0).cumsum(axis=1)
    return Raster(0, site.corner_m, site.cell_m, site.columns, heights_m.astype(np.float32).ravel())


def checksum(site: Site) -> int:
    """Of all but its stamp."""
    _, *content = flatten(site).values()
    return zlib.crc32(b"".join(np.asarray(each).tobytes() for each in content))
