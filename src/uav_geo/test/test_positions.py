import pyproj
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uav_geo.geodesy import LocalFrame
from uav_geo.positions import parse_position, with_degrees

GEOD = pyproj.Geod(ellps="WGS84")


def apart_m(one, other):
    return GEOD.inv(*one[::-1], *other[::-1])[2]


@pytest.mark.parametrize(
    "text",
    [
        "-33.5, -70.2625",
        "-33.5 -70.2625",
        "-3.35E+01 / -7.02625e+01",
        "−33,5; −70,2625",
        "-33,5 -70,2625",
        "33.5S 70.2625W",
        "w70.2625 s33.5",
        "S33 30 W70 15.75",
        "-33 30, -70 15.75",
        "-33 30 -70 15.75",
        "33°30'00\"S, 70°15'45\"W",
        "33° 30′ S 70° 15,75′ W",
    ],
)
def test_degrees_are_read_however_they_are_typed(text):
    assert parse_position(text) == pytest.approx((-33.5, -70.2625))


def test_the_sign_of_a_zero_holds_for_its_minutes():
    assert parse_position("51 30, -0 6") == pytest.approx((51.5, -0.1))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        # A zone's central meridian has an easting of 500 km. The arc to 45° is 4,984,944.4 m, times 0.9996.
        ("31N 500000 0", (0, 3)),
        ("32T 500000 4982950.4", (45, 9)),
        ("utm 32 north 500000mE, 4982950mN", (45, 9)),
        ("59G 500000 5017049.6", (-45, 171)),
        ("59S 500000 5017049.6", (-45, 171)),
        ("32T NQ 00000 82950", (45, 9)),
        ("32tnq0000082950", (45, 9)),
    ],
)
def test_grid_references_are_where_the_ellipsoid_puts_them(text, expected):
    assert apart_m(parse_position(text), expected) < 1


def test_a_short_grid_reference_is_the_middle_of_its_square():
    assert apart_m(parse_position("32TNQ000829"), parse_position("32T 500050 4982950")) < 1


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("120.5, 45.5", "latitude first"),
        ("N47 63 E8 10", "60 or more"),
        ("N47 N8", "one N or S"),
        ("N-47 E8", "no minus"),
        ("47 23 8", "not a latitude and a longitude"),
        ("33S 500000 3900000", "band S or south"),
        ("32C 500000 4982950", "not in band C"),
        ("32T 4982950 500000", "not on the UTM grid"),
        ("32T NQ 000 8295", "as many digits"),
        ("32T AQ 00000 82950", "not an MGRS square"),
        ("the hut", "not a position"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_refused_with_the_fix(text, reason):
    with pytest.raises(ValueError, match=reason):
        parse_position(text)


@given(st.text("0123456789 .,;-NSEWT°'", max_size=30))
def test_any_text_is_a_place_on_earth_or_a_value_error(text):
    try:
        latitude_deg, longitude_deg = parse_position(text)
    except ValueError as error:
        assert "could not convert" not in str(error)
    else:
        assert abs(latitude_deg) <= 90 and abs(longitude_deg) <= 180


def test_a_message_in_metres_is_given_in_degrees():
    # At the equator a degree is 111,319 m east and 110,574 m north.
    text = with_degrees("Last at [1113, -1106], with [2] and [3, 4, 5].", LocalFrame(0.0, 30.0))
    assert text == "Last at -0.01000, 30.01000, with [2] and [3, 4, 5]."
