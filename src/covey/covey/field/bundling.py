"""A folder from which an aircraft installs with no network: the versions that run here, and the fleet."""

import hashlib
import os
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from importlib.metadata import distributions
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import yaml

from covey.field.fleet import RealFleet
from uav_core.errors import InputError, RunError

CHECKOUT, DEPLOY = Path(__file__).parents[4], Path(__file__).parent / "deploy"
ROS_WHEELS = ("ros-jazzy-rclpy[fastrtps]", "ros-jazzy-common-interfaces")
# The mission and its site come by radio.
CARRIED_KEYS: Any = {"objects": {"kind"}} | dict.fromkeys(
    ("fleet", "radio", "tracking", "pointing", "plugins", "field"), True
)


def write_bundle(fleet: RealFleet, out: Path) -> None:
    interfaces = Path(sysconfig.get_path("platlib"), "uav_interfaces")
    if not ((CHECKOUT / "pyproject.toml").exists() and interfaces.exists()):
        raise InputError("A bundle is made from a checkout. Run `make setup` there, and use .venv/bin/covey.")
    if out.exists() and not (out.is_dir() and not any(out.iterdir())):
        raise InputError(f"--out {out}: it is not empty. Delete it, or choose another.")
    try:
        write_fleet(fleet, out / "fleet")
        out.chmod(0o700)  # it holds the fleet's key
        _write_wheels(out / "wheels")
        for path in (*interfaces.rglob("*.*"), *Path(sys.prefix).glob("lib/libuav_interfaces__*")):
            (copy := out / "interfaces" / path.relative_to(sys.prefix)).parent.mkdir(
                parents=True, exist_ok=True
            )
            shutil.copy(path, copy)
        write_scripts(out)
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}. Check it, and try again.") from None


def write_fleet(fleet: RealFleet, out: Path) -> None:
    """With its presets written out, and beside it each file that it names."""
    for aircraft in fleet.aircraft:
        fleet.computer(aircraft)
    out.mkdir(parents=True)
    settings = fleet.scenario.model_dump(include=CARRIED_KEYS, exclude_unset=True)
    computers = [settings["field"], *settings["field"].get("machines", {}).values()]
    named = [(each["video"], "calibration") for each in computers if each.get("video", {}).get("calibration")]
    named += [(settings["fleet"]["detector"], key) for key in fleet.scenario.fleet.detector.files]
    for number, (group, key) in enumerate(named, 1):
        path = fleet.file(group[key])
        group[key] = Path(shutil.copy(path, out / f"{number}-{path.name}")).name
    settings["field"]["key_file"] = Path(shutil.copy(fleet.key_file, out / "fleet.key")).name
    (out / "fleet.yaml").write_text(yaml.safe_dump(settings, sort_keys=False), "utf-8")


def write_scripts(out: Path) -> None:
    ros_setup = f"/opt/ros/{os.environ['ROS_DISTRO']}/setup.sh" if not _has_ros_wheels() else ""
    blanks = {"PYTHON": sysconfig.get_python_version(), "MACHINE": platform.machine(), "ROS_SETUP": ros_setup}
    script = (DEPLOY / "install.sh").read_text("utf-8")
    (out / "install.sh").write_text(re.sub(r"@(\w+)@", lambda m: blanks.get(m[1], m[0]), script), "utf-8")
    shutil.copy(DEPLOY / "covey@.service", out)
    # The fleet's files may be edited in the field.
    files = sorted(
        path for part in ("wheels", "interfaces") for path in (out / part).rglob("*") if path.is_file()
    )
    sums = (f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.relative_to(out)}\n" for path in files)
    (out / "SHA256SUMS").write_text("".join(sums), "utf-8")


def aircraft_packages() -> list[str]:
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text("utf-8"))
    return list(project["dependency-groups"]["aircraft"])


def _has_ros_wheels() -> bool:
    return any(distributions(name="ros-jazzy-rclpy"))


def _write_wheels(out: Path) -> None:
    pip = [sys.executable, "-m", "pip", "wheel", "--quiet", f"--wheel-dir={out}"]
    wanted = [*aircraft_packages(), *ROS_WHEELS * _has_ros_wheels()]
    with NamedTemporaryFile("w", encoding="utf-8") as pins:
        # The first on the path is the one that runs.
        versions = {each.name.lower(): each.version for each in reversed(list(distributions()))}
        pins.writelines(f"{name}=={version}\n" for name, version in versions.items())
        pins.flush()
        for arguments in (["--no-deps", str(CHECKOUT)], [f"--constraint={pins.name}", *wanted]):
            if subprocess.run([*pip, *arguments]).returncode:
                raise RunError(
                    f"pip could not gather the packages. Check the network, and delete {out.parent}."
                )
