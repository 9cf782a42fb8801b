"""Which command an aircraft stands under. Each is obeyed once, however often it is heard."""

from mission_control.orders import Order
from uav_core.identity import Identity
from uav_core.messages import Action, Commands, Mission, Receipt


class Obedience:
    def __init__(self, identity: Identity) -> None:
        self._me = identity
        self._action, self._obeyed_ns = Action.RESUME, 0
        self._heard_ns, self._refusal = 0, ""

    def hear(self, commands: Commands, airborne: bool, committed: bool, now_ns: int) -> bool:
        """Whether there is a new one. A `committed` aircraft is on a contingency, and stays on it."""
        rows = (commands.aircraft == self._me.id).nonzero()[0]
        if (
            not len(rows)
            or commands.issued_ns[rows[0]] <= self._heard_ns
            or commands.action[rows[0]] > max(Action)
        ):
            return False
        action, self._heard_ns = Action(commands.action[rows[0]]), int(commands.issued_ns[rows[0]])
        self._refusal, enables = "", action == Action.ENABLE
        action = Action.RESUME if enables else action  # the rest of it is the autopilot's
        # However old, a command to stop still keeps an aircraft on the ground.
        if now_ns > commands.expires_ns[rows[0]] and (airborne or action == Action.RESUME):
            self._refusal = "it had expired"
        elif committed and not enables and action in (Action.RESUME, Action.HOLD):
            self._refusal = "it is flying its contingency"
        else:
            self._action, self._obeyed_ns = action, self._heard_ns
        return True

    def standing(self, mission: Mission, returns: list[Order], now_ns: int) -> Action:
        """The latest of the commands and the mission's own orders to return, since the mission began."""
        if mission.standby:
            return Action.HOLD
        latest = (
            (self._obeyed_ns, self._action) if self._obeyed_ns >= mission.start_ns else (0, Action.RESUME)
        )
        for order in returns:
            from_ns = mission.start_ns + round(order.earliest_s * 1e9)
            if (
                order.aircraft in (0, self._me.id)
                and from_ns <= now_ns <= mission.start_ns + order.latest_s * 1e9
            ):
                latest = max(latest, (from_ns, Action.RETURN))
        return latest[1]

    def receipt(self, mission: Mission | None) -> Receipt:
        held = (mission.id, mission.revision) if mission else (0, 0)
        return Receipt(self._me.id, self._me.boot, *held, self._heard_ns, self._refusal)
