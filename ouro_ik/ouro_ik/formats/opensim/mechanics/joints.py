"""How each type of OpenSim joint moves with its coordinates."""

from collections.abc import Mapping
from functools import partial
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from ouro_common.arrays import Array
from ouro_common.wording import listing, shown
from ouro_ik.formats.opensim.anatomy import Articulation
from ouro_ik.formats.opensim.document import Document, child, name_of, text
from ouro_ik.formats.opensim.mechanics.functions import (
    Function,
    applied,
    function_in,
    read_function,
)
from ouro_ik.model.curves import Curve
from ouro_ik.model.formulas import cosine, formula, product, quotient, sine, total
from ouro_ik.model.motions import AxisMotion, X, Y, Z
from ouro_ik.model.transforms import Amount, Coupled, Term

IDENTITY = Curve.polynomial(1, 0)
MAX_BEND = np.pi / 2 - 0.01  # OpenSim stops each angle of a ConstantCurvatureJoint here.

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
    "ConstantCurvatureJoint": (("turn", X, 0), ("turn", Z, 1), ("turn", Y, 2)),
    "ScapulothoracicJoint": (*_BALL, ("turn", Y, 3)),
    "PlanarJoint": (("slide", X, 1), ("slide", Y, 2), ("turn", Z, 0)),
    "FreeJoint": (("slide", X, 3), ("slide", Y, 4), ("slide", Z, 5), *_BALL),
}


class Axis(NamedTuple):
    """One motion of a joint: by a function of some coordinates, or of zero if it names none."""

    kind: Literal["turn", "slide", "stretch"]
    direction: Array
    coordinates: tuple[str, ...] = ()
    function: Function = IDENTITY
    is_linear: bool = True  # OpenSim goes by the type of the function, not by its shape.


def read_axes(document: Document, joint: Articulation) -> list[Axis]:
    element = joint.element
    if element.tag not in (*_STANDARD, "CustomJoint"):
        known = listing([*_STANDARD, "CustomJoint"], most=20)
        raise document.error(element, f"OpenSim has no such joint, only {known}.")
    for i in range(0 if joint.coordinates else len(_STANDARD.get(element.tag, ()))):
        SubElement(child(element, "coordinates"), "Coordinate", name=f"_coord_{i}")  # as OpenSim's
    names = [name_of(each) for each in joint.coordinates]
    if element.tag == "CustomJoint":
        return _custom_axes(document, element, names)
    if len(names) != len(_STANDARD[element.tag]):
        problem = f"it needs {len(_STANDARD[element.tag])} coordinates, and lists {len(names)}"
        raise document.error(element, problem)
    axes = [Axis(kind, direction, (names[i],)) for kind, direction, i in _STANDARD[element.tag]]
    match element.tag:
        case "EllipsoidJoint":
            return _on_ellipsoid(axes, _sizes(document, element, "radii_x_y_z", 3))
        case "ScapulothoracicJoint":
            return _on_thorax(document, element, axes)
        case "ConstantCurvatureJoint":
            length = _sizes(document, element, "length", 1, "1").item()
            return _along_arc(axes, length, _neutral_angles(document, element))
    return axes


def own_ranges(document: Document, joint: Articulation) -> dict[int, tuple[float, float]]:
    """Return the ranges that a joint's type sets, by the places of its coordinates."""
    if joint.element.tag != "ConstantCurvatureJoint":
        return {}
    neutral = _neutral_angles(document, joint.element)
    return {i: (-MAX_BEND - angle, MAX_BEND - angle) for i, angle in enumerate(neutral)}


def _neutral_angles(document: Document, joint: Element) -> list[float]:
    return list(document.numbers(joint, "neutral_angle_x_z_y", 3, "0 0 0").tolist())


def _sizes(document: Document, joint: Element, tag: str, count: int, default: str = "") -> Array:
    if (sizes := document.numbers(joint, tag, count, default)).min() < 1e-6:
        raise document.error(joint, f"its <{tag}> must be above zero")
    return sizes


def _fixed(kind: Literal["turn", "slide"], direction: Array, amount: float = 1.0) -> Axis:
    return Axis(kind, direction, function=Curve.polynomial(amount))


def _on_ellipsoid(turns: list[Axis], radii: Array) -> list[Axis]:
    """Stretch the child's z axis, as a point on a unit sphere, onto the ellipsoid."""
    unturn = [axis._replace(direction=-axis.direction) for axis in turns[1::-1]]
    onto_sphere = [*turns[:2], _fixed("slide", Z), *unturn]
    return [Axis("stretch", radii), *onto_sphere, Axis("stretch", 1 / radii), *turns]


def _on_thorax(document: Document, joint: Element, turns: list[Axis]) -> list[Axis]:
    """Glide on an ellipsoid whose frame is turned by 90°, then wing about a line in its tangent."""
    radii = _sizes(document, joint, "thoracic_ellipsoid_radii_x_y_z", 3)[[1, 0, 2]]
    origin = np.append(document.numbers(joint, "scapula_winging_axis_origin", 2, "0 0"), 0.0)
    heading = document.number(joint, "scapula_winging_axis_direction", "0")
    return [
        _fixed("turn", Z, np.pi / 2),
        *_on_ellipsoid(turns[:3], radii),
        _fixed("turn", Z, -np.pi / 2),
        _fixed("slide", origin),
        turns[3]._replace(direction=np.cos(heading) * Y - np.sin(heading) * X),
        _fixed("slide", -origin),
    ]


def _along_arc(turns: list[Axis], length: float, neutral: list[float]) -> list[Axis]:
    """Follow the circular arc that leaves along the parent's y axis, and ends along the child's.

    With the child's axis at (u, cos θ, w), its end is at length · sin θ / θ · (u/k, 1, w/k), where
    k = 1 + cos θ. A polynomial in cos θ gives sin θ / θ to 1e-12, with no pole at θ = 0.
    """
    sinc = np.polynomial.Chebyshev.interpolate(
        lambda c: np.sinc(np.arccos(c + 1) / np.pi), 14, (-1, 0)
    )
    powers = sinc.convert(kind=np.polynomial.Polynomial).coef[::-1].tolist()
    rise = Curve((1.0,), (tuple(powers),)).scaled(length)

    def end(axis: int, x: Term, z: Term) -> Term:
        x, z = total(x, neutral[0]), total(z, neutral[1])
        height = formula(rise, upright := product(cosine(x), cosine(z)))
        lean = product(-1.0, sine(z)) if axis == 0 else product(sine(x), cosine(z))
        return height if axis == 1 else product(height, quotient(lean, total(1.0, upright)))

    bends = turns[0].coordinates + turns[1].coordinates
    axes = [Axis("slide", unit, bends, partial(end, i), False) for i, unit in enumerate((X, Y, Z))]
    for turn, angle in zip(turns, neutral, strict=True):
        axes += [_fixed("turn", turn.direction, angle), turn]
    return axes


def as_motions(axes: list[Axis], amounts: Mapping[str, Amount | Coupled]) -> list[AxisMotion]:
    """Return the axes as motions. The first axis that is plainly a free coordinate declares it."""
    motions, named = [], set()
    for kind, direction, coordinates, function, _ in axes:
        amount = applied(function, *(amounts[name] for name in coordinates))
        if isinstance(amount, Coupled) and amount.curve is function:
            source, curve = amount.source, amount.curve
            if not any(any(piece[:-1]) or piece != curve.pieces[0] for piece in curve.pieces):
                amount = float(curve(0.0))
            elif (
                isinstance(source, str) and source not in named and curve.line in ((1, 0), (-1, 0))
            ):
                named.add(amount := source)
                direction = direction * curve(1.0)
        elif isinstance(amount, str):
            amount = Coupled(amount, IDENTITY)
        motions.append(AxisMotion(kind, direction, amount))
    return motions


def plain_kind(axes: list[Axis], coordinate: str) -> str:
    """Return "turn" or "slide" if a coordinate is itself one.

    OpenSim puts only turns in degrees.
    """
    kinds = [
        axis.kind
        for axis in axes
        if axis.coordinates == (coordinate,) and axis.is_linear
        if isinstance(axis.function, Curve) and abs(axis.function.pieces[0][0]) == 1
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
        for name in (name for name in used if name not in names):
            raise document.error(joint, f"it does not list the coordinate '{shown(name)}'")
        if function is None and used and any(each.tag[0].isupper() for each in element):
            raise document.error(element, 'its function needs name="function"')
        if function is not None:  # Without one, the axis stays at zero, as in OpenSim.
            direction = document.numbers(element, "axis", 3, "1 0 0")
            if (length := np.linalg.norm(direction)) < 1e-9:
                raise document.error(joint, f"the axis of {name_of(element)} is zero")
            kind: Literal["turn", "slide"] = "turn" if i < 3 else "slide"
            read = read_function(document, function, len(used) or 1)
            is_linear = function.tag == "LinearFunction"
            axes.append(Axis(kind, direction / length, tuple(used), read, is_linear))
    return sorted(axes, key=lambda axis: axis.kind == "turn")  # Slides are in the parent's frame.
