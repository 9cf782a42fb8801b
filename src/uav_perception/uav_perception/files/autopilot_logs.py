"""A flight from a MAVLink telemetry log or a PX4 ULog. Times are Unix seconds."""

import contextlib
import io
import struct
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from uav_core.columns import Array
from uav_core.errors import InputError
from uav_core.textfile import MEGABYTE, read_bytes
from uav_perception.survey.viewpoints import UNKNOWN, Flight, from_frd

MAX_BYTES = 2000 * MEGABYTE
PLAUSIBLE_US = range(946_684_800 * 10**6, 4_102_444_800 * 10**6)  # this century
ATTITUDE, GLOBAL_POSITION_INT, HOME_POSITION, GIMBAL_DEVICE_ATTITUDE_STATUS = 30, 33, 242, 285
YAW_LOCK, YAW_FROM_NOSE, YAW_FROM_NORTH = 16, 32, 64
MOST_STRAY_BYTES = MEGABYTE  # in a row; then it is no telemetry log


def read_autopilot_log(path: Path) -> Flight:
    content = read_bytes(path, MAX_BYTES)
    return _from_ulog(content, path) if content.startswith(b"ULog") else _from_tlog(content, path)


def _flight(places: Array, attitude: Array, gimbal: Array, takeoff: Any, path: Path) -> Flight:
    """Each row starts with its time. Quaternions have w first; a gimbal's are followed by its flags."""
    places = places[places[:, 1:3].any(axis=1) & (np.abs(places[:, 1:3]) <= (90, 180)).all(axis=1)]
    attitude, gimbal = (
        each[np.abs(np.linalg.norm(each[:, 1:5], axis=1) - 1) < 0.1] for each in (attitude, gimbal)
    )
    if not (len(places) and len(attitude)):
        raise InputError(
            f"{path}: it has no {'attitude' if len(places) else 'position'}. Give the log of a flight."
        )
    places, attitude, gimbal = (
        each[np.unique(each[:, 0], return_index=True)[1]] for each in (places, attitude, gimbal)
    )
    turned = gimbal if len(gimbal) else attitude
    rotations = Rotation.from_quat(turned[:, [2, 3, 4, 1]])
    if len(gimbal):
        # Its roll and pitch are from the horizon already. Its yaw may be from north, or from the nose.
        flags, nose = (
            gimbal[:, 5].astype(int),
            Rotation.from_quat(attitude[:, [2, 3, 4, 1]]).as_matrix()[:, :, 0],
        )
        from_nose = (flags & YAW_FROM_NOSE > 0) | (flags & (YAW_FROM_NORTH | YAW_LOCK) == 0)
        headings_rad = np.interp(gimbal[:, 0], attitude[:, 0], np.unwrap(np.arctan2(nose[:, 1], nose[:, 0])))
        rotations = Rotation.from_rotvec(np.outer(headings_rad * from_nose, (0, 0, 1))) * rotations
    turns = from_frd(rotations.as_matrix())
    return Flight(places[:, 0], places[:, 1:], turned[:, 0], turns, takeoff, is_gimballed=bool(len(gimbal)))


def _from_tlog(content: bytes, path: Path) -> Flight:
    rows, homes = defaultdict[tuple[int, int], list[Any]](list), {}
    for time_s, message in _messages(content):
        system, kind = message.get_srcSystem(), message.get_msgId()
        if kind == GLOBAL_POSITION_INT:
            values = message.lat / 1e7, message.lon / 1e7, message.relative_alt / 1e3, message.alt / 1e3
            rows[system, kind].append([time_s, *values])
        elif kind == ATTITUDE:
            rows[system, kind].append([time_s, message.yaw, message.pitch, message.roll])
        elif kind == HOME_POSITION:
            homes[system] = message.latitude / 1e7, message.longitude / 1e7
        else:
            rows[system, kind].append([time_s, *message.q, message.flags])
    systems = sorted(system for system, kind in rows if kind == GLOBAL_POSITION_INT)
    if len(systems) != 1:
        held = f"aircraft {', '.join(map(str, systems))}" if systems else "no aircraft's position"
        raise InputError(f"{path}: it holds {held}. Give one aircraft's MAVLink .tlog or PX4 .ulg.")
    [system] = systems
    angles = np.reshape(rows[system, ATTITUDE], (-1, 4))
    angles = angles[np.isfinite(angles).all(axis=1)]
    quaternions = (
        Rotation.from_euler("ZYX", angles[:, 1:]).as_quat()[:, [3, 0, 1, 2]] if len(angles) else angles
    )
    gimbal = np.reshape(rows[system, GIMBAL_DEVICE_ATTITUDE_STATUS], (-1, 6))
    places = np.array(rows[system, GLOBAL_POSITION_INT])
    return _flight(places, np.column_stack([angles[:, 0], quaternions]), gimbal, homes.get(system), path)


def _messages(content: bytes) -> Iterator[tuple[float, Any]]:
    """A record is a time and a packet. For speed, only the few that are wanted are decoded."""
    from pymavlink.dialects.v20 import common

    decoder, at, last_good = common.MAVLink(None), 0, 0
    while at + 18 <= len(content) and at - last_good < MOST_STRAY_BYTES:
        time_us, mark, length, flags = struct.unpack_from(">QBBB", content, at)
        if time_us not in PLAUSIBLE_US or mark not in (0xFD, 0xFE):
            at += 1
            continue
        is_first_version = mark == 0xFE
        kind = content[at + 13] if is_first_version else int.from_bytes(content[at + 15 : at + 18], "little")
        end = at + length + (16 if is_first_version else 20 + 13 * (flags & 1))
        if kind in (ATTITUDE, GLOBAL_POSITION_INT, HOME_POSITION, GIMBAL_DEVICE_ATTITUDE_STATUS):
            try:
                yield time_us / 1e6, decoder.decode(bytearray(content[at + 8 : end]))
            except common.MAVError:
                end = at + 1
        at = last_good = end


def _from_ulog(content: bytes, path: Path) -> Flight:
    from pyulog import ULog
    from pyulog.exceptions import ULogException

    wanted = ["vehicle_global_position", "vehicle_gps_position", "vehicle_attitude", "home_position"]
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            log = ULog(io.BytesIO(content), [*wanted, "gimbal_device_attitude_status"])
    except (ULogException, TypeError, ValueError, LookupError, NotImplementedError, struct.error):
        raise InputError(f"{path}: not a whole ULog. Copy it from the autopilot again.") from None
    topics = {each.name: each.data for each in log.data_list if not each.multi_id}

    def table(topic: str, *names: str) -> Array:
        columns = topics.get(topic, {})
        if not all(name in columns for name in names):
            return np.empty((0, 1 + len(names)))
        return np.column_stack([columns["timestamp"] / 1e6, *(columns[name].astype(float) for name in names)])

    clock = table("vehicle_gps_position", "time_utc_usec")
    if not len(clock := clock[clock[:, 1] > PLAUSIBLE_US.start]):
        raise InputError(f"{path}: it has no GPS time, so frames cannot be matched with it.")
    # PX4 has logged its GPS in two ways, and its estimate only in some profiles.
    estimated, new_gps = (
        table(wanted[0], "lat", "lon", "alt"),
        table(wanted[1], "latitude_deg", "longitude_deg", "altitude_msl_m"),
    )
    old_gps = table(wanted[1], "lat", "lon", "alt") * (1, 1e-7, 1e-7, 1e-3)
    fixes, homes = (
        next((each for each in (estimated, new_gps) if len(each)), old_gps),
        table(wanted[3], "lat", "lon", "alt"),
    )
    home = homes[-1, 1:].tolist() if len(homes) else None
    places = np.column_stack([fixes[:, :3], fixes[:, 3] - (home[2] if home else UNKNOWN), fixes[:, 3]])
    quaternion = [f"q[{axis}]" for axis in range(4)]
    attitude, gimbal = (
        table(wanted[2], *quaternion),
        table("gimbal_device_attitude_status", *quaternion, "device_flags"),
    )
    for each in (places, attitude, gimbal):
        each[:, 0] += np.median(clock[:, 1] / 1e6 - clock[:, 0])
    return _flight(places, attitude, gimbal, home and (home[0], home[1]), path)
