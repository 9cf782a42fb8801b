"""DJI's telemetry subtitles, in their several dialects. Times are from the start of the video."""

import math
import re
from pathlib import Path

import numpy as np

from uav_core.errors import InputError
from uav_core.textfile import MEGABYTE, read_text
from uav_perception.survey.viewpoints import UNKNOWN, Flight, compass_rotation

MAX_BYTES, MAX_CUE_CHARACTERS = 200 * MEGABYTE, 2000
DEGREE_M = 111_000.0
_N = r"([-+]?\d{1,9}(?!\d)(?:\.\d+)?)"  # a longer run of digits is damage
_STAMP = r"(\d{1,3}):(\d\d):(\d\d)[,.](\d{3})"
_CUE = re.compile(rf"^ *{_STAMP} *--> *{_STAMP}", re.MULTILINE)
_PATTERNS = {
    "named": rf"latitude *: *{_N}\] *\[longt?itude *: *{_N}",
    "pair": rf"gps *\({_N}, *{_N}(?:, *[-\d.]+ *(m)?)?\)",
    "home": rf"home *\({_N}, *{_N}",
    "above": rf"(?:barometer *:|rel_alt *:|\bh +) *{_N}",
    "altitude": rf"(?:abs_alt|altitude) *: *{_N}",
    "gimbal": rf"g\.pry *\({_N}°?, *{_N}°?, *{_N}",
    "gb": rf"gb_yaw *: *{_N}\W+gb_pitch *: *{_N}\W+gb_roll *: *{_N}",
}
_FIND = {name: re.compile(pattern).search for name, pattern in _PATTERNS.items()}


def read_subtitles(path: Path) -> Flight:
    """A cue with no position, as before a fix or at a break, is passed over."""
    text = read_text(path, MAX_BYTES).lower().replace("\xa0", " ")
    cues = list(_CUE.finditer(text))
    if not cues:
        raise InputError(f"{path}: it has no cue times, so it cannot be matched with a video. Copy it again.")
    places, turns, decimals, takeoff = {}, {}, 0, None
    for cue, end in zip(cues, [each.start() for each in cues[1:]] + [len(text)], strict=True):
        body = text[cue.end() : min(end, cue.end() + MAX_CUE_CHARACTERS)]
        if not (position := _position(body)):
            continue
        decimals = max(decimals, *(len(each.partition(".")[2]) for each in position))
        heights_m = [
            float(found[1]) if (found := _FIND[name](body)) else UNKNOWN for name in ("above", "altitude")
        ]
        # The last values stand until their cue ends.
        for time_s in (_seconds(cue.groups()[:4]), _seconds(cue.groups()[4:]))[: 1 + (end == len(text))]:
            places[time_s] = [*map(float, position), *heights_m]
            if found := _FIND["gimbal"](body):
                turns[time_s] = compass_rotation(float(found[3]), float(found[1]), float(found[2]))
            elif found := _FIND["gb"](body):
                turns[time_s] = compass_rotation(*map(float, found.groups()))
        if takeoff is None and (found := _FIND["home"](body)) and _is_a_fix(found[2], found[1]):
            takeoff = float(found[2]), float(found[1])
    if not places:
        raise InputError(f"{path}: no cue has a position. Turn video captions on, and record with a GPS fix.")
    columns = [
        np.array(each)
        for series in (places, turns)
        for each in (sorted(series), [series[t] for t in sorted(series)])
    ]
    return Flight(
        columns[0], columns[1], columns[2], columns[3], takeoff, DEGREE_M * 0.1**decimals / math.sqrt(12)
    )


def _position(body: str) -> tuple[str, str] | None:
    """Latitude and longitude. GPS(...) has longitude first, unless its third value is in metres."""
    if found := _FIND["named"](body):
        latitude, longitude = found[1], found[2]
    elif found := _FIND["pair"](body):
        is_latitude_first = abs(float(found[2])) > 90 or (found[3] and abs(float(found[1])) <= 90)
        latitude, longitude = (found[1], found[2]) if is_latitude_first else (found[2], found[1])
    else:
        return None
    return (latitude, longitude) if _is_a_fix(latitude, longitude) else None


def _is_a_fix(latitude: str, longitude: str) -> bool:
    degrees = abs(float(latitude)), abs(float(longitude))
    return any(degrees) and degrees[0] <= 90 and degrees[1] <= 180


def _seconds(parts: tuple[str, ...]) -> float:
    return sum(int(part) * unit for part, unit in zip(parts, (3600, 60, 1, 1e-3), strict=True))
