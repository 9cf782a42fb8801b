"""What every command does with its options, its output files and its messages."""

import gzip
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from uav_core.errors import InputError


def say(message: str) -> None:
    print(message, file=sys.stderr)


def chosen(option: str, value: str, choices: Sequence[str]) -> str:
    if (choice := value.strip().lower()) not in choices:
        raise InputError(f"{option} {value}: not available. Use {', '.join(choices[:-1])} or {choices[-1]}.")
    return choice


def as_text(name: str) -> str:
    """So that a spreadsheet does not read it as a formula."""
    name = name.encode(errors="replace").decode()
    return f"'{name}" if name.startswith(("=", "+", "-", "@", "\t", "\r")) else name


def with_progress[T](items: Iterable[T], description: str, total: int | None) -> Iterable[T]:
    """Shows a bar, if there is a terminal."""
    if not sys.stderr.isatty():
        return items
    from rich.console import Console
    from rich.progress import track

    return track(items, description, total, console=Console(stderr=True), transient=True)


def check_outputs(inputs: dict[str, Path | None], outputs: dict[str, Path | None]) -> None:
    """Refuse, before any work, an output that cannot be written or would destroy another file."""
    taken = {name: path for name, path in inputs.items() if path}
    for option, path in outputs.items():
        if path is None:
            continue
        for name, other in taken.items():
            if _same_file(path, other):
                raise InputError(f"{option} {path}: this is the same file as {name}. Choose another name.")
        if os.path.isdir(path):
            raise InputError(f"{option} {path}: this is a folder. Name a file in it.")
        if not os.path.isdir(path.parent):
            raise InputError(
                f"{option} {path}: there is no folder {path.parent}. Create it, or choose another."
            )
        if not os.access(path if os.path.exists(path) else path.parent, os.W_OK):
            raise InputError(f"{option} {path}: no permission to write here. Choose another place.")
        taken[option] = path


def _same_file(a: Path, b: Path) -> bool:
    if os.path.exists(a) and os.path.exists(b):
        return os.path.samefile(a, b)
    return os.path.realpath(a) == os.path.realpath(b)


@contextmanager
def writing(path: Path) -> Iterator[IO[str]]:
    """A text stream to `path`, gzipped if its name says so."""
    try:
        with gzip.open(path, "wt") if path.suffix.lower() == ".gz" else path.open("w") as stream:
            yield stream
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror}). Choose another place.") from None
