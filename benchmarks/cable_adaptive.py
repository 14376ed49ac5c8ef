"""Compare adaptive cables with the full solve of the same cable, in one run.

    python benchmarks/cable_adaptive.py [tether|long|smooth|drape|impacts|lengths|budgets] ...

`budgets` also draws docs/images/cable-budgets.png. Times are CPU time, on one thread.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ouro_cable import Cycle, Scene, Track, animate

ROOT = Path(__file__).resolve().parents[1]
Case = tuple[Scene, dict[str, Any]]


class Timed(NamedTuple):
    track: Track
    seconds: float


class Comparison(NamedTuple):
    speedup: float
    rms_error_m: float  # Over all nodes and frames.
    shape_error: float  # The worst of those distances, over the length.
    tension_error: float  # The worst at the top, over the tension there at the time.


def tether(joints: int = 2000, duration_s: float = 120) -> Case:
    scene = Scene.load(ROOT / "examples" / "cable" / "tether.yaml")
    scene.duration_s = duration_s
    return scene, with_joints(scene.cables[0], joints)


def tow(joints: int = 2000) -> Case:
    """300 m of inextensible line in water, with a weight, behind a boat that weaves."""
    times = np.linspace(0, 20, 4801)
    start = np.minimum(times / 8, 1) ** 2 * (3 - 2 * np.minimum(times / 8, 1))
    boat = np.c_[np.cumsum(1.5 * start) / 240, 3 * start * np.sin(times / 2), 0 * times]
    cable = {
        "points": [[0, 0, 0], [0, 0, -300]],
        "radius_m": 0.01,
        "density_kg_m": 0.6,
        "rest": "straight",
        "anchors": [{"location": "Start", "link": "boat"}],
        "connectors": [{"location": "End", "shape": {"Ball": 0.1}, "mass_kg": 20}],
    }
    return Scene(cycle=Cycle(times, {"boat": boat}), water=True), with_joints(cable, joints)


def swing(joints: int = 2000, length_m: float = 20) -> Case:
    """A hose that hangs in the air between a pin and a hand, which moves in slow circles."""
    period = 2 * length_m**0.5
    times = np.linspace(0, 8, 1921)
    turn = 2 * np.pi * (times - (1 - np.exp(-2 * times)) / 2) / period
    hand = 0.08 * length_m * np.c_[np.cos(turn) - 1, np.sin(turn), 0 * turn]
    cable = {
        "points": length_m * np.array([[0, 0, 0], [0.4, 0, -0.3], [0.8, 0, 0]]),
        "radius_m": 0.003,
        "density_kg_m": 0.04,
        "rest": "straight",
        "preroll_s": 0.2,
        "pins": [{"location": "Start"}],
        "anchors": [{"location": "End", "link": "hand"}],
    }
    return Scene(cycle=Cycle(times, {"hand": hand})), with_joints(cable, joints)


def drape(joints: int = 1000) -> Case:
    """10 m of rope, dropped across a pipe onto the floor."""
    pipe = {
        "name": "pipe",
        "shape": {"Cylinder": {"radius": 0.15, "half_height": 1}},
        "pose": {"position": [5, 0, 0.6], "rpy_deg": [90, 0, 0]},
    }
    cable = {
        "points": [[0, 0, 0.8], [10, 0, 0.8]],
        "radius_m": 0.003,
        "density_kg_m": 0.1,
        "rigidity_nm2": 2e-4,
        "obstacles": ["pipe"],
    }
    return Scene(duration_s=3, bodies=[pipe], ground_z=0), with_joints(cable, joints)


def hang_over(joints: int = 1000) -> Case:
    """The same rope, shorter, pinned at both ends and let down across the pipe."""
    scene, cable = drape()
    pins = [{"location": "Start"}, {"location": "End"}]
    cable |= {"points": [[1, 0, 0], [5, 0, 1.2], [9, 0, 0]], "rest": "straight", "pins": pins}
    return Scene(duration_s=3, bodies=scene.bodies), with_joints(cable, joints)


def over_edge(joints: int = 1000, length_m: float = 3, **changes: Any) -> Case:
    """A rope that is pinned on a table, and whose last third falls over the edge."""
    half_m, height_m = length_m / 3, 1.003 + changes.pop("drop_m", 0)
    table = {"name": "table", "shape": {"Cuboid": [half_m, 1, 0.5]}, "pose": [half_m, 0, 0.5]}
    cable = drape()[1] | {"obstacles": ["table"], "pins": [{"location": "Start"}], **changes}
    cable["points"] = [[0.02, 0, height_m], [length_m, 0, height_m]]
    return Scene(duration_s=1.5, bodies=[table], ground_z=0), with_joints(cable, joints)


def dropped_on_edge(joints: int = 1000) -> Case:
    """A longer and stiffer one, which is let go 10 cm above the table and reaches the floor."""
    return over_edge(joints, 7.5, drop_m=0.102, radius_m=0.005, rigidity_nm2=2e-3)


def with_joints(cable: dict[str, Any], joints: int) -> dict[str, Any]:
    length_m = np.linalg.norm(np.diff(cable["points"], axis=0), axis=1).sum()
    return {**cable, "spacing_m": length_m / joints}


def solve(case: Case, adaptive: Any) -> Timed:
    scene, cable = case
    started = time.process_time()
    track = animate(scene, **{**cable, "adaptive": adaptive})
    return Timed(track, time.process_time() - started)


def compare(full: Timed, adaptive: Timed) -> Comparison:
    exact, rough = full.track, adaptive.track
    worst, squares = 0.0, []
    for time_s, points in zip(exact.times, exact.points, strict=True):
        distances = np.linalg.norm(rough.points_at(time_s) - points, axis=1)
        worst = max(worst, distances.max())
        squares.append(np.mean(distances**2))
    top = np.interp(exact.times, rough.times, rough.tension[:, 0])
    return Comparison(
        full.seconds / adaptive.seconds,
        float(np.sqrt(np.mean(squares))),
        worst / exact.arc_lengths[-1],
        (np.abs(top - exact.tension[:, 0]) / (np.abs(exact.tension[:, 0]) + 1e-9)).max(),
    )


def most_active(track: Track) -> int:
    assert track.active is not None
    return int(track.active.sum(axis=1).max())


def report(name: str, case: Case) -> None:
    full, adaptive = solve(case, False), solve(case, True)
    result = compare(full, adaptive)
    print(
        f"{name:24} {result.speedup:4.1f}× as fast, {case[0].duration_s / adaptive.seconds:5.1f}× "
        f"real time; off by {100 * result.shape_error:.2g} % of the length, top tension by "
        f"{100 * result.tension_error:.2g} %; up to {most_active(adaptive.track)} joints active",
        flush=True,
    )


def drape_errors(case: Case) -> tuple[int, float, float]:
    """The most joints that a 10 % budget used, its final RMS error, and that of even ones."""
    exact, adaptive = (solve(case, on).track for on in (False, {"active_joint_budget_percent": 10}))
    count = most_active(adaptive)
    even = solve(case, {"active_joint_budget_percent": 0, "uniform_subdivisions": count - 4}).track

    def error(track: Track) -> float:
        return float(np.sqrt(np.mean(np.sum((track.points[-1] - exact.points[-1]) ** 2, axis=1))))

    return count, error(adaptive), error(even)


def report_drape() -> None:
    for name, case in {"pinned over a pipe": hang_over(), "dropped over a pipe": drape()}.items():
        count, adaptive, even = drape_errors(case)
        print(f"{name}, {count} joints: {1e3 * adaptive:.2f} mm adaptive, {1e3 * even:.2f} mm even")


def report_impacts() -> None:
    for case in (over_edge, dropped_on_edge, drape, hang_over):
        both = full, adaptive = solve(case(), False), solve(case(), True)
        bends = " and ".join(f"{1000 / each.track.curvature.max():.1f}" for each in both)
        peaks = " and ".join(f"{each.track.tension.max():.1f}" for each in both)
        apart = np.linalg.norm(full.track.points[-1] - adaptive.track.points[-1], axis=1).max()
        print(
            f"{case.__name__:16} {full.seconds / adaptive.seconds:.1f}× as fast; full, adaptive: "
            f"{bends} mm, {peaks} N; they end {1000 * apart:.1f} mm apart"
        )


def report_smooth() -> None:
    report("tow in water, 300 m", tow())
    report("swing in air, 20 m", swing())
    report("swing in air, 1 m", swing(length_m=1))


def report_lengths() -> None:
    for joints in (100, 200, 500, 1000):
        report(f"tether, {joints} joints", tether(joints, 20))


def plot_budgets() -> None:
    from matplotlib.figure import Figure

    cases = {"Tether, 1 km": tether(2000, 30), "Rope pinned over a pipe, 8 m": hang_over(2000)}
    figure = Figure(figsize=(8, 3.6), layout="constrained")
    for axes, (name, case) in zip(figure.subplots(1, 2), cases.items(), strict=True):
        full = solve(case, False)
        for budget, marker in zip((0, 1, 2, 5, 10, 17), "Xv^soD", strict=True):
            result = compare(full, solve(case, {"active_joint_budget_percent": budget}))
            spot = result.speedup, 1000 * result.rms_error_m
            print(f"{name:30} {budget:2} %: {spot[0]:4.1f}× as fast, off by {spot[1]:.2g} mm RMS")
            axes.plot(*spot, marker, markersize=8, alpha=0.8, label=f"{budget} %")
        axes.set(title=name, xlabel="Speed, over the full solve's", ylabel="RMS error, mm")
        axes.set(xlim=(0, 1.05 * axes.get_xlim()[1]), ylim=(0, 1.05 * axes.get_ylim()[1]))
        axes.grid(alpha=0.3)
    figure.legend(*axes.get_legend_handles_labels(), title="Budget", loc="outside right center")
    figure.savefig(ROOT / "docs" / "images" / "cable-budgets.png", dpi=110)


PARTS: dict[str, Callable[[], None]] = {
    "tether": lambda: report("tether, 2,000 joints", tether()),
    "long": lambda: report("tether, 10,000 joints", tether(10_000, 30)),
    "smooth": report_smooth,
    "drape": report_drape,
    "impacts": report_impacts,
    "lengths": report_lengths,
    "budgets": plot_budgets,
}

if __name__ == "__main__":
    solve(tether(100, 1), True)  # Loads the compiled kernels.
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
