"""The cable page: the verdict, one clock, and for a scene the means to change it."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import viser

from ouro_cable import Extreme, Track, Tracks, Verdict
from ouro_cable.results import answer_text
from ouro_cable.results.answer_text import amount, describe, subject_of, value_of, worth_showing
from ouro_common.arrays import Array
from ouro_common.errors import OuroError
from ouro_viewer import number_boxes, serving
from ouro_viewer.cable.answer_panel import details, html_table, verdict_card
from ouro_viewer.cable.design_panel import DesignPanel
from ouro_viewer.cable.designer import Designer
from ouro_viewer.cable.drawing import CableDrawing
from ouro_viewer.cable.scales import COLOURINGS, radius
from ouro_viewer.cable.viewpoint import best_side
from ouro_viewer.playback import TIME, PlaybackControls
from ouro_viewer.queued_page import QueuedPage

_PANEL_WIDTH = 380  # pixels
_CLOSE_UP = 0.3  # The camera goes this near to an extreme, in sizes of the scene.
_NO_EVENT = "(choose)"
_MAX_EVENTS = 200
_MAX_EXTREMES = 100
_MAX_READOUTS = 16


class CableView(QueuedPage):
    """Shows a verdict and plays its tracks. With a designer, it shows that one's newest verdict.

    The panel lists the verdict's problems, and the banner any other `warnings`.
    """

    def __init__(
        self,
        verdict: Verdict,
        title: str,
        port: int,
        warnings: Sequence[str] = (),
        designer: Designer | None = None,
    ) -> None:
        super().__init__("Ouro cables", port, _PANEL_WIDTH, warnings)
        self._verdict, self._designer, self._tracks = verdict, designer, verdict.tracks
        self._time_s = 0.0
        self._marked = ""  # The label of the extreme that is shown.
        self._listed: list[Any] = []
        self.scene = CableDrawing(self.server.scene, self._tracks)
        self._start_camera()
        gui = self.server.gui
        gui.add_html(serving.paragraphs([title], "font-weight:600"))
        self._card, self._details, self._activity = (gui.add_html("") for _ in range(3))
        self._progress: Any = gui.add_progress_bar(0, visible=bool(designer))
        self._tightest = gui.add_button("Show the tightest bend")
        self._on_click(self._tightest, self._show_tightest)
        self._on_click(gui.add_button("Show all", color="gray"), self._show_all)
        self._add_clock_controls(gui)
        names = [*verdict.cables, *self._tracks.failures]
        margins = {name: each.margin for name, each in verdict.cables.items() if each.margin}
        worst = min(margins, key=lambda name: margins[name], default=names[0])
        self._cable: Any = gui.add_dropdown(
            "Cable", names, initial_value=worst, visible=len(names) > 1
        )
        self._listen(self._cable, lambda _: self._list_extremes())
        self._add_tabs(gui.add_tab_group())
        self._readout = gui.add_html("")
        self._list_extremes()
        if designer:
            designer.post = self._actions.put
            self._actions.put(designer.check)

    def _start_camera(self) -> None:
        points = np.concatenate([track.points_at(0.0) for track in self._tracks.values()])
        self._side = best_side(self._tracks, points, 0.0)
        camera, size_m = self.server.initial_camera, self.scene.size_m
        camera.position, camera.look_at = self._under_water(self._side * size_m), (0, 0, 0)
        camera.near, camera.far = size_m / 500, size_m * 100

    def _under_water(self, position: Array) -> Array:
        headroom_m = self.scene.headroom_m
        ceiling_m = 0.6 * headroom_m if headroom_m > self.scene.size_m / 20 else np.inf
        return np.minimum(position, [np.inf, np.inf, ceiling_m])

    def _look(self, at: Array, offset: Array) -> None:
        for client in self.server.get_clients().values():
            with client.atomic():
                client.camera.position = self._under_water(at + offset)
                client.camera.look_at = at

    def _show_all(self) -> None:
        self._unmark()
        self._look(np.zeros(3), self._side * self.scene.size_m)

    def _add_clock_controls(self, gui: viser.GuiApi) -> None:
        play, seek = self._queued(self._play), self._queued(self._seek)
        self._playback = PlaybackControls(gui, TIME, play, seek)
        if events := _events(self._tracks):
            chooser: Any = gui.add_dropdown("Go to event", [_NO_EVENT, *events])

            def go(label: str) -> None:
                self._seek(events.get(label, self._time_s))
                chooser.value = _NO_EVENT  # Otherwise, choosing it again would be no change.

            self._listen(chooser, go)

    def _add_tabs(self, tabs: viser.GuiTabGroupHandle) -> None:
        self._design = None
        if self._designer:
            with tabs.add_tab("Design"):
                pause, size_m = partial(self._play, False), self.scene.size_m
                self._design = DesignPanel(self.server, self._designer, size_m, self._queued, pause)
        self._extremes_tab = tabs.add_tab("Extremes")
        with tabs.add_tab("Display"):
            self._repeat = self.server.gui.add_checkbox("Repeat", True)
            self._add_display_controls(self.server.gui)

    def _list_extremes(self) -> None:
        """Add a button for each extreme of the chosen cable, under its span or holder."""
        for control in self._listed:
            control.remove()
        gui, name, part = self.server.gui, self._cable.value, None
        self._listed, cable = [], self._verdict.cables.get(name)
        with self._extremes_tab:
            for extreme in worth_showing(cable.extremes)[:_MAX_EXTREMES] if cable else ():
                if extreme.part != part:
                    part = extreme.part
                    self._listed.append(gui.add_html(serving.paragraphs([part], "font-weight:600")))
                button = gui.add_button(
                    _label(extreme), color="red" if extreme.is_broken else "gray"
                )
                self._on_click(button, partial(self._show_extreme, name, extreme))
                self._listed.append(button)
            if cable and cable.sensitivities:
                self._listed.append(gui.add_html(html_table(answer_text.sensitivity_table(cable))))

    def _show_tightest(self) -> None:
        if tightest := self._verdict.tightest:
            self._show_extreme(*tightest)

    def _show_extreme(self, name: str, extreme: Extreme) -> None:
        self._seek(extreme.time_s)
        along = amount(extreme.arc_length_m, "m")
        self._marked = f"Marked: {name}, {extreme.part}: {_label(extreme)}, {along} along"
        self._marked += f" ({extreme.doubt})" if extreme.doubt else ""
        self.scene.mark(extreme)
        self.scene.show(self._time_s)  # A scene that follows its cables has then moved.
        place, distance_m = np.array(extreme.position), _CLOSE_UP * self.scene.size_m
        points = self._tracks[name].points_at(self._time_s)
        near = points[np.linalg.norm(points - place, axis=1) < distance_m / 4]
        side = best_side(self._tracks, np.vstack([place, near]), self._time_s, self._side)
        self._look(place - self.scene.centre, side * distance_m)

    def _do(self, action: Callable[[], object]) -> None:
        try:
            action()
        except OuroError as error:
            if not self._designer:
                raise
            self._designer.message = f"Refused: {error}"
        if self._designer and self._designer.verdict is not self._verdict:
            self._verdict = self._designer.verdict
            self._tracks = self._verdict.tracks
            self._time_s = min(self._time_s, self._tracks.duration_s)
            self._unmark()
            with self.server.atomic():
                self.scene.replace_cables(self._tracks)
                self._list_extremes()
                self._draw()

    def _unshown_warnings(self) -> list[str]:
        return [text for text in self.warnings if text not in self._verdict.problems]

    def _unmark(self) -> None:
        self._marked = ""
        self.scene.mark(None)

    def _add_display_controls(self, gui: viser.GuiApi) -> None:
        scene = self.scene
        is_adaptive = any(track.active is not None for track in self._tracks.values())
        controls = {
            "colouring": gui.add_dropdown("Colour by", COLOURINGS),
            "thickness": number_boxes.slider(gui, "Thickness", (0.5, 5.0), 0.5, 1.0),
            "follows": gui.add_checkbox("Follow", scene.follows),
            "shows_joints": gui.add_checkbox("Adaptive joints", True, visible=is_adaptive),
        }
        for name, control in controls.items():
            self._listen(control, partial(setattr, scene, name))
        self._listen(gui.add_checkbox("Bodies", True), scene.show_bodies)

    def _play(self, is_wanted: bool) -> None:
        self._is_playing = is_wanted and self._tracks.duration_s > 0
        if self._is_playing:
            self._unmark()
            if self._time_s >= self._tracks.duration_s:
                self._time_s = 0.0

    def _seek(self, time_s: float) -> None:
        self._unmark()
        self._is_playing = False
        self._time_s = min(time_s, self._tracks.duration_s)

    def _advance(self, seconds: float) -> None:
        duration_s = self._tracks.duration_s
        self._time_s += self._playback.speed.value * seconds
        if self._time_s >= duration_s:
            self._is_playing = self._repeat.value
            self._time_s = self._time_s % duration_s if self._is_playing else duration_s

    def _draw(self) -> None:
        designer = self._designer
        is_stale = bool(designer and designer.is_stale)
        lines = [f"At {self._time_s:.3f} s of {self._tracks.duration_s:g} s"]
        lines += filter(None, (self._marked, self.scene.scales.legend(self.scene.colouring)))
        lines += [_reading(t, self._time_s) for t in self._tracks.values()][:_MAX_READOUTS]
        with self.server.atomic():
            self.scene.show(self._time_s)
            self._playback.show(self._is_playing, self._tracks.duration_s)
            self._playback.position.show(self._time_s, decimals=3)
            self._readout.content = serving.paragraphs(lines)
            self._card.content = verdict_card(self._verdict, is_stale)
            self._details.content = details(self._verdict, is_stale)
            self._tightest.disabled = is_stale or not self._verdict.tightest
            if designer and self._design:
                self._activity.content = serving.paragraphs([designer.activity or "Up to date"])
                self._progress.value = 100 * designer.share if designer.activity else 100
                self._design.show(self._cable.value, self._time_s)


def _label(extreme: Extreme) -> str:
    value = f"{value_of(extreme)} {answer_text.error_of(extreme)}".strip()
    return f"{subject_of(extreme)} {value} at {extreme.time_s:.3f} s"


def _events(tracks: Tracks) -> dict[str, float]:
    events = sorted(
        (event.applied_time_s, f"{describe(event)} of {name}")
        for name, track in tracks.items()
        for event in track.events
    )
    return {f"{time_s:.3f} s: {what}": time_s for time_s, what in events[:_MAX_EVENTS]}


def _reading(track: Track, time_s: float) -> str:
    frame = track.frame_at(time_s)
    curvature = float(track.curvature[frame].max())
    parts = [amount(max(float(track.tension[frame].max()), 0), "N")]
    if curvature > 1e-6:
        parts.append(f"radius {radius(curvature)}")
    if abs(twist_deg := float(track.twist_deg[frame])) >= 0.5:
        parts.append(f"twist {amount(twist_deg, '°')}")
    if held := [holder.name for holder in track.holders if holder.engaged[frame]]:
        parts.append(f"held by {', '.join(held)}")
    if track.active is not None:
        parts.append(f"{track.active[frame].sum()} of {track.active.shape[1]} joints active")
    return f"{track.name}: {'; '.join(parts)}"
