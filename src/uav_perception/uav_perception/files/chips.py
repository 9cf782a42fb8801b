"""Radar chips in NumPy's .npz format."""

import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from uav_core.columns import Array
from uav_core.errors import InputError
from uav_core.textfile import MEGABYTE
from uav_perception.recognition.radar import LEAST_SIDE, MAX_SHIFT

MAX_BYTES, MAX_CHIPS, MAX_OF_A_CLASS = 2000 * MEGABYTE, 100_000, 5000
ARRAYS = ("image", "label", "class_names", "azimuth_deg")


@dataclass(frozen=True, slots=True, eq=False)
class Chips:
    image: Array  # (n, rows, columns)
    label: Array | None
    names: Array | None  # of each chip's class
    azimuth_rad: Array  # NaN where unknown


def read_chips(path: Path, for_training: bool) -> Chips:
    arrays = _arrays(path)
    image, label, names, azimuth_deg = map(arrays.get, ARRAYS)
    if image is None or (for_training and label is None):
        raise InputError(
            f"{path}: it has no array {'image' if image is None else 'label'!r}. Save it with one."
        )
    image = image[None] if image.ndim == 2 else image[..., 0] if image.shape[3:] == (1,) else image
    least = LEAST_SIDE + 2 * MAX_SHIFT
    if image.ndim != 3 or image.dtype.kind not in "uifc" or min(image.shape[1:]) < least or not len(image):
        raise InputError(
            f"{path}: its image is {image.dtype} of shape {image.shape}. Give magnitudes as (chips, rows, "
            f"columns), at least {least} pixels a side."
        )
    if len(image) > MAX_CHIPS:
        raise InputError(f"{path}: it has {len(image):,} chips, and the limit is {MAX_CHIPS:,}. Split it.")
    if image.dtype.kind in "fc" and not (finite := np.isfinite(image).all(axis=(1, 2))).all():
        raise InputError(f"{path}: chip {finite.argmin()} has NaN or infinity in it. Remove it.")
    for name, column, kinds in (("label", label, "uifU"), ("azimuth_deg", azimuth_deg, "uif")):
        if column is not None and (column.size != len(image) or column.dtype.kind not in kinds):
            raise InputError(f"{path}: its {name} must have one value for each of the {len(image)} chips.")
    if label is not None:
        label = _labels(label.ravel(), path, for_training)
        is_index = (
            names is not None and label.dtype.kind != "U" and 0 <= label.min() <= label.max() < names.size
        )
        names = names.ravel()[label].astype(str) if names is not None and is_index else None
    azimuth_rad = np.radians(
        np.full(len(image), np.nan) if azimuth_deg is None else azimuth_deg.ravel() * 1.0
    )
    return Chips(image, label, names, np.where(np.isfinite(azimuth_rad), azimuth_rad, np.nan))


def _labels(label: Array, path: Path, for_training: bool) -> Array:
    if label.dtype.kind == "f":
        if not (np.isfinite(label) & (label == np.round(label))).all():
            raise InputError(f"{path}: its labels must be whole numbers or names.")
        label = label.astype(int)
    if for_training and np.unique(label, return_counts=True)[1].max() > MAX_OF_A_CLASS:
        raise InputError(f"{path}: a class has over {MAX_OF_A_CLASS:,} chips. Train on a sample of them.")
    return label


def _arrays(path: Path) -> dict[str, Array]:
    try:
        with zipfile.ZipFile(path) as archive:
            wanted = {
                name: each for each in archive.infolist() if (name := each.filename.lower()[:-4]) in ARRAYS
            }
            if sum(each.file_size for each in wanted.values()) <= MAX_BYTES:
                return {name: np.lib.format.read_array(archive.open(each)) for name, each in wanted.items()}
    except OSError as error:
        raise InputError(
            f"{path}: cannot be read ({error.strerror}). Check the name and the folder."
        ) from None
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, MemoryError):
        raise InputError(f"{path}: not a whole .npz of plain arrays. Save it with numpy.savez.") from None
    raise InputError(f"{path}: it unpacks to over {MAX_BYTES // MEGABYTE:,} MB. Split it.")
