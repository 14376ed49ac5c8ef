"""Roll a simulated pack flat, with rests, and compare the gauge with the true charge."""

from dataclasses import replace

import numpy as np

from ouro_common.messages import collected
from ouro_core.control import ControlLoop
from ouro_core.stop_rules import StopRules
from ouro_core.supervisor import Supervisor
from ouro_policy.repertoire import Repertoire
from ouro_sim.backend import SimBackend
from ouro_sim.robots import Conditions, Robots
from ouro_sim.world import REALISTIC, Battery

PACKS = {
    "as published": Battery(),
    "old: 300 mAh, 0.25 ohm": Battery(capacity_mah=300, pack_ohm=0.25),
    "large: 600 mAh, 0.08 ohm, half full": Battery(capacity_mah=600, pack_ohm=0.08, charge=0.5),
}


def discharge(name: str, pack: Battery) -> None:
    robots = Robots(1, engine="fast")
    world = replace(REALISTIC, battery=pack, servo_heat=None)
    sim, rules = SimBackend(7, "wheel", Conditions(world), (robots, 0)), StopRules(1e6)
    loop, repertoire = ControlLoop(Supervisor(sim, rules)), Repertoire()
    errors, warned = [], {}

    def watch(_: object) -> None:
        errors.append((rules.battery_share or 0.0) - robots.state.charge[0])
        if warning := rules.battery_warning():
            warned.setdefault(warning, (sim.now(), robots.state.charge[0]))

    with collected() as warnings:
        while (ending := loop.run(repertoire.create("roll"), 50, watch)).succeeded:
            for _ in range(1000):
                watch(loop.tick())
    print(f"{name}: after {sim.now():.0f} s, {ending}")
    print(f"  error: mean {np.mean(np.abs(errors)):.1%}, worst {np.abs(errors[:-1]).max():.1%}")
    for warning, (time, charge) in warned.items():
        print(f"  at {charge:.0%}, {sim.now() - time:.0f} s before the end: {warning}")
    print(f"  {len(warnings)} warnings in all")


if __name__ == "__main__":
    for each in PACKS.items():
        discharge(*each)
