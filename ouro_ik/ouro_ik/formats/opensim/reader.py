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
from ouro_common.wording import listing
from ouro_ik.formats.opensim.anatomy import Anatomy, Articulation
from ouro_ik.formats.opensim.document import Document, name_of, text
from ouro_ik.formats.opensim.mechanics import constraints, joints
from ouro_ik.formats.opensim.mechanics.coordinates import CoordinateSet
from ouro_ik.model import motions
from ouro_ik.model.skeleton import MAX_NODES, Handle, Node, Skeleton, Source, Visual
from ouro_ik.model.transforms import Constraint, Coupled, Driver, Transform

MAX_GAPS = 1000  # A point constraint has three, and a weld six.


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
    enforced = list(constraints.enforced(anatomy))
    values = CoordinateSet(anatomy, [e for e in enforced if e.tag == constraints.COUPLER])
    nodes, loops = _nodes(anatomy, values)
    index = {node.name: i for i, node in enumerate(nodes)}
    others = (each for each in enforced if each.tag != constraints.COUPLER)
    loops += [
        *values.constraints,
        *(constraints.read_constraint(anatomy, e, index) for e in others),
    ]
    if sum(len(each.gaps) for each in loops) > MAX_GAPS:
        raise document.error(
            anatomy.model, f"its constraints can have {MAX_GAPS} equations at most"
        )
    gravity = document.numbers(anatomy.model, "gravity", 3, "0 -1 0")
    axis = int(np.argmax(np.abs(gravity))) if gravity.any() else 1
    skeleton = Skeleton(
        values.parameters,
        nodes,
        handles=(),
        coordinates=values.coordinates,
        up="-" * bool(gravity[axis] > 0) + "xyz"[axis],
        source=Source("osim", document.path, document.data),
        notes=values.notes,
        constraints=tuple(loops),
    )
    has_expressions = anatomy.model.find(".//ExpressionBasedFunction") is not None
    if has_expressions and not np.isfinite(skeleton.node_frames(skeleton.initial_pose)).all():
        raise document.error(anatomy.model, "a joint's function has no value in the default pose")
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


def _nodes(anatomy: Anatomy, values: CoordinateSet) -> tuple[tuple[Node, ...], list[Constraint]]:
    """Return the ground and then each body, depth first. A joint may be met from either end.

    A joint that closes a loop comes back as a constraint, which welds its far end to its child.
    """
    joints_at, visuals = defaultdict(list), _visuals(anatomy)
    for joint in anatomy.joints:
        joints_at[joint.parent.body].append((joint, joint.child.body))
        joints_at[joint.child.body].append((joint, joint.parent.body))
    # Each body hangs from the joint that is nearest to the ground, which keeps loops short.
    ways_in: dict[str, Articulation | None] = {anatomy.ground: None}
    for body in (reached := [anatomy.ground]):
        for joint, other in joints_at[body]:
            if other not in ways_in:
                ways_in[other] = joint
                reached.append(other)
    if loose := [name for name in anatomy.bodies if name not in ways_in]:
        problem = f"no joints lead from the ground to {listing(loose)}; add a FreeJoint"
        raise anatomy.document.error(anatomy.model, problem)
    nodes: list[Node] = []
    pending = [(anatomy.ground, -1)]
    while pending:
        body, parent = pending.pop()
        transforms = tuple(_transforms(way, body, values)) if (way := ways_in[body]) else ()
        onward = (other for joint, other in joints_at[body][::-1] if ways_in[other] is joint)
        pending += [(other, len(nodes)) for other in onward]
        nodes.append(Node(body, parent, transforms, visuals=tuple(visuals[body])))

    index, loops = {node.name: i for i, node in enumerate(nodes)}, []
    in_tree = {joint.element for joint in ways_in.values() if joint}
    for joint in (joint for joint in anatomy.joints if joint.element not in in_tree):
        *steps, driver = _transforms(joint, joint.child.body, values, closes_loop=True)
        ends, gaps = (index[joint.child.body], index[joint.parent.body]), [poses.IDENTITY] * 2
        loops.append(
            Constraint(name_of(joint.element), *ends, constraints.weld(*gaps), tuple(steps))
        )
        nodes[max(ends)] = replace(last := nodes[max(ends)], transforms=(*last.transforms, driver))
    return tuple(nodes), loops


def _transforms(
    joint: Articulation, body: str, values: CoordinateSet, closes_loop: bool = False
) -> Iterator[Transform]:
    """Yield a joint's steps toward `body`. If it closes a loop, the last declares its freedoms."""
    amounts = {own: values.amounts[name] for own, name in values.names[joint.element].items()}
    free = [amount for amount in amounts.values() if isinstance(amount, str)]
    steps = joints.as_motions(values.axes[joint.element], amounts)
    near, far = joint.parent.pose, joint.child.pose
    if body != joint.child.body:
        near, far, steps = far, near, motions.undoing(steps)
    for i, step in enumerate(steps if closes_loop else ()):
        if isinstance(step.amount, str):
            steps[i] = step._replace(amount=Coupled(step.amount, joints.IDENTITY))
    yield from motions.placed_at(near[:3], near[3:])
    yield from motions.as_transforms(steps)
    if far[:6].any():
        yield from motions.placed_at(*np.split(poses.invert(far), [3]))
    drivers = tuple(name for name in free if all(step.amount != name for step in steps))
    if drivers or closes_loop:
        yield Driver(drivers)


def _with_markers(skeleton: Skeleton, anatomy: Anatomy, markers: Iterable[Element]) -> Skeleton:
    document = anatomy.document
    node_index = {node.name: i for i, node in enumerate(skeleton.nodes)}
    added: dict[str, Handle] = {}
    for marker in markers:
        if (name := name_of(marker)) in added or not name:
            raise document.error(marker, "each marker needs a name of its own")
        body, location = anatomy.location(marker)
        x, y, z = location.tolist()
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
