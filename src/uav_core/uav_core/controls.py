"""What process control may change in flight. The ground and the aircraft both hold to this."""

from collections.abc import Iterator
from typing import Any

from pydantic import ValidationError

from uav_core.component import to_ns
from uav_core.config import Settings
from uav_core.messages import Controls

# None of these keeps an aircraft safe or steers it.
OPTIONAL_NODES = (
    "geolocator", "tracker", "search_map", "fusion", "finds", "evidence", "sensor_manager", "scout",
    "environment",
)  # fmt: skip
# The rest describe the hardware, or underlie the fleet's spacing and the tracks that it holds.
TUNABLE = ("pointing", "budget_bytes_per_s")
SWITCHES = ("logging", "footprints", "watch", *(f"{node}.enabled" for node in OPTIONAL_NODES))
WATCH_NS = to_ns(60.0)


def adjustments_of(controls: Controls) -> Iterator[tuple[int, int, str, str]]:
    """Aircraft, stamp, key and value, oldest first."""
    rows = zip(
        controls.issued_ns.tolist(), controls.aircraft.tolist(), controls.settings.split("\n"), strict=False
    )
    for issued_ns, aircraft, setting in sorted(rows):
        key, _, value = setting.partition("=")
        yield aircraft, issued_ns, key, value


def tuned[P: Settings](params: P, key: str, value: Any) -> P:
    """Raises ValueError if there is no such key, or the value is outside its declared range."""
    (group, _, name), values = key.partition("."), params.model_dump()
    if bool(name) != isinstance(values[group], dict) or (name and name not in values[group]):
        raise ValueError("there is no such parameter")
    try:
        return params.model_validate(values | {group: values[group] | {name: value} if name else value})
    except ValidationError as error:
        raise ValueError(error.errors()[0]["msg"].replace("Input", "it")) from None
