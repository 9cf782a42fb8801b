"""An experiment's folder: the journal from which it resumes, its table of runs, and its manifest."""

import csv
import fcntl
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, get_args

import yaml

from covey.commands.outputs import as_text
from covey.experiments.design import Design, Run, Score
from covey.experiments.flying import Row
from uav_core.errors import InputError

FILES = JOURNAL, TABLE, MANIFEST, REPORT = "journal.jsonl", "runs.csv", "manifest.yaml", "report.html"
COUNTS = "objects", "tasks_total"


class Journal:
    """A line for each run that has ever ended here, under the checksum of all that decided it."""

    def __init__(self, file: IO[str]) -> None:
        self._file, self.rows = file, dict[str, Row]()
        file.seek(0)
        for line in file:
            with suppress(ValueError):  # a line that a power cut left unfinished
                self.rows |= json.loads(line)

    def wants(self, run: Run) -> bool:
        return self.rows.get(run.key, {}).get("status") in (None, "crashed")

    def add(self, run: Run, row: Row) -> None:
        self.rows[run.key] = row
        print("\n" + json.dumps({run.key: row}), end="", file=self._file, flush=True)


@contextmanager
def opened(out: Path, design: Design) -> Iterator[Journal]:
    if clashes := {(out / name).resolve() for name in FILES} & set(design.input_files):
        raise InputError(f"--out {out}: it would overwrite its own input, {min(clashes)}. Choose another.")
    if not (out / JOURNAL).exists() and (taken := [name for name in FILES if (out / name).exists()]):
        raise InputError(f"--out {out}: it has a {taken[0]} that is not an experiment's. Choose another.")
    try:
        out.mkdir(parents=True, exist_ok=True)
        file = (out / JOURNAL).open("a+", encoding="utf-8", errors="replace")
    except OSError as error:
        raise InputError(f"--out {out}: {error.strerror}. Choose a folder that you can write to.") from None
    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                f"--out {out}: another experiment is running there. Wait, or choose another."
            ) from None
        yield Journal(file)


def write_table(path: Path, design: Design, rows: dict[str, Row]) -> None:
    scores = [*COUNTS, *get_args(Score)]
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(
            ["variant", *map(as_text, design.experiment.sweep), "seed", "status", *scores, "failure"]
        )
        for run in design.runs:
            row = rows.get(run.key, {"status": "not run"})
            swept = [each if _is_number(each) else as_text(each) for each in run.setting.swept]
            failure = as_text(row.get("failure") or "")
            table.writerow(
                [
                    as_text(run.setting.variant),
                    *swept,
                    run.seed,
                    row["status"],
                    *map(row.get, scores),
                    failure,
                ]
            )


def _is_number(text: str) -> bool:
    return text.removeprefix("-").replace(".", "", 1).isdigit()


def write_manifest(path: Path, design: Design) -> None:
    """It is an experiment's file itself."""
    whole = design.experiment.model_dump() | {"folder": str(design.folder), "made_with": design.made_with}
    path.write_text(
        yaml.safe_dump(whole, sort_keys=False, default_flow_style=None, allow_unicode=True), "utf-8"
    )
