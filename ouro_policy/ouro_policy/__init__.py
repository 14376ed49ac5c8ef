"""Ouro's behaviors: training, scoring, scripts, and the policy node."""

import gymnasium

from ouro_policy.observation import Sensed
from ouro_policy.policy import Policy
from ouro_policy.tasks.step import Step

__all__ = ["Policy", "Sensed", "Step"]

gymnasium.register(
    "Ouro-v0",
    entry_point="ouro_policy.learning.gym_env:OuroEnv",
    vector_entry_point="ouro_policy.learning.gym_env:OuroVectorEnv",
)
