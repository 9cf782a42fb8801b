"""`covey bounds`."""

import itertools
import math
from typing import Annotated

import typer

HEIGHTS_M = (30, 45, 60, 90, 120, 180, 250, 350, 500, 700, 1000, 1500, 2000, 3000)
COLUMNS = (
    "Height\nm", "Pixels\na metre", "Hardest\npair", "Chernoff\nerror", "Stein\nnats", "Place\nm",
    "Heading\n°", "Hilbert-\nSchmidt",
)  # fmt: skip


def bounds(
    classes: Annotated[list[str], typer.Argument(help="Two or more of: person car van truck boat animal.")],
    camera: Annotated[
        str, typer.Option(help="A YAML file, or a shipped name: thermal, daylight.")
    ] = "thermal",
    zoom: Annotated[float, typer.Option(min=1, max=40, help="Of the lens.")] = 1.0,
    tilt: Annotated[float, typer.Option(min=20, max=90, help="Degrees below the horizon.")] = 45.0,
    contrast: Annotated[
        float, typer.Option(min=0.1, max=100, help="Of an object, over a pixel's noise.")
    ] = 4.0,
    blur: Annotated[float, typer.Option(min=0, max=5, help="The sigma of the optics, in pixels.")] = 0.7,
    error: Annotated[float, typer.Option(min=1e-9, max=0.4, help="The chance of confusion to allow.")] = 0.05,
    range_sigma: Annotated[
        float | None,
        typer.Option(min=0.01, max=100, help="Metres of noise in a range image that is fused too."),
    ] = None,
) -> None:
    """Say from what height a camera can tell classes apart, and how well it can place them."""
    from pathlib import Path

    import numpy as np
    from rich import box
    from rich.console import Console
    from rich.table import Table

    from covey.scenario.schema import CONFIG
    from uav_core.config import load_config
    from uav_core.config_problems import did_you_mean
    from uav_core.equipment import Camera
    from uav_core.errors import InputError
    from uav_core.messages.sensing import CLASSES
    from uav_perception.recognition.bounds import Viewing
    from uav_perception.recognition.chip import Sensor

    labels = list(dict.fromkeys(" ".join(classes).replace(",", " ").casefold().split()))
    for label in labels:
        if label not in CLASSES:
            fix = did_you_mean(label, CLASSES) or f"Choose from {', '.join(CLASSES)}."
            raise InputError(f"{label!r} is not a class. {fix}")
    if len(labels) < 2:
        raise InputError("Name two or more classes, as in: covey bounds person animal")
    if math.isnan(zoom + tilt + contrast + blur + error + (range_sigma or 0)):
        raise InputError("An option is not a number. Give a number.")
    shipped = CONFIG / "cameras" / f"{camera.casefold()}.yaml"
    focal_px = zoom * load_config(shipped if shipped.exists() else Path(camera), Camera)[0].focal_px

    table, highest_m = (
        Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True),
        None,
    )
    for heading in COLUMNS:
        table.add_column(heading, justify="right", no_wrap=True)
    for height_m in HEIGHTS_M:
        range_m = height_m / math.sin(math.radians(tilt))
        viewing = Viewing(
            labels, range_m, math.radians(tilt), focal_px, Sensor.of(contrast, blur), range_sigma
        )
        pairs = {pair: viewing.confusion(*pair) for pair in itertools.permutations(labels, 2)}
        pair, worst = max(pairs.items(), key=lambda each: (each[1].error, -each[1].chernoff))
        pose, orientation = viewing.pose(labels[0]), viewing.orientation(labels[0], np.random.default_rng(0))
        confusion = "/".join(pair), f"{worst.error:.1%}", f"{worst.stein:.0f}"
        posing = f"{pose.place_m:.3f}", f"{math.degrees(pose.heading_rad):.1f}", f"{orientation:.2f}"
        table.add_row(str(height_m), f"{focal_px / range_m:.1f}", *confusion, *posing)
        if worst.error > error:
            break
        highest_m = height_m
    Console().print(table)
    print(f"The last three columns are of the {labels[0]}.")
    names = f"{', '.join(labels[:-1])} and {labels[-1]}"
    if highest_m:
        print(
            f"One ideal frame tells {names} apart from {highest_m} m, with under {100 * error:g}% of error."
        )
    else:
        print(f"Even from {HEIGHTS_M[0]} m, one frame may not tell {names} apart. Zoom in.")
