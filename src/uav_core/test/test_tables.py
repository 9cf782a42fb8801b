import gzip

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from uav_core.errors import InputError
from uav_core.tables import Column, parse_table, read_table

COLUMNS = [Column("time", ("t",), unit="s"), Column("id", ("track id",)), Column("x", unit="m")]


@pytest.fixture
def read(tmp_path):
    def read(content, name="t.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, COLUMNS)

    return read


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("time,id,x\n0.5,a,-1234.25\n2,b,3\n", [2, 3]),
        ("\ufefftime,id,x\r\n0.5,a,-1234.25\r\n2,b,3", [2, 3]),
        ("X (m)\tnote\tTrack_ID\t T \n-1234.25\t\ta\t0.5\n3\thi\tb\t2\n", [2, 3]),
        ("time;id;x\n0,5;a;-1.234,25\n2;b;3\n", [2, 3]),
        ('time,id,x\n"0,5",a,"-1234,25"\n2,b,3\n', [2, 3]),
        ('time,id,x\n0.5,a,"-1,234.25"\n2,b,3\n', [2, 3]),
        ("Harbour, by time\n\ntime, id, x\n\n0.5, a , −1234.25\n,,\n# lunch\n2, b, 3,\n", [5, 8]),
        ("time,id,x\n0.5,a,-1234.25\ntime,id,x\n2,b,3\n", [2, 4]),
        ('time,note,id,x\n0.5,,a,-1234.25\n2,"two, short",b,3\n', [2, 3]),
    ],
)
def test_spellings_of_one_table_read_alike(read, text, lines):
    table = read(text)
    assert table.numbers("time").tolist() == [0.5, 2]
    assert table.text("id").tolist() == ["a", "b"]
    assert table.numbers("x").tolist() == [-1234.25, 3]
    assert table.lines.tolist() == lines


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False)), st.sampled_from([",.", ";,", ";.", "\t."]))
def test_numbers_come_back_exactly(values, style):
    separator, mark = style
    rows = [["time", "id", "x"], *(["0", "a", repr(value).replace(".", mark)] for value in values)]
    table = parse_table("\n".join(map(separator.join, rows)), "t.csv", COLUMNS)
    assert table.numbers("x").tolist() == values


def test_another_column_settles_what_a_comma_means(read):
    assert read("time\tid\tx\n0,5\ta\t1,234").numbers("x") == [1.234]
    assert read("time\tid\tx\n0.5\ta\t1,234").numbers("x") == [1234]


def test_empty_cells_are_nan_only_where_allowed(read):
    table = read("time,id,x\n0,a,\n1,a,NA\n2,a,4")
    assert_array_equal(table.numbers("x", allow_empty=True), [np.nan, np.nan, 4])
    with pytest.raises(InputError, match=r"t\.csv:2: x is empty"):
        table.numbers("x")


def test_gzip_is_unpacked_and_a_header_alone_has_no_rows(read):
    table = read(gzip.compress(b"time,id,x\n"), "t.csv.gz")
    assert len(table) == 0 and table.numbers("x").shape == table.text("id").shape == (0,)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("time\tid\tx\n1\ta\t1,234", ":2: x is '1,234', where the comma may mark decimals or thousands"),
        ("time;id;x\n1;a;1,5\n2;a;2.5", ":3: x is '2.5', but other rows mark decimals with ','"),
        ("time,id,x\n1,a,1,5", ":2: the header has 3 columns, but this row has 4"),
        ("time,id,x\n1,a,2\n2,a", ":3: the header has 3 columns, but this row has 2"),
        ("time;id;x\n0,5;a;1.234", ":2: x is '1.234', but other columns have decimal commas"),
        ("time,id,x\n1,a,inf", ":2: x is 'inf', not a number"),
        ("time,id,x\n" + "1,a,far\n" * 9, "and 4 more rows"),
        ('time,id,x\n1,a,2\n2,"a,2\n3,a,2', ":3: not CSV"),
        ("time,id,x (km)\n1,a,2", ":1: no 'x' column among 'time, id, x (km)'"),
        ("time,id,x,X\n1,a,2,3", ":1: two columns are named"),
        ("1,a,2\n", ":1: no header row found"),
        (" \n", "the file is empty"),
        ("time,id,x\n1,é,2".encode("latin-1"), ":2: not UTF-8"),
        ("time,id,x".encode("utf-16-le"), "not UTF-8"),
    ],
)
def test_a_bad_table_is_refused_with_its_place(read, content, expected):
    with pytest.raises(InputError) as caught:
        read(content).numbers("x")
    assert expected in str(caught.value)


def test_files_that_cannot_be_read_are_named(read, tmp_path, monkeypatch):
    packed = gzip.compress(b"time,id,x\n" + b"1,a,2\n" * 1000)
    with pytest.raises(InputError, match="no such file"):
        read_table(tmp_path / "absent.csv", COLUMNS)
    with pytest.raises(InputError, match="is a folder"):
        read_table(tmp_path, COLUMNS)
    with pytest.raises(InputError, match="not a whole gzip file"):
        read(packed[:-10], "t.csv.gz")
    monkeypatch.setattr("uav_core.tables.MAX_BYTES", 1000)
    with pytest.raises(InputError, match="over the limit"):
        read(packed, "t.csv.gz")
