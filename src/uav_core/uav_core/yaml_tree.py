"""YAML as a tree in which every value remembers where it was written."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from uav_core.errors import InputError
from uav_core.textfile import MEGABYTE, read_text

MAX_BYTES = 1 * MEGABYTE
MAX_DEPTH = 32
MAX_VALUES = 200_000  # counted after aliases are expanded

# The scalars of YAML 1.2. PyYAML's own rules read 010 as eight, 1:30 as ninety and 1e3 as text.
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_INTEGER = re.compile(r"[-+]?[0-9]{1,100}")
_DECIMAL = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")

_INDEX = re.compile(r"[0-9]{1,9}")


@dataclass(frozen=True, slots=True)
class Origin:
    """Where a value was written: a line of a file, or a --set option."""

    source: str
    line: int | None = None
    folder: Path = Path()  # what file names written there are relative to
    is_override: bool = False

    def __str__(self) -> str:
        return self.source if self.line is None else f"{self.source}:{self.line}"

    def at(self, mark: Any) -> "Origin":
        return self if self.is_override or mark is None else Origin(self.source, mark.line + 1, self.folder)


@dataclass(slots=True)
class Node:
    value: Any  # a dict or list of Nodes, or a scalar
    origin: Origin

    def child(self, key: str | int) -> "Node | None":
        if isinstance(self.value, dict):
            return self.value.get(str(key))
        if isinstance(self.value, list) and _INDEX.fullmatch(str(key)) and int(key) < len(self.value):
            return self.value[int(key)]
        return None

    def plain(self) -> Any:
        if isinstance(self.value, dict):
            return {key: node.plain() for key, node in self.value.items()}
        if isinstance(self.value, list):
            return [node.plain() for node in self.value]
        return self.value


def read_mapping(path: Path, problems: list[str]) -> Node:
    """A YAML file of keys and values. Problems that leave it readable are added to `problems`."""
    origin = Origin(str(path), folder=path.parent)
    root = parse(read_text(path, MAX_BYTES), origin, problems)
    if root.value is not None and not isinstance(root.value, dict):
        raise InputError(f"{root.origin}: not a file of settings. Write lines of the form 'key: value'.")
    return Node(root.value or {}, origin)


def parse(text: str, origin: Origin, problems: list[str]) -> Node:
    text = text.replace("\u00a0", " ")  # text pasted from a web page is indented with no-break spaces
    try:
        document = yaml.compose(text, Loader=yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        start = origin.at(error.context_mark).line
        context = f" ({error.context}, from line {start})" if start else ""
        fix = "Indent with spaces, not tabs." if "'\\t'" in str(error.problem) else None
        raise InputError(
            f"{origin.at(error.problem_mark)}: not valid YAML: {error.problem}{context}. "
            + (fix or "Check the indentation, colons, brackets and quotes.")
        ) from None
    except (yaml.YAMLError, ValueError):
        raise InputError(f"{origin}: not valid YAML: it holds a control character. Remove it.") from None
    except RecursionError:
        raise InputError(f"{origin}: nested more than {MAX_DEPTH} deep. Flatten it.") from None
    if document is None:
        return Node(None, origin)
    return _Builder(origin, problems).build(document, origin.at(document.start_mark), depth=0)


@dataclass(slots=True)
class _Builder:
    source: Origin
    problems: list[str]
    values_built: int = 0

    def build(self, node: yaml.Node, origin: Origin, depth: int) -> Node:
        self.values_built += 1
        if depth > MAX_DEPTH:
            raise InputError(
                f"{origin}: nested more than {MAX_DEPTH} deep, or an alias holds itself. Flatten it."
            )
        if self.values_built > MAX_VALUES:
            raise InputError(f"{origin}: over {MAX_VALUES:,} values once aliases are expanded. Use fewer.")
        if isinstance(node, yaml.MappingNode):
            return Node(self._mapping(node, depth + 1), origin)
        if isinstance(node, yaml.SequenceNode):
            return Node([self.build(v, self.source.at(v.start_mark), depth + 1) for v in node.value], origin)
        assert isinstance(node, yaml.ScalarNode)
        return Node(node.value if node.style else _scalar(node.value), origin)

    def _mapping(self, node: yaml.MappingNode, depth: int) -> dict[str, Node]:
        own: dict[str, Node] = {}
        merged: dict[str, Node] = {}
        for key_node, value_node in node.value:
            key, origin = key_node.value, self.source.at(key_node.start_mark)
            if not isinstance(key, str):
                raise InputError(f"{origin}: a key here is a list or a mapping. Use a plain name.")
            child = self.build(value_node, origin, depth)
            if key == "<<":
                for parent in child.value if isinstance(child.value, list) else [child]:
                    if not isinstance(parent.value, dict):
                        raise InputError(f"{origin}: '<<' merges only mappings. Name the anchor of one.")
                    merged = parent.value | merged
            elif key in own:
                self.problems.append(f"{origin}: '{key}' is already given at {own[key].origin}. Keep one.")
            else:
                own[key] = child
        return merged | own


def _scalar(text: str) -> Any:
    if _INTEGER.fullmatch(text):
        return int(text)
    if _DECIMAL.fullmatch(text):
        return float(text)
    return _WORDS.get(text.lower(), text)
