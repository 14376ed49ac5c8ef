"""A marker file on Ouro's own handles, checked frame by frame before anything moves."""

from pathlib import Path

import numpy as np

from ouro_common.arrays import Array
from ouro_common.errors import OuroError
from ouro_common.wording import counted
from ouro_description import body, kinematics, statics
from ouro_description.statics import Statics
from ouro_ik.formats.marker_files import load_markers
from ouro_ik.model.markers import to_model_axes
from ouro_ik.robot import holding, wheel
from ouro_ik.robot.holding import Refusal
from ouro_ik.robot.skeletons import free_skeleton
from ouro_ik.solving.matching import Matching, match
from ouro_ik.solving.settings import Settings
from ouro_ik.solving.solution import Solution
from ouro_ik.trials.trial import solve

STRAIGHTNESS = 1e-6  # This pull settles the joints that sparse markers leave open.
MAX_MISFIT = 0.015  # m, RMS, between a frame's markers and the nearest shape of the body
LIMIT_SLACK = 0.15  # rad past a joint's limit that a noisy marker may explain
WHEEL_GAP = 0.02  # m from head to tail, within which a frame shows a wheel
CHECK_STEP = 0.04  # rad at any joint between the shapes that are checked


class Playback:
    """The shapes that markers along the body give. A lone `head` marker is a moving target instead.

    Args:
        path: A C3D or TRC file, with z up.

    Raises:
        OuroError: The file cannot be read, or shows a shape that the joints cannot make.
    """

    def __init__(self, path: Path) -> None:
        # Limits that are alike on both sides favour neither of a shape's two mirror images.
        skeleton, markers = free_skeleton((-np.pi, np.pi)), load_markers(path)
        targets = match(skeleton, markers, Matching()).positions
        self._name, self._markers = path.name, markers
        self._times = markers.times - markers.times[0]
        self._head = targets[:, -1] @ to_model_axes("z")
        self.summary = f"{path.name}: {counted(len(markers), 'frame')} at {markers.rate:g} Hz"
        self.shapes: Array | None = None
        self.is_wheel = False
        if np.isnan(targets[:, :-1]).all():
            return  # The planner takes the head only to postures that the body can hold.
        # The robot plays what the file says, or refuses it.
        solution = solve(skeleton, markers, Settings(rest=STRAIGHTNESS), Matching(mend=False))
        shapes, self._pitches = _belly_down(solution.poses)
        self._refuse(_first_misfit(solution, shapes))
        self.shapes = np.clip(shapes, *body.JOINT_RANGE)
        self.summary += f", which the body fits to {1000 * solution.rms_mean:.1f} mm"
        self.is_wheel = bool(abs(statics.knuckles(shapes[0])[-1]) < WHEEL_GAP)

    def check(self, robot: Statics) -> None:
        """Raise `OuroError` unless this robot can hold every frame, and the way between them."""
        if self.shapes is None:
            return
        if self.is_wheel:
            self.check_start(robot, True, wheel.floor_link(self._pitches[0], self.shapes[0]))
        else:
            self._refuse(_first_strap_refusal(robot, self.shapes, self._pitches))

    def check_start(self, robot: Statics, latched: bool, floor_link: int) -> None:
        """Raise `OuroError` unless the shapes suit the robot as it now lies or stands."""
        if self.shapes is None:
            return
        if latched != self.is_wheel:
            shows, remedy = ("a wheel", "Close") if self.is_wheel else ("an open strap", "Open")
            raise OuroError(
                f"{self._name} shows {shows}, and the robot is none. {remedy} it first."
            )
        if latched:
            gaps = np.abs(statics.knuckles(self.shapes)[:, -1])
            faults = {"the wheel would have to open": gaps > WHEEL_GAP}
            faults |= wheel.faults(robot, self.shapes, floor_link)
            self._refuse(holding.first_fault(faults))

    def shape_at(self, time: float) -> Array | None:
        """Return the joint angles, in seconds from the first frame, if the file gives any."""
        return None if self.shapes is None else self._between(self.shapes, time)

    def target_at(self, time: float) -> Array | None:
        """Return the head's marker in `odom`, or None in a gap."""
        point = self._between(self._head, time)
        return None if np.isnan(point).any() else point

    def _between(self, track: Array, time: float) -> Array:
        """Interpolate between frames, and hold the last."""
        frame, share = divmod(float(np.interp(time, self._times, np.arange(len(track)))), 1)
        before, after = track[int(frame)], track[int(frame) + (share > 0)]
        return np.asarray(before + share * (after - before))

    def _refuse(self, refusal: Refusal | None) -> None:
        if refusal:
            number = self._markers.first_frame + refusal.frame
            raise OuroError(
                f"{self._name} cannot be played: at frame {number} "
                f"({self._markers.times[refusal.frame]:.2f} s), {refusal.cause}. Change the "
                "motion there, or cut the file before it."
            )


def _belly_down(poses: Array) -> tuple[Array, Array]:
    """Return each frame's joint angles and its tail's pitch, for a robot that starts on its belly.

    Markers on the joints' axes cannot tell a body from its mirror image, which lies on its back
    with every angle negated. The solver may find either, and the robot never turns round.
    """
    headings, pitches, shapes = poses[:, 3], poses[:, 4], poses[:, -body.JOINT_COUNT :]
    heights = (statics.knuckles(shapes[0]) * np.exp(1j * pitches[0])).imag
    lowest_link = np.argmin(heights[:-1] + heights[1:])
    starts_on_back = np.cos(pitches[0] + kinematics.link_pitches(shapes[0])[lowest_link]) < 0
    turns = np.cumsum(np.cos(np.diff(headings, prepend=headings[0])) < 0)
    is_mirrored = (turns + starts_on_back) % 2 == 1
    pitches = np.unwrap([0.0, *np.where(is_mirrored, np.pi - pitches, pitches)])[1:]
    return np.where(is_mirrored[:, None], -shapes, shapes), pitches


def _first_misfit(solution: Solution, shapes: Array) -> Refusal | None:
    """Return the first frame that no angles within the joints' limits can match."""
    lowest, highest = body.JOINT_RANGE
    is_past = np.abs(shapes - np.clip(shapes, lowest, highest)) > LIMIT_SLACK
    faults = {
        f"no shape of the body comes within {1000 * MAX_MISFIT:g} mm of the markers. They must "
        "have its size, in one upright plane, with z up": solution.rms > MAX_MISFIT
    }
    for name, flags in zip(body.JOINT_NAMES, is_past.T, strict=True):
        faults[f"{name} would pass its limits of {lowest:g} and {highest:g} rad"] = flags
    return holding.first_fault(faults)


def _first_strap_refusal(robot: Statics, shapes: Array, pitches: Array) -> Refusal | None:
    """Check every frame, and the straight way to each from the one before or from lying flat."""
    track = np.pad(np.column_stack([pitches, shapes]), ((1, 0), (0, 0)))
    steps = np.ceil(np.abs(np.diff(track, axis=0)).max(axis=1) / CHECK_STEP).clip(min=1)
    ends = np.cumsum([0, *steps])
    way = np.column_stack([np.interp(np.arange(ends[-1]) + 1, ends, column) for column in track.T])
    if not (refusal := holding.first_refusal(robot, way[:, 1:], way[:, 0])):
        return None
    frame = int(np.searchsorted(ends[1:], refusal.frame + 1))
    if own := holding.first_refusal(robot, shapes[[frame]], pitches[[frame]]):
        return Refusal(frame, own.cause)
    start = "the frame before" if frame else "lying flat"
    return Refusal(frame, f"on the way from {start}, {refusal.cause}")
