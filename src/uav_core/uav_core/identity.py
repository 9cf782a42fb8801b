"""Who a machine is, and the ids that it gives to tracks."""

from pydantic import Field

from uav_core.columns import Array
from uav_core.config import Settings

GROUND_ID = 0
MAX_AIRCRAFT_ID = 254  # as MAVLink's system ids
COUNTER_MASK = (1 << 28) - 1


class Identity(Settings):
    id: int = Field(1, ge=GROUND_ID, le=MAX_AIRCRAFT_ID, description="This machine; 0 is the ground.")
    boot: int = Field(0, ge=0, lt=1 << 16, description="Must rise at every restart.")


def track_id[Counter: (int, Array)](aircraft: int, boot: int, counter: Counter) -> Counter:
    """One number for (aircraft, boot, counter), small enough to survive JSON."""
    return counter | (aircraft << 44 | boot << 28)


def track_author[Counter: (int, Array)](track: Counter) -> Counter:
    return track >> 44


def is_find(task: int) -> bool:
    """Whether a task is the orbit of a find, whose id it has."""
    return track_author(task) > GROUND_ID


def track_label(track: int) -> str:
    """As people read it: aircraft-boot-counter."""
    return f"{track_author(track)}-{track >> 28 & 0xFFFF}-{track & COUNTER_MASK}"
