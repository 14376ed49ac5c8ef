"""Place a robot's links over time. Joints are interpolated, not poses, so links never part."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ouro_bag.series import Series
from ouro_cable.motion.cycle import SampledPoses
from ouro_cable.motion.renewals import Renewals
from ouro_cable.motion.sampling import MAX_SPEED, Jump, find_jumps, smooth_curve
from ouro_common.arrays import Array, Indices
from ouro_common.messages import warn
from ouro_common.models.urdf import Joint, Urdf
from ouro_common.poses import IDENTITY, compose, invert
from ouro_common.rotations import TURN, wrap

Curve = Callable[[Array], Array]
_OVERSPEED = 1.5  # A joint may pass its URDF's speed limit by this factor.
_MAX_JOINT_SPEED = 15.0  # This caps a limit that is huge, in rad/s.


@dataclass(frozen=True, eq=False)
class RobotPath:
    urdf: Urdf
    joints: Mapping[str, Curve]  # One that is left out stays where it is `fixed`, or at zero.
    base_link: str | None = None  # `base` places this link in the world.
    base: Sequence[SampledPoses] = ()  # They are composed outermost first.
    joint_jumps: Mapping[str, Jump] = field(default_factory=dict)
    fixed: Mapping[str, float] = field(default_factory=dict)

    def position(self, joint: str, times: Array) -> Array:
        if joint in self.joints:
            return self.joints[joint](times)
        return np.full(len(times), self.fixed.get(joint, 0.0))

    def poses(self, link: str, times: Array) -> Array:
        def positions(joint: Joint) -> Array:
            return self.position(joint.driver, times)

        pose = np.broadcast_to(self.urdf.pose(link, positions), (len(times), 7))
        if not self.base:
            return pose
        root = IDENTITY
        for part in self.base:
            root = compose(root, part(times))
        inside = self.urdf.pose(self.base_link or self.urdf.root, positions)
        return compose(compose(root, invert(inside)), pose)

    def first_jump(self, link: str) -> Jump | None:
        jumps = [part.first_jump("the robot's base") for part in self.base]
        for child in (link, self.base_link):
            while child in self.urdf.joints:
                jumps.append(self.joint_jumps.get(self.urdf.joints[child].driver))
                child = self.urdf.joints[child].parent
        return min(filter(None, jumps), default=None)


def drivers(urdf: Urdf) -> dict[str, Joint]:
    """Return by name the joints that the moving ones follow: themselves, or those they mimic."""
    by_name = {joint.name: joint for joint in urdf.joints.values()}
    return {j.driver: by_name.get(j.driver, j) for j in urdf.joints.values() if j.moves}


def limits_of(urdf: Urdf, joint: str) -> tuple[float, float]:
    """Return a joint's range. It is endless if the URDF sets none, or 0 to 0 as exporters do."""
    for element in urdf.robot.findall("joint"):
        limit, kind = element.find("limit"), element.get("type", "").strip().lower()
        if element.get("name") == joint and limit is not None and kind != "continuous":
            try:
                lower, upper = (float(limit.get(end, 0)) for end in ("lower", "upper"))
            except ValueError:
                break
            if lower < upper:
                return lower, upper
    return -math.inf, math.inf


def from_samples(
    urdf: Urdf,
    samples: Mapping[str, Series],
    fixed: Mapping[str, float],
    start_s: float,
    base_link: str | None = None,
    base: Sequence[Series] = (),
) -> RobotPath:
    """Return the smooth motion behind the samples, on a clock that starts at their `start_s`."""
    curves, jumps = {}, {}
    for name, joint in drivers(urdf).items():
        if name not in samples:
            continue
        series = _without_glitches(samples[name], joint)
        times, places = series.times - start_s, jumps_of(series, joint)
        piece = _piece_at_zero(times, places)
        curves[name] = smooth_curve(times[piece], series.values[piece])
        if (last := piece.stop - 1) in places:
            size, wait_s = np.ptp(series.values[last : last + 2]), times[last + 1] - times[last]
            unit = "m" if joint.kind == "prismatic" else "rad"
            reason = f"{name} jumps by {size:.3g} {unit} in {1000 * wait_s:.3g} ms"
            jumps[name] = Jump(float(times[last]), reason)
    parts = []
    for series in base:
        whole = SampledPoses(series.times - start_s, series.values)
        first = _piece_at_zero(whole.times, whole.jumps).start
        parts.append(SampledPoses(whole.times[first:], whole.poses[first:]))
    return RobotPath(urdf, curves, base_link, parts, jumps, fixed)


def _piece_at_zero(times: Array, jumps: Indices) -> slice:
    """Return the samples around time zero, from the jump before it to the jump after."""
    is_past = times[jumps + 1] <= 0
    return slice(
        int(jumps[is_past].max(initial=-1)) + 1,
        int(jumps[~is_past].min(initial=len(times) - 1)) + 1,
    )


def jumps_of(series: Series, joint: Joint, renewals: Renewals | None = None) -> Indices:
    max_speed = min(max(_OVERSPEED * (joint.max_velocity or 0.0), MAX_SPEED), _MAX_JOINT_SPEED)
    return np.flatnonzero(
        find_jumps(series.times, np.abs(np.diff(series.values)), max_speed, renewals)
    )


def _without_glitches(series: Series, joint: Joint) -> Series:
    """Unwrap jumps of a whole turn, and drop single samples that are far from the rest."""
    if joint.kind != "prismatic":
        moves, turns, at = np.diff(series.values), np.zeros(len(series)), jumps_of(series, joint)
        turns[at + 1] = (moves[at] - wrap(moves[at])) * (np.abs(wrap(moves[at])) < TURN / 8)
        series = Series(series.times, series.values - np.cumsum(turns))
    at = jumps_of(series, joint)
    strays = np.intersect1d(np.r_[0, at + 1], np.r_[at, len(series) - 1])
    kept = series[np.setdiff1d(np.arange(len(series)), strays)]
    if len(strays) == 0 or len(kept) < len(series) / 2:
        return series
    warn(
        f"{joint.name} jumps away and back faster than any robot, first at "
        f"{series.times[strays[0]]:.3f} s. Samples left out: {len(strays)}."
    )
    return kept
