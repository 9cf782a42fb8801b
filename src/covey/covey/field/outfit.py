"""What a real aircraft tells the ground of its own set-up, as a bulletin."""

from pydantic import BaseModel

SUBJECT = "flight.outfit"


class Outfit(BaseModel):
    boot: int
    site: int | None  # checksums
    fleet: int
    has_frames: bool
