"""Frames from photos and video. A file that cannot be read is reported, and the others go on."""

import math
import os
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from uav_core.columns import Array
from uav_core.errors import InputError

PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp", ".pgm", ".ppm")
VIDEO_SUFFIXES = (".mp4", ".mov", ".avi", ".mkv", ".m4v", ".ts", ".webm")
PHOTO_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "PPM")
MAX_PIXELS = 160_000_000
MAX_FAILED_READS = 300  # in a row; then the video has ended
Report = Callable[[str], None]


@dataclass(frozen=True, slots=True, eq=False)
class Frame:
    path: Path
    number: int  # from 1: in its video, or among the photos
    time_s: float  # from the video's start; photos count as a second apart
    pixels: Array  # (rows, columns) of grey, or (rows, columns, 3) of blue, green and red

    @property
    def in_video(self) -> bool:
        return is_video(self.path)

    @property
    def name(self) -> str:
        return f"{self.path}, frame {self.number}" if self.in_video else str(self.path)


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def media_files(inputs: Sequence[Path]) -> list[Path]:
    """The files named, with each folder's photos and videos in the order of their numbered names."""
    files = []
    for path in inputs:
        if os.path.isdir(path):
            inside = [
                each for each in path.glob("[!.]*") if each.suffix.lower() in PHOTO_SUFFIXES or is_video(each)
            ]
            if not inside:
                raise InputError(f"{path}: no photos or videos in this folder. Name the one that holds them.")
            files += sorted(
                inside, key=lambda each: re.sub(r"\d+", lambda digits: digits[0].zfill(24), each.name)
            )
        elif os.path.isfile(path):
            files.append(path)
        else:
            raise InputError(f"{path}: no such file. Check the name and the folder.")
    return list(dict.fromkeys(files))


def read_frames(files: Sequence[Path], report: Report, every_s: float = 0.0) -> Iterator[Frame]:
    """Every photo, and a video's frames at least `every_s` apart."""
    photos = 0
    for path in files:
        try:
            if is_video(path):
                yield from _video_frames(path, every_s, report)
            else:
                photos += 1
                yield Frame(path, photos, photos - 1.0, read_photo(path))
        except InputError as error:
            report(str(error))


@contextmanager
def opened_photo(path: Path) -> Iterator[Image.Image]:
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=PHOTO_FORMATS) as photo:
            if photo.width * photo.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield photo
    except Image.DecompressionBombError:
        raise InputError(f"{path}: over the limit of {MAX_PIXELS:,} pixels. Cut it into parts.") from None
    except Image.UnidentifiedImageError:
        raise InputError(f"{path}: not a photo, or a damaged one. Save it as JPEG, PNG or TIFF.") from None
    except InputError:
        raise
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise InputError(f"{path}: cannot be read ({error}). Copy it from the camera again.") from None


def read_photo(path: Path) -> Array:
    """As the sensor took it, which is what a calibration describes: it is never turned upright."""
    with opened_photo(path) as photo:
        if photo.mode == "L":
            return np.asarray(photo)
        if photo.mode[0] in "IF":
            values = np.asarray(photo, np.float32)
            known = np.isfinite(values)
            return np.where(known, values, np.median(values[known]) if known.any() else np.float32(0))
        return cv2.cvtColor(
            np.asarray(photo if photo.mode == "RGB" else photo.convert("RGB")), cv2.COLOR_RGB2BGR
        )


def _video_frames(path: Path, every_s: float, report: Report) -> Iterator[Frame]:
    # The decoder's own complaints name no file and no fix.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    video = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)
    video.set(cv2.CAP_PROP_ORIENTATION_AUTO, 0)
    stated, rate_hz = int(video.get(cv2.CAP_PROP_FRAME_COUNT)), video.get(cv2.CAP_PROP_FPS)
    decoded, number, failures, last_s = 0, 0, 0, -math.inf
    try:
        while failures < MAX_FAILED_READS and video.isOpened():
            if not video.grab():
                failures += 1
                continue
            time_s = video.get(cv2.CAP_PROP_POS_MSEC) / 1e3
            # After a damaged stretch, the time says how many frames were lost.
            number = max(number + 1, round(time_s * rate_hz) + 1 if failures else 0)
            decoded, failures = decoded + 1, 0
            if time_s >= last_s + every_s - 1e-6 and (pixels := video.retrieve()[1]) is not None:
                last_s = time_s
                yield Frame(path, number, time_s, pixels)
    finally:
        video.release()
    if not decoded:
        raise InputError(f"{path}: not a video, or one that was cut short. Copy it from the camera again.")
    if decoded < stated - 1:
        report(f"{path}: only {decoded} of its {stated} frames could be read. Copy it from the camera again.")
