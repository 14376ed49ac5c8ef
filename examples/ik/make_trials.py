"""Write the example trials beside this file. They are computed, not recorded.

`walk.c3d`: someone with other bones than `body.skel` walks a full circle, with markers placed a
centimetre off, a millimetre of noise and two gaps. `step.trc`: a toe's path, for `leg.skel`.
`ouro.skel` and `ouro_nod.trc`: the robot as a skeleton, rearing up, nodding and lying down.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

import ouro_ik
from ouro_ik import Markers, Skeleton
from ouro_ik.robot.skeletons import free_skeleton

HERE = Path(__file__).parent
RATE = 60.0
TRUE_LENGTHS = {
    "thigh_length": 0.46,
    "shank_length": 0.40,
    "upper_arm_length": 0.32,
    "forearm_length": 0.25,
    "trunk_length": 0.46,
}


def subject(body: Skeleton, random: np.random.Generator) -> Skeleton:
    lengths = {name: body.parameters[name]._replace(value=v) for name, v in TRUE_LENGTHS.items()}
    handles = tuple(
        replace(handle, offset=tuple(handle.offset + random.normal(0, 0.006, 3)))
        for handle in body.handles
    )
    return replace(body, parameters={**body.parameters, **lengths}, handles=handles)


def walking(body: Skeleton, seconds: float = 6.0, radius: float = 1.1) -> np.ndarray:
    """Return the poses of five strides round a circle."""
    heading = np.linspace(0, 2 * np.pi, round(seconds * RATE), endpoint=False)
    stride = 5 * heading
    curves = {
        "pelvis_x": radius * np.sin(heading),
        "pelvis_y": 0.915 + 0.015 * np.cos(2 * stride),
        "pelvis_z": radius * np.cos(heading),
        "heading": heading + 0.08 * np.sin(stride),
        "roll": 0.04 * np.cos(stride),
        "waist_z": -0.08 + 0.03 * np.sin(2 * stride),
        "waist_y": -0.18 * np.sin(stride),
        "neck_y": 0.3 * np.sin(2 * heading),
    }
    for side, phase in (("r", stride), ("l", stride + np.pi)):
        curves[f"{side}_hip_z"] = 0.14 + 0.42 * np.sin(phase)
        curves[f"{side}_knee"] = -0.08 - 1.0 * (0.5 + 0.5 * np.cos(phase + 0.35)) ** 3
        curves[f"{side}_ankle_z"] = -0.03 + 0.15 * np.sin(phase - 0.4)
        curves[f"{side}_shoulder_z"] = -0.45 * np.sin(phase)
        curves[f"{side}_elbow"] = 0.55 - 0.35 * np.sin(phase)
        curves[f"{side}_wrist"] = 0.2 * np.cos(phase)
    poses = np.tile(body.initial_pose, (len(heading), 1))
    for name, curve in curves.items():
        poses[:, body.dof_names.index(name)] = curve
    return poses


def nodding(robot: Skeleton, seconds: float = 6.0, rate: float = 20.0) -> Markers:
    time = np.linspace(0, seconds, round(seconds * rate) + 1)[:, None]
    risen = np.sin(np.pi / 2 * np.clip(np.minimum(time, seconds - time) / 1.5, 0, 1)) ** 2
    poses = np.tile(robot.initial_pose, (len(time), 1))
    poses[:, -4:] = risen * ([0.5, 0.8, 0.2, -0.6] + np.sin(4 * time) * [0, 0.1, -0.2, -0.3])
    return Markers(z_up(robot.handle_positions(poses)), robot.handle_names, rate)


def z_up(points: np.ndarray) -> np.ndarray:
    return np.roll(points, 1, axis=-1)


def main() -> None:
    random = np.random.default_rng(5)
    body = subject(ouro_ik.load_skeleton(HERE / "body.skel"), random)
    points = body.handle_positions(walking(body))
    points += random.normal(0, 0.001, points.shape)
    points[100:125, body.handle_index("L_HAND")] = np.nan
    points[240:252, body.handle_index("R_HEEL")] = np.nan
    labels = [f"walker:{name}" for name in body.handle_names]
    ouro_ik.save_markers(HERE / "walk.c3d", Markers(z_up(points), labels, RATE))

    phase = np.linspace(0, 2 * np.pi, round(2 * RATE), endpoint=False)
    toe = np.stack([0.2 + 0.25 * np.sin(phase), 0.22 - 0.14 * np.cos(phase), 0 * phase], axis=1)
    ouro_ik.save_markers(HERE / "step.trc", Markers(z_up(toe[:, None]), ["TOE"], RATE))

    ouro_ik.save_skeleton(HERE / "ouro.skel", free_skeleton())
    ouro_ik.save_markers(HERE / "ouro_nod.trc", nodding(free_skeleton()))


if __name__ == "__main__":
    main()
