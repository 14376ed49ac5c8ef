"""An `.osim` model as a skeleton. Only what moves a marker is read: no muscles, no forces."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from ouro_common import poses
from ouro_common.errors import OuroError
from ouro_common.wording import listing, shown
from ouro_ik.formats.opensim import joints
from ouro_ik.formats.opensim.anatomy import Anatomy, Articulation
from ouro_ik.formats.opensim.document import Document, name_of, text
from ouro_ik.formats.opensim.functions import function_in, read_curve
from ouro_ik.model import motions
from ouro_ik.model.skeleton import (
    MAX_DOFS,
    MAX_NODES,
    Coordinate,
    Handle,
    Node,
    Parameter,
    Skeleton,
    Source,
    Visual,
)
from ouro_ik.model.transforms import Amount, Coupled, Driver, Transform

MAX_COUPLING_DEPTH = 16


def read_model(document: Document) -> Skeleton:
    anatomy = Anatomy(document)
    if len(anatomy.bodies) > MAX_NODES:
        raise document.error(anatomy.model, f"a model can have {MAX_NODES} bodies at most")
    if text(anatomy.model, "length_units").lower() not in (
        "",
        "unassigned",
        "m",
        "meters",
        "metres",
    ):
        raise document.error(anatomy.model, "its <length_units> must be meters")
    values = _CoordinateSet(anatomy)
    nodes = _nodes(anatomy, values)
    gravity = document.numbers(anatomy.model, "gravity", 3, "0 -1 0")
    axis = int(np.argmax(np.abs(gravity))) if gravity.any() else 1
    skeleton = Skeleton(
        values.parameters,
        nodes,
        handles=(),
        coordinates=values.coordinates,
        up="-" * bool(gravity[axis] > 0) + "xyz"[axis],
        source=Source("osim", document.path, document.data),
    )
    return _with_markers(skeleton, anatomy, anatomy.model.findall("MarkerSet/objects/*"))


def with_marker_set(skeleton: Skeleton, path: str | Path) -> Skeleton:
    """Return an OpenSim model with a marker set's markers, which replace any of the same name.

    Args:
        skeleton: A model read from an `.osim` file.
        path: The marker set's XML file.
    """
    anatomy, document = anatomy_of(skeleton), Document.load(path, "marker set")
    markers = document.only("MarkerSet").findall("objects/*")
    anatomy.document = document  # A marker's faults are this file's.
    return _with_markers(skeleton, anatomy, markers)


def anatomy_of(skeleton: Skeleton) -> Anatomy:
    """Return the anatomy of a fresh copy of the XML that a skeleton was read from."""
    if skeleton.source is None or skeleton.source.format != "osim":
        raise OuroError(
            "This needs an OpenSim model, and the skeleton is none. Give an .osim file."
        )
    return Anatomy(Document(skeleton.source.data, skeleton.source.path))


def couplers(anatomy: Anatomy) -> Iterator[Element]:
    """Yield the constraints that are switched on, all of which must couple two coordinates."""
    document = anatomy.document
    listed = set(anatomy.model.findall("ConstraintSet/objects/*"))
    for element in anatomy.model.iter():
        if not (element.tag.endswith("Constraint") or element in listed):
            continue
        if document.flag(element, "isDisabled", False):
            continue
        if not document.flag(element, "isEnforced", True):
            continue
        if element.tag != "CoordinateCouplerConstraint":
            problem = "of the constraints, only a CoordinateCouplerConstraint can be held"
            raise document.error(element, f"{problem}. Switch this one off to solve without it.")
        if len(text(element, "independent_coordinate_names").split()) != 1:
            raise document.error(element, "it must follow exactly one independent coordinate")
        yield element


class _CoordinateSet:
    """A model's coordinates. Each is free, locked at its default, or coupled to another."""

    def __init__(self, anatomy: Anatomy) -> None:
        self._document = document = anatomy.document
        self._elements: dict[str, Element] = {}
        for element in (each for joint in anatomy.joints for each in joint.coordinates):
            if self._elements.setdefault(name_of(element), element) is not element:
                raise document.error(element, "there is already one of this name; rename one")
            if not name_of(element) or document.flag(element, "prescribed", False):
                raise document.error(element, "it must have a name, and must not be prescribed")
        if len(self._elements) > MAX_DOFS:
            raise document.error(anatomy.model, f"a model can have {MAX_DOFS} coordinates at most")
        self._couplers: dict[str, Element] = {}
        for coupler in couplers(anatomy):
            dependent = self._named(coupler, "dependent_coordinate_name")
            if self._couplers.setdefault(dependent, coupler) is not coupler:
                raise document.error(coupler, f"another constraint already sets {dependent}")

        self.parameters: dict[str, Parameter] = {}
        self.amounts = {name: self._amount(name, 0) for name in self._elements}
        self.axes = {joint.element: joints.read_axes(document, joint) for joint in anatomy.joints}
        self.coordinates: dict[str, Coordinate] = {}
        for joint in anatomy.joints:
            for element in joint.coordinates:
                self._add(element, joints.plain_kind(self.axes[joint.element], name_of(element)))

    def _add(self, element: Element, kind: str) -> None:
        amount = self.amounts[name_of(element)]
        lower, upper = self._document.numbers(element, "range", 2, "-10 10").tolist()
        if lower > upper:
            raise self._document.error(element, "its <range> runs backward; swap the numbers")
        self.coordinates[name_of(element)] = Coordinate(amount, kind == "turn", (lower, upper))
        if not self._document.flag(element, "clamped", False):
            return
        if isinstance(amount, str):
            value, least, most = self.parameters[amount]
            self.parameters[amount] = Parameter(value, max(least, lower), min(most, upper))
        motions.narrow_drivers(self.parameters, [self.coordinates[name_of(element)]])

    def _amount(self, name: str, depth: int) -> Amount | Coupled:
        document, element, coupler = self._document, self._elements[name], self._couplers.get(name)
        value = document.number(element, "default_value", "0")
        is_locked = document.flag(element, "locked", False)
        if coupler is None:
            if not is_locked:
                self.parameters[name] = Parameter(value, -np.inf, np.inf)
            return value if is_locked else name
        function = function_in(coupler, "coupled_coordinates_function")
        if function is None or depth > MAX_COUPLING_DEPTH:
            raise document.error(coupler, "it has no function, or its coordinates form a loop")
        curve = read_curve(document, function).scaled(document.number(coupler, "scale_factor", "1"))
        source = self._amount(self._named(coupler, "independent_coordinate_names"), depth + 1)
        if isinstance(source, float):
            return float(curve(source))
        if is_locked:
            raise document.error(element, f"it is both locked and coupled by {name_of(coupler)}")
        return Coupled(source, curve)

    def _named(self, coupler: Element, tag: str) -> str:
        if (name := text(coupler, tag)) not in self._elements:
            raise self._document.error(coupler, f"the model has no coordinate '{shown(name)}'")
        return name


def _nodes(anatomy: Anatomy, values: _CoordinateSet) -> tuple[Node, ...]:
    """Return the ground and then each body, depth first. A joint may be met from either end."""
    joints_at, visuals = defaultdict(list), _visuals(anatomy)
    for joint in anatomy.joints:
        joints_at[joint.parent.body].append((joint, joint.child.body))
        joints_at[joint.child.body].append((joint, joint.parent.body))
    nodes: dict[str, Node] = {}
    pending: list[tuple[Articulation | None, str, int]] = [(None, anatomy.ground, -1)]
    while pending:
        way_in, body, parent = pending.pop()
        if way_in and body in nodes:
            problem = "it closes a loop of bodies, and only a tree can be solved"
            raise anatomy.document.error(way_in.element, problem)
        transforms = tuple(_transforms(way_in, body, values)) if way_in else ()
        onward = [(*way, len(nodes)) for way in joints_at[body] if way[0] is not way_in]
        nodes[body] = Node(body, parent, transforms, visuals=tuple(visuals[body]))
        pending += onward[::-1]
    if loose := [name for name in anatomy.bodies if name not in nodes]:
        problem = f"no joints lead from the ground to {listing(loose)}; add a FreeJoint"
        raise anatomy.document.error(anatomy.model, problem)
    return tuple(nodes.values())


def _transforms(joint: Articulation, body: str, values: _CoordinateSet) -> Iterator[Transform]:
    steps = joints.as_motions(values.axes[joint.element], values.amounts)
    near, far = joint.parent.pose, joint.child.pose
    if body != joint.child.body:
        near, far, steps = far, near, motions.undoing(steps)
    free = [name for name in map(name_of, joint.coordinates) if name in values.parameters]
    yield from motions.placed_at(near[:3], near[3:])
    yield from motions.as_transforms(steps)
    if drivers := tuple(name for name in free if all(step.amount != name for step in steps)):
        yield Driver(drivers)
    if far[:6].any():
        yield from motions.placed_at(*np.split(poses.invert(far), [3]))


def _with_markers(skeleton: Skeleton, anatomy: Anatomy, markers: Iterable[Element]) -> Skeleton:
    document = anatomy.document
    node_index = {node.name: i for i, node in enumerate(skeleton.nodes)}
    added: dict[str, Handle] = {}
    for marker in markers:
        if (name := name_of(marker)) in added or not name:
            raise document.error(marker, "each marker needs a name of its own")
        body, pose = anatomy.marker_frame(marker)
        location = document.numbers(marker, "location", 3, "0 0 0")
        x, y, z = (location if pose is poses.IDENTITY else poses.to_world(pose, location)).tolist()
        is_fixed = document.flag(marker, "fixed", False)
        added[name] = Handle(name, (x, y, z), node_index[body], is_fixed)
    handles = {handle.name: handle for handle in skeleton.handles} | added
    return replace(skeleton, handles=tuple(handles.values()))


def _visuals(anatomy: Anatomy) -> dict[str, list[Visual]]:
    """Return the meshes that are in a Geometry folder near the model, or in OpenSim's own."""
    folder = anatomy.document.path.absolute().parent
    homes = [folder, *folder.parents[:2], *map(Path, filter(None, [os.getenv("OPENSIM_HOME")]))]
    folders = [folder, *(home / "Geometry" for home in homes)]
    visuals = defaultdict(list)
    for (body, pose), name, scale in anatomy.meshes():
        if file := next((each / name for each in folders if os.path.isfile(each / name)), None):  # noqa: PTH113
            visuals[body].append(Visual.at(file, pose, scale))
    return visuals
