"""A scene: a cycle, the bodies that move with it, and the cables to replay against it."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from ouro_cable.errors import SceneError
from ouro_cable.fields import Fields, as_array, as_entries, as_number
from ouro_cable.files import read_arrays
from ouro_cable.motion.cycle import Cycle
from ouro_cable.motion.keyframes import read_keyframes
from ouro_cable.scene.cable import read_cable
from ouro_cable.scene.layout import lay_out
from ouro_cable.scene.shapes import Body
from ouro_cable.scene.surroundings import Surroundings, read_bodies, read_water
from ouro_cable.yaml_file import read_yaml

VERSION = 1
LONGEST_S = 86_400.0
_KEYS = ("version", "duration_s", "cycle", "bodies", "gravity_m_s2", "ground_z", "water", "cables")


class Scene:
    """The arguments are a scene file's keys. `folder` is where the files that they name are."""

    def __init__(
        self,
        *,
        cycle: Cycle | Mapping[str, Any] | None = None,
        duration_s: float | None = None,
        bodies: Sequence[Body | Mapping[str, Any]] = (),
        gravity_m_s2: Sequence[float] = (0.0, 0.0, -9.81),
        ground_z: float | None = None,
        water: Mapping[str, Any] | bool | None = None,
        cables: Sequence[Mapping[str, Any]] = (),
        folder: str | os.PathLike[str] = ".",
    ) -> None:
        self.cycle, link_bodies, unusable = _read_motion(cycle, Path(folder))
        self.duration_s = as_number(
            self.cycle.duration_s if duration_s is None else duration_s, "duration_s", 0, LONGEST_S
        )
        self._around = Surroundings(
            self.cycle,
            {body.name: body for body in link_bodies}
            | read_bodies(bodies, self.cycle, Path(folder)),
            as_array(gravity_m_s2, "gravity_m_s2", (3,), "three numbers, such as [0, 0, -9.81]"),
            None if ground_z is None else as_number(ground_z, "ground_z"),
            read_water(water),
            Path(folder),
            unusable,
        )
        self.bodies = tuple(self._around.bodies.values())
        names = set()
        for key, settings in as_entries(cables, "cables"):
            cable = read_cable(settings, key, self._around)
            lay_out(cable)  # Checks what only the nodes can show.
            name = cable.name
            if name in names:
                raise SceneError(f"{key}.name", f"there is already a cable named {name!r}")
            names.add(name)
        self.cables = [dict(settings) for settings in cables]

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a YAML scene file, and check all of it."""
        path = Path(path)
        written = read_yaml(path)
        try:
            fields = Fields(written or {}, "", _KEYS)
            if fields.count("version", VERSION, low=1) > VERSION:
                raise fields.error("version", f"is newer than {VERSION}; upgrade ouro to read it")
            if not fields.get("cables"):
                raise fields.error("cables", "needs at least one cable")
            if "duration_s" not in fields and "cycle" not in fields:
                raise fields.error("duration_s", "is required in a scene that has no cycle")
            settings = {key: fields.get(key) for key in _KEYS[1:] if key in fields}
            return cls(**settings, folder=path.parent)
        except SceneError as error:
            error.args = (f"{path}: {error}",)
            raise


def surroundings_of(scene: Scene) -> Surroundings:
    return scene._around


def _read_motion(settings: Any, folder: Path) -> tuple[Cycle, list[Body], dict[str, str]]:
    """The cycle and, if it is a bag's, what `read_bag_cycle` says of the robot's shapes."""
    keys = {str(key).strip().lower() for key in settings} if isinstance(settings, Mapping) else ()
    if "bag" in keys or "urdf" in keys:
        from ouro_cable.motion.robot_cycle import read_bag_cycle

        return read_bag_cycle(settings, folder)
    return _read_cycle(settings, folder), [], {}


def _read_cycle(settings: Any, folder: Path) -> Cycle:
    if isinstance(settings, Cycle):
        return settings
    fields = Fields(settings or {}, "cycle", ("frames", "signals", "times", "file", "bag", "urdf"))
    if "file" in fields:
        if len(settings) > 1:
            raise fields.error("file", "holds the whole cycle; leave out the other keys")
        return _read_cycle_file(folder / fields.text("file"))
    if "times" in fields:
        return Cycle(fields.get("times"), fields.get("frames", {}), fields.get("signals", {}))
    return read_keyframes(fields.get("frames", {}), fields.get("signals", {}), "cycle")


def _read_cycle_file(path: Path) -> Cycle:
    """An .npz file of `times`, `frames/NAME` and `signals/NAME`."""
    arrays = read_arrays(path, "a cycle")
    if "times" not in arrays:
        raise SceneError("cycle.file", f"{path} needs the arrays times, frames/NAME, signals/NAME")

    def group(prefix: str) -> dict[str, Any]:
        return {key[len(prefix) :]: rows for key, rows in arrays.items() if key.startswith(prefix)}

    return Cycle(arrays["times"], group("frames/"), group("signals/"))
