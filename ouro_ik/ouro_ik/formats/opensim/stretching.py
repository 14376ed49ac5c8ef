"""Stretch the bodies of a model in its XML, by the rules of OpenSim's scale tool."""

from collections.abc import Mapping
from itertools import product
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from ouro_common.arrays import Array
from ouro_common.messages import warn
from ouro_common.wording import listing
from ouro_ik.formats.opensim.anatomy import ENDS, Anatomy, Articulation
from ouro_ik.formats.opensim.document import name_of, put, text
from ouro_ik.formats.opensim.mechanics import constraints, joints
from ouro_ik.formats.opensim.mechanics.functions import function_in

_INERTIA_PARTS = ("xx", "yy", "zz", "xy", "xz", "yz")
_INERTIA_PLACES = ([0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2])


def stretch(anatomy: Anatomy, scales: Mapping[str, Array]) -> None:
    """Multiply everything that has a place on a body by that body's three factors."""

    def multiply(element: Element, tag: str, body: str, default: str = "0 0 0") -> None:
        put(element, tag, anatomy.document.numbers(element, tag, 3, default) * scales[body])

    for marker in (*anatomy.model.iter("Marker"), *anatomy.model.iter("Station")):
        multiply(marker, "location", anatomy.marker_frame(marker).body)
    frames = (
        *anatomy.model.iter("PhysicalOffsetFrame"),
        *anatomy.model.iter("StationDefinedFrame"),
    )
    for frame in (*frames, *anatomy.bodies.values()):
        body = anatomy.frame(frame).body
        if frame.tag != "StationDefinedFrame":
            multiply(frame, "mass_center" if frame.tag == "Body" else "translation", body)
        for drawn in (*frame.findall("attached_geometry/*"), *frame.findall("VisibleObject")):
            multiply(drawn, "scale_factors", body, "1 1 1")
    for joint in anatomy.joints:
        if not anatomy.has_paths:
            owner = next(n for n, b in anatomy.bodies.items() if joint.element in b.findall("*/*"))
            multiply(joint.element, "location", owner)
            multiply(joint.element, "location_in_parent", text(joint.element, "parent_body"))
        for end in ENDS if anatomy.has_paths else ():
            if text(joint.element, place := f"location_in_{end}"):
                multiply(
                    joint.element, place, anatomy.socket_frame(joint.element, f"{end}_body").body
                )
        _stretch_shape(anatomy, joint, scales[joint.parent.body], scales[joint.child.body])
        _stretch_translations(anatomy, joint, scales[joint.parent.body])
    for weld, n in product(anatomy.model.iter("WeldConstraint"), (1, 2)):
        if text(weld, place := f"location_body_{n}"):
            multiply(weld, place, anatomy.socket_frame(weld, f"body_{n}").body)
    stretch_constraints(anatomy, scales)


def stretch_constraints(anatomy: Anatomy, scales: Mapping[str, Array]) -> None:
    """Stretch the points of constraints with their bodies, which OpenSim's scale tool does not.

    A line turns with its body, and a distance grows by the mean factor of its two ends.
    """
    document = anatomy.document
    for element in _point_constraints(anatomy):
        first, second, *places = constraints.ON_POINTS[element.tag]
        bodies = [anatomy.socket_frame(element, end).body for end in (first, second)]
        for place, body in zip(places, bodies, strict=True):
            put(element, place, document.numbers(element, place, 3, "0 0 0") * scales[body])
        if text(element, tag := "line_direction_vec"):
            put(element, tag, document.numbers(element, tag, 3) * scales[bodies[0]])
        if text(element, tag := "constant_distance"):
            factors = [scales[body] for body in bodies if body != anatomy.ground] or [np.ones(3)]
            put(element, tag, document.number(element, tag) * np.mean(factors))


def note_constraints(anatomy: Anatomy) -> None:
    if names := [name_of(each) or each.tag for each in _point_constraints(anatomy)]:
        warn(
            f"The constraint {listing(names)} is scaled with its bodies. OpenSim's scale tool "
            "would leave it at the generic model's size."
        )


def _point_constraints(anatomy: Anatomy) -> list[Element]:
    return [each for each in constraints.enforced(anatomy) if each.tag in constraints.ON_POINTS]


def _stretch_shape(anatomy: Anatomy, joint: Articulation, parent: Array, child: Array) -> None:
    """Stretch the surface or arc that a joint moves along."""
    parts = {
        "EllipsoidJoint": [("radii_x_y_z", parent, "")],
        "ConstantCurvatureJoint": [("length", child[1:2], "1")],
        "ScapulothoracicJoint": [
            ("thoracic_ellipsoid_radii_x_y_z", parent, ""),
            ("scapula_winging_axis_origin", child[:2], "0 0"),
        ],
    }
    for tag, factors, default in parts.get(joint.element.tag, ()):
        sizes = anatomy.document.numbers(joint.element, tag, len(factors), default)
        put(joint.element, tag, sizes * factors)


def _stretch_translations(anatomy: Anatomy, joint: Articulation, factors: Array) -> None:
    """Stretch the slides that follow a coordinate, such as a knee's glide, but no free ones."""
    document = anatomy.document
    for axis in joints.transform_axes(document, joint.element)[3:]:
        function = function_in(axis)
        if function is None or (
            function.tag == "LinearFunction"
            and document.numbers(function, "coefficients", None, "1 0").tolist()[:2] == [1, 0]
        ):
            continue
        factor = float(np.abs(document.numbers(axis, "axis", 3, "1 0 0")) @ factors)
        if function.tag != "MultiplierFunction":
            inner = Element(function.tag)
            inner.extend(function)
            function.tag, function[:] = "MultiplierFunction", []
            SubElement(function, "function").append(inner)
        put(function, "scale", factor * document.number(function, "scale", "1"))
    axes = joints.read_axes(document, joint)
    slides = [n for n in map(name_of, joint.coordinates) if joints.plain_kind(axes, n) == "slide"]
    for coupler in constraints.enforced(anatomy) if slides else ():
        if (dependent := text(coupler, "dependent_coordinate_name")) in slides:
            direction = next(axis.direction for axis in axes if axis.coordinates == (dependent,))
            factor = float(direction**2 @ factors)
            put(coupler, "scale_factor", factor * document.number(coupler, "scale_factor", "1"))


def rescale_masses(
    anatomy: Anatomy, scales: Mapping[str, Array], total: float | None, keep_shares: bool
) -> None:
    """Give each body its new mass, and the inertia of its stretched shape."""
    document = anatomy.document
    bodies = {name: body for name, body in anatomy.bodies.items() if name != anatomy.ground}
    masses = np.array([document.number(body, "mass", "0") for body in bodies.values()])
    gains = np.array([1.0 if keep_shares else scales[name].prod() for name in bodies])
    if total and masses.any():
        gains *= total / (gains @ masses)
    for (name, body), mass, gain in zip(bodies.items(), masses, gains, strict=True):
        if anatomy.has_paths:
            parts = document.numbers(body, "inertia", 6, "0 0 0 0 0 0")
        else:
            parts = np.array([document.number(body, f"inertia_{p}", "0") for p in _INERTIA_PARTS])
        inertia = np.zeros((3, 3))
        inertia[_INERTIA_PLACES] = parts
        spread = (np.trace(inertia) / 2 * np.eye(3) - inertia) * np.outer(*[scales[name]] * 2)
        parts = gain * (np.trace(spread) * np.eye(3) - spread)[_INERTIA_PLACES] + 0.0
        put(body, "mass", gain * mass)
        if anatomy.has_paths:
            put(body, "inertia", parts)
        else:
            for part, value in zip(_INERTIA_PARTS, parts, strict=True):
                put(body, f"inertia_{part}", value)
