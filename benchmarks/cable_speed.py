"""Time the cable solver beside MuJoCo's rod, on one thread and in one run.

    python benchmarks/cable_speed.py

A metre of 6 mm tube is pinned at one end, over a floor. Its other end is carried twice round a
circle in 5 s. Each time is the best of several, in CPU seconds per simulated second.
"""

import math
import time
import tracemalloc
from collections.abc import Callable
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq

from ouro_cable import Cycle, Scene, Track, animate

Array = NDArray[np.float64]

DURATION_S, STEP_S = 5.0, 1 / 240
RADIUS_M, DENSITY_KG_M, RIGIDITY_NM2, FRICTION = 0.003, 0.04, 1.5e-3, 0.5


def hand(share: Array) -> Array:
    angle = 4 * np.pi * share**2 * (3 - 2 * share)
    return np.c_[0.5 + 0.3 * np.cos(angle), 0.3 * np.sin(angle), np.full_like(angle, 0.2)]


def laid(segments: int) -> Array:
    """A level arc of equal segments, 1 m long, from the pin to where the hand starts."""
    places = np.linspace(-1, 1, segments)
    half_angle = brentq(lambda angle: np.cos(angle * places).mean() - 0.8, 0.1, 3)
    edges = np.c_[np.cos(half_angle * places), -np.sin(half_angle * places), 0 * places] / segments
    return np.cumsum([[0, 0, 0.2], *edges], axis=0)


def ours(segments: int = 50, duration_s: float = DURATION_S, **settings: Any) -> Track:
    shares = np.linspace(0, 1, round(DURATION_S / STEP_S) + 1)
    return animate(
        Scene(cycle=Cycle(shares * duration_s, {"hand": hand(shares)}), ground_z=0),
        points=laid(segments),
        spacing_m=1 / segments,
        radius_m=RADIUS_M,
        density_kg_m=DENSITY_KG_M,
        rigidity_nm2=RIGIDITY_NM2,
        rest="straight",
        friction=FRICTION,
        step_s=STEP_S,
        pins=[{"location": "Start"}],
        anchors=[{"location": "End", "link": "hand"}],
        **settings,
    )


def mujocos(segments: int = 50) -> Callable[[], Array]:
    """A function that runs MuJoCo's rod, compiled beforehand, and returns 60 frames a second."""
    # The quickest setting found that holds the rod's length to a few percent.
    firm = 'solref="0.0084 1" solimp="0.9999 0.9999 0.001"'
    model = mujoco.MjModel.from_xml_string(f"""
    <mujoco>
      <option timestep="{STEP_S}" integrator="discrete"/>
      <worldbody>
        <geom type="plane" size="2 2 1" friction="{FRICTION}"/>
        <body name="hand" mocap="true" pos="1 0 0.2"/>
        <flexcomp name="rod" type="grid" dim="1" count="{segments + 1} 1 1" pos="0.5 0 0.2"
            spacing="{1 / segments} 1 1" radius="{RADIUS_M}" mass="{DENSITY_KG_M}">
          <elasticity young="{RIGIDITY_NM2 / (math.pi * RADIUS_M**4 / 4)}" poisson="0.4"/>
          <contact selfcollide="none" friction="{FRICTION}"/>
          <edge equality="true" {firm}/>
          <pin id="0"/>
        </flexcomp>
      </worldbody>
      <equality>
        <connect body1="rod_{segments}" body2="hand" anchor="0 0 0" {firm}/>
      </equality>
    </mujoco>""")
    steps = round(DURATION_S / STEP_S)
    path = hand(np.arange(1, steps + 1) / steps)
    moves = laid(segments) - np.linspace([0, 0, 0.2], [1, 0, 0.2], segments + 1)

    def run() -> Array:
        data = mujoco.MjData(model)
        for node in range(1, segments + 1):
            first = model.jnt_qposadr[model.body(f"rod_{node}").jntadr[0]]
            data.qpos[first : first + 3] = moves[node]
        frames = []
        for step, position in enumerate(path):
            data.mocap_pos[0] = position
            mujoco.mj_step(model, data)
            if step % 4 == 3:
                frames.append(data.flexvert_xpos.copy())
        return np.array(frames)

    return run


def best_times(runs: dict[str, Callable[[], Any]], repeats: int = 5) -> dict[str, float]:
    """The runs take turns, so that a change in the machine's load reaches them all."""
    best = dict.fromkeys(runs, math.inf)
    for _ in range(repeats):
        for name, run in runs.items():
            started = time.process_time()
            run()
            best[name] = min(best[name], (time.process_time() - started) / DURATION_S)
    return best


def stretch(points: Array) -> float:
    lengths = np.linalg.norm(np.diff(points, axis=1), axis=2)
    return float(np.abs(lengths * lengths.shape[1] - 1).max())


def peak_bytes(run: Callable[[], Any]) -> int:
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def main() -> None:
    peer = mujocos()
    dynamic, static = ours(), ours(solver="static")
    cost = best_times(
        {
            "peer": peer,
            "dynamic": ours,
            "static": lambda: ours(solver="static"),
            "fine": lambda: ours(500),
        }
    )
    miss = np.linalg.norm(dynamic.points[:, -1] - hand(dynamic.times / DURATION_S), axis=1).max()
    hurried = ours(duration_s=DURATION_S / 10, solver="static")
    drift = max(
        np.linalg.norm(static.points_at(10 * time_s) - points, axis=1).max()
        for time_s, points in zip(hurried.times, hurried.points, strict=True)
        if math.isclose(30 * time_s, round(30 * time_s))  # Frames that both have.
    )
    print(f"{'MuJoCo':14} {cost['peer']:.4f} s/s, stretch {100 * stretch(peer()):.2g} %")
    for name, track in (("dynamic", dynamic), ("static", static)):
        print(
            f"{name:14} {cost[name]:.4f} s/s, stretch {100 * stretch(track.points):.2g} %, "
            f"{cost['peer'] / cost[name]:.1f}× as fast"
        )
    print(f"The carried end is within {miss:.1g} m of the hand.")
    print(f"Static shapes differ by {drift:.1g} m when the cycle runs ten times as fast.")
    print(
        f"Ten times the segments take {cost['fine'] / cost['dynamic']:.1f}× the time and "
        f"{peak_bytes(lambda: ours(500)) / peak_bytes(ours):.1f}× the memory."
    )


if __name__ == "__main__":
    main()
