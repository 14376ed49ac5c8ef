"""Make a cycle with a frame for each link of a URDF, moved by a bag, a CSV file or keyframes."""

import difflib
import math
import re
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import (
    BeforeValidator,
    Field,
    PlainValidator,
    PrivateAttr,
    ValidationInfo,
    model_validator,
)

from ouro_bag.reader import open_bag
from ouro_bag.series import Series
from ouro_cable.motion.bag_motion import bag_files, read_description, read_recording
from ouro_cable.motion.cycle import Cycle, cycle_of_motions
from ouro_cable.motion.joint_table import TIME, TableColumn, read_table
from ouro_cable.motion.keyframes import Ease, eased, keyframe_times
from ouro_cable.motion.robot_path import RobotPath, drivers, from_samples, limits_of
from ouro_cable.settings import NonNegative, shorthand
from ouro_common.arrays import Array
from ouro_common.errors import SettingError, unknown
from ouro_common.messages import warn
from ouro_common.models.urdf import Joint, Urdf
from ouro_common.schema import Name, Number, Schema, parse
from ouro_common.wording import listing, quoted

_MAX_ANGLE_RAD = 4.5 * math.pi  # A revolute joint that turns further is taken to be in degrees.
# Limits are written rounded, as 3.14, so a keyframe may pass one by this much.
_LIMIT_SLACK_RAD = 0.01
_LIMIT_SLACK_M = 0.001
_MAX_TRAVEL_RATIO = 1.5  # A log that covers more of a joint's range is in another unit.


def _in_folder(written: Any, info: ValidationInfo) -> Path:
    return Path(
        info.context or "",
        Path(written if isinstance(written, Path) else parse(Name, written)).expanduser(),
    )


def _at_zero(written: Any) -> Any:
    """Let fixed joints be a list of names, each of which is then at zero."""
    names = [written] if isinstance(written, str) else written
    return dict.fromkeys(map(str, names), 0.0) if isinstance(names, list | tuple) else names


_Path = Annotated[Path, PlainValidator(_in_folder)]
_Fixed = Annotated[dict[Name, Number], BeforeValidator(_at_zero)]


class RobotCycle(Schema):
    """These keys of a `cycle` move a robot. Parse them with the scene's folder as context."""

    bag: _Path | None = None
    urdf: _Path | None = None
    description: str = ""  # This text of a URDF takes the place of the file's or the bag's.
    xacro_args: dict[Name, Any] = Field({})
    joints: Any = None  # It is a CSV file, or keyframes.
    columns: dict[Name, Annotated[TableColumn, shorthand("column")]] = Field({})
    fixed: Any = Field({})  # It places joints that the motion leaves out; True puts all at zero.
    degrees: bool = False
    ease: Ease = "smooth"
    namespace: Name | None = None
    joint_states: Name = "joint_states"
    odom: Name | None = None
    start_s: NonNegative = 0.0
    signals: dict[Name, Any] = Field({})
    packages: dict[Name, _Path] = Field({})
    convex_hulls: bool = False
    _included: list[Path] = PrivateAttr(default_factory=list)

    @model_validator(mode="after")
    def _has_one_motion(self) -> Self:
        misplaced = (
            {"joints", "degrees", "ease"} if self.bag else {"namespace", "joint_states", "odom"}
        )
        for name in sorted(misplaced & self.model_fields_set):
            raise SettingError(name, f"{'does not apply to' if self.bag else 'needs'} a bag")
        if self.xacro_args and not self._is_xacro:
            raise SettingError("xacro_args", "needs a urdf whose name ends in .xacro")
        if self.columns and not isinstance(self.joints, str | Path):
            raise SettingError("columns", "needs a CSV file, as joints")
        if not (self.bag or self.urdf or self.description):
            raise SettingError("urdf", "is required, unless a bag or a running robot gives it")
        return self

    @property
    def _is_xacro(self) -> bool:
        return self.urdf is not None and self.urdf.suffix.lower() == ".xacro"

    def files(self, folder: Path) -> list[Path]:
        """List the files that `read` has opened."""
        has_table = isinstance(self.joints, str | Path)
        table = [folder / Path(self.joints).expanduser()] if has_table else []
        robot = [*filter(None, [self.urdf]), *self._included]
        return [*table, *robot, *(bag_files(self.bag) if self.bag else ())]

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
        if self.description or not self.urdf:
            return Urdf(self.description, "robot_description")
        if not self._is_xacro:
            return Urdf.load(self.urdf)
        from ouro_cable.motion.xacro_file import expand

        arguments = {
            name: str(value).lower() if isinstance(value, bool) else str(value)
            for name, value in self.xacro_args.items()
        }
        urdf, self._included[:] = expand(self.urdf, arguments, self.packages)
        return urdf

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
        fixed = self._check_joints(urdf, found.joints, found.joints, "the bag")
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
        robot = from_samples(urdf, samples, fixed, self.start_s, found.base_link, found.base)
        return robot, found.duration_s, signals

    def _from_table(self, path: Path) -> tuple[RobotPath, float]:
        urdf = self._read_urdf()
        joints, fixed = drivers(urdf), self._fixed(urdf)
        for name in self.columns.keys() - {TIME, *joints}:
            raise unknown("joint", name, [TIME, *joints], "cycle.columns")
        kinds = {
            name: "length" if joints[name].kind == "prismatic" else "angle"
            for name in sorted(joints, key=lambda name: _depth(urdf, joints[name]))
        }
        still = () if self.fixed is True else fixed
        samples, unread = read_table(path, kinds, self.columns, self.degrees, still)
        self._check_joints(urdf, samples, unread, str(path))
        robot = from_samples(urdf, samples, fixed, self.start_s)
        for name, series in samples.items():
            _check_radians(joints[name], series.values)
            lower, upper = limits_of(urdf, name)
            travel = np.ptp(robot.position(name, series.times - self.start_s))
            if travel > _MAX_TRAVEL_RATIO * (upper - lower):
                raise SettingError(
                    "cycle.joints",
                    f"moves {name} over {travel:g}, but its limits are {lower:g} to {upper:g}. "
                    "Give its unit, in its heading or in cycle.columns",
                )
        return robot, max(float(series.times[-1]) for series in samples.values())

    def _from_keyframes(self, written: Any) -> tuple[RobotPath, float]:
        """Read keyframes. What one leaves out stays as it was, and starts at zero."""
        urdf = self._read_urdf()
        joints, fixed = drivers(urdf), self._fixed(urdf)
        times, rows = [], list[dict[str, float]]([{}])
        for index, keyframe in enumerate(parse(list[dict[Name, Any]], written, "cycle.joints")):
            key = f"cycle.joints[{index}]"
            times.append(parse(NonNegative | None, keyframe.pop("time_s", None), f"{key}.time_s"))
            rows.append(rows[-1] | _positions(keyframe, joints, key))
        key_times = keyframe_times(times, "cycle.joints") - self.start_s
        curves = {}
        for name, joint in joints.items():
            values = self._in_si(joint, np.array([row.get(name, math.nan) for row in rows[1:]]))
            values = np.nan_to_num(values, nan=fixed.get(name, 0.0))
            _check_radians(joint, values)
            curves[name] = partial(_eased_joint, key_times, values, self.ease)
            if self.joints is not None:
                # A spline may swing past a limit between its keyframes.
                between = np.linspace(key_times[:-1], key_times[1:], 17).ravel()
                for at in (key_times, between) if self.ease == "spline" else (key_times,):
                    self._check_limits(urdf, joint, curves[name](at), at + self.start_s)
        return RobotPath(urdf, curves, fixed=fixed), float(key_times[-1]) + self.start_s

    def _in_si(self, joint: Joint, values: Array) -> Array:
        return np.radians(values) if self.degrees and joint.kind != "prismatic" else values

    def _check_limits(self, urdf: Urdf, joint: Joint, values: Array, times: Array | None) -> None:
        """Refuse positions that the joint cannot reach. Without times, it is a fixed one."""
        lower, upper = limits_of(urdf, joint.name)
        excess = np.maximum(lower - values, values - upper)
        slides = joint.kind == "prismatic"
        if excess.max(initial=0.0) > (_LIMIT_SLACK_M if slides else _LIMIT_SLACK_RAD):
            unit = " m" if slides else "°" if self.degrees else " rad"
            worst, low, high = [values[excess.argmax()], lower, upper] / self._in_si(
                joint, np.ones(3)
            )
            when = "" if times is None else f" at {times[excess.argmax()]:g} s"
            raise SettingError(
                "cycle.fixed" if times is None else "cycle.joints",
                f"puts {joint.name} at {worst:.4g}{unit}{when}, but the URDF limits it to "
                f"{low:.4g} to {high:.4g}{unit}. Give a position within that",
            )

    def _fixed(self, urdf: Urdf) -> dict[str, float]:
        """Return the position, in SI units, of each joint that needs no motion."""
        joints = _free_joints(urdf)
        if isinstance(self.fixed, bool):
            return dict.fromkeys(joints if self.fixed else (), 0.0)
        fixed = {}
        for name, written in parse(_Fixed, self.fixed, "cycle.fixed").items():
            if name not in joints:
                raise unknown("joint", name, joints, "cycle.fixed")
            if written and not joints[name].moves:
                raise SettingError(f"cycle.fixed.{name}", f"must be 0: it is {joints[name].kind}")
            position = self._in_si(joints[name], np.array([written]))
            self._check_limits(urdf, joints[name], position, None)
            fixed[name] = float(position[0])
        return fixed

    def _check_joints(
        self, urdf: Urdf, found: Collection[str], others: Collection[str], source: str
    ) -> dict[str, float]:
        """Return the fixed joints, and refuse any other that the motion leaves out."""
        joints, fixed = _free_joints(urdf), self._fixed(urdf)
        if drivers(urdf) and not joints.keys() & set(found):
            raise SettingError(
                urdf.key,
                f"has the joints {listing(joints, 12)}, but {source} has "
                f"{listing(found, 12) or 'no positions'}; give the URDF of the recorded robot",
            )
        missing = [n for n in joints if n not in found and (self.fixed is True or n not in fixed)]
        known = {joint.name for joint in urdf.joints.values()}
        strangers = [other for other in others if other not in known]
        alike = ((other, name) for name in missing for other in strangers if _is_like(other, name))
        hint = next((f" Is {quoted(other)} meant for {name}?" for other, name in alike), "")
        if missing and (hint or self.fixed is not True):
            raise SettingError(
                "cycle",
                f"there is no position for {listing(missing, 40)} in {source}.{hint} Mend the "
                "names; or declare what does not move, by adding to the cycle "
                f"fixed: {{{listing((f'{name}: 0' for name in missing), 40)}}}",
            )
        if missing:
            names = listing(missing, 40)
            warn(f"There is no position for {names} in {source}, so they stay at zero.")
        return fixed


def _is_like(written: str, joint: str) -> bool:
    """Say whether a name is a joint's misspelt, or with more words."""
    written, joint = written[:200].casefold(), joint.casefold()
    has_it = re.search(rf"(?<![a-z0-9]){re.escape(joint)}(?![a-z0-9])", written)
    return bool(has_it or difflib.get_close_matches(joint, [written], cutoff=0.75))


def _free_joints(urdf: Urdf) -> dict[str, Joint]:
    loose = (joint for joint in urdf.joints.values() if joint.kind in ("floating", "planar"))
    return drivers(urdf) | {joint.name: joint for joint in loose}


def _depth(urdf: Urdf, joint: Joint) -> int:
    depth, link = 0, joint.parent
    while link in urdf.joints:
        depth, link = depth + 1, urdf.joints[link].parent
    return depth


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
