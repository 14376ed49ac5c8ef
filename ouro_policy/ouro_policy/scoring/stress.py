"""The stress table: each row makes one thing worse than the published ranges allow."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from ouro_policy.repertoire import Repertoire
from ouro_policy.scoring.attempts import Bench, unaided
from ouro_policy.scoring.evaluate import evaluate
from ouro_policy.tasks import bite, roll
from ouro_sim.world import Shove

PUBLISHED_BUILDS = 30
_OF_THE_ROLL = ("distance_mean", "tipped", "current_mean", "load_mean", "load_worst")
COLUMNS = ("wheel_kept", *_OF_THE_ROLL, "bite_closed")


@dataclass(frozen=True)
class Stress:
    published: tuple[float, ...]  # These are BuildRobotz's, in the order of `COLUMNS`.
    fixed: dict[str, float] = field(default_factory=dict)  # Each range is narrowed to one value.
    shove: float = 0.0
    battery_shift: float = 0.0  # m, away from the middle

    def applied_to(self, bench: Bench) -> Bench:
        world = bench.conditions.world
        narrowed: dict[str, Any] = {name: (value, value) for name, value in self.fixed.items()}
        if self.battery_shift:
            design = bench.conditions.ranges.design
            x, y, z = design.battery[1].centre
            y += math.copysign(self.battery_shift, y)
            narrowed["design"] = design.with_battery(centre=(x, y, z))
        conditions = replace(
            bench.conditions,
            ranges=replace(bench.conditions.ranges, **narrowed),
            world=replace(world, shove=Shove(force_n=self.shove)) if self.shove else world,
        )
        return replace(bench, conditions=conditions)


STRESSES = {
    "as trained": Stress((30, 3.08, 0, 2.6, 0.45, 0.56, 30)),
    "stall torque 1.0 kg·cm": Stress((30, 2.93, 0, 3.2, 0.58, 0.68, 30), {"stall": 0.67}),
    "stall torque 0.8 kg·cm": Stress((30, 2.58, 0, 4.2, 0.68, 0.78, 19), {"stall": 0.53}),
    "mass +25 %": Stress((30, 3.78, 0, 2.6, 0.47, 0.59, 30), {"mass": 1.25}),
    "mass +40 %": Stress((29, 4.16, 0, 2.9, 0.49, 0.61, 30), {"mass": 1.40}),
    "friction 0.3": Stress((30, 3.08, 0, 2.8, 0.45, 0.57, 30), {"friction": 0.3}),
    "latency 100 ms": Stress((30, 2.42, 0, 2.7, 0.44, 0.55, 30), {"latency_steps": 5}),
    "battery 10 mm off centre": Stress((30, 3.13, 0, 2.8, 0.45, 0.57, 30), battery_shift=0.01),
    "desk tilted 5° sideways": Stress(
        (30, 3.12, 0, 2.7, 0.45, 0.57, 30), {"tilt_across": math.radians(5)}
    ),
    "shove 0.5 N": Stress((30, 3.09, 0, 2.6, 0.45, 0.57, 30), shove=0.5),
    "shove 1.5 N": Stress((30, 1.01, 8, 2.6, 0.46, 0.58, 29), shove=1.5),
    "magnets 1.0 N": Stress((30, 3.08, 0, 2.6, 0.45, 0.56, 30), {"magnet": 1.0}),
    "magnets 3.0 N": Stress((30, 3.08, 0, 2.6, 0.45, 0.56, 30), {"magnet": 3.0}),
}


def stress_rows(bench: Bench, repertoire: Repertoire) -> Iterator[dict[str, Any]]:
    for row, (condition, stress) in enumerate(STRESSES.items()):
        stressed, parts = stress.applied_to(bench), 2 * len(STRESSES)
        rolled, bitten = (
            evaluate(stressed.part(2 * row + i, parts), task, unaided(repertoire, task.name))
            for i, task in enumerate((roll.TASK, bite.TASK))
        )
        yield {
            "condition": condition,
            "builds": bench.builds,
            "wheel_kept": rolled["latched"],
            **{key: rolled[key] for key in _OF_THE_ROLL},
            "bite_closed": bitten["latched"],
            "crouched_distance_mean": rolled["crouched_distance_mean"],
            "gave_up": rolled["gave_up"],
            "safety_stops": rolled["safety_stops"] + bitten["safety_stops"],
        }
