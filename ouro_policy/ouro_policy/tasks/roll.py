"""Rolling forward as a wheel."""

from dataclasses import replace
from functools import partial

import numpy as np

from ouro_core.backend import CONTROL_PERIOD, HEAD_GYRO, MID_GYRO, Array
from ouro_description.body import WHEEL_ANGLE
from ouro_policy.behaviors import scripts
from ouro_policy.behaviors.drive.wheel import (
    IMU_TILT,
    RIM,
    ROLLING_RADIUS,
    upward,
)
from ouro_policy.observation import FRAME_SIZE, FRAMES, GYRO_UNIT
from ouro_policy.tasks.gaits import GaitFamily, previous_phasors
from ouro_policy.tasks.recipe import Budget, FastSettings, Recipe, plain_recipes
from ouro_policy.tasks.step import TIPPING_COST
from ouro_policy.tasks.task import Task
from ouro_policy.tasks.terms import Terms

# The teacher's shape is a sum of waves that go this many times round the rim: the oval, and two
# that blunt it.
_WAVES = np.array([2, 3, 4])
_MODES = np.exp(1j * np.outer(_WAVES, RIM))
# `benchmarks/teachers.py` searches for these numbers, which `leaning_oval` explains.
OVAL = np.array([0.09, 0.19, 0.017, 0.084, -0.009, 0.033, 0.18, 0.531, 2.147, 0.089, 0.918, 0.1])


def published_terms(top_speed: float, current_price: float) -> Terms:
    return Terms(
        speed=lambda step: 4.0 * np.clip(step.speed, -0.4, top_speed),
        current=lambda step: -current_price * step.current,
        jerk=lambda step: -0.02 * step.jerk,
        strain=lambda step: -1.0 * step.strain**2,
        bursting=lambda step: -40.0 * ~step.latched,
        tipping=lambda step: -TIPPING_COST * step.tipped,
    )


published_reward = published_terms(top_speed=0.25, current_price=0.30)
training_reward = Terms(
    # A weak build's first 34 cm/s outweighs a strong one's sprint.
    starting=lambda step: 3.0 * np.clip(step.speed, -0.4, 0.34),
    speed=lambda step: 1.6 * np.clip(step.speed, -0.4, 0.68),
    jerk=lambda step: -0.02 * step.jerk,
    strain=lambda step: -1.0 * step.strain**2,
    overbend=lambda step: -2.0 * step.overbend,
    lean=lambda step: -1.0 * step.lean**2,
    bursting=lambda step: -40.0 * ~step.latched,
    tipping=lambda step: -40.0 * step.tipped,
)


def sensed_speed(observations: Array) -> Array:
    frames = _mean_frames(observations)
    return ROLLING_RADIUS * GYRO_UNIT * (frames[:, HEAD_GYRO] + frames[:, MID_GYRO])[:, 1] / 2


def _mean_frames(observations: Array) -> Array:
    return observations[:, : FRAMES * FRAME_SIZE].reshape(-1, FRAMES, FRAME_SIZE).mean(axis=1)


def leaning_oval(
    observations: Array, throttle: float | Array = 1.0, numbers: Array = OVAL
) -> Array:
    """Hold an oval that leans forward, or at a negative throttle back.

    The gyros turn it, and gravity slowly corrects it. Following the accelerometers directly feeds
    their shaking back, at nearly twice the current.

    The numbers begin with four complex amplitudes, in radians against the floor: of the three
    waves, and of more oval while at rest. Then come the rate of turn at which that fades, the
    seconds by which the shape leads, and the trust in the gyros and in gravity.
    """
    rows = np.repeat(np.atleast_2d(numbers), len(observations) // len(np.atleast_2d(numbers)), 0)
    amplitudes = rows[:, 0:8:2] + 1j * rows[:, 1:8:2]
    resting_rate, lead, gyro_trust, gravity_trust = rows[:, 8:].T
    pitch_rate = -sensed_speed(observations) / ROLLING_RADIUS
    turn = gyro_trust * pitch_rate * CONTROL_PERIOD
    carried = previous_phasors(observations, _MODES) * np.exp(1j * np.outer(turn, _WAVES))
    tilt = (TASK.scale * carried[:, 0] * IMU_TILT).real
    pitch = lead * pitch_rate - np.angle(upward(_mean_frames(observations))) - tilt
    shape = amplitudes[:, :3]
    shape[:, 0] += amplitudes[:, 3] * np.exp(-((pitch_rate / np.maximum(resting_rate, 1e-3)) ** 2))
    push = np.reshape(throttle, (-1, 1))
    shape = np.abs(push) * np.where(push < 0, shape.conj(), shape) / TASK.scale
    wanted = shape * np.exp(1j * np.outer(pitch, _WAVES))
    return ((carried + gravity_trust[:, None] * (wanted - carried)) @ _MODES).real


OVALS = GaitFamily(
    lambda numbers: partial(leaning_oval, numbers=numbers),
    guess=np.array([0.2, 0.2, 0, 0, 0, 0, 0.2, 0.2, 2.0, 0.05, 1.0, 0.06]),
    reach=np.array([0.06, 0.06, 0.03, 0.03, 0.03, 0.03, 0.1, 0.1, 0.4, 0.02, 0.03, 0.015]),
)
_UNTAUGHT = replace(
    plain_recipes(training_reward)["quick"],
    fast=FastSettings(3 * 2**19),
    gae_lambda=0.9,
    episode_seconds=4.0,
    measures_reward=False,
    uphill_share=0.2,
    budget=Budget(2.3, start_price=0.15, lowest_price=0.1, highest_price=0.2, rate=1e-6),
)
_QUICK = Recipe(
    steps=70_000,
    reward=training_reward,
    fast=FastSettings(33 * 2**12, envs=256, rollout_steps=32, epochs=2),
    finishing_steps=2**12,
    teacher=leaning_oval,
    untaught=_UNTAUGHT,
    hidden=(64, 64),
    rollout_steps=64,
    gamma=0.99,
    gae_lambda=0.96,
    learning_rate=(2.2e-4, 2e-5),
    log_std=-2.8,
    log_std_ceiling=((0.0, -2.8), (0.9, -3.2)),
    uphill_share=0.3,
    realistic_share=0.4,
    budget=Budget(2.1, start_price=0.43, lowest_price=0.35, highest_price=0.45),
)
_THOROUGH = replace(
    _QUICK,
    steps=400_000,
    fast=FastSettings(2**22, rollout_steps=32),
    untaught=_UNTAUGHT.hardened(steps=1_500_000, fast=FastSettings(2**23)),
    hidden=(128, 128),
    learning_rate=(1.2e-4, 1e-5),
    hardship_share=0.3,
    replay_share=0.2,
    finishing_steps=2**16,
)

TASK: Task = Task(
    name="roll",
    start="wheel",
    seconds=8.0,
    centre=round(WHEEL_ANGLE, 3),  # The published centre is rounded.
    scale=0.60,
    ends_when_latch_is=False,
    reward=published_reward,
    recipes={
        "quick": _QUICK,
        "thorough": _THOROUGH,
        "published": Recipe.published(2_000_000, published_reward),
    },
    script=scripts.wheel,
    published={
        "distance_mean": "3.04 m",
        "distance_min": "2.56 m",
        "current_mean": "2.7 A",
        "latched": "60/60",
    },
)
