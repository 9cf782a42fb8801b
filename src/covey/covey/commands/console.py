"""`covey console`, and what it shares with `covey replay` and `covey sim --console`."""

import os
import re
import signal
import socket
import subprocess
import sys
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from uav_core.errors import InputError

if TYPE_CHECKING:
    from covey.console.station import Station

Host = Annotated[str, typer.Option(help="The address to listen on. Any but loopback needs a token.")]
Port = Annotated[int | None, typer.Option(min=0, max=65535, help="By default, the first free from 8642.")]
Tiles = Annotated[str, typer.Option(metavar="URL", help="Online map tiles, with {z}, {x} and {y} in it.")]
LOOPBACK = "127.0.0.1"


def console(
    fleet: Annotated[
        str | None, typer.Argument(help="A scenario's YAML file or name, for its fleet.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            help="Keeps the plan, files, verdicts and logs. By default, runs/console or runs/field."
        ),
    ] = None,
    simulate: Annotated[bool, typer.Option("--simulate", help="Rehearse: simulate a real fleet.")] = False,
    seed: Annotated[int, typer.Option(min=0, help="Of the simulated world.")] = 0,
    host: Host = LOOPBACK,
    port: Port = None,
    tiles: Tiles = "",
    awaits_run: Annotated[bool, typer.Option("--awaits-run", hidden=True)] = False,
) -> None:
    """Plan, fly and debrief a mission in a browser. The fleet is real if its file has a `field` section."""
    from covey.console.drafting import read_fleet
    from covey.console.station import Station
    from covey.field.fleet import read_real_fleet
    from uav_core.identity import GROUND_ID

    fleet, real = fleet or usual_fleet(), None
    if not simulate and read_fleet(fleet).field:
        real = read_real_fleet(Path(fleet))
        real.computer(GROUND_ID)
        real.make_key()
        real.key()
    out = out or Path("runs/field" if real else "runs/console")
    show(Station(out, fleet, seed, awaits_run, real), host, port, tiles)


def usual_fleet() -> str:
    from covey.scenario.schema import CONFIG

    return str(CONFIG / "fleets/default.yaml")


def show(station: "Station", host: str, port: int | None, tiles: str) -> None:
    """Until Ctrl-C."""
    from covey.console.access import is_loopback, tokens_in
    from covey.console.server import listening, make_app, serve

    if tiles and not (re.match(r"https?://[\w.-]+(:\d+)?/", tiles, re.ASCII) and "{x}" in tiles):
        raise InputError(f"--tiles {tiles}: give a URL like https://tiles.example/{{z}}/{{x}}/{{y}}.png.")
    listener = listening(host, port)
    tokens = None if is_loopback(host) else tokens_in(station.folder)
    name = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    url = f"http://{name}:{listener.getsockname()[1]}/"
    if tokens:
        print(f"View only: {url}#token={tokens.viewer}")
        url += f"#token={tokens.operator}"
    print(f"Console: {url}", flush=True)
    if sys.stdout.isatty() and (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        webbrowser.open(url)
    for stop in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)
    try:
        if not station.is_replay:
            station.open()
        with suppress(KeyboardInterrupt):
            serve(make_app(station, tokens, tiles), listener)
    finally:
        station.close()


@contextmanager
def attending(run: Path) -> Iterator[None]:
    """A console beside the run that is about to start. On a terminal it stays open afterwards."""
    import shutil

    from covey.console.workspace import FILE, Stored
    from covey.results.stored import save
    from covey.runners.supervisor import die_with_parent

    shutil.rmtree(folder := run / ".console", ignore_errors=True)
    folder.mkdir()
    save(folder / FILE, Stored(run="..", launched=True))
    command = [sys.executable, "-m", "covey", "console", f"--out={folder}", "--awaits-run"]
    child = subprocess.Popen(command, start_new_session=True, preexec_fn=die_with_parent)
    try:
        yield
        if sys.stdout.isatty():
            print("The console stays open for the debrief. Press Ctrl-C to close it.")
            signal.signal(signal.SIGINT, signal.default_int_handler)
            for stop in (signal.SIGTERM, signal.SIGHUP):
                signal.signal(stop, signal.SIG_DFL)
            with suppress(KeyboardInterrupt):
                child.wait()
    finally:
        child.terminate()
        child.wait()
