"""What a fleet file may say about its autopilots."""

from pydantic import Field

from uav_core.config import Settings


class AutopilotSettings(Settings):
    gimbal: bool = Field(True, description="Otherwise the camera is fixed, and looks straight down.")
    launch_window_s: float = Field(
        60.0, ge=10, le=600, description="From the operator's launch; later, it needs `enable`."
    )
    hand_over_m: float = Field(
        25.0,
        ge=10,
        le=120,
        description="Above home. Below it, a fixed-wing's own take-off and landing fly it.",
    )
    set_failsafe: bool = Field(
        True, description="Return if this computer dies. It takes over ArduPilot's GCS failsafe."
    )
