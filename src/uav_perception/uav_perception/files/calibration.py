"""A ROS camera calibration file."""

from pathlib import Path

import numpy as np

from uav_core.errors import InputError
from uav_core.yaml_tree import read_mapping
from uav_perception.lens import Lens

COEFFICIENTS = {"plumb_bob": (4, 5), "rational_polynomial": (8,), "equidistant": (4,)}


def read_calibration(path: Path) -> Lens:
    problems: list[str] = []
    given = read_mapping(path, problems).plain()
    if problems:
        raise InputError(*problems)
    try:
        size_px = int(given["image_width"]), int(given["image_height"])
        matrix = np.array(given["camera_matrix"]["data"], float).reshape(3, 3)
        distortion = np.array(given["distortion_coefficients"]["data"], float).ravel()
    except KeyError as error:
        raise InputError(
            f"{path}: it has no {error.args[0]}. Give a ROS camera calibration's YAML."
        ) from None
    except (TypeError, ValueError):
        raise InputError(
            f"{path}: its sizes and matrices are not as ROS writes them. Calibrate again."
        ) from None
    model = str(given.get("distortion_model", "plumb_bob")).lower()
    if len(distortion) not in COEFFICIENTS.get(model, ()):
        known = ", ".join(f"{name} with {counts[-1]}" for name, counts in COEFFICIENTS.items())
        raise InputError(f"{path}: {model[:40]} with {len(distortion)} coefficients is not one of {known}.")
    if not (np.isfinite(matrix.sum() + distortion.sum()) and min(*size_px, matrix[0, 0], matrix[1, 1]) > 0):
        raise InputError(f"{path}: its sizes and focal lengths must be above 0. Calibrate again.")
    return Lens(size_px, matrix, distortion, model == "equidistant")
