"""Units that people type, so that a wrong one can be named and converted. Keys end in their unit."""

import math
import re
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Unit:
    name: str
    quantity: str
    in_si: float

    def convert(self, value: float, wanted: "Unit") -> float | None:
        return value * self.in_si / wanted.in_si if self.quantity == wanted.quantity else None


FRACTION = Unit("fractions of 1", "ratio", 1.0)
PER_CENT = Unit("per cent", "ratio", 0.01)

_SPELLINGS = {
    Unit("seconds", "time", 1.0): "s sec secs second seconds",
    Unit("milliseconds", "time", 1e-3): "ms msec millis milliseconds",
    Unit("minutes", "time", 60.0): "min mins minute minutes",
    Unit("hours", "time", 3600.0): "h hr hrs hour hours",
    Unit("metres", "length", 1.0): "m metre metres meter meters",
    Unit("millimetres", "length", 1e-3): "mm",
    Unit("centimetres", "length", 1e-2): "cm",
    Unit("kilometres", "length", 1e3): "km kilometres kilometers",
    Unit("feet", "length", 0.3048): "ft foot feet",
    Unit("miles", "length", 1609.344): "mi mile miles",
    Unit("nautical miles", "length", 1852.0): "nm nmi",
    Unit("metres per second", "speed", 1.0): "mps m/s m_s",
    Unit("kilometres per hour", "speed", 1 / 3.6): "kph kmh kmph km/h km_h",
    Unit("miles per hour", "speed", 0.44704): "mph",
    Unit("knots", "speed", 1852 / 3600): "kn kt kts knot knots",
    Unit("metres per second squared", "acceleration", 1.0): "mps2 m/s2 m/s^2 m/s²",
    Unit("radians", "angle", 1.0): "rad radians",
    Unit("degrees", "angle", math.pi / 180): "deg degree degrees °",
    Unit("radians per second", "turn rate", 1.0): "radps rad/s rad_s rad_per_s",
    Unit("degrees per second", "turn rate", math.pi / 180): "dps degps deg/s °/s deg_s deg_per_s",
    Unit("hertz", "rate", 1.0): "hz fps",
    Unit("pixels", "pixels", 1.0): "px pixels",
    Unit("bits per second", "bit rate", 1.0): "bps bit/s bits_per_s",
    Unit("kilobits per second", "bit rate", 1e3): "kbps kbit/s",
    Unit("megabits per second", "bit rate", 1e6): "mbps mbit/s",
    Unit("bytes per second", "bit rate", 8.0): "bytes_per_s",
    PER_CENT: "% pct percent",
}
UNITS = {spelling: unit for unit, spellings in _SPELLINGS.items() for spelling in spellings.split()}


def split_key(key: str) -> tuple[str, Unit | None]:
    """The stem and unit of a key: "speed" and knots for "speed_kt"."""
    words = key.lower().split("_")
    for start in range(1, len(words)):
        if (unit := UNITS.get("_".join(words[start:]))) and words[start - 1] != "per":
            return "_".join(words[:start]), unit
    return key.lower(), None


def split_value(text: str) -> tuple[float, Unit] | None:
    """The number and unit of a value such as "10 min" or "30%"."""
    match = re.fullmatch(r"([-+]?(?:\d+(?:\.\d*)?|\.\d+))\s*(\D.*)", text.strip())
    unit = UNITS.get(match[2].lower()) if match else None
    return (float(match[1]), unit) if match and unit else None
