"""The IK page: open, pose, drag, solve and play."""

import shutil
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, Self

import numpy as np
import viser

from ouro_common.arrays import Array
from ouro_ik import IKError
from ouro_ik.formats.results import result_files
from ouro_viewer import serving
from ouro_viewer.ik.drawing import Drawing, camera_direction, extent, overview
from ouro_viewer.ik.panel import NO_HANDLE, Panel
from ouro_viewer.ik.workspace import Workspace

_PERIOD = 1 / 30


class IKPage:
    """The browser's events only join a queue; `run` does all the work, on one thread."""

    def __init__(self, workspace: Workspace, port: int) -> None:
        self._workspace = workspace
        self._actions: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._playhead: float | None = None  # in frames, while playing
        self._message = ""
        self.server = serving.serve("Ouro IK", port)
        self.server.gui.main_panel.dock_right()
        self.server.gui.main_panel.set_width(380)
        self.drawing = Drawing(self.server.scene)
        self.panel = Panel(self.server.gui, workspace, self._listen)
        self._gizmo = self.server.scene.add_transform_controls(
            "/target", 120.0, fixed=True, disable_rotations=True, depth_test=False, visible=False
        )
        self._connect()
        self._rebuild()
        self._centre_camera()
        self._draw()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        serving.stop(self.server)

    def run(self) -> None:
        """Serve until `stop`."""
        drawn = time.monotonic()
        while True:
            try:
                action = self._actions.get(timeout=None if self._playhead is None else _PERIOD)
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
            "fit": self._fit,
            "reset": self._reset_pose,
            "download": self._download,
            "frame_all": self._centre_camera,
        }
        for name, action in buttons.items():
            getattr(panel, name).on_click(lambda _, action=action: self._actions.put(action))
        panel.open.on_upload(lambda _: self._actions.put(partial(self._open, panel.open.value)))
        self._listen(panel.frame, self._scrub)
        self._listen(panel.up, workspace.set_up_axis)
        self._listen(panel.handle, self._pick_handle)
        self._listen(panel.target, self._type_target)
        for name, box in panel.layers.items():
            self._listen(box, partial(setattr, self.drawing.layers[name], "visible"))

        @self._gizmo.on_update
        async def dragged(_: object) -> None:
            self._actions.put(partial(self._drag, self._gizmo.position.copy()))

    def _listen(self, control: Any, action: Callable[[Any], None]) -> None:
        serving.on_change(control, lambda value: self._actions.put(partial(action, value)))

    def _do(self, action: Callable[[], None]) -> None:
        self._message = ""
        try:
            action()
        except (IKError, OSError) as error:
            self._message = str(error)

    def _draw(self) -> None:
        with self.server.atomic():
            self.drawing.update(self._workspace)
            self.panel.update(self._playhead is not None, self._message)

    def _rebuild(self) -> None:
        self._playhead, self._gizmo.visible = None, False
        self.drawing.rebuild(self._workspace)
        self.panel.rebuild()

    def _open(self, upload: viser.UploadedFile) -> None:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, Path(upload.name).name)
            path.write_bytes(upload.content)
            try:
                self._workspace.open(path)
            except IKError as error:
                raise IKError(str(error).replace(str(path), path.name)) from error
        self._rebuild()
        self._centre_camera()

    def _toggle_play(self) -> None:
        self._playhead = float(self._workspace.frame) if self._playhead is None else None
        self._drop_handle()

    def _advance(self, seconds: float) -> None:
        if self._playhead is not None and self._workspace.markers:
            self._playhead += seconds * self.panel.speed.value * self._workspace.markers.rate
            self._workspace.show_frame(int(self._playhead))

    def _scrub(self, frame: int) -> None:
        self._playhead = None
        self._workspace.show_frame(int(frame))
        self._drop_handle()

    def _work(self, label: str, task: Callable[[Callable[[int, int], None]], None]) -> None:
        def show(done: int, total: int) -> None:
            if done % (total // 50 + 1) == 0:
                self.panel.say(f"{label}: {done} of {total}")

        self.panel.say(f"{label}…")
        task(show)
        self._drop_handle()

    def _fit(self) -> None:
        self._work("Fitting", self._workspace.fit)
        self.drawing.rebuild(self._workspace)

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
            self._gizmo.position = self.panel.target.value = tuple(point.tolist())

    def _drop_handle(self) -> None:
        self.panel.handle.value = NO_HANDLE
        self._pick_handle(NO_HANDLE)

    def _type_target(self, point: tuple[float, float, float]) -> None:
        self._gizmo.position = point
        self._reach(np.array(point))

    def _drag(self, point: Array) -> None:
        self.panel.target.value = tuple(point.tolist())
        self._reach(point)

    def _reach(self, point: Array) -> None:
        workspace, name = self._workspace, self.panel.handle.value
        if workspace.skeleton and name != NO_HANDLE:
            workspace.drag(name, point)
            reached = workspace.handle_positions()[workspace.skeleton.handle_index(name)]
            self._message = (
                f"{name} is {1000 * np.linalg.norm(reached - point):.1f} mm from the target"
            )

    def _centre_camera(self) -> None:
        middle, size = (
            extent(self._workspace) if self._workspace.solution else overview(self._workspace)
        )
        cameras: list[Any] = [client.camera for client in self.server.get_clients().values()]
        for camera in (self.server.initial_camera, *cameras):
            camera.position = middle + 1.4 * size * camera_direction(self._workspace)
            camera.look_at = middle

    def _download(self) -> None:
        solution = self._workspace.solution
        if solution is None:
            return
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, "ik")
            for result in result_files(solution.skeleton).values():
                result.save(folder / result.usual_name, solution)
            for model in (*folder.glob("fitted.skel"), *folder.glob("fitted.osim")):
                model.rename(model.with_stem("skeleton"))  # it need not be fitted
            archive = Path(shutil.make_archive(str(folder), "zip", folder))
            self.server.send_file_download(archive.name, archive.read_bytes())
