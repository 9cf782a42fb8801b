"""The bytes of beacons and records: one fixed-size row for each aircraft, track, tile, sighting or task."""

import struct
from enum import IntEnum
from functools import cache, lru_cache
from typing import Any

import numpy as np

from uav_core.columns import Array
from uav_core.identity import COUNTER_MASK, track_id
from uav_core.messages import (
    Copies,
    Coverage,
    FormationState,
    Gaze,
    Goal,
    Neighbours,
    Pose,
    Progress,
    Rulings,
    SafetyStatus,
    Sightings,
    Tallies,
    Tracks,
)
from uav_links.packet import READ_ONCE, Packet, Record


class Kind(IntEnum):
    MISSION = 0
    SIGHTING = 1
    PROGRESS = 2
    TRACK = 3
    COVERAGE = 4
    COMMANDS = 5
    RECEIPT = 6
    BIDS = 7
    LOOKS = 8
    LOOK_REQUEST = 9
    REPORT = 10
    TALLY = 11
    LINEUP = 12
    RULING = 13
    CONTROLS = 14
    HEALTH = 15
    BULLETIN = 16
    READINESS = 17
    GAZE = 18
    THUMBNAIL = 19
    SITE = 30


# Times are the low 32 bits of a count of milliseconds, so they must lie within 24 days of the reader's.
BEACON = np.dtype([
    ("aircraft", "u1"), ("stamp_ns", "<u4"), ("position_m", "<f4", 3), ("velocity_mps", "<f2", 3),
    ("battery", "<f2"), ("mode", "u1"), ("task", "<i8"), ("bid", "<f4"), ("response", "u1"), ("alarms", "u1"),
    ("drift_m", "<f2"),
])  # fmt: skip
_pack_beacon = struct.Struct("<BI3f3eeBqfBBe").pack
COPY = np.dtype([
    ("aircraft", "u1"), ("stamp_ns", "<u4"), ("lineup", "<u4"), ("progress_s", "<f4"), ("pace", "<f2"),
    ("wait", "<f2"), ("shift_m", "<f2", 2), ("wind_mps", "<f2", 2), ("missing", "u1"), ("placed", "u1"),
])  # fmt: skip
_pack_copy = struct.Struct("<BIIf6eBB").pack
ROWS = {
    Kind.SIGHTING: np.dtype([
        ("find", "<i8"), ("found_ns", "<u4"), ("seen_ns", "<u4"), ("position_m", "<f4", 2),
        ("sigma_m", "<f2"), ("velocity_mps", "<f2", 2), ("moving", "<f2"), ("fit", "<f2"), ("same_as", "<i8"),
    ]),
    Kind.PROGRESS: np.dtype([
        ("mission", "<u4"), ("task", "<i8"), ("lap", "<u2"), ("head", "<u2"), ("tail", "<u2"),
        ("given_up", "u1"),
    ]),
    Kind.TRACK: np.dtype([
        ("counter", "<u4"), ("born_ns", "<u4"), ("seen_ns", "<u4"), ("hits", "u1"),
        ("existence", "u1"), ("moving", "u1"), ("position_m", "<f4", 2), ("velocity_mps", "<f2", 2),
        ("cholesky", "<f2", 10),
    ]),
    Kind.COVERAGE: np.dtype([
        ("mission", "<u4"), ("epoch", "<u4"), ("side", "u1"), ("tile", "<u2"), ("effort", "u1", 32),
    ]),
    Kind.TALLY: np.dtype([
        ("survey", "<u4"), ("section", "<u2"), ("observed_s", "<f4"), ("vehicles", "<f4", 2),
        ("present_s", "<f4", 2), ("travelled_m", "<f4", 2),
    ]),
    Kind.RULING: np.dtype([
        ("made_ns", "<u4"), ("find", "<i8"), ("ruling", "u1"), ("looks", "u1"), ("position_m", "<f4", 2),
    ]),
    Kind.GAZE: np.dtype([
        ("stamp_ns", "<u4"), ("camera_m", "<f4", 3), ("q_map_camera", "<f2", 4), ("zoom", "<f2"),
    ]),
}  # fmt: skip
MESSAGES: dict[Kind, Any] = {
    Kind.SIGHTING: Sightings,
    Kind.PROGRESS: Progress,
    Kind.COVERAGE: Coverage,
    Kind.TALLY: Tallies,
    Kind.RULING: Rulings,
    Kind.GAZE: Gaze,
}
_LOWER = np.tril_indices(4)
_CELL_PAIRS = np.stack(np.divmod(np.arange(256, dtype=np.uint8), 16), -1)
_HALF_MAX = 60_000.0


def is_well_formed(packet: Packet) -> bool:
    has_whole_rows = len(packet.beacons) % BEACON.itemsize == 0 and len(packet.copy) in (0, COPY.itemsize)
    return has_whole_rows and are_well_formed(packet.records)


def are_well_formed(records: list[Record]) -> bool:
    return all(
        each.kind in Kind
        and each.obsolete < each.version
        and (each.kind not in ROWS or len(each.payload) in (0, ROWS[Kind(each.kind)].itemsize))
        for each in records
    )


def wrapped_ms(stamp_ns: Any) -> Any:
    return stamp_ns // 1_000_000 & 0xFFFFFFFF


def unwrapped_ns(stamp_ms: Any, now_ns: int) -> Any:
    earliest_ms = now_ns // 1_000_000 - (1 << 31)
    return (((stamp_ms - earliest_ms) & 0xFFFFFFFF) + earliest_ms) * 1_000_000


def pack_beacon(aircraft: int, pose: Pose, goal: Goal, safety: SafetyStatus) -> bytes:
    position, velocity = pose.position_m.tolist(), pose.velocity_mps.tolist()
    stamp_ms = wrapped_ms(pose.stamp_ns)
    return _pack_beacon(
        aircraft,
        stamp_ms,
        *position,
        *velocity,
        pose.battery,
        goal.mode,
        goal.task,
        goal.bid,
        safety.response,
        safety.alarms,
        pose.drift_m,
    )


def unpack_beacons(beacons: bytes, now_ns: int) -> Neighbours:
    return Neighbours(**_columns(beacons, BEACON, now_ns))


def pack_copy(aircraft: int, state: FormationState) -> bytes:
    motion = state.progress_s, state.pace, state.wait, *state.shift_m.tolist(), *state.wind_mps.tolist()
    return _pack_copy(
        aircraft, wrapped_ms(state.stamp_ns), state.lineup, *motion, state.missing, state.placed
    )


def unpack_copies(copies: bytes, now_ns: int) -> Copies:
    return Copies(**_columns(copies, COPY, now_ns))


def pack_rows(kind: Kind, message: Any) -> list[bytes]:
    columns = {name: getattr(message, name) for name in ROWS[kind].names or ()}
    if kind == Kind.COVERAGE:  # two cells a byte
        pairs = np.minimum(columns["effort"], 15).reshape(-1, 32, 2)
        columns["effort"] = pairs[..., 0] << 4 | pairs[..., 1]
    return _rows(columns, ROWS[kind])


@lru_cache(READ_ONCE // 2)
def unpack_rows(kind: Kind, author: int, boot: int, payloads: bytes, now_ns: int) -> Any:
    if kind == Kind.TRACK:
        return _unpack_tracks(author, boot, payloads, now_ns)
    columns = _columns(payloads, ROWS[kind], now_ns)
    if kind == Kind.COVERAGE:
        columns["effort"] = _CELL_PAIRS[columns["effort"]].reshape(-1, 8, 8)
    return MESSAGES[kind](author, boot, **columns)


def pack_tracks(tracks: Tracks, rows: list[int]) -> list[bytes]:
    """Covariances go as Cholesky factors, which stay positive definite however they are rounded."""
    cholesky = np.linalg.cholesky(tracks.covariance[rows] + 1e-6 * np.eye(4))[:, *_LOWER]
    columns = {
        "counter": tracks.id[rows] & COUNTER_MASK,
        "born_ns": tracks.born_ns[rows],
        "seen_ns": tracks.seen_ns[rows],
        "hits": np.minimum(tracks.hits[rows], 255),
        "existence": np.rint(tracks.existence[rows] * 255),
        "moving": np.rint(tracks.moving[rows] * 255),
        "position_m": tracks.mean[rows, :2],
        "velocity_mps": tracks.mean[rows, 2:],
        "cholesky": cholesky.clip(-_HALF_MAX, _HALF_MAX),
    }
    return _rows(columns, ROWS[Kind.TRACK])


def _unpack_tracks(author: int, boot: int, payloads: bytes, now_ns: int) -> Tracks:
    c = _columns(payloads, ROWS[Kind.TRACK], now_ns)
    cholesky = np.zeros((len(c["cholesky"]), 4, 4))
    cholesky[:, *_LOWER] = c["cholesky"]
    return Tracks(
        now_ns,
        author,
        boot,
        track_id(author, boot, c["counter"]),
        c["born_ns"],
        c["seen_ns"],
        c["hits"],
        c["existence"] / 255,
        c["moving"] / 255,
        np.hstack([c["position_m"], c["velocity_mps"]]),
        cholesky @ cholesky.transpose(0, 2, 1),
    )


def _rows(columns: dict[str, Array], dtype: np.dtype[Any]) -> list[bytes]:
    table = np.empty(len(next(iter(columns.values()))), dtype)
    for name, column in columns.items():
        table[name] = wrapped_ms(column) if name.endswith("_ns") else column
    whole, size = table.tobytes(), dtype.itemsize
    return [whole[start : start + size] for start in range(0, len(whole), size)]


def _columns(rows: bytes, dtype: np.dtype[Any], now_ns: int) -> dict[str, Array]:
    table, (widened, times) = np.frombuffer(rows, dtype), _fields(dtype)
    columns = {name: table[name].astype(wide) for name, wide in widened}
    for name in times:
        columns[name] = unwrapped_ns(columns[name], now_ns)
    return columns


@cache
def _fields(dtype: np.dtype[Any]) -> tuple[list[tuple[str, np.dtype[Any]]], list[str]]:
    """Each field with its type in a message, and those that are times."""
    names = dtype.names or ()
    widened = [(name, np.dtype(float if dtype[name].base.kind == "f" else int)) for name in names]
    return widened, [name for name in names if name.endswith("_ns")]
