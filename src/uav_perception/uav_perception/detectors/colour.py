"""Colour anomalies: patches whose colour is rare in the frame and unlike the ground about them.

A pixel's difference from the median of its surroundings is measured in the frame's own spread of such
differences (a local Reed-Xiaoli detector). Light and shade vary most, and so count least.
"""

import cv2
import numpy as np

from uav_core.columns import Array
from uav_perception.detectors.spots import Spots, blobs, coloured, resized, score_of

WORKING_SIZE_PX = 8
EVEN_SIGMAS = 9.0
NOISE_LEVELS = 1.5  # the least spread that is assumed
COMMON_SHARE = 2e-3  # of the frame; a colour that covers this much counts half
BINS = 16  # of the histogram, on each axis
STRIP_PX = 20_000  # pixels worked on at once, so that their floats stay in the cache
_TO_OPPONENTS = np.array([[1, 1, 1, 0], [0, -3, 3, 384], [-3, 1.5, 1.5, 384]], np.float32) / 3


def colour_anomalies(frame: Array, size_px: float, threshold: float) -> Spots:
    factor = min(WORKING_SIZE_PX / size_px, 1.0)
    if factor == 0.5 and min(frame.shape[:2]) > 1:  # OpenCV halves even sides several times as fast
        frame = frame[: frame.shape[0] & -2, : frame.shape[1] & -2]
    image = cv2.blur(resized(coloured(frame), factor), (2, 2), anchor=(0, 0))
    ground = cv2.resize(cv2.medianBlur(resized(image, 3 / WORKING_SIZE_PX / 2), 5), image.shape[1::-1])
    sigmas = _unlikeness(image, ground)
    rows = blobs(sigmas, sigmas > EVEN_SIGMAS / 2.5, 2, 3 * WORKING_SIZE_PX)
    rows[:, :2] += 0.5  # undoes the blur's shift
    rows[:, 4] = score_of(rows[:, 4], EVEN_SIGMAS)
    return Spots.unlabelled(rows).best(threshold).scaled(image, frame)


def _unlikeness(image: Array, ground: Array) -> Array:
    """Each pixel's distance from its ground in sigmas, lessened by how common its colour is."""
    sample = np.subtract(image[::3, ::3], ground[::3, ::3], dtype=np.float32).reshape(-1, 3)
    covariance = sample.T @ sample / len(sample) + NOISE_LEVELS**2 * np.eye(3)
    whitening = np.linalg.inv(np.linalg.cholesky(covariance))
    height = max(STRIP_PX // image.shape[1], 1)
    strips = [slice(top, top + height) for top in range(0, len(image), height)]
    sigmas, colours = np.empty(image.shape[:2], np.float32), np.empty(image.shape[:2], np.int16)
    counts = np.zeros(BINS**3, np.int64)
    for rows in strips:
        white = cv2.transform(cv2.subtract(image[rows], ground[rows], dtype=cv2.CV_32F), whitening)
        np.sqrt(cv2.transform(white * white, np.ones((1, 3))), out=sigmas[rows])
        bins = cv2.transform(image[rows], _TO_OPPONENTS) // (256 // BINS)
        colours[rows] = (bins[..., 0].astype(np.int16) * BINS + bins[..., 1]) * BINS + bins[..., 2]
        counts += np.bincount(colours[rows].ravel(), minlength=BINS**3)
    rarity = (1 / (1 + counts / colours.size / COMMON_SHARE)).astype(np.float32)
    for rows in strips:
        sigmas[rows] *= rarity.take(colours[rows])
    return sigmas
