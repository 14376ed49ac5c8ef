"""A cycle from a bag and a URDF, with a frame for each link."""

import logging
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PlainValidator, ValidationInfo

from ouro_bag.reader import open_bag
from ouro_bag.series import Series
from ouro_cable.errors import SceneError
from ouro_cable.motion.bag_motion import Recording, read_description, read_recording
from ouro_cable.motion.cycle import Cycle, cycle_of_motions
from ouro_cable.settings import NonNegative
from ouro_common.arrays import Array
from ouro_common.poses import IDENTITY, compose, invert
from ouro_common.schema import Name, Settings, parse
from ouro_common.urdf import Joint, Urdf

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
        return series.at(times) if series else np.zeros(len(times))

    def poses(self, link: str, times: Array) -> Array:
        def positions(joint: Joint) -> Array:
            return self.position(joint.driver, times)

        pose = np.tile(IDENTITY, (len(times), 1))
        for first_s, cycle in self.base:
            pose = compose(pose, cycle.poses("base", times - first_s))
        root = compose(pose, invert(self.urdf.pose(self.base_link, positions)))
        return compose(root, self.urdf.pose(link, positions))


def _in_folder(written: Any, info: ValidationInfo) -> Path:
    return Path(info.context or "", Path(parse(Name, written)).expanduser())


_Path = Annotated[Path, PlainValidator(_in_folder)]


class RobotCycle(Settings):
    """The keys of a `cycle` that moves a robot. Parse them with the scene's folder as context."""

    bag: _Path
    urdf: _Path | None = None
    namespace: Name | None = None
    joint_states: Name = "joint_states"
    odom: Name | None = None
    start_s: NonNegative = 0.0
    signals: dict[Name, Any] = Field({})
    packages: dict[Name, _Path] = Field({})
    convex_hulls: bool = False

    def read(self) -> tuple[Cycle, Urdf]:
        with open_bag(self.bag, self.namespace, [self.joint_states]) as bag:
            if self.urdf:
                urdf = Urdf.load(self.urdf)
            elif description := read_description(bag):
                urdf = Urdf(description, f"robot_description in {bag.path}")
            else:
                reason = f"is required, since {bag.path} has no robot_description"
                raise SceneError("cycle.urdf", reason)
            recording = read_recording(bag, urdf.links, self.joint_states, self.odom)
        _check_joints(urdf, recording)
        start_s, end_s = self.start_s, recording.duration_s
        if start_s > end_s:
            raise SceneError("cycle.start_s", f"must be at most {end_s:g}, not {start_s:g}")
        robot = RecordedRobot.of(urdf, recording)

        def poses(link: str, times: Array) -> Array:
            return robot.poses(link, times + start_s)

        signals = {
            name: np.c_[series.times - start_s, series.values][series.times <= end_s]
            for name, series in recording.signals.items()
        }
        motions = {link: partial(poses, link) for link in urdf.links}
        return cycle_of_motions(motions, signals | self.signals, end_s - start_s), urdf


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
