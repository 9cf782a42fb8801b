"""Writes docs/reference/commands.md from the command line's own help."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from typer.main import get_command

from covey.cli import app

PAGE = Path(__file__).parents[1] / "docs/reference/commands.md"
INTRODUCTION = """# Commands

<!-- Written by tools/command_reference.py. -->

Each exits with 0 when done, 1 when the run failed, and 2 for bad input, which it names with a fix.
An option that two commands share is described at the first.
"""
DETAILS = {
    "scenarios.md": "sim",
    "console.md": "console",
    "console-api.md": "tell",
    "field.md": "fly",
    "../guides/first-flight.md": "doctor bundle",
    "outputs.md#export-and-replay": "replay export",
    "planning.md": "plan tour route",
    "imagery.md": "detect locate recognise bounds",
    "tracking.md": "track score",
    "../guides/experiments.md": "experiment",
    "../benchmarks/speed.md": "bench",
}


def reference() -> str:
    group: Any = get_command(app)
    pages = {name: page for page, names in DETAILS.items() for name in names.split()}
    firsts: dict[str, str] = {}
    sections = [
        "\n".join(_section(name, command, pages[name], firsts)) for name, command in group.commands.items()
    ]
    return "\n".join([INTRODUCTION, *sections])


def _section(name: str, command: Any, page: str, firsts: dict[str, str]) -> Iterator[str]:
    """`firsts` has each row so far, and the command that it was of."""
    shared = defaultdict[str, list[str]](list)
    yield f"## covey {name}\n\n{command.help} [Details]({page}).\n"
    yield "| Argument | Default | Meaning |\n|---|---|---|"
    for each in command.params:
        if not each.hidden:
            is_option = each.param_type_name == "option"
            usage = (
                f"{'/'.join(each.opts + each.secondary_opts)} {each.metavar or ''}"
                if is_option
                else each.metavar or each.name.upper()
            )
            is_blank = each.default in (None, "") or isinstance(each.default, bool)
            default = "required" if each.required else "" if is_blank else each.default
            row = f"| `{usage.strip()}` | {default} | {each.help or ''} |"
            if is_option and (first := firsts.setdefault(row, name)) != name:
                shared[first].append(f"`{usage.strip()}`")
            else:
                yield row
    for first, options in shared.items():
        yield f"| {', '.join(options)} | | As for [`{first}`](#covey-{first}). |"
    yield ""


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
