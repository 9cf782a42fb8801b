"""Text files of positions: Mission Planner's and MAVProxy's waypoints, fences and polygons, and tables."""

import re
from collections.abc import Iterator
from pathlib import Path

from uav_core.errors import InputError
from uav_core.tables import Column, parse_table
from uav_core.textfile import stated_format
from uav_geo.drawing import Role, Shape
from uav_geo.mission_items import WAYPOINT, Item, item_shapes
from uav_geo.positions import parse_position

COLUMNS = (
    Column("name", ("title", "label", "id"), required=False),
    Column("latitude", ("lat",), unit="deg"),
    Column("longitude", ("lon", "lng", "long"), unit="deg"),
)
TYPED_COLUMNS = COLUMNS[0], Column("position", ("coordinates", "location", "mgrs", "usng", "utm"))
_HEADING = re.compile(r"\b(lat|latitude|position|coordinates|location|mgrs|usng|utm)(_|\b)", re.IGNORECASE)


def text_shapes(text: str, path: Path, notes: list[str]) -> list[Shape]:
    lines = [
        (n, line) for n, whole in enumerate(text.split("\n"), 1) if (line := whole.partition("#")[0].strip())
    ]
    if lines and lines[0][1].upper().startswith("QGC WPL"):
        return list(item_shapes(_items(lines, path), path, notes))
    if stated_format(path) in (".csv", ".tsv") and _HEADING.search(text):
        return _table(text, path)
    if lines and all(line.upper().startswith("RALLY") for _, line in lines):
        rallies = [(n, _position(" ".join(line.split()[1:3]), f"{path}:{n}")) for n, line in lines]
        return [
            Shape("marker", at, f"{path}:{n}", None, {"name": f"rally {n}"}, Role.RALLY) for n, at in rallies
        ]
    points = [_position(line, f"{path}:{n}") for n, line in lines if line.strip(",; \t")]
    # A fence starts with the point to return to, and then closes on its second.
    if len(points) > 4 and (stated_format(path) == ".fen" or points[0] != points[1] == points[-1]):
        back = Shape("marker", points[0], str(path), None, {"name": "return point"}, Role.RALLY)
        return [Shape("polygon", [points[1:]], str(path), role=Role.FENCE), back]
    if len(points) < 3:
        return [Shape("line", points, str(path))] * bool(points)
    return [Shape("polygon", [points], str(path))]


def _items(lines: list[tuple[int, str]], path: Path) -> Iterator[Item | Shape]:
    if lines[0][1].split()[2:] != ["110"]:
        raise InputError(f"{path}:{lines[0][0]}: only version 110 of this format is known. Save it as that.")
    for row, (n, line) in enumerate(lines[1:]):
        try:
            number, _, frame, command, first, _, _, _, *position, _, _ = map(
                float, line.replace(",", ".").split()
            )
            item = Item(int(number), int(frame), int(command), first, *position)
        except (TypeError, ValueError, OverflowError):
            raise InputError(
                f"{path}:{n}: an item needs twelve numbers. Correct it, or save it again."
            ) from None
        if (row, item.number, item.command) != (0, 0, WAYPOINT):
            yield item
        elif item.has_position:
            yield Shape("marker", item.position, f"{path}:{n}", None, {"name": "home"}, Role.HOME)


def _table(text: str, path: Path) -> list[Shape]:
    """A polygon if it closes, markers if each row has a name of its own, and otherwise a line."""
    typed = not re.search(r"\blat(itude)?(_|\b)", text, re.IGNORECASE)
    table = parse_table(text, path, TYPED_COLUMNS if typed else COLUMNS)
    places = [table.place(row) for row in range(len(table))]
    cells = (
        table.text("position")
        if typed
        else map(" / ".join, zip(table.text("latitude"), table.text("longitude"), strict=True))
    )
    points = [_position(str(cell), place) for cell, place in zip(cells, places, strict=True)]
    names = table.text("name").tolist() if "name" in table else []
    if len(points) > 3 and points[0] == points[-1]:
        return [Shape("polygon", [points], str(path))]
    if len(set(names) - {""}) == len(points) and not all(name.isdigit() for name in names):
        return [
            Shape("marker", *each[:2], None, {"name": each[2]})
            for each in zip(points, places, names, strict=True)
        ]
    return [Shape("line", points, str(path))] * bool(points)


def _position(text: str, place: str) -> list[float]:
    if len(re.findall(r"\d\.\d", text)) > 2:
        raise InputError(
            f"{place}: there are more columns than a latitude and a longitude. Remove the others."
        )
    try:
        return list(parse_position(text)[::-1])
    except ValueError as error:
        raise InputError(f"{place}: {text[:60]!r} {error}.") from None
