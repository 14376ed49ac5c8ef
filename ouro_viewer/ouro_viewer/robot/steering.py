"""Driving by arrow keys and buttons. overlay.js repeats a command for as long as one is held."""

import time
from functools import partial
from typing import Any, Literal

import numpy as np
import viser

from ouro_common.errors import OuroError
from ouro_policy.behaviors.drive import WHEEL_TOP_SPEED
from ouro_viewer import number_boxes
from ouro_viewer.robot.remote_control import DRIVE, RemoteControl
from ouro_viewer.robot.requests import Requests

_SILENCE_SECONDS = 0.4  # after which a page is taken to have let go
_FIRST_SPEED = 0.2  # m/s
_COMMANDS: tuple[tuple[str, Literal["F", "B", "H"], int], ...] = (
    ("Drive forward", "F", 1),
    ("Drive back", "B", -1),
    ("Brake", "H", 0),
)


class Steering:
    """Silent while nothing is held, so that it never competes with another source of `cmd_vel`."""

    def __init__(
        self, server: viser.ViserServer, remote: RemoteControl, requests: Requests
    ) -> None:
        self._remote, self._requests = remote, requests
        self._held: dict[int, tuple[int, float]] = {}  # by page: the direction, and when it said so
        self._spent: set[int] = set()  # pages that must let go before they may drive again
        self._is_driving = False
        self._speed = number_boxes.slider(
            server.gui,
            "Speed, m/s",
            0.05,
            WHEEL_TOP_SPEED,
            0.05,
            _FIRST_SPEED,
            marks=(),
            hint="While an arrow key is held. An open robot crawls, and is slower",
        )
        for label, key, direction in _COMMANDS:
            command = server.gui.add_command(label, hotkey=key, modifier="cmd/ctrl+alt+shift")
            command.on_trigger(partial(self._on_command, direction))
        server.on_client_disconnect(self._on_release)

    def tick(self) -> None:
        """Call it at 10 Hz or more."""
        since, held = time.monotonic() - _SILENCE_SECONDS, self._held.copy().items()
        ways = [way for page, (way, said_at) in held if said_at > since and page not in self._spent]
        direction = float(np.sign(sum(ways))) if self._remote.behavior == DRIVE else 0.0
        if direction or self._is_driving:
            self._remote.drive(direction * self._speed.value)
        self._is_driving = bool(direction)

    def forget(self) -> None:
        """Whatever is held now no longer counts."""
        self._spent.update(self._held.copy())

    async def _on_command(self, direction: int, event: Any) -> None:
        if not direction:
            await self._on_release(event.client)
            return
        is_new = event.client_id not in self._held
        self._held[event.client_id] = direction, time.monotonic()
        if is_new:
            self._requests.put(self, event.client, self._take_over)

    async def _on_release(self, client: viser.ClientHandle) -> None:
        self._held.pop(client.client_id, None)
        self._spent.discard(client.client_id)

    def _take_over(self) -> None:
        try:
            self._remote.keep_running(DRIVE)
        except OuroError:
            self.forget()
            raise
