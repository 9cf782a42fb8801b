"""The component contract.

A component is a plain class. It declares its parameters, outputs and handlers, is handed the time, and does
no I/O: what it publishes waits in its outbox until a runner takes it. So the same object runs in lockstep
and inside a ROS 2 node.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

from uav_core.config import Settings

type Handler[M, R] = Callable[[Any, M, int], R]


def to_ns(seconds: float) -> int:
    return round(seconds * 1e9)


@dataclass(frozen=True, eq=False)
class Topic[M]:
    """A typed port, named relative to its machine's namespace."""

    name: str
    type: type[M]
    latched: bool = False  # a late subscriber gets the last message
    logged: bool = True


@dataclass(frozen=True, eq=False)
class Service[M, R]:
    """A request and its reply. `definition` names the `.srv`, whose fields are `request` and `reply`."""

    name: str
    definition: str
    request: type[M]
    reply: type[R]


def on[M](topic: Topic[M]) -> Callable[[Handler[M, None]], Handler[M, None]]:
    """Mark `method(self, message, now_ns)` as a handler of `topic`. Marks can be stacked."""
    return _marker(topic)


def serves[M, R](service: Service[M, R]) -> Callable[[Handler[M, R]], Handler[M, R]]:
    """Mark `method(self, request, now_ns) -> reply` as the server of `service`."""
    return _marker(service)


def _marker(port: object) -> Callable[[Any], Any]:
    def mark(method: Any) -> Any:
        method.ports = (*getattr(method, "ports", ()), port)
        return method

    return mark


class Component[P: Settings]:
    name: ClassVar[str]
    Params: ClassVar[type[Any]]
    outputs: ClassVar[tuple[Topic[Any], ...]] = ()
    inputs: ClassVar[dict[Topic[Any], Handler[Any, None]]]
    services: ClassVar[dict[Service[Any, Any], Handler[Any, Any]]]
    period_s: float | None = None  # of `tick`; None for a component that only reacts

    def __init_subclass__(cls) -> None:
        methods = [method for kind in reversed(cls.__mro__) for method in vars(kind).values()]
        marked = [(port, method) for method in methods for port in getattr(method, "ports", ())]
        cls.inputs = {port: method for port, method in marked if isinstance(port, Topic)}
        cls.services = {port: method for port, method in marked if isinstance(port, Service)}

    def __init__(self, params: P) -> None:
        self.params = params
        self.remarks: deque[str] = deque(maxlen=8)
        # Process control sets this, to measure or skip each piece of work. A tick has no topic.
        self.gate: Callable[[Topic[Any] | None, Callable[[], None]], None] | None = None
        self.outbox: list[tuple[Topic[Any], Any]] = []

    def tick(self, now_ns: int) -> None:
        """Periodic work."""

    def retune(self, params: P) -> None:
        """Take parameters that the operator has changed in flight."""
        self.params = params

    def keepsake(self) -> bytes:
        """What its driver must keep across a restart."""
        return b""

    def recall(self, keepsake: bytes) -> None:
        """Take that back, before any other work."""

    def debug(self, text: str) -> None:
        """A line for an operator who is watching this aircraft's processes."""
        self.remarks.append(text)

    def run_handler[M](self, topic: Topic[M], message: M, now_ns: int) -> None:
        if self.gate is None:
            self.inputs[topic](self, message, now_ns)
        else:
            self.gate(topic, partial(self.inputs[topic], self, message, now_ns))

    def run_tick(self, now_ns: int) -> None:
        if self.gate is None:
            self.tick(now_ns)
        else:
            self.gate(None, partial(self.tick, now_ns))

    def publish[M](self, topic: Topic[M], message: M) -> None:
        if topic not in self.outputs:
            raise TypeError(f"{self.name} publishes {topic.name} but does not list it in `outputs`")
        self.outbox.append((topic, message))

    def take_outbox(self) -> list[tuple[Topic[Any], Any]]:
        taken, self.outbox = self.outbox, []
        return taken


def restarted[P: Settings](component: Component[P], boot: int) -> Component[P]:
    """The component as it is when its machine has just started again."""
    params: Any = component.params
    if "identity" in type(params).model_fields:
        params = params.model_copy(update={"identity": params.identity.model_copy(update={"boot": boot})})
    (fresh := type(component)(params)).recall(component.keepsake())
    return fresh


class Schedule:
    """Says whose tick is due. Ticks fall on multiples of the period; missed ones are not made up."""

    def __init__(self, components: Iterable[Component[Any]]) -> None:
        self._periods_ns = [(each, to_ns(each.period_s)) for each in components if each.period_s]
        self._last_slots = [-1] * len(self._periods_ns)

    def due(self, now_ns: int) -> Iterator[Component[Any]]:
        for i, (component, period_ns) in enumerate(self._periods_ns):
            if (slot := now_ns // period_ns) != self._last_slots[i]:
                self._last_slots[i] = slot
                yield component

    def wait_ns(self, now_ns: int) -> int | None:
        """Time to the next tick, or None if no component has one."""
        return min((period_ns - now_ns % period_ns for _, period_ns in self._periods_ns), default=None)
