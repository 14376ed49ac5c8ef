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
PATHS_SINCE = 30500  # From here on, joints stand apart from bodies, and name them by sockets.
MAX_FRAME_DEPTH = 32
STATION_SOCKETS = ("point_a", "point_b", "point_c", "origin_point")
ENDS = ("parent", "child")

_AXES = {"x": 0, "y": 1, "z": 2}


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
        if number < MIN_VERSION:
            problem = f"its format is version {shown(version) or 'unknown'}. Save it in OpenSim 4."
            raise document.error(self.model, problem)
        self.has_paths = number >= PATHS_SINCE
        self._at: dict[str, Element] = {}
        self._path_of: dict[Element, str] = {self.model: "/"}
        self._index(self.model, "/")
        self._station_frames: dict[Element, Attachment] = {}

        grounds = [found for found in self.model.iter("Ground") if self.has_paths]
        self.ground = name_of(grounds[0]) if grounds else "ground"
        self.bodies: dict[str, Element] = {}
        for body in self.model.iter("Body"):
            if self.bodies.setdefault(name_of(body), body) is not body:
                raise document.error(body, "there is already a body of this name; rename one")
        self.joints = list(self._linked_joints() if self.has_paths else self._nested_joints())

    def path(self, body: str) -> str:
        return self._path_of[self.bodies[body]] if body in self.bodies else f"/{body}"

    def add(self, component: Element) -> str:
        """Record a new component of the model itself, and return its path."""
        self._path_of[component] = path = f"/{name_of(component)}"
        self._at[path] = component
        return path

    def marker_frame(self, marker: Element, depth: int = 0) -> Attachment:
        return self._find(marker, socket(marker, "parent_frame", "reference_frame", "body"), depth)

    def socket_frame(self, owner: Element, *names: str) -> Attachment:
        return self._find(owner, socket(owner, *names), 0)

    def frame(self, element: Element, depth: int = 0) -> Attachment:
        """Return the attachment of a body, the ground, or a frame that is fixed on any of these."""
        if element.tag in ("Body", "Ground"):
            return Attachment(name_of(element))
        if depth > MAX_FRAME_DEPTH:
            raise self.document.error(element, "its parents form a loop, or never reach a body")
        if element.tag == "StationDefinedFrame":
            if element not in self._station_frames:  # Each has four parents, which may be such too.
                self._station_frames[element] = self._station_frame(element, depth + 1)
            return self._station_frames[element]
        if element.tag != "PhysicalOffsetFrame":
            raise self.document.error(element, "it is used as a frame, but is none")
        parent = self._find(element, socket(element, "parent"), depth + 1)
        return self.offset(parent, element, "translation", "orientation")

    def offset(self, base: Attachment, owner: Element, position: str, turn: str) -> Attachment:
        """Return a frame that is moved on from `base` by two children of `owner`."""
        step = self._pose(owner, position, turn)
        is_plain = base.pose is poses.IDENTITY
        return Attachment(base.body, step if is_plain else poses.compose(base.pose, step))

    def station(self, frame: Element, name: str) -> Element:
        """Return the station or marker that a socket of a StationDefinedFrame names."""
        found = self._follow(frame, written := socket(frame, name))
        if found is None or found.tag not in ("Station", "Marker"):
            raise self.document.error(frame, f"the model has no station '{shown(written)}'")
        return found

    def location(self, station: Element, depth: int = 0) -> tuple[str, Array]:
        """Return the body of a station or marker, and its place in that."""
        body, pose = self.marker_frame(station, depth)
        point = self.document.numbers(station, "location", 3, "0 0 0")
        return body, point if pose is poses.IDENTITY else poses.to_world(pose, point)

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

    def _station_frame(self, frame: Element, depth: int) -> Attachment:
        """Return the frame with one axis from point a to b, and one normal to a, b and c."""
        places = [self.location(self.station(frame, name), depth) for name in STATION_SOCKETS]
        (body, *others), (a, b, c, origin) = zip(*places, strict=True)
        directions = b - a, np.cross(b - a, c - a)
        if set(others) != {body} or not directions[1].any():
            raise self.document.error(frame, "its points must form a triangle, all on one body")
        axes, unused = np.zeros((3, 3)), [0, 1, 2]
        for tag, default, direction in zip(
            ("ab_axis", "ab_x_ac_axis"), "xy", directions, strict=True
        ):
            written = text(frame, tag).lower() or default
            if (axis := _AXES.get(written.lstrip("+-"))) not in unused:
                raise self.document.error(frame, f"<{tag}> must be an axis of its own, such as -z")
            unused.remove(axis)
            axes[axis] = direction / np.linalg.norm(direction) * (-1 if "-" in written else 1)
        axes[unused[0]] = np.cross(axes[unused[0] - 2], axes[unused[0] - 1])
        return Attachment(body, np.append(origin, rotations.from_matrices(axes.T)))

    def _follow(self, owner: Element, written: str) -> Element | None:
        path = posixpath.normpath(posixpath.join(self._path_of.get(owner, "/"), written))
        return self._at.get(path) if written else None

    def _find(self, owner: Element, written: str, depth: int) -> Attachment:
        """Find a frame by its path from `owner`, or else by its last name, as in older files."""
        if (found := self._follow(owner, written)) is not None:
            return self.frame(found, depth)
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
            if joint.tag.endswith("Joint") and socket(joint, "child_frame", "child_body"):
                ends = [self.socket_frame(joint, f"{end}_frame", f"{end}_body") for end in ENDS]
                for i, end in enumerate(ENDS):  # Only the forms between 3.3 and 4.0 have these.
                    if text(joint, place := f"location_in_{end}"):
                        ends[i] = self.offset(ends[i], joint, place, f"orientation_in_{end}")
                is_reversed = self.document.flag(joint, "reverse", False)
                yield Articulation(joint, *(ends[::-1] if is_reversed else ends))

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


def socket(owner: Element, *names: str) -> str:
    """Return the path in the first of these sockets that is there, in any version's form."""
    forms = (
        "socket_{}",
        "{}",
        "socket_{}_connectee_name",
        "connectors/*[@name='{}']/connectee_name",
    )
    written = (text(owner, form.format(name)) for form in forms for name in names)
    return next(filter(None, written), "")
