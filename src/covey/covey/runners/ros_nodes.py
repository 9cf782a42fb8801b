"""One process of the wiring table: `python -m covey.runners.ros_nodes NAME --ros-args ...`."""

import sys

from covey.wiring import components_in
from uav_core.ros.host import run_components

if __name__ == "__main__":
    run_components(sys.argv[1], components_in(sys.argv[1]))
