import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from covey.field.bundling import DEPLOY, aircraft_packages, write_fleet, write_scripts
from covey.field.fleet import read_real_fleet

ROOT = Path(__file__).parents[3]
# The packages that an aircraft goes without, and their modules.
LEFT_OUT = {
    "cvxpy": "cvxpy", "fastapi": "fastapi", "highspy": "highspy", "matplotlib": "matplotlib", "pillow": "PIL",
    "pot": "ot", "pyulog": "pyulog", "rasterio": "rasterio", "uvicorn": "uvicorn",
}  # fmt: skip
WITHOUT_THEM = f"""
import sys
sys.modules.update(dict.fromkeys({list(LEFT_OUT.values())}))
import covey.cli, covey.field.camera, covey.field.overseer
from covey.field.examination import Doctor
from covey.wiring import REAL_PROCESSES, real_components_in
for process in REAL_PROCESSES:
    for kind in real_components_in(process):
        kind(kind.Params())
print(Doctor(None, 1).cpu()[1])
"""


def test_an_aircraft_needs_none_of_the_packages_that_its_install_leaves_out():
    every = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert {re.match(r"[\w-]+", each)[0] for each in every} == {*aircraft_packages(), *LEFT_OUT}
    said = subprocess.run([sys.executable, "-c", WITHOUT_THEM], stdout=subprocess.PIPE, text=True, check=True)
    assert "Its kernels are compiled" in said.stdout


def test_a_bundled_fleet_stands_alone_and_matches_the_ground_s(tmp_path):
    (ground := tmp_path / "ground").mkdir()
    files = {
        "wing.yaml": "like: plane\nendurance_s: 999",
        "a.yaml": "lens a",
        "b.yaml": "lens b",
        "net.onnx": "net",
    }
    files["fleet.yaml"] = """
        fleet: {airframe: wing.yaml, detector: {kind: net.onnx}, aircraft: [{id: 2}, {id: 7}]}
        objects: {kind: boat}
        plugins: {pointing: "mine:Stare"}
        mission: {area: only-on-the-ground.geojson}
        field:
          interface: wlan0
          port: serial:/dev/ttyS0:57600
          video: {source: /dev/video0, calibration: a.yaml}
          machines: {7: {video: {calibration: b.yaml}}}
    """
    for name, text in files.items():
        (ground / name).write_text(text)
    (fleet := read_real_fleet(ground / "fleet.yaml")).make_key()
    key = fleet.key()
    write_fleet(fleet, tmp_path / "carried")
    shutil.rmtree(ground)
    carried = read_real_fleet(tmp_path / "carried/fleet.yaml")
    assert (carried.checksum, carried.key(), carried.computer(7).video.source) == (
        fleet.checksum,
        key,
        "/dev/video0",
    )
    named = (
        carried.computer(2).video.calibration,
        carried.computer(7).video.calibration,
        carried.detector.kind,
    )
    assert [Path(name).read_text() for name in named] == ["lens a", "lens b", "net"]
    assert carried.scenario.plugins.pointing == "mine:Stare"


def test_a_damaged_bundle_installs_nothing(tmp_path):
    (tmp_path / "wheels").mkdir()
    (wheel := tmp_path / "wheels/covey.whl").write_text("as it was made")
    write_scripts(tmp_path)
    wheel.write_text("as it was cop")
    command = ["env", f"PYTHON={sys.executable}", "sh", tmp_path / "install.sh", tmp_path / "installed"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2 and "Copy it again" in done.stderr and not (tmp_path / "installed").exists()


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_finds_no_fault_in_the_unit(tmp_path):
    (tmp_path / "covey").touch(0o755)
    text = (
        (DEPLOY / "covey@.service").read_text().replace("@PREFIX@", str(tmp_path)).replace("@USER@", "root")
    )
    (unit := tmp_path / "covey@7.service").write_text(text)
    done = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert done.returncode == 0 and "covey@" not in done.stderr


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ("fly {}/scenarios/search.yaml --aircraft=1", "has no `field` section"),
        ("fly {}/fleets/field.yaml --aircraft=4", "there is no aircraft 4. Name one of 1, 2, 3"),
        ("fly {}/fleets/field.yaml --aircraft=1", "the fleet's key is missing"),
        ("doctor --aircraft=1", "needs the fleet's file"),
    ],
)
def test_bad_input_stops_a_command_before_it_opens_anything(arguments, problem, covey, ros_network, tmp_path):
    command = [*covey, *arguments.format(ROOT / "config").split(), f"--state={tmp_path}"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2 and problem in done.stderr and "Traceback" not in done.stderr
