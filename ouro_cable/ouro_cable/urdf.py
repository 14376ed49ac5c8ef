"""A robot's joints, read from its URDF, and where they put its links."""

from collections.abc import Callable
from dataclasses import dataclass
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np
from scipy.spatial.transform import Rotation

from ouro_cable.errors import SceneError
from ouro_cable.fields import as_array, as_choice, as_number, unknown
from ouro_cable.poses import IDENTITY, Array, compose

MOST_BYTES = 10_000_000
MOST_LINKS = 2000
_MOVING = ("revolute", "continuous", "prismatic")
_KINDS = (*_MOVING, "fixed", "floating", "planar")


@dataclass(frozen=True, eq=False)
class Joint:
    """Its position is `multiplier` × that of the joint `driver` + `offset`: see URDF's mimic."""

    name: str
    kind: str
    parent: str
    origin: Array
    axis: Array
    driver: str
    multiplier: float = 1.0
    offset: float = 0.0

    @property
    def moves(self) -> bool:
        return self.kind in _MOVING

    def pose(self, driven: Array) -> Array:
        """The child link's pose in the parent's, for each position of the driver."""
        position = (self.multiplier * driven + self.offset)[..., None]
        motion = np.tile(IDENTITY, (*driven.shape, 1))
        if self.kind == "prismatic":
            motion[..., :3] = position * self.axis
        else:
            motion[..., 3:6] = np.sin(position / 2) * self.axis
            motion[..., 6:] = np.cos(position / 2)
        return compose(self.origin, motion)


class Urdf:
    """`key` names the document in messages."""

    def __init__(self, text: str, key: str) -> None:
        self.key = key
        robot = _parse(text, key)
        self.links: dict[str, Element] = {}
        for link in robot.findall("link"):
            name = _required(link, "name", key)
            if self.links.setdefault(name, link) is not link:
                raise SceneError(key, f"has two links named {name!r}")
        if not 0 < len(self.links) <= MOST_LINKS:
            raise SceneError(key, f"needs from 1 to {MOST_LINKS} links, not {len(self.links)}")
        self.joints: dict[str, Joint] = {}  # By child link.
        for element in robot.findall("joint"):
            self._add_joint(element)
        roots = [link for link in self.links if link not in self.joints]
        if len(roots) != 1:
            raise SceneError(key, f"needs one root link, but has {', '.join(roots[:9]) or 'none'}")
        self.root = roots[0]
        self._chains = {link: self._trace(link) for link in self.links}

    def pose(self, link: str, positions: Callable[[Joint], Array]) -> Array:
        """A link's pose in the root's frame, given the positions of each joint's driver."""
        pose = IDENTITY
        for joint in self._chains[link]:
            pose = compose(pose, joint.pose(positions(joint)) if joint.moves else joint.origin)
        return pose

    def _add_joint(self, element: Element) -> None:
        name = _required(element, "name", self.key)
        key = f"{self.key}, joint {name}"
        parent, child = (self._link(element, role, key) for role in ("parent", "child"))
        if child in self.joints:
            raise SceneError(key, f"{child} is already the child of {self.joints[child].name}")
        kind = as_choice(element.get("type"), key, _KINDS, "type")
        axis = numbers(element.find("axis"), "xyz", key, "1 0 0")
        if kind in _MOVING and not axis.any():
            raise SceneError(key, "its axis is zero")
        mimic = element.find("mimic")
        follows = {} if mimic is None else mimic.attrib
        self.joints[child] = Joint(
            name,
            kind,
            parent,
            origin(element, key),
            axis / (np.linalg.norm(axis) or 1.0),
            follows.get("joint", name),
            as_number(follows.get("multiplier", 1), f"{key}, multiplier"),
            as_number(follows.get("offset", 0), f"{key}, offset"),
        )

    def _link(self, joint: Element, role: str, key: str) -> str:
        element = joint.find(role)
        if element is None:
            raise SceneError(key, f"has no <{role}>")
        name = _required(element, "link", key)
        if name not in self.links:
            raise SceneError(key, unknown("link", name, self.links))
        return name

    def _trace(self, link: str) -> list[Joint]:
        chain: list[Joint] = []
        while link in self.joints:
            if len(chain) == len(self.joints):
                raise SceneError(self.key, f"its joints form a loop through {link}")
            chain.append(self.joints[link])
            link = chain[-1].parent
        return chain[::-1]


def origin(element: Element, key: str) -> Array:
    """The pose in an element's <origin>."""
    written = element.find("origin")
    rotation = Rotation.from_euler("xyz", numbers(written, "rpy", key, "0 0 0"))
    return np.r_[numbers(written, "xyz", key, "0 0 0"), rotation.as_quat()]


def numbers(element: Element | None, attribute: str, key: str, default: str = "") -> Array:
    text = default if element is None else element.get(attribute, default)
    return as_array(text.split(), f"{key}, {attribute}", (3,), "three numbers")


def _required(element: Element, attribute: str, key: str) -> str:
    if not (value := element.get(attribute, "").strip()):
        raise SceneError(key, f"a <{element.tag}> has no {attribute}")
    return value


def _parse(text: str, key: str) -> Element:
    if len(text) > MOST_BYTES:
        raise SceneError(key, f"is over {MOST_BYTES // 10**6} MB, the limit for a URDF")
    if "<!ENTITY" in text:
        raise SceneError(key, "declares XML entities, which are not read; write them out")
    try:
        robot = ElementTree.fromstring(text.lstrip("\ufeff \t\r\n"))
    except ElementTree.ParseError as error:
        raise SceneError(key, f"is not valid XML: {error}") from None
    if robot.tag != "robot":
        raise SceneError(key, f"is not a URDF: it holds <{robot.tag}>, not <robot>")
    if any("xacro" in element.tag for element in robot.iter()):
        raise SceneError(key, "is a xacro file; expand it first: xacro FILE > robot.urdf")
    return robot
