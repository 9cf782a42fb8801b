"""Everything that a simulated world is made from."""

from dataclasses import dataclass
from typing import Any

from covey_sim.environment import Wind
from covey_sim.radio import Radio
from uav_core.columns import Array
from uav_core.equipment import Airframe, Camera, Navigation, Origin
from uav_core.messages import Raster
from uav_geo.recordings import ObjectPath

STEP_S = 0.2


@dataclass(frozen=True, slots=True, eq=False)
class WorldSetup:
    seed: int
    origin: Origin
    terrain: Raster
    wind: Wind
    radio: Radio
    aircraft: list[int]
    homes_m: Array  # (n, 3); the ground station stands at their centre
    airframe: Airframe
    camera: Camera
    navigation: Navigation
    object_size_m: float
    paths: list[ObjectPath]
    area: Any  # shapely; objects outside it are not simulated
