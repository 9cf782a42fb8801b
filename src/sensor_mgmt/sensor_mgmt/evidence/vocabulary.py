"""The words of English reports."""

import re
from collections.abc import Iterable

NUMBERS = dict(
    zip(
        "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "  # noqa: SIM905
        "seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety".split(),
        [*range(1, 21), *range(30, 100, 10)],
        strict=True,
    )
)
MOST = 1e9  # past every limit, and still safe to calculate with
ROUGH_NUMBERS = {
    "half a": 0.5, "half an": 0.5, "a quarter of a": 0.25, "a quarter of an": 0.25, "a couple of": 2,
    "a pair of": 2, "a few": 3, "several": 4, "a group of": 4, "a": 1, "an": 1,
}  # fmt: skip
_POINTS = ["n", "nne", "ne", "ene", "e", "ese", "se", "sse", "s", "ssw", "sw", "wsw", "w", "wnw", "nw", "nnw"]
_WINDS = {"n": "north", "e": "east", "s": "south", "w": "west"}
BEARINGS_DEG = {
    joint.join(_WINDS[letter] for letter in point) if joint is not None else point: 22.5 * i
    for i, point in enumerate(_POINTS)
    for joint in (None, "", " ")
}
CERTAINTIES = {
    0.95: "definitely|certainly|confirmed|always|must be",
    0.7: "probably|likely|usually|mostly|i think|we think",
    0.4: "possibly|possible|maybe|perhaps|might be|may be|could be|unconfirmed",
}
_VEHICLES = "cars?|vans?|trucks?|lorry|lorries|vehicles?"
NOUNS = {
    "person": "persons?|people|man|men|woman|women|child|children|boys?|girls?|walkers?|hikers?|climbers?|"
    "swimmers?|casualty|casualties|someone|somebody",
    "car": _VEHICLES,
    "van": _VEHICLES,
    "truck": _VEHICLES,
    "boat": "boats?|ships?|vessels?|yachts?|dinghy|dinghies|kayaks?|canoes?|ferry|ferries",
    "animal": "animals?|deer|cattle|cows?|sheep|horses?|dogs?|elephants?",
}
ANY_NOUN = "objects?|something"
NOTHING = "nobody|no one|noone|nothing|no signs? of|no"
FILLERS = frozenset(
    "a an the is are was were be been has have had it they there i we saw see seen spotted sighted heard "  # noqa: SIM905
    "reported found last somewhere then and of all every sighting report".split()
)
# Left unread, one of these could turn the meaning round, or be a place or time that was lost.
TELLING = re.compile(
    r"\d.*|not?|never|nor|neither|cannot|\w+n't|without|except|unless|unlikely|doubt\w*|false|wrong|cancel\w*|"
    r"ignore|disregard|or|but|if|ago|yesterday|earlier|morning|night|noon|from|beyond|past|far|left|right|"
    r"behind|above|below|up\w*|down\w*|nobody|nothing|none|empty|clear|hundreds?|thousands?|half|"
    + "|".join([*NUMBERS, *(word for word in BEARINGS_DEG if len(word) > 1)])
)


def either(words: Iterable[str]) -> str:
    """A pattern for any of some phrases, trying the longest first."""
    return "|".join(map(re.escape, sorted(words, key=len, reverse=True)))


_NUMBER_WORD = rf"(?:{either(NUMBERS)}|hundred|thousand)\b"
_ROUGH = f"(?:{either(ROUGH_NUMBERS)})"
NUMBER = rf"(?:\d+(?:\.\d+)?|(?:{_ROUGH} )?{_NUMBER_WORD}(?: (?:and )?{_NUMBER_WORD})*|{_ROUGH})"


def number_in(words: str) -> float:
    """Of text that NUMBER matches."""
    if words[0].isdigit():
        return min(float(words), MOST)
    rough = re.match(rf"{_ROUGH}\b", words)
    total, part = 0.0, float(ROUGH_NUMBERS[rough[0]]) if rough else 0.0
    for place, word in enumerate(words[rough.end() if rough else 0 :].split()):
        if word == "hundred":
            part = 100 * (part or 1)
        elif word == "thousand":
            total, part = total + 1000 * (part or 1), 0.0
        else:
            part = part * bool(place) + NUMBERS.get(word, 0)
    return min(total + part, MOST)
