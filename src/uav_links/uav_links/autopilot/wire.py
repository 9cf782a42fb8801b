"""MAVLink 2 frames, and exchanges that wait for an answer.

An exchange is a generator. It is resumed with each answer that is heard, and with None as time passes, so a
protocol reads from top to bottom and never blocks.
"""

from collections.abc import Callable, Generator
from typing import Any

from pymavlink.dialects.v20 import ardupilotmega as mavlink

from uav_core.component import to_ns

type Steps[Result] = Generator[None, Any, Result]

AUTOPILOT, COMPANION = mavlink.MAV_COMP_ID_AUTOPILOT1, mavlink.MAV_COMP_ID_ONBOARD_COMPUTER
ANSWERS = frozenset({
    "COMMAND_ACK", "PARAM_VALUE", "MISSION_REQUEST", "MISSION_REQUEST_INT", "MISSION_ACK", "MISSION_COUNT",
    "MISSION_ITEM_INT", "AUTOPILOT_VERSION",
})  # fmt: skip
TRIES, PATIENCE_NS, IN_PROGRESS_NS = 5, to_ns(1.0), to_ns(5.0)
DEGREES_E7 = 1e7
LONG_AGO_NS = -(1 << 62)  # a clock that was never set reads before GPS time began


class RefusalError(Exception):
    """The autopilot said no, or nothing. The text follows the words "the autopilot"."""


class Framer:
    """Bytes to messages and back, for one sender. Corrupt bytes are skipped."""

    def __init__(self, system: int, component: int) -> None:
        self._codec = mavlink.MAVLink(self, system, component)
        self._codec.robust_parsing = True
        self._frames: list[bytes] = []

    def parse(self, data: bytes) -> list[Any]:
        return [each for each in self._codec.parse_buffer(data) or () if each.get_msgId() >= 0]

    def send(self, message: Any) -> None:
        self._codec.send(message)

    def write(self, frame: bytes) -> None:
        """pymavlink calls this."""
        self._frames.append(frame)

    def take_frames(self) -> list[bytes]:
        taken, self._frames = self._frames, []
        return taken


class Wire(Framer):
    """The flight computer's end. It speaks only to the autopilot that has its own system id."""

    def __init__(self, system: int) -> None:
        super().__init__(system, COMPANION)
        self.target, self.now_ns = (system, AUTOPILOT), 0
        self._exchanges: dict[str, Steps[None]] = {}

    def start(self, name: str, exchange: Steps[None]) -> None:
        """It takes the place of any other of that name."""
        self._exchanges[name] = exchange
        self._resume(name, None)

    def cancel(self, *names: str) -> None:
        for name in names:
            self._exchanges.pop(name, None)

    def is_running(self, name: str) -> bool:
        return name in self._exchanges

    def resume(self, answer: Any = None) -> None:
        if answer is None or self._is_for_us(answer):
            for name in list(self._exchanges):
                self._resume(name, answer)

    def wait(self, is_over: Callable[[Any], Any], patience_ns: float) -> Steps[Any]:
        """The first true result of `is_over(answer or None)`, or None if the time runs out."""
        until_ns = self.now_ns + patience_ns
        while self.now_ns < until_ns:
            if result := is_over((yield)):
                return result
        return None

    def pause(self, seconds: float) -> Steps[None]:
        yield from self.wait(lambda _: False, to_ns(seconds))

    def ask(self, question: Any, is_answer: Callable[[Any], bool], what: str) -> Steps[Any]:
        for _ in range(TRIES):
            self.send(question)
            if answer := (yield from self.wait(lambda m: m and is_answer(m) and m, PATIENCE_NS)):
                return answer
            if question.get_type() == "COMMAND_LONG":
                question.confirmation += 1
        raise RefusalError(f"did not answer when asked {what}")

    def long_command(self, command: int, *params: float) -> Any:
        return mavlink.MAVLink_command_long_message(
            *self.target, command, 0, *params, *[0.0] * (7 - len(params))
        )

    def command(self, what: str, command: int, *params: float) -> Steps[None]:
        """An acknowledgement has no sequence number, so run one exchange of each command at a time."""

        def is_ack(message: Any) -> bool:
            return bool(message.get_type() == "COMMAND_ACK" and message.command == command)

        ack = yield from self.ask(self.long_command(command, *params), is_ack, what)
        while ack and ack.result == mavlink.MAV_RESULT_IN_PROGRESS:
            ack = yield from self.wait(lambda m: m and is_ack(m) and m, IN_PROGRESS_NS)
        if not ack or ack.result != mavlink.MAV_RESULT_ACCEPTED:
            raise RefusalError(f"refused {what}")

    def _is_for_us(self, answer: Any) -> bool:
        """An autopilot also passes on its answers to a ground station. 0 is everyone."""
        system, component = getattr(answer, "target_system", 0), getattr(answer, "target_component", 0)
        return system in (0, self.target[0]) and component in (0, COMPANION)

    def _resume(self, name: str, answer: Any) -> None:
        if exchange := self._exchanges.get(name):
            try:
                exchange.send(answer)
            except StopIteration:
                if self._exchanges.get(name) is exchange:
                    del self._exchanges[name]
