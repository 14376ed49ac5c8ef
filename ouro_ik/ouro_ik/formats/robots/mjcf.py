"""An MJCF model as a skeleton. MuJoCo reads it, so its defaults, includes and units all count."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from ouro_common import rotations
from ouro_common.errors import FileError, SettingError, in_file
from ouro_common.files import read_text
from ouro_common.models.mjcf_size import MAX_BYTES, MjcfCensus
from ouro_common.wording import shown
from ouro_ik.formats.robots.bases import BASE, ball, declare, free_slides
from ouro_ik.model import motions
from ouro_ik.model.curves import Curve
from ouro_ik.model.motions import AxisMotion
from ouro_ik.model.skeleton import (
    MAX_DOFS,
    MAX_NODES,
    Coordinate,
    Node,
    Parameter,
    Skeleton,
    Source,
    Visual,
)
from ouro_ik.model.transforms import Amount, Coupled, Transform

_JOINT = mujoco.mjtJoint
_GEOM = mujoco.mjtGeom
_DISABLE = mujoco.mjtDisableBit
_HIDDEN_GROUP = 3  # From this group on, MuJoCo's own viewer hides geoms at first.
_MAX_COUPLING_DEPTH = 16


def read_mjcf(path: Path) -> Skeleton:
    MjcfCensus().count(path)
    # MuJoCo itself would read only UTF-8, and only from a name that ends in .xml.
    name, text = f"{path}.xml", read_text(path, "MJCF file", MAX_BYTES)
    try:
        spec = mujoco.MjSpec.from_file(name, include={name: text.encode()})
        meshes = _without_assets(spec, path.parent)
        model = spec.compile()
    except ValueError as error:
        raise FileError(path, f"MuJoCo cannot read it: {' '.join(str(error).split())}") from None
    if model.nbody > MAX_NODES or model.nq > MAX_DOFS:
        problem = f"a robot can have {MAX_NODES} bodies and {MAX_DOFS} degrees of freedom at most"
        raise FileError(path, problem)
    if model.opt.disableflags & (_DISABLE.mjDSBL_CONSTRAINT | _DISABLE.mjDSBL_EQUALITY):
        model.eq_active0[:] = False
    if model.opt.disableflags & (_DISABLE.mjDSBL_CONSTRAINT | _DISABLE.mjDSBL_LIMIT):
        model.jnt_limited[:] = False
    with in_file(path):
        return _MjcfReader(model, {geom.id: mesh for geom, mesh in meshes}).skeleton(path)


def _without_assets(spec: Any, folder: Path) -> list[tuple[Any, tuple[Path, Any]]]:
    """Leave out what needs other files, and return each mesh geom with its file and scale."""
    files = {
        mesh.name or Path(mesh.file).stem: (folder / spec.meshdir / mesh.file, mesh.scale.copy())
        for mesh in spec.meshes
    }
    meshes = [(geom, files[geom.meshname]) for geom in spec.geoms if geom.meshname in files]
    for geom in spec.geoms:
        if geom.meshname or geom.hfieldname:
            geom.type, geom.size, geom.meshname, geom.hfieldname = (
                _GEOM.mjGEOM_SPHERE,
                [1e-3] * 3,
                "",
                "",
            )
    for material in spec.materials:
        material.textures = [""] * len(material.textures)
    for asset in (*spec.meshes, *spec.textures, *spec.hfields, *spec.skins):
        spec.delete(asset)
    spec.compiler.boundmass = spec.compiler.boundinertia = 1e-3
    spec.compiler.fusestatic = spec.compiler.discardvisual = False
    return meshes


class _MjcfReader:
    def __init__(self, model: Any, meshes: dict[int, tuple[Path, Any]]) -> None:
        self._model, self._meshes = model, meshes
        self._names = [model.joint(j).name or f"joint{j}" for j in range(model.njnt)]
        self._parameters: dict[str, Parameter] = {}
        self._equalities: dict[int, int] = {}  # The key is the joint that follows.
        for e in np.flatnonzero(model.eq_active0).tolist():
            key = f"equality {shown(model.equality(e).name) or e}"
            if model.eq_type[e] != mujoco.mjtEq.mjEQ_JOINT:
                kind = mujoco.mjtEq(model.eq_type[e]).name.removeprefix("mjEQ_").lower()
                advice = 'only a joint equality can be held. Give it active="false" to do without.'
                raise SettingError(key, f"it is a <{kind}>, and {advice}")
            if self._equalities.setdefault(int(model.eq_obj1id[e]), e) != e:
                raise SettingError(key, "another equality already sets its first joint")
        self._coordinates: dict[str, Coordinate] = {}

    def skeleton(self, path: Path) -> Skeleton:
        model, visuals = self._model, self._visuals()
        nodes = [Node("world", -1, visuals=tuple(visuals[0]))]
        for b in range(1, model.nbody):
            name, parent = model.body(b).name or f"body{b}", int(model.body_parentid[b])
            nodes.append(Node(name, parent, tuple(self._transforms(b)), visuals=tuple(visuals[b])))
        motions.narrow_drivers(self._parameters, self._coordinates.values())
        source = Source("mjcf", path, b"")
        return Skeleton(
            self._parameters, tuple(nodes), (), {}, self._coordinates, "z", source=source
        )

    def _transforms(self, b: int) -> Iterator[Transform]:
        model = self._model
        position, rotation = model.body_pos[b], rotations.from_w_first(model.body_quat[b])
        joints = range(model.body_jntadr[b], model.body_jntadr[b] + model.body_jntnum[b])
        if joints and model.jnt_type[joints[0]] == _JOINT.mjJNT_FREE:
            name = self._names[joints[0]] if f"{BASE}_x" in self._parameters else BASE
            yield free_slides(name, self._parameters, position)
            yield ball(name, self._parameters, rotation)
            return
        yield from motions.placed_at(position, rotation)
        for j in joints:
            to_anchor = [AxisMotion("slide", model.jnt_pos[j])]
            yield from motions.as_transforms(to_anchor)
            if model.jnt_type[j] == _JOINT.mjJNT_BALL:
                most = model.jnt_range[j, 1] if model.jnt_limited[j] else np.inf
                yield ball(self._names[j], self._parameters, most=most)
            else:
                yield from motions.as_transforms(self._hinge_or_slide(j))
            yield from motions.as_transforms(motions.undoing(to_anchor))

    def _hinge_or_slide(self, j: int) -> list[AxisMotion]:
        model, name, amount = self._model, self._names[j], self._amount(j, 0)
        lower, upper = model.jnt_range[j].tolist() if model.jnt_limited[j] else (-np.inf, np.inf)
        is_angle, zero = bool(model.jnt_type[j] == _JOINT.mjJNT_HINGE), self._zero(j)
        self._coordinates[name] = Coordinate(amount, is_angle, (lower, upper))
        if isinstance(amount, str):
            declare(self._parameters, name, Parameter(min(max(zero, lower), upper), lower, upper))
        step = AxisMotion("turn" if is_angle else "slide", model.jnt_axis[j], amount)
        return [step._replace(amount=-zero), step]

    def _amount(self, j: int, depth: int) -> Amount | Coupled:
        """Return a joint's value.

        An equality makes y − y₀ a polynomial in x − x₀, or a constant.
        """
        if j not in self._equalities:
            return self._names[j]
        if depth > _MAX_COUPLING_DEPTH:
            raise SettingError(f"joint {shown(self._names[j])}", "its equalities form a loop")
        e = self._equalities[j]
        coefficients, other = self._model.eq_data[e, 4::-1].tolist(), int(self._model.eq_obj2id[e])
        coefficients[-1] += self._zero(j)
        if other < 0:
            return float(coefficients[-1])
        curve = Curve((self._zero(other),), (tuple(coefficients),))
        source = self._amount(other, depth + 1)
        return float(curve(source)) if isinstance(source, float) else Coupled(source, curve)

    def _zero(self, j: int) -> float:
        """Return the joint's value where the model is drawn."""
        return float(self._model.qpos0[self._model.jnt_qposadr[j]])

    def _visuals(self) -> dict[int, list[Visual]]:
        model, visuals = self._model, defaultdict(list)
        for g in np.flatnonzero(model.geom_group < _HIDDEN_GROUP).tolist():
            x, y, z = 2 * model.geom_size[g]
            shapes: dict[int, tuple[Path | str, Any]] = {
                _GEOM.mjGEOM_SPHERE: ("sphere", (x, x, x)),
                _GEOM.mjGEOM_ELLIPSOID: ("sphere", (x, y, z)),
                _GEOM.mjGEOM_BOX: ("box", (x, y, z)),
                _GEOM.mjGEOM_CYLINDER: ("cylinder", (x, x, y)),
                _GEOM.mjGEOM_CAPSULE: ("cylinder", (x, x, y + x)),
            }
            found = self._meshes.get(g) or shapes.get(_GEOM(model.geom_type[g]))
            if found and (isinstance(found[0], str) or found[0].is_file()):
                pose = np.append(model.geom_pos[g], rotations.from_w_first(model.geom_quat[g]))
                material = model.geom_matid[g]
                colour = model.mat_rgba[material] if material >= 0 else model.geom_rgba[g]
                visuals[model.geom_bodyid[g]].append(
                    Visual.at(found[0], pose, found[1], colour[:3])
                )
        return visuals
