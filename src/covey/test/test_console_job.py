"""The search for a lost walker, in a real browser, from import to export."""

import csv
import io
import json
import os
import signal
import subprocess
import zipfile
from multiprocessing.connection import Client

import httpx2
import numpy as np
import pytest
from playwright.sync_api import expect

from covey.results.stored import load
from covey.runners.gateway import ADDRESS_FILE, Address
from covey.runners.lockstep import Lockstep
from covey.runners.rerun import rerun_log
from covey.runners.simulation import Attendance
from covey.scenario.loading import load_plan

PATIENCE_S = 240  # a first run compiles kernels
NAME = "<img src=x onerror=alert(1)>"
VERDICTS = {"confirmed": "Confirm", "rejected": "Reject", "look_again": "Look again"}


def state(url):
    return httpx2.get(f"{url}api/state", trust_env=False, timeout=PATIENCE_S).json()


def settled_finds(url):
    """A new find may yet turn out to be an earlier one. It then goes, and its number with it."""
    now = state(url)
    return [each for each in now["finds"] or () if each["found_s"] < now["session"]["now_s"] - 30]


@pytest.fixture
def teams_files(tmp_path, geotiff):
    def feature(kind, title, *points):
        rings = {1: points[0], 4: [[*points, points[0]]]}[len(points)]
        geometry = {"type": "Point" if len(points) == 1 else "Polygon", "coordinates": rings}
        return {"type": "Feature", "properties": {"class": kind, "title": title}, "geometry": geometry}

    def box(west, south, east, north):
        return [[x, y, 0, 1.7e12] for x, y in ((west, south), (east, south), (east, north), (west, north))]

    features = [
        feature("Assignment", "Meadow", *box(8.540, 47.390, 8.544, 47.393)),
        feature("Assignment", NAME, *box(8.544, 47.390, 8.547, 47.393)),
        feature("Assignment", "North wood", *box(8.540, 47.393, 8.547, 47.396)),
        feature("Shape", "Hazard: mast", *box(8.5455, 47.3920, 8.5460, 47.3924)),
        feature("Marker", "LKP", [8.542, 47.3915, 0, 0]),
    ]
    (tmp_path / "map.json").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    fixes = (
        f'<trkpt lat="{47.39 + i / 1e4}" lon="8.5405"><time>2026-05-01T10:{i:02}:00Z</time></trkpt>'
        for i in range(30)
    )
    (tmp_path / "team.gpx").write_text(
        f"<gpx><trk><name>Team 1</name><trkseg>{''.join(fixes)}</trkseg></trk></gpx>"
    )
    hills_m = 500 + 15 * np.sin(np.indices((100, 100)).sum(axis=0) / 8)
    geotiff("dem.tif", hills_m.astype(np.float32), (8.53, 47.4), (3e-4, 2e-4))
    (tmp_path / "fleet.yaml").write_text(
        "duration_s: 20000\nfleet: {count: 4, camera: thermal, swap_s: 20}\n"
        "objects: {count: 4, moving_share: 0}"
    )
    return tmp_path


def test_a_walker_is_searched_for_from_import_to_export(teams_files, start_console, page, covey, until):
    arguments = ["console", "fleet.yaml", f"--out={teams_files / 'desk'}"]
    console, url = start_console(*arguments, "--port=0")
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.on(
        "dialog", lambda dialog: dialog.accept() if dialog.type == "confirm" else asked.append("a script ran")
    )
    page.goto(url)

    def click(name):
        page.get_by_role("button", name=name).first.click()

    page.set_input_files("input[type=file]", [teams_files / "map.json", teams_files / "team.gpx"])
    page.get_by_label("Use of team.gpx").select_option("team_tracks")
    for name in ("Meadow", NAME):
        page.get_by_label(f"Role of {name}").select_option("segment")
    expect(page.get_by_label("Role of Hazard: mast")).to_have_value("keep_out")
    page.get_by_label("What to add").select_option(label="Take-off point")
    page.get_by_label("Position").fill("N47 23.34 E8 32.61")
    click("Add")
    expect(page.get_by_label("Role of Base")).to_be_visible()
    expect(page.locator("#preview")).to_contain_text("18 ha")
    click("Send to the fleet")

    expect(page.locator("#checks .good")).to_have_count(40)
    expect(page.get_by_role("button", name="No go")).to_be_disabled()
    assert (
        "Terrain"
        in page.request.post(
            f"{url}api/launch", data="{}", headers={"content-type": "application/json"}
        ).text()
    )
    click("Plan")
    page.set_input_files("input[type=file]", teams_files / "dem.tif")
    expect(page.get_by_label("Use of dem.tif")).to_have_value("terrain")
    click("Checks")
    click("Send it again")
    page.get_by_role("button", name="Launch", exact=True).click()
    page.get_by_label("Speed").select_option("5")
    expect(page.locator(".aircraft", has_text="Work")).not_to_have_count(0)

    click("Reports")
    page.get_by_label("Report").fill("a person 100 m north of Meadow")
    click("Tell")
    expect(page.locator("#panel")).to_contain_text("going by 'Meadow'")
    expect(page.locator("#panel")).to_contain_text("ground team Team 1")
    far = {"role": "segment", "points": [[8.56, 47.39], [8.562, 47.39], [8.562, 47.392]]}
    assert "cannot grow in flight" in page.request.post(f"{url}api/add", data=far).text()
    click("Plan")
    page.get_by_label("What to add").select_option(label="Point to orbit")
    click("Draw")
    page.locator("#map").click()
    until(lambda: "orbit 'Orbit'" in state(url)["mission"]["orders"])

    click("Process Control")
    expect(page.locator("#nodes tr", has_text="safety")).to_contain_text("always")
    page.get_by_label("pointing.look_ahead").fill("3")
    page.keyboard.press("Enter")
    until(lambda: state(url)["processes"]["1"]["parameters"]["pointing.look_ahead"] == 3)
    click("Mission Control")

    click("Finds")
    chosen = until(lambda: len(finds := settled_finds(url)) >= 3 and finds[:3])
    judged = {}
    for find, verdict in zip(chosen, VERDICTS, strict=True):
        button = page.get_by_role("button", name=f"{VERDICTS[verdict]} find {find['number']}", exact=True)
        button.click()
        expect(button).to_have_attribute("aria-pressed", "true")
        judged[find["id"]] = find["number"], verdict
    console.kill()
    expect(page.locator("#banner")).to_contain_text("What you see is old")
    start_console(*arguments, f"--port={httpx2.URL(url).port}")
    expect(page.locator("#banner")).to_be_hidden()
    until(
        lambda: (
            judged.items()
            <= {f["id"]: (f["number"], f["verdict"]) for f in state(url)["finds"] or ()}.items()
        )
    )
    assert "orbit 'Orbit'" in state(url)["mission"]["orders"]

    click("Clear the air")
    expect(page.locator("#acknowledged")).to_have_text("Return: 4 of 4 acknowledged.")
    subprocess.run([*covey, "tell", "speed", "times=fastest", f"--url={url}"], check=True)
    until(lambda: {each["mode"] for each in state(url)["fleet"]} == {"landed"})
    expect(page.locator(".aircraft", has_text="Landed ·")).to_have_count(4)
    click("Debrief")
    click("End the mission")
    expect(page.locator("#phase")).to_have_text("Ended")
    with page.expect_download() as saved:
        click("Export everything")
    with zipfile.ZipFile(saved.value.path()) as export:
        finds = list(csv.DictReader(io.TextIOWrapper(export.open("finds.csv"))))
        assert {"mission.gpx", "mission.kml", "mission.geojson", "remaining.tif"} <= set(export.namelist())
        assert "North wood" not in export.read("debrief.html").decode()
    exported = [(each["title"], each["verdict"]) for each in finds if each["verdict"] in VERDICTS]
    assert exported == [(f"Find {number}", verdict) for number, verdict in sorted(judged.values())]
    summary = json.loads((teams_files / "desk/run-2/summary.json").read_text())
    assert (summary["fence_breaches"], summary["failure"], summary["landed"]) == (0, None, 4)
    assert all(each.startswith((url, "data:", "blob:")) for each in asked)
    assert rerun_log(teams_files / "desk/run-2/flight.mcap", []).difference == ""


def test_a_verdict_that_the_fleet_never_heard_is_told_again_after_a_restart(
    tmp_path, start_console, covey, until
):
    (tmp_path / "fleet.yaml").write_text(
        "fleet: {count: 2}\nobjects: {count: 3, moving_share: 0}\nsearch: {repeat: true}\nradio: {loss: 0}\n"
        "mission: {size_m: [300, 200]}\nterrain: {relief_m: 5}"
    )
    arguments = ["console", "fleet.yaml", f"--out={tmp_path / 'desk'}", "--port=0"]
    console, url = start_console(*arguments)

    def tell(*words):
        return subprocess.run(
            [*covey, "tell", *words], env=os.environ | {"COVEY_CONSOLE": url}, capture_output=True
        )

    assert tell("send").returncode == 0
    until(lambda: tell("launch").returncode == 0)
    tell("speed", "times=10")
    find = until(lambda: state(url)["finds"])[0]
    tell("speed", "times=0")
    assert tell("judge", f"find={find['id']}", "verdict=confirmed").returncode == 0
    assert (refused := tell("end")).returncode == 2 and b"must land first" in refused.stderr
    console.kill()
    console, url = start_console(*arguments)
    until(lambda: state(url)["session"]["phase"] == "regaining")
    assert b"yet to say" in tell("add", "role=visit", "points=[[0,0]]").stderr
    tell("speed", "times=10")
    heard_s = until(lambda: (now := state(url))["finds"] and now["session"]["now_s"])
    until(lambda: state(url)["session"]["now_s"] > heard_s + 40)
    console.send_signal(signal.SIGINT)
    assert console.wait(PATIENCE_S) == 0
    features = json.loads((tmp_path / "desk/run-1/finds.geojson").read_text())["features"]
    assert [f["properties"]["verdict"] for f in features if f["properties"]["id"] == find["id"]] == [
        "confirmed"
    ]


def test_a_console_that_never_reads_does_not_hold_up_the_fleet(tmp_path):
    plan = load_plan("search", 0, ["fleet.count=2", "duration_s=60"])
    attended = Lockstep(plan, tmp_path, attendance=Attendance(float("inf"), scripted=True))
    address = load(tmp_path / ADDRESS_FILE, Address)
    with Client(address.socket, authkey=address.key.encode()), attended.simulation.recording():
        summary = attended.run()
    assert (summary.sim_s, summary.gospa) == (60, Lockstep(plan).run().gospa)


def test_with_no_terminal_a_ros_run_shows_its_console_and_ends_by_itself(
    start_console, ros_network, tmp_path, until
):
    settings = ["--set=fleet.count=1", "--set=objects.count=1", "--set=mission.size_m=[600, 400]"]
    run, url = start_console("sim", "search", "--ros", "--console", f"--out={tmp_path / 'run'}", *settings)
    until(lambda: state(url)["session"]["phase"] == "launched")

    def tell(operation, **fields):
        httpx2.post(f"{url}api/{operation}", json=fields, trust_env=False, timeout=60).raise_for_status()

    tell("adjust", key="watch", value=True)
    tell("adjust", key="scout.enabled", value=False)
    until(
        lambda: (
            ("scout", "disabled")
            in {(n["name"], n["state"]) for n in state(url)["processes"].get("1", {}).get("nodes", ())}
        )
    )
    tell("command", action="return")
    assert run.wait(PATIENCE_S) == 0
    assert json.loads((tmp_path / "run/summary.json").read_text())["landed"] == 1
