"""Everything that a simulated world is made from."""

from dataclasses import dataclass, field
from typing import Any

from covey_sim.environment import GpsOutage, Wind
from covey_sim.obstacles import Cylinder
from covey_sim.radio import Radio
from covey_sim.scenery import Scenery
from uav_core.columns import Array
from uav_core.equipment import Airframe, Camera, Navigation, ObjectKind, Origin
from uav_core.messages import Raster
from uav_geo.recordings import ObjectPath
from uav_guidance.obstacles.sensor import RangeSensor
from uav_perception.settings import VisionParams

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
    objects: ObjectKind
    paths: list[ObjectPath]
    area: Any  # shapely; objects outside it are not simulated
    obstacles: tuple[Cylinder, ...] = ()  # with none, the range sensor is not fitted
    range_sensor: RangeSensor = field(default_factory=RangeSensor)
    gps_outages: tuple[GpsOutage, ...] = ()
    swap_s: float | None = None
    scenery: Scenery = field(default_factory=Scenery)
    vision: VisionParams = field(default_factory=VisionParams)  # for a world that makes real frames
