"""The bite's reflex: once the latch closes, hold a plain wheel.

PPO does not find this by itself, because its own exploration noise draws more current than a bad
hold does. So the last unit of each hidden layer is wired by hand, and PPO trains all the others.
The result is still an ordinary network.
"""

import torch
from torch import nn

from ouro_core.backend import LATCH
from ouro_policy.observation import FRAME_SIZE, FRAMES

_NEWEST_LATCH = (FRAMES - 1) * FRAME_SIZE + LATCH
_SATURATING = 100.0


@torch.no_grad()
def wire_hold(actor: list[nn.Linear], held_action: float) -> None:
    """Wire the last unit of each layer. It is 0 with the latch open, and else saturates all."""
    first, *middle, output = actor
    for layer in (first, *middle):
        layer.weight[-1] = layer.bias[-1] = 0.0
    first.weight[-1, _NEWEST_LATCH] = _SATURATING
    for layer in middle:
        layer.weight[:, -1] = _SATURATING
    output.weight[:, -1] = held_action - output.bias - output.weight[:, :-1].sum(dim=1)
