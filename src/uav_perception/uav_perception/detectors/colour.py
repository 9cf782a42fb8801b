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
_TO_OPPONENTS = np.array([[1, 1, 1, 0], [0, -3, 3, 384], [-3, 1.5, 1.5, 384]], np.float32) / 3


def colour_anomalies(frame: Array, size_px: float, threshold: float) -> Spots:
    image = cv2.blur(resized(coloured(frame), min(WORKING_SIZE_PX / size_px, 1.0)), (2, 2), anchor=(0, 0))
    coarse = cv2.medianBlur(resized(image, 3 / WORKING_SIZE_PX / 2), 5)
    difference = cv2.subtract(image, cv2.resize(coarse, image.shape[1::-1]), dtype=cv2.CV_32F)
    sample = difference[::3, ::3].reshape(-1, 3)
    covariance = sample.T @ sample / len(sample) + NOISE_LEVELS**2 * np.eye(3)
    white = cv2.transform(difference, np.linalg.inv(np.linalg.cholesky(covariance)))
    squares = cv2.transform(white * white, np.ones((1, 3)))

    bins = cv2.transform(image, _TO_OPPONENTS) // (256 // BINS)
    colours = (bins[..., 0].astype(np.int32) * BINS + bins[..., 1]) * BINS + bins[..., 2]
    shares = np.bincount(colours.ravel(), minlength=BINS**3) / colours.size
    sigmas = np.sqrt(squares) * (1 / (1 + shares / COMMON_SHARE)).astype(np.float32)[colours]

    rows = blobs(sigmas, sigmas > EVEN_SIGMAS / 2.5, 2, 3 * WORKING_SIZE_PX)
    rows[:, :2] += 0.5  # undoes the blur's shift
    rows[:, 4] = score_of(rows[:, 4], EVEN_SIGMAS)
    return Spots.unlabelled(rows).best(threshold).scaled(image, frame)
