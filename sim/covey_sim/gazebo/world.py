"""The embedded world, with Gazebo in the place of its airframes, GPS and cameras.

A step is one exchange: Gazebo renders the frames that the last step exposed, flies the aircraft towards their
setpoints for 0.2 s, and stops. The radio, the faults and the objects' paths are the embedded world's.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

from covey_sim.gazebo.aircraft_models import fixed_wing, multirotor, wing_of
from covey_sim.gazebo.bridge.protocol import Opening, Placing, Step
from covey_sim.gazebo.camera import Exposure, Head
from covey_sim.gazebo.figures import Figures, Masts
from covey_sim.gazebo.flight import GazeboFixedWing, GazeboMultirotor
from covey_sim.gazebo.installation import find_gazebo
from covey_sim.gazebo.palette import PALETTES
from covey_sim.gazebo.scenery import scenery
from covey_sim.gazebo.server import Server
from covey_sim.gazebo.world_file import write_world
from covey_sim.ingredients import STEP_S, WorldSetup
from covey_sim.seeing import Eye
from covey_sim.streams import stream
from covey_sim.world import STEP_NS, Delivery, World
from uav_core import topics
from uav_core.component import Topic
from uav_core.messages import Mission, Telemetry, Truth
from uav_core.places import places_of
from uav_geo.geodesy import LocalFrame
from uav_perception.vision import VisionParams


class GazeboWorld(World):
    def __init__(self, setup: WorldSetup, mission: Mission, folder: Path, window: bool = False) -> None:
        """Writes the world's files in `folder`, and starts Gazebo. `close` ends it."""
        prefix = find_gazebo()
        super().__init__(setup)
        folder = folder.resolve()
        folder.mkdir(exist_ok=True)
        self._frame = LocalFrame(setup.origin.latitude_deg, setup.origin.longitude_deg)
        wing = wing_of(setup.airframe) if setup.airframe.fixed_wing else None
        kind = GazeboFixedWing if wing else GazeboMultirotor
        self._bodies = {
            each: kind(setup.airframe, home_m, self._terrain)
            for each, home_m in zip(setup.aircraft, setup.homes_m, strict=True)
        }
        self._heads = {
            each: Head(f"gimbal{each}", setup.camera, stream(setup.seed, "pixels", each))
            for each in self._bodies
        }
        self._exposures: dict[int, Exposure] = {}
        params = VisionParams(airframe=setup.airframe, camera=setup.camera, objects=setup.objects)
        self.eyes = {each: Eye(each, params) for each in self._bodies}
        for each, vehicle in self.vehicles.items():
            vehicle.aircraft = self._bodies[each]
            vehicle.camera.expose = self._shutter(each, vehicle.camera)

        palette = PALETTES[setup.camera.spectrum]
        self._figures = Figures(setup.objects, setup.paths, palette)
        self._masts = Masts(setup.obstacles, self._terrain.highest_m + mission.ceiling_m)
        self._placings: dict[str, Placing] = {}
        homes = {_name(each): body.placing for each, body in self._bodies.items()}
        models = [
            scenery(setup, places_of(mission), palette, folder),
            *(fixed_wing(*each, wing) if wing else multirotor(*each) for each in homes.items()),
            *(head.model() for head in self._heads.values()),
            *self._figures.models,
            *self._masts.models,
        ]
        from covey_sim.environment import Air

        wind_mps = tuple(Air(setup.wind, STEP_S, stream(0, "")).mean_mps.tolist())
        write_world(folder / "world.sdf", setup.origin, wind_mps, models, window)
        lenses = [lens for head in self._heads.values() for lens in head.lenses]
        self._server = Server(
            prefix, Opening(str(folder / "world.sdf"), STEP_S, homes, lenses, wing, wind_mps)
        )
        self.other_cpu_s = self._server.wait_until_ready().cpu_s
        if window:
            self._server.open_window()

    def _shutter(self, each: int, camera: Any) -> Any:
        from uav_core.frames import camera_rotation

        def expose(now_ns: int, camera_m: Any, gimbal: Any, objects_m: Any) -> None:
            if (frame := now_ns // camera._period_ns) != camera._last_frame:
                camera._last_frame = frame
                rotation = camera_rotation(0.0, gimbal.tilt_rad, gimbal.azimuth_rad) @ camera.r_gimbal_camera
                self._exposures[each] = Exposure(
                    now_ns + camera.stamp_error_ns, camera_m, rotation, gimbal.zoom
                )

        return expose

    def close(self) -> None:
        self._server.close()

    def advance(self) -> tuple[Truth, list[Delivery]]:
        """Raises RunError if Gazebo has stopped."""
        self._step_gazebo()
        truth, deliveries = super().advance()
        self._placings = self._figures.placings(truth.objects, self._terrain.drape(truth.objects_m))
        self._placings |= self._masts.placings(self.obstacles.circles)
        for machine, topic, message in list(deliveries):
            if machine in self.eyes:
                self.eyes[machine].hear(topic, message, self.now_ns)
        for each, eye in self.eyes.items():
            deliveries += [(each, *result) for result in eye.results(self.now_ns)]
        return truth, [
            (machine, topic, self._with_gps(machine, message) if topic is topics.TELEMETRY else message)
            for machine, topic, message in deliveries
        ]

    def accept(self, machine: int, topic: Topic[Any], message: Any) -> None:
        super().accept(machine, topic, message)
        if machine in self.eyes:
            self.eyes[machine].hear(topic, message, self.now_ns)

    def _step_gazebo(self) -> None:
        exposures, heads = self._exposures.copy(), self._heads
        self._exposures.clear()
        step = Step(
            {
                _name(each): body.setpoint(self.now_ns + STEP_NS, STEP_S)
                for each, body in self._bodies.items()
            },
            self._placings | {heads[each].name: exposure.placing for each, exposure in exposures.items()},
            [heads[each].lens(exposure.zoom) for each, exposure in exposures.items()],
        )
        outcome = self._server.step(step)
        self.other_cpu_s = outcome.cpu_s
        for each, body in self._bodies.items():
            body.follow(outcome.states[_name(each)])
        for (each, exposure), lens in zip(exposures.items(), step.exposures, strict=True):
            self.eyes[each].take(heads[each].develop(outcome.images[lens], exposure.zoom), exposure.stamp_ns)

    def _with_gps(self, aircraft: int, telemetry: Telemetry) -> Telemetry:
        """Gazebo's fix, with the scenario's errors and outages."""
        state = self._bodies[aircraft].state
        assert state
        latitude_deg, longitude_deg = self._frame.to_geodetic(*self._bodies[aircraft].position_m[:2])
        return replace(
            telemetry,
            latitude_deg=state.latitude_deg + telemetry.latitude_deg - latitude_deg,
            longitude_deg=state.longitude_deg + telemetry.longitude_deg - longitude_deg,
        )


def _name(aircraft: int) -> str:
    return f"uav{aircraft}"
