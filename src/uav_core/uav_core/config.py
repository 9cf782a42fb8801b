"""Settings from a YAML file and --set options, checked against a pydantic model.

The file is read into a tree that remembers each value's origin; overrides are written into it, presets
are unfolded in it, and pydantic checks the result. Every problem is then reported at its origin.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError

from uav_core.config_problems import Key, did_you_mean, explain
from uav_core.errors import InputError
from uav_core.yaml_tree import Node, Origin, parse, read_mapping

MAX_PRESET_CHAIN = 8


class Settings(BaseModel):
    """The base of every settings model: frozen, with no unknown keys, NaN or infinity."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


@dataclass(frozen=True, slots=True)
class Preset:
    """Marks a field, `Annotated[Airframe, Preset(folder)]`, that load_config may fill from another file.

    Its value is the name of a YAML file in `folder`, the path of one elsewhere, or a mapping. A mapping
    with `like: NAME_OR_PATH` starts from that file. The field's default may be a name.
    """

    folder: Path


@dataclass(frozen=True, slots=True)
class Places:
    """Where each setting was written. Keys are dotted, as in "fleet.aircraft.2.id"."""

    _root: Node

    def of(self, key: str) -> str:
        """A place such as "file.yaml:14" or "--set key=value"; the nearest parent's for a key not given."""
        return str(self._nearest(key)[0].origin)

    def path(self, key: str, value: str) -> Path:
        """The file that `value` names: beside the YAML file, or from the working directory after --set."""
        return _file_named(value, self._nearest(key)[0].origin)

    @contextmanager
    def blamed(self, key: str) -> Iterator[None]:
        """Puts the key's place before each problem of an InputError."""
        try:
            yield
        except InputError as error:
            raise InputError(*(f"{self.of(key)}: {problem}" for problem in error.problems)) from None

    def overridden(self, key: str) -> bool:
        """Whether --set gave this key."""
        node, given = self._nearest(key)
        return given and node.origin.is_override

    def _nearest(self, key: str) -> tuple[Node, bool]:
        node = self._root
        for part in key.split("."):
            child = node.child(part)
            if child is None:
                return node, False
            node = child
        return node, True


def load_config[T: BaseModel](
    path: Path, model: type[T], overrides: Sequence[str] = (), context: Any = None
) -> tuple[T, Places]:
    """Read `path`, apply `overrides` ("a.b.c=VALUE"), and raise one InputError for all that is wrong."""
    problems: list[str] = []
    root = read_mapping(path, problems)
    for override in overrides:
        try:
            _apply(override, root, problems)
        except InputError as error:
            problems += error.problems
    walk = _ModelWalk(problems)
    walk.visit(root, model, ())
    try:
        settings = model.model_validate(root.plain(), context=context)
    except ValidationError as error:
        problems += explain(error, root, walk.models, already_reported=walk.failed)
    if problems:
        raise InputError(*dict.fromkeys(problems))
    return settings, Places(root)


def _file_named(name: str, origin: Origin) -> Path:
    return Path.home() / name[2:] if name.startswith("~/") else origin.folder / name


class _Partial(dict[str, Node]):
    """A mapping that --set made on the way to a key: it changes what is there instead of replacing it."""


def _apply(override: str, root: Node, problems: list[str]) -> None:
    origin = Origin(f"--set {override}", is_override=True)
    key, equals, text = override.partition("=")
    parts = key.strip().replace("[", ".").replace("]", "").split(".")
    if not equals or not all(parts):
        raise InputError(f"{origin}: not of the form KEY=VALUE. Write it like --set fleet.count=4.")
    value = parse(text, origin, problems)
    node = root
    for depth, part in enumerate(parts):
        if isinstance(node.value, list):
            if node.child(part) is None:
                raise InputError(
                    f"{origin}: {'.'.join(parts[:depth])} is a list of {len(node.value)}, counted from 0, "
                    f"and has no item '{part}'. Name an item that exists, or set the whole list."
                )
        elif isinstance(node.value, str):  # a preset's name, if anything
            node.value = _Partial(like=Node(node.value, node.origin))
            node.origin = origin
        elif not isinstance(node.value, dict):
            node.value, node.origin = _Partial(), origin
        child = value if depth == len(parts) - 1 else node.child(part) or Node(None, origin)
        if isinstance(node.value, list):
            node.value[int(part)] = child
        else:
            node.value[part] = child
        node = child


@dataclass(slots=True)
class _ModelWalk:
    """Walks the tree beside the model's types, unfolding presets and noting each mapping's model."""

    problems: list[str]
    models: dict[Key, list[type[BaseModel]]] = field(default_factory=dict)
    failed: set[Key] = field(default_factory=set)

    def visit(self, node: Node, kind: Any, key: Key, default: Any = None) -> None:
        container, arguments = get_origin(kind), get_args(kind)
        if container is Annotated:
            for marker in arguments[1:]:
                if isinstance(marker, Preset):
                    self._unfold(node, marker, key, default)
            self.visit(node, arguments[0], key)
        elif container in (Union, UnionType):
            if not (bool in arguments and isinstance(node.value, bool)) and node.value is not None:
                for alternative in arguments:
                    self.visit(node, alternative, key, default)
        elif container in (list, tuple, Sequence) and isinstance(node.value, list) and arguments:
            one_each = container is tuple and arguments[-1] is not Ellipsis
            for index, item in enumerate(node.value[: len(arguments)] if one_each else node.value):
                self.visit(item, arguments[index if one_each else 0], (*key, index))
        elif container in (dict, Mapping) and isinstance(node.value, dict) and arguments:
            for name, item in node.value.items():
                self.visit(item, arguments[1], (*key, name))
        elif container is None and isinstance(kind, type) and issubclass(kind, BaseModel):
            self._visit_model(node, kind, key)
        elif container is Literal and isinstance(node.value, str) and node.value.lower() in arguments:
            node.value = node.value.lower()
        elif kind in (int, float) and isinstance(node.value, bool):
            node.value = str(node.value).lower()  # pydantic would take true for 1

    def _visit_model(self, node: Node, model: type[BaseModel], key: Key) -> None:
        if node.value is None:  # a section whose lines are all commented out
            node.value = {}
        if not isinstance(node.value, dict):
            return
        self.models.setdefault(key, []).append(model)
        for name, info in model.model_fields.items():
            presets = [marker for marker in info.metadata if isinstance(marker, Preset)]
            if presets and name not in node.value and isinstance(info.default, str):
                node.value[name] = Node(info.default, Origin(f"the default of {name}"))
            if name in node.value:
                self.visit(node.value[name], info.rebuild_annotation(), (*key, name), info.default)
            elif isinstance(info.default, BaseModel):  # a stray key may belong in this absent section
                self.models.setdefault((*key, name), []).append(type(info.default))

    def _unfold(self, node: Node, preset: Preset, key: Key, default: Any) -> None:
        if isinstance(node.value, str):
            node.value = {"like": Node(node.value, node.origin)}
        elif isinstance(node.value, _Partial) and isinstance(default, str):
            node.value.setdefault("like", Node(default, node.origin))
        try:
            for _ in range(MAX_PRESET_CHAIN):
                if not isinstance(node.value, dict) or "like" not in node.value:
                    return
                like = node.value.pop("like")
                base = read_mapping(_preset_file(like, preset, key), self.problems)
                node.value = _merged(base, node).value
            raise InputError(f"{like.origin}: presets are like each other in a circle. Remove one 'like'.")
        except InputError as error:
            self.problems += error.problems
            self.failed.add(key)


def _preset_file(like: Node, preset: Preset, key: Key) -> Path:
    name = str(like.plain())
    shipped = {file.stem: file for file in sorted(preset.folder.glob("*.yaml"))}
    if name.lower() in shipped:
        return shipped[name.lower()]
    file = _file_named(name, like.origin)
    if os.path.isfile(file):
        return file
    raise InputError(
        f"{like.origin}: {'.'.join(map(str, key))} is '{name}', which is neither a shipped name "
        f"({', '.join(shipped)}) nor a file. {did_you_mean(name, shipped) or f'Looked for {file}.'}"
    )


def _merged(base: Node, changes: Node) -> Node:
    old, new = base.value, changes.value
    if isinstance(new, _Partial) and isinstance(old, str):  # a preset within a preset
        return Node({"like": base} | new, changes.origin)
    if isinstance(new, _Partial) and isinstance(old, list) and all(map(base.child, new)):
        items = [_merged(item, new.get(str(index), item)) for index, item in enumerate(old)]
        return Node(items, base.origin)
    if isinstance(new, dict) and isinstance(old, dict):
        changed = {key: _merged(old[key], node) if key in old else node for key, node in new.items()}
        return Node(old | changed, changes.origin)
    return changes
