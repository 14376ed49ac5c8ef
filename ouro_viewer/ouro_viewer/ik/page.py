"""The IK page: open, pose, drag, solve and play."""

import itertools
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import viser

from ouro_common.arrays import Array
from ouro_common.errors import OuroError
from ouro_ik import Skeleton
from ouro_ik.formats.opensim.forces import UnscaledForcesError
from ouro_viewer import serving
from ouro_viewer.ik import download
from ouro_viewer.ik.drawing import SkeletonDrawing, camera_direction, extent, overview
from ouro_viewer.ik.panel import NO_HANDLE, Panel
from ouro_viewer.ik.results import ResultsPanel
from ouro_viewer.ik.uploads import Uploads
from ouro_viewer.ik.wording import in_page_words
from ouro_viewer.ik.workspace import Workspace
from ouro_viewer.queued_page import QueuedPage

_PANEL_WIDTH = 400  # pixels


class IKPage(QueuedPage):
    """Shows a workspace, with the `warnings` that opening its files gave."""

    def __init__(self, workspace: Workspace, port: int, warnings: Sequence[str] = ()) -> None:
        super().__init__("Ouro IK", port, _PANEL_WIDTH, warnings)
        self._workspace = workspace
        self._playhead = 0.0  # on the trial's clock
        self._drawn: tuple[Skeleton | None, int] | None = None  # with its count of markers
        self._downloads = itertools.count(1)
        self._uploads = Uploads()
        self._refused: Callable[[], list[str]] | None = None  # for the model's forces
        self.drawing = SkeletonDrawing(self.server.scene)
        play, seek = self._queued(self._play), self._queued(self._seek)
        self.panel = Panel(self.server.gui, workspace, self._listen, play, seek)
        self.results = ResultsPanel(self.server.gui, workspace, self._listen, self._go_to)
        self._gizmo = self.server.scene.add_transform_controls(
            "/target", 120.0, fixed=True, disable_rotations=True, depth_test=False, visible=False
        )
        self._connect()
        self._start_afresh()

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        self._uploads.close()

    def _connect(self) -> None:
        panel, workspace = self.panel, self._workspace
        self._on_click(panel.solve, partial(self._work, "Solving", workspace.solve))
        self._on_click(panel.fit, partial(self._work, "Fitting", workspace.fit))
        self._on_click(panel.switch, partial(self._change_files, workspace.use_waiting_files))
        self._on_click(panel.dismiss, partial(setattr, workspace, "waiting", None))
        self._on_click(panel.close_setup, partial(self._change_files, workspace.close_setup))
        self._on_click(panel.undo, partial(self._change_files, workspace.undo))
        self._on_click(panel.scale_model, partial(self._change_files, self._scale))
        self._on_click(panel.without_forces, self._drop_forces)
        self._on_click(panel.reset, self._reset_pose)
        self._on_click(panel.frame_all, self._centre_camera)
        self._listen(panel.handle, self._pick_handle)
        self._listen(panel.target, self._type_target)
        for name, box in panel.layers.items():
            self._listen(box, partial(setattr, self.drawing.layers[name], "visible"))

        open_file, drag = self._queued(self._open), self._queued(self._drag)
        panel.open.on_upload(serving.listener(lambda: open_file(panel.open.value)))
        self._gizmo.on_update(serving.listener(lambda: drag(self._gizmo.position.copy())))

        @panel.download.on_click
        async def clicked(event: viser.GuiEvent[Any]) -> None:
            self._queued(self._download)(event.client)

    def _unshown_warnings(self) -> list[str]:
        waiting = self._workspace.waiting
        shown = (*self._workspace.notes, *self.panel.messages, waiting and waiting.pairing)
        others = (self._uploads.by_name(text) for text in self.warnings if text not in shown)
        return [in_page_words(text) for text in others]

    def _do(self, action: Callable[[], object]) -> None:
        self.panel.messages, self.panel.without_forces.visible = [], False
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
            self.panel.update(self._is_playing)
            self.results.update()

    def _start_afresh(self) -> None:
        self._is_playing, self._gizmo.visible, self._drawn = False, False, None
        self.panel.rebuild()
        self._draw()  # It sets the vertical, which the camera needs.
        self._centre_camera()

    def _open(self, upload: viser.UploadedFile) -> None:
        self.panel.say(f"Opening {upload.name}…")
        self._change_files(partial(self._workspace.open, self._uploads.store(upload)))

    def _change_files(self, change: Callable[[], list[str]]) -> None:
        before, self.warnings = self._workspace.inputs, []
        try:
            self.panel.messages += change()
        except UnscaledForcesError:
            self._refused, self.panel.without_forces.visible = change, True
            raise
        if self._workspace.inputs is not before:
            self._start_afresh()

    def _scale(self) -> list[str]:
        self.panel.say("Scaling…")
        return self._workspace.scale_model()

    def _drop_forces(self) -> None:
        if self._refused:
            self._workspace.drop_forces = True
            self._change_files(self._refused)

    def _go_to(self, frame: int) -> None:
        """Seek, and bring the subject into the middle without turning any camera."""
        self._is_playing = False
        self._seek(frame)
        middle, _ = extent(self._workspace)
        for camera in (client.camera for client in self.server.get_clients().values()):
            camera.position = camera.position + middle - camera.look_at
            camera.look_at = middle

    def _play(self, is_wanted: bool) -> None:
        markers = self._workspace.markers
        self._is_playing = is_wanted and self._workspace.frames > 1
        if markers and self._is_playing:
            self._show_frame(self._workspace.frame)
            self._playhead = float(markers.times[self._workspace.frame])

    def _advance(self, seconds: float) -> None:
        if markers := self._workspace.markers:
            times = markers.times
            elapsed = self._playhead - times[0] + seconds * self.panel.playback.speed.value
            self._playhead = times[0] + elapsed % (times[-1] - times[0] + 1 / markers.rate)
            self._workspace.show_frame(int(np.searchsorted(times, self._playhead, "right")) - 1)

    def _seek(self, frame: float) -> None:
        self._show_frame(min(int(frame), self._workspace.frames - 1))

    def _show_frame(self, frame: int) -> None:
        if self._workspace.solution and self._workspace.is_preview:
            self.panel.messages.append("The preview has given way to the solved pose.")
        self._workspace.show_frame(frame)
        self._drop_handle()

    def _work(self, label: str, task: Callable[[Callable[[int, int], None]], None]) -> None:
        said, self.warnings = time.monotonic(), []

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
            self._is_playing, self._workspace.pose = False, self._workspace.skeleton.initial_pose
            self._drop_handle()

    def _pick_handle(self, name: str) -> None:
        skeleton = self._workspace.skeleton
        self._gizmo.visible = self.panel.target.visible = name != NO_HANDLE
        if skeleton and name != NO_HANDLE:
            self._is_playing = False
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
        name, data = download.archive(
            workspace.solution, workspace.solved_with, next(self._downloads)
        )
        client.send_file_download(name, data, save_immediately=True)
        lacking = [*workspace.changes, *(["the preview pose"] if workspace.is_preview else [])]
        caveat = f" It is the last solve, without your change of {' and '.join(lacking)}."
        self.panel.messages.append(f"Downloaded {name}.{caveat if lacking else ''}")
