"""Who is on the air, whatever their clocks say. A link drops the packets of a peer whose time is wrong."""

import time
from typing import NamedTuple

from uav_core.clock import Clock
from uav_core.identity import GROUND_ID
from uav_links.packet import Drop, Seal

LISTEN_S = 5.0  # for each peer's announcement, and then its digest
MEMORY_S = 10.0
MOST_SKEW_S = 2.0


class Voice(NamedTuple):
    heard_s: float
    ahead_s: float  # its clock, of ours


class RollCall:
    def __init__(self, key: str, clock: Clock) -> None:
        self._seal, self._clock = Seal(key.encode()), clock
        self._voices: dict[int, Voice] = {}
        self.boots: dict[int, int] = {}  # the highest that anyone knows of, for each machine
        self.strangers = 0  # packets with another key, or of another version

    def hear(self, data: bytes) -> None:
        if isinstance(opened := self._seal.peek(data), Drop):
            self.strangers += 1
            return
        stamp_ns, packet = opened
        self._voices[packet.sender] = Voice(time.monotonic(), (stamp_ns - self._clock()) * 1e-9)
        holdings = packet.digest.holdings if packet.digest else []
        for machine, boot in [(packet.sender, packet.boot), *((each.author, each.boot) for each in holdings)]:
            self.boots[machine] = max(boot, self.boots.get(machine, 0))

    def voices(self) -> dict[int, Voice]:
        since_s = time.monotonic() - MEMORY_S
        return {name: each for name, each in sorted(self._voices.copy().items()) if each.heard_s > since_s}

    def skews(self) -> dict[int, str]:
        """Of each machine whose time is not ours."""
        return {
            each: f"{name_of(each)}'s clock is {abs(ahead_s):.0f} s {'ahead' if ahead_s > 0 else 'behind'}"
            for each, (_, ahead_s) in self.voices().items()
            if abs(ahead_s) > MOST_SKEW_S
        }


def name_of(machine: int) -> str:
    return "the ground" if machine == GROUND_ID else f"aircraft {machine}"
