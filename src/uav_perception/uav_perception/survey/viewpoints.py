"""Where a camera was and how it pointed, as a recording has it."""

import math
from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from uav_core.columns import Array
from uav_core.frames import R_HEAD_CAMERA, camera_rotation

UNKNOWN = math.nan
MAX_GAP_S = 2.5  # between two samples, for a pose to be put between them
# Between north-east-down and east-north-up, and between forward-right-down and forward-left-up.
R_ENU_NED, R_FRD_FLU = np.array([[0.0, 1, 0], [1, 0, 0], [0, 0, -1]]), np.diag([1.0, -1, -1])


@dataclass(frozen=True, slots=True, eq=False)
class Viewpoint:
    latitude_deg: float
    longitude_deg: float
    above_takeoff_m: float = UNKNOWN
    altitude_m: float = UNKNOWN  # on the recorder's own datum
    r_map_camera: Array | None = None
    rounding_m: float = 0.0  # the standard deviation that too few decimals add


def compass_rotation(yaw_deg: float, pitch_deg: float, roll_deg: float = 0.0) -> Array:
    """R_map_camera. Yaw is clockwise from north, pitch is up, and roll is right side down."""
    return camera_rotation(*np.radians([roll_deg, -pitch_deg, 90 - yaw_deg]))


def from_frd(r_ned_frd: Array) -> Array:
    """R_map_camera (..., 3, 3) for a camera that looks along the forward axis of that frame."""
    return np.asarray(R_ENU_NED @ r_ned_frd @ R_FRD_FLU @ R_HEAD_CAMERA)


@dataclass(frozen=True, slots=True, eq=False)
class Flight:
    """Samples in order of time."""

    places_s: Array
    places: Array  # (n, 4): latitude, longitude, above take-off and altitude
    turns_s: Array = field(default_factory=lambda: np.empty(0))
    turns: Array = field(default_factory=lambda: np.empty((0, 3, 3)))  # R_map_camera
    takeoff: tuple[float, float] | None = None  # latitude and longitude
    rounding_m: float = 0.0
    is_gimballed: bool = True  # otherwise the turns are of a camera that looks along the nose

    def at(self, time_s: float) -> Viewpoint | None:
        """None outside the recording, or in a gap of it."""
        if not (place := _around(self.places_s, time_s)):
            return None
        before, after = self.places[place[0]]
        step = after - before
        step[1] = (step[1] + 180) % 360 - 180
        latitude_deg, longitude_deg, *heights_m = (before + place[1] * step).tolist()
        rotation = None
        if len(self.turns):
            if not (turn := _around(self.turns_s, time_s)):
                return None
            rotation = Slerp([0, 1], Rotation.from_matrix(self.turns[turn[0]]))(turn[1]).as_matrix()
        return Viewpoint(latitude_deg, longitude_deg, heights_m[0], heights_m[1], rotation, self.rounding_m)


def _around(times_s: Array, time_s: float) -> tuple[list[int], float] | None:
    """The rows on each side of a time, and its share of the way."""
    after = min(int(times_s.searchsorted(time_s)), len(times_s) - 1)
    before = after - (after > 0 and times_s[after] != time_s)
    if (
        not times_s[before] <= time_s <= times_s[after]
        or (gap_s := times_s[after] - times_s[before]) > MAX_GAP_S
    ):
        return None
    return [before, after], float((time_s - times_s[before]) / gap_s) if gap_s else 0.0
