"""How likely a new sighting is to be of an object that nobody has found yet.

The search map says where such objects would be, but overstates how many: searched ground fills again mostly
with objects already found. So their number is kept here. It falls as the map's does, and rises by arrivals.
"""

from collections import deque

import numpy as np

from mot_tracker.map_grid import read_raster
from uav_core.messages import Unfound

MAPS_KEPT = 15  # the oldest dates from before the pass that made a new sighting
FLOOR_SHARE = 0.03  # of the prior's density, however well the ground was searched


class Novelty:
    def __init__(self, expected_objects: float, area_m2: float, lifetime_s: float) -> None:
        self._expected_objects, self._area_m2 = expected_objects, area_m2
        self._arrivals_per_ns = expected_objects / lifetime_s * 1e-9
        # Each with its total, and how many of those have never been found.
        self._maps: deque[tuple[Unfound, float, float]] = deque(maxlen=MAPS_KEPT)

    def note_map(self, search_map: Unfound) -> None:
        never_found = total = max(float(search_map.values.sum()), 1e-9)
        if self._maps:
            before, total_before, never_found = self._maps[-1]
            never_found *= min(total / total_before, 1.0)
            never_found += self._arrivals_per_ns * (search_map.stamp_ns - before.stamp_ns)
        self._maps.append((search_map, total, min(never_found, total)))

    def density(self, east_m: float, north_m: float, known_finds: int) -> float:
        """Of objects never found, for each square metre."""
        share = 1.0
        if self._maps:
            search_map, total, never_found = self._maps[0]
            grid, unfound = read_raster(search_map)
            in_cell = float(grid.sample(unfound, np.array([east_m, north_m]))) * never_found / total
            share = in_cell / (self._expected_objects / self._area_m2 * grid.cell_m**2) + FLOOR_SHARE
        # A fleet that was told to expect too few must not explain the rest away.
        return share * max(self._expected_objects, known_finds + 1) / self._area_m2
