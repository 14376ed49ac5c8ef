"""A skeleton: a tree of nodes, the transforms that place them, and the handles they carry.

Metres and radians, in right-handed axes.
"""

import difflib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ouro_common.arrays import Array
from ouro_common.errors import OuroError
from ouro_common.wording import listing, shown
from ouro_ik.model.chain import Chain, ChainBuilder
from ouro_ik.model.retargeting import Retargeting
from ouro_ik.model.transforms import Amount, Constraint, Coupled, Transform, Vector

MAX_DOFS = 1000
MAX_NODES = 5000


class Parameter(NamedTuple):
    """A named scalar: a joint's first value and its limits, or a bone's length."""

    value: float
    lower: float
    upper: float


@dataclass(frozen=True)
class Primitive:
    """A sphere or cube for drawing: extents `length * size`, centre `extents * shift`."""

    size: Vector
    shift: Vector
    length: Amount
    shape: str = "SPHERE"
    mass: str | None = None
    colour: Vector | None = None


@dataclass(frozen=True)
class Visual:
    """A mesh file for drawing, or a "box", "sphere" or "cylinder" (along z) one metre across."""

    shape: Path | str
    pose: tuple[float, ...]  # in its node: a position and a quaternion
    scale: tuple[float, ...]
    colour: tuple[float, ...] = ()

    @classmethod
    def at(cls, shape: Path | str, *arrays: ArrayLike) -> "Visual":
        return cls(shape, *(tuple(np.ravel(array).tolist()) for array in arrays))


class Source(NamedTuple):
    format: Literal["osim", "urdf", "mjcf"]
    path: Path
    data: bytes


class Coordinate(NamedTuple):
    """A joint's value as an OpenSim model or a robot names it."""

    amount: Amount | Coupled  # a degree of freedom, a locked value, or a function of another
    is_angle: bool
    usual: tuple[float, float] = (-np.inf, np.inf)  # its declared range, enforced or not
    top_speed: float = np.inf  # rad/s or m/s
    prescribed: Callable[[Any], Any] | None = None  # its value at given times, whatever the markers


@dataclass(frozen=True)
class Node:
    """A rigid link. `parent` indexes an earlier node, and is -1 for the root."""

    name: str
    parent: int
    transforms: tuple[Transform, ...] = ()
    primitives: tuple[Primitive, ...] = ()
    visuals: tuple[Visual, ...] = ()


@dataclass(frozen=True)
class Handle:
    """A point, fixed at `offset` in the frame of a node, that follows a marker."""

    name: str
    offset: Vector
    node: int
    is_fixed: bool = False  # no fit or calibration may move it
    is_direction: bool = False  # then it turns with the node, but does not shift with it
    labels: tuple[str, ...] = ()  # other names that its marker may have


@dataclass(frozen=True)
class Skeleton:
    """An articulated body. A pose is one number for each of `dof_names`.

    Attributes:
        parameters: By name, each joint's first value and limits, and each bone's length.
        nodes: The rigid links, depth first from the root.
        handles: The points that follow markers.
        masses: By name, in kg. They are kept for the file, and not used.
        coordinates: Every named joint value of an OpenSim model or a robot, in its file's order.
        up: The vertical axis of such a model. None for a `.skel`, which has y up.
        notes: What a reader had to assume, or a fit has changed. They join a solution's notes.
        retargeting: How a robot with a mapping is to follow a person.
        source: The XML that such a model came from, for scaling and saving it or showing it in ROS.
        constraints: The loops that an OpenSim model closes. `initial_pose` and every solved pose
            meet them; a pose of your own need not.
    """

    parameters: Mapping[str, Parameter] = field(repr=False)
    nodes: tuple[Node, ...] = field(repr=False)
    handles: tuple[Handle, ...] = field(repr=False)
    masses: Mapping[str, float] = field(default_factory=dict, repr=False)
    coordinates: Mapping[str, Coordinate] = field(default_factory=dict, repr=False)
    up: str | None = None
    notes: tuple[str, ...] = field(default=(), compare=False)
    retargeting: Retargeting | None = field(default=None, repr=False)
    source: Source | None = field(default=None, repr=False, compare=False)
    constraints: tuple[Constraint, ...] = field(default=(), repr=False)

    def __repr__(self) -> str:
        sizes = f"{len(self.nodes)} nodes, {len(self.dof_names)} dofs, {len(self.handles)} handles"
        return f"<Skeleton: {sizes}>"

    @cached_property
    def dof_names(self) -> tuple[str, ...]:
        """The degrees of freedom, in order of use. A parameter's second use is `name#2`."""
        uses: Counter[str] = Counter()
        names = []
        for name in self._variables():
            uses[name] += 1
            names.append(name if uses[name] == 1 else f"{name}#{uses[name]}")
        return tuple(names)

    @property
    def handle_names(self) -> tuple[str, ...]:
        """The handles, in the order of every array of points."""
        return tuple(handle.name for handle in self.handles)

    @property
    def initial_pose(self) -> Array:
        """The pose in the skeleton's file, in radians and metres."""
        return self._assembled[0].copy()

    @property
    def mobility(self) -> int:
        """How many ways the body can move: fewer than `dof_names`, by quaternions and loops."""
        return len(self.dof_names) - self._assembled[1] - len(self.chain.quaternions)

    @cached_property
    def _assembled(self) -> tuple[Array, int]:
        if not self.constraints:
            return self._declared[:, 0], 0
        return self.chain.closed(*self._declared.T.copy())

    @property
    def lower(self) -> Array:
        """The least value of each degree of freedom."""
        return self._declared[:, 1].copy()

    @property
    def upper(self) -> Array:
        """The greatest value of each degree of freedom."""
        return self._declared[:, 2].copy()

    @cached_property
    def _declared(self) -> Array:
        return np.array([self.parameters[name] for name in self._variables()], float).reshape(-1, 3)

    @cached_property
    def chain(self) -> Chain:
        """The skeleton as arrays, for the compiled code."""
        builder = ChainBuilder(self.value_of)
        for node in self.nodes:
            builder.add_node(node.parent, node.transforms)
        for constraint in self.constraints:
            builder.add_constraint(constraint)
        carriers = np.array([handle.node for handle in self.handles], dtype=np.int64)
        offsets = [(*handle.offset, not handle.is_direction) for handle in self.handles]
        return builder.finish(carriers, np.array(offsets, dtype=float).reshape(-1, 4))

    @cached_property
    def _spaces(self) -> dict[Any, Any]:
        """What the solver has made of this body, kept for its next trial."""
        return {}

    def value_of(self, amount: Amount) -> float:
        """Return an amount's value, in metres or radians.

        Args:
            amount: A parameter's name, or a number.
        """
        return self.parameters[amount].value if isinstance(amount, str) else amount

    def walk(self) -> Iterator[tuple[int, int, bool]]:
        """Yield each node's index and depth, on the way in (true) and on the way out (false)."""
        path: list[int] = []
        for index, parent in enumerate([*(node.parent for node in self.nodes), -1]):
            while path and path[-1] != parent:
                yield path.pop(), len(path), False
            if index < len(self.nodes):
                yield index, len(path), True
                path.append(index)

    def handle_index(self, name: str) -> int:
        """Return a handle's place in `handle_names`.

        Args:
            name: The handle's name.
        """
        if name not in self.handle_names:
            raise OuroError(f"No handle is named {name!r}{nearest_name(name, self.handle_names)}")
        return self.handle_names.index(name)

    def handle_positions(self, pose: ArrayLike) -> Array:
        """Return the world positions in metres, (handles, 3) or (frames, handles, 3).

        Args:
            pose: One pose, or one in each row; in radians and metres.
        """
        poses = self.checked_poses(pose)
        positions = self.chain.handle_tracks(np.atleast_2d(poses))
        return positions if poses.ndim == 2 else positions[0]

    def node_frames(self, pose: ArrayLike) -> Array:
        """Return the world matrices, (nodes, 4, 4) or (frames, nodes, 4, 4).

        Args:
            pose: One pose, or one in each row; in radians and metres.
        """
        poses = self.checked_poses(pose)
        joints = self.chain.joint_tracks(np.atleast_2d(poses))
        frames = np.zeros((len(joints), len(self.nodes), 4, 4))
        frames[..., :3, :] = joints[:, self.chain.node_joint] @ self.chain.node_origin
        frames[..., 3, 3] = 1.0
        return frames if poses.ndim == 2 else frames[0]

    def jacobian(self, pose: ArrayLike) -> Array:
        """Return the derivative of `handle_positions` by the pose, (handles, 3, dofs).

        Args:
            pose: One pose, in radians and metres.
        """
        return self.chain.jacobian(self.checked_pose(pose))

    def coordinate_values(self, pose: ArrayLike) -> dict[str, Array]:
        """Return each of `coordinates`, the locked and coupled ones too, in radians or metres.

        Args:
            pose: One pose, or one in each row; in radians and metres.
        """
        poses = self.checked_poses(pose)

        def values(amount: Amount | Coupled) -> Array:
            if isinstance(amount, Coupled):
                return amount.curve(values(amount.source))
            if isinstance(amount, str):
                return poses[..., self.dof_names.index(amount)]
            return np.full(poses.shape[:-1], amount)

        return {name: values(coordinate.amount) for name, coordinate in self.coordinates.items()}

    def checked_pose(self, pose: ArrayLike) -> Array:
        """Check exactly one pose, as `checked_poses` does.

        Args:
            pose: One pose, in radians and metres.
        """
        checked = self.checked_poses(pose)
        if checked.ndim != 1:
            raise OuroError(f"Give one pose, not an array of shape {checked.shape}.")
        return checked

    def checked_poses(self, pose: ArrayLike) -> Array:
        """Return a fresh array that the kernels, which check no bounds, can safely take.

        Args:
            pose: One pose, or one in each row; in radians and metres.
        """
        poses = np.array(pose, dtype=float, order="C")
        count = len(self.dof_names)
        if poses.ndim not in (1, 2) or poses.shape[-1] != count:
            raise OuroError(
                f"A pose of this skeleton has {count} numbers, not shape {poses.shape}."
            )
        if not np.isfinite(poses).all():
            raise OuroError("The pose holds NaN or infinity; give finite numbers.")
        if not poses[..., self.chain.quaternions].any(axis=-1).all():
            raise OuroError("The pose holds an all-zero quaternion; no rotation is (0, 0, 0, 1).")
        return poses

    def _variables(self) -> Iterator[str]:
        for node in self.nodes:
            for transform in node.transforms:
                yield from transform.variables


def nearest_name(name: str, known: Sequence[str]) -> str:
    """Return the end of a refusal: the name that was probably meant, in any case, and the rest."""
    spellings = {each.casefold(): each for each in known}
    close = difflib.get_close_matches(name[:100].casefold(), spellings, n=1)
    hint = f" (did you mean {shown(spellings[close[0]])}?)" if close else ""
    return f"{hint}. Choose from {listing(known)}."
