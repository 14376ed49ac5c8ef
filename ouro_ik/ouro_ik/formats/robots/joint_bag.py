"""A solved motion as a ROS 2 bag: `joint_states`, every link's transform, and the URDF."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from ouro_bag.messages import JOINT_STATE, STRING, typestore
from ouro_bag.writer import BagWriter, Offer
from ouro_common import rotations
from ouro_common.arrays import Array
from ouro_common.errors import FileError, OuroError
from ouro_ik.model.skeleton import Skeleton
from ouro_ik.solving.solution import Solution

WORLD = "world"
_TRANSFORMS = "tf2_msgs/msg/TFMessage"
_LATCHED = Offer(durability="transient_local")


def save_bag(path: str | Path, solution: Solution) -> None:
    """Write a bag that `ros2 bag play` shows in rviz, under the frame `world`.

    Args:
        path: A folder that is not there yet, or is empty.
        solution: The solved trial of a URDF or MJCF robot.
    """
    path = Path(path)
    check_bag(path, solution.skeleton)
    try:
        with ExitStack() as undo:
            if path.exists():
                path.rmdir()
            undo.callback(shutil.rmtree, path, ignore_errors=True)
            bag = BagWriter(path)
            undo.callback(bag.abandon)
            for topic, time_ns, message in _messages(solution):
                if topic not in bag:
                    is_latched = topic in ("/tf_static", "/robot_description")
                    bag.add_topic(topic, message.__msgtype__, [_LATCHED if is_latched else Offer()])
                data = typestore().serialize_cdr(message, message.__msgtype__)
                bag.write(topic, max(time_ns, 1), bytes(data))
            bag.close()
            undo.pop_all()
    except OSError as error:
        advice = "Make room, or choose another place."
        raise FileError(path, f"cannot write it: {error.strerror}. {advice}") from error


def check_bag(path: Path, robot: Skeleton) -> None:
    if robot.source is None or robot.source.format == "osim":
        raise OuroError("Only the motion of a URDF or MJCF robot can be saved as a bag.")
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise OuroError(f"{path} already exists, and a bag replaces nothing. Choose another name.")


def _messages(solution: Solution) -> Iterator[tuple[str, int, Any]]:
    robot, types = solution.skeleton, typestore().types
    times = solution.times - min(solution.times[0], 0.0)  # ROS has no time before zero
    stamps = np.round(1e9 * times).astype(np.int64).tolist()
    values = robot.coordinate_values(solution.poses)
    positions = np.reshape(list(values.values()), (-1, len(times))).T.copy()
    velocities = np.gradient(positions, times, axis=0) if len(times) > 1 else 0 * positions
    links = {
        node.name: (robot.nodes[node.parent].name if node.parent >= 0 else WORLD)
        for node in robot.nodes
    }
    if WORLD in links:  # The model has a link of that name, so its root needs another parent.
        links[robot.nodes[0].name] = "map"
    placings = dict(zip(links, _local_poses(solution), strict=True))
    moving = [name for name, track in placings.items() if np.ptp(track, axis=0).max() > 1e-12]

    def header(time_ns: int, frame: str) -> Any:
        stamp = types["builtin_interfaces/msg/Time"](*divmod(time_ns, 10**9))
        return types["std_msgs/msg/Header"](stamp, frame)

    def transforms(names: list[str], i: int) -> Any:
        kinds = ("TransformStamped", "Transform", "Vector3", "Quaternion")
        stamped, transform, vector, quaternion = (types[f"geometry_msgs/msg/{k}"] for k in kinds)
        rows = ((name, placings[name][i].tolist()) for name in names)
        return types[_TRANSFORMS](
            [
                stamped(
                    header(stamps[i], links[name]),
                    name,
                    transform(vector(*row[:3]), quaternion(*row[3:])),
                )
                for name, row in rows
            ]
        )

    if robot.source and robot.source.format == "urdf":
        yield "/robot_description", stamps[0], types[STRING](robot.source.data.decode())
    yield "/tf_static", stamps[0], transforms([name for name in links if name not in moving], 0)
    for i, stamp in enumerate(stamps):
        state = list(values), positions[i], velocities[i], np.zeros(0)
        yield "/joint_states", stamp, types[JOINT_STATE](header(stamp, ""), *state)
        yield "/tf", stamp, transforms(moving, i)


def _local_poses(solution: Solution) -> Iterator[Array]:
    """Yield each link's pose in its parent, (frames, 7)."""
    frames = solution.skeleton.node_frames(solution.poses)
    for i, node in enumerate(solution.skeleton.nodes):
        local = frames[:, i]
        if node.parent >= 0:
            local = np.asarray(np.linalg.solve(frames[:, node.parent], local), dtype=float)
        turns = rotations.from_matrices(local[:, :3, :3])
        yield np.hstack([local[:, :3, 3], rotations.same_side(turns, turns[0])])
