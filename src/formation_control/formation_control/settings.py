"""What an operator may say of a formation, and of the controllers that follow a moving object."""

from typing import Annotated, Literal, Self

from pydantic import Field, ValidationError, model_validator

from uav_core.config import Settings
from uav_core.errors import MessageError
from uav_core.identity import MAX_AIRCRAFT_ID

ShapeName = Literal["line", "column", "wedge", "grid", "circle", "offsets"]
AircraftId = Annotated[int, Field(ge=1, le=MAX_AIRCRAFT_ID)]
Metres = Annotated[float, Field(ge=-10_000, le=10_000)]
Offsets = Annotated[tuple[tuple[Metres, Metres], ...], Field(max_length=MAX_AIRCRAFT_ID)]


class FormationError(ValueError):
    """It cannot be flown. The message goes on from "the formation", and gives a fix."""


class Gains(Settings):
    """Of one sliding controller."""

    surface_per_s: float = Field(gt=0, le=100)
    reach_per_s: float = Field(gt=0, le=100)


class Follow(Settings):
    bank: tuple[Gains, ...] = Field(
        (),
        max_length=8,
        description="Controllers, from the smoothest to the tightest: `{surface_per_s, reach_per_s}`.",
    )
    mixing: Literal["auto", "blend", "switch"] = Field(
        "auto", description="auto blends them if that is proved stable, and otherwise switches."
    )


class Layout(Settings):
    """What is left out stays as it was."""

    shape: ShapeName | None = None
    spacing_m: float | None = Field(None, gt=0, le=2000)
    offsets: Offsets | None = None
    most_in_row: int | None = Field(None, ge=1, le=MAX_AIRCRAFT_ID)
    groups: int | None = Field(None, ge=1, le=10)

    @model_validator(mode="after")
    def _offsets_make_the_shape(self) -> Self:
        if self.shape and (self.shape == "offsets") != bool(self.offsets):
            raise ValueError("must have offsets if its shape is offsets, and not otherwise")
        return self


class Change(Layout):
    at: int = Field(ge=1)  # the number of a point, from 1
    hold_s: float = Field(0.0, ge=0, le=3600)


class Formation(Layout):
    changes: tuple[Change, ...] = Field((), max_length=100)
    members: tuple[AircraftId, ...] = ()
    sweep: bool = False
    speed_mps: float | None = Field(None, ge=0.5)
    turns: Literal["auto", "wheel", "slide"] = "auto"
    turn_radius_m: float | None = Field(None, gt=0, le=10_000)
    scheme: Literal["virtual_structure", "leader_following", "behavioural"] = "virtual_structure"
    waits: bool = True
    cohesion: float = Field(0.6, ge=0, le=10)
    consensus_per_s: float = Field(1.0, gt=0, le=100)
    links: tuple[tuple[AircraftId, AircraftId], ...] = Field((), max_length=2000)
    gains: Gains | None = None
    radio_range_m: float = Field(3000.0, gt=0)
    radio_bytes_per_s: float = Field(900.0, gt=0)
    radio_delay_s: float = Field(0.2, ge=0, le=60)


def read[S: Settings](kind: type[S], text: str) -> S:
    """From the JSON of a message."""
    try:
        return kind.model_validate_json(text or "{}")
    except ValidationError as error:
        raise MessageError(f"its {kind.__name__.lower()} settings cannot be read") from error
