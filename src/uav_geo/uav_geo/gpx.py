"""GPX files: their shapes, read and written; or their track points as a table like a CSV file's."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement
from xml.parsers import expat

import numpy as np
import shapely

from uav_core.errors import InputError
from uav_core.tables import MAX_BYTES, MAX_CELL_CHARACTERS, Table
from uav_core.textfile import read_bytes
from uav_geo.drawing import Shape, ToWrite
from uav_geo.geodesy import LocalFrame
from uav_geo.xmlfile import add_text, feed, titled, write_xml

_UNUSED = {"wpt": "waypoints", "rte": "routes"}


def gpx_shapes(root: Element) -> Iterator[Shape]:
    """A track's segments are apart, since its logger was off between them."""
    for each in root:
        place, name = titled(each)
        if each.tag == "wpt":
            yield Shape("marker", [each.get("lon"), each.get("lat")], place, None, name)
        for line in [each] if each.tag == "rte" else each.iterfind("trkseg"):
            if points := [
                (point.get("lon"), point.get("lat")) for point in line if point.tag in ("rtept", "trkpt")
            ]:
                yield Shape("line", points, place, None, name)


def write_gpx(path: Path, frame: LocalFrame, shapes: ToWrite) -> None:
    """Points become waypoints. GPX has no polygons, so their outlines become tracks, as lines do."""
    root = Element("gpx", version="1.1", creator="Covey", xmlns="http://www.topografix.com/GPX/1/1")
    shapes = sorted(shapes, key=lambda each: each[0].geom_type != "Point")  # the order that GPX demands
    for shape, (_, values) in zip(frame.on_earth([each for each, _ in shapes]), shapes, strict=True):
        is_point = shape.geom_type == "Point"
        element = (
            SubElement(root, "wpt", _attributes(shape.x, shape.y)) if is_point else SubElement(root, "trk")
        )
        add_text(element, "name", values["title"])
        add_text(
            element, "desc", ", ".join(f"{key} {value}" for key, value in values.items() if key != "title")
        )
        for line in () if is_point else shapely.get_parts(shape.boundary if shape.area else shape):
            segment = SubElement(element, "trkseg")
            for position in line.coords:
                SubElement(segment, "trkpt", _attributes(*position))
    write_xml(path, root)


def _attributes(longitude_deg: float, latitude_deg: float) -> dict[str, str]:
    return {"lat": f"{latitude_deg:.7f}", "lon": f"{longitude_deg:.7f}"}


def read_gpx(path: Path, notes: list[str]) -> Table:
    """Columns id, time, latitude and longitude. Each track is one object, whatever its segments."""
    tracks = _Tracks(path, expat.ParserCreate())
    tracks.parse(read_bytes(path, MAX_BYTES))
    unused = " and ".join(f"{kind} ({count:,})" for kind, count in tracks.unused.items())
    if not tracks.lines:
        found = f", only {unused}" if unused else ""
        raise InputError(f"{path}: no track points{found}. Export a recorded track, with its times.")
    if unused:
        notes.append(f"{path}: left out {unused}, which are not recorded tracks.")
    uses = Counter(tracks.names)
    names = [
        name if name and uses[name] == 1 else f"{name or 'track'} #{number}"
        for number, name in enumerate(tracks.names, start=1)
    ]
    headings = {"id": "name", "time": "time", "latitude": "lat", "longitude": "lon"}
    return Table(
        path=path,
        header=tuple(headings.values()),
        header_line=1,
        headings=headings,
        cells={"id": [names[track] for track in tracks.track_of_point], **tracks.cells},
        lines=np.array(tracks.lines, dtype=np.int64),
        separator=",",
    )


@dataclass(slots=True)
class _Tracks:
    """It builds no tree, since a recording may be eight times the size of a drawing."""

    path: Path
    parser: expat.XMLParserType
    names: list[str] = field(default_factory=list)
    track_of_point: list[int] = field(default_factory=list)
    cells: dict[str, list[str]] = field(default_factory=lambda: {"time": [], "latitude": [], "longitude": []})
    lines: list[int] = field(default_factory=list)
    unused: Counter[str] = field(default_factory=Counter)
    open_tags: list[str] = field(default_factory=list)
    text: list[str] = field(default_factory=list)

    def parse(self, content: bytes) -> None:
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.CharacterDataHandler = self.text.append
        feed(self.parser, content, str(self.path))

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        self.text.clear()
        if not self.open_tags and tag != "gpx":
            place = f"{self.path}:{self.parser.CurrentLineNumber}"
            raise InputError(f"{place}: this is <{tag}>, not GPX. Export the tracks as GPX or CSV.")
        if tag == "trkpt" and self.names:
            self.track_of_point.append(len(self.names) - 1)
            self.cells["latitude"].append(attributes.get("lat", ""))
            self.cells["longitude"].append(attributes.get("lon", ""))
            self.cells["time"].append("")
            self.lines.append(self.parser.CurrentLineNumber)
        elif tag == "trk":
            self.names.append("")
        elif tag in _UNUSED:
            self.unused[_UNUSED[tag]] += 1
        self.open_tags.append(tag)

    def _end(self, _: str) -> None:
        tag = self.open_tags.pop()
        if tag == "time" and self.open_tags[-1] == "trkpt" and self.lines:
            self.cells["time"][-1] = "".join(self.text)
        elif tag == "name" and self.open_tags[-1] == "trk":
            self.names[-1] = "".join(self.text).strip()[: MAX_CELL_CHARACTERS // 2]
