"""The frames that `Vision` takes: one a period, through an ideal lens, and never an old one."""

import re
import sys
import threading
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from covey.field.settings import Video
from uav_core.clock import Clock
from uav_core.columns import Array
from uav_core.component import to_ns
from uav_core.equipment import Camera
from uav_core.errors import InputError, MessageError
from uav_perception.files.calibration import read_calibration
from uav_perception.lens import Lens

STREAM_PATIENCE_MS, RETRY_S = 5000, 1.0
MOST_UNSEEN_SHARE = 0.02  # of an ideal frame that the real lens does not reach
Look = Callable[[Array, int], None]


class Rectifier:
    """Makes a frame what `camera` says that it is."""

    def __init__(self, camera: Camera, calibration: str) -> None:
        self._wanted_px = self.size_px = camera.width_px, camera.height_px
        self._maps: tuple[Array, Array] | None = None
        if calibration:
            lens = read_calibration(Path(calibration))
            ideal = Lens.ideal(self._wanted_px, camera.focal_px, 0.0).matrix
            make = (cv2.fisheye if lens.is_fisheye else cv2).initUndistortRectifyMap
            x, y = make(lens.matrix, lens.distortion, np.eye(3), ideal, self._wanted_px, cv2.CV_32FC1)
            self.size_px, self._maps = lens.size_px, cv2.convertMaps(x, y, cv2.CV_16SC2)
            unseen = ((x < -1) | (x > lens.size_px[0]) | (y < -1) | (y > lens.size_px[1])).mean()
            if unseen > MOST_UNSEEN_SHARE:
                raise InputError(
                    f"{calibration}: this lens misses {unseen:.0%} of the view that fleet.camera describes. "
                    "Lower its field_of_view_deg or its height_px."
                )

    def __call__(self, pixels: Array) -> Array:
        """Raises MessageError for a frame of another shape."""
        size_px = width, height = pixels.shape[1], pixels.shape[0]
        if self._maps and size_px == self.size_px:
            return np.asarray(
                cv2.remap(pixels, *self._maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            )
        if self._maps:
            raise MessageError(f"it is {width} by {height}, and the calibration is of another size")
        if size_px == self.size_px:
            return pixels
        if width < self.size_px[0] or abs(height * self.size_px[0] / width - self.size_px[1]) > 1:
            raise MessageError(f"it is {width} by {height}: set camera.width_px and camera.height_px")
        return np.asarray(cv2.resize(pixels, self.size_px, interpolation=cv2.INTER_AREA))


class Shutter:
    """Lets through the first frame of each period that finds the detector free."""

    def __init__(self, period_s: float, clock: Clock) -> None:
        self._period_ns, self._clock, self._slot = to_ns(period_s), clock, -1
        self.is_busy = False

    def opens(self) -> bool:
        if self.is_busy or (slot := self._clock() // self._period_ns) == self._slot:
            return False
        self._slot = slot
        return True


def shown(source: str) -> str:
    """Without a password."""
    return re.sub(r"//.*@", "//", source)


def open_capture(video: Video, size_px: tuple[int, int]) -> cv2.VideoCapture:
    if video.source.startswith("/dev/"):
        capture = cv2.VideoCapture(video.source, cv2.CAP_V4L2)
        capture.set(cv2.CAP_PROP_FRAME_WIDTH, size_px[0])
        capture.set(cv2.CAP_PROP_FRAME_HEIGHT, size_px[1])
        return capture
    patience = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, STREAM_PATIENCE_MS, cv2.CAP_PROP_READ_TIMEOUT_MSEC]
    # Each further thread of a decoder holds a frame back.
    return cv2.VideoCapture(
        video.source, cv2.CAP_FFMPEG, [*patience, STREAM_PATIENCE_MS, cv2.CAP_PROP_N_THREADS, 1]
    )


def watch_capture(
    video: Video, size_px: tuple[int, int], shutter: Shutter, clock: Clock, look: Look, done: threading.Event
) -> threading.Thread:
    """A thread takes every frame, so that none waits in a buffer, and opens the camera again if it stops."""

    def keep_reading() -> None:
        has_warned = False
        while not done.is_set():
            capture = open_capture(video, size_px)
            while not done.is_set() and capture.grab():
                has_warned, stamp_ns = False, clock() - to_ns(video.latency_s)
                if shutter.opens() and (pixels := capture.retrieve()[1]) is not None:
                    look(pixels, stamp_ns)
            capture.release()
            if not (has_warned or done.is_set()):
                print(no_frames(video), file=sys.stderr, flush=True)
            has_warned = True
            done.wait(RETRY_S)

    (thread := threading.Thread(target=keep_reading, daemon=True)).start()
    return thread


def no_frames(video: Video) -> str:
    return f"No frames come from {shown(video.source)}. Check the camera's power, and field.video.source."
