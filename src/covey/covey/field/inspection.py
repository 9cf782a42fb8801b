"""The checks before launch that only a real fleet needs."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from covey.console.checks import Cell
from covey.field.outfit import SUBJECT, Outfit
from covey.field.roll_call import RollCall
from uav_core import topics
from uav_core.component import Topic

ALERTED = ("radio", "clocks", "cameras")  # in flight too, when they fail


class Inspection:
    def __init__(self, aircraft: list[int], site: int, fleet: int, roll_call: RollCall) -> None:
        """`site` and `fleet` are checksums."""
        self._aircraft, self._site, self._fleet, self._roll_call = aircraft, site, fleet, roll_call
        self._outfits: dict[int, Outfit] = {}
        self._passed: dict[str, bool | None] = {}

    def hear(self, topic: Topic[Any], message: Any) -> None:
        if topic is topics.PEER_BULLETIN and message.subject == SUBJECT:
            with suppress(ValidationError):
                outfit = Outfit.model_validate_json(message.text)
                if outfit.boot >= self._outfits.get(message.sender, outfit).boot:
                    self._outfits[message.sender] = outfit

    def is_site_wanted(self) -> bool:
        return any(each and each.site != self._site for each in self._current().values())

    def checks(self, radio_trouble: str) -> dict[str, Cell]:
        skews = list(self._roll_call.skews().values())
        site_is_held, why = self._of_all(
            lambda each: each.site == self._site, "held by all", "on its way to {}"
        )
        return {
            "radio": (not radio_trouble, radio_trouble or "up"),
            "clocks": (not skews, "; ".join(skews) or "agree"),
            "site": (site_is_held or None, why),
            "fleet_file": self._of_all(
                lambda each: each.fleet == self._fleet, "the same on all", "differs on {}. Copy it there."
            ),
            "cameras": self._of_all(lambda each: each.has_frames, "none is silent", "no frames on {}"),
        }

    def news(self, checks: dict[str, Cell]) -> Iterator[str]:
        for name in ALERTED:
            go, why = checks[name]
            if go is False and self._passed.get(name) is not False:
                yield f"{name.capitalize()}: {why.rstrip('.')}."
            self._passed[name] = go

    def _current(self) -> dict[int, Outfit | None]:
        """None for an aircraft whose present boot has yet to say."""
        held = {name: self._outfits.get(name) for name in self._aircraft}
        boots = self._roll_call.boots
        return {
            name: each if each and each.boot >= boots.get(name, 0) else None for name, each in held.items()
        }

    def _of_all(self, is_good: Callable[[Outfit], bool], good: str, bad: str) -> Cell:
        outfits = self._current()
        if failing := [str(name) for name, each in outfits.items() if each and not is_good(each)]:
            return False, bad.format(f"aircraft {', '.join(failing)}")
        return (True, good) if all(outfits.values()) else (None, "waiting")
