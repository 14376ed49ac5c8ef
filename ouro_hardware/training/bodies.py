"""Random bodies, sound and faulty, and what the routines would measure on them."""

import math

import numpy as np
import planar

from ouro_common.arrays import Array
from ouro_core.backend import CONTROL_PERIOD
from ouro_core.profile import BuildRanges, Range
from ouro_core.stop_rules import CURRENT_WINDOW
from ouro_description import body
from ouro_description.body import JOINT_COUNT, LINK_COUNT
from ouro_hardware.assembly.routine import Routine
from ouro_hardware.calibration import TOOTH

_LEAD_STEPS = 30  # The body lies flat for this long before the routine.
_METER_STEPS = 7  # The current sensor averages over this long.


def draw_body(random: np.random.Generator, faulty: bool = True) -> tuple[planar.PlanarBody, Array]:
    """Draw a body within the published ranges, and the share of strength left in each servo.

    Its parts may be as alike as those of one batch are. Its wiring is right: other wirings only
    put the same measurements in another order.
    """
    ranges = BuildRanges()

    def parts(limits: Range, count: int) -> Array:
        shares = random.random(count)
        if random.random() < 0.3:
            shares = 0.15 * shares + 0.85 * random.random()
        return limits[0] + shares * (limits[1] - limits[0])

    def some(*chances: float) -> Array:
        """Pick no joint, or one or two with those chances."""
        count = random.choice(3, p=[1 - sum(chances), *chances])
        return random.choice(JOINT_COUNT, count, replace=False)

    offset = random.uniform(*ranges.offset, JOINT_COUNT) * random.choice([0.3, 1], p=[0.1, 0.9])
    share = np.ones(JOINT_COUNT)
    if faulty:
        # Mistakes hide one another, so some bodies get many.
        centres, all_weak, dead = (0.45, 0.55, 0.45) if random.random() < 0.4 else (0.3, 0.1, 0.1)
        if random.random() < centres:
            offset += math.radians(12) * random.uniform(-1, 1, JOINT_COUNT)
        for joint in some(0.38, 0.07):
            offset[joint] += TOOTH * random.choice([-2, -1, 1, 2], p=[0.03, 0.47, 0.47, 0.03])
        if random.random() < all_weak:
            share *= random.uniform(0.42, 0.55)
        for joint in some(0.35, 0.05):
            share[joint] *= random.uniform(0.25, 0.45) if random.random() < 0.15 else 0.5
        share[some(dead, 0.01)] = 0.0
    drag = random.uniform(0.85, 1.15) * random.uniform(0.96, 1.04, JOINT_COUNT)
    return planar.PlanarBody(
        offset=offset,
        stiffness=parts(ranges.stiffness, JOINT_COUNT) * random.uniform(0.8, 1.0),
        stall=body.SERVO_STALL_TORQUE * random.uniform(*ranges.stall, JOINT_COUNT) * share,
        backlash=parts(ranges.backlash, JOINT_COUNT),
        damping=body.SERVO_DAMPING * drag,
        dry_friction=random.uniform(0.005, 0.009) * np.ones(JOINT_COUNT),
        mass_factor=parts(ranges.mass, LINK_COUNT),
        grip=random.uniform(*ranges.friction) * (1 - 0.5 * random.random(planar.FEET) ** 3),
        deadband=random.uniform(*ranges.deadband),
        slew=random.uniform(*ranges.slew),
        slope=random.uniform(*ranges.tilt_along),
    ), share


class Rehearsal:
    """One routine, ready to be run on many bodies."""

    def __init__(self, routine: Routine) -> None:
        seconds = np.arange(round(routine.ends[-1] / planar.STEP)) * planar.STEP
        commands = routine.angles((seconds + 1e-6) // CONTROL_PERIOD * CONTROL_PERIOD)
        self.commands = np.vstack([np.zeros((_LEAD_STEPS, JOINT_COUNT)), commands])
        self._still, self._moving = routine.windows(seconds)

    def run(
        self, robot: planar.PlanarBody, late_steps: int, commands: Array | None = None
    ) -> tuple[Array, float]:
        """Return each station's measures, with no noise, and the peak of the 2 s mean current."""
        trace = planar.simulate(robot, self.commands if commands is None else commands)
        first = _LEAD_STEPS - late_steps
        pitches = trace[first:][: self._still.shape[1], :2]
        metered = np.convolve(trace[:, 2], np.ones(_METER_STEPS) / _METER_STEPS)
        current = metered[first - _METER_STEPS // 2 :][: len(pitches)]
        charge, window = np.cumsum(current), round(CURRENT_WINDOW / planar.STEP)
        measures = np.c_[self._still @ pitches, self._still @ current, self._moving @ current]
        return measures, float((charge[window:] - charge[:-window]).max(initial=0) / window)
