"""`covey bundle`."""

from pathlib import Path
from typing import Annotated

import typer

from covey.commands.fly import FleetFile


def bundle(fleet: FleetFile, out: Annotated[Path, typer.Option(help="A new folder.")]) -> None:
    """Gather all that an aircraft like this computer needs, to install with no network."""
    from covey.field.bundling import write_bundle
    from covey.field.fleet import read_real_fleet

    real = read_real_fleet(fleet)
    real.make_key()
    write_bundle(real, out)
    print(f"Copy {out} to each aircraft, and run `sh install.sh` in it. It holds the fleet's key.")
