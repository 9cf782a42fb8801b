"""The modes of a flight, and the events that change them."""

from enum import StrEnum

from uav_core.messages import FlightMode

ON_GROUND = (FlightMode.WAITING, FlightMode.LANDED)
AT_WORK = (FlightMode.WORK, FlightMode.HOLD)
LEAVING = (FlightMode.RETURN, FlightMode.DESCEND, FlightMode.LAND)


class Event(StrEnum):
    MISSION = "mission received"
    REJOINED = "rejoined the mission"
    AT_LEVEL = "reached its level"
    TASK_TAKEN = "took a task"
    SCOUTING = "searching where the map leads"
    NONE_FREE = "no task is free"
    ALL_DONE = "no task is left"
    BATTERY = "battery at reserve"
    RECALLED = "told to return"
    HELD = "told to hold"
    TOLD_TO_LAND = "told to land"
    CONTINGENCY = "flying its contingency"
    OVER_HOME = "over home"
    DOWN = "on the ground"
    OVERRIDDEN = "a pilot or a failsafe has it"
    GROUNDED = "its autopilot may not be armed"


_GOING_HOME = (Event.ALL_DONE, Event.BATTERY, Event.RECALLED, Event.CONTINGENCY)
NEXT_MODE = {
    **{(mode, event): FlightMode.CLIMB for mode in ON_GROUND for event in (Event.MISSION, Event.REJOINED)},
    (FlightMode.CLIMB, Event.GROUNDED): FlightMode.LANDED,
    (FlightMode.CLIMB, Event.AT_LEVEL): FlightMode.HOLD,
    **{(FlightMode.CLIMB, event): FlightMode.DESCEND for event in (*_GOING_HOME[1:], Event.TOLD_TO_LAND)},
    **{(mode, Event.TASK_TAKEN): FlightMode.WORK for mode in (FlightMode.HOLD, FlightMode.RETURN)},
    **{(mode, Event.SCOUTING): FlightMode.WORK for mode in AT_WORK},
    (FlightMode.WORK, Event.NONE_FREE): FlightMode.HOLD,
    **{(mode, Event.HELD): FlightMode.HOLD for mode in (*AT_WORK, FlightMode.RETURN)},
    **{(mode, event): FlightMode.RETURN for mode in (*AT_WORK, FlightMode.LAND) for event in _GOING_HOME[1:]},
    **{(mode, Event.ALL_DONE): FlightMode.RETURN for mode in AT_WORK},
    **{(mode, Event.TOLD_TO_LAND): FlightMode.LAND for mode in (*AT_WORK, FlightMode.RETURN)},
    # It may be left anywhere, so it must not go on with a climb or a descent.
    **{(mode, Event.OVERRIDDEN): FlightMode.HOLD for mode in FlightMode},
    (FlightMode.RETURN, Event.OVER_HOME): FlightMode.DESCEND,
    **{(mode, Event.DOWN): FlightMode.LANDED for mode in (*AT_WORK, *LEAVING)},
}
