"""Messages of formation flight, and of the controller that keeps an aircraft on a moving place."""

from uav_core.columns import Floats, Integers, Rows2, Vector2
from uav_core.messages.base import message


@message
class Brief:
    """The formation that the switchboard has joined."""

    key: int  # the same on every member; 0 once it has left
    task: int
    settings: str  # the order's
    points_m: Rows2
    members: Integers  # those that may fly it
    earlier: Integers  # the formation tasks that go first, whose members are waited for
    from_share: float  # of its path, already flown
    earliest_ns: int  # to set off


@message
class Lineup:
    """Who flies which slot. Any member may write one."""

    key: int  # the Brief's
    id: int
    follows: int  # the id of the one that it replaces, or 0
    from_share: float  # of the path, where it gathers
    start_s: float  # the progress at which it sets off; infinite while it gathers
    begin_ns: int  # members move to these slots then...
    move_s: float  # ...and take this long
    wait: float  # the share of the pace that is given up meanwhile, so that some can move up
    mirrored: bool  # left for right, if that is nearer to where they are
    aircraft: Integers  # by slot; the first is the leader


@message
class FormationState:
    """One member's copy of the coordination variable, and the slot that follows from it."""

    stamp_ns: int
    lineup: int  # its id
    progress_s: float  # along the timed trajectory, which fixes the formation's pose and scale
    pace: float  # its rate
    wait: float  # the share of the pace that a straggler asks to be given up
    shift_m: Vector2  # of the whole formation from its planned pose
    wind_mps: Vector2
    missing: int  # the member longest unheard, or 0
    placed: bool  # it has reached its slot; the radio carries the fields up to here
    shares_levels: bool  # then the link relays more
    key: int  # the Brief's
    slot: int  # in the lineup, or -1 while it is on its way to join
    slot_m: Vector2  # where it should be
    slot_mps: Vector2  # how far that moves for each second of progress
    meeting_m: Vector2  # where it can first reach that slot
    scale: float  # of the shape's width
    underway: bool
    share: float  # of the path, flown
    left_s: float


@message
class Copies:
    """The newest FormationState heard from each other aircraft."""

    aircraft: Integers
    stamp_ns: Integers
    lineup: Integers
    progress_s: Floats
    pace: Floats
    wait: Floats
    shift_m: Rows2
    wind_mps: Rows2
    missing: Integers
    placed: Integers


@message
class Station:
    """A moving place to keep: a slot, or the stand-off from a followed object."""

    stamp_ns: int
    task: int
    position_m: Vector2
    velocity_mps: Vector2
    acceleration_mps2: Vector2  # once the aircraft has had time to respond
    agitation: float  # from 0, for the smoothest controller of the bank, to 1 for the tightest


@message
class Demand:
    """What the station keeper asks of guidance, and what it has learnt of the aircraft."""

    stamp_ns: int
    velocity_mps: Vector2  # as a Setpoint's
    airspeed_mps: float
    weights: Floats  # of the bank's controllers
    drift_mps: Vector2  # a fixed-wing's wind; what a multirotor would do if told to hover
    strength: float  # the speed flown over the speed commanded
    lag_s: float
