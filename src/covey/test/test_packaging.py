import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]


def build(source, target, out):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", target, "-d", out], cwd=source, check=True
    )
    [built] = out.iterdir()
    return built


@pytest.mark.parametrize("from_archive", [False, True])
def test_the_wheel_holds_the_scenarios_the_messages_and_the_page(from_archive, tmp_path):
    source = ROOT
    if from_archive:
        with tarfile.open(build(ROOT, "sdist", tmp_path / "sdist")) as archive:
            archive.extractall(tmp_path / "source", filter="data")
        [source] = (tmp_path / "source").iterdir()
    expected = {f"covey/{path.relative_to(ROOT)}" for path in ROOT.glob("config/*/*.yaml")}
    expected |= {f"uav_core/msg/{path.name}" for path in ROOT.glob("src/uav_interfaces/msg/*.msg")}
    with zipfile.ZipFile(build(source, "wheel", tmp_path / "wheel")) as wheel:
        assert expected | {"covey/results/page/report.html", "covey/console/page/main.js"} <= set(
            wheel.namelist()
        )
