"""A simulated machine whose clock is wrong."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from uav_core.component import Component, Service, Topic
from uav_core.errors import MessageError
from uav_core.machine import Cause, Machine

STAMPS = ("stamp_ns", "expires_ns")


class SkewedMachine(Machine):
    """Its components and drivers keep a time that is `ahead_ns` after the world's."""

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine.components)
        self.ahead_ns = 0
        self.tap = lambda topic, message: machine.tap(topic, _shifted(message, -self.ahead_ns))

    def step(self, messages: Iterable[tuple[Topic[Any], Any]], now_ns: int) -> Iterator[Cause]:
        shifted = [(topic, _shifted(message, self.ahead_ns)) for topic, message in messages]
        return super().step(shifted, now_ns + self.ahead_ns)

    def call[M, R](self, service: Service[M, R], request: M, now_ns: int) -> R:
        return super().call(service, request, now_ns + self.ahead_ns)

    def _handle[M](self, component: Component[Any], topic: Topic[M], message: M, now_ns: int) -> None:
        """Like a real machine, it drops what a peer stamps too far ahead. Any other refusal is our fault."""
        try:
            super()._handle(component, topic, message, now_ns)
        except MessageError as error:
            if "check its clock" not in str(error):
                raise


def _shifted(message: Any, by_ns: int) -> Any:
    stamps = {
        name: stamp + by_ns for name in STAMPS if isinstance(stamp := getattr(message, name, None), int)
    }
    return replace(message, **stamps) if stamps and by_ns else message
