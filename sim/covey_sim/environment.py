"""Hills, wind and losses of GPS."""

import math

import numpy as np
from pydantic import Field

from covey_sim.streams import drifting, stream
from uav_core.columns import Array
from uav_core.config import Settings
from uav_core.messages import Raster

HILL_WAVES = 6
MAX_CELLS_ACROSS = 200
GUST_TIME_S = 4.0
VERTICAL_GUST_SHARE = 0.3


class Hills(Settings):
    file: str | None = Field(None, description="A GeoTIFF or SRTM tile of heights, in place of these hills.")
    relief_m: float = Field(0.0, ge=0, le=1000, description="From the lowest ground, at 0, to the highest.")
    wavelength_m: float = Field(600.0, ge=50, description="Typical distance between hilltops.")


class Wind(Settings):
    speed_mps: float = Field(0.0, ge=0, le=30, description="Mean.")
    from_deg: float = Field(270.0, ge=0, le=360, description="Compass bearing that it blows from.")
    gust_mps: float = Field(0.0, ge=0, le=10, description="Standard deviation on each horizontal axis.")


class GpsOutage(Settings):
    aircraft: int = Field(ge=1, description="The id of the one that loses its fix.")
    start_s: float = Field(ge=0, description="From the start of the run.")
    lasts_s: float = Field(1e6, gt=0, description="By default, for good.")


def make_terrain(hills: Hills, bounds_m: tuple[float, float, float, float], seed: int) -> Raster:
    """Heights over (west, south, east, north): a sum of waves in random directions."""
    west, south, east, north = bounds_m
    span_m = max(east - west, north - south)
    cell_m = max(hills.wavelength_m / 24, span_m / MAX_CELLS_ACROSS) if hills.relief_m else span_m
    x, y = np.meshgrid(np.arange(west, east + cell_m, cell_m), np.arange(south, north + cell_m, cell_m))
    heights_m = np.zeros_like(x)
    for bearing, phase, scale in stream(seed, "terrain").random((HILL_WAVES, 3)):
        along_m = x * math.cos(math.tau * bearing) + y * math.sin(math.tau * bearing)
        heights_m += np.sin(math.tau * (along_m / (hills.wavelength_m * (0.6 + scale)) + phase))
    heights_m = hills.relief_m * (heights_m - heights_m.min()) / max(np.ptp(heights_m), 1e-9)
    corner_m = np.array([west, south]) - cell_m / 2
    return Raster(0, corner_m, float(cell_m), x.shape[1], heights_m.astype(np.float32).ravel())


class Air:
    """The wind that one aircraft meets."""

    def __init__(self, wind: Wind, step_s: float, rng: np.random.Generator) -> None:
        bearing_rad = math.radians(wind.from_deg)
        self.mean_mps = -wind.speed_mps * np.array([math.sin(bearing_rad), math.cos(bearing_rad), 0.0])
        self._gusts = drifting(
            wind.gust_mps * np.array([1, 1, VERTICAL_GUST_SHARE]), GUST_TIME_S, step_s, rng
        )

    def next_gust_mps(self) -> Array:
        return next(self._gusts)[0]
