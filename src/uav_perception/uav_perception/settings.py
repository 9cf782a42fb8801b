"""What an aircraft does with its frames. A scenario reads this without loading any image library."""

from pydantic import Field

from uav_core.config import Settings
from uav_core.equipment import Airframe, Camera, ObjectKind
from uav_core.identity import Identity
from uav_perception.detectors.choice import DetectorSettings


class VisionSettings(Settings):
    scaled: bool = Field(True, description="Take a built-in detector's `size_px` from the range and zoom.")
    follow_lines: bool = Field(True, description="Fly a `line` task along the road or canal that is seen.")
    thumbnails: bool = Field(True, description="Send a picture of each find, when the radio has room.")
    recognitions_per_s: float = Field(1.0, ge=0, le=5, description="Chips that are recognised; 0 for none.")


class VisionParams(Settings):
    identity: Identity = Identity()
    airframe: Airframe = Airframe()
    camera: Camera = Camera()
    objects: ObjectKind = ObjectKind()
    detector: DetectorSettings = DetectorSettings()
    vision: VisionSettings = VisionSettings()
