"""Reads flight.mcap from its start, so that a log which a power cut has left unfinished opens too."""

import struct
from collections.abc import Iterator
from dataclasses import MISSING, fields
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple, cast

from mcap.exceptions import McapError
from mcap.records import Channel, Message, Metadata, Schema
from mcap.stream_reader import StreamReader
from rosbags.typesys import Stores, TypesysError, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore
from zstandard import ZstdError

from covey.results.flight_log import FORMAT_VERSION
from uav_core.columns import unflatten
from uav_core.component import Topic
from uav_core.errors import InputError
from uav_core.textfile import MEGABYTE

MAX_RECORD_BYTES = 256 * MEGABYTE


@cache
def store_of(name: str, text: str) -> Typestore:
    store = get_typestore(Stores.EMPTY)
    store.register(get_types_from_msg(text, name))
    return store


@cache
def _defaults(message_type: Any) -> dict[str, Any]:
    made = {
        each.name: each.default_factory() for each in fields(message_type) if callable(each.default_factory)
    }
    return {each.name: each.default for each in fields(message_type) if each.default is not MISSING} | made


class Entry(NamedTuple):
    """A logged message, which is decoded only if it is wanted."""

    namespace: str
    topic: str
    time_ns: int
    schema: Schema
    data: bytes

    def read[M](self, topic: Topic[M]) -> M:
        """By the definition in the log. A field that has been added since then takes its default."""
        name = self.schema.name
        try:
            logged = store_of(name, self.schema.data.decode()).deserialize_cdr(self.data, name)
            return unflatten(topic.type, SimpleNamespace(**_defaults(cast(type, topic.type)) | vars(logged)))
        except (TypesysError, AttributeError, LookupError, ValueError, struct.error) as error:
            raise InputError(f"the log's {self.topic} messages are not this version's ({error}).") from None


class LogReader:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.metadata: dict[str, str] = {}  # comes before any entry
        self.is_whole = False  # known after the last

    def entries(self) -> Iterator[Entry]:
        schemas: dict[int, Schema] = {}
        channels: dict[int, tuple[str, str, Schema]] = {}
        for record in self._records():
            if isinstance(record, Message) and self.metadata and record.channel_id in channels:
                namespace, topic, schema = channels[record.channel_id]
                yield Entry(namespace, topic, record.log_time, schema, record.data)
            elif isinstance(record, Schema):
                schemas[record.id] = record
            elif isinstance(record, Channel) and record.schema_id in schemas:
                namespace, _, topic = record.topic.lstrip("/").rpartition("/")
                channels[record.id] = namespace, topic, schemas[record.schema_id]
            elif isinstance(record, Metadata) and record.name == "covey":
                if (version := record.metadata.get("format_version", "")) != str(FORMAT_VERSION):
                    raise InputError(
                        f"{self._path}: a log of format {version[:10]!r}. Upgrade Covey to read it."
                    )
                self.metadata = record.metadata
        if not self.metadata:
            raise InputError(
                f"{self._path}: not a log of Covey's, or cut off before it began. Name a flight.mcap."
            )

    def _records(self) -> Iterator[Any]:
        try:
            with self._path.open("rb") as file:
                yield from StreamReader(file, validate_crcs=True, record_size_limit=MAX_RECORD_BYTES).records
            self.is_whole = True
        except OSError as error:
            raise InputError(
                f"{self._path}: cannot be read ({error.strerror}). Name a run or its log."
            ) from None
        except (McapError, ZstdError, struct.error, ValueError):
            return  # all before the break stands
