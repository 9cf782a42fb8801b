"""Pictures for people: frames with their spots marked."""

from pathlib import Path

import cv2
import numpy as np

from uav_core.columns import Array
from uav_core.errors import InputError
from uav_perception.detectors.spots import Spots, coloured

MARK = (0, 230, 255)  # yellow, in blue, green, red
MARGIN_PX = 4  # so that a mark hides none of a small object


def marked(frame: Array, spots: Spots) -> Array:
    picture, weight = coloured(frame).copy(), max(round(frame.shape[1] / 1500), 1)
    for centre, size, score, label in zip(
        spots.centre_px, spots.size_px, spots.score, spots.label, strict=True
    ):
        low, high = (np.rint(centre + sign * (size / 2 + MARGIN_PX)).astype(int).tolist() for sign in (-1, 1))
        cv2.rectangle(picture, low, high, MARK, weight)
        text, place = f"{label} {score * 100:.0f}".strip(), (low[0], max(low[1] - 3 * weight, 10 * weight))
        for colour, thickness in (((0, 0, 0), 3 * weight), (MARK, weight)):
            cv2.putText(
                picture, text, place, cv2.FONT_HERSHEY_SIMPLEX, 0.35 * weight, colour, thickness, cv2.LINE_AA
            )
    return picture


def write_picture(path: Path, picture: Array) -> None:
    try:
        path.write_bytes(cv2.imencode(path.suffix, picture)[1].tobytes())
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror}). Choose another place.") from None
