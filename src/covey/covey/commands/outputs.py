"""What every command does with its output files and its messages."""

import gzip
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from uav_core.errors import InputError


def say(message: str) -> None:
    print(message, file=sys.stderr)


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
