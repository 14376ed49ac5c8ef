"""A low-pass filter on the actions, for a policy that learns from nothing.

    action = memory · previous action + (1 - memory) · the network's output

Without it, both exploration and sensor noise shake the servos at every step. That costs more
current than the work does, and hides from PPO what its actions cost. The finished policy has the
filter wired into eight units of each hidden layer, and so is still an ordinary network.
"""

import numpy as np
from scipy.linalg import block_diag

from ouro_common.arrays import Array
from ouro_description.body import JOINT_COUNT
from ouro_policy.observation import FRAMES, FrameFunction, frame_size, previous_action_columns
from ouro_policy.policy import Layer
from ouro_policy.tasks.recipe import Recipe

_GAIN = 0.25  # A signal this small passes a tanh nearly unchanged.


def actor_widths(recipe: Recipe) -> list[int]:
    """Return the widths of the layers that PPO trains, which leave room for the filter."""
    return [width - JOINT_COUNT * bool(recipe.smoothing) for width in recipe.hidden]


def smoothed(outputs: Array, previous: Array, recipe: Recipe) -> Array:
    return _carried(previous, recipe) + (1 - recipe.smoothing) * outputs


def outputs_for(actions: Array, previous: Array, recipe: Recipe) -> Array:
    """Return the outputs that `smoothed` turns into these actions."""
    return (actions - _carried(previous, recipe)) / (1 - recipe.smoothing)


def _carried(previous: Array, recipe: Recipe) -> Array:
    signal = _GAIN * previous
    for _ in recipe.hidden if recipe.smoothing else ():
        signal = np.tanh(signal)
    return recipe.smoothing / _GAIN * signal


def with_filter(actor: tuple[Layer, ...], memory: float, frame: FrameFunction) -> tuple[Layer, ...]:
    """Return the network that does what `actor` and `smoothed` do together."""
    if not memory:
        return actor
    (first, first_bias), *middle, (last, last_bias) = actor
    newest = (FRAMES - 1) * frame_size(frame) + np.array(previous_action_columns(frame))
    through, no_bias = np.eye(JOINT_COUNT), np.zeros(JOINT_COUNT)
    layers = [
        (np.vstack([first, _GAIN * np.eye(first.shape[1])[newest]]), np.r_[first_bias, no_bias]),
        *((block_diag(weight, through), np.r_[bias, no_bias]) for weight, bias in middle),
        (np.hstack([(1 - memory) * last, memory / _GAIN * through]), (1 - memory) * last_bias),
    ]
    return tuple((weight.astype(np.float32), bias.astype(np.float32)) for weight, bias in layers)
