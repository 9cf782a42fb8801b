"""The few pieces of SDF that all the models are made from."""

from collections.abc import Iterable
from typing import Any
from xml.etree.ElementTree import Element

Colour = tuple[float, float, float]


def element(tag: str, *children: Element, name: str = "", type: str = "", **values: Any) -> Element:
    """Each value becomes a child with that text."""
    made = Element(tag, {key: text for key, text in (("name", name), ("type", type)) if text})
    for key, value in values.items():
        leaf = Element(key)
        many = isinstance(value, Iterable) and not isinstance(value, str)
        leaf.text = " ".join(map(str, value)) if many else str(value)
        made.append(leaf)
    made.extend(children)
    return made


def plugin(system: str, *children: Element, library: str, **values: Any) -> Element:
    made = element("plugin", *children, name=f"gz::sim::systems::{system}", **values)
    made.set("filename", f"gz-sim-{library}-system")
    return made


def visual(shape: str, colour: Colour, *pose: float, glowing: bool = False, **sizes: Any) -> Element:
    """Its pose is x, y, z, roll, pitch and yaw, as far as they are given."""
    black = (0, 0, 0)
    lit, emitted = (black, colour) if glowing else (colour, black)
    material = element("material", ambient=(*lit, 1), diffuse=(*lit, 1), emissive=(*emitted, 1))
    geometry = element("geometry", element(shape, **sizes))
    return element("visual", geometry, material, pose=(*pose, *[0] * (6 - len(pose))), cast_shadows=0)


def link(name: str, *children: Element, **values: Any) -> Element:
    made = element("link", *children, name=name, **values)
    for number, each in enumerate(made.iter("visual")):
        each.set("name", f"visual{number}")
    return made


def prop(name: str, *children: Element, pose: Iterable[float] = (0,) * 6) -> Element:
    """A model that physics leaves where it is put."""
    return element("model", link("body", *children), name=name, static=1, pose=pose)
