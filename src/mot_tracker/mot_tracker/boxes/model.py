"""How boxes and their detector behave. Time is in frames, so no frame rate is needed."""

from typing import Literal

from pydantic import Field

from mot_tracker.motion import Mode, Motion
from uav_core.config import Settings


class ClassModel(Settings):
    neutral_log_odds: float = Field(ge=-1e6, le=1e6)
    fade_per_m: float = Field(default=0.0, ge=0, le=1e3)  # a lidar detector is less sure of what is far


class BoxModel(Settings):
    """Lengths are in box sizes, √(width × height). On the ground, speed and acceleration are in metres."""

    space: Literal["image", "ground"] = "image"
    sigma: float = Field(default=0.1, ge=1e-3, le=1e3)  # of a detection's position, per axis
    size_sigma: float = Field(default=0.15, ge=1e-3, le=10)  # of the logarithm of a detection's sides
    size_drift: float = Field(default=0.06, ge=0, le=10)  # of that logarithm, per frame
    acceleration: float = Field(default=0.02, ge=1e-6, le=1e3)  # per frame², in the middle of three modes
    speed: float = Field(default=0.15, gt=0, le=1e3)  # of a new object, per frame and axis
    detection_probability: float = Field(default=0.5, gt=0, lt=1)
    lifetime: float = Field(default=150.0, ge=1, le=1e6)  # frames
    clutter_density: float = Field(default=0.014, ge=1e-9, le=1e3)  # per frame, at the neutral score
    birth_density: float = Field(default=0.005, ge=1e-9, le=1e3)
    class_confusion: float = Field(default=0.1, ge=0, le=1)  # weight of a detection of another class
    neutral_log_odds: float = Field(default=3.0, ge=-1e6, le=1e6)  # a score as likely false as real
    best_score_margin: float = Field(default=3.0, ge=-1e6, le=1e6)  # keeps that below the best so far
    doubt_shift: float = Field(default=2.0, ge=0, le=100)  # the most that many low scores move it
    classes: dict[str, ClassModel] = Field(default_factory=dict)
    existence_weight: float = Field(default=0.4, ge=0, le=100)  # of its log-odds, beside the scores'
    reach: float = Field(default=0.25, gt=0, le=1e3)  # error at which an unseen box is no use

    def motion(self) -> Motion:
        """Three modes, so that near and far objects and a shaking camera each find one that fits."""
        modes = tuple(Mode((self.acceleration * factor) ** 2) for factor in (0.2, 1.0, 5.0))
        return Motion(modes, sojourn_s=50.0, birth_speed_sigma_mps=self.speed, lifetime_s=self.lifetime)


# 3-D boxes seen at about 10 Hz from a road vehicle, whose own turns move everything else.
GROUND_MODEL = BoxModel(
    space="ground",
    sigma=0.08,
    lifetime=100.0,
    acceleration=0.1,
    detection_probability=0.7,
    speed=1.0,
    clutter_density=3e-4,
    birth_density=1e-4,
    class_confusion=0.01,
    neutral_log_odds=4.0,
    doubt_shift=0.0,
    reach=0.5,
    classes={"Car": ClassModel(neutral_log_odds=8.5, fade_per_m=0.11)},
)


def complete_model(stated: BoxModel, has_solids: bool) -> BoxModel:
    """What `stated` leaves out comes from its space's defaults; with 3-D boxes that is the ground."""
    given = {name: getattr(stated, name) for name in stated.model_fields_set}
    on_ground = given.get("space", "ground" if has_solids else "image") == "ground"
    return GROUND_MODEL.model_copy(update=given) if on_ground else stated
