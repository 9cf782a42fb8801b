"""Between WGS84 degrees and the flat map, in metres east and north of an origin, that a mission uses."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyproj
import shapely
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True)
class LocalFrame:
    """The azimuthal equidistant projection of the WGS84 ellipsoid about an origin.

    Distance and bearing from the origin are exact. Across the line of sight, lengths at a distance d
    are too long by about (d / R)² / 6, R being the Earth's radius: ten parts in a million at 50 km.
    """

    latitude_deg: float
    longitude_deg: float
    height_m: float = 0.0

    @classmethod
    def around(cls, latitudes_deg: ArrayLike, longitudes_deg: ArrayLike) -> "LocalFrame":
        """The frame at the middle of the points' extent, which may cross the antimeridian."""
        latitudes = np.asarray(latitudes_deg, dtype=np.float64)
        longitudes = np.sort(np.ravel(longitudes_deg) % 360.0)
        gaps = np.diff(longitudes, append=longitudes[0] + 360.0)
        widest = np.argmax(gaps)  # the points' extent is the rest of the circle
        opposite_deg = longitudes[widest] + gaps[widest] / 2
        return cls(float(latitudes.min() + latitudes.max()) / 2, float(opposite_deg % 360.0 - 180.0))

    def to_map[Coordinate: (float, NDArray[np.float64])](
        self, latitude_deg: Coordinate, longitude_deg: Coordinate
    ) -> tuple[Coordinate, Coordinate]:
        """(east_m, north_m), for floats or for arrays of one shape."""
        return self._projection.transform(longitude_deg, latitude_deg)

    def to_geodetic[Coordinate: (float, NDArray[np.float64])](
        self, east_m: Coordinate, north_m: Coordinate
    ) -> tuple[Coordinate, Coordinate]:
        """(latitude_deg, longitude_deg), for floats or for arrays of one shape."""
        longitude_deg, latitude_deg = self._projection.transform(east_m, north_m, direction="INVERSE")
        return latitude_deg, longitude_deg

    def on_earth(self, shapes: Sequence[Any]) -> NDArray[np.object_]:
        """Shapely geometries in metres, as longitude and latitude to about a centimetre."""

        def to_degrees(points_m: NDArray[np.float64]) -> NDArray[np.float64]:
            return np.column_stack(self.to_geodetic(points_m[:, 0], points_m[:, 1])[::-1]).round(7)

        placed = shapely.transform(np.array(shapes, object), to_degrees)
        # Rounding can push a hole that touched the outline across it.
        tangled = ~shapely.is_valid(placed) & (shapely.area(placed) > 0)
        placed[tangled] = shapely.set_precision(
            shapely.buffer(placed[tangled], -1e-7, join_style="mitre"), 1e-7
        )
        return np.asarray(shapely.orient_polygons(placed))

    @property
    def crs(self) -> str:
        return f"+proj=aeqd +datum=WGS84 +lat_0={self.latitude_deg:.12f} +lon_0={self.longitude_deg:.12f}"

    @cached_property
    def _projection(self) -> pyproj.Transformer:
        return pyproj.Transformer.from_pipeline(self.crs)
