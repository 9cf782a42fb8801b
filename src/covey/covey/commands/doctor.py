"""`covey doctor`."""

from pathlib import Path
from typing import Annotated

import typer

from covey.commands.fly import State
from uav_core.errors import InputError, RunError

MARKS = {True: "ok", None: "note", False: "FAIL"}


def doctor(
    fleet: Annotated[Path | None, typer.Argument(help="Without it, only the computer is checked.")] = None,
    aircraft: Annotated[int | None, typer.Option(min=1, help="By default, this is the ground.")] = None,
    state: State = None,
) -> None:
    """Check this machine's links, clock, camera, disk and CPU, and compile its kernels. Nothing is armed."""
    from covey.runners.supervisor import with_our_libraries

    with_our_libraries()

    if aircraft and not fleet:
        raise InputError("--aircraft needs the fleet's file. Name that first.")

    from covey.field.compiling import in_little_memory, load_kernels

    with in_little_memory():
        from covey.field.examination import examine
        from covey.field.fleet import read_real_fleet
        from covey.field.memory import usual_state
        from covey.scenario.schema import Scenario

        real = read_real_fleet(fleet) if fleet else None
        load_kernels(real.scenario if real else Scenario())
    failed = []
    for name, (good, text) in examine(real, aircraft or 0, state or usual_state()):
        print(f"{MARKS[good]:5}{name:10}{text}", flush=True)
        failed += [name] * (good is False)
    if failed:
        raise RunError(f"Not ready: {', '.join(failed)}.")
