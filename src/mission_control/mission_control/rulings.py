"""The operator's rulings on finds. The fleet holds them, so they outlive the ground station."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from uav_core import topics
from uav_core.component import Component, on, serves
from uav_core.config import Settings
from uav_core.identity import Identity
from uav_core.messages import Finds, Judgement, Ruling, Rulings, Verdict

# A find further than this, and three sigmas, from where it was rejected may be something else.
SAME_PLACE_M = 15.0
MAX_LOOKS = 255
MILLISECOND_NS = 1_000_000  # the radio's resolution


class Decision(NamedTuple):
    """The fields of a row of `Rulings`. Of two on one find, the greater stands."""

    made_ns: int
    find: int
    ruling: int
    looks: int
    position_m: list[float]


def decisions_in(rulings: Rulings) -> Iterator[Decision]:
    return map(Decision, *(getattr(rulings, name).tolist() for name in Decision._fields))


def newest(decisions: Iterable[Decision], same_as: Mapping[int, int] | None = None) -> dict[int, Decision]:
    """By find."""
    return {(same_as or {}).get(each.find, each.find): each for each in sorted(decisions)}


def ruled(finds: Finds, decisions: Mapping[int, Decision]) -> Finds:
    ruling, looks = finds.ruling.copy(), finds.looks.copy()
    for row, find in enumerate(finds.id.tolist()):
        if decision := decisions.get(find):
            moved = (
                math.dist(decision.position_m, finds.position_m[row]) > SAME_PLACE_M + 3 * finds.sigma_m[row]
            )
            ruling[row] = Ruling.NONE if moved and decision.ruling == Ruling.REJECTED else decision.ruling
            looks[row] = decision.looks
    return replace(finds, ruling=ruling, looks=looks)


class FindDeskParams(Settings):
    identity: Identity = Identity()


class FindDesk(Component[FindDeskParams]):
    name = "find_desk"
    Params = FindDeskParams
    outputs = (topics.TOLD_RULINGS,)

    def __init__(self, params: FindDeskParams) -> None:
        super().__init__(params)
        self._finds: Finds | None = None
        self._made: dict[int, Decision] = {}  # in this boot
        self._heard: dict[int, Decision] = {}

    @on(topics.FINDS)
    def on_finds(self, finds: Finds, now_ns: int) -> None:
        self._finds = finds

    @on(topics.RULINGS)
    def on_rulings(self, rulings: Rulings, now_ns: int) -> None:
        self._heard = newest([*self._heard.values(), *decisions_in(rulings)])

    @serves(topics.JUDGE_FIND)
    def judge(self, judgement: Judgement, now_ns: int) -> Verdict:
        finds, find = self._finds, judgement.find
        if finds is None or find not in finds.id:
            return Verdict(False, "there is no such find.")
        row, held = finds.id.tolist().index(find), self._made.get(find) or self._heard.get(find)
        held_ns = held.made_ns if held else -MILLISECOND_NS
        made_ns = judgement.made_ns or max(now_ns, held_ns + MILLISECOND_NS)
        made_ns -= made_ns % MILLISECOND_NS
        place_m = judgement.position_m if judgement.made_ns else finds.position_m[row]
        if made_ns > now_ns + 2 * 10**9 or not (np.abs(place_m) < 1e7).all():
            return Verdict(False, "it must have been made by now, and at a place on the map.")
        if made_ns > held_ns:
            looks = max(int(finds.looks[row]), held.looks if held else 0)
            looks = min(looks + (judgement.ruling == Ruling.LOOK_AGAIN), MAX_LOOKS)
            self._made[find] = Decision(made_ns, find, judgement.ruling, looks, place_m.tolist())
            me, columns = self.params.identity, zip(*self._made.values(), strict=True)
            self.publish(topics.TOLD_RULINGS, Rulings(me.id, me.boot, *map(np.array, columns)))
        return Verdict(True, "")
