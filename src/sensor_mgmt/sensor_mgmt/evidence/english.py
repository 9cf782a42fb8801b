"""Short English reports, read by a small grammar over the mission's named places.

Each part of a report (where, when, what and how sure) is taken out of the text wherever it stands. Words that
are left are shown to the operator, and the report is refused if they could change its meaning.
"""

import math
import re
import unicodedata
from dataclasses import replace
from typing import Any

import numpy as np
import shapely

from sensor_mgmt.evidence import vocabulary as words
from sensor_mgmt.evidence.checks import MAX_TEXT
from uav_core.config_problems import did_you_mean
from uav_core.equipment import ObjectKind
from uav_core.messages import Claim, Figure, Mission, Report
from uav_core.places import Place, places_of
from uav_core.units import UNITS
from uav_geo.rings import from_parts, from_rings

NEAR_SHARE, LEAST_NEAR_M, MOST_NEAR_M = 0.1, 50.0, 500.0  # "near" is a share of the area's side
GUESS_SHARE = 0.25  # of a distance that someone has judged, along and across
WEDGE_NEARS = 6.0  # how far "north of" reaches
RULE_RELIABILITY = 0.95

_METRES = {name: unit.in_si for name, unit in UNITS.items() if unit.quantity == "length"}
_METRES |= {
    "yard": 0.9144,
    "yards": 0.9144,
    "kilometre": 1e3,
    "kilometer": 1e3,
    "nautical mile": 1852.0,
    "nautical miles": 1852.0,
}
_SECONDS = {name: unit.in_si for name, unit in UNITS.items() if unit.quantity == "time"} | {
    "day": 86_400.0,
    "days": 86_400.0,
}
_ABOUT = r"(?:(?:about|around|roughly|approximately|approx|some) )?"
_DISTANCE = rf"{_ABOUT}(?P<far>{words.NUMBER}) (?P<unit>{words.either(_METRES)})"
_BEARING = rf"(?:(?:to the|due|just) )?(?P<bearing>{words.either(words.BEARINGS_DEG)})"
_PLACE = r"(?:the )?place_(?P<place>\d+)"
_WHERE = (
    rf"between {_PLACE} and (?:the )?place_(?P<other>\d+)",
    rf"(?P<within>within|less than) {_DISTANCE} (?:of|from) {_PLACE}",
    rf"{_DISTANCE} {_BEARING} (?:of|from) {_PLACE}",
    rf"{_DISTANCE} (?:away )?(?:from|off) {_PLACE}",
    rf"{_BEARING} of {_PLACE}",
    rf"(?P<near>near to|near|close to|by|around|beside|next to|off) {_PLACE}",
    rf"(?:at|in|inside|within|on|along|(?P<outside>outside of|outside)) {_PLACE}",
)


class Unreadable(ValueError):
    """Says what could not be read, and how to put it."""


class _Text:
    def __init__(self, text: str) -> None:
        self.rest = text

    def take(self, pattern: str) -> re.Match[str] | None:
        match = re.search(rf"(?<![\w.'])(?:{pattern})(?![\w.'])", self.rest)
        if match:
            self.rest = f"{self.rest[: match.start()]}|{self.rest[match.end() :]}"
        return match


def read_english(text: str, mission: Mission, objects: ObjectKind) -> tuple[Report, str]:
    """The report, and any harmless words that were not read. Raises Unreadable."""
    if len(text) > MAX_TEXT:
        raise Unreadable(f"it has over {MAX_TEXT} characters. Shorten it.")
    places = places_of(mission)
    left = _Text(_with_places_marked(_plain(text), places))
    near_m = min(
        max(NEAR_SHARE * math.sqrt(from_rings(mission.area_m, mission.area_ring_ends).area), LEAST_NEAR_M),
        MOST_NEAR_M,
    )
    where = next(filter(None, map(left.take, _WHERE)), None)
    if where is None:
        raise Unreadable(_why_no_place(left.rest, places))
    report = replace(
        _region(where.groupdict(), places, near_m), text=text, name=places[int(where["place"])].name
    )
    if when := left.take(rf"{_ABOUT}({words.NUMBER}) ({words.either(_SECONDS)}) ago"):
        report = replace(report, age_s=words.number_in(when[1]) * _SECONDS[when[2]])
    left.take("just now|right now|now")
    heading = left.take(rf"(?:heading|going|moving|walking|running|driving|sailing) {_BEARING}")
    report = _claim(left, report, objects)
    unread = [word for word in left.rest.replace("|", " ").split() if word not in words.FILLERS]
    if others := [places[int(word[6:])].name for word in unread if re.fullmatch(r"place_\d+", word)]:
        raise Unreadable(f"it also names {others[0]!r}. Give one place in each report, or say 'between'.")
    if telling := [word for word in unread if words.TELLING.fullmatch(word)]:
        raise Unreadable(
            f"{telling[0]!r} could not be read, and may change the meaning. Say it without that."
        )
    return report, " ".join(unread + ([heading[0]] if heading else []))


def _plain(text: str) -> str:
    """Lower case, with no accents or punctuation, and with numbers apart from their units."""
    text = "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c))
    text = re.sub(r"(?<=\d),(?=\d{3}\b|\d{3}[a-z])", "", text.replace("’", "'"))
    text = re.sub(r"(?<=\d),(?=\d)", ".", re.sub(r"'s\b", "", text))
    text = re.sub(r"(?<![\d.])\.(?=\d)", "0.", re.sub(r"(?<=\d)(?=[^\W\d])", " ", text))
    return " ".join(re.sub(r"[^\w.']|_|\.(?!\d)|(?<!n)'|'(?!t)", " ", text).split())


def _with_places_marked(text: str, places: list[Place]) -> str:
    """A name counts only after a word that leads to one, so that a place may be called 2 or North."""
    rows = {_plain(place.name).removeprefix("the "): row for row, place in enumerate(places)}
    rows.pop("", None)
    leads = (
        "of|from|off|between|and|to|towards|near|by|around|beside|at|in|inside|within|on|along|outside|the"
    )
    measure = rf"(?! (?:{words.either([*_METRES, *_SECONDS, 'of', 'from'])})\b)"
    pattern = rf"(?<![\w.])((?:{leads}) (?:(?:segment|zone|area) )??)({words.either(rows)})(?![\w.]){measure}"
    return re.sub(pattern, lambda m: f"{m[1].split()[0]} place_{rows[m[2]]}", text) if rows else text


def _why_no_place(text: str, places: list[Place]) -> str:
    names = [place.name for place in places]
    if named := re.search(r"place_(\d+)", text):
        return f"it does not say how it lies from {names[int(named[1])]!r}. Say 'near' or '50 m north of'."
    if not names:
        return "the mission has no named places. Add some to mission.places."
    plain, said = [_plain(name) for name in names], text.split()
    phrases = (" ".join(said[i : i + size]) for size in (3, 2, 1) for i in range(len(said)))
    hint = next(filter(None, (did_you_mean(phrase, plain) for phrase in phrases)), "")
    return f"it is not at or near a known place. {hint or 'Known are: ' + ', '.join(names[:20]) + '.'}"


def _shape(place: Place) -> Any:
    if place.kind.figure == Figure.AREA:
        return from_parts(place.parts)
    return (
        shapely.MultiLineString(list(place.parts))
        if place.kind.figure == Figure.LINE
        else shapely.Point(place.parts[0])
    )


def _about(figure: Figure, parts: Any, radius_m: float, fade_m: float) -> Report:
    ends = np.cumsum([len(part) for part in parts])
    return Report(
        figure=figure, points_m=np.vstack(parts).round(1), part_ends=ends, radius_m=radius_m, fade_m=fade_m
    )


def _region(said: dict[str, Any], places: list[Place], near_m: float) -> Report:
    place = places[int(said["place"])]
    figure, shape = place.kind.figure, _shape(place)
    centre_m = shapely.get_coordinates(shape.centroid)
    far_m = words.number_in(said["far"]) * _METRES[said["unit"]] if said.get("far") else 0.0
    if said.get("other"):
        ends_m = np.vstack([centre_m, shapely.get_coordinates(_shape(places[int(said["other"])]).centroid)])
        return _about(Figure.LINE, [ends_m], 0.0, max(GUESS_SHARE / 2 * math.dist(*ends_m), near_m / 2))
    if said.get("within"):
        return _about(figure, place.parts, far_m, 0.0)
    if said.get("bearing"):
        bearing_rad = math.radians(words.BEARINGS_DEG[said["bearing"]])
        ahead = np.array([math.sin(bearing_rad), math.cos(bearing_rad)])
        if figure == Figure.AREA:  # counted from its edge
            centre_m = centre_m + ((shapely.get_coordinates(shape) - centre_m) @ ahead).max() * ahead
        fade_m = max(GUESS_SHARE * far_m, near_m / 4)
        if figure == Figure.LINE:
            shift_m = far_m or 2 * near_m
            return _about(
                figure, [part + shift_m * ahead for part in place.parts], 0.0, fade_m if far_m else near_m
            )
        if far_m:
            return _about(Figure.POINT, [centre_m + far_m * ahead], 0.0, fade_m)
        arc_rad = bearing_rad + np.radians([-40, -15, 15, 40])
        wedge_m = centre_m + WEDGE_NEARS * near_m * np.column_stack([np.sin(arc_rad), np.cos(arc_rad)])
        return _about(Figure.AREA, [np.vstack([centre_m, wedge_m])], 0.0, fade_m)
    if far_m:
        rings = shapely.get_rings(shapely.get_parts(shape.buffer(far_m, quad_segs=4).simplify(far_m / 50)))
        return _about(
            Figure.LINE, [shapely.get_coordinates(ring) for ring in rings], 0.0, GUESS_SHARE * far_m
        )
    if said.get("near"):
        return _about(figure, place.parts, near_m / 2, near_m / 2)
    exact = _about(figure, place.parts, place.width_m / 2, near_m / 4 * (figure != Figure.AREA))
    if said.get("outside") and figure == Figure.POINT:  # "outside the hut" is beside it
        return exact
    return replace(exact, outside=bool(said.get("outside")))


def _claim(left: _Text, report: Report, objects: ObjectKind) -> Report:
    conditional = left.take(r"if (?:it|there) is|if it|if they are")
    habit = left.take(r"(?P<never>never)|(?=(?:always|usually|mostly)\b)(?P<often>\w+)")
    if habit and habit["often"]:
        left.rest += f" {habit[0]}"  # it says how sure, too
    sure = next((chance for chance, pattern in words.CERTAINTIES.items() if left.take(pattern)), None)
    nouns = "|".join([*words.NOUNS.values(), words.ANY_NOUN])
    nothing = left.take(
        rf"(?:{words.NOTHING}) (?:an? |any |the )?(?P<noun>{nouns})|nobody|no one|noone|nothing"
    )
    what = nothing or left.take(rf"(?:{_ABOUT}(?P<count>{words.NUMBER}) )?(?P<noun>{nouns})")
    if what is None:
        raise Unreadable(
            f"it does not say what was seen. Begin with 'a {objects.label}', 'something' or 'nothing'."
        )
    if what["noun"] and not re.fullmatch(f"{words.NOUNS[objects.label]}|{words.ANY_NOUN}", what["noun"]):
        raise Unreadable(f"it is about {what['noun']!r}, and the fleet is looking for a {objects.label}.")
    if conditional or habit:
        # "Nobody is ever in it" is a rule that all are outside it.
        negations = [habit and habit["never"], nothing, left.take("not|isn't|aren't")]
        outside = report.outside != (sum(map(bool, negations)) % 2 == 1)
        return replace(
            report, claim=Claim.RULE, outside=outside, reliability=sure or RULE_RELIABILITY, age_s=0.0
        )
    report = replace(report, reliability=sure or report.reliability)
    if nothing:
        return replace(report, claim=Claim.EMPTY)
    return replace(report, count=max(round(words.number_in(what["count"] or "1")), 1))
