"""Which joint each command moves, which way, and which way each IMU faces.

A batch of simulated bodies, sound and faulty, performs the probes. Each recorded probe is scored
against each joint's, and every order of the eight is weighed, so that one servo's evidence also
counts for the others. The desk tells front from back: a joint lifts the head freely, but can lower
it only by lifting the body.
"""

import math
from dataclasses import dataclass, replace
from functools import cache
from itertools import permutations, product

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import logsumexp, softmax

from ouro_common.arrays import Array, Indices
from ouro_common.wording import listing
from ouro_description.body import JOINT_COUNT, JOINT_NAMES
from ouro_hardware.calibration import IMU_COLUMNS, Calibration
from ouro_hardware.faults import Fault, FaultKind
from ouro_hardware.procedures.routines import RoutineRecording, probing
from ouro_report.assembly.findings import Mistake, unclear_wiring
from ouro_report.fit.comparison import CHANNELS, NOISES, Comparison, smoothed
from ouro_report.fit.excerpts import routine_excerpts, unrecorded
from ouro_report.fit.guess import Guess, wired

_JOINTS = np.arange(JOINT_COUNT)
# These are the prior log-odds of a servo's being misplaced, and of being sound, reversed or dead.
_MISPLACED = math.log(0.05)
_STATES = np.log([1.0, 0.1, 0.02])
_MIN_CHANCE = 0.25  # No pose is taken with a wiring that is less likely than this.
_BINS = 8  # A probe is averaged over this many equal times.
_FLAT_ROWS = 10  # The robot lies flat again for this long at the end of each probe.
_TAILS = 6.0  # The likelihood is Student's t, with this many degrees of freedom.
_TEMPERATURE = 2.0
_HALF_TURNS = [dict(zip(IMU_COLUMNS, each, strict=True)) for each in product((0, 180), repeat=2)]


@dataclass(frozen=True)
class Wiring:
    """How a robot answered the probes.

    Attributes:
        obeys: For each joint, the command that it follows.
        sign: For each joint, 1 if it then turns the right way, else -1.
        dead: The joints that do not move.
        half_turns: For each IMU, 180 if it faces the tail, else 0.
    """

    obeys: tuple[int, ...]
    sign: tuple[int, ...]
    dead: tuple[int, ...]
    half_turns: dict[str, int]

    def also(self, fault: Fault) -> "Wiring":
        """Add a swap or a reversal that was still left once this wiring had been put right."""
        (obeys,), (sign,) = (
            wired(np.array([self.obeys]), [fault]),
            wired(np.array([self.sign]), [fault]),
        )
        return replace(self, obeys=tuple(map(int, np.abs(obeys))), sign=tuple(map(int, sign)))

    def put_right(self, probes: RoutineRecording) -> RoutineRecording:
        """Return the probes with the angles that each joint was really sent, in the links' axes."""
        routine = replace(probes.routine, poses=probes.routine.poses[:, self.obeys] * self.sign)
        readings = Calibration(imu_turn_deg=self.half_turns).in_body_axes(probes.readings)
        return RoutineRecording(routine, probes.seconds, readings)

    def applied_to(self, calibration: Calibration) -> Calibration:
        """Rewire a calibration. Each output keeps the centre that the probes were made with."""
        return calibration.changed(
            centre_us=[calibration.centre_us[slot] for slot in self.obeys],
            channel=[calibration.channel[slot] for slot in self.obeys],
            sign=(np.take(calibration.sign, self.obeys) * self.sign).tolist(),
        )


def rehearse_probes(comparison: Comparison, bodies: list[Guess]) -> Array:
    """Return each body's probes of each joint, and last those of a servo that does nothing."""
    fits = comparison.fit(bodies, [unrecorded(probing(JOINT_COUNT + 1))])
    return np.array([_binned(fit.replays[0].simulated, JOINT_COUNT + 1) for fit in fits])


def find_wiring(probes: RoutineRecording, rehearsed: Array) -> Wiring:
    """Find the likeliest wiring, from readings whose y axes lie along the joints', with z up."""
    seen = []
    for half_turns in _HALF_TURNS:
        readings = Calibration(imu_turn_deg=half_turns).in_body_axes(probes.readings)
        (whole,) = routine_excerpts(replace(probes, readings=readings))
        seen.append(_binned(smoothed(whole.readings[:, [*CHANNELS]]), JOINT_COUNT))
    # The axes are the IMUs' facing, the command, the joint, and its state.
    ways = np.array(seen), np.flip(seen, axis=2)
    scores = np.zeros((len(seen), JOINT_COUNT, JOINT_COUNT, len(_STATES)))
    for joint, (state, way) in product(_JOINTS, enumerate(ways)):
        scores[..., joint, state] = _log_likelihood(way, rehearsed[:, joint])
    scores[..., -1] = _log_likelihood(ways[0], rehearsed[:, -1])[..., None]
    scores = scores / _TEMPERATURE + _STATES
    fits = logsumexp(scores, axis=-1) + _MISPLACED * (1 - np.eye(JOINT_COUNT))
    chances = softmax(fits[:, _orders(), _JOINTS].sum(axis=-1))
    facing, order = np.unravel_index(chances.argmax(), chances.shape)
    if chances.max() < _MIN_CHANCE:
        raise unclear_wiring(np.flatnonzero(chances.sum(0) @ (_orders() == _orders()[order]) < 0.9))
    states = scores[facing, _orders()[order], _JOINTS].argmax(axis=1)
    return Wiring(
        tuple(_orders()[order].tolist()),
        tuple(np.where(states == 1, -1, 1).tolist()),
        tuple(np.flatnonzero(states == 2).tolist()),
        _HALF_TURNS[facing],
    )


@cache
def _orders() -> Indices:
    return np.array(list(permutations(range(JOINT_COUNT))))


def _binned(channels: Array, servos: int) -> Array:
    """Return each servo's two probes, each as one row of means in units of the sensors' noise."""
    probes = channels.reshape(servos, 2, -1, len(NOISES)) / NOISES
    # Counting from how it lies flat takes out the sensors' biases, and much of a wrong centre.
    probes -= np.median(probes[:JOINT_COUNT, :, -_FLAT_ROWS:].mean(axis=2), axis=(0, 1))
    return np.dstack([part.mean(axis=2) for part in np.array_split(probes, _BINS, axis=2)])


def _log_likelihood(seen: Array, samples: Array) -> Array:
    """Score pairs of probes by a t distribution with the samples' mean μ and covariance.

    With S that covariance plus noise, and m = (x - μ)ᵀ S⁻¹ (x - μ) in d dimensions,
    log p = -log |S| / 2 - (ν + d) log(1 + m / ν) / 2, less a constant.
    """
    total = np.zeros(seen.shape[:-2])
    for way in range(2):
        spread = np.cov(samples[:, way], rowvar=False)
        root = np.linalg.cholesky(spread + np.eye(len(spread)))
        errors = (seen[..., way, :] - samples[:, way].mean(axis=0)).reshape(-1, len(root))
        distances = np.sum(solve_triangular(root, errors.T, lower=True) ** 2, axis=0)
        surprise = (_TAILS + len(root)) / 2 * np.log1p(distances / _TAILS)
        total -= np.log(np.diag(root)).sum() + surprise.reshape(total.shape)
    return total


def wiring_mistakes(wiring: Wiring, before: Calibration) -> list[Mistake]:
    after, mistakes = wiring.applied_to(before), []
    for ring in _rings(wiring.obeys):
        names = [JOINT_NAMES[joint] for joint in ring]
        places = listing([f"{JOINT_NAMES[j]} is on output {after.channel[j]}" for j in ring])
        text = f"The plugs of {listing(names)} are swapped: {places}."
        mistakes.append(Mistake(FaultKind.SWAPPED, ", ".join(names), text))
    for joint in np.flatnonzero(np.less(wiring.sign, 0)):
        name = JOINT_NAMES[joint]
        mistakes.append(Mistake(FaultKind.REVERSED, name, f"{name} turns the wrong way."))
    return mistakes


def _rings(obeys: tuple[int, ...]) -> list[list[int]]:
    """Return the groups of joints that have one another's commands."""
    rings = set()
    for joint in np.flatnonzero(np.not_equal(obeys, _JOINTS)).tolist():
        ring = [joint]
        while obeys[ring[-1]] != joint:
            ring.append(obeys[ring[-1]])
        rings.add(tuple(sorted(ring)))
    return [list(ring) for ring in sorted(rings)]
