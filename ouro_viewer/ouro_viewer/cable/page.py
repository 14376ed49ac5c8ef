"""The cable page: one clock, with seek, play and pause."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
import viser

from ouro_cable import Extreme, Track, Tracks, extremes
from ouro_cable.results.answer_text import amount, describe, subject_of, value_of, worth_showing
from ouro_viewer import number_boxes, serving
from ouro_viewer.cable.drawing import CableDrawing
from ouro_viewer.cable.scales import COLOURINGS, radius
from ouro_viewer.playback import TIME, PlaybackControls
from ouro_viewer.queued_page import QueuedPage

_PANEL_WIDTH = 340  # pixels
_CAMERA = np.array([0.35, -0.8, 0.45])  # in sizes of the scene
_NO_EVENT = "(choose)"
_MAX_EVENTS = 200
_MAX_EXTREMES = 200
_MAX_READOUTS = 16


class CableView(QueuedPage):
    """Plays cable tracks. The panel lists `problems`, and the banner any other `warnings`."""

    def __init__(
        self,
        tracks: Tracks,
        title: str,
        problems: Sequence[str],
        port: int,
        warnings: Sequence[str] = (),
    ) -> None:
        others = [text for text in warnings if text not in problems]
        super().__init__("Ouro cables", port, _PANEL_WIDTH, others)
        self._tracks = tracks
        self._time_s = 0.0
        self._marked = ""  # The label of the extreme that is shown.
        self.scene = CableDrawing(self.server.scene, tracks)
        camera, size_m = self.server.initial_camera, self.scene.size_m
        ceiling_m = 0.6 * self.scene.headroom_m if self.scene.headroom_m > size_m / 20 else np.inf
        camera.position = np.minimum(_CAMERA * size_m, [np.inf, np.inf, ceiling_m])
        camera.look_at = (0, 0, 0)
        camera.near, camera.far = size_m / 500, size_m * 100
        self.server.gui.add_html(serving.paragraphs([title], "font-weight:600"))
        self._add_clock_controls(self.server.gui)
        self._add_display_controls(self.server.gui)
        self._readout = self.server.gui.add_html("")
        self.server.gui.add_html(serving.paragraphs(problems, "color:#b3261e"))
        self._add_extremes(self.server.gui)

    def _add_clock_controls(self, gui: viser.GuiApi) -> None:
        play, seek = self._queued(self._play), self._queued(self._seek)
        self._playback = PlaybackControls(gui, TIME, play, seek)
        self._repeat = gui.add_checkbox("Repeat", True)
        if events := _events(self._tracks):
            chooser: Any = gui.add_dropdown("Go to event", [_NO_EVENT, *events])

            def go(label: str) -> None:
                self._seek(events.get(label, self._time_s))
                chooser.value = _NO_EVENT  # Otherwise, choosing it again would be no change.

            self._listen(chooser, go)

    def _add_extremes(self, gui: viser.GuiApi) -> None:
        """Add a button for each extreme, in a folder for its span or holder."""
        listed = [
            (n, e) for n, track in self._tracks.items() for e in worth_showing(extremes(track))
        ]
        for (name, part), some in groupby(listed[:_MAX_EXTREMES], lambda at: (at[0], at[1].part)):
            with gui.add_folder(f"{name}: {part}", expand_by_default=len(listed) <= 30):
                for _, extreme in some:
                    label = f"{subject_of(extreme)} {value_of(extreme)} at {extreme.time_s:.3f} s"
                    button = gui.add_button(label, color="red" if extreme.is_broken else "gray")
                    show = partial(self._show_extreme, extreme, f"{name}, {part}: {label}")
                    self._on_click(button, show)

    def _show_extreme(self, extreme: Extreme, label: str) -> None:
        self._seek(extreme.time_s)
        self._marked = f"Marked: {label}, {amount(extreme.arc_length_m, 'm')} along"
        self._marked += f" ({extreme.doubt})" if extreme.doubt else ""
        self.scene.mark(extreme)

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
        lines = [f"At {self._time_s:.3f} s of {self._tracks.duration_s:g} s"]
        lines += filter(None, (self._marked, self.scene.scales.legend(self.scene.colouring)))
        lines += [_reading(t, self._time_s) for t in self._tracks.values()][:_MAX_READOUTS]
        with self.server.atomic():
            self.scene.show(self._time_s)
            self._playback.show(self._is_playing, self._tracks.duration_s)
            self._playback.position.show(self._time_s, decimals=3)
            self._readout.content = serving.paragraphs(lines)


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
