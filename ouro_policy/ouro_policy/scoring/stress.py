"""The stress table: each row makes one thing worse than the published ranges allow."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from ouro_core.control import Behavior
from ouro_policy.scoring.attempts import Bench
from ouro_policy.scoring.evaluate import evaluate
from ouro_sim.world import Shove


@dataclass(frozen=True)
class Stress:
    fixed: dict[str, float] = field(default_factory=dict)  # ranges narrowed to one value
    shove: float = 0.0
    battery_shift: float = 0.0

    def applied_to(self, bench: Bench) -> Bench:
        world = bench.conditions.world
        narrowed: dict[str, Any] = {name: (value, value) for name, value in self.fixed.items()}
        conditions = replace(
            bench.conditions,
            ranges=replace(bench.conditions.ranges, **narrowed),
            world=replace(world, shove=Shove(self.shove)) if self.shove else world,
        )
        return replace(bench, conditions=conditions, battery_shift=self.battery_shift)


STRESSES = {
    "as trained": Stress(),
    "stall torque 1.0 kg·cm": Stress({"stall": 0.67}),
    "stall torque 0.8 kg·cm": Stress({"stall": 0.53}),
    "mass +25 %": Stress({"mass": 1.25}),
    "mass +40 %": Stress({"mass": 1.40}),
    "friction 0.3": Stress({"friction": 0.3}),
    "latency 100 ms": Stress({"latency_steps": 5}),
    "battery 10 mm off centre": Stress(battery_shift=0.01),
    "desk tilted 5° sideways": Stress({"tilt_across": math.radians(5)}),
    "shove 0.5 N": Stress(shove=0.5),
    "shove 1.5 N": Stress(shove=1.5),
    "magnets 1.0 N": Stress({"magnet": 1.0}),
    "magnets 3.0 N": Stress({"magnet": 3.0}),
}


def stress_rows(
    bench: Bench, roll: Callable[[], Behavior], bite: Callable[[], Behavior]
) -> Iterator[dict[str, Any]]:
    for row, (condition, stress) in enumerate(STRESSES.items()):
        stressed, parts = stress.applied_to(bench), 2 * len(STRESSES)
        rolled = evaluate(stressed.part(2 * row, parts), "roll", roll)
        bitten = evaluate(stressed.part(2 * row + 1, parts), "bite", bite)
        kept = ("distance_mean", "tipped", "current_mean", "load_mean", "load_worst")
        yield {
            "condition": condition,
            "builds": bench.builds,
            "wheel_kept": rolled["latched"],
            **{key: rolled[key] for key in kept},
            "bite_closed": bitten["latched"],
            "safety_stops": rolled["safety_stops"] + bitten["safety_stops"],
        }
