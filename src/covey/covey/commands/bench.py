"""`covey bench`: the experiments of the papers behind Covey, each with a figure."""

import json
import time
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated

import typer

from covey.commands.outputs import chosen, say, writing
from uav_core.errors import InputError

EXPERIMENTS = {
    "racetrack": "racetrack:run",
    "lane-change": "lane_change:run",
    "surround": "surround:run",
    "coalescence": "close_pairs:coalescence",
    "repulsion": "close_pairs:repulsion",
    "spooky": "spooky:run",
    "faint": "faint:run",
    "extended": "extended:run",
}


def bench(
    names: Annotated[
        list[str] | None, typer.Argument(help=f"Any of {', '.join(EXPERIMENTS)}. By default, all.")
    ] = None,
    out: Annotated[Path, typer.Option(help="A folder for each one's NAME.png and NAME.json.")] = Path(
        "bench"
    ),
    seed: Annotated[int, typer.Option(min=0, help="Of the random scenes.")] = 0,
) -> None:
    """Run the papers' experiments, print their scores and draw their figures."""
    wanted = [chosen("experiment", name, tuple(EXPERIMENTS)) for name in names or EXPERIMENTS]
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"--out {out}: cannot be made ({error.strerror}). Choose another.") from None
    import numpy as np
    from matplotlib.figure import Figure

    for name in wanted:
        figure, began_s = Figure((12, 5), 100, layout="constrained"), time.perf_counter()
        scores = resolve_name(f"covey.papers.{EXPERIMENTS[name]}")(np.random.default_rng(seed), figure)
        scores = {key: round(float(value), 4) for key, value in scores.items()}
        with writing(out / f"{name}.json") as stream:
            print(json.dumps(scores, indent=1), file=stream)
        figure.savefig(out / f"{name}.png")
        print(name, *(f"  {key}: {value:g}" for key, value in scores.items()), sep="\n", flush=True)
        say(f"  Wrote {out / name}.png in {time.perf_counter() - began_s:.1f} s.")
