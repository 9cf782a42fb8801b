"""The processes of a ROS 2 run. `covey sim --ros` and the launch files start these same ones."""

import os
import secrets
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import yaml

from covey.runners.parameters import build_components, machines_of, parameters_of
from covey.wiring import DETECTOR, namespace_of, processes_of
from uav_core.errors import InputError

if TYPE_CHECKING:
    from covey.scenario.loading import Plan

# `make setup` puts the libraries of uav_interfaces in the venv, where a sourced ROS 2 does not look.
LIBRARIES = {"LD_LIBRARY_PATH": f"{os.environ.get('LD_LIBRARY_PATH', '')}:{sys.prefix}/lib".lstrip(":")}
# DDS must not cross a radio, and a simulation must not reach anything on the network.
ON_THIS_MACHINE = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_STATIC_PEERS": ""}
SIMULATION_ENVIRONMENT = LIBRARIES | ON_THIS_MACHINE
# Two processes each, plus two; confined to one host, Fast DDS looks for only 32.
MAX_ROS_AIRCRAFT = 15


class Process(NamedTuple):
    name: str
    command: list[str]


def machine_processes(
    namespace: str, processes: Sequence[str], params_file: str, use_sim_time: bool
) -> list[Process]:
    namespace = namespace.strip("/")
    options = ["--ros-args", "-r", f"__ns:=/{namespace}", "-p", f"use_sim_time:={str(use_sim_time).lower()}"]
    options += ["--params-file", params_file] if params_file else []
    runs = {name: ["covey.runners.ros_nodes", name] for name in processes} | {
        DETECTOR: ["covey.runners.ros_detector"]
    }
    return [
        Process(f"{namespace}_{name}", [sys.executable, "-m", *runs[name], *options]) for name in processes
    ]


def simulation_processes(
    plan: "Plan", scenario: str, overrides: Sequence[str], out: Path, options: Sequence[str] = ()
) -> list[Process]:
    """The world first, then the fleet. Also writes the fleet's params.yaml in `out`."""
    machines = machines_of(plan)
    if len(plan.world.aircraft) > MAX_ROS_AIRCRAFT:
        raise InputError(
            f"fleet.count: ROS 2 runs take up to {MAX_ROS_AIRCRAFT} aircraft. Lower it, or drop --ros."
        )
    key = secrets.token_hex()
    parameters = {
        f"/{namespace_of(machine)}/{kind.name}": {"ros__parameters": params.model_dump()}
        for machine in machines
        for kind, params in parameters_of(plan.scenario, plan.world.origin, machine, key).items()
    }
    params_file = out / "params.yaml"
    params_file.unlink(missing_ok=True)
    params_file.touch(0o600)  # it holds the fleet's key
    params_file.write_text(yaml.safe_dump(parameters, sort_keys=False), "utf-8")
    build_components(plan, machines[0])  # fills numba's cache once, rather than in every process
    world = [sys.executable, "-m", "covey", "sim", "--world-only"]
    world += [f"--seed={plan.world.seed}", f"--out={out}", *options]
    world += [*(f"--set={override}" for override in overrides), "--", scenario]
    fleet = [machine_processes(namespace_of(m), processes_of(m), str(params_file), True) for m in machines]
    return [Process("world", world), *(process for each in fleet for process in each)]
