"""A scenario's tasks, keep-outs and events, and the orders that its tasks become."""

import math
from collections.abc import Sequence
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from covey.scenario.keep_outs import KeepOut
from covey.scenario.positions import Position
from covey_sim.radio import Radio
from formation_control.settings import Formation
from mission_control.orders import MAX_PRIORITY, Kind, Order
from uav_core.config import Settings
from uav_core.identity import MAX_AIRCRAFT_ID
from uav_core.messages import Claim, Figure, Report

MAX_CAPABILITIES = 60
MachineId = Annotated[int, Field(ge=0, le=MAX_AIRCRAFT_ID)]
Jump = Annotated[float, Field(ge=-10_000, le=10_000)]
COMMANDS = ("hold", "resume", "return", "land")
# The ground station cannot have these.
AIRCRAFT_FAULTS = ("crash", "gimbal_stuck", "impair", "gps_jump", "drain")
FAULTS = (*AIRCRAFT_FAULTS, "reboot", "radio_off", "radio_on", "partition")


class TaskSettings(Settings):
    kind: Literal["visit", "patrol", "search", "corridor", "orbit", "follow", "line", "return", "formation"]
    name: str = Field("", max_length=100)
    points: tuple[Position, ...] = ()
    priority: int = Field(0, ge=0, le=MAX_PRIORITY)
    earliest_s: float = Field(0.0, ge=0, le=1e6)
    latest_s: float | None = Field(None, gt=0)
    needs: tuple[str, ...] = ()
    aircraft: int | None = Field(None, ge=1, le=MAX_AIRCRAFT_ID)
    laps: int = Field(1, ge=0, le=10_000)
    duration_s: float | None = Field(None, ge=0, le=86_400)
    radius_m: float | None = Field(None, ge=5, le=2000)
    width_m: float = Field(0.0, ge=0)
    formation: Formation | None = None

    @model_validator(mode="after")
    def _only_a_formation_has_its_settings(self) -> Self:
        if self.formation and self.kind != "formation":
            raise ValueError(f"is a {self.kind}, and only a formation can have the key formation")
        return self

    def formation_on(self, radio: Radio) -> Formation:
        """Certified for this radio, unless it describes another."""
        given = self.formation.model_dump(exclude_unset=True) if self.formation else {}
        link = {"radio_range_m": radio.range_m, "radio_delay_s": radio.delay_s}
        return Formation(**link | {"radio_bytes_per_s": radio.budget_bytes_per_s} | given)

    def order(
        self, capabilities: Sequence[str], orbit_s: float, orbit_radius_m: float, radio: Radio
    ) -> Order:
        circles = self.kind in ("orbit", "follow")
        return Order(
            Kind[self.kind.upper()],
            [np.array(self.points)] if self.points else [],
            self.name,
            self.priority,
            self.earliest_s,
            self.latest_s or math.inf,
            bits(self.needs, capabilities),
            self.aircraft or 0,
            self.laps,
            (self.duration_s or orbit_s) if circles else (self.duration_s or 0.0) * (self.kind == "visit"),
            (self.radius_m or orbit_radius_m) * circles,
            self.width_m,
            formation=self.formation_on(radio).model_dump_json(exclude_defaults=True)
            * (self.kind == "formation"),
        )


class Evidence(Settings):
    """The fields of a `Report`."""

    claim: Literal["sighting", "beacon", "rule", "empty"] = "sighting"
    points: tuple[Position, ...] = Field(min_length=1)
    line: bool = False  # three or more points are otherwise an area
    radius_m: float = 0.0
    fade_m: float = 0.0
    outside: bool = False
    count: int = 1
    reliability: float = 0.8
    age_s: float = 0.0
    name: str = ""
    velocity_mps: tuple[float, float] = (0.0, 0.0)

    def report(self) -> Report:
        points_m, figure = (
            np.array(self.points),
            Figure.LINE if self.line else Figure(min(len(self.points), 3) - 1),
        )
        plain_fields = self.model_dump(exclude={"claim", "points", "line", "velocity_mps"})
        shape = figure, points_m, np.array([len(points_m)])
        return Report(
            "", Claim[self.claim.upper()], *shape, velocity_mps=np.array(self.velocity_mps), **plain_fields
        )


class Event(Settings):
    at_s: float = Field(ge=0)
    do: Literal[
        "hold", "resume", "return", "land", "change", "crash", "reboot", "radio_off", "radio_on", "partition",
        "gimbal_stuck", "impair", "gps_jump", "drain", "report", "withdraw",
    ]  # fmt: skip
    aircraft: tuple[MachineId, ...] = ()
    tasks: tuple[TaskSettings, ...] = ()
    keep_outs: tuple[KeepOut, ...] = ()
    layers: tuple[str, ...] | None = None
    text: str = ""
    evidence: Evidence | None = None
    report: int | None = Field(None, ge=1)
    strength: float = Field(1.0, ge=0.2, le=1)
    load: float = Field(1.0, ge=0.5, le=3)
    by_m: tuple[Jump, Jump] | None = None
    battery: float | None = Field(None, ge=0, le=1)

    @model_validator(mode="after")
    def _has_what_it_needs(self) -> Self:
        if self.do in (*AIRCRAFT_FAULTS, "reboot", "partition") and not self.aircraft:
            raise ValueError(f"must list the aircraft for {self.do}")
        if self.do != "change" and (self.tasks or self.keep_outs or self.layers is not None):
            raise ValueError("has tasks, keep_outs or layers, which only a change can have")
        if self.do != "impair" and self.model_fields_set & {"strength", "load"}:
            raise ValueError("has a strength or a load, which only an impairment can have")
        if (self.by_m is None) == (self.do == "gps_jump"):
            raise ValueError("must have by_m: [east, north] if it is a gps_jump, and not otherwise")
        if (self.battery is None) == (self.do == "drain"):
            raise ValueError(
                "must have the share of battery that is left if it is a drain, and not otherwise"
            )
        if bool(self.text) + bool(self.evidence) != (self.do == "report"):
            raise ValueError("must have either text or evidence if it is a report, and neither if not")
        if (self.report is None) == (self.do == "withdraw"):
            raise ValueError("must have the number of a report if it is a withdrawal, and not otherwise")
        return self


def bits(names: Sequence[str], capabilities: Sequence[str]) -> int:
    return sum({1 << capabilities.index(plain(name)) for name in names})


def plain(name: str) -> str:
    return " ".join(name.casefold().split())
