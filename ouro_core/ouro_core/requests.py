"""The rule on motion: any stop, and any gap in control, ends a request. Only a new one moves.

A request is one unbroken run of commands under one name. Once it has ended, that name is never
obeyed again, so neither arming nor a program that wakes up can set the robot moving. A controller
numbers its later requests: "policy", "policy#2" and so on. The supervisor applies this rule to
every command, whoever sends it.
"""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass

from ouro_core.stop_rules import Stop

COMMAND_TIMEOUT = 0.2
EVERY_REQUEST = "*"

# These are the causes of an ending, besides the names of the stop rules.
INTERRUPTED = "interrupted"
SHUTDOWN = "shutdown"
GAP = "gap"

BUSY_ADVICE = "The computer is too busy: close other programs"
PAUSED_ADVICE = "The program was paused, or the computer is too busy"
_SUPERSEDED = Stop(INTERRUPTED, "another request came")

# `ros2 topic pub` repeats once a second, and that must count as one stream.
QUIET_SECONDS = 1.5
_STREAM_MESSAGES = 3


def request_name(controller: str, number: int) -> str:
    """Name one of a controller's requests, which count from 1."""
    return controller if number == 1 else f"{controller}#{number}"


def controller_of(request: str) -> str:
    return request.partition("#")[0]


@dataclass
class _LiveRequest:
    name: str
    heard_at: float | None = None  # It is None until the first command.
    lateness: float = 0.0  # This is the age of the last command, if that was too old to obey.


class Requests:
    """The requests that are live, at most one for each controller, and how the others ended.

    Args:
        on_end: Is given each request that ends, or `EVERY_REQUEST` at a stop, with the cause.
    """

    def __init__(self, on_end: Callable[[str, Stop], None] = lambda *_: None) -> None:
        self._on_end = on_end
        self._live: dict[str, _LiveRequest] = {}
        self._endings: dict[str, Stop] = {}

    def begin(self, controller: str) -> str:
        """Begin a request under a name that the controller has not used, and return the name."""
        self._supersede(controller)
        names = (request_name(controller, number) for number in itertools.count(1))
        name = next(name for name in names if name not in self._endings)
        self._live[controller] = _LiveRequest(name)
        return name

    def hear(self, now: float, name: str, lateness: float = 0.0) -> bool:
        """Note a command, and return whether its request is live. A new name begins a request."""
        if name in self._endings:
            return False
        controller = controller_of(name)
        request = self._live.get(controller)
        if request is None or request.name != name:
            self._supersede(controller)
            request = self._live[controller] = _LiveRequest(name)
        request.lateness = lateness
        if not lateness or request.heard_at is None:
            request.heard_at = now
        return True

    def ending(self, name: str) -> Stop | None:
        return self._endings.get(name)

    def gaps(self, now: float) -> list[tuple[str, Stop]]:
        """List the live requests that have gone too long without a command, each with its cause."""
        return [
            (request.name, _gap_in(request))
            for request in self._live.values()
            if request.heard_at is not None and abs(now - request.heard_at) > COMMAND_TIMEOUT
        ]

    def end(self, name: str, cause: Stop) -> None:
        if self._live.pop(controller_of(name), None):
            self._endings[name] = cause
            self._on_end(name, cause)

    def end_all(self, cause: Stop) -> None:
        self._endings |= {request.name: cause for request in self._live.values()}
        self._live.clear()
        self._on_end(EVERY_REQUEST, cause)

    def forget(self, controller: str) -> None:
        """Free a controller's names, because its program has been started again."""
        self._endings = {n: e for n, e in self._endings.items() if controller_of(n) != controller}

    def _supersede(self, controller: str) -> None:
        if request := self._live.pop(controller, None):
            self._endings[request.name] = _SUPERSEDED


def _gap_in(request: _LiveRequest) -> Stop:
    if request.lateness:
        return Stop(GAP, f"its commands came {request.lateness:.2f} s late. {BUSY_ADVICE}")
    return Stop(GAP, f"control paused for over {COMMAND_TIMEOUT} s. {PAUSED_ADVICE}")


class InputGate:
    """Tells a new request from a stream, such as `cmd_vel`, that merely went on across a stop.

    Such a stream is held back until it pauses for `QUIET_SECONDS`, or is released.
    """

    def __init__(self) -> None:
        self._is_held = False
        self._heard_at = -math.inf
        self._value: object = None
        self._messages = 0  # This counts from the last pause.

    def hold(self) -> None:
        self._is_held = True

    def release(self) -> None:
        self._is_held = False

    def admits(self, now: float, value: object = None) -> bool:
        """Note a message, and return whether to act on it.

        A value that differs from one or two before it, as a second goal does, is no stream.
        """
        if now - self._heard_at >= QUIET_SECONDS:
            self._messages, self._is_held = 0, False
        self._is_held &= value == self._value or self._messages >= _STREAM_MESSAGES
        self._heard_at, self._value, self._messages = now, value, self._messages + 1
        return not self._is_held
