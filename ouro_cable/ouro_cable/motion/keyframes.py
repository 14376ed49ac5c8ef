"""Read a cycle that a scene file writes as keyframes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from scipy.interpolate import CubicSpline

from ouro_cable.lines import bracket
from ouro_cable.motion.cycle import Cycle, PosePath, cycle_of_motions
from ouro_cable.motion.sampling import Jump
from ouro_cable.settings import NonNegative, PoseSettings, shorthand
from ouro_common.arrays import Array
from ouro_common.errors import SettingError, unknown
from ouro_common.poses import IDENTITY, angle_between, blend, compose
from ouro_common.rotations import from_rpy
from ouro_common.schema import Name, Schema, one_of, parse

MAX_PARENTS = 64


Ease = Annotated[str, one_of("linear", "smooth", "spline")]


def eased(key_times: Array, rows: Array, ease: str, times: Array) -> Array:
    """Interpolate a row for each time, from a row for each keyframe."""
    if ease == "spline" and len(key_times) > 1:
        return CubicSpline(key_times, rows, bc_type="clamped")(times.clip(*key_times[[0, -1]]))
    before, after, share = bracket(key_times, times)
    share = _smoothly(share) if ease == "smooth" else share
    return rows[before] + share[:, None] * (rows[after] - rows[before])


def _smoothly(share: Array) -> Array:
    return share**2 * (3 - 2 * share)


class _Keyframe(PoseSettings):
    time_s: NonNegative | None = None


class _KeyedFrame(Schema):
    keyframes: tuple[_Keyframe, ...]
    parent: Name = ""
    ease: Ease = "linear"
    repeat: bool = False


_KeyedFrames = dict[Name, Annotated[_KeyedFrame, shorthand("keyframes")]]


@dataclass(frozen=True, eq=False)
class _Keyframes:
    times: Array
    positions: Array
    rotations: Array  # These are quaternions, or roll, pitch and yaw in degrees.
    ease: str
    repeat: bool

    def __call__(self, times: Array) -> Array:
        first, last = self.times[0], self.times[-1]
        if self.repeat and last > first:
            times = np.where(times > last, first + (times - first) % (last - first), times)
        before, after, share = bracket(self.times, times)
        share = _smoothly(share) if self.ease == "smooth" else share
        if self.rotations.shape[1] == 3:
            rotations = from_rpy(np.radians(eased(self.times, self.rotations, self.ease, times)))
        else:
            poses = np.c_[self.positions, self.rotations]
            rotations = blend(poses[before], poses[after], share)[:, 3:]
        return np.c_[eased(self.times, self.positions, self.ease, times), rotations]


def read_keyframes(frames: Any, signals: Any) -> Cycle:
    written: dict[str, _KeyedFrame] = parse(_KeyedFrames, frames, "cycle.frames")
    own = {name: _fill_in(f, f"cycle.frames.{name}.keyframes") for name, f in written.items()}

    def motion(name: str, depth: int = 0) -> PosePath:
        parent, key = written[name].parent, f"cycle.frames.{name}.parent"
        if not parent:
            return own[name]
        if parent not in own:
            raise unknown("frame", parent, own, key)
        if depth == MAX_PARENTS:
            raise SettingError(key, f"the parents form a loop, or a chain of over {MAX_PARENTS}")
        carrier = motion(parent, depth + 1)
        return lambda times: compose(carrier(times), own[name](times))

    def jump(name: str) -> Jump | None:
        """Find where a frame, or its parent, repeats from another pose than it ended in."""
        frame, parent = own[name], written[name].parent
        jumps = [jump(parent)] if parent else []
        start, end = frame(frame.times[[0, -1]]) if frame.repeat else (IDENTITY, IDENTITY)
        if not np.allclose(start[:3], end[:3]) or angle_between(start, end) > 1e-6:
            reason = f"{name!r} repeats by jumping from its last keyframe to its first"
            jumps.append(Jump(float(frame.times[-1]), reason))
        return min(filter(None, jumps), default=None)

    duration_s = max((float(frame.times[-1]) for frame in own.values()), default=0.0)
    motions = {name: motion(name) for name in own}
    return cycle_of_motions(motions, signals, duration_s, {name: jump(name) for name in own})


def keyframe_times(written: Sequence[float | None], key: str) -> Array:
    """Check the times of keyframes. Only the first may be left out, and is then zero."""
    if not written:
        raise SettingError(key, "needs at least one keyframe")
    times = [written[0] or 0.0]
    for index, time_s in enumerate(written[1:], start=1):
        if time_s is None or time_s <= times[-1]:
            reason = f"must be given, and later than the keyframe before, at {times[-1]:g}"
            raise SettingError(f"{key}[{index}].time_s", reason)
        times.append(time_s)
    return np.array(times)


def _fill_in(frame: _KeyedFrame, key: str) -> _Keyframes:
    """Fill in what each keyframe leaves out from the one before."""
    times = keyframe_times([keyframe.time_s for keyframe in frame.keyframes], key)
    by_angles = any(keyframe.rpy_deg is not None for keyframe in frame.keyframes)
    positions, rotations = [np.zeros(3)], [np.zeros(3) if by_angles else IDENTITY[3:]]
    for index, keyframe in enumerate(frame.keyframes):
        if by_angles and keyframe.quaternion is not None:
            reason = "use either quaternion or rpy_deg throughout a frame"
            raise SettingError(f"{key}[{index}].quaternion", reason)
        rotation = keyframe.rpy_deg if by_angles else keyframe.quaternion
        positions.append(positions[-1] if keyframe.position is None else keyframe.position)
        rotations.append(rotations[-1] if rotation is None else rotation)
    return _Keyframes(
        times, np.array(positions[1:]), np.array(rotations[1:]), frame.ease, frame.repeat
    )
