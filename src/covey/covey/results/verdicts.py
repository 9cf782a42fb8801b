"""verdicts.json: the operator's rulings on a run's finds, stored before the fleet is told."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from covey.results.stored import load, save
from mission_control.rulings import Decision
from uav_core.messages import Finds

FILE = "verdicts.json"


class Verdicts(BaseModel, frozen=True):
    format_version: Literal[1] = 1
    finds: tuple[int, ...] = ()  # as the operator has seen them numbered
    decisions: tuple[Decision, ...] = ()  # each as [made_ns, find, ruling, looks, [east_m, north_m]]

    def listing(self, finds: Finds | None) -> "Verdicts":
        """With any new finds last, so that one which is heard of late takes nobody's number."""
        listed = tuple(dict.fromkeys([*self.finds, *(finds.id.tolist() if finds else ())]))
        return self if listed == self.finds else self.model_copy(update={"finds": listed})

    def numbers(self, finds: Finds | None) -> dict[int, int]:
        return {find: number for number, find in enumerate(self.listing(finds).finds, 1)}


def read_verdicts(run: Path) -> Verdicts:
    return load(run / FILE, Verdicts)


def write_verdicts(run: Path, verdicts: Verdicts) -> None:
    save(run / FILE, verdicts)
