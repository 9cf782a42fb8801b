"""Finds Gazebo. Run as a program, it installs Gazebo if there is none."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from uav_core.errors import InputError

PACKAGES = ("python=3.11", "gz-sim=10", "gz-math-python", "gz-msgs-python", "gz-transport-python", "mesalib")
INSTALLERS = ("micromamba", "mamba", "conda")
PROBE = "import gz.math, gz.msgs.image_pb2, gz.sim, gz.transport"


def own_prefix() -> Path:
    """Where Gazebo is, or is to be installed."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("COVEY_GAZEBO") or cache / "covey" / "gazebo").expanduser().absolute()


def find_gazebo() -> Path:
    """The prefix of Gazebo Jetty with its Python bindings: Covey's own, or that of `gz` on the PATH."""
    prefixes = [own_prefix()]
    if not os.environ.get("COVEY_GAZEBO") and (command := shutil.which("gz")):
        prefixes.append(Path(command).parent.parent)
    for prefix in prefixes:
        if os.access(python_of(prefix), os.X_OK):
            probe = [str(python_of(prefix)), "-I", "-c", PROBE]
            if subprocess.run(probe, env=environment_of(prefix), capture_output=True).returncode == 0:
                return prefix
    raise InputError(
        f"Gazebo Jetty with its Python bindings was not found in {' or '.join(map(str, prefixes))}. "
        "Install it with `make gazebo` or `python -m covey_sim.gazebo.installation`, "
        "or set COVEY_GAZEBO to the folder that holds its bin/python3."
    )


def python_of(prefix: Path) -> Path:
    return prefix / "bin" / "python3"


def environment_of(prefix: Path) -> dict[str, str]:
    """Ours, without what would bring in ROS 2's libraries or send Gazebo's traffic off this machine."""
    foreign = ("GZ_", "IGN_", "LD_LIBRARY_PATH", "PYTHON", "QT_PLUGIN_PATH", "QT_QPA_PLATFORM_PLUGIN_PATH")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
    if (prefix / "conda-meta").is_dir():  # as activating it would
        environment |= {"CONDA_PREFIX": str(prefix), "OGRE2_RESOURCE_PATH": str(prefix / "lib" / "OGRE-Next")}
    return environment | {"GZ_IP": "127.0.0.1", "PATH": f"{prefix / 'bin'}:{os.environ.get('PATH', '')}"}


def install() -> Path:
    try:
        return find_gazebo()
    except InputError:
        prefix = own_prefix()
    if prefix.exists() and os.environ.get("COVEY_GAZEBO"):
        raise InputError(
            f"COVEY_GAZEBO: {prefix} exists but has no working Gazebo. Remove it, or name a new folder."
        )
    if not (installer := next(filter(None, map(shutil.which, INSTALLERS)), None)):
        raise InputError(
            f"Installing Gazebo needs one of {', '.join(INSTALLERS)}, and none is on the PATH. "
            "Install micromamba, which is a single file, and try again."
        )
    print(f"Installing Gazebo in {prefix}: 3.2 GB, and a few minutes.", flush=True)
    create = [installer, "create", "--yes", "--quiet", "--prefix", str(prefix), "--override-channels"]
    if subprocess.run([*create, "--channel", "conda-forge", *PACKAGES]).returncode:
        raise InputError(
            f"{installer} could not install Gazebo, for the reason above. Mend it and try again."
        )
    return find_gazebo()


if __name__ == "__main__":
    try:
        print(f"Gazebo is in {install()}.")
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
