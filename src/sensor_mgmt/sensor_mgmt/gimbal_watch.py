"""Notices a gimbal that does not follow its commands."""

import math

from uav_core.equipment import Camera
from uav_core.frames import wrap
from uav_core.messages import GimbalCommand, Pose

TELLING_RAD = math.radians(3)  # a smaller move is lost in the noise
MEMORY = 0.1  # of each move that is judged
STUCK, FREE = 0.75, 0.15  # shares of recent moves that failed; a turn of the airframe can pass for a move


def camera_angles(pose: Pose) -> tuple[float, float]:
    """Tilt and azimuth. The image's x axis gives the azimuth even when the camera looks straight down."""
    w, x, y, z = pose.q_map_camera.tolist()
    down = 2 * (x * x + y * y) - 1
    return math.asin(min(max(down, -1.0), 1.0)), math.atan2(1 - 2 * (y * y + z * z), -2 * (x * y + w * z))


class GimbalWatch:
    def __init__(self, camera: Camera) -> None:
        self._slew_radps = math.radians(camera.slew_deg_per_s)
        self.stuck, self._failed, self._judged_ns, self._before = False, 0.0, 0, (math.pi / 2, 0.0)

    def note(self, pose: Pose, command: GimbalCommand | None) -> None:
        """`command` is what the gimbal has had since the last pose."""
        could_rad = self._slew_radps * (pose.stamp_ns - self._judged_ns) * 1e-9
        if could_rad < TELLING_RAD:
            return
        before, self._before, self._judged_ns = self._before, camera_angles(pose), pose.stamp_ns
        # Without a trusted fix, it may aim from another place than ours.
        if command is None or not command.follow_point or pose.drift_m:
            return
        east_m, north_m, up_m = (command.point_m - pose.position_m).tolist()
        wanted = math.atan2(-up_m, math.hypot(east_m, north_m)), math.atan2(north_m, east_m)
        was_rad, is_rad = (
            max(abs(t - wanted[0]), abs(wrap(a - wanted[1]))) for t, a in (before, self._before)
        )
        if was_rad > 2 * TELLING_RAD:
            self._failed += MEMORY * ((was_rad - is_rad < 0.3 * min(was_rad, could_rad)) - self._failed)
            self.stuck = self._failed > (FREE if self.stuck else STUCK)
