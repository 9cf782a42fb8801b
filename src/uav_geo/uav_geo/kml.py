"""The placemarks of KML and KMZ files."""

import io
import lzma
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from uav_core.errors import InputError
from uav_core.textfile import MEGABYTE
from uav_geo.drawing import Shape, counted
from uav_geo.xmlfile import titled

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
