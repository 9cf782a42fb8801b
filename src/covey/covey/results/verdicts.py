"""verdicts.json: the operator's rulings on a run's finds, stored before the fleet is told."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from covey.results.stored import load, save
from mission_control.rulings import Decision

FILE = "verdicts.json"


class Verdicts(BaseModel):
    format_version: Literal[1] = 1
    decisions: list[Decision] = []  # each as [made_ns, find, ruling, looks, [east_m, north_m]]


def read_verdicts(run: Path) -> list[Decision]:
    return load(run / FILE, Verdicts).decisions


def write_verdicts(run: Path, decisions: list[Decision]) -> None:
    save(run / FILE, Verdicts(decisions=decisions))
