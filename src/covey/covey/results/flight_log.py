"""flight.mcap: every logged topic as CDR, in the `ros2` profile that Foxglove and `ros2 bag` read."""

import os
import time
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from mcap.writer import Writer

from covey.results.cdr import definition, serialised
from uav_core.component import Topic, to_ns
from uav_core.equipment import Origin

if TYPE_CHECKING:
    from covey.scenario.loading import Plan
    from covey.scenario.schema import Scenario

FORMAT_VERSION = 1
FLUSH_S = 1.0  # so that a power cut loses little more
CHUNK_BYTES = 256 * 1024


def metadata_of(
    name: str, runner: str, origin: Origin, scenario: "Scenario", seed: int = 0
) -> dict[str, str]:
    return {
        "format_version": str(FORMAT_VERSION),
        "name": name,
        "runner": runner,
        "seed": str(seed),
        "origin": origin.model_dump_json(),
        "scenario": scenario.model_dump_json(exclude={"field"}),  # a camera's URL may hold a password
    }


class Log:
    def __init__(self, path: Path, metadata: dict[str, str]) -> None:
        self._file = path.open("wb")
        self._writer = Writer(self._file, chunk_size=CHUNK_BYTES)
        self._writer.start(profile="ros2", library=f"covey {version('covey')}")
        self._writer.add_metadata("covey", metadata)
        self._schemas: dict[type, int] = {}
        self._channels: dict[tuple[str, Topic[Any]], int] = {}
        self._waiting: list[tuple[str, Topic[Any], Any, int]] = []
        self._flush_due_ns, self._sync_due_s = 0, 0.0

    @property
    def size(self) -> int:
        return self._file.tell()

    def write(self, namespace: str, topic: Topic[Any], message: Any, now_ns: int) -> None:
        if now_ns >= self._flush_due_ns:
            self._flush(now_ns)
        self._waiting.append((namespace, topic, message, now_ns))

    def close(self) -> None:
        if not self._file.closed:
            self._add_waiting()
            self._writer.finish()
            self._file.close()

    def _flush(self, now_ns: int) -> None:
        """A simulation runs faster than the clock, and need not wait for the disk any more often."""
        self._flush_due_ns = now_ns + to_ns(FLUSH_S)
        self._add_waiting()
        self._writer.flush()
        if time.monotonic() >= self._sync_due_s:
            self._sync_due_s = time.monotonic() + FLUSH_S / 2
            os.fsync(self._file.fileno())

    def _add_waiting(self) -> None:
        """Together, on warm caches, they take half the time that they would between the components' work."""
        waiting, self._waiting = self._waiting, []
        for namespace, topic, message, now_ns in waiting:
            channel = self._channels.get((namespace, topic)) or self._add_channel(namespace, topic)
            self._writer.add_message(channel, now_ns, serialised(message), now_ns)

    def _add_channel(self, namespace: str, topic: Topic[Any]) -> int:
        if topic.type not in self._schemas:
            name, text = definition(cast(type, topic.type))
            self._schemas[topic.type] = self._writer.register_schema(name, "ros2msg", text.encode())
        channel = self._channels[namespace, topic] = self._writer.register_channel(
            f"/{namespace}/{topic.name}", "cdr", self._schemas[topic.type], {"offered_qos_profiles": ""}
        )
        return channel


class FlightLog(Log):
    """Of a simulation."""

    def __init__(self, path: Path, plan: "Plan", runner: str) -> None:
        world = plan.world
        super().__init__(path, metadata_of(plan.name, runner, world.origin, plan.scenario, world.seed))
