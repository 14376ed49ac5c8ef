"""The controls that change a scene: spans' lengths, clamps' places, tuning and saving."""

from collections.abc import Callable
from functools import lru_cache, partial
from operator import attrgetter
from typing import Any

import numpy as np
import viser

from ouro_cable.results.answer_text import cut_list
from ouro_cable.scene.writing import FittedClamp
from ouro_common.arrays import Array
from ouro_common.poses import IDENTITY, invert, to_world
from ouro_common.rotations import w_first
from ouro_viewer import number_boxes, serving
from ouro_viewer.cable.answer_panel import html_table
from ouro_viewer.cable.designer import TUNING, Designer
from ouro_viewer.cable.drawing import ROOT

_HANDLE_SIZE = 1 / 12  # This is a share of the scene's size.


class DesignPanel:
    """Shows the clamps of one cable at a time. `queued` hands an event to the page's thread."""

    def __init__(
        self,
        server: viser.ViserServer,
        designer: Designer,
        size_m: float,
        queued: Callable[..., Callable[..., None]],
        pause: Callable[[], object],
    ) -> None:
        self._server, self._designer, self._size_m = server, designer, size_m
        self._queued, self._pause, gui = queued, pause, server.gui
        self._folder = gui.add_folder("Spans and clamps, mm")
        self._tune = gui.add_button("Tune", hint="Search for the lengths with the most margin")
        self._undo = gui.add_button("Undo", color="gray")
        self._cuts = gui.add_html("")
        name = gui.add_text("Save as", f"{designer.path.stem}-edited.yaml")
        save = gui.add_button("Save")
        self._message = gui.add_html("")
        actions = designer.tune, designer.undo, lambda: designer.save(name.value)
        for button, action in zip((self._tune, self._undo, save), actions, strict=True):
            button.on_click(serving.listener(queued(action)))
        self._cable: str | None = None
        self._clamps_of = lru_cache(1)(attrgetter("clamps"))  # Every frame asks for them.
        self._rows: list[tuple[number_boxes.NumberControl | None, Any, Any]] = []
        self._note = gui.add_html("")
        self._dragged: int | None = None
        self._time_s = 0.0

    def show(self, cable: str, time_s: float) -> None:
        designer, self._time_s = self._designer, time_s
        if cable != self._cable:
            self._cable = cable
            self._build()
        for clamp, (span, place, handle) in zip(self._clamps(), self._rows, strict=True):
            if span and clamp.span_m is not None:
                span.show(1000 * clamp.span_m, decimals=1)
            place.value = tuple(np.round(1000 * clamp.at, 3).tolist())
            if clamp.clamp_index != self._dragged:
                pose = self._pose(clamp)
                handle.position = to_world(pose, clamp.at)
                handle.wxyz = w_first(pose[3:])
        self._tune.label = "Stop tuning" if designer.activity == TUNING else "Tune"
        self._undo.disabled = not designer.earlier
        tuned = designer.tuned.get(cable)
        self._cuts.content = html_table(cut_list(tuned)) if tuned else ""
        self._message.content = serving.paragraphs([designer.message], "overflow-wrap:anywhere")

    def _clamps(self) -> list[FittedClamp]:
        return [
            clamp for clamp in self._clamps_of(self._designer.draft) if clamp.cable == self._cable
        ]

    def _pose(self, clamp: FittedClamp) -> Array:
        cycle = self._designer.draft.scene.cycle
        return IDENTITY if clamp.frame is None else cycle.poses(clamp.frame, self._time_s)

    def _build(self) -> None:
        for control in filter(None, (self._note, *(each for row in self._rows for each in row))):
            control.remove()
        with self._folder:
            self._rows = list(map(self._add_row, self._clamps()))
            advice = "Each place is in its link's frame. To move a clamp, drag one of its arrows."
            advice = (
                advice if self._rows else "This cable has no clamps, so only its file changes it."
            )
            self._note = self._server.gui.add_html(serving.paragraphs([advice], "color:#666"))

    def _add_row(self, clamp: FittedClamp) -> tuple[number_boxes.NumberControl | None, Any, Any]:
        gui, span, index = self._server.gui, None, clamp.clamp_index
        if clamp.span_m is not None:
            span = number_boxes.box(gui, f"Span {index}", round(1000 * clamp.span_m, 1), step=5.0)
            span.on_change(self._queued(partial(self._set_span, index)))
        place = number_boxes.vector(gui, clamp.name, (0.0, 0.0, 0.0), step=1.0)
        move = self._queued(lambda typed: self._set_place(index, np.divide(typed, 1000)))
        number_boxes.on_change(place, move)
        handle = self._server.scene.add_transform_controls(
            f"{ROOT}/clamps/{index}",
            _HANDLE_SIZE * self._size_m,
            disable_rotations=True,
            disable_sliders=True,
            depth_test=False,
        )

        async def hear(event: viser.TransformControlsEvent) -> None:
            if event.phase == "start":
                self._dragged = index
                self._queued(self._pause)()
            elif event.phase == "end":
                self._queued(self._drop)(index, np.array(handle.position))

        handle.on_update(hear)
        return span, place, handle

    def _drop(self, index: int, position: Array) -> None:
        self._dragged, clamp = None, self._clamps()[index]
        self._set_place(index, to_world(invert(self._pose(clamp)), position))

    def _set_span(self, index: int, millimetres: float) -> None:
        draft, clamp = self._designer.draft, self._clamps()[index]
        self._designer.change(draft.with_span(clamp.cable_index, index, millimetres / 1000))

    def _set_place(self, index: int, at: Array) -> None:
        draft, clamp = self._designer.draft, self._clamps()[index]
        if not np.allclose(at, clamp.at, rtol=0, atol=1e-9):
            self._designer.change(draft.with_place(clamp.cable_index, index, at))
