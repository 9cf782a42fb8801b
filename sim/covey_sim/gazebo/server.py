"""Gazebo's processes: the bridge that holds its server, and its window. None outlives this one."""

import os
import re
import secrets
import signal
import subprocess
from contextlib import suppress
from multiprocessing import Pipe
from pathlib import Path

from covey_sim.gazebo.bridge.protocol import Opening, Outcome, Step
from covey_sim.gazebo.installation import environment_of, python_of
from uav_core.errors import RunError

START_PATIENCE_S, STEP_PATIENCE_S = 300.0, 120.0
POLL_S = 1.0
FATAL = "Failed to load system plugin"  # the server goes on without it, and never answers
# Last on its path, so that Gazebo's Python prefers its own packages to any beside ours.
BRIDGE = "import sys; sys.path.append(sys.argv[1]); from covey_sim.gazebo.bridge.stepper import main; main()"
DISPLAYS = ("DISPLAY", "WAYLAND_DISPLAY")


class Server:
    def __init__(self, prefix: Path, opening: Opening) -> None:
        self._prefix, self._folder = prefix, Path(opening.world_file).parent
        self._log = self._folder / "gazebo.log"
        self.partition = f"covey-{secrets.token_hex(4)}"
        self._environment = environment_of(prefix) | {"GZ_PARTITION": self.partition}
        self._connection, theirs = Pipe()
        root = Path(__file__).parents[2]
        # The log is named only so that `ps` shows whose this is.
        with theirs, self._log.open("wb") as log:
            self._bridge = subprocess.Popen(
                [python_of(prefix), "-I", "-B", "-c", BRIDGE, root, self._log, str(theirs.fileno())],
                # With no display it renders through EGL, which needs none.
                env={name: value for name, value in self._environment.items() if name not in DISPLAYS},
                stdin=subprocess.DEVNULL, stdout=log, stderr=log, pass_fds=[theirs.fileno()], process_group=0,
            )  # fmt: skip
        self._window: subprocess.Popen[bytes] | None = None
        self._connection.send(opening)

    def wait_until_ready(self) -> Outcome:
        return self._receive(START_PATIENCE_S, "could not load the world")

    def open_window(self) -> None:
        client = next(self._prefix.glob("lib*/**/gz-sim-gui-client"))
        with (self._folder / "window.log").open("wb") as log:
            self._window = subprocess.Popen(
                [client], env=self._environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                process_group=self._bridge.pid,
            )  # fmt: skip

    def step(self, step: Step) -> Outcome:
        with suppress(ConnectionError):  # the receiving says why
            self._connection.send(step)
        return self._receive(STEP_PATIENCE_S, "stopped during the run")

    def close(self) -> None:
        if not self._connection.closed:
            self._connection.close()
            os.killpg(self._bridge.pid, signal.SIGKILL)  # it has nothing to save
            for process in filter(None, (self._bridge, self._window)):
                process.wait()

    def _receive(self, patience_s: float, failure: str) -> Outcome:
        with suppress(EOFError, ConnectionError):
            for _ in range(round(patience_s / POLL_S)):
                if self._connection.poll(POLL_S):
                    outcome: Outcome = self._connection.recv()
                    return outcome
                if any(FATAL in error for error in self._errors()):
                    break
        self.close()
        reason = next((f": {error}" for error in self._errors()), ".")
        raise RunError(
            f"Gazebo {failure}{reason}\nIts log is {self._log}. If the installation in {self._prefix} is at "
            "fault, remove it and run `make gazebo`. The embedded simulator runs without --gazebo."
        )

    def _errors(self) -> list[str]:
        text = re.sub(r"\x1b\[[\d;]*m", "", self._log.read_text(errors="replace"))
        return re.findall(r"(?:\[error\] \[.*?\] |^(?=\w+Error))(.*)", text, re.MULTILINE)
