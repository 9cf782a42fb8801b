"""`covey export`: a log's results, to hand over."""

from pathlib import Path
from typing import Annotated

import typer

from covey.commands.outputs import say
from uav_core.errors import InputError


def export(
    run: Annotated[Path, typer.Argument(help="A run's folder, or its flight.mcap.")],
    out: Annotated[Path | None, typer.Option(help="A folder. By default, export/ beside the log.")] = None,
) -> None:
    """Write finds, flights and unsearched ground for other teams' tools, and a one-page debrief."""
    from covey.results.handover import FILES, write_handover
    from covey.results.outcome import read_outcome

    log = run / "flight.mcap" if run.is_dir() else run
    outcome, out = read_outcome(log), out or log.parent / "export"
    if not outcome.is_whole:
        say(f"Note: {log} was cut off. It is read up to {outcome.end_s:.0f} s.")
    try:
        out.mkdir(parents=True, exist_ok=True)
        notes = write_handover(outcome, out)
    except OSError as error:
        raise InputError(
            f"--out {out}: {error.strerror or error}. Choose a folder that you can write to."
        ) from None
    for note in notes:
        say(f"Note: {note}")
    print(f"Wrote {', '.join(name for name in FILES if (out / name).exists())} in {out}.")
