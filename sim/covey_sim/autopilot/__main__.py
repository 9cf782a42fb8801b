"""`python -m covey_sim.autopilot`: the stand-in in real time, for a bench test."""

import select
import sys
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

import typer
from pydantic import ValidationError

from covey_sim.autopilot import KINDS, StandIn
from covey_sim.autopilot.plans import MISSION
from covey_sim.autopilot.stand_in import STEP_S
from uav_core.config import load_config
from uav_core.equipment import Airframe, Origin
from uav_core.errors import InputError
from uav_core.identity import MAX_AIRCRAFT_ID
from uav_links.autopilot.port import Port, open_port
from uav_links.autopilot.wire import mavlink

PLANE = Airframe(kind="fixed_wing", cruise_speed_mps=22, climb_mps=4, max_bank_deg=40, endurance_s=7200)


def main(
    port: Annotated[str, typer.Argument(help="Such as udpout:127.0.0.1:14551.")],
    home: Annotated[str, typer.Option(metavar="LAT,LON,HEIGHT", help="Degrees, and metres above the sea.")],
    system: Annotated[int, typer.Option("--id", min=1, max=MAX_AIRCRAFT_ID, help="Its system id.")] = 1,
    kind: Annotated[str, typer.Option(help=", ".join(KINDS))] = "copter",
    airframe: Annotated[Path | None, typer.Option(help="An airframe's YAML file.")] = None,
) -> None:
    """Stand in for an autopilot and its aircraft, on level ground, until interrupted."""
    if kind not in KINDS:
        raise InputError(f"--kind {kind}: there is no such autopilot. Choose from {', '.join(KINDS)}.")
    try:
        origin = Origin(**dict(zip(Origin.model_fields, map(float, home.split(",")), strict=True)))
    except (ValueError, ValidationError):
        raise InputError(f"--home {home}: not a place. Write it like 54.45,-3.2,350.") from None
    flown = load_config(airframe, Airframe)[0] if airframe else PLANE if kind == "plane" else Airframe()
    if kind != "px4" and flown.fixed_wing != (kind == "plane"):
        raise InputError(f"{airframe}: a {kind} cannot fly a {flown.kind}. Change --kind.")
    stand_in = KINDS[kind](system, origin, flown, time.time())
    if flown.fixed_wing:  # a real one's owner plans its landing
        landing = 0, 0, 0, 0, mavlink.MAV_CMD_DO_LAND_START, *[0] * 9
        stand_in.plans.items[MISSION] = [mavlink.MAVLink_mission_item_int_message(*landing)]
    with closing(open_port(port)) as link, suppress(KeyboardInterrupt):
        print(f"A stand-in {kind} with system id {system} is on {port}.", flush=True)
        run(stand_in, link)


def run(stand_in: StandIn, port: Port) -> None:
    began_s = time.monotonic()
    while True:
        wait_s = max(began_s + stand_in.time_s + STEP_S - time.monotonic(), 0.0)
        select.select([port] if port.fileno() >= 0 else [], [], [], wait_s)
        while stand_in.time_s + STEP_S <= time.monotonic() - began_s:
            stand_in.step()
        stand_in.receive(port.read(), time.monotonic() - began_s - stand_in.time_s)
        if data := stand_in.take():
            port.write(data)


if __name__ == "__main__":
    try:
        typer.run(main)
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
