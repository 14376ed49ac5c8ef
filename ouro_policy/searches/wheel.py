"""Search for what a wheel adds on rough ground: `slope` for its load, and `edge` for its heave.

Each refines the shipped constants. Rolling is chaotic, so give `--spread 0.3` or so, and check what
it finds with `ouro evaluate obstacles`.
"""

from dataclasses import fields, replace

import numpy as np
from searching import Trials, arguments, ground, minimise, show

from ouro_core.backend import CONTROL_PERIOD, Array
from ouro_policy.behaviors.drive.wheel import ROUGH_GROUND, LeaningOval, RoughGround
from ouro_sim.robots import Conditions

EASY_AMPERES = 2.7
EDGE_METRES = 0.26
# The wave that goes once round the rim strains the latch, and the fourth is slow to form.
WAVE_STEPS = np.array([0.3, 1.0, 0.7, 0.5])
WAYS = (1, -1)


def drive(
    rough: RoughGround, cases: list, seed: int, seconds: float
) -> tuple[Trials, Array, Array]:
    """Drive each candidate through cases of a ground and a speed, each on a build of its own.

    Return the trials, the metres that each wheel had gone when it was blocked or at the end, and
    the highest pull on its latch as a share of what the magnets hold.
    """
    count = len(rough.max_load)
    each = RoughGround(*(np.repeat(getattr(rough, f.name), len(cases), 0) for f in fields(rough)))
    conditions, speeds = zip(*cases * count, strict=True)
    trials = Trials("wheel", [seed + case for case in range(len(cases))] * count, conditions)
    gait, blocked, pull = LeaningOval(rough=each), np.zeros(len(speeds), bool), 0.0
    for sample in trials.steps(seconds):
        gait.goal = {"speed": np.array(speeds) * ~blocked}
        trials.command(gait.step(sample))
        blocked |= gait.headway.is_blocked
        state = trials.robots.state
        pull = np.maximum(pull, np.where(state.latched, state.pull / state.magnet, 1.0))
    return trials, blocked, np.asarray(pull)


def strain(trials: Trials, pull: Array) -> Array:
    """Charge for nearing the current limit, and for nearly or wholly bursting the latch."""
    amperes = trials.worst_current()
    return 2 * np.maximum(amperes - EASY_AMPERES, 0) + 2 * np.maximum(pull - 0.7, 0) + (pull >= 1)


def shipped(count: int) -> RoughGround:
    values = (getattr(ROUGH_GROUND, f.name) for f in fields(RoughGround))
    return RoughGround(*(np.broadcast_to(v, (count, *np.shape(v))) for v in values))


def with_load(candidates: Array) -> RoughGround:
    pushing, braking = np.hsplit(np.ascontiguousarray(candidates[:, 1:]).view(complex), 2)
    rough = shipped(len(candidates))
    return replace(rough, max_load=abs(candidates[:, 0]), pushing=pushing, braking=braking)


def with_heave(candidates: Array) -> RoughGround:
    waves = candidates[:, 1:].copy().view(complex).reshape(len(candidates), -1, len(WAVE_STEPS))
    rough = replace(shipped(len(candidates)), squeeze=candidates[:, 0])
    return replace(rough, heave=waves[:, :-1], follow_through=waves[:, -1])


def slope_costs(candidates: Array, seed: int) -> tuple[Array, str]:
    def ramp(angle: float, way: int) -> Conditions:
        return ground({"kind": "ramp", "at_m": 0.2, "angle_deg": angle, "length_m": 3}, way=way)

    legs = [(13, 0.3)] * 6 + [(-13, 0.3)] * 3 + [(13, 0.12), (-13, 0.12), (1, 0.5)]
    cases = [(ramp(angle, way), way * speed) for angle, speed in legs for way in WAYS]
    trials, blocked, pull = drive(with_load(candidates), cases, seed, 5.0)
    speeds = np.array([speed for _, speed in cases] * len(candidates))
    late = trials.places[round(2.4 / CONTROL_PERIOD) :]
    line = np.outer(np.arange(len(late)) * CONTROL_PERIOD, speeds)
    error = np.abs(late - late[0] - line).mean(axis=0)
    cost = 5 * error + blocked + strain(trials, pull) + 0.15 * trials.currents.mean(axis=0)
    errors = error.reshape(len(candidates), -1, len(WAYS)).mean(axis=(0, 2)).round(3)
    note = f"errors {errors} blocked {blocked.mean():.2f} burst {np.mean(pull >= 1):.2f}"
    return cost.reshape(len(candidates), -1).mean(axis=1), note


def edge_costs(candidates: Array, seed: int) -> tuple[Array, str]:
    sill = {"kind": "sill", "at_m": EDGE_METRES, "height_m": [0.025, 0.028], "length_m": 0.08}
    speeds = (0.3, 0.3, 0.3, 0.3, 0.3, 0.2, 0.2)
    cases = [(ground(sill, way=way), way * speed) for speed in speeds for way in WAYS]
    cases += [(ground({"kind": "wall", "at_m": EDGE_METRES}, way=way), way * 0.3) for way in WAYS]
    trials, blocked, pull = drive(with_heave(candidates), cases, seed, 3.2)
    ways = np.sign([speed for _, speed in cases] * len(candidates))
    is_wall = np.tile(np.arange(len(cases)) >= len(cases) - len(WAYS), len(candidates))
    short = np.clip((EDGE_METRES + 0.04 - (ways * trials.places).max(axis=0)) / 0.1, 0, 1)
    failed = np.where(is_wall, ~blocked, blocked | (short > 0.2) | (pull >= 1))
    cost = 0.5 * failed + short * ~is_wall + strain(trials, pull)
    note = (
        f"over {1 - failed[~is_wall].mean():.2f} wall noticed {1 - failed[is_wall].mean():.2f} "
        f"burst {np.mean(pull >= 1):.2f} {trials.worst_current().mean():.2f} A"
    )
    return cost.reshape(len(candidates), -1).mean(axis=1), note


if __name__ == "__main__":
    parser = arguments(__doc__, 40, 32)
    parser.add_argument("part", choices=("slope", "edge"))
    args, steps = parser.parse_args(), np.repeat(WAVE_STEPS, 2)
    if args.part == "slope":
        shapes = np.append(ROUGH_GROUND.pushing, ROUGH_GROUND.braking).view(float)
        first = np.append(ROUGH_GROUND.max_load, shapes)
        steps = np.diag([0.06, *0.4 * np.tile(steps, 2)])
        found = with_load(minimise(slope_costs, first, steps, args)[None])
    else:
        first = np.vstack([ROUGH_GROUND.heave, ROUGH_GROUND.follow_through]).astype(complex)
        steps = np.diag([0.05, *np.tile(0.25 * steps, len(first))])
        first = np.append(ROUGH_GROUND.squeeze, first.view(float))
        found = with_heave(minimise(edge_costs, first, steps, args)[None])
    for each in fields(found):
        show(each.name, getattr(found, each.name)[0])
