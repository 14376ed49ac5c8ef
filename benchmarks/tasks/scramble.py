"""Crawl up a ramp, from a gait that the search finds. Nothing here charges for current."""

from ouro_policy import Task

TASK = Task(
    terrain=[{"kind": "ramp", "at_m": 0.25, "angle_deg": [6, 10], "length_m": 1.5}],
    reward={"alive": lambda step: 0.2 * ~step.latched, "speed": lambda step: 8 * step.speed},
    teacher="search",
    ends_when_latch_is=True,
)
