"""The automatic calibration, from the first reading to the diagnosis.

1. Each servo goes 46° each way, alone, which is safe however the robot is wired. That shows how
   the IMUs are mounted (`mounting`), and which joint each output moves, and which way (`wiring`).
2. With those put right, the robot takes 22 poses, in which each centre tilts the body in its own
   way. How it sags, and what it draws, give each servo's strength (`servos`).
3. If the conclusions do not account for the poses, the result is unclear.

Small neural networks read the measurements. `ouro_hardware/training/train.py` makes them from 8,000
bodies in a planar simulator. A weak or dead servo is judged partly by the simulator's model of the
current: 0.75 A at stall, and in proportion to torque.
"""

from collections.abc import Generator
from dataclasses import dataclass, replace

from ouro_common.arrays import Array
from ouro_hardware.assembly import mounting, networks, servos
from ouro_hardware.assembly.findings import AssemblyDiagnosis, UnclearError
from ouro_hardware.assembly.measuring import RoutineRecording, measure
from ouro_hardware.assembly.routine import PROBES_SHAPE, Routine, posing, probing, without_rests
from ouro_hardware.assembly.wiring import find_wiring, wiring_mistakes
from ouro_hardware.calibration import Calibration
from ouro_hardware.faults import FaultKind


@dataclass(frozen=True)
class RoutineRequest:
    """A routine to perform, with the calibration to command it and to read the IMUs through."""

    label: str
    routine: Routine
    calibration: Calibration


Inspection = Generator[RoutineRequest, RoutineRecording, AssemblyDiagnosis]


def inspect(calibration: Calibration, resting: Array) -> Inspection:
    """Ask for each routine in turn, so that one robot or a simulated batch can perform it.

    `resting` is the mean reading of the limp robot. What is unclear is not changed.
    """
    try:
        return (yield from _inspect(calibration, resting))
    except UnclearError as unclear:
        return AssemblyDiagnosis([unclear.mistake], calibration, calibration)


def _inspect(before: Calibration, resting: Array) -> Inspection:
    found = Calibration(imu_upside_down=mounting.find_undersides(resting))
    recording = yield RoutineRequest("Trying each servo", probing(), before)

    def probes_through(imus: Calibration) -> Array:
        turned = replace(recording, readings=imus.in_body_axes(recording.readings))
        return measure(probing(), turned).reshape(PROBES_SHAPE)

    quarters = mounting.find_quarter_turns(found.in_body_axes(recording.readings))
    halves = mounting.find_half_turns(probes_through(found.changed(imu_turn_deg=quarters)))
    found = found.changed(imu_turn_deg={imu: quarters[imu] + halves[imu] for imu in quarters})
    probes = probes_through(found)
    wiring = find_wiring(probes)
    rewired = wiring.applied_to(mounting.remounted(before, found))

    with_rests = servos.needs_rests(probes)
    routine = posing(networks.arrays()["poses"], with_rests)
    measures = measure(routine, (yield RoutineRequest("Taking poses", routine, rewired)))
    poses = without_rests(measures, with_rests)
    estimate = servos.estimate_servos(wiring.by_joint(probes), poses, with_rests)
    servos.require_fit(estimate, not wiring.is_sure)
    off_centre, offset = servos.centre_mistakes(estimate, wiring.doubtful)
    failing = servos.strength_mistakes(estimate)
    if any(each.kind in (FaultKind.DEAD, FaultKind.WEAK) for each in failing):
        # Such a body sags enough to look like a wrong horn.
        later = " That is uncertain until the servos are repaired, so it is left as it is."
        off_centre = [replace(each, text=each.text + later, postponed=True) for each in off_centre]
        offset = 0 * offset
    mistakes = [
        *mounting.mounting_mistakes(before, rewired),
        *wiring_mistakes(wiring, before),
        *off_centre,
        *failing,
    ]
    return AssemblyDiagnosis(mistakes, servos.recentred(rewired, offset), rewired)
