"""One process of the wiring table: `python -m covey.runners.ros_nodes NAME --ros-args ...`."""

import sys
from pkgutil import resolve_name

from covey.wiring import GROUND_PROCESSES, components_in
from uav_core.ros.host import run_components

if __name__ == "__main__":
    others = [resolve_name("covey.runners.ros_view:ViewNode")] if sys.argv[1] in GROUND_PROCESSES else []
    run_components(sys.argv[1], components_in(sys.argv[1]), others)
