"""Test the estimated errors: how often does a far finer solve lie within them?

    python benchmarks/cable_errors.py [FIRST_SEED COUNT]

Each seed draws a scene of one of eight kinds, with its own sizes, speeds, step and mesh. The far
finer solve has a quarter of the finest step and spacing that the check used, and at most an eighth
of the scene's. Extremes that are zero or infinite in both solves are not counted.
"""

import math
import sys
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ouro_cable import Scene
from ouro_cable.animation import replay
from ouro_cable.checking.cases import AS_DRAWN
from ouro_cable.checking.convergence import converge
from ouro_cable.checking.study import Study, working

Draw = Callable[[float, float], float]
Settings = tuple[dict[str, Any], dict[str, Any]]  # These are the scene's, and the cable's.
START, END = {"location": "Start"}, {"location": "End"}
HELD_IN_HAND = {"pins": [START], "anchors": [{**END, "link": "hand"}]}


def moving(start: list[float], move: list[float], turn_deg: list[float]) -> dict[str, Any]:
    end = {"time_s": 0.7, "position": np.add(start, move), "rpy_deg": turn_deg}
    return {"frames": {"hand": {"ease": "smooth", "keyframes": [{"position": start}, end]}}}


def arc(length_m: float, sag_m: float, z: float = 0.0) -> Any:
    along = np.linspace(0, 1, 2001)
    return np.c_[length_m * along, 0 * along, z - sag_m * np.sin(np.pi * along)]


def clamped(draw: Draw) -> Settings:
    move = [draw(-0.15, 0.03), draw(-0.15, 0.15), draw(-0.1, 0.1)]
    cycle = moving([0.4, 0, 0], move, [draw(-90, 90), draw(-40, 40), draw(-40, 40)])
    first = {"at": [0, 0, 0], "direction": [1, 0, draw(0.2, 1)]}
    last = {"link": "hand", "at": [0, 0, 0], "direction": [1, 0, -0.5], "slack_m": draw(0.12, 0.25)}
    return {"cycle": cycle}, {"clamps": [first, last], "rigidity_nm2": 10 ** draw(-2.7, -1.5)}


def static(draw: Draw) -> Settings:
    scene, cable = clamped(draw)
    return scene, cable | {"solver": "static"}


def swung(draw: Draw) -> Settings:
    cycle = moving([0.6, 0, 0], [draw(-0.3, -0.1), draw(0.1, 0.3), draw(-0.1, 0.2)], [0, 0, 0])
    return {"cycle": cycle}, {"points": arc(0.6, draw(0.15, 0.3)), **HELD_IN_HAND}


def dragged(draw: Draw) -> Settings:
    cycle = moving([0.6, 0, 0.12], [draw(-0.2, -0.05), draw(0.1, 0.3), 0], [0, 0, 0])
    line = {"points": arc(0.6, 0.115, 0.12), "rigidity_nm2": 10 ** draw(-4, -3.3)}
    return {"cycle": cycle, "ground_z": draw(0, 0.001)}, line | HELD_IN_HAND


def wound(draw: Draw) -> Settings:
    radius_m, shape = draw(0.05, 0.09), {"Ball": 0.02}
    drum = {"name": "hand", "shape": {"Cylinder": {"radius": radius_m, "half_height": 0.1}}}
    cable = {
        "points": [[radius_m + 0.003, 0, 0], [radius_m + 0.003, 0, -0.4]],
        "rigidity_nm2": 10 ** draw(-5, -3),
        "obstacles": ["hand"],
        "anchors": [{**START, "link": "hand"}],
        "connectors": [{**END, "shape": shape, "mass_kg": draw(0.2, 1)}],
    }
    cycle = moving([0, 0, 0], [0, 0, 0], [0, -draw(60, 120), 0])
    return {"cycle": cycle, "bodies": [drum | {"pose": {"rpy_deg": [90, 0, 0]}}]}, cable


def dropped(draw: Draw) -> Settings:
    """A load falls until its elastic rope catches it."""
    load = {**END, "shape": {"Ball": 0.02}, "mass_kg": draw(0.5, 3)}
    line = arc(0.5, draw(0.02, 0.06))[:, [2, 1, 0]] * [1, 1, -1]
    cable = {"points": line, "axial_stiffness_n": 10 ** draw(3, 4.3), "preroll_s": 0}
    return {}, cable | {"pins": [START], "connectors": [load], "rest": "start"}


def slapped(draw: Draw) -> Settings:
    """An adaptive rope swings down onto the floor."""
    cable = {"points": [[0, 0, 0], [0.6, 0, 0]], "pins": [START], "preroll_s": 0}
    adaptive = {"adaptive": {"uniform_subdivisions": 10}, "rigidity_nm2": 10 ** draw(-3.5, -2.5)}
    return {"ground_z": -draw(0.05, 0.3)}, cable | adaptive


def draped(draw: Draw) -> Settings:
    """A rope is let down across a pipe."""
    pipe = {"name": "pipe", "shape": {"Cylinder": {"radius": draw(0.04, 0.08), "half_height": 1}}}
    pipe["pose"] = {"position": [0.3, 0, -0.28], "rpy_deg": [90, 0, 0]}
    cycle = moving([0.6, 0, 0], [-0.05, draw(-0.1, 0.1), -draw(0.2, 0.3)], [0, 0, 0])
    cable = {"points": arc(0.6, 0.18), "obstacles": ["pipe"], "rigidity_nm2": 10 ** draw(-4, -3)}
    return {"cycle": cycle, "bodies": [pipe]}, cable | HELD_IN_HAND


KINDS = (clamped, swung, dragged, wound, dropped, slapped, draped, static)


class Outcome(NamedTuple):
    kind: str
    quantity: str
    is_judged: bool
    is_within: bool
    miss: float  # It is a share of the finer value.


class NotedStudy(Study):
    levels: list[int]

    def solve(self, variation: Any, fineness: int = 0) -> Any:
        self.levels.append(fineness)
        return super().solve(variation, fineness)


def scene_of(seed: int) -> Scene:
    random = np.random.default_rng(seed)
    scene, cable = KINDS[seed % len(KINDS)](random.uniform)
    tube = {"radius_m": 0.003, "density_kg_m": 0.05, "rest": "straight", "preroll_s": 0.3}
    mesh = {"spacing_m": random.uniform(0.015, 0.03), "step_s": 1 / random.uniform(120, 240)}
    return Scene(**scene, duration_s=0.8, cables=[tube | mesh | cable])


def outcomes(seed: int) -> list[Outcome]:
    scene = scene_of(seed)
    ((cable,),) = replay(scene, scene.cables, 1, None).groups
    with working(1, 1, None) as workers:
        study = NotedStudy(cable, [cable], [], scene, workers)
        study.levels = []
        checked = converge(study, AS_DRAWN)
        finer = study.solve(AS_DRAWN, max(*study.levels, 1) + 2).result()
    assert finer.extremes, finer.failures
    found, kind = [], KINDS[seed % len(KINDS)].__name__
    for key, extreme in checked.extremes.items():
        truth = finer.extremes[key].value if key in finer.extremes else 0.0
        if max(truth, extreme.value) > 1e-4 and min(truth, extreme.value) < math.inf:
            miss = abs(extreme.value - truth)
            is_within = miss <= (extreme.error or 0.0)
            found.append(Outcome(kind, key[1], not extreme.doubt, is_within, miss / (truth + 1e-9)))
    return found


def main() -> None:
    first, count = map(int, sys.argv[1:] or (3000, 48))
    found = []
    for seed in range(first, first + count):
        found += (own := outcomes(seed))
        misses = [f"{o.quantity} {o.miss:.1%}" for o in own if o.is_judged and not o.is_within]
        print(seed, own[0].kind, *misses, sep="  ", flush=True)
    for name, some in (("all", found), ("judged", [each for each in found if each.is_judged])):
        within = Counter(each.kind for each in some if each.is_within)
        kinds = (f"{k} {within[k]}/{n}" for k, n in Counter(each.kind for each in some).items())
        print(f"{name}: {within.total()} of {len(some)} within their error ({', '.join(kinds)})")


if __name__ == "__main__":
    main()
