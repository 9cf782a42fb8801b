import gzip
import json
import math

import numpy as np
import pyproj
import pytest
import shapely

from uav_core.errors import InputError
from uav_geo.features import area_of, read_shapes
from uav_geo.geodesy import LocalFrame
from uav_geo.geojson import name_of, write_features

# At the equator a hundredth of a degree is 1113.195 m east and 1105.743 m north.
SQUARE_M2 = 1113.195 * 1105.743


def square(west=0.0, south=0.0, side=0.01):
    east, north = west + side, south + side
    return [[west, south], [east, south], [east, north], [west, north], [west, south]]


def polygon(*rings):
    return {"type": "Polygon", "coordinates": list(rings)}


def feature(geometry, **properties):
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def collection(*geometries):
    return {"type": "FeatureCollection", "features": [feature(geometry) for geometry in geometries]}


def in_crs(name, item):
    return item | {"crs": {"type": "name", "properties": {"name": name}}}


MARKER = {"type": "Point", "coordinates": [0, 0]}
OPEN_LINE = {"type": "LineString", "coordinates": square()[:-1]}
CLOSED_LINE = {"type": "LineString", "coordinates": square()}


def read_area(path, notes):
    return area_of(read_shapes(path, notes), path, notes)


@pytest.fixture
def notes():
    return []


@pytest.fixture
def read(tmp_path, notes):
    def read(content, name="a.geojson"):
        text = content if isinstance(content, str) else json.dumps(content)
        (tmp_path / name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
        return read_area(tmp_path / name, notes)

    return read


@pytest.mark.parametrize(
    ("content", "squares"),
    [
        (polygon(square()), 1),
        (feature(polygon(square()[::-1])), 1),
        ([feature(polygon(square()))], 1),
        ({"type": "GeometryCollection", "geometries": [polygon(square())]}, 1),
        (polygon([[*position, 12, 1.6e12][: 2 + n % 3] for n, position in enumerate(square())]), 1),
        (polygon(square(), square(0.002, 0.002, 0.005)), 0.75),
        (collection(polygon(square()), polygon(square(0.005))), 1.5),
        ({"type": "MultiPolygon", "coordinates": [[square()], [square(0.02)]]}, 2),
        (in_crs("urn:ogc:def:crs:EPSG::3857", polygon(square(side=6_378_137 * math.radians(0.01)))), 1),
        (in_crs("EPSG:4326", polygon(square(120))), 1),
    ],
)
def test_areas_have_their_size_in_metres(read, notes, content, squares):
    area = read(content, "a.geojson.gz")
    assert area.geometry.is_valid and notes == []
    assert area.to_map(area.frame()).area == pytest.approx(squares * SQUARE_M2, rel=1e-5)


@pytest.mark.parametrize(
    ("content", "note"),
    [
        (
            collection(MARKER, polygon(square()), MARKER, CLOSED_LINE, None),
            "2 markers, 1 line, 1 empty feature",
        ),
        (CLOSED_LINE, "the inside of 1 closed line"),
        (polygon(square()[:-1]), "unclosed ring"),
        (polygon([[0.001, 0], *square()[1:4], [0, 0], [0.002, 1]]), "mistyped copy of the first"),
    ],
)
def test_what_is_left_out_or_repaired_is_noted(read, notes, content, note):
    area = read(content)
    assert area.geometry.equals(shapely.Polygon(square()))
    assert len(notes) == 1 and note in notes[0]


@pytest.mark.parametrize(
    "content",
    [
        polygon([[179.995, 0], [-179.995, 0], [-179.995, 0.01], [179.995, 0.01], [179.995, 0]]),
        collection(
            *(
                polygon(shapely.box(x, 0, y, 0.01).exterior.coords[:])
                for x, y in [(179.995, 180), (-180, -179.995)]
            )
        ),
    ],
)
def test_an_area_across_the_antimeridian_is_one_piece_on_the_map(read, content):
    area = read(content)
    on_map = area.to_map(area.frame())
    assert on_map.geom_type == "Polygon" and on_map.area == pytest.approx(SQUARE_M2, rel=1e-5)
    assert on_map.centroid.distance(shapely.Point(0, 0)) < 0.01


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            {
                "type": "FeatureCollection",
                "features": [feature(polygon([[0, 0], [1, 1], [1, 0], [0, 1]]), title="B")],
            },
            "feature 1 ('B'): the outline crosses or touches itself near [0.5, 0.5]",
        ),
        (polygon(square(), square(1)), "a hole lies outside"),
        (polygon(square(500_000, 5_600_000, 100)), "look like metres"),
        (polygon(square(0, 0, 100)), "look like metres"),
        (polygon(square(0, 0, 50)), "If the coordinates are metres"),
        (polygon(square(37, 127)), "Put longitude first"),
        (polygon(square(200)), "Longitude runs from"),
        (in_crs("EPSG:3857", polygon(square(side=0.1))), "under a square metre"),
        (in_crs("Mars", polygon(square())), "unknown crs"),
        (polygon([[0, 0], [1, 1], [0, 0]]), "encloses nothing"),
        (polygon(*square()), "Check the numbers and the brackets"),
        (polygon([[0, 0], [1, None], [1, 1]]), "[1.0, null] is not a [longitude, latitude] pair"),
        (collection(MARKER, OPEN_LINE), "it holds 1 marker, 1 line"),
        (collection(), "it holds nothing"),
        ({"type": "Polygon"}, "needs a list of 'coordinates'"),
        ({"type": "Topology"}, "type 'Topology'"),
        ('{\n"type": "Polygon",\n"coordinates": [[', "a.geojson:3: not valid JSON"),
        ("<kml/>", "not JSON"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
        pytest.param(
            '{"type": "GeometryCollection", "geometries": [' * 20 + "]}" * 20, "Flatten", id="nested"
        ),
    ],
)
def test_a_bad_area_is_refused_with_its_cause(read, content, expected):
    with pytest.raises(InputError) as caught:
        read(content)
    assert "a.geojson" in str(caught.value) and expected in str(caught.value)


def test_vertices_are_limited(read, monkeypatch):
    monkeypatch.setattr("uav_geo.features.MAX_VERTICES", 4)
    with pytest.raises(InputError, match="5 vertices"):
        read(polygon(square()))


@pytest.mark.parametrize("name", ["freetown_aoi", "circuit_be-1925", "field_strips"])
def test_public_areas_are_as_large_on_the_map_as_on_the_ellipsoid(shared, name):
    area = read_area(shared / f"data/operator/geojson/{name}.geojson", [])
    expected_m2 = abs(pyproj.Geod(ellps="WGS84").geometry_area_perimeter(area.geometry)[0])
    assert area.to_map(area.frame()).area == pytest.approx(expected_m2, rel=1e-3)


def test_written_points_are_longitude_first_and_strict_json(tmp_path):
    path = tmp_path / "finds.geojson"
    write_features(
        path, LocalFrame(0, 30), [(shapely.Point(1113.195, 0), {"id": np.int64(3), "error_m": np.nan})]
    )
    point = {"type": "Point", "coordinates": [30.01, 0]}
    assert json.loads(path.read_text())["features"] == [feature(point, id=3, error_m=None)]
    write_features(path, LocalFrame(0, 30), [])
    assert json.loads(path.read_text()) == collection()


def test_a_long_number_as_a_name_keeps_its_digits():
    assert [name_of({"name": number}) for number in (20260501.0, 20260502.0)] == ["20260501", "20260502"]
