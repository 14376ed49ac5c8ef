"""Flatten a skeleton into the arrays that the kernels walk."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ouro_common import rotations
from ouro_common.arrays import Array, Flags, Indices
from ouro_ik.model.kinematics import EXPMAP, HINGE, QUATERNION, SLIDE, WORLD, Tree
from ouro_ik.model.transforms import (
    Amount,
    ExpMap,
    Hinge,
    Quaternion,
    Scale,
    Telescope,
    Transform,
    Translate,
    Vector,
)


@dataclass(frozen=True)
class Chain:
    """The kernels' tree, and how nodes and degrees of freedom relate to it."""

    tree: Tree
    node_joint: Indices  # the last joint above each node
    node_origin: Array  # (nodes, 4, 4): each node's frame in that joint's
    dof_kind: Indices
    dof_node: Indices
    quaternions: Indices  # (joints, 4) places in a pose

    @property
    def floating(self) -> Flags:
        """The degrees of freedom that carry the whole body about: those of a sliding root."""
        slides = self.dof_node[self.dof_kind == SLIDE]
        if len(slides) == 0 or slides[0] != self.dof_node[0]:
            return np.zeros(len(self.dof_node), dtype=bool)
        return np.asarray(self.dof_node == slides[0])


class ChainBuilder:
    """Makes a joint of each moving transform, and folds the fixed ones into its origin."""

    def __init__(self, value_of: Callable[[Amount], float]) -> None:
        self._value_of = value_of
        self._joints: list[tuple[int, int, int, int]] = [(WORLD, 0, 0, 0)]
        self._origins = [np.eye(4)]
        self._nodes: list[tuple[int, Array]] = []
        self._dofs: list[tuple[int, int, int]] = []
        self._joint = 0
        self._origin = np.eye(4)

    def add_node(self, parent: int, transforms: Sequence[Transform]) -> None:
        self._joint, self._origin = self._nodes[parent] if parent >= 0 else (0, np.eye(4))
        for transform in transforms:
            self._add_transform(transform)
        self._nodes.append((self._joint, self._origin))

    def finish(self, handles: Sequence[tuple[int, Vector]]) -> Chain:
        kind, parent, column, axis = np.array(self._joints, dtype=np.int64).T.copy()
        dof_kind, dof_node, dof_parent = np.array(self._dofs, np.int64).reshape(-1, 3).T.copy()
        node_joint = np.array([joint for joint, _ in self._nodes], dtype=np.int64)
        node_origin = np.array([origin for _, origin in self._nodes])
        carriers = np.array([node for node, _ in handles], dtype=np.int64)
        offsets = np.array([(*offset, 1.0) for _, offset in handles]).reshape(-1, 4)
        tree = Tree(
            kind=kind,
            parent=parent,
            column=column,
            width=np.diff(column, append=len(dof_kind)),
            axis=axis,
            origin=np.array(self._origins)[:, :3].copy(),
            dof_parent=dof_parent,
            handle_joint=node_joint[carriers],
            handle_offset=np.einsum("hij,hj->hi", node_origin[carriers, :3], offsets).copy(),
        )
        quaternions = np.flatnonzero(dof_kind == QUATERNION).reshape(-1, 4)
        return Chain(tree, node_joint, node_origin, dof_kind, dof_node, quaternions)

    def _add_transform(self, transform: Transform) -> None:
        match transform:
            case Translate(amounts):
                for axis, amount in enumerate(amounts):
                    if isinstance(amount, str):
                        self._add_joint(SLIDE, 1, axis)
                    else:
                        self._fold(shift=amount * np.eye(3)[axis])
            case Hinge(str(), axis):
                self._add_joint(HINGE, 1, axis)
            case Hinge(angle, axis):
                self._fold(rotations.matrix(rotations.about_axis(axis, np.array(angle))))
            case Quaternion() if transform.variables:
                self._add_joint(QUATERNION, 4)
            case Quaternion(amounts):
                self._fold(rotations.matrix(np.array(amounts)))
            case ExpMap() if transform.variables:
                self._add_joint(EXPMAP, 3)
            case ExpMap(amounts):
                self._fold(rotations.matrix(rotations.from_rotation_vector(np.array(amounts))))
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

    def _add_joint(self, kind: int, width: int, axis: int = 0) -> None:
        above = self._last_dof(self._joint)
        self._joints.append((kind, self._joint, len(self._dofs), axis))
        self._origins.append(self._origin)
        for _ in range(width):
            self._dofs.append((kind, len(self._nodes), above))
            above = len(self._dofs) - 1
        self._joint, self._origin = len(self._joints) - 1, np.eye(4)

    def _last_dof(self, joint: int) -> int:
        is_newest = joint == len(self._joints) - 1
        return (len(self._dofs) if is_newest else self._joints[joint + 1][2]) - 1
