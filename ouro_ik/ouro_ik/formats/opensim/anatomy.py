"""Where a model's bodies, joints, markers and meshes stand in its XML, in version 3 or 4."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from ouro_common import poses, rotations
from ouro_common.arrays import Array
from ouro_common.wording import listing, shown
from ouro_ik.formats.opensim.document import Document, name_of, text

MIN_VERSION = 20000
# This is the last form before 4.0. Those from 30001 up to it were never released.
PATHS_SINCE = 30517
MAX_FRAME_DEPTH = 32


class Attachment(NamedTuple):
    body: str
    pose: Array = poses.IDENTITY


@dataclass(frozen=True)
class Articulation:
    """A joint's element, and the two frames that it joins."""

    element: Element
    parent: Attachment
    child: Attachment

    @property
    def coordinates(self) -> list[Element]:
        ways = ("coordinates/Coordinate", "CoordinateSet/objects/Coordinate")
        return [found for way in ways for found in self.element.findall(way)]


class Anatomy:
    def __init__(self, document: Document) -> None:
        self.document, self.model = document, document.only("Model")
        version = document.root.get("Version", "")
        number = int(version) if version.isdecimal() and len(version) < 9 else 0
        if not (MIN_VERSION <= number <= 30000 or number >= PATHS_SINCE):
            problem = f"its format is version {shown(version) or 'unknown'}. Save it in OpenSim 4."
            raise document.error(self.model, problem)
        self.has_paths = number >= PATHS_SINCE
        self._at: dict[str, Element] = {}
        self._path_of: dict[Element, str] = {self.model: "/"}
        self._index(self.model, "/")

        grounds = [found for found in self.model.iter("Ground") if self.has_paths]
        self.ground = name_of(grounds[0]) if grounds else "ground"
        self.bodies: dict[str, Element] = {}
        for body in self.model.iter("Body"):
            if self.bodies.setdefault(name_of(body), body) is not body:
                raise document.error(body, "there is already a body of this name; rename one")
        self.joints = list(self._linked_joints() if self.has_paths else self._nested_joints())

    def path(self, body: str) -> str:
        return self._path_of[self.bodies[body]] if body in self.bodies else f"/{body}"

    def marker_frame(self, marker: Element) -> Attachment:
        written = text(marker, "socket_parent_frame") or text(marker, "body")
        return self._find(marker, written, 0)

    def frame(self, element: Element, depth: int = 0) -> Attachment:
        """Return the attachment of a body, the ground, or an offset frame on any of these."""
        if element.tag in ("Body", "Ground"):
            return Attachment(name_of(element))
        if element.tag != "PhysicalOffsetFrame":
            raise self.document.error(element, "this kind of frame cannot be read")
        if depth > MAX_FRAME_DEPTH:
            raise self.document.error(element, "its parents form a loop, or never reach a body")
        body, pose = self._find(element, text(element, "socket_parent"), depth + 1)
        offset = self._pose(element, "translation", "orientation")
        return Attachment(body, offset if pose is poses.IDENTITY else poses.compose(pose, offset))

    def meshes(self) -> Iterator[tuple[Attachment, str, Array]]:
        """Yield each mesh's frame, file name and scale."""
        numbers = self.document.numbers
        for owner in self._path_of:
            for mesh in owner.findall("attached_geometry/Mesh"):
                scale = numbers(mesh, "scale_factors", 3, "1 1 1")
                yield self.frame(owner), text(mesh, "mesh_file"), scale
        for name, body in self.bodies.items():
            for visible in body.findall("VisibleObject"):
                for mesh in visible.iter("DisplayGeometry"):
                    turn, shift = np.split(numbers(mesh, "transform", 6, "0 0 0 0 0 0"), 2)
                    outer, inner = (
                        numbers(e, "scale_factors", 3, "1 1 1") for e in (visible, mesh)
                    )
                    pose = np.append(outer * shift, rotations.from_euler(turn, (0, 1, 2)))
                    yield Attachment(name, pose), text(mesh, "geometry_file"), outer * inner

    def _index(self, element: Element, path: str) -> None:
        """Record the path of each object.

        Objects have capitalised tags, unlike their properties.
        """
        for inner in element:
            if inner.tag in ("ForceSet", "FrameGeometry") or not (len(inner) or inner.attrib):
                continue
            inner_path = path
            if inner.tag[0].isupper():
                name = inner.tag.lower() if inner.tag.endswith("Set") else name_of(inner)
                self._path_of[inner] = inner_path = posixpath.join(path, name)
                self._at[inner_path] = inner
            self._index(inner, inner_path)

    def _find(self, owner: Element, written: str, depth: int) -> Attachment:
        """Find a frame by its path from `owner`, or else by its last name, as in older files."""
        path = posixpath.normpath(posixpath.join(self._path_of.get(owner, "/"), written))
        if written and path in self._at:
            return self.frame(self._at[path], depth)
        name = posixpath.basename(written)
        if name not in (self.ground, *self.bodies):
            problem = (
                f"the model has no frame '{shown(written)}'. Its bodies: {listing(self.bodies)}"
            )
            raise self.document.error(owner, problem)
        return Attachment(name)

    def _pose(self, element: Element, position: str, orientation: str) -> Array:
        shift, turn = (
            self.document.numbers(element, t, 3, "0 0 0") for t in (position, orientation)
        )
        rotation = rotations.from_euler(turn, (0, 1, 2)) if turn.any() else poses.IDENTITY[3:]
        return np.append(shift, rotation)

    def _linked_joints(self) -> Iterator[Articulation]:
        for joint in self._path_of:
            if joint.find("socket_child_frame") is not None and joint.tag.endswith("Joint"):
                sockets = ("socket_parent_frame", "socket_child_frame")
                yield Articulation(joint, *(self._find(joint, text(joint, s), 0) for s in sockets))

    def _nested_joints(self) -> Iterator[Articulation]:
        for name, body in self.bodies.items():
            for joint in body.findall("Joint/*"):
                above = self._find(joint, text(joint, "parent_body"), 0).body
                ends = [
                    Attachment(
                        above, self._pose(joint, "location_in_parent", "orientation_in_parent")
                    ),
                    Attachment(name, self._pose(joint, "location", "orientation")),
                ]
                is_reversed = self.document.flag(joint, "reverse", False)
                yield Articulation(joint, *(ends[::-1] if is_reversed else ends))
