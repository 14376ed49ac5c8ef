"""The IK page's tab for reading the markers, and pairing them with handles."""

import html
from typing import Any

import viser

from ouro_common.wording import shown
from ouro_ik.model.markers import UNSTATED_UP, UnstatedAxis, metres_per
from ouro_ik.solving.matching import Targets, subjects
from ouro_viewer.ik.controls import Listen
from ouro_viewer.ik.inputs import Inputs
from ouro_viewer.ik.workspace import Workspace

_USUAL_AXIS = "(usual for the skeleton)"
_OWN_UNITS = "(the file's own)"
_ANYONE = "(any)"
_BY_NAME = "(automatic)"
_NO_HANDLES = "(none)"
_AXES = ("x", "y", "z", "-x", "-y", "-z")
_UNITS = {metres_per(unit): unit for unit in ("mm", "cm", "dm", "m", "in", "ft")}


class MarkersTab:
    def __init__(self, gui: viser.GuiApi, workspace: Workspace, listen: Listen) -> None:
        self._workspace = workspace
        self._up: Any = gui.add_dropdown("Up axis", [_USUAL_AXIS, *_AXES])
        self._units: Any = gui.add_dropdown("Units", [_OWN_UNITS, *_UNITS.values()])
        self._subject: Any = gui.add_dropdown("Subject", [_ANYONE])
        self._by_order: Any = gui.add_checkbox("Pair by order", False)
        hint = "Put swapped labels right, and leave out a marker where it jumps"
        self._mend: Any = gui.add_checkbox("Mend", True, hint=hint)
        self._handle: Any = gui.add_dropdown("Handle", [_NO_HANDLES])
        self._marker: Any = gui.add_dropdown("Its marker", [_BY_NAME])
        self._table = gui.add_html("")
        self._shown: tuple[Inputs, str] | None = None

        choose = workspace.set_matching
        listen(self._up, lambda axis: choose(up=UNSTATED_UP if axis == _USUAL_AXIS else axis))
        listen(self._units, lambda unit: workspace.set_units(None if unit == _OWN_UNITS else unit))
        listen(self._subject, lambda name: choose(subject=None if name == _ANYONE else name))
        listen(self._by_order, lambda by_order: choose(by_order=by_order))
        listen(self._mend, lambda mend: choose(mend=mend))
        listen(self._handle, lambda _: None)  # The page draws after every action.
        listen(self._marker, self._pair)

    def update(self) -> None:
        inputs = self._workspace.inputs
        if self._shown == (inputs, self._handle.value):
            return
        matching, labels = inputs.matching, inputs.trial.labels if inputs.trial else ()
        handles = inputs.skeleton.handle_names if inputs.skeleton else ()
        is_usual = isinstance(matching.up, UnstatedAxis)
        self._up.value = _USUAL_AXIS if is_usual else matching.up.lower().lstrip("+")
        self._units.value = _UNITS[metres_per(inputs.units)] if inputs.units else _OWN_UNITS
        known = {*subjects(inputs.skeleton, labels), matching.subject or ""}
        self._subject.options = [_ANYONE, *sorted(known - {"", _ANYONE})]
        self._subject.value = matching.subject or _ANYONE
        self._by_order.value, self._mend.value = matching.by_order, matching.mend

        columns = inputs.pairing.columns if isinstance(inputs.pairing, Targets) else {}
        choices = [f"#{n} {shown(label)}".strip() for n, label in enumerate(labels, start=1)]
        partners = {handles[handle]: choices[column] for handle, column in columns.items()}
        self._handle.options = handles or [_NO_HANDLES]
        self._marker.options = [_BY_NAME, *choices]
        is_chosen = self._handle.value in (matching.labels or {})
        self._marker.value = partners.get(self._handle.value, _BY_NAME) if is_chosen else _BY_NAME
        self._handle.disabled = self._marker.disabled = not (handles and labels)
        self._table.content = _table(handles, partners) if handles and labels else ""
        self._shown = inputs, self._handle.value

    def _pair(self, choice: str) -> None:
        if self._shown and choice in self._marker.options:
            column = self._marker.options.index(choice) - 1
            self._workspace.pair(self._shown[1], None if choice == _BY_NAME else column)


def _table(handles: tuple[str, ...], partners: dict[str, str]) -> str:
    """Return the pairs as HTML, with the handles that lack a marker first."""
    rows = (
        f'<tr style="{"" if name in partners else "color:#c2410c"}"><td>{html.escape(name)}</td>'
        f"<td>{html.escape(partners.get(name, 'no marker'))}</td></tr>"
        for name in sorted(handles, key=partners.__contains__)
    )
    style = "margin:0 12px 8px;width:calc(100% - 24px);table-layout:fixed;font-size:13px"
    caption = f"{len(partners)} of {len(handles)} handles have a marker"
    heading = f'<caption style="text-align:left;font-weight:600">{caption}</caption>'
    return f'<table style="{style};overflow-wrap:anywhere">{heading}{"".join(rows)}</table>'
