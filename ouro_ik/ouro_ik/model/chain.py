"""Flatten a skeleton into the arrays that the kernels walk."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ouro_common import rotations
from ouro_common.arrays import Array, Flags, Indices
from ouro_ik.model import kinematics, loops
from ouro_ik.model.curves import Curve
from ouro_ik.model.formulas import FormulaTape
from ouro_ik.model.kinematics import EXPMAP, HINGE, QUATERNION, SLIDE, WORLD, Tree
from ouro_ik.model.transforms import (
    Amount,
    Constraint,
    Coupled,
    Driver,
    ExpMap,
    Formula,
    Hinge,
    Quaternion,
    Scale,
    Telescope,
    Transform,
    Translate,
)


@dataclass(frozen=True)
class Chain:
    """The kernels' tree, and how nodes and degrees of freedom relate to it."""

    tree: Tree
    node_joint: Indices  # the last joint above each node
    node_origin: Array  # (nodes, 4, 4): each node's frame in that joint's
    dof_kind: Indices
    dof_node: Indices
    dof_drives: Flags  # whether any joint is coupled to it
    quaternions: Indices  # (joints, 4) places in a pose

    @property
    def floating(self) -> Flags:
        """The degrees of freedom that carry the whole body about: those of a sliding root."""
        slides = self.dof_node[self.dof_kind == SLIDE]
        if len(slides) == 0 or slides[0] != self.dof_node[0]:
            return np.zeros(len(self.dof_node), dtype=bool)
        return np.asarray(self.dof_node == slides[0])

    def joint_tracks(self, poses: Array) -> Array:
        frames = np.empty((len(poses), len(self.tree.kind), 3, 4))
        kinematics.place_all(self.tree, poses, self._placement(), frames, np.empty((0, 0, 3)))
        return frames

    def handle_tracks(self, poses: Array) -> Array:
        points = np.empty((len(poses), len(self.tree.handle_joint), 3))
        kinematics.place_all(self.tree, poses, self._placement(), np.empty((0, 0, 3, 4)), points)
        return points

    def squared_misses(self, poses: Array, points: Array) -> Array:
        """Return each handle's squared distance from its point, as (frames, handles)."""
        squares = np.empty(points.shape[:2])
        for first in range(0, len(poses), 128):  # The tracks of a few frames stay in the cache.
            part = slice(first, first + 128)
            misses = self.handle_tracks(poses[part]) - points[part]
            np.einsum("fhi,fhi->fh", misses, misses, out=squares[part])
        return squares

    def jacobian(self, pose: Array) -> Array:
        jacobian = np.zeros((len(self.tree.handle_joint), 3, len(pose)))
        kinematics.add_jacobian(self.tree, pose, self._placement(), jacobian)
        return jacobian

    def closed(self, pose: Array, lower: Array, upper: Array) -> tuple[Array, int]:
        """Return a pose nearby that meets the constraints, and how many freedoms those take."""
        if not len(self.tree.loops):
            return pose, 0
        moved = np.clip(pose, lower, upper)
        return moved, loops.close(self.tree, lower, upper, moved, self._placement())

    def _placement(self) -> kinematics.PlacedTree:
        """Return fresh arrays each time, so that threads can share a skeleton."""
        return kinematics.new_placed_tree(self.tree, len(self.dof_kind))


class ChainBuilder:
    """A builder that makes each moving transform a joint, and folds fixed ones into its origin."""

    def __init__(self, value_of: Callable[[Amount], float]) -> None:
        self._value_of = value_of
        self._joints: list[tuple[int, int, int, int, int]] = [(WORLD, 0, 0, 0, 0)]
        self._origins = [np.eye(4)]
        self._nodes: list[tuple[int, Array]] = []
        self._dofs: list[tuple[int, int]] = []  # Each has its kind and its node.
        self._dof_named: dict[str, int] = {}
        self._columns: list[int | str | Coupled] = []  # A name is the input of a formula.
        self._column_parents: list[int] = []
        self._tapes: list[tuple[int, FormulaTape]] = []  # Each has its first column.
        self._loops: list[tuple[float, ...]] = []
        self._joint = 0
        self._origin = np.eye(4)

    def add_node(self, parent: int, transforms: Sequence[Transform]) -> None:
        self._joint, self._origin = self._nodes[parent] if parent >= 0 else (0, np.eye(4))
        for transform in transforms:
            self._add_transform(transform)
        self._nodes.append((self._joint, self._origin))

    def add_constraint(self, constraint: Constraint) -> None:
        """Add a constraint, after all the nodes."""
        self.add_node(constraint.follower, constraint.transforms)
        (first, near), (second, far) = self._nodes[constraint.leader], self._nodes.pop()
        for start, point, normal, length in constraint.gaps:
            numbers = near[:3] @ (*start, 1), far[:3] @ (*point, 1), near[:3, :3] @ normal
            self._loops.append((first, second, *np.concatenate(numbers), length))

    def finish(self, carriers: Indices, offsets: Array) -> Chain:
        """Return the chain, given each handle's node and its homogeneous offset in that."""
        kind, parent, column, width, axis = np.array(self._joints, dtype=np.int64).T.copy()
        dof_kind, dof_node = np.array(self._dofs, np.int64).reshape(-1, 2).T.copy()
        node_joint = np.array([joint for joint, _ in self._nodes], dtype=np.int64)
        node_origin = np.array([origin for _, origin in self._nodes])
        sources = [self._source(column) for column in self._columns]
        curves = [curve for _, curves in sources for curve in curves]
        steps = [row for first, tape in self._tapes for row in tape.rows(first, curves)]
        drivers = [
            s[0] for s, c in zip(sources, self._columns, strict=True) if not isinstance(c, int)
        ]
        tree = Tree(
            kind=kind,
            parent=parent,
            column=column,
            width=width,
            axis=axis,
            origin=np.array(self._origins)[:, :3].copy(),
            column_parent=np.array(self._column_parents, np.int64),
            column_dof=np.array([dof for dof, _ in sources], np.int64),
            column_curves=np.cumsum([0, *(len(curves) for _, curves in sources)], dtype=np.int64),
            curve_pieces=np.cumsum([0, *(len(curve.knots) for curve in curves)], dtype=np.int64),
            pieces=_piece_table(curves),
            steps=np.array(steps, dtype=float).reshape(-1, 5),
            loops=np.array(self._loops, dtype=float).reshape(-1, 12),
            handle_joint=node_joint[carriers],
            handle_offset=np.einsum("hij,hj->hi", node_origin[carriers], offsets).copy(),
        )
        return Chain(
            tree,
            node_joint,
            node_origin,
            dof_kind,
            dof_node,
            dof_drives=np.bincount(np.array(drivers, np.int64), minlength=len(dof_kind)) > 0,
            quaternions=np.flatnonzero(dof_kind == QUATERNION).reshape(-1, 4),
        )

    def _source(self, column: int | str | Coupled) -> tuple[int, tuple[Curve, ...]]:
        if isinstance(column, int):
            return column, ()
        name, curves = (column, ()) if isinstance(column, str) else column.unwound()
        return self._dof_named[name], curves

    def _add_transform(self, transform: Transform) -> None:
        match transform:
            case Translate(amounts) if all(isinstance(each, float) for each in amounts):
                self._fold(shift=np.array(amounts))
            case Translate(amounts):
                for axis, amount in enumerate(amounts):
                    if isinstance(amount, str | Coupled | Formula):
                        self._add_joint(SLIDE, [amount], axis)
                    elif amount:
                        self._fold(shift=amount * np.eye(3)[axis])
            case Driver():
                for name in transform.variables:
                    self._add_dof(HINGE, name)
            case Hinge(str() | Coupled() | Formula() as angle, axis):
                self._add_joint(HINGE, [angle], axis)
            case Hinge(angle, axis):
                self._fold(_turn_matrix(tuple(angle if i == axis else 0.0 for i in range(3))))
            case Quaternion() if transform.variables:
                self._add_joint(QUATERNION, transform.variables)
            case Quaternion(amounts):
                self._fold(_turn_matrix(amounts))
            case ExpMap() if transform.variables:
                self._add_joint(EXPMAP, transform.variables)
            case ExpMap(amounts):
                self._fold(_turn_matrix(amounts))
            case Telescope(direction, length):
                self._fold(shift=np.array(direction) * self._value_of(length))
            case Scale(factors):
                self._fold(np.diag(factors))

    def _fold(self, linear: Array | None = None, shift: Array | None = None) -> None:
        step = np.eye(4)
        if linear is not None:
            step[:3, :3] = linear
        if shift is not None:
            step[:3, 3] = shift
        self._origin = self._origin @ step

    def _add_joint(
        self, kind: int, amounts: Sequence[str | Coupled | Formula], axis: int = 0
    ) -> None:
        columns: list[int | str | Coupled] = []
        for amount in amounts:
            if isinstance(amount, Formula):
                self._tapes.append((len(self._columns), tape := FormulaTape(amount)))
                columns += tape.inputs
            else:
                columns.append(self._add_dof(kind, amount) if isinstance(amount, str) else amount)
        _, _, first, width, _ = self._joints[self._joint]
        above = first + width - 1
        self._joints.append((kind, self._joint, len(self._columns), len(columns), axis))
        self._origins.append(self._origin)
        for column in columns:
            self._columns.append(column)
            self._column_parents.append(above)
            above = len(self._columns) - 1
        self._joint, self._origin = len(self._joints) - 1, np.eye(4)

    def _add_dof(self, kind: int, name: str) -> int:
        self._dof_named.setdefault(name, len(self._dofs))
        self._dofs.append((kind, len(self._nodes)))
        return len(self._dofs) - 1


@lru_cache(maxsize=4096)  # A solve builds its skeleton's chain again, with quaternion joints.
def _turn_matrix(numbers: tuple[float, ...]) -> Array:
    """Return the matrix of a rotation vector or a quaternion."""
    turn = np.array(numbers, dtype=float)
    return rotations.matrix(turn if len(turn) == 4 else rotations.from_rotation_vector(turn))


def _piece_table(curves: Sequence[Curve]) -> Array:
    width = max((len(curve.pieces[0]) for curve in curves), default=0)
    rows = [
        (knot, *[0.0] * (width - len(piece)), *piece)
        for curve in curves
        for knot, piece in zip(curve.knots, curve.pieces, strict=True)
    ]
    return np.array(rows, dtype=float).reshape(-1, 1 + width)
