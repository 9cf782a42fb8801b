"""Messages of process control: what the operator sets on an aircraft, and what it says of itself."""

import numpy as np

from uav_core.columns import Floats, Integers, Rows3, Rows4
from uav_core.messages.base import message
from uav_core.messages.flight import Pose


@message
class Adjustment:
    """What the operator sets on some aircraft."""

    aircraft: Integers  # empty for all
    key: str  # a parameter, NODE.enabled, logging, footprints or watch
    value: str  # JSON


@message
class Controls:
    """The newest adjustment of each key on each aircraft."""

    aircraft: Integers  # 0 for all
    issued_ns: Integers
    settings: str  # KEY=JSON, one a line


@message
class Health:
    """One process since its last report, with a row for each of the nodes in its bulletin."""

    sender: int
    process: str
    stamp_ns: int
    state: Integers  # 0 running, 1 idle, 2 late, 3 dropping messages, 4 disabled
    calls_per_s: Floats
    cpu_percent: Floats  # of one core


@message
class Bulletin:
    """Text that seldom changes."""

    sender: int
    subject: str  # PROCESS.nodes, one a line; PROCESS.parameters, as JSON; or PROCESS.debug, stamped lines
    stamp_ns: int
    text: str


@message
class Readiness:
    """What an aircraft reads back of a mission on standby."""

    sender: int
    mission: int
    plan: int  # checksums
    fence: int
    return_height_m: float
    disk_mb: int  # free
    twin: bool  # it hears another aircraft with its id
    autopilot: str = ""  # empty if simulated; otherwise "ready", or what is wrong


@message
class Gaze:
    """Where a camera is looking, in one row."""

    sender: int
    boot: int
    stamp_ns: Integers
    camera_m: Rows3
    q_map_camera: Rows4
    zoom: Floats

    @staticmethod
    def of(sender: int, boot: int, pose: Pose) -> "Gaze":
        row = pose.stamp_ns, pose.position_m, pose.q_map_camera, pose.zoom
        return Gaze(sender, boot, *(np.array([each]) for each in row))


@message
class Logging:
    """Whether this machine's log is to be written."""

    on: bool
