"""The processes as actions of ROS 2's `launch`, for the files in launch/."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction, Shutdown

from covey.results.folder import run_folder
from covey.runners.gazebo import gazebo_options, require_gazebo
from covey.runners.processes import (
    LIBRARIES,
    SIMULATION_ENVIRONMENT,
    Process,
    machine_processes,
    simulation_processes,
)
from covey.runners.supervisor import NODE_EXIT_S, WORLD_EXIT_S
from covey.scenario.loading import load_plan


def machine_description(default_namespace: str, processes: Sequence[str]) -> LaunchDescription:
    def start(context: LaunchContext) -> list[ExecuteProcess]:
        given = context.launch_configurations
        stepped = given["use_sim_time"] == "true"
        planned = machine_processes(given["namespace"], processes, given["params_file"], stepped)
        return [_action(p, additional_env=LIBRARIES, sigterm_timeout=str(NODE_EXIT_S)) for p in planned]

    return LaunchDescription([
        DeclareLaunchArgument("namespace", default_value=default_namespace, description="Of all its nodes."),
        DeclareLaunchArgument("params_file", default_value="", description="As a simulation's params.yaml."),
        DeclareLaunchArgument(
            "use_sim_time", default_value="false", choices=["true", "false"], description="Step with /clock."
        ),
        OpaqueFunction(function=start),
    ])  # fmt: skip


def simulation_description(gazebo: bool = False) -> LaunchDescription:
    def start(context: LaunchContext) -> list[ExecuteProcess]:
        given = context.launch_configurations
        overrides, out = shlex.split(given["set"]), given["out"]
        plan = load_plan(given["scenario"], int(given["seed"]), overrides)
        options = []
        if gazebo:
            require_gazebo(window := given["window"] == "true")
            options = gazebo_options(window)
        processes = simulation_processes(
            plan, given["scenario"], overrides, run_folder(plan, Path(out) if out else None), options
        )
        # By default, launch would kill the world while it is still writing its outputs.
        patience = {"sigterm_timeout": str(WORLD_EXIT_S)}
        return [
            _action(p, additional_env=SIMULATION_ENVIRONMENT, on_exit=Shutdown(), **patience)
            for p in processes
        ]

    window = DeclareLaunchArgument(
        "window", default_value="false", choices=["true", "false"], description="Open Gazebo's window."
    )
    return LaunchDescription([
        DeclareLaunchArgument("scenario", default_value="search", description="Shipped name or YAML file."),
        DeclareLaunchArgument("seed", default_value="0", description="Of the simulated world."),
        DeclareLaunchArgument("set", default_value="", description="KEY=VALUE overrides, between spaces."),
        DeclareLaunchArgument("out", default_value="", description="For results; a new folder by default."),
        *[window] * gazebo,
        OpaqueFunction(function=start),
    ])  # fmt: skip


def _action(process: Process, **options: Any) -> ExecuteProcess:
    return ExecuteProcess(cmd=process.command, name=process.name, output="screen", **options)
