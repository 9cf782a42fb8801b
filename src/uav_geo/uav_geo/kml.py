"""The placemarks of KML and KMZ files, read and written."""

import io
import lzma
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement

import shapely

from uav_core.errors import InputError
from uav_core.textfile import MEGABYTE
from uav_geo.drawing import Shape, ToWrite, counted
from uav_geo.geodesy import LocalFrame
from uav_geo.xmlfile import add_text, titled, write_xml

UNREAD = {"networklink": "network link", "groundoverlay": "ground overlay", "model": "3-D model"}


def unzipped(content: bytes, path: Path, max_bytes: int) -> bytes:
    """A KMZ's main document: doc.kml, or else the first that is nearest its root."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            names = [name for name in archive.namelist() if name.lower().endswith(".kml")]
            if not names:
                raise InputError(f"{path}: there is no KML file in it. Export it as KML or GeoJSON.")
            with archive.open(
                min(names, key=lambda name: (name.count("/"), name.lower() != "doc.kml"))
            ) as stream:
                document = stream.read(max_bytes + 1)
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError, ValueError):
        raise InputError(f"{path}: not a whole KMZ file, or locked by a password. Export it again.") from None
    if len(document) > max_bytes:
        raise InputError(
            f"{path}: unpacks to over the limit of {max_bytes / MEGABYTE:g} MB. Keep what you need."
        )
    return document


def kml_shapes(root: Element, path: Path, notes: list[str]) -> Iterator[Shape]:
    if unread := Counter(UNREAD[each.tag] for each in root.iter() if each.tag in UNREAD):
        notes.append(f"{path}: left out {', '.join(counted(count, kind) for kind, count in unread.items())}.")
    for placemark in root.iter("placemark"):
        place, name = titled(placemark)
        data = {
            each.get("name", ""): each.findtext("value") for each in placemark.iterfind("extendeddata/data")
        }
        data |= {each.get("name", ""): each.text for each in placemark.iterfind("extendeddata/*/simpledata")}
        found = list(_geometries(placemark)) or [("empty feature", None)]
        yield from (
            Shape(kind, coordinates, place, None, data | name if name["name"] else data)
            for kind, coordinates in found
        )


def _geometries(parent: Element) -> Iterator[tuple[str, object]]:
    for each in parent:
        if each.tag in ("multigeometry", "multitrack"):
            yield from _geometries(each)
        elif each.tag == "polygon":
            rings = [
                *each.iterfind("outerboundaryis/linearring"),
                *each.iterfind("innerboundaryis/linearring"),
            ]
            yield "polygon", [_positions(ring) for ring in rings] or [[]]
        elif each.tag == "track" and (fixes := [(fix.text or "").split() for fix in each.iterfind("coord")]):
            yield "line", [fix for fix in fixes if fix]  # an empty one is a gap
        elif each.tag in ("linestring", "linearring") and (positions := _positions(each)):
            yield "line", positions
        elif each.tag == "point" and (positions := _positions(each)):
            yield "marker", positions[0]


def _positions(geometry: Element) -> list[list[str]]:
    """Spaces part the positions, but Google Earth also forgives them beside a comma."""
    text = re.sub(r" ?, ?", ",", " ".join((geometry.findtext("coordinates") or "").split()))
    return [position.split(",") for position in text.split()]


def write_kml(path: Path, frame: LocalFrame, shapes: ToWrite) -> None:
    """A folder for each `kind` among their properties. Polygons are clear, so that the ground shows."""
    root = Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    document = SubElement(root, "Document")
    add_text(SubElement(SubElement(document, "Style", id="clear"), "PolyStyle"), "color", "30ffffff")
    add_text(SubElement(SubElement(document, "Style", id="gap"), "PolyStyle"), "color", "903ba5ed")
    folders: dict[str, Element] = {}
    for shape, (_, values) in zip(frame.on_earth([each for each, _ in shapes]), shapes, strict=True):
        if (kind := values["kind"]) not in folders:
            add_text(folders.setdefault(kind, SubElement(document, "Folder")), "name", kind)
        placemark = SubElement(folders[kind], "Placemark")
        add_text(placemark, "name", values["title"])
        add_text(placemark, "styleUrl", "#gap" if values["title"] == "not searched" else "#clear")
        data = SubElement(placemark, "ExtendedData")
        for key, value in values.items():
            if key != "title" and value is not None:
                add_text(SubElement(data, "Data", name=key), "value", value)
        parts = shapely.get_parts(shape)
        parent = SubElement(placemark, "MultiGeometry") if len(parts) > 1 else placemark
        for part in parts:
            _add_geometry(SubElement(parent, part.geom_type), part)
    write_xml(path, root)


def _add_geometry(element: Element, shape: Any) -> None:
    for number, ring in enumerate(shapely.get_rings(shape)):
        _add_geometry(
            SubElement(SubElement(element, "innerBoundaryIs" if number else "outerBoundaryIs"), "LinearRing"),
            ring,
        )
    if shape.geom_type != "Polygon":
        add_text(element, "coordinates", " ".join(f"{x:.7f},{y:.7f}" for x, y in shape.coords))
