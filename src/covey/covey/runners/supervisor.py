"""Starts a simulation's processes on a ROS domain of their own, and leaves none behind."""

import ctypes
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec

from covey.runners.processes import LIBRARIES, SIMULATION_ENVIRONMENT, Process
from uav_core.errors import InputError, RunError

DOMAINS = range(101, 50, -1)  # the highest that are safe on Linux, where real robots rarely are
WORLD_EXIT_S, NODE_EXIT_S = 120.0, 30.0
PR_SET_PDEATHSIG = 1


def missing_ros() -> list[str]:
    specs = {module: find_spec(module) for module in ("rclpy", "uav_interfaces")}
    # A source folder of that name has no origin, and is no use.
    return [module for module, spec in specs.items() if spec is None or spec.origin is None]


def require_ros(user: str = "--ros") -> None:
    if missing := missing_ros():
        raise InputError(
            f"{user} needs ROS 2 and a colcon-built uav_interfaces, and {missing[0]} was not found. "
            "In a checkout, run `make setup` and use .venv/bin/covey, or source a colcon workspace."
        )


def with_our_libraries() -> None:
    """Start this program again if need be, as the loader reads its path only once."""
    if f"{sys.prefix}/lib" not in os.environ.get("LD_LIBRARY_PATH", "").split(":"):
        os.execve(sys.executable, sys.orig_argv, os.environ | LIBRARIES)


def supervise(processes: Sequence[Process]) -> int:
    """Run until the first process, the world, ends; return its exit status."""
    stopping: list[int] = []
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, lambda number, _: stopping.append(number))
    children: list[subprocess.Popen[bytes]] = []
    with private_network() as network:
        domain, environment = network["ROS_DOMAIN_ID"], os.environ | network
        print(f"Starting {len(processes)} processes on ROS_DOMAIN_ID={domain}, on this machine.", flush=True)
        try:
            # In their own sessions they miss the terminal's Ctrl-C, so we can stop them in order.
            children.extend(
                subprocess.Popen(
                    each.command, env=environment, start_new_session=True, preexec_fn=die_with_parent
                )
                for each in processes
            )
            while not stopping and all(child.poll() is None for child in children):
                time.sleep(0.05)
            died = [p.name for p, c in zip(processes[1:], children[1:], strict=True) if c.poll() is not None]
        finally:
            _stop(children[:1], WORLD_EXIT_S)
            _stop(children[1:], NODE_EXIT_S)
    if died:
        raise RunError(f"The process {', '.join(died)} stopped during the run.")
    if children[0].returncode < 0:
        raise RunError("The run was interrupted." if stopping else "The simulator was killed.")
    return 0 if children[0].returncode == 0 else 1


@contextmanager
def private_network() -> Iterator[dict[str, str]]:
    """Environment variables for a ROS domain that no other run on this machine has."""
    for domain in DOMAINS:
        # An abstract socket's name is a lock that the kernel frees however we end.
        with socket.socket(socket.AF_UNIX) as lock:
            try:
                lock.bind(f"\0covey-ros-domain-{domain}")
            except OSError:
                continue
            yield SIMULATION_ENVIRONMENT | {"ROS_DOMAIN_ID": str(domain)}
            return
    raise RunError(f"{len(DOMAINS)} simulations are already running on this machine. Wait for one to end.")


def die_with_parent(by: int = signal.SIGTERM) -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, int(by))


def _stop(children: Sequence[subprocess.Popen[bytes]], patience_s: float) -> None:
    for child in children:
        child.terminate()
    deadline_s = time.monotonic() + patience_s
    for child in children:
        try:
            child.wait(max(deadline_s - time.monotonic(), 0.1))
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()
