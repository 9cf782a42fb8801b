"""`covey fly`."""

import gc
from pathlib import Path
from typing import Annotated

import typer

FleetFile = Annotated[Path, typer.Argument(help="The fleet's YAML file, with a `field` section.")]
State = Annotated[
    Path | None,
    typer.Option(help="Keeps the boot counter, the site and logs. By default, ~/.local/state/covey."),
]


def fly(
    fleet: FleetFile,
    aircraft: Annotated[int, typer.Option(min=1, help="This aircraft's id in the fleet.")],
    state: State = None,
) -> None:
    """Run a real aircraft, on its flight computer. It stays disarmed until the console launches it."""
    from covey.runners.supervisor import require_ros, with_our_libraries

    require_ros("covey fly")
    with_our_libraries()
    gc.disable()  # loading makes little garbage, and the overseer turns it on again
    from covey.field.compiling import in_little_memory, load_kernels, release_compiler

    with in_little_memory():
        from covey.field.fleet import read_real_fleet

        real = read_real_fleet(fleet)
        real.computer(aircraft)
        real.key()
        load_kernels(real.scenario)
    release_compiler()

    from covey.field.aircraft import Aircraft
    from covey.field.memory import Memory, usual_state
    from covey.field.overseer import Overseer

    memory = Memory(state or usual_state(), aircraft)
    raise typer.Exit(Overseer(f"Aircraft {aircraft}", lambda: Aircraft(real, aircraft, memory)).run())
