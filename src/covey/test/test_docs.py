"""The manual's examples run, and its reference tables agree with the code."""

import re
import shlex
import subprocess
from dataclasses import fields
from inspect import signature
from pathlib import Path

import pytest
import yaml
from pydantic import BaseModel

from covey.console.operations import OPERATIONS
from covey.console.state import VIEWS
from covey.results.scores import Summary
from covey.scenario.schema import Scenario
from covey.wiring import PROCESSES, components_in

ROOT = Path(__file__).parents[3]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text()


def blocks(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def rows(text):
    cells = (
        [cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines() if line[:3] == "| `"
    )
    return {name.strip("`"): rest for name, *rest in cells}


def settings(model, prefix=""):
    for name, field in type(model).model_fields.items():
        if isinstance(value := getattr(model, name), BaseModel):
            yield from settings(value, f"{prefix}{name}.")
        else:
            yield (
                prefix + name,
                (list(value) or None if isinstance(value, tuple) else value, field.description),
            )


def test_every_scenario_key_is_listed_with_its_default_and_meaning():
    listed = {key: (yaml.safe_load(cells[0]), cells[2]) for key, cells in rows(page("scenarios")).items()}
    assert listed == dict(settings(Scenario()))


def test_every_node_topic_and_score_is_listed():
    listed = rows(page("ros"))
    for kind in components_in(*PROCESSES):
        parameters = ", ".join(f"`{name}`" for name in kind.Params.model_fields) or "none"
        assert re.search(rf"\| `{kind.name}` \|.*\| {parameters} \|", page("ros"))
        assert all(kind.name in listed[topic.name][1] for topic in kind.outputs)
        assert all(kind.name in listed[topic.name][2] for topic in kind.inputs)
    assert all(f"`{field.name}`" in page("outputs") for field in fields(Summary))


def test_every_operation_is_listed_with_its_fields():
    listed = rows(page("console-api"))
    for name, function in OPERATIONS.items():
        assert re.findall(r"`(\w+)`", listed[name][0]) == list(signature(function).parameters)[1:]
    assert all(f"`{view.__name__}`" in page("console-api") for view in VIEWS)


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", path.read_text()):
        linked = path.parent / target if target else path
        assert linked.exists()
        assert not anchor or f"# {anchor.replace('-', ' ')}" in linked.read_text().lower().replace("-", " ")


def test_the_examples_run(covey, tmp_path):
    files = {
        "scenarios": "valley",
        "tasks": "reserve",
        "search": "walker",
        "reports": "hut",
        "formations": "parade",
    }
    for topic, name in files.items():
        (tmp_path / f"{name}.yaml").write_text(blocks(page(topic), "yaml")[0])
    commands = "".join(
        blocks("".join(map(page, [*files, "paths", "environment", "logs"])), "sh")
    ).splitlines()
    programs = [program for path in PAGES for program in blocks(path.read_text(), "python")]
    assert len(commands) >= 2 and len(programs) >= 3
    for command in commands:
        subprocess.run([*covey, *shlex.split(command)[1:], "--set=duration_s=120"], cwd=tmp_path, check=True)
    for program in programs:
        subprocess.run([covey[0], "-c", program], cwd=tmp_path, check=True)
