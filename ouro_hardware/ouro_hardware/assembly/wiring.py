"""Which joint each command moves, and which way.

A network says how much each servo's probes resemble each joint's. Every order of the eight is then
weighed, so that one servo's evidence also counts for the others.
"""

import math
from dataclasses import dataclass
from functools import cache
from itertools import permutations

import numpy as np
from scipy.special import log_softmax, logsumexp, softmax

from ouro_common.arrays import Array, Indices
from ouro_common.wording import listing
from ouro_description.body import JOINT_COUNT, JOINT_NAMES
from ouro_hardware.assembly import networks
from ouro_hardware.assembly.findings import TRY_AGAIN, Mistake, UnclearError
from ouro_hardware.calibration import Calibration
from ouro_hardware.faults import FaultKind

_JOINTS = np.arange(JOINT_COUNT)
# These are the prior log-odds of each mistake, for one servo.
_MISPLACED = math.log(0.05)
_REVERSED = math.log(0.1)
_DEAD = math.log(0.02)
_DEAD_IN_TRAINING = math.log(0.02 * 2 * JOINT_COUNT)  # It is against any one other class.
# Between these two chances, a wiring stands only if it then explains the poses closely.
_LIKELY = 0.9
_SURE = 0.98


@dataclass(frozen=True)
class Wiring:
    """Whose command each joint obeys, and whether it then turns the right way, with sign 1."""

    obeys: tuple[int, ...]
    sign: tuple[int, ...]
    doubtful: tuple[int, ...] = ()  # These joints only probably turn the right way.
    is_sure: bool = True

    def by_joint(self, probes: Array) -> Array:
        """Return the probes as they would have come from a robot that is wired rightly."""
        moved = probes[list(self.obeys)]
        return np.where(np.reshape(self.sign, (-1, 1, 1, 1)) > 0, moved, moved[:, ::-1])

    def applied_to(self, calibration: Calibration) -> Calibration:
        """Rewire a calibration. Each output keeps the centre that the probes were made with."""
        return calibration.changed(
            centre_us=[calibration.centre_us[slot] for slot in self.obeys],
            channel=[calibration.channel[slot] for slot in self.obeys],
            sign=(np.take(calibration.sign, self.obeys) * self.sign).tolist(),
        )


@cache
def _orders() -> Indices:
    return np.array(list(permutations(range(JOINT_COUNT))))


def _scores(probes: Array) -> tuple[Array, Array]:
    """Return the log-odds of each command, joint and state, and of each order."""
    likeness = log_softmax(networks.evaluate("wiring", networks.wiring_inputs(probes)), axis=-1)
    # The axes are command, joint and state: sound, reversed, or dead, which shows no joint.
    alive = likeness[:, : networks.DEAD_CLASS].reshape(JOINT_COUNT, JOINT_COUNT, 2)
    dead = likeness[:, networks.DEAD_CLASS, None, None] + _DEAD - _DEAD_IN_TRAINING
    scores = np.concatenate([alive + np.array([0, _REVERSED]), dead.repeat(JOINT_COUNT, 1)], axis=2)
    fits = logsumexp(scores, axis=2) + _MISPLACED * (1 - np.eye(JOINT_COUNT))
    return scores, fits[_orders(), _JOINTS].sum(axis=1)


def plausibility(probes: Array) -> float:
    """Return the log-odds that any wiring gives these probes."""
    return float(logsumexp(_scores(probes)[1]))


def find_wiring(probes: Array) -> Wiring:
    scores, of_orders = _scores(probes)
    chances = softmax(of_orders)
    obeys = _orders()[chances.argmax()]
    placed = chances @ (_orders() == obeys)
    states = softmax(scores[obeys, _JOINTS], axis=1)
    is_reversed = states[:, 1] > 0.5
    chance = placed * np.where(is_reversed, states[:, 1], 1 - states[:, 1])
    is_changed = is_reversed | (obeys != _JOINTS)
    doubtful = np.flatnonzero(chance < _LIKELY)
    if len(doubtful) > 1 or is_changed[doubtful].any():
        names = [JOINT_NAMES[joint] for joint in doubtful]
        raise UnclearError(
            ", ".join(names),
            f"The motion does not show which output drives {listing(names)}, or which way. "
            f"Check the plugs and horns there. {TRY_AGAIN}.",
        )
    signs = np.where(is_reversed, -1, 1)
    is_sure = not len(doubtful) and bool((chance[is_changed] >= _SURE).all())
    return Wiring(tuple(obeys.tolist()), tuple(signs.tolist()), tuple(doubtful.tolist()), is_sure)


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
    for name in (JOINT_NAMES[joint] for joint in wiring.doubtful):
        text = (
            f"It is not certain that {name} turns the right way, so it is left as it was. If that "
            "stays so, `ouro calibrate` with no option lets you judge by eye."
        )
        mistakes.append(Mistake(FaultKind.UNCLEAR, name, text))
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
