"""The keys of a scenario file. Positions are [east, north] in metres from the origin."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from covey.field.settings import FieldSettings
from covey.scenario.keep_outs import KeepOut
from covey.scenario.places import PlaceSettings
from covey.scenario.positions import MAX_DISTANCE_M, Position
from covey.scenario.prior import Prior
from covey.scenario.work import Event, TaskSettings
from covey_sim.environment import GpsOutage, Hills, Wind
from covey_sim.obstacles import ObstacleField
from covey_sim.radio import Radio
from covey_sim.scenery import Scenery
from formation_control.settings import Follow
from mot_tracker.nodes.settings import Tracking
from sensor_mgmt.environment.node import SHIPPED
from sensor_mgmt.settings import Pointing
from uav_core.config import Preset, Settings
from uav_core.equipment import Airframe, Camera, Navigation, ObjectKind, Origin
from uav_core.identity import MAX_AIRCRAFT_ID
from uav_core.plugins import Plugins
from uav_guidance.obstacles.sensor import RangeSensor
from uav_perception.detectors.choice import DetectorSettings
from uav_perception.settings import VisionSettings

CONFIG = Path(__file__).parent.parent / "config"
MAX_DURATION_S = 6 * 3600
MAX_OBJECTS = 2000

HEIGHTS_M = (-1000, 9000)
Height = Annotated[float, Field(ge=HEIGHTS_M[0], le=HEIGHTS_M[1])]
Side = Annotated[float, Field(gt=0, le=MAX_DISTANCE_M)]


class FleetMember(Settings):
    id: int = Field(ge=1, le=MAX_AIRCRAFT_ID, description="Unique in the fleet.")
    home_m: Position | None = Field(None, description="Where it takes off. Give it for all or for none.")
    capabilities: tuple[str, ...] = Field((), description="Names of your choice, which tasks may need.")


class Fleet(Settings):
    count: int | None = Field(None, ge=1, le=MAX_AIRCRAFT_ID, description="Aircraft, with ids from 1.")
    aircraft: tuple[FleetMember, ...] = Field(
        (),
        max_length=MAX_AIRCRAFT_ID,
        description="In place of `count`: a list of `{id, home_m, capabilities}`.",
    )
    base: Position | None = Field(None, description="The middle of the homes. By default, beside the work.")
    swap_s: float | None = Field(
        None, ge=1, description="To change a battery after landing. By default, never."
    )
    airframe: Annotated[Airframe, Preset(CONFIG / "airframes")] = Airframe()
    camera: Annotated[Camera, Preset(CONFIG / "cameras")] = Camera()
    navigation: Navigation = Navigation()
    range_sensor: RangeSensor = RangeSensor()
    detector: DetectorSettings = DetectorSettings()
    vision: VisionSettings = VisionSettings()


class ObjectSource(Settings):
    kind: Annotated[ObjectKind, Preset(CONFIG / "objects")] = ObjectKind()
    count: int = Field(10, ge=0, le=MAX_OBJECTS, description="Generated, if there is no file.")
    moving_share: float = Field(0.3, ge=0, le=1, description="Of generated objects.")
    flow_per_h: float = Field(
        0.0, ge=0, le=10_000, description="In place of `count`: vehicles each way on each road."
    )
    beacon_share: float = Field(0.0, ge=0, le=1, description="Of objects, that report themselves every 30 s.")
    prior: Prior | None = Field(None, description="Where they really start, if not as `search.prior` says.")
    file: str | None = Field(None, description="Recorded tracks (CSV or GPX) to replay instead.")


class MissionSettings(Settings):
    area: str | tuple[Position, ...] | None = Field(None, description="A file, or a list of corners.")
    size_m: tuple[Side, Side] = Field(
        (1000.0, 700.0), description="East by north, about the origin, with no `area` and no `objects.file`."
    )
    fence: str | tuple[Position, ...] | None = Field(
        None, description="As `area`. By default, a convex fence around all that is to be flown."
    )
    expected_objects: float | None = Field(
        None, gt=0, le=1e5, description="How many the fleet is told to expect; `objects.count` by default."
    )
    height_m: float = Field(
        50.0, ge=15, le=3000, description="Of the lowest level, above the highest ground."
    )
    ceiling_m: float = Field(120.0, gt=0, le=5000, description="Above the origin.")
    ground_m: tuple[Height, Height] | None = Field(
        None, description="Search only the area's ground between these heights of `terrain.file`."
    )
    clearance_m: float = Field(
        15.0, ge=5, le=1000, description="Above the ground, except to take off and land."
    )
    separation_m: float | None = Field(
        None,
        gt=0,
        le=1000,
        description="At least, and by default, 10 for multirotors and 30 for fixed-wings.",
    )
    keep_outs: tuple[KeepOut, ...] = Field(
        (), max_length=200, description="A list of `{points or file, radius_m}`."
    )
    places: tuple[PlaceSettings, ...] = Field((), max_length=500, description="A list of named places.")
    layers: tuple[str, ...] = Field(tuple(SHIPPED), description="Of the environment model, from the lowest.")
    allocation: Literal["auction", "nearest"] = Field(
        "auction", description="How the fleet shares out tasks."
    )
    search_area: bool = Field(True, description="Search all of the area, beside any other tasks.")
    survey_roads: bool = Field(False, description="Fly each road both ways, and measure its traffic.")
    tasks: tuple[TaskSettings, ...] = Field((), description="A list of tasks.")
    visits: tuple[Position, ...] = Field((), description="Places to fly over and look at.")
    orbits: tuple[Position, ...] = Field((), description="Places to circle and watch.")
    orbit_finds: bool = Field(True, description="Send one aircraft to circle each find.")
    orbit_radius_m: float = Field(
        30.0, ge=5, le=2000, description="A fixed-wing may need more, and takes it."
    )
    orbit_s: float = Field(20.0, gt=0, le=3600, description="Time on an orbit.")
    follow: Follow = Follow()


class Search(Settings):
    pattern: Literal["adaptive", "likeliest", "lawnmower"] = Field(
        "adaptive",
        description="Wherever most is to be seen; lanes, likeliest first; or lanes by the shortest flight.",
    )
    goal: float = Field(
        0.99, gt=0, lt=1, description="The share of objects that an adaptive search must expect to detect."
    )
    prior: Prior = Prior()
    ground_tracks: tuple[str, ...] = Field(
        (), max_length=100, description="GPX or CSV files of ground that teams have searched."
    )
    sweep_width_m: float = Field(30.0, ge=1, le=1000, description="Of those teams.")
    repeat: bool = Field(
        False, description="Search or survey again and again, until the battery or the run ends."
    )
    lane_spacing_m: float | None = Field(None, ge=5, description="By default, from the camera's reach.")
    revisit_s: float = Field(
        300.0, gt=0, description="With `objects.file` and no area, watch what can be swept in this time."
    )


class Scenario(Settings):
    origin: Origin = Origin()
    duration_s: float = Field(
        1200.0, ge=1, le=MAX_DURATION_S, description="The run ends then, or when all aircraft are back."
    )
    terrain: Hills = Hills()
    wind: Wind = Wind()
    radio: Radio = Radio()
    gps_outages: tuple[GpsOutage, ...] = Field((), description="A list of `{aircraft, start_s, lasts_s}`.")
    events: tuple[Event, ...] = Field((), max_length=1000, description="A list of commands and faults.")
    scenery: Scenery = Scenery()
    obstacles: ObstacleField = ObstacleField()
    fleet: Fleet = Fleet()
    objects: ObjectSource = ObjectSource()
    mission: MissionSettings = MissionSettings()
    search: Search = Search()
    tracking: Tracking = Tracking()
    pointing: Pointing = Pointing()
    plugins: Plugins = Plugins()
    field: FieldSettings | None = Field(None, description="Makes the fleet real. Simulations ignore it.")
