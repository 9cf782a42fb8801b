"""`covey replay`."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from covey.commands.console import LOOPBACK, Host, Port, Tiles, show, usual_fleet
from uav_core.errors import RunError


def replay(
    run: Annotated[Path, typer.Argument(help="A run's folder, or its flight.mcap.")],
    rerun: Annotated[
        bool,
        typer.Option("--rerun", help="Feed it through today's components, and name the first difference."),
    ] = False,
    overrides: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Rerun with a key changed.")
    ] = None,
    host: Host = LOOPBACK,
    port: Port = None,
    tiles: Tiles = "",
) -> None:
    """Open a log in the console, with a time slider, or run it again."""
    log = run / "flight.mcap" if run.is_dir() else run
    if rerun or overrides:
        from covey.runners.rerun import rerun_log

        result = rerun_log(log, overrides or [])
        print(*result.notes, f"{result.same:,} messages are the same.", sep="\n")
        if result.difference:
            raise RunError(result.difference)
        return
    from covey.console.station import Station

    with TemporaryDirectory() as folder:
        (station := Station(Path(folder), usual_fleet())).replay(log)
        show(station, host, port, tiles)
