"""What the tabs of the IK page are built with."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import viser

from ouro_viewer import number_boxes

Listen = Callable[[Any, Callable[[Any], None]], None]
"""Connects a control to an action, which is given the control's new value."""

Range = tuple[float, float]


class Sliders:
    """A column of sliders. A typed value may lie past a slider's ends: `action` judges it."""

    def __init__(
        self,
        gui: viser.GuiApi,
        tab: viser.GuiTabHandle,
        listen: Listen,
        step: float,
        action: Callable[[int, float], None],
    ) -> None:
        self._gui, self._tab, self._listen = gui, tab, listen
        self._step, self._action = step, action
        self._names: Sequence[str] = ()
        self._sliders: list[Any] = []
        self._shown: list[float] = []

    def show(self, names: Sequence[str], ranges: Sequence[Range], values: Sequence[float]) -> None:
        """Sends only what has changed, so that it does not pull at a slider that is dragged."""
        if names != self._names:
            self._rebuild(names, ranges)
        for i, (slider, ends, value) in enumerate(zip(self._sliders, ranges, values, strict=True)):
            if (slider.min, slider.max) != ends:
                slider.min, slider.max = ends
            if value != self._shown[i]:
                slider.value, self._shown[i] = float(f"{round(value, 6):.5g}") + 0.0, value

    def _rebuild(self, names: Sequence[str], ranges: Sequence[Range]) -> None:
        for slider in self._sliders:
            slider.remove()
        with self._tab:
            self._sliders = [
                number_boxes.slider(
                    self._gui, name, *ends, self._step, ends[0], clamp=False, marks=()
                )
                for name, ends in zip(names, ranges, strict=True)
            ]
        self._names, self._shown = names, [low for low, _ in ranges]
        for index, slider in enumerate(self._sliders):
            self._listen(slider, partial(self._moved, slider, index))

    def _moved(self, slider: Any, index: int, value: float) -> None:
        if index < len(self._sliders) and slider is self._sliders[index]:  # not an older file's
            self._shown[index] = value
            self._action(index, value)
