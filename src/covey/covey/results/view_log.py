"""view.mcap: a log's picture as standard messages."""

from collections import defaultdict
from pathlib import Path

from mcap.writer import Writer

from covey.results.log_reading import LogReader
from covey.results.standard_view import VIEWS, standard_types, viewed
from uav_core import topics
from uav_core.component import to_ns

FLEET_PERIOD_NS = to_ns(1.0)


def write_view(log: Path, path: Path) -> None:
    sources, due_ns = {topic.name: topic for topic in VIEWS}, defaultdict[str, int](int)
    with path.open("wb") as file:
        (writer := Writer(file)).start(profile="ros2")
        channels = {}
        for topic, (name, kind) in VIEWS.items():
            definition = standard_types().generate_msgdef(kind, ros_version=2)[0]
            schema = writer.register_schema(kind, "ros2msg", definition.encode())
            channels[topic] = writer.register_channel(
                f"/ground/{name}", "cdr", schema, {"offered_qos_profiles": ""}
            )
        for entry in LogReader(log).entries():
            if (
                entry.namespace == "ground"
                and entry.topic in sources
                and entry.time_ns >= due_ns[entry.topic]
            ):
                topic, now_ns = sources[entry.topic], entry.time_ns
                due_ns[entry.topic] = now_ns + FLEET_PERIOD_NS * (topic is topics.FLEET)
                writer.add_message(channels[topic], now_ns, viewed(topic, entry.read(topic), now_ns), now_ns)
        writer.finish()
