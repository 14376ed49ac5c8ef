"""The controls of the IK page."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import viser

from ouro_ik import Settings
from ouro_viewer import number_boxes
from ouro_viewer.ik.drawing import LAYERS
from ouro_viewer.ik.workspace import Workspace
from ouro_viewer.serving import paragraphs

NO_HANDLE = "(none)"
_METHODS = {"Levenberg–Marquardt": "lm", "Gradient descent": "gradient"}
_AXES = ("x", "y", "z", "-x", "-y", "-z")

Listen = Callable[[Any, Callable[[Any], None]], None]
"""Connects a control to an action, which is given the control's new value."""


class Panel:
    def __init__(self, gui: viser.GuiApi, workspace: Workspace, listen: Listen) -> None:
        self._gui, self._workspace, self._listen = gui, workspace, listen
        self._files = gui.add_html("")
        self.open = gui.add_upload_button("Open a skeleton or markers", mime_type=".skel,.c3d,.trc")
        self.play = gui.add_button("Play")
        # `Any` where we set a value: mypy takes viser's `value` for read-only.
        self.frame: Any = number_boxes.slider(gui, "Frame", 0, 1, 1, 0)
        self._error = gui.add_html("")
        self.solve = gui.add_button("Solve", color="orange")
        self._status = gui.add_html("")

        tabs = gui.add_tab_group()
        with tabs.add_tab("View"):
            self.layers = {name: gui.add_checkbox(name, shown) for name, shown in LAYERS.items()}
            self.speed = number_boxes.slider(gui, "Speed", 0.05, 2.0, 0.05, 1.0)
            self.up = gui.add_dropdown(
                "File's up axis", _AXES, initial_value=workspace.matching.up.lower().lstrip("+")
            )
            self.handle: Any = gui.add_dropdown("Drag handle", [NO_HANDLE])
            self.target: Any = number_boxes.vector(
                gui, "Target (m)", (0.0, 0.0, 0.0), step=0.001, visible=False
            )
            self.frame_all = gui.add_button("Centre the camera")
        with tabs.add_tab("Solver"):
            self._add_solver_controls(workspace.settings)
            self.fit = gui.add_button("Fit bones and handles")
            self.download = gui.add_button("Download the results")
        self._pose_tab = tabs.add_tab("Pose")
        with self._pose_tab:
            self.reset = gui.add_button("Initial pose")
        self._weight_tab = tabs.add_tab("Weights")
        self.dofs: list[Any] = []
        self.weights: list[viser.GuiSliderHandle[float]] = []
        self._shown_pose = np.zeros(0)

    def rebuild(self) -> None:
        """Make the controls that depend on the files."""
        workspace, skeleton = self._workspace, self._workspace.skeleton
        for slider in (*self.dofs, *self.weights):
            slider.remove()
        self.dofs, self.weights, self._shown_pose = [], [], workspace.pose.copy()
        self._files.content = paragraphs([" · ".join(map(": ".join, workspace.names.items()))])
        self.frame.max = max(workspace.frames - 1, 1)
        self.frame.disabled = self.play.disabled = workspace.frames < 2
        self.handle.value, self.target.visible = NO_HANDLE, False
        self.handle.options = [NO_HANDLE, *(skeleton.handle_names if skeleton else ())]
        if skeleton is None:
            return
        with self._pose_tab:
            limits = zip(skeleton.dof_names, skeleton.lower, skeleton.upper, strict=True)
            for i, (name, lower, upper) in enumerate(limits):
                value = float(workspace.pose[i])
                low, high = float(min(lower, value)), float(max(upper, value))
                self.dofs.append(
                    number_boxes.slider(self._gui, name, low, high, 0.001, value, marks=())
                )
                self._listen(self.dofs[-1], partial(self._set_dof, i))
        with self._weight_tab:
            for i, name in enumerate(skeleton.handle_names):
                value = float(workspace.weights[i])
                high = max(10.0, value)
                self.weights.append(
                    number_boxes.slider(self._gui, name, 0.0, high, 0.1, value, marks=())
                )
                self._listen(self.weights[-1], partial(workspace.weights.__setitem__, i))

    def update(self, playing: bool, message: str) -> None:
        workspace = self._workspace
        self.play.label = "Pause" if playing else "Play"
        self.frame.value = workspace.frame
        self.download.disabled = workspace.solution is None
        self._error.content = paragraphs([_frame_error(workspace)])
        self.say(message)
        if not playing:  # dozens of sliders would hold back the playback
            for i in np.flatnonzero(workspace.pose != self._shown_pose):
                self.dofs[i].value = float(workspace.pose[i])
            self._shown_pose = workspace.pose.copy()

    def say(self, message: str) -> None:
        workspace = self._workspace
        lines = []
        if solution := workspace.solution:
            lines.append(
                f"Solved in {solution.solve_seconds:.2f} s: "
                f"mean RMS {1000 * solution.rms_mean:.2f} mm, "
                f"worst {1000 * solution.rms_max:.2f} mm"
            )
        bold = paragraphs([message] if message else [], "font-weight:600")
        self._status.content = paragraphs([*lines, *workspace.notes]) + bold

    def _set_dof(self, index: int, value: float) -> None:
        pose = self._workspace.pose.copy()
        pose[index] = value
        if self._workspace.skeleton:
            self._workspace.pose = self._workspace.skeleton.checked_pose(pose)
            self._shown_pose[index] = value

    def _add_solver_controls(self, settings: Settings) -> None:
        gui = self._gui
        chosen = next(label for label, name in _METHODS.items() if name == settings.method)
        method = gui.add_dropdown("Method", list(_METHODS), initial_value=chosen)
        self._listen(method, lambda label: self._configure("method", _METHODS[label]))
        controls = {
            "limits": gui.add_checkbox("Joint limits", settings.limits),
            "euler": gui.add_checkbox("Euler angles", settings.euler, hint="Not quaternions"),
            "rest": number_boxes.box(gui, "Rest pose", settings.rest, min=0.0, step=0.0001),
            "smooth": number_boxes.box(gui, "Smoothness", settings.smooth, min=0.0, step=0.001),
        }
        for name, control in controls.items():
            self._listen(control, partial(self._configure, name))

    def _configure(self, name: str, value: Any) -> None:
        self._workspace.configure(replace(self._workspace.settings, **{name: value}))


def _frame_error(workspace: Workspace) -> str:
    pairs = workspace.pairs()
    if len(pairs) == 0:
        return f"Frame {workspace.frame}: no handle has a marker"
    sse = float(np.sum((pairs[:, 0] - pairs[:, 1]) ** 2))
    rms = 1000 * math.sqrt(sse / len(pairs))
    return f"Frame {workspace.frame}: RMS {rms:.2f} mm, sum of squares {sse:.3g} m²"
