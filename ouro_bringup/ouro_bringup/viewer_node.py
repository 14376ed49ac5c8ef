"""The viewer node: the robot in a browser."""

import html
import sys
import threading
from functools import partial
from typing import Any

from ouro_bringup.views import serving
from ouro_bringup.views.robot_scene import RobotScene
from ouro_core.ros import topics
from ouro_core.ros.messages import joint_angles, xyz
from ouro_core.ros.nodes import OuroNode, run_node

_FRAME_SECONDS = 1 / 30


class ViewerNode(OuroNode):
    def __init__(self) -> None:
        super().__init__("viewer")
        self._server = serving.serve("Ouro", self.parameter("port", 8080))
        self._scene = RobotScene(self._server)
        self._status = self._server.gui.add_html("Waiting for the robot")
        self._newest: dict[topics.Topic, Any] = {}
        for topic in (topics.JOINT_STATES, topics.ODOM, topics.BEHAVIOR):
            topic.subscribe(self, partial(self._newest.__setitem__, topic), topic.latched)

    def work(self, stopping: threading.Event) -> None:
        while not stopping.wait(_FRAME_SECONDS):
            if topics.JOINT_STATES in self._newest and topics.ODOM in self._newest:
                self._draw()

    def close(self) -> None:
        serving.stop(self._server)

    def _draw(self) -> None:
        pose = self._newest[topics.ODOM].pose.pose
        orientation = (*xyz(pose.orientation), pose.orientation.w)
        angles = joint_angles(self._newest[topics.JOINT_STATES])
        self._scene.show(angles, xyz(pose.position), orientation)
        behavior = html.escape(getattr(self._newest.get(topics.BEHAVIOR), "data", "none"))
        self._status.content = f"Behavior: {behavior}<br>Distance: {self._scene.focus[0]:.2f} m"


def main() -> int:
    return run_node(ViewerNode)


if __name__ == "__main__":
    sys.exit(main())
