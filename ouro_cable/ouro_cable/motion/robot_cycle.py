"""A cycle from a bag and a URDF: a frame for each link, and the links' collision shapes."""

import logging
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ouro_cable.bag import open_bag
from ouro_cable.errors import SceneError
from ouro_cable.fields import Fields, as_mapping, as_text
from ouro_cable.motion.bag_motion import Recording, Series, read_description, read_recording
from ouro_cable.motion.cycle import Cycle, cycle_of_motions
from ouro_cable.poses import IDENTITY, Array, compose, invert
from ouro_cable.scene.shapes import Body
from ouro_cable.scene.urdf_bodies import Meshes, collision_bodies
from ouro_cable.urdf import MOST_BYTES, Joint, Urdf
from ouro_cable.yaml_file import decode

_KEYS = (
    *("bag", "urdf", "namespace", "joint_states", "odom", "start_s", "signals"),
    *("packages", "convex_hulls"),
)
_log = logging.getLogger("ouro_cable")


@dataclass(frozen=True, eq=False)
class RecordedRobot:
    """Joint positions are blended, not poses, so that links never part between samples."""

    urdf: Urdf
    joints: dict[str, Series]
    base_link: str
    base: list[tuple[float, Cycle]]  # Each has the frame "base", from its first time on.

    @classmethod
    def of(cls, urdf: Urdf, recording: Recording) -> "RecordedRobot":
        joints = dict(recording.joints)
        for joint in urdf.joints.values():
            if joint.kind == "continuous" and (series := joints.get(joint.name)):
                joints[joint.name] = Series(series.times, np.unwrap(series.values))
        base = [(float(s.times[0]), Cycle(s.times, {"base": s.values})) for s in recording.base]
        return cls(urdf, joints, recording.base_link or urdf.root, base)

    def position(self, joint: str, times: Array) -> Array:
        series = self.joints.get(joint)
        return np.interp(times, series.times, series.values) if series else np.zeros(len(times))

    def poses(self, link: str, times: Array) -> Array:
        def positions(joint: Joint) -> Array:
            return self.position(joint.driver, times)

        pose = np.tile(IDENTITY, (len(times), 1))
        for first_s, cycle in self.base:
            pose = compose(pose, cycle.poses("base", times - first_s))
        root = compose(pose, invert(self.urdf.pose(self.base_link, positions)))
        return compose(root, self.urdf.pose(link, positions))


def read_bag_cycle(settings: Any, folder: Path) -> tuple[Cycle, list[Body], dict[str, str]]:
    """The cycle, the URDF's bodies, and the reason for each link that cables cannot touch."""
    fields = Fields(settings, "cycle", _KEYS)
    namespace, odom = (fields.text(key) if key in fields else None for key in ("namespace", "odom"))
    joint_states = fields.text("joint_states", "joint_states")
    urdf_path = _path(folder, fields.text("urdf")) if "urdf" in fields else None
    with open_bag(_path(folder, fields.text("bag")), namespace, [joint_states]) as bag:
        if urdf_path:
            urdf = _read_urdf_file(urdf_path)
        elif description := read_description(bag):
            urdf = Urdf(description, f"robot_description in {bag.path}")
        else:
            raise fields.error("urdf", f"is required, since {bag.path} has no robot_description")
        recording = read_recording(bag, urdf.links, joint_states, odom)
    _check_joints(urdf, recording)

    start_s = fields.number("start_s", 0.0, low=0, high=recording.duration_s)
    robot = RecordedRobot.of(urdf, recording)

    def poses(link: str, times: Array) -> Array:
        return robot.poses(link, times + start_s)

    signals = {
        name: np.c_[series.times - start_s, series.values][series.times <= recording.duration_s]
        for name, series in recording.signals.items()
    }
    cycle = cycle_of_motions(
        {link: partial(poses, link) for link in urdf.links},
        signals | dict(as_mapping(fields.get("signals", {}), "cycle.signals")),
        recording.duration_s - start_s,
    )
    packages = {
        str(name): _path(folder, as_text(place, f"cycle.packages.{name}"))
        for name, place in as_mapping(fields.get("packages", {}), "cycle.packages").items()
    }
    meshes = Meshes(
        urdf_path.parent if urdf_path else folder, packages, fields.flag("convex_hulls")
    )
    return cycle, *collision_bodies(urdf, meshes)


def _path(folder: Path, written: str) -> Path:
    return folder / Path(written).expanduser()


def _read_urdf_file(path: Path) -> Urdf:
    if not path.is_file():
        raise SceneError("cycle.urdf", f"there is no file {path}")
    with path.open("rb") as file:
        return Urdf(decode(file.read(MOST_BYTES + 1)), str(path))


def _check_joints(urdf: Urdf, recording: Recording) -> None:
    drivers = list(dict.fromkeys(joint.driver for joint in urdf.joints.values() if joint.moves))
    missing = [name for name in drivers if name not in recording.joints]
    if missing and missing == drivers:
        raise SceneError(
            urdf.key,
            f"has the joints {', '.join(drivers[:12])}, but the bag has "
            f"{', '.join(list(recording.joints)[:12])}; give the URDF of the recorded robot",
        )
    missing += [j.name for j in urdf.joints.values() if j.kind in ("floating", "planar")]
    if missing:
        _log.warning("The bag has no position for %s, so they stay at zero.", ", ".join(missing))
