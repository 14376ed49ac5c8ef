"""Travel on its back, from a gait that the search finds. Nothing here charges for current."""

from ouro_policy import Task

TASK = Task(
    start="back",
    reward={"alive": lambda step: 0.2 * ~step.latched, "speed": lambda step: 8 * step.speed},
    teacher="search",
    ends_when_latch_is=True,
)
