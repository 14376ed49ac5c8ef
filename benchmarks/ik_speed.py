"""Time per frame beside mink at equal error, growth with the trial's length, and the whole command.

    python benchmarks/ik_speed.py [SKELETON MARKERS]

Without arguments it takes the shipped example. Times are CPU times.
"""

import resource
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import mink
import mujoco
import numpy as np

import ouro_ik
from ouro_common import rotations
from ouro_ik import Markers, Skeleton, Solution
from ouro_ik.model.kinematics import HINGE, SLIDE

ROOT = Path(__file__).parents[1]
EQUAL = 1.001  # mink may stop within 0.1 % of our error
REPEATS = 7


def to_mujoco(skeleton: Skeleton) -> mujoco.MjModel:
    """Build a MuJoCo model with a body for each slide or hinge, and a site for each handle."""
    tree, spec = skeleton.chain.tree, mujoco.MjSpec()
    spec.compiler.degree = False
    spec.compiler.boundmass = spec.compiler.boundinertia = 1.0
    bodies = [spec.worldbody]
    for j in range(1, len(tree.kind)):
        turn = rotations.w_first(rotations.from_matrices(tree.origin[j, :, :3]))
        bodies.append(bodies[tree.parent[j]].add_body(pos=tree.origin[j, :, 3], quat=turn))
        kind = {SLIDE: mujoco.mjtJoint.mjJNT_SLIDE, HINGE: mujoco.mjtJoint.mjJNT_HINGE}
        limits = skeleton.lower[j - 1], skeleton.upper[j - 1]
        bodies[j].add_joint(type=kind[tree.kind[j]], axis=np.eye(3)[tree.axis[j]], range=limits)
    for name, j, at in zip(
        skeleton.handle_names, tree.handle_joint, tree.handle_offset, strict=True
    ):
        bodies[j].add_site(name=name, pos=at[:3])
    return spec.compile()


def follow_with_mink(model: mujoco.MjModel, ours: Solution, steps: int) -> np.ndarray:
    """Solve every frame with mink, starting from our answer to the first."""
    configuration = mink.Configuration(model, ours.poses[0])
    limits = [mink.ConfigurationLimit(model)]
    tasks = [mink.FrameTask(name, "site", 1.0, 0.0) for name in ours.skeleton.handle_names]
    poses = np.empty_like(ours.poses)
    for frame, targets in enumerate(ours.targets):
        active = []
        for task, target in zip(tasks, targets, strict=True):
            if not np.isnan(target[0]):
                # A target turned like its site makes mink's twist error the plain distance.
                here = configuration.get_transform_frame_to_world(task.frame_name, "site")
                task.set_target(mink.SE3(np.concatenate([here.wxyz_xyz[:4], target])))
                active.append(task)
        for _ in range(steps):
            velocity = mink.solve_ik(configuration, active, 1.0, "daqp", 1e-4, limits=limits)
            configuration.integrate_inplace(velocity, 1.0)
        poses[frame] = configuration.q
    return poses


def mean_rms(ours: Solution, poses: np.ndarray) -> float:
    squares = np.sum((ours.skeleton.handle_positions(poses) - ours.targets) ** 2, axis=2)
    return float(np.sqrt(np.nanmean(squares, axis=1)).mean())


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def seconds(*works: Callable[[], object]) -> list[float]:
    """Return the best time of each. They take turns, so that a busy spell slows them all alike."""
    times = np.zeros((REPEATS, len(works)))
    for repeat, place in np.ndindex(times.shape):
        began = cpu_seconds()
        works[place]()
        times[repeat, place] = cpu_seconds() - began
    return times.min(axis=0).tolist()


def lengthened(markers: Markers, times: int) -> Markers:
    """Return the trial forward, backward, forward and so on."""
    passes = [markers.positions[:: -1 if i % 2 else 1] for i in range(times)]
    return Markers(np.concatenate(passes), markers.labels, markers.rate)


def main() -> None:
    paths = [Path(argument) for argument in sys.argv[1:]]
    paths = paths or [ROOT / "examples/ik/body.skel", ROOT / "examples/ik/walk.c3d"]
    skeleton, markers = ouro_ik.load_skeleton(paths[0]), ouro_ik.load_markers(paths[1])
    ours, frames = ouro_ik.solve(skeleton, markers), len(markers)
    print(f"{paths[0].name}, {paths[1].name}: {frames} frames, limits on; the best of {REPEATS}")

    model = to_mujoco(skeleton)
    for steps in range(1, 11):
        error = mean_rms(ours, follow_with_mink(model, ours, steps))
        if error <= EQUAL * ours.rms_mean:
            break
    trials = [markers[:1], *(lengthened(markers, times) for times in (1, 4, 16))]
    solves = (partial(ouro_ik.solve, skeleton, trial) for trial in trials)
    peer, first, *wholes = seconds(partial(follow_with_mink, model, ours, steps), *solves)
    peer /= frames
    print(f"mink, {steps} steps a frame: {1000 * peer:.3f} ms a frame, RMS {1000 * error:.3f} mm")

    print(f"ouro_ik: {1000 * first:.1f} ms to set up and find the first pose")
    for trial, whole in zip(trials[1:], wholes, strict=True):
        warm = (whole - first) / (len(trial) - 1)
        print(
            f"ouro_ik, {len(trial)} frames: {1000 * warm:.3f} ms a warm frame "
            f"({peer / warm:.1f}x), "
            f"{1000 * whole / len(trial):.3f} all told ({peer * len(trial) / whole:.1f}x), "
            f"RMS {1000 * ouro_ik.solve(skeleton, trial).rms_mean:.3f} mm"
        )

    command = [sys.executable, "-m", "ouro_bringup", "ik", "solve", *map(str, paths)]
    (whole,) = seconds(lambda: subprocess.run(command, check=True, capture_output=True))
    print(f"ouro ik solve, the whole command: {whole:.2f} s")


if __name__ == "__main__":
    main()
