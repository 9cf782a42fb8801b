"""Requests to a console of our own, on loopback. The figures are of its process."""

import json
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from typing import Any

from covey.commands.tell import ask
from covey.speed.logs import flown
from covey.speed.meters import COVEY, Trial, Work, Works, serving
from covey.speed.planning import AIRCRAFT, gpx_file, outline
from uav_core.errors import RunError


class Client:
    def __init__(self, url: str, process: int) -> None:
        self.ask, self._process = partial(ask, url), process

    def tell(self, operation: str, **fields: Any) -> Any:
        body = json.dumps(fields).encode()
        return json.loads(self.ask("POST", operation, body, len(body)))

    def work(self, run: Callable[[], object]) -> Work:
        return Work(run, server=self._process)


@contextmanager
def _client(*arguments: object) -> Iterator[Client]:
    with serving(*COVEY, *map(str, arguments), "--port=0", stdout=subprocess.PIPE) as console:
        assert console.stdout
        if not (
            url := next((line.split()[1] for line in console.stdout if line.startswith("Console: ")), "")
        ):
            raise RunError("The console did not start.")
        threading.Thread(target=shutil.copyfileobj, args=(console.stdout, sys.stdout), daemon=True).start()
        yield Client(url, console.pid)


def preview(trial: Trial) -> Works:
    """From drawing an area to reading its sorties."""
    with _client("console", f"--out=preview-{trial.size}") as client:
        client.tell("choose", choices={"aircraft": AIRCRAFT})

        def run(name: str) -> None:
            client.tell("add", role="segment", points=outline(trial), shape="area", name=name)
            client.tell("preview")

        for name in map(str, count()):  # a plan is kept until the draft changes
            yield client.work(partial(run, name))
            client.tell("remove", names=[name])


def import_gpx(trial: Trial) -> Works:
    content = gpx_file(trial).read_bytes()
    with _client("console", f"--out=import-{trial.size}") as client:
        for name in (f"{number}.gpx" for number in count()):
            yield client.work(partial(client.ask, "PUT", f"files/{name}", content, len(content)))
            client.tell("use_file", name=name, use="remove")


def export(trial: Trial) -> Works:
    with _client("replay", flown(trial)) as client:
        while True:
            yield client.work(partial(client.ask, "GET", "export"))


def seek(trial: Trial) -> Works:
    """To a random moment, and then the whole state."""
    rng = trial.rng()
    with _client("replay", flown(trial)) as client:

        def run() -> None:
            client.tell("seek", time_s=rng.uniform(0, trial.size))
            client.ask("GET", "state")

        while True:
            yield client.work(run)
