"""What the IK page shows and does, apart from how it is drawn."""

from dataclasses import replace
from pathlib import Path

import numpy as np

import ouro_ik
from ouro_common.arrays import Array
from ouro_ik import IKError, Markers, Matching, Settings, Skeleton, Solution, Solver
from ouro_ik.model.markers import to_model_axes
from ouro_ik.solving.matching import match
from ouro_ik.solving.tracking import Progress


class Workspace:
    """A skeleton, a trial, the frame on show and the pose on show. Either file may be absent."""

    def __init__(
        self,
        settings: Settings,
        matching: Matching,
        units: str | None = None,
        quaternions: bool = False,
    ) -> None:
        self.settings = settings
        self.matching = matching
        self._units = units
        self._quaternions = quaternions
        to_model_axes(matching.up)
        self.skeleton: Skeleton | None = None
        self.markers: Markers | None = None
        self.names = {"Skeleton": "none", "Markers": "none"}
        self.weights = np.ones(0)
        self.pose = np.zeros(0)
        self.frame = 0
        self.solution: Solution | None = None
        self.notes: tuple[str, ...] = ()
        self._targets: Array | None = None
        self._dragger: Solver | None = None

    @property
    def frames(self) -> int:
        return len(self.markers) if self.markers else 1

    def open(self, path: Path) -> None:
        """Open a skeleton or a marker file. A bad file changes nothing."""
        if path.suffix.lower() == ".skel":
            skeleton = ouro_ik.load_skeleton(path)
            if self._quaternions:
                skeleton = ouro_ik.with_quaternions(skeleton, limits=self.settings.limits)
            if self.settings.weights and self.skeleton is None:
                self.weights = self.settings.handle_weights(skeleton)
            else:
                self.weights = np.ones(len(skeleton.handles))
            self.settings = replace(self.settings, weights=None)
            self.skeleton, self.pose, self._dragger = skeleton, skeleton.initial_pose, None
            self.names["Skeleton"] = path.name
        else:
            self.markers, self.frame = ouro_ik.load_markers(path, units=self._units), 0
            self.names["Markers"] = path.name
        self._pair()

    def set_up_axis(self, up: str) -> None:
        self.matching = replace(self.matching, up=up)
        self._pair()

    def configure(self, settings: Settings) -> None:
        self.settings, self._dragger = settings, None

    def show_frame(self, frame: int) -> None:
        self.frame = frame % self.frames
        if self.solution:
            self.pose = self.solution.poses[self.frame].copy()

    def marker_positions(self) -> Array:
        """Every marker of this frame, paired or not, in the skeleton's axes."""
        if self.markers is None:
            return np.zeros((0, 3))
        axes = to_model_axes(self.matching.up, self.skeleton.up if self.skeleton else None)
        return np.asarray(self.markers.positions[self.frame] @ axes.T)

    def handle_positions(self) -> Array:
        return self.skeleton.handle_positions(self.pose) if self.skeleton else np.zeros((0, 3))

    def pairs(self) -> Array:
        """Each handle that has a marker in this frame, and that marker: (pairs, 2, 3)."""
        if self._targets is None:
            return np.zeros((0, 2, 3))
        pairs = np.stack([self.handle_positions(), self._targets[self.frame]], axis=1)
        return pairs[~np.isnan(pairs[:, 1, 0])]

    def drag(self, handle: str, point: Array) -> None:
        if self.skeleton is None:
            return
        if self._dragger is None:
            self._dragger = Solver(self.skeleton, Settings(limits=self.settings.limits))
        self._dragger.pose = self.pose
        self.pose = self._dragger.follow({handle: point}, limbs_only=True)

    def solve(self, progress: Progress | None = None) -> None:
        self.solution = ouro_ik.solve(*self._inputs(), progress=progress)
        self.notes = self.solution.notes
        self.show_frame(self.frame)

    def fit(self, progress: Progress | None = None) -> None:
        self.skeleton, self._dragger = ouro_ik.fit(*self._inputs(), progress=progress), None
        self.solve()

    def _inputs(self) -> tuple[Skeleton, Markers, Settings, Matching]:
        if self.skeleton is None or self.markers is None:
            raise IKError("Open a skeleton and a marker file first.")
        weights = dict(zip(self.skeleton.handle_names, self.weights.tolist(), strict=True))
        return self.skeleton, self.markers, replace(self.settings, weights=weights), self.matching

    def _pair(self) -> None:
        """A mismatch is only a note here: the other file may be about to be replaced too."""
        self.solution, self._targets = None, None
        self.notes = self.markers.notes if self.markers else ()
        if self.skeleton and self.markers:
            try:
                targets = match(self.skeleton, self.markers, self.matching)
                self._targets, self.notes = targets.positions, targets.notes
            except IKError as error:
                self.notes = (str(error),)
