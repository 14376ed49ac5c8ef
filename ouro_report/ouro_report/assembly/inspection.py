"""The automatic calibration, from the first reading to the diagnosis.

1. Each servo goes 46° each way, alone, which is safe however the robot is wired. That shows how
   the IMUs are mounted (`mounting`), and which joint each output moves, and which way (`wiring`).
2. With those put right, the robot takes 22 poses, in which each centre tilts the body in its own
   way. How it sags, and what it draws, give each servo's strength (`servos`).
3. If the conclusions do not account for the poses in MuJoCo, the result is unclear.

All is judged by replays of the robot's own body, as in `ouro report` and `ouro fit`.
"""

import math
from collections.abc import Generator
from dataclasses import dataclass, replace
from itertools import islice

from ouro_common.arrays import Array
from ouro_core.control import ControlLoop
from ouro_core.profile import RobotProfile
from ouro_core.stop_rules import StopRules
from ouro_core.supervisor import Supervisor
from ouro_hardware.backend import SerialBackend
from ouro_hardware.calibration import Calibration
from ouro_hardware.faults import FaultKind
from ouro_hardware.procedures import routines
from ouro_hardware.procedures.routines import Routine, RoutineRecording, posing, probing
from ouro_report.assembly import mounting, servos
from ouro_report.assembly.findings import AssemblyDiagnosis, UnclearError, unclear_wiring
from ouro_report.assembly.servos import ServoEstimates, ServoFitter
from ouro_report.assembly.wiring import Wiring, find_wiring, wiring_mistakes
from ouro_report.fit.guess import wired

_MAX_REFITS = 3


@dataclass(frozen=True)
class RoutineRequest:
    """A routine to perform, with the calibration to command it and to read the IMUs through."""

    routine: Routine
    calibration: Calibration


Inspection = Generator[RoutineRequest, RoutineRecording, AssemblyDiagnosis]


def diagnose(backend: SerialBackend, rules: StopRules, profile: RobotProfile) -> AssemblyDiagnosis:
    """Find the mistakes, and end limp with the calibration as it was. A stop raises OuroError."""
    before, loop = backend.calibration, ControlLoop(Supervisor(backend, rules))
    inspection = inspect(ServoFitter(profile), before, routines.resting_reading(loop))
    try:
        request = next(inspection)
        while True:
            backend.calibration = request.calibration
            request = inspection.send(routines.perform(loop, request.routine))
    except StopIteration as end:
        return end.value
    finally:
        backend.calibration = before


def inspect(fitter: ServoFitter, calibration: Calibration, resting: Array) -> Inspection:
    """Ask for each routine in turn, so that one robot or a simulated batch can perform it.

    `resting` is the mean reading of the limp robot. What is unclear is not changed.
    """
    try:
        return (yield from _inspect(fitter, calibration, resting))
    except UnclearError as unclear:
        return AssemblyDiagnosis([unclear.mistake], calibration, calibration)


def _inspect(fitter: ServoFitter, before: Calibration, resting: Array) -> Inspection:
    found = Calibration(imu_upside_down=mounting.find_undersides(resting))
    # This comes first, so that any wait for the compiler is over before the robot moves.
    rehearsed = fitter.rehearsed
    probes = yield RoutineRequest(probing(), before)
    quarters = mounting.find_quarter_turns(found.in_body_axes(probes.readings))
    found = found.changed(imu_turn_deg=quarters)
    probes = replace(probes, readings=found.in_body_axes(probes.readings))

    wiring = find_wiring(probes, rehearsed)
    turns = {imu: turn + wiring.half_turns[imu] for imu, turn in quarters.items()}
    remounted = mounting.remounted(before, found.changed(imu_turn_deg=turns))
    routine = posing(with_rests=fitter.needs_rests(wiring.put_right(probes)))
    poses = yield RoutineRequest(routine, wiring.applied_to(remounted))

    wiring, estimate = _checked_by_poses(fitter, wiring, probes, poses)
    rewired = wiring.applied_to(remounted)
    doubtful = {joint for fault in estimate.rivals for joint in fault.joints}
    failing = [] if estimate.is_miswired else servos.strength_mistakes(estimate)
    if any(wiring.obeys[joint] != joint or wiring.sign[joint] < 0 for joint in doubtful):
        unclear = unclear_wiring(doubtful).mistake
        placed = [each for each in failing if each.subject not in unclear.subject]
        if placed != failing:
            unclear = replace(unclear, text=f"A servo seems to be dead or weak. {unclear.text}")
        return AssemblyDiagnosis([*placed, unclear], before, before)
    off_centre, offset = servos.centre_mistakes(estimate)
    if doubtful or any(each.kind in (FaultKind.DEAD, FaultKind.WEAK) for each in failing):
        # Such a body sags enough to look like a wrong horn.
        later = " That is uncertain until the rest is seen to, so it is left as it is."
        off_centre = [replace(each, text=each.text + later, postponed=True) for each in off_centre]
        offset = 0 * offset
    mistakes = [
        *mounting.mounting_mistakes(before, rewired),
        *wiring_mistakes(wiring, before),
        *off_centre,
        *failing,
        *([unclear_wiring(doubtful).mistake] if doubtful else []),
    ]
    measured = RobotProfile() if estimate.is_miswired else estimate.profile
    return AssemblyDiagnosis(mistakes, servos.recentred(rewired, offset), rewired, measured)


def _checked_by_poses(
    fitter: ServoFitter, wiring: Wiring, probes: RoutineRecording, poses: RoutineRecording
) -> tuple[Wiring, ServoEstimates]:
    """Fit the servos. The poses tell more than the probes, so they may overrule the wiring once.

    A fit favours the wiring that it assumes. So a near rival gets a fit of its own, and is cleared
    if even that one is better without it.
    """
    estimate = fitter.fit([wiring.put_right(probes), poses], wiring.dead)
    doubts = dict(estimate.rivals)
    for rival, ratio in islice(estimate.rivals.items(), _MAX_REFITS):
        other, sent = wiring.also(rival), wired(poses.routine.poses, [rival])
        rewired = replace(poses, routine=replace(poses.routine, poses=sent))
        again = fitter.fit([other.put_right(probes), rewired], other.dead)
        if not again.rivals:
            return other, again
        if not again.rivals.get(rival, math.inf) < 1 < ratio:
            break
        del doubts[rival]
    return wiring, replace(estimate, rivals=doubts)
