"""The console's page in a real browser, with no fleet."""

import threading
from contextlib import ExitStack

import numpy as np
import pytest
import uvicorn
from playwright.sync_api import expect

from covey.commands.console import usual_fleet
from covey.console import operations
from covey.console.server import listening, make_app
from covey.console.station import Station

FIELD = [(8.540, 47.390), (8.548, 47.390), (8.548, 47.392), (8.540, 47.392)]
# The names on the map as it was last drawn, each with its left, right and row.
NOTE_NAMES = """
const pen = CanvasRenderingContext2D.prototype, { fillText, fillRect } = pen;
pen.fillRect = function (...box) { (window.names = {}), fillRect.apply(this, box); };
pen.fillText = function (text, x, y) {
  const { actualBoundingBoxLeft: left, actualBoundingBoxRight: right } = this.measureText(text);
  (names[text] = [x - left, x + right, y]), fillText.call(this, text, x, y);
};
"""


@pytest.fixture
def planner(page, tmp_path):
    """planner(fleet) opens the page on a plan to search FIELD, and gives its station."""

    def planner(fleet=None):
        station = Station(tmp_path / "desk", fleet or usual_fleet())
        stack.callback(station.close)
        operations.add(station, "segment", FIELD, "area", "Field")
        listener = listening("127.0.0.1", 0)
        server = uvicorn.Server(
            uvicorn.Config(make_app(station), log_level="warning", lifespan="off", ws="none")
        )
        (thread := threading.Thread(target=server.run, args=[[listener]])).start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        page.add_init_script(NOTE_NAMES)
        page.goto(f"http://127.0.0.1:{listener.getsockname()[1]}/")
        expect(page.get_by_label("Role of Field")).to_be_visible()
        return station

    with ExitStack() as stack:
        yield planner


def test_the_map_fits_again_when_it_narrows_unless_the_operator_has_moved_it(planner, page, until):
    def share_across_at(width):
        """Of the map, that the field takes."""
        page.set_viewport_size({"width": width, "height": 720})
        until(lambda: page.evaluate("map.width === map.clientWidth"))
        return page.evaluate(
            """async (corners) => {
              await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
              const [west, east] = corners.map((await import("./map.js")).toScreen);
              return (east[0] - west[0]) / map.clientWidth;
            }""",
            [list(each) for each in FIELD[:2]],
        )

    planner()
    assert share_across_at(1420) == pytest.approx(0.85) == share_across_at(920)
    page.get_by_role("button", name="Zoom out").click()
    assert share_across_at(1420) == pytest.approx(0.85 / 4)


def test_names_at_one_place_are_not_written_over_each_other(planner, page, until):
    operations.add(planner(), "last_known", [(8.544, 47.391)], "point", "LKP")
    names = until(lambda: "LKP" in (names := page.evaluate("window.names ?? {}")) and names)
    assert names["LKP"][0] < names["Field"][1] and abs(names["LKP"][2] - names["Field"][2]) >= 13


def test_a_refusal_goes_once_the_next_try_is_taken(planner, page):
    planner()
    page.get_by_label("What to add").select_option(label="Landmark")
    for position, said in (("nowhere", "not a position"), ("47.391, 8.541", "")):
        page.get_by_label("Position").fill(position)
        page.get_by_role("button", name="Add").click()
        expect(page.locator("#toast")).to_contain_text(said)
    expect(page.get_by_label("Position")).to_have_value("")
    assert page.text_content("#toast") == ""


def test_a_plan_with_nothing_to_search_gives_no_lanes(planner, page):
    operations.add(station := planner(), "visit", FIELD[:1], "point", "Hut")
    station.planned()
    expect(page.locator("#preview")).to_contain_text("between lanes")
    operations.remove(station, ["Field"])
    station.planned()
    expect(page.locator("#preview .figures small")).to_have_text(["to finish"])


def test_the_ceiling_is_left_to_a_fleet_file_that_has_its_own_terrain(planner, page, tmp_path, geotiff):
    geotiff("dem.tif", np.full((100, 100), 500, np.float32), (8.53, 47.4), (3e-4, 2e-4))
    (fleet := tmp_path / "fleet.yaml").write_text("terrain: {file: dem.tif}\nmission: {ceiling_m: 400}")
    planner(str(fleet))
    expect(page.get_by_label("Ceiling")).to_have_value("")
    expect(page.get_by_label("Ceiling")).to_have_attribute("placeholder", "Fleet's")
