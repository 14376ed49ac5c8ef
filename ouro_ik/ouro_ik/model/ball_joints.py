"""Turn the ball joints that are written as Euler angles or rotation vectors into quaternions.

Only a joint that can take every rotation is changed, so no limit is ever lost.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ouro_common import rotations
from ouro_common.arrays import Array
from ouro_common.rotations import TURN
from ouro_ik.model.skeleton import Parameter, Skeleton
from ouro_ik.model.transforms import ExpMap, Hinge, Quaternion, Transform


@dataclass(frozen=True)
class _Ball:
    written: slice  # its three numbers in the written skeleton's pose
    solved: slice  # its four in the quaternion skeleton's
    axes: tuple[int, ...]  # of the Euler angles; none for a rotation vector
    lower: Array
    upper: Array

    def is_free(self) -> bool:
        if not self.axes:
            return bool(np.all(self.lower <= -np.pi) and np.all(self.upper >= np.pi))
        circle = self.upper - self.lower >= TURN
        half_circle = self.lower[1] <= -np.pi / 2 and self.upper[1] >= np.pi / 2
        return bool(circle[0] and circle[2] and (circle[1] or half_circle))

    def to_quaternion(self, numbers: Array) -> Array:
        if self.axes:
            return rotations.from_euler(numbers, self.axes)
        return rotations.from_rotation_vector(numbers)

    def from_quaternions(self, track: Array, start: Array) -> Array:
        if not self.axes:
            track = rotations.same_side(track, self.to_quaternion(start))
            vectors = rotations.to_rotation_vector(track)
            outside = ((vectors < self.lower) | (vectors > self.upper)).any(axis=1)
            vectors[outside] = rotations.to_rotation_vector(-track[outside])
            return vectors
        angles = rotations.euler_track(track, self.axes, start)
        if self.upper[1] - self.lower[1] < TURN:
            middle = rotations.wrap(angles[:, 1])
            outside = (middle < self.lower[1]) | (middle > self.upper[1])
            angles[outside] = rotations.other_euler(angles[outside])
            angles[:, 1] = rotations.wrap(angles[:, 1])
        return angles


class BallJoints:
    """A skeleton's copy with quaternion joints, and the conversion between their poses."""

    def __init__(self, written: Skeleton, limits: bool, keep: Collection[str]) -> None:
        """Convert the free ball joints, apart from those that use any name in `keep`."""
        self._keep = set(keep)
        self._balls: list[_Ball] = []
        self._parameters = dict(written.parameters)
        self._start = written.initial_pose
        self._lower = written.lower if limits else np.full(len(self._start), -np.inf)
        self._upper = written.upper if limits else np.full(len(self._start), np.inf)
        self._column = 0
        nodes = [
            replace(node, transforms=self._convert(node.name, node.transforms))
            for node in written.nodes
        ]
        converted = replace(written, parameters=self._parameters, nodes=tuple(nodes))
        self.skeleton = converted if self._balls else written

        self._plain_written = np.ones(len(self._start), dtype=bool)
        self._plain_solved = np.ones(len(self._start) + len(self._balls), dtype=bool)
        for ball in self._balls:
            self._plain_written[ball.written] = self._plain_solved[ball.solved] = False

    def to_solved(self, poses: Array) -> Array:
        solved = np.empty((*poses.shape[:-1], len(self._plain_solved)))
        solved[..., self._plain_solved] = poses[..., self._plain_written]
        for ball in self._balls:
            solved[..., ball.solved] = ball.to_quaternion(poses[..., ball.written])
        return solved

    def to_written(self, track: Array, start: Array) -> Array:
        """Return poses, one a row, that go on smoothly from the written pose `start`."""
        written = np.empty((len(track), len(self._plain_written)))
        written[:, self._plain_written] = track[:, self._plain_solved]
        for ball in self._balls:
            numbers = ball.from_quaternions(track[:, ball.solved], start[ball.written])
            written[:, ball.written] = numbers
        return written

    def _convert(self, node: str, transforms: Sequence[Transform]) -> tuple[Transform, ...]:
        converted: list[Transform] = []
        while transforms:
            ball = self._ball_at(transforms)
            if ball is not None and ball.is_free():
                self._balls.append(ball)
                converted.append(self._declare(node, ball))
                taken = len(ball.axes) or 1
            else:
                converted.append(transforms[0])
                taken = 1
            self._column += sum(len(transform.variables) for transform in transforms[:taken])
            transforms = transforms[taken:]
        return tuple(converted)

    def _ball_at(self, transforms: Sequence[Transform]) -> _Ball | None:
        axes = tuple(t.axis for t in transforms[:3] if isinstance(t, Hinge) and t.variables)
        if isinstance(transforms[0], ExpMap) and transforms[0].variables:
            axes = ()
        elif len(set(axes)) < 3:
            return None
        if any(self._keep.intersection(t.variables) for t in transforms[: len(axes)]):
            return None
        written = slice(self._column, self._column + 3)
        solved = slice(written.start + len(self._balls), written.stop + len(self._balls) + 1)
        return _Ball(written, solved, axes, self._lower[written], self._upper[written])

    def _declare(self, node: str, ball: _Ball) -> Quaternion:
        stem = node.partition("<")[0] + "_quat"
        while any(f"{stem}_{part}" in self._parameters for part in "xyzw"):
            stem += "2"
        names = tuple(f"{stem}_{part}" for part in "xyzw")
        for name, value in zip(names, ball.to_quaternion(self._start[ball.written]), strict=True):
            self._parameters[name] = Parameter(float(value), -1.0, 1.0)
        return Quaternion(names)


def with_quaternions(skeleton: Skeleton, *, limits: bool = True) -> Skeleton:
    """Return the body with each unrestricted ball joint as a quaternion: `NODE_quat_x` and so on.

    The named coordinates of an OpenSim model or a robot stay as they are.

    Args:
        skeleton: The body, with ball joints as Euler angles or rotation vectors.
        limits: If false, the restricted ball joints change too, and lose their limits.
    """
    return BallJoints(skeleton, limits, keep=skeleton.coordinates).skeleton
