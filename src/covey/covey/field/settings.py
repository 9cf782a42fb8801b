"""The `field` section of a fleet's file, which makes the fleet real."""

import re
from ipaddress import IPv4Address
from typing import Annotated

from pydantic import Field, field_validator

from uav_core.config import Settings
from uav_core.identity import GROUND_ID, MAX_AIRCRAFT_ID
from uav_links.autopilot.settings import AutopilotSettings


class Video(Settings):
    source: str = Field(
        "image", description="A ROS topic, a V4L2 device, an `rtsp://` URL, or `none` for your own detector."
    )
    calibration: str = Field(
        "", description="A ROS calibration file. Without one, frames are used as they are."
    )
    latency_s: float = Field(0.0, ge=0, le=3, description="From exposure to a device's or a stream's frame.")

    @property
    def is_topic(self) -> bool:
        return not self.source.startswith(("/dev/", "rtsp://"))

    @field_validator("source")
    @classmethod
    def _is_known(cls, source: str) -> str:
        if not re.fullmatch(r"(/dev/|rtsp://)\S+|/?[A-Za-z]\w*(/[A-Za-z]\w*)*", source, re.ASCII):
            raise ValueError("use a topic such as /camera/image_raw, /dev/video0, rtsp://HOST/PATH or none")
        return source


class Computer(Settings):
    """What may differ from one machine to the next."""

    interface: str = Field("", pattern=r"^[\w.-]{0,15}$", description="The radio's network interface.")
    port: str = Field("", description="The autopilot's, such as `serial:/dev/ttyS0:921600`.")
    autopilot: AutopilotSettings = AutopilotSettings()
    video: Video = Video()
    log_mb: int = Field(2000, ge=10, description="The most that an aircraft's logs take. The oldest go.")


class FieldSettings(Computer):
    key_file: str = Field("fleet.key", description="Holds the fleet's secret.")
    group: str = Field("239.255.67.86", description="The radio's multicast address.")
    group_port: int = Field(7447, ge=1024, le=65535, description="And its UDP port.")
    machines: dict[Annotated[int, Field(ge=GROUND_ID, le=MAX_AIRCRAFT_ID)], Computer] = Field(
        {}, description="By aircraft id, or 0 for the ground: keys that replace those above."
    )

    @field_validator("group")
    @classmethod
    def _is_multicast(cls, group: str) -> str:
        if not IPv4Address(group).is_multicast:
            raise ValueError("use a multicast address, such as 239.255.67.86")
        return group
