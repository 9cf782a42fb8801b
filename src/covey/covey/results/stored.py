"""Small JSON files that a power cut leaves either as they were or as they were to be."""

import fcntl
import os
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

from pydantic import BaseModel, ValidationError

from uav_core.errors import InputError
from uav_core.textfile import MEGABYTE, read_bytes

MAX_BYTES = 100 * MEGABYTE


def claim(folder: Path, if_taken: str) -> IO[str]:
    """Make the folder, and keep other processes out of it until the result is closed."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        fcntl.flock(lock := (folder / ".lock").open("w"), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise InputError(f"{folder}: {if_taken}") from None
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}. Choose a folder that you can write to.") from None
    return lock


def save(path: Path, content: BaseModel) -> None:
    """Only its owner can read it."""
    with NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, prefix=".", delete=False) as file:
        file.write(content.model_dump_json())
    settle(Path(file.name), path)


def settle(written: Path, path: Path) -> None:
    """Move a finished file into place, and wait for the disk."""
    _sync(written)
    written.replace(path)
    _sync(path.parent)


def load[M: BaseModel](path: Path, model: type[M]) -> M:
    """The model's defaults, if there is no file."""
    try:
        return model.model_validate_json(read_bytes(path, MAX_BYTES)) if path.exists() else model()
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"])) or "its text"
        raise InputError(
            f"{path}: {where} is not as this version writes it. Upgrade Covey, or move the file away."
        ) from None


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
