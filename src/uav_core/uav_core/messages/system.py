"""Messages of the radio, the simulator and the runners."""

from collections.abc import Sequence

import numpy as np

from uav_core.columns import Bytes, Integers, Rows2, Rows3
from uav_core.messages.base import message


@message
class Packets:
    """Radio packets, end to end."""

    data: Bytes
    sizes: Integers

    @staticmethod
    def of(packets: Sequence[bytes]) -> "Packets":
        return Packets(np.frombuffer(b"".join(packets), np.uint8), np.array([len(p) for p in packets]))

    def split(self) -> list[bytes]:
        data, end = self.data.tobytes(), 0
        return [data[end : (end := end + size)] for size in self.sizes.tolist()]


@message
class LinkStatus:
    """Packet counts since the link started."""

    sent: int
    received: int
    foreign: int  # another fleet's, or another protocol's
    forged: int  # ours by its header, with a wrong signature
    expired: int  # too old, or from a clock that is wrong
    replayed: int
    malformed: int
    twin: bool  # another machine has used our id since the last status


@message
class Truth:
    """Where everything really is. Only scoring reads it."""

    stamp_ns: int
    aircraft: Integers  # those airborne
    aircraft_m: Rows3
    objects: Integers  # those present
    objects_m: Rows2


@message
class Restart:
    """A simulated machine loses all that it held in memory."""

    boot: int


@message
class StepAck:
    """A process has done all its work for a step of simulated time."""

    process: str
    stamp_ns: int
    cpu_s: float  # used since its first step
