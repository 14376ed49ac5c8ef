"""Turn a URDF's collision shapes into bodies that ride on its links."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from ouro_cable.scene.shapes import Body, read_shape
from ouro_cable.settings import pick
from ouro_common.errors import SettingError
from ouro_common.models.urdf import Urdf, mesh_file, numbers, origin
from ouro_common.schema import Number, parse

_GEOMETRIES = ("box", "sphere", "cylinder", "capsule", "mesh")


@dataclass(frozen=True)
class Meshes:
    """It says where a URDF's mesh files are, and whether to take their convex hulls."""

    folder: Path
    packages: Mapping[str, Path] = field(default_factory=dict)
    hulls: bool = False

    def find(self, address: str, key: str) -> Path:
        if file := mesh_file(address, self.folder, self.packages):
            return file
        if not address.startswith("package://"):
            raise SettingError(key, f"{address} is not on this computer; copy it beside the URDF")
        package = address.split("/")[2]
        reason = f"cannot find {address}; give cycle.packages: {{{package}: FOLDER}}"
        raise SettingError(key, reason)


def collision_bodies(urdf: Urdf, meshes: Meshes) -> tuple[list[Body], dict[str, str]]:
    """Return bodies named LINK/COLLISION, and the reason for each link with an unusable shape.

    Such a shape is no error until a cable is to collide with its link.
    """
    bodies: dict[str, Body] = {}
    unusable: dict[str, str] = {}
    for link, element in urdf.links.items():
        key = f"{urdf.key}, link {link}"
        for index, collision in enumerate(element.findall("collision")):
            name = f"{link}/{collision.get('name') or index}"
            name += f"/{index}" if name in bodies else ""
            try:
                shape = read_shape(_shape_settings(collision, meshes, key), Path())
                bodies[name] = Body(name, shape, link, origin(collision, key))
            except SettingError as error:
                unusable[link] = f"cannot collide with {link}: {error.reason}"
    return list(bodies.values()), unusable


def _shape_settings(collision: Element, meshes: Meshes, key: str) -> dict[str, Any]:
    solid = collision.find("geometry/*")
    if solid is None:
        raise SettingError(key, "a <collision> has no <geometry>")
    kind = pick("geometry", solid.tag, _GEOMETRIES, key)
    if kind == "box":
        return {"Cuboid": numbers(solid, "size", key) / 2}
    if kind == "mesh":
        path = meshes.find(solid.get("filename", ""), key)
        scale = numbers(solid, "scale", key, "1 1 1")
        return {"Mesh": {"file": str(path), "scale": scale, "hull": meshes.hulls}}
    radius = solid.get("radius")
    if kind == "sphere":
        return {"Ball": radius}
    half_height = parse(Number, solid.get("length"), key) / 2
    return {kind: {"radius": radius, "half_height": half_height}}
