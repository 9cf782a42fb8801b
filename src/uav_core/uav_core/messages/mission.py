"""Messages about the mission, who is to fly its tasks, and their progress."""

import zlib
from dataclasses import replace
from enum import IntEnum

import numpy as np

from uav_core.columns import Array, Bytes, Floats, Integers, Rows2, Rows3, flatten
from uav_core.messages.base import message


class Pattern(IntEnum):
    LAWNMOWER = 0  # lanes, in the order that is shortest to fly
    LIKELIEST = 1  # lanes, with likely ground first
    ADAPTIVE = 2  # wherever the map says that most is to be seen


@message
class Mission:
    """The work, and the airspace in which to do it. Polygons are rings under the even-odd rule."""

    id: int  # set by mission control, with the next three; a change in flight keeps it
    revision: int
    start_ns: int  # windows count from here
    map_id: int  # changes with the search map's grid
    area_m: Rows2  # that the search map covers
    area_ring_ends: Integers
    expected_objects: float
    moving_share: float  # of them
    cell_m: float  # of the search map
    prior_step: int  # cells on a side of the squares below
    prior: Bytes  # how unlikely each square is, in quarter octaves below the likeliest; empty if all alike
    lane_spacing_m: float
    leg_length_m: float  # lanes are cut into tasks no longer than this
    pattern: Pattern
    area_order: int  # the row of the order that searches the whole area, or -1
    search_goal: float  # the share of objects that an adaptive search must expect to have detected
    auction: bool  # otherwise each aircraft takes the nearest free task
    orbit_radius_m: float  # about a find
    orbit_s: float
    orbit_finds: bool
    fence_m: Rows2  # keep-outs are its holes and inlets
    fence_ring_ends: Integers
    ceiling_m: float
    separation_m: float
    aircraft: Integers
    homes_m: Rows3
    levels_m: Floats  # the height at which each aircraft works
    return_levels_m: Floats  # and at which it goes home without a radio
    clearance_m: float  # above the ground
    capabilities: Integers  # of each aircraft, as bits
    capability_names: str  # one a line, from the lowest bit
    order_names: str  # one a line; the columns below have a row for each
    order_formations: str  # one a line: the settings of a formation as JSON, or nothing
    order_kind: Integers  # 0 visit 1 patrol 2 search 3 corridor 4 orbit 5 follow 6 line 7 return 8 formation
    order_priority: Integers
    order_earliest_s: Floats
    order_latest_s: Floats  # by when it must be finished
    order_needs: Integers  # capabilities
    order_aircraft: Integers  # the only one that may fly it, or 0
    order_laps: Integers  # 0 is without end
    order_duration_s: Floats
    order_radius_m: Floats
    order_width_m: Floats
    order_first_task: Integers  # set by mission control
    order_rings: Integers  # how many of the rings below are its own
    order_ring_ends: Integers
    order_points_m: Rows2
    place_names: str  # one a line; the columns below have a row for each
    place_kind: Integers  # 0 point, 1 line, 2 area, 3 segment, 4 zone, 5 count line, 6 road
    place_width_m: Floats  # of a road
    place_section_m: Floats  # the length of a road's sections
    place_parts: Integers  # how many of the lines or rings below are its own
    place_part_ends: Integers
    place_points_m: Rows2
    layers: str  # of the environment model, one a line
    next_task: int  # set by mission control: the first task number not yet used
    follow: str = ""  # the follow task's controllers as JSON; empty for the defaults
    follow_dwell_s: float = 0.0  # set by mission control: between switches, or 0 if they may be blended
    standby: bool = False  # the aircraft read it back, and stay on the ground


def on_shared_level(mission: Mission) -> Array:
    """For each aircraft. Only those that share a level return on another."""
    return np.asarray(mission.levels_m != mission.return_levels_m)


def checksums(mission: Mission) -> tuple[int, int]:
    """Of the plan, which are the same on standby as at launch, and of its fence and ceiling."""
    fields = flatten(replace(mission, id=0, revision=0, start_ns=0, map_id=0, standby=False))
    # Adding 0 makes one number of the two zeros.
    parts = {
        n: (v + 0).tobytes() if isinstance(v, np.ndarray) else repr(v).encode() for n, v in fields.items()
    }
    fence = parts["fence_m"] + parts["fence_ring_ends"] + parts["ceiling_m"]
    return zlib.crc32(b"".join(parts.values())), zlib.crc32(fence)


@message
class Progress:
    """How far one sender has taken each task that it has worked on."""

    sender: int
    boot: int
    mission: Integers
    task: Integers
    lap: Integers  # from 0
    head: Integers  # of that lap, in 10,000ths: flown from the start
    tail: Integers  # and from the end
    given_up: Integers  # 0, or why: 1 no way there, 2 no track to follow, 3 its find had left


@message
class Bids:
    """One aircraft's bundle, in the order of flying, and then the tasks that it offers to others."""

    sender: int
    boot: int
    mission: int
    bidding: bool  # otherwise it takes no tasks
    task: Integers
    lap: Integers
    holder: Integers
    level: Integers  # rises at each change of hands; the highest stands...
    cost_s: Integers  # ...and then the lowest cost
    backwards: Integers  # 1 if it is to be flown from its end
