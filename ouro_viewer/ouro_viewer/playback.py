"""The play-and-seek controls of the replay, IK and cable pages."""

from collections.abc import Callable
from functools import partial

import viser

from ouro_viewer import number_boxes, serving
from ouro_viewer.scripts import add_script_command

FRAME = "Frame"
TIME = "Time, s"
_SPEEDS = (0.05, 10.0)


class PlaybackControls:
    """A play button, a slider that pauses and seeks, and a speed. The K key plays and pauses.

    Args:
        gui: Where they are added.
        label: What the slider counts: `FRAME` or `TIME`.
        on_play: Is told whether to play.
        on_seek: Is given a position, after a pause.
        speeds: The range of the speed, as multiples of real time.
    """

    def __init__(
        self,
        gui: viser.GuiApi,
        label: str,
        on_play: Callable[[bool], object],
        on_seek: Callable[[float], object],
        speeds: tuple[float, float] = _SPEEDS,
    ) -> None:
        self._is_playing = False
        self._button = gui.add_button("Play", icon=viser.Icon.PLAYER_PLAY, hint="Or press K")
        gui.add_html("<i data-seek></i>")  # It marks the slider for playback.js.
        is_whole = label == FRAME
        step = 1 if is_whole else 0.001
        self.position = number_boxes.slider(gui, label, (0, 1), step, 0, is_whole=is_whole)
        self.speed = number_boxes.slider(gui, "Speed", speeds, 0.05, 1.0, "Times real time")

        toggle = serving.listener(lambda: on_play(not self._is_playing))
        self._button.on_click(toggle)
        gui.add_command("Play or pause", hotkey="K").on_trigger(toggle)
        add_script_command(gui, "Pause", "P").on_trigger(serving.listener(partial(on_play, False)))
        self.position.on_change(lambda _: on_play(False))
        self.position.on_change(on_seek)

    def show(self, is_playing: bool, end: float) -> None:
        """Show whether it plays, and the last position. With none after 0, it cannot play."""
        self._is_playing = is_playing
        self._button.label = "Pause" if is_playing else "Play"
        self._button.icon = viser.Icon.PLAYER_PAUSE if is_playing else viser.Icon.PLAYER_PLAY
        self._button.disabled = self.position.handle.disabled = end <= 0
        self.position.handle.max = float(end) or 1.0
