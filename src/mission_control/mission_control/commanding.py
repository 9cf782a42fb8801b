"""The ground's side of commands: the newest to each aircraft, and what has become of it."""

from typing import NamedTuple

import numpy as np

from uav_core.component import to_ns
from uav_core.messages import Action, Commands, CommandStatus, Outcome, Receipt

# A late return is still safe to obey. A late resume could undo what the operator has since decided.
LIFE_S = {
    Action.RESUME: 5.0,
    Action.ENABLE: 5.0,
    Action.HOLD: 30.0,
    Action.RETURN: 3600.0,
    Action.LAND: 3600.0,
}
SILENT_AFTER_NS = to_ns(4.0)


class Issued(NamedTuple):
    issued_ns: int
    expires_ns: int
    action: Action


class Commanding:
    def __init__(self) -> None:
        self._issued: dict[int, Issued] = {}
        self.receipts: dict[int, Receipt] = {}

    def issue(self, action: Action, aircraft: list[int], life_s: float, now_ns: int) -> Commands:
        issued_ns = max([now_ns, *(each.issued_ns + 1 for each in self._issued.values())])
        self._issued |= dict.fromkeys(
            aircraft, Issued(issued_ns, now_ns + to_ns(life_s or LIFE_S[action]), action)
        )
        return Commands(np.array(list(self._issued)), *np.array(list(self._issued.values())).T)

    def adopt(self, commands: Commands) -> None:
        """Those of an earlier boot still stand."""
        columns = commands.aircraft, commands.issued_ns, commands.expires_ns, commands.action
        for aircraft, issued_ns, expires_ns, action in zip(*(each.tolist() for each in columns), strict=True):
            heard = Issued(issued_ns, expires_ns, Action(action))
            self._issued[aircraft] = max(self._issued.get(aircraft, heard), heard)

    def outcomes(self, now_ns: int) -> dict[int, tuple[Issued, Outcome]]:
        return {name: (each, self._outcome(name, each, now_ns)) for name, each in self._issued.items()}

    def status(self, now_ns: int) -> CommandStatus:
        rows = [
            (name, each.issued_ns, each.action, outcome)
            for name, (each, outcome) in self.outcomes(now_ns).items()
        ]
        return CommandStatus(now_ns, *np.array(rows, int).reshape(-1, 4).T)

    def _outcome(self, aircraft: int, command: Issued, now_ns: int) -> Outcome:
        receipt = self.receipts.get(aircraft)
        if receipt and receipt.issued_ns == command.issued_ns:
            return Outcome.REFUSED if receipt.refusal else Outcome.DONE
        if now_ns > command.expires_ns:
            return Outcome.FAILED
        return Outcome.SILENT if now_ns - command.issued_ns >= SILENT_AFTER_NS else Outcome.SENT
