"""The automatic calibration on a robot, in the control loop and under its stop rules."""

import numpy as np

from ouro_common.arrays import Array
from ouro_common.errors import OuroError
from ouro_common.terminal import progress
from ouro_core.backend import TELEMETRY_PERIOD, Telemetry
from ouro_core.control import FINISHED, ControlLoop, Stopped
from ouro_core.stop_rules import StopRules
from ouro_core.supervisor import Supervisor
from ouro_description.body import JOINT_COUNT
from ouro_hardware.assembly import networks
from ouro_hardware.assembly.findings import AssemblyDiagnosis
from ouro_hardware.assembly.inspection import RoutineRequest, inspect
from ouro_hardware.assembly.measuring import RoutineRecording
from ouro_hardware.assembly.routine import Routine
from ouro_hardware.backend import SerialBackend

LEAD_SECONDS = 0.5  # The robot lies flat for this long before each routine.
_RESTING_SECONDS = 0.5
_FLATTEN_SECONDS = 0.8
_MIN_HEARD_SHARE = 0.7


class _Performance:
    """A behavior that goes through a routine, and then lies flat."""

    def __init__(self, routine: Routine) -> None:
        self.routine = routine
        self.began: float | None = None

    def step(self, sample: Telemetry) -> Array:
        if self.began is None:
            self.began = sample.time + LEAD_SECONDS
        seconds = sample.time - self.began
        if seconds < 0:
            return np.zeros(JOINT_COUNT)
        left = 1 - max(seconds - self.routine.ends[-1], 0.0) / _FLATTEN_SECONDS
        if left < -0.2:  # The servos lag.
            raise Stopped("the routine is over", FINISHED)
        return max(left, 0.0) * self.routine.angles(seconds)


def diagnose(backend: SerialBackend, rules: StopRules) -> AssemblyDiagnosis:
    """Find the mistakes, and end limp with the calibration as it was. A stop raises OuroError."""
    networks.arrays()  # They are read now, not while the robot waits.
    before, loop = backend.calibration, ControlLoop(Supervisor(backend, rules))
    inspection = inspect(before, _resting_reading(loop))
    try:
        request = next(inspection)
        while True:
            backend.calibration = request.calibration
            request = inspection.send(_perform(loop, request))
    except StopIteration as end:
        return end.value
    finally:
        backend.calibration = before


def _resting_reading(loop: ControlLoop) -> Array:
    supervisor, samples = loop.supervisor, []
    supervisor.enable_when_heard()  # It stays limp until it is commanded.
    ends_at = supervisor.backend.now() + _RESTING_SECONDS
    while supervisor.backend.now() < ends_at:
        samples += loop.tick()
    if stop := supervisor.rules.stop(supervisor.backend.now()):
        raise OuroError(f"stopped, because {stop.reason}.")
    if any(sample.latched for sample in samples):
        raise OuroError("the robot is a wheel. Open it, and lay it flat on its belly.")
    return np.mean([sample.reading for sample in samples], axis=0)


def _perform(loop: ControlLoop, request: RoutineRequest) -> RoutineRecording:
    performance, samples = _Performance(request.routine), []
    duration = float(request.routine.ends[-1])
    with progress(request.label) as show:

        def watch(new: list[Telemetry]) -> None:
            samples.extend(new)
            if new and performance.began is not None:
                show(min(max(new[-1].time - performance.began, 0.0) / duration, 1.0))

        try:
            ending = loop.run(performance, watch=watch)
        finally:
            loop.supervisor.disable()
    if ending.cause != FINISHED:
        hint = " Weak servos do this too, with a horn far out." * (ending.cause == "current")
        raise OuroError(f"stopped, because {ending}.{hint}")
    seconds = np.array([sample.time for sample in samples]) - performance.began
    heard = np.count_nonzero((seconds >= 0) & (seconds < duration)) * TELEMETRY_PERIOD / duration
    if heard < _MIN_HEARD_SHARE:
        raise OuroError(
            f"{1 - heard:.0%} of the telemetry was lost, which is too much to judge by. Bring the "
            "dongle nearer, and close programs that keep the computer busy."
        )
    return RoutineRecording(seconds, np.array([sample.reading for sample in samples]))
