"""Rolling forward as a wheel."""

from dataclasses import replace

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
from ouro_policy.tasks.recipe import Budget, Recipe, plain_recipes, previous_phasors
from ouro_policy.tasks.step import TIPPING_COST
from ouro_policy.tasks.task import Task
from ouro_policy.tasks.terms import Terms

# The teacher's shape is a sum of waves that go this many times round the rim: the oval, and two
# that blunt it. All of these numbers come from a CMA-ES search for distance at about 2 A.
_WAVES = np.array([2, 3, 4])
_MODES = np.exp(1j * np.outer(_WAVES, RIM))
_SHAPE = np.array([0.28 * np.exp(-5.6j), 0.035j, 0.015 + 0.065j])  # radians, against the floor
_EXTRA_AT_REST = np.array([0.4 * np.exp(-5.3j), 0, 0])
_RESTING_RAD_S = 2.1
_LEAD_SECONDS = 0.06
_GYRO_TRUST = 0.98
_GRAVITY_TRUST = 0.048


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


def leaning_oval(observations: Array, throttle: float | Array = 1.0) -> Array:
    """Hold an oval that leans forward, or at a negative throttle back.

    The gyros turn it, and gravity slowly corrects it. Following the accelerometers directly feeds
    their shaking back, at nearly twice the current.
    """
    pitch_rate = -sensed_speed(observations) / ROLLING_RADIUS
    turn = _GYRO_TRUST * pitch_rate * CONTROL_PERIOD
    carried = previous_phasors(observations, _MODES) * np.exp(1j * np.outer(turn, _WAVES))
    tilt = (TASK.scale * carried[:, 0] * IMU_TILT).real
    pitch = _LEAD_SECONDS * pitch_rate - np.angle(upward(_mean_frames(observations))) - tilt
    shape = _SHAPE + np.outer(np.exp(-((pitch_rate / _RESTING_RAD_S) ** 2)), _EXTRA_AT_REST)
    push = np.reshape(throttle, (-1, 1))
    shape = np.abs(push) * np.where(push < 0, shape.conj(), shape) / TASK.scale
    wanted = shape * np.exp(1j * np.outer(pitch, _WAVES))
    return ((carried + _GRAVITY_TRUST * (wanted - carried)) @ _MODES).real


_UNTAUGHT = replace(
    plain_recipes(training_reward)["quick"],
    realistic_share=0.0,
    learning_rate=(1.5e-3, 2e-4),
    log_std_ceiling=((0.3, -1.0), (1.0, -2.3)),
    noise_memory=0.7,
    budget=Budget(2.4, start_price=0.3, lowest_price=0.3, surcharge=0.4),
)
_QUICK = Recipe(
    steps=70_000,
    reward=training_reward,
    teacher=leaning_oval,
    untaught=_UNTAUGHT,
    hidden=(64, 64),
    rollout_steps=64,
    gamma=0.99,
    gae_lambda=0.96,
    learning_rate=(1.5e-4, 2e-5),
    log_std=-2.8,
    log_std_ceiling=((0.0, -2.8), (0.9, -3.2)),
    uphill_share=0.3,
    realistic_share=0.4,
    budget=Budget(2.25, start_price=0.35, lowest_price=0.3, highest_price=0.4),
)
_THOROUGH = replace(
    _QUICK,
    steps=400_000,
    untaught=_UNTAUGHT.hardened(steps=1_500_000),
    hidden=(128, 128),
    learning_rate=(1.2e-4, 1e-5),
    hardship_share=0.3,
    replay_share=0.2,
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
