"""Leave the floor as often as it can. Nothing here charges for current."""

from ouro_policy import Task

TASK = Task(
    reward={
        "height": lambda step: 10 * step.height,
        "flight": lambda step: 5.0 * ~step.touching.any(axis=1),
    },
    metrics={"airborne": lambda step: ~step.touching.any(axis=1)},
    ends_when_latch_is=True,
)
