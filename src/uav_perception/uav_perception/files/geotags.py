"""What a photo says of itself: EXIF's position, time and lens, and DJI's XMP."""

import math
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from PIL.ExifTags import GPS, IFD, Base

from uav_perception.files.media import opened_photo
from uav_perception.lens import Lens
from uav_perception.survey.viewpoints import UNKNOWN, Viewpoint, compass_rotation

FULL_FRAME_DIAGONAL_MM = 43.27
LENS_ERROR_RAD = math.radians(1.0)  # the equivalent focal length is rounded, and distortion unknown
_DJI = re.compile(rb'drone-dji:(\w+)(?:="|>)\s*([-+]?\d+(?:\.\d+)?)["<]')
_NAMED_TIME = re.compile(r"(?<!\d)(20\d\d)-?(\d\d)-?(\d\d)[T_-]?(\d\d)[:-]?(\d\d)[:-]?(\d\d)[._]?(\d{0,6})Z")


class Geotag(NamedTuple):
    viewpoint: Viewpoint | None
    lens: Lens | None
    time_s: float | None  # Unix; by the camera's clock read as UTC, if it names no zone


def read_geotag(path: Path) -> Geotag:
    with opened_photo(path) as photo:
        exif, size_px, xmp = photo.getexif(), photo.size, photo.info.get("xmp", b"")
        details, gps = exif.get_ifd(IFD.Exif), exif.get_ifd(IFD.GPSInfo)
    dji = {name.decode(): float(value) for name, value in _DJI.findall(xmp)}
    return Geotag(_viewpoint(gps, dji), _lens(details, size_px), _time_s(path, details))


def _viewpoint(gps: dict[int, Any], dji: dict[str, float]) -> Viewpoint | None:
    try:
        latitude_deg, longitude_deg = (
            sum(float(part) / 60**place for place, part in enumerate(gps[angle]))
            * (-1 if gps[side][0] in "SW" else 1)
            for angle, side in (
                (GPS.GPSLatitude, GPS.GPSLatitudeRef),
                (GPS.GPSLongitude, GPS.GPSLongitudeRef),
            )
        )
        altitude_m = float(gps.get(GPS.GPSAltitude, UNKNOWN)) * (
            -1 if gps.get(GPS.GPSAltitudeRef) in (1, b"\1") else 1
        )
    except (LookupError, TypeError, ValueError):
        return None
    if not (abs(latitude_deg) <= 90 and abs(longitude_deg) <= 180 and (latitude_deg or longitude_deg)):
        return None
    angles_deg = [dji.get(f"Gimbal{axis}Degree", UNKNOWN) for axis in ("Yaw", "Pitch", "Roll")]
    rotation = compass_rotation(*angles_deg) if math.isfinite(sum(angles_deg)) else None
    heights_m = dji.get("RelativeAltitude", UNKNOWN), dji.get("AbsoluteAltitude", altitude_m)
    return Viewpoint(latitude_deg, longitude_deg, *heights_m, rotation)


def _lens(details: dict[int, Any], size_px: tuple[int, int]) -> Lens | None:
    """An equivalent focal length is for the whole sensor. A frame wider than 3:2 is cut from a 4:3 one."""
    if not isinstance(focal_mm := details.get(Base.FocalLengthIn35mmFilm), int) or focal_mm <= 0:
        return None
    long_px, short_px = max(size_px), min(size_px)
    diagonal_px = math.hypot(long_px, short_px if long_px < 1.55 * short_px else 0.75 * long_px)
    return Lens.ideal(size_px, focal_mm / FULL_FRAME_DIAGONAL_MM * diagonal_px, LENS_ERROR_RAD)


def _time_s(path: Path, details: dict[int, Any]) -> float | None:
    """A name that ends its time with Z is surer than a camera's clock."""
    try:
        if named := _NAMED_TIME.search(path.name):
            whole = datetime.strptime("".join(named.groups()[:6]), "%Y%m%d%H%M%S").replace(tzinfo=UTC)
            return whole.timestamp() + float(f"0.{named[7]}")
        zone, fraction = details.get(Base.OffsetTimeOriginal, "Z"), details.get(Base.SubsecTimeOriginal, "")
        whole = datetime.strptime(details[Base.DateTimeOriginal] + zone, "%Y:%m:%d %H:%M:%S%z")
        return whole.timestamp() + float(f"0.{fraction}")
    except (LookupError, TypeError, ValueError):
        return None
