"""The one CSV reader: finds the wanted columns by name and keeps each row's line number.

    table = read_table(path, [Column("time", ("t",), unit="s"), Column("id"), Column("x", unit="m")])
    time_s, names = table.numbers("time"), table.text("id")

The header is the first row that holds every required column, so titles above it do no harm, and the
separator is whichever makes that row a header.
"""

import csv
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from uav_core.errors import InputError
from uav_core.textfile import MEGABYTE, read_text

MAX_BYTES = 256 * MEGABYTE
MAX_LINES = 5_000_000
MAX_TITLE_LINES = 100
MAX_CELL_CHARACTERS = 200  # every cell of a text array is as wide as its widest
MAX_PROBLEMS_SHOWN = 5
SEPARATORS = ",;\t|"
UNIT_SPELLINGS = {
    "s": ("s", "sec", "secs", "seconds"),
    "m": ("m", "metres", "meters"),
    "deg": ("deg", "degrees", "dd", "wgs84"),
}

_THOUSANDS = r"[1-9]\d{0,2}(?:%s\d{3})+"
_DECIMAL_POINT = re.compile(rf"[-+]?(?:{_THOUSANDS % ','}|\d*)(?:\.\d*)?(?:[eE][-+]?\d+)?")
_DECIMAL_COMMA = re.compile(rf"[-+]?(?:{_THOUSANDS % '[.]'}|\d*)(?:,\d*)?(?:[eE][-+]?\d+)?")
_TYPOGRAPHY = str.maketrans({"−": "-", "\u00a0": None, "\u202f": None, "°": None})


@dataclass(frozen=True, slots=True)
class Column:
    """A wanted column. Case, spaces and punctuation in a heading do not count.

    Of several matching headings the earliest name wins; `name` comes first unless it is among the aliases.
    """

    name: str
    aliases: tuple[str, ...] = ()
    required: bool = True
    unit: str = ""  # may follow any of the names, as in "x (m)" or "time_s"


@dataclass(frozen=True, slots=True, eq=False)
class Table:
    path: Path
    header: tuple[str, ...]  # every heading in the file, wanted or not
    header_line: int
    headings: dict[str, str]  # for each wanted column that was found, the file's own heading
    cells: dict[str, list[str]]
    lines: NDArray[np.int64]  # (n_rows,)
    separator: str

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, name: str) -> bool:
        return name in self.cells

    def place(self, row: int) -> str:
        return f"{self.path}:{self.lines[row]}"

    def text(self, name: str) -> NDArray[np.str_]:
        """A column's cells (n_rows,), without the spaces around them."""
        cells = list(map(str.strip, self.cells[name]))
        if max(map(len, cells), default=0) > MAX_CELL_CHARACTERS:
            too_long = [row for row, cell in enumerate(cells) if len(cell) > MAX_CELL_CHARACTERS]
            raise self.error(
                name, too_long, f"over {MAX_CELL_CHARACTERS} characters. Look for a stray quote."
            )
        return np.array(cells, dtype=np.str_)

    def numbers(self, name: str, allow_empty: bool = False) -> NDArray[np.float64]:
        """A column's finite numbers (n_rows,). With allow_empty, an empty cell, NA or NaN is NaN."""
        cells = self.cells[name]
        values = None
        if not self._points_may_mark_thousands(name):
            with suppress(ValueError):
                values = np.array([float(cell or "nan") for cell in cells])
        if values is None:
            values = np.array([_number(cell) for cell in self._with_decimal_points(name)])
        wrong = np.isinf(values) if allow_empty else ~np.isfinite(values)
        if wrong.any():
            raise self.error(name, np.flatnonzero(wrong), "not a number. Correct it, or remove the row.")
        return values

    def error(self, name: str, rows: Sequence[int] | NDArray[np.intp], complaint: str) -> InputError:
        """An error that quotes the first few of these rows' cells in a column."""
        heading, cells = self.headings[name], self.cells[name]
        problems = [
            f"{self.place(row)}: {heading} is {_quoted(cells[row])}, {complaint}"
            for row in rows[:MAX_PROBLEMS_SHOWN]
        ]
        if len(rows) > MAX_PROBLEMS_SHOWN:
            problems.append(f"{self.path}: and {len(rows) - MAX_PROBLEMS_SHOWN:,} more rows like these.")
        return InputError(*problems)

    def _points_may_mark_thousands(self, name: str) -> bool:
        """Whether a column has only numbers like 1.234, beside another column with decimal commas."""
        cells = self.cells[name]
        if self.separator == "," or "." not in "".join(cells) or _decimal_mark(cells):
            return False
        return any("," in "".join(other) and _decimal_mark(other) == "," for other in self.cells.values())

    def _with_decimal_points(self, name: str) -> list[str]:
        cells = [cell.strip().translate(_TYPOGRAPHY) for cell in self.cells[name]]
        with_comma = next((row for row, cell in enumerate(cells) if "," in cell), None)
        if with_comma is None and self._points_may_mark_thousands(name):
            with_point = [row for row, cell in enumerate(cells) if "." in cell]
            complaint = "but other columns have decimal commas. Write numbers with no thousands mark."
            raise self.error(name, with_point[:1], complaint)
        if with_comma is None:
            return cells
        # "1,234" reads both ways: ask the column, then the other columns, then the separator.
        marks = (_decimal_mark(column) for column in (cells, *self.cells.values()))
        mark = next(filter(None, marks), "," if self.separator == ";" else None)
        if mark is None:
            complaint = "where the comma may mark decimals or thousands. Write numbers like 1234.5."
            raise self.error(name, [with_comma], complaint)
        spelling, thousands = (_DECIMAL_COMMA, ".") if mark == "," else (_DECIMAL_POINT, ",")
        mixed = [
            row for row, cell in enumerate(cells) if not spelling.fullmatch(cell) and _decimal_mark([cell])
        ]
        if mixed:
            raise self.error(
                name, mixed, f"but other rows mark decimals with '{mark}'. Use one mark throughout."
            )
        return [
            cell.replace(thousands, "").replace(mark, ".") if spelling.fullmatch(cell) else cell
            for cell in cells
        ]


def read_table(path: Path, columns: Sequence[Column]) -> Table:
    """Read the wanted columns of a CSV file, which may be gzipped. A header alone gives no rows."""
    return parse_table(read_text(path, MAX_BYTES), path, columns)


def parse_table(text: str, path: Path, columns: Sequence[Column]) -> Table:
    """As read_table, for a caller that already holds the file's text."""
    if text.count("\n") > MAX_LINES:
        raise InputError(f"{path}: over the limit of {MAX_LINES:,} lines. Keep only what you need.")
    text_lines = text.split("\n")
    header_line, separator, header = _find_header(text_lines, path, columns)
    positions = _positions(header, columns)
    plain = [plain_heading(heading) for heading in header]
    for position in positions.values():
        if plain.count(plain[position]) > 1:
            raise InputError(f"{path}:{header_line}: two columns are named '{header[position]}'. Rename one.")

    wanted = list(positions.values())
    width = len(header)
    cells: list[str] = []
    lines: list[int] = []
    rows = csv.reader(
        islice(text_lines, header_line, None), delimiter=separator, skipinitialspace=True, strict=True
    )
    line = header_line
    try:
        for row in rows:
            line = header_line + rows.line_num
            first = row[0].strip() if row else ""
            if (not first and not "".join(row).strip()) or row == header:  # joined files repeat the header
                continue
            if len(row) != width:
                if first.startswith("#"):
                    continue
                row = _fitted(row, header, max(wanted), f"{path}:{line}")
            cells += [row[position] for position in wanted]
            lines.append(line)
    except csv.Error as error:
        raise InputError(f"{path}:{line + 1}: not CSV ({error}). Look for a stray quote.") from None
    return Table(
        path=path,
        header=tuple(heading.strip() for heading in header),
        header_line=header_line,
        headings={name: header[position].strip() for name, position in positions.items()},
        cells={name: cells[index :: len(wanted)] for index, name in enumerate(positions)},
        lines=np.array(lines, dtype=np.int64),
        separator=separator,
    )


def plain_heading(heading: str) -> str:
    """What counts when headings are compared: "Track ID" and "track_id" are both "trackid"."""
    return re.sub(r"[\W_]", "", heading.casefold())


@cache
def _headings(column: Column) -> list[str]:
    endings = ("", *UNIT_SPELLINGS.get(column.unit, (column.unit,)))
    names = column.aliases if column.name in column.aliases else (column.name, *column.aliases)
    return [plain_heading(name + ending) for name in names for ending in endings]


def _positions(header: Sequence[str], columns: Sequence[Column]) -> dict[str, int]:
    position_of = {plain_heading(heading): position for position, heading in enumerate(header)}
    matches = {c.name: [position_of[h] for h in _headings(c) if h in position_of] for c in columns}
    return {name: found[0] for name, found in matches.items() if found}


def _find_header(text_lines: list[str], path: Path, columns: Sequence[Column]) -> tuple[int, str, list[str]]:
    """The header's line number, separator and headings."""
    best_score, best = (-1, -1), (1, ",", [""])
    for line, text in enumerate(text_lines[:MAX_TITLE_LINES], start=1):
        for separator in SEPARATORS:
            header = next(
                csv.reader([text[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True)
            )
            found = _positions(header, columns)
            score = (sum(column.required and column.name in found for column in columns), len(found))
            if header and score > best_score:
                best_score, best = score, (line, separator, header)
        found = _positions(best[2], columns)
        missing = [column for column in columns if column.required and column.name not in found]
        if not missing and len(found) >= min(3, len(columns)):  # fewer matches may be a title
            return best
    if not found:
        example = ",".join(column.name for column in columns if column.required)
        raise InputError(
            f"{path}:{best[0]}: no header row found in {_quoted(text_lines[best[0] - 1])}. "
            + f"Give a CSV file with column names above its data{example and f', such as {example}'}."
        )
    if missing:
        raise InputError(
            *(
                f"{path}:{best[0]}: no '{column.name}' column among {_quoted(', '.join(best[2]), 200)}. "
                f"Name one {' or '.join((column.name, *column.aliases[:3]))}"
                + (f", in {UNIT_SPELLINGS.get(column.unit, (column.unit,))[0]}." if column.unit else ".")
                for column in missing
            )
        )
    return best


def _fitted(row: list[str], header: list[str], last_wanted: int, place: str) -> list[str]:
    """A row of another width than the header, if the difference cannot have moved a wanted cell."""
    counts = f"{place}: the header has {len(header)} columns, but this row has {len(row)}."
    if "".join(row[len(header) :]).strip():
        raise InputError(f"{counts} Quote values that hold the separator, and write decimals with a point.")
    if len(row) <= last_wanted:
        raise InputError(f"{counts} Complete the row, or remove it.")
    return row


def _decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark of the first number that can be read in only one way."""
    for cell in cells:
        as_point, as_comma = _DECIMAL_POINT.fullmatch(cell), _DECIMAL_COMMA.fullmatch(cell)
        if bool(as_point) != bool(as_comma):
            return "." if as_point else ","
    return None


def _number(cell: str) -> float:
    """NaN for an empty cell, and infinity, which no caller accepts, for one that is not a number."""
    try:
        return float(cell)
    except ValueError:
        return np.nan if cell.casefold() in ("", "na", "n/a", "#n/a", "null", "none") else np.inf


def _quoted(text: str, limit: int = 40) -> str:
    text = text.strip()
    return repr(text[:limit] + "…" * (len(text) > limit)) if text else "empty"
