"""`covey sim`."""

import math
import signal
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer


def sim(
    scenario: Annotated[str, typer.Argument(help="A YAML file, or a shipped name: search, harbour.")],
    seed: Annotated[int, typer.Option(min=0, help="Chooses the objects, terrain, wind and all noise.")] = 0,
    overrides: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a key of the scenario.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="For the results. By default, a new folder in runs/.")
    ] = None,
    ros: Annotated[bool, typer.Option("--ros", help="Run as ROS 2 nodes instead of in one process.")] = False,
    gazebo: Annotated[
        bool, typer.Option("--gazebo", help="Fly in Gazebo, and detect in the images that it renders.")
    ] = False,
    window: Annotated[bool, typer.Option("--window", help="Open Gazebo's window; implies --gazebo.")] = False,
    console: Annotated[bool, typer.Option("--console", help="Watch and command it in a browser.")] = False,
    speed: Annotated[float | None, typer.Option(hidden=True)] = None,
    world_only: Annotated[bool, typer.Option("--world-only", hidden=True)] = False,
) -> None:
    """Fly a scenario in the embedded simulator, or in Gazebo."""
    # Until the run starts there is nothing to wind down, and the compiler can swallow a KeyboardInterrupt.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if sys.stderr.isatty() and not world_only:
        print("Preparing. The first run compiles kernels, for a minute or two.", file=sys.stderr)
    from covey.commands.console import attending
    from covey.commands.sim_display import SimDisplay
    from covey.results.folder import run_folder
    from covey.runners.gazebo import gazebo_options, gazebo_world, require_gazebo
    from covey.runners.processes import simulation_processes
    from covey.runners.simulation import Attendance
    from covey.runners.supervisor import require_ros, supervise
    from covey.scenario.loading import load_plan
    from uav_core.errors import RunError

    plan = load_plan(scenario, seed, overrides or [])
    if ros:
        require_ros()
    if gazebo := gazebo or window:
        require_gazebo(window)
    out = run_folder(plan, out)
    if console and speed is None:
        speed = 1.0 if sys.stdout.isatty() else math.inf
    with attending(out) if console else nullcontext():
        if ros:
            options = [f"--speed={speed}"] * console + gazebo_options(window) * gazebo
            if status := supervise(simulation_processes(plan, scenario, overrides or [], out, options)):
                raise typer.Exit(status)
            return
        if world_only:
            from covey.runners.ros_world import run_world as run
        else:
            from covey.runners.lockstep import run_lockstep as run
        attendance = None if speed is None else Attendance(speed, scripted=True)
        opened = gazebo_world(plan, out, window) if gazebo else nullcontext()
        with opened as world, SimDisplay(plan) as display:
            summary = run(plan, out, display.show_progress, attendance, world)
        display.show_summary(summary, out)
        if summary.failure:
            raise RunError(summary.failure)
