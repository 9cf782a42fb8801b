"""Everything that an operator can do. The HTTP API, the page and `covey tell` all call these."""

import json
import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import shapely
from pydantic import Field

from covey.console import views
from covey.console.checks import low_ground_checksum, reasons
from covey.console.draft import Choices, File, Item, Role, Size, Use, unique_name, with_shapes
from covey.console.drafting import without_folder
from covey.console.station import Station
from covey.console.tiles import RASTERS, inspect
from covey.results.features import VERDICTS
from covey.results.stored import settle
from covey.scenario.work import plain
from mission_control.modes import ON_GROUND
from mission_control.rulings import MILLISECOND_NS, Decision
from uav_core import topics
from uav_core.errors import InputError
from uav_core.identity import MAX_AIRCRAFT_ID, track_label
from uav_core.messages import Action, Adjustment, OperatorCommand, Report
from uav_core.textfile import stated_format
from uav_geo.positions import parse_position

Ids = Annotated[list[Annotated[int, Field(ge=1, le=MAX_AIRCRAFT_ID)]], Field(max_length=MAX_AIRCRAFT_ID)]
Point = tuple[Annotated[float, Field(ge=-180, le=180)], Annotated[float, Field(ge=-90, le=90)]]
OPERATIONS: dict[str, Callable[..., Any]] = {}
_SHAPES = {"point": (shapely.Point, 1), "line": (shapely.LineString, 2), "area": (shapely.Polygon, 3)}


def operation[F: Callable[..., Any]](function: F) -> F:
    OPERATIONS[function.__name__] = function
    return function


@operation
def add(
    station: Station,
    role: Role,
    points: Annotated[list[Point | str], Field(min_length=1, max_length=2000)],
    shape: Literal["point", "line", "area"] | None = None,
    name: str = "",
    size_m: Size = 50.0,
) -> dict[str, Any]:
    """Put a shape on the map. Points are [longitude, latitude], or positions as text."""
    try:
        degrees = [parse_position(each)[::-1] if isinstance(each, str) else each for each in points]
    except ValueError as error:
        raise InputError(f"That {error}.") from None
    shape = shape or (
        "point"
        if len(points) == 1
        else "line"
        if role in ("route", "corridor") or len(points) == 2
        else "area"
    )
    make, least = _SHAPES[shape]
    if len(set(degrees)) < least or (shape == "point" and len(degrees) > 1):
        raise InputError("A point takes one position, a line two or more, and an area three or more.")
    if not (geometry := make(degrees)).is_valid:
        raise InputError("Its sides cross. Give its corners in order.")
    with station.lock:
        draft = station.draft
        usual = shape if role in ("none", "place") else role.replace("_", " ").replace("keep out", "keep-out")
        name = unique_name(name.strip() or usual.capitalize(), {plain(each.name) for each in draft.items})
        item = Item(
            id=draft.next_id, name=name, role=role, geometry=shapely.geometry.mapping(geometry), size_m=size_m
        )
        station.edit(draft.with_items([item]))
    return {"name": name}


@operation
def assign(station: Station, names: list[str], role: Role, size_m: Size | None = None) -> None:
    """Give shapes a role. After launch, this changes the mission."""
    with station.lock:
        changes = {"role": role} | ({"size_m": size_m} if size_m else {})
        station.edit(
            station.draft.with_items([station.draft.item(n).model_copy(update=changes) for n in names])
        )


@operation
def remove(station: Station, names: list[str]) -> None:
    """Take shapes off the map."""
    with station.lock:
        station.edit(station.draft.without({station.draft.item(name).id for name in names}))


def import_file(station: Station, name: str, received: Path) -> dict[str, Any]:
    """Takes over the file that was `received`."""
    with station.lock:
        draft = station.draft
        if name in {each.name for each in draft.files}:
            raise InputError(f"{name} is here already. Remove it first, or rename the new one.")
        file = File(id=draft.next_id, name=name, use="shapes")
        (path := file.path(station.folder)).parent.mkdir(parents=True, exist_ok=True)
        settle(received, path)
        try:
            if stated_format(path) in RASTERS:
                use, bounds = inspect(path)
                found: dict[str, Any] = {"use": use, "bounds": bounds}
                if rivals := draft.used(use):  # a likelihood looks just like terrain
                    found |= {
                        "use": "none",
                        "notes": (f"It was not put in place of {rivals[0].name}. Choose its use.",),
                    }
                draft = draft.with_file(file.model_copy(update=found))
            else:
                draft = with_shapes(draft, file, station.folder, station.phase == "launched")
            station.edit(draft)
        except InputError as error:
            path.unlink()
            raise InputError(*(without_folder(each, station.folder) for each in error.problems)) from None
        return draft.file(name).model_dump()


@operation
def use_file(station: Station, name: str, use: Use | Literal["remove"]) -> None:
    """Say what an imported file is for, or remove it with its shapes."""
    with station.lock:
        file = station.draft.file(name)
        kinds = RASTERS.get(stated_format(Path(name)), ("shapes", "team_tracks"))
        if use == "remove":
            station.edit(station.draft.without(file=file.id))
        elif use in kinds:
            station.edit(station.draft.with_file(file.model_copy(update={"use": use})))
        else:
            raise InputError(f"{name} can be used as {' or '.join(kinds)}.")


@operation
def choose(station: Station, choices: Choices) -> None:
    """Change the settings that are given, and keep the rest."""
    with station.lock:
        draft = station.draft
        chosen = draft.choices.model_copy(update=choices.model_dump(exclude_unset=True))
        station.edit(draft.model_copy(update={"choices": chosen}))


@operation
def preview(station: Station) -> dict[str, Any]:
    """The plan's sorties and finish time, or what keeps it from being flown."""
    if (planned := station.planned()).plan is None:
        raise InputError(*planned.shown["problems"])
    sorties = [{k: v for k, v in each.items() if k != "route"} for each in planned.shown["sorties"]]
    return {k: v for k, v in planned.shown.items() if k not in ("mission", "likely")} | {"sorties": sorties}


@operation
def send(station: Station) -> None:
    """Send the plan to the fleet, which reads it back and stays on the ground."""
    with station.lock:
        if station.phase in ("launched", "regaining"):
            raise InputError("A mission is under way. End it first.")
        station.start_run()


@operation
def accept_low_ground(station: Station) -> None:
    """Let the plan launch though some ground is too far below. Other low ground must be accepted anew."""
    with station.lock:
        if not ((plan := station.planned().plan) and plan.low_ground):
            raise InputError("The plan has no ground that is too far below, so there is nothing to accept.")
        station.store(accepted=low_ground_checksum(plan))


@operation
def launch(station: Station) -> None:
    """Launch the plan that was sent, if every check says go."""
    with station.lock:
        table, mission = station.checks(), station.picture.latest(topics.MISSION)
        if table is None or mission is None:
            raise InputError("No plan is on standby. Send one first.")
        if not table["go"]:
            raise InputError(*reasons(table))
        station.store(launched=True)
        station.call(topics.SUBMIT_MISSION, replace(mission, id=0, standby=False))


@operation
def command(
    station: Station,
    action: Literal["hold", "resume", "return", "land", "enable"],
    aircraft: Ids | None = None,
) -> None:
    """Command some aircraft, or all if none are named. Their answers come in the state's commands."""
    if aircraft == []:
        raise InputError("Name some aircraft, or leave the list out for all.")
    station.call(
        topics.SEND_COMMAND, OperatorCommand(Action[action.upper()], np.array(aircraft or [], int), 0.0)
    )


@operation
def judge(
    station: Station, find: str, verdict: Literal["confirmed", "rejected", "look_again", "unjudged"]
) -> None:
    """Rule on a find, by its id."""
    with station.lock:
        picture = station.picture
        finds = picture.latest(topics.FINDS)
        labels = list(map(track_label, finds.id.tolist())) if finds else []
        if finds is None or find not in labels:
            raise InputError(f"There is no find {find[:40]!r}.")
        if verdict == "look_again" and not station.uplink:
            raise InputError("The mission has ended, so nobody can look.")
        row = labels.index(find)
        held = views.decisions(picture, station.verdicts.decisions).get(name := int(finds.id[row]))
        now_ns = station.playback.end_ns if station.playback else picture.now_ns
        made_ns = max(now_ns - now_ns % MILLISECOND_NS, held.made_ns + MILLISECOND_NS if held else 0)
        looks = int(finds.looks[row]) + (verdict == "look_again")
        station.rule(Decision(made_ns, name, VERDICTS.index(verdict), looks, finds.position_m[row].tolist()))


@operation
def report(station: Station, text: Annotated[str, Field(min_length=1, max_length=500)]) -> dict[str, Any]:
    """Tell the fleet a report in English, and get back how it was read."""
    if station.phase != "launched":
        raise InputError("Reports can be told once the fleet is launched.")
    reading = station.call(topics.SUBMIT_REPORT, Report(text))
    return {"id": track_label(reading.id), "reading": station.with_degrees(reading.reading)}


@operation
def withdraw(station: Station, id: str) -> None:
    """Take a report back."""
    ids = {track_label(each.id): each.id for each in station.picture.each(topics.REPORT)}
    station.call(topics.SUBMIT_REPORT, Report(withdrawn=True, id=ids.get(id, 0)))


@operation
def adjust(station: Station, key: str, value: bool | float | str, aircraft: Ids | None = None) -> None:
    """Set a parameter, NODE.enabled, logging, footprints or watch, on some aircraft or on all."""
    mission = station.picture.latest(topics.MISSION)
    if aircraft == [] or (mission and not set(aircraft or ()) <= set(mission.aircraft.tolist())):
        raise InputError("Name aircraft of the mission, or leave the list out for all.")
    station.call(topics.ADJUST, Adjustment(np.array(aircraft or [], int), key, json.dumps(value)))


@operation
def end(station: Station) -> None:
    """End the mission, once every aircraft that can be heard is down."""
    with station.lock:
        picture, flying = station.picture, []
        if fleet := picture.latest(topics.FLEET):
            is_heard = picture.now_ns - fleet.stamp_ns < 60 * 10**9
            flying = fleet.aircraft[is_heard & ~np.isin(fleet.mode, ON_GROUND)].tolist()
        if not station.uplink or (station.phase == "regaining" and not station.real):
            raise InputError("No fleet is being heard.")
        if flying:
            raise InputError(f"Aircraft {', '.join(map(str, flying))} must land first.")
        station.end_run()


@operation
def speed(station: Station, times: Annotated[float, Field(ge=0, le=1000)] | Literal["fastest"]) -> None:
    """Set the simulation's speed. 0 pauses it."""
    if station.real:
        raise InputError("A real fleet cannot be hurried or paused.")
    if not station.uplink:
        raise InputError("No fleet is running.")
    station.uplink.send("speed", math.inf if times == "fastest" else times)


@operation
def seek(station: Station, time_s: Annotated[float, Field(ge=0, le=1e10)]) -> None:
    """Show a moment of a log."""
    with station.lock:
        if not station.playback:
            raise InputError("Only a mission that has ended can be wound back.")
        station.playback.seek(round(time_s * 1e9))
