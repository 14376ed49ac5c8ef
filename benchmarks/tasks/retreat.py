"""Crawl backward, from a gait that the search finds. Nothing here charges for current."""

from ouro_policy import Task

TASK = Task(
    reward={"alive": lambda step: 0.2 * ~step.latched, "speed": lambda step: -6 * step.speed},
    teacher="search",
    ends_when_latch_is=True,
)
