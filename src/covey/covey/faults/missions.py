"""Draws a small mission and its faults from a seed.

The area is small, so aircraft are always near each other, and the faults fall while they work. The radio is
mended at last, so that the ground can learn what was done.
"""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import shapely

from covey_sim.streams import stream
from uav_core.identity import GROUND_ID

KINDS = {"own levels": 0.54, "shared levels": 0.35, "formation": 0.06, "fixed-wing": 0.05}
FAULTS = {
    "partition": 3,
    "radio_off": 3,
    "reboot": 4,
    "crash": 1.5,
    "ground lost": 3,
    "gps_jump": 3,
    "gps outage": 1,
    "gimbal_stuck": 1.5,
    "hold": 1,
    "wrong clock": 0.7,
    "drain": 1,
}
MOST_SKEW_S = 2.0  # that the go/no-go table lets through
KEEP_OUT_SHARE, OBSTACLE_SHARE = (
    0.25,
    0.12,
)  # of multirotors' missions: a fixed-wing would have no room to turn


@dataclass
class Draw:
    kind: str
    settings: dict[str, Any]  # they override the `search` scenario's
    faults: list[str] = field(default_factory=list)
    clocks: list[tuple[float, int, float]] = field(default_factory=list)  # from when, whose, how far ahead


def draw(seed: int) -> Draw:
    rng = stream(seed, "faults")
    kind = str(rng.choice(list(KINDS), p=list(KINDS.values())))
    count = {"formation": 3, "fixed-wing": 2}.get(kind) or int(rng.choice([2, 3, 4], p=[0.5, 0.35, 0.15]))
    drawn = Draw(kind, _mission(rng, kind, count))
    if rng.random() < 0.35:
        drawn.faults.append("clock skew")
        drawn.clocks += [(0.0, machine, rng.uniform(0, MOST_SKEW_S)) for machine in range(count + 1)]
    last_s, shares = 150 if kind == "fixed-wing" else 65, np.array(list(FAULTS.values()))
    for fault in rng.choice(list(FAULTS), rng.integers(3, 8), p=shares / shares.sum()).tolist():
        _add(drawn, fault, rng, count, round(rng.uniform(6, last_s), 1))
    drawn.settings["events"].sort(key=lambda event: event["at_s"])
    drawn.clocks.sort()
    return drawn


def past_limits(drawn: Draw) -> list[str]:
    """The faults that docs/faults.md puts outside the guarantee."""
    is_far_out = any(abs(ahead_s) > MOST_SKEW_S for _, _, ahead_s in drawn.clocks)
    return ["a clock is over 2 s out"] * is_far_out


def _mission(rng: np.random.Generator, kind: str, count: int) -> dict[str, Any]:
    plane = kind == "fixed-wing"
    size_m = (rng.uniform((130, 90), (200, 130)) * (3 if plane else 1)).round()

    def places(number: int) -> list[list[float]]:
        return list((rng.uniform(-0.45, 0.45, (number, 2)) * size_m).round().tolist())

    across = [[-0.45 * size_m[0], places(1)[0][1]], [0.45 * size_m[0], places(1)[0][1]]]
    tasks: list[dict[str, Any]] = [{"kind": "visit", "points": places(1)}] * int(rng.integers(2))
    if kind == "formation":
        shape = str(rng.choice(["wedge", "line", "column"]))
        tasks.append({"kind": "formation", "points": across, "formation": {"shape": shape}})
    elif rng.random() < 0.6:
        tasks.append({"kind": str(rng.choice(["line", "patrol"])), "points": across})
    keep_outs = [{"points": places(1), "radius_m": int(rng.integers(5, 16))}]
    if rng.random() >= KEEP_OUT_SHARE or plane or not all(_is_clear(keep_outs[0], task) for task in tasks):
        keep_outs = []
    obstacles = {"static": int(rng.integers(1, 3)), "pop_up": int(rng.integers(2)), "radius_m": 6}
    return {
        "duration_s": 1200 if plane else 700,
        "terrain.relief_m": 8,
        "wind": {
            "speed_mps": round(rng.uniform(0, 8), 1),
            "from_deg": int(rng.integers(360)),
            "gust_mps": 1.2,
        },
        "radio": {
            "loss": round(rng.uniform(0, 0.4), 2),
            "burst_s": float(rng.choice([0.3, 1.0, 3.0])),
            "delay_s": round(rng.uniform(0.05, 0.3), 2),
        },
        "fleet": {"count": count, "airframe": "plane" if plane else "quad"},
        "objects.count": int(rng.integers(1, 4)),
        "search": {"pattern": str(rng.choice(["adaptive", "lawnmower"])), "goal": 0.95},
        "search.prior": {"last_known": places(1)[0], "distances_m": [40, 70, 100, 150]},
        "mission": {
            "size_m": size_m.tolist(),
            "height_m": 45 if plane else 32,
            "ceiling_m": {"shared levels": 50, "fixed-wing": 160}.get(kind, 120),
            "orbit_s": 6,
            "orbit_radius_m": 20,
            "tasks": tasks,
            "keep_outs": keep_outs,
        },
        "obstacles": obstacles if rng.random() < OBSTACLE_SHARE and not plane else {},
        "gps_outages": [],
        "events": [],
    }


def _is_clear(keep_out: dict[str, Any], task: dict[str, Any]) -> bool:
    """Mission control refuses a visit or a formation with a keep-out in its way. Lines may cross one."""
    room_m = {"visit": keep_out["radius_m"] + 28, "formation": 60}.get(task["kind"], 0)
    way = shapely.MultiPoint(task["points"]).convex_hull
    return bool(way.distance(shapely.Point(*keep_out["points"])) >= room_m)


def _add(drawn: Draw, fault: str, rng: np.random.Generator, count: int, at_s: float) -> None:
    events, aircraft = drawn.settings["events"], int(rng.integers(1, count + 1))
    until_s = round(at_s + math.exp(rng.uniform(math.log(2), math.log(50))), 1)

    def event(when_s: float, do: str, *machines: int, **more: Any) -> None:
        events.append({"at_s": when_s, "do": do, "aircraft": list(machines), **more})

    if fault == "crash" and sum(each["do"] == "crash" for each in events) >= count - 1:
        return  # one is left to finish the work
    drawn.faults.append(fault)
    if fault in ("partition", "radio_off"):
        side = rng.choice(count + 1, rng.integers(1, count + 1), replace=False).tolist()
        event(at_s, fault, *side)
        event(until_s, "radio_on", *side)
    elif fault == "ground lost":
        event(at_s, "radio_off", GROUND_ID)
        event(until_s, "reboot", GROUND_ID)
        event(until_s, "radio_on", GROUND_ID)
    elif fault == "gps_jump":
        jump_m = np.exp(rng.uniform(math.log(3), math.log(60)) + 1j * rng.uniform(0, math.tau))
        event(at_s, fault, aircraft, by_m=[round(float(jump_m.real), 1), round(float(jump_m.imag), 1)])
        event(until_s, fault, aircraft, by_m=[0, 0])
    elif fault == "gps outage":
        lasts_s = round(rng.uniform(1, 15), 1)
        drawn.settings["gps_outages"].append({"aircraft": aircraft, "start_s": at_s, "lasts_s": lasts_s})
    elif fault == "drain":
        event(at_s, fault, aircraft, battery=round(rng.uniform(0.04, 0.25), 3))
        if rng.random() < 0.5:
            drawn.settings["fleet"]["swap_s"] = 5
    elif fault == "hold":
        event(at_s, "hold", aircraft)
        # Said again, as an operator would, since it expires if it is not heard.
        for again_s in (8, 20, 60):
            event(at_s + again_s, "resume")
    elif fault == "wrong clock":  # it restarts with that, and again once it has heard GPS time
        for when_s, ahead_s in ((at_s, max(rng.uniform(-20, 20), -at_s)), (until_s, 0.0)):
            event(when_s, "reboot", aircraft)
            drawn.clocks.append((when_s, aircraft, ahead_s))
    else:
        event(at_s, fault, aircraft)
