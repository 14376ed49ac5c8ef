"""Find each body's scale from a static trial alone, with no measurements to go by.

The scales s and the static pose q together minimise

    Σ ρ(|handle(s, q) − marker| / σ) + Σ ((s − parent's s) / KIN)² + Σ ((s − twin's s) / TWIN)²

where σ is the markers' own misfit, so that exact markers give exact scales, and ρ is Cauchy's loss,
so that a misplaced marker counts little. A body that the markers say nothing of follows its parent.
"""

from collections.abc import Callable, Mapping

import numpy as np

from ouro_common.arrays import Array
from ouro_ik.model.skeleton import Skeleton
from ouro_ik.solving.settings import Settings
from ouro_ik.solving.solver import Solver
from ouro_ik.trials.labels import mirror_pairs

KIN = 0.1  # the usual difference between the scales of two bodies that are joined
TWIN = 0.01  # and between left and right
MIN_MISFIT = 1e-5  # m
CAUCHY_WIDTH = 2.5  # times the misfit along one axis
MAX_ROUNDS = 30
TOLERANCE = 1e-4  # of a scale


def overall_scale(skeleton: Skeleton, points: Array) -> float:
    """Return the typical ratio of the markers' distances to the model's, on the same bodies."""
    handles = skeleton.handle_positions(skeleton.initial_pose)
    theirs, ours = (np.linalg.norm(each[:, None] - each, axis=2) for each in (points, handles))
    nodes = np.array([handle.node for handle in skeleton.handles])
    parents = np.array([node.parent for node in skeleton.nodes])[nodes]
    is_pair = (ours > 1e-6) & ~np.isnan(theirs)
    is_near = is_pair & ((nodes[:, None] == nodes) | (parents[:, None] == nodes))
    chosen = is_near if is_near.any() else is_pair
    return float(np.median(theirs[chosen] / ours[chosen])) if chosen.any() else 1.0


def fit_scales(
    build: Callable[[Mapping[str, Array]], Skeleton], skeleton: Skeleton, points: Array
) -> tuple[dict[str, Array], dict[str, float]]:
    """Return each body's three equal factors, and each marker's weight. `build` scales a model."""
    names, seen = [node.name for node in skeleton.nodes], ~np.isnan(points[:, 0])

    def by_body(scales: Array) -> dict[str, Array]:
        return {name: np.full(3, each) for name, each in zip(names, [1.0, *scales], strict=True)}

    scales = np.full(len(names) - 1, overall_scale(skeleton, points))  # The ground keeps its size.
    # At any one pose, the handles are linear in the scales.
    nudged = [build(by_body(1 + 0.1 * unit)) for unit in np.eye(len(scales))]
    ties, pose, weights = _ties(skeleton), None, np.ones(seen.sum())
    for _ in range(MAX_ROUNDS):
        model = build(by_body(scales))
        trusts = dict(zip(np.compress(seen, model.handle_names), weights.tolist(), strict=True))
        solver = Solver(model, Settings(weights=trusts))
        if pose is not None:
            solver.pose = pose
        pose = solver.find(points) if pose is None else solver.follow(points)
        misses = (points - model.handle_positions(pose))[seen]
        squares = np.square(misses).sum(axis=1)
        misfit = max(np.sqrt(np.median(squares) / 2), MIN_MISFIT)
        weights = 1 / (1 + squares / (CAUCHY_WIDTH * misfit) ** 2)

        here = skeleton.handle_positions(pose)
        by_scale = np.stack([(each.handle_positions(pose) - here) / 0.1 for each in nudged], axis=2)
        is_free = (pose > model.lower) & (pose < model.upper)
        rows = np.concatenate([by_scale, model.jacobian(pose)[..., is_free]], axis=2)[seen]
        trust = np.sqrt(weights)[:, None] / misfit
        step = np.linalg.lstsq(
            np.vstack(
                [
                    (trust[..., None] * rows).reshape(-1, rows.shape[2]),
                    np.pad(ties, ((0, 0), (0, is_free.sum()))),
                    np.eye(rows.shape[2]),  # This damps what nothing fixes.
                ]
            ),
            np.concatenate([(trust * misses).ravel(), -ties @ scales, np.zeros(rows.shape[2])]),
            rcond=None,
        )[0][: len(scales)]
        scales = np.clip(scales + step, scales / 1.5, scales * 1.5)
        if np.abs(step).max() < TOLERANCE:
            break
    return by_body(scales), trusts


def _ties(skeleton: Skeleton) -> Array:
    """Return a row for each difference between two scales that should be small."""
    units = np.eye(len(skeleton.nodes))[:, 1:]
    joined = [(i, node.parent, KIN) for i, node in enumerate(skeleton.nodes) if node.parent > 0]
    sides = mirror_pairs({i: node.name for i, node in enumerate(skeleton.nodes) if i})
    pairs = joined + [(i, twin, TWIN) for i, twin in sides.items() if i < twin]
    rows = [(units[a] - units[b]) / spread for a, b, spread in pairs]
    return np.reshape(rows, (-1, units.shape[1]))
