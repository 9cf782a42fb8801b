"""Rotations between the map (east, north, up) and the camera (z forward, x right, y down)."""

import math

import numpy as np
from transforms3d.euler import euler2mat, euler2quat
from transforms3d.quaternions import mat2quat, qmult

from uav_core.columns import Array

# The gimbal's head has x forward, y left, z up.
R_HEAD_CAMERA = np.array([[0.0, 0.0, 1.0], [-1.0, 0.0, 0.0], [0.0, -1.0, 0.0]])
Q_HEAD_CAMERA = tuple(mat2quat(R_HEAD_CAMERA).tolist())


def camera_rotation(roll_rad: float, tilt_rad: float, azimuth_rad: float) -> Array:
    """R_map_camera. Tilt is positive down; azimuth is anticlockwise from east."""
    return euler2mat(roll_rad, tilt_rad, azimuth_rad) @ R_HEAD_CAMERA


def camera_quaternion(roll_rad: float, tilt_rad: float, azimuth_rad: float) -> Array:
    """The same rotation as `camera_rotation`, as w, x, y, z."""
    return qmult(euler2quat(roll_rad, tilt_rad, azimuth_rad).tolist(), Q_HEAD_CAMERA)


def look_angles(offset_m: Array) -> tuple[Array, Array]:
    """Tilt and azimuth that put offsets (..., 3) from the camera in the centre of its image."""
    east, north, up = offset_m[..., 0], offset_m[..., 1], offset_m[..., 2]
    return np.arctan2(-up, np.hypot(east, north)), np.arctan2(north, east)


def wrap[Angle: (float, Array)](angle_rad: Angle) -> Angle:
    return (angle_rad + math.pi) % math.tau - math.pi
