"""Gazebo as the world of either runner."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from covey.scenario.loading import Plan
from covey_sim.gazebo.installation import find_gazebo
from covey_sim.world import World
from uav_core.errors import InputError


def require_gazebo(window: bool) -> None:
    find_gazebo()
    if window and not os.environ.get("DISPLAY"):
        raise InputError("--window needs an X display, and DISPLAY is not set. Use --gazebo alone.")


def gazebo_options(window: bool) -> list[str]:
    """Those of `covey sim`."""
    return ["--gazebo", *["--window"] * window]


@contextmanager
def gazebo_world(plan: Plan, out: Path, window: bool = False) -> Iterator[World]:
    from covey_sim.gazebo.world import GazeboWorld

    print("Starting Gazebo.", flush=True)
    with closing(GazeboWorld(plan.world, plan.mission, out / "gazebo", window)) as world:
        yield world
