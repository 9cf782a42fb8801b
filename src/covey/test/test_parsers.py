"""Whatever is given to a parser of our own, it returns a sound result or says what is wrong.

Inputs are good ones with a few pieces changed, since wholly random ones seldom get past the first check.
Set COVEY_EXAMPLES to try more of them.
"""

import os
import re
from contextlib import suppress

import numpy as np
import pytest
import shapely
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from sensor_mgmt.evidence.checks import fault_of, in_words
from sensor_mgmt.evidence.english import Unreadable, read_english
from uav_core import topics
from uav_core.equipment import ObjectKind
from uav_core.errors import InputError
from uav_core.identity import Identity
from uav_core.messages import Packets, Receipt
from uav_core.places import Place, PlaceKind, place_columns
from uav_geo.features import read_features
from uav_geo.positions import parse_position
from uav_links.kinds import SHARED
from uav_links.link import Link, LinkParams
from uav_links.packet import Digest, Holding, Lane, Packet, Record, Seal
from uav_links.parts import split_message
from uav_links.payloads import BEACON, COPY, ROWS, Kind
from uav_perception.files.subtitles import read_subtitles

examples = settings(
    max_examples=int(os.environ.get("COVEY_EXAMPLES", "60")),
    derandomize=True,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
ODD = st.sampled_from(["", *" \n\t.,;/-#'\"(]²٣½İß"])
EXTREME = st.sampled_from(["9" * 400, "0", "-0", "-1", "0.0001", "60", "91", "181", "1e999", "nan"])
PIECES = re.compile(r"\d+(?:\.\d+)?|[^\W\d]+|.", re.DOTALL)


@st.composite
def changed(draw, *good):
    """One of the good texts, with extreme numbers, odd pieces or pieces of the others."""
    pieces = PIECES.findall(draw(st.sampled_from(good)))
    new = ODD | st.sampled_from(sorted(set(PIECES.findall(" ".join(good))))) | st.text(max_size=2)
    if numbers := [at for at, piece in enumerate(pieces) if piece[0].isdigit()]:
        for at in draw(st.lists(st.sampled_from(numbers), max_size=2)):
            pieces[at] = draw(EXTREME)
    for _ in range(draw(st.integers(0, 2))):
        at = draw(st.integers(0, len(pieces)))
        pieces[at : at + draw(st.sampled_from([1, 1, 0, 2, 8, 500]))] = [draw(new)]
    return "".join(pieces)


def is_on_earth(latitudes_deg, longitudes_deg):
    return (np.abs(latitudes_deg) <= 90).all() and (np.abs(longitudes_deg) <= 180).all()


@examples
@given(
    changed(
        "47.3977, -8.5456",
        "N47°23'51.7\" E8°32,74'",
        "4.7E+01;8.5",
        "UTM 32 north 465708mE 5249463mN",
        "60X 865708 9249463",
        "32T MT 65708 49463",
        "1CDM1",
    )
)
def test_a_typed_position_is_on_earth_or_refused_with_a_fix(text):
    try:
        assert is_on_earth(*parse_position(text))
    except ValueError as error:
        assert re.match("(is|has|needs|may) ", str(error))


SQUARE = np.array([[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]])
PLACES = [
    Place("hut", PlaceKind.POINT, [np.array([[100.0, 0.0]])]),
    Place("river", PlaceKind.LINE, [np.array([[-500.0, 300.0], [500.0, 300.0]])]),
    Place("2", PlaceKind.SEGMENT, [SQUARE * 50]),
]


@examples
@given(
    changed(
        "probably two people about 300 m north of the hut, ten minutes ago",
        "a man 0.01 m from the hut heading south west",
        "a couple of hundred walkers half a mile off the river",
        "nobody is ever within 1,500 yards of segment 2",
        "no sign of someone between the hut and the river 3 days ago",
        "if it is a person it is never outside segment 2",
    )
)
def test_an_english_report_is_read_or_refused(make_mission, text):
    mission = make_mission(area_m=SQUARE * 500, **place_columns(PLACES))
    with suppress(Unreadable):
        report, _ = read_english(text, mission, ObjectKind())
        assert fault_of(report) or (in_words(report) and np.isfinite(report.points_m).all())


def items(*rows):
    lines = (f"{n} 0 3 {command} {first} 0 0 0 {at} 50 1" for n, (command, first, at) in enumerate(rows))
    return "QGC WPL 110\n" + "\n".join(lines)


A, B, C = "47.1 8.1", "47.2 8.1", "47.2 8.2"
MISSION_TEXTS = [
    ("a.waypoints", items((16, 0, A), (22, 0, A), (16, 0, B), (19, 5, C), (20, 0, "0 0"))),
    ("a.txt", items((5001, 3, A), (5001, 3, B), (5001, 3, C), (5004, 30, A), (5100, 0, B))),
    ("a.fen", "\n".join([A, A, B, C, A])),
    ("a.poly", "\n".join(["#saved", A, B, C])),
    ("a.ral", f"RALLY {A} 50 0 0 0\nRALLY {B} 50 0 0 0"),
    ("a.csv", "name,latitude,longitude\nhut,47.1,8.1\nford,47.2,8.1"),
    ("a.csv", "name;position\nhut;32T MT 65708 49463\nford;N47 23.86 E8 32.74"),
]


@examples
@given(st.one_of([st.tuples(st.just(name), changed(text)) for name, text in MISSION_TEXTS]))
def test_a_mission_text_file_is_on_earth_or_refused_by_name(tmp_path, file):
    (path := tmp_path / file[0]).write_text(file[1], "utf-8")
    try:
        for feature in read_features(path, []):
            assert is_on_earth(*shapely.get_coordinates(feature.geometry).T[::-1])
    except InputError as error:
        assert str(path) in str(error)


def cues(*bodies):
    return "\n".join(f"{n}\n00:00:0{n},000 --> 00:00:0{n + 1},000\n{body}\n" for n, body in enumerate(bodies))


BRACKETS = "[latitude: 47.1] [longitude: 8.1] [rel_alt: 50 abs_alt: 450] [gb_yaw: 9 gb_pitch: -45 gb_roll: 0]"
SUBTITLES = [
    cues(BRACKETS, BRACKETS),
    cues("HOME(8.1,47.1) GPS(8.2,47.2,16) BAROMETER:50", "GPS (47.2, 8.2, 19M), H 50m, G.PRY (-45°, 0°, 9°)"),
]


@examples
@given(changed(*SUBTITLES))
@example(cues(BRACKETS.replace("50", "9" * 400), BRACKETS.replace("-45", "9" * 400)))
@example(cues("HOME(8.1,147.1) GPS(8.2,47.2,16)"))
def test_subtitles_give_a_flight_on_earth_or_are_refused_by_name(tmp_path, text):
    (path := tmp_path / "a.srt").write_text(text, "utf-8")
    try:
        flight = read_subtitles(path)
    except InputError as error:
        assert str(path) in str(error)
    else:
        assert is_on_earth(*flight.places.T[:2]) and is_on_earth(*flight.takeoff or (0, 0))
        assert not np.isinf(flight.places).any() and np.isfinite(flight.turns).all()
        assert (np.diff(flight.places_s) > 0).all() and (np.diff(flight.turns_s) > 0).all()


KEY = "a key for the tests"
NUMBERS = st.integers(0, 4) | st.sampled_from([255, 2**16, 2**63, 2**64 - 1])
FEW = st.integers(0, 2)
HOLDINGS = st.lists(
    st.builds(
        Holding,
        FEW,
        FEW,
        st.sampled_from(Lane),
        st.lists(st.tuples(NUMBERS, NUMBERS), max_size=2),
        st.booleans(),
    ),
    max_size=2,
)


def rows(dtype):
    return st.just(b"") | st.binary(min_size=dtype.itemsize, max_size=dtype.itemsize)


@st.composite
def records(draw):
    kind = draw(st.sampled_from(sorted(SHARED)))
    receipt = st.builds(Receipt, FEW, FEW, NUMBERS, NUMBERS, NUMBERS, st.text(max_size=2))
    whole = receipt.map(lambda each: split_message(each)[0]) | st.binary(max_size=12)
    payload = draw(rows(ROWS[kind]) if kind in ROWS else whole)
    return Record(draw(FEW), draw(FEW), draw(NUMBERS), draw(NUMBERS), kind, draw(NUMBERS), payload)


PACKETS = st.builds(
    Packet, FEW, FEW, NUMBERS, rows(BEACON), HOLDINGS, st.none() | st.builds(Digest, FEW, FEW, HOLDINGS),
    st.lists(records(), max_size=4), rows(COPY),
)  # fmt: skip


def heard(drive, packets):
    """The status of a link that hears these, a second apart, and then still speaks."""
    link = Link(LinkParams(identity=Identity(id=2), key=KEY))
    for time_s, data in enumerate(packets):
        drive(link, time_s, (topics.RADIO_IN, Packets.of([data])), tick=True)
    outputs = drive(link, 9, tick=True)
    assert all(Seal(KEY.encode()).open(data, 9 * 10**9) for data in outputs[topics.RADIO_OUT].split())
    return outputs[topics.LINK_STATUS]


@pytest.mark.filterwarnings("ignore:invalid value")  # random bytes are often NaN
@examples
@given(st.lists(PACKETS, min_size=1, max_size=3))
@example([Packet(0, 0, 0, b"", [], None, [Record(0, 0, 1, 1, Kind.SIGHTING, 0, b"")])])
def test_signed_nonsense_is_taken_or_counted_and_the_link_speaks_on(drive, packets):
    status = heard(drive, [Seal(KEY.encode()).close(each, n * 10**9) for n, each in enumerate(packets)])
    assert status.received + status.malformed == len(packets)


@examples
@given(st.integers(0, 60), st.integers(1, 255), st.booleans())
def test_a_damaged_or_cut_packet_is_dropped_and_counted(drive, at, flipped, is_cut):
    data = bytearray(Seal(KEY.encode()).close(Packet(1, 0, 0, bytes(BEACON.itemsize), [], None, []), 0))
    data[at] ^= flipped
    status = heard(drive, [bytes(data[:at] if is_cut else data)])
    assert (status.received, status.foreign + status.forged) == (0, 1)
