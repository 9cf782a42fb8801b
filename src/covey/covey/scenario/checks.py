"""What is wrong with a scenario whose keys are each good alone."""

from covey.scenario.schema import Scenario
from covey.scenario.work import AIRCRAFT_FAULTS, COMMANDS
from mission_control.checks import Problem, check_mission
from uav_core.config import Places
from uav_core.errors import InputError
from uav_core.identity import GROUND_ID
from uav_core.messages import Mission
from uav_geo.geodesy import LocalFrame
from uav_geo.terrain import Terrain
from uav_guidance.timetable import airspace_problems


class UnflyableError(InputError):
    frame: LocalFrame  # of the places that its problems name


def check_settings(scenario: Scenario, places: Places) -> None:
    fleet, problems = scenario.fleet, []
    first_rows: dict[int, int] = {}
    for row, member in enumerate(fleet.aircraft):
        place = places.of(f"fleet.aircraft.{row}.id")
        if (first := first_rows.setdefault(member.id, row)) != row:
            problems.append(
                f"{place}: aircraft id {member.id} is already used by item {first + 1} of fleet.aircraft "
                f"({places.of(f'fleet.aircraft.{first}.id')}). Give each aircraft its own id."
            )
        if (member.home_m is None) != (fleet.aircraft[0].home_m is None):
            problems.append(
                f"{place}: only some aircraft have a home_m. Give one to all of them, or to none."
            )
    if fleet.base and fleet.aircraft and fleet.aircraft[0].home_m:
        problems.append(
            f"{places.of('fleet.base')}: each aircraft has a home_m already. Remove one or the other."
        )
    count_stands = places.overridden("fleet.count") or not places.overridden("fleet.aircraft")
    if fleet.aircraft and count_stands and fleet.count not in (None, len(fleet.aircraft)):
        problems.append(
            f"{places.of('fleet.count')}: fleet.count is {fleet.count}, but fleet.aircraft lists "
            f"{len(fleet.aircraft)}. Remove one of the two keys."
        )
    if scenario.wind.speed_mps > fleet.airframe.max_wind_mps:
        problems.append(
            f"{places.of('wind.speed_mps')}: wind.speed_mps is {scenario.wind.speed_mps:g}, above the "
            f"airframe's max_wind_mps ({fleet.airframe.max_wind_mps:g}). Lower it, or change the airframe."
        )
    told_s = [event.at_s for event in scenario.events if event.do == "report"]
    for index, event in enumerate(scenario.events):
        if event.report and not (event.report <= len(told_s) and told_s[event.report - 1] < event.at_s):
            problems.append(
                f"{places.of(f'events.{index}')}: report {event.report} has not been told by then. "
                "Count the events that are reports, from 1."
            )
    if problems:
        raise InputError(*problems)


def check_events(scenario: Scenario, places: Places, ids: list[int]) -> None:
    for index, event in enumerate(scenario.events):
        known = ids if event.do in (*COMMANDS, *AIRCRAFT_FAULTS) else [*ids, GROUND_ID]
        if strangers := set(event.aircraft) - set(known):
            raise InputError(
                f"{places.of(f'events.{index}')}: aircraft {min(strangers)} is not in the fleet. Correct it."
            )


def check_flyable(
    mission: Mission, scenario: Scenario, terrain: Terrain, frame: LocalFrame, places: Places, key: str | None
) -> None:
    airframe = scenario.fleet.airframe
    problems = check_mission(mission, airframe)
    if problems := problems or [Problem(*p) for p in airspace_problems(mission, airframe, terrain.highest_m)]:
        keys = [key or f"{'fleet' if part == 'aircraft' else 'mission'}.{part}" for part, _ in problems]
        error = UnflyableError(
            *(f"{places.of(k)}: {k}: {p.text}" for k, p in zip(keys, problems, strict=True))
        )
        error.frame = frame
        raise error
