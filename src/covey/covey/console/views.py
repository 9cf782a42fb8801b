"""What the console shows of the ground station's picture, as plain data. Times are seconds."""

import json
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from transforms3d.quaternions import quat2mat

from covey.console import layers
from covey.console.geometry import airspace, degrees, rings
from covey.console.picture import Briefing, Picture
from covey.results.features import VERDICTS
from covey.results.search import searched
from covey.results.survey import TRAFFIC_COLUMNS, is_survey, is_survey_alone, traffic_rows
from covey.results.thumbnails import best_thumbnails, data_url
from covey.results.verdicts import Verdicts
from covey.scenario.relief import LowGround, low_ground, vouched
from mission_control.orders import orders_of
from mission_control.process_desk import MODELS
from mission_control.rulings import Decision, decisions_in, newest, ruled
from mission_control.tasks import mission_tasks
from mot_tracker.map_grid import read_raster
from mot_tracker.prior import prior_of
from sensor_mgmt.evidence.checks import in_words
from sensor_mgmt.evidence.desk import number_of
from uav_core import topics
from uav_core.camera import Optics
from uav_core.controls import OPTIONAL_NODES, TUNABLE, adjustments_of
from uav_core.ellipses import ellipses_95
from uav_core.identity import track_label
from uav_core.messages import Action, Claim, FlightMode, Mission, Outcome, Ruling, Urgency
from uav_core.messages.sensing import CLASSES
from uav_core.steward import State
from uav_geo.positions import with_degrees, written
from uav_guidance.airspace import homeward_s

MOST_ALERTS = 100
_MODES, _ACTIONS, _OUTCOMES, _STATES, _URGENCIES = (
    {each.value: each.name.lower() for each in kind} for kind in (FlightMode, Action, Outcome, State, Urgency)
)


def mission(picture: Picture, briefing: Briefing) -> Any:
    if (flown := picture.latest(topics.MISSION)) is None:
        return None
    frame, orders = briefing.frame, orders_of(flown)
    rows = {order.first_task: row for row, order in enumerate(orders)}
    return airspace(flown, frame) | {
        "revision": flown.revision,
        "start_s": flown.start_ns / 1e9,
        "orders": [
            "search of the area" if row == flown.area_order else with_degrees(o.label, frame)
            for row, o in enumerate(orders)
        ],
        "tasks": [
            {"id": task.id, "order": rows[task.order.first_task], "points": degrees(task.points_m, frame)}
            for task in mission_tasks(flown, briefing.airframe)
        ],
    }


def progress(picture: Picture, briefing: Briefing) -> Any:
    if status := picture.latest(topics.MISSION_STATUS):
        return {name: getattr(status, name) for name in ("task", "laps", "done", "holder", "behind")}
    return None


def fleet(picture: Picture, briefing: Briefing) -> Any:
    heard, flown = picture.latest(topics.FLEET), picture.latest(topics.MISSION)
    if heard is None:
        return []
    homes = dict(zip(flown.aircraft.tolist(), flown.homes_m.tolist(), strict=True)) if flown else {}
    ids, airframe = heard.aircraft.tolist(), briefing.airframe
    away_m = heard.position_m - [homes.get(each, at) for each, at in zip(ids, heard.position_m, strict=True)]
    needed = homeward_s(airframe, np.hypot(*away_m.T[:2]), away_m[:, 2]) / airframe.endurance_s
    columns = {
        "id": ids,
        "at": degrees(heard.position_m, briefing.frame).tolist(),
        "height_m": away_m[:, 2].round().tolist(),
        "velocity_mps": heard.velocity_mps[:, :2].round(1).tolist(),
        "stamp_s": (heard.stamp_ns / 1e9).tolist(),
        "battery": heard.battery.round(3).tolist(),
        "battery_home": needed.round(3).tolist(),
        "mode": [_MODES.get(each, "unknown") for each in heard.mode.tolist()],
        "task": heard.task.tolist(),
    }
    return sorted(_rows(columns), key=lambda each: each["id"])


def commands(picture: Picture, briefing: Briefing) -> Any:
    status = picture.latest(topics.COMMAND_STATUS)
    return _rows(
        {
            "aircraft": status.aircraft.tolist(),
            "issued_s": (status.issued_ns / 1e9).tolist(),
            "action": [_ACTIONS[each] for each in status.action.tolist()],
            "outcome": [_OUTCOMES[each] for each in status.outcome.tolist()],
        }
        if status
        else {}
    )


def footprints(picture: Picture, briefing: Briefing) -> Any:
    optics, gazes = (
        Optics(briefing.viewing.camera, briefing.viewing.kind.size_m),
        picture.each(topics.PEER_GAZE),
    )
    corners_m, grid, heights_m = np.zeros((len(gazes), 4, 2)), None, None
    if briefing.terrain:
        grid, heights_m = read_raster(briefing.terrain)
    for row, each in enumerate(gazes):
        camera_m = each.camera_m[0]
        ground_m = float(grid.sample(heights_m, camera_m[:2])) if grid and heights_m is not None else 0.0
        corners_m[row] = optics.footprint_m(camera_m, quat2mat(each.q_map_camera[0]), ground_m, each.zoom[0])
    return _rows({
        "aircraft": [each.sender for each in gazes],
        "stamp_s": [each.stamp_ns[0] / 1e9 for each in gazes],
        "corners": degrees(corners_m, briefing.frame).tolist(),
    })  # fmt: skip


def tracks(picture: Picture, briefing: Briefing) -> Any:
    """In columns, since there may be thousands. Ellipses hold 95%."""
    if (shown := picture.latest(topics.PICTURE)) is None:
        return None
    *axes_m, angle_rad = ellipses_95(shown.covariance)
    return {
        "id": shown.id,
        "at": degrees(shown.mean, briefing.frame),
        "axes_m": np.column_stack(axes_m).round(1),
        "angle_rad": angle_rad.round(2),
        "velocity_mps": shown.mean[:, 2:].round(1),
        "seen_s": (shown.seen_ns / 1e9).round(1),
    }


def search(picture: Picture, briefing: Briefing) -> Any:
    unfound, flown = picture.latest(topics.PICTURE_MAP), picture.latest(topics.MISSION)
    if unfound is None or flown is None:
        return None
    unfound = vouched(unfound, flown, low := _low_ground(briefing, flown))
    grid, values = read_raster(unfound)
    seen = unfound.seen.reshape(grid.shape) / 255 * (values > 0)
    claims = searched(flown, unfound)
    return {
        "segments": claims.segments,
        "unsearched_ha": round(claims.unsearched.area / 1e4, 1),
        "low_ground": rings(low.shape, briefing.frame) if low else [],
        "caveat": low.what if low else "",
        "likely": layers.likelihood_layer(grid, values, briefing.frame, float(prior_of(flown)[1].max())),
        "seen": layers.seen_layer(grid, seen, briefing.frame),
    }


@lru_cache(maxsize=1)  # a map comes every few seconds, and a mission seldom
def _low_ground(briefing: Briefing, flown: Mission) -> LowGround | None:
    terrain = briefing.terrain
    return low_ground(briefing.viewing, flown, terrain, briefing.origin.height_m) if terrain else None


def traffic(picture: Picture, briefing: Briefing) -> Any:
    if not ((flown := picture.latest(topics.MISSION)) and is_survey(flown)):
        return None
    rows = traffic_rows(flown, picture.latest(topics.FLOWS))
    return {
        "sections": [dict(zip(TRAFFIC_COLUMNS, row, strict=True)) for row in rows],
        "is_alone": is_survey_alone(flown),
    }


def relief(picture: Picture, briefing: Briefing) -> Any:
    has_hills = briefing.terrain and np.ptp(briefing.terrain.values) > 0
    return (
        layers.relief_layer(*read_raster(briefing.terrain), briefing.frame)
        if briefing.terrain and has_hills
        else None
    )


def decisions(picture: Picture, stored: Sequence[Decision]) -> dict[int, Decision]:
    heard = (decision for each in picture.each(topics.RULINGS) for decision in decisions_in(each))
    return newest([*heard, *stored])


def finds(picture: Picture, briefing: Briefing, stored: list[Decision], verdicts: Verdicts) -> Any:
    found, flown = picture.latest(topics.FINDS), picture.latest(topics.MISSION)
    if found is None or (flown and is_survey_alone(flown)):
        return []
    found = ruled(found, made := decisions(picture, stored))
    ids, places = found.id.tolist(), degrees(found.position_m, briefing.frame).tolist()
    was_rejected = [each in made and made[each].ruling == Ruling.REJECTED for each in ids]
    numbers = verdicts.numbers(found)
    rows = _rows({
        "number": [numbers[each] for each in ids],
        "id": list(map(track_label, ids)),
        "task": ids,
        "at": places,
        "written": [written(latitude_deg, longitude_deg) for longitude_deg, latitude_deg in places],
        "sigma_m": found.sigma_m.round(1).tolist(),
        "found_s": (found.found_ns / 1e9).tolist(),
        "seen_s": (found.seen_ns / 1e9).tolist(),
        "verdict": [VERDICTS[each] for each in found.ruling],
        "moved_since_rejected": (was_rejected & (found.ruling == Ruling.NONE)).tolist(),
    })  # fmt: skip
    return sorted(rows, key=lambda each: each["number"])


def thumbnails(picture: Picture, briefing: Briefing) -> Any:
    return {
        track_label(find): {
            "image": data_url(each),
            "span_m": each.span_m,
            "taken_s": each.stamp_ns / 1e9,
            "aircraft": each.sender,
            "classes": dict(zip(CLASSES, each.classes.tolist(), strict=False)),
        }
        for find, each in best_thumbnails(picture.each(topics.PEER_THUMBNAIL)).items()
    }


def alarms(picture: Picture, briefing: Briefing) -> Any:
    if not (standing := picture.latest(topics.ALARMS)) or not len(standing.urgency):
        return []
    urgencies = [_URGENCIES[each] for each in standing.urgency.tolist()]
    since_s = (standing.since_ns / 1e9).tolist()
    texts = with_degrees(standing.texts, briefing.frame).split("\n")
    return _rows({"urgency": urgencies, "since_s": since_s, "text": texts})


def alerts(picture: Picture, briefing: Briefing) -> Any:
    return [
        {"time_s": each.stamp_ns / 1e9, "text": with_degrees(each.text, briefing.frame)}
        for each in picture.each(topics.ALERT)[-MOST_ALERTS:]
    ]


def reports(picture: Picture, briefing: Briefing) -> Any:
    said = picture.latest(topics.CREDENCES)
    credences = dict(zip(said.report.tolist(), said.credence.round(2).tolist(), strict=True)) if said else {}
    return [
        {
            "id": track_label(each.id),
            "number": number_of(each.id),
            "told_s": each.told_ns / 1e9,
            "text": each.text,
            "reading": with_degrees(in_words(each), briefing.frame),
            "credence": credences.get(each.id) if each.claim == Claim.SIGHTING else None,
        }
        for each in picture.each(topics.REPORT)
        if not each.withdrawn and each.claim != Claim.BEACON
    ]


def processes(picture: Picture, briefing: Briefing) -> Any:
    """By aircraft, for those that have been watched."""
    shown = defaultdict[str, Any](lambda: {"nodes": [], "parameters": {}, "debug": []})
    names = {(each.sender, each.subject): each.text.split() for each in picture.each(topics.PEER_BULLETIN)}
    for each in sorted(picture.each(topics.PEER_HEALTH), key=lambda each: each.process):
        if len(nodes := names.get((each.sender, f"{each.process}.nodes"), [])) != len(each.state):
            continue
        shown[str(each.sender)]["nodes"] += _rows({
            "name": nodes,
            "process": [each.process] * len(nodes),
            "stamp_s": [each.stamp_ns / 1e9] * len(nodes),
            "optional": [name in OPTIONAL_NODES for name in nodes],
            "state": [_STATES[state] for state in each.state.tolist()],
            "calls_per_s": each.calls_per_s.tolist(),
            "cpu_percent": each.cpu_percent.tolist(),
        })  # fmt: skip
    for bulletin in picture.each(topics.PEER_BULLETIN):
        own = shown[str(bulletin.sender)]
        if bulletin.subject.endswith(".parameters"):
            own["parameters"] |= _dotted(json.loads(bulletin.text))
        elif bulletin.subject.endswith(".debug"):
            lines = (line.partition(" ") for line in bulletin.text.split("\n"))
            own["debug"] = sorted(own["debug"] + [[int(ns) / 1e9, text] for ns, _, text in lines if text])
    return shown


def adjustments(picture: Picture, briefing: Briefing) -> Any:
    controls = picture.latest(topics.CONTROLS)
    return [
        {"aircraft": aircraft, "key": key, "value": json.loads(value)}
        for aircraft, _, key, value in (adjustments_of(controls) if controls else ())
        if key != "watch"
    ]


def tunable() -> dict[str, Any]:
    """The JSON schema of each parameter that can change in flight."""
    schemas: dict[str, Any] = {}
    for group in TUNABLE:
        whole = MODELS[group].model_json_schema()
        if reference := (schema := whole["properties"][group]).get("$ref"):
            fields = whole["$defs"][reference.rpartition("/")[2]]["properties"]
            schemas |= {f"{group}.{name}": each for name, each in fields.items()}
        else:
            schemas[group] = schema
    return schemas


def _dotted(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in values.items():
        flat |= _dotted(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}
    return flat


def _rows(columns: dict[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
