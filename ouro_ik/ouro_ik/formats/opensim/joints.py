"""How each type of OpenSim joint moves with its coordinates."""

from collections.abc import Mapping
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from ouro_common.arrays import Array
from ouro_common.wording import listing, shown
from ouro_ik.formats.opensim.anatomy import Articulation
from ouro_ik.formats.opensim.document import Document, name_of, text
from ouro_ik.formats.opensim.functions import function_in, read_curve
from ouro_ik.model.curves import Curve
from ouro_ik.model.motions import AxisMotion, X, Y, Z
from ouro_ik.model.transforms import Amount, Coupled

IDENTITY = Curve.polynomial(1, 0)

_BALL = (("turn", X, 0), ("turn", Y, 1), ("turn", Z, 2))
# In the order in which they act: kind, axis, and the place of the coordinate in the joint's list.
_STANDARD: dict[str, tuple] = {
    "WeldJoint": (),
    "PinJoint": (("turn", Z, 0),),
    "SliderJoint": (("slide", X, 0),),
    "UniversalJoint": _BALL[:2],
    "BallJoint": _BALL,
    "GimbalJoint": _BALL,
    "EllipsoidJoint": _BALL,
    "PlanarJoint": (("slide", X, 1), ("slide", Y, 2), ("turn", Z, 0)),
    "FreeJoint": (("slide", X, 3), ("slide", Y, 4), ("slide", Z, 5), *_BALL),
}


class Axis(NamedTuple):
    """One motion of a joint: by `curve` of a coordinate, or of zero if it names none."""

    kind: Literal["turn", "slide", "stretch"]
    direction: Array
    coordinate: str = ""
    curve: Curve = IDENTITY
    is_linear: bool = True  # OpenSim goes by the type of the function, not by its shape.


def read_axes(document: Document, joint: Articulation) -> list[Axis]:
    element, names = joint.element, [name_of(each) for each in joint.coordinates]
    if element.tag == "CustomJoint":
        return _custom_axes(document, element, names)
    if element.tag not in _STANDARD:
        known = listing([*_STANDARD, "CustomJoint"], most=20)
        raise document.error(element, f"this type of joint cannot be solved. These can: {known}.")
    if len(names) != len(_STANDARD[element.tag]):
        problem = f"it needs {len(_STANDARD[element.tag])} coordinates, and lists {len(names)}"
        raise document.error(element, problem)
    axes = [Axis(kind, direction, names[i]) for kind, direction, i in _STANDARD[element.tag]]
    if element.tag != "EllipsoidJoint":
        return axes
    radii = document.numbers(element, "radii_x_y_z", 3)
    if radii.min() < 1e-6:
        raise document.error(element, "its radii must be above zero")
    # The child's z axis, as a point on a unit sphere, is stretched onto the ellipsoid.
    unturn = [axis._replace(direction=-axis.direction) for axis in axes[1::-1]]
    onto_sphere = [*axes[:2], Axis("slide", Z, curve=Curve.polynomial(1)), *unturn]
    return [Axis("stretch", radii), *onto_sphere, Axis("stretch", 1 / radii), *axes]


def as_motions(axes: list[Axis], amounts: Mapping[str, Amount | Coupled]) -> list[AxisMotion]:
    """Return the axes as motions. The first axis that is plainly a free coordinate declares it."""
    motions, named = [], set()
    for kind, direction, coordinate, curve, _ in axes:
        amount = amounts.get(coordinate, 0.0)
        if isinstance(amount, float) or not any(any(piece[:-1]) for piece in curve.pieces):
            amount = float(curve(amount if isinstance(amount, float) else 0.0))
        elif isinstance(amount, str) and amount not in named and curve.line in ((1, 0), (-1, 0)):
            named.add(amount)
            direction = direction * curve(1.0)
        else:
            amount = Coupled(amount, curve)
        motions.append(AxisMotion(kind, direction, amount))
    return motions


def plain_kind(axes: list[Axis], coordinate: str) -> str:
    """Return "turn" or "slide" if a coordinate is itself one.

    OpenSim puts only turns in degrees.
    """
    kinds = [
        axis.kind
        for axis in axes
        if axis.coordinate == coordinate and axis.is_linear and abs(axis.curve.pieces[0][0]) == 1
    ]
    return "slide" if "slide" in kinds else "turn" if kinds else ""


def transform_axes(document: Document, joint: Element) -> list[Element]:
    """Return a CustomJoint's three rotations, then its three translations."""
    found = {name_of(axis): axis for axis in joint.findall("SpatialTransform/TransformAxis")}
    names = [f"{kind}{n}" for kind in ("rotation", "translation") for n in (1, 2, 3)]
    for name in found.keys() - names:
        raise document.error(found[name], f"its name must be one of {listing(names)}")
    return [found.get(name, Element("TransformAxis")) for name in names]


def _custom_axes(document: Document, joint: Element, names: list[str]) -> list[Axis]:
    axes = []
    for i, element in enumerate(transform_axes(document, joint)):
        used, function = text(element, "coordinates").split(), function_in(element)
        if len(used) > 1:
            problem = (
                f"{name_of(element)} is a function of several coordinates; only one can be read"
            )
            raise document.error(joint, problem)
        if used and used[0] not in names:
            raise document.error(joint, f"it does not list the coordinate '{shown(used[0])}'")
        if function is None and used and any(each.tag[0].isupper() for each in element):
            raise document.error(element, 'its function needs name="function"')
        if function is not None:  # Without one, the axis stays at zero, as in OpenSim.
            direction = document.numbers(element, "axis", 3, "1 0 0")
            if (length := np.linalg.norm(direction)) < 1e-9:
                raise document.error(joint, f"the axis of {name_of(element)} is zero")
            kind: Literal["turn", "slide"] = "turn" if i < 3 else "slide"
            curve, is_linear = read_curve(document, function), function.tag == "LinearFunction"
            axes.append(Axis(kind, direction / length, "".join(used), curve, is_linear))
    return sorted(axes, key=lambda axis: axis.kind == "turn")  # Slides are in the parent's frame.
