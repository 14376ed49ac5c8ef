"""Controls that take typed numbers: whole, on Enter or on leaving the box, and never off-range.

They return `Any`, because mypy takes the `value` of viser's handles for read-only.
"""

import math
from typing import Any

import viser

from ouro_viewer.scripts import add_script

# Viser would cut a typed number to the decimals of the control's step.
_SLIDER_DECIMALS = 6
_BOX_DECIMALS = 12


def install(gui: viser.GuiApi) -> None:
    """Mend the typing in every number box of the page."""
    add_script(gui, "number_boxes.js")


def slider(
    gui: viser.GuiApi,
    label: str,
    low: float,
    high: float,
    step: float,
    value: float,
    *,
    clamp: bool = True,
    **options: Any,
) -> Any:
    """A slider that moves by `step`, with a box that takes any value between its ends.

    It holds whole numbers if all four numbers are `int`. Without `clamp`, a typed value may lie
    past the ends. `options` are those of viser's `add_slider`.
    """
    control: Any = gui.add_slider(label, low, high, step, value, **options)
    if isinstance(control.value, float):
        control.precision = _SLIDER_DECIMALS
    if clamp:
        _keep_in_range(control)
    return control


def box(gui: viser.GuiApi, label: str, value: float, **options: Any) -> Any:
    """A box alone, which is 0 when emptied. `options` are those of viser's `add_number`."""
    control: Any = gui.add_number(label, float(value), **options)
    control.precision = _BOX_DECIMALS
    _keep_in_range(control)
    return control


def vector(gui: viser.GuiApi, label: str, value: tuple[float, float, float], **options: Any) -> Any:
    """Three boxes in a row. `options` are those of viser's `add_vector3`."""
    control: Any = gui.add_vector3(label, value, **options)
    control.precision = _SLIDER_DECIMALS
    return control


def _keep_in_range(control: Any) -> None:
    # The first listener, and a coroutine, so that all later ones see the clamped value.
    async def clamp(event: viser.GuiEvent[Any]) -> None:
        low = -math.inf if control.min is None else control.min
        high = math.inf if control.max is None else control.max
        if event.client is not None and not low <= control.value <= high:
            control.value = min(max(control.value, low), high)

    control.on_update(clamp)
