"""One shared broadcast channel with a range, a bit rate, a delay and losses that come in bursts."""

import math
from collections import deque

import numpy as np
from pydantic import Field

from uav_core.columns import Array
from uav_core.component import to_ns
from uav_core.config import Settings
from uav_links.link import MIN_BUDGET_BYTES_PER_S
from uav_links.packet import CARRIER_BYTES

MAX_BACKLOG_NS = to_ns(1.0)  # a packet that would wait longer for the channel is dropped


class Radio(Settings):
    loss: float = Field(0.1, ge=0, le=1, description="Share of the time that a link is down, from launch.")
    burst_s: float = Field(1.0, gt=0, le=600, description="Correlation time of a link's state.")
    delay_s: float = Field(0.1, ge=0, le=5, description="On top of the wait for the channel.")
    range_m: float = Field(3000.0, gt=0, description="Nothing is heard beyond it.")
    bits_per_s: float = Field(1e6, ge=1200, description="Of the channel, which all share.")
    budget_bytes_per_s: float = Field(
        900.0, ge=MIN_BUDGET_BYTES_PER_S, le=1e6, description="Each sender's allowance, over any 10 s."
    )


class Channel:
    """Stations are numbered from 0. Each link is up or down by a two-state Markov chain (Gilbert's model)."""

    def __init__(self, radio: Radio, stations: int, step_s: float, rng: np.random.Generator) -> None:
        self._radio, self._rng = radio, rng
        self._renewal = -math.expm1(-step_s / radio.burst_s)
        self._down = rng.random((stations, stations)) < radio.loss
        self._hears = np.zeros((stations, stations), bool)
        self.sides = np.zeros(stations, int)  # of a partition: only stations on one side hear each other
        self._free_ns = 0
        self._in_flight: deque[tuple[int, list[int], bytes]] = deque()

    def advance(self, now_ns: int, stations_m: Array, launched: Array) -> dict[int, list[bytes]]:
        """Move the stations (n, 3), and return the packets that reach each by now.

        Until one of its ends has launched, a link spans only the take-off ground, and has no outages.
        """
        # The draws do not depend on the traffic, so paired runs meet the same outages.
        renewed, draw = self._rng.random((2, *self._down.shape))
        self._down = np.where(renewed < self._renewal, draw < self._radio.loss, self._down)
        apart_m = stations_m[:, None] - stations_m
        down = self._down & (launched[:, None] | launched) | (self.sides[:, None] != self.sides)
        self._hears = ~down & ((apart_m * apart_m).sum(axis=2) <= self._radio.range_m**2)
        arrived: dict[int, list[bytes]] = {}
        while self._in_flight and self._in_flight[0][0] <= now_ns:
            _, receivers, packet = self._in_flight.popleft()
            for receiver in receivers:
                arrived.setdefault(receiver, []).append(packet)
        return arrived

    def send(self, sender: int, packet: bytes, now_ns: int) -> None:
        if self._free_ns - now_ns > MAX_BACKLOG_NS:
            return
        airtime_ns = to_ns(8 * (len(packet) + CARRIER_BYTES) / self._radio.bits_per_s)
        self._free_ns = max(self._free_ns, now_ns) + airtime_ns
        receivers = [station for station in np.flatnonzero(self._hears[sender]).tolist() if station != sender]
        self._in_flight.append((self._free_ns + to_ns(self._radio.delay_s), receivers, packet))
