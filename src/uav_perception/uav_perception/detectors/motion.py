"""Moving objects, once the camera's own movement is taken out.

Corners are followed from the latest key frame, and a robust homography lays older key frames over the new
one. A pixel has changed if it is outside the range of its neighbours in two of them. The range forgives
parallax and resampling, and needing two leaves no ghost where an object used to be.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from uav_core.columns import Array
from uav_perception.detectors.spots import Spots, blobs, grey, resized, score_of

WORKING_SIZE_PX = 16  # frames are shrunk until an object is no longer than this
FLOW_WIDTH_PX = 640  # corners are followed in a copy no wider than this
KEY_GAP_S = 0.39  # long enough for a walker to leave their own outline
MAX_AGE_S = 12.0
MIN_CORNERS = 12
EVEN_SIGMAS = 6.0
NOISE_LEVELS = 1.5  # the least noise that is assumed


@dataclass(frozen=True, slots=True, eq=False)
class _Key:
    time_s: float
    image: Array
    small: Array
    corners: Array
    to_latest: Array  # the homography to the latest key frame


class MotionDetector:
    def __init__(self, size_px: float, threshold: float) -> None:
        self._factor, self._threshold = min(WORKING_SIZE_PX / size_px, 1.0), threshold
        self._keys: list[_Key] = []

    def __call__(self, frame: Array, time_s: float) -> Spots | None:
        """None while there is nothing to compare with: at first, and after a cut or a fast slew."""
        image = cv2.GaussianBlur(resized(grey(frame), self._factor), (3, 3), 0)
        small = resized(image, min(FLOW_WIDTH_PX / image.shape[1], 0.5))
        step = self._step(small, image, time_s)
        keys = [] if step is None else [replace(key, to_latest=step @ key.to_latest) for key in self._keys]
        old = [key for key in keys if time_s - key.time_s >= KEY_GAP_S][-2:]
        if not keys or time_s - keys[-1].time_s >= KEY_GAP_S:
            self._keys = [*keys[-2:], _Key(time_s, image, small, _corners(small), np.eye(3))]
        if len(old) < 2:
            return None
        (first, noise), (second, _) = (_change(image, key) for key in old)
        change = cv2.boxFilter(cv2.min(first, second), cv2.CV_32F, (3, 3))
        mask = (change > EVEN_SIGMAS / 3 * noise).view(np.uint8)
        # The front and back of a plain object change more than its middle.
        mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8)).view(bool)
        rows = blobs(change, mask, 3, 6 * WORKING_SIZE_PX)
        rows[:, 4] = score_of(rows[:, 4] / noise, EVEN_SIGMAS)
        return Spots.unlabelled(rows).best(self._threshold).scaled(image, frame)

    def _step(self, small: Array, image: Array, time_s: float) -> Array | None:
        """The homography from the latest key frame to this one, if they can be matched."""
        if not self._keys:
            return None
        key = self._keys[-1]
        usable = key.image.shape == image.shape and 0 < time_s - key.time_s <= MAX_AGE_S
        if not usable or len(key.corners) < MIN_CORNERS:
            return None
        moved, found, _ = cv2.calcOpticalFlowPyrLK(
            key.small, small, key.corners, None, winSize=(15, 15), maxLevel=4
        )
        found = found.ravel() == 1
        if found.sum() < MIN_CORNERS:
            return None
        scale = np.divide(image.shape[::-1], small.shape[::-1])
        before, after = ((points[found] + 0.5) * scale - 0.5 for points in (key.corners, moved))
        step, agreeing = cv2.findHomography(before, after, cv2.RANSAC, 0.5 * scale[0], maxIters=200)
        return step if step is not None and agreeing.sum() >= max(MIN_CORNERS, found.sum() / 3) else None


def _corners(small: Array) -> Array:
    corners = cv2.goodFeaturesToTrack(small, 120, 0.002, max(small.shape) / 20)
    return np.empty((0, 2), np.float32) if corners is None else corners[:, 0]


def _change(image: Array, key: _Key) -> tuple[Array, float]:
    """Grey levels by which each pixel lies outside its old range, and the noise in a plain difference."""
    y, x = np.mgrid[2 : image.shape[0] : 12, 2 : image.shape[1] : 12].reshape(2, -1)
    moved = cv2.perspectiveTransform(np.column_stack([x, y])[None].astype(np.float32), key.to_latest)[0]
    u, v = np.rint(np.clip(moved, -1, image.shape[::-1])).astype(np.int64).T
    shared = (u >= 0) & (u < image.shape[1]) & (v >= 0) & (v < image.shape[0])
    if shared.sum() < MIN_CORNERS:
        return np.zeros_like(image), NOISE_LEVELS
    now, then = image[v[shared], u[shared]].astype(float), key.image[y[shared], x[shared]].astype(float)
    # Exposure and gain control change the whole frame.
    gain = (now.std() + 1) / (then.std() + 1)
    offset = np.median(now - gain * then)
    noise = 1.48 * np.median(np.abs(now - gain * then - offset))
    fitted = cv2.addWeighted(key.image, gain, key.image, 0, offset)
    # Where the old frame does not reach, the new one shows through, and nothing has changed.
    old = cv2.warpPerspective(
        fitted, key.to_latest, image.shape[::-1], dst=image.copy(), borderMode=cv2.BORDER_TRANSPARENT
    )
    beyond = cv2.max(cv2.subtract(image, cv2.dilate(old, None)), cv2.subtract(cv2.erode(old, None), image))
    return beyond, max(float(noise), NOISE_LEVELS)
