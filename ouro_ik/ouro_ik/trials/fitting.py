"""Fit a skeleton's bone lengths and handle offsets, its *shape*, to a subject.

Shape and poses are solved together. Each round projects out of the shape's Jacobian whatever a
change of pose could absorb (variable projection), which converges in a few rounds where
alternating between the two takes hundreds.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ouro_common import rotations
from ouro_common.arrays import Array
from ouro_common.errors import OuroError
from ouro_common.messages import warn
from ouro_ik.model.kinematics import QUATERNION, SLIDE
from ouro_ik.model.markers import Markers
from ouro_ik.model.skeleton import Skeleton
from ouro_ik.model.transforms import Telescope
from ouro_ik.solving.matching import Matching, match
from ouro_ik.solving.problem import Anchor, Problem
from ouro_ik.solving.settings import Settings
from ouro_ik.solving.tracking import Progress, track
from ouro_ik.trials.mending import mended_tracks

MAX_FRAMES = 150
MAX_ROUNDS = 30
TOLERANCE = 1e-3  # share of the cost gained in a round
# A trial cannot tell some changes apart, such as a longer shin from a lower foot marker. These
# weights, per frame and against a marker's 1, settle such ties in favour of the given skeleton.
LENGTH_PRIOR = 3e-3
OFFSET_PRIOR = 3e-3
# Nor can it tell a tilted pelvis from markers that sit higher at its front, and lowering the error
# alone would tilt it. So each pose is held to the one from before the fit, in m² per rad².
ANCHOR = 1e-3
CALIBRATED_ANCHOR = 0.1
_MOVED = "The angles that the fit has moved most (RMS)"


def fit(
    skeleton: Skeleton,
    markers: Markers,
    settings: Settings | None = None,
    matching: Matching | None = None,
    *,
    anchor: float | None = None,
    progress: Progress | None = None,
) -> Skeleton:
    """Return the skeleton with the bone lengths and handle offsets that suit these markers best.

    Lengths stay within their declared limits, and one shared by two bones stays shared. Fixed
    markers stay. The result's `notes` say how far the fit has moved the joint angles.

    Args:
        skeleton: The body to fit.
        markers: The trial.
        settings: Only its `limits`, `weights` and `coordinates` count.
        matching: How markers are paired with handles.
        anchor: How firmly the angles are held to those from before the fit, in m² per rad². By
            default 0.1 for an OpenSim model, which counts as calibrated, and 0.001 for a `.skel`.
        progress: Called with the rounds done and the most there can be.
    """
    if skeleton.retargeting:
        raise OuroError("A robot cannot be fitted. Move its handles in the mapping file instead.")
    settings = settings or Settings()
    settings = Settings(
        limits=settings.limits, weights=settings.weights, coordinates=settings.coordinates
    )
    if anchor is None:
        anchor = CALIBRATED_ANCHOR if skeleton.source else ANCHOR
    if not 0 <= anchor <= 1e6:
        raise OuroError(f"The anchor is {anchor}; give 0 to 1e6.")
    paired = match(skeleton, markers, matching := matching or Matching())
    points = paired.positions
    if matching.mend:
        points = mended_tracks(skeleton, paired, markers.times, settings).points
    problem = Problem(skeleton, settings)
    targets = problem.targets(points, markers.times)
    states, _ = track(problem, targets, problem.space.to_state(skeleton.initial_pose))
    seen = np.flatnonzero(~np.isnan(points[..., 0]).all(axis=1))
    chosen = seen[:: -(-len(seen) // MAX_FRAMES)]
    firmness = anchor * float(problem.weights[problem.weights > 0].mean())
    frames = _Frames(settings, targets[chosen], states[chosen], firmness)

    shapes = _Shapes(skeleton)
    best = _Candidate(shapes, shapes.given, frames, frames.unfitted)
    for done in range(1, MAX_ROUNDS + 1):
        before, step = best, best.step()
        trials = (before.moved(step * share) for share in (1.0, 0.5, 0.25, 0.1))
        best = next((trial for trial in trials if trial.cost < before.cost), before)
        if progress:
            progress(done, MAX_ROUNDS)
        if best.cost >= before.cost * (1 - TOLERANCE):
            break
    shape = np.where(best.shape == shapes.given, best.shape, best.shape.round(6))
    fitted = shapes.apply(skeleton, np.clip(shape, shapes.lower, shapes.upper))
    kept = (note for note in skeleton.notes if not note.startswith(_MOVED))
    warn(shift := _shift_note(fitted, frames))
    return replace(fitted, notes=(*kept, shift))


class _Frames(NamedTuple):
    """The frames that are fitted to."""

    settings: Settings
    targets: Array
    unfitted: Array  # their states with the given shape
    anchor: float


def _shift_note(fitted: Skeleton, frames: _Frames) -> str:
    problem = Problem(fitted, frames.settings)
    states = [
        problem.descend(*frame).state for frame in zip(frames.unfitted, frames.targets, strict=True)
    ]
    before, after = (
        problem.space.to_poses(np.array(s), fitted.initial_pose) for s in (frames.unfitted, states)
    )
    kinds = fitted.chain.dof_kind
    turns = rotations.wrap((after - before) * np.where(kinds == QUATERNION, 2, 1)) * (
        kinds != SLIDE
    )
    shifts = np.degrees(np.sqrt(np.mean(turns**2, axis=0)))
    most = (f"{fitted.dof_names[i]} {shifts[i]:.1f}°" for i in np.argsort(-shifts)[:3])
    return f"{_MOVED}: {', '.join(most) or 'nothing'}."


class _Shapes:
    """The shapes of one skeleton. Each is a vector of its bone lengths and then its offsets."""

    def __init__(self, skeleton: Skeleton) -> None:
        self.skeleton = skeleton
        used = (
            transform.length
            for node in skeleton.nodes
            for transform in node.transforms
            if isinstance(transform, Telescope) and isinstance(transform.length, str)
        )
        self.lengths = [name for name in dict.fromkeys(used) if name not in skeleton.dof_names]
        value, lower, upper = np.reshape([skeleton.parameters[n] for n in self.lengths], (-1, 3)).T
        offsets = np.ravel([handle.offset for handle in skeleton.handles])
        room = np.repeat([0.0 if handle.is_fixed else np.inf for handle in skeleton.handles], 3)
        self.given = np.concatenate([value, offsets])
        self.lower = np.concatenate([np.minimum(lower, value), offsets - room])
        self.upper = np.concatenate([np.maximum(upper, value), offsets + room])
        self.prior = np.repeat([LENGTH_PRIOR, OFFSET_PRIOR], [len(value), len(offsets)])

    def apply(self, skeleton: Skeleton, shape: Array) -> Skeleton:
        parameters = dict(skeleton.parameters)
        for name, value in zip(self.lengths, shape.tolist(), strict=False):
            parameters[name] = parameters[name]._replace(value=value)
        offsets = shape[len(self.lengths) :].reshape(-1, 3).tolist()
        handles = tuple(
            replace(handle, offset=(x, y, z))
            for handle, (x, y, z) in zip(skeleton.handles, offsets, strict=True)
        )
        return replace(skeleton, parameters=parameters, handles=handles)


class _Candidate:
    """A shape, with the poses that are best for it."""

    def __init__(self, shapes: _Shapes, shape: Array, frames: _Frames, starts: Array) -> None:
        self.shape, self._shapes, self._frames = shape, shapes, frames
        self._problem = Problem(shapes.apply(shapes.skeleton, shape), frames.settings)
        minima = [
            self._problem.descend(start, targets, anchor=Anchor(unfitted, frames.anchor))
            for start, targets, unfitted in zip(
                starts, frames.targets, frames.unfitted, strict=True
            )
        ]
        self._states = np.array([minimum.state for minimum in minima])
        self._prior = shapes.prior * len(starts) * self._problem.weights.max()
        strain = float(self._prior @ (shape - shapes.given) ** 2)
        self.cost = sum(minimum.cost for minimum in minima) + strain

    def moved(self, step: Array) -> "_Candidate":
        shape = np.clip(self.shape + step, self._shapes.lower, self._shapes.upper)
        return _Candidate(self._shapes, shape, self._frames, self._states)

    def step(self) -> Array:
        """Return the Gauss–Newton step in shape, holding each length that presses on its limit."""
        hessian, gradient = self._normal_equations()
        shapes = self._shapes
        free = np.where(gradient > 0, self.shape > shapes.lower, self.shape < shapes.upper)
        step = np.zeros(len(self.shape))
        step[free] = -np.linalg.solve(hessian[np.ix_(free, free)], gradient[free])
        return step

    def _normal_equations(self) -> tuple[Array, Array]:
        model, bounds = self._problem.space.model, self._problem.space.bounds
        positions = model.handle_positions(self._states)
        by_length, by_offset = self._shape_derivatives(model, positions)
        hessian = np.diag(self._prior)
        gradient = self._prior * (self.shape - self._shapes.given)
        count = len(model.handles)
        points = self._frames.targets[:, :count]
        anchoring = self._frames.anchor * self._problem.space.radians_per_unit() ** 2
        for i, state in enumerate(self._states):
            error = np.nan_to_num(positions[i] - points[i]).ravel()
            seen = ~np.isnan(points[i, :, 0])
            root_weight = np.repeat(np.sqrt(self._problem.weights) * seen, 3)[:, None]
            blocks = np.einsum("hrc,hk->hrkc", by_offset[i], np.eye(count))
            by_shape = root_weight * np.hstack([by_length[i], blocks.reshape(3 * count, -1)])
            free = (state > bounds.lower) & (state < bounds.upper)
            by_pose = root_weight * model.jacobian(state).reshape(3 * count, -1)[:, free]
            gram = by_pose.T @ by_pose
            gram += np.diag(
                1e-9 * (1 + np.trace(gram)) + (anchoring + self._problem.task_stiffness(seen))[free]
            )
            shared = by_pose.T @ by_shape
            hessian += by_shape.T @ by_shape - shared.T @ np.linalg.solve(gram, shared)
            gradient += by_shape.T @ (root_weight[:, 0] * error)
        return hessian, gradient

    def _shape_derivatives(self, model: Skeleton, positions: Array) -> tuple[Array, Array]:
        """Differentiate the positions by the shape. They are linear in it, so any step is exact."""
        by_length = np.empty((len(positions), positions[0].size, len(self._shapes.lengths)))
        for i, metre in enumerate(np.eye(len(self._shapes.lengths), len(self.shape))):
            longer = self._shapes.apply(model, self.shape + metre).handle_positions(self._states)
            by_length[..., i] = (longer - positions).reshape(len(positions), -1)
        carriers = [handle.node for handle in model.handles]
        return by_length, model.node_frames(self._states)[:, carriers, :3, :3]
