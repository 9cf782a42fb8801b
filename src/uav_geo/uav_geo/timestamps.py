"""A table's times as seconds, however they are spelled.

Only the differences between times matter. So no time zone is needed while all rows agree, and
01/02/2024 is refused only if reading it the other way would change a difference.
"""

import re
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np
from numpy.typing import NDArray

from uav_core.errors import InputError
from uav_core.tables import Column, Table, plain_heading

DAY_S = 86_400.0

_NAMES = (
    *("timestamp", "t", "date time", "base date time", "time utc", "timestamp utc", "date time utc"),
    *("utc time", "utc", "gps time", "unix time", "epoch", "elapsed", "elapsed time", "stamp"),
)
_SECONDS_IN = {"ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60.0, "h": 3600.0}
TIME_COLUMNS = (
    Column("time", (*_NAMES, "seconds"), required=False, unit="s"),
    *(
        Column(f"time {unit}", tuple(f"{name} {unit}" for name in _NAMES), required=False)
        for unit in _SECONDS_IN
    ),
    Column("date", ("date utc", "utc date"), required=False),
)
_UNIX_YEARS_1980_TO_2100_S = (3.2e8, 4.1e9)
_SPREADSHEET_YEARS_1980_TO_2100_DAYS = (29_221, 73_051)

_CLOCK = re.compile(
    r"(?P<date>.*?)T?(?<![\d:])(?P<h>[01]?\d|2[0-4]):(?P<m>[0-5]\d)(?::(?P<s>(?:[0-5]\d|60)(?:[.,]\d+)?))?"
    r"\s*(?:(?P<half>[AP])\.?M\.?)?\s*(?P<zone>[A-Z]{0,5})\s*(?:(?P<sign>[-+])(?P<zh>\d\d?):?(?P<zm>\d\d)?)?"
)
_WEEKDAY = re.compile(r"^(MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*")
_DATE_FORMATS = (
    *("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%y %m %d", "%Y%m%d"),
    *("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y"),
)
_USE_ISO = "Write times like 2024-01-31 13:02:11, or as seconds."


def read_times(table: Table, notes: list[str]) -> NDArray[np.float64]:
    """Each row's time (n_rows,) in seconds from some fixed moment; NaN where the cell is empty."""
    name = next((column.name for column in TIME_COLUMNS if column.name in table), None)
    if name is None:
        has_frames = any("frame" in plain_heading(heading) for heading in table.header)
        fix = "Frame numbers are not times: add a column 'time' of frame / frame rate." if has_frames else ""
        raise InputError(
            f"{table.path}:{table.header_line}: no time column among {', '.join(table.header)[:200]}. "
            + (fix or "Name one 'time', holding seconds or dates and times.")
        )
    if name.startswith("time "):
        return table.numbers(name, allow_empty=True) * _SECONDS_IN[name.removeprefix("time ")]
    cells = [cell.strip() for cell in table.cells[name]]
    sample = [cell for cell in cells[:1000] if cell] or [next(filter(None, cells), "")]
    if sum(map(_is_date_or_clock, sample)) <= len(sample) / 2:
        return _from_numbers(table, name, notes)
    if name == "time" and "date" in table and re.match(r"\d\d?:", sample[0]):
        cells = [
            clock and f"{date} {clock}"
            for date, clock in zip(table.text("date").tolist(), cells, strict=True)
        ]
    with suppress(ValueError):
        return _from_iso(cells)
    return _from_spelled(cells, table, name)


def _is_date_or_clock(cell: str) -> bool:
    return bool(re.search(r":|\d[-/T]\w|[A-Za-z]{3}.*\d|^\d\d?\.\d\d?\.\d", cell[:100]))


def _from_numbers(table: Table, name: str, notes: list[str]) -> NDArray[np.float64]:
    values = table.numbers(name, allow_empty=True)
    given = np.flatnonzero(~np.isnan(values))
    if _look_like_days(values[given]) and not plain_heading(table.headings[name]).endswith("s"):
        complaint = "which looks like a spreadsheet's count of days. Format the column as a date and time"
        raise table.error(name, given[:1], f"{complaint}, or name it 'time_s' if it holds seconds.")
    earliest_s, latest_s = _UNIX_YEARS_1980_TO_2100_S
    if not len(given) or (typical := np.median(values[given])) < latest_s:
        return values
    for unit in ("ms", "us", "ns"):
        if earliest_s < typical * _SECONDS_IN[unit] < latest_s:
            notes.append(f"{table.path}: read {table.headings[name]} as Unix time in {unit}.")
            return values * _SECONDS_IN[unit]
    raise table.error(name, given[:1], f"which is not a Unix time. {_USE_ISO}")


def _look_like_days(values: NDArray[np.float64]) -> bool:
    """Whether the numbers are of that size and, as seconds, would come several hundred to the second."""
    first, last = _SPREADSHEET_YEARS_1980_TO_2100_DAYS
    if len(values) < 2 or not first < values.min() < values.max() < last:
        return False
    return bool(np.ptp(values) < 100 and np.median(np.diff(np.unique(values))) < 0.005)


def _from_iso(cells: list[str]) -> NDArray[np.float64]:
    """The quick way, for a column that is all ISO 8601."""
    moments = [datetime.fromisoformat(cell) if cell else None for cell in cells]
    zoned = {moment.tzinfo is not None for moment in moments if moment}
    if len(zoned) > 1:
        raise ValueError("only some rows have a time zone")
    start = datetime(1970, 1, 1, tzinfo=UTC if True in zoned else None)
    return np.array([(moment - start).total_seconds() if moment else np.nan for moment in moments])


def _from_spelled(cells: list[str], table: Table, name: str) -> NDArray[np.float64]:
    clock_s = np.full(len(cells), np.nan)
    dates = [""] * len(cells)
    first_row_of_date: dict[str, int] = {}
    first_row_of_zone: dict[str, int] = {}
    unreadable = []
    for row, cell in enumerate(cells):
        if not cell:
            continue
        cell = cell[:100].upper()
        if ":" not in cell:
            cell += " 00:00:00"  # spreadsheets leave midnight out
        match = _CLOCK.fullmatch(cell)
        # With no date, 02:11 may be hours and minutes, or minutes and seconds.
        if not match or not (match["date"] or match["s"] or match["half"]):
            unreadable.append(row)
            continue
        clock_s[row], dates[row] = _clock_s(match), match["date"]
        first_row_of_date.setdefault(match["date"], row)
        is_known = match["sign"] or match["zone"] in ("Z", "UTC", "GMT")
        first_row_of_zone.setdefault("UTC" if is_known else match["zone"], row)
    if unreadable:
        raise table.error(name, unreadable, f"not a full date and time. {_USE_ISO}")
    if len(first_row_of_zone) > 1:
        first, other = list(first_row_of_zone.values())[:2]
        complaint = f"but line {table.lines[first]} states its time zone differently."
        raise table.error(name, [other], f"{complaint} Give every row an offset such as +01:00, or none.")
    if list(first_row_of_date) == [""]:
        order = np.argsort(clock_s)
        if len(late := order[1:][np.diff(clock_s[order]) > DAY_S / 2]):
            raise table.error(name, late[:1], f"which may be before or after midnight. {_USE_ISO}")
        return clock_s
    day_of = _days(first_row_of_date, table, "date" if "date" in table else name)
    return np.array([day_of.get(date, np.nan) for date in dates]) * DAY_S + clock_s


def _clock_s(match: re.Match[str]) -> float:
    hour = int(match["h"])
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"] == "P")
    zone_s = 3600 * int(match["zh"] or 0) + 60 * int(match["zm"] or 0)
    seconds = float((match["s"] or "0").replace(",", "."))
    return 3600 * hour + 60 * int(match["m"]) + seconds + (zone_s if match["sign"] == "-" else -zone_s)


def _days(first_row_of_date: dict[str, int], table: Table, name: str) -> dict[str, int]:
    """The day number of each date, in the one way of reading them that fits them all."""
    dates, rows = list(first_row_of_date), list(first_row_of_date.values())
    words = [" ".join(re.findall(r"\d+|[A-Z]+", _WEEKDAY.sub("", date))) for date in dates]
    is_dotted = "." in dates[0]  # nobody who writes dots puts the month first
    readings = [_day_numbers(words, f) for f in _DATE_FORMATS if not (is_dotted and f.startswith("%m"))]
    best = max(readings, key=len)
    if len(best) < len(dates):
        raise table.error(
            name, [rows[len(best)]], f"not a date{' like those above it' * bool(best)}. {_USE_ISO}"
        )
    for reading in readings:
        if len(reading) == len(dates) and np.ptp(shift := np.subtract(reading, best)):
            row = rows[np.argmax(shift != shift[0])]
            raise table.error(name, [row], f"where either the day or the month may come first. {_USE_ISO}")
    return dict(zip(dates, best, strict=True))


def _day_numbers(dates: list[str], date_format: str) -> list[int]:
    """As many of the dates as fit the format before the first that does not."""
    days = []
    with suppress(ValueError):
        for date in dates:
            days.append(datetime.strptime(date, date_format).toordinal())
    return days
