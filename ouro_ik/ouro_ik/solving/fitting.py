"""Fit a skeleton's bone lengths and handle offsets, its *shape*, to a subject.

Shape and poses are solved together. Each round projects out of the shape's Jacobian whatever a
change of pose could absorb (variable projection), which converges in a few rounds where
alternating between the two takes hundreds.
"""

from dataclasses import replace

import numpy as np

from ouro_common.arrays import Array
from ouro_ik.model.markers import Markers
from ouro_ik.model.skeleton import Skeleton
from ouro_ik.model.transforms import Telescope
from ouro_ik.solving.matching import Matching, match
from ouro_ik.solving.problem import Problem, Settings
from ouro_ik.solving.tracking import Progress, track

MOST_FRAMES = 150
MOST_ROUNDS = 30
SETTLED = 1e-3  # share of the cost gained in a round
# A trial cannot tell some changes apart, such as a longer shin from a lower foot marker. These
# weights, per frame and against a marker's 1, settle such ties in favour of the given skeleton.
LENGTH_PRIOR = 3e-3
OFFSET_PRIOR = 3e-3


def fit(
    skeleton: Skeleton,
    markers: Markers,
    settings: Settings | None = None,
    matching: Matching | None = None,
    *,
    progress: Progress | None = None,
) -> Skeleton:
    """The skeleton with the bone lengths and handle offsets that suit these markers best.

    Lengths stay within their declared limits, and one shared by two bones stays shared.

    Args:
        skeleton: The body to fit.
        markers: The trial.
        settings: Only its `limits` and `weights` count.
        matching: How markers are paired with handles.
        progress: Called with the rounds done and the most there can be.
    """
    settings = settings or Settings()
    settings = Settings(limits=settings.limits, weights=settings.weights)
    everything = match(skeleton, markers, matching or Matching()).positions
    problem = Problem(skeleton, settings)
    states = track(problem, everything, problem.space.to_state(skeleton.initial_pose))
    seen = np.flatnonzero(~np.isnan(everything[..., 0]).all(axis=1))
    chosen = seen[:: -(-len(seen) // MOST_FRAMES)]

    shapes = _Shapes(skeleton)
    best = _Candidate(shapes, shapes.given, settings, everything[chosen], states[chosen])
    for done in range(1, MOST_ROUNDS + 1):
        before, step = best, best.step()
        trials = (before.moved(step * share) for share in (1.0, 0.5, 0.25, 0.1))
        best = next((trial for trial in trials if trial.cost < before.cost), before)
        if progress:
            progress(done, MOST_ROUNDS)
        if best.cost >= before.cost * (1 - SETTLED):
            break
    return shapes.apply(skeleton, np.clip(best.shape.round(6), shapes.lower, shapes.upper))


class _Shapes:
    """A shape is one vector: the bone lengths, then every handle's offset."""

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
        endless = np.full(len(offsets), np.inf)
        self.given = np.concatenate([value, offsets])
        self.lower = np.concatenate([np.minimum(lower, value), -endless])
        self.upper = np.concatenate([np.maximum(upper, value), endless])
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

    def __init__(
        self, shapes: _Shapes, shape: Array, settings: Settings, targets: Array, starts: Array
    ) -> None:
        self.shape = shape
        self._shapes, self._settings, self._targets = shapes, settings, targets
        self._problem = Problem(shapes.apply(shapes.skeleton, shape), settings)
        minima = [self._problem.descend(*frame) for frame in zip(starts, targets, strict=True)]
        self._states = np.array([minimum.state for minimum in minima])
        self._prior = shapes.prior * len(targets) * self._problem.weights.max()
        strain = float(self._prior @ (shape - shapes.given) ** 2)
        self.cost = sum(minimum.cost for minimum in minima) + strain

    def moved(self, step: Array) -> "_Candidate":
        shape = np.clip(self.shape + step, self._shapes.lower, self._shapes.upper)
        return _Candidate(self._shapes, shape, self._settings, self._targets, self._states)

    def step(self) -> Array:
        """The Gauss–Newton step in shape, holding each length that presses on its limit."""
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
        for i, state in enumerate(self._states):
            error = np.nan_to_num(positions[i] - self._targets[i]).ravel()
            seen = ~np.isnan(self._targets[i, :, 0])
            root_weight = np.repeat(np.sqrt(self._problem.weights) * seen, 3)[:, None]
            blocks = np.einsum("hrc,hk->hrkc", by_offset[i], np.eye(count))
            by_shape = root_weight * np.hstack([by_length[i], blocks.reshape(3 * count, -1)])
            free = (state > bounds.lower) & (state < bounds.upper)
            by_pose = root_weight * model.jacobian(state).reshape(3 * count, -1)[:, free]
            gram = by_pose.T @ by_pose
            gram += 1e-9 * (1 + np.trace(gram)) * np.eye(len(gram))
            projected = by_shape - by_pose @ np.linalg.solve(gram, by_pose.T @ by_shape)
            hessian += projected.T @ projected
            gradient += projected.T @ (root_weight[:, 0] * error)
        return hessian, gradient

    def _shape_derivatives(self, model: Skeleton, positions: Array) -> tuple[Array, Array]:
        """Positions are linear in the shape, so a difference of one metre is the exact slope."""
        by_length = np.empty((len(positions), positions[0].size, len(self._shapes.lengths)))
        for i, metre in enumerate(np.eye(len(self._shapes.lengths), len(self.shape))):
            longer = self._shapes.apply(model, self.shape + metre).handle_positions(self._states)
            by_length[..., i] = (longer - positions).reshape(len(positions), -1)
        carriers = [handle.node for handle in model.handles]
        return by_length, model.node_frames(self._states)[:, carriers, :3, :3]
