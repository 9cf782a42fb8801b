"""A real fleet's file, as one of its machines reads it."""

import secrets
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from covey.field.settings import Computer, FieldSettings
from covey.scenario.positions import Typing
from covey.scenario.schema import CONFIG, Scenario
from uav_core.config import Places, load_config
from uav_core.errors import InputError
from uav_core.identity import GROUND_ID, Identity
from uav_core.textfile import read_text
from uav_links.carrier import OVERHEAD_BYTES_PER_S, Carrier
from uav_links.link import MIN_BUDGET_BYTES_PER_S
from uav_perception.detectors.choice import DetectorSettings

LEAST_KEY_CHARACTERS, MOST_KEY_BYTES = 16, 1000
# What the ground's plan and picture assume of every aircraft.
SHARED_KEYS = {
    "fleet": {"airframe", "camera", "navigation"},
    "objects": {"kind"},
    "radio": {"budget_bytes_per_s"},
}


@dataclass(frozen=True, eq=False)
class RealFleet:
    path: Path
    scenario: Scenario
    field: FieldSettings
    places: Places

    @property
    def aircraft(self) -> list[int]:
        fleet = self.scenario.fleet
        return [each.id for each in fleet.aircraft] or list(range(1, (fleet.count or 0) + 1))

    @property
    def checksum(self) -> int:
        return zlib.crc32(self.scenario.model_dump_json(include=SHARED_KEYS).encode())

    @property
    def link_bytes_per_s(self) -> float:
        """What the carrier leaves of the budget."""
        return self.scenario.radio.budget_bytes_per_s - OVERHEAD_BYTES_PER_S

    @property
    def key_file(self) -> Path:
        return self.file(self.field.key_file)

    @property
    def detector(self) -> DetectorSettings:
        paths = {key: str(self.file(name)) for key, name in self.scenario.fleet.detector.files.items()}
        return self.scenario.fleet.detector.model_copy(update=paths)

    def file(self, name: str) -> Path:
        return self.places.path("field", name).absolute()

    def computer(self, machine: int) -> Computer:
        """With the calibration's whole path. Raises InputError if it is not in the fleet, or lacks a port."""
        if machine != GROUND_ID and machine not in self.aircraft:
            raise InputError(
                f"{self.places.of('fleet')}: there is no aircraft {machine}. "
                f"Name one of {', '.join(map(str, self.aircraft))}, or add it to the fleet."
            )
        values = self.field.model_dump(include=set(Computer.model_fields))
        for key, own in self.field.machines.get(machine, Computer()).model_dump(exclude_unset=True).items():
            values[key] = values[key] | own if isinstance(own, dict) else own
        for key in ("interface",) if machine == GROUND_ID else ("interface", "port"):
            if not values[key]:
                raise InputError(
                    f"{self.places.of('field')}: machine {machine} has no {key}. "
                    f"Set field.{key}, or field.machines.{machine}.{key}."
                )
        if calibration := values["video"]["calibration"]:
            values["video"]["calibration"] = str(self.file(calibration))
        return Computer(**values)

    def key(self) -> str:
        if not self.key_file.exists():
            raise InputError(
                f"{self.key_file}: the fleet's key is missing. Copy it from the ground station, where "
                "`covey console` and `covey bundle` make it."
            )
        if len(key := read_text(self.key_file, MOST_KEY_BYTES).strip()) < LEAST_KEY_CHARACTERS:
            raise InputError(
                f"{self.key_file}: too short for a key. Delete it, and the ground makes another."
            )
        return key

    def make_key(self) -> None:
        """Unless there is one."""
        if not self.key_file.exists():
            try:
                self.key_file.touch(0o600)
                self.key_file.write_text(secrets.token_hex() + "\n", "utf-8")
            except OSError as error:
                raise InputError(f"{self.key_file}: {error.strerror}. Change field.key_file.") from None
            print(f"Made the fleet's key, {self.key_file}. Every aircraft needs a copy.", flush=True)

    def own_parameters(self, machine: int, boot: int) -> dict[str, Any]:
        """Those that a simulation would not take from the same file."""
        return {
            "identity": Identity(id=machine, boot=boot),
            "budget_bytes_per_s": self.link_bytes_per_s,
            "autopilot": self.computer(machine).autopilot,
            "detector": self.detector,
            "vision": self.scenario.fleet.vision,
        }

    def carrier(self, machine: int, hear: Callable[[bytes], None]) -> Carrier:
        return Carrier(self.computer(machine).interface, self.field.group, self.field.group_port, hear)


def read_real_fleet(path: Path) -> RealFleet:
    scenario, places = load_config(path, Scenario, (), Typing())
    if scenario.field is None:
        raise InputError(
            f"{path}: it has no `field` section, so its fleet is simulated. "
            f"Add one, as in {CONFIG / 'fleets/field.yaml'}."
        )
    fleet, problems = RealFleet(path.absolute(), scenario, scenario.field, places), []
    if not fleet.aircraft:
        problems.append(f"{places.of('fleet')}: a real fleet needs fleet.count or fleet.aircraft. Give one.")
    for stranger in sorted(set(fleet.field.machines) - {GROUND_ID, *fleet.aircraft}):
        place = places.of(f"field.machines.{stranger}")
        problems.append(f"{place}: aircraft {stranger} is not in the fleet. Add it, or correct the id.")
    if scenario.terrain.relief_m and not scenario.terrain.file:
        problems.append(
            f"{places.of('terrain.relief_m')}: a real fleet cannot fly over made-up hills. Give terrain.file."
        )
    if fleet.link_bytes_per_s < MIN_BUDGET_BYTES_PER_S:
        problems.append(
            f"{places.of('radio.budget_bytes_per_s')}: Zenoh takes {OVERHEAD_BYTES_PER_S} bytes a second of "
            f"the budget. Raise it to {MIN_BUDGET_BYTES_PER_S + OVERHEAD_BYTES_PER_S} or more."
        )
    if problems:
        raise InputError(*problems)
    return fleet
