"""Self-contained pages, in one style."""

import json
from collections.abc import Sequence
from html import escape
from pathlib import Path
from string import Template

PAGE = Path(__file__).parent / "page"


def fill_page(template: Path, scripts: Sequence[str], title: str, data: object) -> str:
    """The scripts are beside the template."""
    return Template(template.read_text("utf-8")).substitute(
        title=escape(title.encode(errors="replace").decode()),
        style=(PAGE / "report.css").read_text("utf-8"),
        # "<" is escaped so that no text from a user's file can end the script element.
        data=json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
        script="\n".join((template.parent / name).read_text("utf-8") for name in scripts),
    )
