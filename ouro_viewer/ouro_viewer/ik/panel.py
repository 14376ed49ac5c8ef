"""The controls of the IK page."""

import math
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import viser

from ouro_ik import Skeleton
from ouro_viewer import number_boxes
from ouro_viewer.ik import status
from ouro_viewer.ik.controls import Listen, Range, Sliders
from ouro_viewer.ik.drawing import LAYERS
from ouro_viewer.ik.inputs import SUFFIXES
from ouro_viewer.ik.markers_tab import MarkersTab
from ouro_viewer.ik.workspace import Workspace
from ouro_viewer.playback import FRAME, PlaybackControls
from ouro_viewer.serving import paragraphs

NO_HANDLE = "(none)"
_METHODS = {"Levenberg–Marquardt": "lm", "Gradient descent": "gradient"}
_USUAL_WEIGHTS = 10.0
_POSE_SECONDS = 0.2


class Panel:
    def __init__(
        self,
        gui: viser.GuiApi,
        workspace: Workspace,
        listen: Listen,
        on_play: Callable[[bool], None],
        on_seek: Callable[[float], None],
    ) -> None:
        self._gui, self._workspace, self._listen = gui, workspace, listen
        self.messages: list[str] = []  # about the last thing that was done
        self._posed_at = -math.inf
        self._files = gui.add_html("")
        self.open = gui.add_upload_button(
            "Open a file",
            mime_type=",".join(SUFFIXES),
            hint="A skeleton, OpenSim model or robot; markers; a setup, marker set or mapping",
        )
        self.undo = gui.add_button("Undo", color="gray", hint="The last file, scaling or fit")
        self._waiting = gui.add_html("")
        self.switch = gui.add_button("Switch to it, and lose this solution", color="red")
        self.dismiss = gui.add_button("Forget it", color="gray")
        self.playback = PlaybackControls(gui, FRAME, on_play, on_seek)
        self._error = gui.add_html("")
        self.solve = gui.add_button("Solve", color="orange")
        self.without_forces = gui.add_button("Scale it without its forces", visible=False)
        self._status = gui.add_html("")

        tabs = gui.add_tab_group()
        with tabs.add_tab("View"):
            self.layers = {name: gui.add_checkbox(name, shown) for name, shown in LAYERS.items()}
            self.handle: Any = gui.add_dropdown("Drag handle", [NO_HANDLE])
            self.target = number_boxes.vector(
                gui, "Target (m)", (0.0, 0.0, 0.0), step=0.001, visible=False
            )
            self.frame_all = gui.add_button("Centre the camera")
        with tabs.add_tab("Markers"):
            self._markers_tab = MarkersTab(gui, workspace, listen)
        with tabs.add_tab("Scale"):
            self._add_scale_controls()
        with tabs.add_tab("Solver"):
            self._add_solver_controls()
            self.close_setup = gui.add_button("Close the setup", color="gray")
            self.fit = gui.add_button("Fit bones and handles")
            self.download = gui.add_button("Download the results")
        with tabs.add_tab("Pose") as pose_tab:
            gui.add_html(paragraphs(["Radians and metres."]))
            self.reset = gui.add_button("Initial pose")
        self._dofs = Sliders(gui, pose_tab, listen, 0.001, self._set_dof)
        self._weights = Sliders(gui, tabs.add_tab("Weights"), listen, 0.1, self._set_weight)

    def rebuild(self) -> None:
        """Fit the controls to new files."""
        skeleton = self._workspace.skeleton
        self.handle.value, self.target.visible = NO_HANDLE, False
        self.handle.options = list(
            dict.fromkeys([NO_HANDLE, *(skeleton.handle_names if skeleton else ())])
        )
        is_robot = bool(skeleton and skeleton.retargeting)
        self._scale.handle.visible, self.fit.visible = is_robot, not is_robot

    def update(self, playing: bool) -> None:
        workspace, skeleton = self._workspace, self._workspace.skeleton
        self.playback.show(playing, workspace.frames - 1)
        self.playback.position.show(workspace.frame)
        self._files.content = status.files(workspace.inputs)
        self._waiting.content = status.waiting(workspace)
        self.switch.visible = self.dismiss.visible = workspace.waiting is not None
        self.close_setup.visible = workspace.inputs.setup is not None
        self.undo.disabled = not workspace.history
        self._drop_forces.value = workspace.drop_forces
        self._scales.content = status.scales(workspace.inputs)
        self.download.disabled = workspace.solution is None
        self._error.content = status.frame(workspace)
        self.say(*self.messages)
        self._markers_tab.update()
        if skeleton is None:
            return
        weights = list(workspace.weights.values())
        heaviest = max([_USUAL_WEIGHTS, *(workspace.inputs.defaults.weights or {}).values()])
        self._weights.show(skeleton.handle_names, [(0.0, heaviest)] * len(weights), weights)
        # Dozens of sliders in every frame would hold back the playback.
        if not playing or time.monotonic() > self._posed_at + _POSE_SECONDS:
            self._posed_at = time.monotonic()
            ranges = _ranges(skeleton, workspace.settings.limits)
            self._dofs.show(skeleton.dof_names, ranges, workspace.pose.tolist())

    def say(self, *messages: str) -> None:
        self._status.content = status.solution(self._workspace, messages)

    def _set_dof(self, index: int, value: float) -> None:
        workspace = self._workspace
        workspace.set_dof(index, value)
        if workspace.skeleton and workspace.pose[index] != value:
            self.messages.append(
                f"{workspace.skeleton.dof_names[index]} stops at {workspace.pose[index]:.4g}. "
                "To go further, switch off “Joint limits” (Solver tab)."
            )

    def _set_weight(self, index: int, weight: float) -> None:
        self._workspace.set_weight(list(self._workspace.weights)[index], weight)

    def _configure(self, name: str, value: object) -> None:
        self._workspace.configure(**{name: value})

    def _add_solver_controls(self) -> None:
        gui, workspace, settings = self._gui, self._workspace, self._workspace.settings
        chosen = next(label for label, name in _METHODS.items() if name == settings.method)
        method = gui.add_dropdown("Method", list(_METHODS), initial_value=chosen)
        self._listen(method, lambda label: workspace.configure(method=_METHODS[label]))
        box = partial(number_boxes.box, gui, min=0.0)
        controls = {
            "limits": gui.add_checkbox("Joint limits", settings.limits),
            "euler": gui.add_checkbox("Euler angles", settings.euler, hint="Not quaternions"),
            "rest": box("Rest pose", settings.rest, max=1e12, step=0.0001, hint="Try 0.001"),
            "smooth": box("Smoothness", settings.smooth, max=1e12, step=0.001, hint="Try 0.05"),
        }
        for name, control in controls.items():
            self._listen(control, partial(self._configure, name))
        hint = "Multiplies the person's size. With 0, the mapping decides."
        self._scale = box("Person's scale", workspace.scale or 0.0, max=1e6, step=0.01, hint=hint)
        self._listen(self._scale, partial(self._choose, "scale"))
        for name, label, hint in (
            ("lowpass", "Low-pass, Hz", "Fourth-order zero-lag Butterworth. Try 6; 0 is none."),
            ("fill", "Fill gaps, s", "The longest gap to fill. Try 0.2; 0 is none."),
        ):
            control = box(label, getattr(workspace, name) or 0.0, max=1e6, step=0.1, hint=hint)
            self._listen(control, partial(self._choose, name))

    def _add_scale_controls(self) -> None:
        gui = self._gui
        steps = (
            "Open a generic OpenSim model, its marker set and a static trial. Then open OpenSim's "
            "scale setup, or type the subject's mass and press the button."
        )
        gui.add_html(paragraphs([steps]))
        mass = number_boxes.box(gui, "Mass, kg", 0.0, min=0.0, max=1e5, step=0.1)
        self._listen(mass, partial(self._choose, "mass"))
        hint = "Leave out the muscles and other forces, which only OpenSim's package can scale"
        self._drop_forces: Any = gui.add_checkbox("Drop forces", False, hint=hint)
        self._listen(self._drop_forces, partial(setattr, self._workspace, "drop_forces"))
        self.scale_model = gui.add_button("Scale to this trial")
        self._scales = gui.add_html("")

    def _choose(self, name: str, number: float) -> None:
        setattr(self._workspace, name, number or None)


def _ranges(skeleton: Skeleton, limits: bool) -> Sequence[Range]:
    """Return each slider's limits or usual range, widened to a turn if they are off or endless."""
    lower, upper = skeleton.lower, skeleton.upper
    for i, name in enumerate(skeleton.dof_names):
        if name in skeleton.coordinates and np.isinf([lower[i], upper[i]]).all():
            lower[i], upper[i] = skeleton.coordinates[name].usual
    low = np.where(np.isinf(lower), np.minimum(upper, 0) - math.pi, lower)
    high = np.where(np.isinf(upper), np.maximum(lower, 0) + math.pi, upper)
    if not limits:
        low, high = np.minimum(low, -math.pi), np.maximum(high, math.pi)
    return list(zip(low.tolist(), high.tolist(), strict=True))
