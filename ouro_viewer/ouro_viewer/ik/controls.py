"""What the tabs of the IK page are built with."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import viser

from ouro_viewer import number_boxes
from ouro_viewer.number_boxes import NumberControl

Listen = Callable[[Any, Callable[[Any], object]], None]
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
        self._sliders: list[NumberControl] = []
        self._shown: list[float] = []

    def show(self, names: Sequence[str], ranges: Sequence[Range], values: Sequence[float]) -> None:
        """Send only what has changed, so as not to pull at a slider that is being dragged."""
        if names != self._names:
            self._rebuild(names, ranges)
        for i, (slider, ends, value) in enumerate(zip(self._sliders, ranges, values, strict=True)):
            if (slider.handle.min, slider.handle.max) != ends:
                slider.handle.min, slider.handle.max = ends
            if value != self._shown[i]:
                slider.show(value, decimals=5)
                self._shown[i] = value

    def _rebuild(self, names: Sequence[str], ranges: Sequence[Range]) -> None:
        for slider in self._sliders:
            slider.remove()
        with self._tab:
            self._sliders = [
                number_boxes.slider(self._gui, name, ends, self._step, ends[0], is_bounded=False)
                for name, ends in zip(names, ranges, strict=True)
            ]
        self._names, self._shown = names, [low for low, _ in ranges]
        for index, slider in enumerate(self._sliders):
            self._listen(slider, partial(self._moved, slider, index))

    def _moved(self, slider: NumberControl, index: int, value: float) -> None:
        if (
            index < len(self._sliders) and slider is self._sliders[index]
        ):  # It may be an old file's.
            self._shown[index] = value
            self._action(index, value)
