"""What the IK page shows and does, apart from how it is drawn."""

from collections import deque
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import ouro_ik
from ouro_common.arrays import Array
from ouro_common.errors import OuroError
from ouro_ik import Markers, Matching, Settings, Skeleton, Solution, Solver
from ouro_ik.model.markers import metres_per, to_model_axes
from ouro_ik.solving.matching import Targets
from ouro_ik.solving.tracking import Progress
from ouro_ik.trials.cleaning import clean_part
from ouro_viewer.ik.inputs import (
    COORDINATES,
    MAPPING,
    MARKER_SET,
    MARKERS,
    SCALE_SETUP,
    SKELETON,
    Inputs,
    role_of,
)

MAX_UNDO = 10  # steps


class SolveInputs(NamedTuple):
    """All that a solution depends on."""

    inputs: Inputs
    settings: Settings  # without weights
    weights: dict[str, float]
    scale: float | None  # of the person, for a robot
    lowpass: float | None
    fill: float | None


class _Step(NamedTuple):
    """All that opening a file, scaling or fitting can replace."""

    inputs: Inputs
    solution: Solution | None
    solved_with: SolveInputs | None
    pose: Array
    frame: int


class Workspace:
    """The open files, their solution, and the frame and pose on show.

    Files that do not match wait aside, so that they cost no work that was done on those that do.
    """

    def __init__(
        self,
        settings: Settings,
        matching: Matching,
        units: str | None = None,
        quaternions: bool = False,
        scale: float | None = None,
    ) -> None:
        to_model_axes(matching.up)
        metres_per(units or "m")
        self.settings = replace(settings, weights=None)
        self.scale = scale
        self.lowpass: float | None = None
        self.fill: float | None = None
        self.mass: float | None = None
        self.drop_forces = False
        self.inputs = Inputs(matching, units)
        self.history: deque[_Step] = deque(maxlen=MAX_UNDO)
        self.waiting: Inputs | None = None
        self.solution: Solution | None = None
        self.solved_with: SolveInputs | None = None
        self.pose = np.zeros(0)
        self.frame = 0
        self._quaternions = quaternions
        self._first_weights = settings.weights or {}  # patterns, until there are handles to match
        self._own_weights: dict[str, float] = {}
        self._dragger: Solver | None = None

    @property
    def skeleton(self) -> Skeleton | None:
        return self.inputs.skeleton

    @property
    def markers(self) -> Markers | None:
        return self.inputs.markers

    @property
    def frames(self) -> int:
        return len(self.markers) if self.markers else 1

    @property
    def weights(self) -> dict[str, float]:
        """Return the weights by handle. The user's own overrule a setup's or a mapping's."""
        chosen = {**(self.inputs.defaults.weights or {}), **self._own_weights}
        return {
            n: chosen.get(n, 1.0) for n in (self.skeleton.handle_names if self.skeleton else ())
        }

    @property
    def notes(self) -> tuple[str, ...]:
        pairing = self.inputs.pairing
        if isinstance(pairing, str):
            return (pairing,)
        if self.solution and self.solved_with and self.solved_with.inputs is self.inputs:
            return self.solution.notes
        return pairing.notes if pairing else self.markers.notes if self.markers else ()

    @property
    def changes(self) -> list[str]:
        """Return what is no longer as it was for the solution."""
        if self.solved_with is None:
            return []
        then, now = self.solved_with, self._solve_inputs()
        differences = {
            "the weights": then.weights != now.weights,
            "the solver's settings": (then.settings, then.scale) != (now.settings, now.scale),
            "the clean-up": (then.lowpass, then.fill) != (now.lowpass, now.fill),
            "the markers' settings": (then.inputs.matching, then.inputs.units)
            != (now.inputs.matching, now.inputs.units),
            "the setup": then.inputs.paths != now.inputs.paths
            or then.inputs.setup is not now.inputs.setup,
        }
        return [name for name, differs in differences.items() if differs]

    @property
    def is_preview(self) -> bool:
        """Say whether the pose on show was made by hand, and so is in no result."""
        if self.solution:
            return not np.array_equal(self.pose, self.solution.poses[self.frame])
        return bool(self.skeleton and not np.array_equal(self.pose, self.skeleton.initial_pose))

    def open(self, path: Path) -> list[str]:
        """Open a file, and return what the user should know. A bad file changes nothing."""
        old, waiting, role = self.inputs, self.waiting, role_of(path)
        bases = [waiting, old] if waiting else [old]
        if role == SCALE_SETUP:
            bases = [self._to_scale()]
        elif waiting and waiting.model is not old.model and role in (MARKER_SET, MAPPING):
            # It belongs to the model that was opened last, if that is of its kind.
            bases = [waiting if waiting.can_take(role) else old]
        opened = [self._with_file(base, path) for base in bases]
        choices = [choice for each in opened for choice in each.fallbacks(old, path)]
        if matched := next((choice for choice in choices if choice.is_matched), None):
            news, new = self._adopt(matched), opened[0]
            # A model that has no markers yet is not wrong, and waits on for them.
            if new.model is not matched.model and new.skeleton and not new.skeleton.handles:
                self.waiting = new
            elif new.model is not matched.model:
                news.append(f"{new.paths[SKELETON].name}, which was set aside, is forgotten.")
            return news
        usable = next((choice for choice in choices if not choice.setup_fault), None)
        if waiting or (usable and (old.is_matched or self.solution)):
            self.waiting = opened[0]
            return []
        if usable is None:
            raise OuroError(opened[0].setup_fault)
        return self._adopt(usable)

    def scale_model(self) -> list[str]:
        """Scale the generic model that was opened last, with no setup."""
        if self.mass is None:
            raise OuroError("Type the subject's mass first, or open OpenSim's scale setup.")
        return self._adopt(self._to_scale().scaled(None, self.mass, self.drop_forces))

    def undo(self) -> list[str]:
        if not self.history:
            return []
        self.inputs, self.solution, self.solved_with, self.pose, self.frame = self.history.pop()
        self.waiting = self._dragger = None
        return ["Undone: the files, the fit and the solution are as they were."]

    def use_waiting_files(self) -> list[str]:
        if (new := self.waiting) is None:
            return []
        new = replace(new, matching=replace(new.matching, labels=None, subject=None))
        return self._adopt(new.without_setup() if new.setup_fault else new)

    def close_setup(self) -> list[str]:
        return self._adopt(self.inputs.without_setup())

    def set_matching(self, **changes: Any) -> None:
        matching = replace(self.inputs.matching, **changes)
        self.inputs = replace(self.inputs, matching=matching)
        self.waiting = self.waiting and replace(self.waiting, matching=matching)

    def pair(self, handle: str, column: int | None) -> None:
        """Pair a handle with a column, or with None, with the marker that has its name."""
        labels = {
            h: label for h, label in (self.inputs.matching.labels or {}).items() if h != handle
        }
        if column is not None and self.markers:
            label = self.markers.labels[column]
            # A name is better than a number, since it holds for the subject's other trials too.
            is_name = label and not label.startswith("#") and self.markers.labels.count(label) == 1
            labels[handle] = label if is_name else f"#{column + 1}"
        self.set_matching(labels=labels or None)

    def set_units(self, units: str | None) -> None:
        self.inputs, self.waiting = (
            self.inputs.with_units(units),
            self.waiting and self.waiting.with_units(units),
        )

    def set_weight(self, handle: str, weight: float) -> None:
        Settings(weights={handle: weight})  # This refuses a bad one.
        self._own_weights[handle] = weight

    def configure(self, **changes: Any) -> None:
        self.settings, self._dragger = replace(self.settings, **changes), None

    def set_dof(self, index: int, value: float) -> None:
        if self.skeleton is None:
            return
        pose, lower, upper = self.pose.copy(), self.skeleton.lower, self.skeleton.upper
        pose[index] = np.clip(value, lower[index], upper[index]) if self.settings.limits else value
        pose = self.skeleton.checked_pose(pose)
        if self.skeleton.constraints:  # The other joints of a loop follow.
            lower[index] = upper[index] = pose[index]
            pose = self.skeleton.chain.closed(pose, lower, upper)[0]
        self.pose = pose

    def show_frame(self, frame: int) -> None:
        self.frame = frame % self.frames
        if self.solution:
            self.pose = self.solution.poses[self.frame].copy()

    def marker_positions(self) -> Array:
        """Return this frame's markers in the skeleton's axes; for a robot, those it follows."""
        if self.skeleton and self.skeleton.retargeting and (targets := self._targets()) is not None:
            return targets
        if self.markers is None:
            return np.zeros((0, 3))
        axes = to_model_axes(self.inputs.matching.up, self.skeleton.up if self.skeleton else None)
        return np.asarray(self.markers.positions[self.frame] @ axes.T)

    def handle_positions(self) -> Array:
        return self.skeleton.handle_positions(self.pose) if self.skeleton else np.zeros((0, 3))

    def pairs(self) -> Array:
        """Return each handle that has a marker in this frame, and that marker: (pairs, 2, 3)."""
        if (targets := self._targets()) is None:
            return np.zeros((0, 2, 3))
        pairs = np.stack([self.handle_positions(), targets], axis=1)
        return pairs[~np.isnan(pairs[:, 1, 0])]

    def drag(self, handle: str, point: Array) -> None:
        if self.skeleton is None:
            return
        if self._dragger is None:
            self._dragger = Solver(self.skeleton, Settings(limits=self.settings.limits))
        self._dragger.pose = self.pose
        self.pose = self._dragger.follow({handle: point}, limbs_only=True)

    def solve(self, progress: Progress | None = None) -> None:
        self.solution = ouro_ik.solve(*self._problem(), progress=progress)
        self.solved_with = self._solve_inputs()
        self.show_frame(self.frame)

    def fit(self, progress: Progress | None = None) -> None:
        fitted = ouro_ik.fit(*self._problem(), progress=progress)
        self._remember()
        self.inputs, self._dragger = replace(self.inputs, skeleton=fitted), None
        self.solution = self.solved_with = self.waiting = None
        self.solve(progress)

    def _with_file(self, before: Inputs, path: Path) -> Inputs:
        opened = before.with_file(path, self.drop_forces)
        if self._quaternions and opened.skeleton and opened.skeleton is not before.skeleton:
            converted = ouro_ik.with_quaternions(opened.skeleton, limits=self.settings.limits)
            generic = converted if opened.generic is opened.skeleton else opened.generic
            return replace(opened, generic=generic, skeleton=converted)
        return opened

    def _to_scale(self) -> Inputs:
        """Return the files with the OpenSim model that was opened last, even if it is set aside."""
        new = self.waiting
        is_newer = new and new.model is not self.inputs.model and new.can_take(SCALE_SETUP)
        return new if new and is_newer else self.inputs

    def _remember(self) -> None:
        step = _Step(self.inputs, self.solution, self.solved_with, self.pose, self.frame)
        self.history.append(step)

    def _adopt(self, new: Inputs) -> list[str]:
        old = self.inputs
        if self._first_weights and new.skeleton and new.skeleton.handles:
            self._take_first_weights(new.skeleton)
        self._remember()
        self.inputs, self.waiting, solution = new, None, self.solution
        if new.skeleton is not old.skeleton and new.skeleton:
            self.pose, self._dragger = new.skeleton.initial_pose, None
        same_frames = new.trial is old.trial and (
            new.markers is old.markers
            or (
                new.markers and old.markers and np.array_equal(new.markers.times, old.markers.times)
            )
        )
        if not same_frames:
            self.frame = 0
        if new.skeleton is not old.skeleton or not same_frames:
            self.solution = self.solved_with = None
        is_idle = not (new.setup and new.setup.from_file)
        lost = ["solution"] * bool(solution and not self.solution)
        if old.skeleton is not old.generic and new.skeleton is not old.skeleton:
            lost.append("scaling" if old.scales else "fit")
        names = {role: path.name for role, path in new.paths.items()}
        forces = ", without any forces" * self.drop_forces
        events = {
            f"The generic {names.get(SKELETON)} was scaled to {names.get(MARKERS)}{forces}. Now "
            "open a trial in which the subject moves": new.scales and new.scales is not old.scales,
            f"That dropped the {' and the '.join(lost)}. To go back, press Undo": lost,
            "A .mot is used only by a setup whose tasks follow it": is_idle
            and new.paths.get(COORDINATES) not in (None, old.paths.get(COORDINATES)),
            "The setup was closed": old.setup and not new.setup,
            "The pairs and subject that you chose were dropped": new.matching != old.matching
            and (old.matching.labels or old.matching.subject),
        }
        return [f"{event}." for event, happened in events.items() if happened]

    def _take_first_weights(self, skeleton: Skeleton) -> None:
        patterns, self._first_weights = self._first_weights, {}
        weights = Settings(weights=patterns).handle_weights(skeleton).tolist()
        for name, weight in zip(skeleton.handle_names, weights, strict=True):
            if name in patterns or any(fnmatchcase(name.lower(), p.lower()) for p in patterns):
                self._own_weights[name] = weight

    def _targets(self) -> Array | None:
        """Return each handle's marker in this frame. Only a solve mends, filters or scales them."""
        is_current = self.solved_with and self.solved_with.inputs is self.inputs
        if self.solution and (
            is_current or (self.solution.skeleton.retargeting and self.inputs.is_matched)
        ):
            return np.asarray(self.solution.targets[self.frame])
        pairing = self.inputs.pairing
        return np.asarray(pairing.positions[self.frame]) if isinstance(pairing, Targets) else None

    def _solve_inputs(self) -> SolveInputs:
        return SolveInputs(
            self.inputs, self.settings, self.weights, self.scale, self.lowpass, self.fill
        )

    def _problem(self) -> tuple[Skeleton, Markers, Settings, Matching]:
        skeleton, tasks = self.skeleton, self.inputs.defaults.coordinates
        if skeleton is None or self.markers is None or self.inputs.trial is None:
            raise OuroError("Open a skeleton and a marker file first.")
        if skeleton.retargeting and self.scale:
            skeleton = replace(
                skeleton, retargeting=replace(skeleton.retargeting, scale=self.scale)
            )
        settings = replace(self.settings, weights=self.weights, coordinates=tasks)
        matching = self.inputs.matching
        cleaning = skeleton, settings, matching, self.lowpass, self.fill
        return skeleton, clean_part(self.inputs.trial, self.markers, *cleaning), settings, matching
