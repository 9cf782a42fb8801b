from pathlib import Path

import pytest

from uav_core.errors import InputError
from uav_core.tables import Column, parse_table
from uav_geo.timestamps import TIME_COLUMNS, read_times

DAY_S = 86_400


def elapsed_s(heading, *cells):
    text = "\n".join(f"{cell};1" for cell in cells)
    table = parse_table(f"{heading};x\n{text}", Path("t.csv"), (*TIME_COLUMNS, Column("x")))
    time_s = read_times(table, [])
    return time_s[-1] - time_s[0]


@pytest.mark.parametrize(
    ("heading", "first", "last", "expected_s"),
    [
        ("Time (s)", "-1", "2,5", 3.5),
        ("t", "1e-3", "2e-3", 0.001),
        ("timestamp_ms", "100", "600", 0.5),
        ("time (min)", "1", "3", 120),
        ("timestamp", "1452603731000", "1452603732500", 1.5),
        ("timestamp", "1452603731000000000", "1452603733000000000", 2),
        ("time", "2024-02-28 23:59:59.5", "2024-03-01T00:00:00", DAY_S + 0.5),
        ("time", "2024-03-31T00:59:00Z", "2024-03-31 02:01:00+01", 120),
        ("time", "2024/03/31 0:59:00 UTC", "2024/03/30 20:31:00 -04:30", 120),
        ("time", "20240131T130211", "20240131T130311", 60),
        ("time", "12/01/2016 13:02", "12/01/2016 14:03", 3660),
        ("time", "12/01/2016 23:59", "13/01/2016", 60),
        ("time", "1/12/2016 11:59:00 PM", "1/13/2016 12:01:00 AM", 120),
        ("time", "01.02.2016 10:00:00", "02.02.2016 10:00:00,5", DAY_S + 0.5),
        ("time", "Sun, 31 Jan 2016 10:00:00 CET", "Mon, 1 Feb 2016 10:00:00 CET", DAY_S),
        ("time", "January 31, 2016 10:00", "February 1, 2016 10:00", DAY_S),
        ("time", "9:59:58", "10:00:01.25", 3.25),
        ("Date;Time", "2016-01-31;23:59:00", "2016-02-01;0:01:00", 120),
        ("date", "2016-01-31", "2016-02-02", 2 * DAY_S),
    ],
)
def test_times_are_as_far_apart_as_they_say(heading, first, last, expected_s):
    assert elapsed_s(heading, first, last) == pytest.approx(expected_s, abs=1e-6)


@pytest.mark.parametrize(
    ("first", "last", "expected"),
    [
        ("01/02/2024 10:00", "02/02/2024 10:00", "either the day or the month may come first"),
        ("2024-02-28 10:00", "2024-02-30 10:00", "not a date like those above"),
        ("2024-02-28 10:00", "2024-02-28 25:00", "not a full date and time"),
        ("2024-02-28 10:00Z", "2024-02-28 11:00", "time zone"),
        ("2024-03-31 00:00 GMT", "2024-03-31 03:00 BST", "time zone"),
        ("00:00:30", "23:59:30", "before or after midnight"),
        ("10:00:00", "02:11", "not a full date and time"),
        ("1", "soon", "not a number"),
        ("", "20160112130211", "not a Unix time"),
    ],
)
def test_unclear_times_are_refused_at_their_line(first, last, expected):
    with pytest.raises(InputError, match=rf"t\.csv:3: time is .*{expected}"):
        elapsed_s("time", first, last)
