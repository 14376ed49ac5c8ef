"""Compare the cable solver with cases that have exact answers.

    python benchmarks/cable_references.py [CASE ...]

Each case returns, by quantity, what was measured and what is exact. The tests run them too.
"""

import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import j0, jn_zeros

from ouro_cable import Cycle, Scene, Track, animate

Array = NDArray[np.float64]
Results = dict[str, tuple[float, float]]

G = 9.81
WEIGHTLESS = (0.0, 0.0, 0.0)
TUBE: dict[str, Any] = {"radius_m": 0.003, "density_kg_m": 0.04, "rest": "straight"}
TETHER: dict[str, Any] = {"radius_m": 0.01, "density_kg_m": 0.6, "rigidity_nm2": 0}
BOTH_ENDS = [{"location": "Start"}, {"location": "End"}]
CLAMP_M = 0.002


def vee(length: float, span: float) -> list[list[float]]:
    return [[0, 0, 0], [span / 2, 0, -math.sqrt(length**2 - span**2) / 2], [span, 0, 0]]


def catenary() -> Results:
    track = animate(
        Scene(), points=vee(1, 0.8), rigidity_nm2=0, pins=BOTH_ENDS, solver="static", **TUBE
    )
    pull = track.holders[0].force[-1]
    return {
        "sag": (-track.points[-1, :, 2].min(), 0.26543751),
        "horizontal tension": (pull[0], 0.13271042),
        "end tension": (track.tension[-1, 0], 0.23686810),
        "vertical reaction": (-pull[2], 0.1962),
        "least bend radius": (1 / track.curvature[-1].max(), 0.33820188),
    }


def cantilever(length: float, segments: int, rigidity: float = 1.5e-3) -> Track:
    return animate(
        Scene(),
        points=[[-CLAMP_M, 0, 0], [length, 0, 0]],
        spacing_m=length / segments,
        rigidity_nm2=rigidity,
        anchors=[{"location": "Start", "length_m": CLAMP_M}],
        solver="static",
        **TUBE,
    )


def tip_angle(track: Track) -> float:
    along, _, up = track.points[-1, -1] - track.points[-1, -2]
    return math.atan2(-up, along)


def cantilever_small() -> Results:
    track = cantilever(0.05, 25)
    clamp = track.holders[0]
    return {
        "tip drop": (-track.points[-1, -1, 2], 2.04375e-4),
        "tip slope": (tip_angle(track), 0.00545),
        "root moment": (1.5e-3 * track.curvature[-1, clamp.nodes[-1]], 4.905e-4),
    }


def cantilever_large() -> Results:
    track = cantilever(0.3, 50)
    return {
        "tip x": (track.points[-1, -1, 0], 0.22807482),
        "tip drop": (-track.points[-1, -1, 2], 0.18125529),
        "tip angle": (tip_angle(track), 0.87544343),
        "root curvature": (track.curvature[-1].max(), 9.73821182),
    }


def cantilever_order() -> Results:
    errors = [-cantilever(0.3, n).points[-1, -1, 2] - 0.18125529340 for n in (10, 20, 40, 80)]
    orders = np.log2(np.divide(errors[:-1], errors[1:]))
    return {f"order at {n} segments": (p, 2.0) for n, p in zip((20, 40, 80), orders, strict=True)}


def cantilever_master_curve() -> Results:
    """The weight w L³ / EI, against where the tip of a 1 m rod ends."""
    tips = {
        0.01: (0.99999911, 0.00125000),
        0.1: (0.99991073, 0.01249844),
        1: (0.99124640, 0.12347140),
        3: (0.93151121, 0.33964839),
        10: (0.65635376, 0.70019972),
        30: (0.34276368, 0.87309242),
        100: (0.15922338, 0.93752394),
        300: (0.08629137, 0.96500637),
        1000: (0.04598645, 0.98114127),
        10000: (0.01426089, 0.99410993),
    }
    results: Results = {}
    for weight, (x, drop) in tips.items():
        tip = cantilever(1.0, 400, 0.04 * G / weight).points[-1, -1]
        results[f"tip x at {weight}"] = (tip[0], x)
        results[f"tip drop at {weight}"] = (-tip[2], drop)
        results[f"aspect at {weight}"] = (-tip[2] / tip[0], drop / x)
    return results


def loop_over_hinge(angle_deg: float) -> Track:
    """63 mm of wire between clamps 48 mm apart, the second of which turns about the origin."""
    x = np.linspace(-0.024, 0.024, 200)

    def bow(height: float) -> Array:
        return np.c_[x, 0 * x, 0.01 + height * np.cos(np.pi * x / 0.048) ** 2]

    height = brentq(lambda h: np.linalg.norm(np.diff(bow(h), axis=0), axis=1).sum() - 0.063, 0, 1)
    turn = [{"time_s": 0}, {"time_s": 0.2, "rpy_deg": [0, -angle_deg, 0]}]
    return animate(
        Scene(cycle={"frames": {"link": turn}}, gravity_m_s2=WEIGHTLESS),
        points=[[x[0] - CLAMP_M, 0, 0.01], *bow(height), [x[-1] + CLAMP_M, 0, 0.01]],
        spacing_m=0.063 / 64,
        radius_m=0.0006,
        density_kg_m=0.002,
        rigidity_nm2=2e-6,
        anchors=[
            {"location": "Start", "length_m": CLAMP_M},
            {"location": "End", "length_m": CLAMP_M, "link": "link"},
        ],
        solver="static",
    )


def elastica_clamped() -> Results:
    track = loop_over_hinge(0)
    steps = np.diff(track.points[-1], axis=0)
    return {
        "least bend radius": (1 / track.curvature[-1].max(), 0.00978949),
        "height": (track.points[-1, :, 2].max() - 0.01, 0.01805567),
        "end force": (-track.holders[0].force[-1, 0], 0.02263010),
        "end moment": (abs(track.holders[0].moment[-1, 1]), 2.0430080e-4),
        "greatest slope": (np.arctan2(steps[:, 2], steps[:, 0]).max(), 1.00166380),
    }


def elastica_over_hinge() -> Results:
    exact = {
        -69: (0.01656634, 0.00665660, 0.00968542),
        -40: (0.01448703, 0.00604983, 0.01662177),
        40: (0.00652379, -0.01297102, 0.03563758),
        60: (0.00543744, -0.02086448, 0.03613835),
        86: (0.00436749, -0.03068166, 0.03290206),
    }
    results: Results = {}
    for angle, (radius, x, z) in exact.items():
        track = loop_over_hinge(angle)
        middle = track.points[-1, len(track.arc_lengths) // 2]
        results[f"least bend radius at {angle}°"] = (1 / track.curvature[-1].max(), radius)
        results[f"middle x at {angle}°"] = (middle[0], x)
        results[f"middle z at {angle}°"] = (middle[2], z)
    return results


def greenhill() -> Results:
    """Twist a rod whose far clamp slides freely. A trace of weight gives it a side to fall to."""
    turn = [{"time_s": 0}, {"time_s": 0.1, "rpy_deg": [680, 0, 0]}]
    turn.append({"time_s": 2.1, "rpy_deg": [740, 0, 0]})
    clamp = {"length_m": CLAMP_M, "roll": True}
    track = animate(
        Scene(cycle={"frames": {"chuck": turn}}, gravity_m_s2=(0, 0, -1e-4)),
        points=[[-CLAMP_M, 0, 0], [1 + CLAMP_M, 0, 0]],
        spacing_m=0.01,
        anchors=[
            {"location": "Start", **clamp},
            {"location": "End", "link": "chuck", "rail": [1, 0, 0], **clamp},
        ],
        solver="static",
        **TUBE,
    )
    straight = np.argmax(track.twist_deg)  # Buckling sheds twist.
    return {
        "critical twist": (math.radians(track.twist_deg[straight]), 12.581546),
        "critical torque": (abs(track.holders[0].moment[straight, 0]), 0.01348023),
    }


def hanging_chain() -> Results:
    results: Results = {}
    for mode, root in enumerate(jn_zeros(0, 3), start=1):
        from_top = np.linspace(0, 1, 101)
        shape = j0(root * np.sqrt(1 - from_top))
        track = animate(
            Scene(duration_s=7),
            points=np.c_[1e-3 * shape, 0 * shape, -from_top],
            spacing_m=0.01,
            rigidity_nm2=0,
            damping_s=0,
            pins=BOTH_ENDS[:1],
            **TUBE,
        )
        swing = track.points[:, :, 0] @ shape / (1e-3 * shape @ shape)
        before = np.flatnonzero(swing[:-1] * swing[1:] < 0)
        zeros = track.times[before] + swing[before] / (swing[before] - swing[before + 1]) / 60
        frequency = (len(zeros) - 1) / (zeros[-1] - zeros[0]) / 2
        results[f"frequency {mode}"] = (frequency, root * math.sqrt(G) / (4 * math.pi))
        if mode == 1:
            results["amplitude after 7 s"] = (np.abs(swing[track.times > 6]).max(), 1.0)
    return results


def over_capstan(wrap: float, scene: dict[str, Any], **far_end: Any) -> Track:
    """A thin line round a level cylinder of 50 mm radius, with 1 N hanging from its start."""
    angles, radius = np.linspace(0, wrap, 200), 0.0505
    arc = np.c_[-radius * np.cos(angles), 0 * angles, radius * np.sin(angles)]
    away = np.array([math.sin(wrap), 0, math.cos(wrap)])
    drum = {"Cylinder": {"radius": 0.05, "half_height": 0.1}}
    weight = {"location": "Start", "shape": {"Ball": 0.005}, "mass_kg": 1 / G}
    return animate(
        Scene(bodies=[{"name": "drum", "shape": drum, "pose": {"rpy_deg": [90, 0, 0]}}], **scene),
        points=[arc[0] - [0, 0, 0.15], *arc, arc[-1] + 0.1 * away],
        spacing_m=0.004,
        radius_m=0.0005,
        density_kg_m=1e-4,
        rigidity_nm2=0,
        friction=0.3,
        obstacles=["drum"],
        connectors=[weight, *far_end.pop("connectors", [])],
        **far_end,
    )


def capstan() -> Results:
    results: Results = {}
    for degrees in (90, 180, 360):
        wrap = math.radians(degrees)
        times = np.linspace(0, 2, 201)
        pull = 0.03 * np.logaddexp(0, 10 * (times - 0.5))[:, None] / 10
        cycle = Cycle(times, {"hand": pull * [math.sin(wrap), 0, math.cos(wrap)]})
        track = over_capstan(wrap, {"cycle": cycle}, anchors=[{"location": "End", "link": "hand"}])
        low, high = track.tension[track.times > 1.2][:, [0, -1]].mean(axis=0)
        results[f"tension ratio over {degrees}°"] = (high / low, math.exp(0.3 * wrap))
    return results


def on_incline(slope_deg: float, duration_s: float) -> Track:
    ramp = {
        "name": "ramp",
        "shape": {"Cuboid": [3, 1, 0.1]},
        "pose": {"rpy_deg": [0, slope_deg, 0]},
    }
    cos, sin = math.cos(math.radians(slope_deg)), math.sin(math.radians(slope_deg))
    top = 0.103 * np.array([sin, 0, cos])
    return animate(
        Scene(duration_s=duration_s, bodies=[ramp]),
        points=[top, top + 0.5 * np.array([cos, 0, -sin])],
        friction=0.5,
        obstacles=["ramp"],
        **TUBE,
    )


def incline() -> Results:
    def slid(track: Track) -> Array:
        return np.linalg.norm(track.points[:, 0] - track.points[0, 0], axis=1)

    track = on_incline(35, 1.2)
    speeds = np.gradient(slid(track), track.times)
    sticks, slides = 20.0, 35.0
    for _ in range(8):
        slope = (sticks + slides) / 2
        trial = on_incline(slope, 1.5)
        moved = np.linalg.norm(trial.points_at(1.5) - trial.points_at(1.0), axis=1).max() > 5e-5
        sticks, slides = (sticks, slope) if moved else (slope, slides)
    return {
        "steepest slope that holds": (sticks, 26.565051),
        "acceleration": (2 * np.polyfit(track.times, slid(track), 2)[0], 1.6088441),
        "speed after 1 m": (np.interp(1, slid(track), speeds), 1.7937916),
    }


def submerged_catenary(adaptive: bool = False) -> Results:
    track = animate(
        Scene(duration_s=60, water=True),
        points=vee(1000, 800),
        spacing_m=1,
        axial_stiffness_n=2e6,
        pins=BOTH_ENDS,
        preroll_s=1,
        step_s=0.1,
        adaptive=adaptive,
        **TETHER,
    )
    return {
        "sag": (-track.points[-1, :, 2].min(), 265.893277),
        "horizontal tension": (track.holders[0].force[-1, 0], 920.525430),
        "end tension": (track.tension[-1, 0], 1645.164903),
    }


def sinking(adaptive: bool = False) -> Results:
    def speeds(end: list[float], duration_s: float, **step: float) -> Callable[[float], float]:
        scene = Scene(duration_s=duration_s, water=True)
        track = animate(
            scene, points=[[0, 0, 0], end], spacing_m=0.1, adaptive=adaptive, **step, **TETHER
        )
        speed = -np.gradient(track.points[:, :, 2].mean(axis=1), track.times)
        return lambda time_s: np.interp(time_s, track.times, speed)

    level, end_on = speeds([20, 0, 0], 1.5), speeds([0, 0, -20], 5, step_s=1 / 60)
    return {
        "terminal speed": (level(1.4), 0.47086239),
        "speed at 0.1 s": (level(0.1), 0.26216470),
        "time constant": (brentq(lambda t: level(t) - math.tanh(1) * level(1.4), 0, 1), 0.15919816),
        "terminal speed, end on": (end_on(4.9), 2.91011187),
    }


def towed(adaptive: bool = False) -> Results:
    """Hung straight down, and towed at 1 m/s until it streams."""
    track = animate(
        Scene(cycle=Cycle([0, 600], {"ship": [[0, 0, 0], [600, 0, 0]]}), water=True),
        points=[[0, 0, 0], [0, 0, -100]],
        spacing_m=0.25,
        anchors=[{"location": "Start", "link": "ship"}],
        step_s=0.25,
        frame_rate_hz=0.1,
        adaptive=adaptive,
        **TETHER,
    )
    behind, _, depth = track.points[-1, 0] - track.points[-1, -1]
    return {
        "angle": (math.atan2(depth, behind), 0.46175938),
        "tow tension": (track.tension[-1, 0], 147.306235),
        "depth of the end": (depth, 44.552392),
    }


# Each case, and the error that it is allowed.
CASES: dict[str, tuple[Callable[[], Results], float]] = {
    "catenary": (catenary, 0.01),
    "cantilever_small": (cantilever_small, 0.01),
    "cantilever_large": (cantilever_large, 0.01),
    "cantilever_order": (cantilever_order, 0.05),
    "cantilever_master_curve": (cantilever_master_curve, 0.01),
    "elastica_clamped": (elastica_clamped, 0.01),
    "elastica_over_hinge": (elastica_over_hinge, 0.01),
    "greenhill": (greenhill, 0.03),
    "hanging_chain": (hanging_chain, 0.01),
    "capstan": (capstan, 0.03),
    "incline": (incline, 0.01),
    "submerged_catenary": (submerged_catenary, 0.01),
    "sinking": (sinking, 0.01),
    "towed": (towed, 0.01),
    "submerged_catenary_adaptive": (lambda: submerged_catenary(adaptive=True), 0.02),
    "sinking_adaptive": (lambda: sinking(adaptive=True), 0.02),
    "towed_adaptive": (lambda: towed(adaptive=True), 0.02),
}


def main() -> None:
    for name in sys.argv[1:] or CASES:
        errors = {what: got / exact - 1 for what, (got, exact) in CASES[name][0]().items()}
        worst = max(errors, key=lambda what: abs(errors[what]))
        print(f"{name:28} {100 * errors[worst]:+8.3f} %  {worst} (worst of {len(errors)})")


if __name__ == "__main__":
    main()
