"""Checks a mission's formations and gains, on the ground. Only this calls a solver."""

from collections.abc import Iterator

from pydantic import ValidationError

from formation_control import bank
from formation_control.certificates import UnstableError
from formation_control.conditions import Conditions
from formation_control.graph import check_consensus
from formation_control.planning import plan
from formation_control.programme import Programme
from formation_control.settings import Follow, Formation, FormationError
from mission_control.orders import Kind, Order
from mission_control.tasks import members_of
from uav_core.equipment import Airframe
from uav_core.messages import Mission


def certified_programme(order: Order, mission: Mission, airframe: Airframe) -> Programme:
    """Raises FormationError."""
    settings, members = Formation.model_validate_json(order.formation or "{}"), members_of(order, mission)
    programme = plan(settings, order.rings[0], Conditions.of(mission, airframe, members))
    try:
        bank.certificate(bank.formation_gains(settings, airframe), airframe)
    except UnstableError as error:
        raise FormationError(f"has gains with no certificate: {error}. Lower them.") from error
    check_consensus(settings, members.tolist(), programme.cast(len(members)), airframe)
    return programme


def follow_dwell_s(mission: Mission, airframe: Airframe) -> float:
    """Raises UnstableError or ValidationError."""
    follow = Follow.model_validate_json(mission.follow or "{}")
    if airframe.fixed_wing or not (follow.bank or Kind.FOLLOW in mission.order_kind):
        return 0.0
    return bank.certificate(bank.follow_gains(follow), airframe, follow.mixing == "blend").dwell_s


def follow_faults(mission: Mission, airframe: Airframe) -> Iterator[str]:
    try:
        follow_dwell_s(mission, airframe)
    except ValidationError as error:
        yield f"the follow settings cannot be read: {first_fault(error)}."
    except UnstableError as error:
        yield f"the bank has no certificate: {error}. Lower the gains, or bring them closer together."


def first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    return " ".join([*map(str, fault["loc"]), fault["msg"].lower()])
