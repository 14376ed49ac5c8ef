"""The IK page: open, pose, drag, solve and play."""

import itertools
import math
import time
from collections.abc import Callable
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, Self

import numpy as np
import viser

from ouro_common.arrays import Array
from ouro_common.errors import OuroError
from ouro_ik import Skeleton
from ouro_viewer import serving
from ouro_viewer.ik import download
from ouro_viewer.ik.drawing import Drawing, camera_direction, extent, overview
from ouro_viewer.ik.panel import NO_HANDLE, Panel
from ouro_viewer.ik.uploads import Uploads
from ouro_viewer.ik.workspace import Workspace

_PERIOD = 1 / 30
_SETTLING_SECONDS = 0.3  # after the frame slider's last move


class IKPage:
    """The browser's events only join a queue; `run` does all the work, on one thread."""

    def __init__(self, workspace: Workspace, port: int) -> None:
        self._workspace = workspace
        self._actions: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._playhead: float | None = None  # on the trial's clock, while playing
        self._settles_at = math.inf
        self._drawn: tuple[Skeleton | None, int] | None = None  # with its count of markers
        self._downloads = itertools.count(1)
        self._uploads = Uploads()
        self.server = serving.serve("Ouro IK", port)
        self.server.gui.main_panel.dock_right()
        self.server.gui.main_panel.set_width(400)
        self.drawing = Drawing(self.server.scene)
        self.panel = Panel(self.server.gui, workspace, self._listen)
        self._gizmo = self.server.scene.add_transform_controls(
            "/target", 120.0, fixed=True, disable_rotations=True, depth_test=False, visible=False
        )
        self._connect()
        self._start_afresh()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        serving.stop(self.server)
        self._uploads.close()

    def run(self) -> None:
        """Serve until `stop`."""
        drawn = time.monotonic()
        while True:
            is_idle = self._playhead is None and self._settles_at == math.inf
            try:
                action = self._actions.get(timeout=None if is_idle else _PERIOD)
            except Empty:
                pass
            else:
                if action is None:
                    return
                was_playing = self._playhead is not None
                self._do(action)
                drawn = drawn if was_playing else time.monotonic()
            if self._actions.empty():
                self._advance(time.monotonic() - drawn)
                drawn = time.monotonic()
                self._draw()

    def stop(self) -> None:
        self._actions.put(None)

    def _connect(self) -> None:
        panel, workspace = self.panel, self._workspace
        buttons = {
            "play": self._toggle_play,
            "solve": partial(self._work, "Solving", workspace.solve),
            "fit": partial(self._work, "Fitting", workspace.fit),
            "switch": partial(self._change_files, workspace.use_waiting_files),
            "dismiss": partial(setattr, workspace, "waiting", None),
            "close_setup": partial(self._change_files, workspace.close_setup),
            "reset": self._reset_pose,
            "frame_all": self._centre_camera,
        }
        for name, action in buttons.items():
            self._on_click(getattr(panel, name), lambda _, action=action: action())
        self._on_click(panel.download, self._download)
        serving.on_seek(
            self.server, panel.frame, lambda frame: self._actions.put(partial(self._scrub, frame))
        )
        self._listen(panel.handle, self._pick_handle)
        self._listen(panel.target, self._type_target)
        for name, box in panel.layers.items():
            self._listen(box, partial(setattr, self.drawing.layers[name], "visible"))

        @panel.open.on_upload
        async def uploaded(_: object) -> None:
            self._actions.put(partial(self._open, panel.open.value))

        @self._gizmo.on_update
        async def dragged(_: object) -> None:
            self._actions.put(partial(self._drag, self._gizmo.position.copy()))

    def _listen(self, control: Any, action: Callable[[Any], None]) -> None:
        serving.on_change(control, lambda value: self._actions.put(partial(action, value)))

    def _on_click(self, button: viser.GuiButtonHandle, action: Callable[..., None]) -> None:
        @button.on_click
        async def clicked(event: viser.GuiEvent[Any]) -> None:  # in order with typed values
            self._actions.put(partial(action, event.client))

    def _do(self, action: Callable[[], None]) -> None:
        self.panel.messages = []
        try:
            action()
        except (OuroError, OSError) as error:
            self.panel.messages.append(str(error))
        self.panel.messages = [self._uploads.by_name(each) for each in self.panel.messages]

    def _draw(self) -> None:
        workspace = self._workspace
        with self.server.atomic():
            skeleton, dots = workspace.skeleton, len(workspace.marker_positions())
            if not self._drawn or self._drawn[0] is not skeleton or self._drawn[1] != dots:
                self.drawing.rebuild(workspace)
                self._drawn = skeleton, dots
            self.drawing.update(workspace)
            self.panel.update(self._playhead is not None)
            if time.monotonic() > self._settles_at:
                self._settles_at = math.inf
                self.panel.resend_frame()

    def _start_afresh(self) -> None:
        self._playhead, self._gizmo.visible, self._drawn = None, False, None
        self.panel.rebuild()
        self._draw()  # it sets the vertical, which the camera needs
        self._centre_camera()

    def _open(self, upload: viser.UploadedFile) -> None:
        self.panel.say(f"Opening {upload.name}…")
        self._change_files(partial(self._workspace.open, self._uploads.store(upload)))

    def _change_files(self, change: Callable[[], list[str] | None]) -> None:
        before = self._workspace.inputs
        self.panel.messages += change() or ()
        if self._workspace.inputs is not before:
            self._start_afresh()

    def _toggle_play(self) -> None:
        markers, was_playing = self._workspace.markers, self._playhead is not None
        self._playhead = None
        if markers and not was_playing:
            self._show_frame(self._workspace.frame)
            self._playhead = float(markers.times[self._workspace.frame])

    def _advance(self, seconds: float) -> None:
        if self._playhead is not None and (markers := self._workspace.markers):
            times = markers.times
            elapsed = self._playhead - times[0] + seconds * self.panel.speed.value
            self._playhead = times[0] + elapsed % (times[-1] - times[0] + 1 / markers.rate)
            self._workspace.show_frame(int(np.searchsorted(times, self._playhead, "right")) - 1)

    def _scrub(self, frame: int) -> None:
        # Frames of the playback may still be on their way, and would move the slider back.
        self._playhead, self._settles_at = None, time.monotonic() + _SETTLING_SECONDS
        self._show_frame(min(frame, self._workspace.frames - 1))

    def _show_frame(self, frame: int) -> None:
        if self._workspace.solution and self._workspace.is_preview:
            self.panel.messages.append("The preview has given way to the solved pose.")
        self._workspace.show_frame(frame)
        self._drop_handle()

    def _work(self, label: str, task: Callable[[Callable[[int, int], None]], None]) -> None:
        said = time.monotonic()

        def show(done: int, total: int) -> None:
            nonlocal said
            if time.monotonic() > said + 0.1:
                said = time.monotonic()
                self.panel.say(f"{label}: {done} of {total}")

        self.panel.say(f"{label}…")
        task(show)
        self._drop_handle()

    def _reset_pose(self) -> None:
        if self._workspace.skeleton:
            self._playhead, self._workspace.pose = None, self._workspace.skeleton.initial_pose
            self._drop_handle()

    def _pick_handle(self, name: str) -> None:
        skeleton = self._workspace.skeleton
        self._gizmo.visible = self.panel.target.visible = name != NO_HANDLE
        if skeleton and name != NO_HANDLE:
            self._playhead = None
            point = self._workspace.handle_positions()[skeleton.handle_index(name)]
            self._gizmo.position = self.panel.target.value = tuple(point.round(4).tolist())

    def _drop_handle(self) -> None:
        self.panel.handle.value = NO_HANDLE
        self._pick_handle(NO_HANDLE)

    def _type_target(self, point: tuple[float, float, float]) -> None:
        self._gizmo.position = point
        self._reach(np.array(point))

    def _drag(self, point: Array) -> None:
        self.panel.target.value = tuple(point.round(4).tolist())
        self._reach(point)

    def _reach(self, point: Array) -> None:
        workspace, name = self._workspace, self.panel.handle.value
        if workspace.skeleton and name != NO_HANDLE:
            workspace.drag(name, point)
            reached = workspace.handle_positions()[workspace.skeleton.handle_index(name)]
            distance = 1000 * np.linalg.norm(reached - point)
            self.panel.messages.append(f"{name} is {distance:.1f} mm from the target")

    def _centre_camera(self) -> None:
        middle, size = (
            extent(self._workspace) if self._workspace.solution else overview(self._workspace)
        )
        cameras: list[Any] = [client.camera for client in self.server.get_clients().values()]
        for camera in (self.server.initial_camera, *cameras):
            camera.position = middle + 1.4 * size * camera_direction(self._workspace)
            camera.look_at = middle

    def _download(self, client: viser.ClientHandle | None) -> None:
        workspace = self._workspace
        if not (client and workspace.solution and workspace.solved_with):
            return
        self.panel.say("Writing the results…")
        zipped = download.archive(workspace.solution, workspace.solved_with, next(self._downloads))
        client.send_file_download(zipped.name, zipped.data, save_immediately=True)
        lacking = [*workspace.changes, *(["the preview pose"] if workspace.is_preview else [])]
        caveat = f" It is the last solve, without your change of {' and '.join(lacking)}."
        self.panel.messages += [
            f"Downloaded {zipped.name}.{caveat if lacking else ''}",
            *zipped.notes,
        ]
