"""One simulated aircraft with its sensors: it stands in for all of that aircraft's drivers but the radio."""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from covey_sim.airframes import FixedWing, Multirotor
from covey_sim.cover import Cover
from covey_sim.environment import Air
from covey_sim.ingredients import STEP_S, WorldSetup
from covey_sim.obstacles import Scanner
from covey_sim.payload import Gimbal, SimulatedCamera
from covey_sim.streams import drifting, stream
from uav_core.camera import Optics
from uav_core.columns import Array
from uav_core.component import to_ns
from uav_core.frames import wrap
from uav_core.messages import Telemetry
from uav_geo.geodesy import LocalFrame
from uav_geo.sight import Sight
from uav_geo.terrain import Terrain

VELOCITY_NOISE_MPS = 0.05
AXES = (2, 1, 3, 3)  # of the errors: east and north; up; roll, tilt and azimuth; velocity
WIND_ERROR_MPS = 0.5  # of the autopilot's estimate, on each axis
INERTIAL_ERROR_MPS = 0.15  # of velocity without GPS, on each axis


class Vehicle:
    def __init__(
        self, aircraft_id: int, home_m: Array, setup: WorldSetup, terrain: Terrain, frame: LocalFrame
    ):
        self._frame, self._origin_height_m = frame, setup.origin.height_m
        self.aircraft = (FixedWing if setup.airframe.fixed_wing else Multirotor)(
            setup.airframe, home_m, terrain
        )
        self.gimbal = Gimbal(setup.camera, self.aircraft.heading_rad)
        sight = Sight(Optics(setup.camera, setup.objects.size_m), terrain)
        cover = Cover(setup.objects, stream(setup.seed, "cover"))
        self.camera = SimulatedCamera(sight, cover, stream(setup.seed, "camera", aircraft_id))
        self._air = Air(setup.wind, STEP_S, stream(setup.seed, "wind", aircraft_id))
        nav, rng = setup.navigation, stream(setup.seed, "navigation", aircraft_id)
        bias = nav.gps_bias_m, nav.height_bias_m, np.radians(nav.attitude_bias_deg), 0.0
        noise = nav.gps_noise_m, nav.height_noise_m, np.radians(nav.attitude_noise_deg), VELOCITY_NOISE_MPS
        self._errors = drifting(np.repeat(bias, AXES), nav.bias_time_s, STEP_S, rng, np.repeat(noise, AXES))
        *mount, stamp = stream(setup.seed, "mount", aircraft_id).standard_normal(4).tolist()
        self.camera.r_gimbal_camera = Rotation.from_rotvec(np.radians(mount) * nav.mount_bias_deg).as_matrix()
        self.camera.stamp_error_ns = to_ns(stamp * nav.stamp_bias_s)
        self._jump: Array | None = None
        self._last_fix_jump: Array | None = None  # with no fix, an autopilot cannot learn of another
        self.scanner = Scanner(setup.range_sensor, stream(setup.seed, "range", aircraft_id))
        self._swap_s, self._down_s = setup.swap_s, 0.0
        self._outages = [outage for outage in setup.gps_outages if outage.aircraft == aircraft_id]
        wind_error, inertial_error = stream(setup.seed, "estimator", aircraft_id).standard_normal((2, 2))
        self._wind_estimate_mps = self._air.mean_mps[:2] + WIND_ERROR_MPS * wind_error
        self._inertial_error_mps = np.append(INERTIAL_ERROR_MPS * inertial_error, 0.0)

    @property
    def swapping(self) -> bool:
        """Whether it has landed, and its battery is about to be changed."""
        return bool(self._swap_s and not self.aircraft.airborne and self.aircraft.battery < 1)

    def displace_gps(self, by_m: tuple[float, float]) -> None:
        """From now on every fix is this far out, east and north, with nothing to say so."""
        self._jump = np.pad(by_m, (0, sum(AXES) - 2))

    def advance(self, now_ns: int, objects_m: Array) -> Telemetry:
        aircraft, gimbal = self.aircraft, self.gimbal
        self._down_s = (self._down_s + STEP_S) * self.swapping
        if self._swap_s and self._down_s >= self._swap_s:
            aircraft.battery = 1.0
        bias, error = next(self._errors)
        if (lost_s := self._without_fix_s(now_ns * 1e-9)) is None:
            self._last_fix_jump = self._jump
        if self._last_fix_jump is not None:
            bias, error = bias + self._last_fix_jump, error + self._last_fix_jump
        steering_error_m = bias[:3]
        if lost_s is not None:
            error[6:] += self._inertial_error_mps
            steering_error_m = steering_error_m + self._inertial_error_mps * lost_s
        aircraft.velocity_error_mps = 0j if lost_s is None else complex(*self._inertial_error_mps[:2])
        aircraft.advance(now_ns, STEP_S, self._air.mean_mps, self._air.next_gust_mps(), steering_error_m)
        position_m = np.array(aircraft.position_m)
        believed_m = position_m + error[:3]
        gimbal.advance(STEP_S, believed_m, aircraft.heading_rad)
        if aircraft.airborne:
            self.camera.expose(now_ns, position_m, gimbal, objects_m)
        east_m, north_m, up_m = believed_m.tolist()
        fix = self._frame.to_geodetic(east_m, north_m) if lost_s is None else (math.nan, math.nan)
        pan_rad = wrap(gimbal.azimuth_rad - aircraft.heading_rad)
        measured = error[3:] + np.array([0.0, gimbal.tilt_rad, pan_rad, *aircraft.velocity_mps])
        return Telemetry(
            now_ns,
            fix[0],
            fix[1],
            up_m + self._origin_height_m,
            measured[3:],
            aircraft.heading_rad,
            measured[:3],
            aircraft.battery,
            aircraft.airborne,
            self._wind_estimate_mps if aircraft.airborne else np.zeros(2),
            gimbal.zoom,
        )

    def _without_fix_s(self, time_s: float) -> float | None:
        since_s = [
            time_s - each.start_s for each in self._outages if 0 <= time_s - each.start_s < each.lasts_s
        ]
        return max(since_s, default=None)
