from pathlib import Path
from typing import Annotated, Literal

import pytest
from pydantic import Field, ValidationError, model_validator

from uav_core.config import Preset, Settings, load_config
from uav_core.errors import InputError


class Battery(Settings):
    endurance_s: float = 1200
    cells: tuple[int, ...] = ()


class Airframe(Settings):
    cruise_speed_mps: float = Field(gt=0)
    battery: Battery = Battery()


class Radio(Settings):
    loss: float = Field(0.1, ge=0, le=1)
    relay: bool = True


class Aircraft(Settings):
    id: int
    home_m: tuple[float, float] = (0, 0)


class Fleet(Settings):
    count: int = Field(4, ge=1)
    airframe: Annotated[Airframe, Preset(Path("airframes"))] = "quad"
    aircraft: tuple[Aircraft, ...] = ()

    @model_validator(mode="after")
    def _ids_differ(self):
        if len({aircraft.id for aircraft in self.aircraft}) < len(self.aircraft):
            raise ValueError("two aircraft share an id. Renumber one")
        return self


class Scenario(Settings):
    duration_s: float = Field(gt=0)
    policy: Literal["gospa", "sweep"] = "gospa"
    area: str | Aircraft | None = None
    radio: Radio = Radio()
    fleet: Fleet | None = None


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("airframes").mkdir()
    Path("airframes/quad.yaml").write_text("cruise_speed_mps: 12\nbattery: {endurance_s: 900, cells: [4, 4]}")
    Path("jobs").mkdir()


def load(text, *overrides):
    Path("jobs/s.yaml").write_text(text)
    return load_config(Path("jobs/s.yaml"), Scenario, overrides)


def problems(text, *overrides):
    with pytest.raises(InputError) as caught:
        load(text, *overrides)
    return caught.value.problems


def test_overrides_replace_values_make_sections_and_index_lists():
    text = "duration_s: 60\nfleet:\n  aircraft: [{id: 1}, {id: 2}]"
    scenario, _ = load(text, "duration_s=1e3", "radio.loss=0.3", "fleet.aircraft.1.home_m=[3, 4]")
    assert (scenario.duration_s, scenario.radio.loss) == (1000, 0.3)
    assert scenario.fleet.aircraft == (Aircraft(id=1), Aircraft(id=2, home_m=(3, 4)))


def test_places_name_the_line_the_option_or_the_nearest_parent():
    _, places = load("duration_s: 60\n\nfleet:\n  count: 2\nradio:\n  relay: no", "radio.loss=0.3")
    assert places.of("fleet.count") == "jobs/s.yaml:4"
    assert places.of("fleet.aircraft") == "jobs/s.yaml:3"
    assert places.of("radio.loss") == "--set radio.loss=0.3"
    assert places.of("area") == "jobs/s.yaml"
    assert [places.overridden(key) for key in ("radio.loss", "radio.relay", "area")] == [True, False, False]


def test_file_names_are_relative_to_where_they_were_written():
    text = "duration_s: 60\narea: a.geojson"
    assert load(text)[1].path("area", "a.geojson") == Path("jobs/a.geojson")
    assert load(text, "area=b.geojson")[1].path("area", "b.geojson") == Path("b.geojson")


def test_a_leading_zero_is_not_octal_and_an_empty_section_is_its_defaults():
    scenario, _ = load("duration_s: 010\nradio:\n  # loss: 0.5\n")
    assert (scenario.duration_s, scenario.radio) == (10, Radio())


def test_pasted_no_break_spaces_are_spaces():
    assert load("duration_s:\u00a05\nradio:\n\u00a0\u00a0loss: 0.5")[0].radio.loss == 0.5


def test_merge_keys_yield_to_a_mappings_own():
    scenario, _ = load("duration_s: 1\nfleet:\n  aircraft: [&a {id: 1, home_m: [5, 6]}, {<<: *a, id: 2}]")
    assert scenario.fleet.aircraft[1] == Aircraft(id=2, home_m=(5, 6))


def test_settings_are_frozen():
    with pytest.raises(ValidationError):
        Radio().loss = 0.5


def test_all_problems_come_at_once_each_at_its_place():
    found = problems("duration_s: -1\npolicy: gopsa\nradio:\n  los: 0.2\nduration_s: 5", "fleet.count=0")
    assert sorted(problem.split(": ")[0] for problem in found) == [
        "--set fleet.count=0",
        *(f"jobs/s.yaml:{line}" for line in (1, 2, 4, 5)),
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("duration_min: 10", "in seconds. Write 'duration_s: 600'."),
        ("duration: 10", "in seconds. Use 'duration_s'."),
        ("duraton_s: 10", "Did you mean 'duration_s'?"),
        ("duration_s: 10 min", "in seconds. Write 600."),
        ("duration_s: 10 km", "It must be a number, in seconds."),
        ("duration_s: 1:30", "It must be a number, in seconds."),
        ("duration_s: 1,5", "decimal point"),
        ("duration_s: true", "It must be a number"),
        ("duration_s: nan", "finite"),
        ("duration_s:", "duration_s is empty"),
        ("policy: sweep", "duration_s is missing"),
        ("duration_s: [1", "s.yaml:1: not valid YAML"),
        ("radio:\n\tloss: 1", "s.yaml:2: not valid YAML"),
        ("duration_s: \x07", "control character"),
        ("- 1\n- 2", "not a file of settings"),
        ("? [1]\n: 2", "Use a plain name"),
        ("a: &a [*a]", "alias holds itself"),
        pytest.param("a: " + "[" * 600, "nested more than", id="deep"),
        pytest.param("#" * 1_000_001, "limit of 1 MB", id="large"),
    ],
)
def test_one_mistake_in_a_file_is_one_problem_with_its_fix(text, expected):
    (problem,) = problems(text)
    assert problem.startswith("jobs/s.yaml") and expected in problem


@pytest.mark.parametrize(
    ("override", "expected"),
    [
        ("radio.loss=30", "at least 0 and at most 1. For 30%, write 0.3."),
        ("radio.loss=30%", "Write 0.3."),
        ("fleet.airframe.cruise_speed_kph=36", "Write 'cruise_speed_mps: 10'."),
        ("fleet.airframe.cruise_speed_mps=10 knots", "Write 5.144444."),
        ("policy=swep", "'gospa' or 'sweep'. Did you mean 'sweep'?"),
        ("count=3", "Did you mean 'fleet.count'?"),
        ("loss=0.3", "Did you mean 'radio.loss'?"),
        ("colour=red", "The keys here are duration_s, policy"),
        ("fleet.count=2.5", "a whole number"),
        ("fleet.airframe=qaud", "Did you mean 'quad'?"),
        ("fleet.aircraft.3.id=1", "a list of 1"),
        ("fleet.aircraft[0].home_m=[1]", "only 1 of its values"),
        ("fleet.aircraft.0.home_m=[1, 2, 3]", "at most 2"),
        ("area={id: x}", "area.id is 'x'"),
        ("area=[1]", "text or keys and values"),
        ("duration_s.x=1", "It must be a number"),
        ("duration_s", "KEY=VALUE"),
        ("duration_s=[", "not valid YAML"),
    ],
)
def test_one_mistake_in_an_override_is_placed_at_the_option(override, expected):
    (problem,) = problems("duration_s: 60\nfleet:\n  aircraft: [{id: 1}]", override)
    assert problem.startswith(f"--set {override}: ") and expected in problem


def test_a_models_own_check_is_placed_at_its_section():
    assert problems("duration_s: 1\nfleet:\n  aircraft: [{id: 1}, {id: 1}]") == (
        "jobs/s.yaml:2: fleet: two aircraft share an id. Renumber one.",
    )


def test_aliases_cannot_multiply_without_end(monkeypatch):
    monkeypatch.setattr("uav_core.yaml_tree.MAX_VALUES", 1000)
    text = "a0: &a0 [1, 1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(25))
    assert "aliases are expanded" in problems(text)[0]


@pytest.mark.parametrize(
    ("airframe", "overrides", "speed_mps", "endurance_s", "cells"),
    [
        ("airframe: quad", [], 12, 900, (4, 4)),
        ("count: 1", [], 12, 900, (4, 4)),
        ("count: 1", ["fleet.airframe.cruise_speed_mps=9"], 9, 900, (4, 4)),
        ("airframe: quad", ["fleet.airframe.battery.cells.1=6"], 12, 900, (4, 6)),
        ("airframe: {like: quad, battery: {endurance_s: 5}}", [], 12, 5, (4, 4)),
        ("airframe: {cruise_speed_mps: 3}", [], 3, 1200, ()),
        ("airframe: mine.yaml", ["fleet.airframe.battery.endurance_s=5"], 7, 5, (4, 4)),
        ("airframe: quad", ["fleet.airframe=jobs/mine.yaml"], 7, 900, (4, 4)),
    ],
)
def test_a_preset_is_a_name_a_file_or_changes_to_one(airframe, overrides, speed_mps, endurance_s, cells):
    Path("jobs/mine.yaml").write_text("like: quad\ncruise_speed_mps: 7")
    scenario, _ = load(f"duration_s: 1\nfleet:\n  {airframe}", *overrides)
    battery = Battery(endurance_s=endurance_s, cells=cells)
    assert scenario.fleet.airframe == Airframe(cruise_speed_mps=speed_mps, battery=battery)


@pytest.mark.parametrize(
    ("preset", "expected"),
    [
        ("like: quad\ncruise_speed_mps: -1", "jobs/mine.yaml:2: fleet.airframe.cruise_speed_mps is -1"),
        ("like: mine.yaml", "jobs/mine.yaml:1: presets are like each other in a circle"),
    ],
)
def test_a_mistake_in_a_preset_is_placed_in_its_file(preset, expected):
    Path("jobs/mine.yaml").write_text(preset)
    (problem,) = problems("duration_s: 1\nfleet: {airframe: mine.yaml}")
    assert problem.startswith(expected)
