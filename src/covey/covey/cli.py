"""The `covey` command. Commands import what they need when called, so that `--help` is quick."""

import gc
import os
import sys

import typer

from covey.commands import (
    bench,
    bounds,
    bundle,
    console,
    detect,
    doctor,
    experiment,
    export,
    fly,
    locate,
    plan,
    recognise,
    replay,
    route,
    scoring,
    sim,
    tell,
    tour,
    tracking,
)
from uav_core.errors import InputError, RunError

app = typer.Typer(
    help="Run a fleet of camera aircraft, or its tracker on your own files.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(sim.sim)
app.command()(console.console)
app.command()(fly.fly)
app.command()(doctor.doctor)
app.command()(bundle.bundle)
app.command()(tell.tell)
app.command()(replay.replay)
app.command()(plan.plan)
app.command()(export.export)
app.command()(detect.detect)
app.command()(locate.locate)
app.command()(recognise.recognise)
app.command()(bounds.bounds)
app.command()(tracking.track)
app.command()(scoring.score)
app.command()(tour.tour)
app.command()(route.route)
app.command()(experiment.experiment)
app.command()(bench.bench)


def main() -> None:
    # Our matrices are tiny: a pool of BLAS threads would only spin.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    # A video decoder's own complaints name no file and no fix. OpenCV reads this when it is imported.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    # Importing makes many objects and no garbage, and the default looks them over every 2,000.
    gc.set_threshold(50_000)
    try:
        app()
    except (InputError, RunError) as error:
        print(error, file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    finally:
        gc.freeze()  # or the interpreter takes them all apart before it exits
