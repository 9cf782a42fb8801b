"""How the fleet's description of its objects, cameras and mission becomes the tracker's models."""

import math

import numpy as np

from mot_tracker.motion import Mode, Motion
from mot_tracker.search_map import Grid, SearchMap, uniform_prior
from uav_core.camera import Optics
from uav_core.columns import Array
from uav_core.equipment import ObjectKind
from uav_core.messages import Mission, Raster
from uav_geo.rings import from_rings
from uav_geo.terrain import Terrain

# A standing object's position drifts a little, as the navigation biases do.
STANDING = Mode(noise_m2ps3=0.02, velocity_time_s=1.0)
# The centre and a hexagon, equally weighted, have the covariance of a unit Gaussian.
_HEXAGON = math.sqrt(7 / 3) * np.append(0, np.exp(1j * np.arange(6) * math.pi / 3))


def moving_mode(objects: ObjectKind) -> Mode:
    """Its velocity has a stationary mean square of speed², shared between the two axes."""
    return Mode(objects.speed_mps**2 / objects.course_time_s, objects.course_time_s)


def motion_of(objects: ObjectKind, single: bool = False) -> Motion:
    """The moving mode is the last."""
    modes = (moving_mode(objects),) if single else (STANDING, moving_mode(objects))
    return Motion(modes, objects.spell_s, objects.speed_mps, objects.lifetime_s)


def search_map_of(mission: Mission, objects: ObjectKind) -> SearchMap:
    grid = Grid.covering(mission.area_m, mission.cell_m)
    area = from_rings(mission.area_m, mission.area_ring_ends)
    return SearchMap(grid, uniform_prior(grid, area, mission.expected_objects), objects.turnover_s)


def read_raster(raster: Raster) -> tuple[Grid, Array]:
    values = raster.values.reshape(-1, raster.columns)
    return Grid(raster.corner_m, raster.cell_m, (len(values), raster.columns)), values


def sampled_detection_probability(
    optics: Optics,
    terrain: Terrain,
    camera_m: Array,
    r_map_camera: Array,
    mean_m: Array,
    covariance_m2: Array,
) -> Array:
    """pD at 7 points of each Gaussian position (n, 2): (n, 7) for one rotation, (k, n, 7) for k of them."""
    along = np.sqrt(covariance_m2[:, 0, :1] + 1e-12)
    skew = covariance_m2[:, 1, :1] / along
    across = np.sqrt(np.maximum(covariance_m2[:, 1, 1:] - skew**2, 0.0))
    points_m = np.empty((len(mean_m), len(_HEXAGON), 2))
    points_m[..., 0] = mean_m[:, :1] + along * _HEXAGON.real
    points_m[..., 1] = mean_m[:, 1:2] + skew * _HEXAGON.real + across * _HEXAGON.imag
    each = optics.detection_probability(camera_m, r_map_camera, terrain.drape(points_m.reshape(-1, 2)))
    return each.reshape(*each.shape[:-1], len(mean_m), len(_HEXAGON))
