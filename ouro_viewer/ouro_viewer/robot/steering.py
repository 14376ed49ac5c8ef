"""Driving by keys, buttons or a gamepad. overlay.js repeats a command while one is held."""

import threading
import time
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import viser

from ouro_policy.behaviors.drive import WHEEL_TOP_SPEED
from ouro_policy.behaviors.registry import DRIVE
from ouro_viewer import number_boxes
from ouro_viewer.robot.remote_control import RemoteControl
from ouro_viewer.robot.request_queue import RequestQueue
from ouro_viewer.scripts import add_script_command

_SILENCE_SECONDS = 0.4  # after which a page's press has ended
_SPEEDS = (0.05, WHEEL_TOP_SPEED)  # m/s
_FIRST_SPEED = 0.2
# Each hotkey asks for a share of the speed that is set. A gamepad's stick has four each way.
_SHARES = dict(zip("BNMLHJGUF", np.linspace(-1, 1, 9).tolist(), strict=True))


@dataclass
class _Press:
    """One unbroken hold of a page's keys. Once it has ended, it never drives again."""

    direction: float
    heard_at: float
    has_begun: bool = False
    has_ended: bool = False


class Steering:
    """Silent while nothing is held, so that it never competes with another source of `cmd_vel`."""

    def __init__(
        self, server: viser.ViserServer, remote: RemoteControl, requests: RequestQueue
    ) -> None:
        self.is_driving = False
        self._remote = remote
        self._requests = requests
        self._presses: dict[int, _Press | None] = {}  # by page; None once it has let go
        self._lock = threading.Lock()
        hint = "With an arrow key or the stick held. An open robot crawls, and is slower"
        advice = "To go backward, hold ← or Back."
        self._speed = number_boxes.slider(
            server.gui, "Speed, m/s", _SPEEDS, 0.05, _FIRST_SPEED, hint, advice=advice
        )
        for key, direction in _SHARES.items():
            label = f"Drive at {direction:+.0%}" if direction else "Brake"
            command = add_script_command(server.gui, label, key)
            command.on_trigger(partial(self._on_command, direction))
        server.on_client_disconnect(self._on_disconnect)

    def tick(self) -> None:
        """Publish the speed that is asked for. Call it at 10 Hz or more."""
        if self.is_driving and self._remote.behavior != DRIVE:
            self.forget()
        with self._lock:
            self._end_silent_presses()
            held = [press.direction for press in self._live_presses() if press.has_begun]
        direction = float(np.clip(sum(held), -1, 1)) if self._remote.behavior == DRIVE else 0.0
        if direction or self.is_driving:
            self._remote.speeds.send(direction * self._speed.value)
        self.is_driving = bool(direction)

    def forget(self) -> None:
        """End every press, so that whatever is held now no longer counts."""
        with self._lock:
            for press in self._live_presses():
                press.has_ended = True

    def _live_presses(self) -> list[_Press]:
        return [press for press in self._presses.values() if press and not press.has_ended]

    def _end_silent_presses(self) -> None:
        for press in self._live_presses():
            if time.monotonic() - press.heard_at > _SILENCE_SECONDS:
                press.has_ended = True
                reason = f"the page or the viewer stood still for {_SILENCE_SECONDS} s."
                self._requests.tell("The drive has ended", f"{reason} Press again to go on.")

    async def _on_command(self, direction: float, event: Any) -> None:
        page = event.client_id
        with self._lock:
            self._end_silent_presses()  # After a freeze, this may run before `tick` does.
            if not direction:
                self._presses[page] = None
            elif press := self._presses.get(page):
                press.direction, press.heard_at = direction, time.monotonic()
            elif page in self._presses:  # A page that has just reconnected must let go first.
                self._presses[page] = press = _Press(direction, time.monotonic())
                self._requests.put((self, page), partial(self._begin, press))

    async def _on_disconnect(self, client: viser.ClientHandle) -> None:
        with self._lock:
            self._presses.pop(client.client_id, None)

    def _begin(self, press: _Press) -> None:
        if not press.has_ended:
            self._remote.keep_driving()
            press.has_begun = True
