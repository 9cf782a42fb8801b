"""The manual's examples run, and its reference tables agree with the code."""

import json
import re
import runpy
import shlex
import subprocess
import sys
from dataclasses import fields
from inspect import signature
from pathlib import Path

import cv2
import numpy as np
import pytest
import yaml
from pydantic import BaseModel
from typer.main import get_command

from covey.cli import app
from covey.console.operations import OPERATIONS
from covey.console.state import VIEWS
from covey.results.scores import Summary
from covey.scenario.schema import Scenario
from covey.wiring import PROCESSES, components_in

ROOT = Path(__file__).parents[3]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
LINK = r"\[([^\]]+)\]\(([^)#]*)#?([^)]*)\)"
# One interpreter runs them all, since most of a short command's time is its start.
RUNNER = """
import json, sys
from covey.cli import app
for example in json.load(sys.stdin):
    print("Running", example, flush=True)
    if isinstance(example, str):
        exec(example, {})
    else:
        assert not app(example, standalone_mode=False)
"""


def page(name):
    return (ROOT / "docs/reference" / f"{name}.md").read_text()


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
    listed = {
        key: (yaml.safe_load(cells[0]), re.sub(LINK, r"\1", cells[2]))
        for key, cells in rows(page("scenarios")).items()
    }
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


def test_the_page_of_commands_is_current():
    reference = runpy.run_path(ROOT / "tools/command_reference.py")["reference"]
    assert page("commands") == reference(), "run tools/command_reference.py"


def test_links_lead_somewhere_and_the_readme_reaches_every_page():
    for path in PAGES:
        for _, target, anchor in re.findall(LINK, path.read_text()):
            linked = path.parent / target if target else path
            assert linked.exists(), (path, target)
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE) if anchor else []
            anchors = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
            assert not anchor or anchor in anchors, (path, target, anchor)
    reached = {ROOT / target for _, target, _ in re.findall(LINK, (ROOT / "README.md").read_text())}
    assert set(PAGES) - reached == {ROOT / "README.md"}


def commands(language):
    """The arguments of each `covey` command in blocks of that language."""
    text = "".join(block for path in PAGES for block in blocks(path.read_text(), language))
    lines = re.findall(r"^(?:\w+=\S+ |\S*/)?covey (.*)", text.replace("\\\n", ""), re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


def test_commands_that_need_a_fleet_or_a_persons_files_are_well_formed():
    group = get_command(app)
    examples = commands("text")
    assert len(examples) > 30
    for name, *arguments in examples:
        group.commands[name].make_context(name, arguments)
    for script in re.findall(r"python (benchmarks/\S+\.py)", "".join(map(Path.read_text, PAGES))):
        assert (ROOT / script).exists()


@pytest.fixture
def users_files(tmp_path):
    """Those that the manual prints in full, and small ones for those that it only names."""
    printed = r"[Tt]his is `([\w.]+)`[^`]*```\w+\n(.*?)```"
    files = dict(re.findall(printed, "".join(map(Path.read_text, PAGES)), re.DOTALL))
    files["policies.yaml"] = re.sub(r"seeds: \d+", "seeds: 1", files["policies.yaml"]).replace(
        "set: {", "set: {duration_s: 2, "
    )
    line = '{"type": "Feature", "properties": {"name": "%s"}, '
    line += '"geometry": {"type": "LineString", "coordinates": %s}}'
    files |= {
        "road.geojson": line % ("", [[5, 52], [5.01, 52]]),
        "counts.geojson": line % ("bridge", [[5.005, 51.999], [5.005, 52.001]]),
        "no_fly.kml": "<kml><Placemark><LineString><coordinates>5,52.004 5.001,52.004 5,52.005 5,52.004"
        "</coordinates></LineString></Placemark></kml>",
        "points.csv": "id,x,y\n1,0,0\n2,500,0\n3,0,500\n",
        "detections.csv": "time,sensor,x,y,range,bearing\n"
        + "".join(f"{t},mast,{9 + t},{9 + t % 2},,\n" for t in range(30)),
        "truth.csv": "time,id,x,y\n" + "".join(f"{t},1,{9 + t},9\n" for t in range(30)),
        "det.txt": "".join(f"{t},-1,{t},9,20,40,0.99\n" for t in range(1, 9)),
        "gt.txt": "".join(f"{t},1,{t},9,20,40,1\n" for t in range(1, 9)),
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    noise = np.random.default_rng(0).integers(1, 60, (8, 64, 64), np.uint8)
    (tmp_path / "photos").mkdir()
    cv2.imwrite(tmp_path / "photos/a.png", noise[0])
    np.save(tmp_path / "frames.npy", noise)
    for name in ("known.npz", "new.npz"):
        np.savez(tmp_path / name, image=noise, label=np.arange(8) % 2, azimuth_deg=np.arange(8.0))
    return tmp_path


def test_the_examples_run(users_files):
    shorter = {"sim": ["--set=duration_s=4"], "experiment": ["--workers=1"]}
    examples = [each + shorter.get(each[0], []) for each in commands("sh")]
    programs = [program for path in PAGES for program in blocks(path.read_text(), "python")]
    assert len(examples) > 25 and len(programs) > 9
    given = json.dumps(examples + programs)
    subprocess.run([sys.executable, "-c", RUNNER], input=given, text=True, cwd=users_files, check=True)
