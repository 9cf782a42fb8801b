"""How the fleet's description of its objects, cameras and mission becomes the tracker's models."""

from mot_tracker.motion import Mode, Motion
from mot_tracker.prior import prior_of
from mot_tracker.search_map import SearchMap
from uav_core.equipment import ObjectKind
from uav_core.messages import Mission

# A standing object's position drifts a little, as the navigation biases do.
STANDING = Mode(noise_m2ps3=0.02, velocity_time_s=1.0)


def moving_mode(objects: ObjectKind) -> Mode:
    """Its velocity has a stationary mean square of speed², shared between the two axes."""
    return Mode(objects.speed_mps**2 / objects.course_time_s, objects.course_time_s)


def motion_of(objects: ObjectKind, single: bool = False) -> Motion:
    """The moving mode is the last."""
    modes = (moving_mode(objects),) if single else (STANDING, moving_mode(objects))
    return Motion(modes, objects.spell_s, objects.speed_mps, objects.lifetime_s)


def search_map_of(mission: Mission, objects: ObjectKind, epochs_kept: int) -> SearchMap:
    return SearchMap(*prior_of(mission), objects, mission.moving_share, mission.start_ns * 1e-9, epochs_kept)


def map_key(mission: Mission) -> tuple[object, ...]:
    """Equal for two missions that start with the same search map."""
    return mission.map_id, mission.expected_objects, mission.moving_share, mission.prior.tobytes()
