"""The console's API with no fleet: who gets in, files, drafts and tiles."""

import io
import json
import re
import sqlite3
import threading
import zipfile

import numpy as np
import pytest
import shapely
import uvicorn
from fastapi.testclient import TestClient
from PIL import Image
from playwright.sync_api import expect

from covey.commands.console import usual_fleet
from covey.console.access import tokens_in
from covey.console.draft import Draft
from covey.console.drafting import revised
from covey.console.server import listening, make_app
from covey.console.station import Station
from mission_control.orders import orders_of
from uav_core.errors import InputError
from uav_geo.geodesy import LocalFrame
from uav_geo.rings import from_rings

URL = "http://127.0.0.1:8642"
FIELD = [[8.540, 47.390], [8.548, 47.390], [8.548, 47.394], [8.540, 47.394]]


class Console(TestClient):
    def __init__(self, folder, fleet=None, **options):
        self.station = Station(folder, fleet or usual_fleet())
        super().__init__(make_app(self.station, **options), base_url=URL)

    def tell(self, operation, **fields):
        return self.post(f"/api/{operation}", json=fields).json()

    def give(self, name, content):
        return self.put(f"/api/files/{name}", content=content).json()

    def give_file(self, path):
        return self.give(path.name, path.read_bytes())

    def roles(self):
        return {each["name"]: each["role"] for each in self.get("/api/state").json()["draft"]["items"]}


@pytest.fixture
def console(tmp_path):
    yield (console := Console(tmp_path))
    console.station.close()


def mbtiles(path, tiles):
    with sqlite3.connect(path) as base:
        base.execute("create table tiles (zoom_level, tile_column, tile_row, tile_data)")
        base.executemany("insert into tiles values (?, ?, ?, ?)", tiles)
    base.close()
    return path.read_bytes()


def tile(console, *place):
    return np.array(Image.open(io.BytesIO(console.get(f"/api/tiles/{'/'.join(map(str, place))}").content)))


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "http://elsewhere.example"},
        {"origin": "http://127.0.0.1:9999"},
        {"origin": "null"},
        {"sec-fetch-site": "same-site"},
        {"host": "elsewhere.example:8642"},
        {"host": "127.0.0.1.elsewhere.example", "origin": "http://127.0.0.1.elsewhere.example"},
    ],
)
def test_another_site_can_neither_look_nor_command(console, headers):
    assert console.get("/api/state", headers=headers).status_code == 403
    assert (
        console.post("/api/add", json={"role": "segment", "points": FIELD}, headers=headers).status_code
        == 403
    )
    assert console.roles() == {}


def test_a_form_is_no_command_and_the_page_cannot_be_framed(console):
    form = {
        "content": json.dumps({"role": "segment", "points": FIELD}),
        "headers": {"content-type": "text/plain"},
    }
    assert console.post("/api/add", **form).status_code == 415
    assert "frame-ancestors 'none'" in console.get("/").headers["content-security-policy"]


def test_with_tokens_a_viewer_only_looks_and_a_stranger_does_not(tmp_path):
    console = Console(tmp_path, tokens=(tokens := tokens_in(tmp_path)))
    assert tokens_in(tmp_path) == tokens and (tmp_path / "tokens.json").stat().st_mode & 0o077 == 0
    paths = console.get("/api/openapi.json", headers={"authorization": f"Bearer {tokens.viewer}"}).json()[
        "paths"
    ]
    for token, looks, commands in (
        ("", 401, 401),
        (tokens.operator[:-1], 401, 401),
        (tokens.viewer, 200, 403),
    ):
        console.headers["authorization"] = f"Bearer {token}"
        assert console.get("/api/state").status_code == looks
        for path, [method] in paths.items():
            assert (method, looks) == ("get", 200) or console.request(
                method, path, json={}
            ).status_code == commands
    console.headers["authorization"] = f"Bearer {tokens.operator}"
    assert console.tell("add", role="segment", points=FIELD) == {"name": "Segment"}
    console.station.close()


def test_the_page_loads_without_a_token_and_takes_its_role_from_its_link(tmp_path, page):
    station, tokens = Station(tmp_path, usual_fleet()), tokens_in(tmp_path)
    listener, app = listening("127.0.0.1", 0), make_app(station, tokens)
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", lifespan="off", ws="none"))
    (thread := threading.Thread(target=server.run, args=[[listener]])).start()
    try:
        page.goto(url := f"http://127.0.0.1:{listener.getsockname()[1]}/")
        expect(page.locator("#banner")).to_contain_text("A token is needed")
        for token, may_draw in ((tokens.viewer, False), (tokens.operator, True)):
            page.goto(f"{url}#token={token}")
            expect(page.get_by_role("button", name="Draw")).to_be_enabled(enabled=may_draw)
            assert page.url == url
    finally:
        server.should_exit = True
        thread.join()
        station.close()


def test_every_public_file_is_imported_or_refused_by_name(console, shared):
    folders = ("kml", "geojson", "qgc_plan", "ardupilot", "terrain")
    paths = [
        p for each in folders for p in sorted((shared / "data/operator" / each).rglob("*")) if p.is_file()
    ]
    for path in paths:
        answer = console.give_file(path)
        if "invalid" in path.parts or path.name == "obstacles.poly":
            assert path.name in answer["problems"][0] and str(console.station.folder) not in str(answer)
        else:
            assert console.tell("use_file", name=path.name, use="remove") == {}
    assert len(paths) > 40 and not [p for p in (console.station.folder / "files").rglob("*") if p.is_file()]


def test_what_is_past_a_limit_or_misnamed_is_refused_and_changes_nothing(console):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as kmz:
        kmz.writestr("doc.kml", b" " * 100_000_000)
    points = json.dumps({"type": "MultiPoint", "coordinates": [[i / 1e4, 0] for i in range(2001)]})
    for name, content, why in (
        ("a.kmz", packed.getvalue(), "limit"),
        ("a.geojson", b" " * 32_000_001, "limit of 32 MB"),
        ("a.json", b"[" * 100_000, "nested"),
        ("b.json", points, "2,000 shapes"),
        (".hidden", b"1", "name"),
        ("a.mbtiles", b"no database" * 100, "not an MBTiles"),
        ("a.tif", b"II*\0", "not a whole GeoTIFF"),
        ("N47E008.hgt", b"12", "not a whole SRTM"),
    ):
        assert why in console.give(name, content)["problems"][0]
    assert console.post("/api/add", json={"name": "a" * 2_000_000}).status_code == 413
    assert console.station.draft == Draft()


@pytest.mark.parametrize(
    ("operation", "fields", "why"),
    [
        ("add", {"role": "base", "points": ["somewhere"]}, "not a position"),
        ("add", {"role": "segment", "points": [FIELD[0], FIELD[2], FIELD[1], FIELD[3]]}, "cross"),
        ("add", {"role": "segment", "points": FIELD[:1]}, "cannot be a segment"),
        ("add", {"role": "visit", "points": [[200, 0]]}, "180"),
        ("assign", {"names": ["none"], "role": "segment"}, "Nothing on the map"),
        ("choose", {"choices": {"aircraft": 0}}, "choices.aircraft"),
        ("command", {"action": "hold", "aircraft": []}, "Name some aircraft"),
        ("command", {"action": "hold", "aircarft": [1]}, "aircarft"),
        ("command", {"action": "hold"}, "No fleet"),
        ("launch", {}, "Send one first"),
        ("send", {}, "Nothing is to be flown"),
        ("judge", {"find": "1-0-1", "verdict": "confirmed"}, "no find"),
    ],
)
def test_a_bad_operation_says_why(console, operation, fields, why):
    assert why in " ".join(console.tell(operation, **fields)["problems"])


def test_a_refused_plan_names_its_place_in_degrees(console):
    console.tell("add", role="segment", points=FIELD)
    console.tell("add", role="fence", points=[[8.53, 47.38], [8.544, 47.38], [8.544, 47.4], [8.53, 47.4]])
    [problem, *_] = console.post("/api/preview", json={}).json()["problems"]
    assert re.search(r"at 47\.39\d+, 8\.54\d+", problem)


def test_a_plan_that_is_too_high_to_see_from_says_so(console):
    console.tell("add", role="segment", points=FIELD)
    for height_m, is_too_high in ((50, False), (450, True)):
        console.tell("choose", choices={"aircraft": 1, "height_m": height_m, "ceiling_m": 500})
        assert ("too far below" in " ".join(console.tell("preview")["notes"])) == is_too_high


def test_a_draft_is_planned_where_it_was_drawn_and_outlives_its_console(console, tmp_path):
    console.tell("add", role="segment", points=FIELD, name="Field")
    console.tell("add", role="keep_out", points=["N47 23.52 E8 32.64"], size_m=40)
    console.tell("add", role="base", points=["47.3890, 8.5440"])
    console.tell("choose", choices={"aircraft": 2})
    preview = console.tell("preview")
    assert preview["area_ha"] == pytest.approx(27.28, abs=0.1)  # 603.9 by 444.7 m, and 2 m all round
    assert [each["aircraft"] for each in preview["sorties"]] == [1, 2]
    frame, shown = LocalFrame(47.392, 8.544), console.get("/api/state").json()["preview"]
    for sortie in shown["sorties"]:
        route = shapely.linestrings(np.column_stack(frame.to_map(*np.array(sortie["route"]).T[::-1])))
        assert route.distance(shapely.Point(0, 0)) > 40 and route.distance(shapely.Point(0, -333.5)) < 40
    with pytest.raises(InputError, match="another console"):
        Console(tmp_path)
    console.station.close()
    again = Console(tmp_path)
    assert again.tell("preview") == preview
    again.station.close()
    (tmp_path / "console.json").write_text('{"format_version": 2}')
    with pytest.raises(InputError, match="Upgrade Covey"):
        Console(tmp_path)


def test_lines_and_points_alone_are_planned_and_too_much_work_for_a_battery_is_named(console):
    console.tell("add", role="base", points=[[8.544, 47.388]])
    console.tell("add", role="route", points=FIELD[:2])
    console.tell("add", role="visit", points=FIELD[2:3])
    assert console.tell("preview")["area_ha"] == 0 and console.tell("preview")["sorties"]
    console.tell("add", role="visit", points=[[8.8, 47.39]], name="Far hut")
    assert "Far hut" in str(console.tell("preview")["problems"])


def test_a_closed_line_can_be_a_segment_and_a_tangled_hazard_keeps_all_that_it_spans(console):
    def feature(title, kind, coordinates):
        return {
            "type": "Feature",
            "properties": {"title": title},
            "geometry": {"type": kind, "coordinates": coordinates},
        }

    bow = [[FIELD[row] for row in (0, 2, 1, 3, 0)]]
    drawn = [
        feature("Loop", "LineString", FIELD + FIELD[:1]),
        feature("Path", "LineString", FIELD),
        feature("Hazard", "Polygon", bow),
    ]
    assert "all that it spans" in console.give("a.json", json.dumps(drawn))["notes"][0]
    assert console.tell("assign", names=["loop"], role="segment") == {}
    assert "encloses no ground" in console.tell("assign", names=["Path"], role="fence")["problems"][0]
    assert console.roles() == {"Loop": "segment", "Path": "none", "Hazard": "keep_out"}
    assert all(each.shape.equals(shapely.Polygon(FIELD)) for each in console.station.draft.items[::2])


def test_terrain_that_is_missing_under_the_fence_is_named(console, geotiff):
    """Fault 17."""
    heights_m = np.full((1, 100, 100), 400, np.int16)
    console.give_file(geotiff("west.tif", heights_m, (8.534, 47.40), (1e-4, 2e-4)))
    console.tell("add", role="segment", points=FIELD)
    [problem] = console.tell("preview")["problems"]
    assert problem.startswith("west.tif: no height for ")
    console.give_file(geotiff("all.tif", heights_m, (8.534, 47.40), 2e-4))
    assert [each.use for each in console.station.draft.files] == ["terrain", "none"]
    console.tell("use_file", name="all.tif", use="terrain")
    assert [each.use for each in console.station.draft.files] == ["none", "terrain"]
    assert console.tell("preview")["levels_m"][0] == 50


def test_changes_in_flight_add_and_take_away_work_and_keep_outs(console):
    console.tell("add", role="segment", points=FIELD, name="Field")
    plan = console.station.planned().plan
    frame = LocalFrame(plan.world.origin.latitude_deg, plan.world.origin.longitude_deg)
    for name, role, east_deg in (("A", "keep_out", 8.544), ("B", "keep_out", 8.5445), ("C", "orbit", 8.541)):
        console.tell("add", role=role, points=[[east_deg, 47.392]], name=name)
    field, a, b, c = (draft := console.station.draft).items

    def is_open(mission, east_deg):
        fence = from_rings(mission.fence_m, mission.fence_ring_ends)
        return fence.contains(shapely.Point(frame.to_map(47.392, east_deg)))

    both = revised(plan.mission, plan.mission, frame, draft, [], [a, b, c])
    assert [is_open(both, each) for each in (8.5433, 8.5434, 8.5451, 8.5452)] == [True, False, False, True]
    assert [each.name for each in orders_of(both)] == ["mission.area", "C"]
    one = revised(both, plan.mission, frame, draft.without({a.id, c.id}), [a, c], [])
    assert [is_open(one, each) for each in (8.5434, 8.5438, 8.5439)] == [True, True, False]
    assert len(orders_of(one)) == 1 and len(one.fence_ring_ends) == 2
    with pytest.raises(InputError, match="Field cannot change"):
        revised(one, plan.mission, frame, draft, [field], [])


def test_a_fleet_file_with_a_site_is_flown_as_it_is_with_what_the_operator_adds(tmp_path):
    console = Console(tmp_path, "search")
    console.tell("add", role="visit", points=["54.451, -3.2"], name="Hut")
    assert console.tell("preview")["area_ha"] == 70
    assert orders_of(console.station.planned().plan.mission)[-1].rings[0][0] == pytest.approx(
        [0, 111.3], abs=0.1
    )
    console.tell("add", role="base", points=["54.449, -3.2"])
    assert "search sets the site" in console.tell("preview")["problems"][0]
    console.station.close()


def test_mbtiles_rows_count_from_the_south_and_a_coarse_tile_is_enlarged(console, tmp_path):
    quarters = np.array([[[255, 0, 0], [0, 255, 0]], [[0, 0, 255], [9, 9, 9]]], np.uint8)
    Image.fromarray(quarters.repeat(128, 0).repeat(128, 1)).save(content := io.BytesIO(), "png")
    answer = console.give("a.mbtiles", mbtiles(tmp_path / "a", [(1, 1, 1, content.getvalue())]))
    assert answer["bounds"] == pytest.approx([0, 0, 180, 85.051], abs=1e-3)
    assert tile(console, "base_map", 2, 3, 0)[128, 128].tolist() == [0, 255, 0, 255]
    assert console.get("/api/tiles/base_map/1/1/1").status_code == 204
    assert (
        "not vector"
        in console.give("b.mbtiles", mbtiles(tmp_path / "b", [(0, 0, 0, b"\x1f\x8b")]))["problems"][0]
    )


def test_a_geotiff_is_drawn_in_its_place_and_hills_are_lit_from_the_north_west(console, geotiff):
    red = np.zeros((3, 10, 10), np.uint8) + np.array([200, 0, 0], np.uint8)[:, None, None]
    assert console.give_file(geotiff("a.tif", red, (0, 40), (4.5, 4)))["use"] == "base_map"
    image = tile(console, "base_map", 2, 2, 1)  # 0 to 90° east, 66.5° to 0 north
    assert image[200, 60].tolist() == [200, 0, 0, 255] and image[200, 140, 3] == image[100, 60, 3] == 0
    rows, columns = np.indices((100, 100)) - 49.5
    cone_m = (1000 - 12 * np.hypot(rows, columns)).astype(np.float32)[None]
    console.give_file(geotiff("b.tif", cone_m, (0, 2446), 24.46, "EPSG:3857"))
    shadow = tile(console, "terrain", 14, 8192, 8191)[..., 3]
    assert shadow[70, 70] < 10 and shadow[186, 186] > 100 and abs(int(shadow[70, 186]) - shadow[186, 70]) < 5
