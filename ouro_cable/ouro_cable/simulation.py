"""Advance a cable as poses arrive, for live use."""

import math
from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike

from ouro_cable.results.track import Track
from ouro_cable.scene.cable import read_cable
from ouro_cable.scene.scene import Scene, surroundings_of
from ouro_cable.solver.cable_solver import CableSolver
from ouro_common.arrays import Array
from ouro_common.errors import OuroError, unknown
from ouro_common.messages import warn
from ouro_common.poses import IDENTITY, angle_between, blend, compose, invert
from ouro_common.schema import Number, array, parse

_MAX_STEPS = 100_000  # One call may take this many.
_NO_TIME = "the cable is already at {:g} s, and advance takes the time to reach, not a step"
_Pose = Annotated[Array, array((7,), "x, y, z, qx, qy, qz, qw")]


class Simulation:
    """A simulation holds one cable, which is laid in a scene at time zero.

    Afterwards the scene's cycle is not consulted: frames move only as `advance` is told.

    Args:
        scene: The bodies, and the poses of the frames at time zero.
        **cable: The keys of a cable in a scene file, in SI units.
    """

    def __init__(self, scene: Scene, /, **cable: Any) -> None:
        around = surroundings_of(scene)
        self._signals = around.cycle.signals
        self._solver = CableSolver(read_cable(cable, "", around), around)
        self._solver.start()

    @property
    def time_s(self) -> float:
        """Return the present time, in seconds."""
        return self._solver.time_s

    @property
    def frames(self) -> tuple[str, ...]:
        """Return the frames that hold or touch this cable."""
        return tuple(frame for frame in self._solver.frames if frame is not None)

    def advance(
        self,
        time_s: float,
        poses: Mapping[str, ArrayLike] | None = None,
        signals: Mapping[str, bool] | None = None,
    ) -> None:
        """Step to a later time, at which frames have these poses and signals take these values.

        Args:
            time_s: The time to reach, in seconds since the start.
            poses: By frame, x, y, z in metres and qx, qy, qz, qw. A frame left out stands still.
            signals: By name, whether each signal is on.
        """
        solver, target = self._solver, self._target(poses or {})
        span = parse(Number, time_s, "time_s") - solver.time_s
        steps = math.ceil(span / solver.cable.step_s - 1e-3)
        if span < 0 or steps > _MAX_STEPS:
            raise OuroError(f"cannot step from {solver.time_s:g} s to {time_s:g} s; use skip_to")
        if solver.cable.static:
            if span == 0 and not (poses or signals):
                warn(_NO_TIME.format(time_s), RuntimeWarning)
            solver.time_s = float(time_s)
            solver.rest_at(target)
        elif steps:
            shares = np.arange(steps + 1) / steps
            path = blend(solver.stepper.poses, target, shares[:, None])
            solver.steps(solver.time_s + span * shares, path, np.zeros(steps, bool))
        elif angle_between(solver.stepper.poses, target).max() > 1e-6 or not np.allclose(
            solver.stepper.poses[:, :3], target[:, :3], rtol=0, atol=1e-9
        ):
            raise OuroError(f"{_NO_TIME}, so frames cannot move; use skip_to".format(time_s))
        elif not signals:
            warn(_NO_TIME.format(time_s), RuntimeWarning)
        for signal, on in (signals or {}).items():
            if signal not in self._signals:
                raise unknown("signal", signal, self._signals)
            solver.switch(signal, bool(on), float(time_s))

    def skip_to(self, time_s: float, poses: Mapping[str, ArrayLike] | None = None) -> None:
        """Jump to any time and poses without simulating the way there. The cable ends at rest.

        Args:
            time_s: The new time, in seconds.
            poses: As for `advance`.
        """
        solver, target = self._solver, self._target(poses or {})
        solver.time_s = parse(Number, time_s, "time_s")
        holding = solver.rod.holds["frame"][solver.rod.holds["engaged"]]
        if len(holding) and holding.all():
            # Nothing ties the cable to the world, so only the motion between frames needs solving.
            motion = compose(target[holding[0]], invert(solver.stepper.poses[holding[0]]))
            solver.stepper.carry(motion)
            solver.stepper.poses = np.vstack([IDENTITY, compose(motion, solver.stepper.poses[1:])])
        solver.rest_at(target)

    def snapshot(self) -> Track:
        """Return the present as a track of one frame, with every event so far."""
        return self._solver.builder.present(self._solver.rod, self.time_s, self._solver.events)

    def _target(self, poses: Mapping[str, ArrayLike]) -> Array:
        target = self._solver.stepper.poses.copy()
        for index, frame in enumerate(self._solver.frames):
            if frame is not None and frame in poses:
                target[index] = parse(_Pose, poses[frame], frame)
        sizes = np.linalg.norm(target[:, 3:], axis=1, keepdims=True)
        if sizes.min() < 1e-6:
            frame = self._solver.frames[sizes.argmin()]
            raise OuroError(f"the pose of {frame} has a zero quaternion; no rotation is 0 0 0 1")
        target[:, 3:] /= sizes
        return target
