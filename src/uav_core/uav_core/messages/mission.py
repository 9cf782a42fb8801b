"""Messages about the mission and its progress."""

from uav_core.columns import Floats, Integers, Rows2, Rows3
from uav_core.messages.base import message


@message
class Mission:
    """The work, and the airspace in which to do it. Polygons are rings under the even-odd rule."""

    id: int  # set by mission control
    area_m: Rows2
    area_ring_ends: Integers
    expected_objects: float
    cell_m: float  # of the search map
    lane_spacing_m: float
    leg_length_m: float  # lanes are cut into tasks no longer than this
    adaptive: bool  # likely ground first, rather than the nearest leg
    repeat: bool  # search the area again and again
    visits_m: Rows2
    orbits_m: Rows2
    orbit_radius_m: float
    orbit_s: float
    orbit_finds: bool
    fence_m: Rows2
    fence_ring_ends: Integers
    ceiling_m: float
    separation_m: float
    aircraft: Integers
    homes_m: Rows3
    levels_m: Floats  # the height at which each aircraft works
    return_levels_m: Floats  # and at which it goes home without a radio
    clearance_m: float  # above the ground


@message
class Verdict:
    """Mission control's answer to a mission."""

    accepted: bool
    problems: str  # one a line


@message
class Progress:
    """How many times one sender has seen each task through."""

    sender: int
    boot: int
    mission: Integers
    task: Integers
    passes: Integers


@message
class MissionStatus:
    """The mission as the ground knows it."""

    stamp_ns: int
    task: Integers
    passes: Integers
    complete: bool  # every aircraft has flown and landed
