"""Make a scene's cables follow a running robot's joint positions as they arrive."""

import math
from collections import deque
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.signal import bessel, sosfilt, sosfilt_zi

from ouro_bag.series import Series
from ouro_cable.errors import SolveError
from ouro_cable.motion.renewals import MAX_PERIOD_S, Renewals, find_renewals
from ouro_cable.motion.robot_path import RobotPath, drivers, jumps_of
from ouro_cable.motion.sampling import without_repeats
from ouro_cable.results.answer import Extreme, extremes
from ouro_cable.results.answer_text import broken_limits
from ouro_cable.results.colors import ColoredLine, limit_colors
from ouro_cable.scene.cable import Cable, read_cable
from ouro_cable.scene.scene import Scene, surroundings_of
from ouro_cable.scene.surroundings import Surroundings
from ouro_cable.solver.cable_solver import CableSolver
from ouro_common.arrays import Array
from ouro_common.errors import SettingError
from ouro_common.poses import IDENTITY, compose, invert, to_world

# Samples pass through a low-pass filter, or each would jerk the cable. It delays them by 35 ms.
_CUTOFF_HZ = 8.0
_FILTER_ORDER = 3
_MAX_BEHIND_S = 1.0  # A cable that falls further behind skips ahead.
_SETTLING_S = 0.5  # After a skip, loads are not judged for this long.
_SKIP_STRIDE = 0.05  # In a skip, a joint moves by so many radians or metres at a time.
_MAX_STRIDES = 300
_RETRY_S = 1.0
# A repeated position is known to be a stop only once its renewal is this many periods overdue.
_RENEWAL_DELAY = 1.6
_FIRST_DELAY_S = 2 * MAX_PERIOD_S  # This is long enough to see the first two renewals.


class CableStatus(NamedTuple):
    extremes: list[Extreme]
    problems: list[str]
    is_lost: bool = False  # The solver has no shape for it.


class LiveScene:
    """It holds a scene's live cables. The root link stays where it is at time zero."""

    def __init__(self, scene: Scene) -> None:
        around = surroundings_of(scene)
        if around.robot is None:
            raise SettingError(
                "cycle", "must be a robot's, to follow joint_states; or leave it out"
            )
        self.joints, self.root = list(drivers(around.robot.urdf)), around.robot.urdf.root
        self.fixed = around.robot.fixed
        self.cables = [
            LiveCable(read_cable(settings, f"cables[{index}]", around), around, around.robot)
            for index, settings in enumerate(scene.cables)
        ]
        self.signals = {h.signal for each in self.cables for h in each.cable.holders if h.signal}


class LiveCable:
    """It is laid on the robot as the scene has it at time zero, and brought from there."""

    def __init__(self, cable: Cable, around: Surroundings, robot: RobotPath) -> None:
        self._around, self._urdf, self._joints = around, robot.urdf, drivers(robot.urdf)
        self._start = np.array([robot.position(name, np.zeros(1))[0] for name in self._joints])
        self._root = around.cycle.poses(robot.urdf.root, 0.0)
        cutoff_hz = min(_CUTOFF_HZ, 0.2 / cable.step_s)
        self._filter = bessel(
            _FILTER_ORDER, cutoff_hz, output="sos", norm="mag", fs=1 / cable.step_s
        )
        self._solver: CableSolver | None = None
        self._failure, self._time_s, self._trusted_from_s = "", -math.inf, math.inf
        self._memory = np.zeros((len(self._filter), 2, len(self._joints)))
        self.cable, self._seen_s = cable, -math.inf
        self._renewals: dict[int, Renewals] = {}  # The key is the joint's column.
        self._signals: deque[tuple[float, Mapping[str, bool]]] = deque()
        self._lay()

    def follow(self, samples: Series, signals: Mapping[str, bool]) -> ColoredLine | None:
        """Step through samples of the positions of `LiveScene.joints`, and return what to draw."""
        if self._signals and samples.times[-1] < self._signals[-1][0]:
            self._signals.clear()
        elif self._signals and samples.times[-1] == self._signals[-1][0]:
            self._signals.pop()
        self._signals.append((samples.times[-1], signals))
        newest, samples = samples.values[-1], self._renewed(samples)
        now_s = float(samples.times[-1])
        while len(self._signals) > 1 and self._signals[1][0] <= now_s:
            self._signals.popleft()
        if not self._solver and abs(now_s - self._time_s) < _RETRY_S:
            return None
        try:
            solver = self._solver or self._lay()
            keeps_up = -self.cable.step_s < now_s - self._time_s < _MAX_BEHIND_S
            if not keeps_up or self._jumps(samples):
                self._skip(solver, now_s, samples.values[-1])
            else:
                self._step(solver, samples)
        except SolveError as error:
            self._solver, self._failure, self._time_s = None, str(error), now_s
            return None
        for signal, on in self._signals[0][1].items():
            solver.switch(signal, on, solver.time_s)
        return self._drawing(solver, newest)

    def take_status(self) -> CableStatus:
        """Return the status over every step since the last call."""
        if not (solver := self._solver):
            return CableStatus([], [self._failure], is_lost=True)
        track = solver.builder.take_extremes(solver.rod, solver.time_s, solver.take_events())
        if self._time_s < self._trusted_from_s:
            return CableStatus([], [])
        found = extremes(track)
        return CableStatus(found, track.warnings + broken_limits(track, found))

    def _lay(self) -> CableSolver:
        solver = CableSolver(self.cable, self._around)
        solver.start()
        self._solver, self.cable, self._positions = solver, solver.cable, self._start
        self._time_s = -math.inf
        return solver

    def _renewed(self, samples: Series) -> Series:
        """Join the renewals of positions that are sent again, as far as they are known by now."""
        times, values = samples.times, samples.values.copy()
        for column, (joint, raw) in enumerate(
            zip(self._joints.values(), samples.values.T, strict=True)
        ):
            found = find_renewals(times, np.abs(np.diff(raw)), 2)
            if found and found.period_s <= MAX_PERIOD_S:
                self._renewals[column] = found
            renewals = self._renewals.get(column, Renewals())
            if renewals.ratio > 1:
                values[:, column] = np.interp(times, *without_repeats(times, raw, renewals))
                # A jump stays sharp, so that it is skipped.
                for at in jumps_of(Series(times, raw), joint, renewals):
                    is_near = np.abs(times - times[at]) < _RENEWAL_DELAY * renewals.period_s
                    values[is_near, column] = raw[is_near]
        delays = (_RENEWAL_DELAY * each.period_s for each in self._renewals.values())
        until_s = times[-1] - max(delays, default=_FIRST_DELAY_S)
        if self._seen_s <= times[-1]:  # A longer delay makes the cable wait, not go back.
            until_s = max(until_s, self._seen_s)
        return Series(times, values)[times <= max(until_s, times[0])]

    def _jumps(self, samples: Series) -> bool:
        return any(
            (samples.times[jumps_of(Series(samples.times, values), joint) + 1] > self._seen_s).any()
            for joint, values in zip(self._joints.values(), samples.values.T, strict=True)
        )

    def _step(self, solver: CableSolver, samples: Series) -> None:
        self._seen_s, step_s = float(samples.times[-1]), self.cable.step_s
        times = self._time_s + step_s * np.arange(int((self._seen_s - self._time_s) / step_s) + 1)
        if len(times) < 2:
            return
        rows, self._memory = sosfilt(self._filter, samples.at(times[1:]), axis=0, zi=self._memory)
        self._positions, self._time_s = rows[-1], float(times[-1])
        # The solver's clock starts at the last skip: stamps since 1970 would round its steps.
        clock = solver.time_s + step_s * np.arange(len(times))
        if self.cable.static:
            solver.time_s = float(clock[-1])
            solver.rest_at(self._poses(solver, rows[-1:])[0])
        else:
            path = np.concatenate([solver.stepper.poses[None], self._poses(solver, rows)])
            solver.steps(clock, path, np.zeros(len(rows), bool))

    def _skip(self, solver: CableSolver, time_s: float, positions: Array) -> None:
        """Turn the joints to where they are now, so that the cable winds up as it would have."""
        strides = np.abs(positions - self._positions).max(initial=0.0) / _SKIP_STRIDE
        path = np.linspace(self._positions, positions, min(math.ceil(strides), _MAX_STRIDES) + 1)
        solver.stepper.configure(inertial=False, frictional=False)
        with solver.solving():
            for poses in self._poses(solver, path):
                solver.stepper.drag_to(poses)
            if self._time_s == -math.inf:
                solver.settle()
        self._memory = sosfilt_zi(self._filter)[..., None] * positions
        self._positions, self._time_s, self._seen_s = positions, time_s, time_s
        self._trusted_from_s = time_s + _SETTLING_S

    def _poses(self, solver: CableSolver, rows: Array) -> Array:
        """Return the poses of the solver's frames, for each row of positions."""
        columns = dict(zip(self._joints, rows.T, strict=True))
        poses = np.empty((len(rows), len(solver.frames), 7))
        for index, frame in enumerate(solver.frames):
            inside = self._urdf.pose(frame or self._urdf.root, lambda joint: columns[joint.driver])
            poses[:, index] = compose(self._root, inside) if frame else IDENTITY
        return poses

    def _drawing(self, solver: CableSolver, newest: Array) -> ColoredLine:
        """Return the line in the root link's frame, shifted to make up for the filter's delay."""
        track = solver.builder.present(solver.rod, solver.time_s, ())
        points, holds = track.points[0], solver.rod.holds[solver.rod.holds["engaged"]]
        if len(holds):
            then, now = solver.stepper.poses, self._poses(solver, newest[None])[0]
            was, is_now = (to_world(poses[holds["frame"]], holds["local"]) for poses in (then, now))
            nodes = solver.rod.points["node"][solver.rod.joints["point"][holds["joint"]]]
            order = np.argsort(nodes)
            points = points + Series(nodes[order], (is_now - was)[order]).at(
                np.arange(len(points), dtype=float)
            )
        colors = limit_colors(track, track.curvature[0])
        in_root = to_world(invert(self._root), points)
        return ColoredLine(track.name, self._urdf.root, in_root, colors, 2 * track.radius_m)
