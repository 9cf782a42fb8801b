"""Sightings, and how likely it is that two of them are one object."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from uav_core.equipment import ObjectKind

NO_FIND = 0
APART_SIGMAS = 5.0  # generous: objects that close are told apart by being seen in one frame
TOP_SPEED_SHARE = 2.5  # of the typical speed
MIN_MOVING = 0.1  # however still it seemed


class Sighting(NamedTuple):
    find: int
    found_ns: int
    seen_ns: int
    position_m: list[float]
    sigma_m: float
    velocity_mps: list[float]
    moving: float
    fit: float  # log density with which it was taken for this find; of two that clash, the worse gives way
    same_as: int = NO_FIND  # set by the maker of a find that turned out to be another


def renewed(old: Sighting, new: Sighting) -> Sighting:
    """The newer of two looks at one object; but a distant glimpse of a still one does not blur its place."""
    new = new._replace(find=old.find, found_ns=min(old.found_ns, new.found_ns))
    unmoved = math.dist(old.position_m, new.position_m) < 2 * math.hypot(old.sigma_m, new.sigma_m)
    if unmoved and max(old.moving, new.moving) < 0.5 and old.sigma_m < new.sigma_m:
        return new._replace(position_m=old.position_m, sigma_m=old.sigma_m)
    return new


def by_find(sightings: Iterable[Sighting]) -> dict[int, Sighting]:
    """Each find's first time and best recent place."""
    finds: dict[int, Sighting] = {}
    for sighting in sorted(sightings, key=lambda each: each.seen_ns):
        held = finds.get(sighting.find)
        finds[sighting.find] = renewed(held, sighting) if held else sighting
    return finds


def oldest_first(sightings: Iterable[Sighting]) -> list[Sighting]:
    """One row for each find, in an order on which all machines agree."""
    return sorted(by_find(sightings).values(), key=lambda each: (each.found_ns, each.find))


def merged_ids(sightings: Iterable[Sighting]) -> dict[int, int]:
    """For finds known to be one, the least of their ids. Any order of hearing gives the same answer."""
    groups: dict[int, set[int]] = {}
    for each in sightings:
        if each.same_as != NO_FIND:
            joined = groups.get(each.find, {each.find}) | groups.get(each.same_as, {each.same_as})
            groups.update(dict.fromkeys(joined, joined))
    return {find: min(group) for find, group in groups.items()}


def log_density(find: Sighting, new: Sighting, objects: ObjectKind, moving: float = 0.5) -> float:
    """Of the place of a new sighting, for each square metre, if it is of an earlier find.

    `moving` is the chance, from even odds, that its own track gives it of moving now.
    """
    gap_s, course_s = (new.seen_ns - find.seen_ns) * 1e-9, objects.course_time_s
    stayed = (1 - max(find.moving, MIN_MOVING)) * math.exp(-abs(gap_s) / objects.spell_s)
    error_m2 = find.sigma_m**2 + new.sigma_m**2
    if_stayed = math.exp(-(math.dist(find.position_m, new.position_m) ** 2) / error_m2 / 2) / error_m2
    # It goes straight at first, then wanders. Student's t (4 degrees) allows for much faster objects.
    carried_s = math.copysign(course_s * math.expm1(-abs(gap_s) / course_s), gap_s)
    ahead_m = [x + v * carried_s for x, v in zip(find.position_m, find.velocity_mps, strict=True)]
    variance_m2 = error_m2 + objects.speed_mps**2 * abs(gap_s) * min(abs(gap_s) / 2, course_s)
    if_moved = (1 + math.dist(ahead_m, new.position_m) ** 2 / variance_m2 / 4) ** -3 / variance_m2
    moving, goes_on = (
        min(moving, 1 - MIN_MOVING),
        (1 + math.exp(-abs(gap_s) / objects.spell_s)) / 2,
    )
    if_stayed *= 2 * (1 - moving)
    if_moved *= 2 * (goes_on * moving + (1 - goes_on) * (1 - moving))
    return math.log((stayed * if_stayed + (1 - stayed) * if_moved) / math.tau)


def too_far_apart(one: Sighting, other: Sighting, objects: ObjectKind) -> bool:
    """Whether no one object could have been at both places at their times."""
    speed_mps = max(TOP_SPEED_SHARE * objects.speed_mps, 1.5 * math.hypot(*one.velocity_mps))
    travel_m = speed_mps * abs(one.seen_ns - other.seen_ns) * 1e-9
    return _beyond_error_m(one, other) > travel_m


def has_left(find: Sighting, new: Sighting) -> bool:
    """Whether a find that was not seen to move would have had to, to be the new sighting."""
    return find.moving < 0.5 and _beyond_error_m(find, new) > 0


def _beyond_error_m(one: Sighting, other: Sighting) -> float:
    return math.dist(one.position_m, other.position_m) - APART_SIGMAS * math.hypot(one.sigma_m, other.sigma_m)
