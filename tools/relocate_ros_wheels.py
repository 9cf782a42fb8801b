"""Point the ROS 2 wheels' CMake files at this Python's headers instead of their builder's."""

import re
import sys
import sysconfig
from pathlib import Path

import numpy

HEADERS = {
    r'/opt/python/[^";]*/include/python[\d.]+': sysconfig.get_path("include"),
    r'/opt/python/[^";]*/numpy/_?core/include': numpy.get_include(),
}

for path in Path(sys.prefix).glob("share/*/cmake/*.cmake"):
    text = original = path.read_text("utf-8")
    for builders, ours in HEADERS.items():
        text = re.sub(builders, ours, text)
    if text != original:
        path.unlink()  # an installer may have hard-linked it to its cache
        path.write_text(text, "utf-8")
