"""The process that a console starts for a run: the simulator, or a real ground station's nodes."""

import os
import subprocess
import sys
from pathlib import Path

from covey.runners.processes import LIBRARIES


class Runner(subprocess.Popen[bytes]):
    """In a session of its own, so that it flies on if the console is killed."""

    def __init__(self, module: str, said: Path, given: bytes) -> None:
        """`said` takes its output, and is in the run's folder."""
        self.said = said
        with said.open("w") as file:
            super().__init__(
                [sys.executable, "-m", module, str(said.parent)],
                stdin=subprocess.PIPE,
                stdout=file,
                stderr=file,
                start_new_session=True,
                env=os.environ | LIBRARIES,
            )
        assert self.stdin
        with self.stdin as pipe:
            pipe.write(given)

    @property
    def last_words(self) -> str:
        return self.said.read_text("utf-8", "replace").strip().rpartition("\n")[2]
