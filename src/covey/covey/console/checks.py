"""The go/no-go table: what each aircraft says of itself and of the mission on standby."""

import math
import shutil
import zlib
from pathlib import Path
from typing import Any

from covey.console.draft import Draft
from covey.console.picture import Picture
from covey.scenario.loading import Plan
from mission_control.switchboard import LAUNCH_BATTERY
from uav_core import topics
from uav_core.equipment import Airframe
from uav_core.messages import Alarm, Mission, Neighbours, Readiness
from uav_core.messages.autopilot import READY
from uav_core.messages.mission import checksums
from uav_core.textfile import MEGABYTE
from uav_guidance.airspace import Spacing

COLUMNS = ("id", "gps", "clock", "home", "battery", "fence", "plan", "return_height", "disk", "autopilot")
HEARD_S, CLOCK_S = 10.0, 2.0
LEAST_DISK_MB = 500
Cell = tuple[bool | None, str]  # go, no go or not yet known; and why


def go_no_go(picture: Picture, mission: Mission, airframe: Airframe, own: dict[str, Cell]) -> dict[str, Any]:
    """`own` are the ground's checks."""
    fleet, sums = picture.latest(topics.FLEET), checksums(mission)
    answers = {
        each.sender: each for each in picture.each(topics.PEER_READINESS) if each.mission == mission.id
    }
    near_m, rows = Spacing.of(airframe, mission.separation_m).keep_out_m / 2, []
    for row, aircraft in enumerate(mission.aircraft.tolist()):
        cells: dict[str, Cell] = dict.fromkeys(COLUMNS, (None, "waiting")) | {"id": (None, "not heard")}
        if fleet and aircraft in fleet.aircraft:
            cells |= _heard(fleet, aircraft, mission.homes_m[row].tolist(), near_m, picture.now_ns)
        if answer := answers.get(aircraft):
            cells |= _read_back(answer, sums, mission.return_levels_m[row], mission.homes_m[row, 2])
        rows.append({"aircraft": aircraft} | cells)
    every_cell: list[Any] = [*own.values(), *(row[name] for row in rows for name in COLUMNS)]
    return {"go": all(go for go, _ in every_cell), "ground": own, "aircraft": rows}


def ground_checks(draft: Draft, knows_ground: bool, is_as_sent: bool, folder: Path) -> dict[str, Cell]:
    """`knows_ground` is whether the fleet's file gives the terrain."""
    terrain: Cell = (False, "none is given. Import an elevation model, or say that the ground is level.")
    if draft.used("terrain") or knows_ground:
        terrain = True, "covers the fence"
    elif draft.choices.level_ground:
        terrain = True, "level, by your word"
    free_mb = shutil.disk_usage(folder).free / MEGABYTE
    return {
        "terrain": terrain,
        "plan": (is_as_sent, "as sent" if is_as_sent else "it has changed. Send it again."),
        "disk": (free_mb >= LEAST_DISK_MB, f"{free_mb / 1000:.1f} GB free"),
    }


def sight_check(plan: Plan | None, accepted: int | None) -> Cell:
    if plan is None:
        return None, "waiting for a plan"
    if plan.low_ground is None:
        return True, "no ground is too far below"
    if low_ground_checksum(plan) == accepted:
        return True, "some ground is too far below, as you accept"
    return False, f"{plan.low_ground.what} The preview says what to do."


def low_ground_checksum(plan: Plan) -> int:
    assert plan.low_ground
    return zlib.crc32(plan.world.origin.model_dump_json().encode() + plan.low_ground.shape.wkb)


def reasons(table: dict[str, Any]) -> list[str]:
    problems = [f"{name.capitalize()}: {why}" for name, (go, why) in table["ground"].items() if not go]
    for row in table["aircraft"]:
        if failed := [f"{name.replace('_', ' ')} {row[name][1]}" for name in COLUMNS if not row[name][0]]:
            problems.append(f"Aircraft {row['aircraft']}: {', '.join(failed)}.")
    return problems


def _heard(
    fleet: Neighbours, aircraft: int, home_m: list[float], near_m: float, now_ns: int
) -> dict[str, Cell]:
    row = fleet.aircraft.tolist().index(aircraft)
    if (age_s := (now_ns - int(fleet.stamp_ns[row])) / 1e9) > HEARD_S:
        return {"id": (False, f"silent for {age_s:.0f} s")}
    has_fix = not (fleet.alarms[row] & Alarm.GPS_LOST or fleet.drift_m[row])
    off_m, battery = math.dist(fleet.position_m[row, :2], home_m[:2]), float(fleet.battery[row])
    return {
        "id": (True, "heard"),
        "gps": (has_fix, "fix" if has_fix else "no fix"),
        "clock": (abs(age_s) <= CLOCK_S, f"{age_s:.1f} s"),
        "home": (off_m <= near_m, f"{off_m:.0f} m off"),
        "battery": (battery >= LAUNCH_BATTERY, f"{battery:.0%}"),
    }


def _read_back(answer: Readiness, sums: tuple[int, int], return_m: float, home_m: float) -> dict[str, Cell]:
    cells: dict[str, Cell] = {
        "plan": (answer.plan == sums[0], f"{answer.plan:08x}"),
        "fence": (answer.fence == sums[1], f"{answer.fence:08x}"),
        "return_height": (
            bool(answer.return_height_m == return_m),
            f"{answer.return_height_m - home_m:.0f} m",
        ),
        "disk": (answer.disk_mb >= LEAST_DISK_MB, f"{answer.disk_mb / 1000:.1f} GB"),
        "autopilot": (answer.autopilot in ("", READY), answer.autopilot.removesuffix(".") or "simulated"),
    }
    if math.isnan(answer.return_height_m):
        cells |= dict.fromkeys(("fence", "return_height"), (None, "not read back"))
    return cells | {"id": (False, "used twice")} if answer.twin else cells
