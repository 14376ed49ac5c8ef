"""Search for the wheel's constants: `cruise` on floors and slopes, and `edge` for its heave.

Each refines the shipped constants, and prints them. Rolling is chaotic, so give `--spread 0.5` or
so, and check what it finds with `ouro evaluate drive`, `obstacles` and `wall`.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from searching import Trials, arguments, ground, minimise, show

from ouro_core.backend import CONTROL_PERIOD, Array
from ouro_core.profile import BuildRanges
from ouro_policy.behaviors.drive.tuning import TUNING, WheelTuning
from ouro_policy.behaviors.drive.wheel import WHEEL_TOP_SPEED, LeaningOval
from ouro_sim.robots import Conditions

EASY_AMPERES = 2.7
EDGE_METRES = 0.3
SILL = {"kind": "sill", "at_m": EDGE_METRES, "height_m": [0.024, 0.027], "length_m": 0.08}
TOUCHING_METRES = 0.11
PUSHING_SECONDS = 1.9
LEG_SECONDS = {"cruise": 3.0, "edge": 3.4}
# Bursts are too rare to learn from. So no latch opens here, and its pull is charged for instead.
UNBREAKABLE = (50.0, 50.0)
EASY_PULL = 0.6  # N
WEAKEST_MAGNET = BuildRanges().magnet[0]
WAYS = (1, -1)
WAVE_STEPS = np.array([1.0, 0.7, 0.5])  # The shorter waves are slow to form.
# Each part's constants, with the size of a first step in each.
STEPS: dict[str, dict[str, Any]] = {
    "cruise": {
        "kv": 0.06,
        "ka": 0.04,
        "kp": 0.2,
        "ki": 0.4,
        "integral_limit": 0.04,
        "max_lean": 0.05,
        "imbalance": 0.03,
        "egg": 0.06,
        "depth": 0.04,
        "slow_depth": 0.05,
        "slow_ki": 0.5,
        "squeeze": 0.2,
        "max_load": 0.04,
        "pushing": 0.3 * WAVE_STEPS,
        "braking": 0.3 * WAVE_STEPS,
    },
    "edge": {"heave": 0.25 * WAVE_STEPS, "follow_through": 0.25 * WAVE_STEPS, "heave_squeeze": 0.3},
}


def numbers_of(part: str, values: dict[str, Any]) -> Array:
    """Lay out a part's constants in a row. A complex one takes two places."""
    return np.concatenate([np.ravel(values[name]).view(float) for name in STEPS[part]])


def first_steps(part: str) -> Array:
    def spread(name: str) -> Array:
        shipped = getattr(TUNING, name)
        return STEPS[part][name] * np.full_like(shipped, 1 + 1j if np.iscomplexobj(shipped) else 1)

    return np.diag(numbers_of(part, {name: spread(name) for name in STEPS[part]}))


def tuning_of(part: str, rows: Array) -> WheelTuning:
    values = {}
    for name in STEPS[part]:
        shipped = np.asarray(getattr(TUNING, name))
        own, rows = np.hsplit(rows, [shipped.ravel().view(float).size])
        values[name] = own.copy().view(shipped.dtype).reshape(-1, *shipped.shape)
    return replace(TUNING, **values)


class Drives:
    """Each candidate's drive through each case: a ground, and a speed for each leg.

    Attributes:
        legs: The speeds that were asked for, by leg and robot.
        plans: The planned speeds, by control step and robot.
        stalls: Whether it had stalled, likewise.
        blocks: Whether it had been blocked by then, likewise.
        strain: A charge for nearing the current limit, and for pulling at the latch.
    """

    def __init__(
        self, part: str, candidates: Array, cases: list[tuple[Conditions, Any]], seed: int
    ) -> None:
        conditions, speeds = zip(*cases * len(candidates), strict=True)
        seeds = [seed + case for case in range(len(cases))] * len(candidates)
        self.trials = trials = Trials("wheel", seeds, conditions)
        gait = LeaningOval(tuning=tuning_of(part, np.repeat(candidates, len(cases), 0)))
        legs, blocked, pull, log = np.transpose(speeds), np.zeros(len(seeds), bool), 0.0, []
        self.legs = legs
        for sample in trials.steps(LEG_SECONDS[part] * len(legs)):
            gait.goal = {"speed": legs[int(sample.time / LEG_SECONDS[part])] * ~blocked}
            trials.command(gait.step(sample))
            blocked = blocked | gait.headway.is_blocked
            log.append((gait.headway.speed, gait.headway.stalled > 0, blocked))
            pull = np.maximum(pull, trials.robots.state.pull)
        self.plans, self.stalls, self.blocks = np.moveaxis(log, 1, 0)
        self.bursts = np.asarray(pull) >= WEAKEST_MAGNET
        excess = np.maximum(trials.worst_current() - EASY_AMPERES, 0)
        self.strain = 2 * excess + 2 * np.clip(pull - EASY_PULL, 0, 1.2) ** 1.5


def cruise_costs(candidates: Array, seed: int) -> tuple[Array, str]:
    random, lay = np.random.default_rng(seed), partial(ground, magnet=UNBREAKABLE)
    cases: list[tuple[Conditions, Any]] = []
    for way in WAYS:
        ramp = lay({"kind": "ramp", "at_m": 0.1, "angle_deg": 12.5, "length_m": 3}, way=way)
        slow, fast = random.uniform(0.04, 0.3, 4), random.uniform(0.2, WHEEL_TOP_SPEED, 3)
        floors = [
            (slow[0], slow[0], -slow[1]),
            (0.2, 0.2, 0.3),
            (0.3, 0.0, 0.0),
            (slow[2], fast[0], 0.0),
            (fast[1], -slow[3], fast[2]),
            (WHEEL_TOP_SPEED, -WHEEL_TOP_SPEED, 0.0),
        ]
        slopes = [(0.3, 0.0, -0.3)] * 3 + [(0.3, 0.3, -fast[0]), (0.3, slow[0], -slow[1])]
        cases += [(lay(), way * np.array(legs)) for legs in floors]
        cases += [(lay(SILL, way=way), way * np.array((0.3, -0.3, 0.3)))] * 3
        cases += [(ramp, way * np.array(legs)) for legs in slopes]
    drives = Drives("cruise", candidates, cases, seed)
    is_level = np.tile([not each.world.terrain for each, _ in cases], len(candidates))
    lag = drives.plans.cumsum(axis=0) * CONTROL_PERIOD - drives.trials.places
    lag = lag.reshape(3, -1, len(is_level))
    # Once a leg is under way, it should neither lose nor gain on its plan.
    settled = lag[:, round(1.2 / CONTROL_PERIOD) :]
    swing = np.ptp(settled, axis=1)
    error = (swing + 10 * swing**2).mean(axis=0) + 0.3 * abs(settled[:, 0] - lag[:, 0]).mean(axis=0)
    # A wheel that strains lowers its own plan, which is an error too.
    error += np.maximum(abs(drives.legs).max(axis=0) - abs(drives.plans).max(axis=0), 0)
    amperes, stalled = drives.trials.currents.mean(axis=0), drives.stalls.max(axis=0)
    cost = (
        3 * error.clip(0, 0.3) + drives.blocks[-1] + drives.strain + (0.3 + 2 * is_level) * amperes
    )
    cost += (0.1 + 0.4 * is_level) * stalled
    note = "; ".join(
        f"{name}: swing {swing[:, rows].mean():.3f} m, {amperes[rows].mean():.2f} A, stalled "
        f"{stalled[rows].mean():.2f}, burst {drives.bursts[rows].mean():.2f}"
        for name, rows in (("level", is_level), ("rough", ~is_level))
    )
    return cost.reshape(len(candidates), -1).mean(axis=1), note


def edge_costs(candidates: Array, seed: int) -> tuple[Array, str]:
    wall = {"kind": "wall", "at_m": EDGE_METRES}
    sill = SILL | {"height_m": [0.026, 0.03]}  # A lower one seldom needs a heave.
    meetings = [(sill, 0.3)] * 14 + [(sill, 0.2)] + [(wall, 0.3)] * 3
    cases = [
        (ground(piece, way=way, magnet=UNBREAKABLE), [way * speed])
        for piece, speed in meetings
        for way in WAYS
    ]
    drives = Drives("edge", candidates, cases, seed)
    is_wall = np.tile([piece is wall for piece, _ in meetings for _ in WAYS], len(candidates))
    ahead = np.tile(WAYS, len(is_wall) // len(WAYS)) * drives.trials.places
    short = np.clip((EDGE_METRES + 0.06 - ahead.max(axis=0)) / 0.1, 0, 1)
    has_met = np.maximum.accumulate(ahead, axis=0) > EDGE_METRES - TOUCHING_METRES
    pushed = CONTROL_PERIOD * (has_met * (1 - drives.blocks)).sum(axis=0)
    late = np.clip(pushed - PUSHING_SECONDS, 0, 0.5)
    failed = np.where(is_wall, late > 0.2, np.maximum(drives.blocks[-1], short > 0.2))
    cost = failed + np.where(is_wall, late, short) + drives.strain
    note = (
        f"over {1 - failed[~is_wall].mean():.2f}, wall noticed {1 - failed[is_wall].mean():.2f}, "
        f"burst {drives.bursts.mean():.2f}, {drives.trials.worst_current().mean():.2f} A"
    )
    return cost.reshape(len(candidates), -1).mean(axis=1), note


if __name__ == "__main__":
    parser = arguments(__doc__, 100, 32)
    parser.add_argument("part", choices=STEPS)
    args = parser.parse_args()
    costs = cruise_costs if args.part == "cruise" else edge_costs
    best = minimise(costs, numbers_of(args.part, vars(TUNING)), first_steps(args.part), args)
    for name in STEPS[args.part]:
        show(name, getattr(tuning_of(args.part, best[None]), name)[0])
