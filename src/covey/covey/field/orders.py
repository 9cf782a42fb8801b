"""What the console hands a real ground station. It is on disk, so that either can start again."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict

from covey.field.memory import Plain, plain
from covey.scenario.loading import Plan
from uav_core.equipment import Origin

ORDERS_FILE = "orders.json"


class Orders(BaseModel):
    model_config = ConfigDict(ser_json_inf_nan="constants")  # a task may have no deadline

    fleet: str = ""  # its file
    name: str = ""
    origin: Origin = Origin()
    scenario: str = ""  # as JSON, with the console's choices
    terrain: Plain = {}
    mission: Plain = {}
    untold_reports: list[Plain] = []  # of ground that teams have searched

    @classmethod
    def of(cls, fleet: Path, plan: Plan) -> Self:
        return cls(
            fleet=str(fleet),
            name=plan.name,
            origin=plan.world.origin,
            scenario=plan.scenario.model_dump_json(exclude={"field"}),
            terrain=plain(plan.world.terrain),
            mission=plain(plan.mission),
            untold_reports=list(map(plain, plan.team_reports)),
        )
