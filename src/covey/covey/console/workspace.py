"""What a console keeps on disk, and how a draft differs from the one that the fleet holds."""

import zlib
from typing import Literal

from pydantic import BaseModel

from covey.console.draft import Draft, Item
from uav_core.errors import InputError

FILE = "console.json"


class Stored(BaseModel):
    format_version: Literal[1] = 1
    draft: Draft = Draft()
    run: str = ""  # the folder of the last one, from the workspace
    checked: int = 0  # the checksum of the draft that the fleet was sent
    accepted: int | None = None  # the checksum of the low ground that the operator accepts
    launched: bool = False
    # Of a real fleet, which outlives a run and may tell of an earlier one.
    is_sent: bool = False
    is_open: bool = False


def checksum(draft: Draft) -> int:
    """Of what bears on the flight."""
    items = [each.model_dump_json() for each in draft.items if each.role != "none"]
    flown = items, _flown_files(draft), draft.choices.model_dump_json(exclude={"level_ground"})
    return zlib.crc32(repr(flown).encode())


def changed_items(before: Draft, after: Draft) -> tuple[list[Item], list[Item]]:
    """Those that have gone, and those that have come. Nothing else may change in flight."""
    if (before.choices, _flown_files(before)) != (after.choices, _flown_files(after)):
        raise InputError("The fleet, the terrain and the search's settings cannot change after launch.")
    old, new = ({each.id: each for each in draft.items if each.role != "none"} for draft in (before, after))
    gone = [each for name, each in old.items() if new.get(name) != each]
    return gone, [each for name, each in new.items() if old.get(name) != each]


def _flown_files(draft: Draft) -> list[tuple[int, str]]:
    return [(each.id, each.use) for each in draft.files if each.use not in ("none", "shapes", "base_map")]
