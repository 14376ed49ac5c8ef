"""A cycle written as keyframes, in a scene file."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation

from ouro_cable.errors import SceneError
from ouro_cable.fields import Fields, as_mapping, as_text, unknown
from ouro_cable.motion.cycle import Cycle, PosePath, cycle_of_motions
from ouro_cable.poses import Array, blend, compose

EASES = ("linear", "smooth", "spline")
MOST_PARENTS = 64


@dataclass(frozen=True, eq=False)
class _Keyframes:
    times: Array
    positions: Array
    rotations: Array  # Quaternions; or roll, pitch and yaw in degrees, which may pass a turn.
    ease: str
    repeat: bool

    def __call__(self, times: Array) -> Array:
        first, last = self.times[0], self.times[-1]
        if self.repeat and last > first:
            times = np.where(times > last, first + (times - first) % (last - first), times)
        place = np.interp(times, self.times, np.arange(len(self.times)))
        before = place.astype(int)
        after = np.minimum(before + 1, len(self.times) - 1)
        share = place - before
        if self.ease == "smooth":
            share = share**2 * (3 - 2 * share)

        def between(values: Array) -> Array:
            if self.ease == "spline" and last > first:
                return CubicSpline(self.times, values, bc_type="clamped")(times.clip(first, last))
            return values[before] + share[:, None] * (values[after] - values[before])

        if self.rotations.shape[1] == 3:
            rotations = Rotation.from_euler("xyz", between(self.rotations), degrees=True).as_quat()
        else:
            poses = np.c_[self.positions, self.rotations]
            rotations = blend(poses[before], poses[after], share)[:, 3:]
        return np.c_[between(self.positions), rotations]


@dataclass(frozen=True, eq=False)
class _Carried:
    parent: PosePath
    child: PosePath

    def __call__(self, times: Array) -> Array:
        return compose(self.parent(times), self.child(times))


def read_keyframes(frames: Any, signals: Any, key: str) -> Cycle:
    own: dict[str, _Keyframes] = {}
    parents: dict[str, str] = {}
    for written, settings in as_mapping(frames, f"{key}.frames").items():
        name = as_text(written, f"{key}.frames")
        fields = Fields(
            {"keyframes": settings} if isinstance(settings, list | tuple) else settings,
            f"{key}.frames.{name}",
            ("keyframes", "parent", "ease", "repeat"),
        )
        own[name] = _read_frame(fields)
        if "parent" in fields:
            parents[name] = fields.text("parent")

    def motion(name: str, depth: int = 0) -> PosePath:
        if name not in parents:
            return own[name]
        where = f"{key}.frames.{name}.parent"
        if parents[name] not in own:
            raise SceneError(where, unknown("frame", parents[name], own))
        if depth == MOST_PARENTS:
            raise SceneError(where, f"the parents form a loop, or a chain of over {MOST_PARENTS}")
        return _Carried(motion(parents[name], depth + 1), own[name])

    duration_s = max((float(frame.times[-1]) for frame in own.values()), default=0.0)
    return cycle_of_motions({name: motion(name) for name in own}, signals, duration_s)


def _read_frame(frame: Fields) -> _Keyframes:
    """What a keyframe leaves out stays as it was in the one before."""
    keys = [
        Fields(entry, key, ("time_s", "position", "quaternion", "rpy_deg"))
        for key, entry in frame.entries("keyframes")
    ]
    if not keys:
        raise frame.error("keyframes", "needs at least one keyframe")
    by_angles = any("rpy_deg" in key for key in keys)
    times: list[float] = []
    positions = [np.zeros(3)]
    rotations = [np.zeros(3) if by_angles else np.array([0.0, 0.0, 0.0, 1.0])]
    for key in keys:
        time = key.number("time_s", low=0) if times else key.number("time_s", 0.0, low=0)
        if times and time <= times[-1]:
            raise key.error("time_s", f"must be later than the keyframe before, at {times[-1]:g}")
        if by_angles and "quaternion" in key:
            raise key.error("quaternion", "use either quaternion or rpy_deg throughout a frame")
        times.append(time)
        positions.append(key.vector("position", positions[-1]))
        if by_angles:
            rotations.append(key.vector("rpy_deg", rotations[-1]))
        else:
            rotations.append(key.quaternion() if "quaternion" in key else rotations[-1])
    return _Keyframes(
        np.array(times),
        np.array(positions[1:]),
        np.array(rotations[1:]),
        frame.choice("ease", "linear", EASES),
        frame.flag("repeat"),
    )
