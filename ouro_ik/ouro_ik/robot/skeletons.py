"""Ouro as a skeleton. Its handles are its ten knuckles: `tail`, `j1` to `j8`, and `head`."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ouro_common.arrays import Array
from ouro_description import body
from ouro_ik.model.skeleton import Handle, Node, Parameter, Primitive, Skeleton
from ouro_ik.model.transforms import Hinge, Telescope, Transform, Translate

HANDLE_NAMES = ("tail", *body.JOINT_NAMES, "head")
HEAD = len(HANDLE_NAMES) - 1


class ReachPlan(NamedTuple):
    route: list[Array]  # postures to pass through in turn; the last one is held
    tip: complex  # where that one has the head's tip


def planar_skeleton(joint_range: tuple[float, float]) -> Skeleton:
    """Return the body with its tail fixed along x, and y up. Its pose is the eight joint angles."""
    return _skeleton((), {}, joint_range)


def planar_goals(points: Mapping[int, complex]) -> Array:
    """Return the targets of the planar skeleton, from points by handle."""
    goals = np.full((len(HANDLE_NAMES), 3), np.nan)
    for handle, point in points.items():
        goals[handle] = point.real, point.imag, 0.0
    return goals


def free_skeleton(joint_range: tuple[float, float] = body.JOINT_RANGE) -> Skeleton:
    """Return the body anywhere over the floor, for a z-up marker file.

    Its pose is three slides, the heading, the tail's pitch, and then the eight joint angles.
    """
    turn, shift = Parameter(0.0, -math.pi, math.pi), Parameter(0.0, -100.0, 100.0)
    parameters = {
        "left": shift,
        "up": shift._replace(value=body.TREAD_RADIUS),
        "forward": shift,
        "heading": turn,
        "pitch": turn,
    }
    root = (
        Translate(("left", "up", "forward")),
        Hinge("heading", 1),
        Hinge(-math.pi / 2, 1),  # A file's X is a skeleton's z.
        Hinge("pitch", 2),
    )
    return _skeleton(root, parameters, joint_range)


def _skeleton(
    root: tuple[Transform, ...],
    root_parameters: Mapping[str, Parameter],
    joint_range: tuple[float, float],
) -> Skeleton:
    parameters = dict(root_parameters) | dict.fromkeys(body.JOINT_NAMES, Parameter(0, *joint_range))
    bone = Telescope((1.0, 0.0, 0.0), body.PITCH)
    placings = [root, *((bone, Hinge(joint, 2)) for joint in body.JOINT_NAMES)]
    nodes = tuple(
        Node(link.name, i - 1, transforms, (_shell(link),))
        for i, (link, transforms) in enumerate(zip(body.LINKS, placings, strict=True))
    )
    handles = [Handle(name, (0.0, 0.0, 0.0), i) for i, name in enumerate(HANDLE_NAMES[:-1])]
    handles.append(Handle(HANDLE_NAMES[-1], body.HEAD_POINT, len(nodes) - 1))
    return Skeleton(parameters, nodes, tuple(handles))


def _shell(link: body.Link) -> Primitive:
    shell = link.parts[0]
    length, width, height = (2 * half for half in shell.half_size)
    shift = (round(shell.centre[0] / length, 4), 0.0, 0.0)
    return Primitive((length, height, width), shift, 1.0, "CUBE", colour=body.COLOURS[shell.colour])
