from contextlib import suppress

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from sensor_mgmt.evidence.checks import fault_of, in_words
from sensor_mgmt.evidence.english import Unreadable, read_english
from sensor_mgmt.evidence.region import Region
from uav_core.equipment import ObjectKind
from uav_core.messages import Claim
from uav_core.places import Place, PlaceKind, place_columns

SQUARE = np.array([[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]])
PLACES = [
    Place("The Hut", PlaceKind.POINT, [np.array([[100.0, 0.0]])]),
    Place("old hut", PlaceKind.POINT, [np.array([[-400.0, 0.0]])]),
    Place("St. Olav's Brücke", PlaceKind.POINT, [np.array([[0.0, -400.0]])]),
    Place("river", PlaceKind.LINE, [np.array([[-500.0, 300.0], [500.0, 300.0]])]),
    Place("water", PlaceKind.AREA, [SQUARE * 100 + (300, -300)]),
    Place("2", PlaceKind.SEGMENT, [SQUARE * 50 + (-300, -300)]),
    Place("North", PlaceKind.ZONE, [SQUARE * 50 + (0, 450)]),
]


@pytest.fixture
def read(make_mission):
    mission = make_mission(area_m=SQUARE * 500, **place_columns(PLACES))
    return lambda text, label="person": read_english(text, mission, ObjectKind(label=label))


@pytest.mark.parametrize(
    "text",
    [
        "probably two people about 300 m north of the hut, ten minutes ago",
        "Ten minutes ago we saw 2 walkers, probably, 300m N of HUT.",
        "  Likely a couple of people three hundred metres due north of the hut 600 s ago ",
        "two people were probably 0,3 km to the north of the hut; 10 min ago",
    ],
)
def test_one_report_is_read_alike_however_it_is_put(read, text):
    report, unread = read(text)
    where = "[100, 300] (going by 'The Hut'), give or take 75 m"
    assert in_words(report) == f"2 objects at {where}, 10 min earlier, 70% sure"
    assert (unread, report.text) == ("", text)


@pytest.mark.parametrize(
    ("text", "inside_m", "outside_m"),
    [
        ("someone at the hut", (110, 0), (200, 0)),
        ("someone near the old hut", (-400, 60), (100, 0)),
        ("someone by st olavs brucke".replace("olavs", "Olav’s"), (0, -380), (0, 0)),
        ("a child along the river", (-450, 310), (0, 200)),
        ("a child 100 m south of the river", (400, 200), (400, 300)),
        ("a man in segment 2", (-340, -340), (-360, -300)),
        ("2 people in 2", (-300, -300), (0, 0)),
        ("a man in North", (0, 450), (0, 350)),
        ("a man north of the hut", (100, 300), (100, -200)),
        ("a man half a mile north-west of the hut", (-469, 569), (100, 0)),
        ("a man 1,000 ft from the hut", (100, 305), (100, 0)),
        ("a man within 150 m of the water", (300, -60), (300, -40)),
        ("a man 200 m north of the water", (300, 0), (300, -200)),
        ("a man between the hut and the old hut", (-150, 0), (-150, 250)),
        ("a man outside the water", (0, 0), (300, -300)),
    ],
)
def test_each_way_of_saying_where(read, text, inside_m, outside_m):
    report, unread = read(text)
    inside, outside = Region(report).holds(np.array([inside_m, outside_m], float))
    assert inside > 0.85 and outside < 0.02 and not unread


@pytest.mark.parametrize(
    ("text", "claim", "outside", "reliability"),
    [
        ("if it is a boat it is on water", Claim.RULE, False, 0.95),
        ("If it's a boat, it is not in the water", Claim.RULE, True, 0.95),
        ("boats are usually on the water", Claim.RULE, False, 0.7),
        ("boats are never outside the water", Claim.RULE, False, 0.95),
        ("no boats on the water", Claim.EMPTY, False, 0.8),
        ("definitely no sign of a boat on the water", Claim.EMPTY, False, 0.95),
        ("maybe a kayak on the water", Claim.SIGHTING, False, 0.4),
    ],
)
def test_rules_and_empty_places(read, text, claim, outside, reliability):
    report, unread = read(text, "boat")
    assert (report.claim, report.outside, report.reliability, unread) == (claim, outside, reliability, "")


@pytest.mark.parametrize(
    "text", ["9" * 400 + " people at the hut", "a man " + "9" * 400 + " km from the hut"]
)
def test_an_absurd_number_is_a_fault_of_the_report(read, text):
    assert fault_of(read(text)[0])


def test_harmless_words_are_shown_as_not_read(read):
    report, unread = read("twenty-five people with red jackets near the hut half an hour ago, heading east")
    assert (report.count, report.age_s, unread) == (25, 1800, "with red jackets heading east")
    assert_allclose(report.points_m, [[100, 0]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("two people not near the hut", "'not' could not be read"),
        ("there aren't people at the hut", "could not be read"),
        ("a man near the hut at 14:30", "'14' could not be read"),
        ("a man 300 north of the hut", "'300' could not be read"),
        ("a man near the hut yesterday", "'yesterday'"),
        ("a man near the hut or the river", "also names 'river'"),
        ("a man far beyond the hut", "does not say how it lies from 'The Hut'"),
        ("a man near the rivre", "Did you mean 'river'"),
        ("a car near the hut", "looking for a person"),
        ("smoke near the hut", "does not say what was seen"),
        ("", "Known are: The Hut"),
        ("a man near the hut" * 40, "over 500 characters"),
    ],
)
def test_what_could_be_misread_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(Unreadable, match=cause):
        read(text)


WORDS = "a,two,0,3.5,hundred,half a,m,km,north,of,from,near,in,within,between,and,"
WORDS += "the hut,river,water,2,man,nobody,never,if it is,ago,minutes,place_1,place_99,.,',|"


@settings(max_examples=400, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(
    st.lists(st.sampled_from(WORDS.split(",")) | st.text(max_size=3), max_size=10),
    st.sampled_from(["", " of the hut", " from water"]),
)
def test_any_text_is_read_or_refused(read, words, ending):
    with suppress(Unreadable):
        report, _ = read("a man " + " ".join(words) + ending)
        assert fault_of(report) or in_words(report)
