"""Rolling forward as a wheel."""

import numpy as np

from ouro_core.backend import CONTROL_PERIOD, HEAD_GYRO, MID_ACCEL, MID_GYRO, Array, Telemetry
from ouro_description.body import JOINT_COUNT, WHEEL_ANGLE
from ouro_policy import scripts
from ouro_policy.behaviors import BehaviorMaker, Stopwatch, WhileLatchIs
from ouro_policy.observation import FRAME_SIZE, FRAMES, GYRO_UNIT
from ouro_policy.tasks.recipe import Budget, Recipe, previous_phasor
from ouro_policy.tasks.step import TIPPING_COST, Step
from ouro_policy.tasks.task import Task

# Twice round the rim: an oval, which keeps the loop closed, so the servos do not fight.
OVAL = np.exp(2j * WHEEL_ANGLE * (np.arange(JOINT_COUNT) - (JOINT_COUNT - 1) / 2))
# Most of these come from a cross-entropy search for distance at about 1.9 A.
_OVAL_DEPTH, _EXTRA_DEPTH_AT_REST, _OVAL_LEAN = 0.33, 0.2, 2.76
_LEAD_SECONDS, _GYRO_TRUST, _GRAVITY_TRUST = 0.07, 0.64, 0.145


def published_reward(step: Step) -> Array:
    return (
        4.0 * np.clip(step.speed, -0.4, 0.25)
        - 0.30 * step.current
        - 0.02 * step.jerk
        - 1.0 * step.strain**2
        - 40.0 * ~step.latched
        - TIPPING_COST * step.tipped
    )


def training_reward(step: Step) -> Array:
    # Steeper when slow, so that a weak build's first 34 cm/s outweighs a strong one's sprint.
    progress = 3.0 * np.clip(step.speed, -0.4, 0.34) + 1.6 * np.clip(step.speed, -0.4, 0.62)
    return (
        progress
        - 0.02 * step.jerk
        - 1.0 * step.strain**2
        - 2.0 * step.overbend
        - 1.0 * step.lean**2
        - 40.0 * ~step.latched
        - 40.0 * step.tipped
    )


def leaning_oval(observations: Array) -> Array:
    """An oval that always leans forward: the gyros turn it, and gravity slowly corrects it.

    Following the accelerometers directly feeds their shaking back, at nearly twice the current.
    """
    frames = observations.reshape(-1, FRAMES, FRAME_SIZE).mean(axis=1)
    forward, _, up = frames[:, MID_ACCEL].T
    pitch_rate = -GYRO_UNIT * (frames[:, HEAD_GYRO] + frames[:, MID_GYRO])[:, 1] / 2
    turn = _GYRO_TRUST * pitch_rate * CONTROL_PERIOD
    carried = previous_phasor(observations, OVAL) * np.exp(2j * turn)
    pitch = np.arctan2(forward, up) + _LEAD_SECONDS * pitch_rate
    depth = _OVAL_DEPTH + _EXTRA_DEPTH_AT_REST * np.exp(-((pitch_rate / 3) ** 2))
    wanted = depth / TASK.scale * np.exp(2j * (pitch - _OVAL_LEAN))
    return np.outer(carried + _GRAVITY_TRUST * (wanted - carried), OVAL).real


class RockingRoll:
    """A rare build comes to rest on its first lean. Leaning the other way rocks it free."""

    _STILL_RAD_S, _PATIENCE, _ROCK = 1.5, 0.6, 0.5

    def __init__(self, create: BehaviorMaker) -> None:
        self._create = create
        self._rolling = create()
        self._still, self._rocking = Stopwatch(), Stopwatch()
        self._counter_lean: Array | None = None

    def step(self, sample: Telemetry) -> Array:
        if self._counter_lean is not None:
            if self._rocking.read(sample) < self._ROCK:
                return self._counter_lean
            self._rolling, self._counter_lean = self._create(), None
            self._still, self._rocking = Stopwatch(), Stopwatch()
        angles = self._rolling.step(sample)
        is_still = abs(sample.reading[MID_GYRO][1]) < self._STILL_RAD_S
        if self._still.read(sample, is_still) >= self._PATIENCE:
            self._counter_lean = 2 * WHEEL_ANGLE - angles
        return angles


_QUICK = Recipe(
    steps=420_000,
    reward=training_reward,
    gamma=0.97,
    gae_lambda=0.88,
    hidden=(64, 64),
    learning_rate=(1.5e-3, 2e-4),
    log_std_ceiling=((0.35, -0.7), (1.0, -2.0)),
    budget=Budget(2.4, start_price=0.3),
)
_THOROUGH = Recipe(
    steps=700_000,
    reward=training_reward,
    teacher=leaning_oval,
    learning_rate=(2e-4, 1e-5),
    log_std=-2.4,
    log_std_ceiling=((0.0, -2.4), (0.7, -3.0)),
    uphill_share=0.2,
    replay_share=0.2,
    budget=Budget(2.25, start_price=0.35, lowest_price=0.3, highest_price=0.4),
).hardened()

TASK: Task = Task(
    name="roll",
    start="wheel",
    seconds=8.0,
    centre=round(WHEEL_ANGLE, 3),  # as published
    scale=0.60,
    ends_when_latch_is=False,
    reward=published_reward,
    recipes={
        "quick": _QUICK,
        "thorough": _THOROUGH,
        "published": Recipe.published(2_000_000, published_reward),
    },
    script=scripts.wheel,
    behavior=lambda create: WhileLatchIs(True, RockingRoll(create)),
    published={
        "distance_mean": "3.04 m",
        "distance_min": "2.56 m",
        "current_mean": "2.7 A",
        "latched": "60/60",
    },
)
