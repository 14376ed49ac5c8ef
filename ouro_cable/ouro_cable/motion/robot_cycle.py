"""Make a cycle with a frame for each link of a URDF, moved by a bag, a CSV file or keyframes."""

import math
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, PlainValidator, ValidationInfo, model_validator

from ouro_bag.reader import open_bag
from ouro_bag.series import Series
from ouro_cable.motion.bag_motion import bag_files, read_description, read_recording
from ouro_cable.motion.cycle import Cycle, cycle_of_motions
from ouro_cable.motion.joint_table import read_joint_table
from ouro_cable.motion.keyframes import Ease, eased, keyframe_times
from ouro_cable.motion.robot_path import RobotPath, drivers, from_samples
from ouro_cable.settings import NonNegative
from ouro_common.arrays import Array
from ouro_common.errors import SettingError, unknown
from ouro_common.messages import warn
from ouro_common.schema import Name, Number, Schema, parse
from ouro_common.urdf import Joint, Urdf
from ouro_common.wording import listing

_MAX_ANGLE_RAD = 4.5 * math.pi  # A revolute joint that turns further is taken to be in degrees.


def _in_folder(written: Any, info: ValidationInfo) -> Path:
    return Path(
        info.context or "",
        Path(written if isinstance(written, Path) else parse(Name, written)).expanduser(),
    )


_Path = Annotated[Path, PlainValidator(_in_folder)]


class RobotCycle(Schema):
    """These keys of a `cycle` move a robot. Parse them with the scene's folder as context."""

    bag: _Path | None = None
    urdf: _Path | None = None
    description: str = ""  # This text of a URDF takes the place of the file's or the bag's.
    joints: Any = None  # It is a CSV file, or keyframes.
    degrees: bool = False
    ease: Ease = "smooth"
    namespace: Name | None = None
    joint_states: Name = "joint_states"
    odom: Name | None = None
    start_s: NonNegative = 0.0
    signals: dict[Name, Any] = Field({})
    packages: dict[Name, _Path] = Field({})
    convex_hulls: bool = False

    @model_validator(mode="after")
    def _has_one_motion(self) -> Self:
        misplaced = (
            {"joints", "degrees", "ease"} if self.bag else {"namespace", "joint_states", "odom"}
        )
        for name in sorted(misplaced & self.model_fields_set):
            raise SettingError(name, f"{'does not apply to' if self.bag else 'needs'} a bag")
        if not (self.bag or self.urdf or self.description):
            raise SettingError("urdf", "is required, unless a bag or a running robot gives it")
        return self

    def files(self, folder: Path) -> list[Path]:
        """List the files that `read` opens."""
        has_table = isinstance(self.joints, str | Path)
        table = [folder / Path(self.joints).expanduser()] if has_table else []
        return [*table, *filter(None, [self.urdf]), *(bag_files(self.bag) if self.bag else ())]

    def read(self, folder: Path) -> tuple[Cycle, RobotPath]:
        signals: dict[str, Any] = {}
        if self.bag:
            robot, end_s, signals = self._from_bag(self.bag)
        elif isinstance(self.joints, str | Path):
            robot, end_s = self._from_table(folder / Path(self.joints).expanduser())
        else:
            robot, end_s = self._from_keyframes([{}] if self.joints is None else self.joints)
        if self.start_s > end_s:
            raise SettingError("cycle.start_s", f"must be at most {end_s:g}, not {self.start_s:g}")
        motions = {link: partial(robot.poses, link) for link in robot.urdf.links}
        jumps = {link: robot.first_jump(link) for link in robot.urdf.links}
        return cycle_of_motions(motions, signals | self.signals, end_s - self.start_s, jumps), robot

    def _read_urdf(self) -> Urdf:
        if self.urdf and not self.description:
            return Urdf.load(self.urdf)
        return Urdf(self.description, "robot_description")

    def _from_bag(self, path: Path) -> tuple[RobotPath, float, dict[str, Any]]:
        with open_bag(path, self.namespace, [self.joint_states]) as bag:
            if self.urdf or self.description:
                urdf = self._read_urdf()
            elif description := read_description(bag):
                urdf = Urdf(description, f"robot_description in {bag.path}")
            else:
                reason = f"is required, since {bag.path} has no robot_description"
                raise SettingError("cycle.urdf", reason)
            found = read_recording(bag, urdf.links, self.joint_states, self.odom)
        _check_joints(urdf, found.joints, "the bag")
        samples = dict(found.joints)
        for name, joint in drivers(urdf).items():
            if joint.kind == "continuous" and name in samples:
                samples[name] = Series(samples[name].times, np.unwrap(samples[name].values))
        signals = {
            name: np.c_[series.times - self.start_s, series.values][
                series.times <= found.duration_s
            ]
            for name, series in found.signals.items()
        }
        robot = from_samples(urdf, samples, self.start_s, found.base_link, found.base)
        return robot, found.duration_s, signals

    def _from_table(self, path: Path) -> tuple[RobotPath, float]:
        urdf = self._read_urdf()
        turning = [name for name, joint in drivers(urdf).items() if joint.kind != "prismatic"]
        samples = read_joint_table(path, drivers(urdf), turning if self.degrees else ())
        _check_joints(urdf, samples, str(path))
        for name, series in samples.items():
            _check_radians(drivers(urdf)[name], series.values)
        end_s = max((float(series.times[-1]) for series in samples.values()), default=0.0)
        return from_samples(urdf, samples, self.start_s), end_s

    def _from_keyframes(self, written: Any) -> tuple[RobotPath, float]:
        """Read keyframes. What one leaves out stays as it was, and starts at zero."""
        urdf = self._read_urdf()
        joints = drivers(urdf)
        times, rows = [], [dict.fromkeys(joints, 0.0)]
        for index, keyframe in enumerate(parse(list[dict[Name, Any]], written, "cycle.joints")):
            key = f"cycle.joints[{index}]"
            times.append(parse(NonNegative | None, keyframe.pop("time_s", None), f"{key}.time_s"))
            rows.append(rows[-1] | _positions(keyframe, joints, key))
        key_times = keyframe_times(times, "cycle.joints") - self.start_s
        curves = {}
        for name, joint in joints.items():
            values = np.array([row[name] for row in rows[1:]])
            values = np.radians(values) if self.degrees and joint.kind != "prismatic" else values
            _check_radians(joint, values)
            curves[name] = partial(_eased_joint, key_times, values, self.ease)
        return RobotPath(urdf, curves), float(key_times[-1]) + self.start_s


def _eased_joint(key_times: Array, values: Array, ease: str, times: Array) -> Array:
    return eased(key_times, values[:, None], ease, times)[:, 0]


def _positions(keyframe: dict[str, Any], joints: Collection[str], key: str) -> dict[str, float]:
    """Read a keyframe's joints by name, or as a list of `positions` in the URDF's order."""
    listed = parse(list[Number], keyframe.pop("positions", []), f"{key}.positions")
    if listed and len(listed) != len(joints):
        reason = f"needs {len(joints)} numbers, for {listing(joints, 12)}; not {len(listed)}"
        raise SettingError(f"{key}.positions", reason)
    for name in keyframe.keys() - joints:
        raise unknown("joint", name, ["time_s", "positions", *joints], key)
    return dict(zip(joints, listed, strict=False)) | parse(dict[str, Number], keyframe, key)


def _check_radians(joint: Joint, values: Array) -> None:
    if joint.kind == "revolute" and (widest := np.abs(values).max()) > _MAX_ANGLE_RAD:
        reason = f"turns {joint.name} to {widest:g} rad; if that is in degrees, add degrees: true"
        raise SettingError("cycle.joints", reason)


def _check_joints(urdf: Urdf, found: Collection[str], source: str) -> None:
    wanted = list(drivers(urdf))
    missing = [name for name in wanted if name not in found]
    if missing and missing == wanted:
        raise SettingError(
            urdf.key,
            f"has the joints {listing(wanted, 12)}, but {source} has {listing(found, 12)}; give "
            "the URDF of the recorded robot",
        )
    missing += [j.name for j in urdf.joints.values() if j.kind in ("floating", "planar")]
    if missing:
        warn(f"There is no position for {listing(missing, 40)} in {source}, so they stay at zero.")
