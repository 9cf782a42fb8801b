"""Components that share a thread, and pass messages without any middleware."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from uav_core.component import Component, Schedule, Service, Topic, restarted
from uav_core.messages import Restart
from uav_core.steward import attend

Tap = Callable[[Topic[Any], Any], None]
type Cause = Topic[Any] | type[Component[Any]] | None  # a message from outside, or a component's tick


class Machine:
    """One machine's components. Messages are handled in the order of their publishing."""

    def __init__(self, components: list[Component[Any]]) -> None:
        self.tap: Tap = lambda topic, message: None  # sees all that is published
        self.start(components)

    def start(self, components: list[Component[Any]]) -> None:
        self.components, self._schedule = components, Schedule(components)
        self._subscribers: dict[Topic[Any], list[Component[Any]]] = {}
        for component in components:
            for topic in component.inputs:
                self._subscribers.setdefault(topic, []).append(component)
        attend(components)
        self._queue: deque[tuple[Topic[Any], Any]] = deque()

    def deliver[M](self, topic: Topic[M], message: M, now_ns: int) -> None:
        self._receive(topic, message)
        self._drain(now_ns)

    def tick(self, now_ns: int) -> None:
        deque(self.step((), now_ns), 0)

    def step(self, messages: Iterable[tuple[Topic[Any], Any]], now_ns: int) -> Iterator[Cause]:
        """Deliver the messages and then tick, pausing before each piece of work to give its cause."""
        for topic, message in messages:
            self._receive(topic, message)
            yield from self._handling(topic, now_ns)
        for component in self._schedule.due(now_ns):
            yield type(component)
            component.run_tick(now_ns)
            if component.outbox:
                self._collect(component)
                yield from self._handling(type(component), now_ns)

    def call[M, R](self, service: Service[M, R], request: M, now_ns: int) -> R:
        server = next(component for component in self.components if service in component.services)
        reply: R = server.services[service](server, request, now_ns)
        self._collect(server)
        self._drain(now_ns)
        return reply

    def _receive[M](self, topic: Topic[M], message: M) -> None:
        if isinstance(message, Restart):
            self.start([restarted(component, message.boot) for component in self.components])
        self._queue.append((topic, message))

    def _drain(self, now_ns: int) -> None:
        deque(self._handling(None, now_ns), 0)

    def _handling(self, cause: Cause, now_ns: int) -> Iterator[Cause]:
        queue, subscribers, handle, last = self._queue, self._subscribers, self._handle, None
        while queue:
            topic, message = queue.popleft()
            if topic is not last:
                last = topic
                yield cause
            for component in subscribers.get(topic, ()):
                handle(component, topic, message, now_ns)
                if component.outbox:
                    self._collect(component)

    def _handle[M](self, component: Component[Any], topic: Topic[M], message: M, now_ns: int) -> None:
        component.run_handler(topic, message, now_ns)

    def _collect(self, component: Component[Any]) -> None:
        for published in component.take_outbox():
            self._queue.append(published)
            self.tap(*published)
