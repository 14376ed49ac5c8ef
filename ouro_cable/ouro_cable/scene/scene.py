"""A scene joins a cycle, the bodies that move with it, and the cables to replay against it."""

import copy
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from ouro_cable.motion.cycle import Cycle
from ouro_cable.motion.keyframes import read_keyframes
from ouro_cable.motion.robot_cycle import RobotCycle
from ouro_cable.motion.robot_path import RobotPath
from ouro_cable.scene.cable import check_unshared, read_cable
from ouro_cable.scene.layout import lay_out
from ouro_cable.scene.shapes import Body
from ouro_cable.scene.surroundings import Surroundings, Water, read_bodies
from ouro_cable.scene.tolerance import Tolerance, WrittenTolerance
from ouro_cable.scene.urdf_bodies import Meshes, collision_bodies
from ouro_cable.settings import ON_OR_OFF, Version, check_unique
from ouro_common.documents import check_version, read_yaml
from ouro_common.errors import SettingError, in_file, unknown
from ouro_common.files import read_arrays
from ouro_common.messages import collected
from ouro_common.schema import Name, Number, Schema, Vector, number, parse

VERSION = 2
MAX_DURATION_S = 86_400.0
_ROBOT_KEYS = {"bag", "urdf", "description", "joints", "fixed", "packages"}
_Duration = Annotated[float, number(0, MAX_DURATION_S)]


class _SceneSettings(Schema):
    """The parts that need the cycle are checked once it has been read."""

    version: Version = VERSION
    duration_s: _Duration | None = None
    cycle: Any = None
    bodies: tuple[Any, ...] = ()
    gravity_m_s2: Vector = np.array([0.0, 0.0, -9.81])
    ground_z: Number | None = None
    water: Annotated[Water | None, ON_OR_OFF] = None
    tolerance: WrittenTolerance | None = None
    repeat: bool | None = None
    cables: tuple[Any, ...]


class _CycleSettings(Schema):
    frames: Any = Field({})
    signals: Any = Field({})
    times: Any = None
    file: Name = ""
    bag: None = None  # With one of these, the cycle is a robot's, and has other keys.
    urdf: None = None
    joints: None = None


class Scene:
    """A scene holds everything that a replay needs. The arguments are a scene file's keys.

    Args:
        cycle: The motion: a `Cycle`, or the keys of one. Without it, nothing moves.
        duration_s: How long to replay, in seconds; by default, the cycle's length.
        bodies: Shapes that are fixed, or that ride on the cycle's frames.
        gravity_m_s2: In m/s², in the world's axes.
        ground_z: The height of a floor, in metres.
        water: The keys of the water that the cables are in, or True for still sea water.
        tolerance: The keys of how far the fitted cables may differ from these, or False for none.
        repeat: Whether a check plays the cycle over and over; by default, if its motion closes.
        cables: The keys of each cable.
        folder: Where the files that these settings name are sought.

    Attributes:
        files: Every file that was read for it.
        warnings: What was assumed while reading them, such as a joint that stays at zero.

    Raises:
        SceneError: A setting is unknown or impossible.
    """

    def __init__(
        self,
        *,
        cycle: Cycle | Mapping[str, Any] | None = None,
        duration_s: float | None = None,
        bodies: Sequence[Body | Mapping[str, Any]] = (),
        gravity_m_s2: Sequence[float] = (0.0, 0.0, -9.81),
        ground_z: float | None = None,
        water: Mapping[str, Any] | bool | None = None,
        tolerance: Mapping[str, Any] | bool | None = None,
        repeat: bool | None = None,
        cables: Sequence[Mapping[str, Any]] = (),
        folder: str | os.PathLike[str] = ".",
    ) -> None:
        around = {"gravity_m_s2": gravity_m_s2, "ground_z": ground_z, "water": water}
        checks = {"tolerance": tolerance, "repeat": repeat}
        written = _SceneSettings.parse({"bodies": bodies, "cables": cables, **around, **checks})
        self.tolerance, self.repeat = written.tolerance or Tolerance(), written.repeat
        with collected() as self.warnings:
            self.cycle, self.files, robot, link_bodies, unusable = _read_motion(cycle, Path(folder))
        duration_s = self.cycle.duration_s if duration_s is None else duration_s
        self.duration_s: float = parse(_Duration, duration_s, "duration_s")
        self._around = Surroundings(
            self.cycle,
            {body.name: body for body in link_bodies}
            | read_bodies(written.bodies, self.cycle, Path(folder)),
            written.gravity_m_s2,
            written.ground_z,
            written.water,
            Path(folder),
            unusable,
            robot,
        )
        self.bodies = tuple(self._around.bodies.values())
        self.files += [body.shape.file for body in self.bodies if body.shape.file]
        self._take(written.cables)

    def with_cables(self, cables: Sequence[Mapping[str, Any]]) -> Self:
        """Return the same scene with other cables, without reading its motion or meshes again.

        Args:
            cables: The keys of each cable.
        """
        scene = copy.copy(self)
        scene._take(cables)
        return scene

    def _take(self, cables: Sequence[Mapping[str, Any]]) -> None:
        read = [read_cable(each, f"cables[{i}]", self._around) for i, each in enumerate(cables)]
        names = [cable.name for cable in read]
        for index, cable in enumerate(read):
            check_unshared(cable, read[:index])
            lay_out(cable)  # This checks what only the nodes can show.
            for name in set(cable.may_touch).difference(names):
                raise unknown("cable", name, names, f"{cable.key}.may_touch")
        check_unique("cable", ((cable.key, cable.name) for cable in read))
        meshes = [body.shape.file for c in read for body in c.colliders if body.shape.file]
        self.files = list(dict.fromkeys([*self.files, *meshes]))
        self.cables = [dict(settings) for settings in cables]

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a YAML scene file, and check all of it.

        Args:
            path: The file. Files that it names are sought from its folder.
        """
        return cls.from_document(read_yaml(Path(path)), Path(path))

    @classmethod
    def from_document(cls, document: Any, path: Path) -> Self:
        """Check a scene file's content, which may have been changed since it was read.

        Args:
            document: The mapping that the file holds.
            path: The file, for messages and for the files that it names.
        """
        with in_file(path):
            written = _SceneSettings.parse(document or {})
            check_version(written.version, VERSION, path, "scene")
            if not written.cables:
                raise SettingError("cables", "needs at least one cable")
            if written.duration_s is None and written.cycle is None:
                raise SettingError("duration_s", "is required in a scene that has no cycle")
            settings = {key: value for key, value in written if key != "version"}
            cycle = lower_keys(written.cycle)
            if written.version == 1 and cycle.keys() & _ROBOT_KEYS and "fixed" not in cycle:
                # In version 1, a joint that the motion left out stayed at zero.
                settings["cycle"] = {**written.cycle, "fixed": True}
            scene = cls(**settings, folder=path.parent)
        scene.files.append(path)
        return scene


def surroundings_of(scene: Scene) -> Surroundings:
    return scene._around


def lower_keys(settings: Any) -> dict[str, Any]:
    """Return a mapping with its keys as they are understood, or {} for anything else."""
    items = settings.items() if isinstance(settings, Mapping) else ()
    return {str(key).strip().lower(): value for key, value in items if value is not None}


def _read_motion(
    settings: Any, folder: Path
) -> tuple[Cycle, list[Path], RobotPath | None, list[Body], dict[str, str]]:
    """Return the cycle and its files; and for a robot's, the robot and its `collision_bodies`."""
    if isinstance(settings, Cycle):
        return settings, [], None, [], {}
    if not lower_keys(settings).keys() & _ROBOT_KEYS:
        return *_read_cycle(settings or {}, folder), None, [], {}
    written = RobotCycle.parse(settings, "cycle", context=folder)
    cycle, robot = written.read(folder)
    mesh_folder = written.urdf.parent if written.urdf else folder
    meshes = Meshes(mesh_folder, written.packages, written.convex_hulls)
    return cycle, written.files(folder), robot, *collision_bodies(robot.urdf, meshes)


def _read_cycle(settings: Any, folder: Path) -> tuple[Cycle, list[Path]]:
    written = _CycleSettings.parse(settings, "cycle")
    if written.file:
        if len(settings) > 1:
            raise SettingError("cycle.file", "holds the whole cycle; leave out the other keys")
        return _read_cycle_file(folder / written.file), [folder / written.file]
    if written.times is not None:
        return Cycle(written.times, written.frames, written.signals), []
    return read_keyframes(written.frames, written.signals), []


def _read_cycle_file(path: Path) -> Cycle:
    """Read an .npz file of `times`, `frames/NAME` and `signals/NAME`."""
    arrays = read_arrays(path, "a cycle")
    if "times" not in arrays:
        reason = f"{path} needs the arrays times, frames/NAME, signals/NAME"
        raise SettingError("cycle.file", reason)

    def group(prefix: str) -> dict[str, Any]:
        return {key[len(prefix) :]: rows for key, rows in arrays.items() if key.startswith(prefix)}

    return Cycle(arrays["times"], group("frames/"), group("signals/"))
