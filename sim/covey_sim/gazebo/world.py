"""The embedded world, with Gazebo in the place of its airframes, GPS and cameras.

A step is one exchange: Gazebo renders the frames that the last step exposed, flies the aircraft towards their
setpoints for 0.2 s, and stops. The radio, the faults and the objects' paths are the embedded world's.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2

from covey_sim.environment import Air
from covey_sim.gazebo.aircraft_models import fixed_wing, multirotor, wing_of
from covey_sim.gazebo.bridge.protocol import Opening, Placing, Step
from covey_sim.gazebo.camera import Head, placing_of
from covey_sim.gazebo.figures import Figures, Masts
from covey_sim.gazebo.flight import GazeboFixedWing, GazeboMultirotor, vector_of
from covey_sim.gazebo.installation import find_gazebo
from covey_sim.gazebo.landscape import landscape
from covey_sim.gazebo.palette import PALETTES
from covey_sim.gazebo.server import Server
from covey_sim.gazebo.window import window_on
from covey_sim.gazebo.world_file import write_world
from covey_sim.ingredients import STEP_S, WorldSetup
from covey_sim.seeing import Eye
from covey_sim.streams import stream
from covey_sim.world import STEP_NS, Delivery, World
from uav_core import topics
from uav_core.columns import Array
from uav_core.component import to_ns
from uav_core.messages import Mission, Telemetry, Truth
from uav_core.places import places_of
from uav_geo.geodesy import LocalFrame
from uav_perception.views import View

SAMPLE_PERIOD_NS = to_ns(20.0)  # between the frames of one camera that are saved


class GazeboWorld(World):
    def __init__(self, setup: WorldSetup, mission: Mission, folder: Path, window: bool = False) -> None:
        """Writes the world's files in `folder`, and starts Gazebo. `close` ends it."""
        prefix = find_gazebo()
        super().__init__(replace(setup, scenery=setup.scenery.model_copy(update={"rendered": False})))
        folder = folder.resolve()
        self._samples, self._sampled = folder / "frames", dict[int, int]()
        for each_folder in (self._samples, folder / "meshes"):
            each_folder.mkdir(parents=True, exist_ok=True)
        for stale in self._samples.glob("uav*s.jpg"):
            stale.unlink()
        self._frame = LocalFrame(setup.origin.latitude_deg, setup.origin.longitude_deg)
        wing = wing_of(setup.airframe) if setup.airframe.fixed_wing else None
        kind = GazeboFixedWing if wing else GazeboMultirotor
        self._bodies, self._heads = {}, {}
        self._exposures: dict[int, tuple[int, View]] = {}
        for (each, vehicle), home_m in zip(self.vehicles.items(), setup.homes_m, strict=True):
            vehicle.aircraft = self._bodies[each] = kind(setup.airframe, home_m, self._terrain)
            vehicle.camera.film = partial(self._expose, each)
            self._heads[each] = Head(f"gimbal{each}", setup.camera, stream(setup.seed, "camera", each))
            self.eyes[each] = Eye(each, setup.vision)

        palette = PALETTES[setup.camera.spectrum]
        self._figures = Figures(setup.objects, setup.paths, palette)
        self._masts = Masts(setup.obstacles, self._terrain.highest_m + mission.ceiling_m)
        self._placings: dict[str, Placing] = {}
        homes = {_name(each): body.placing for each, body in self._bodies.items()}
        models = [
            landscape(setup, places_of(mission), palette, folder / "meshes"),
            *(fixed_wing(*each, wing) if wing else multirotor(*each) for each in homes.items()),
            *(head.model() for head in self._heads.values()),
            *self._figures.models,
            *self._masts.models,
        ]
        wind_mps = vector_of(Air(setup.wind, STEP_S, stream(setup.seed, "wind")).mean_mps)
        lenses = [lens for head in self._heads.values() for lens in head.lenses]
        layout = window_on(vector_of(setup.homes_m[0]), lenses[0]) if window else None
        write_world(file := folder / "world.sdf", setup.origin, wind_mps, models, layout)
        self._server = Server(prefix, Opening(str(file), STEP_S, homes, lenses, wing, wind_mps))
        self._states = self._server.wait_until_ready().states
        if window:
            self._server.open_window()

    def close(self) -> None:
        self._server.close()

    def advance(self) -> tuple[Truth, list[Delivery]]:
        """Raises RunError if Gazebo has stopped."""
        self._step_gazebo()
        truth, deliveries = super().advance()
        self._placings = self._figures.placings(truth.objects, self._terrain.drape(truth.objects_m))
        self._placings |= self._masts.placings(self.obstacles.circles)
        return truth, [
            (machine, topic, self._with_gps(machine, message) if topic is topics.TELEMETRY else message)
            for machine, topic, message in deliveries
        ]

    def _expose(self, aircraft: int, stamp_ns: int, view: View) -> None:
        self._exposures[aircraft] = stamp_ns, view

    def _step_gazebo(self) -> None:
        exposures, self._exposures, heads, end_ns = self._exposures, {}, self._heads, self.now_ns + STEP_NS
        step = Step(
            {
                _name(each): body.setpoint(end_ns, STEP_S, each in self.crashed)
                for each, body in self._bodies.items()
            },
            self._placings | {heads[each].name: placing_of(view) for each, (_, view) in exposures.items()},
            [heads[each].lens(view.zoom) for each, (_, view) in exposures.items()],
        )
        self._states, images, self.other_cpu_s = self._server.step(step)
        for each, body in self._bodies.items():
            body.follow(self._states[_name(each)])
        for (each, (stamp_ns, view)), lens in zip(exposures.items(), step.exposures, strict=True):
            self.eyes[each].take(pixels := heads[each].develop(images[lens], view.zoom), stamp_ns)
            self._sample(each, pixels)

    def _sample(self, aircraft: int, pixels: Array) -> None:
        if (slot := self.now_ns // SAMPLE_PERIOD_NS) != self._sampled.get(aircraft):
            self._sampled[aircraft] = slot
            cv2.imwrite(str(self._samples / f"{_name(aircraft)}-{self.now_ns // 10**9:04}s.jpg"), pixels)

    def _with_gps(self, aircraft: int, telemetry: Telemetry) -> Telemetry:
        """Gazebo's fix, with the scenario's errors and outages."""
        fix = self._states[_name(aircraft)]
        latitude_deg, longitude_deg = self._frame.to_geodetic(*self._bodies[aircraft].position_m[:2])
        return replace(
            telemetry,
            latitude_deg=fix.latitude_deg + telemetry.latitude_deg - latitude_deg,
            longitude_deg=fix.longitude_deg + telemetry.longitude_deg - longitude_deg,
        )


def _name(aircraft: int) -> str:
    return f"uav{aircraft}"
