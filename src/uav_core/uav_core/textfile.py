"""Reads a user's file as text, and turns every way that can fail into an InputError."""

import gzip
import zlib
from pathlib import Path

from uav_core.errors import InputError

MEGABYTE = 1_000_000


def read_bytes(path: Path, max_bytes: int) -> bytes:
    """A file's content, unpacked if its name ends in .gz. The limit applies to what is unpacked."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
            content = stream.read(max_bytes + 1)
    except FileNotFoundError:
        raise InputError(f"{path}: no such file. Check the name and the folder.") from None
    except IsADirectoryError:
        raise InputError(f"{path}: this is a folder. Name a file in it.") from None
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{path}: not a whole gzip file. Copy or compress it again.") from None
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot be read ({error}). Check its name and permissions.") from None
    if len(content) > max_bytes:
        raise InputError(f"{path}: over the limit of {max_bytes / MEGABYTE:g} MB. Keep only what you need.")
    return content


def read_text(path: Path, max_bytes: int) -> str:
    """A file's UTF-8 text, with "\\n" ending each line."""
    content = read_bytes(path, max_bytes)
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: not UTF-8 text. Save or export it as UTF-8 text.") from None
    if "\0" in text:
        raise InputError(f"{path}: not UTF-8 text. Save or export it as UTF-8 text.")
    if not text or text.isspace():
        raise InputError(f"{path}: the file is empty. Export it again, or name another.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def stated_format(path: Path) -> str:
    """The format that a file's name claims: ".csv" for both tracks.CSV and tracks.csv.gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix
