"""The automatic calibration, from the first reading to the diagnosis.

It first moves one servo at a time, which is safe however the robot is wired, and shows the IMUs'
mounting and the wiring. Only with those put right does it take poses, which show the centres.
"""

from collections.abc import Generator
from dataclasses import dataclass, replace

from ouro_common.arrays import Array
from ouro_hardware.assembly import mounting, networks, servos
from ouro_hardware.assembly.findings import ALL_SERVOS, Diagnosis, Kind, UnclearError
from ouro_hardware.assembly.measuring import Recording, measure
from ouro_hardware.assembly.routine import PROBES_SHAPE, Routine, posing, probing, without_rests
from ouro_hardware.assembly.wiring import find_wiring, wiring_mistakes
from ouro_hardware.calibration import Calibration


@dataclass(frozen=True)
class Request:
    """A routine to perform, with the calibration to command it and to read the IMUs through."""

    label: str
    routine: Routine
    calibration: Calibration


Inspection = Generator[Request, Recording, Diagnosis]


def inspect(calibration: Calibration, resting: Array) -> Inspection:
    """Asks for each routine in turn, so that one robot or a simulated batch can perform it.

    `resting` is the mean reading of the limp robot. What is unclear is not changed.
    """
    try:
        return (yield from _inspect(calibration, resting))
    except UnclearError as unclear:
        return Diagnosis([unclear.mistake], calibration)


def _inspect(before: Calibration, resting: Array) -> Inspection:
    found = Calibration(imu_upside_down=mounting.find_undersides(resting))
    recording = yield Request("Trying each servo", probing(), before)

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
    measures = measure(routine, (yield Request("Taking poses", routine, rewired)))
    poses = without_rests(measures, with_rests)
    estimate = servos.estimate_servos(wiring.by_joint(probes), poses, with_rests)
    servos.require_fit(estimate, not wiring.is_sure)
    off_centre, offset = servos.centre_mistakes(estimate, wiring.doubtful)
    failing = servos.strength_mistakes(estimate)
    if any(each.kind is Kind.DEAD or each.subject == ALL_SERVOS for each in failing):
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
    return Diagnosis(mistakes, servos.recentred(rewired, offset))
