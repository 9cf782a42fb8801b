"""Words pydantic's findings as "place: what is wrong. The fix."."""

import difflib
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ValidationError

from uav_core.units import FRACTION, PER_CENT, split_key, split_value
from uav_core.yaml_tree import Node

Key = tuple[str | int, ...]

MAX_PROBLEMS_SHOWN = 50
_BOUNDS = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}
# By the first word of pydantic's name for a value of the wrong type.
_TYPES = {
    "bool": "true or false",
    "dict": "keys and values, indented below it",
    "float": "a number",
    "int": "a whole number",
    "list": "a list, such as [1, 2]",
    "model": "keys and values, indented below it",
    "path": "a file name",
    "string": "text",
    "tuple": "a list, such as [1, 2]",
}


@dataclass(frozen=True, slots=True)
class _Finding:
    key: Key
    node: Node  # for a missing key, its parent
    kind: str
    context: Mapping[str, Any]
    message: str

    @property
    def name(self) -> str:
        return ".".join(map(str, self.key))

    @property
    def field(self) -> str:
        return next((part for part in reversed(self.key) if isinstance(part, str)), "")

    @property
    def wanted(self) -> str | None:
        """What should stand here, if the value is of another kind altogether."""
        if self.kind in ("literal_error", "enum"):
            return str(self.context["expected"])
        if self.kind.endswith(("_type", "_parsing", "_from_float")):
            return _TYPES.get(self.kind.split("_")[0])
        return "a finite number" if self.kind == "finite_number" else None


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    closest = _closest(word, choices)
    return f"Did you mean '{closest}'?" if closest else ""


def explain(
    error: ValidationError,
    root: Node,
    models: Mapping[Key, list[type[BaseModel]]],
    already_reported: Collection[Key],
) -> list[str]:
    """One sentence or two for each mistake. `models` says which model each mapping was checked against."""
    by_key: dict[Key, list[_Finding]] = {}
    for details in error.errors():
        key, node = _locate(details["loc"], root, missing=details["type"] == "missing")
        if not any(key[: len(failed)] == failed for failed in already_reported):
            finding = _Finding(key, node, details["type"], details.get("ctx", {}), details["msg"])
            by_key.setdefault(key, []).append(finding)
    parents = {key[:length] for key in by_key for length in range(len(key))}

    problems: dict[Key, str] = {}
    misspelt: set[Key] = set()
    for key, findings in by_key.items():
        # A union fails once for each alternative; the one that took the value's type is the one meant.
        finding = next((f for f in findings if not f.wanted), findings[0])
        fields = {n: info for model in models.get(key[:-1], ()) for n, info in model.model_fields.items()}
        bounds = _bounds(fields[finding.field].metadata) if finding.field in fields else {}
        if finding.kind == "extra_forbidden":
            meant, text = _unknown_key(finding, list(fields), models)
            misspelt.add((*key[:-1], meant))
        elif not finding.wanted:
            text = _wrong_value(finding, bounds)
        elif key not in parents:
            text = _wrong_type(findings)
        else:
            continue
        problems[key] = f"{finding.node.origin}: {text}"
    shown = [
        text for key, text in problems.items() if not (key in misspelt and by_key[key][0].kind == "missing")
    ]
    if len(shown) > MAX_PROBLEMS_SHOWN:
        shown[MAX_PROBLEMS_SHOWN:] = [
            f"{root.origin}: and {len(shown) - MAX_PROBLEMS_SHOWN:,} more problems."
        ]
    return shown


def _locate(location: Key, root: Node, missing: bool) -> tuple[Key, Node]:
    """The key and node that pydantic means, without the labels it gives a union's alternatives."""
    key: list[str | int] = []
    node = root
    for part in location[:-1] if missing else location:
        if child := node.child(part):
            key.append(part)
            node = child
    return ((*key, location[-1]) if missing else tuple(key)), node


def _unknown_key(
    finding: _Finding, known: list[str], models: Mapping[Key, list[type[BaseModel]]]
) -> tuple[str, str]:
    """The key that was probably meant, if any, and the problem."""
    problem = f"unknown key '{finding.name}'."
    stem, unit = split_key(finding.field)
    for name in known:
        known_stem, wanted = split_key(name)
        if wanted and known_stem == stem:
            value = finding.node.value
            number = unit.convert(value, wanted) if unit and isinstance(value, int | float) else None
            fix = f"Use '{name}'." if number is None else f"Write '{name}: {number:.7g}'."
            return name, f"{problem} Covey takes this in {wanted.name}. {fix}"
    elsewhere = [
        ".".join(map(str, (*key, finding.field)))
        for key, candidates in models.items()
        if any(finding.field in model.model_fields for model in candidates)
    ]
    if meant := _closest(finding.field, known):
        return meant, f"{problem} Did you mean '{meant}'?"
    if elsewhere:
        return "", f"{problem} Did you mean '{elsewhere[0]}'? Check the indentation."
    return "", f"{problem} The keys here are {', '.join(known)}."


def _wrong_type(findings: list[_Finding]) -> str:
    finding = findings[0]
    value, unit = finding.node.value, split_key(finding.field)[1]
    problem = f"{finding.name} is {_shown(value)}"
    wanted = " or ".join(dict.fromkeys(str(f.wanted) for f in findings))
    if "number" in wanted and isinstance(value, str):
        if typed := split_value(value):
            unit = unit or (FRACTION if typed[1] is PER_CENT else None)
            if unit and (number := typed[1].convert(typed[0], unit)) is not None:
                return f"{problem}, but takes a plain number, in {unit.name}. Write {number:.7g}."
        if re.fullmatch(r"[-+]?[\d.]+,[\d,.]+", value):
            return f"{problem}. Write the number with a decimal point and no commas."
    in_unit = f", in {unit.name}" if unit and "number" in wanted else ""
    suggestion = did_you_mean(str(value), re.findall(r"'([^']*)'", wanted))
    return f"{problem}. It must be {wanted}{in_unit}. {suggestion}".rstrip()


def _wrong_value(finding: _Finding, field_bounds: dict[str, float]) -> str:
    name, value, context = finding.name, finding.node.value, finding.context
    if finding.kind == "missing":
        if isinstance(finding.key[-1], int):
            return f"{name.rpartition('.')[0]} has only {len(value)} of its values. Add the rest."
        return f"{name} is missing. Add it."
    if finding.kind in ("too_short", "too_long"):
        limit = (
            f"at least {context['min_length']}"
            if "min_length" in context
            else f"at most {context['max_length']}"
        )
        return f"{name} has {len(value)} values. Give {limit}."
    if broken := {bound: context[bound] for bound in _BOUNDS if bound in context}:
        bounds = field_bounds | broken
        allowed = " and ".join(f"{_BOUNDS[b]} {bounds[b]:.10g}" for b in _BOUNDS if b in bounds)
        unit = split_key(finding.field)[1]
        problem = f"{name} is {_shown(value)}. It must be {allowed}{f', in {unit.name}' if unit else ''}."
        is_fraction = not unit and bounds.get("le", bounds.get("lt")) == 1
        if is_fraction and isinstance(value, int | float) and 1 < value <= 100:
            return f"{problem} For {value:g}%, write {value / 100:g}."
        return problem
    message = str(context.get("error", finding.message)).rstrip(".")
    return f"{name}: {message}." if name else f"{message}."


def _bounds(constraints: Iterable[Any]) -> dict[str, float]:
    return {b: getattr(c, b) for c in constraints for b in _BOUNDS if getattr(c, b, None) is not None}


def _closest(word: str, choices: Iterable[str]) -> str | None:
    return next(iter(difflib.get_close_matches(word.lower()[:100], list(choices), n=1, cutoff=0.65)), None)


def _shown(value: Any) -> str:
    if isinstance(value, dict | list):
        return "a list" if isinstance(value, list) else "a mapping"
    return "empty" if value is None else repr(value[:60] if isinstance(value, str) else value)
