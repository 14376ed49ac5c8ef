"""Ouro's behaviors: training, scoring, scripts, and the policy node."""

import gymnasium

from ouro_core.body_state import Start
from ouro_policy.observation import Sensed
from ouro_policy.policy import Policy
from ouro_policy.tasks.step import Step
from ouro_policy.tasks.task import Task

__all__ = ["Policy", "Sensed", "Start", "Step", "Task"]

gymnasium.register(
    "Ouro-v0",
    entry_point="ouro_policy.environments.gym_env:OuroEnv",
    vector_entry_point="ouro_policy.environments.gym_env:OuroVectorEnv",
)
