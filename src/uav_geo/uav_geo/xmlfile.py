"""A user's XML as a tree, with tags in lower case and without their prefixes. It opens no other file."""

import re
from functools import lru_cache
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, TreeBuilder, indent, tostring
from xml.parsers import expat

from uav_core.errors import InputError

_BRACKETS = str.maketrans("<>", "‹›")
MAX_DEPTH = 64
MAX_ELEMENTS = 2_000_000


def parse_xml(content: bytes, name: str) -> Element:
    """Each element's attribute `place` is the file's `name` and its line."""
    parser, tree, depth, count = expat.ParserCreate(), TreeBuilder(), 0, 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth, count
        depth, count = depth + 1, count + 1
        if depth > MAX_DEPTH or count > MAX_ELEMENTS:
            limit = f"{MAX_DEPTH} levels" if depth > MAX_DEPTH else f"{MAX_ELEMENTS:,} elements"
            raise InputError(
                f"{name}:{parser.CurrentLineNumber}: over the limit of {limit}. Keep what you need."
            )
        attributes["place"] = f"{name}:{parser.CurrentLineNumber}"
        tree.start(_plain(tag), attributes)

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        tree.end(_plain(tag))

    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, tree.data
    feed(parser, content, name)
    return tree.close()


def feed(parser: expat.XMLParserType, content: bytes, name: str) -> None:
    """Run a parser whose handlers are set. Entities are refused."""

    def refuse(*_: object) -> None:
        raise InputError(f"{name}:{parser.CurrentLineNumber}: defines an XML entity. Remove the DOCTYPE.")

    parser.EntityDeclHandler = refuse
    try:
        parser.Parse(content.lstrip(), True)
    except InputError:
        raise
    except (expat.ExpatError, LookupError, ValueError) as error:  # the last two: an unknown encoding
        raise InputError(
            f"{name}:{parser.CurrentLineNumber}: not whole XML ({error}). Export it again."
        ) from None
    finally:  # the handlers refer to the parser, and that cycle would keep all that they built
        parser.StartElementHandler = parser.EndElementHandler = None
        parser.CharacterDataHandler = parser.EntityDeclHandler = None


def titled(element: Element) -> tuple[str, dict[str, str]]:
    """Its place with its name, and its name as a property."""
    name = (element.findtext("name") or "").strip()
    return element.attrib["place"] + (f" ({name[:40]!r})" if name else ""), {"name": name}


def write_xml(path: Path, root: Element) -> None:
    indent(root)
    path.write_bytes(tostring(root, "utf-8", xml_declaration=True) + b"\n")


def add_text(parent: Element, tag: str, value: object) -> None:
    """Map viewers show this text as HTML once it is unescaped, so it keeps no angle brackets."""
    SubElement(parent, tag).text = re.sub(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]", " ", str(value)).translate(
        _BRACKETS
    )


@lru_cache(256)  # also makes all of a kind share one string
def _plain(tag: str) -> str:
    return tag.rpartition(":")[2].lower()
