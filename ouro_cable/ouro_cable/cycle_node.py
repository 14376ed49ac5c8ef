"""The cycle node plays a scene's cycle over and over, as `robot_description` and `joint_states`."""

import sys
import threading
import time
from pathlib import Path

import numpy as np
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from ouro_cable.motion.robot_path import drivers
from ouro_cable.scene.scene import Scene, surroundings_of
from ouro_common.errors import OuroError
from ouro_core.ros import topics
from ouro_core.ros.nodes import OuroNode, run_node

_PERIOD_S = 0.01


class CycleNode(OuroNode):
    """It stands in for a robot's driver, to try the cable node without one."""

    def __init__(self) -> None:
        super().__init__("cycle")
        path = Path(self.parameter("scene"))
        self._duration_s = self.parameter("duration")
        if not path.is_file():
            raise OuroError(f"there is no scene file {path}. Set the parameter scene.")
        scene = Scene.load(path)
        if (robot := surroundings_of(scene).robot) is None:
            raise OuroError(f"{path} has no robot to play. Give its cycle a urdf and joints.")
        self._robot, self._cycle_s = robot, scene.duration_s or 1.0
        self._joints = topics.JOINT_STATES.publisher(self)
        self._description = topics.ROBOT_DESCRIPTION.publisher(self)
        self._description.publish(String(data=robot.urdf.text))
        self.get_logger().info(f"Playing {path.name}. rviz shows its cables from the topic cables.")

    def work(self, stopping: threading.Event) -> None:
        message, started = JointState(name=list(drivers(self._robot.urdf))), time.monotonic()
        while not stopping.wait(_PERIOD_S):
            message.header.stamp = self.get_clock().now().to_msg()
            elapsed_s = time.monotonic() - started
            if 0 < self._duration_s < elapsed_s:
                return
            times = np.array([elapsed_s % self._cycle_s])
            message.position = [float(self._robot.position(j, times)[0]) for j in message.name]
            self._joints.publish(message)


def main() -> int:
    return run_node(CycleNode)


if __name__ == "__main__":
    sys.exit(main())
