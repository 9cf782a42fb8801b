"""Each component's parameters, from a plan. Components learn all else from messages."""

from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from covey.scenario.schema import Scenario
from covey.wiring import components_in, processes_of
from uav_core.component import Component
from uav_core.config import Settings
from uav_core.equipment import Origin
from uav_core.identity import GROUND_ID, Identity

if TYPE_CHECKING:  # an aircraft does no planning
    from covey.scenario.loading import Plan

LOCKSTEP_KEY = "simulated-fleet-key"  # no secret: the packets never leave the process, and a seed must repeat


def machines_of(plan: "Plan") -> list[int]:
    return [*plan.world.aircraft, GROUND_ID]


def parameters_of(
    scenario: Scenario, origin: Origin, machine: int, key: str = LOCKSTEP_KEY
) -> dict[type[Component[Any]], Settings]:
    own = {"identity": Identity(id=machine), "key": key}
    return {kind: params_for(kind, scenario, origin, own) for kind in components_in(*processes_of(machine))}


def params_for(kind: type[Component[Any]], scenario: Scenario, origin: Origin, own: dict[str, Any]) -> Any:
    """A parameter has one meaning throughout the stack, so each component takes those that it declares."""
    values = {
        "origin": origin,
        "airframe": scenario.fleet.airframe,
        "camera": scenario.fleet.camera,
        "navigation": scenario.fleet.navigation,
        "range_sensor": scenario.fleet.range_sensor,
        "objects": scenario.objects.kind,
        "tracking": scenario.tracking,
        "pointing": scenario.pointing,
        "plugins": scenario.plugins,
        "cutoff_m": scenario.pointing.cutoff_m,
        "budget_bytes_per_s": scenario.radio.budget_bytes_per_s,
    } | own
    return kind.Params(**{name: values[name] for name in kind.Params.model_fields if name in values})


def build_components(plan: "Plan", machine: int, nodes: Collection[str] = ()) -> list[Component[Any]]:
    return [
        kind(params)
        for kind, params in parameters_of(plan.scenario, plan.world.origin, machine).items()
        if not nodes or kind.name in nodes
    ]
