"""A person's trials on the Unitree G1: the error, and how far its feet sink and slide.

    python benchmarks/ik_humanoid.py G1.urdf TRIAL [TRIAL ...]

PyPI's example-robot-data has the URDF, as g1_29dof_rev_1_0.urdf. The feet are measured apart from
the solver and the mapping: MuJoCo places the foot's own mesh, of which a vertex counts as down
while it is within 3 mm of the floor. "Stance missed" is the share of the person's stance, by their
foot markers, in which the robot's foot is over 1 cm up.
"""

import re
import sys
from pathlib import Path

import mujoco
import numpy as np
import trimesh

import ouro_ik
from ouro_common import rotations
from ouro_common.terminal import table
from ouro_ik import Solution

MAPPING = Path(__file__).parents[1] / "examples/ik/g1.yaml"
DOWN = 0.003  # m
STILL = 0.2  # m/s of a marker in stance


def sole_tracks(urdf: Path, solution: Solution) -> np.ndarray:
    """Return the vertices of each foot's hull, (frames, feet, vertices, 3)."""
    text = re.sub(
        r"<(visual|collision)>(?:(?!</\1>).)*<mesh.*?</\1>", "", urdf.read_text(), flags=re.S
    )
    spec = mujoco.MjSpec.from_string(text)
    spec.compiler.fusestatic = False
    spec.body("pelvis").add_freejoint()
    model = spec.compile()
    data, robot = mujoco.MjData(model), solution.skeleton
    joints = [robot.dof_names.index(model.joint(j).name) for j in range(1, model.njnt)]
    feet = [node for node in robot.nodes if node.name.endswith("ankle_roll_link")]
    hulls = [trimesh.load_mesh(foot.visuals[0].shape).convex_hull.vertices for foot in feet]
    hulls = [np.resize(hull, (max(map(len, hulls)), 3)) for hull in hulls]
    tracks = []
    for pose in solution.poses:
        data.qpos[:] = np.r_[pose[:3], rotations.w_first(pose[3:7]), pose[joints]]
        mujoco.mj_kinematics(model, data)
        placed = zip((data.body(foot.name) for foot in feet), hulls, strict=True)
        tracks.append([body.xpos + hull @ body.xmat.reshape(3, 3).T for body, hull in placed])
    return np.array(tracks)


def worst_slide(soles: np.ndarray) -> float:
    slides = [0.0]
    for track in soles.reshape(len(soles), -1, 3).swapaxes(0, 1):
        is_down = track[:, 2] < DOWN
        for start, stop in np.flatnonzero(np.diff(is_down, prepend=0, append=0)).reshape(-1, 2):
            slides.append(np.linalg.norm(track[start:stop, :2] - track[start, :2], axis=1).max())
    return max(slides)


def stance_missed(solution: Solution, soles: np.ndarray) -> float:
    names = [[f"{side}HEE", f"{side}TOE"] for side in "LR"]
    markers = solution.targets[:, [list(map(solution.skeleton.handle_index, n)) for n in names]]
    speeds = np.linalg.norm(np.gradient(markers, solution.times, axis=0), axis=-1)
    in_stance = ((speeds < STILL) & (markers[..., 2] < 0.06)).any(axis=2)
    return float(np.mean(soles[..., 2].min(axis=2)[in_stance] > 0.01))


def main() -> None:
    urdf, *trials = map(Path, sys.argv[1:])
    robot = ouro_ik.with_mapping(ouro_ik.load_skeleton(urdf), MAPPING)
    rows = [["Trial", "RMS mm", "Sink mm", "Slide mm", "Stance missed", "Fastest joint rad/s"]]
    for trial in trials:
        matching = ouro_ik.Matching(up="y" if trial.suffix == ".trc" else "z")
        solution = ouro_ik.solve(robot, ouro_ik.load_markers(trial), matching=matching)
        soles = sole_tracks(urdf, solution)
        lengths = solution.rms_mean, max(-soles[..., 2].min(), 0), worst_slide(soles)
        fastest = np.abs(np.diff(solution.poses[:, 7:], axis=0)).max() * solution.rate
        figures = [f"{1000 * each:.1f}" for each in lengths]
        rows.append(
            [trial.name, *figures, f"{stance_missed(solution, soles):.0%}", f"{fastest:.0f}"]
        )
    print(table(rows, right=range(1, 6)))


if __name__ == "__main__":
    main()
