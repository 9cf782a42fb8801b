"""Messages about the autopilot itself."""

from uav_core.messages.base import message


@message
class AutopilotStatus:
    """Whether the autopilot is heard."""

    stamp_ns: int
    heard: bool
