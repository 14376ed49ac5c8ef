"""A URDF as a skeleton: z up, with its limits, mimic joints and visual shapes."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from ouro_common.errors import SettingError, in_file, unknown
from ouro_common.messages import warn
from ouro_common.models.urdf import Joint, Urdf, mesh_file, numbers, origin
from ouro_common.schema import Number, number, parse
from ouro_common.wording import listing
from ouro_ik.formats.robots.bases import ball, declare, free_slides
from ouro_ik.model import motions
from ouro_ik.model.curves import Curve
from ouro_ik.model.motions import AxisMotion
from ouro_ik.model.skeleton import MAX_DOFS, Coordinate, Node, Parameter, Skeleton, Source, Visual
from ouro_ik.model.transforms import Coupled, Transform

_Limit = Annotated[float, number(-1e300, 1e300)]  # Gazebo writes 1e16 for none


def read_urdf(text: str, path: Path) -> Skeleton:
    with in_file(path):
        return _UrdfReader(Urdf(text, "URDF"), path).skeleton()


class _UrdfReader:
    def __init__(self, urdf: Urdf, path: Path) -> None:
        self._urdf, self._path = urdf, path
        self._parameters: dict[str, Parameter] = {}
        self._moving = {joint.name: joint for joint in urdf.joints.values() if joint.moves}
        self._materials = {each.get("name"): each for each in urdf.robot.findall("material")}
        self._limits = {
            e.get("name", "").strip(): e.find("limit") for e in urdf.robot.findall("joint")
        }
        if len(self._limits) < len(urdf.joints):
            raise SettingError("", "two of its joints have the same name; rename one")

    def skeleton(self) -> Skeleton:
        coordinates = {name: self._coordinate(joint) for name, joint in self._moving.items()}
        motions.narrow_drivers(self._parameters, coordinates.values())
        children = defaultdict(list)
        for link, joint in self._urdf.joints.items():
            children[joint.parent].append(link)
        nodes: list[Node] = []
        pending = [(self._urdf.root, -1)]
        while pending:
            link, parent = pending.pop()
            pending += [(child, len(nodes)) for child in children[link][::-1]]
            joints = [self._urdf.joints[link]] if parent >= 0 else []
            transforms = tuple(t for j in joints for t in self._transforms(j, coordinates))
            nodes.append(Node(link, parent, transforms, visuals=tuple(self._visuals(link))))
        if len(self._parameters) > MAX_DOFS:
            raise SettingError("", f"a robot can have {MAX_DOFS} degrees of freedom at most")
        # The package that holds them may be unknown to rviz.
        for mesh in self._urdf.robot.iter("mesh"):
            if file := self._file(mesh):
                mesh.set("filename", file.resolve().as_uri())
        if stuck := [name for name, each in self._parameters.items() if each.lower == each.upper]:
            warn(f"The URDF's limits leave these joints no room to move: {listing(stuck)}.")
        return Skeleton(
            self._parameters,
            tuple(nodes),
            handles=(),
            coordinates=coordinates,
            up="z",
            source=Source("urdf", self._path, ElementTree.tostring(self._urdf.robot)),
        )

    def _coordinate(self, joint: Joint) -> Coordinate:
        key, limit = f"joint {joint.name}", self._limits[joint.name]
        lower, upper = -np.inf, np.inf
        if joint.kind != "continuous" and limit is not None:
            lower, upper = (
                parse(_Limit, limit.get(end, 0), f"{key}, {end}") for end in ("lower", "upper")
            )
        if lower > upper:
            raise SettingError(key, "its lower limit is above its upper limit; swap them")
        amount: str | Coupled = joint.name
        if joint.driver == joint.name:
            declare(
                self._parameters, joint.name, Parameter(min(max(0.0, lower), upper), lower, upper)
            )
        else:
            amount = self._mimicked(joint)
            if lower == upper:  # Exporters write 0 and 0 for limits that nobody set.
                lower, upper = -np.inf, np.inf
        return Coordinate(
            amount, joint.kind != "prismatic", (lower, upper), joint.max_velocity or np.inf
        )

    def _mimicked(self, follower: Joint) -> Coupled:
        joint, multiplier, offset = follower, 1.0, 0.0
        for _ in self._moving:
            multiplier, offset = multiplier * joint.multiplier, multiplier * joint.offset + offset
            if joint.driver not in self._moving:
                raise unknown(
                    "moving joint", joint.driver, self._moving, f"joint {joint.name}, mimic"
                )
            joint = self._moving[joint.driver]
            if joint.driver == joint.name:
                return Coupled(joint.name, Curve.polynomial(multiplier, offset))
        raise SettingError(f"joint {follower.name}", "the joints that it mimics form a loop")

    def _transforms(self, joint: Joint, coordinates: dict[str, Coordinate]) -> Iterator[Transform]:
        yield from motions.placed_at(joint.origin[:3], joint.origin[3:])
        if joint.moves:
            amount = coordinates[joint.name].amount
            step = AxisMotion("slide" if joint.kind == "prismatic" else "turn", joint.axis, amount)
            yield from motions.as_transforms([step])
        elif joint.kind == "floating":
            yield from (
                free_slides(joint.name, self._parameters),
                ball(joint.name, self._parameters),
            )
        elif joint.kind == "planar":
            yield from motions.as_transforms(self._planar(joint))

    def _planar(self, joint: Joint) -> list[AxisMotion]:
        """Declare NAME_x and NAME_y across the axis, and NAME_yaw about it."""
        if not joint.axis.any():
            raise SettingError(f"joint {joint.name}", "its axis is zero")
        across = np.eye(3)[np.argmin(np.abs(joint.axis))]
        across = across - (across @ joint.axis) * joint.axis
        across /= np.linalg.norm(across)
        steps = [
            AxisMotion("slide", across, f"{joint.name}_x"),
            AxisMotion("slide", np.cross(joint.axis, across), f"{joint.name}_y"),
            AxisMotion("turn", joint.axis, f"{joint.name}_yaw"),
        ]
        for step in steps:
            declare(self._parameters, str(step.amount), Parameter(0.0, -np.inf, np.inf))
        return steps

    def _visuals(self, link: str) -> Iterator[Visual]:
        """Yield a link's shapes.

        One that cannot be read or found is skipped, as no solve needs it.
        """
        for visual in self._urdf.links[link].findall("visual"):
            for solid in visual.findall("geometry/*"):
                with suppress(SettingError):
                    shape, scale = self._shape(solid)
                    yield Visual.at(shape, origin(visual, ""), scale, self._colour(visual))

    def _shape(self, solid: Element) -> tuple[Path | str, list[float]]:
        if solid.tag == "mesh":
            if (file := self._file(solid)) is None:
                raise SettingError("", "no such mesh")
            return file, numbers(solid, "scale", "", "1 1 1").tolist()
        if solid.tag == "box":
            return "box", numbers(solid, "size", "").tolist()
        across = 2 * parse(Number, solid.get("radius"))
        if solid.tag == "sphere":
            return "sphere", [across] * 3
        return "cylinder", [across, across, parse(Number, solid.get("length"))]

    def _file(self, mesh: Element) -> Path | None:
        with suppress(OSError):  # The name may be too long.
            file = mesh_file(mesh.get("filename", ""), self._path.parent)
            return file if file and file.is_file() else None
        return None

    def _colour(self, visual: Element) -> list[float]:
        for material in visual.findall("material"):
            for source in (material, self._materials.get(material.get("name"), material)):
                for colour in source.findall("color"):
                    return [parse(Number, part) for part in colour.get("rgba", "").split()[:3]]
        return []
