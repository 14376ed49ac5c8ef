"""A robot's joints, read from its URDF, and where they put its links."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from xml.parsers import expat

import numpy as np

from ouro_common.arrays import Array
from ouro_common.errors import SettingError, meant_by, unknown
from ouro_common.files import read_text
from ouro_common.poses import IDENTITY, compose
from ouro_common.rotations import from_rpy
from ouro_common.schema import Number, Vector, one_of, parse
from ouro_common.wording import quoted

MAX_BYTES = 10_000_000
MAX_LINKS = 2000
MAX_NESTING = 64
_MOVING = ("revolute", "continuous", "prismatic")
_JointKind = Annotated[str, one_of(*_MOVING, "fixed", "floating", "planar", what="type")]
# By element, the children and attributes that place a link or a collision shape.
_WORDS = {
    "robot": ("link", "joint"),
    "link": ("collision",),
    "collision": ("origin", "geometry"),
    "geometry": ("mesh",),
    "mesh": ("filename", "scale"),
    "joint": ("origin", "axis", "limit", "mimic"),
    "origin": ("xyz", "rpy", "quat_xyzw"),
    "axis": ("xyz",),
    "limit": ("lower", "upper", "velocity"),
    "mimic": ("joint", "multiplier", "offset"),
}


@dataclass(frozen=True, eq=False)
class Joint:
    """A joint, whose position is `multiplier` × that of the joint `driver` + `offset`."""

    name: str
    kind: str
    parent: str
    origin: Array
    axis: Array
    driver: str
    multiplier: float = 1.0
    offset: float = 0.0
    max_velocity: float | None = None  # It is in rad/s or m/s.

    @property
    def moves(self) -> bool:
        return self.kind in _MOVING

    def pose(self, driven: Array) -> Array:
        """Return the child link's pose in the parent's, for each position of the driver."""
        position = (self.multiplier * driven + self.offset)[..., None]
        motion = np.tile(IDENTITY, (*driven.shape, 1))
        if self.kind == "prismatic":
            motion[..., :3] = position * self.axis
        else:
            motion[..., 3:6] = np.sin(position / 2) * self.axis
            motion[..., 6:] = np.cos(position / 2)
        return compose(self.origin, motion)


class Urdf:
    """A parsed URDF. `key` names the document in messages."""

    def __init__(self, text: str, key: str) -> None:
        self.key, self.text = key, text
        self.robot = robot = _parse(text, key)
        _check_spelling(robot, key)
        self.links: dict[str, Element] = {}
        for link in robot.findall("link"):
            name = _required(link, "name", key)
            if self.links.setdefault(name, link) is not link:
                raise SettingError(key, f"has two links named {name!r}")
        if not 0 < len(self.links) <= MAX_LINKS:
            raise SettingError(key, f"needs from 1 to {MAX_LINKS} links, not {len(self.links)}")
        self.joints: dict[str, Joint] = {}  # The key is the child link.
        for element in robot.findall("joint"):
            self._add_joint(element)
        self._follow_mimics()
        roots = [link for link in self.links if link not in self.joints]
        if len(roots) != 1:
            raise SettingError(
                key, f"needs one root link, but has {', '.join(roots[:9]) or 'none'}"
            )
        self.root = roots[0]
        self._chains = {link: self._trace(link) for link in self.links}

    @classmethod
    def load(cls, path: Path) -> "Urdf":
        return cls(read_text(path, "URDF", MAX_BYTES), str(path))

    def pose(self, link: str, positions: Callable[[Joint], Array]) -> Array:
        """Return a link's pose in the root's frame, given the positions of each joint's driver."""
        pose = IDENTITY
        for joint in self._chains[link]:
            pose = compose(pose, joint.pose(positions(joint)) if joint.moves else joint.origin)
        return pose

    def _add_joint(self, element: Element) -> None:
        name = _required(element, "name", self.key)
        key = f"{self.key}, joint {name}"
        parent, child = (self._link(element, role, key) for role in ("parent", "child"))
        if child in self.joints:
            raise SettingError(key, f"{child} is already the child of {self.joints[child].name}")
        kind = parse(_JointKind, element.get("type"), key)
        axis = numbers(element.find("axis"), "xyz", key, "1 0 0")
        if kind in _MOVING and not axis.any():
            raise SettingError(key, "its axis is zero")
        mimic = element.find("mimic")
        follows = {} if mimic is None else mimic.attrib
        self.joints[child] = Joint(
            name,
            kind,
            parent,
            origin(element, key),
            axis / (np.linalg.norm(axis) or 1.0),
            follows.get("joint", name),
            parse(Number, follows.get("multiplier", 1), f"{key}, multiplier"),
            parse(Number, follows.get("offset", 0), f"{key}, offset"),
            _max_velocity(element.find("limit")),
        )

    def _follow_mimics(self) -> None:
        """Give a joint that mimics a mimic the driver at the end of that chain."""
        by_name = {joint.name: joint for joint in self.joints.values()}
        for child, joint in self.joints.items():
            key = f"{self.key}, joint {joint.name}"
            for _ in by_name:
                leader = by_name.get(joint.driver)
                if leader is None or leader.driver == leader.name:
                    break
                multiplier = joint.multiplier * leader.multiplier
                offset = joint.multiplier * leader.offset + joint.offset
                joint = replace(joint, driver=leader.driver, multiplier=multiplier, offset=offset)
            else:
                raise SettingError(key, "the joints that it mimics form a loop")
            self.joints[child] = joint

    def _link(self, joint: Element, role: str, key: str) -> str:
        element = joint.find(role)
        if element is None:
            raise SettingError(key, f"has no <{role}>")
        name = _required(element, "link", key)
        if name not in self.links:
            raise unknown("link", name, self.links, key)
        return name

    def _trace(self, link: str) -> list[Joint]:
        chain: list[Joint] = []
        while link in self.joints:
            if len(chain) == len(self.joints):
                raise SettingError(self.key, f"its joints form a loop through {link}")
            chain.append(self.joints[link])
            link = chain[-1].parent
        return chain[::-1]


def origin(element: Element, key: str) -> Array:
    """Return the pose in an element's <origin>."""
    written = element.find("origin")
    rotation = from_rpy(numbers(written, "rpy", key, "0 0 0"))
    if written is not None and "quat_xyzw" in written.attrib:
        parts = written.attrib["quat_xyzw"].split()
        rotation = np.array([parse(Number, part, f"{key}, quat_xyzw") for part in parts])
        if len(parts) != 4 or not np.linalg.norm(rotation) or "rpy" in written.attrib:
            raise SettingError(key, "quat_xyzw must be four numbers, not all zero, and with no rpy")
        rotation /= np.linalg.norm(rotation)
    return np.r_[numbers(written, "xyz", key, "0 0 0"), rotation]


def mesh_file(
    address: str, folder: Path, packages: Mapping[str, Path] | None = None
) -> Path | None:
    """Find the file that a URDF in `folder` names, or None if it is missing or on the web.

    A package is in `packages`, or else in a folder above the URDF, or in a sourced workspace.
    """
    scheme, _, rest = address.rpartition("://")
    if scheme != "package":
        return folder / (unquote(rest) if scheme else rest) if scheme in ("", "file") else None
    package, _, inside = rest.partition("/")
    prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
    places = [parent / package for parent in (folder.resolve(), *folder.resolve().parents)]
    places += [Path(prefix, "share", package) for prefix in prefixes]
    if packages and package in packages:
        places = [packages[package]]
    return next((place / inside for place in places if (place / inside).is_file()), None)


def numbers(element: Element | None, attribute: str, key: str, default: str = "") -> Array:
    text = default if element is None else element.get(attribute, default)
    return parse(Vector, text.split(), f"{key}, {attribute}")


def _max_velocity(limit: Element | None) -> float | None:
    """Return the limit if it is positive: exporters write 0 for a limit that nobody set."""
    try:
        velocity = float(limit.get("velocity", 0)) if limit is not None else 0.0
    except ValueError:
        return None
    return velocity if velocity > 0 else None


def _required(element: Element, attribute: str, key: str) -> str:
    if not (value := element.get(attribute, "").strip()):
        raise SettingError(key, f"a <{element.tag}> has no {attribute}")
    return value


def _check_spelling(element: Element, key: str) -> None:
    """Refuse a misspelt name, which other readers pass over. Extensions may add their own."""
    known = _WORDS[element.tag]
    if element.tag in ("link", "joint"):
        key = f"{key}, {element.tag} {element.get('name', '')}"
    for word in dict.fromkeys([*element.attrib, *(inner.tag for inner in element)]):
        is_stray = element.tag == "origin" and word not in known and ":" not in word
        if is_stray or meant_by(word, known):
            meant = meant_by(word, known) or " or ".join(known)
            raise SettingError(key, f"<{element.tag}> has no {quoted(word)}; did you mean {meant}?")
    for inner in element:
        if inner.tag in known and inner.tag in _WORDS:
            _check_spelling(inner, key)


def _parse(text: str, key: str) -> Element:
    if len(text) > MAX_BYTES:
        raise SettingError(key, f"is over {MAX_BYTES // 10**6} MB, the limit for a URDF")
    if "<!ENTITY" in text:
        raise SettingError(key, "declares XML entities, which are not read; write them out")
    # ROS's own reader allows `--` in a comment, and a prefix such as `sensor:` with no namespace.
    text = re.sub(
        r"(<!\[CDATA\[.*?(?:]]>|\Z))|<!--.*?(?:-->|\Z)",
        lambda found: found[1] or "\n" * found[0].count("\n"),
        text,
        flags=re.S,
    )
    builder, parser = ElementTree.TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(text.lstrip("\ufeff \t\r\n"), True)
    except expat.ExpatError as error:
        raise SettingError(key, f"is not valid XML: {error}") from None
    level = [robot := builder.close()]
    for _ in range(MAX_NESTING):
        level = [inner for element in level for inner in element]
    if level:
        raise SettingError(key, f"its elements nest over {MAX_NESTING} deep, the limit for a URDF")
    if robot.tag != "robot":
        raise SettingError(key, f"is not a URDF: it holds <{robot.tag}>, not <robot>")
    if any("xacro" in element.tag for element in robot.iter()):
        raise SettingError(key, "is a xacro file; expand it first: xacro FILE > robot.urdf")
    return robot
