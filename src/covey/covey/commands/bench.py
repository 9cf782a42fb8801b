"""`covey bench`: the speed of every feature, and the experiments of the papers behind Covey."""

import json
import os
import time
from fnmatch import fnmatchcase
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from covey.commands.outputs import check_outputs, chosen, say, writing
from covey.speed.cases import CASES, FEATURES, INTERFACES, PEERS, Case
from uav_core.errors import InputError, RunError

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
        list[str] | None,
        typer.Argument(
            help="Features, by name or like 'track*'; by default, all. Or experiments, or papers."
        ),
    ] = None,
    out: Annotated[
        Path, typer.Option(help="A folder for speed.json, and each experiment's NAME.png and NAME.json.")
    ] = Path("bench"),
    seed: Annotated[int, typer.Option(min=0, help="Of all inputs.")] = 0,
    through: Annotated[
        str, typer.Option(help="With commas: python, cli, ros2, http, peers, or a peer's name.")
    ] = "",
    small: Annotated[bool, typer.Option("--small", help="Leave out the inputs ten times as large.")] = False,
    list_only: Annotated[bool, typer.Option("--list", help="Name the features and experiments.")] = False,
) -> None:
    """Time every feature beside its peers, or run the papers' experiments."""
    if list_only:
        for feature in FEATURES:
            print(f"{feature}: {', '.join(case.way for case in CASES if case.feature == feature)}")
        print(f"papers, or any of these experiments: {', '.join(EXPERIMENTS)}")
        return
    experiments, features = [], []
    for name in (each.strip().lower() for each in names or ["*"]):
        if name in (*EXPERIMENTS, "papers"):
            experiments += list(EXPERIMENTS) if name == "papers" else [name]
        elif matches := [each for each in FEATURES if fnmatchcase(each, name)]:
            features += matches
        else:
            raise InputError(f"{name}: no such feature or experiment. See `covey bench --list`.")
    known = (*INTERFACES, "peers", *PEERS)
    ways = [chosen("--through", way, known) for way in through.split(",")] if through else list(known)
    ways += list(PEERS) * ("peers" in ways)
    cases = [case for case in CASES if case.feature in features and case.way in ways]
    if features and not cases:
        raise InputError(f"--through {through}: none of these features has that. See `covey bench --list`.")
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"--out {out}: cannot be made ({error.strerror}). Choose another.") from None
    if experiments:
        _draw(experiments, out, seed)
    if cases:
        _time(cases, out / "speed.json", seed, small)


def _time(cases: list[Case], out: Path, seed: int, small: bool) -> None:
    import platform
    from importlib.metadata import version

    from covey.speed.running import HEADING, as_line, run_case

    check_outputs({}, {"--out": out})
    packages = ["covey", "numba", "numpy", *(c.way for c in cases if c.way in PEERS and not c.lack())]
    versions = {"python": platform.python_version()} | {name: version(name) for name in packages}
    setting = {"seed": seed, "versions": versions, "cores": os.cpu_count(), "load": os.getloadavg()[0]}
    rows = []
    print(HEADING, flush=True)
    with TemporaryDirectory() as scratch:
        for case in cases:
            rows.append(run_case(case, seed, small, Path(scratch)))
            print(as_line(case, rows[-1]), flush=True)
            with writing(out) as stream:  # an interrupted run keeps its rows
                print(json.dumps(setting | {"rows": rows}, indent=1), file=stream)
    say(f"Wrote {out}.")
    if errors := [f"{r['feature']} through {r['through']}:\n{r['error']}" for r in rows if "error" in r]:
        raise RunError("\n".join(errors))


def _draw(experiments: list[str], out: Path, seed: int) -> None:
    import numpy as np
    from matplotlib.figure import Figure

    for name in experiments:
        figure, began_s = Figure((12, 5), 100, layout="constrained"), time.perf_counter()
        scores = resolve_name(f"covey.papers.{EXPERIMENTS[name]}")(np.random.default_rng(seed), figure)
        scores = {key: round(float(value), 4) for key, value in scores.items()}
        with writing(out / f"{name}.json") as stream:
            print(json.dumps(scores, indent=1), file=stream)
        figure.savefig(out / f"{name}.png")
        print(name, *(f"  {key}: {value:g}" for key, value in scores.items()), sep="\n", flush=True)
        say(f"  Wrote {out / name}.png in {time.perf_counter() - began_s:.1f} s.")
