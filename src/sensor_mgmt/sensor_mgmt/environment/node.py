"""Runs the mission's layers once a second: on an aircraft's own tracks, or on the ground's picture."""

from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import Any

import numpy as np

from sensor_mgmt.environment.layer import Layer
from sensor_mgmt.environment.model import EnvironmentModel
from sensor_mgmt.environment.roads import RoadMap
from uav_core import topics
from uav_core.camera import Optics
from uav_core.component import Component, on
from uav_core.config import Settings
from uav_core.equipment import Camera, ObjectKind
from uav_core.identity import GROUND_ID, Identity
from uav_core.messages import Alert, Goal, LayerState, Mission, Raster, Scan, Tallies, Tracks
from uav_geo.sight import Sight
from uav_geo.terrain import Terrain

# From the lowest.
SHIPPED = {
    "detections": "tracks:DetectionLayer",
    "tracks": "tracks:TrackLayer",
    "turning": "activity:Turning",
    "activity": "activity:Activity",
    "roads": "roads:OnRoad",
    "hints": "hints:Hints",
    "groups": "groups:Groups",
    "zones": "zones:Zones",
    "tallies": "traffic:Tallying",
    "flows": "traffic:Survey",
}
ENTRY_POINTS = "covey.layers"


def layer_names() -> list[str]:
    """Those that this machine has. A mission can name only these, so the radio cannot ask for other code."""
    return [*SHIPPED, *sorted(entry_points(group=ENTRY_POINTS).names - SHIPPED.keys())]


def layer_class(name: str) -> type[Layer] | None:
    if name in SHIPPED:
        return resolve_name(f"{__package__}.{SHIPPED[name]}")  # type: ignore[no-any-return]
    return next((each.load() for each in entry_points(group=ENTRY_POINTS, name=name)), None)


class EnvironmentParams(Settings):
    identity: Identity = Identity()
    camera: Camera = Camera()
    objects: ObjectKind = ObjectKind()


class Environment(Component[EnvironmentParams]):
    name = "environment"
    Params = EnvironmentParams
    outputs = (
        topics.ATTENTION,
        topics.MOTION_HINTS,
        topics.TALLIES,
        topics.LAYER_STATE,
        topics.ZONE_EVENTS,
        topics.FLOWS,
        topics.ALERT,
    )
    period_s = 1.0

    def __init__(self, params: EnvironmentParams) -> None:
        super().__init__(params)
        self.model, self._grounded = EnvironmentModel(), params.identity.id == GROUND_ID
        self._shown: set[str] = set()

    @on(topics.MISSION)
    def on_mission(self, mission: Mission, now_ns: int) -> None:
        """A layer that stays keeps its states."""
        model, layers, roads = self.model, {}, RoadMap(mission)
        model.knowledge.pop("road map", None)
        model.knowledge |= {"mission": mission} | ({"road map": roads} if roads.sections else {})
        for name in mission.layers.split():
            if (kind := layer_class(name)) is None:
                self.publish(
                    topics.ALERT, Alert(now_ns, f"The layer {name!r} is not installed, and is left out.")
                )
            elif kind.on_the_ground if self._grounded else kind.in_the_air:
                layers[name] = model.layers.get(name) or kind(self.params.objects, self.params.identity)
        model.layers = layers

    @on(topics.TERRAIN)
    def on_terrain(self, raster: Raster, now_ns: int) -> None:
        self.model.knowledge["sight"] = Sight(
            Optics(self.params.camera, self.params.objects.size_m), Terrain(raster)
        )

    @on(topics.SCAN)
    def on_scan(self, scan: Scan, now_ns: int) -> None:
        self.model.sense("scans", scan)

    @on(topics.LOCAL_TRACKS)
    @on(topics.PICTURE)
    def on_tracks(self, tracks: Tracks, now_ns: int) -> None:
        self.model.sense("tracker", tracks)

    @on(topics.GOAL)
    def on_goal(self, goal: Goal, now_ns: int) -> None:
        self.model.sense("goals", goal)

    @on(topics.PEER_TALLIES)
    def on_tallies(self, tallies: Tallies, now_ns: int) -> None:
        self.model.sense("peer tallies", tallies)

    def tick(self, now_ns: int) -> None:
        for topic, message in self.model.cycle(now_ns):
            self.publish(topic, message)
        for name, layer in self.model.layers.items():
            if layer.columns and (self._grounded or not layer.on_the_ground):
                self._show(name, layer, now_ns)

    def _show(self, name: str, layer: Layer, now_ns: int) -> None:
        """While it holds anything, and once more when it has emptied."""
        keys: Any
        keys, values = layer.table()
        if len(keys) or name in self._shown:
            self._shown = self._shown | {name} if len(keys) else self._shown - {name}
            state = LayerState(
                now_ns, name, "\n".join(layer.columns), np.array(keys, np.int64), values.flatten()
            )
            self.publish(topics.LAYER_STATE, state)
