"""A position as people type it: degrees, degrees and minutes, UTM or MGRS, on WGS84. Latitude goes first."""

import re
import warnings
from functools import cache

import pyproj

from uav_geo.geodesy import LocalFrame

_BANDS = "CDEFGHJKLMNPQRSTUVWX"  # 8° each, from 80° south
_MGRS = re.compile(r"(\d{1,2}) ?([C-X]) ?([A-Z]{2}) ?(\d+)(?: (\d+))?")
_UTM = re.compile(
    r"(?:UTM )?(\d{1,2}) ?(NORTH|SOUTH|[C-X]),? (\d{6,7}(?:\.\d+)?) ?M?E?,? (\d{1,8}(?:\.\d+)?) ?M?N?"
)
_IN_METRES = re.compile(r"\[(-?\d{1,6}), (-?\d{1,6})\]")
_NUMBER = r"\d+(?:\.\d+)?"
_MARKS = str.maketrans(dict.fromkeys("°º˚'′’\"″”:", " ") | {"−": "-"})
_EXAMPLES = "Write it like 47.3977, 8.5456 or N47 23.86 E8 32.74 or 32T 465708 5249463 or 32T MT 65708 49463"


def parse_position(text: str) -> tuple[float, float]:
    """Latitude and longitude in degrees. Raises ValueError, with the fix."""
    typed = " ".join(text[:200].upper().split())
    if match := _UTM.fullmatch(typed):
        return _from_utm(int(match[1]), match[2], float(match[3]), float(match[4]))
    if match := _MGRS.fullmatch(typed):
        return _from_mgrs(match)
    latitude_deg, longitude_deg = _from_degrees(typed)
    if abs(latitude_deg) > 90 or abs(longitude_deg) > 180:
        raise ValueError("is off the Earth. Put latitude first, up to 90, and then longitude, up to 180")
    return latitude_deg, longitude_deg


def written(latitude_deg: float, longitude_deg: float) -> list[str]:
    """In degrees, in degrees and minutes, and as MGRS."""
    import mgrs

    halves = []
    for angle_deg, letters in ((latitude_deg, "NS"), (longitude_deg, "EW")):
        whole, minutes = divmod(round(abs(angle_deg) * 60_000), 60_000)
        halves.append(f"{letters[angle_deg < 0]}{whole} {minutes / 1000:06.3f}")
    square = mgrs.MGRS().toMGRS(latitude_deg, longitude_deg)
    grid = f"{square[:-12]} {square[-12:-10]} {square[-10:-5]} {square[-5:]}".strip()
    return [f"{latitude_deg:.5f}, {longitude_deg:.5f}", " ".join(halves), grid]


def with_degrees(text: str, frame: LocalFrame) -> str:
    """A message with each `[east, north]` as a latitude and a longitude. Components know only the map."""

    def placed(match: re.Match[str]) -> str:
        return "{:.5f}, {:.5f}".format(*frame.to_geodetic(float(match[1]), float(match[2])))

    return _IN_METRES.sub(placed, text)


def _from_degrees(typed: str) -> tuple[float, float]:
    typed = re.sub(r"\d\.\d+E[-+]0\d\b", lambda match: f"{float(match[0]):.12f}", typed)  # a spreadsheet's
    # A comma between digits is a decimal one, unless it is all that parts the two halves.
    if "." not in typed and re.search(r"[\s;NSEW]", typed):
        typed = re.sub(r"(?<=\d),(?=\d)", ".", typed)
    typed = typed.translate(_MARKS)
    if re.search(r"[^\d\s.,;/NSEW+-]", typed):
        raise ValueError(f"is not a position. {_EXAMPLES}")
    if letters := re.findall("[NSEW]", typed):
        halves = re.split("[NSEW]", re.sub("[,;/]", " ", typed))
        halves = (
            halves[:-1]
            if halves[0].strip() and not halves[-1].strip()
            else halves[1:] * (not halves[0].strip())
        )
        if len(halves) != 2 or sorted(letter in "NS" for letter in letters) != [False, True] or "-" in typed:
            raise ValueError(f"needs one N or S and one E or W, and no minus beside them. {_EXAMPLES}")
        angles = {
            letter in "NS": _angle(half) * (-1 if letter in "SW" else 1)
            for letter, half in zip(letters, halves, strict=True)
        }
        return angles[True], angles[False]
    if len(halves := re.split("[,;/]", typed)) != 2:
        words = typed.split()
        halves = [" ".join(words[: len(words) // 2]), " ".join(words[len(words) // 2 :])]
        if len(words) % 2:
            raise ValueError(f"is not a latitude and a longitude. {_EXAMPLES}")
    return _angle(halves[0]), _angle(halves[1])


def _angle(text: str) -> float:
    match = re.fullmatch(rf"([-+]?)((?:\d+ ){{0,2}}{_NUMBER})", " ".join(text.split()))
    parts = [float(part) for part in match[2].split()] if match else []
    if not match or max(parts[1:], default=0) >= 60:
        raise ValueError(f"has an angle that cannot be read, or 60 or more minutes or seconds. {_EXAMPLES}")
    return (-1 if match[1] == "-" else 1) * sum(part / 60**place for place, part in enumerate(parts))


def _from_utm(zone: int, letter: str, easting_m: float, northing_m: float) -> tuple[float, float]:
    """The letter is a latitude band, or a hemisphere. S may be either."""
    if not (1 <= zone <= 60 and 100_000 <= easting_m <= 900_000 and northing_m <= 10_000_000):
        raise ValueError("is not on the UTM grid. Give the zone, the easting and then the northing")
    north, south = (_utm(zone, each).transform(easting_m, northing_m) for each in (False, True))
    if letter in ("N", "NORTH", "SOUTH"):
        return south if letter == "SOUTH" else north
    position, band = north if letter > "N" else south, _BANDS.find(letter)
    in_band = band >= 0 and -0.5 < position[0] - (8 * band - 80) < (12.5 if letter == "X" else 8.5)
    if letter == "S" and in_band:
        raise ValueError(f"may be in band S or south of the equator. Write {zone} north or {zone} south")
    if not (in_band or letter == "S"):
        raise ValueError(f"has a northing that is not in band {letter}. Check both")
    return south if letter == "S" else position


@cache
def _utm(zone: int, south: bool) -> pyproj.Transformer:
    return pyproj.Transformer.from_crs((32700 if south else 32600) + zone, 4326)


def _from_mgrs(match: re.Match[str]) -> tuple[float, float]:
    """The middle of the square, whose side is the last digit's."""
    import mgrs

    digits = match[4] + (match[5] or "")
    half = len(digits) // 2
    if len(digits) % 2 or half > 5 or (match[5] and len(match[4]) != half):
        raise ValueError("needs as many digits of easting as of northing, up to five")
    east, north = ((part + "5").ljust(5, "0")[:5] for part in (digits[:half], digits[half:]))
    try:
        with warnings.catch_warnings(action="error"):  # of a square outside its band
            latitude_deg, longitude_deg = mgrs.MGRS().toLatLon(
                f"{int(match[1]):02}{match[2]}{match[3]}{east}{north}"
            )
    except (mgrs.core.MGRSError, RuntimeWarning):
        raise ValueError("is not an MGRS square. Check its zone and its three letters") from None
    return latitude_deg, longitude_deg
