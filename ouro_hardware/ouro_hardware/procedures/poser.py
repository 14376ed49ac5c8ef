"""Holding poses and measuring them, as calibration and sysid do."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from ouro_common.errors import OuroError
from ouro_core.backend import CONTROL_PERIOD, Array, Backend, Telemetry
from ouro_core.control import ControlLoop
from ouro_core.stop_rules import StopRules
from ouro_core.supervisor import Supervisor
from ouro_description.body import JOINT_COUNT, JOINT_NAMES

_GLIDE_RAD_S = 2.0


class Poser:
    """A behavior that holds whatever pose it is given, and runs the control loop meanwhile.

    Every method raises OuroError, with the servos limp, on any stop condition.
    """

    def __init__(self, backend: Backend, rules: StopRules | None = None) -> None:
        self.pose = np.zeros(JOINT_COUNT)
        self.commanded_at = -math.inf  # The last command answered the sample of this time.
        self._supervisor = Supervisor(backend, rules)
        self._loop = ControlLoop(self._supervisor)
        self._loop.start(self)
        if (sample := self._supervisor.rules.newest) and sample.latched:
            raise OuroError("the robot is a wheel. Open it, and lay it flat on its belly.")

    def step(self, sample: Telemetry) -> Array:
        self.commanded_at = sample.time
        return self.pose

    def hold(self, seconds: float) -> list[Telemetry]:
        """Keep the pose, and return the telemetry of that time."""
        ends_at = self._supervisor.backend.now() + seconds - 1e-9
        return list(self._run(lambda: self._supervisor.backend.now() < ends_at))

    def hold_while(self, waiting: Callable[[], bool]) -> None:
        for _ in self._run(waiting):
            pass

    def jump(self, pose: Array) -> float:
        """Command a pose at once, and return the time of the sample that the command answered."""
        self.pose, before = pose, self.commanded_at
        self.hold_while(lambda: self.commanded_at == before)
        return self.commanded_at

    def glide(self, pose: Array) -> None:
        steps = math.ceil(np.abs(pose - self.pose).max() / (_GLIDE_RAD_S * CONTROL_PERIOD))
        for between in np.linspace(self.pose, pose, steps + 1)[1:]:
            self.jump(between)

    def go_limp(self) -> None:
        self._supervisor.disable()

    def _run(self, going_on: Callable[[], bool]) -> Iterator[Telemetry]:
        while going_on():
            samples = self._loop.tick()
            if ending := self._loop.ending:
                self._supervisor.trip(str(ending))
                raise OuroError(f"stopped, because {ending}.")
            yield from samples


def bent(**angles: float) -> Array:
    """Return a pose that is flat but for the named joints: `bent(j7=0.5)`."""
    pose = np.zeros(JOINT_COUNT)
    for name, angle in angles.items():
        pose[JOINT_NAMES.index(name)] = angle
    return pose
