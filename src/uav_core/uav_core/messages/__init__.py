"""Message dataclasses. Each has the fields of the `.msg` of the same name in `uav_interfaces`."""

from uav_core.messages.flight import (
    NO_TASK,
    Alarm,
    Controller,
    FlightCommand,
    FlightMode,
    GimbalCommand,
    Goal,
    Neighbours,
    Pose,
    Response,
    SafetyStatus,
    Telemetry,
)
from uav_core.messages.imagery import SeenLine, Thumbnail
from uav_core.messages.mission import Mission, MissionStatus, Progress, Verdict
from uav_core.messages.obstacles import Obstacles, RangeScan, Routes
from uav_core.messages.sensing import (
    Coverage,
    Detections,
    Finds,
    Raster,
    Scan,
    Sightings,
    Tracks,
)
from uav_core.messages.system import LinkStatus, Packets, StepAck, Truth

__all__ = [
    "NO_TASK",
    "Alarm",
    "Controller",
    "Coverage",
    "Detections",
    "Finds",
    "FlightCommand",
    "FlightMode",
    "GimbalCommand",
    "Goal",
    "LinkStatus",
    "Mission",
    "MissionStatus",
    "Neighbours",
    "Obstacles",
    "Packets",
    "Pose",
    "Progress",
    "RangeScan",
    "Raster",
    "Response",
    "Routes",
    "SafetyStatus",
    "Scan",
    "SeenLine",
    "Sightings",
    "StepAck",
    "Telemetry",
    "Thumbnail",
    "Tracks",
    "Truth",
    "Verdict",
]  # fmt: skip
