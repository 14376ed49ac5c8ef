"""Time a hose on a UR5, with its meshes, and measure how far contact is from those meshes.

    python benchmarks/cable_cell.py FOLDER [--tune]

FOLDER holds `ur_description`: it is `robots` in PyPI's example-robot-data. Run it on two cores.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import igl
import numpy as np

from ouro_cable import Scene, animate
from ouro_cable.scene.cable import read_cable
from ouro_cable.scene.scene import surroundings_of
from ouro_cable.solver.kernels.detect import measure_clearance
from ouro_cable.solver.rod import build_environment
from ouro_common.poses import IDENTITY, to_world

PICK_AND_PLACE: list[dict[str, Any]] = [
    {"time_s": 0, "positions": [0, -90, 90, -90, -90, 0]},
    {"time_s": 1.5, "positions": [-45, -60, 100, -130, -90, -45]},
    {"time_s": 3, "positions": [10, -100, 70, -60, -90, 0]},
    {"time_s": 4.5, "positions": [70, -55, 90, -125, -90, 60]},
    {"time_s": 6, "positions": [0, -90, 90, -90, -90, 0]},
]
ALONG = {"direction": [0, 0, 1], "length_m": 0.04}
HOSE: dict[str, Any] = {
    "name": "hose",
    "spacing_m": 0.01,
    "radius_m": 0.008,
    "density_kg_m": 0.2,
    "rigidity_nm2": 0.004,
    "min_bend_radius_m": 0.04,
    "clamps": [
        {"link": "upper_arm_link", "at": [-0.08, 0, 0.15], **ALONG},
        {
            "link": "forearm_link",
            "at": [-0.07, 0, 0.2],
            **ALONG,
            "slack_m": 0.2,
            "free_m": [0, 0, 0.06],
        },
        {"link": "wrist_3_link", "at": [0, 0.06, 0.08], "direction": [0, 1, 0], "slack_m": 0.3},
    ],
}


def cell(robots: Path) -> dict[str, Any]:
    urdf = robots.resolve() / "ur_description" / "urdf" / "ur5_robot.urdf"
    return {
        "cycle": {"urdf": str(urdf), "joints": PICK_AND_PLACE, "degrees": True},
        "cables": [HOSE],
    }


def ur5(robots: Path) -> Scene:
    return Scene(**cell(robots))


def worst_error_m(scene: Scene) -> float:
    """Against libigl's exact distances, at random places from 1 to 30 mm outside each mesh."""
    around, random, worst = surroundings_of(scene), np.random.default_rng(0), 0.0
    for body in (body for body in scene.bodies if body.shape.kind == "Mesh"):
        low, high = body.shape.bounds()
        places = random.uniform(low - 0.03, high + 0.03, (5000, 3))
        exact = igl.signed_distance(
            places, *body.shape.mesh(), igl.SIGNED_DISTANCE_TYPE_WINDING_NUMBER
        )[0]
        cable = read_cable({"points": np.eye(3), "obstacles": [body.name]}, "", around)
        environment, found = build_environment(cable, around, [body.frame]), np.zeros((5000, 4))
        measure_clearance(environment, np.array([IDENTITY]), to_world(body.pose, places), found)
        worst = max(worst, np.abs(found[:, 0] - exact)[(exact > 0.001) & (exact < 0.03)].max())
    return worst


def seconds(robots: Path) -> float:
    scene, started = ur5(robots), time.process_time()
    animate(scene, **HOSE)
    return time.process_time() - started


def time_command(robots: Path, verb: str, **changes: Any) -> None:
    """Time a whole command, from the start of its process, with the meshes still to sample."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "cell.yaml").write_text(
            json.dumps(cell(robots) | {"cables": [HOSE | changes]})
        )
        started, used = time.perf_counter(), sum(os.times()[2:4])
        subprocess.run(["ouro", "cable", verb, "cell.yaml"], cwd=folder, check=False)
        wall_s, cpu_s = time.perf_counter() - started, sum(os.times()[2:4]) - used
    print(f"ouro cable {verb} {changes}: {wall_s:.1f} s, and {cpu_s:.1f} s of CPU", flush=True)


def main() -> None:
    robots = Path(sys.argv[1])
    animate(
        Scene(duration_s=0.1),
        clamps=[{"at": [0, 0, z], **ALONG, "slack_m": z or None} for z in (0, 1)],
    )
    first, later = seconds(robots), min(seconds(robots) for _ in range(3))
    print(f"UR5: {PICK_AND_PLACE[-1]['time_s'] / later:.1f}× real time, with laying and preroll")
    print(f"Its distance fields take {first - later:.1f} s of CPU, once in each process.")
    kinova = Scene(cycle={"urdf": robots / "kinova_description" / "robots" / "kinova.urdf"})
    for name, robot in (("UR5", ur5(robots)), ("Kinova", kinova)):
        print(
            f"{name}: contact is within {1000 * worst_error_m(robot):.2f} mm of its meshes",
            flush=True,
        )
    time_command(robots, "run")
    if "--tune" in sys.argv:
        time_command(robots, "tune")
        time_command(robots, "tune", rigidity_nm2=0.012)  # This one can pass, and gets windows.


if __name__ == "__main__":
    main()
