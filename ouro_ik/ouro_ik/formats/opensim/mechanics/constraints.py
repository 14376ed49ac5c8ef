"""OpenSim's constraints between bodies, as the gaps that a skeleton holds at zero."""

from collections.abc import Iterator, Mapping
from xml.etree.ElementTree import Element

import numpy as np

from ouro_common import poses, rotations
from ouro_common.arrays import Array
from ouro_common.wording import listing
from ouro_ik.formats.opensim.anatomy import Anatomy, Attachment
from ouro_ik.formats.opensim.document import name_of
from ouro_ik.model.transforms import Constraint, Gap

COUPLER = "CoordinateCouplerConstraint"
# For each type, the two sockets and the points on their bodies.
ON_POINTS = {
    "PointConstraint": ("body_1", "body_2", "location_body_1", "location_body_2"),
    "ConstantDistanceConstraint": ("body_1", "body_2", "location_body_1", "location_body_2"),
    "PointOnLineConstraint": ("line_body", "follower_body", "point_on_line", "point_on_follower"),
}
_TYPES = (COUPLER, "WeldConstraint", *ON_POINTS)


def enforced(anatomy: Anatomy) -> Iterator[Element]:
    """Yield the constraints that are switched on."""
    document = anatomy.document
    listed = set(anatomy.model.findall("ConstraintSet/objects/*"))
    for element in anatomy.model.iter():
        if not (element.tag.endswith("Constraint") or element in listed):
            continue
        is_off = document.flag(element, "isDisabled", False)
        # A rolling contact holds only once a simulation has found that it touches.
        if is_off or element.tag == "RollingOnSurfaceConstraint":
            continue
        if not document.flag(element, "isEnforced", True):
            continue
        if element.tag not in _TYPES:
            problem = f"OpenSim has no such constraint, only {listing(_TYPES)}"
            raise document.error(element, f"{problem}. Switch it off to solve without it.")
        yield element


def read_constraint(anatomy: Anatomy, element: Element, nodes: Mapping[str, int]) -> Constraint:
    """Read any constraint but a coupler. `nodes` gives each body's index."""
    document, name = anatomy.document, name_of(element) or element.tag
    if element.tag == "WeldConstraint":
        first, second = (_welded_frame(anatomy, element, n) for n in (1, 2))
        return Constraint(
            name, nodes[first.body], nodes[second.body], weld(first.pose, second.pose)
        )
    sockets, places = ON_POINTS[element.tag][:2], ON_POINTS[element.tag][2:]
    # As in OpenSim, the points are in the bodies' own frames, even if a socket names an offset one.
    leader, follower = (nodes[anatomy.socket_frame(element, each).body] for each in sockets)
    start, point = (document.numbers(element, each, 3, "0 0 0") for each in places)
    normals, length = np.eye(3), 0.0
    if element.tag == "ConstantDistanceConstraint":
        normals, length = np.zeros((1, 3)), document.number(element, "constant_distance")
        if length <= 0:
            raise document.error(element, "its <constant_distance> must be above zero")
    elif element.tag == "PointOnLineConstraint":
        if not (direction := document.numbers(element, "line_direction_vec", 3)).any():
            raise document.error(element, "its <line_direction_vec> is zero")
        normals = np.linalg.svd(direction[None])[2][1:]
    return Constraint(
        name, leader, follower, tuple(Gap.of(start, point, n, length) for n in normals)
    )


def weld(first: Array, second: Array) -> tuple[Gap, ...]:
    """Return the gaps between two poses: their origins meet, and so do the tips of their axes."""
    normals, tips = rotations.matrix(first[3:]).T, poses.to_world(second, np.eye(3))
    held = [(second[:3], axis) for axis in range(3)] + [(tips[0], 1), (tips[0], 2), (tips[1], 2)]
    return tuple(Gap.of(first[:3], point, normals[axis]) for point, axis in held)


def _welded_frame(anatomy: Anatomy, element: Element, n: int) -> Attachment:
    frame = anatomy.socket_frame(element, f"frame{n}", f"body_{n}")
    return anatomy.offset(frame, element, f"location_body_{n}", f"orientation_body_{n}")
