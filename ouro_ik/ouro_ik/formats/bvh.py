"""Poses as BVH, for animation tools: centimetres, degrees, y up.

BVH knows only offsets and Euler angles, so each node's motion is taken from its world frame. That
serves any joint. Zero rotation is the skeleton's initial pose, with the root unturned.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ouro_common import rotations
from ouro_common.arrays import Array
from ouro_common.messages import collected
from ouro_ik.formats import files
from ouro_ik.formats.writing import warn_of_shifted_times
from ouro_ik.model.markers import to_model_axes
from ouro_ik.model.skeleton import Skeleton
from ouro_ik.solving.solution import Solution

_CENTIMETRES = 100.0
# The heading comes first, so that a subject who turns round meets no gimbal lock.
_AXES = (1, 0, 2)
_ROTATION_CHANNELS = "Yrotation Xrotation Zrotation"


def save_bvh(path: str | Path, solution: Solution) -> list[str]:
    """Write the solved motion as BVH, and return a note if that loses the trial's times.

    Args:
        path: The file to write.
        solution: The solved trial.
    """
    skeleton = solution.skeleton
    rest = _rest_frames(skeleton)
    frames = _y_up(skeleton) @ skeleton.node_frames(solution.poses)
    from_rest = rotations.conjugate(rotations.from_matrices(rest[:, :3, :3]))
    turns = rotations.multiply(rotations.from_matrices(frames[..., :3, :3]), from_rest)
    offsets, slides, channels = [], [], []
    for i, node in enumerate(skeleton.nodes):
        turn, position, offset = turns[:, i], frames[:, i, :3, 3], np.zeros(3)
        if node.parent >= 0:
            back = rotations.conjugate(turns[:, node.parent])
            turn = rotations.multiply(back, turn)
            position = rotations.rotate(back, position - frames[:, node.parent, :3, 3])
            offset = rest[i, :3, 3] - rest[node.parent, :3, 3]
        offsets.append(offset)
        slides.append(node.parent < 0 or np.abs(position - offset).max() > 1e-7)
        if slides[-1]:
            channels.append(_CENTIMETRES * position)
        channels.append(np.degrees(rotations.euler_track(turn, _AXES, np.zeros(3))))
    lines = [
        "HIERARCHY",
        *_hierarchy(skeleton, rest, offsets, slides),
        "MOTION",
        f"Frames: {len(frames)}",
        f"Frame Time: {1 / solution.rate:.9f}",
        *map(_numbers, np.hstack(channels)),
    ]
    files.write_lines(path, lines)
    with collected() as notes:
        warn_of_shifted_times(Path(path), solution.times, 0.0, solution.rate)
    return notes


def _y_up(skeleton: Skeleton) -> Array:
    turn = np.eye(4)
    turn[:3, :3] = to_model_axes(skeleton.up or "y")
    return turn


def _rest_frames(skeleton: Skeleton) -> Array:
    frames = skeleton.node_frames(skeleton.initial_pose)
    unturn = np.eye(4)
    unturn[:3, :3] = rotations.matrix(rotations.from_matrices(frames[0, :3, :3])).T
    return _y_up(skeleton) @ unturn @ frames


def _hierarchy(
    skeleton: Skeleton, rest: Array, offsets: list[Array], slides: list[bool]
) -> Iterator[str]:
    parents = {node.parent for node in skeleton.nodes}
    for i, depth, opening in skeleton.walk():
        indent = "\t" * depth
        if not opening:
            yield indent + "}"
            continue
        yield f"{indent}{'JOINT' if depth else 'ROOT'} {'_'.join(skeleton.nodes[i].name.split())}"
        yield indent + "{"
        yield f"{indent}\tOFFSET {_numbers(_CENTIMETRES * offsets[i])}"
        leading = "6 Xposition Yposition Zposition" if slides[i] else "3"
        yield f"{indent}\tCHANNELS {leading} {_ROTATION_CHANNELS}"
        if i not in parents:
            tip = _numbers(_CENTIMETRES * rest[i, :3, :3] @ _tip(skeleton, i))
            yield from (f"{indent}\t{line}" for line in ("End Site", "{", f"\tOFFSET {tip}", "}"))


def _tip(skeleton: Skeleton, index: int) -> Array:
    """Return where a last bone ends, since importers drop bones of no length."""
    guesses = [
        2 * skeleton.value_of(primitive.length) * np.multiply(primitive.size, primitive.shift)
        for primitive in skeleton.nodes[index].primitives
    ]
    guesses += [np.array(handle.offset) for handle in skeleton.handles if handle.node == index]
    return next((guess for guess in guesses if guess.any()), np.array([0.0, 0.01, 0.0]))


def _numbers(values: Array) -> str:
    return " ".join(f"{value:.5f}" for value in (values.round(5) + 0.0).tolist())
