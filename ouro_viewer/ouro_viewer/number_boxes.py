"""Controls that take typed numbers. Each is used as typed, or refused with the reason."""

import asyncio
import math
import threading
import time
from collections.abc import Callable
from typing import Any

import viser

from ouro_viewer import serving

# Viser would cut a typed number to the decimals of its step. number_boxes.js has the same count.
_DECIMALS = 12
_SETTLING_SECONDS = 0.3
_REFUSAL_SECONDS = 8.0
HANDS_OFF_SECONDS = 1.5  # A control that the user has just moved is not moved for them.


class NumberControl:
    """A slider or box whose `value` is never one that was refused.

    Args:
        handle: Viser's control.
        is_bounded: Whether a number past the handle's `min` or `max` is refused.
        is_whole: Whether a fraction is refused.
        advice: What a refusal goes on to say.
    """

    def __init__(
        self, handle: Any, is_bounded: bool = True, is_whole: bool = False, advice: str = ""
    ) -> None:
        self.handle = handle
        self.value: float = handle.value
        self._is_bounded = is_bounded
        self._is_whole = is_whole
        self._advice = advice
        self._actions: list[Callable[[float], object]] = []
        self._lock = threading.Lock()
        self._resending: asyncio.TimerHandle | None = None
        self._is_removed = False
        self._touched_at = -math.inf
        handle.precision = _DECIMALS
        handle.on_update(self._on_update)

    def on_change(self, action: Callable[[float], object]) -> None:
        """Give `action` each number that a user sets, in order."""
        self._actions.append(action)

    def show(self, value: float, decimals: int = 6) -> None:
        """Show a value, but keep a typed number that it only rounds."""
        with self._lock:
            if abs(value - self.value) > 0.51 * 10**-decimals:
                self.value = self.handle.value = round(value, decimals) + 0.0  # Never -0.

    def follow(self, value: float, decimals: int = 6) -> None:
        """Show a value of another node's, which takes a moment to follow the user's change."""
        if time.monotonic() - self._touched_at > HANDS_OFF_SECONDS:
            self.show(value, decimals)

    def remove(self) -> None:
        with self._lock:
            self._is_removed = True
            self.handle.remove()

    async def _on_update(self, event: viser.GuiEvent[Any]) -> None:
        if event.client is None:
            return
        number = float(self.handle.value)
        if self._resending:
            self._resending.cancel()
        self._resending = asyncio.get_running_loop().call_later(_SETTLING_SECONDS, self._resend)
        if allowed := self._refusal(number):
            reason = f"{self.handle.label} takes {allowed}. {self._advice}".strip()
            title = f"{number:.12g} was not used"
            event.client.add_notification(
                title, reason, color="red", auto_close_seconds=_REFUSAL_SECONDS
            )
            self._resend()
            return
        self.value, self._touched_at = number, time.monotonic()
        for action in self._actions:
            action(number)

    def _refusal(self, number: float) -> str:
        """Return what the control takes, if that is not this number."""
        low = -math.inf if self.handle.min is None else self.handle.min
        high = math.inf if self.handle.max is None else self.handle.max
        is_outside = self._is_bounded and not low <= number <= high
        if not (is_outside or (self._is_whole and not number.is_integer())):
            return ""
        kind = "a whole number" if self._is_whole else "a number"
        return f"{kind} from {low:g} " + (f"to {high:g}" if high < math.inf else "up")

    def _resend(self) -> None:
        """Send the value again, since an older one of ours may have crossed the user's."""
        with self._lock:
            if not self._is_removed:
                self.handle.value = self.value + 1  # Viser sends only a change, and only the last.
                self.handle.value = self.value


def slider(
    gui: viser.GuiApi,
    label: str,
    ends: tuple[float, float],
    step: float,
    value: float,
    hint: str | None = None,
    **rules: Any,
) -> NumberControl:
    """Add a slider that moves by `step`, and its box. `rules` are those of `NumberControl`."""
    low, high = map(float, ends)
    handle = gui.add_slider(label, low, high, float(step), float(value), marks=(), hint=hint)
    return NumberControl(handle, **rules)


def box(gui: viser.GuiApi, label: str, value: float, **options: Any) -> NumberControl:
    """Add a box alone, which is 0 when emptied. `options` are those of viser's `add_number`."""
    return NumberControl(gui.add_number(label, float(value), **options))


def vector(gui: viser.GuiApi, label: str, value: tuple[float, float, float], **options: Any) -> Any:
    """Add three boxes in a row. `options` are those of viser's `add_vector3`."""
    control: Any = gui.add_vector3(label, value, **options)
    control.precision = _DECIMALS
    return control


def on_change(control: Any, action: Callable[[Any], object]) -> None:
    """Give `action` each value that a user sets in any kind of control."""
    if isinstance(control, NumberControl):
        control.on_change(action)
    else:
        control.on_update(serving.listener(lambda: action(control.value)))
